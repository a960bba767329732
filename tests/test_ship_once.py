"""`furrow ship` delivers each event once, whatever happens to the trace, itself or the servers."""

import random
import shutil
import subprocess
import threading

from support.gateway import gateway
from support.made_streams import PAGE, Stream, make_folder
from support.processes import PATIENCE, wait_until

PER_PACKET = 200


def command(url, table, *more):
    return ["furrow", "ship", f"--clickhouse={url}", f"--table=once.{table}", *more]


def number(server, query):
    return int(server.query(query))


def count(server, table):
    """Fails if a row is there twice."""
    rows, keys = server.query(f"SELECT count(), uniqExact(stream, time_ns, seq) "
                              f"FROM once.{table}").split()
    assert rows == keys
    return int(rows)


def make_trace(folder, seed, streams=4, packets=5):
    make_folder(folder, seed)
    for instance in range(streams):
        stream = Stream(random.Random(seed), instance)
        (folder / f"s{instance}").write_bytes(stream.packets(packets))
    return streams * packets * PER_PACKET


def test_again_copied_grown_and_rotated_adds_only_what_is_new(sandbox, clickhouse):
    def ship(*folders):
        sandbox.run(*command(clickhouse.url, "grown", *folders))
        return count(clickhouse, "grown"), number(clickhouse,
                                                  "SELECT sum(events) FROM once.grown_loss")

    stream = Stream(random.Random(1), 0)
    first = make_folder(sandbox.home / "live", 1)
    data = stream.packet() + stream.packet(lost_events=7)
    (first / "s").write_bytes(data)
    assert ship(first) == ship(first) == (400, 7)
    (first / "s").write_bytes(data + stream.packet())
    assert ship(first) == (600, 7)

    # The next chunk begins with events of the very time at which this one ends.
    first = first.rename(sandbox.home / "chunk")
    second, third = (make_folder(sandbox.home / name, 1) for name in ("second", "third"))
    stream.time -= 1
    stream.random.randrange = lambda *_: 0
    (second / "s").write_bytes(stream.packet())
    stream.time -= 1
    (third / "s").write_bytes(stream.packet(lost_events=4))
    assert ship(first) == (600, 7)
    assert ship(second) == (800, 7)
    assert ship(third) == (1000, 11)
    copy = shutil.copytree(second, sandbox.home / "copy")
    assert ship(copy) == ship(first, second, third) == (1000, 11)


def test_an_early_copy_beside_its_original_changes_no_key(sandbox, clickhouse):
    stream = Stream(random.Random(7), 0)
    early, whole = (make_folder(sandbox.home / name, 7) for name in ("early", "whole"))
    data = stream.packets(2)
    stream.random.randrange = lambda *_: 0
    (early / "s").write_bytes(data)
    (whole / "s").write_bytes(data + stream.packet())
    for folders in ([early, whole], [whole]):
        sandbox.run(*command(clickhouse.url, "copied", *folders))
        assert count(clickhouse, "copied") == 3 * PER_PACKET


def test_a_damaged_trace_and_its_repair_and_its_original_add_up_to_the_original(sandbox,
                                                                                clickhouse):
    whole, torn = sandbox.home / "whole", sandbox.home / "torn"
    total = make_trace(whole, 2, streams=1)
    shutil.copytree(whole, torn)
    data = bytearray((whole / "s0").read_bytes()[:4 * PAGE + 1000])
    data[:8] = data[2 * PAGE:2 * PAGE + 8] = bytes(8)
    (torn / "s0").write_bytes(data)

    assert "skipped" in sandbox.run(*command(clickhouse.url, "torn", torn), status=None).stderr
    sound = count(clickhouse, "torn")
    assert 2 * PER_PACKET < sound < 3 * PER_PACKET
    sandbox.furrow("repair", torn, f"--output={sandbox.home / 'mended'}")
    sandbox.run(*command(clickhouse.url, "torn", sandbox.home / "mended"))
    assert count(clickhouse, "torn") == sound
    sandbox.run(*command(clickhouse.url, "torn", whole))
    assert count(clickhouse, "torn") == total


def test_thousands_of_small_streams_share_a_few_inserts(sandbox, clickhouse):
    folder, kinds = make_folder(sandbox.home / "t", 3), []
    for instance in range(4200):
        (folder / f"s{instance}").write_bytes(Stream(random.Random(3), instance).packet(2))
    with gateway(clickhouse, lambda request: kinds.append(request.kind)
                 or request.forward()) as url:
        for _ in range(2):
            sandbox.run(*command(url, "small", folder))
            assert kinds.count("upload") == 2
    assert count(clickhouse, "small") == 8400


