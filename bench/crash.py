"""The time from a program's fault until it has ended, with its report printed."""

import os
import subprocess
import time
from functools import partial
from pathlib import Path

from harness import Bench, BenchError, Figures
from results import Table, middle, number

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

# The label, the threads, and the depth of the crashed one.
CASES = {"1": ("1 thread", 1, 10), "8": ("8 threads", 8, 10), "2000": ("2000 threads", 2000, 10),
         "overflow": ("An overflow of the stack", 1, 10**9)}


def once(program: Path, case: tuple[str, int, int]) -> Figures:
    _, threads, depth = case
    result = subprocess.run([program, str(threads), str(depth)], capture_output=True, text=True,
                            env=os.environ | {"FURROW_CRASH_DIR": str(program.parent)})
    ended = time.monotonic_ns()
    if result.stderr.count("\nThread ") != threads or "JSON report: /" not in result.stderr:
        raise BenchError(f"the report is not whole:\n{result.stderr[-2000:]}")
    return {"ms": (ended - int(result.stdout)) / 1e6}


def measure(bench: Bench) -> list[Table]:
    program = bench.build_text("crash", PROGRAM, "-g", "-lfurrow-crash")
    found = bench.in_turns(bench.chosen(CASES), partial(once, program))
    return [Table("ms until the end", {
        CASES[name][0]: {"Median": middle(series["ms"]), "Longest": number(max(series["ms"]))}
        for name, series in found.items()})]
