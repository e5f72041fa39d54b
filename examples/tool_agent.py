"""The tutorial's agent: it claims a refund that failed, and is asked to correct itself.

Run it beside `remand up`.
"""

import json
import os
import threading

import remand

CONFIG = os.environ.get("REMAND_CONFIG")

call = {"id": "call-1", "function": {"name": "refund", "arguments": '{"order_id": "A-1042"}'}}
result = {"status": "failed", "reason": "the card has expired"}
messages = [
    {"role": "system", "content": "You are the assistant of a book shop."},
    {"role": "user", "content": "Please refund order A-1042."},
    {"role": "assistant", "tool_calls": [call]},
    {"role": "tool", "tool_call_id": "call-1", "content": json.dumps(result)},
    {"role": "assistant", "content": "No problem! I've refunded order A-1042."},
]


def rewrite(request: remand.Correction) -> str:
    print(request.feedback())
    # A real agent gives that feedback to its model, and returns the model's new reply.
    return "I'm sorry, the refund failed because the card has expired."


stop = threading.Event()
arguments = ("book-shop", rewrite, CONFIG)
threading.Thread(target=remand.answer_corrections, args=arguments, kwargs={"stop": stop}).start()
try:
    verdicts = remand.subscribe(CONFIG, agent="book-shop")
    with remand.Publisher(CONFIG, agent="book-shop") as publisher:
        publisher.publish(messages=messages, conversation_id="chat-1")
    for verdict in verdicts:
        print(f"try {verdict.attempt}: {verdict.verdict} ({verdict.reason})")
        if verdict.verdict != "FAIL":
            break
finally:
    stop.set()
