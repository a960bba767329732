"""What earlier releases stored or exported still works. Samples are never made again.

The archives are in data/formats. In the first three, a program named `sample` wrote 100 events.

version-1          The trace, the ring files and the saved form of one session.
killed-daemon-1    Root's run directory and trace, in /dev/shm. The daemon had a trigger, and was
                   killed after it had written out 50 events.
spool-and-relay-1  Root's home and a relay's output, in /dev/shm. The relay was killed after 50
                   events; then the session was destroyed, and the daemon ended.
crash-report-1     The JSON report of a stripped program, and that program's debug file.
"""

import json
import os
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest

from support import read_trace, wait_until
from support.install import REPOSITORY

DATA = REPOSITORY / "tests/data"
TICKS = [(number, "odd" if number % 2 else "even", "sample") for number in range(100)]
SAMPLE_BOOT = b"01234567-89ab-4cde-8f01-23456789abcd"


def unpack(name, folder):
    with tarfile.open(DATA / "formats" / f"{name}.tar.gz") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(params=["version-1"])
def samples(request, sandbox):
    return unpack(request.param, sandbox.home)


@pytest.fixture
def machine(make_sandbox):
    """A Sandbox in which the paths and the port that the samples name are free."""
    if os.geteuid():
        pytest.skip("needs root, who owns the sample's session")
    return make_sandbox(shm_size="128m")


def ticks(folder):
    return [(event["number"], event["text"], event["procname"])
            for event in read_trace(folder).events]


def test_a_trace_prints_whole(sandbox, samples):
    assert ticks(samples / "trace") == TICKS
    assert sandbox.furrow("view", "trace").stdout == sandbox.run("babeltrace2", "trace").stdout


def test_ring_files_are_recovered_whole(sandbox, samples):
    sandbox.furrow("recover", "--output=rescued", samples / "rings")
    assert ticks(samples / "rescued") == TICKS


def test_a_saved_session_loads_whole(tracer, samples):
    tracer.furrow("load", "--input-path=saved", f"--override-url=file://{tracer.output}")
    channel, = tracer.request("describe", session="sample")["summary"]["channels"]
    assert (channel["name"], channel["subbuf_size"], channel["num_subbuf"]) == ("small", 4096, 4)
    assert channel["contexts"] == ["procname"]
    assert [(rule["pattern"], rule["filter"]) for rule in channel["rules"]] == [
        ("sample:*", "number >= 0")]


def interrupt_a_helper(shm):
    """Adds packets that were not committed, and version 1 of the undo logs, which say so."""
    stream, = shm.glob("trace/**/small_*")
    stored, = shm.glob("run/sessions/*/daemon/session.json")
    packets = stream.read_bytes()
    stream.write_bytes(2 * packets)
    entry = struct.pack("<Q", len(packets)) + f"/dev/shm/{stream.relative_to(shm)}\0".encode()
    logs = [struct.pack("<I32768s", len(log), log) for log in [b"", entry, *5 * [b""]]]
    stored.with_name("undo").write_bytes(struct.pack("<4sI", b"FrUn", 1) + b"".join(logs))


@pytest.mark.parametrize("among_helpers", [False, True])
def test_a_killed_daemon_is_adopted_whole(machine, among_helpers):
    shm = unpack("killed-daemon-1", machine.outside("/dev/shm"))
    if among_helpers:
        interrupt_a_helper(shm)
    # A daemon adopts only what was left since the machine started.
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    for journal in shm.glob("run/sessions/*/daemon/journal"):
        journal.write_bytes(journal.read_bytes().replace(SAMPLE_BOOT, boot))
    machine.start_daemon()
    trigger, = machine.request("list-triggers")["triggers"]
    assert (trigger["name"], trigger["condition"]["pattern"]) == ("watcher", "sample:rare")
    summary = machine.request("destroy", home="/dev/shm/home")["summary"]
    assert (summary["name"], summary["recorded"], summary["lost"]) == ("sample", 100, 0)
    channel, = summary["channels"]
    assert (channel["name"], channel["contexts"]) == ("small", ["procname"])
    assert [rule["filter"] for rule in channel["rules"]] == ["number >= 0"]
    machine.run("cp", "--recursive", "/dev/shm/trace", machine.output)
    assert ticks(machine.output) == TICKS


def test_a_spool_is_sent_on_from_where_the_relay_had_come(machine, make_relay):
    shm = unpack("spool-and-relay-1", machine.outside("/dev/shm"))
    relay = make_relay(inside=machine)
    relay.ports = [5342, 5343, 5344]
    machine.run("mv", "/dev/shm/relay", relay.output)
    folder, = relay.output.glob("sample/*")
    assert ticks(folder) == TICKS[:50]
    relay.start()
    machine.start_daemon(env={"LTTNG_HOME": "/dev/shm/home"})
    wait_until(lambda: not os.listdir(shm / "home/.furrow/spool"), "the spool to be sent")
    assert list(relay.output.glob("sample/*")) == [folder]
    assert ticks(folder) == TICKS


def test_a_crash_report_is_symbolized_whole(sandbox):
    report = json.loads((unpack("crash-report-1", sandbox.home) / "report.json").read_text())
    # The status tells whether this machine has debug data for the sample's C library.
    resolved = json.loads(
        sandbox.furrow("symbolize", "--debug-dir=debug", "report.json", status=None).stdout)
    before, after = (each["threads"][0].pop("frames") for each in (report, resolved))
    assert [(frame["function"], frame["line"]) for frame in after[:3]] == [
        ("inner", 3), ("outer", 8), ("main", 13)]
    assert [frame["address"] for frame in after[1:]] == [frame["address"] for frame in before]
    assert resolved == report


def test_the_libraries_export_what_is_listed(install):
    if install.sanitized:
        pytest.skip("the sanitizers add symbols of their own")
    found = []
    for library in sorted(install.lib.rglob("*.so*")):
        if not library.is_symlink() and library.read_bytes().startswith(b"\x7fELF"):
            table = subprocess.check_output(["nm", "--dynamic", "--defined-only", library],
                                            text=True, stderr=subprocess.DEVNULL)
            found += [f"{library.name} {name}" for _, kind, name
                      in map(str.split, table.splitlines()) if kind != "A"]
    assert sorted(found) == (DATA / "exported-symbols.txt").read_text().splitlines()
