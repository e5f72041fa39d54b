"""The samples of ragas. Its contexts and its messages are read wherever they turn up."""

from remand.schemas.readers.forms.reading import is_message
from remand.schemas.readers.messages import Fields

COLUMNS = ("user_input", "response", "question", "answer")


def read_sample(record: Fields) -> Fields:
    """Its first version had `question`, `answer` and `contexts`."""
    has_contexts = not record.keys().isdisjoint(("contexts", "context", "retrieved_contexts"))
    key = "response" if "response" in record else "answer" if has_contexts else None
    if "output" in record or key not in record or _ends_in_a_reply(record.get("messages")):
        return record
    asked = record.get("user_input", record.get("question"))
    if isinstance(asked, list) and record[key] is None:
        return record
    query = asked if isinstance(asked, str | int | float) else None
    return {"query": query, **record, "output": record[key]}


def _ends_in_a_reply(messages: object) -> bool:
    last = messages[-1] if isinstance(messages, list) and messages else None
    return is_message(last) and isinstance(last, dict) and last.get("role") == "assistant"
