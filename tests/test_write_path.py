"""A writer may die or stop at any instruction: this tries every one."""

import os
import platform
import re
import struct
import subprocess
from collections import defaultdict
from typing import NamedTuple

import pytest

from support import NO_RSEQ

WRITE_PATH = re.compile(
    r"(furrow_emit|furrow_emit_words|emit_(words_)?in_full|commit_pieces|write_patiently"
    r"|room_in_next_stride|spare_write|try_rings?|append|copy_record)(\.\w+)*")
KINDS = 8
LETTERS = ("abcdefghijklmnopqrstuvwxyz" * 41)[:1050]
TEXTS = [LETTERS[len(LETTERS) - n:] for n in (0, 3, 5, 9, 40, 1050)]
STRINGS = "".join(f', s{len(text)} = "{text}"' for text in TEXTS)
CLOCK_SOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"


class Writer(NamedTuple):
    id: int
    fate: str
    offset: int
    hit: bool
    completed: int


class Code:
    """The instructions of the write path, and those of each restartable sequence among them."""

    def __init__(self, library):
        def objdump(*options):
            return subprocess.check_output(["objdump", *options, library], text=True)

        self.text = {}
        for function in objdump("-d", "--no-show-raw-insn").split("\n\n"):
            name = re.match(r"[0-9a-f]+ <(.*)>:", function)
            if name and WRITE_PATH.fullmatch(name[1]):
                lines = re.findall(r"^ +([0-9a-f]+):\t(.*)", function, re.MULTILINE)
                self.text |= {int(offset, 16): text for offset, text in lines}

        size, address, place = (int(word, 16) for word in re.search(
            r"__rseq_cs +(\w+) +(\w+) +\w+ +(\w+)", objdump("-h")).groups())
        starts = {int(at, 16): int(to, 16) for at, to in re.findall(
            r"(\w+) R_X86_64_RELATIVE +\*ABS\*\+0x(\w+)", objdump("-R"))}
        data = library.read_bytes()
        self.sequences = []
        for at in range(0, size, 32):
            start = starts[address + at + 8]
            length, = struct.unpack_from("Q", data, place + at + 16)
            self.sequences.append({o for o in self.text if start <= o < start + length})
        assert all(self.sequences), "a sequence lies outside the functions of WRITE_PATH"

    def reads_counter(self, sequence):
        return any(self.text[offset].startswith("rdtsc") for offset in sequence)

    def is_padding(self, sequence):
        return len(sequence) < 10


@pytest.fixture(scope="module")
def code(install):
    if platform.machine() != "x86_64":
        pytest.skip("sets x86-64 breakpoints")
    if install.sanitized:
        pytest.skip("is about the instructions that users run, not the sanitizers'")
    return Code(install.lib / "libfurrow.so")


def start(sandbox):
    sandbox.env["FURROW_ALLOW_BLOCKING"] = "1"  # On a busy machine the daemon falls behind.
    sandbox.furrow("create", "test", f"--output={sandbox.output}")
    for channel in ("bare", "named"):
        sandbox.furrow("enable-channel", "-u", "--subbuf-size=4k", "--num-subbuf=2048",
                       "--blocking-timeout=inf", channel)
        sandbox.furrow("enable-event", "-u", "-c", channel, f"{channel}:*")
        sandbox.furrow("enable-event", "-u", "-c", channel, f"sifted:{channel}", "-f", "seq >= 0")
    sandbox.furrow("add-context", "-u", "-c", "named", "-t", "vtid", "-t", "procname")
    sandbox.furrow("start")


def interrupt(sandbox, build, code, how):
    offsets = "".join(f"{offset:x}\n" for offset in code.text)
    result = sandbox.run(build("ring_interrupt.c"), how, input=offsets, status=None, timeout=240)
    if result.returncode == 77:
        pytest.skip(f"needs ptrace ({result.stderr.strip()})")
    assert result.returncode == 0, result.stderr
    return [Writer(int(w), fate, int(offset, 16), hit == "1", int(completed))
            for w, fate, offset, hit, completed in map(str.split, result.stdout.splitlines())]


def assert_all_events_recorded(sandbox, writers):
    trace = sandbox.finish()
    seqs = defaultdict(list)
    for event in trace.events:
        match = re.search(r"writer = (\d+), seq = (\d+), seal = (\d+)(.*) }$", event.text)
        writer, seq, seal = map(int, match.groups()[:3])
        assert seal == ~(writer * 65599 + seq) % 2**32
        rest = {"pieces": STRINGS, "piece": f', s = "{TEXTS[seq // KINDS % len(TEXTS)]}"'}
        # babeltrace2 may show an earlier string in the place of an empty one.
        if rest.get(event.name.split(":")[1]) != ', s = ""':
            assert match[4] == rest.get(event.name.split(":")[1], "")
        seqs[writer].append(seq)
    assert trace.discarded == 0
    for writer in writers:
        # A killed writer may have published the event that it never returned from.
        count = len(seqs[writer.id])
        assert count - writer.completed in ((0, 1) if writer.fate == "killed" else (0,)), writer
        assert seqs[writer.id] == list(range(count)), writer


def assert_each_was_hit(code, writers, offsets):
    assert len(offsets) > 30
    for fate in ("killed", "resumed"):
        hit = {writer.offset for writer in writers if writer.fate == fate and writer.hit}
        assert not {hex(offset): code.text[offset] for offset in offsets - hit}, fate


def test_a_writer_may_die_or_stop_at_each_instruction_of_the_rseq_path(tracer, build, code):
    if open(CLOCK_SOURCE).read() != "tsc\n":
        pytest.skip("the kernel does not use the cycle counter")
    start(tracer)
    writers = interrupt(tracer, build, code, "breakpoints")
    used = [s for s in code.sequences if code.reads_counter(s) or code.is_padding(s)]
    assert len(used) == len(code.sequences) - 1
    assert_each_was_hit(code, writers, set().union(*used))
    assert_all_events_recorded(tracer, writers)


def test_a_writer_may_die_or_stop_at_each_instruction_without_ticks(make_sandbox, build, code):
    if os.geteuid():
        pytest.skip("needs root, to show the daemon another clock source")
    sandbox = make_sandbox(shm_size="1g")
    (sandbox.home / "clock").write_text("hpet\n")
    sandbox.run("mount", "--bind", sandbox.home / "clock", CLOCK_SOURCE)
    sandbox.start_daemon()
    start(sandbox)
    writers = interrupt(sandbox, build, code, "breakpoints")
    used = [s for s in code.sequences if not code.reads_counter(s)]
    assert_each_was_hit(code, writers, set().union(*used))
    assert_all_events_recorded(sandbox, writers)


def test_a_writer_may_die_or_stop_at_each_instruction_of_the_spare_path(tracer, build, code):
    tracer.env |= NO_RSEQ
    start(tracer)
    path = {writer.offset for writer in interrupt(tracer, build, code, "step")}
    tracer.furrow("destroy")
    tracer.output = tracer.home / "second"
    start(tracer)
    writers = interrupt(tracer, build, code, "breakpoints")
    assert_each_was_hit(code, writers, path)
    assert_all_events_recorded(tracer, writers)


def test_a_single_stepped_call_finishes_through_a_spare_ring(tracer, build, code):
    start(tracer)
    writers = interrupt(tracer, build, code, "step")
    assert writers[0].completed == 2 * KINDS
    assert_all_events_recorded(tracer, writers)
    streams = [path.name for path in tracer.output.rglob("*_[0-9]*")]
    assert streams and all("spare" in name for name in streams)