def test_cut_uploads_and_lost_replies_neither_double_nor_drop(sandbox, clickhouse):
    total = make_trace(sandbox.home / "t", 4)
    faults = [("upload", {"cut": 100_001}), ("upload", {"cut": 0}), ("commit", {"wait": False})]

    def meddle(request):
        if faults and faults[0][0] == request.kind:
            return request.forward(**faults.pop(0)[1])
        return request.forward()

    with gateway(clickhouse, meddle) as url:
        sandbox.run(*command(url, "cut", sandbox.home / "t"))
    assert not faults
    assert count(clickhouse, "cut") == total


def test_an_insert_of_a_killed_shipper_may_come_late(sandbox, clickhouse):
    total = make_trace(sandbox.home / "t", 5)
    held, replies = threading.Event(), []
    released = threading.Event()

    def meddle(request):
        if request.kind != "commit":
            return request.forward()
        held.set()
        released.wait(PATIENCE)
        replies.append(request.forward())
        return None

    with gateway(clickhouse, meddle) as url:
        victim = sandbox.spawn(*command(url, "late", sandbox.home / "t"))
        assert held.wait(PATIENCE)
        victim.kill()
        sandbox.run(*command(clickhouse.url, "late", sandbox.home / "t"))
        released.set()
        wait_until(lambda: replies, "the late insert")
    assert replies[0][0] == 200
    assert count(clickhouse, "late") == total


def test_shippers_that_insert_at_the_same_moment_take_turns(sandbox, clickhouse):
    total = make_trace(sandbox.home / "t", 6, packets=50)
    line, tickets = threading.Barrier(3), [1, 2, 3]

    def meddle(request):
        if request.kind == "commit" and tickets and tickets.pop():
            line.wait(PATIENCE)
        return request.forward()

    with gateway(clickhouse, meddle) as url:
        shippers = [sandbox.spawn(*command(url, "race", sandbox.home / "t")) for _ in range(3)]
        assert [shipper.wait(PATIENCE) for shipper in shippers] == [0, 0, 0]
    assert count(clickhouse, "race") == total


def test_a_cluster_ends_exact_though_its_servers_are_killed(sandbox, clickhouse_cluster):
    first, second = clickhouse_cluster
    dice = random.Random(7)
    total = make_trace(sandbox.home / "a", 7, streams=16, packets=1)
    refusal = sandbox.run(*command(first.url, "c", "--cluster=fleet", sandbox.home / "a"), status=1)
    assert "only 1 of the 2 shards" in refusal.stderr
    sandbox.run(*command(f"{first.url},{second.url}", "c", "--cluster=fleet", sandbox.home / "a"))
    assert count(first, "c") == total
    assert all(count(server, "c_local") for server in clickhouse_cluster)

    # First the shard, then the server that hands the rows on, dies in the midst of an insert.
    for seed, victim in (8, second), (9, first):
        folder = sandbox.home / str(seed)
        total += make_trace(folder, seed, streams=16, packets=20)
        killed = threading.Event()

        def meddle(request):
            if request.kind == "commit" and not killed.is_set():
                request.forward(wait=False)
                killed.wait(dice.uniform(0.01, 0.05))
                victim.kill()
                killed.set()
                return None
            return request.forward()

        with gateway(first, meddle) as url:
            shipper = sandbox.spawn(*command(url, "c", "--cluster=fleet", folder),
                                    stderr=subprocess.PIPE)
            assert killed.wait(PATIENCE)
            assert shipper.stderr.readline() and shipper.poll() is None
            victim.start()
            assert shipper.wait(PATIENCE) == 0
        assert count(first, "c") == total


def test_a_running_session_and_its_chunks_give_each_event_once(tracer, clickhouse, writer):
    output = tracer.start_session()
    for _ in range(2):
        tracer.run(writer, "-n", 1000)
        tracer.furrow("stop")
        tracer.run(*command(clickhouse.url, "real", output))
        tracer.furrow("start")
        tracer.run(writer, "-n", 1000)
        tracer.furrow("rotate")
    events = len(tracer.finish().events)
    tracer.run(*command(clickhouse.url, "real", output))
    assert count(clickhouse, "real") == events == 4000
