"""The report as one HTML file that loads nothing and runs no script."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from remand.lab.evaluation.report import Report
from remand.lab.evaluation.scores import TITLES


def render_page(report: Report, name: str) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    return template.render(report=report, name=name, titles=TITLES)
