"""Helm, and a real kube-apiserver with etcd on loopback. No pod ever starts there."""

import json
import os
import secrets
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import yaml

from remand.streams.local.children import await_ready, free_port, start_child, stop_child
from tests.support.programs import program

CHART = Path(__file__).parents[2] / "helm" / "remand"
MINIMAL = {"image": {"repository": "example/remand"}, "kafka": {"bootstrapServers": "kafka:9092"}}


def helm(*arguments, values=None, kubeconfig=os.devnull):
    """Never reads the developer's own kubeconfig, so it can't reach a real cluster."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("HELM_")}
    return subprocess.run(
        [
            program("kubernetes-helm", "helm"),
            *map(str, arguments),
            *(["--values", "-"] if values is not None else []),
        ],
        input=json.dumps(values),
        env={**environment, "KUBECONFIG": str(kubeconfig)},
        capture_output=True,
        text=True,
    )


def render(values):
    """The release `remand`, as a map from (kind, name less the release's) to object."""
    result = helm("template", "remand", CHART, values=values)
    assert result.returncode == 0, result.stderr
    objects = filter(None, yaml.safe_load_all(result.stdout))
    return {(o["kind"], o["metadata"]["name"].removeprefix("remand-")): o for o in objects}


def pod_templates(objects):
    return {
        o["metadata"]["labels"]["app.kubernetes.io/component"]: o["spec"]["template"]
        for (kind, _), o in objects.items()
        if kind in ("Deployment", "DaemonSet", "Job")
    }


@contextmanager
def api_server(folder):
    """Yields an HTTP client for the server, and the path of a kubeconfig."""
    etcd_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex(16)
    key, certificate, log = folder / "key.pem", folder / "certificate.pem", folder / "server.log"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl", "openssl"), *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": etcd_url,
        "advertise-client-urls": etcd_url,
        "listen-peer-urls": peer_url,
        "initial-advertise-peer-urls": peer_url,
        "initial-cluster": f"default={peer_url}",
    }
    api = {
        "etcd-servers": etcd_url,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": port,
        "endpoint-reconciler-type": "none",
        "tls-cert-file": certificate,
        "tls-private-key-file": key,
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-cluster-ip-range": "10.96.0.0/24",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": "test",
    }
    url = f"https://127.0.0.1:{port}"
    with ExitStack() as stack:
        sink = stack.enter_context(log.open("wb"))
        for path, flags in [
            (program("etcd", "etcd"), etcd),
            (program("kubernetes-server", "kube-apiserver"), api),
        ]:
            argv = [path, *(f"--{name}={value}" for name, value in flags.items())]
            child = start_child(argv, stdout=sink, stderr=sink)
            stack.callback(stop_child, child, grace_s=0)
        client = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=certificate),
            timeout=60,
            trust_env=False,
        )
        stack.enter_context(client)
        await_ready("kube-apiserver", child, lambda: _ready(client), log)
        yield client, _kubeconfig(folder, url, certificate, token)


def _ready(client):
    try:
        return client.get("/readyz").status_code == 200
    except httpx2.TransportError:
        return False


def _kubeconfig(folder, url, certificate, token):
    path = folder / "kubeconfig"
    cluster = {"server": url, "certificate-authority": str(certificate)}
    content = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    path.write_text(json.dumps(content))
    path.chmod(0o600)
    return path
