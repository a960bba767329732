"""How entries and exits become calls, on traces made by hand and on a program that jumps."""

import json

import pytest

from support.handmade import by_name, report, write_trace

MS = 10**6
OUTER, INNER = 0x1000, 0x2000


def edges(*steps):
    """A step is (milliseconds, "entry" or "exit", address), and optionally a process."""
    return [(time * MS, f"lttng_ust_cyg_profile:func_{edge}", *(process or [7]), {"addr": address})
            for time, edge, address, *process in steps]


def functions(sandbox, *packets):
    write_trace(sandbox.output, *packets)
    rows = report(sandbox, sandbox.output)["functions"]
    return {int(row["name"].rpartition("0x")[2], 16):
            (row["calls"], row["self_ns"] / MS, row["total_ns"] / MS, row["unbalanced"])
            for row in rows}


def test_recursion_counts_once_in_total_time(sandbox):
    assert functions(sandbox, (0, edges(
        (1, "entry", OUTER), (2, "entry", INNER), (4, "entry", OUTER),
        (8, "exit", OUTER), (9, "exit", INNER), (11, "exit", OUTER)))) == {
        OUTER: (2, 7, 10, 0), INNER: (1, 3, 7, 0)}


def test_threads_have_stacks_of_their_own(sandbox):
    assert functions(sandbox, (0, edges(
        (1, "entry", OUTER, 7), (2, "entry", INNER, 8),
        (4, "exit", OUTER, 7), (9, "exit", INNER, 8)))) == {
        OUTER: (1, 3, 3, 0), INNER: (1, 7, 7, 0)}


def test_hosts_have_threads_of_their_own_though_their_ids_are_the_same(sandbox):
    for host, address, begin, end in (("web1", OUTER, 1, 4), ("web2", INNER, 2, 9)):
        write_trace(sandbox.output / host,
                    (0, edges((begin, "entry", address), (end, "exit", address))), host=host)
    found = report(sandbox, sandbox.output)
    assert [(row["total_ns"] / MS, row["unbalanced"]) for row in found["functions"]] == [
        (7, 0), (3, 0)]
    chrome = json.loads(sandbox.furrow("export", "--format=chrome", sandbox.output).stdout)
    assert [(event["ph"], event["pid"]) for event in chrome["traceEvents"]] == [
        ("B", 7), ("B", 10_000_007), ("E", 7), ("E", 10_000_007)]


def test_a_missing_exit_is_flagged_and_a_missing_entry_makes_no_call(sandbox):
    found = functions(sandbox, (0, edges(
        (1, "exit", INNER), (2, "entry", OUTER), (3, "entry", INNER), (9, "exit", OUTER))))
    assert found == {OUTER: (1, 7, 7, 0), INNER: (1, 0, 0, 1)}


def test_no_call_reaches_across_a_loss(sandbox):
    found = functions(sandbox, (0, edges((1, "entry", OUTER), (2, "entry", INNER))),
                      (50, edges((1000, "exit", INNER), (1001, "exit", OUTER))))
    assert found == {OUTER: (1, 1, 1, 1), INNER: (1, 0, 0, 1)}


def test_jumps_do_not_deepen_the_stack_and_a_child_shares_its_names(sandbox, build, install):
    if install.sanitized:
        pytest.skip("a sanitized libfurrow loads only into sanitized programs")
    program = build("jumper.c", package=None, flags=["-O0", "-finstrument-functions"])
    sandbox.furrow("record", "-o", sandbox.output, "--functions", program)
    found = by_name(report(sandbox, sandbox.output)["functions"])
    assert (found["leap"]["calls"], found["leap"]["unbalanced"]) == (200, 200)
    assert (found["run"]["calls"], found["run"]["unbalanced"]) == (2, 0)
    folded = sandbox.furrow("export", "--format=folded", sandbox.output).stdout
    assert "leap;" not in folded


def test_a_loop_that_is_left_only_by_jumps_has_all_its_calls_counted(sandbox, build, install):
    if install.sanitized:
        pytest.skip("a sanitized libfurrow loads only into sanitized programs")
    program = build("jump_loop.c", package=None, flags=["-O0", "-finstrument-functions"])
    sandbox.furrow("record", "-o", sandbox.output, "--functions", program)
    found = by_name(report(sandbox, sandbox.output)["functions"])
    assert {name: (row["calls"], row["unbalanced"]) for name, row in found.items()} == {
        "main": (1, 0), "leap": (5000, 5000), "descend": (201, 0)}
