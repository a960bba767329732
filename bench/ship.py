"""The rate of `furrow ship` into Debian's ClickHouse on this machine, and who spends the CPU."""

import subprocess
import sys

from harness import SOURCES, Bench, cpu_time, expect_events, read_line, timed
from report import record
from results import Table, number

# It stops the server when its input ends.
SERVER = """
import sys
from support.clickhouse import clickhouse_servers
with clickhouse_servers(1) as (server,):
    print(server.url, server.process.pid, flush=True)
    for line in sys.stdin:
        print(server.query(line).strip(), flush=True)
"""
SIZE = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'events'"


def measure(bench: Bench) -> list[Table]:
    trace = record(bench, "tracepoints", bench.size(4_000_000))
    events, table = bench.count_many_events(trace), Table("Loading a trace")
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=SOURCES.parent / "tests", text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        def ask(sql: str) -> int:
            print(sql, file=server.stdin, flush=True)
            return int(read_line(server.stdout))

        url, pid = read_line(server.stdout).split()
        for label in ("The first time", "Again, when the server has them"):
            theirs = -cpu_time(int(pid))
            ours = timed(bench.furrow, "ship", "--clickhouse", url, trace)
            theirs += cpu_time(int(pid))
            expect_events("ClickHouse", ask("SELECT count() FROM furrow.events"), events)
            table.rows[label] = {"Millions of events a second": number(events / ours.seconds / 1e6),
                                 "Shipper, ns of CPU": number(ours.cpu_seconds * 1e9 / events),
                                 "Server, ns of CPU": number(theirs / events),
                                 "Shipper, peak MiB": number(ours.mebibytes),
                                 "Bytes for a row": number(ask(SIZE) / events)}
    return [table]
