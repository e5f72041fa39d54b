"""Kind `systemone`: a decision model, Jev or a Laya server. It gives probabilities and no text."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

import httpx2
import msgspec
import typesafe_sdk as typesafe

from remand.schemas.config.judges import JudgeSettings
from remand.schemas.errors import ConfigError
from remand.schemas.verdict import Outcome
from remand.workers.review.evidence import distinct
from remand.workers.review.judges import faults
from remand.workers.review.judges.faults import Fault
from remand.workers.review.judges.input import JudgeInput
from remand.workers.review.judges.judge import Meter
from remand.workers.review.judges.kinds.transport import api_key, client_options
from remand.workers.review.judges.prompt import FINDINGS, FIT_FOR_USE, decision_questions
from remand.workers.review.judges.result import (
    DEFECTS,
    SEVERE_SCORE,
    JudgeResult,
    claim_evidence,
    claim_issue,
    reason_for,
    score_issue,
)

_MAX_QUESTIONS = 64
# No tokenizer packs this many characters into a token on average, so fewer tokens mean a cut.
_MAX_CHARS_PER_TOKEN = 12
_LAYA_MODELS = ("english", "multilingual", "typed-decisions")

Chances = dict[str, float]


class SystemOneJudge:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        try:
            self._client = typesafe.AsyncTypeSafeClient(
                api_key=api_key(settings),
                # The SDK adds /v1 itself, and operators are used to writing it.
                base_url=settings.base_url and settings.base_url.rstrip("/").removesuffix("/v1"),
                model=settings.model,
                headers=settings.headers,
                retry=typesafe.RetryPolicy(max_retries=0),
                http_client=httpx2.AsyncClient(**client_options(settings)),
                compression=False,
            )
        except typesafe.TypeSafeError:
            raise ConfigError(f"judge {settings.label} needs a valid api_key") from None

    async def rule(self, judge_input: JudgeInput, meter: Meter) -> JudgeResult:
        state = {name: value for name, value in judge_input.document.items() if name != "claims"}
        questions = iter(decision_questions(judge_input).items())
        chances: dict[str, Chances] = {}
        model = self._settings.model
        while batch := dict(islice(questions, _MAX_QUESTIONS)):
            response = await self._ask(state, batch, meter)
            model = response.model
            chances |= {name: _chances(response.answers.get(name), batch[name]) for name in batch}
        result = self._weigh(judge_input, chances)
        is_laya = model in _LAYA_MODELS or "laya" in model.lower()
        may_approve = self._settings.may_approve
        if result.verdict == "PASS" and not (not is_laya if may_approve is None else may_approve):
            raise Fault(faults.UNSURE, "it found no fault, but may_approve is not set for it")
        return result

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _ask(
        self, state: dict[str, Any], questions: Mapping[str, Any], meter: Meter
    ) -> typesafe.SystemOneResponse:
        state_json = msgspec.json.encode(state)
        # A server may read the state anew for each question, and count it each time.
        most_bytes = len(state_json) * len(questions) + len(msgspec.json.encode(questions))
        async with meter(most_bytes) as usage:
            try:
                response = await self._client.system_one(
                    state, questions, extra_body=self._settings.extra_body
                )
            except typesafe.TypeSafeAPIResponseValidationError:
                raise Fault(faults.MALFORMED, "the response is not a set of answers") from None
            except typesafe.TypeSafeAPIError as error:
                if "max_tokens_exceeded" in str(error.body):
                    raise Fault(faults.INPUT_TOO_LONG, "HTTP 400", billed=False) from None
                raise faults.http_fault(error.status, error.headers, error.body) from None
            except typesafe.TypeSafeAPIConnectionError:
                raise faults.connection_fault() from None
            usage.model = response.model
            usage.input_tokens = read = response.usage.input_tokens
            usage.output_tokens = response.usage.output_tokens
        # Laya cuts a long state and answers anyway. The SDK's typed usage drops its word of that.
        reported = response.raw_http_response.json()["usage"].get("truncated")
        if reported or (read and read * _MAX_CHARS_PER_TOKEN < len(state_json.decode())):
            raise Fault(faults.INPUT_TOO_LONG, "the model read only a part of the case")
        return response

    def _weigh(self, judge_input: JudgeInput, chances: dict[str, Chances]) -> JudgeResult:
        """The gravest chance of a fault decides. Issues come from our own claims and evidence."""
        dimensions, fail_above = judge_input.rubric.deciding, self._settings.fail_above
        levels = {name: chances[f"score_{name}"] for name in judge_input.rubric.dimensions}
        scores = {
            name: round(1 + sum(int(level) * p for level, p in levels[name].items()), 2)
            for name in levels
        }
        severe = {name: _at_most(levels[name], SEVERE_SCORE) for name in dimensions}
        too_low = {
            name: _at_most(levels[name], 3) if dimension.critical else severe[name]
            for name, dimension in dimensions.items()
        }
        faulty = {
            name: sum(chances[name][defect] for defect in DEFECTS) for name in judge_input.claims
        }
        risk = min(1.0, max(chances[FIT_FOR_USE]["false"], *too_low.values(), *faulty.values()))
        if self._settings.pass_below <= risk < fail_above:
            raise Fault(faults.UNSURE, f"it put the chance of a fault at {risk:.2f}")
        verdict: Outcome = "FAIL" if risk >= fail_above else "PASS"
        if verdict == "PASS":
            findings = {
                n: "supported" for n in judge_input.claims if chances[n]["supported"] >= 0.5
            }
        else:
            failed = [name for name, chance in faulty.items() if chance >= fail_above]
            findings = {name: max(DEFECTS, key=chances[name].__getitem__) for name in failed}
        issues = [
            claim_issue(judge_input.claims[name], "accuracy", DEFECTS[finding])
            for name, finding in findings.items()
            if finding in DEFECTS
        ]
        issues += [
            score_issue(judge_input, n, scores[n]) for n in dimensions if too_low[n] >= fail_above
        ]
        if verdict == "FAIL" and not issues:
            lowest = min(dimensions, key=scores.__getitem__)
            issues.append(score_issue(judge_input, lowest, scores[lowest]))
        return JudgeResult(
            verdict=verdict,
            reason=reason_for(verdict, findings.values(), issues),
            risk=risk,
            scores=scores,
            severe=max(severe.values()) >= fail_above,
            issues=issues,
            evidence=distinct(claim_evidence(judge_input, findings)),
            notes=[f"It put the chance of a fault at {risk:.2f}."],
        )


def _at_most(levels: Chances, score: int) -> float:
    """Levels count from 0, and scores from 1."""
    return sum(chance for level, chance in levels.items() if int(level) < score)


def _chances(answer: Any, question: Mapping[str, Any]) -> Chances:
    """The chance of each option. The SDK lets through missing answers and impossible ones."""
    if answer is None:
        raise Fault(faults.INCOMPLETE, "a question was left unanswered")
    if answer.type != question["type"]:
        raise Fault(faults.MALFORMED, "an answer is of another type than its question")
    if answer.type == "noul":
        given, offered = {"true": answer.noul, "false": 1 - answer.noul}, ["true", "false"]
    else:
        given = {str(option): chance for option, chance in answer.probabilities.items()}
        offered = list(FINDINGS) if answer.type == "choice" else list("01234")
    if not set(given) <= set(offered) or (answer.type == "choice" and answer.choice not in offered):
        raise Fault(faults.MALFORMED, "an answer names an option that was not offered")
    in_range = all(0 <= chance <= 1 for chance in given.values())
    if not (in_range and math.isclose(sum(given.values()), 1, abs_tol=0.05)):
        raise Fault(faults.MALFORMED, "an answer's probabilities are impossible")
    return {option: given.get(option, 0.0) for option in offered}
