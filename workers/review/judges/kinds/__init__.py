"""The kinds of judge. Each one's SDK is imported only when a policy names it."""

import importlib

from remand.schemas.config.judges import JudgeSettings
from remand.schemas.errors import require_extra
from remand.workers.review.judges.judge import Judge

# For each kind: its module, its class, and the extra and module that it needs.
_KINDS = {
    "openai": ("openai_chat", "OpenAIJudge", None),
    "openai-agent": ("openai_agent", "AgentJudge", ("agents", "agents")),
    "systemone": ("systemone", "SystemOneJudge", None),
    "gemini": ("gemini", "GeminiJudge", ("vertex", "google.genai")),
    "vertex": ("vertex", "VertexJudge", ("vertex", "google.cloud.aiplatform_v1")),
}


def open_judge(settings: JudgeSettings) -> Judge:
    module, name, extra = _KINDS[settings.kind]
    if extra:
        require_extra(*extra)
    judge: Judge = getattr(importlib.import_module(f"{__name__}.{module}"), name)(settings)
    return judge
