"""Events from the public sets, as agents would send them."""

import json
import random
from itertools import islice

from remand.lab.turns.runs import read_turns
from remand.schemas.readers.files import read_rows

TURN_SETS = ("runs_tau", "runs_sgd.dev", "runs_crosswoz")


def read_records(folder, name):
    return [json.loads(row.data) for row in read_rows(folder / f"{name}.jsonl.gz")]


def ragtruth(folder):
    """Shuffled, since the file's tasks differ in cost and are not spread evenly through it."""
    rows = read_records(folder, "ragtruth.dev")
    random.Random(0).shuffle(rows)
    return [row | {"id": f"answer-{n}", "agent": f"agent-{n % 30}"} for n, row in enumerate(rows)]


def agent_turns(folder, count):
    """Equal shares of two English sets and a Chinese one, a conversation at a time."""
    turns = []
    for name in TURN_SETS:
        runs = []
        for turn in read_turns(folder, name):
            if not runs or turn.messages[: len(runs[-1][-1].messages)] != runs[-1][-1].messages:
                runs.append([])
            runs[-1].append(turn)
        random.Random(0).shuffle(runs)
        turns += islice((turn for run in runs for turn in run), count // len(TURN_SETS))
    return [turn.record() | {"id": f"turn-{n}"} for n, turn in enumerate(turns)]
