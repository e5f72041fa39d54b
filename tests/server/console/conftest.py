import socket
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import httpx2
import pytest
import uvicorn
from prometheus_client import CollectorRegistry

from remand.server.base import base_app
from remand.server.console.router import console_router
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore
from tests.support.audit import write_config


@pytest.fixture
def client():
    with httpx2.Client(timeout=300, trust_env=False) as client:
        yield client


@pytest.fixture
def console(tmp_path):
    """Starts a console with these settings, on a real socket."""

    @contextmanager
    def serving(**settings):
        _, config = write_config(tmp_path, **{"server": {"publish_timeout_s": 120}} | settings)
        app = base_app(config, CollectorRegistry())
        store = AuditStore(config)
        app.include_router(console_router(config, store, Privacy(config)))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        with socket.create_server(("127.0.0.1", 0)) as listener, closing(store):
            thread = threading.Thread(target=server.run, args=([listener],))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/console"
            thread.start()
            try:
                yield SimpleNamespace(url=url, config=config, store=store)
            finally:
                server.should_exit = True
                thread.join()

    return serving
