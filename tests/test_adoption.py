"""A killed daemon's sessions go on under the next, and its rings can be rescued without one."""

import hashlib
import random
import shutil
import signal
import struct
import time

import pytest
from support import cpus, read_trace, wait_until
from support.ticks import ROOMY, TINY, Puppet, progress, spans, ticks


def kill(tracer):
    tracer.stop_daemon(signal.SIGKILL)


def restart(tracer):
    kill(tracer)
    tracer.start_daemon()


def settings(tracer, name):
    return next(s for s in tracer.request("list")["sessions"] if s["name"] == name)


@pytest.mark.parametrize("options", [("--buffers-uid",), ("--buffers-pid", "--tracefile-size=8k")])
def test_each_event_is_in_the_same_trace_once_after_many_kills(tracer, writer, write_path, options):
    dice = random.Random(5)
    tracer.start_session(channel=(*ROOMY, "--switch-timer=1ms", *options))
    counts = tracer.home / "progress"
    program = tracer.spawn(writer, "-n", 0, "-t", 2, "-s", 500, "-p", counts)
    wait_until(lambda: counts.exists() and counts.stat().st_size and progress(counts, 1))
    for _ in range(12):
        time.sleep(dice.uniform(0, 0.02))  # Chooses the instant; nothing is waited for.
        restart(tracer)
    totals = list(map(int, program.communicate()[0].split()[-2:]))
    summary = tracer.request("stop")["summary"]

    assert (summary["recorded"], summary["lost"]) == (sum(totals), 0)
    assert len(list(tracer.output.rglob("metadata"))) == 1
    for reader in ("babeltrace2", "babeltrace"):
        trace = read_trace(tracer.output, reader)
        assert spans(trace) == {index: range(total) for index, total in enumerate(totals)}
        assert trace.warnings == ""


def test_what_overflows_while_no_daemon_runs_is_counted_once(tracer, writer, write_path, reader):
    tracer.start_session(channel=TINY)
    program = Puppet(tracer, writer, "-i")
    for _ in range(3):
        program.order(3000)
        kill(tracer)
        program.order(3000)
        tracer.run(writer, "-w", 1, "-n", 1, "-c", cpus()[0])
        tracer.start_daemon()
    summary = tracer.request("stop")["summary"]
    trace = tracer.finish(reader=reader)
    assert trace.discarded and len(trace.events) + trace.discarded == 18003
    assert (summary["recorded"], summary["lost"]) == (len(trace.events), trace.discarded)


def test_rings_of_ended_processes_do_not_pile_up_without_a_daemon(tracer, writer):
    tracer.start_session(channel=("--buffers-pid", "--subbuf-size=16k"))
    kill(tracer)
    for index in range(100):
        tracer.run(writer, "-w", index, "-n", 5)
    assert len(list(tracer.rundir.glob("sessions/*/*"))) <= 65
    tracer.start_daemon()
    assert spans(tracer.finish()) == dict.fromkeys(range(100), range(5))


def test_all_settings_survive(tracer):
    tracer.start_session("flight", snapshot=True, contexts=["vtid", "ip"])
    tracer.furrow("stop")
    tracer.start_session("full", channel=("--buffers-pid", "--read-timer=1s"))
    tracer.furrow("enable-event", "-u", "a:*", "--filter=x > 3", "--loglevel=INFO", "-x", "a:b")
    tracer.furrow("enable-event", "-u", "b:c")
    tracer.furrow("disable-event", "-u", "b:c")
    tracer.furrow("enable-channel", "-u", "idle")
    tracer.furrow("disable-channel", "-u", "idle")
    tracer.furrow("track", "-u", "--vpid=3,4")
    tracer.furrow("enable-rotation", "--size=1G")
    tracer.furrow("set-session", "flight")
    before = {name: settings(tracer, name) for name in ("flight", "full")}
    for _ in range(2):
        restart(tracer)
        assert {name: settings(tracer, name) for name in before} == before


def test_a_flight_recorder_and_its_trigger_survive(tracer, writer):
    tracer.start_session(snapshot=True)
    tracer.furrow("add-trigger", "--condition=event-rule-matches", "--type=user",
                  "--name=test:tick", "--filter=seq == 150", "--action=snapshot-session", "test")
    program = Puppet(tracer, writer, "-i")
    program.order(100)
    restart(tracer)
    program.order(51)
    wait_until(lambda: list(tracer.output.glob("snapshot-*")))
    tracer.furrow("stop")
    assert spans(read_trace(tracer.output)) == {0: range(151)}


def test_rotation_and_clear_go_on_where_they_were(tracer, writer):
    tracer.start_session()
    program = Puppet(tracer, writer, "-i")
    for command in ("rotate", "clear", "rotate"):
        program.order(10)
        tracer.furrow("status")
        restart(tracer)
        program.order(10)
        tracer.furrow(command)
    tracer.furrow("destroy")
    assert sorted(path.name[-2:] for path in (tracer.output / "archives").iterdir()) == [
        "-0", "-1", "-2"]
    assert ticks(read_trace(tracer.output)) == {0: [*range(20), *range(40, 60)]}


def test_any_command_starts_a_daemon_for_orphaned_sessions(tracer, writer):
    tracer.start_session()
    kill(tracer)
    tracer.run(writer, "-n", 100)
    tracer.furrow("--no-sessiond", "stop", status=1)
    assert spans(tracer.finish()) == {0: range(100)}


def test_a_destroyed_session_stays_destroyed(tracer):
    tracer.start_session()
    tracer.furrow("destroy")
    restart(tracer)
    assert tracer.request("list")["sessions"] == []


