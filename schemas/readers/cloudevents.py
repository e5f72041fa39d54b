"""CloudEvents: the envelope comes off, and its attributes fill what the event leaves out."""

import base64
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from remand.schemas.errors import BadRecord

_EVENT_FIELDS = {"id": "id", "source": "agent", "time": "timestamp"}


def binary_attributes(headers: Sequence[tuple[str, bytes | None]]) -> dict[str, str]:
    """The attributes of a binary-mode record, from Kafka or HTTP headers; empty if it is none."""
    named = {name.lower().replace("-", "_"): value for name, value in headers}
    if "ce_specversion" not in named:
        return {}
    named["ce_datacontenttype"] = named.get("content_type")
    return {
        name.removeprefix("ce_"): value.decode(errors="replace")
        for name, value in named.items()
        if name.startswith("ce_") and value is not None
    }


def is_envelope(record: Mapping[str, Any]) -> bool:
    return "specversion" in record and ("data" in record or "data_base64" in record)


def carries_text(attributes: Mapping[str, Any]) -> bool:
    """Whether the data is the output itself, rather than an event in JSON."""
    return str(attributes.get("datacontenttype")).lower().startswith(("text/plain", "text/mark"))


def open_envelope(
    envelope: Mapping[str, Any], read_data: Callable[[bytes, Mapping[str, Any]], Any]
) -> Any:
    """The data of a structured-mode record. Data that comes encoded goes through `read_data`."""
    data = envelope.get("data")
    if envelope.get("data_base64") is not None:
        try:
            data = base64.b64decode(envelope["data_base64"], validate=True)
        except (ValueError, TypeError):
            raise BadRecord("invalid_field", "`data_base64` is not base64") from None
    elif isinstance(data, str):
        data = data.encode()
    return read_data(data, envelope) if isinstance(data, bytes) else data


def fill_from(attributes: Mapping[str, Any], record: dict[str, Any]) -> None:
    for attribute, name in _EVENT_FIELDS.items():
        if attributes.get(attribute) and record.get(name) in (None, ""):
            record[name] = attributes[attribute]
