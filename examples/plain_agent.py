"""An agent with no SDK: it publishes an answer, mends it when asked, and follows its verdicts.

Run it beside `remand up`.
"""

import os
import threading

import remand

CONFIG = os.environ.get("REMAND_CONFIG")
POLICY = "Returns are taken for 30 days."


def rewrite(request: remand.Correction) -> str:
    """Call your model here. `request.feedback()` says what was wrong, with the evidence."""
    return request.event.output.replace("90", "30")


stop = threading.Event()
mender = threading.Thread(
    target=remand.answer_corrections, args=("shop-bot", rewrite, CONFIG), kwargs={"stop": stop}
)
verdicts = remand.subscribe(CONFIG, agent="shop-bot")
mender.start()
try:
    with remand.Publisher(CONFIG, agent="shop-bot") as publisher:
        publisher.publish(query="Can I return it?", output="Yes, within 90 days.", sources=[POLICY])
    for verdict in verdicts:
        print(f"try {verdict.attempt}: {verdict.verdict} ({verdict.reason})")
        if verdict.verdict == "PASS":
            break
finally:
    stop.set()
