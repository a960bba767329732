"""Contexts, and what else an application works out for itself from the published state."""

import os
import platform
import re
import subprocess

import pytest

from support import read_trace
from support.ticks import Puppet, spans, ticks

NAMESPACES = ("cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts")


@pytest.fixture(scope="module")
def values(build):
    return build("context_values.c")


def functions(program, addresses):
    """The program's own functions among these return addresses."""
    table = subprocess.check_output(["nm", "--print-size", program], text=True)
    symbols = [(int(start, 16), int(size, 16), name)
               for start, size, name in re.findall(r"^(\w+) (\w+) [tT] (\w+)", table, re.M)]
    return [name for address in addresses for start, size, name in symbols
            if start < address <= start + size]


def test_contexts_have_the_values_of_each_thread_and_child(tracer, values, write_path, reader):
    tracer.start_session(events="test:*", contexts=[
        "cpu_id", "vuid", "pthread_id", "vtid", "ip", "vegid", "procname", "vpid",
        *(f"{name}_ns" for name in NAMESPACES)])
    tracer.run(values, "ids")
    trace = tracer.finish(reader=reader)
    assert len(set(trace.values("tid", "test:ids"))) == 3
    for event in trace.named("test:ids"):
        assert [event[c] for c in ("vpid", "vtid", "pthread_id", "cpu_id")] == [
            event[f] for f in ("pid", "tid", "thread", "cpu")]
    assert trace.values("vtid", "test:text") == trace.values("seq", "test:text")
    for event in trace.events:
        assert (event["vuid"], event["vegid"]) == (os.getuid(), os.getegid())
        assert event["procname"] == "context_values" and "ip = 0x" in event.text
        for name in NAMESPACES:
            assert event[f"{name}_ns"] == os.stat(f"/proc/self/ns/{name}").st_ino


@pytest.mark.parametrize("others", [[], ["vtid"], ["vpid", "vtid", "procname"]])
def test_ip_is_the_call_site_beside_any_part_of_the_identity(tracer, build, others):
    program = build("context_values.c", flags=["-no-pie"])
    tracer.start_session(events="test:*", contexts=[*others, "ip"])
    tracer.run(program, "ids")
    trace = tracer.finish()
    assert functions(program, trace.values("ip")) == ["say_ids"] * 6
    assert trace.values("tid", "test:ids") == trace.values("seq", "test:text")
    if others:
        assert trace.values("vtid", "test:ids") == trace.values("tid", "test:ids")


def test_ids_and_namespaces_follow_setuid_and_unshare(tracer, values):
    tracer.start_session(events="test:*", contexts=[
        "uts_ns", "vuid", "veuid", "vsuid", "vgid", "vegid", "vsgid"])
    if os.geteuid() or tracer.run(values, "changes", status=None).returncode == 77:
        pytest.skip("needs root, and the right to make namespaces")
    trace = tracer.finish()
    assert trace.values("uts_ns") == trace.values("uts") and len(set(trace.values("uts"))) == 2
    assert [[event[f"v{kind}{what}"] for what in ("gid", "uid") for kind in ("", "e", "s")]
            for event in trace.events[1:]] == [[0] * 6, [11, 12, 13, 21, 22, 23]]


@pytest.mark.parametrize("name, hint", [
    ("tid", "'vtid'"), ("$app.provider:user", "'$app.provider:user'"), ("procnam", "'procname'"),
    ("perf:cpu:cycles", "'perf:thread:cycles'"), ("perf:thread:raw:110", "rMASK:NAME"),
    ('perf:thread:raw:r1:a"b', "rMASK:NAME")])
def test_a_context_that_applications_lack_is_refused_with_a_hint(tracer, name, hint):
    tracer.furrow("create", "test", "--no-output")
    assert hint in tracer.furrow("add-context", "-u", "-t", name, status=1).stderr


def test_a_context_added_to_a_running_session_is_on_the_later_events(tracer, writer):
    tracer.start_session(events="test:*")
    puppet = Puppet(tracer, writer, "-i")
    puppet.order(2)
    tracer.furrow("add-context", "-u", "-t", "vuid", "-t", "callstack-user")
    puppet.order(2)
    trace = tracer.finish()
    assert spans(trace) == {0: range(4)}
    assert [{"vuid", "callstack"} <= set(event.context) for event in trace.events] == [
        False, False, True, True]


def start_counting(tracer, writer):
    tracer.start_session(events="test:*", contexts=["perf:thread:page-fault"])
    tracer.run(writer, "-n", 1, "-w", 99)
    if "cannot open the counter" in str(tracer.request("describe").get("warnings")):
        pytest.skip("may not open performance counters")


def test_a_counter_survives_the_reuse_of_its_descriptor(tracer, writer, values):
    start_counting(tracer, writer)
    tracer.run(values, "reuse")
    _, first, second, third, fourth = tracer.finish().values("perf_thread_page_fault")
    assert first + 100 <= second <= third <= fourth - 100 < first + 1000


