"""Rotation, limits on trace files, clear and regenerate."""

import re
import signal

import pytest
from support import cpus, read_trace, wait_until
from support.ticks import ROOMY, TINY, Puppet, alphabet, progress, spans, ticks


def chunks(output):
    found = (output / "archives").glob("[0-9]*")
    return sorted(found, key=lambda path: int(path.name.rsplit("-", 1)[1]))


def seqs_of(directory, reader="babeltrace2"):
    return ticks(read_trace(directory, reader)).get(0, [])


@pytest.mark.parametrize("buffers", ["--buffers-uid", "--buffers-pid"])
def test_no_event_is_lost_or_doubled_at_a_seam(tracer, writer, write_path, buffers):
    tracer.start_session(channel=(*ROOMY, buffers))
    counts = tracer.home / "progress"
    program = tracer.spawn(writer, "-n", 0, "-s", 2000, "-p", counts)
    wait_until(lambda: counts.exists() and counts.stat().st_size)
    for _ in range(5):
        before = progress(counts)
        wait_until(lambda: progress(counts) > before + 100)
        assert tracer.request("rotate")["path"]
    total = int(program.communicate()[0].split()[-1])
    tracer.furrow("destroy")

    assert [path.name for path in tracer.output.iterdir()] == ["archives"]
    assert len(chunks(tracer.output)) == 6 and all(map(seqs_of, chunks(tracer.output)[:5]))
    assert sum(map(seqs_of, chunks(tracer.output)), []) == list(range(total))
    for reader in ("babeltrace2", "babeltrace"):
        assert seqs_of(tracer.output, reader) == list(range(total))


def test_each_chunk_counts_its_own_loss(tracer, writer, reader):
    tracer.start_session(channel=TINY)
    program = Puppet(tracer, writer, "-i")
    for count in (5000, 7000):
        tracer.daemon.send_signal(signal.SIGSTOP)
        program.order(count)
        tracer.daemon.send_signal(signal.SIGCONT)
        trace = read_trace(tracer.request("rotate")["path"], reader)
        assert trace.discarded and len(trace.events) + trace.discarded == count


def test_a_chunk_has_lttngs_name_and_layout_and_reads_when_empty(tracer, reader):
    tracer.start_session()
    said = tracer.furrow("rotate").stdout
    (chunk,) = chunks(tracer.output)
    assert str(chunk) in said
    assert re.fullmatch(r"(\d{8}T\d{6}[+-]\d{4}-){2}0", chunk.name)
    assert list(chunk.glob("ust/uid/*/64-bit/metadata"))
    assert read_trace(chunk, reader).events == []


def test_a_stopped_session_rotates_once(tracer, writer):
    tracer.start_session()
    tracer.run(writer, "-n", 10)
    tracer.furrow("stop")
    tracer.furrow("rotate")
    assert tracer.request("rotate")["error"]["code"] == "cannot-rotate"
    tracer.furrow("destroy")
    assert list(map(seqs_of, chunks(tracer.output))) == [list(range(10))]


def test_a_schedule_rotates_by_time_until_it_is_disabled(tracer):
    tracer.start_session()
    tracer.furrow("enable-rotation", "--timer=20ms")
    assert tracer.request("enable-rotation", timer=5000)["error"]["code"] == "schedule-exists"
    wait_until(lambda: len(chunks(tracer.output)) >= 3)
    tracer.furrow("disable-rotation", "--timer")
    count = len(chunks(tracer.output))
    assert tracer.request("disable-rotation", timer=True)["error"]["code"] == "no-schedule"
    tracer.furrow("destroy")
    assert len(chunks(tracer.output)) == count + 1


def test_a_schedule_rotates_by_size(tracer, writer):
    tracer.start_session(channel=(*ROOMY, "--switch-timer=10ms"))
    tracer.furrow("enable-rotation", "--size=64k")
    program = Puppet(tracer, writer, "-i")
    for count in (1, 2, 3):
        program.order(4000)
        wait_until(lambda: len(chunks(tracer.output)) >= count)
    for chunk in chunks(tracer.output):
        assert sum(path.stat().st_size for path in chunk.rglob("channel0*")) >= 64 << 10
    tracer.furrow("destroy")
    assert sum(map(seqs_of, chunks(tracer.output)), []) == list(range(12000))


def test_what_cannot_be_rotated_is_refused(tracer):
    tracer.furrow("create", "fresh", f"--output={tracer.output}")
    assert tracer.request("rotate")["error"]["code"] == "never-started"
    tracer.start_session("flight", snapshot=True)
    assert "snapshot" in tracer.furrow("rotate", status=1).stderr
    assert tracer.request("enable-rotation", size=4096)["error"]["code"] == "cannot-rotate"


def test_trace_files_keep_to_their_size_and_lose_nothing(tracer, build, reader):
    tracer.start_session(channel=(*ROOMY, "--tracefile-size=16k"))
    lengths = [1 + seq * 37 % 9000 for seq in range(400)]
    tracer.run(build("sizes.c"), *lengths)
    trace = tracer.finish(reader=reader)
    assert trace.values("text") == [alphabet(seq, n) for seq, n in enumerate(lengths)]
    assert trace.warnings == ""
    sizes = [path.stat().st_size for path in tracer.output.rglob("channel0_*")]
    assert len(sizes) > 50 and max(sizes) <= 16 << 10


def test_a_count_of_trace_files_keeps_the_newest_events(tracer, writer, reader):
    tracer.start_session(channel=(*ROOMY, "--tracefile-size=8k", "--tracefile-count=3"))
    tracer.run(writer, "-n", 20000, "-c", cpus()[0])
    kept = spans(tracer.finish(reader=reader))[0]
    assert kept.stop == 20000 and 600 < len(kept) < 1100
    assert len(list(tracer.output.rglob("channel0_*"))) == 3


def test_loss_is_exact_across_trace_files(tracer, writer, reader):
    tracer.start_session(channel=(*TINY, "--tracefile-size=4k"))
    tracer.run(writer, "-n", 100000, "-t", 2)
    trace = tracer.finish(reader=reader)
    assert trace.discarded and len(trace.events) + trace.discarded == 200000


def test_clear_drops_the_current_chunk_and_nothing_else(tracer, writer, reader):
    tracer.start_session()
    tracer.run(writer, "-w", 9, "-n", 5)
    tracer.finish()
    tracer.start_session()
    program = Puppet(tracer, writer, "-i")
    program.order(10)
    tracer.furrow("rotate")
    program.order(10)
    tracer.furrow("status")  # These are on disk, and the next are in the ring.
    program.order(10)
    tracer.furrow("clear")
    program.order(10)
    assert ticks(tracer.finish(reader=reader)) == {
        9: list(range(5)), 0: [*range(10), *range(30, 40)]}


def test_regenerating_metadata_rewrites_it_and_keeps_the_events(tracer, writer):
    tracer.start_session()
    tracer.run(writer, "-n", 10)
    tracer.furrow("status")
    (metadata,) = tracer.output.rglob("metadata")
    metadata.write_text("spoilt")
    tracer.furrow("regenerate", "metadata")
    assert spans(tracer.finish()) == {0: range(10)}


def test_regenerating_the_state_dump_repeats_it_in_that_session_alone(tracer, writer):
    for name in ("other", "asked"):
        tracer.start_session(name, events="lttng_ust_statedump:end")
    Puppet(tracer, writer, "-i")
    tracer.furrow("regenerate", "statedump")
    assert [len(tracer.finish(name).events) for name in ("other", "asked")] == [1, 2]
