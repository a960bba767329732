"""What `furrow record --functions` adds to a function call, beside uftrace."""

import re

from harness import Bench, run
from recorders import Recorder, compare, tabulate
from results import Table


def measure(bench: Bench) -> list[Table]:
    output = bench.directory / "trace"
    hooked = bench.build("hooked", "plain.c", "-g", "-finstrument-functions")
    # Only the program's own functions, as furrow records.
    uftrace: list[object] = ["uftrace", "record", "--no-libcall", "--no-event", f"--data={output}"]

    def ours() -> int:
        return sum(function["calls"] for function in bench.report(output)["functions"]
                   if function["name"] == "leaf" and not function["unbalanced"])

    def theirs() -> int:
        report = run("uftrace", "report", f"--data={output}", "--output-fields=call")
        return sum(map(int, re.findall(r"(\d+) +leaf$", report, re.MULTILINE)))

    recorders = {
        "furrow": Recorder([bench.furrow, "record", "--functions", f"--output={output}", "--"],
                           hooked, ours),
        "same binary": Recorder(uftrace, hooked, theirs),
        "uftrace on `-pg`": Recorder(uftrace, bench.build("profiled", "plain.c", "-g", "-pg"),
                                     theirs)}
    return [tabulate("uftrace", compare(bench, recorders, output, "call", 100_000), "> 1")]
