"""`furrow view` prints what babeltrace2 prints, and chooses, names and pages events."""

import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from support import PROGRAMS
from support.kernel import needs_kernel
from support.processes import PATIENCE

ZONE = {"TZ": "XYZ-5:45"}


@pytest.fixture
def program(build):
    return build("view_events.c", flags=["-g", "-O0", "-finstrument-functions"])


def record(tracer, program, count, name=None, **options):
    output = tracer.start_session(name, events="view:*", **options)
    tracer.run(program, count)
    tracer.furrow("destroy", name or "test")
    return output


def same_as_babeltrace2(sandbox, *words):
    ours = sandbox.furrow("view", *words, env=ZONE)
    theirs = sandbox.run("babeltrace2", *words, env=ZONE)
    for line, expected in zip(ours.stdout.split("\n"), theirs.stdout.split("\n"), strict=True):
        # For an empty text, babeltrace2 2.0.4 prints that of an earlier event.
        assert line == expected or re.fullmatch(re.escape(line).replace('""', '"[^"]*"'), expected)
    assert ours.stderr == theirs.stderr
    return ours


def numbers(result):
    return [int(number) for number in re.findall(r"\bnumber = (\d+)", result.stdout)]


def on_terminal(sandbox, *command, **env):
    """All that a terminal gets, and the exit status."""
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen:
        process = sandbox.spawn(*command, stdout=theirs, stderr=theirs,
                                env={"TERM": "xterm", "NO_COLOR": None, "LESS": None} | env)
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while piece := screen.read(65536):
                shown += piece
    return shown.replace(b"\r\n", b"\n"), process.wait(PATIENCE)


def test_traces_and_ranges_of_time_print_as_in_babeltrace2(tracer, program):
    first = record(tracer, program, 20, "first", contexts=["vpid", "procname", "ip"])
    second = record(tracer, program, 5, "second")
    assert numbers(same_as_babeltrace2(tracer, second, first)) == [*range(20), *range(5)]
    for option in ("--clock-date", "--clock-seconds", "--no-delta"):
        times = re.findall(r"^\[(.*?)\]", tracer.run("babeltrace2", option, first, env=ZONE).stdout,
                           re.M)
        chosen = numbers(same_as_babeltrace2(tracer, first, f"--begin={times[3]}",
                                             f"--end={times[9]}"))
        assert set(range(3, 10)) <= set(chosen) < set(range(20))

    def view(*words, **options):
        return tracer.furrow("view", first, *words, env=ZONE, **options)

    assert numbers(view("--begin", f" [{times[3]}] ", "--end", times[9])) == chosen
    assert numbers(view("--end=+0"))[0] == 0 and len(numbers(view("--end=+1.5h"))) == 20
    late = view("--begin=+1h")
    assert not late.stdout and "the trace runs from" in late.stderr
    assert "later than --end" in view("--begin=+2s", "--end=+1s", status=1).stderr
    assert "written like +1.5s" in view("--begin=2").stderr
    assert "needs a unit" in view("--begin=+1.5", status=1).stderr
    assert "mean 1772373727.500000001?" in view("--end=1772373727500000001", status=1).stderr
    for text in ("noon", "25:00", "2026-02-30 10:00", "1.0123456789", "10:00:", "9" * 200):
        assert "--end: " in view("--end", text, status=1).stderr
    assert "--begin does not go with --viewer" in view("--begin=+1s", "-e", "echo", status=1).stderr
    assert view(second, "-e", "echo").stdout == f"{first} {second}\n"


def test_loss_is_reported_as_by_babeltrace2(tracer, program):
    tracer.start_session(events="view:*", channel=["--subbuf-size=4k", "--num-subbuf=2"])
    tracer.run(program, 1)
    tracer.furrow("status")
    tracer.daemon.send_signal(signal.SIGSTOP)
    try:
        tracer.run(program, 5000)
    finally:
        tracer.daemon.send_signal(signal.SIGCONT)
    tracer.furrow("destroy")
    assert "WARNING: Tracer discarded" in same_as_babeltrace2(tracer, tracer.output).stderr


def test_events_of_a_running_session_are_chosen_by_name_and_filter(tracer, program):
    tracer.start_session(events="view:*", contexts=["vpid", "procname"],
                         channel=["--switch-timer=1h"])
    tracer.run(program, 10)

    def view(*words, **options):
        return tracer.furrow("view", *words, **options)

    assert numbers(view()) == list(range(10))
    assert view("--event=*:done").stdout.count("\n") == 1
    assert view("--event=*:done,view:r*").stdout == view().stdout
    assert view("--event=*:done", "--event=view:row").stdout == view().stdout
    typo = view("--event=view:rov,view:done")
    assert "did you mean 'view:row'?" in typo.stderr and "view:done" in typo.stdout
    for expression, expected in {
        "number >= 8": [8, 9],
        'word == "o*" && half < 2.0': [1, 3],
        "items[0] == -4": [4],
        "items[1] == 7": [2, 5, 8],
        f'$ctx.procname == "{os.path.basename(program)[:6]}*" && number == 1': [1],
        "$ctx.vpid > 0 && $ctx.cpu_id >= 0 && !number": [0],
        '$ctx.procname == "other"': [],
    }.items():
        result = view("--filter", expression)
        assert (numbers(result), result.stderr) == (expected, ""), expression
        assert "view:done" not in result.stdout
    for words in (["--filter=numbr == 1"], ["--filter=$ctx.vtid == 1"],
                  ["--filter=number == 1", "--event=view:done"]):
        result = view(*words)
        assert not result.stdout and "can apply to no event" in result.stderr
    assert "'number'" in view("--filter=numbr == 1").stderr
    assert "^" in view("--filter=number ==", status=1).stderr


