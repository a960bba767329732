"""`furrow record`: one command, recorded by a daemon of its own."""

import fcntl
import os
import re
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from support import OTHER_UID, read_line, read_trace, wait_until

# Prints the private run directory, and goes on when a line comes.
PAUSE = 'echo "$FURROW_RECORD"; read -r line; '


@pytest.fixture
def events(build):
    return build("cli_events.c")


def record(sandbox, *words, **options):
    return sandbox.furrow("record", "-o", sandbox.output, *words, **options)


def start_recording(sandbox, *words, **options):
    return sandbox.spawn("furrow", "record", "-o", sandbox.output, "--", *words,
                         **({"stderr": subprocess.PIPE} | options))


def children(pid):
    """The names of a process's children, by their ids."""
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {int(child): Path(f"/proc/{child}/comm").read_text().strip() for child in pids}


def daemon_of(recording):
    return next(pid for pid, name in children(recording.pid).items() if name == "furrowd")


def test_it_records_a_command_and_its_children(sandbox, events, reader):
    result = record(sandbox, "--", "sh", "-c", f"echo out; {events} 2; {events} 1")
    assert result.stdout == "out\n"
    assert result.stderr == f"furrow: 5 events recorded, 0 lost; the trace is in {sandbox.output}\n"
    trace = read_trace(sandbox.output, reader)
    assert trace.values("number", "cli:tick") == [0, 1, 0]
    assert set(trace.values("procname")) == {"cli_events"}
    assert trace.values("vpid") == trace.values("vtid") and len(set(trace.values("vpid"))) == 2


def test_it_records_the_chosen_events(sandbox, events):
    record(sandbox, "-e", "x:y,*:done", "-e", "x:y", events, "3", "-e")
    assert [event.name for event in read_trace(sandbox.output).events] == ["cli:done"]


def test_default_buffers_take_a_burst_of_a_million_events(make_sandbox, events):
    sandbox = make_sandbox(shm_size=f"{(os.cpu_count() + 2) * 256}m")
    recording = start_recording(sandbox, "sh", "-c", f"{PAUSE}{events} 1000000; {PAUSE}")
    read_line(recording)
    # With the daemon stopped, the rings alone must hold the burst.
    os.kill(daemon_of(recording), signal.SIGSTOP)
    print(file=recording.stdin, flush=True)
    read_line(recording)
    assert "1000001 events recorded, 0 lost" in recording.communicate("\n")[1]
    counts = sandbox.run("babeltrace2", sandbox.output, "-c", "sink.utils.counter", "-p", "step=+0")
    assert re.search(r"\b1000001 Event messages", counts.stdout)


def test_default_buffers_shrink_to_fit_and_chosen_ones_do_not(make_sandbox, events):
    sandbox = make_sandbox(shm_size="32m")
    result = record(sandbox, "--subbuf-size=64M", "--", "touch", "ran", status=125)
    assert "MiB" in result.stderr and list(sandbox.home.iterdir()) == []
    assert "4 events recorded" in record(sandbox, events, 3).stderr
    assert list(sandbox.outside("/dev/shm").glob("furrow-record-*")) == []


def test_loss_is_reported_with_an_option_that_record_has(sandbox, events):
    recording = sandbox.spawn("furrow", "record", "--subbuf-size=4k", "--num-subbuf=2", "sh", "-c",
                              f"{PAUSE}{events} 9999", stderr=subprocess.PIPE)
    read_line(recording)
    os.kill(daemon_of(recording), signal.SIGSTOP)
    report = recording.communicate("\n")[1]
    recorded, lost = map(int, re.search(r"(\d+) events recorded, (\d+) lost", report).groups())
    assert lost and recorded + lost == 10000
    assert re.search("Warning: .*--(subbuf-size|num-subbuf)", report)


