"""The whole of remand.yaml."""

from pathlib import Path
from typing import Annotated, Any

import platformdirs
from msgspec import Meta

from remand.schemas.config.audit import AuditSettings
from remand.schemas.config.base import FilePath, Settings, Share
from remand.schemas.config.cache import CacheSettings
from remand.schemas.config.edge import EdgeSettings
from remand.schemas.config.ingest import IngestSettings
from remand.schemas.config.input import InputSettings, Limits
from remand.schemas.config.learning import LearningSettings
from remand.schemas.config.monitor import MonitorSettings
from remand.schemas.config.policy import Policy
from remand.schemas.config.server import ServerSettings
from remand.schemas.config.stream import StreamSettings
from remand.schemas.topics import Topics


class Config(Settings):
    """Every key is optional. `agents` and `policies` hold overrides of `policy`."""

    version: Annotated[int, Meta(ge=1, le=1)] = 1
    kafka: dict[str, str | int | float | bool] = {}
    topic_prefix: Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,200}$")] = "remand"
    redis_url: str | None = None
    database_url: str | None = None
    data_dir: FilePath | None = None
    policy: Policy = Policy()
    agents: dict[str, dict[str, Any]] = {}
    policies: dict[str, dict[str, Any]] = {}
    split: dict[str, Share] = {}
    pinnable: tuple[str, ...] = ()
    input: InputSettings = InputSettings()
    limits: Limits = Limits()
    stream: StreamSettings = StreamSettings()
    cache: CacheSettings = CacheSettings()
    monitor: MonitorSettings = MonitorSettings()
    audit: AuditSettings = AuditSettings()
    ingest: IngestSettings = IngestSettings()
    server: ServerSettings = ServerSettings()
    edge: EdgeSettings = EdgeSettings()
    learning: LearningSettings = LearningSettings()

    @property
    def topics(self) -> Topics:
        return Topics.with_prefix(self.topic_prefix)

    @property
    def data_path(self) -> Path:
        return Path(self.data_dir) if self.data_dir else platformdirs.user_data_path("remand")

    @property
    def sql_url(self) -> str:
        return self.database_url or f"sqlite:///{self.data_path / 'remand.db'}"
