"""libfurrow-crash on Linux: the ways in, the states it survives, and other handlers."""

import os
import platform
import re
import resource
import shutil
import struct
import subprocess
from pathlib import Path
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP

import pytest

from support.install import PROGRAMS

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the faults are x86-64's")

SOURCE = "crash_handler.c"
LINES = {mark: number for number, line in enumerate((PROGRAMS / SOURCE).read_text().split("\n"), 1)
         for mark in re.findall(r"// @(\w+)", line)}


def count(text, function):
    """How many frames show the function at its marked line."""
    place = rf"\S*{SOURCE}:{LINES[function]}"
    return len(re.findall(rf"#\d+ 0x\w+ {function}\+0x\w+ at {place}\n", text))


def check(result, function="segv", signal=SIGSEGV):
    """There is one report, with the function in the crashed thread, and the signal was fatal."""
    assert result.returncode == -signal, result.stderr
    assert re.findall(r"crashed: (\w+)", result.stderr.split("\n")[0]) == [signal.name]
    assert result.stderr.count("*** ") == 1, result.stderr
    assert count(result.stderr.split("\nThread ")[1] + "\n", function), result.stderr


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def make(install, build):
    """The library has no sanitizer, and one in the program would take the signals itself."""
    plain = ["-fno-sanitize=all", "-fno-ipa-icf"]
    return lambda source=SOURCE, flags=(), package="furrow-crash", **options: build(
        source, package=package, flags=[*plain, *flags], **options)


@pytest.fixture
def program(make):
    return make()


@pytest.fixture
def crash(program, tmp_path):
    def run(steps, program=program, core=0, user=None, **env):
        return subprocess.run(
            [program, *steps.split()], capture_output=True, text=True, timeout=60, cwd=tmp_path,
            env={name: str(value) for name, value in env.items()}, user=user,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (core, core)))
    return run


@pytest.fixture
def resolve(install):
    """Checks that a report has only addresses, and why, and puts the names in."""
    def run(result, reason):
        assert re.search(f"Only addresses are shown: .*{reason}", result.stderr), result.stderr
        assert SOURCE not in result.stderr and "(build id " in result.stderr
        result.stderr = subprocess.check_output([install.bin / "furrow", "symbolize"],
                                                input=result.stderr, text=True)
        return result
    return run


