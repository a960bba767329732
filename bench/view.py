"""How fast `furrow view` and babeltrace2 print the same trace into a pipe."""

import hashlib
from functools import partial

from harness import Bench, BenchError, Figures, run, timed
from results import Table, versus
from tracers import native

CASES = {"ints": "Two integers", "text": "An integer and a string"}


def fingerprint(command: list[object]) -> tuple[int, bytes]:
    """The number of lines that it prints, and their hash."""
    text = run(*command)
    return text.count("\n"), hashlib.sha256(text.encode()).digest()


def once(events: int, command: list[object]) -> Figures:
    return {"rate": events / timed(*command, keep_output=False).seconds / 1e6}


def measure(bench: Bench) -> list[Table]:
    workload, table = native(bench).workload, Table("Millions of events a second")
    for kind, label in bench.chosen(CASES).items():
        trace = bench.directory / kind
        run(bench.furrow, "record", "-o", trace, "--", workload, kind, 1, 1, bench.size(500_000))
        readers: dict[str, list[object]] = {"babeltrace2": ["babeltrace2", trace],
                                            "furrow": [bench.furrow, "view", trace]}
        (events, _), *differing = set(map(fingerprint, readers.values()))
        if differing:
            raise BenchError(f"{kind}: the two print different text")
        theirs, ours = bench.in_turns(readers, partial(once, events)).values()
        table.rows[label] = versus("babeltrace2", theirs["rate"], ours["rate"], more_is_better=True)
    return [table]
