"""Root's daemon traces every user, and keeps them apart. These tests use real uids."""

import grp
import os
import signal

import pytest
from support import REPOSITORY, read_line, read_trace, wait_until
from support.processes import PATIENCE
from support.ticks import Puppet, spans
from test_drain import BUSY, held, helpers, two_writers

ANN, BEN, MEMBER = 61301, 61302, 61303
GROUP = "daemon"  # Stands in for `tracing`, which need not exist.
SYSTEM = "/dev/shm/furrow"


@pytest.fixture
def machine(make_sandbox):
    """A private /dev/shm in which everybody uses their default run directory."""
    if os.geteuid():
        pytest.skip("needs root, to run as other users")
    sandbox = make_sandbox(shm_size="512m")
    del sandbox.env["FURROW_RUNDIR"]
    sandbox.rundir = sandbox.rundir.parent / "furrow"
    return sandbox


@pytest.fixture
def system(machine):
    machine.start_daemon("furrowd", f"--group={GROUP}")
    return machine


def as_member(sandbox, *arguments, uid=MEMBER, **options):
    return sandbox.run("setpriv", f"--reuid={uid}", f"--regid={uid}",
                       f"--groups={grp.getgrnam(GROUP).gr_gid}", "furrow", *arguments, **options)


def folder_of(sandbox, uid):
    path = sandbox.home / f"home-{uid}"
    path.mkdir()
    os.chown(path, uid, uid)
    return path


