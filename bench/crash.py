#!/usr/bin/python3
"""Measures the time from a program's fault until it has ended, with its report printed."""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAM = """
#include <furrow/crash.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static volatile int sink;

static void *idle(void *unused)
{
    pause();
    return unused;
}

__attribute__((noinline)) static void descend(long depth)
{
    if (depth)
        descend(depth - 1);
    else
        *(volatile int *)(long)sink = 1;
    sink++;
}

int main(int count, char **words)
{
    struct timespec now;
    pthread_t thread;

    if (count != 3 || furrow_crash_install(NULL))
        return 1;
    for (int left = atoi(words[1]); left > 1; left--)
        pthread_create(&thread, NULL, idle, NULL);
    clock_gettime(CLOCK_MONOTONIC, &now);
    dprintf(1, "%ld%09ld", now.tv_sec, now.tv_nsec);
    descend(atol(words[2]));
}
"""

# Threads, and the depth of the crashed one.
CASES = {"1 thread": (1, 10), "8 threads": (8, 10), "stack overflow": (1, 10**9),
         "2000 threads": (2000, 10)}


def milliseconds(program: Path, threads: int, depth: int) -> float:
    result = subprocess.run([program, str(threads), str(depth)], capture_output=True, text=True,
                            env=os.environ | {"FURROW_CRASH_DIR": str(program.parent)})
    ended = time.monotonic_ns()
    if result.stderr.count("\nThread ") != threads or "JSON report: /" not in result.stderr:
        raise SystemExit(f"the report is not whole:\n{result.stderr[-2000:]}")
    return (ended - int(result.stdout)) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where furrow is installed")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    prefix = options.prefix.resolve()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "crash.c"), Path(folder, "crash")
        source.write_text(PROGRAM)
        subprocess.run(["cc", "-O2", "-g", "-pthread", source, "-o", program, f"-I{prefix}/include",
                        f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lfurrow-crash"],
                       check=True)
        for name, case in CASES.items():
            times = [milliseconds(program, *case) for _ in range(options.rounds)]
            print(f"{name:16} median {statistics.median(times):6.0f} ms, "
                  f"longest {max(times):6.0f} ms")


if __name__ == "__main__":
    main()