def test_record_goes_on_when_its_daemon_is_killed(sandbox, writer):
    script = 'kill -KILL $(cat "$FURROW_RECORD/daemon.pid"); exec "$0" -n 1000'
    result = sandbox.furrow("record", "-o", sandbox.output, "--", "sh", "-c", script, writer)
    assert "another takes over" in result.stderr
    assert spans(read_trace(sandbox.output)) == {0: range(1000)}


# With no daemon at all


def start_with_rings_on_disk(tracer, *create, channel=ROOMY, name="test"):
    rings = tracer.home / "rings"
    tracer.furrow("create", name, f"--output={tracer.output}", f"--shm-path={rings}", *create)
    tracer.furrow("enable-channel", "-u", "c", *channel)
    tracer.furrow("enable-event", "-u", "test:*")
    tracer.furrow("start")
    return rings


def digest(directory):
    return {path: hashlib.sha256(path.read_bytes()).digest()
            for path in directory.rglob("*") if path.is_file()}


def pretend_another_boot(rings):
    boot = open("/proc/sys/kernel/random/boot_id", "rb").read().strip()
    (journal,) = rings.rglob("journal")
    journal.write_bytes(journal.read_bytes().replace(boot, b"0" * 8 + boot[8:]))


@pytest.mark.parametrize("create", [(), ("--snapshot",)])
def test_recover_needs_only_the_ring_files_and_keeps_them(tracer, writer, write_path, create):
    rings = start_with_rings_on_disk(tracer, *create, channel=("--subbuf-size=64k",))
    program = Puppet(tracer, writer, "-i")
    program.order(1000)
    tracer.furrow("status")
    kill(tracer)
    began = time.monotonic_ns()
    program.order(1000)
    ended = time.monotonic_ns()
    program.end()
    shutil.rmtree(tracer.rundir)
    pretend_another_boot(rings)

    before = digest(rings)
    assert "2000 events" in tracer.furrow("recover", rings, "-o", "rescued").stdout
    assert digest(rings) == before
    for reader in ("babeltrace2", "babeltrace"):
        trace = read_trace(tracer.home / "rescued", reader)
        assert spans(trace) == {0: range(2000)}
    assert began - 10**6 < trace.events[1000].time < trace.events[-1].time < ended + 10**6


def test_recover_keeps_all_of_a_full_ring_and_its_count_of_loss(tracer, writer):
    rings = start_with_rings_on_disk(tracer, channel=TINY)
    program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    program.order(30)
    tracer.furrow("status")
    kill(tracer)
    program.order(1000)
    tracer.furrow("recover", rings, "-o", "rescued")
    trace = read_trace(tracer.home / "rescued")
    kept = spans(trace)[0]
    assert kept.start <= 30 and kept.stop + trace.discarded == 1030


def test_lttng_crash_shows_or_extracts_every_session(tracer, writer):
    for name in ("one", "two"):
        rings = start_with_rings_on_disk(tracer, name=name, channel=TINY)
    kill(tracer)
    tracer.run(writer, "-n", 10)
    assert tracer.run("lttng-crash", rings).stdout.count("test:tick") == 20
    assert not list(tracer.home.glob("lttng-crash-*"))
    tracer.run("lttng-crash", "--extract=rescued", rings)
    folders = sorted((tracer.home / "rescued").iterdir())
    assert [(f.name[:3], spans(read_trace(f))) for f in folders] == [
        ("one", {0: range(10)}), ("two", {0: range(10)})]


def test_recover_says_what_it_could_not_read(tracer, writer):
    assert "no ring files" in tracer.furrow("recover", tracer.home, status=1).stderr
    rings = start_with_rings_on_disk(tracer, channel=("--subbuf-size=4k", "--num-subbuf=8"))
    kill(tracer)
    tracer.run(writer, "-n", 500, "-c", cpus()[0])
    (file,) = rings.glob("*/*-u*")
    data = bytearray(file.read_bytes())
    record = data.index(struct.pack("=IQ", 0, 150)) - 16
    data[record:record + 4] = b"\xff" * 4
    file.write_bytes(data)

    assert "damaged" in tracer.furrow("recover", rings, "-o", "rescued").stderr
    seqs = ticks(read_trace(tracer.home / "rescued"))[0]
    assert seqs[:150] == list(range(150)) and seqs[-1] == 499 and 150 not in seqs

    (journal,) = rings.rglob("journal")
    journal.write_bytes(b"torn")
    assert "damaged" in tracer.furrow("recover", rings, "-o", "again", status=1).stderr


def test_destroy_removes_the_rings_from_the_shm_path(tracer, writer):
    rings = start_with_rings_on_disk(tracer)
    tracer.run(writer, "-n", 10)
    restart(tracer)
    assert spans(tracer.finish()) == {0: range(10)}
    assert not list(rings.iterdir())


def test_a_saved_session_keeps_its_shm_path(tracer):
    rings = start_with_rings_on_disk(tracer)
    tracer.furrow("save", "test", "--output-path=saved")
    tracer.furrow("destroy")
    tracer.furrow("load", "test", "--input-path=saved")
    assert settings(tracer, "test")["shm_path"] == str(rings)
    assert list(rings.glob("test-*/gate"))


def test_events_of_a_dead_program_that_had_no_ring_stay_counted(tracer, writer):
    tracer.start_session(channel=["--buffers-pid"])
    tracer.run("prlimit", "--fsize=65536", writer, "-n", 7)
    wait_until(lambda: not any((tracer.rundir / "processes").iterdir()), "its file to be swept")
    assert tracer.request("describe")["summary"]["lost"] == 7
    restart(tracer)
    assert tracer.request("describe")["summary"]["lost"] == 7
    tracer.furrow("clear")
    restart(tracer)
    assert tracer.request("describe")["summary"]["lost"] == 0
