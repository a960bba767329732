"""The decoder and the printer give what babeltrace2 prints, byte for byte."""

import os
import subprocess

import pytest

from support.random_ctf import RandomTrace

ROUNDS = 200


def output_of(*command):
    result = subprocess.run(command, capture_output=True, timeout=60,
                            env=os.environ | {"TZ": "XYZ-5:45"})
    assert result.returncode == 0, result.stderr.decode(errors="replace")[-3000:]
    return result.stdout


@pytest.fixture
def compare(install):
    """Checks the trace in a folder, which has this many events."""
    furrow = install.prefix / "bin/furrow"

    def check(folder, count):
        expected = output_of("babeltrace2", folder).split(b"\n")
        assert len(expected) == count + 1
        assert output_of(furrow, "view", folder).split(b"\n") == expected

    return check


@pytest.mark.parametrize("maker, package, buffers", [
    ("tracer", "lttng-ust", "--buffers-uid"),
    ("debian_lttng", "debian-lttng-ust", "--buffers-pid"),
])
def test_recorded_events_print_as_in_babeltrace2(request, build, compare, maker, package, buffers):
    sandbox = request.getfixturevalue(maker)
    program = build("print_values.c", package=package, flags=["-w", "-O0"])
    sandbox.start_session(events="fresh:*", contexts=["vtid", "procname", "ip", "pthread_id"],
                          channel=[buffers, "--subbuf-size=32768", "--num-subbuf=16"])
    sandbox.run("taskset", "--cpu-list", max(os.sched_getaffinity(0)), program, ROUNDS,
                env={"LTTNG_UST_REGISTER_TIMEOUT": -1})
    sandbox.furrow("destroy", "test")
    metadata, = sandbox.output.rglob("metadata")
    compare(metadata.parent, 5 * ROUNDS)


def test_random_types_print_as_in_babeltrace2(compare, tmp_path):
    for seed in range(6):
        RandomTrace(seed).write(tmp_path / str(seed), 300)
        compare(tmp_path / str(seed), 300)
