import pytest

from tests.support.judge_server import JudgeServer


@pytest.fixture
def server():
    with JudgeServer() as started:
        yield started
