"""furrow on AArch64, in a whole emulated machine, because qemu-user has no rseq.

A cross build and a boot are dear, so there is one test. Each scenario is a script for the guest, in
the docstring of the function that checks what it left. The emulator keeps the host's order of
memory accesses, so a missing barrier would not show here.
"""

import json
import re
import shutil
import struct
import subprocess

import pytest

from support import Install, read_trace
from support.debian import debian_sysroot
from support.guest import AARCH64, Guest
from support.install import PROGRAMS, REPOSITORY
from support.ticks import ROOMY, alphabet, progress, spans, ticks

TRIPLET = "aarch64-linux-gnu"
PACKAGES = ("busybox-static libc6-dev libdw-dev libelf-dev libiberty-dev libjansson-dev "
            "libtraceevent-dev libtracefs-dev libuv1-dev libxml2-dev").split()
# As distributions build: return addresses are signed, which unwinders have to undo.
PROTECTION = "-mbranch-protection=standard"

# Both sides of each size at which a string is copied in another way.
LENGTHS = [*range(70), 95, 96, 97, 1023, 4000, 70000]

PRELUDE = f"""
LENGTHS="{' '.join(map(str, LENGTHS))}"
begin() {{
    furrow create $1 -o $1
    furrow enable-channel -u {' '.join(ROOMY)} c
    furrow enable-event -u 'test:*' -c c
    test -z "${{2-}}" || furrow add-context -u $2
    furrow start
}}
"""


def functions(result, program, stack):
    """The names of those addresses that lie in the program."""
    path = result.folder.parents[1] / "programs" / program
    names = run(f"{TRIPLET}-addr2line", "-fe", path, *(hex(address - 1) for address in stack))
    return [name for name in names.splitlines()[::2] if name not in ("??", "play")]


def assert_texts_are_whole(trace):
    assert trace.values("text", "test:text") == [alphabet(*each) for each in enumerate(LENGTHS)]


def words_and_strings(result):
    """
    furrowd --daemonize
    begin trace
    writer -c 0 -n 3000
    writer -c 1 -n 3000 -w 1
    dd if=$(echo /dev/shm/furrow/sessions/*/*-u0) of=first_record bs=16 skip=4096 count=1
    furrow doctor >doctor || true
    furrow stop
    find trace -name 'c[_,]*' ! -name '*.idx' >streams
    furrow start
    sizes $LENGTHS
    GLIBC_TUNABLES=glibc.pthread.rseq=0 writer -n 3000 -w 2
    furrow destroy
    """
    trace = read_trace(result.folder / "trace")
    assert spans(trace) == dict.fromkeys(range(3), range(3000)) and not trace.discarded
    assert all(event["cpu_id"] == event["writer"] for event in trace.events[:6000])
    assert_texts_are_whole(trace)
    assert sorted(re.findall(r"/(c[_,].*)", result.text("streams"))) == ["c_0", "c_1"]
    assert "arch_sys_counter, read directly" in result.text("doctor")
    size, tag, time = struct.unpack("<IIQ", (result.folder / "first_record").read_bytes())
    assert size >= 16 + 20 and not tag >> 31
    assert 0 < time < trace.events[0].time / 10, "the time is not in ticks of 40 ns"


def time_and_order(result):
    """
    begin trace
    clock
    furrow destroy
    begin turns
    pingpong /tmp/turn 0 1
    furrow destroy
    """
    events = read_trace(result.folder / "trace").events
    assert len(events) == 240
    for event, following in zip(events[0::2], events[1::2]):
        assert event["seq"] - 50000 <= event.time <= following["seq"] + 50000
    times = [time for _, time in sorted((event["seq"], event.time)
                                        for event in read_trace(result.folder / "turns").events)]
    assert len(times) >= 100 and times == sorted(times)


