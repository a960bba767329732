#!/usr/bin/python3
"""Measures how fast `furrow view` and babeltrace2 print the same trace into a pipe."""

import argparse
import hashlib
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(command: list[str], env: dict[str, str]) -> tuple[float, float]:
    """The seconds that passed, and the command's seconds of CPU."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    room = bytearray(1 << 20)
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while os.readv(process.stdout.fileno(), [room]):
            pass
    passed, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        sys.exit(f"{command[0]} failed")
    return passed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def fingerprint(command: list[str], env: dict[str, str]) -> tuple[int, bytes]:
    """The number of lines that it prints, and their hash."""
    lines, digest = 0, hashlib.sha256()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while piece := process.stdout.read(1 << 20):
            lines += piece.count(b"\n")
            digest.update(piece)
    return lines, digest.digest()


def compare(case: str, trace: str, env: dict[str, str], rounds: int) -> None:
    commands = [["furrow", "view", trace], ["babeltrace2", trace]]
    ours, theirs = (fingerprint(command, env) for command in commands)
    if ours != theirs:
        sys.exit(f"{case}: the two print different text")
    runs = [[measure(command, env) for command in commands] for _ in range(rounds)]
    for column, clock in enumerate(("elapsed", "CPU")):
        fast, slow = (ours[0] / statistics.median(run[reader][column] for run in runs)
                      for reader in range(2))
        print(f"{case:5} {clock:8} furrow {fast:11,.0f} events/s, babeltrace2 {slow:8,.0f}: "
              f"{fast / slow:.1f} times")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where furrow is installed")
    parser.add_argument("--events", type=int, default=1_000_000, help="in each trace")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()

    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": home, "FURROW_RUNDIR": f"{home}/run"}
        subprocess.run(["cc", "-O2", Path(__file__).with_name("workload.c"), "-o",
                        f"{home}/workload", f"-I{prefix}/include", f"-L{prefix}/lib",
                        f"-Wl,-rpath,{prefix}/lib", "-lfurrow"], check=True)
        for case in ("ints", "text"):
            subprocess.run(["furrow", "record", "-o", f"{home}/{case}", "--subbuf-size=8M",
                            "--num-subbuf=8", "--", f"{home}/workload", case, "1",
                            str(arguments.events)], env=env, check=True, capture_output=True)
            compare(case, f"{home}/{case}", env, arguments.rounds)


if __name__ == "__main__":
    main()
