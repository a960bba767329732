"""Programs that were built against the real LTTng-UST, traced by furrow with no rebuild."""

import os
import re
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support import read_line, read_trace

LGPL = ("-D_LGPL_SOURCE", "-fno-pie", "-no-pie")
STYLES = pytest.mark.parametrize("style", [(), LGPL], ids=["plain", "lgpl"])
FIELDS = ("lttng_calls.c", "lttng_probes.c")
SCENES = ("abi_calls.c", "abi_probes.c")


@pytest.fixture(scope="session")
def stock(build, install):
    """Builds with Debian's headers and libraries."""
    if not shutil.which("lttng-gen-tp", path=os.defpath):
        pytest.skip("needs Debian's liblttng-ust-dev")

    def make(*sources, flags=(), **options):
        # The real library gives its inlined reader a block that is less aligned than it declares.
        flags = ["-O1", "-w", "-DREAL_LTTNG", *install.sanitizer_flags(), "-fno-sanitize=alignment",
                 *flags]
        return build(*sources, package="debian-lttng-ust", flags=flags, **options)

    return make


@pytest.fixture
def tracer(tracer, install):
    tracer.env["LD_LIBRARY_PATH"] = install.lttng / "lib"
    return tracer


def record(tracer, *command, env=None, **session):
    tracer.start_session(**session)
    tracer.run(*command, env=env)
    return tracer.finish()


def printed(sandbox, commands, rules):
    """What babeltrace2 prints, less the time and the CPU."""
    sandbox.furrow("create", "test", f"--output={sandbox.output}")
    for rule in rules:
        sandbox.furrow("enable-event", "--userspace", *rule)
    sandbox.furrow("add-context", "--userspace", "--type=ip", "--type=procname")
    sandbox.furrow("start")
    # The real library leaks, and takes its time on a busy machine.
    env = {"ASAN_OPTIONS": "detect_leaks=0", "LTTNG_UST_REGISTER_TIMEOUT": -1}
    for command in commands:
        sandbox.run(*command, env=env if sandbox.debian else None)
    sandbox.finish()
    text = subprocess.check_output(
        ["babeltrace2", "--no-delta", "--fields=loglevel,emf", sandbox.output], text=True)
    # Only the place within a page is the same in two runs.
    text = re.sub(r"\bip = (\w+)", lambda match: f"ip = {int(match[1], 0) % 4096}", text)
    return [re.sub(r"^\[.*?\] |\{ cpu_id = \d+ \}", "", line) for line in text.splitlines()]


@STYLES
def test_the_trace_reads_the_same_as_lttngs(tracer, debian_lttng, stock, style):
    commands = [[stock(*FIELDS, flags=style)], [stock(*SCENES, flags=style), "oddities"]]
    rules = [["fresh:*,old:*,abi:*,lttng_ust_trace*"]]
    ours = printed(tracer, commands, rules)
    assert len(ours) == 29
    assert ours == printed(debian_lttng, commands, rules)


def test_filters_and_levels_choose_the_same_as_lttngs(tracer, debian_lttng, stock):
    commands = [[stock(*FIELDS)], [stock(*SCENES), "oddities"]]
    rules = [["fresh:scalars", "--filter=hidden == -3 && hidden_float < 0 && network == 0x1020304"],
             ["fresh:text", '--filter=hidden_string == "hel*" && hidden_sequence == "hel"'],
             ["fresh:lists", "--filter=hidden_sequence[2] == 3 && hidden_array[0] == -2"],
             ["fresh:enter", "--filter=hidden > 19"],
             ["abi:tick", '--filter=$ctx.procname == "renamed"'],
             ["lttng_ust_tracef:*", '--filter=msg == "1 and*"'],
             ["lttng_ust_tracelog:*", "--loglevel=TRACE_INFO"]]
    ours = printed(tracer, commands, rules)
    assert len(ours) == 8
    assert ours == printed(debian_lttng, commands, rules)


def test_a_running_program_follows_its_rules(tracer, stock):
    program = tracer.spawn(stock(*SCENES), "prompted")

    def is_enabled():
        print(file=program.stdin, flush=True)
        return read_line(program) == "1"

    assert not is_enabled()
    tracer.start_session(events="abi:tick")
    assert is_enabled()
    tracer.furrow("disable-event", "--userspace", "abi:tick")
    assert not is_enabled()
    assert tracer.finish().values("number") == [1]


@STYLES
def test_a_provider_may_come_and_go_under_a_tracing_thread(tracer, stock, style):
    probes = stock("abi_probes.c", shared=True)
    tracer.start_session(events="abi:tick")
    tracer.furrow("enable-event", "--userspace", "abi:made", "--filter=number == 1")
    tracer.run(stock("abi_calls.c", flags=style), "reloaded", probes)
    assert tracer.finish().values("number") == list(range(20))


