"""One call of the `openai` client, from its request to the events for its answers."""

from collections import defaultdict
from typing import Any

from remand.integrations.fields import current_fields
from remand.integrations.openai_items import read_hosted_results, read_items
from remand.integrations.safe_publisher import SafePublisher, quietly
from remand.workers.ingest.turn import Turn, plain


class _Draft:
    """A streamed choice, so far."""

    def __init__(self) -> None:
        self.text: list[str] = []
        self.names: dict[int, tuple[str | None, str]] = {}
        self.arguments: defaultdict[int, list[str]] = defaultdict(list)

    def add(self, delta: Any) -> None:
        self.text.append(delta.content or delta.refusal or "")
        for call in delta.tool_calls or ():
            if call.function is not None:
                if call.function.name:
                    self.names[call.index] = call.id, call.function.name
                self.arguments[call.index].append(call.function.arguments or "")

    def tool_calls(self) -> list[dict[str, Any]]:
        return [
            _tool_call(call_id, name, "".join(self.arguments[index]))
            for index, (call_id, name) in self.names.items()
        ]


class Call:
    """Reads the request at once, since the caller may change it while the answer streams."""

    def __init__(self, publisher: SafePublisher, request: dict[str, Any]) -> None:
        self._publisher = publisher
        self._added = current_fields()
        self._tools = [_tool(tool) for tool in plain(request.get("tools") or [])]
        self._turn = Turn()
        self._turn.instructions = request.get("instructions")
        read_items(self._turn, request.get("messages") or request.get("input") or [])
        self._id: str | None = None
        self._drafts: defaultdict[int, _Draft] = defaultdict(_Draft)
        self._published: set[int] = set()

    def read_reply(self, reply: Any) -> None:
        self._id, self._turn.model = reply.id, reply.model
        if not hasattr(reply, "choices"):
            self._read_response(reply)
            return
        for index, choice in enumerate(reply.choices):
            message = choice.message
            calls = [
                _tool_call(call.id, call.function.name, call.function.arguments)
                for call in message.tool_calls or ()
                if getattr(call, "function", None)
            ]
            if calls or not (message.tool_calls or message.audio):
                self._publish(index, message.content or message.refusal or "", calls)

    def read_chunk(self, chunk: Any) -> None:
        with quietly():
            if getattr(chunk, "type", None) in ("response.completed", "response.incomplete"):
                self.read_reply(chunk.response)
            for choice in getattr(chunk, "choices", None) or ():
                if choice.index in self._published:
                    continue
                self._id, self._turn.model = chunk.id, chunk.model
                if choice.delta is not None:
                    self._drafts[choice.index].add(choice.delta)
                # A caller may stop reading here, and never reach the stream's end.
                if choice.finish_reason:
                    self._publish_draft(choice.index)

    def end_stream(self) -> None:
        """Some servers never send a finish reason."""
        with quietly():
            for index in list(self._drafts):
                self._publish_draft(index)

    def _read_response(self, response: Any) -> None:
        if response.status in ("queued", "in_progress", "failed", "cancelled"):
            return
        read_hosted_results(self._turn, response.output)
        parts = [
            part for item in response.output if item.type == "message" for part in item.content
        ]
        text = "".join(part.refusal if part.type == "refusal" else part.text for part in parts)
        calls = [
            _tool_call(item.call_id, item.name, item.arguments)
            for item in response.output
            if item.type == "function_call"
        ]
        # A turn of only other items, such as an image or a shell call, is not an empty answer.
        if parts or calls or all(item.type == "reasoning" for item in response.output):
            self._publish(0, text, calls)

    def _publish_draft(self, index: int) -> None:
        draft = self._drafts.pop(index, _Draft())
        self._publish(index, "".join(draft.text), draft.tool_calls())

    def _publish(self, index: int, text: str, tool_calls: list[dict[str, Any]]) -> None:
        self._published.add(index)
        only_calls = bool(tool_calls) and not text
        self._publisher.publish(
            self._turn,
            None if only_calls else text,
            self._added,
            agent=None,
            id=f"{self._id}-{index}" if self._id and index else self._id or None,
            stage="tool_call" if only_calls else "output",
            tool_calls=tool_calls,
            tools=self._tools if tool_calls else [],
        )


def _tool_call(call_id: str | None, name: str, arguments: str) -> dict[str, Any]:
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _tool(tool: dict[str, Any]) -> dict[str, Any]:
    """A function as declared. Of a hosted tool only the type, since the rest may hold a key."""
    return tool if tool.get("type") == "function" else {"type": tool.get("type")}
