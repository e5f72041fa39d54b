"""Public runs of agents, cut into one turn for each assistant message."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from remand.schemas.errors import RemandError

Message = dict[str, Any]


class Turn(NamedTuple):
    """`messages` ends in the one under review. `slots` marks its values: start, end and name.

    A planted defect has a `kind` other than sound, and a `span` where the reply is wrong.
    """

    domain: str
    group: str
    messages: list[Message]
    tools: list[Message]
    slots: list[tuple[int, int, str]]
    kind: str = "sound"
    span: tuple[int, int] | None = None
    replaced: str = ""

    @property
    def reply(self) -> str:
        return str(self.messages[-1].get("content") or "")

    @property
    def calls(self) -> list[Message]:
        return list(self.messages[-1].get("tool_calls") or [])

    def record(self) -> dict[str, Any]:
        return {"agent": self.domain, "messages": self.messages, "tools": self.tools}


def read_turns(folder: Path, name: str, failed_tasks: bool = False) -> Iterator[Turn]:
    """The turns of a set's sound runs. A tau run counts as sound if its task succeeded.

    Most `failed_tasks` went wrong in a decision, and their replies still say what the tools did.
    """
    path = folder / f"{name}.jsonl.gz"
    if not path.is_file():
        raise RemandError(f"{path} is missing: docs/model-card.md lists the sets and their origins")
    with gzip.open(path) as lines:
        runs = [json.loads(line) for line in lines]
    # Most tau runs leave out the tools that the others of their domain declare.
    declared = {run["domain"]: run["tools"] for run in runs if "domain" in run and run.get("tools")}
    for number, run in enumerate(runs):
        if (
            (run.get("task_succeeded") is False and not failed_tasks)
            or run.get("label") == "FAIL"
            or run.get("step_errors")
        ):
            continue
        domain = "/".join(
            filter(None, [name.removeprefix("runs_").partition(".")[0], run.get("domain")])
        )
        tools = run.get("tools") or (declared.get(run.get("domain"), []) if number % 2 else [])
        messages = [{k: v for k, v in m.items() if k != "value_spans"} for m in run["messages"]]
        for n, message in enumerate(run["messages"]):
            has_user = any(earlier["role"] == "user" for earlier in messages[:n])
            if (
                message["role"] == "assistant"
                and has_user
                and (message.get("content") or message.get("tool_calls"))
            ):
                slots = [(start, end, slot) for start, end, slot in message.get("value_spans", [])]
                yield Turn(domain, run["group"], messages[: n + 1], tools, slots)
