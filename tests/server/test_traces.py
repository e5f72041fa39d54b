"""OpenTelemetry's own exporter, pointed straight at the gateway."""

import gzip

from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from remand.schemas.config.load import as_config
from tests.server.test_gateway import gateway
from tests.support.pipeline import await_verdicts, workers
from tests.support.spans import as_json, chat, root

JSON = {"content-type": "application/json"}


def test_spans_get_verdicts_with_no_collector(kafka_settings, rules_policy, tmp_path):
    ingest = {"topics": [f"{kafka_settings['topic_prefix']}_absent"], "settle_s": 0.2}
    settings = {**kafka_settings, "policy": rules_policy, "ingest": ingest}
    config = as_config(settings)
    with gateway(tmp_path, settings) as http, workers(config, "ingest", "laya"):
        provider, url = TracerProvider(), f"{str(http.base_url).rstrip('/')}/v1/traces"
        exporter = OTLPSpanExporter(url, compression=Compression.Gzip, timeout=120)
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        attributes = {"gen_ai.completion.0.content": "Within 90 days."}
        provider.get_tracer("test").start_span("chat", attributes=attributes).end()
        provider.shutdown()
        reply = http.post("/v1/traces", content=as_json(chat(1, "Yes."), root(1)), headers=JSON)
        assert (reply.status_code, reply.json()) == (200, {})
        assert sorted(v.verdict for v in await_verdicts(config, 2)) == ["FAIL", "PASS"]

        zipped = JSON | {"content-encoding": "gzip"}
        for body, headers, status in [
            (b"{}", JSON, 200),
            (b'{"output": "a"}', JSON, 400),
            (b"text", {"content-type": "text/plain"}, 415),
            (gzip.compress(as_json(root(2)))[:-9], zipped, 400),
            (gzip.compress(b" " * 5_000_000), zipped, 413),
        ]:
            assert http.post("/v1/traces", content=body, headers=headers).status_code == status
