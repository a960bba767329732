"""`furrow ship` as a command: HTTPS, credentials, errors, and following an output."""

import base64
import json
import subprocess
from contextlib import suppress

import pytest

from support import read_trace, wait_until
from support.certificates import Authority
from support.gateway import gateway
from support.handmade import write_trace
from support.processes import PATIENCE
from support.relay import start_streaming

PASSWORD = "corr3ct h=rse"


@pytest.fixture
def ship(sandbox):
    write_trace(sandbox.output, (0, [(time, "app:step", 7, {}) for time in range(1, 11)]))
    return lambda url, *words, **options: sandbox.furrow(
        "ship", f"--clickhouse={url}", *words, sandbox.output, **options)


def count(server, table):
    with suppress(AssertionError):  # The table may not be there yet.
        return int(server.query(f"SELECT count() FROM {table}"))


def test_https_is_verified_and_a_password_is_sent_but_never_shown(sandbox, clickhouse, ship):
    authority = Authority(sandbox.home / "authority")
    trust = f"--ca-file={authority.folder}/authority.pem"

    def check(request):
        given = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic "))
        if given != f"loader:{PASSWORD}".encode():
            return 401, b"Code: 193. Wrong password: " + given
        return request.forward()

    (sandbox.home / "login").write_bytes(
        f"\ufeffUser = loader\r\n\r\npassword=\"{PASSWORD}\"\r\n".encode())
    with gateway(clickhouse, check, authority) as url:
        assert "cannot trust the certificate" in ship(url, status=1).stderr
        wrong = ship(url, trust, env={"CLICKHOUSE_PASSWORD": "mistyped"}, status=1).stderr
        assert "Wrong password" in wrong and "mistyped" not in wrong
        ship(url, trust, "--table=secure.a", "--credentials=login")
        ship(url, trust, "--table=secure.b",
             env={"CLICKHOUSE_USER": "loader", "CLICKHOUSE_PASSWORD": PASSWORD})
        in_url = ship(url.replace("//", "//loader:sesame@"), status=None)
    assert in_url.returncode and "CLICKHOUSE_PASSWORD" in in_url.stderr
    assert "sesame" not in in_url.stderr
    assert count(clickhouse, "secure.a") == count(clickhouse, "secure.b") == 10


def test_what_is_temporary_is_tried_again_and_what_is_not_is_shown(clickhouse, ship):
    troubles = [(503, b"starting"), (500, b"Code: 252. Too many parts")]
    with gateway(clickhouse, lambda request: troubles and troubles.pop()
                 or request.forward()) as url:
        document = json.loads(ship(url, "--table=retried.events", "--json").stdout)
    assert "Too many parts; trying again" in document["warnings"][0] and not troubles
    assert document["results"] == [
        {"table": "retried.events", "rows_sent": 10, "rows_present": 0, "complete": True}]

    requests = []
    with gateway(clickhouse, lambda _: requests.append(1) or (
            500, b"Code: 164. Cannot execute query in readonly mode\x1b[2J")) as url:
        refusal = ship(url, status=1).stderr
    assert "readonly mode" in refusal and "\x1b" not in refusal and len(requests) == 1

    with gateway(clickhouse, lambda _: (503, b"away")) as url:
        assert "gave up after" in ship(url, "--retry-for=300ms", status=1).stderr


def test_tables_that_exist_need_no_right_to_create_and_a_missing_one_comes_back(clickhouse, ship):
    def restrict(request):
        if request.body.startswith(b"CREATE") and b"TEMPORARY" not in request.body:
            return 500, b"Code: 497. Not enough privileges"
        return request.forward()

    ship(clickhouse.url, "--table=granted.events")
    clickhouse.query("TRUNCATE TABLE granted.events")
    with gateway(clickhouse, restrict) as url:
        ship(url, "--table=granted.events")
    assert count(clickhouse, "granted.events") == 10
    clickhouse.query("DROP TABLE granted.events_crashes")
    ship(clickhouse.url, "--table=granted.events")
    assert count(clickhouse, "granted.events_crashes") == 0


def test_without_a_daemon_it_asks_for_a_folder(sandbox, clickhouse):
    result = sandbox.furrow("ship", f"--clickhouse={clickhouse.url}", status=None)
    assert result.returncode and "name a trace's folder" in result.stderr


def follow(sandbox, server, table, *words):
    return sandbox.spawn("furrow", "ship", f"--clickhouse={server.url}", f"--table={table}",
                         "--follow", *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def end(follower):
    follower.terminate()
    output = follower.communicate(timeout=PATIENCE)
    assert follower.returncode == 0, output
    return output[1]


def test_finished_chunks_are_shipped_and_deleted_but_no_other(tracer, writer, clickhouse):
    def rotate():
        tracer.run(writer, "-n", 100)
        tracer.furrow("rotate")

    tracer.start_session(events="test:*")
    rotate()
    torn, = (tracer.output / "archives").iterdir()
    with max(torn.rglob("channel*"), key=lambda path: path.stat().st_size).open("ab") as file:
        file.write(b"\xff" * 100)
    rotate()
    follower = follow(tracer, clickhouse, "followed.events", "--delete", "test")
    rotate()
    tracer.run(writer, "-n", 50)
    tracer.furrow("stop")
    wait_until(lambda: list((tracer.output / "archives").iterdir()) == [torn], "the deletions")
    assert f"{torn} is kept" in end(follower)
    assert count(clickhouse, "followed.events") == 300
    assert len(read_trace(tracer.output / "ust").events) == 50


def test_a_relays_chunks_and_ended_sessions_are_shipped(tracer, relay, writer, clickhouse):
    follower = follow(tracer, clickhouse, "relayed.events", relay.output)
    start_streaming(tracer, "rotated", relay.url)
    tracer.run(writer, "-n", 100)
    tracer.furrow("rotate")
    wait_until(lambda: count(clickhouse, "relayed.events") == 100, "the chunk")
    tracer.furrow("destroy")
    start_streaming(tracer, "plain", relay.url)
    tracer.run(writer, "-n", 30)
    tracer.furrow("destroy")
    wait_until(lambda: count(clickhouse, "relayed.events") == 130, "the ended session")
    end(follower)
    assert len(read_trace(relay.output).events) == 130
