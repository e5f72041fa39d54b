"""What default masking adds to the CPU of a plain PASS, with the cheapest scorer and with none.

python -m benchmarks.masking
"""

import sys
import time

from remand.schemas.config.load import parse_config
from remand.schemas.event import Event
from remand.workers.review.laya import Laya
from remand.workers.review.masking import mask_verdict
from remand.workers.review.policies import Policies

MAX_SHARE = 0.1
EVENTS = 100
TEXTS = {
    "English": (
        "Order {0} ships from depot {1} within 3 days. ",
        "Item {0}-{1} can be returned for 30 days; see https://shop.example/help, or use the key. ",
    ),
    "Chinese": (
        "订单{0}将在3天内从{1}号仓库发出。",
        "商品{0}-{1}未经使用的，可以在30天内申请退货。",
    ),
}


def events(answer, filler):
    """About 2 KB each, and no two alike."""
    for number in range(EVENTS):
        output = answer.format(number, number % 7)
        count = 1900 // len(filler.encode())
        source = output + "".join(filler.format(number, n) for n in range(count))
        yield Event(id=str(number), query="When?", output=output.strip(), sources=[source])


def measure(backend, batch):
    policies = Policies(
        parse_config({"policy": {"laya": {"backend": backend}, "sampling": {"rate": 0}}})
    )
    laya, policy = Laya(policies), policies.choose(batch[0])
    laya.review(batch.pop())
    started = time.process_time()
    outcomes = [(laya.review(event), event) for event in batch]
    review_us = (time.process_time() - started) * 1e6 / len(batch)
    plain = [(outcome, event) for outcome, event in outcomes if outcome.event is None]
    started = time.process_time()
    for verdict, event in plain * 10:
        mask_verdict(verdict, event, policy)
    return review_us, (time.process_time() - started) * 1e5 / len(plain)


def main():
    shares = []
    for language, texts in TEXTS.items():
        for backend in ("none", "lexical"):
            review_us, mask_us = measure(backend, list(events(*texts)))
            shares.append(mask_us / review_us)
            print(
                f"{language}, backend {backend}: review {review_us:.0f} µs, "
                f"of which masking {mask_us:.1f} µs ({shares[-1]:.1%})"
            )
    return int(max(shares) > MAX_SHARE)


if __name__ == "__main__":
    sys.exit(main())
