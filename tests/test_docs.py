"""The docs' samples run, and their links lead somewhere."""

import re
import textwrap
from base64 import b64encode
from pathlib import Path

import pytest
import yaml

from remand.rules.engine import load_rules
from remand.schemas.config.load import load_config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- example: (\S+) -->\n)?^ *```(\w+)\n(.*?)^ *```$", re.M | re.S)


def samples(language):
    return [
        pytest.param(example, textwrap.dedent(code), id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (example, fence, code) in enumerate(BLOCK.findall(page.read_text("utf-8")))
        if fence == language
    ]


@pytest.mark.parametrize(("example", "code"), samples("python"))
def test_python_runs_or_is_an_excerpt_of_an_example(example, code):
    if example:
        lines = {line.strip() for line in (ROOT / example).read_text("utf-8").splitlines()}
        assert {line.strip() for line in code.splitlines()} <= lines
    else:
        exec(code, {"__name__": "sample"})


@pytest.mark.parametrize(("example", "text"), samples("yaml"))
def test_yaml_loads_as_a_config_or_a_rule_file(example, text, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, b64encode(f"{name}: a sample secret".encode()).decode())
    path = tmp_path / "sample.yaml"
    path.write_text(text, "utf-8")
    if "rules" in yaml.safe_load(text):
        assert load_rules([str(path)]).ids
    else:
        load_config(path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
