import html
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import msgspec
from jsonpointer import resolve_pointer

from remand.operations.export import Exporter, Selection
from remand.schemas.event import Candidate
from remand.schemas.feedback import Label
from remand.schemas.times import week_of
from remand.schemas.verdict import CandidateVerdict, EvidenceSpan, Sampling, Verdict
from remand.streams.scan import scan
from remand.workers.store.rows import letter_id
from tests.support import audit, traffic
from tests.support.audit import counts, event, failed, judged, label, letter, passed
from tests.support.pages import PAGES, form, listed, words
from tests.support.wait import free_port


def published(config, topic, kind):
    return [msgspec.json.decode(record.value, type=kind) for record in scan(config, topic)]


def test_lists_filter_and_page_without_losing_or_repeating_a_row(console, client, database_url):
    with console(database_url=database_url) as site:
        site.store.add(passed(f"{n:02}", timestamp="2026-05-06T10:00:00.123Z") for n in range(70))
        labelled = failed("labelled", flagged=True)
        human = {"revision": 2, "tier": "human", "reason": "human_ruling"}
        site.store.add([labelled, passed("labelled", **human), label(labelled, "PASS")])
        site.store.add([failed("agreed"), failed("agreed", **human)])
        site.store.add([failed("rule", reason="rule", triggered_rules=["sql_write"])])
        site.store.add([failed("sql", agent="sql-bot", severe=True), failed("plain")])
        site.store.add([passed("unsure", verdict="INCONCLUSIVE", reason="judge_timeout", age_s=9)])

        first = client.get(site.url + "/verdicts")
        older = html.unescape(re.search(r'href="/console(/verdicts\?before[^"]+)"', first.text)[1])
        names = listed(first) + listed(client.get(site.url + older))
        assert len(names) == len(set(names)) == 76
        for query, expected in {
            "?verdict=FAIL": {"sql", "plain", "agreed", "rule"},
            "?verdict=FAIL&agent=sql-bot": {"sql"},
            "?tier=human": {"labelled", "agreed"},
            "?reason=judge_timeout": {"unsure"},
            "?reason=contradicted&verdict=FAIL": {"sql", "plain", "agreed"},
            "?reason=contradicted&agent=support-bot&tier=human": {"labelled", "agreed"},
            "?reason=human_ruling": {"labelled", "agreed"},
            "?reason=sql_write": {"rule"},
            "?reason=sql_write&agent=sql-bot": set(),
            "?kind=source&name=policy&verdict=FAIL&until=1": set(),
            "?kind=source&name=policy&agent=sql-bot": {"sql"},
            "?reason=%00&kind=%00&name=%00&since=nan": set(),
            "?agent=%00&verdict=%00&before=1&before_id=%00": set(),
            "/queue": {"sql", "unsure"},
            "/queue?order=newest&agent=sql-bot": {"sql"},
            "/queue?queue=severe": {"sql"},
        }.items():
            page = client.get(site.url + "/verdicts" * query.startswith("?") + query)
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
            "/nope": 404,
            "/conversation?id=unknown": 404,
            "/letters/unknown": 404,
            "/agent": 400,
            "?last=soon": 400,
            "?last=0h": 400,
            "?last=999999d": 400,
            "?since=2026-05-02&until=2026-05-01": 400,
            "?since=yesterday": 400,
            "/verdicts?before=soon": 400,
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
        (labelled,) = published(config, config.topics.labels, Label)
        assert (verdict.revision, verdict.tier, verdict.verdict) == (2, "human", "PASS")
        assert (verdict.content_hash, verdict.policy_version) == (original.content_hash, "v1")
        assert not (verdict.issues or verdict.flagged or verdict.sampling or verdict.judge_calls)
        assert (labelled.revision, labelled.reviewer, labelled.queue) == (2, "值班", "sample")
        # The audit worker then reads both from the topics.
        assert site.store.add([verdict, labelled]).total() == 0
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


def test_a_history_is_in_order_of_time_after_a_label_on_an_ended_chain(console, client):
    with console() as site:
        records = traffic.conversation()
        site.store.add([*records, label(records[1], "PASS", timestamp=passed().timestamp)])
        page = client.get(f"{site.url}/verdicts/verdict-chat-52-2").text
    steps = re.findall(r"<li><time>\d+ \w+ \d\d:\d\d:\d\d</time>(.*?)</li>", page, re.S)
    expected = ["reviewed this", "another attempt", "attempt 1", "ended", "A person labelled"]
    assert all(said in words(step) for said, step in zip(expected, steps, strict=True))


def test_a_pass_on_rivals_needs_a_winner_which_is_then_exported(console, client, kafka_settings):
    with console(**kafka_settings) as site:
        site.store.add([traffic.rivals(), old := traffic.rivals("old"), label(old, "PASS")])
        url = f"{site.url}/verdicts/verdict-rivals"
        assert "Candidate 0" not in (page := client.get(url).text) and "model-a: INCON" in page
        for winner in ("", 2, -1):
            fields = form(client, url, label="PASS", winner=winner)
            assert client.post(url, data=fields).status_code == 422
        assert client.post(url, data=fields | {"winner": 1}).status_code == 303
        (labelled,) = published(site.config, site.config.topics.labels, Label)
        assert labelled.winner == site.store.latest("verdict-rivals").winner == 1
        with site.store.transaction() as connection:
            (row,) = Exporter(connection, site.config, Selection()).labelled_events()
        assert (row["id"], row["label"], row["winner"]) == ("event-rivals", "PASS", 1)

        assert client.post(url, data=form(client, url, label="FAIL")).status_code == 303
        assert site.store.latest("verdict-rivals").winner is None


