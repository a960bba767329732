"""The reader of traces, seen through `furrow view`. babeltrace2 is the oracle."""

import random
import re
import shutil
import subprocess

import pytest

from support import read_line
from support.made_streams import HEAD, PAGE, Stream, make_folder

UTC = {"TZ": "UTC"}
ROWS = 500


def view(sandbox, *arguments, **options):
    return sandbox.furrow("view", *arguments, env=UTC, **options)


def same_as_babeltrace2(sandbox, *arguments):
    expected = sandbox.run("babeltrace2", *arguments, env=UTC)
    result = view(sandbox, *arguments)
    assert result.stdout.splitlines() == expected.stdout.splitlines() != []
    assert losses(result) == losses(expected)
    return result


def losses(result):
    return re.findall(r"discarded (\d* ?(?:event|packet))s? between (\S+) and (\S+\])",
                      result.stderr)


def without_deltas(text):
    return re.sub(r" \(\+[?\d.]+\)", "", text).splitlines()


@pytest.fixture
def trace(sandbox):
    return sandbox.home / "made"


def test_traces_chunks_and_rings_merge_as_in_babeltrace2_ties_and_ranges_included(sandbox, trace):
    pick = random.Random(1)
    for name, number in [("a", 2), (".b", 1)]:
        chunks = [make_folder(trace / name / chunk, number) for chunk in ("old", "new")]
        (chunks[0] / ".notes").write_text("no stream")
        for place, (instance, stream_class) in enumerate([(2, 0), (0, 1), (1, 0)]):
            stream = Stream(pick, instance, stream_class)
            first = stream.packet(0, lost_events=place) + stream.packets(6)
            (chunks[0] / f"ring{place}_1").write_bytes(first)
            (chunks[0] / f"ring{place}_0").write_bytes(stream.packet(lost_events=7))
            (chunks[1] / f"ring{place}_0").write_bytes(
                stream.packet(lost_packets=place, lost_events=1) + stream.packet(0))
    whole = same_as_babeltrace2(sandbox, trace)
    assert len(losses(whole)) == 20
    for begin, end in [(1900, 2300), (0, 1010), (2450, 9999)]:
        same_as_babeltrace2(sandbox, trace, f"--begin=1700000000.{begin:09}",
                            f"--end=1700000000.{end:09}")

    shutil.copytree(trace / "a", trace / "the same again")
    (trace / "a" / "loop").symlink_to(trace)
    assert view(sandbox, trace).stdout == whole.stdout


def test_a_copy_adds_nothing_though_its_last_packet_takes_no_time(sandbox, trace):
    stream = Stream(random.Random(1), 0)
    data = stream.packets(2)
    stream.random.randrange = lambda *_: 0
    (make_folder(trace / "a", 1) / "stream").write_bytes(data + stream.packet(1))
    alone = view(sandbox, trace).stdout
    shutil.copytree(trace / "a", trace / "b")
    assert view(sandbox, trace).stdout == alone


def test_packets_and_events_may_be_larger_than_what_is_read_at_once(sandbox, trace):
    stream = Stream(random.Random(2), 0)
    (make_folder(trace, 1) / "stream").write_bytes(
        stream.packet(10000, [b"x" * 140000, b"y"]) + stream.packets(2))
    same_as_babeltrace2(sandbox, trace)


def test_many_streams_at_once_need_few_descriptors(sandbox, trace):
    pick = random.Random(3)
    for number in range(30):
        folder = make_folder(trace / str(number), pick.getrandbits(128))
        for instance in range(4):
            stream = Stream(pick, instance)
            (folder / str(instance)).write_bytes(b"".join(stream.packet(5) for _ in range(3)))
    limited = sandbox.run("prlimit", "--nofile=24", "furrow", "view", trace, env=UTC)
    assert limited.stdout == same_as_babeltrace2(sandbox, trace).stdout


def test_traces_that_declare_the_same_share_memory_but_not_their_hosts(sandbox, trace, install):
    classes = "".join(f'event {{ name = "made:unused{number}"; id = {number}; stream_id = 0; '
                      "fields := struct { u64 a; u64 b; }; };" for number in range(2, 100))
    for number in range(300):
        folder = make_folder(trace / str(number), number)
        with open(folder / "metadata", "a") as metadata:
            metadata.write(f'env {{ hostname = "web{number}"; }};{classes}')
        (folder / "stream").write_bytes(Stream(random.Random(5), 0, time=9 * number).packet(1))
    # Apart, the declarations take 40 MB. The sanitizers cannot start under such a limit.
    limit = [] if install.sanitized else ["prlimit", f"--data={16 << 20}"]
    lines = sandbox.run(*limit, "furrow", "view", trace).stdout
    assert re.findall(r" web(\d+) ", lines) == [str(number) for number in range(300)]


