"""The crash library for Windows: cross-compiled with mingw-w64, and run under Wine.

The cases share one build, so they are the parts of one test.
"""

import json
import os
import re
import subprocess
import time
from collections import namedtuple
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.install import PROGRAMS, REPOSITORY

SOURCES = PROGRAMS / "windows"
LIBRARY = REPOSITORY / "src" / "crash" / "windows"
GCC = "x86_64-w64-mingw32-gcc"
WINE = Path("/usr/lib/wine")
WINE_DLLS = Path("/usr/lib/x86_64-linux-gnu/wine/x86_64-windows")
WRITE_NULL = "0xc0000005 EXCEPTION_ACCESS_VIOLATION, cannot write, at 0x0"

MARKS = {mark: (path.name, number)
         for path in SOURCES.glob("*.c")
         for number, line in enumerate(path.read_text().splitlines(), 1)
         for mark in re.findall(r"/\* @(\w+) \*/", line)}

Frame = namedtuple("Frame", "function inlined file line")
FRAME = re.compile(r"  #\d+ 0x[0-9a-f]{16} (.+?)(?:( \(inlined\))|\+0x[0-9a-f]+)?"
                   r"(?: at .*[\\/](.*):(\d+)| in .*)?")


@pytest.fixture(autouse=True)
def only_once(install):
    if install.sanitized:
        pytest.skip("the Windows library is not part of a sanitized build")


