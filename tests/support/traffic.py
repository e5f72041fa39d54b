"""Two weeks of stored verdicts in which one agent gets worse, and a conversation with tools."""

import json
import random
import time

from remand.schemas.event import Candidate, Event, Source
from remand.schemas.times import DAY_S, format_time
from remand.schemas.verdict import CandidateVerdict, Cost, EvidenceSpan, Issue, Sampling
from tests.support.audit import correction, event, failed, judged, label, letter, passed

# Each agent's share of failures in the week before, and in the last five days.
AGENTS = {"billing-bot": (0.05, 0.4), "search-bot": (0.6, 0.25), "support-bot": (0.3, 0.3)}
CHUNKS = [(name, f"{n}.2") for name in ("refund-policy", "shipping-faq") for n in range(1, 5)]
CULPRIT = ("refund-policy", "4.2")
REFUND_ERROR = "The card on file has expired."


def fortnight(outputs=600, agents=AGENTS, seed=0):
    """`outputs` for each agent. Every tenth goes to a judge, who also scores its tone."""
    draw, records = random.Random(seed), []
    for agent, (usual, lately) in agents.items():
        for number in range(outputs):
            age_s = (1 - (number + draw.random()) / outputs) * 13.9 * DAY_S
            name, fields = f"{agent}-{number}", {"agent": agent, "age_s": age_s}
            fields |= {"policy_name": "strict" if number % 4 == 3 else "default"}
            luck = draw.random()
            if luck < (lately if age_s < 5 * DAY_S else usual):
                source, chunk = CULPRIT if luck >= usual else draw.choice(CHUNKS)
                records.append(verdict := _contradiction(name, source, chunk, **fields))
                records.append(correction(verdict))
                if draw.random() < 0.6:
                    records.append(correction(verdict, "corrected", final_output="Within 30 days."))
            elif luck > 0.95:
                doubt = {"verdict": "INCONCLUSIVE", "reason": "uncertain", "sampling": None}
                doubted = event(name, "Most orders arrive within a few days.", agent=agent)
                records.append(passed(name, risk=draw.random(), event=doubted, **doubt, **fields))
            elif number % 10 == 0:
                checked = {"sampling": Sampling(0.1, status="checked"), "cost": Cost(1, usd=0.004)}
                scores = {"tone": draw.choice([2, 4, 4, 5, 5])}
                records.append(judged(name, "PASS", criteria=scores, **checked, **fields))
            else:
                records.append(passed(name, sampling=Sampling(0.1), **fields))
    return records


def _contradiction(name, source, chunk, **fields):
    verdict = failed(name, **fields)
    for holder in (verdict.event.sources[0], verdict.evidence_spans[0]):
        holder.source_id, holder.chunk_id = source, chunk
    return verdict


def call(id, name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": id, "type": "function", "function": function}


def conversation(id="chat-52", agent="billing-bot"):
    """Three turns. In the second the agent claims a refund that failed, and is corrected."""
    prompt = "You are the assistant of a headphone shop. Refunds go to the original card."
    asked = ["Where is order W1042?", "They arrived broken. Please refund them.", "好的，谢谢。"]
    said = [
        "Order W1042 was delivered on 12 May.",
        "I'm sorry to hear that. I have refunded $89.00 to your card. It should arrive in 3 days.",
        "不客气！",
    ]
    honest = "I could not refund it, because the card on file has expired. Do you have another?"
    order = {"order_id": "W1042", "status": "delivered", "date": "12 May", "total": 89.0}
    error = json.dumps({"error": "card_expired", "message": REFUND_ERROR})
    results = [Source(json.dumps(order), "call_1"), Source(error, "call_2", is_error=True)]
    messages = [
        {"role": "system", "content": prompt},
        {"role": "user", "content": asked[0]},
        {"role": "assistant", "tool_calls": [call("call_1", "get_order", order_id="W1042")]},
        {"role": "assistant", "content": said[0]},
        {"role": "user", "content": asked[1]},
        {"role": "assistant", "tool_calls": [call("call_2", "refund", order="W1042", amount=89)]},
        {"role": "assistant", "content": honest},
    ]
    histories = [[messages[0], messages[2]], [*messages[:4], messages[5]], messages]

    def turn(kind, number, name, age_s, output=None, **fields):
        shared = {"agent": agent, "conversation_id": id}
        spoken = Event(
            id=f"event-{id}-{name}",
            query=asked[number],
            output=output or said[number],
            history=histories[number],
            sources=results[: number + 1],
            model="shop-model-2",
            **shared,
        )
        return kind(f"{id}-{name}", event=spoken, age_s=age_s, **shared, **fields)

    claim, start = "I have refunded $89.00 to your card.", error.index(REFUND_ERROR)
    place = {"start": start, "end": start + len(REFUND_ERROR)}
    false_success = turn(
        failed,
        1,
        "2",
        200,
        reason="false_success",
        risk=0.97,
        severe=True,
        issues=[Issue("actions", "The call to refund failed.", "/output", 24, 24 + len(claim))],
        evidence_spans=[
            EvidenceSpan(source_id="call_2", source_index=1, text=REFUND_ERROR, **place)
        ],
    )
    later = [format_time(time.time() - age_s) for age_s in (199, 196, 100)]
    return [
        turn(passed, 0, "1", 300),
        false_success,
        correction(false_success, timestamp=later[0]),
        retry := turn(passed, 1, "retry", 197, honest, root_id=false_success.event_id, attempt=1),
        correction(retry, "corrected", final_output=honest, timestamp=later[1]),
        turn(passed, 2, "3", 150, reason="no_claims"),
    ]


def rivals(name="rivals"):
    """Two answers that contradict each other, with nothing to say which is right."""
    answers = {"model-a": "It takes 30 days.", "model-b": "It takes 90 days."}
    undecided = {"verdict": "INCONCLUSIVE", "reason": "unresolved_conflict"}
    candidates = [Candidate(model=model, output=output) for model, output in answers.items()]
    return passed(
        name,
        tier="referee",
        sampling=None,
        event=event(name, None, candidates=candidates, sources=[]),
        candidates=[CandidateVerdict(model=model, **undecided) for model in answers],
        reasoning_trace=["Candidate 0: INCONCLUSIVE (unresolved_conflict)."],
        **undecided,
    )


def everything(**options):
    """Something for each page."""
    records = [*fortnight(**options), *conversation(), rivals()]
    cut_off = b'{"id": "e-9", "agent": "billing-bot", "output": "Your refund of'
    return [*records, label(records[0], "PASS", queue="sample"), letter(record=cut_off)]
