"""Crashes of traced programs: their last events, the crash event, snapshots, and `record`."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import OTHER_UID, read_line, read_trace, wait_until

EXACT = "Last events:"
SMALL = ["--subbuf-size=4k", "--num-subbuf=64"]


@pytest.fixture
def program(build):
    return build("crash_traced.c")


@pytest.fixture(autouse=True)
def no_sanitizer_handler(sandbox):
    sandbox.env["ASAN_OPTIONS"] = sandbox.env.get("ASAN_OPTIONS", "") + ":handle_segv=0"


@pytest.fixture
def preload(install):
    return {"LD_PRELOAD": str(install.lib / "libfurrow-crash.so")}


@pytest.fixture
def crash(sandbox, program, preload):
    def run(*steps, status=-signal.SIGSEGV, **options):
        return sandbox.run(program, *steps, status=status, env=preload, **options).stderr
    return run


def last_events(report):
    """The heading, and what each line says after its time."""
    heading, *lines = report[report.index("Last events"):].splitlines()
    found = [match for line in lines if (match := re.fullmatch(r"  (-\d+\.\d{9}) s (.*)", line))]
    times = [float(match[1]) for match in found]
    assert times == sorted(times) and all(-300 < time <= 0 for time in times)
    return heading, [match[2] for match in found]


def steps(*bounds):
    return [f'app:step: {{ id = {number}, text = "a\\eb" }}' for number in range(*bounds)]


def snapshots(folder):
    return sorted(folder.glob("snapshot-*"), key=lambda path: int(path.name.rsplit("-", 1)[1]))


def test_each_session_gets_the_crash_once_and_the_report_each_event_once(tracer, crash, write_path):
    tracer.start_session("small", events="app:step", channel=SMALL, contexts=["vtid"])
    tracer.start_session("two", events="app:*,lttng_ust_statedump:*")
    tracer.start_session("unrelated", events="other:*")
    heading, events = last_events(crash(1000, "big", 2, "deep"))
    assert heading == EXACT
    assert events[:17] + events[18:] == steps(983, 1002)
    assert re.fullmatch(r'app:note: { text = "x+ \.\.\. \(\d+ more bytes\)', events[17])

    whole = tracer.finish("two").events[-1]
    assert whole.name == "furrow:crash"
    assert [whole[name] for name in ("signal", "signal_name", "address", "procname")] == [
        11, "SIGSEGV", 0, "crash_traced"]
    assert "address not mapped" in whole["cause"]
    assert whole["pid"] == whole["tid"] and len(whole["frames"]) > 20
    assert re.search(r"#0 0x0*%x fall\S* at \S*crash_traced.c:\d+" % whole["frames"][0],
                     whole["stack"])
    [clipped] = tracer.finish("small", "babeltrace").named("furrow:crash")
    assert clipped["frames"][:20] == whole["frames"][:20] and clipped["vtid"] == whole["tid"]
    assert len(clipped["stack"]) < 4096 and "more lines are not shown" in clipped["stack"]
    assert not list((tracer.home / "unrelated").rglob("channel0_*"))


def test_only_the_events_of_the_crashed_process_are_shown(tracer, crash):
    tracer.start_session(events="app:*,lttng_ust_statedump:*", channel=["--subbuf-size=8M"])
    assert last_events(crash(200000, "noise", 3, "noise")) == (EXACT, steps(199983, 200003))
    assert last_events(crash(5, "child", 2, status=0)) == (EXACT, steps(5, 7))


def test_without_rseq_the_heading_admits_other_processes(tracer, crash):
    tracer.env["GLIBC_TUNABLES"] = "glibc.pthread.rseq=0"
    tracer.start_session(events="app:*")
    heading, events = last_events(crash(3, "noise", 1))
    assert "other processes" in heading and events[-1:] == steps(3, 4)
    tracer.start_session("told", events="app:*", contexts=["vpid"])
    tracer.furrow("destroy", "test")
    assert last_events(crash(3, "noise", 1)) == (EXACT, steps(4))


def test_a_dead_daemon_delays_nothing_and_the_next_takes_the_snapshot(tracer, crash):
    output = tracer.start_session(snapshot=True, channel=SMALL)
    tracer.stop_daemon(signal.SIGKILL)
    assert last_events(crash(20000)) == (EXACT, steps(19980, 20000))
    tracer.start_daemon()
    wait_until(lambda: snapshots(output), "a snapshot")
    tracer.furrow("destroy", "test")
    [snapshot] = snapshots(output)
    assert read_trace(snapshot).events[-1].name == "furrow:crash"


@pytest.mark.parametrize("damage", ["scribble", "truncate"])
def test_damaged_rings_do_not_cost_the_report(tracer, program, preload, damage):
    tracer.start_session(channel=SMALL)
    process = tracer.spawn(program, 500, "wait", env=preload, stderr=subprocess.PIPE)
    read_line(process)
    tracer.stop_daemon(signal.SIGKILL)
    [rings] = Path(tracer.rundir).glob("sessions/*/*-u*")
    with rings.open("r+b") as file:
        if damage == "truncate":
            file.truncate(0)
        else:
            for offset in range(65536, 65536 + os.cpu_count() * 64 * 4096, 1000):
                file.seek(offset)
                file.write(bytes([offset % 251]) * 24)
    report = process.communicate("\n")[1]
    assert process.returncode == -signal.SIGSEGV and re.search(r"#0 \S+ fall", report)


def test_a_flight_recorder_takes_a_bounded_number_of_snapshots(tracer, crash):
    output = tracer.start_session(snapshot=True, channel=["--buffers-pid", *SMALL])
    for count in range(1, 6):
        crash(count)
        wait_until(lambda: len(snapshots(output)) == count, "a snapshot")
    crash(6)
    crash(7)
    assert "puts off their next snapshot" in tracer.furrow("status").stderr
    assert len(snapshots(output)) == 5
    tracer.furrow("destroy")
    first, *_, last = snapshots(output)
    assert [len(read_trace(path).named("furrow:crash")) for path in (first, last)] == [1, 7]


def test_a_snapshot_that_cannot_be_written_is_reported(tracer, crash):
    output = tracer.start_session(snapshot=True)
    output.rmdir()
    output.touch()
    crash(1)
    for command in ("stop", "list"):
        assert "could not write a snapshot of 1 crash" in tracer.furrow(command).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a program as another user")
def test_the_crash_of_another_user_reaches_the_daemon_of_root(tracer, crash):
    output = tracer.start_session(snapshot=True)
    assert last_events(crash(2, uid=OTHER_UID)) == (EXACT, steps(2))
    wait_until(lambda: snapshots(output), "a snapshot")
    tracer.furrow("stop")
    assert read_trace(output).events[-1].name == "furrow:crash"


def test_a_static_handler_finds_a_tracer_that_comes_later(tracer, build, install):
    host = build("crash_traced_host.c", package=None,
                 flags=install.flags("furrow-crash", "--cflags"),
                 libs=[install.lib / "libfurrow-crash.a", "-Wl,--gc-sections"])
    tracer.start_session()
    tracer.furrow("add-trigger", "--condition=event-rule-matches", "--type=user",
                  "--name=furrow:crash", "--action=stop-session", "test")
    result = tracer.run(host, build("crash_traced.c", shared=True), 2, status=-signal.SIGSEGV)
    assert last_events(result.stderr) == (EXACT, steps(2))
    wait_until(lambda: not tracer.request("list")["sessions"][0]["active"], "the trigger")
    assert [event.name for event in tracer.finish().events] == ["app:step"] * 2 + ["furrow:crash"]


def test_a_program_without_the_handler_shows_nothing_of_it(tracer, program):
    output = tracer.start_session()
    tracer.run(program, 1, status=-signal.SIGSEGV)
    assert [event.name for event in tracer.finish().events] == ["app:step"]
    assert "furrow:crash" not in next(output.rglob("metadata")).read_text()


def test_record_reports_crashes_unless_it_is_told_not_to(sandbox, program):
    result = sandbox.furrow("record", "-o", sandbox.output, "-e", "app:step", "-f", "id == 1",
                            "--crash-dir=reports", "sh", "-c", f"cd /; exec {program} 3",
                            status=139, cwd=sandbox.home)
    assert last_events(result.stderr) == (EXACT, steps(1, 2))
    assert "furrow: 1 process crashed" in result.stderr
    assert [event.name for event in read_trace(sandbox.output).events] == ["app:step",
                                                                           "furrow:crash"]
    [report] = (sandbox.home / "reports").iterdir()
    assert "app:step" in json.dumps(json.loads(report.read_text()))

    assert "crashed" not in sandbox.furrow("record", "--no-crash-handler", program, 1,
                                           status=139).stderr
    assert "leave out --no-crash-handler" in sandbox.furrow(
        "record", "--no-crash-handler", "--crash-dir=x", "true", status=1).stderr


def test_record_has_the_crash_of_a_program_that_records_nothing(tracer, build, program, tmp_path):
    plain = build("crash_handler.c", package=None, flags=["-DUNLINKED", "-fno-sanitize=all"])
    tracer.start_session(events="lttng_ust_statedump:procname")
    result = tracer.furrow("record", "-o", tmp_path / "out", "-e", "other:*", "sh", "-c",
                           f"{plain} overflow_thread go join; exec {program} 1", status=139)
    assert "2 processes crashed" in result.stderr
    first, second = read_trace(tmp_path / "out").events
    assert (first.name, second.name) == ("furrow:crash",) * 2
    assert (first["procname"], second["procname"]) == ("crash_handler", "crash_traced")
    assert first["vpid"] == first["pid"] != first["tid"] == first["vtid"]
    assert f"(pid {first['pid']}, thread {first['tid']}) crashed: {first['cause']}" in result.stderr
    assert re.search(r"recurse\S* at \S*crash_handler.c:\d+", first["stack"])
    assert {event["procname"] for event in tracer.finish().events} == {"crash_traced"}

    result = tracer.furrow("record", "env", "FURROW_CRASH_HELPER=none", plain, "segv", status=139)
    assert "not in the trace: furrow-crash-helper could not be started" in result.stderr


def test_a_program_written_for_lttng_records_its_crash(sandbox, build):
    program = build("crash_traced_lttng.c", package="lttng-ust")
    result = sandbox.furrow("record", "-o", sandbox.output, program, status=134)
    assert last_events(result.stderr) == (
        EXACT, ['lttng_ust_tracef:event: { _msg_length = 6, msg = "last 7" }'])
    assert read_trace(sandbox.output).values("signal_name", "furrow:crash") == ["SIGABRT"]


def test_record_does_not_disturb_programs_that_cannot_take_the_handler(sandbox, tmp_path):
    source = tmp_path / "quiet.c"
    source.write_text("int main(void) { return 0; }\n")
    commands = []
    for name, flag in {"static": "-static", "asan": "-fsanitize=address", "m32": "-m32"}.items():
        if not subprocess.run(["gcc", flag, source, "-o", tmp_path / name],
                              capture_output=True).returncode:
            commands.append(f"ASAN_OPTIONS=detect_leaks=0 {tmp_path / name}")
    # A 32-bit C library runs as a program, and needs no compiler for its word size.
    commands += [f"{path} >/dev/null" for path in Path("/").glob("lib32/libc.so.6")]
    assert len(commands) >= 2
    assert sandbox.furrow("record", "sh", "-c", f"({' && '.join(commands)}) 2>&1").stdout == ""
