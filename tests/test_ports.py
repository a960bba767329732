"""Programs for i386 and for musl, traced by the ordinary daemon."""

import copy
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from support import Builder, read_trace
from support.install import REPOSITORY
from support.ticks import ROOMY, Puppet, spans

I386, MUSL = "i686-linux-gnu-gcc", "musl-gcc"
CROSS_FILE = REPOSITORY / "packaging/cross/i686-linux-gnu.ini"


class Port:
    def __init__(self, install, lib, compiler, directory):
        self.lib, self.compiler, self.bits = lib, compiler, 32 if compiler == I386 else 64
        theirs = copy.copy(install)
        theirs.lib, theirs.lttng = lib, lib / "furrow/lttng"
        self._build = Builder(theirs, directory)

    def build(self, *sources, **options):
        return self._build(*sources, compiler=self.compiler, **options)

    def life(self, static=False):
        return self.build("port_life.c", package="furrow furrow-crash", static=static,
                          flags=["-static"] * static)


def need(install, compiler):
    if install.sanitized:
        pytest.skip("the ports' libraries have no sanitizers, so this would repeat the plain run")
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")


def meson(*arguments, **env):
    result = subprocess.run(["meson", *arguments], env=os.environ | env, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout[-5000:]
    return result.stdout


@pytest.fixture(scope="module")
def i386(install, build):
    need(install, I386)
    if not (install.prefix / "lib32").is_dir():
        pytest.skip("this furrow was built without lib32")
    return Port(install, install.prefix / "lib32", I386, build.directory)


@pytest.fixture(scope="module")
def musl(install, build):
    need(install, MUSL)
    folder = Path(tempfile.mkdtemp(dir=build.directory))
    said = meson("setup", folder / "build", REPOSITORY, f"--prefix={folder}", "-Dwerror=true",
                 CC=MUSL)
    assert "Building the libraries only" in said
    meson("install", "-C", folder / "build")
    # As if it had been installed in the same prefix.
    (folder / "libexec").symlink_to(install.prefix / "libexec")
    return Port(install, folder / "lib", MUSL, build.directory)


@pytest.fixture(params=["i386", "musl"])
def port(request):
    return request.getfixturevalue(request.param)


def function_at(program, base, address):
    return subprocess.check_output(["addr2line", "-fe", program, hex(address - base - 1)],
                                   text=True).split()[0]


def test_a_cross_build_with_no_options_falls_back_to_the_libraries(install, tmp_path):
    need(install, I386)
    said = meson("setup", tmp_path, REPOSITORY, "--cross-file", CROSS_FILE,
                 PKG_CONFIG_LIBDIR=str(tmp_path))
    assert "Building the libraries only" in said
    targets = json.loads((tmp_path / "meson-info/intro-targets.json").read_text())
    assert "furrow" in [each["name"] for each in targets if each["type"] == "shared library"]
    assert not [each for each in targets if each["type"] == "executable"]


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_threads_children_and_signal_handlers_record(tracer, port, linking):
    tracer.start_session(channel=ROOMY, contexts=["vpid", "vtid"])
    counts = tracer.run(port.life(linking == "static"), "live").stdout
    interrupted, handled = map(int, counts.split())
    trace = tracer.finish()
    assert spans(trace) == {0: range(2000), 1: range(2000), 2: range(2000),
                            3: range(interrupted), 9: range(handled)}
    assert len(set(trace.values("vpid"))) == 2 and len(set(trace.values("vtid"))) == 4


def test_a_provider_in_a_plugin_records_from_threads_that_were_there_first(tracer, port):
    tracer.start_session()
    tracer.run(port.build("port_host.c", package=None), port.build("plugin.c", shared=True))
    assert tracer.finish().values("round") == [1, 2]


def test_fields_contexts_and_filters_work_beside_a_native_program(tracer, port, build, reader):
    native = build("port_life.c", package="furrow furrow-crash")
    tracer.start_session(events="lttng_ust_statedump:bin_info",
                         contexts=["vpid", "ip", "pthread_id", "callstack"])
    tracer.furrow("enable-event", "--userspace", "test:sizes", "--filter",
                  'wide < -4294967296 && word < 0 && real == 0.5 && words[1] == -1 && '
                  'text == "te*" && $ctx.pthread_id != 0')
    runs = [(port.life(), port.bits), (native, 64)] * 2
    threads = [int(tracer.run(program, "sizes").stdout) for program, _ in runs]
    trace = tracer.finish(reader=reader)

    bases = {(event["vpid"], event["path"]): event["baddr"]
             for event in trace.named("lttng_ust_statedump:bin_info")}
    events = trace.named("test:sizes")
    for event, (program, bits), thread in zip(events, runs, threads, strict=True):
        lowest = -2**(bits - 1)
        assert [event[name] for name in ("first", "wide", "word", "real", "pointer", "words")] == [
            1, -2**63, lowest, 0.5, 2**bits - 16, [lowest, -1]]
        assert event["pthread_id"] == thread and event["callstack"][0] == event["ip"]
        base = bases[event["vpid"], str(program)]
        callers = [function_at(program, base, address) for address in event["callstack"][1:3]]
        assert "outer" in callers


def test_lttngs_macros_record_what_they_do_natively(tracer, port, build):
    recorded = []
    for name, make in (("port", port.build), ("native", build)):
        tracer.start_session(name)
        tracer.run(make("lttng_calls.c", "lttng_probes.c", package="lttng-ust"))
        tracer.run(make("lttng_messages.c", package="lttng-ust"))
        recorded.append([(event.name, event.fields) for event in tracer.finish(name).events])
    assert recorded[0] == recorded[1] and len(recorded[0]) > 14


def test_a_32_bit_program_built_for_the_real_lttng_records(sandbox, i386, build):
    headers = Path("/usr/include/x86_64-linux-gnu/lttng/tracepoint.h")
    if not headers.exists():
        pytest.skip("needs Debian's liblttng-ust-dev")
    libraries = [i386.lib / f"furrow/lttng/lib/liblttng-ust{name}.so.1" for name in ("", "-common")]
    sources = ("lttng_calls.c", "lttng_probes.c")
    theirs = i386.build(*sources, package=None, libs=libraries, flags=[
        "-w", "-DREAL_LTTNG", f"-idirafter{headers.parents[1]}", "-idirafter/usr/include"])
    recorded = []
    for name, program in (("theirs", theirs), ("ours", build(*sources, package="lttng-ust"))):
        sandbox.furrow("record", f"--output={name}", program)
        events = read_trace(sandbox.home / name).events
        recorded.append([(event.name, event.fields) for event in events
                         if not event.name.startswith("lttng_ust_")])
    assert recorded[0] == recorded[1] and len(recorded[0]) > 10

    sandbox.start_session()
    sandbox.run("sh", "-euc", 'eval "$(furrow lttng-env)"; "$0"', theirs)
    assert {name for name, _ in recorded[0]} <= {event.name for event in sandbox.finish().events}


def test_both_word_sizes_share_spare_rings_and_one_clock(tracer, i386, writer):
    narrow = Puppet(tracer, i386.life(), "serve")
    tracer.start_session(channel=ROOMY)
    wide = Puppet(tracer, writer, "-i", "-w", 1, env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"})
    fast = Puppet(tracer, writer, "-i", "-w", 2)
    for _ in range(30):
        for puppet in (narrow, wide, fast):
            puppet.order(1)
    crowd = [tracer.spawn(program, "-n", 10_000, "-t", 2, "-w", first,
                          env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"})
             for program, first in ((i386.build("writer.c"), 10), (writer, 12))]
    assert [process.wait() for process in crowd] == [0, 0]
    trace = tracer.finish()
    assert trace.values("writer")[:90] == [0, 1, 2] * 30
    assert Counter(map(len, spans(trace).values())) == {30: 3, 10_000: 4}


def test_a_32_bit_program_maps_one_spare_ring_and_not_a_ring_for_each_cpu(tracer, i386):
    tracer.start_session(channel=["--subbuf-size=64M", "--num-subbuf=4", "--buffers-pid"])
    puppet = Puppet(tracer, i386.life(), "serve")
    puppet.order(10)
    mapped = sum(int(end, 16) - int(start, 16) for start, end in re.findall(
        r"^(\w+)-(\w+) .*/sessions/", Path(f"/proc/{puppet.pid}/maps").read_text(), re.M))
    assert 256 < mapped / 2**20 < 270
    puppet.end()
    assert spans(tracer.finish()) == {0: range(10)}


def test_events_for_rings_that_32_bits_cannot_hold_are_counted_with_the_cause(tracer, i386):
    if shutil.disk_usage("/dev/shm").free < os.cpu_count() * 2**31:
        pytest.skip("needs 2 GiB for each CPU in /dev/shm, though it uses none of that")
    tracer.start_session(channel=["--subbuf-size=512M", "--num-subbuf=2", "--buffers-pid"])
    puppet = Puppet(tracer, i386.life(), "serve")
    puppet.order(10)
    stopped = tracer.furrow("stop")
    said = stopped.stdout + stopped.stderr
    assert "32-bit program and could not map a ring of 1024 MiB" in said
    assert tracer.finish().discarded == 10


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_a_crash_is_reported_and_recorded(tracer, port, linking):
    tracer.start_session()
    report = tracer.run(port.life(linking == "static"), "crash", status=-signal.SIGSEGV).stderr
    assert "SIGSEGV (11), address not mapped, at 0x0" in report
    assert re.search(r"#0 \S+ fault.*port_life.c:\d+\n.*#1 \S+ doomed", report), report
    assert "test:tick" in report and "seq = 41" in report
    trace = tracer.finish()
    assert [event.name for event in trace.events] == ["test:tick", "furrow:crash"]


def test_without_the_helper_a_crash_has_addresses_that_symbolize_resolves(sandbox, port):
    report = sandbox.run(port.life(), "crash", status=-signal.SIGSEGV,
                         env={"FURROW_CRASH_HELPER": sandbox.home / "missing"}).stderr
    assert "Only addresses are shown" in report
    # The C library may have no symbols.
    named = sandbox.furrow("symbolize", input=report, status=None).stdout
    assert re.search(r"#0 \S+ fault.*\n.*#1 \S+ doomed", named), named


def test_record_preloads_the_32_bit_helpers_even_behind_a_shell(sandbox, i386):
    program = i386.build("port_host.c", package=None, flags=["-finstrument-functions"])
    result = sandbox.furrow("record", "--functions", "--malloc", "--locks", "--output=trace", "--",
                            "sh", "-c", f"{program} 2>&1")
    assert result.stdout == ""
    trace = read_trace(sandbox.home / "trace")
    assert 4711 in trace.values("size", "lttng_ust_libc:malloc")
    assert len(trace.named("lttng_ust_pthread:pthread_mutex_lock_acq")) >= 2
    assert "call_when_loaded" in sandbox.furrow("report", "trace").stdout


def test_record_reports_the_crash_of_a_32_bit_program_without_libfurrow(sandbox, i386, tmp_path):
    source = tmp_path / "aborts.c"
    source.write_text("#include <stdlib.h>\nint main(void) { abort(); }\n")
    result = sandbox.furrow("record", "--output=trace", "--crash-dir=reports",
                            i386.build(source, package=None), status=128 + signal.SIGABRT)
    assert "aborted by the program itself" in result.stderr and "aborts.c:2" in result.stderr
    assert len(list((sandbox.home / "reports").glob("*.json"))) == 1
    assert len(read_trace(sandbox.home / "trace").named("furrow:crash")) == 1


def test_record_runs_a_musl_program_and_says_what_it_cannot_preload(sandbox, musl):
    program = musl.build("port_host.c", package=None)
    plugin = musl.build("plugin.c", shared=True)
    said = sandbox.furrow("record", "--malloc", "--event=plugin:*", "--output=trace", "--",
                          program, plugin).stderr
    assert "it uses musl" in said
    assert read_trace(sandbox.home / "trace").values("round", "plugin:call") == [1, 2]
    sandbox.furrow("record", "--malloc", "--", "sh", "-c", program)


def test_musls_own_helpers_record(tracer, musl):
    helpers = [str(musl.lib / f"furrow/libfurrow-{name}.so")
               for name in ("functions", "malloc", "locks", "dl")]
    plugin = musl.build("plugin.c", shared=True)
    tracer.start_session()
    # musl has no hooks of its own, so the program is linked with those of the first.
    program = musl.build("port_host.c", package=None, flags=["-finstrument-functions"],
                         libs=[helpers[0], f"-Wl,-rpath,{musl.lib}/furrow"])
    tracer.run(program, plugin, env={"LD_PRELOAD": ":".join(helpers[1:])})
    trace = tracer.finish()
    assert 4711 in trace.values("size", "lttng_ust_libc:malloc")
    assert trace.values("path", "lttng_ust_dl:dlopen") == [str(plugin)]
    assert trace.values("status", "lttng_ust_pthread:pthread_mutex_unlock") == [0, 0]
    assert len(trace.named("lttng_ust_cyg_profile:func_entry")) == 2


def test_doctor_finds_the_ports_library_and_the_running_program(tracer, port):
    tracer.start_session()
    said = tracer.furrow("doctor", port.life()).stdout
    assert f"{port.bits}-bit" in said and f"linked to libfurrow ({port.lib}/" in said
    puppet = Puppet(tracer, port.life(), "serve")
    assert "test:tick" in tracer.furrow("list", "--userspace").stdout
    tracer.furrow("doctor", puppet.pid)
