"""Publish what a plain `anthropic` client is told. Set ANTHROPIC_API_KEY."""

import os

from anthropic import Anthropic

from remand.integrations.anthropic import watch

CONFIG = os.getenv("REMAND_CONFIG")  # A path, or None for the defaults.
POLICY = {"type": "text", "media_type": "text/plain", "data": "Returns are taken for 30 days."}

client = watch(Anthropic(), CONFIG, agent="support-bot")
content = [
    {"type": "document", "title": "policy", "source": POLICY},
    {"type": "text", "text": "Can I return it?"},
]
reply = client.messages.create(
    model="claude-haiku-4-5", max_tokens=1024, messages=[{"role": "user", "content": content}]
)
print("".join(block.text for block in reply.content if block.type == "text"))