def test_a_first_days_sample_says_what_it_lacks_and_so_does_each_empty_figure(console, client):
    def day(checks, when):
        drawn = Sampling(0.05, status="unchecked")
        return [
            *(failed(f"{when}-f{n}", timestamp=when) for n in range(97)),
            *(passed(f"{when}-p{n}", timestamp=when) for n in range(118)),
            *(
                passed(f"{when}-c{n}", timestamp=when, sampling=drawn, event=event())
                for n in checks
            ),
        ]

    with console(audit={"weekly_sample": 40}) as site:
        site.store.add([*day(range(5), passed().timestamp), *day(range(400), "2026-05-06")])
        first_day = words(client.get(f"{site.url}/sample").text)
        busy_week = words(client.get(f"{site.url}/sample?week={week_of(1778025600)}").text)
        misses = words(client.get(f"{site.url}/misses").text)
    assert "short of passes: 87.5% of it failed, where 44.1% of the week's" in first_day
    assert "raise sampling.rate" in first_day
    assert "0 of 40 labelled" in busy_week and "short of passes" not in busy_week
    assert misses.count("Not known yet") == misses.lower().count("label the weekly sample") == 4
    assert "–" not in misses.partition("What the words mean")[0]


def test_a_conversation_has_its_turns_in_order_with_the_texts_of_its_passes(
    console, client, kafka_settings
):
    first, second, *rest = traffic.conversation()
    with console(**kafka_settings) as site:
        (first.origin,) = audit.publish_inputs(site.config, first.event)
        # It waited for a judge, and so was decided after the turn that followed it.
        first.event, first.timestamp, first.latency_ms = None, passed().timestamp, 300_000
        site.store.add([first, second, *rest])
        page = client.get(f"{site.url}/find?id=chat-52", follow_redirects=True)
    turns = [words(turn) for turn in page.text.split('<section class="card turn"')[1:]]
    assert ["Where is order" in turn for turn in turns] == [True, False, False]
    assert ["Call to refund" in turn for turn in turns] == [False, True, False]
    assert "delivered on 12 May" in turns[0] and "I could not refund it" in turns[1]
    assert "I could not refund it" not in turns[2] and "不客气" in turns[2]


def test_evidence_is_marked_wherever_it_lies(console, client):
    verdict = traffic.conversation()[1]
    places = {"/history/0/content": "original card", "/query": "broken"}
    places["/history/4/tool_calls/0/function/arguments"] = "W1042"
    document = msgspec.to_builtins(verdict.event)
    verdict.evidence_spans = [
        EvidenceSpan(path=path, text=text, start=start, end=start + len(text))
        for path, text in places.items()
        for start in [resolve_pointer(document, path).index(text)]
    ]
    with console() as site:
        site.store.add([verdict])
        case = client.get(f"{site.url}/verdicts/{verdict.verdict_id}").text
        talk = client.get(f"{site.url}/conversation?id=chat-52").text
    marks = re.findall(r'<mark class="evidence">(.*?)<', case.partition('id="sources"')[2])
    assert marks == list(places.values())
    assert "System prompt original card User broken Call to refund W1042" in words(talk)


def test_dead_letters_are_counted_listed_readable_and_retried_once(
    console, client, kafka_settings, database_url
):
    records = [b'{"id": "e-1", "agent": "shop", "output": "Cut o', b"\xff<b>", b"{}", b"[1]"]
    with console(**kafka_settings, database_url=database_url) as site:
        config, url = site.config, f"{site.url}/letters"
        positions = audit.publish_inputs(config, *records)
        letters = [
            letter(*pair, age_s=n) for n, pair in enumerate(zip(positions, records, strict=True))
        ]
        site.store.add(letters)
        audit.publish(config, *letters[:3])
        assert "4 dead letters" in client.get(site.url).text
        listing = client.get(url).text
        pages = [client.get(url + key).text for key in re.findall(r"letters(/\w+)", listing)]
        assert "shop" in listing and "Cut o" in pages[0] and r"\xff&lt;b&gt;" in pages[1]
        assert len(pages) == 4 and "Dead letter" in client.get(f"{site.url}/find?id=e-1").text

        fields = form(client, url) | {"id": [letter_id(letters[0])]}
        assert "Sent 1 in again" in client.post(url, data=fields).text
        after = words(client.post(url, data=fields | {"id": list(map(letter_id, letters))}).text)
        assert "Sent 2 in again" in after and "Left 1: already sent" in after
        assert "Left 1: no longer on" in after and "1 not retried" in after
        sent = Counter(record.value for record in scan(config, config.topics.outputs))
    assert [sent[record] for record in records] == [2, 2, 2, 1]
