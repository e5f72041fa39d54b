"""`remand` commands that serve HTTP, each in a process of its own."""

import subprocess
import sys

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from remand.streams.local.children import free_port, start_child, stop_child
from tests.support.wait import wait_until


class Serving:
    """A context manager. `{port}` in an argument becomes a free loopback port."""

    def __init__(self, folder, *arguments, **options):
        self.port = port = free_port()
        self.log = folder / f"{port}.log"
        self.http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        arguments = [str(argument).replace("{port}", str(port)) for argument in arguments]
        with self.log.open("wb") as sink:
            self.process = start_child(
                [sys.executable, "-P", "-m", "remand", *arguments],
                stdout=sink,
                stderr=subprocess.STDOUT,
                **options,
            )

    def await_ok(self, path="/readyz"):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            try:
                return self.http.get(path).status_code == 200
            except httpx2.TransportError:
                return False

        wait_until(answers, 300, interval_s=0.1)
        return self

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.http.get("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        stop_child(self.process, grace_s=0)
