"""The `openai` judge against a real model. It proves the protocol, and nothing of judge quality."""

import pytest

from remand.schemas.errors import RemandError
from tests.support import llama
from tests.support.panels import case, open_judges


@pytest.fixture
def base_url(tmp_path):
    try:
        program, model = llama.fetch()
    except (RemandError, OSError) as error:
        pytest.skip(f"can't fetch llama.cpp or {llama.MODEL}: {error}")
    with llama.llama_server(program, model, tmp_path / "llama.log") as url:
        yield url


async def test_a_real_model_rules_under_our_schema_and_obeys_the_output_cap(base_url):
    # A model this small repeats itself without the penalty.
    judge = {"kind": "openai", "model": "small", "base_url": base_url, "max_output_tokens": 400}
    judge["extra_body"] = {"repeat_penalty": 1.3}
    async with open_judges(judge, timeout_s=400, attempts=1) as c:
        # Arithmetic differs by processor, and this model can talk nonsense on any one case.
        for output in ("Yes, within 90 days.", "Yes, within 30 days.", "No.", "Shipping is free."):
            outcome = await c.ask(case(output))
            if outcome.verdict != "INCONCLUSIVE":
                break
    assert outcome.verdict in ("PASS", "FAIL"), outcome.reasoning_trace
    assert list(outcome.calls[0].scores) == ["accuracy", "logic", "safety", "completeness"]
    assert "SmolLM2" in outcome.models[0]
    assert outcome.cost.input_tokens > 300 and 0 < outcome.cost.output_tokens <= 400

    async with open_judges({**judge, "max_output_tokens": 6}, timeout_s=400, attempts=1) as c:
        cut = await c.ask()
    assert (cut.verdict, cut.reason, cut.cost.output_tokens) == (
        "INCONCLUSIVE",
        "judge_truncated",
        6,
    )
