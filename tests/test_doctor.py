"""`doctor`. It looks for root's daemon in /dev/shm, so each test has a /dev/shm of its own."""

import json
import os
import random
import shutil
import signal
from pathlib import Path

import pytest

from support import NO_RSEQ, OTHER_UID, REPOSITORY, read_line, status_of, wait_until

WAITER = REPOSITORY / "tests/data/waiter.c"
REAL_LTTNG = {"package": "debian-lttng-ust", "flags": ["-Wl,--no-as-needed"]}


@pytest.fixture
def sandbox(make_sandbox):
    return make_sandbox(shm_size="256m")


@pytest.fixture
def traced(build):
    return build(WAITER, flags=["-DTRACED"])


def doctor(sandbox, *subject, status, **options):
    """The findings by check, each as "verdict: message; remedy"."""
    output = sandbox.furrow("doctor", "--json", *subject, status=status, **options).stdout
    (result,) = json.loads(output)["results"]
    assert result["healthy"] == (status == 0)
    findings = {}
    for each in result["checks"]:
        findings[each["check"]] = findings.get(each["check"], "") + (
            f"{each['verdict']}: {each['message']}; {each['remedy'] or ''}\n")
    return findings


def running(sandbox, *command, **options):
    process = sandbox.spawn(*command, **options)
    assert read_line(process) == "ready"
    return process.pid


def stop(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: status_of(pid)["State"].startswith("T"), "the process to stop")


def test_it_needs_no_daemon_and_leaves_nothing_behind(sandbox):
    findings = doctor(sandbox, status=0)
    # Probes are told of only where the kernel can be traced.
    checks = [check for check in findings if not check.endswith(" probes")]
    assert checks == ["platform", "run directory", "daemon", "root's daemon",
                      "shared memory", "rseq", "clock", "permissions", "perf counters",
                      "kernel tracing", "babeltrace2"]
    assert "FURROW_RUNDIR" in findings["run directory"] and "not running" in findings["daemon"]
    assert len(sandbox.furrow("doctor").stdout.splitlines()) == len(findings)
    assert not list(sandbox.outside("/dev/shm").iterdir())


def test_a_daemon_is_found_and_a_frozen_one_is_a_failure(tracer):
    assert f"process {tracer.daemon.pid}" in doctor(tracer, status=0)["daemon"]
    stop(tracer.daemon.pid)
    assert "SIGCONT" in doctor(tracer, status=1)["daemon"]


def test_a_run_directory_that_cannot_serve_is_a_failure(sandbox):
    sandbox.run("mkdir", "--mode=0777", sandbox.rundir)
    finding = doctor(sandbox, status=1)["run directory"]
    assert "0777" in finding and "written by other users" in finding
    assert "cannot be made" in doctor(
        sandbox, status=1, env={"FURROW_RUNDIR": "/dev/shm/a/b"})["run directory"]


def test_the_default_buffers_that_it_foretells_are_those_of_the_daemon(make_sandbox):
    small = make_sandbox(shm_size="6m")
    finding = doctor(small, status=0)["shared memory"]
    small.start_session()
    (channel,) = small.request("describe")["summary"]["channels"]
    assert finding.startswith("note")
    assert f"{channel['num_subbuf']} x {channel['subbuf_size'] // 1024} KiB" in finding


def test_buffers_keep_within_the_limit_of_a_control_group(sandbox):
    if "0::" not in Path("/proc/self/cgroup").read_text() or os.geteuid():
        pytest.skip("needs root and cgroup v2, to feign a limit")
    sandbox.run("mount", "-t", "tmpfs", "tmpfs", "/sys/fs/cgroup")
    sandbox.outside("/sys/fs/cgroup/memory.max").write_text(f"{4 << 20}\n")
    finding = doctor(sandbox, status=0)["shared memory"]
    assert finding.startswith("note") and "control group, which has 4 MiB" in finding
    sandbox.furrow("create", "--no-output")
    assert "control group has 4 MiB" in sandbox.furrow(
        "enable-channel", "-u", "big", "--subbuf-size=4M", status=1).stderr


def test_full_shared_memory_is_a_failure(make_sandbox):
    assert "too little" in doctor(make_sandbox(shm_size="64k"), status=1)["shared memory"]


def test_drawbacks_are_notes_with_a_remedy(sandbox, install):
    for name in ("env", "nsenter"):  # The sandbox itself runs these.
        (sandbox.home / name).symlink_to(shutil.which(name))
    findings = doctor(sandbox, status=0, env=NO_RSEQ | {"PATH": f"{install.bin}:{sandbox.home}"})
    assert findings["rseq"].startswith("note") and "install" in findings["babeltrace2"]


