import html
import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
import msgspec
import pytest

from remand.schemas.event import Candidate
from remand.schemas.feedback import Label
from remand.schemas.verdict import CandidateVerdict, Sampling, Verdict
from remand.streams.scan import scan
from tests.support import audit
from tests.support.audit import counts, event, failed, judged, label, letter, passed
from tests.support.wait import free_port

PAGES = ("", "/queue", "/sample", "/misses", "/policies")


@pytest.fixture
def client():
    with httpx2.Client(timeout=300, trust_env=False) as client:
        yield client


def listed(page):
    return re.findall(r'class="row" href="/console/verdicts/verdict-([^?"]+)', page.text)


def form(client, url, **fields):
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', client.get(url).text)
    return dict(hidden) | fields


def published(config, topic, kind):
    return [msgspec.json.decode(record.value, type=kind) for record in scan(config, topic)]


def test_lists_filter_and_page_without_losing_or_repeating_a_row(console, client, database_url):
    with console(database_url=database_url) as site:
        site.store.add(passed(f"{n:02}", timestamp="2026-05-06T10:00:00.123Z") for n in range(70))
        ruled = failed("ruled", flagged=True)
        site.store.add([ruled, passed("ruled", revision=2, tier="human"), label(ruled, "PASS")])
        site.store.add([failed("sql", agent="sql-bot", severe=True), failed("plain")])
        site.store.add([passed("unsure", verdict="INCONCLUSIVE", reason="judge_timeout", age_s=9)])

        first = client.get(site.url)
        older = html.unescape(re.search(r'href="/console(\?before[^"]+)"', first.text)[1])
        names = listed(first) + listed(client.get(site.url + older))
        assert len(names) == len(set(names)) == 74
        for query, expected in {
            "?verdict=FAIL": {"sql", "plain"},
            "?verdict=FAIL&agent=sql-bot": {"sql"},
            "?tier=human": {"ruled"},
            "?reason=judge_timeout": {"unsure"},
            "?agent=%00&verdict=%00&before=1&before_id=%00": set(),
            "/queue": {"sql", "unsure"},
            "/queue?queue=severe": {"sql"},
        }.items():
            page = client.get(site.url + query)
            assert (page.status_code, set(listed(page))) == (200, expected), query


def test_every_page_renders_empty_and_full_under_a_strict_policy(console, client, database_url):
    candidates = event("r", None, candidates=[Candidate(output={"a": 1}), Candidate(output="b")])
    drawn = Sampling(0.05, status="checked")
    records = [
        judged("rivals", "PASS", event=candidates, winner=1, policy_name="strict"),
        judged("checked", "FAIL", sampling=drawn, judge_calls=[]),
        failed("cut", event=None, truncated=True, timestamp="soon"),
        passed("plain", trace_id="t"),
        passed("other", trace_id="t", verdict="INCONCLUSIVE", event=event(output="")),
    ]
    records[0].candidates = [CandidateVerdict(verdict="FAIL", reason="contradicted")]
    details = [f"/verdicts/{verdict.verdict_id}" for verdict in records]
    with console(database_url=database_url) as site:
        pages = [client.get(site.url + path) for path in PAGES]
        site.store.add([*records, letter(record=b'{"trace_id": "t"}')])
        pages += [client.get(site.url + path) for path in (*PAGES, *details, "/find?id=t")]
        misses = client.get(site.url + "/misses").text
    for page in pages:
        assert page.status_code == 200, page.url
        assert "default-src 'none'" in page.headers["content-security-policy"]
        assert "http" not in "".join(re.findall(r'(?:src|href)="([^"]*)', page.text))
    assert "1 by local checks" in misses and "only disagreement" in misses
    assert listed(pages[-1]) and "Dead letter: invalid_json" in pages[-1].text


