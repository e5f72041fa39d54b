"""Reading the console's pages without a browser."""

import html
import re

PAGES = ("", "/verdicts", "/queue", "/sample", "/misses", "/policies", "/letters")


def listed(page):
    return re.findall(r'class="row" href="/console/verdicts/verdict-([^?"]+)', page.text)


def form(client, url, **fields):
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', client.get(url).text)
    return dict(hidden) | fields


def words(markup):
    """The text, with single spaces."""
    text = re.sub(r"<[^>]*>", " ", re.sub(r"</?(bdi|code|a)\b[^>]*>", "", markup))
    return " ".join(html.unescape(text).split())
