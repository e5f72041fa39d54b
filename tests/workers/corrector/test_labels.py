"""People's labels, from the console's own code to the corrector. On real Kafka."""

from contextlib import closing
from functools import partial

from msgspec.structs import replace

from remand.schemas.verdict import Sampling
from remand.server.console.labelling import HumanLabel, Labelling
from remand.streams.send import send
from remand.workers.store.privacy import Privacy
from remand.workers.store.store import AuditStore
from tests.support.audit import event, failed, passed, publish_inputs
from tests.support.audit import publish as publish_records
from tests.support.pipeline import await_corrections, workers
from tests.support.wait import wait_until

DAY_S = 24 * 3600


def test_only_a_label_on_a_live_conversation_is_acted_on(configure):
    config = configure()
    (origin,) = publish_inputs(config, event("plain"))
    overturned, stale = failed("overturned"), failed("stale", age_s=6 * DAY_S)
    plain, old = passed("plain", origin=origin), passed("old", age_s=6 * DAY_S, event=event("old"))
    sampled = passed("sampled", event=event("sampled"), sampling=Sampling(1, status="checked"))
    gone = passed("gone", origin=replace(origin, offset=99))
    with closing(AuditStore(config)) as store, workers(config, "corrector") as running:
        store.add([overturned, plain, old, sampled, gone])
        publish_records(config, overturned, stale)
        await_corrections(config, 1)
        labelling = Labelling(config, store, Privacy(config), partial(send, config))
        labelling.record(HumanLabel(overturned.verdict_id, 1, "PASS"))
        for verdict in (plain, old, sampled, gone):
            labelling.record(HumanLabel(verdict.verdict_id, 1, "FAIL"))

        def skipped(reason):
            value = running["corrector"].registry.get_sample_value
            labels = {"agent": "support-bot", "reason": reason}
            return value("remand_corrections_skipped_total", labels)

        wait_until(lambda: list(map(skipped, ("too_old", "sample", "no_event"))) == [2, 1, 1])
        await_corrections(config, 3)
    records = {(r.root_id, r.status): r for r in await_corrections(config, 3)}
    assert records.keys() == {
        ("event-overturned", "requested"),
        ("event-overturned", "overturned"),
        ("event-plain", "requested"),
    }
    assert records["event-overturned", "overturned"].final_output == overturned.event.output
    assert records["event-plain", "requested"].event == event("plain")