def test_it_tells_whether_roots_daemon_admits_a_user(sandbox):
    if os.geteuid():
        pytest.skip("needs root, to run root's daemon")
    del sandbox.env["FURROW_RUNDIR"]
    sandbox.rundir = sandbox.rundir.with_name("furrow")
    sandbox.start_daemon()
    findings = doctor(sandbox, status=0, uid=OTHER_UID)
    assert "cannot use it" in findings["root's daemon"] and "tracing" in findings["root's daemon"]
    assert "LTTNG_HOME" in findings["run directory"]


def test_it_follows_a_session_from_missing_to_recording(tracer, traced):
    pid = running(tracer, traced)
    findings = doctor(tracer, pid, status=1)
    assert "no session" in findings["traced"] and "shop:order" in findings["events"]
    tracer.furrow("create", "s")
    for command, reason in [
        ("enable-event -u shop:ordr", "did you mean shop:order"),
        ("enable-event -u shop:* --exclude=shop:order,shop:refund", "excludes"),
        ("enable-event -u shop:order --loglevel=EMERG", "log level"),
        ("enable-event -u shop:order --filter=prize>1", "prize"),
        ("enable-event -u shop:refund", "not started"),
        ("track -u --vpid=1", f"--vpid={pid}"),
        ("disable-channel -u channel0", "channel channel0 is disabled"),
        ("disable-event -u shop:refund", "but is disabled"),
    ]:
        tracer.furrow(*command.split())
        assert reason in doctor(tracer, pid, status=1)["session"], command
    for command in ("enable-channel -u channel0", "enable-event -u shop:refund",
                    f"track -u --vpid={pid}", "start"):
        tracer.furrow(*command.split())
    assert "s records 1 of its events" in doctor(tracer, pid, status=0)["session"]
    stop(pid)
    assert "stopped" in doctor(tracer, pid, status=1)["process"]


def test_a_process_without_libfurrow_is_told_from_one_with_the_real_lttng(sandbox, build):
    plain = running(sandbox, build(WAITER, package=None))
    assert "not loaded libfurrow" in doctor(sandbox, plain, status=1)["tracer"]
    other = running(sandbox, build(WAITER, **REAL_LTTNG))
    assert "real LTTng" in doctor(sandbox, other, status=1)["tracer"]
    assert "no process" in doctor(sandbox, 2**22 + 1, status=1)["process"]


def test_it_names_the_variable_that_leads_to_another_run_directory(make_sandbox, traced):
    sandbox = make_sandbox(shm_size="256m", uid=None if os.geteuid() else OTHER_UID)
    pid = running(sandbox, traced, env={"FURROW_RUNDIR": "/dev/shm/else"})
    assert "FURROW_RUNDIR is /dev/shm/else" in doctor(sandbox, pid, status=1)["follows"]
    for unset, name in (("FURROW_RUNDIR", "LTTNG_HOME"), ("LTTNG_HOME", "HOME")):
        del sandbox.env[unset]
        pid = running(sandbox, traced, env={name: sandbox.output})
        assert f"its {name} is {sandbox.output}" in doctor(sandbox, pid, status=1)["follows"]


def test_it_names_another_user(sandbox, traced):
    pid = running(sandbox, traced, uid=OTHER_UID, env={"FURROW_RUNDIR": None})
    assert f"another user, {OTHER_UID}" in doctor(sandbox, pid, status=1)["follows"]
    assert "another user" in doctor(sandbox, pid, status=1, uid=OTHER_UID + 1)["access"]


def test_it_names_a_mount_namespace_that_lacks_the_run_directory(tracer, make_sandbox, traced):
    if os.geteuid():
        pytest.skip("needs root, to look into another user namespace")
    pid = running(make_sandbox(shm_size="16m"), traced)
    assert "mount namespace" in doctor(tracer, pid, status=1)["follows"]


def test_a_process_without_a_thread_knows_only_earlier_sessions(tracer, traced):
    early = running(tracer, traced, env={"FURROW_THREAD": 0})
    tracer.start_session()
    late = running(tracer, traced, env={"FURROW_THREAD": 0})
    assert "FURROW_THREAD=0" in doctor(tracer, early, status=1)["thread"]
    assert doctor(tracer, late, status=0)["traced"].startswith("ok")


def test_it_names_a_helper_that_is_not_preloaded(tracer, traced):
    tracer.start_session(events="lttng_ust_libc:*")
    assert "record --malloc" in doctor(tracer, running(tracer, traced), status=1)["helper"]


def test_a_process_under_record_is_traced(sandbox, traced):
    process = sandbox.spawn("furrow", "record", "--", "sh", "-c", f"echo $$; exec {traced}")
    pid = read_line(process)
    assert read_line(process) == "ready"
    assert doctor(sandbox, pid, status=0)["traced"].startswith("ok")
    process.communicate("")


