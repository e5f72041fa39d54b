"""What each token and each group may do over the API. The console's side is in its own tests."""

import json
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from prometheus_client import CollectorRegistry

from remand.schemas.config.load import as_config
from remand.schemas.errors import ConfigError
from remand.server.base import base_app
from remand.server.verdicts import verdicts_router
from remand.workers.store.store import AuditStore
from tests.support.audit import failed, publish
from tests.support.callers import OWNER, PRODUCER, SERVER, bearer, signed_in
from tests.support.serving import Serving


@pytest.fixture
def api(tmp_path):
    config = as_config({"server": SERVER, "data_dir": str(tmp_path)})
    app = base_app(config, CollectorRegistry())
    app.add_api_route("/v1/events", lambda: "taken", methods=["POST"])
    with closing(AuditStore(config)) as store:
        store.add([failed("bill", agent="billing-1", event_id="1", age_s=9), failed(event_id="1")])
        app.include_router(verdicts_router(config, store, set()))
        yield TestClient(app)


@pytest.mark.parametrize(
    ("headers", "send", "own", "other"),
    [
        (bearer(OWNER), 200, 200, 200),
        (bearer(PRODUCER), 200, 403, 403),
        (signed_in("managers"), 403, 200, 200),
        (signed_in("sales, billing"), 403, 200, 404),
        (signed_in("sales"), 403, 403, 403),
        (signed_in("platform", user=""), 401, 401, 401),
        (signed_in("platform") | {"authorization": ""}, 401, 401, 401),
        (signed_in("platform") | bearer(PRODUCER), 200, 403, 403),
    ],
)
def test_each_caller_gets_what_its_role_allows(api, headers, send, own, other):
    assert api.post("/v1/events", headers=headers).status_code == send
    assert api.get("/v1/verdicts/verdict-bill", headers=headers).status_code == own
    assert api.get("/v1/verdicts/verdict-a", headers=headers).status_code == other


def test_an_event_id_that_two_agents_used_gives_the_one_that_the_caller_may_read(api):
    for groups, agent in (("billing", "billing-1"), ("platform", "support-bot")):
        assert api.get("/v1/verdicts/1", headers=signed_in(groups)).json()["agent"] == agent


def test_a_token_with_two_roles_is_refused():
    with pytest.raises(ConfigError, match="must all differ"):
        as_config({"server": {"token": OWNER, "producer_tokens": [OWNER]}})


def test_a_stream_leaves_out_other_agents_whatever_it_asks_for(tmp_path, kafka_settings):
    settings = {**kafka_settings, "server": SERVER, "policy": {"laya": {"backend": "none"}}}
    (path := tmp_path / "remand.yaml").write_text(json.dumps(settings))
    with Serving(tmp_path, "serve", "--port", "{port}", "--config", path) as server:
        url, headers = "/v1/verdicts/stream?agent=*", signed_in("billing")
        with server.await_ok("/healthz").http.stream("GET", url, headers=headers) as reply:
            publish(as_config(settings), failed(), failed("bill", agent="billing-1"))
            first = next(line for line in reply.iter_lines() if line.startswith("data:"))
    assert json.loads(first[5:])["agent"] == "billing-1"
