#!/usr/bin/python3
"""Measures `furrow ship` into Debian's ClickHouse on this machine: its rate, and who spends CPU."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from report import PROGRAM, measure

REPOSITORY = Path(__file__).resolve().parents[1]
SERVER = """
import sys
from support.clickhouse import clickhouse_servers
with clickhouse_servers(1) as (server,):
    print(server.url, server.process.pid, flush=True)
    for line in sys.stdin:
        print(server.query(line).strip(), flush=True)
"""


def cpu_seconds(pid: str) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where furrow is installed")
    parser.add_argument("--events", type=int, default=4_000_000)
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    furrow = prefix / "bin/furrow"

    with tempfile.TemporaryDirectory() as directory, subprocess.Popen(
            [sys.executable, "-c", SERVER], cwd=REPOSITORY / "tests", text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        def ask(sql: str) -> int:
            assert server.stdin and server.stdout
            print(sql, file=server.stdin, flush=True)
            return int(server.stdout.readline())

        assert server.stdout
        url, pid = server.stdout.readline().split()
        home = Path(directory)
        subprocess.run(["cc", "-xc", "-", "-o", home / "work", f"-I{prefix}/include",
                        f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lfurrow"],
                       input=PROGRAM, text=True, check=True)
        measure(furrow, "record", "-o", home / "trace", home / "work", "t", str(arguments.events))
        for case in ("first time", "again"):
            before = cpu_seconds(pid)
            shipper = measure(furrow, "ship", "--clickhouse", url, home / "trace")
            theirs = cpu_seconds(pid) - before
            rows = ask("SELECT count() FROM furrow.events")
            print(f"{case:10} {rows / shipper.seconds:10,.0f} events a second; ns of CPU for each: "
                  f"shipper {shipper.cpu_seconds / rows * 1e9:.0f} "
                  f"(in {shipper.mebibytes:.0f} MiB), server {theirs / rows * 1e9:.0f}")
        size = ask("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'events'")
        print(f"{rows:,} rows of {size / rows:.1f} bytes on the server's disk")


if __name__ == "__main__":
    main()
