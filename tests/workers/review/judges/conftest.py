import pytest

from remand.workers.review.judges import breaker, client, panel
from tests.support.judge_server import JudgeServer


@pytest.fixture
def server():
    with JudgeServer() as started:
        yield started


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    """The same sequence of waits as in production, twenty times as fast."""
    for module, name in [
        (client, "FIRST_BACKOFF_S"),
        (breaker, "FIRST_PAUSE_S"),
        (breaker, "MAX_PAUSE_S"),
        (breaker, "BLIP_S"),
        (panel, "HOLD_POLL_S"),
    ]:
        monkeypatch.setattr(module, name, getattr(module, name) / 20)
