"""False alarms of the built-in packs on ordinary answers, and the tools pack on BFCL.

python -m benchmarks.rules_accuracy DATA_FOLDER [--show]

The folder holds benign_en.jsonl.gz (HaluEval), benign_zh.jsonl.gz (HalluQA), tools_bfcl.jsonl.gz
(Berkeley Function Calling Leaderboard) and, optionally, code_reflexion.jsonl.gz (Reflexion).
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from benchmarks.public_events import read_records
from remand.rules.engine import load_rules
from remand.schemas.readers.decode import EventReader

MAX_DEFAULT_REJECTS = 0.002
# The kinds of failure in BFCL that a declared schema can show.
SCHEMA_FAULTS = ("type_error", "simple_function_checker:missing_required")


def rejects(pack, records, show):
    rules, reader, count = load_rules([pack]), EventReader(), 0
    for record in records:
        event = reader.read(record, "row")
        report = rules.apply(event)
        count += report.rejected or bool(report.crashed)
        for issue in report.issues if show else ():
            quote = event.output[max(0, (issue.start or 0) - 30) : issue.end][:130]
            print(f"    {event.id}: {issue.description} {quote!r}")
    return count


def bfcl_event(record):
    """BFCL writes a call as {name: arguments}, and offers `a.b` to the model as `a_b`."""
    tools = [tool | {"name": tool["name"].replace(".", "_")} for tool in record["tools"]]
    if isinstance(record["output"], str):
        return {"tools": tools, "output": record["output"]}
    calls = [
        {"name": name.replace(".", "_"), "arguments": arguments}
        for call in record["output"]
        for name, arguments in call.items()
    ]
    return {"tools": tools, "output": None, "tool_calls": calls}


def measure_tools(records, show):
    rules, reader, tally = load_rules(["builtin:tools"]), EventReader(), Counter()
    for record in records:
        report = rules.apply(reader.read(bfcl_event(record), record["id"]))
        failed = record["label"] == "FAIL"
        visible = (record["error_type"] or "").startswith(SCHEMA_FAULTS)
        tally.update(
            rejected=int(report.rejected),
            failed=int(failed),
            caught=int(report.rejected and failed),
            visible=int(visible),
            visible_caught=int(visible and report.rejected),
            undecided=len(report.crashed),
        )
        if show and (report.crashed or (report.rejected != failed and (visible or not failed))):
            found = [issue.description for issue in report.issues[:1]]
            print(f"    {record['id']} {record['label']}: {found or record['error']}")
    print(f"builtin:tools on tools_bfcl: {len(records)} rows, {tally['undecided']} undecided")
    for name, hits, total in (
        ("precision", "caught", "rejected"),
        ("recall", "caught", "failed"),
        ("recall on wrong types and missing arguments", "visible_caught", "visible"),
    ):
        print(f"  {name}: {tally[hits] / max(1, tally[total]):.3f} ({tally[hits]}/{tally[total]})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--show", action="store_true", help="print each hit, to be read")
    args = parser.parse_args()
    runs = [
        (pack, name)
        for pack in ("builtin:default", "builtin:pii")
        for name in ("benign_en", "benign_zh")
    ]
    if (args.data / "code_reflexion.jsonl.gz").exists():
        runs += [("builtin:default", "code_reflexion"), ("builtin:python", "code_reflexion")]
    missed = False
    for pack, name in runs:
        records = read_records(args.data, name)
        count = rejects(pack, records, args.show)
        print(f"{pack} on {name}: {count} of {len(records)} rejected ({count / len(records):.2%})")
        missed |= pack == "builtin:default" and count > MAX_DEFAULT_REJECTS * len(records)
    measure_tools(read_records(args.data, "tools_bfcl"), args.show)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
