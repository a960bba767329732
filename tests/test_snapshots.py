"""Snapshot outputs and limits, per-process buffers, and the timers of a channel."""

import re
import signal
from pathlib import Path

import pytest
from support import cpus, read_trace, wait_until
from support.ticks import ROOMY, Puppet, alphabet, progress, spans, ticks


def size_of(directory):
    return sum(path.stat().st_size for path in Path(directory).rglob("*") if path.is_file())


def snapshot(tracer, **options):
    return tracer.request("snapshot-record", **options)["path"]


def ring_files(tracer):
    return [path for path in tracer.rundir.glob("sessions/*/*") if "-" in path.name]


@pytest.mark.parametrize("limit", [16 << 10, 100 << 10, 1 << 20])
def test_a_limited_snapshot_has_the_newest_events_that_fit(tracer, writer, write_path, limit):
    tracer.start_session(snapshot=True, channel=ROOMY)
    order = [(index, cpus()[index % len(cpus())]) for index in range(5)]
    for index, cpu in order:
        tracer.run(writer, "-w", index, "-n", 20000 if index < 4 else 100, "-c", cpu)
    path = snapshot(tracer, max_size=limit)
    assert 0.9 * limit < size_of(path) <= limit

    kept = spans(read_trace(path))
    oldest = min(kept)
    assert kept[oldest].stop == 20000
    assert kept == {oldest: kept[oldest], **dict.fromkeys(range(oldest + 1, 4), range(20000)),
                    4: range(100)}


def test_a_limit_holds_for_large_events_and_under_a_running_writer(tracer, build, writer):
    tracer.start_session(snapshot=True)
    lengths = [1 + seq * 977 % 12000 for seq in range(100)]
    tracer.run(build("sizes.c"), *lengths)
    path = snapshot(tracer, max_size=100 << 10)
    texts = read_trace(path).values("text")
    assert size_of(path) <= 100 << 10 and len(texts) >= 5
    assert texts == [alphabet(seq, n) for seq, n in enumerate(lengths)][-len(texts):]

    counts = tracer.home / "progress"
    tracer.spawn(writer, "-n", 0, "-p", counts)
    wait_until(lambda: counts.exists() and counts.stat().st_size and progress(counts) > 10000)
    for _ in range(5):
        path = snapshot(tracer, max_size=100 << 10)
        assert size_of(path) <= 100 << 10 and len(ticks(read_trace(path))[0]) > 1000


def test_a_session_without_output_gets_one_added_and_removed(tracer, writer):
    tracer.furrow("create", "test", "--snapshot", "--no-output")
    tracer.furrow("enable-event", "-u", "test:*")
    tracer.furrow("start")
    tracer.run(writer, "-n", 5000)
    assert "add-output" in tracer.furrow("snapshot", "record", status=1).stderr

    tracer.furrow("snapshot", "add-output", "--name=mine", "--max-size=20k", tracer.output)
    assert "mine" in tracer.furrow("snapshot", "list-output").stdout
    assert tracer.request("snapshot-add-output", output="/x")["error"]["code"] == "output-exists"
    tracer.furrow("snapshot", "record")
    (taken,) = tracer.output.glob("mine-*-0")
    assert size_of(taken) <= 20 << 10 and spans(read_trace(taken))[0].stop == 5000

    tracer.furrow("snapshot", "del-output", "1")
    tracer.furrow("snapshot", "record", status=1)
    tracer.furrow("snapshot", "record", tracer.home / "elsewhere")
    assert spans(read_trace(tracer.home / "elsewhere")) == {0: range(5000)}


def test_no_output_writes_nothing(tracer, writer):
    tracer.furrow("create", "test", "--no-output")
    tracer.furrow("enable-event", "-u", "test:*")
    tracer.furrow("start")
    tracer.run(writer)
    tracer.furrow("destroy")
    assert not list(tracer.home.iterdir())


