"""A loopback stand-in for the model behind an agent: OpenAI's APIs, Anthropic's and Gemini's.

Offered a tool, it calls the first with the user's message as `topic`. Then it gives `answer`.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WRONG = "Returns are taken for 90 days."
RIGHT = "Returns are taken for 30 days."


class AgentModel:
    """`answer` is the text, or a function of the request as JSON text.

    Where `calls` lists names and arguments, it makes those, one to a request, in place of its own.
    """

    def __init__(self):
        self.answer = WRONG
        self.calls = None
        self.commentary = None
        self.extra = {}
        self.status = 200
        self.requests = []

    def __enter__(self):
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                reply = model.reply(self.path, body)
                streamed = isinstance(reply, list)
                text = "".join(map(_event, reply)) if streamed else None
                self.send_response(model.status)
                self.send_header(
                    "content-type", "text/event-stream" if streamed else "application/json"
                )
                self.end_headers()
                self.wfile.write((text or json.dumps(reply)).encode())

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        self._server = Server(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def reply(self, path, body):
        self.requests.append(body)
        if self.status != 200:
            return {"error": {"message": "scripted", "code": self.status}}
        if path.startswith("/v1/messages"):
            return self._anthropic(body)
        if "contents" in body:
            return self._gemini(body, streamed="stream" in path)
        return self._chat(body) if "messages" in body else self._response(body)

    def _text(self, body):
        if callable(self.answer):
            return self.answer(json.dumps(body, ensure_ascii=False))
        return self.answer

    def _call(self, own):
        if self.calls is None:
            return own
        return self.calls.pop(0) if self.calls else None

    def _chat(self, body):
        last, own = body["messages"][-1], None
        if body.get("tools") and last["role"] != "tool":
            tool = body["tools"][0]["function"]
            name = next(iter(tool["parameters"].get("properties", ())), "topic")
            own = tool["name"], {name: last["content"]}
        if made := self._call(own):
            function = {"name": made[0], "arguments": json.dumps(made[1])}
            call = {"id": _id("call"), "type": "function", "function": function}
            message, finish = {"content": None, "tool_calls": [call]}, "tool_calls"
            first = {**call, "index": 0, "function": {"name": made[0], "arguments": ""}}
            rest = [{"index": 0, "function": {"arguments": a}} for a in function["arguments"]]
            deltas = [{"tool_calls": [piece]} for piece in (first, *rest)]
        else:
            message, finish = {"content": self._text(body)}, "stop"
            deltas = [{"content": piece} for piece in _halves(message["content"])]
        head = {"id": _id("chatcmpl"), "created": 0, "model": body["model"]}
        indexes = range(body.get("n", 1))
        if not body.get("stream"):
            choice = {
                "message": {"role": "assistant", **self.extra, **message},
                "finish_reason": finish,
            }
            choices = [{"index": index, **choice} for index in indexes]
            return {**head, "object": "chat.completion", "choices": choices}
        steps = [{"delta": delta} for delta in ({"role": "assistant", **self.extra}, *deltas)]
        steps.append({"delta": {}, "finish_reason": finish})
        chunks = [[{"index": index, **step}] for step in steps for index in indexes]
        return [{**head, "object": "chat.completion.chunk", "choices": c} for c in (*chunks, [])]

    def _response(self, body):
        items = body["input"]
        last = {"content": items} if isinstance(items, str) else items[-1]
        tools = body.get("tools") or []
        functions = [tool for tool in tools if tool["type"] == "function"]
        asks = functions and last.get("type") != "function_call_output"
        if made := self._call(asks and (functions[0]["name"], {"topic": last["content"]})):
            call = {"call_id": _id("call"), "name": made[0], "arguments": json.dumps(made[1])}
            output = [{"type": "function_call", "id": _id("fc"), **call}]
        else:
            content = [{"type": "output_text", "text": self._text(body), "annotations": []}]
            message = {"id": _id("msg"), "role": "assistant", "content": content}
            output = [{"type": "message", "status": "completed", **message}]
        if self.commentary:
            remark = [{"type": "output_text", "text": self.commentary, "annotations": []}]
            output.insert(0, output[0] | {"phase": "commentary", "content": remark})
        if any(tool["type"] == "file_search" for tool in tools):
            found = {"file_id": "file-1", "filename": "policy.md", "score": 0.9, "text": RIGHT}
            search = {"id": _id("fs"), "queries": [], "status": "completed", "results": [found]}
            output.insert(0, {"type": "file_search_call", **search})
        response = {
            "id": _id("resp"),
            "object": "response",
            "created_at": 0,
            "model": body["model"],
            "status": "completed",
            "output": output,
            "tools": [],
            "tool_choice": "auto",
            "parallel_tool_calls": True,
        }
        if not body.get("stream"):
            return response
        begun = {**response, "status": "in_progress", "output": []}
        return [
            {"type": "response.created", "sequence_number": 0, "response": begun},
            {"type": "response.completed", "sequence_number": 1, "response": response},
        ]

    def _anthropic(self, body):
        if made := self._call(None):
            block = {"type": "tool_use", "id": _id("toolu"), "name": made[0], "input": made[1]}
            begun, stop = block | {"input": {}}, "tool_use"
            pieces = _halves(json.dumps(made[1]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        else:
            block = {"type": "text", "text": self._text(body)}
            begun, stop = block | {"text": ""}, "end_turn"
            deltas = [{"type": "text_delta", "text": piece} for piece in _halves(block["text"])]
        usage = {"input_tokens": 1, "output_tokens": 1}
        head = {"id": _id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
        if not body.get("stream"):
            return {**head, "content": [block], "stop_reason": stop, "usage": usage}
        return [
            {"type": "message_start", "message": {**head, "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": begun},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]

    def _gemini(self, body, streamed):
        last, own = body["contents"][-1]["parts"][-1], None
        if body.get("tools") and "functionResponse" not in last:
            own = body["tools"][0]["functionDeclarations"][0]["name"], {"topic": last["text"]}
        if made := self._call(own):
            steps = [[{"functionCall": {"name": made[0], "args": made[1]}}]]
        else:
            texts = _halves(self._text(body)) if streamed else [self._text(body)]
            steps = [[{"text": text}] for text in texts]
            steps[0].insert(0, {"text": "Let me think.", "thought": True})
        candidates = [{"content": {"role": "model", "parts": parts}} for parts in steps]
        candidates[-1]["finishReason"] = "STOP"
        usage = {"promptTokenCount": 1, "candidatesTokenCount": 1}
        replies = [
            {"candidates": [c], "modelVersion": "stand-in", "usageMetadata": usage}
            for c in candidates
        ]
        return replies if streamed else replies[0]


def _event(chunk):
    name = f"event: {chunk['type']}\n" if "type" in chunk else ""
    return f"{name}data: {json.dumps(chunk)}\n\n"


def results(event):
    """Each source's text, with the name of the tool that returned it, or else the source's id."""
    calls = [call for message in event.history for call in message.get("tool_calls", ())]
    names = {call["id"]: call["function"]["name"] for call in calls}
    return [(names.get(s.source_id, s.source_id), s.text) for s in event.sources]


def _id(kind):
    return f"{kind}_{uuid.uuid4().hex}"


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]