def test_mistakes_and_outages_get_a_page_that_says_what_happened(console, client):
    with console() as site:
        for path, status in {
            "/verdicts/unknown": 404,
            "/find?id=unknown": 404,
            "/static/router.py": 404,
            "?before=soon": 400,
            "/sample?week=-1": 400,
        }.items():
            page = client.get(site.url + path)
            assert (page.status_code, page.text[:15]) == (status, "<!doctype html>")
    with console(database_url=f"postgresql://remand@127.0.0.1:{free_port()}/audit") as site:
        page = client.get(site.url)
        assert page.status_code == 503 and "the database can" in page.text


def test_a_label_is_stored_and_published_once(console, client, kafka_settings, database_url):
    with console(**kafka_settings, database_url=database_url) as site:
        original = judged("a", "FAIL", flagged=True, sampling=Sampling(0.05, status="checked"))
        site.store.add([original])
        url, config = f"{site.url}/verdicts/verdict-a", site.config
        fields = form(client, url, label="PASS", reviewer="值班", note="Fine.\0")
        with ThreadPoolExecutor(4) as threads:
            posts = threads.map(lambda _: client.post(url, data=fields).status_code, range(4))
            assert sorted(posts) == [303, 409, 409, 409]

        (verdict,) = published(config, config.topics.verdicts, Verdict)
        (ruled,) = published(config, config.topics.labels, Label)
        assert (verdict.revision, verdict.tier, verdict.verdict) == (2, "human", "PASS")
        assert (verdict.content_hash, verdict.policy_version) == (original.content_hash, "v1")
        assert not (verdict.issues or verdict.flagged or verdict.sampling or verdict.judge_calls)
        assert (ruled.revision, ruled.reviewer, ruled.queue) == (2, "值班", "sample")
        # The audit worker then reads both from the topics.
        assert site.store.add([verdict, ruled]).total() == 0
        assert site.store.latest("verdict-a") == verdict

        assert client.post(url, data=form(client, url, label="FAIL")).status_code == 303
        assert site.store.latest("verdict-a").issues == original.issues
        assert counts(site.store)["verdicts"] == 3 and counts(site.store)["tallied"] == 1


def test_a_label_that_cannot_be_published_is_not_stored_and_keeps_its_note(console, client):
    nowhere = {"bootstrap.servers": f"127.0.0.1:{free_port()}"}
    with console(kafka=nowhere, server={"publish_timeout_s": 0.2}) as site:
        site.store.add([failed()])
        url = f"{site.url}/verdicts/verdict-a"
        page = client.post(url, data=form(client, url, label="PASS", note="Long thought."))
        assert page.status_code == 503 and 'value="Long thought."' in page.text
        assert site.store.latest("verdict-a").revision == 1


def test_a_label_needs_our_form_and_our_origin(console, client, kafka_settings):
    with console(**kafka_settings) as site:
        site.store.add([failed()])
        url = f"{site.url}/verdicts/verdict-a"
        assert client.post(url, data={"label": "PASS", "revision": 1}).status_code == 403
        fields = form(client, url, label="PASS")
        assert client.post(url, data=fields | {"token": "猜"}).status_code == 403
        elsewhere = {"origin": "http://127.0.0.1:1"}
        assert client.post(url, data=fields, headers=elsewhere).status_code == 403
        assert site.store.latest("verdict-a").revision == 1


def test_a_plain_passs_text_is_fetched_on_request(console, client, kafka_settings):
    with console(**kafka_settings) as site:
        (origin,) = audit.publish_inputs(site.config, event())
        site.store.add([passed(origin=origin), passed("gone", origin=origin, content_hash="other")])
        for name, expected in (("a", audit.OUTPUT), ("gone", "is no longer there")):
            url = f"{site.url}/verdicts/verdict-{name}"
            before = client.get(url).text
            action = re.search(r'action="/console(/fetch/[^"]+)"', before)[1]
            after = client.post(site.url + action, data=form(client, url), follow_redirects=True)
            assert expected not in before and expected in after.text