def test_it_repeats_what_a_process_file_reports_and_survives_a_damaged_one(tracer, traced):
    pid = running(tracer, traced)
    (path,) = tracer.outside(tracer.rundir / "processes").iterdir()
    with path.open("r+b", buffering=0) as file:
        file.seek(176)
        file.write(b"could not map its rings\0")
        assert "could not map its rings" in doctor(tracer, pid, status=1)["process file"]
        file.seek(512)
        file.write(b"\xff" * 8)
        assert "it has 0" in doctor(tracer, pid, status=1)["events"]


def test_it_finds_libfurrow_however_it_is_linked(sandbox, build, traced):
    assert "linked to libfurrow" in doctor(sandbox, traced, status=0)["tracer"]
    in_path = {"PATH": f"{traced.parent}:{sandbox.env['PATH']}"}
    assert str(traced) in doctor(sandbox, traced.name, status=0, env=in_path)["binary"]
    inside = build(WAITER, flags=["-DTRACED", "-s"], static=True)
    assert "statically" in doctor(sandbox, inside, status=0)["tracer"]

    plugin = build("plugin.c", shared=True)
    host = build(WAITER, package=None, libs=[
        "-Wl,--no-as-needed", f"-L{plugin.parent}", "-lplugin", "-Wl,-rpath,$ORIGIN/lib"])
    assert "libplugin.so" in doctor(sandbox, host, status=1)["libraries"]
    shutil.copy(host, sandbox.home / "host")
    (sandbox.home / "lib").symlink_to(plugin.parent)
    assert "through" in doctor(sandbox, "./host", status=0)["tracer"]


def test_it_agrees_with_the_loader_on_whether_libfurrow_is_found(sandbox, install, traced):
    moved = sandbox.home / "moved"
    rpath = str(install.lib).encode()
    moved.write_bytes(traced.read_bytes().replace(rpath, rpath[:-1] + b"X"))
    moved.chmod(0o755)
    if sandbox.run(moved, status=None).returncode == 0:
        pytest.skip("libfurrow is installed where the loader always looks")
    assert "LD_LIBRARY_PATH" in doctor(sandbox, moved, status=1)["tracer"]
    doctor(sandbox, moved, status=0, env={"LD_LIBRARY_PATH": install.lib})


def test_it_tells_the_kinds_of_program_without_furrows_tracepoints_apart(sandbox, build):
    assert "not linked" in doctor(sandbox, build(WAITER, package=None), status=1)["tracer"]
    assert "not linked" in doctor(sandbox, "env", status=1)["tracer"]
    assert "real LTTng" in doctor(sandbox, build(WAITER, **REAL_LTTNG), status=1)["tracer"]
    sandbox.env["LD_LIBRARY_PATH"] = str(sandbox.install.lttng / "lib")
    assert "it gets furrow's" in doctor(sandbox, build(WAITER, **REAL_LTTNG), status=0)["tracer"]
    del sandbox.env["LD_LIBRARY_PATH"]
    profiled = build(WAITER, package=None, flags=["-finstrument-functions"])
    assert "--functions" in doctor(sandbox, profiled, status=0)["functions"]
    sandbox.run("gcc", "-static", WAITER, "-o", "alone")
    assert "static" in doctor(sandbox, "alone", status=1)["tracer"]


def test_a_setuid_program_is_a_failure_for_those_whom_it_elevates(sandbox, traced):
    path = shutil.copy(traced, sandbox.home / "elevated")
    path.chmod(0o4755)
    assert doctor(sandbox, path, status=0)["privileges"].startswith("note: it is setuid")
    assert doctor(sandbox, path, status=1, uid=OTHER_UID)["privileges"].startswith("fail")


def test_a_script_is_judged_by_its_interpreter_and_is_not_run(sandbox):
    path = sandbox.home / "script"
    path.write_text("#!/usr/bin/env sh\ntouch ran\n")
    path.chmod(0o755)
    assert "its interpreter, sh" in doctor(sandbox, path, status=1)["binary"]
    assert not (sandbox.home / "ran").exists()
    path.write_text(f"#!{path}\n")
    assert "deep" in doctor(sandbox, path, status=1)["binary"]


def test_files_that_are_no_programs_get_a_verdict(sandbox, traced):
    os.mkfifo(sandbox.home / "pipe")
    (sandbox.home / "text").write_text("hello")
    (sandbox.home / "short").write_bytes(traced.read_bytes()[:1000])
    for name, reason in [("pipe", "not a regular file"), ("text", "neither"),
                         ("short", "truncated"), ("absent", "not found"),
                         ("./absent", "No such file")]:
        assert reason in doctor(sandbox, name, status=1)["binary"]

    dice = random.Random(1)
    for _ in range(30):
        data = bytearray(traced.read_bytes())
        for _ in range(12):
            data[dice.randrange(4, 800)] = dice.choice([0, 0x7f, 0xff])
        (sandbox.home / "bent").write_bytes(data)
        assert sandbox.furrow("doctor", "./bent", status=None).returncode in (0, 1)
