"""`remand worker audit`: verdicts, corrections, labels and dead letters into the audit store."""

import logging
from contextlib import ExitStack, closing

from remand.workers.audit.bigquery import BigQuerySink
from remand.workers.audit.handler import AuditHandler
from remand.workers.audit.maintenance import Maintenance
from remand.workers.review.policies.reload import ConfigWatch
from remand.workers.runtime.context import WorkerContext
from remand.workers.store.database import await_database
from remand.workers.store.originals import Originals
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore

log = logging.getLogger(__name__)


def run(context: WorkerContext) -> None:
    config, registry = context.config, context.registry
    privacy = Privacy(config)
    ConfigWatch(config, context.config_path, registry, privacy.adopt).watch(context.stop)
    with ExitStack() as stack:
        store = stack.enter_context(closing(AuditStore(config)))
        bigquery = None
        if config.audit.bigquery:
            bigquery = stack.enter_context(closing(BigQuerySink(config.audit.bigquery)))
        handler = AuditHandler(config, store, privacy, registry, bigquery)
        if not await_database(lambda: store.engine, context.stop):
            return
        log.info("storing records in %s", store.address)
        maintenance = Maintenance(store, Originals(config, privacy), registry)
        stack.enter_context(closing(maintenance)).start()
        context.run_loop(list(handler.kinds), handler)
