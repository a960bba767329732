"""Situations in which people who trace are often let down, and what must happen in each.

Those about harm to the program are in test_promise_harmless.py, and those about killed and stopped
writers in test_promise_writers.py.
"""

import os
import re
import signal

import pytest
from support import count_events, NO_RSEQ, OTHER_UID, cpus, read_trace, status_of, wait_until
from support.ticks import Puppet, alphabet, spans

UNITS = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30}


def sizes_in(message):
    return [float(number) * UNITS[unit.lower()]
            for number, unit in re.findall(r"([\d.]+) ?([KMG])iB", message)]


def test_buffers_that_do_not_fit_are_refused_with_the_arithmetic(make_sandbox, writer):
    sandbox = make_sandbox(shm_size="200m")
    sandbox.start_daemon()
    sandbox.furrow("create", "test", f"--output={sandbox.output}")
    enable = ["enable-channel", "--userspace", "--num-subbuf=8", "big"]
    refusal = sandbox.furrow(*enable, "--subbuf-size=64M", status=None)
    assert refusal.returncode != 0
    sizes = sizes_in(refusal.stderr)
    assert any(size >= len(cpus()) * 512 * 2**20 for size in sizes), refusal.stderr
    assert any(190 * 2**20 < size <= 200 * 2**20 for size in sizes), refusal.stderr

    sandbox.furrow(*enable, *re.findall(r"--subbuf-size[= ]\w+", refusal.stderr)[-1].split())
    sandbox.furrow("enable-event", "--userspace", "--channel=big", "--all")
    sandbox.furrow("start")
    sandbox.run(writer)
    assert spans(sandbox.finish()) == {0: range(1000)}


@pytest.mark.parametrize("env", [{}, NO_RSEQ],
                         ids=["rseq", "spare"])
def test_default_buffers_shrink_to_fit_a_small_container(make_sandbox, writer, env):
    sandbox = make_sandbox(shm_size=f"{2 * os.cpu_count()}m")
    sandbox.start_daemon()
    sandbox.start_session()
    sandbox.run(writer, env=env)
    assert spans(sandbox.finish()) == {0: range(1000)}


def test_a_brief_program_with_huge_buffers_is_read_straight_after_stop(make_sandbox, writer):
    sandbox = make_sandbox(shm_size="64g")
    two_cpus = ",".join(map(str, cpus()[:2]))
    sandbox.start_daemon("taskset", "--cpu-list", two_cpus, "furrowd")
    sandbox.start_session(channel=("--subbuf-size=64M", "--num-subbuf=2"))
    sandbox.run("taskset", "--cpu-list", two_cpus, writer)
    sandbox.furrow("stop")
    for reader in "babeltrace2", "babeltrace":
        assert spans(read_trace(sandbox.output, reader)) == {0: range(1000)}


def test_a_few_events_reach_the_disk_unasked(tracer, writer, write_path):
    def all_are_there():
        return any(tracer.output.rglob("metadata")) and len(read_trace(tracer.output).events) == 100

    tracer.start_session()
    Puppet(tracer, writer, "-i").order(100)
    wait_until(all_are_there, "the events to be on disk", seconds=2)
    assert spans(read_trace(tracer.output, "babeltrace")) == {0: range(100)}


def test_without_the_thread_a_program_can_enter_a_user_namespace(tracer, build, write_path):
    if tracer.run("unshare", "--user", "true", status=None).returncode:
        pytest.skip("needs user namespaces")
    tracer.start_session()
    tracer.run(build("lifecycle.c"), "unshare", env={"FURROW_THREAD": "0"})
    assert spans(tracer.finish()) == {0: range(100), 1: range(100)}


def test_a_stopped_daemon_delays_no_start_and_no_dlopen(tracer, writer, build, write_path):
    tracer.start_session()
    loader = Puppet(tracer, build("loader.c"), build("plugin.c", shared=True), 0)
    tracer.daemon.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_of(tracer.daemon.pid)["State"].startswith("T"), "the daemon to stop")
    # So many that even a short wait for the daemon in each would run out of patience.
    tracer.run("sh", "-c", 'for id in $(seq 0 39); do "$0" -w $id -n 10 || exit; done', writer)
    loader.order(100)
    loader.end()
    tracer.daemon.send_signal(signal.SIGCONT)
    trace = tracer.finish()
    assert spans(trace) == dict.fromkeys(range(40), range(10))
    assert trace.values("round", "plugin:call") == list(range(100))


def test_an_event_of_600_kb_is_recorded_by_default(tracer, build, write_path):
    tracer.start_session()
    tracer.run(build("sizes.c"), 600000)
    assert tracer.finish(reader="babeltrace").values("text") == [alphabet(0, 600000)]
    assert count_events(tracer.output) == 1


def test_stop_names_an_event_that_cannot_fit(tracer, build, write_path):
    tracer.start_session(channel=("--subbuf-size=64k",))
    tracer.run(build("sizes.c"), 600000)
    result = tracer.furrow("stop")
    said = result.stdout + result.stderr
    assert "test:text" in said and "--subbuf-size" in said
    assert re.search(r"600,?0\d\d", said) or any(595e3 < size < 605e3 for size in sizes_in(said))


def test_a_program_started_before_any_daemon_is_recorded_later(sandbox, writer, write_path):
    program = Puppet(sandbox, writer, "-i")
    program.order(10)
    sandbox.start_daemon()
    sandbox.start_session()
    program.order(100)
    assert spans(sandbox.finish()) == {0: range(10, 110)}


def test_a_program_is_recorded_by_one_daemon_after_another(tracer, writer, write_path):
    program = Puppet(tracer, writer, "-i")
    for number, name in enumerate(("first", "second")):
        tracer.start_session(name)
        program.order(100)
        tracer.stop_daemon()
        assert spans(read_trace(tracer.home / name)) == {0: range(100 * number, 100 * number + 100)}
        tracer.start_daemon()


@pytest.mark.parametrize("output", ["locked", "locked/below", "file", "file/below"])
def test_create_fails_if_the_output_cannot_be_written(make_sandbox, output):
    sandbox = make_sandbox(uid=None if os.geteuid() else OTHER_UID)
    sandbox.start_daemon()
    sandbox.run("sh", "-c", "mkdir -m 555 locked && touch file")
    result = sandbox.furrow("create", "test", f"--output={sandbox.home / output}", status=None)
    assert result.returncode != 0
    assert output.split("/")[0] in result.stderr
    assert "test" not in sandbox.furrow("list").stdout
