"""Workers as real processes. For workers on threads, see `pipeline`."""

import json
from contextlib import ExitStack, contextmanager

from remand.streams.local.children import stop_child
from tests.support.serving import Serving


class RunningWorker(Serving):
    def __init__(self, name, config_file):
        self.name = name
        options = ["--config", config_file, "--metrics-port", "{port}"]
        super().__init__(config_file.parent, "worker", name, *options)


@contextmanager
def running(folder, settings, *names):
    """The named workers, each ready, under a config file that holds `settings`."""
    config_file = folder / "remand.yaml"
    config_file.write_text(json.dumps({"data_dir": str(folder), **settings}))
    with ExitStack() as stack:
        workers = [stack.enter_context(RunningWorker(name, config_file)) for name in names]
        for worker in workers:
            stack.callback(stop_child, worker.process)
        for worker in workers:
            # Last in, first out: all are told to stop before any is waited for.
            stack.callback(worker.process.terminate)
        yield [worker.await_ok() for worker in workers]