def test_damage_costs_only_its_packets_is_named_and_invents_nothing(sandbox, trace):
    pick = random.Random(4)
    path = make_folder(trace, 1) / "stream"
    data = Stream(pick, 0).packets(8)
    path.write_bytes(data)
    whole = without_deltas(view(sandbox, trace).stdout)

    def put(at, part):
        return data[:at] + part + data[at + len(part):]

    # Each with the most events that it may cost.
    for damaged, cost in [
        (put(0, bytes(100)), 200), (put(3 * PAGE, pick.randbytes(2 * PAGE)), 400),
        (put(PAGE + HEAD.size + 14 * 150, b"\x77"), 50), (data[:-PAGE + 1500], 100),
        (put(PAGE + HEAD.size + 14 * 100, bytes(PAGE)), 300), (data + bytes(PAGE), 0),
        (put(2 * PAGE + 32, b"\0\0\0\x7f"), 0), (data + data[:PAGE], 0),
        (data[:PAGE] + b"intruder" + data[PAGE:], 0), (data + data[:30], 0),
    ]:
        path.write_bytes(damaged)
        result = view(sandbox, trace, status=1)
        kept = iter(whole)
        lines = without_deltas(result.stdout)
        assert all(line in kept for line in lines)
        assert len(lines) >= len(whole) - cost
        assert len(re.findall(f"{path} (?:is|are) skipped", result.stderr)) == 1


def test_what_is_not_covered_is_refused_and_the_rest_is_read(sandbox, trace):
    trace.mkdir()
    assert "no trace" in view(sandbox, trace, status=None).stderr
    (make_folder(trace / "new", 1) / "metadata").write_text('\x1e{"type": "preamble"}')
    refused = view(sandbox, trace, status=None)
    assert refused.returncode and "CTF 2" in refused.stderr and "babeltrace2" in refused.stderr

    (make_folder(trace / "old", 2) / "stream").write_bytes(Stream(random.Random(5), 0).packet(9))
    partial = view(sandbox, trace, status=1)
    assert partial.stdout.count("\n") == 9 and "CTF 2" in partial.stderr


def test_files_may_grow_shrink_and_go_while_they_are_read(sandbox, trace):
    stream = Stream(random.Random(6), 0)
    make_folder(trace, 1)
    for name, packets in [("grows", 30), ("goes", 1), ("shrinks", 2), ("stays", 1)]:
        (trace / name).write_bytes(
            b"".join(stream.packet(10, [b"z" * 100000] * (packets > 2)) for _ in range(packets)))
    # Its output is far more than a pipe holds, so it waits within the first file.
    process = sandbox.spawn("furrow", "view", trace, stderr=subprocess.PIPE)
    read_line(process)
    with open(trace / "grows", "ab") as file:
        file.write(b"half a packet")
    (trace / "goes").unlink()
    (trace / "metadata").write_text("replaced")
    with open(trace / "shrinks", "ab") as file:
        file.truncate(PAGE)
    lines, warnings = process.stdout.read().splitlines(), process.stderr.read()
    assert 1 + len(lines) == 30 * 11 + 10 + 10
    assert re.search("goes.*removed", warnings) and re.search("shrinks.*cut short", warnings)
    assert "grows" not in warnings


@pytest.mark.parametrize("maker, package", [("tracer", "lttng-ust"),
                                            ("debian_lttng", "debian-lttng-ust")])
def test_recorded_chunks_of_several_processes_read_as_in_babeltrace2(request, sandbox, build, maker,
                                                                     package):
    tracer = request.getfixturevalue(maker)
    program = build("print_values.c", package=package, flags=["-w", "-O0"])
    # No texts: for an empty string, babeltrace2 2.0 shows an earlier one.
    tracer.start_session(events="fresh:scalars,fresh:lists", contexts=["vpid"],
                         channel=["--subbuf-size=32768", "--num-subbuf=16",
                                  "--tracefile-size=65536"])
    for command in ["rotate", "destroy"]:
        tracer.run(program, ROWS, env={"LTTNG_UST_REGISTER_TIMEOUT": -1})
        tracer.furrow(command, "test")
    lines = same_as_babeltrace2(sandbox, tracer.output).stdout.splitlines()
    assert len(lines) == 2 * 2 * ROWS
    begin, end = (lines[at][1:19] for at in (ROWS, 3 * ROWS))
    # A time of day is on the day of the first event.
    if lines[0][1:19] < begin < end:
        same_as_babeltrace2(sandbox, tracer.output, f"--begin={begin}", f"--end={end}")