@pytest.fixture
def unshare():
    """The program, and its arguments for a new PID namespace."""
    command = [shutil.which("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if not command[0] or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("needs a PID namespace")
    return command[0], " ".join(command[1:-1])


@pytest.mark.parametrize("step, signal", [
    ("segv", SIGSEGV), ("bus", SIGBUS), ("ill", SIGILL), ("fpe", SIGFPE), ("abrt", SIGABRT),
    ("trap", SIGTRAP), ("sys", SIGSYS), ("null_call", SIGSEGV)])
def test_each_signal_is_reported_and_still_kills(crash, step, signal):
    result = crash(f"install {step}")
    if step == "abrt":  # The compiler moves the call to a cold part.
        result.stderr = result.stderr.replace("abrt.cold", "abrt")
    check(result, step, signal)
    assert count(result.stderr, "main") == 1


def test_the_library_needs_only_libc_and_exports_few_names(install):
    library = install.lib / "libfurrow-crash.so"
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert re.findall(r"NEEDED.*\[(lib.*)\]", dynamic) == ["libc.so.6"]
    for table, path, only_shared in [("-D", library, ["__asan_default_options"]),
                                     ("-g", library.with_suffix(".a"), [])]:
        names = subprocess.check_output(["nm", table, "--defined-only", path], text=True)
        assert re.findall(r" [B-Za-z] (\w+)", names) == [*only_shared, "furrow_crash_install",
                                                         "pthread_create", "thrd_create"]


def test_linking_alone_installs_nothing(crash):
    result = crash("segv")
    assert (result.returncode, result.stderr) == (-SIGSEGV, "")


def test_a_moved_install_is_preloaded_and_finds_its_own_helper(crash, make, install, tmp_path):
    unlinked = make(package=None, flags=["-DUNLINKED"])
    helper = tmp_path / "libexec/furrow/furrow-crash-helper"
    helper.parent.mkdir(parents=True)
    script(helper, f'env >seen; exec {install.prefix / helper.relative_to(tmp_path)} "$@"')
    (tmp_path / "lib").mkdir()
    library = shutil.copy(install.lib / "libfurrow-crash.so", tmp_path / "lib")
    check(crash("overflow_thread go join", unlinked, LD_PRELOAD=library), "recurse")
    assert "LD_PRELOAD" not in (tmp_path / "seen").read_text()


def test_static_programs_report_once(crash, make, install):
    static = make(flags=["-static", "-DNO_DLOPEN"], static=True)
    check(crash("install overflow_thread go join", static), "recurse")
    archive = make(libs=[install.lib / "libfurrow-crash.a", "-Wl,--as-needed"])
    check(crash("install c11_overflow", archive, LD_PRELOAD=install.lib / "libfurrow-crash.so"),
          "recurse")


@pytest.mark.parametrize("steps", ["install overflow", "overflow_thread install go join",
                                   "small_stack install same_stack overflow"])
def test_a_stack_overflow_is_reported_in_any_thread(crash, steps):
    result = crash(steps)
    check(result, "recurse")
    assert "more times" in result.stderr


def test_signal_stacks_end_with_their_threads(crash):
    assert crash("install many_threads").returncode == 0


def test_malloc_may_be_locked_and_no_descriptor_free(crash):
    result = crash("install idle_thread no_descriptors in_malloc")
    check(result)
    assert "malloc_stats" in result.stderr


def test_threads_that_crash_at_once_make_one_report(crash):
    result = crash("install four_threads go join")
    check(result)
    assert result.stderr.count("\nThread ") == 5


def test_a_forked_child_reports_its_own_crash(crash):
    result = crash("install idle_thread in_child")
    assert result.returncode == 0
    assert count(result.stderr, "segv") == result.stderr.count("\nThread ") == 1


@pytest.mark.parametrize("step", ["close_stderr", "broken_stderr"])
def test_a_report_is_saved_without_standard_error(crash, tmp_path, step):
    assert crash(f"install {step} segv", FURROW_CRASH_DIR="reports").returncode == -SIGSEGV
    assert SOURCE in next((tmp_path / "reports").iterdir()).read_text()
    assert crash(f"install {step} segv", FURROW_CRASH_HELPER="none").returncode == -SIGSEGV


def test_a_blocked_standard_error_does_not_keep_the_process_alive(crash):
    assert crash("install full_stderr segv", FURROW_CRASH_TIMEOUT_MS=50).returncode == -SIGSEGV


@pytest.mark.parametrize("body, reason, limit", [
    ("exit 1", "failed", ""), ("kill -9 $$", "was killed", ""), ("exec sleep 600", "of time", 50)])
def test_addresses_are_shown_when_the_helper_fails(crash, resolve, tmp_path, body, reason, limit):
    result = crash("install null_call", FURROW_CRASH_HELPER=script(tmp_path / "helper", body),
                   FURROW_CRASH_TIMEOUT_MS=limit)
    check(resolve(result, reason), "null_call")


def test_addresses_are_folded_when_there_is_no_helper(crash, resolve):
    result = crash("install no_descriptors overflow", FURROW_CRASH_HELPER="none")
    check(resolve(result, "could not be started"), "recurse")
    assert "more times" in result.stderr and count(result.stderr, "main") == 1


def test_a_fault_in_the_handler_costs_only_its_step(crash, resolve):
    result = crash("install no_clone damage_modules fpe")
    check(resolve(result, "could not be started"), "fpe", SIGFPE)


def test_a_process_that_is_not_dumpable_stays_so(crash, resolve):
    check(resolve(crash("install not_dumpable segv"), "not dumpable"))


def test_a_setuid_program_runs_no_helper(crash, resolve, program, tmp_path):
    if os.getuid() or os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a file system that honours setuid")
    copy = Path(shutil.copy(program, program.with_name("setuid")))
    os.chown(copy, 65534, 65534)
    copy.chmod(0o4755)
    result = crash("install segv", copy, FURROW_CRASH_TIMEOUT_MS="soon")
    check(resolve(result, "privileged"))


def test_under_valgrind_the_signal_still_kills(crash, program):
    if not (valgrind := shutil.which("valgrind")):
        pytest.skip("needs valgrind")
    result = crash(f"-q --tool=none {program} install segv", valgrind)
    assert result.returncode == -SIGSEGV and "crashed: SIGSEGV" in result.stderr, result.stderr


def test_a_bad_time_limit_is_named(crash):
    assert "FURROW_CRASH_TIMEOUT_MS" in crash("install", FURROW_CRASH_TIMEOUT_MS="soon").stderr


def test_main_does_not_exit_with_success_during_a_report(program, tmp_path):
    helper = script(tmp_path / "helper", "echo started >&2; exec sleep 600")
    with subprocess.Popen([program, "install", "four_threads", "go", "wait_for_input"], text=True,
                          env={"FURROW_CRASH_HELPER": helper, "FURROW_CRASH_TIMEOUT_MS": "200"},
                          stdin=subprocess.PIPE, stderr=subprocess.PIPE, cwd=tmp_path) as process:
        process.stderr.readline()
        process.communicate(timeout=60)
    assert process.returncode == -SIGSEGV


@pytest.mark.parametrize("handler", ["returns", "raises", "aborts", "seeks_children"])
def test_an_earlier_handler_runs_after_the_report(crash, handler):
    result = crash(f"block_sigchld {handler} install install segv")
    check(result)
    assert result.stdout == f"{handler}\n"


def test_an_earlier_handler_may_exit(crash):
    result = crash("exits install segv")
    assert (result.returncode, count(result.stderr, "segv")) == (42, 1)


def test_a_repaired_fault_is_no_crash(crash, make):
    result = crash("repairs install barrier_fault barrier_fault")
    assert (result.returncode, result.stdout, result.stderr) == (0, "repairs\n" * 2, "")
    check(crash("gives_up install barrier_fault"), "barrier_fault")
    runtime = make("crash_runtime.c", package=None, shared=True, name="libjvm.so")
    result = crash(f"{runtime} install segv")
    assert (result.returncode, result.stderr) == (7, "")


def test_a_handler_that_jumps_away_goes_first_from_then_on(crash):
    result = crash("jumps install try_segv try_segv try_segv fpe")
    assert (result.returncode, result.stdout) == (-SIGFPE, "jumps\n" * 3)
    assert re.findall(r"crashed: (\w+)", result.stderr) == ["SIGSEGV", "SIGFPE"]


def test_a_later_handler_wins_and_may_chain(crash, install):
    result = crash("install exits segv")
    assert (result.returncode, result.stderr) == (42, "")
    check(crash("install chains segv"))
    result = crash("chains install segv", LD_PRELOAD=install.lib / "libfurrow-crash.so")
    check(result)
    assert result.stdout == "chains\n"


def test_ignoring_a_signal_holds_only_for_one_that_is_sent(crash):
    check(crash("ignore install raise_segv segv"))


def test_the_core_dump_shows_the_original_fault(crash, tmp_path):
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if pattern[0] in "|/@" or resource.getrlimit(resource.RLIMIT_CORE)[1] >= 0:
        pytest.skip("core dumps are limited, or do not go to the working directory")
    result = crash("raises install segv", core=resource.RLIM_INFINITY)
    core = next(tmp_path.iterdir()).read_bytes()
    info = core.index(b"IGISCORE\0") + 12
    assert struct.unpack_from("iiiiQ", core, info) == (SIGSEGV, 0, 1, 0, 0)
    status = core.index(b"\1\0\0\0CORE\0") + 12
    pc, = struct.unpack_from("Q", core, status + 112 + 16 * 8)
    assert f"#0 {pc:#018x} segv+" in result.stderr


def test_the_first_process_of_a_container_ends_as_it_would_have(crash, program, unshare):
    tool, options = unshare
    for steps, status, reported in [("trap", 128 + SIGTRAP, "SIGTRAP"),
                                    ("sys", 128 + SIGSYS, "SIGSYS"), ("abrt", -SIGSEGV, "SIGABRT"),
                                    ("raise_segv fpe", -SIGFPE, "SIGFPE")]:
        result = crash(f"{options} --mount-proc {program} install {steps}", tool)
        assert result.returncode == status, result.stderr
        assert re.findall(r"\(pid 1, .* crashed: (\w+)", result.stderr) == [reported]


def test_the_proc_of_another_namespace_is_not_believed(crash, resolve, program, unshare):
    tool, options = unshare
    result = crash(f"{options} {program} install segv", tool)
    cause, result.stderr = result.stderr.split("\n", 1)
    assert "/proc is not mounted for this PID namespace" in cause
    check(resolve(result, "failed"))


def test_a_jvm_still_writes_its_own_report(crash, install, tmp_path):
    if not shutil.which("javac"):
        pytest.skip("needs a JDK")
    result = crash(f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC {PROGRAMS / 'crash_java.java'}",
                   shutil.which("java"), LD_PRELOAD=install.lib / "libfurrow-crash.so")
    assert result.returncode == -SIGABRT and result.stdout.startswith("survived\n")
    assert list(tmp_path.glob("hs_err_pid*.log"))
    assert re.findall(r"crashed: (\w+)", result.stderr) == ["SIGABRT"]
    assert re.search(r"__restore_rt.*\n.* (Unsafe_Put\w+\+|in \S+/libjvm.so)", result.stderr)
