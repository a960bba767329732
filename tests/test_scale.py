"""Many processes, threads, classes and sessions, under a daemon that has 256 descriptors.

FURROW_SCALE_PROCESSES sets the number of short-lived processes. `pytest -s` shows the figures.
"""

import os
import shutil
import signal
import time

import pytest
from support import READERS, count_events, read_trace, status_of, wait_until
from support.ticks import ROOMY, TINY, Puppet, spans

SHORT_LIVED = int(os.environ.get("FURROW_SCALE_PROCESSES", 3000))
TICKS_EACH = 5
ROUNDS = 5
# Programs leave the first 256 files of the dead to a daemon that may come back.
MAX_LEFT_BEHIND = 400
LONG_ENOUGH = 300 + SHORT_LIVED // 50

pytestmark = pytest.mark.timeout(LONG_ENOUGH)


@pytest.fixture(scope="module")
def crowd(build):
    return build("scale_crowd.c")


def scaled(install, count):
    """Under the sanitizers a process or a thread costs ten times as much."""
    return count // 10 if install.sanitized else count


def start_daemon(sandbox):
    sandbox.start_daemon("prlimit", "--nofile=256:256", "furrowd")


@pytest.fixture
def limited(sandbox):
    start_daemon(sandbox)
    return sandbox


def test_start_reaches_a_thousand_processes(install, limited, crowd):
    count = scaled(install, 1000)
    program = Puppet(limited, crowd, "processes", count)
    wait_until(lambda: len(limited.request("list-events")["processes"]) == count + 1)
    limited.start_session(channel=ROOMY)
    program.end()
    assert spans(limited.finish()) == dict.fromkeys(range(count), range(TICKS_EACH))


def test_more_processes_than_descriptors_have_rings_of_their_own(install, limited, crowd):
    count = scaled(install, 300)
    limited.start_session(channel=(*TINY, "--buffers-pid"))
    Puppet(limited, crowd, "processes", count).end()
    assert spans(limited.finish()) == dict.fromkeys(range(count), range(TICKS_EACH))


def test_two_thousand_threads_write_at_once(install, limited, crowd, write_path):
    count = scaled(install, 2000)
    limited.start_session()
    limited.run(crowd, "threads", count)
    assert spans(limited.finish()) == dict.fromkeys(range(count), range(TICKS_EACH))


def test_ten_thousand_classes_keep_their_names_and_fields(limited, crowd):
    early = Puppet(limited, crowd, "classes", 10000)
    limited.start_session()
    early.end()
    limited.run(crowd, "classes", 10000)
    limited.furrow("destroy")
    expected = [(f"many:e{i}", {f"f{i}": i}) for i in range(10000)] * 2
    for reader in READERS:
        events = read_trace(limited.output, reader).events
        assert [(event.name, event.fields) for event in events] == expected


def test_a_hundred_sessions_each_get_every_event_across_a_killed_daemon(limited, writer):
    def ask(command, name, **fields):
        reply = limited.request(command, session=name, **fields)
        assert "error" not in reply
        return reply

    names = [f"s{number}" for number in range(100)]
    program = Puppet(limited, writer, "-i")
    for name in names:
        ask("create", name, output=str(limited.output / name), snapshot=False)
        ask("enable-channel", name, channel="c", subbuf_size=16384, num_subbuf=2)
        ask("enable-event", name, channel="c", pattern="test:tick")
        ask("start", name)
    program.order(50)
    limited.stop_daemon(signal.SIGKILL)
    start_daemon(limited)
    program.order(50)
    for name in names:
        ask("destroy", name)
        assert spans(read_trace(limited.output / name)) == {0: range(100)}


# Short-lived processes


@pytest.fixture
def machine(make_sandbox):
    """A sandbox whose /dev/shm holds only the run directory."""
    return make_sandbox(shm_size="256m")


def process_files(sandbox):
    return len(os.listdir(sandbox.outside(sandbox.rundir / "processes")))


def bytes_used(sandbox):
    return shutil.disk_usage(sandbox.outside("/dev/shm")).used


def churn(sandbox, crowd, count):
    """Runs this many processes, and returns the most process files that were seen meanwhile."""
    options = sandbox.env["ASAN_OPTIONS"] + ":detect_leaks=0"  # It would outlast each child.
    program = sandbox.spawn(crowd, "churn", count, env={"ASAN_OPTIONS": options})
    most = 0
    while program.poll() is None:
        time.sleep(0.02)  # The rate of sampling.
        most = max(most, process_files(sandbox))
    assert program.returncode == 0
    return most


def footprint(sandbox):
    pid = sandbox.daemon.pid
    with open(f"/proc/{pid}/maps") as maps:
        return {"heap_kib": int(status_of(pid)["RssAnon"].split()[0]),
                "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
                "shared_mappings": sum("/dev/shm" in line for line in maps),
                "run_directory_kib": bytes_used(sandbox) >> 10}


@pytest.mark.parametrize("buffers", ["uid", "pid"])
def test_the_daemon_stays_flat_over_short_lived_processes(install, machine, crowd, buffers):
    each = scaled(install, SHORT_LIVED) // ROUNDS
    if buffers == "pid":  # Each leaves a trace, and babeltrace2 takes minutes over thousands.
        each = min(each // 5, 300)
    start_daemon(machine)
    machine.start_session(channel=(*TINY, "--buffers-pid") if buffers == "pid" else ROOMY)
    rounds = []
    for _ in range(ROUNDS):
        most = churn(machine, crowd, each)
        wait_until(lambda: not process_files(machine), "the files of the dead to go")
        wait_until(lambda: not list(machine.outside(machine.rundir).glob("sessions/*/*-p*")),
                   "the rings of the dead to go")
        chunk = machine.request("rotate")["path"]
        rounds.append(footprint(machine))
        print(f"{each} processes, at most {most} files, then {rounds[-1]}")
        if buffers == "uid":
            assert spans(read_trace(chunk)) == dict.fromkeys(range(each), range(1))
        else:
            assert count_events(chunk) == each
        shutil.rmtree(chunk)

    first, last = rounds[0], rounds[-1]
    assert last["descriptors"] <= first["descriptors"] + 2  # A recorder may be at work.
    assert last["shared_mappings"] <= first["shared_mappings"]
    assert last["run_directory_kib"] <= first["run_directory_kib"] + 64
    if not install.sanitized:  # The address sanitizer holds on to freed memory.
        assert last["heap_kib"] <= first["heap_kib"] + 512


def test_the_run_directory_does_not_fill_without_a_daemon(install, machine, crowd):
    start_daemon(machine)
    machine.stop_daemon()
    most = churn(machine, crowd, scaled(install, SHORT_LIVED))
    print(f"at most {most} files, then {bytes_used(machine) >> 10} KiB")
    assert 0 < most < MAX_LEFT_BEHIND


def test_the_run_directory_does_not_fill_under_a_killed_daemon(install, machine, crowd):
    count = scaled(install, SHORT_LIVED)
    start_daemon(machine)
    machine.start_session(channel=("--subbuf-size=16k", "--num-subbuf=2"))
    machine.stop_daemon(signal.SIGKILL)
    most = churn(machine, crowd, count)
    print(f"at most {most} files, then {bytes_used(machine) >> 10} KiB")
    assert 0 < most < MAX_LEFT_BEHIND

    start_daemon(machine)
    trace = machine.finish()
    assert len(spans(trace)) + trace.discarded == count
    wait_until(lambda: not process_files(machine), "the files of the dead to go")
