"""Commands that record another command: what they add to a call, and what they cost in all."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness import Bench, BenchError, Figures, Series, numbers, timed, warm_memory
from results import Table, versus


@dataclass
class Recorder:
    words: list[object]  # They go before the program's.
    program: Path  # A build of plain.c.
    count: Callable[[], int]  # The calls in the recording.


def compare(bench: Bench, recorders: dict[str, Recorder], output: Path, kind: str,
            calls: int) -> dict[str, Series]:
    """Each recorder writes into `output`."""
    bare, rounds = bench.build("bare", "plain.c"), bench.size(20)

    def record(recorder: Recorder, rounds: int) -> tuple[list[float], float]:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        warm_memory()
        usage = timed(*recorder.words, recorder.program, kind, rounds, calls)
        return list(map(float, usage.output.split())), usage.cpu_seconds * 1e9

    def once(recorder: Recorder) -> Figures:
        untraced = median(numbers(bare, kind, min(rounds, 5), calls))
        _, idle = record(recorder, 0)
        costs, total = record(recorder, rounds)
        if (found := recorder.count()) != rounds * calls:
            raise BenchError(f"{recorder.words[0]} recorded {found} of {rounds * calls} calls")
        size = sum(path.stat().st_size for path in output.rglob("*") if path.is_file())
        return {"added": median(costs) - untraced, "total": (total - idle) / found - untraced,
                "bytes": size / found}

    return bench.in_turns(recorders, once)


def tabulate(peer: str, found: dict[str, Series], target: str = "") -> Table:
    """furrow beside each way to run the peer."""
    ours = found.pop("furrow")
    figures = {"added": "In the program", "total": "With the recorder", "bytes": "Bytes on disk"}
    return Table("ns of CPU added to a call", {
        f"{label}, {way}": versus(peer, theirs[name], ours[name], "" if name == "bytes" else target)
        for way, theirs in found.items() for name, label in figures.items()})
