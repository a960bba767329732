"""All faults at once, at random instants: each event is still recorded once, or counted.

FURROW_CHAOS_SECONDS and FURROW_CHAOS_SEED choose the length and the seed. The seed fixes the order
of the faults, but not where each finds the programs. `pytest -s` shows the totals.
"""

import errno
import json
import os
import random
import shutil
import signal
import struct
import subprocess
import time
from collections import Counter, defaultdict

import pytest
from support import NO_RSEQ, READERS, count_events, read_trace, status_of
from support.processes import PATIENCE
from support.ticks import ticks

SECONDS = float(os.environ.get("FURROW_CHAOS_SECONDS", 5))
SEED = int(os.environ.get("FURROW_CHAOS_SEED", 1))
LONGEST_PAUSE = 0.04 if SECONDS <= 60 else 0.3  # A long run leaves the machine to others.
SECONDS_BETWEEN_AUDITS = 30
FAMILY = 8  # Writer ids that one chaos_writer and its children use.
MAX_WRITERS = 4
SMALL = ("--subbuf-size=4k", "--num-subbuf=4")
# Both channels get every tick. Each has a folder of its own in a trace.
CHANNELS = ("uid", "pid")


def holds_a_trace(folder):
    """Fails if there are packets that no metadata describes."""
    files = [path for path in folder.rglob("*") if path.is_file() and path.name[0] != "."]
    for path in files:
        assert not path.stat().st_size or path.with_name("metadata").exists(), f"{path} is alone"
    return any(path.name == "metadata" for path in files)