def test_output_that_ends_and_a_trace_that_is_torn(tracer, program):
    output = record(tracer, program, 20000, channel=["--subbuf-size=64k", "--num-subbuf=32"])
    head = tracer.run("bash", "-o", "pipefail", "-c", 'furrow view "$0" | head -n 1', output)
    assert (numbers(head), head.stderr) == ([0], "")
    full = tracer.run("sh", "-c", 'furrow view "$0" >/dev/full', output, status=1)
    assert "No space left" in full.stderr

    stream = max(output.rglob("chan*_*"), key=lambda path: path.stat().st_size)
    os.truncate(stream, stream.stat().st_size // 2 + 11)
    torn = tracer.furrow("view", output, status=1)
    assert stream.name in torn.stderr and 1000 < len(numbers(torn)) < 20000


def test_a_terminal_gets_colour_a_pager_and_only_text(tracer, program):
    output = record(tracer, program, 3)
    view = ("furrow", "view", output)
    plain, status = on_terminal(tracer, *view, PAGER="", NO_COLOR="1")
    assert status == 0 and plain.count(b"\n") == 4 and b"title" in plain
    assert not re.search(rb"[\x1b\x07\x9b]", plain)
    coloured, _ = on_terminal(tracer, *view, PAGER="")
    assert coloured != plain and re.sub(rb"\x1b\[[0-9;]*m", b"", coloured) == plain
    assert on_terminal(tracer, *view, PAGER="wc -l | tr 4 x") == (b"x\n", 0)
    assert on_terminal(tracer, *view, PAGER="true") == (b"", 0)
    assert on_terminal(tracer, *view, PAGER="wc", TERM="dumb") == (plain, 0)
    assert tracer.furrow("view", output, env={"PAGER": "wc"}).stdout.count("\n") == 4
    said, status = on_terminal(tracer, *view, PAGER="absent-pager")
    assert status == 1 and b"cannot run the pager" in said

    less = tracer.home / "less"
    less.write_text('#!/bin/sh\necho "$LESS"\n')
    less.chmod(0o755)
    path = f"{tracer.home}:{tracer.env['PATH']}"
    assert on_terminal(tracer, *view, PAGER=None, PATH=path) == (b"-R -FX\n", 0)


def test_addresses_get_their_functions_and_lines(sandbox, program):
    sandbox.furrow("record", "-o", sandbox.output, "--functions", "--", program, 2)
    source = (PROGRAMS / "view_events.c").read_text().splitlines()
    call = source.index("\t\temit(number);") + 1
    result = sandbox.furrow("view", sandbox.output, "--symbols")
    text = result.stdout
    assert "no known file" not in result.stderr
    entries = re.findall(r"func_entry: .* ip = (.*?) }, { addr = (.*?), call_site", text)
    assert entries and all(ip == function for ip, function in entries)
    assert re.search(r"addr = 0x\w+ <emit \(\S*view_events.c:\d+\)>, "
                     rf"call_site = 0x\w+ <main \(\S*view_events.c:{call}\)>", text)
    assert re.sub(r"(0x\w+) <.*?>", r"\1", text) == sandbox.furrow("view", sandbox.output).stdout

    # Where the program was loaded is told before the range begins.
    time = re.findall(r"^\[(.*?)\].* view:row:", text, re.M)[-1]
    late = sandbox.furrow("view", sandbox.output, "--symbols", "--begin", time, "--event=view:row")
    assert numbers(late) == [1] and re.search(r"ip = 0x\w+ <emit ", late.stdout)


def test_a_trace_of_lttng_prints_as_in_babeltrace2(debian_lttng, install):
    debian_lttng.start_session(events="lttng_ust_statedump:*", contexts=["vtid", "procname"])
    debian_lttng.run("env", "LD_PRELOAD=liblttng-ust.so.1", "true")
    debian_lttng.furrow("destroy")
    ours, theirs = (subprocess.run([*words, debian_lttng.output], capture_output=True)
                    for words in ([install.prefix / "bin/furrow", "view"], ["babeltrace2"]))
    assert (ours.returncode, ours.stderr) == (0, b"")
    assert b"lttng_ust_statedump:bin_info" in ours.stdout and ours.stdout == theirs.stdout


@needs_kernel
def test_a_kernel_trace_prints_as_in_babeltrace2(sandbox, program):
    sandbox.furrow("record", "--kernel", "-o", sandbox.output, "--", program, 3)
    text = same_as_babeltrace2(sandbox, sandbox.output).stdout
    assert "view:row" in text and "syscall_entry_exit_group" in text
    chosen = sandbox.furrow("view", sandbox.output, "--event=syscall_entry_exit*",
                            "--filter=error_code == 0 && $ctx.pid == $ctx.tid")
    assert chosen.stdout.count("syscall_entry_exit_group") == 1
