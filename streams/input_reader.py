"""The reader for the records of input topics."""

from remand.schemas.config.root import Config
from remand.schemas.errors import require_extra
from remand.schemas.readers.decode import EventReader


def input_reader(config: Config) -> EventReader:
    if not config.input.schema_registry:
        return EventReader(config.input, config.limits)
    require_extra("registry", "fastavro")
    from remand.streams.registry import RegistryReader

    return RegistryReader(config.input, config.limits)
