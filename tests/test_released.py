"""What earlier releases stored or exported still works. Samples are never made again.

data/formats/version-1.tar.gz has the trace, the ring files and the saved form of one session, in
which a program named `sample` wrote 100 events.
"""

import subprocess
import tarfile

import pytest

from support import read_trace
from support.install import REPOSITORY

DATA = REPOSITORY / "tests/data"
TICKS = [(number, "odd" if number % 2 else "even", "sample") for number in range(100)]


@pytest.fixture(params=sorted(path.name for path in (DATA / "formats").iterdir()))
def samples(request, sandbox):
    with tarfile.open(DATA / "formats" / request.param) as archive:
        archive.extractall(sandbox.home)
    return sandbox.home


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
