"""The console in headless Chromium."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from remand.schemas.event import Source
from remand.schemas.verdict import EvidenceSpan, Issue
from tests.support import traffic
from tests.support.audit import event, failed, letter
from tests.support.pages import PAGES

PATIENCE_MS = 120_000
MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script></div><b>'
OUTPUT = f"{MARKUP}😀 订单满59元免运费。{{{{ 7*7 }}}} &amp;"
EVIDENCE = "订单满99元免运费。"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags, timeout=3 * PATIENCE_MS)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


def test_html_and_chinese_stay_text_with_span_and_evidence_side_by_side(console, page):
    source, start = "周日不配送。\n" * 200 + EVIDENCE, OUTPUT.index("满59元")
    verdict = failed(
        agent=MARKUP,
        flagged=True,
        conversation_id=MARKUP,
        criteria={MARKUP: 1},
        reason=MARKUP,
        suggestion=MARKUP,
        reasoning_trace=[MARKUP],
        event=event(output=OUTPUT, query=MARKUP, sources=[Source(source, MARKUP)]),
        issues=[Issue(MARKUP, MARKUP, "/output", start, start + 4)],
        evidence_spans=[EvidenceSpan(source_index=0, text=EVIDENCE, start=1400, end=len(source))],
    )
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("request", lambda request: requests.append(request.url))
    with console() as site:
        site.store.add([verdict, letter(record=MARKUP.encode(), cause=MARKUP, detail=MARKUP)])
        own = [f"/agent?name={quote(MARKUP)}", f"/conversation?id={quote(MARKUP)}"]
        for path in (*PAGES, *own, "/verdicts/verdict-a"):
            page.goto(site.url + path)
            assert page.locator("main :is(img, script, b)").count() == 0
            assert page.title().endswith("Remand")
        assert page.locator("#said .answer .text").text_content() == OUTPUT
        fault, evidence = page.locator("mark.fault"), page.locator("mark.evidence")
        assert (fault.text_content(), evidence.text_content()) == ("满59元", EVIDENCE)
        expect(evidence).to_be_in_viewport()
        said, sources = (page.locator(pane).bounding_box() for pane in ("#said", "#sources"))
        assert said["y"] == sources["y"] and said["x"] + said["width"] <= sources["x"]
    assert complaints == [] and all(url.startswith(site.url) for url in requests)


def test_the_queue_is_worked_through_by_keyboard_alone(console, page, kafka_settings):
    def press_and_load(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    with console(**kafka_settings) as site:
        site.store.add(failed(n, flagged=True, age_s=n) for n in range(4))
        page.goto(site.url)
        press_and_load("2")
        for key in "jjjk":
            page.keyboard.press(key)
        press_and_load("Enter")
        page.keyboard.press("n")
        page.keyboard.type("fails on 1 point: 运费")
        for key in ("Enter", "Escape", "f"):
            page.keyboard.press(key)
        assert site.store.latest("verdict-1").revision == 1
        press_and_load("Enter")
        for skipped in ("verdict-0", "verdict-2"):
            assert skipped in page.url.partition("?")[0]
            press_and_load("s")
        page.keyboard.press("p")
        press_and_load("Enter")
        expect(page.locator("a.row")).to_have_count(2)
        assert site.store.latest("verdict-1").suggestion == "fails on 1 point: 运费"
        assert site.store.latest("verdict-3").verdict == "PASS"

        press_and_load("3")
        expect(page.get_by_text("2 of 4 labelled")).to_be_visible()
        page.keyboard.press("/")
        page.keyboard.type("event-3")
        press_and_load("Enter")
        expect(page.locator("h1")).to_contain_text("A person's label")


def test_a_form_on_another_site_is_refused_even_with_the_right_token(console, page, kafka_settings):
    with console(**kafka_settings) as site:
        site.store.add([failed()])
        url = f"{site.url}/verdicts/verdict-a"
        page.goto(url)
        fields = {"label": "PASS", "revision": 1, "token": page.input_value("[name=token]")}
        inputs = "".join(f'<input name="{name}" value="{value}">' for name, value in fields.items())

        class OtherSite(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("content-type", "text/html")
                self.end_headers()
                self.wfile.write(f'<form method="post" action="{url}">{inputs}<button>'.encode())

        with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as other:
            threading.Thread(target=other.serve_forever, args=(0.02,), daemon=True).start()
            page.goto(f"http://127.0.0.1:{other.server_port}/")
            other.shutdown()
        with page.expect_response(url) as answer:
            page.click("button")
        assert answer.value.status == 403 and site.store.latest("verdict-a").revision == 1


def test_every_page_is_reached_by_its_links_and_fits_a_phone(console, page, database_url):
    """The data spans two weeks, and has a judge's verdicts, a person's, and a dead letter."""

    def follow(link, heading):
        page.get_by_role("link", name=link).first.click()
        expect(page.locator("h1")).to_contain_text(heading)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, heading

    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error))
    page.set_viewport_size({"width": 390, "height": 800})
    with console(database_url=database_url) as site:
        site.store.add(traffic.everything())
        page.goto(site.url)
        follow("Overview", "1 agent got worse")
        assert page.locator("a.row").first.text_content() == "billing-bot"
        expect(page.locator(".story")).to_contain_text(
            "Most new failures cite refund-policy, chunk 4.2"
        )
        assert page.locator(".story .now.line").bounding_box()["width"] > 100
        follow("billing-bot", "WORSE")
        expect(page.locator(".tile", has_text="tone")).to_contain_text("See the low scores")
        follow("See the cases", "cite refund-policy, chunk 4.2")
        assert page.locator("td.c-text").first.bounding_box()["width"] > 300
        follow("Yes, within 90 days.", "Contradicts its evidence")
        expect(page.locator("#sources")).to_contain_text("refund-policy, chunk 4.2")
        follow("Queue", "waiting")
        follow("I have refunded", "Claimed success after an error")
        follow("Open the conversation", "chat-52")
        expect(page.locator("#turn-2 .review mark")).to_have_text(traffic.REFUND_ERROR)
        expect(page.locator("#turn-2 .talk mark.evidence")).to_be_hidden()
        follow("Weekly sample", "Weekly sample")
        last_week = page.locator("a.row").evaluate_all("rows => rows.map(row => row.pathname)")
        follow("The week after", "Weekly sample")
        this_week = page.locator("a.row").evaluate_all("rows => rows.map(row => row.pathname)")
        assert last_week and not set(last_week) & set(this_week)
        follow("What we miss", "What we miss")
        expect(page.locator("main")).to_contain_text("by the judge")
        follow("Policies", "Policies")
        follow("strict", "Verdicts")
        follow("Dead letters", "1 not retried")
        follow("It ends early.", "Dead letter")
        expect(page.locator("#record")).to_contain_text("Your refund of")
    assert complaints == []


def test_a_search_and_its_errors_show_the_id_as_text_and_lead_on(console, page):
    def find(text):
        page.get_by_role("searchbox").fill(text)
        with page.expect_navigation() as arrival:
            page.keyboard.press("Enter")
        assert page.locator("main :is(img, script, b)").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        return arrival.value.status

    page.set_viewport_size({"width": 390, "height": 800})
    with console() as site:
        lost = letter(record=json.dumps({"trace_id": MARKUP}).encode(), detail=MARKUP)
        site.store.add([failed("a", trace_id=MARKUP), failed("b", trace_id=MARKUP), lost])
        page.goto(site.url)
        assert find(MARKUP) == 200
        expect(page.locator("h1")).to_have_text(f"Records with the id {MARKUP}")
        expect(page.locator("a.row")).to_have_count(2)
        page.get_by_role("link", name="Dead letter:").click()
        expect(page.locator("#record")).to_contain_text("trace_id")
        assert find(f"no such {MARKUP}") == 404
        expect(page.locator("main")).to_contain_text("may still be under review")
        assert find("support-bot") == 200
        expect(page.locator("h1")).to_have_text("support-bot")
        for path, status, problem in (
            ("/verdicts/unknown", 404, "No verdict has this id"),
            ("/no/such/page", 404, "no page at this address"),
            (f"?since={quote(MARKUP)}", 400, "<script>"),
        ):
            assert page.goto(site.url + path).status == status
            expect(page.get_by_role("alert")).to_contain_text(problem)
            assert page.locator("main :is(img, script, b)").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.get_by_role("link", name="Go to the overview").click()
        expect(page.locator("h1")).to_have_text("Overview")


def test_each_line_keeps_its_own_direction(console, page):
    """Taken as one, the English line's full stop would stand at its left."""
    stop_is_last = """element => {
        const text = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        while (text.nextNode() && !text.currentNode.data.includes("Call us."));
        const left = offset => {
            const range = new Range(), start = text.currentNode.data.indexOf("Call us.");
            range.setStart(text.currentNode, start + offset);
            range.setEnd(text.currentNode, start + offset + 1);
            return range.getBoundingClientRect().left;
        };
        return left(7) > left(0);
    }"""
    with console() as site:
        site.store.add([failed(event=event(output="يمكنك إرجاع المنتج.\nCall us."), issues=[])])
        for path, text in (("/verdicts", "a.row"), ("/verdicts/verdict-a", ".answer .text")):
            page.goto(site.url + path)
            assert page.locator(text).evaluate(stop_is_last)
