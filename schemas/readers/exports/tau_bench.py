"""The results of tau-bench and tau2-bench. A run's label is whether it earned the full reward."""

from typing import Any

from remand.schemas.readers.messages import Fields, mapping, objects

_MESSAGE_KEYS = ("role", "content", "tool_calls")


def read_run(record: Fields) -> Fields:
    is_run = "traj" in record and "task_id" in record
    return _named(record, record.get("reward")) | record if is_run else record


def runs_of(document: Fields) -> list[Fields] | None:
    """tau2-bench writes all of its runs as one object."""
    if not isinstance(document.get("simulations"), list):
        return None
    policy = mapping(mapping(document.get("info")).get("environment_info")).get("policy")
    return [
        {
            **_named(run, mapping(run.get("reward_info")).get("reward")),
            "system": run.get("policy") or policy,
            "messages": _seen_by_the_agent(objects(run.get("messages"))),
        }
        for run in objects(document["simulations"])
    ]


def _named(run: Fields, reward: Any) -> Fields:
    task = f"task-{run.get('task_id')}"
    named = {"id": run.get("id") or f"{task}-trial-{run.get('trial', 0)}", "group": task}
    if not isinstance(reward, int | float):
        return named
    return named | {"label": "PASS" if reward > 0.999 else "FAIL"}


def _seen_by_the_agent(messages: list[Fields]) -> list[Fields]:
    """In tau2-bench the user has tools too, and the agent sees nothing of them."""
    seen = []
    for message in (one for m in messages for one in objects(m.get("tool_messages")) or [m]):
        kept = {key: message[key] for key in _MESSAGE_KEYS if message.get(key) is not None}
        if message.get("role") == "tool":
            if message.get("requestor") != "user":
                seen.append(
                    kept | {"tool_call_id": message.get("id"), "error": message.get("error")}
                )
        elif message.get("role") != "user" or not message.get("tool_calls"):
            seen.append(kept)
    return seen
