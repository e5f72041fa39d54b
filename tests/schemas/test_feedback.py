from remand.schemas.feedback import write_feedback
from remand.schemas.verdict import Issue


def test_a_fault_that_several_sentences_share_is_told_once():
    faults = ["The call failed.", "No source gives 90.", "The call failed."]
    issues = [Issue("accuracy", fault, "/output", n, n + 1) for n, fault in enumerate(faults)]
    assert write_feedback(issues, [], "Try again.", None).splitlines() == [
        "Problem: The call failed.",
        "Problem: No source gives 90.",
        "Try again.",
    ]
