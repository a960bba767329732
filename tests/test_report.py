"""`furrow report`: on recorded programs, and on traces made by hand, whose figures are exact."""

import random
import re
import signal

import pytest

from support.handmade import START, by_name, report, write_trace
from support.kernel import needs_kernel


def sections(found):
    return set(found) & {"loss", "functions", "spans", "allocations", "locks", "syscalls",
                         "off_cpu", "crashes"}


@pytest.fixture
def work(build, install):
    if install.sanitized:
        pytest.skip("a sanitized libfurrow loads only into sanitized programs")
    return build("report_work.c", package=None,
                 flags=["-g", "-O0", "-fno-builtin", "-finstrument-functions"])


def test_one_long_call_ranks_above_half_a_million_short_ones(sandbox, work):
    sandbox.furrow("record", "-o", sandbox.output, "--functions", work, "calls")
    found = report(sandbox, sandbox.output)
    assert sections(found) == {"functions"} and not found["caveats"]
    functions = by_name(found["functions"])
    assert {name: row["calls"] for name, row in functions.items()} == {
        "main": 1, "tiny": 500_000, "slow": 1}
    assert functions["slow"]["self_ns"] > 29_900_000
    assert functions["main"]["total_ns"] == pytest.approx(
        sum(row["self_ns"] for row in functions.values()), rel=0.01)
    # The ranking is checked without the times when a busy machine ran something else.
    tiny = functions["tiny"]
    assert tiny["median_ns"] < found["trace"]["overhead_ns"]
    assert tiny["median_ns"] * tiny["calls"] < functions["slow"]["self_ns"]
    assert [row["self_ns"] for row in found["functions"]] == sorted(
        (row["self_ns"] for row in functions.values()), reverse=True)


def test_leaks_locks_and_a_crash_are_found_and_named(sandbox, work):
    sandbox.furrow("record", "-o", sandbox.output, "--functions", "--malloc", "--locks", work,
                   "heap", "lock", "crash", status=128 + signal.SIGABRT)
    found = report(sandbox, sandbox.output)
    assert sections(found) == {"functions", "allocations", "locks", "crashes"}
    sites = {row["site"].split()[0]: (row["blocks"], row["bytes"])
             for row in found["allocations"]["sites"]}
    assert sites["leak"] == (3, 3000) and sites["fail_to_grow"] == (1, 77) and "tidy" not in sites
    assert [row["calls"] for row in found["locks"] if row["name"].startswith("contend")] == [1]
    [crash] = found["crashes"]
    assert crash["signal"] == "SIGABRT" and any(" fall" in line for line in crash["stack"])
    assert by_name(found["functions"])["fall"]["unbalanced"] == 1

    text = sandbox.furrow("report", sandbox.output).stdout
    assert re.search(r"^Crash of .*SIGABRT.*\n  #0 ", text, re.M)
    assert re.search(r"^ +2.9 KiB +3 +3 +\d+  leak \(.*report_work.c:\d+\)", text, re.M)
    assert "fall  [! 1 unbalanced]" in text and "! Unbalanced entries" in text


def test_percentiles_are_as_precise_as_stated_and_errors_have_names(sandbox):
    chance, events, now = random.Random(1), [], 0
    durations = {name: [int(10 ** chance.uniform(*powers)) for _ in range(1000)]
                 for name, powers in {"read": (0, 2), "write": (3, 10)}.items()}
    for name, times in durations.items():
        for time, result in zip(times, [-2, -2, -11, -512, -5000] + [1] * 995):
            events += [(now, f"syscall_entry_{name}", 7, {}),
                       (now + time, f"syscall_exit_{name}", 7, {"ret": result})]
            now += time + 1000
    write_trace(sandbox.output, (0, events), domain="kernel")
    found = report(sandbox, sandbox.output)
    assert [row["name"] for row in found["syscalls"]] == ["write", "read"]
    for row in found["syscalls"]:
        times = sorted(durations[row["name"]])
        assert (row["calls"], row["total_ns"], row["max_ns"]) == (1000, sum(times), times[-1])
        assert row["median_ns"] == pytest.approx(times[499], rel=0.016)
        assert row["p99_ns"] == pytest.approx(times[989], rel=0.016)
        assert sum(count for *_, count in row["histogram"]) == 1000
        assert all(count == sum(low <= time < high for time in times)
                   for low, high, count in row["histogram"])
        assert (row["errors"], row["errors_by_name"]) == (3, {"ENOENT": 2, "EAGAIN": 1})
    assert found["events"][0]["per_second"] == pytest.approx(1000 / (events[-1][0] / 1e9))
    assert "read  (2 ENOENT, 1 EAGAIN)" in sandbox.furrow("report", sandbox.output).stdout


