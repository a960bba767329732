"""Programs in other namespaces are traced through a run directory that is mounted there."""

import os
import shlex

import pytest

from support import OTHER_UID
from support.ticks import Puppet, spans

ISOLATED = ("unshare", "--pid", "--fork", "--mount-proc")
ROOTLESS = (*ISOLATED, "--user", "--map-root-user")


def need(sandbox, unshare, **options):
    result = sandbox.run(*unshare, "true", status=None, **options)
    if result.returncode:
        pytest.skip(f"needs namespaces ({result.stderr.strip()})")


def contained(sandbox, place, *command):
    """A command that sees the run directory only at `place`, in a /dev/shm of its own."""
    stage = sandbox.home / "stage"
    stage.mkdir(exist_ok=True)
    script = "; ".join(shlex.join(map(str, words)) for words in (
        ["mount", "--bind", sandbox.rundir, stage], ["mount", "-t", "tmpfs", "none", "/dev/shm"],
        ["mkdir", place], ["mount", "-n", "--bind", stage, place], ["exec", *command]))
    return [*ROOTLESS, "sh", "-ec", script]


def test_two_pid_namespaces_share_a_home_and_a_run_directory(tracer, writer, write_path):
    need(tracer, ROOTLESS)
    puppets = [Puppet(tracer, *ROOTLESS, writer, "-i", "-w", id) for id in (1, 2)]
    tracer.start_session(events="test:*", contexts=["vpid", "pid_ns"])
    for puppet in puppets:
        puppet.order(100)
    trace = tracer.finish()
    assert spans(trace) == {1: range(100), 2: range(100)}
    assert set(trace.values("vpid")) == {1} and len(set(trace.values("pid_ns"))) == 2


@pytest.mark.parametrize("uid", [None, OTHER_UID], ids=["same user", "another user"])
@pytest.mark.parametrize("place, variable", [("/dev/shm/furrow", None),
                                             ("/dev/shm/host", "/dev/shm/host")])
def test_a_container_is_traced_once_the_run_directory_is_mounted(
        tracer, writer, place, variable, uid):
    need(tracer, ROOTLESS, uid=uid)
    tracer.start_session(events="test:*", contexts=["vuid"])
    for id in (1, 2):
        tracer.run(*contained(tracer, place, writer, "-n", 100, "-w", id), uid=uid,
                   env={"FURROW_RUNDIR": variable})
    owner = uid or os.geteuid()
    rings = [path for path in tracer.rundir.glob("sessions/*/*-*") if path.stat().st_uid == owner]
    assert {path.stem.partition("-")[2] for path in rings} == {f"u{owner}"}
    trace = tracer.finish()
    assert spans(trace) == {1: range(100), 2: range(100)} and set(trace.values("vuid")) == {0}


def test_a_container_distrusts_an_outsider_who_took_the_default_name(make_sandbox, writer):
    sandbox = make_sandbox(shm_size="16m")
    need(sandbox, ROOTLESS, uid=OTHER_UID)
    sandbox.run("sh", "-ec", "mkdir -m 755 /dev/shm/furrow; "
                "mkdir -m 1777 /dev/shm/furrow/processes", uid=OTHER_UID + 1)
    Puppet(sandbox, *ROOTLESS, writer, "-i", uid=OTHER_UID, env={"FURROW_RUNDIR": None})
    assert not list(sandbox.outside("/dev/shm/furrow/processes").iterdir())


def test_a_daemon_runs_in_a_user_namespace_that_lacks_its_group(sandbox):
    inside = ["unshare", "--user", "--map-root-user"]
    need(sandbox, inside)
    sandbox.start_daemon(*inside, "furrowd", "--group=daemon")
    assert (sandbox.rundir / "control").stat().st_mode & 0o777 == 0o600
