"""Show the demo's verdicts and corrections as they come, and sum them up."""

from collections import Counter
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from remand.cli import display
from remand.schemas.content import reviewed_texts
from remand.schemas.event import Event
from remand.schemas.feedback import Correction
from remand.schemas.verdict import Verdict

_STEPS = {
    "requested": ("remanded", "magenta"),
    "corrected": ("corrected", "green"),
}


class Report:
    def __init__(self, console: Console, events: list[Event]) -> None:
        self._console = console
        self._events = {event.id: event for event in events}
        self._verdicts: list[Verdict] = []
        self._endings: Counter[str] = Counter()
        self._ended: set[str] = set()

    def finished(self, event: Event) -> bool:
        """The event has its verdict, and if that is a FAIL, its chain has ended."""
        own = [v for v in self._verdicts if event.id in (v.event_id, v.root_id)]
        return bool(own) and (own[0].verdict != "FAIL" or event.id in self._ended)

    def show_verdict(self, verdict: Verdict) -> None:
        self._verdicts.append(verdict)
        event = verdict.event or self._events[verdict.event_id]
        indexes = range(len(event.candidates)) or [None]
        said = " | ".join(t.text for index in indexes for t in reviewed_texts(event, index))
        name = f"  try {verdict.attempt}" if verdict.attempt else verdict.agent
        risk = "" if verdict.risk is None else f", risk {display.risk(verdict)}"
        detail = f"{verdict.tier}: {verdict.reason}{risk}"
        why = display.why(verdict)
        lines = [display.plain(said), display.plain(f"{detail}. {why}" if why else detail, "dim")]
        if verdict.verdict == "FAIL" and verdict.evidence_spans:
            lines.append(display.plain(f"source: {verdict.evidence_spans[0].text}", "dim"))
        self._row(name, display.outcome(verdict), Text("\n").join(lines))

    def show_correction(self, record: Correction) -> None:
        if record.status != "requested":
            self._endings[record.status] += 1
            self._ended.add(record.root_id)
        told = record.final_output or f"the agent is asked for try {record.attempt}"
        self._row(
            "", Text(*_STEPS.get(record.status, (record.status, "yellow"))), display.plain(told)
        )

    def sum_up(self) -> None:
        outcomes = Counter(verdict.verdict for verdict in self._verdicts)
        tiers = Counter(verdict.tier for verdict in self._verdicts)
        self._console.print(
            f"\n{len(self._events)} events and {len(self._verdicts) - len(self._events)} retries "
            f"got {len(self._verdicts)} verdicts: {_counts(outcomes)}.\n"
            f"Decided by: {_counts(tiers)}. Chains ended: {_counts(self._endings)}."
        )

    def _row(self, name: str, label: Text, body: Text) -> None:
        row = Table.grid(padding=(0, 1))
        row.add_column(width=13)
        row.add_column(width=max(9, len(label)))
        row.add_column(overflow="fold")
        row.add_row(Text(name), label, body)
        self._console.print(row)


def _counts(counts: Counter[Any]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "none"