def contexts(result):
    """
    for types in '-t vpid -t vtid -t procname -t ip' '-t vpid -t vtid'; do
        begin trace$# "$types"
        context_values ids
        sizes $LENGTHS
        furrow destroy
        set -- "$@" one_more
    done
    """
    for folder in "trace0", "trace1":
        trace = read_trace(result.folder / folder)
        ids, texts = trace.named("test:ids"), trace.named("test:text")
        assert len(ids) == 3
        for event, text in zip(ids, texts):
            assert (event["vpid"], event["vtid"]) == (event["pid"], event["tid"])
            assert (text["vtid"], text["seq"], text["text"]) == (event["tid"],) * 2 + ("words",)
        assert [text["text"] for text in texts[3:]] == [alphabet(*n) for n in enumerate(LENGTHS)]
        if folder == "trace0":
            assert set(trace.values("procname")) == {"context_values", "sizes"}
            assert functions(result, "context_values", [ids[0]["ip"], texts[0]["ip"]]) == [
                "say_ids", "say_ids"]


def call_stacks(result):
    """
    begin trace '-t callstack'
    for scenario in plain signalled deep damaged; do context_stacks $scenario; done
    furrow destroy
    """
    plain, signalled, deep, *damaged = (
        functions(result, "context_stacks", stack)
        for stack in read_trace(result.folder / "trace").values("callstack"))
    assert plain == ["leaf", "aligned", "plain", "main", "_start"]
    assert signalled == ["leaf", "handler", "signalled", "main", "_start"]
    assert deep[1:] == ["descend"] * 127
    assert damaged == [["leaf", "liar"]] * 3


def many_threads(result):
    """
    furrow create many -o trace
    furrow enable-channel -u --subbuf-size 16k --num-subbuf 4 c
    furrow enable-event -u 'test:*' -c c
    furrow start
    writer -t 32 -n 1000 -s 1
    furrow destroy
    """
    trace = read_trace(result.folder / "trace")
    assert sum(map(len, ticks(trace).values())) + trace.discarded == 32 * 1000
    assert len(trace.events) > 1000


def killed_writers(result):
    """
    begin trace
    for id in $(seq 6); do
        writer -w $id -c 0 -n 0 -k 9 -u $((id * 80)) -p progress$id || test $? = 137
    done
    writer -c 0
    furrow destroy
    """
    trace = read_trace(result.folder / "trace")
    found = spans(trace)
    assert (found[0], trace.discarded) == (range(1000), 0)
    for writer in range(1, 7):
        returned = progress(result.folder / f"progress{writer}")
        assert found[writer] in (range(returned), range(returned + 1))


def flight_recorder(result):
    """
    furrow create flight --snapshot -o trace
    furrow enable-channel -u --subbuf-size 16k --num-subbuf 4 c
    furrow enable-event -u 'test:*' -c c
    furrow start
    writer -c 1 -n 20000
    furrow snapshot record
    furrow destroy
    """
    kept = spans(read_trace(result.folder / "trace"))[0]
    assert kept.stop == 20000 and 1000 < len(kept) < 2000


def crash_reports(result):
    """
    furrow create crash -o trace
    furrow enable-event -u 'app:*'
    furrow start
    FURROW_CRASH_DIR=. FURROW_CRASH_TIMEOUT_MS=100000 \\
        LD_PRELOAD=${PATH%%/bin:*}/lib/libfurrow-crash.so crash_traced 30 || test $? = 139
    furrow destroy
    """
    report = json.loads(next(result.folder.glob("crash-*.json")).read_text())
    [crashed, *_] = report["threads"]
    assert report["signal"]["name"] == "SIGSEGV" and crashed["complete"]
    assert [frame["function"] for frame in crashed["frames"][:2]] == ["fall", "crash_traced"]
    assert [int(re.search(r"\d+", event["fields"])[0]) for event in report["events"]] == [
        *range(10, 30)]


