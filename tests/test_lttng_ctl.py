"""liblttng-ctl: one program gives the same answers and traces on LTTng and on furrow."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.trace import read_trace

SOURCE = "ctl_calls.c"
DEBIANS_HEADER = Path("/usr/include/lttng/lttng.h")
needs_debians_library = pytest.mark.skipif(not DEBIANS_HEADER.exists(),
                                           reason="needs Debian's liblttng-ctl-dev")


@pytest.fixture(scope="module")
def ours(build, install):
    return build(SOURCE, package="lttng-ust", libs=install.flags("lttng-ctl", "--cflags", "--libs"))


def outcome(sandbox, program, name, **options):
    """What the program printed, and what the reader prints of its trace and its snapshot."""
    folder = sandbox.home / name
    for _ in range(40):
        result = sandbox.run(program, "lttng", folder, status=None, **options)
        # LTTng's daemon may refuse a request and hang up while its library is still sending.
        if not (sandbox.debian and result.returncode == -signal.SIGPIPE):
            break
        sandbox.furrow("destroy", "--all", status=None)
        shutil.rmtree(folder, ignore_errors=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert sandbox.debian or result.stderr == ""
    return result.stdout.splitlines(), [
        [(event.name, re.sub(r"cpu_id = \d+", "", event.text))
         for event in read_trace(folder / trace).events] for trace in ("one", "two")]


def results(sandbox, program, mode):
    result = sandbox.run(program, mode, sandbox.home)
    assert result.stderr == ""
    return [line.rsplit(" = ")[-1] for line in result.stdout.splitlines()]


@needs_debians_library
def test_a_program_cannot_tell_furrow_from_lttng(debian_lttng, tracer, build, install, ours):
    theirs = build(SOURCE, package="debian-lttng-ust", libs=["-llttng-ctl"])
    expected = outcome(debian_lttng, theirs, "real")
    assert [len(events) for events in expected[1]] == [11, 3]
    assert outcome(tracer, ours, "rebuilt") == expected

    env = {"LD_LIBRARY_PATH": install.lttng / "lib"}
    if install.sanitized:
        env["LD_PRELOAD"] = subprocess.check_output(["gcc", "-print-file-name=libasan.so"],
                                                    text=True).strip()
    assert outcome(tracer, theirs, "binary", env=env) == expected


def test_kernel_calls_get_the_error_of_an_lttng_without_kernel_tracing(sandbox, ours):
    sandbox.start_daemon("furrowd", "--no-kernel")
    # Not compared live: LTTng's daemon hangs up on these in mid-request, which may kill its client.
    kernel_not_available = "-33"
    assert results(sandbox, ours, "kernel") == ["1", "0", *[kernel_not_available] * 3, "0"]


@needs_debians_library
def test_every_constant_has_lttngs_value(sandbox, install):
    headers = install.lttng / "include/lttng"
    text = sandbox.run("gcc", "-E", f"-I{headers.parent}", headers / "lttng.h").stdout
    names = sorted(set(re.findall(r"\bLTTNG_\w+", text)))
    assert len(names) > 250
    (sandbox.home / "values.c").write_text(
        f"#include <lttng/lttng.h>\nlong long values[] = {{ {', '.join(names)} }};\n")
    assert (sandbox.run("gcc", "-S", "-o-", f"-I{headers.parent}", "values.c").stdout
            == sandbox.run("gcc", "-S", "-o-", "values.c").stdout)


def test_it_exports_what_its_headers_declare_and_nothing_else(sandbox, install):
    include = install.lttng / "include"
    text = sandbox.run("g++", "-E", "-xc++", f"-I{include}", include / "lttng/lttng.h").stdout
    sandbox.run("g++", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-xc++",
                f"-I{include}", include / "lttng/lttng.h")
    symbols = sandbox.run("nm", "--dynamic", "--defined-only", "--just-symbols",
                          install.lttng / "lib/liblttng-ctl.so.0").stdout
    assert set(symbols.split()) == set(re.findall(r"\b(lttng_\w+)\(", text))


def test_without_a_daemon_it_says_so_and_starts_none(sandbox, ours):
    assert results(sandbox, ours, "absent") == ["0", "No session daemon is available"]
    assert sandbox.daemon_pid() is None


def test_what_cannot_work_fails_and_the_users_session_stays_current(tracer, ours):
    tracer.furrow("create", "mine")
    no_directory, invalid, started = "-17", "-97", "-13"
    assert results(tracer, ours, "refusals") == [
        "1", invalid, invalid, "1", no_directory, "0", *[invalid] * 4, "0", "0",
        started, "0", "rule ctl:* 1: 0 0 -1 0 1 '' -ctl:filtered -ctl:w*"]
    mine, kept = tracer.request("list")["sessions"]
    assert mine["current"] and kept["output"] == str(tracer.home / "kept")
    assert kept["channels"][0]["contexts"] == ["perf:thread:faults"]


def test_threads_may_call_at_once(tracer, ours):
    assert results(tracer, ours, "threads") == ["1", "0"]
