from contextlib import closing

import pytest

from remand.schemas.config.root import Config
from remand.workers.store.store import AuditStore


@pytest.fixture
def store(database_url):
    with closing(AuditStore(Config(database_url=database_url))) as store:
        yield store