class Chaos:
    def __init__(self, sandbox, writer, scribbler):
        self.sandbox, self.writer, self.scribbler = sandbox, writer, scribbler
        self.dice = random.Random(SEED)
        self.disk = sandbox.outside("/run")  # It holds 4 MiB.
        self.daemon_stopped = False
        self.writers = {}  # By their first id.
        self.next_id = 0
        self.begun = {}  # By writer id, of those that have ended since the last audit.
        self.seen = {channel: defaultdict(set) for channel in CHANNELS}
        self.totals = Counter()
        self.faults = Counter()

        sandbox.start_daemon()
        sandbox.furrow("create", "flight", "--snapshot", "--output=/run/snapshots")
        sandbox.furrow("enable-channel", "-u", "ring", *SMALL)
        sandbox.furrow("enable-event", "-u", "test:tick", "-c", "ring")
        sandbox.furrow("start")
        sandbox.furrow("create", "stream", "--output=/run/trace")
        for name, buffers, events in (("uid", "uid", "test:tick"), ("pid", "pid", "test:tick"),
                                      ("spoiled", "pid", "scribbler:*")):
            sandbox.furrow("enable-channel", "-u", name, f"--buffers-{buffers}", *SMALL)
            sandbox.furrow("enable-event", "-u", events, "-c", name)
        sandbox.furrow("start")

    # Programs

    def spawn(self, *command, env=None):
        # The leak checker cannot bear being stopped, and a scribbler may well crash itself.
        options = self.sandbox.env["ASAN_OPTIONS"] + ":detect_leaks=0:handle_sigbus=0"
        return self.sandbox.spawn(*command, self.dice.getrandbits(31),
                                  env={"ASAN_OPTIONS": options} | (env or {}))

    def ledger(self, first_id):
        return self.sandbox.home / f"ledger-{first_id}"

    def start_writer(self):
        if len(self.writers) == MAX_WRITERS:
            self.end_writer()
        first_id, self.next_id = self.next_id, self.next_id + FAMILY
        self.ledger(first_id).write_bytes(bytes(4096))
        self.writers[first_id] = self.spawn(self.writer, self.ledger(first_id), first_id,
                                            env=self.dice.choice([{}, NO_RSEQ]))

    def signal_writer(self, number):
        if not self.writers:
            return None
        first_id = self.dice.choice(list(self.writers))
        os.killpg(self.writers[first_id].pid, number)
        return first_id

    def end_writer(self, number=signal.SIGCONT):
        if (first_id := self.signal_writer(number)) is None:
            return
        process = self.writers.pop(first_id)
        process.communicate(timeout=PATIENCE)  # Its children hold its output open too.
        assert process.returncode == (-number if number == signal.SIGKILL else 0)
        accounts = self.ledger(first_id).read_bytes()[:16 * FAMILY]
        self.ledger(first_id).unlink()
        for writer, (begun, finished) in enumerate(struct.iter_unpack("QQ", accounts), first_id):
            self.begun[writer] = begun
            self.totals.update(emitted=finished, interrupted=begun - finished)

    def kill_writer(self):
        self.end_writer(signal.SIGKILL)

    def stop_writer(self):
        self.signal_writer(signal.SIGSTOP)

    def continue_writer(self):
        self.signal_writer(signal.SIGCONT)

    def scribble(self):
        process = self.spawn(self.scribbler)
        process.communicate(timeout=PATIENCE)
        assert process.returncode == 0

    # The daemon and its disk

    def revive_daemon(self):
        if not self.sandbox.daemon:
            self.sandbox.start_daemon(stdin=subprocess.DEVNULL)  # Pipes would pile up.
        elif self.daemon_stopped:
            self.sandbox.daemon.send_signal(signal.SIGCONT)
        self.daemon_stopped = False

    def stop_daemon(self):
        if self.sandbox.daemon:
            self.sandbox.daemon.send_signal(signal.SIGSTOP)
            self.daemon_stopped = True

    def kill_daemon(self):
        if self.sandbox.daemon:
            self.sandbox.stop_daemon(signal.SIGKILL)
        if holds_a_trace(current := self.disk / "trace" / "ust"):
            count_events(current)

    def kill_daemon_at_work(self):
        self.revive_daemon()
        command, session = self.dice.choice([("rotate", "stream"), ("snapshot-record", "flight")])
        message = {"version": 1, "command": command, "session": session, "home": "/"}
        with self.sandbox.connect() as connection:
            connection.sendall(json.dumps(message).encode() + b"\n")
            time.sleep(self.dice.uniform(0, 0.002))
            self.kill_daemon()
        self.check_output()

    def fill_disk(self):
        with open(self.disk / "ballast", "ab", buffering=0) as ballast:
            with pytest.raises(OSError) as caught:
                while True:
                    ballast.write(bytes(1 << 20))
            assert caught.value.errno == errno.ENOSPC
            # A little room makes a write fail halfway.
            ballast.truncate(max(0, ballast.tell() - 4096 * self.dice.randrange(4)))

    def free_disk(self):
        (self.disk / "ballast").unlink(missing_ok=True)

    def ask(self, command, session):
        self.revive_daemon()
        reply = self.sandbox.request(command, session=session)
        if "error" in reply:
            assert (self.disk / "ballast").exists() and "No space" in reply["error"]["message"]
        return reply

    def rotate(self):
        self.ask("rotate", "stream")
        self.check_output()

    def snapshot(self):
        reply = self.ask("snapshot-record", "flight")
        found = self.check_snapshots()
        assert "error" in reply or reply["recorded"] == found

    # Checks

    def read(self, folder):
        """The ticks of each writer, and the count of loss."""
        reader = READERS[self.totals["chunks"] % 2]
        if not holds_a_trace(folder):
            return {}, 0
        trace = read_trace(folder, reader)
        return ticks(trace), trace.discarded

    def check_snapshots(self):
        found = 0
        for snapshot in list(self.disk.glob("snapshots/*")):
            found += sum(map(len, self.read(snapshot)[0].values()))
            self.totals["snapshots"] += 1
            shutil.rmtree(snapshot)
        self.totals["in snapshots"] += found
        return found

    def check_chunk(self, chunk):
        for folder in list(chunk.glob("ust/pid/*")):
            if not folder.name.startswith(self.writer.name):
                if holds_a_trace(folder):
                    self.totals["spoiled read"] += count_events(folder)
                shutil.rmtree(folder)
        for channel in CHANNELS:
            found, discarded = self.read(chunk / "ust" / channel)
            self.totals[f"{channel} shown lost"] += discarded
            for writer, seqs in found.items():
                assert self.seen[channel][writer].isdisjoint(seqs), f"{chunk} repeats {writer}"
                self.seen[channel][writer].update(seqs)
                self.totals[f"{channel} read"] += len(seqs)
        self.totals["chunks"] += 1
        shutil.rmtree(chunk)

    def check_output(self):
        self.check_snapshots()
        for chunk in list(self.disk.glob("trace/archives/[0-9]*")):
            self.check_chunk(chunk)

    def audit(self):
        """Lets everything come to rest, and balances the accounts since the start."""
        self.free_disk()
        while self.writers:
            self.end_writer()
        self.rotate()
        summary = self.ask("describe", "stream")["summary"]
        counts = {channel["name"]: channel for channel in summary["channels"]}
        totals = self.totals
        for channel in CHANNELS:
            for writer, seqs in self.seen[channel].items():
                assert max(seqs) < self.begun.get(writer, 0), f"{writer} never wrote {max(seqs)}"
            self.seen[channel].clear()
            count = counts[channel]
            assert count["recorded"] == totals[f"{channel} read"], count
            surplus = count["recorded"] + count["lost"] - totals["emitted"]
            assert 0 <= surplus <= totals["interrupted"], (count, totals)
            assert totals[f"{channel} shown lost"] <= count["lost"], count
            assert not count["lost_by_cause"]["damaged"], count
        # A process that ends while the disk is full has no later packet to show its loss in.
        assert totals["uid shown lost"] == counts["uid"]["lost"]
        self.begun.clear()
        print({name: (count["recorded"], count["lost_by_cause"]) for name, count in counts.items()},
              dict(totals), status_of(self.sandbox.daemon.pid)["VmRSS"],
              f"shm {shutil.disk_usage(self.sandbox.outside('/dev/shm')).used}", flush=True)

    def run(self, seconds):
        weights = {
            self.start_writer: 8, self.end_writer: 1, self.kill_writer: 2, self.stop_writer: 2,
            self.continue_writer: 4, self.scribble: 1, self.revive_daemon: 4, self.stop_daemon: 2,
            self.kill_daemon: 2, self.kill_daemon_at_work: 2, self.fill_disk: 2, self.free_disk: 3,
            self.rotate: 3, self.snapshot: 2,
        }
        deck = [action for action, weight in weights.items() for _ in range(weight)]
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:  # Whole decks, so that a slow machine omits no fault.
            for action in self.dice.sample(deck, len(deck)):
                time.sleep(self.dice.uniform(0, LONGEST_PAUSE))
                action()
                self.faults[action.__name__] += 1


@pytest.mark.timeout(SECONDS + 300)
def test_every_event_is_recorded_once_or_counted_under_all_faults(make_sandbox, build):
    chaos = Chaos(make_sandbox(shm_size="256m"), build("chaos_writer.c"),
                  build("chaos_scribbler.c"))
    began = time.monotonic()
    try:
        while (left := began + SECONDS - time.monotonic()) > 0:
            chaos.run(min(left, SECONDS_BETWEEN_AUDITS))
            chaos.audit()
    finally:
        print(f"seed {SEED}, {time.monotonic() - began:.0f} s", dict(chaos.faults),
              dict(chaos.totals), sep="\n")
    assert chaos.totals["uid read"] and chaos.totals["pid read"]
