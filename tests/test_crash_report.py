"""What furrow-crash-helper says of a crash, as text and as JSON."""

import json
import os
import platform
import re
import shutil
import signal
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from support.install import PROGRAMS

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the faults are x86's")

Place = namedtuple("Place", "function file line inlined")
FRAME = re.compile(r"^  #\d+ 0x[0-9a-f]{16} (.+?)(?:\+0x[0-9a-f]+|( \(inlined\))) at (.+):(\d+)$",
                   re.MULTILINE)


def at(mark, inlined=False, source="faults.c", function=None):
    lines = (PROGRAMS / source).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if f"/* at:{mark} */" in line]
    return Place(function or mark, source, number, inlined)


SEGV = [at("inner", inlined=True), at("middle", inlined=True), at("segv")]


def places(text):
    """Those in our own sources."""
    return [Place(function, Path(file).name, int(line), bool(inlined))
            for function, inlined, file, line in FRAME.findall(text)
            if Path(file).name.startswith("faults")]


def stored_places(report):
    return [Place(frame["function"], Path(frame["file"]).name, frame["line"], frame["inlined"])
            for frame in report["threads"][0]["frames"] if "file" in frame]


def threads(text):
    return re.split(r"^(?=Thread \d+ )", text, flags=re.MULTILINE)[1:]


@pytest.fixture(scope="module")
def make(build):
    """Compiles without the sanitizers, which would catch the faults first."""
    def compile_it(source="faults.c", **options):
        return build(source, package="furrow-crash", flags=["-fno-sanitize=all"],
                     **({"compiler": "gcc"} | options))

    return compile_it


@pytest.fixture
def crash(sandbox, make, tmp_path):
    """Runs the program to its end by a signal, and returns its standard error."""
    sandbox.env["FURROW_CRASH_DIR"] = str(tmp_path / "new" / "reports")
    # With clang, a sanitized build's runtime is linked in even so.
    sandbox.env["ASAN_OPTIONS"] = sandbox.env.get("ASAN_OPTIONS", "") + ":handle_segv=0"

    def run(*words, program=None, by=signal.SIGSEGV, **options):
        return sandbox.run(program or make(), *words, status=by and -by, **options).stderr

    return run


@pytest.fixture
def stored(tmp_path):
    def read():
        [path] = (tmp_path / "new" / "reports").iterdir()
        return json.loads(path.read_bytes())

    return read


ADDRESS = ", at 0x[0-9a-f]{5,}"


@pytest.mark.parametrize("way, name, cause", [
    ("readonly", "SIGSEGV", "access not permitted" + ADDRESS),
    ("wild", "SIGSEGV", "general protection fault, such as an invalid address"),
    ("null", "SIGSEGV", "call through a null pointer, at 0x0"),
    ("bus", "SIGBUS", "nothing backs the address, as past the end of a mapped file" + ADDRESS),
    ("divide", "SIGFPE", "integer division by zero or overflow" + ADDRESS),
    ("illegal", "SIGILL", "illegal instruction or operand" + ADDRESS),
    ("trap", "SIGTRAP", "breakpoint" + ADDRESS),
    ("aborts", "SIGABRT", "aborted by the program itself"),
    ("refused", "SIGSYS", r"seccomp refused the system call getpriority \(140\)" + ADDRESS),
])
def test_each_signal_has_its_cause_and_place(crash, way, name, cause):
    number = signal.Signals[name]
    text = crash(way, by=number)
    assert re.match(rf"\*\*\* faults \(pid (\d+), thread \1\) crashed: {name} \({number:d}\), "
                    rf"{cause}\nThread \1 \"faults\" \(crashed\):\n", text), text
    assert places(text) == [at(way), at("main")]


def test_the_sender_of_a_signal_is_named(crash, sandbox, make, stored):
    process = sandbox.spawn(make(), "waits", stderr=subprocess.PIPE)
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGBUS)
    name = Path("/proc/self/comm").read_text().strip()
    assert process.stderr.readline().endswith(
        f"SIGBUS (7), sent by kill from pid {os.getpid()} ({name}, uid {os.getuid()})\n")
    assert process.wait() == -signal.SIGBUS
    assert stored()["signal"]["sender"] == os.getpid()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inlined_frames_are_shown(crash, make, compiler):
    text = crash("segv", program=make(compiler=compiler))
    assert "SIGSEGV (11), address not mapped, at 0x0\n" in text
    assert places(text) == [*SEGV, at("main")]
    numbers = re.findall(r"^  #(\d+)", text, re.MULTILINE)
    assert numbers == [str(n) for n in range(len(numbers))]
    assert "not shown" not in text


