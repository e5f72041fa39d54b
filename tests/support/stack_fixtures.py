"""Real Kafka and Redis for the tests."""

import os
import uuid

import msgspec
import pytest

from remand.schemas.errors import RemandError


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A broker's address. REMAND_TEST_KAFKA names one that runs already, to save its start-up."""
    if address := os.environ.get("REMAND_TEST_KAFKA"):
        yield address
        return
    from remand.streams.local.jars import kafka_jars
    from remand.streams.local.kafka import LocalKafka

    try:
        kafka_jars()
    except RemandError as error:
        pytest.skip(str(error))
    broker = LocalKafka(tmp_path_factory.mktemp("kafka"))
    broker.start()
    yield broker.address
    broker.kill()


@pytest.fixture
def kafka_settings(kafka):
    """Config keys for a set of topics that no other test uses. Each has at most two partitions."""
    from remand.schemas.config.root import Config
    from remand.streams.topics import ensure_topics

    settings = {"kafka": {"bootstrap.servers": kafka}, "topic_prefix": f"t{uuid.uuid4().hex[:10]}"}
    ensure_topics(msgspec.convert({**settings, "stream": {"partitions": 2}}, Config))
    return settings


@pytest.fixture
def redis_server():
    from remand.streams.local.redis import LocalRedis
    from tests.support.programs import program

    program("redis-server", "redis-server")
    with LocalRedis() as server:
        yield server
