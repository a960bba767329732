"""Probes in a program's own code, and what is said of a probe that cannot be."""

import shutil
import signal

import pytest

from support.kernel import ask, needs_kernel, run_tracked

pytestmark = needs_kernel


@pytest.fixture
def target(build):
    return build("probe_target.c", package=None, flags=["-no-pie"])


def tracefs(sandbox, script):
    """What a script prints at the top of tracefs, which is mounted for it alone."""
    enter = 'mount -t tracefs tracefs "$0" 2>/dev/null; cd "$0" && '
    return sandbox.run("unshare", "--mount", "sh", "-c", enter + script,
                       "/sys/kernel/tracing").stdout


def probes_in(sandbox, path):
    return [line for line in tracefs(sandbox, "cat dynamic_events").splitlines()
            if str(path) in line]


@pytest.fixture
def session(tracer):
    if not tracefs(tracer, "ls | grep uprobe_events || true"):
        pytest.skip("needs a kernel with uprobes")
    ask(tracer, "create", session="test", output=str(tracer.output))
    return tracer


def enable(sandbox, name, location, **options):
    return sandbox.furrow("enable-event", "--kernel", f"--userspace-probe={location}", name,
                          **options)


def test_functions_and_markers_of_a_program_are_probed(session, target):
    program = shutil.copy(target, session.home / "shop")
    enable(session, "by_path", f"{program}:probed")
    enable(session, "relative", "elf:./shop:probed")
    enable(session, "on_the_path", "shop:main", env={"PATH": f"{session.env['PATH']}:."})
    enable(session, "twice", f"sdt:{program}:shop:twice")
    enable(session, "guarded", f"sdt:{program}:shop:guarded")
    address, semaphore = run_tracked(session, program).output.split()
    session.run(program)  # Not tracked.
    assert probes_in(session, program)

    trace = session.finish()
    assert trace.values("ip", "by_path") == trace.values("ip", "relative") == [int(address, 16)] * 3
    assert len(trace.named("on_the_path")) == 1
    assert len(trace.named("twice")) == 4 and len(set(trace.values("ip", "twice"))) == 2
    assert semaphore == "1" and len(trace.named("guarded")) == 1
    assert not probes_in(session, program)
    assert session.run(program).stdout.split()[1] == "0"


def test_any_path_is_only_a_path(session, target):
    program = shutil.copy(target, session.home / "a b:0x0 x=%ax #(1)\n-:c")
    enable(session, "odd", str(program).replace(":", r"\:") + ":probed")
    address = int(run_tracked(session, program).output.split()[0], 16)
    assert [(e.name, e.fields) for e in session.finish().events] == [("odd", {"ip": address})] * 3


def test_a_probe_outlives_its_daemon_and_its_neighbour(session, target):
    program = shutil.copy(target, session.home / "shop")
    enable(session, "kept", f"{program}:probed")
    enable(session, "dropped", f"{program}:main")
    run_tracked(session, program)
    session.furrow("disable-event", "--kernel", "dropped")
    session.furrow("stop")
    before = probes_in(session, program)
    session.stop_daemon(signal.SIGKILL)
    session.start_daemon()
    assert probes_in(session, program) == before
    run_tracked(session, program, session="test")

    trace = session.finish()
    assert [event.name for event in trace.events] == ["dropped"] + ["kept"] * 6
    assert not probes_in(session, program)


def test_a_probe_that_cannot_be_is_refused_with_the_cause(session, target):
    (session.home / "text").write_text("#!/bin/sh\n")
    (session.home / "cut").write_bytes(target.read_bytes()[:3000])
    for location, cause in [
        (f"{target}:absent", "defines no function named absent"),
        (f"{target}:printf", "defines no function named printf"),
        (f"{target}:guarded_semaphore", "defines no function named guarded_semaphore"),
        (f"sdt:{target}:shop:absent", "has no SDT probe shop:absent"),
        (f"sdt:{target}:sho:twice", "has no SDT probe sho:twice"),
        (f"{session.home}/text:main", "is not an ELF"),
        (f"{session.home}/cut:main", "/cut"),
        (f"{session.home}/absent:main", "No such file"),
        (f"{session.home}:main", "cannot open"),
        (f"{target}", "PATH:FUNCTION"),
        ("shop:main", "absolute"),
    ]:
        reply = session.request("enable-event", domain="kernel", type="userspace-probe",
                                pattern="name", location=location)
        assert cause in str(reply.get("error")), location
    assert "'*'" in enable(session, "na*", f"{target}:main", status=1).stderr
    assert not probes_in(session, target)


def test_a_kernel_without_kprobes_says_so(session):
    if tracefs(session, "ls | grep kprobe_events || true"):
        pytest.skip("needs a kernel without kprobes")
    for option in ("--probe", "--function"):
        result = session.furrow("enable-event", "--kernel", f"{option}=schedule", "name", status=1)
        assert "CONFIG_KPROBE_EVENTS" in result.stderr
