from contextlib import closing

import pytest

from remand.schemas.config.load import parse_config
from remand.workers.corrector.waiting import WaitingRequests
from remand.workers.store.corrections import CorrectionStore
from remand.workers.store.database import open_database
from tests.support.audit import correction, event, failed
from tests.support.judge_server import JudgeServer, Reply
from tests.support.wait import wait_until


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("x" * 9_000_000), "larger than stream.record_bytes"),
        (Reply(body={"choices": [{"finish_reason": "stop", "message": None}]}), "AttributeError"),
    ],
    ids=["too large for its topic", "malformed"],
)
def test_a_rewrite_that_gives_no_record_is_logged_and_left_out(reply, cause, tmp_path, caplog):
    with JudgeServer(reply) as server:
        model = {"base_url": server.url, "model": "writer", "api_key": "test"}
        policy = {"correction": {"model": model, "timeout_s": 600}}
        config = parse_config({"data_dir": str(tmp_path), "policy": policy})
        request = correction(failed(), event=event(), expires_at="2100-01-01")
        with closing(
            WaitingRequests(config, CorrectionStore(open_database(config.sql_url)))
        ) as waiting:
            done = waiting.add(request, "0:0", config.policy)

            def logged():
                assert len(waiting.poll()) == 0
                return cause in caplog.text

            wait_until(logged)
            assert not done.done()
