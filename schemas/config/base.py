"""What all groups of settings share."""

from typing import Annotated, dataclass_transform

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(gt=0)]
Count = Annotated[int, Meta(ge=1)]
Url = Annotated[str, Meta(pattern=r"^https?://")]
# The loader makes such a path absolute, from the folder of the config file.
FilePath = Annotated[str, Meta(min_length=1, extra={"path": True})]


# msgspec lets subclasses inherit `frozen`, which a type checker has to be told.
@dataclass_transform(frozen_default=True)
class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A group of settings. An unknown key is refused, since it is usually a misspelling."""
