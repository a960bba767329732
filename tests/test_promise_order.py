"""Promise 6: cause precedes effect in the trace."""

import time

import pytest
from support import NO_RSEQ, cpus
from support.ticks import ROOMY, Puppet, ticks

# How far the trace's clock may be from CLOCK_MONOTONIC, in nanoseconds.
TOLERANCE = 20000


def assert_causes_come_first(trace):
    seqs = {side: iter(found) for side, found in ticks(trace).items()}
    times = {next(seqs[int("writer = 1," in event.text)]): event.time for event in trace.events}
    assert len(times) >= 100 and trace.discarded == 0
    assert [seq for seq in range(1, len(times)) if times[seq] < times[seq - 1]] == []


def test_cause_precedes_effect_across_threads(tracer, build, write_path):
    tracer.start_session(channel=(*ROOMY, "--switch-timer=1000"))
    tracer.run(build("pingpong.c"), "turn", cpus()[0], cpus()[-1])
    assert_causes_come_first(tracer.finish())


@pytest.mark.parametrize("first, second", [({}, {}), ({}, NO_RSEQ), (NO_RSEQ, NO_RSEQ)],
                         ids=["rseq", "mixed", "spare"])
def test_cause_precedes_effect_across_processes(tracer, build, first, second):
    tracer.start_session(channel=ROOMY)
    sides = [tracer.spawn(build("pingpong.c"), "turn", cpus()[0], "-", env=first),
             tracer.spawn(build("pingpong.c"), "turn", "-", cpus()[-1], env=second)]
    assert [side.wait() for side in sides] == [0, 0]
    assert_causes_come_first(tracer.finish())


def test_trace_time_is_clock_monotonic(tracer, build, write_path):
    tracer.start_session()
    tracer.run(build("clock.c"))
    events = tracer.finish().events
    assert len(events) == 240
    for event, following in zip(events[0::2], events[1::2]):
        assert event["seq"] - TOLERANCE <= event.time <= following["seq"] + TOLERANCE


def test_readers_show_the_time_of_day(tracer, writer, reader):
    tracer.start_session()
    program = Puppet(tracer, writer, "-i")
    before = time.time()
    program.order(1)
    after = time.time()
    tracer.furrow("stop")
    line = tracer.run(reader, "--clock-seconds", tracer.output).stdout
    assert before - 0.01 < float(line[1:line.index("]")]) < after + 0.01
