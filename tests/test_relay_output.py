"""The relay's output folder, as babeltrace2 sees it while people meddle with it."""

import shutil

from support import read_trace
from support.relay import start_streaming
from support.ticks import Puppet, spans


def test_a_trace_that_is_removed_goes_on_and_still_reads(tracer, writer, relay):
    start_streaming(tracer, "s", relay.url)
    puppet = Puppet(tracer, writer, "-i")
    puppet.order(1000)
    tracer.furrow("stop")
    assert spans(read_trace(relay.output)) == {0: range(1000)}

    shutil.rmtree(relay.folder("s"))
    tracer.furrow("start")
    puppet.order(1000)
    tracer.furrow("destroy")
    assert spans(read_trace(relay.output)) == {0: range(1000, 2000)}
