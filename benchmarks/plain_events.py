"""Generated events of a usual size."""

import random

VOCABULARY = (
    "the a of to and in is for your you can with on within order item return refund days receipt "
    "store delivery shipping address account payment card we will be if not unused original "
    "package label support team contact please after before business week policy exchange size "
    "damaged replace free charge tracking number email confirm warehouse arrives 30 14 5 2026"
)


def events(count):
    """Seeded events of about 2 KB: a query, an answer of 600 characters and two sources."""
    draw, words = random.Random(1), VOCABULARY.split()

    def prose(sentences):
        return " ".join(
            " ".join(draw.choices(words, k=12)).capitalize() + "." for _ in range(sentences)
        )

    return [
        {
            "id": f"e-{number}",
            "agent": f"agent-{number % 30}",
            "query": prose(1),
            "output": prose(8),
            "sources": [{"source_id": name, "text": prose(8)} for name in ("policy", "faq")],
        }
        for number in range(count)
    ]
