"""A stand-in server for each kind of judge, all driven by the same scripts."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.judge_server import JudgeServer, Reply, Request, response_text

KINDS = ("openai", "openai-agent", "systemone", "gemini", "vertex")
ENDPOINT = {"project": "p", "location": "l", "endpoint": 7}


@contextmanager
def stand_in(kind):
    """The server, and the entry for `referee.judges` that reaches it."""
    with JudgeServer(approve) as server:
        if kind == "vertex":
            with _prediction_service(server) as address:
                yield server, server.judge(kind=kind, base_url=f"http://{address}", **ENDPOINT)
        else:
            yield (
                server,
                server.judge(kind=kind, base_url=server.root if kind == "gemini" else server.url),
            )


def approve(request):
    return decisions(request) if "questions" in request.body else request.passes()


def condemn(request):
    if "questions" in request.body:
        return decisions(request, fit=0.05, claims={"c1": "contradicted"})
    return request.fails()


def decisions(request, *, fit=0.97, claims=None, scores=None, usage=None, model=None, **answers):
    """A System One response. Keyword arguments replace whole answers; None leaves one out."""
    given = {}
    for name, question in request.body["questions"].items():
        if question["type"] == "noul":
            given[name] = {"type": "noul", "noul": fit}
        elif question["type"] == "choice":
            choice = (claims or {}).get(name, "supported")
            chances = {o: 0.94 if o == choice else 0.02 for o in question["criteria"]}
            given[name] = {"type": "choice", "choice": choice, "probabilities": chances}
        else:
            level = (scores or {}).get(name.removeprefix("score_"), 5) - 1
            given[name] = {
                "type": "score",
                "score": level,
                "probabilities": {str(n): float(n == level) for n in range(5)},
                "legend": dict(enumerate(question["criteria"])),
            }
        if question["type"] != "noul":
            given[name]["confidence"] = 0.9
    body = {
        "model": model or request.body["model"],
        "answers": {name: answer for name, answer in {**given, **answers}.items() if answer},
        "usage": usage or {"input_tokens": 100, "output_tokens": 20},
    }
    return Reply(body=body)


@contextmanager
def _prediction_service(server):
    import grpc
    from google.api.httpbody_pb2 import HttpBody
    from google.cloud.aiplatform_v1.types import RawPredictRequest

    codes = {
        400: grpc.StatusCode.FAILED_PRECONDITION,
        401: grpc.StatusCode.UNAUTHENTICATED,
        429: grpc.StatusCode.RESOURCE_EXHAUSTED,
        503: grpc.StatusCode.UNAVAILABLE,
    }

    def raw_predict(message, context):
        headers = dict(context.invocation_metadata())
        request = Request(message.endpoint, headers, json.loads(message.http_body.data))
        reply = server.next_reply(request)
        while context.is_active() and time.monotonic() < request.at + reply.delay_s:
            time.sleep(0.02)
        if reply.status != 200:
            context.abort(codes[reply.status], str(reply.body))
        return HttpBody(data=response_text(request, reply).encode())

    method = grpc.unary_unary_rpc_method_handler(
        raw_predict, RawPredictRequest.deserialize, HttpBody.SerializeToString
    )
    service = "google.cloud.aiplatform.v1.PredictionService"
    handler = grpc.method_handlers_generic_handler(service, {"RawPredict": method})
    listener = grpc.server(ThreadPoolExecutor(4), [handler])
    port = listener.add_insecure_port("127.0.0.1:0")
    listener.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        listener.stop(0).wait()
