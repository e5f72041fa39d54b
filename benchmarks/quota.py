"""A backlog of large verdicts under a produce quota, which is set with Kafka's own tool.

python -m benchmarks.quota [--records N]
"""

import argparse
import base64
import random
import subprocess
import sys
from contextlib import contextmanager

import msgspec
from tenacity import retry, stop_after_attempt

from benchmarks.pipeline import RULES_ONLY, Pipeline, broker_and_folder
from remand.streams.local.kafka import java_command

QUOTA_BYTES_PER_S = 512 * 1024
LEAST_SHARE_OF_QUOTA = 0.6


@contextmanager
def quota(address, client_id):
    # The tool gives up after 30 s, which a dead broker or a busy machine can outlast.
    @retry(stop=stop_after_attempt(5), reraise=True)
    def alter(*change):
        options = ["--bootstrap-server", address, "--alter", "--client", client_id, *change]
        command = java_command("kafka.admin.ConfigCommand", *options)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=300)

    alter("--add-config", f"producer_byte_rate={QUOTA_BYTES_PER_S}")
    try:
        yield
    finally:
        alter("--delete-config", "producer_byte_rate")


def bulky_failures(draw, count):
    """Events of 50 KB that don't compress. Each fails a rule, so its verdict holds it."""
    pages = (base64.b85encode(draw.randbytes(40_000)).decode() for _ in range(count))
    return [{"id": str(number), "output": "", "query": page} for number, page in enumerate(pages)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=400)
    count = parser.parse_args().records
    with broker_and_folder() as (address, folder), Pipeline(address, folder, **RULES_ONLY) as laya:
        laya.publish(bulky_failures(random.Random(1), count))
        with quota(address, laya.config.kafka["client.id"]):
            laya.start("laya")
            found = laya.collect(count)
    took_s, size = found[-1][1] - found[0][1], sum(len(msgspec.json.encode(v)) for v, _ in found)
    share, distinct = size / took_s / QUOTA_BYTES_PER_S, len({v["event_id"] for v, _ in found})
    print(
        f"{distinct} of {count} verdicts in {took_s:.0f} s, at {share:.0%} of a 512 KiB/s quota "
        f"(at least {LEAST_SHARE_OF_QUOTA:.0%}; the broker lets a first burst through)"
    )
    return not (distinct == len(found) == count and share >= LEAST_SHARE_OF_QUOTA)


if __name__ == "__main__":
    sys.exit(main())