def test_an_empty_trace_comes_with_a_reason(sandbox, events):
    assert re.search("Warning: .*instrumented", sandbox.furrow("record", "true").stderr)
    report = record(sandbox, "-e", "cli:tock", events).stderr
    assert re.search("Warning: .*cli:tock.*cli:tick", report)


def test_a_filter_chooses_events(sandbox, events):
    record(sandbox, "-e", "cli:tick", "--filter", "number % 2 == 1", events, 5)
    assert read_trace(sandbox.output).values("number") == [1, 3]


def test_a_bad_filter_keeps_the_command_from_running(sandbox):
    result = record(sandbox, "--filter", "number >", "touch", "ran", status=125)
    assert "number >" in result.stderr and list(sandbox.home.iterdir()) == []


def test_the_summary_names_the_signal_that_killed_the_command(sandbox):
    report = sandbox.furrow("record", "sh", "-c", "kill -USR1 $$", status=138).stderr
    assert report.startswith("furrow: sh was killed by SIGUSR1\n")
    assert "killed" not in sandbox.furrow("record", "sh", "-c", "exit 138", status=138).stderr


def test_recordings_in_one_second_get_folders_of_their_own(sandbox, events):
    for recording in [sandbox.spawn("furrow", "-q", "record", events, n) for n in range(3)]:
        assert recording.wait() == 0
    folders = list((sandbox.home / "lttng-traces").iterdir())
    assert all(re.fullmatch(r"cli_events-\d{8}-\d{6}(-\d)?", folder.name) for folder in folders)
    assert sorted(read_trace(f).values("count", "cli:done") for f in folders) == [[0], [1], [2]]


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_it_exits_as_the_command_did_and_leaves_only_the_trace(sandbox, events, script, status):
    recording = start_recording(sandbox, "sh", "-c", f"{events}; {PAUSE}{script}")
    rundir, helpers = Path(read_line(recording)), children(recording.pid)
    assert rundir.is_dir()
    recording.communicate("\n")
    assert recording.returncode == status
    assert not rundir.exists() and not sandbox.rundir.exists()
    assert not any(Path(f"/proc/{pid}").exists() for pid in helpers)
    assert list(sandbox.home.iterdir()) == [sandbox.output]
    assert len(read_trace(sandbox.output).events) == 1


