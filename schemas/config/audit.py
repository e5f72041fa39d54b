"""Settings of the audit store, the review queue and the estimates."""

from typing import Annotated

from msgspec import Meta

from remand.schemas.config.base import Seconds, Settings

Days = Annotated[float, Meta(gt=0, le=36500)]
Name = Annotated[str, Meta(pattern=r"^\w{1,1024}$")]


class BigQuerySettings(Settings, kw_only=True):
    """A table that gets a copy of every audit record. The dataset must exist.

    The table is created if it is missing, and is partitioned by `time`. Its column `kind` names
    the SQL table, and `body` is null above 3 MB. A row that BigQuery calls invalid is logged,
    counted and skipped. `timeout_s` is for one request.
    `anonymous` sends no credentials, for an emulator at `endpoint`.
    """

    project: Annotated[str, Meta(pattern=r"^[\w.:-]+$")]
    dataset: Name
    table: Name = "remand_audit"
    endpoint: str | None = None
    anonymous: bool = False
    timeout_s: Seconds = 10


class AuditSettings(Settings):
    """Rates cover `window_days`. People's labels are scarce, so theirs cover `label_days`.

    Rows older than `retention_days` are deleted, and null keeps them all. `weekly_sample` is the
    number of outputs drawn each week. The worker prunes and estimates every `refresh_s`.
    """

    retention_days: Days | None = 30
    weekly_sample: Annotated[int, Meta(ge=0, le=10000)] = 200
    window_days: Days = 7
    label_days: Days = 28
    refresh_s: Seconds = 60
    bigquery: BigQuerySettings | None = None
