"""Programs from conda-forge."""

import pytest

from remand.programs import conda_prefix
from remand.schemas.errors import RemandError


def program(package, name):
    """Its path. The test is skipped where the package can't be fetched."""
    try:
        return conda_prefix(package) / "bin" / name
    except RemandError as error:
        pytest.skip(str(error))