@pytest.mark.parametrize("command, status", [("absent", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_run_leaves_nothing(sandbox, command, status):
    kept = sandbox.home / "kept"
    kept.mkdir()
    (kept / "file").touch()
    for words in ([], ["-o", "a/b/c"], ["-o", kept]):
        result = sandbox.furrow("record", *words, command, status=status)
        assert result.stderr.startswith(f"Error: cannot run '{command}'")
    assert sorted(sandbox.home.rglob("*")) == [kept, kept / "file"]


def test_the_command_does_not_run_if_it_cannot_be_recorded(sandbox):
    result = sandbox.furrow("record", "-o", "/dev/null/x", "touch", "ran", status=125)
    assert "/dev/null/x" in result.stderr and list(sandbox.home.iterdir()) == []


def test_it_leaves_other_programs_and_sessions_alone(tracer, events):
    own = tracer.start_session("own")
    recording = start_recording(tracer, "sh", "-c", f"{PAUSE}{events} 1")
    read_line(recording)
    tracer.run(events, 2)
    assert tracer.session_names() == ["own"]
    recording.communicate("\n")
    assert read_trace(tracer.output).values("count", "cli:done") == [1]
    tracer.furrow("stop")
    assert read_trace(own).values("count", "cli:done") == [2, 1]


def test_recordings_nest(sandbox, events):
    record(sandbox, "sh", "-c", f"{events} 1; furrow record -o inner {events} 2")
    assert read_trace(sandbox.output).values("count", "cli:done") == [1, 2]
    assert read_trace(sandbox.home / "inner").values("count", "cli:done") == [2]


def test_it_needs_no_privilege(make_sandbox, events):
    sandbox = make_sandbox(uid=OTHER_UID)
    result = record(sandbox, "sh", "-c", f'{events} 1; stat -c %a "$FURROW_RECORD"')
    assert result.stdout == "700\n" and len(read_trace(sandbox.output).events) == 2


def test_the_command_inherits_what_furrow_did(sandbox):
    def arrange():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        for number in (signal.SIGCHLD, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        os.close(0)

    with open(os.devnull) as extra:
        options = {"preexec_fn": arrange, "pass_fds": [extra.fileno()]}
        for probe in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"], ["env"]):
            direct = sandbox.run(*probe, **options).stdout
            recorded = sandbox.furrow("record", "--no-crash-handler", *probe, **options).stdout
            assert re.sub("(FURROW_RECORD|LD_LIBRARY_PATH)=.*\n", "", recorded) == direct
            recorded = sandbox.furrow("record", *probe, **options).stdout
            added = "(FURROW_RECORD|LD_LIBRARY_PATH|LD_PRELOAD|ASAN_OPTIONS)=.*\n"
            assert re.sub(added, "", recorded) == re.sub(added, "", direct)


@pytest.mark.parametrize("own_group", [False, True])
def test_each_signal_reaches_the_command_once(sandbox, build, own_group):
    recording = start_recording(sandbox, build("cli_signals.c"), *["leave"] * own_group)
    read_line(recording)
    wait_until(lambda: "witness" in children(recording.pid).values(), "furrow to settle")
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        for send in (os.kill, os.killpg):
            send(recording.pid, number)
            assert read_line(recording) == str(int(number))
            # Passed on in order, so a second copy of the last signal would come first.
            recording.send_signal(signal.SIGUSR2)
            assert read_line(recording) == str(int(signal.SIGUSR2))
    recording.terminate()
    assert recording.communicate()[0] == "" and recording.returncode == 0


def test_control_c_ends_the_command_and_keeps_the_trace(sandbox, events):
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as stdin:
        recording = start_recording(sandbox, "sh", "-c", f"{events} 2; {PAUSE}", stdin=stdin,
                                    preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        read_line(recording)
        keys.write(b"\x03")
        assert "3 events recorded" in recording.communicate()[1]
    assert recording.returncode == 130 and len(read_trace(sandbox.output).events) == 3


def test_a_closed_standard_error_does_not_change_the_status(sandbox):
    recording = start_recording(sandbox, "sh", "-c", f"{PAUSE}exit 7")
    rundir = Path(read_line(recording))
    recording.stderr.close()
    recording.stdin.close()
    assert recording.wait() == 7 and not rundir.exists()


def test_killing_furrow_keeps_the_trace_and_ends_its_daemon(sandbox, events):
    recording = start_recording(sandbox, "sh", "-c", f"{events} 2; {PAUSE}")
    rundir = Path(read_line(recording))
    recording.kill()
    wait_until(lambda: not rundir.exists(), "the daemon to clean up")
    assert len(read_trace(sandbox.output).events) == 3


def test_a_killed_daemon_is_reported_and_replaced(sandbox, events):
    recording = start_recording(sandbox, "sh", "-c", f"{PAUSE}{events} 2 && echo finished")
    rundir = Path(read_line(recording))
    os.kill(daemon_of(recording), signal.SIGKILL)
    output, report = recording.communicate("\n")
    assert output == "finished\n" and "another takes over" in report
    assert "3 events recorded, 0 lost" in report
    assert recording.returncode == 0 and not rundir.exists()


def test_a_crash_folder_that_cannot_be_used_is_reported_before_any_crash(sandbox):
    (sandbox.home / "file").touch()
    for folder, unusable in (("file", True), ("file/below", True), ("new/below", False)):
        result = sandbox.furrow("record", "--output=trace", f"--crash-dir={folder}", "true")
        assert ("--crash-dir will get no reports" in result.stderr) == unusable
    assert not (sandbox.home / "new").exists()