def test_a_library_loaded_late_has_its_cpp_names(crash, make):
    source = "faults_plugin.cpp"
    text = crash("late", make(source, compiler="g++", shared=True))
    assert places(text) == [at("add", source=source, function="shop::Cart<int>::add(int)"),
                            at("plugin_run", source=source), at("late"), at("main")]


def test_a_stripped_program_needs_its_debug_file_now_or_later(crash, make, sandbox, tmp_path,
                                                              stored):
    program, debug = tmp_path / "faults", tmp_path / "faults.debug"
    sandbox.run("objcopy", "--only-keep-debug", make(), debug)
    sandbox.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", make(), program)
    build_id = re.search(r"Build ID: (\w+)", sandbox.run("readelf", "-n", program).stdout)[1]
    away = debug.rename(tmp_path / "new.away")

    text = crash("segv", program=program)
    assert re.search(rf"#0 0x\w+ \?\? in {program}\+0x\w+ \(build id {build_id}\)\n", text), text
    report = stored()
    module, frame = report["modules"][0], report["threads"][0]["frames"][0]
    assert (module["path"], module["build_id"]) == (str(program), build_id)
    assert int(module["bias"], 16) + int(frame["module_offset"], 16) == int(frame["address"], 16)

    away.rename(debug)
    assert places(sandbox.furrow("symbolize", input=text).stdout) == [*SEGV, at("main")]
    resolved = json.loads(sandbox.furrow("symbolize", input=json.dumps(report)).stdout)
    assert stored_places(resolved)[:4] == [*SEGV, at("main")]
    assert places(crash("segv", program=program)) == [*SEGV, at("main")]


def test_recursion_is_folded(crash, stored):
    text = crash("deep")
    assert places(text)[:3] == SEGV
    assert places(text)[4:] == [at("recurse"), at("main")]
    assert re.search(r"\n  \.\.\. frames? #4 .*999 more times\n  #1004 ", text), text
    assert stored()["threads"][0]["frames"][4]["repeat"] == {"from": 4, "times": 999}


def test_a_cycle_that_overflows_the_stack_is_folded_down_to_main(crash, make):
    text = crash("-c", 'ulimit -s 8192; exec "$0" ping', make(), program="sh")
    assert "SIGSEGV (11), stack overflow, at 0x" in text
    assert set(places(text)[-3:-1]) <= {at("ping"), at("pong")}
    assert places(text)[-1] == at("main")
    first, last, times = map(int, re.search(r"#(\d+) to #(\d+) repeat (\d+) more", text).groups())
    assert last == first + 1 and times > 100_000
    assert len(text.splitlines()) < 15


def test_a_clipped_stack_says_how_much_is_missing(crash, stored):
    text = crash("irregular")
    thread = stored()["threads"][0]
    assert f"\n  ... {thread['frames_omitted']} more frames are not shown\n" in text
    assert not thread["complete"]
    shown = sum(1 + frame.get("repeat", {}).get("times", 0) * (
        frame["number"] + 1 - frame.get("repeat", {}).get("from", 0))
        for frame in thread["frames"] if not frame["inlined"])
    # Beside wander's: segv, main, and a few of the C library's.
    assert 3001 + 2 <= shown + thread["frames_omitted"] <= 3001 + 7


def test_other_threads_are_shown_and_held_still(crash, stored):
    text = crash("company")
    crashed, idle, stuck, chatter = sorted(threads(text), key=lambda part: (
        "(crashed)" not in part, '"a' not in part, '"stuck"' not in part))
    assert threads(text)[0] == crashed and places(crashed)[:3] == SEGV
    assert r'"a\x1b[2J\x0a\xff":' in idle and "\033" not in text
    assert places(idle)[0].function == "idle"
    assert "its frames are not shown: it did not stop in time (state D)" in stuck
    assert places(chatter)[0].function == "chatter"
    # One write may have been under way when the threads were asked to stop.
    assert text[text.index("***"):text.index("JSON report: ")].count("chatter\n") <= 1
    by_name = {thread["name"]: thread for thread in stored()["threads"]}
    assert by_name[r"a\x1b[2J\x0a\xff"]["complete"]
    assert "did not stop" in by_name["stuck"]["problem"]