def test_every_users_events_go_to_a_trace_of_their_own(machine, writer, write_path):
    machine.env |= {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"} if write_path == "spare" else {}
    early = Puppet(machine, writer, "-i", "-w", 1, uid=ANN)
    machine.start_daemon()
    machine.start_session()
    early.order(100)
    machine.run(writer, "-w", 2, "-n", 200, uid=BEN)
    machine.run(writer, "-w", 3, "-n", 300)
    machine.finish()
    for uid, index in ((ANN, 1), (BEN, 2), (0, 3)):
        trace = read_trace(machine.output / f"ust/uid/{uid}")
        assert spans(trace) == {index: range(100 * index)}


def test_a_user_can_neither_read_nor_spoil_anothers_events(system, writer):
    system.start_session()
    program = Puppet(system, writer, "-i", uid=ANN)
    program.order(10)
    system.furrow("status")
    (session,) = system.outside(SYSTEM).glob("sessions/*")
    folder = f"{SYSTEM}/sessions/{session.name}"
    (rings,) = (f"{folder}/{path.name}" for path in session.glob(f"*-u{ANN}"))
    (process,) = (f"{SYSTEM}/processes/{path.name}"
                  for path in system.outside(SYSTEM).glob("processes/*"))
    (stream, *_) = system.output.rglob("channel0_*")

    for secret in (rings, process, stream):
        assert "denied" in system.run("cat", secret, uid=BEN, status=1).stderr
    for precious in (rings, process, f"{folder}/gate", f"{SYSTEM}/state"):
        system.run("rm", "-f", precious, uid=BEN, status=1)
        system.run("truncate", "-s0", precious, uid=BEN, status=1)
    program.order(10)
    assert spans(system.finish()) == {0: range(20)}


def test_taking_the_name_of_anothers_rings_gains_nothing(system, writer):
    system.start_session()
    system.run(writer, "-w", 1, "-n", 10, uid=BEN)
    (bens,) = system.outside(SYSTEM).glob(f"sessions/*/*-u{BEN}")
    inside = f"{SYSTEM}/sessions/{bens.parent.name}/{bens.name}"
    planted = inside.replace(f"-u{BEN}", f"-u{ANN}")
    system.run("sh", "-c", 'cp "$1" "$2" && chmod 666 "$2"', "-", inside, planted, uid=BEN)
    system.run(writer, "-w", 2, "-n", 10, uid=ANN)
    system.finish()
    assert spans(read_trace(system.output / f"ust/uid/{ANN}")) == {2: range(10)}
    assert set(read_trace(system.output / f"ust/uid/{BEN}").values("writer")) == {1}


def test_a_member_of_the_group_controls_sessions_of_their_own(system, writer):
    system.start_session("roots")
    output = folder_of(system, MEMBER) / "trace"
    as_member(system, "create", "mine", f"--output={output}")
    as_member(system, "enable-event", "-u", "test:*")
    as_member(system, "start")
    system.run(writer, "-n", 10, uid=ANN)
    as_member(system, "rotate")

    assert "roots" not in as_member(system, "list").stdout
    assert "another user" in as_member(system, "destroy", "roots", status=1).stderr
    assert "another user" in as_member(system, "stop", "mine", uid=BEN, status=1).stderr
    assert "mine" in system.furrow("list").stdout
    as_member(system, "destroy")
    assert spans(read_trace(output)) == {0: range(10)}
    assert {path.stat().st_uid for path in output.rglob("*")} == {MEMBER}


def test_others_cannot_reach_roots_daemon(system):
    system.start_session()
    env = {"FURROW_RUNDIR": SYSTEM}
    assert system.furrow("--no-sessiond", "stop", "test", uid=ANN, env=env, status=1).stderr
    assert system.request("describe")["summary"]["active"]


def test_root_writes_nowhere_that_the_owner_could_not(system, writer):
    forbidden = system.home / "forbidden"
    forbidden.mkdir(mode=0o755)
    (forbidden / "ust").mkdir()
    (forbidden / "ust" / "precious").touch()
    home = folder_of(system, MEMBER)
    assert "denied" in as_member(system, "create", "a", f"--output={forbidden}/a", status=1).stderr

    as_member(system, "create", "flight", "--snapshot", f"--output={home}/flight")
    as_member(system, "enable-event", "-u", "test:*")
    as_member(system, "start")
    as_member(system, "snapshot", "record", forbidden, status=1)

    # The output is swapped for a link once it has been checked.
    as_member(system, "create", "b", f"--output={home}/b")
    as_member(system, "enable-event", "-u", "test:*")
    as_member(system, "start")
    (home / "b").rename(home / "moved")
    (home / "b").symlink_to(forbidden)
    os.lchown(home / "b", MEMBER, MEMBER)
    system.run(writer, "-n", 10, uid=ANN)
    assert "denied" in as_member(system, "stop").stderr
    as_member(system, "rotate", status=1)
    as_member(system, "clear", status=None)
    assert sorted(path.name for path in forbidden.rglob("*")) == ["precious", "ust"]


def test_a_users_own_session_and_roots_both_record_a_program(system, writer):
    system.start_session()
    output = folder_of(system, ANN) / "trace"
    system.furrow("record", f"--output={output}", "--", writer, "-n", 10, uid=ANN)
    assert spans(read_trace(output)) == spans(system.finish()) == {0: range(10)}


def test_a_recorders_helper_has_the_rights_of_the_sessions_owner(system, writer):
    output = folder_of(system, MEMBER) / "trace"
    as_member(system, "create", "busy", f"--output={output}")
    as_member(system, "enable-channel", "-u", "-s", "busy", "--subbuf-size=1M", "c")
    as_member(system, "enable-event", "-u", "-s", "busy", "-c", "c", "test:*")
    as_member(system, "start", "busy")
    programs = two_writers(system, writer, uid=MEMBER)

    def busy_helpers():
        with held(system.daemon):
            for program in programs:
                program.order(BUSY)
        return helpers(system.daemon)

    helper, = wait_until(busy_helpers, "a helper")
    assert (helper["Uid"].split()[1], helper["Gid"].split()[1]) == (str(MEMBER),) * 2
    as_member(system, "destroy", "busy")
    assert {path.stat().st_uid for path in output.rglob("*")} == {MEMBER}


def test_stopped_programs_in_many_homes_do_not_keep_roots_daemon_from_starting(machine, build):
    waiter = build(REPOSITORY / "tests/data/waiter.c", flags=["-DTRACED"])
    # A second's wait for each would be longer than start_daemon() waits.
    programs = [machine.spawn(waiter, uid=ANN, env={"LTTNG_HOME": f"/home/{number}"})
                for number in range(PATIENCE + 2)]
    for program in programs:
        assert read_line(program) == "ready"
        program.send_signal(signal.SIGSTOP)
    assert len(list(machine.outside("/dev/shm").glob("furrow-*/processes/*"))) == len(programs)
    machine.start_daemon("furrowd", "--no-kernel")