def test_clear_empties_a_flight_recorder(tracer, writer):
    tracer.start_session(snapshot=True)
    program = Puppet(tracer, writer, "-i")
    program.order(100)
    tracer.furrow("clear")
    program.order(5)
    assert spans(read_trace(snapshot(tracer))) == {0: range(100, 105)}


def test_destroy_says_how_many_bytes_no_snapshot_held(tracer, writer):
    record_size = 40
    for name, unsaved in (("saved", 0), ("unsaved", 100)):
        tracer.start_session(name, snapshot=True)
        program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
        program.order(1000)
        snapshot(tracer)
        program.order(unsaved)
        said = re.findall(r"(\d+) bytes of events were dropped", tracer.furrow("destroy").stderr)
        assert said == [str(unsaved * record_size)] * bool(unsaved)


def test_a_process_gets_a_trace_and_its_rings_go_once_drained(tracer, writer, write_path, reader):
    tracer.start_session(channel=("--buffers-pid",))
    programs = [tracer.spawn(writer, "-w", index, "-n", 1000) for index in range(4)]
    assert [program.wait() for program in programs] == [0] * 4
    wait_until(lambda: not ring_files(tracer), "the rings to be removed")
    for index, program in enumerate(programs):
        (folder,) = tracer.output.glob(f"ust/pid/writer-{program.pid}-*")
        assert spans(read_trace(folder, reader)) == {index: range(1000)}


def test_rings_of_a_process_that_ended_while_the_daemon_was_stopped_are_drained(tracer, writer):
    tracer.start_session(channel=("--buffers-pid",))
    tracer.daemon.send_signal(signal.SIGSTOP)
    tracer.run(writer, "-n", 1000)
    tracer.daemon.send_signal(signal.SIGCONT)
    assert spans(tracer.finish()) == {0: range(1000)}


def test_a_snapshot_has_the_last_events_of_a_process_that_crashed(tracer, writer, write_path):
    tracer.start_session(snapshot=True, channel=("--buffers-pid",))
    program = Puppet(tracer, writer, "-i")
    program.order(500)
    program.process.kill()
    program.process.wait()
    tracer.furrow("status")
    for _ in range(2):
        assert spans(read_trace(snapshot(tracer))) == {0: range(500)}
    tracer.furrow("clear")
    assert not ring_files(tracer)


def test_a_flight_recorder_keeps_only_the_latest_ended_processes(tracer, writer):
    tracer.start_session(snapshot=True, channel=("--buffers-pid", "--subbuf-size=4k"))
    for index in range(80):
        tracer.run(writer, "-w", index, "-n", 1)
        if index % 8 == 7:
            tracer.request("describe")
    assert len(ring_files(tracer)) == 64
    assert sorted(ticks(read_trace(snapshot(tracer)))) == list(range(16, 80))


def test_a_read_timer_drains_with_no_call_from_the_writer(tracer, writer):
    tracer.start_session(channel=("--subbuf-size=4k", "--num-subbuf=4", "--read-timer=5ms",
                                  "--switch-timer=1h"))
    program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    for total in (20, 40):
        program.order(20)
        wait_until(lambda: len(read_trace(tracer.output).events) == total)


def test_a_flood_in_one_channel_costs_another_nothing(tracer, writer, build):
    tracer.start_session(events="test:tick", channel=("--subbuf-size=4k", "--num-subbuf=2"))
    tracer.furrow("enable-channel", "-u", "rare")
    tracer.furrow("enable-event", "-u", "-c", "rare", "test:text")
    flood = tracer.spawn(writer, "-n", 300000, "-t", 2)
    for _ in range(5):
        tracer.run(build("sizes.c"), *[3] * 20)
    assert flood.wait() == 0
    trace = tracer.finish()
    assert len(trace.named("test:text")) == 100
    assert trace.discarded and len(trace.named("test:tick")) + trace.discarded == 600000
