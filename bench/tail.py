#!/usr/bin/python3
"""Measures how long an event takes from its timestamp to a reader of `furrow tail`'s pipe."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

PROGRAM = """
#include <furrow.h>
#include <stdlib.h>
#include <unistd.h>

FURROW_EVENT(bench, tick, FURROW_INT(int, seq));

int main(int count, char **words)
{
    for (int seq = 0; count > 1 && seq < atoi(words[1]); seq++) {
        FURROW_TRACE(bench, tick, seq);
        usleep(7000);
    }
}
"""

SESSIONS = {"to disk": "--output=trace", "flight recorder": "--snapshot",
            "no output": "--no-output"}


def delays(home: Path, env: dict[str, str], option: str, events: int) -> list[float]:
    """In milliseconds."""
    run = partial(subprocess.run, env=env, cwd=home, check=True, capture_output=True)
    run(["furrow", "create", option])
    run(["furrow", "enable-event", "--userspace", "bench:tick"])
    run(["furrow", "start"])
    with subprocess.Popen(["furrow", "tail", "--json"], env=env, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as tail:
        assert tail.stdout and tail.stderr
        try:
            tail.stderr.readline()
            with subprocess.Popen([home / "ticks", str(events)], env=env):
                arrivals = [(tail.stdout.readline(), time.time_ns()) for _ in range(events)]
        finally:
            run(["furrow", "destroy"])
    return sorted((now - json.loads(line)["time_ns"]) / 1e6 for line, now in arrivals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where furrow is installed")
    parser.add_argument("--events", type=int, default=500, help="for each kind of session")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()

    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        env = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": directory,
               "FURROW_RUNDIR": f"{directory}/run"}
        subprocess.run(["cc", "-xc", "-", "-o", home / "ticks", f"-I{prefix}/include",
                        f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lfurrow"],
                       input=PROGRAM, text=True, check=True)
        with subprocess.Popen(["furrowd"], env=env) as daemon:
            try:
                while daemon.poll() is None and not (home / "run/control").exists():
                    time.sleep(0.01)
                for name, option in SESSIONS.items():
                    found = delays(home, env, option, arguments.events)
                    print(f"{name:16} median {statistics.median(found):4.0f} ms, "
                          f"longest {found[-1]:4.0f} ms")
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
