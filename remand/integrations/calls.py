"""What the SDKs' guards on tool calls share."""

from typing import Any

from remand.integrations.fields import current_fields, with_fields
from remand.schemas.event import Event
from remand.schemas.readers.conversation import Conversation
from remand.schemas.readers.messages import Call, Message


def call_event(conversation: Conversation, call: Call, **fields: Any) -> Event:
    """The event for a call that is about to run. The conversation may already hold the call."""
    event = conversation.event(reply=[Message("assistant", [call])], stage="tool_call", **fields)
    return with_fields(event, current_fields())
