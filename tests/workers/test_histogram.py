from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import Histogram

from remand.workers.runtime.histogram import BulkHistogram

BUCKETS = (0.25, 1, 5)


@given(st.lists(st.lists(st.sampled_from([0, 0.25, 0.5, 1, 4.75, 5, 900]))))
def test_it_reports_what_the_clients_own_histogram_does(batches):
    ours = BulkHistogram("wait", "Waits", "tier", ["laya"], BUCKETS)
    theirs = Histogram("wait", "Waits", ["tier"], buckets=BUCKETS, registry=None)
    series = theirs.labels("laya")
    for batch in batches:
        ours.observe("laya", batch)
        for value in batch:
            series.observe(value)
    [found], [wanted] = ours.collect(), theirs.collect()
    assert found.samples == [sample for sample in wanted.samples if sample.name != "wait_created"]