def test_blocks_are_followed_through_every_function_in_each_process(sandbox):
    chance, calls, live = random.Random(2), [], {1: {}, 2: {}}
    for _ in range(20_000):
        pid, size = chance.choice([1, 2]), chance.randrange(1, 100)
        blocks, address, other = live[pid], *(16 * chance.randrange(1, 3000) for _ in "ab")
        if address not in blocks:
            blocks[address] = 2 * size
            calls.append((pid, *chance.choice([
                ("malloc", {"size": 2 * size, "ptr": address}),
                ("calloc", {"nmemb": 2, "size": size, "ptr": address}),
                ("memalign", {"alignment": 16, "size": 2 * size, "ptr": address}),
                ("realloc", {"in_ptr": 0, "size": 2 * size, "ptr": address}),
                ("posix_memalign", {"out_ptr": address, "size": 2 * size, "result": 0})])))
        elif other in blocks:
            calls.append((pid, "realloc", {"in_ptr": address, "size": 1 << 60, "ptr": 0}))
            calls.append((pid, "posix_memalign", {"out_ptr": other, "size": 1, "result": 12}))
            calls.append((pid, *chance.choice([
                ("free", {"ptr": other}), ("realloc", {"in_ptr": other, "size": 0, "ptr": 0})])))
            del blocks[other]
        else:
            calls.append((pid, "realloc", {"in_ptr": address, "size": size, "ptr": other}))
            del blocks[address]
            blocks[other] = size
    write_trace(sandbox.output, (0, [(time, f"lttng_ust_libc:{name}", pid, fields)
                                     for time, (pid, name, fields) in enumerate(calls)]))
    found = report(sandbox, sandbox.output)
    assert {row["pid"]: (row["blocks"], row["bytes"]) for row in found["allocations"]["sites"]} == {
        pid: (len(blocks), sum(blocks.values())) for pid, blocks in live.items()}
    assert found["caveats"] == {"allocations": ["Call sites are unknown without the context 'ip'."]}


def test_loss_is_dated_and_taints_only_the_sections_of_its_own_tracer(sandbox):
    def job(time):
        return [(time, "app:job_begin", 1, {}), (time + 10**6, "app:job_end", 1, {})]

    write_trace(sandbox.output / "ust", (0, job(0)), (5, job(10**9)), (5, job(2 * 10**9)),
                *((6 + i, job((3 + i) * 10**9)) for i in range(300)))
    write_trace(sandbox.output / "kernel", (0, [(5, "syscall_entry_read", 1, {}),
                                                (9, "syscall_exit_read", 1, {"ret": 0})]),
                domain="kernel")
    found = report(sandbox, sandbox.output)
    assert sections(found) == {"loss", "spans", "syscalls"}
    assert set(found["caveats"]) == {"events", "spans"}
    periods = found["loss"]["periods"]
    assert found["loss"]["events"] == sum(period["events"] for period in periods) == 305
    assert periods[0] == {"begin_ns": START + 10**6, "end_ns": START + 10**9 + 10**6,
                          "events": 5, "packets": 0}
    text = sandbox.furrow("report", sandbox.output).stdout
    assert "Lost: 305 events." in text and "Spans, by self time\n  ! Events were lost" in text


def test_names_stay_text_and_options_narrow_the_report(sandbox):
    names = ["a:\x1b[2J%s", "a:\udcff", "a:\u00e9t\u00e9"] + [f"b:{i}" for i in range(20)]
    write_trace(sandbox.output, (0, [(i * 10**9, name, 1, {}) for i, name in enumerate(names)]))
    found = report(sandbox, sandbox.output)
    assert (found["format_version"], sections(found), len(found["events"])) == (1, set(), 23)
    assert {"a:\x1b[2J%s", "a:\\xff", "a:\u00e9t\u00e9"} < set(by_name(found["events"]))
    text = sandbox.furrow("report", sandbox.output).stdout
    assert "a:\\x1b[2J%s\n" in text and "\x1b" not in text and "and 8 more" in text
    assert "more" not in sandbox.furrow("report", "--top=0", sandbox.output).stdout
    assert len(report(sandbox, "--top=2", sandbox.output)["events"]) == 2
    assert report(sandbox, "--begin=+2.5s", "--end=+5.5s", sandbox.output)["trace"]["events"] == 3
    assert "No events" in sandbox.furrow("report", "--begin=+99s", sandbox.output).stdout
    assert "--top" in sandbox.furrow("report", "--top=few", sandbox.output, status=1).stderr
    assert report(sandbox, sandbox.home / "absent", status=1)["errors"]


def test_a_page_comes_with_the_text_and_a_bad_place_for_it_is_an_error(sandbox):
    write_trace(sandbox.output, (0, [(0, "app:job_begin", 1, {}), (9, "app:job_end", 1, {})]))
    page = sandbox.home / "page.html"
    text = sandbox.furrow("report", "--html", page, sandbox.output).stdout
    assert "app:job" in text and str(page) in text and "app:job" in page.read_text()
    refused = sandbox.furrow("report", "--html", page / "below", sandbox.output, status=1)
    assert "page.html" in refused.stderr and not refused.stdout


def test_a_running_session_is_reported_by_name(tracer, writer):
    tracer.start_session()
    tracer.run(writer)
    found = report(tracer, "test")
    assert found["trace"]["events"] == len(tracer.finish().events) > 0


@needs_kernel
def test_a_sleep_is_a_system_call_and_time_off_the_cpu(sandbox):
    sandbox.furrow("record", "-o", sandbox.output, "--kernel", "sleep", "0.05")
    found = report(sandbox, sandbox.output)
    assert by_name(found["syscalls"])["clock_nanosleep"]["max_ns"] >= 50_000_000
    thread = by_name(found["off_cpu"])["sleep"]
    assert thread["sleeping_ns"] > 0
    assert thread["total_ns"] == sum(thread[f"{state}_ns"]
                                     for state in ("preempted", "sleeping", "blocked"))
