"""Keeps what the environment holds for OpenAI away from any other server."""

import os
from typing import Any

import openai


def own_headers(api_key: str | None) -> dict[str, Any]:
    """Default headers for OpenAI's SDK that send this key, and undo those that it would add."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    names = ["OpenAI-Organization", "OpenAI-Project", *(x.partition(":")[0].strip() for x in lines)]
    omitted = {name: openai.omit for name in names if name.lower() != "authorization"}
    return {**omitted, "Authorization": f"Bearer {api_key}"}
