"""Reviewing records with this checkout, with the first release, or with a stand-in judge."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import msgspec

from remand import Reviewer
from remand.lab.fit.readings import remembering_encoder
from remand.workers.review.judges.pool import JudgePool
from remand.workers.review.judges.request import PanelResult
from remand.workers.review.scoring import loading

RELEASE = "250e053"
ROOT = Path(__file__).parent.parent
NO_CACHE = {"cache": {"enabled": False}}
# It answers each line of its input with a verdict, the CPU that this took, and its peak memory.
_SERVER = """
import json, resource, sys, time, remand
with remand.Reviewer({"cache": {"enabled": False}}) as reviewer:
    reviewer.warm_up()
    for line in sys.stdin:
        record, started = json.loads(line), time.process_time()
        verdict = reviewer.review(record)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        spent = time.process_time() - started
        print(json.dumps([verdict.verdict, verdict.risk, spent, megabytes]), flush=True)
"""


def review_all(records, config=NO_CACHE):
    """The encoder's readings are remembered on disk, so that a second run is quick."""
    with (
        mock.patch.object(loading, "load_encoder", remembering_encoder),
        Reviewer(config) as reviewer,
    ):
        return [reviewer.review(record) for record in records]


def review_with_a_perfect_judge(records, defective):
    """Each verdict, and whether it reached the judge: a stand-in that knows the labels."""
    records = [record | {"id": str(n)} for n, record in enumerate(records)]
    asked = set()

    async def ask(self, settings, request):
        asked.add(request.event.id)
        fails = defective[int(request.event.id)]
        return PanelResult(
            verdict="FAIL" if fails else "PASS", reason="stand_in", risk=float(fails)
        )

    judge = {"kind": "openai", "model": "m", "base_url": "http://127.0.0.1:9/v1", "api_key": "none"}
    with mock.patch.object(JudgePool, "ask", ask):
        verdicts = review_all(records, NO_CACHE | {"policy": {"referee": {"judges": [judge]}}})
    return verdicts, [record["id"] in asked for record in records]


def unpack(commit, folder):
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


@contextmanager
def in_its_own_process(commit=None):
    """A function from a record to its verdict, risk, CPU seconds and the process's megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        if commit:
            unpack(commit, folder)
        command, pipe = [sys.executable, "-c", _SERVER], subprocess.PIPE
        with subprocess.Popen(
            command, cwd=folder if commit else ROOT, stdin=pipe, stdout=pipe
        ) as child:

            def review(record):
                child.stdin.write(msgspec.json.encode(record) + b"\n")
                child.stdin.flush()
                return json.loads(child.stdout.readline())

            yield review