def test_counters_end_with_their_thread_and_stay_out_of_children(tracer, writer, values):
    start_counting(tracer, writer)
    tracer.run(values, "threads")
    assert set(ticks(tracer.finish())) == {*range(52), 99}


def test_a_counter_that_cannot_be_opened_is_reported(tracer, writer):
    tracer.start_session(events="test:*", contexts=["perf:thread:raw:r110:my-event"])
    # With no descriptor to spare, no machine can open it.
    puppet = Puppet(tracer, writer, "-i")
    tracer.run("prlimit", f"--pid={puppet.pid}", "--nofile=3")
    puppet.order(3)
    assert "cannot open the counter perf_thread_raw_r110_my_event" in tracer.furrow("stop").stderr
    assert tracer.finish().values("perf_thread_raw_r110_my_event") == [0, 0, 0]


@pytest.fixture
def stacks(tracer, build):
    """Plays a scenario, and returns the program and the call stack of each event."""
    if platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("furrow unwinds on x86-64 and AArch64 only")

    def play(scenario, reader="babeltrace2", **options):
        program = build("context_stacks.c", flags=["-no-pie"], **options)
        tracer.start_session(events="test:*", contexts=["vtid", "callstack", "ip"])
        tracer.run(program, scenario)
        trace = tracer.finish(reader=reader)
        assert [stack[0] for stack in trace.values("callstack")] == trace.values("ip")
        return program, trace.values("callstack")

    return play


@pytest.mark.parametrize("options", [{}, {"compiler": "clang"}, {"static": True}], ids=str)
def test_a_call_stack_has_every_frame_of_optimised_code(stacks, options):
    program, [stack] = stacks("plain", **options)
    names = [name for name in functions(program, stack) if name != "play"]
    assert names == ["leaf", "aligned", "plain", "main", "_start"]


def test_a_call_stack_leads_out_of_a_signal_handler(stacks, write_path, reader):
    program, [stack] = stacks("signalled", reader)
    names = [name for name in functions(program, stack) if name != "play"]
    assert names == ["leaf", "handler", "signalled", "main", "_start"]


def test_a_deep_call_stack_keeps_its_innermost_frames(stacks):
    program, [stack] = stacks("deep")
    assert len(stack) == 128 and functions(program, stack)[1:] == ["descend"] * 127


def test_a_call_stack_ends_where_the_stack_is_damaged(stacks):
    program, found = stacks("damaged")
    assert [functions(program, stack) for stack in found] == [["leaf", "liar"]] * 3


def test_an_event_is_recorded_once_in_each_channel_with_a_rule_that_accepts_it(
        tracer, writer, write_path):
    tracer.furrow("create", "test", f"--output={tracer.output}")
    rules = {
        "one": [["test:tick", "--filter=seq < 3"], ["test:*", "--filter=seq < 5"],
                ["t*", "--filter=missing == 1"], ["te*", "--exclude=test:tick"]],
        "two": [["test:tick", '--filter=seq == 4 && $ctx.procname == "writer"'],
                ["test:*", f"--filter=seq == 7 && $ctx.vuid == {os.getuid()} && $ctx.ip"],
                ["t*", "--loglevel=EMERG"]]}
    for channel, each in rules.items():
        tracer.furrow("enable-channel", "-u", channel)
        for rule in each:
            tracer.furrow("enable-event", "-u", "-c", channel, *rule)
    tracer.furrow("start")
    tracer.run(writer, "-n", 10)
    assert sorted(tracer.finish().values("seq")) == [0, 1, 2, 3, 4, 4, 7]


def test_a_child_of_a_tracked_process_is_not_tracked(tracer, values):
    puppet = Puppet(tracer, values, "family")
    tracer.start_session(events="test:*")
    tracer.furrow("track", "-u", f"--vpid={puppet.pid}")
    puppet.order(2)
    puppet.end()
    assert spans(tracer.finish()) == {0: range(2)}


def test_a_child_makes_its_own_rings_and_lets_go_of_its_parents(tracer, values):
    tracer.start_session(events="test:*", channel=["--buffers-pid"])
    puppet = Puppet(tracer, values, "family")
    puppet.order(2)

    def rings(maps):
        return {int(line.split()[4]) for line in maps.splitlines()
                if "/sessions/" in line and "/gate" not in line}

    with open(f"/proc/{puppet.pid}/maps") as maps:
        parents = rings(maps.read())
    childs = rings(puppet.end())
    assert parents and childs and not parents & childs
    assert spans(tracer.finish()) == {0: range(2), 1: range(3)}


def test_a_state_dump_goes_only_to_the_session_that_is_due_one(tracer, values):
    end = "lttng_ust_statedump:end"
    first = tracer.start_session("first", events=end, contexts=["vpid"])
    puppet = Puppet(tracer, values, "family")
    second = tracer.start_session("second", events=end, contexts=["vpid"])
    for _ in range(2):
        tracer.furrow("regenerate", "statedump", "--session=second")
    puppet.end()
    tracer.furrow("destroy", "--all")
    for output, dumps in ((first, 1), (second, 3)):
        assert [pid == puppet.pid for pid in read_trace(output).values("vpid")] == [
            *[True] * dumps, False]
