"""The queries of docs/fleet.md, on traces that two hosts sent through a relay."""

import re
import signal

import pytest

from support import read_trace
from support.install import REPOSITORY


def record_on_host(sandbox, host, url, *command, **options):
    inside = ["unshare", "--user", "--map-current-user", "--keep-caps", "--uts"]
    if sandbox.run(*inside, "hostname", host, status=None).returncode:
        pytest.skip("needs namespaces, to give a daemon another host name")
    sandbox.start_daemon(*inside, "sh", "-ec", f"hostname {host}; exec furrowd")
    sandbox.furrow("create", "shop", f"--set-url={url}")
    sandbox.furrow("enable-channel", "-u", "--subbuf-size=4k", "--num-subbuf=64", "small")
    sandbox.furrow("enable-event", "-u", "app:*,flood:*")
    sandbox.furrow("add-context", "-u", "-t", "vpid", "-t", "vtid")
    sandbox.furrow("start")
    sandbox.run(*command, **options)
    sandbox.furrow("destroy")


def test_the_manuals_queries_give_what_the_traces_hold(
        sandbox, make_sandbox, relay, clickhouse_cluster, build, install):
    worker = build("fleet_worker.c")
    record_on_host(make_sandbox(), "web1", relay.url, worker, 1)
    record_on_host(make_sandbox(), "web2", relay.url, worker, 2, "crash", status=-signal.SIGABRT,
                   env={"LD_PRELOAD": str(install.lib / "libfurrow-crash.so")})
    urls = ",".join(server.url for server in clickhouse_cluster)
    traces = {host: read_trace(relay.output / host) for host in ("web1", "web2")}
    queries = re.findall(r"```sql\n(.*?)```", (REPOSITORY / "docs/fleet.md").read_text(), re.DOTALL)

    for database, options in (("alone", [f"--clickhouse={clickhouse_cluster[0].url}"]),
                              ("sharded", [f"--clickhouse={urls}", "--cluster=fleet"])):
        sandbox.furrow("ship", *options, f"--table={database}.events", relay.output)
        spans, before, loss = (
            [line.split("\t") for line in
             clickhouse_cluster[0].query(query.replace("furrow.", f"{database}.")).splitlines()]
            for query in queries)

        assert sorted(spans) == [
            [host, "app:job", "3",
             str(trace.named("app:job_end")[-1].time - trace.named("app:job_begin")[0].time)]
            for host, trace in traces.items()]
        *earlier, crash = traces["web2"].events
        assert before == [["web2", str(crash["pid"]), str(crash.time - event.time), event.name]
                          for event in reversed(earlier)]
        assert loss == [["web2", "3", "0"]]
