"""What each role sees and may do in the console."""

import subprocess
from base64 import b64encode
from contextlib import suppress
from hashlib import sha1

import httpx2

from remand.schemas.feedback import Label
from remand.schemas.wire import decode_record
from remand.streams.local.children import free_port, start_child, stop_child
from remand.streams.scan import scan
from remand.workers.store.rows import letter_id
from tests.support import traffic
from tests.support.audit import failed, letter
from tests.support.callers import PRODUCER, PROXY, SERVER, bearer, signed_in
from tests.support.pages import PAGES, form, words
from tests.support.programs import program
from tests.support.wait import wait_until


def test_a_limit_to_some_agents_binds_every_page_and_the_search(console, client, database_url):
    others = [letter(record=b'{"agent": "support-bot", "id": "e-9"}', age_s=9), letter(age_s=5)]
    shared = traffic.conversation(agent="support-bot")[:1]
    shared[0].verdict_id = "verdict-support-bot-turn"
    with console(server=SERVER, database_url=database_url) as site:
        site.store.add([*traffic.everything(outputs=100), *others, *shared])
        paths = [*PAGES, "/conversation?id=chat-52", "/find?id=e-9", "/find?id=event-chat-52-1"]
        paths += ["/verdicts?reason=contradicted", "/verdicts?kind=source&name=shipping-faq"]
        for path in [*paths, "/queue?order=newest", "/next"]:
            page = client.get(site.url + path, headers=signed_in("billing"), follow_redirects=True)
            assert page.status_code == 200, path
            assert "support-bot" not in page.text and "search-bot" not in page.text, path
            assert "billing-bot" in page.text or path.startswith("/find"), path
        for path in (
            "/agent?name=support-bot",
            "/verdicts/verdict-support-bot-1",
            "/find?id=event-support-bot-1",
            "/find?id=support-bot",
            *(f"/letters/{letter_id(other)}" for other in others),
        ):
            own, whole = (
                client.get(site.url + path, headers=signed_in(group), follow_redirects=True)
                for group in ("billing", "managers")
            )
            assert (own.status_code, whole.status_code) == (404, 200), path
        for path in ("/verdicts", "/queue", "/policies"):
            page = client.get(f"{site.url}{path}?agent=support-bot", headers=signed_in("billing"))
            assert 'class="row"' not in page.text


def test_only_a_reviewer_of_the_agent_may_act(console, client, kafka_settings):
    with console(**kafka_settings, server=SERVER) as site:
        site.store.add([failed(), failed("own", agent="billing-1"), lost := letter()])
        url = f"{site.url}/verdicts/verdict-a"
        client.headers.update(signed_in("platform"))
        fields = form(client, url, label="PASS", reviewer="Someone else", id=letter_id(lost))
        for headers, status in (
            (bearer(PRODUCER), 403),
            (signed_in("sales"), 403),
            (signed_in("managers"), 403),
            (signed_in("managers,billing"), 403),
            (signed_in("billing"), 404),
        ):
            for target in (url, f"{site.url}/fetch/verdict-a", f"{site.url}/letters"):
                assert client.post(target, data=fields, headers=headers).status_code == status
        assert 'name="label"' not in client.get(url, headers=signed_in("managers")).text
        assert "none of your groups" in client.get(url, headers=signed_in("sales")).text
        assert client.get(site.url, headers=bearer(PRODUCER)).status_code == 403

        reviewer = signed_in("billing", "值班".encode())
        client.post(f"{site.url}/verdicts/verdict-own", data=fields, headers=reviewer)
        (record,) = scan(site.config, site.config.topics.labels)
    assert decode_record(record.value, Label).reviewer == "值班"


def test_behind_a_real_oauth2_proxy(console, client, tmp_path):
    """Its password file stands in for the identity provider, which is never called."""
    (users := tmp_path / "users").write_text(
        f"on-call:{{SHA}}{b64encode(sha1(b'password').digest()).decode()}\n"
    )
    address, nowhere = f"127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
    with console(server=SERVER) as site, (tmp_path / "proxy.log").open("w") as output:
        site.store.add([failed(), failed("own", agent="billing-1")])
        options = {
            "http-address": address,
            "upstream": site.url.removesuffix("console"),
            "basic-auth-password": PROXY,
            "htpasswd-file": users,
            "htpasswd-user-group": "billing",
            "provider": "oidc",
            "skip-oidc-discovery": "true",
            **dict.fromkeys(
                ["oidc-issuer-url", "oidc-jwks-url", "login-url", "redeem-url"], nowhere
            ),
            **dict.fromkeys(["client-id", "client-secret", "cookie-secret"], "x" * 32),
            "email-domain": "*",
        }
        argv = [f"--{name}={value}" for name, value in options.items()]
        command = [program("oauth2-proxy", "oauth2-proxy"), *argv]
        proxy = start_child(command, stdout=output, stderr=subprocess.STDOUT)
        try:
            own = {"x-forwarded-email": "boss@example.com", "x-forwarded-groups": "platform"}
            url = f"http://{address}/console/verdicts"
            page = wait_until(
                lambda: answer(client, url, auth=("on-call", "password"), headers=own)
            )
        finally:
            stop_child(proxy, grace_s=0)
    assert "Signed in as on-call" in words(page.text)
    assert "billing-1" in page.text and "support-bot" not in page.text


def answer(client, url, **options):
    with suppress(httpx2.ConnectError):
        return client.get(url, **options)
