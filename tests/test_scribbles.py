"""Shared memory is damaged as a stray pointer would; src/shm/layout.h has the offsets."""

import os
import random
import signal
import struct
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import OTHER_UID, READERS, cpus, read_trace, status_of, wait_until
from support.ticks import Puppet

BLOCK, BLOCKS = 16 << 10, 4
CHANNEL = (f"--subbuf-size={BLOCK}", f"--num-subbuf={BLOCKS}")
CATALOGUE_SIZE, CATALOGUE_USED, RINGS = 8 << 20, 72, 4352
CPU = cpus()[0]
HEAD = RINGS + 256 * CPU
FRESH = 7  # The writer that comes after the damage.


class Rings:
    def __init__(self, tracer, uid):
        (self.path,) = tracer.rundir.glob(f"sessions/*/*-u{uid}")
        with self.path.open("rb") as file:
            (count,) = struct.unpack_from("I", file.read(24), 20)
        self.catalogue = self.path.stat().st_size - CATALOGUE_SIZE
        self.data = self.catalogue - (count - CPU) * BLOCK * BLOCKS

    def put(self, offset, data):
        with self.path.open("r+b") as file:
            file.seek(offset)
            file.write(data)

    def word(self, offset, value):
        self.put(offset, struct.pack("Q", value))


DAMAGE = {
    "data": lambda rings, dice: rings.put(rings.data + 400, dice.randbytes(2000)),
    "zeroed records": lambda rings, dice: rings.put(rings.data + 400, bytes(400)),
    "zeroed block": lambda rings, dice: rings.put(rings.data, bytes(BLOCK)),
    "head far ahead": lambda rings, dice: rings.word(HEAD, dice.getrandbits(60)),
    "head near its end": lambda rings, dice: rings.word(HEAD, 2**64 - dice.randrange(1, 999)),
    "head back": lambda rings, dice: rings.word(HEAD, 0),
    "control words": lambda rings, dice: rings.put(HEAD, dice.randbytes(256)),
    "header": lambda rings, dice: rings.put(0, dice.randbytes(RINGS)),
    "catalogue": lambda rings, dice: rings.put(rings.catalogue, dice.randbytes(4096)),
    "huge entries": lambda rings, dice: rings.put(
        rings.catalogue, struct.pack("II24x", 1, CATALOGUE_SIZE - 8192) * 128),
    "catalogue count": lambda rings, dice: rings.word(CATALOGUE_USED, dice.getrandbits(64) | 1),
    "cut to nothing": lambda rings, dice: os.truncate(rings.path, 0),
    "cut in the data": lambda rings, dice: os.truncate(rings.path, rings.data + 4096),
    "cut catalogue": lambda rings, dice: os.truncate(rings.path, rings.catalogue),
}


@contextmanager
def held(daemon):
    daemon.send_signal(signal.SIGSTOP)
    wait_until(lambda: all(status_of(f"{daemon.pid}/task/{task}")["State"][0] == "T"
                           for task in os.listdir(f"/proc/{daemon.pid}/task")))
    yield
    daemon.send_signal(signal.SIGCONT)


def damaged(tracer):
    return tracer.request("describe")["summary"]["channels"][0]["lost_by_cause"]["damaged"]


def seqs(trace, writer):
    return [event["seq"] for event in trace.events if f"writer = {writer}," in event.text]


def check_at_rest(daemon):
    def sleeps():
        return all(path.read_text().rpartition(") ")[2][0] == "S"
                   for path in Path(f"/proc/{daemon.pid}/task").glob("*/stat"))

    wait_until(lambda: all(sleeps() for _ in range(5)), "the daemon to rest")


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_counted_and_later_events_are_recorded(tracer, writer, damage):
    tracer.start_session(channel=CHANNEL)
    rings = Rings(tracer, os.geteuid())
    with held(tracer.daemon):
        tracer.run(writer, "-n", 600, "-c", CPU)
        DAMAGE[damage](rings, random.Random(damage))
    assert damaged(tracer)
    # A head that was left between two records finds its step at the next sub-buffer.
    tracer.run(writer, "-n", 500, "-c", CPU)
    before = damaged(tracer)
    tracer.run(writer, "-w", FRESH, "-n", 100, "-c", CPU)
    assert damaged(tracer) == before
    check_at_rest(tracer.daemon)
    for reader in READERS:
        trace = read_trace(tracer.output, reader)
        assert trace.discarded and seqs(trace, FRESH) == list(range(100))


def test_a_flight_recorder_goes_on_after_its_head_was_damaged(tracer, writer):
    tracer.start_session(channel=CHANNEL, snapshot=True)
    Rings(tracer, os.geteuid()).word(HEAD, 2**63 + 64)
    assert damaged(tracer)
    tracer.run(writer, "-w", FRESH, "-n", 100, "-c", CPU)
    tracer.furrow("snapshot", "record")
    assert seqs(read_trace(tracer.output), FRESH) == list(range(100))


def test_a_damaged_process_file_stops_no_command(tracer, writer):
    dice = random.Random(5)
    tracer.start_session(channel=CHANNEL)
    program = Puppet(tracer, writer, "-i", "-w", FRESH)
    program.order(100)
    (path,) = (path for path in tracer.rundir.rglob("?" * 16) if path.is_file())
    whole = path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        for _ in range(40):
            os.pwrite(file.fileno(), whole, 0)
            for _ in range(8):
                os.pwrite(file.fileno(), dice.randbytes(8), dice.randrange(16, len(whole[:900])))
            for command in ("list-events", "describe"):
                assert "error" not in tracer.request(command)
        for size in (600, 100, 0):
            file.truncate(size)
            for command in ("list-events", "describe"):
                assert "error" not in tracer.request(command)
    assert seqs(tracer.finish(), FRESH) == list(range(100))


def test_another_user_loses_nothing_and_the_daemon_does_not_grow(tracer, writer):
    dice = random.Random(5)
    tracer.rundir.parent.chmod(0o755)
    tracer.start_session(channel=CHANNEL)
    tracer.run(writer, "-n", 10, "-c", CPU, uid=OTHER_UID)
    bystander = Puppet(tracer, writer, "-i", "-w", FRESH, uid=OTHER_UID + 1)
    rings = Rings(tracer, OTHER_UID)
    sizes = []
    for _ in range(4):
        for name in dice.sample(sorted(DAMAGE), len(DAMAGE)):
            tracer.run(writer, "-n", 200, "-c", CPU, uid=OTHER_UID, status=None)
            DAMAGE[name](rings, dice)
            bystander.order(10)
            damaged(tracer)
        sizes.append(int(status_of(tracer.daemon.pid)["RssAnon"].split()[0]))
    assert damaged(tracer)
    assert tracer.install.sanitized or sizes[-1] - sizes[0] < 1024
    check_at_rest(tracer.daemon)
    for reader in READERS:
        assert seqs(read_trace(tracer.output, reader), FRESH) == list(range(40 * len(DAMAGE)))
