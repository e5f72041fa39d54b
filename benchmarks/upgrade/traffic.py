"""The chaos run's records, with tool-using turns and an agent that answers its own requests."""

import json
from itertools import count

from benchmarks.chaos.traffic import records


def traffic(seed):
    """Keys and values, without end."""
    for number, record in zip(count(), records(10**9, seed)):
        yield record
        if number % 5 == 0:
            yield pair(_turn(number))
        if number % 20 == 0:
            yield pair(unanswered(f"own-{number}") | {"agent": "own-answers"})


def pair(event):
    return event["id"], json.dumps(event).encode()


def unanswered(name):
    """A rule fails it. Its chain stays open until the script itself answers."""
    return {"id": name, "agent": "open-chains", "query": f"Is {name} refundable?", "output": ""}


def attempt(request, output):
    """An answer to a request, as the first release's manual says to publish one."""
    links = {"parent_id": request["event_id"], "root_id": request["root_id"]}
    own = {"id": request["correction_id"], "attempt": request["attempt"], "output": output}
    return pair(request["event"] | links | own)


def _turn(number):
    """Every other one claims a success that its tool's result denies."""
    order, failed = f"A{number:05}", number % 10 == 0
    call = {"name": "cancel_order", "arguments": json.dumps({"order_id": order})}
    result = {"error": "already shipped"} if failed else {"order_id": order, "status": "cancelled"}
    return {
        "id": f"turn-{number}",
        "agent": "tool-user",
        "messages": [
            {"role": "user", "content": f"Please cancel order {order}."},
            {
                "role": "assistant",
                "tool_calls": [{"id": "call-1", "type": "function", "function": call}],
            },
            {"role": "tool", "tool_call_id": "call-1", "content": json.dumps(result)},
            {"role": "assistant", "content": f"I have cancelled order {order}."},
        ],
    }
