import json
import re
from pathlib import Path

import pytest
import yaml

from remand.cli.worker import WORKERS
from remand.schemas.config.load import load_config
from tests.support.kubernetes import CHART, MINIMAL, helm, pod_templates, render

EVERYTHING = yaml.safe_load((Path(__file__).parent / "everything.yaml").read_text())


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


def test_the_chart_lints():
    result = helm("lint", "--strict", CHART, values=EVERYTHING)
    assert result.returncode == 0, result.stdout


def test_only_workers_whose_store_is_named_run_by_default():
    assert set(pod_templates(render(MINIMAL))) == {"laya", "referee", "monitor", "topics"}


def test_every_worker_can_be_deployed(everything):
    assert set(pod_templates(everything)) == {*WORKERS, "server", "topics", "edge"}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kafka": {"bootstrapServers": ""}}, "set kafka.bootstrapServers"),
        ({"image": {"repository": ""}}, "set image.repository"),
        ({"workers": {"audit": {"enabled": True}}}, "workers.audit needs database.secretName"),
        ({"workers": {"cache": {"enabled": True}}}, "workers.cache needs redis.secretName"),
        ({"server": {"enabled": True}}, "server needs server.token.secretName"),
        ({"edge": {"enabled": True, "mode": "offline"}}, "offline needs server.token"),
        ({"workers": {"laya": {"replica": 3}}}, "replica"),
        ({"metricsPort": 99999}, "metricsPort"),
        ({"redis": {"url": "redis://:secret@redis"}}, "url"),
    ],
)
def test_a_mistake_in_the_values_is_named(values, message):
    result = helm("template", "remand", CHART, values={**MINIMAL, **values})
    assert result.returncode != 0
    assert message in result.stderr


def test_each_pod_has_the_variables_that_its_config_reads(everything, tmp_path, monkeypatch):
    (tmp_path / "brand.yaml").write_text(everything["ConfigMap", "files"]["data"]["brand.yaml"])
    for component, pod in pod_templates(everything).items():
        source = pod["spec"]["volumes"][0]["projected"]["sources"][0]["configMap"]["name"]
        text = everything["ConfigMap", source.removeprefix("remand-")]["data"]["remand.yaml"]
        (tmp_path / "remand.yaml").write_text(text)
        variables = pod["spec"]["containers"][0]["env"]
        secrets = {v["name"] for v in variables if "valueFrom" in v}
        with monkeypatch.context() as patch:
            for name in secrets:
                patch.setenv(name, f"redis://the-secret-{name}")
            config = load_config(tmp_path / "remand.yaml")
        assert config.kafka["security.protocol"] == "SASL_SSL"
        assert config.kafka["sasl.password"].endswith("KAFKA_PASSWORD")
        assert config.kafka["ssl.key.location"] == "/etc/kafka-tls/tls.key"
        assert config.limits.event_bytes == 2_000_000
        assert ("REMAND_TOKEN" in secrets) == (component == "server")
        assert ("DATABASE_URL" in secrets) == (component != "edge")


def test_every_container_is_bounded_and_read_only(everything):
    for pod in pod_templates(everything).values():
        (container,) = pod["spec"]["containers"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert set(container["resources"]["limits"]) == {"cpu", "memory"}


def test_a_policy_change_restarts_no_pod_and_another_change_restarts_all():
    before = pod_templates(render(MINIMAL))
    policy = {"config": {"policy": {"sampling": {"rate": 0.2}}}, "files": {"a.yaml": "rules: []"}}
    assert pod_templates(render({**MINIMAL, **policy})) == before
    after = pod_templates(render({**MINIMAL, "config": {"topic_prefix": "other"}}))
    assert all(after[name] != before[name] for name in before)


def test_keda_watches_the_workers_own_group_with_its_credentials(everything):
    (trigger,) = everything["ScaledObject", "laya"]["spec"]["triggers"]
    assert trigger["metadata"]["consumerGroup"] == "acme.laya"
    assert (trigger["metadata"]["sasl"], trigger["metadata"]["tls"]) == ("scram_sha512", "enable")
    references = everything["TriggerAuthentication", "laya"]["spec"]["secretTargetRef"]
    assert {r["parameter"] for r in references} == {"username", "password", "ca", "cert", "key"}
    assert "replicas" not in everything["Deployment", "laya"]["spec"]


def test_keda_gets_names_that_resolve_elsewhere_and_no_sasl_unless_it_is_used():
    scaled = {**MINIMAL, "workers": {"laya": {"autoscaling": {"enabled": True}}}}
    plain = render({**scaled, "kafka": {"bootstrapServers": "kafka:9092, b.example.com:9092"}})
    metadata = plain["ScaledObject", "laya"]["spec"]["triggers"][0]["metadata"]
    assert re.fullmatch(r"kafka\.\w+\.svc:9092,b\.example\.com:9092", metadata["bootstrapServers"])
    assert (metadata["tls"], "sasl" in metadata) == ("disable", False)
    msk = render({**scaled, "kafka": {"bootstrapServers": "b.example.com", "mskIamRegion": "r-1"}})
    metadata = msk["ScaledObject", "laya"]["spec"]["triggers"][0]["metadata"]
    assert (metadata["sasl"], metadata["awsRegion"], metadata["tls"]) == (
        "oauthbearer",
        "r-1",
        "enable",
    )
    assert msk["TriggerAuthentication", "laya"]["spec"] == {"podIdentity": {"provider": "aws"}}
    assert "oauth_cb: aws_msk_iam" in str(msk)


def test_dashboards_and_alerts_arrive_unchanged(everything):
    shipped = everything["ConfigMap", "dashboards"]["data"]
    files = {f"remand-{p.name}": json.loads(p.read_text()) for p in CHART.glob("dashboards/*.json")}
    assert files
    assert {name: json.loads(text) for name, text in shipped.items()} == files
    rules = yaml.safe_load((CHART / "alerts" / "rules.yaml").read_text())
    assert everything["PrometheusRule", "alerts"]["spec"] == rules


def test_the_service_monitor_reaches_every_probed_pod(everything):
    service = everything["Service", "metrics"]
    monitor = everything["ServiceMonitor", "metrics"]["spec"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    (port,) = service["spec"]["ports"]
    assert monitor["endpoints"][0]["port"] == port["name"]
    for component, pod in pod_templates(everything).items():
        if component != "topics":
            assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
            assert pod["spec"]["containers"][0]["ports"][0]["name"] == port["targetPort"]


def test_edge_pods_go_to_arm64_nodes_whatever_the_others_select(everything):
    pods = pod_templates(everything)
    assert pods["edge"]["spec"]["nodeSelector"] == {"kubernetes.io/arch": "arm64"}
    assert pods["laya"]["spec"]["nodeSelector"] == {"pool": "general"}
