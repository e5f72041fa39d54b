"""`remand worker audit`: verdicts, corrections, labels and dead letters into the audit store."""

import logging
from contextlib import ExitStack, closing

from remand.workers.audit.bigquery import BigQuerySink
from remand.workers.audit.database import await_database
from remand.workers.audit.handler import AuditHandler
from remand.workers.audit.originals import Originals
from remand.workers.audit.privacy import Privacy
from remand.workers.audit.store import AuditStore
from remand.workers.audit.upkeep import Upkeep
from remand.workers.context import WorkerContext
from remand.workers.policies.reload import ConfigWatch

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
        upkeep = Upkeep(store, Originals(config, privacy), registry)
        stack.enter_context(closing(upkeep)).start()
        context.run_loop(list(handler.kinds), handler)