def crashes_without_the_helper(result):
    """
    export FURROW_CRASH_HELPER=/nowhere
    crash_handler install trap 2>trap || test $? = 133
    crash_handler install null_call 2>null_call || test $? = 139
    crash_handler gives_up install write_fault 2>write_fault || test $? = 139
    crash_handler repairs install write_fault 2>repaired
    """
    for step in "trap", "null_call", "write_fault":
        addresses = re.findall(r"#\d+ (0x\w+) .*crash_handler", result.text(step))
        names = functions(result, "crash_handler", [int(address, 16) + 1 for address in addresses])
        assert (names[0], names[-1]) == (step, "_start")
    assert result.text("repaired") == ""


def kernel_events(result):
    """
    furrow create both -o trace
    furrow enable-event -k --syscall getppid
    furrow enable-event -u 'order:*'
    furrow start
    kernel_order 200
    furrow destroy
    """
    events = read_trace(result.folder / "trace").events
    start = [event.name for event in events].index("order:before")
    assert [event.name for event in events[start:start + 800]] == 200 * [
        "order:before", "syscall_entry_getppid", "syscall_exit_getppid", "order:after"]


SCENARIOS = [words_and_strings, time_and_order, contexts, call_stacks, many_threads, killed_writers,
             flight_recorder, crash_reports, crashes_without_the_helper, kernel_events]
SOURCES = ["writer", "sizes", "clock", "pingpong", "context_values", "context_stacks",
           "crash_traced", "crash_handler", "kernel_order"]


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr[-5000:]
    return result.stdout


def cross_install(folder, sysroot):
    """Builds only what the scenarios need, and optimises only the libraries."""
    prefix, machine = folder / "prefix", folder / "sysroot.ini"
    machine.write_text(f"""
[binaries]
c = ['{TRIPLET}-gcc', '--sysroot={sysroot}', '{PROTECTION}', '-pipe']
pkgconfig = 'pkg-config'
[properties]
sys_root = '{sysroot}'
pkg_config_libdir = '{sysroot}/usr/lib/{TRIPLET}/pkgconfig'
""")

    def build(name, options, files):
        run("meson", "setup", folder / name, REPOSITORY, f"--prefix={prefix}", "--werror",
            "-Ddebug=false", f"--cross-file={REPOSITORY}/packaging/cross/{TRIPLET}.ini",
            f"--cross-file={machine}", *options)
        run("ninja", "-C", folder / name, *files)
        for file, place in files.items():
            (prefix / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name / file, prefix / place)

    build("libraries", ["-Dtools=disabled"],
          {"src/tracer/libfurrow.so.1.0.0": "lib/libfurrow.so.1",
           "src/crash/linux/libfurrow-crash.so.1.0.0": "lib/libfurrow-crash.so.1"})
    for name in "libfurrow.so", "libfurrow-crash.so":
        (prefix / "lib" / name).symlink_to(f"{name}.1")
    build("tools", ["-Doptimization=0", "-Drelay=disabled", "-Dship=disabled"],
          {"src/cli/furrow": "bin/furrow", "src/daemon/furrowd": "bin/furrowd",
           "src/crash/helper/furrow-crash-helper": "libexec/furrow/furrow-crash-helper"})
    return Install(prefix)


@pytest.mark.timeout(1200)
def test_programs_are_traced_on_aarch64(install, tmp_path):
    if install.sanitized:
        pytest.skip("it makes a build of its own, which has no sanitizers")
    for tool in f"{TRIPLET}-gcc", AARCH64.qemu[0]:
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")
    sysroot = debian_sysroot("arm64", *PACKAGES)
    cross = cross_install(tmp_path, sysroot)
    programs = tmp_path / "programs"
    programs.mkdir()
    for name in SOURCES:
        run(f"{TRIPLET}-gcc", f"--sysroot={sysroot}", PROTECTION, "-O2", "-Wall", "-Wextra",
            "-Werror", "-no-pie", f"-I{REPOSITORY}/include", PROGRAMS / f"{name}.c", "-o",
            programs / name, f"-L{cross.lib}", f"-Wl,-rpath,{cross.lib}",
            "-lfurrow-crash" if name == "crash_handler" else "-lfurrow")
    Guest(cross, tmp_path, programs.iterdir(), AARCH64, sysroot=sysroot).play(SCENARIOS, PRELUDE)
