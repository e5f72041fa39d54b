"""Programs from conda-forge."""

import pytest

from remand.schemas.errors import RemandError
from remand.streams.local.programs import conda_prefix


def program(package, name):
    """Its path. The test is skipped where the package can't be fetched."""
    try:
        return conda_prefix(package) / "bin" / name
    except RemandError as error:
        pytest.skip(str(error))