def test_a_second_crashed_thread_shows_its_own_fault(crash):
    # The second fault comes microseconds after the first, unless its thread has no CPU.
    for _ in range(20):
        text = crash("both", by=None)
        if "also crashed" in text:
            break
    assert text.count("*** ") == 1
    parts = sorted(threads(text), key=lambda part: "divide+" in part)
    assert [places(part)[0] for part in parts] == [SEGV[0], at("divide")]
    assert all("(crashed):" in part and FRAME.search(part)[1] in ("inner", "divide")
               for part in parts)
    assert re.search(r"^  also crashed: SIG(FPE|SEGV) ", text, re.MULTILINE)


def test_every_one_of_many_threads_is_shown_or_counted(crash, stored):
    text = crash("crowd", "500")
    report = stored()
    assert len(threads(text)) == len(report["threads"]) == 501 - report["threads_omitted"]
    assert places(threads(text)[1])[0].function == "idle"


def test_a_thread_that_reads_standard_error_is_let_go(crash, sandbox, make, stored):
    text = sandbox.run(make(), "own_reader", "50", status=-signal.SIGSEGV).stdout
    assert len(threads(text)) >= 25  # The program dies with the last of it unread.
    assert [thread["complete"] for thread in stored()["threads"]] == [True] * 52


def test_the_first_thread_may_have_ended(crash):
    [thread] = threads(crash("orphan"))
    assert places(thread)[:3] == SEGV


def test_under_a_debugger_the_report_says_why_threads_are_missing(crash, make, install):
    if install.sanitized:
        pytest.skip("the helper's leak check does not work under strace")
    text = crash("-f", "-o", os.devnull, "-e", "trace=none", make(), "crowd", "1", program="strace")
    crashed, other = threads(text)
    assert places(crashed)[:3] == SEGV
    assert re.search(r"not shown: a debugger or tracer \(pid \d+\) is attached to it", other)


def test_the_json_report_is_private_and_has_what_the_text_has(crash, make, tmp_path, stored):
    program = shutil.copy(make(), tmp_path / "café\033")
    text = crash("segv", program=program)
    [path] = (tmp_path / "new" / "reports").iterdir()
    assert text.startswith("*** café\\x1b (pid ") and text.endswith(f"JSON report: {path}\n")
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)

    report = stored()
    assert (report["format"], report["version"]) == ("furrow-crash", 1)
    assert (report["program"], report["path"]) == ("café\033", str(program))
    assert report["signal"] == {"name": "SIGSEGV", "number": 11, "code": 1,
                                "cause": "address not mapped", "address": "0x0"}
    assert stored_places(report)[:4] == [*SEGV, at("main")]

    crash("segv")
    assert len(list(path.parent.iterdir())) == 2


def test_a_folder_that_cannot_be_written_is_named(crash, tmp_path):
    (tmp_path / "new").write_text("a file")
    text = crash("segv")
    assert places(text)[:3] == SEGV
    assert re.search(rf"^No JSON report: .*{tmp_path}/new.*: Not a directory$", text, re.MULTILINE)


def test_a_huge_name_is_cut_and_keeps_its_place(crash, make, tmp_path):
    # Each parameter is a pair of the one before, so the whole name would take terabytes.
    doubling = "_Z4deep1A1PIS_S_E" + "".join(f"S0_IS{n}_S{n}_E" for n in
                                             "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    source = tmp_path / "faults_named.c"
    source.write_text(f"""#include <furrow/crash.h>
        int deep(int *) __asm__("{doubling}"), wide(void) __asm__("_Z4wide{"4Item" * 400}");
        __attribute__((noipa)) int deep(int *nowhere) {{ return *nowhere; }}
        __attribute__((noipa)) int wide(void) {{ return deep(0) + 1; }}
        int main(void) {{ furrow_crash_install(0); return wide() + 1; }}""")
    deep, wide, _ = places(crash(program=make(source)))
    assert re.fullmatch(r"deep\(A, P<A, A>, .{2000,}\.\.\.", deep.function) and deep.line == 3
    assert re.fullmatch(r"wide\(Item, .{2000,}\.\.\.", wide.function) and wide.line == 4