def test_a_provider_may_be_preloaded(tracer, stock):
    env = {"LD_PRELOAD": stock("abi_probes.c", shared=True),
           "ASAN_OPTIONS": tracer.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
    assert record(tracer, stock("abi_calls.c"), "forked", env=env).values("number") == [0, 1, 2]


def test_events_nest_in_fields_and_in_signal_handlers(tracer, stock, write_path):
    tracer.start_session(channel=["--subbuf-size=1M", "--num-subbuf=4"])
    handled = int(tracer.run(stock(*SCENES), "interrupted").stdout)
    counts = Counter(tuple(event.fields.values()) for event in tracer.finish().events)
    # A probe evaluates each of its two strings four times.
    assert counts == Counter({("even", "odd", 2): 3000, ("even", "odd", 0): 8 * 3000,
                              ("odd", "even", 3): handled})


def test_a_child_that_dies_inside_a_probe_stops_nothing(tracer, stock):
    trace = record(tracer, stock(*SCENES), "forked", contexts=["vpid"])
    parent, child, again = trace.values("vpid")
    assert trace.values("number") == [0, 1, 2] and parent == again != child


def test_the_executables_last_destructor_is_recorded(tracer, stock):
    assert record(tracer, stock(*SCENES), "late").values("number") == [9]


def test_threads_may_outnumber_the_first_blocks(tracer, stock):
    assert len(record(tracer, stock(*SCENES, flags=LGPL), "threads").events) == 600


def test_an_event_is_recorded_or_counted_and_never_allocates(sandbox, stock):
    program = stock(*SCENES, flags=["-DABI_WIDE_TYPES"])
    # Behind another malloc, the leak checker does not recognise the dynamic linker's blocks.
    sandbox.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    result = sandbox.furrow("record", "-o", sandbox.output, "--malloc", program, "large")
    assert " 2 lost" in result.stderr and "a field that no trace can hold" in result.stderr
    events = read_trace(sandbox.output).events
    first = [event.name for event in events].index("abi:tick")
    _, large, message, precise, mixed, last = events[first:first + 6]
    assert (large["words"], large["after"]) == ([0x7878787878787878] * 33000, 7)
    assert message["msg"] == "x" * 5000 and last["number"] == 1
    assert (precise["n"], mixed["text"], mixed["n"], mixed["after"]) == (0.25, "first", 0.125, 7)


def test_blobs_arrive_and_an_unknown_interface_is_named(tracer, stock):
    program = stock("abi_blobs.c", libs=["-llttng-ust-tracepoint"])
    tracer.start_session()
    assert tracer.run(program, 4).stderr == ""
    assert "later is not traced: its interface has version 5" in tracer.run(program, 5).stderr
    assert [event.fields for event in tracer.finish().events] == [
        {"fixed": [255, 0], "_rest_length": 3, "rest": [1, 0, 2]}]


def test_record_finds_the_libraries_for_a_grandchild(sandbox, stock):
    sandbox.furrow("record", "-o", sandbox.output, "sh", "-c", f"{stock(*SCENES)} forked; true")
    assert read_trace(sandbox.output).values("number") == [0, 1, 2]


def test_record_overrides_an_rpath(sandbox, stock, install):
    folder, = install.flags("debian-lttng-ust", "--variable=libdir")
    program = stock(*SCENES, flags=[f"-Wl,--disable-new-dtags,-rpath,/nowhere:{folder}"])
    sandbox.furrow("record", "-o", sandbox.output, "env", "A=1", program, "forked")
    assert read_trace(sandbox.output).values("number") == [0, 1, 2]


@pytest.mark.parametrize("suffix, functions", [(".so", "cyg-profile"),
                                               (".so.1", "cyg-profile-fast")])
def test_the_preload_names_work_together(tracer, build, suffix, functions):
    names = ["fd", "fork", "dl", functions, "libc-wrapper", "pthread-wrapper"]
    env = {"LD_PRELOAD": " ".join(f"liblttng-ust-{name}{suffix}" for name in names),
           "ASAN_OPTIONS": tracer.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
    program = build("abi_plain.c", package=None, flags=["-finstrument-functions"])
    roomy = shutil.disk_usage("/dev/shm").free > (1 + os.cpu_count()) << 30
    size = "64M" if suffix == ".so" and roomy else "256k"
    tracer.start_session(channel=[f"--subbuf-size={size}", "--num-subbuf=8"],
                         contexts=["vpid", "ip", "procname", "vtid"])
    assert tracer.run(program, env=env).stderr == ""
    tracer.furrow("stop")
    view = tracer.furrow("view")
    assert view.stderr == ""
    for text in (f"{functions.replace('-', '_')}:func_entry", "size = 4711", "size = 4712",
                 "pthread_mutex_lock_acq", "lttng_ust_dl:dlopen", "lttng_ust_lib:unload"):
        assert text in view.stdout


def test_debians_own_helpers_find_what_they_import(tracer, install, stock):
    folder = Path(*install.flags("debian-lttng-ust", "--variable=libdir"))
    names = ["fd", "fork", "dl", "libc-wrapper", "pthread-wrapper", "cyg-profile", "python-agent"]
    helpers = [folder / f"liblttng-ust-{name}.so.1" for name in names]
    for helper in [*filter(Path.exists, helpers), *folder.glob("jni/liblttng-ust-*-jni.so")]:
        listing = tracer.run("ldd", "-r", helper).stdout
        assert str(install.lttng) in listing and "undefined symbol: lttng" not in listing
    env = {"LD_PRELOAD": f"{helpers[0]} {helpers[1]}",
           "ASAN_OPTIONS": tracer.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"}
    assert record(tracer, stock(*SCENES), "forked", env=env).values("number") == [0, 1, 2]


def test_a_program_reads_the_same_clock_as_under_lttng(tracer, debian_lttng, stock):
    program = stock("abi_clock.c")
    *theirs, before = debian_lttng.run(
        program, env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout.splitlines()
    *ours, now = tracer.run(program).stdout.splitlines()
    assert ours == theirs and len(ours) == 4
    assert int(before) < int(now) < time.monotonic_ns()


def test_variables_are_answered(tracer, stock):
    tracer.start_session(events="abi:none")
    tracer.furrow("enable-event", "--userspace", "abi:tick", "--filter=number < 9")
    command = stock(*SCENES), "forked"
    assert tracer.run(*command).stderr == ""
    assert "1 of its 5 events are enabled" in tracer.run(*command,
                                                         env={"LTTNG_UST_DEBUG": 1}).stderr
    assert "has no effect" in tracer.run(*command, env={"LTTNG_UST_CLOCK_PLUGIN": "a.so"}).stderr