def call(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


class Report:
    """What a program printed, and the low byte of its exit code, which is all Linux keeps."""

    def __init__(self, process):
        self.text = process.communicate(timeout=120)[1]
        self.status = process.returncode
        self.causes = re.findall(r"^\*\*\* crashes.exe \(pid \d+, thread \d+\) crashed: (.*)$",
                                 self.text, re.M)
        self.threads = []
        for line in self.text.splitlines():
            if line.startswith("Thread "):
                self.threads.append([])
            elif line.startswith("  #"):
                function, inlined, file, number = FRAME.fullmatch(line).groups()
                self.threads[-1].append(Frame(function, bool(inlined), file, int(number or 0)))

    def expect(self, cause, status, *functions):
        assert len(self.causes) == 1 and self.causes[0].startswith(cause), self.text
        assert self.status == status & 0xff, self.text
        self.expect_frames(0, *functions)

    def expect_frames(self, thread, *functions):
        """The thread has these frames in a row, each at the line marked with its name."""
        found = [(f.function, f.file, f.line) for f in self.threads[thread]]
        wanted = [(function, *MARKS[function]) for function in functions]
        assert any(found[i:i + len(wanted)] == wanted for i in range(len(found) + 1)), self.text


class Wine:
    """A prefix with only what these programs load: wineboot would copy 600 MB into it.

    It runs one program at a time, as a second would wait for wineboot to finish.
    """

    def __init__(self, home):
        self.home = home
        prefix = home / "wine"
        system = prefix / "drive_c" / "windows" / "system32"
        system.mkdir(parents=True)
        for name in "apisetschema dbghelp kernel32 kernelbase msvcrt ntdll ucrtbase zlib1".split():
            (system / f"{name}.dll").symlink_to(WINE_DLLS / f"{name}.dll")
        (prefix / "dosdevices").mkdir()
        (prefix / "dosdevices" / "c:").symlink_to("../drive_c")
        (prefix / "dosdevices" / "z:").symlink_to("/")
        self.env = {"PATH": os.defpath, "HOME": home, "TMPDIR": home, "LC_ALL": "C.UTF-8",
                    "WINEPREFIX": prefix, "WINEDEBUG": "-all",
                    "WINEDLLOVERRIDES": "wineboot.exe,winedbg.exe,explorer.exe=d"}
        # A server that a program starts would keep that program's standard error open.
        subprocess.run([WINE / "wineserver64", "--persistent=30"], env=self.env, check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def start(self, program, *arguments, stderr=subprocess.PIPE, **env):
        return subprocess.Popen([WINE / "wine64", program, *arguments], env=self.env | env,
                                cwd=self.home, stdin=subprocess.DEVNULL, stderr=stderr, text=True)

    def run(self, *arguments, **env):
        return Report(self.start(*arguments, **env))

    def close(self):
        """Ends this prefix's server, and with it the programs."""
        for option in "--kill", "--wait":
            subprocess.run([WINE / "wineserver64", option], env=self.env, timeout=60)


@pytest.fixture
def make_wine(tmp_path):
    with ExitStack() as stack:
        def make(name):
            wine = Wine(tmp_path / name)
            stack.callback(wine.close)
            return wine

        yield make


@pytest.fixture
def programs(tmp_path):
    """One with DWARF and the static library, and one with only a PDB and the DLL."""
    prefix, build, dwarf, pdb = (tmp_path / name for name in ("prefix", "build", "dwarf", "pdb"))
    call("meson", "setup", build, REPOSITORY, "--cross-file", LIBRARY / "mingw-w64.ini",
         f"--prefix={prefix}", "-Dwerror=true")
    call("meson", "install", "-C", build)
    common = ["-O2", "-Wall", "-Wextra", "-Werror", f"-I{prefix}/include", f"-L{prefix}/lib"]
    gcc = [GCC, *common, "-gdwarf-4", "-gno-statement-frontiers"]
    clang = ["clang", *common, "--target=x86_64-w64-mingw32", "-g", "-gcodeview", "-fuse-ld=lld",
             "-Wl,--pdb=", "-s", f"-L{Path(call(GCC, '-print-libgcc-file-name')).parent}"]
    for folder, compiler, libraries in ((dwarf, gcc, ["-l:libfurrow-crash.a", "-ldbghelp"]),
                                        (pdb, clang, ["-lfurrow-crash"])):
        folder.mkdir()
        call(*compiler, SOURCES / "crashes.c", *libraries, "-o", folder / "crashes.exe")
        call(*compiler, SOURCES / "late.c", "-shared", "-o", folder / "late.dll")
    (prefix / "bin" / "libfurrow-crash.dll").rename(pdb / "libfurrow-crash.dll")
    return dwarf / "crashes.exe", pdb / "crashes.exe"


def frames_have_function_file_and_line(wine, program):
    report = wine.run(program, "write_null")
    report.expect(WRITE_NULL, 0xc0000005, "inner")
    assert [frame[:2] for frame in report.threads[0][:5]] == [
        ("inner", True), ("outer", False), ("inlined_caller", True), ("write_null", False),
        ("main", False)], report.text
    report.expect_frames(0, "main")
    if program.parent.name == "pdb":  # Wine does not read where DWARF says a call was inlined.
        report.expect_frames(0, "inner", "outer", "inlined_caller", "write_null", "main")
    assert len(report.threads) == 1 and "JSON" not in report.text

    report = wine.run(program, "call_null")
    report.expect("0xc0000005 EXCEPTION_ACCESS_VIOLATION, cannot execute, at 0x0", 0xc0000005,
                  "call_null", "main")
    assert "  #0 0x0000000000000000 ??\n" in report.text

    wine.run(program, "load_late").expect(
        "0xc0000005 EXCEPTION_ACCESS_VIOLATION, cannot read, at 0x0", 0xc0000005,
        "crash_late", "load_late", "main")
    wine.run(program, "give_up").expect("SIGABRT, abort was called", 3, "give_up", "main")


def other_exceptions_keep_their_code(wine, program):
    wine.run(program, "divide").expect("0xc0000094 EXCEPTION_INT_DIVIDE_BY_ZERO, at 0x",
                                       0xc0000094, "divide", "main")
    wine.run(program, "raise_own").expect("0xe0001234 unknown exception", 0x34, "raise_own", "main")
    report = wine.run(program, "no_crash")
    assert (report.status, report.text) == (0, "")


def earlier_handlers_run_after_the_report(wine, program):
    report = wine.run(program, "write_null", CHAIN="1")
    report.expect(WRITE_NULL, 42, "inner")
    assert report.text.endswith("earlier filter: c0000005\n")
    report = wine.run(program, "give_up", CHAIN="1")
    report.expect("SIGABRT", 43, "give_up")
    assert report.text.endswith("earlier handler: 22\n")


def deep_stacks_are_folded_or_clipped(wine, program):
    report = wine.run(program, "overflow_a_thread")
    report.expect("0xc00000fd EXCEPTION_STACK_OVERFLOW", 0xc00000fd, "overflow")
    assert re.search(r"\.\.\. frames #\d to #\d repeat \d{4,} more times", report.text)
    report.expect_frames(1, "overflow_a_thread", "main")

    report = wine.run(program, "go_deep")
    missing = int(re.search(r"  \.\.\. (\d+) more frames are not shown", report.text)[1])
    shown = int(re.findall(r"^  #(\d+)", report.text, re.M)[-1]) + 1
    if fold := re.search(r"#(\d+) to #(\d+) repeat (\d+) .*\n  \.\.\. \d+ more", report.text):
        shown += (int(fold[2]) - int(fold[1]) + 1) * int(fold[3])
    assert 3001 < shown + missing < 3012, report.text


def threads_that_crash_at_once_give_one_report(wine, program):
    report = wine.run(program, "crash_together", FURROW_CRASH_DIR="together")
    report.expect(WRITE_NULL, 0xc0000005, "inner", "outer", "race")
    assert len(report.threads) == 5
    report.expect_frames(1, "crash_together", "main")
    assert ' "mäin\\x0a"":\n' in report.text
    [path] = (wine.home / "together").iterdir()
    assert json.loads(path.read_bytes())["threads"][1]["name"] == 'mäin\n"'


def json_says_what_the_text_does(wine, program):
    report = wine.run(program, "recurse", "new/földer", FURROW_CRASH_DIR="overruled")
    report.expect(WRITE_NULL, 0xc0000005, "pong", "ping", "recurse", "main")
    assert "repeat 499 more times\n" in report.text
    [path] = (wine.home / "new" / "földer").iterdir()
    assert re.search(rf"^JSON report: .*\\{path.name}$", report.text, re.M)
    assert not (wine.home / "overruled").exists()

    stored = json.loads(path.read_bytes())
    assert (stored["format"], stored["version"]) == ("furrow-crash", 1)
    assert f"*** {stored['program']} (pid {stored['pid']}, thread {stored['tid']})" in report.text
    assert abs(stored["time_ns"] / 1e9 - time.time()) < 300
    assert stored["signal"] == {"name": "EXCEPTION_ACCESS_VIOLATION", "code": 0xc0000005,
                                "cause": "cannot write", "address": "0x0"}
    [thread] = stored["threads"]
    assert thread["complete"]
    assert [(f.get("function", "??"), f["inlined"], f.get("line", 0)) for f in thread["frames"]] \
        == [(f.function, f.inlined, f.line) for f in report.threads[0]]
    assert [f["repeat"]["times"] for f in thread["frames"] if "repeat" in f] == [499]
    assert stored["modules"][0]["path"] == stored["path"]
    guid = bytes.fromhex(stored["modules"][0]["build_id"][16:32])
    assert guid in program.with_suffix(".pdb").read_bytes()


def a_bad_folder_is_named(wine, program):
    (wine.home / "file").touch()
    report = wine.run(program, "write_null", "file/below")
    report.expect(WRITE_NULL, 0xc0000005, "inner")
    assert re.search(r"No JSON report: Windows error \d+ in writing .*file\\below", report.text)
    report = wine.run(program, "write_null", "x" * 2000)
    assert (report.status, report.text) == (1, "too long\n")


def a_report_that_hangs_gives_addresses(report):
    report.expect(WRITE_NULL, 0xc0000005)
    assert "No symbols: the report took more than 10 s\n" in report.text
    assert len(re.findall(r"\?\? in .*crashes.exe\+0x\w+ \(build id \w+\)", report.text)) >= 3


def test_crashes_are_reported_under_wine(make_wine, programs):
    dwarf, pdb = programs
    wine = make_wine("main")
    # These two run into the time limit, so they go on beside the rest.
    with_heap_locked = make_wine("heap").start(pdb, "hold_the_heap")
    reading, writing = os.pipe()
    with open(reading), open(writing, "wb", buffering=0) as pipe:
        os.set_blocking(writing, False)
        while pipe.write(bytes(4096)):
            pass
        os.set_blocking(writing, True)
        with_full_pipe = make_wine("pipe").start(pdb, "overflow", stderr=pipe)

        for program in programs:
            frames_have_function_file_and_line(wine, program)
        other_exceptions_keep_their_code(wine, dwarf)
        earlier_handlers_run_after_the_report(wine, pdb)
        deep_stacks_are_folded_or_clipped(wine, pdb)
        threads_that_crash_at_once_give_one_report(wine, pdb)
        json_says_what_the_text_does(wine, pdb)
        a_bad_folder_is_named(wine, dwarf)
        a_report_that_hangs_gives_addresses(Report(with_heap_locked))
        assert with_full_pipe.wait(timeout=60) == 0xfd


def test_the_sources_keep_to_what_msvc_accepts():
    """Without Microsoft's headers, only format.c can be compiled for MSVC's own target."""
    strict = ["clang", "-fsyntax-only", "-std=c11", "-pedantic-errors", "-Wall", "-Wextra", "-Wgnu",
              "-Wvla", "-Wshorten-64-to-32", "-Werror", "-fms-extensions",
              f"-I{REPOSITORY}/include", f"-I{REPOSITORY}/src"]
    call(*strict, "--target=x86_64-pc-windows-msvc", "-ffreestanding", LIBRARY.parent / "format.c")
    call(*strict, "--target=x86_64-w64-mingw32", *LIBRARY.glob("*.c"))
    # clang accepts these in every mode.
    for path in *LIBRARY.glob("*.[ch]"), *LIBRARY.parent.glob("format.[ch]"):
        assert not re.search(r"__attribute__|__builtin_|__typeof|__asm", path.read_text()), path
