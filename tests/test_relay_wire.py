"""The protocol between a sender and the relay: each end against a small peer, and both together."""

import os
import random
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support import READERS, cpus, read_trace, status_of, wait_until, wire
from support.live import Viewer
from support.processes import PATIENCE
from support.ticks import ROOMY, Puppet, spans
from support.wire import Peer, Proxy, block, change, hello, message, zstd_run

SYNC = message(wire.SYNC)


def start_session(tracer, url, *options):
    tracer.furrow("create", "test", f"--set-url={url}", *options)
    tracer.furrow("enable-channel", "--userspace", *ROOMY, "channel0")
    tracer.furrow("enable-event", "--userspace", "test:*", "--channel=channel0")
    tracer.furrow("start")


def spools(tracer):
    return [path.parent for path in tracer.home.glob(".furrow/spool/**/settings")]


def test_a_sender_resumes_after_its_last_whole_change(relay):
    secret = os.urandom(32)
    first, second = (change(wire.METADATA, name, name.encode() * 50000) for name in "ab")
    with Peer(relay, hello(secret=secret, versions=(1, 9))) as stale:
        assert stale.position() == 0
        stale.send(first + message(wire.KEEP_ALIVE) + SYNC + second[:-1])
        stale.await_acknowledgement(len(first))

        with Peer(relay, hello(secret=secret, oldest=len(first))) as peer:
            assert peer.position() == len(first)
            assert all(kind == wire.ACKNOWLEDGE for kind, _, _ in stale.messages())
            assert not (relay.output / "host/test/b").exists()
            peer.send(second + change(wire.END))
            total = len(first + second + change(wire.END))
            peer.await_acknowledgement(total)
    assert (relay.output / "host/test/b/metadata").read_bytes() == b"b" * 50000

    relay.kill()
    with Peer(relay.start(), hello(secret=secret, oldest=len(first))) as peer:
        assert peer.position() == total, "the last acknowledgement may have been lost"
        peer.send(SYNC)
        peer.await_acknowledgement(total)


def test_a_refusal_says_why(relay):
    compressed = hello(flags=1)
    for sent, reason in [
        (hello(versions=(2, 3)), "versions 2 to 3"),
        (hello(flags=2), "feature"),
        (hello(name="n" * 256), "longer than 255"),
        (hello() + message(wire.SKIP, value=100), "may not skip"),
        (hello(oldest=100) + message(wire.SKIP, value=101), "may not skip"),
        (hello(oldest=100) + message(wire.SKIP, value=100) * 2, "may not skip"),
        (wire.MAGIC + message(wire.HELLO, bytes(10), 1, 1), "too short"),
        (wire.MAGIC + message(wire.HELLO, bytes(64) + b"host", 1, 1), "no host name"),
        (wire.MAGIC + wire.HEADER.pack(4097, wire.HELLO, 1, 1), "at most 4096"),
        (wire.MAGIC + SYNC, "not a greeting"),
        (hello() + message(99), "unknown kind 99"),
        (hello() + message(wire.SYNC, b"x"), "has data"),
        (hello() + wire.HEADER.pack((5 << 20) + 1, wire.PACKETS, 1, 0), "at most 5242880"),
        (hello() + change(wire.METADATA, "a\0b", b"x"), "null byte"),
        (compressed + block(b"x", 0), "wrong size"),
        (compressed + block(bytes(4096), (128 << 10) + 1), "wrong size"),
        (compressed + block(zstd_run(b"x", 100000), 100000), "more than 64 times"),
        (compressed + block(zstd_run(b"x", 100000), 500), "damaged"),
        (compressed + block(zstd_run(b"x", 100), 500), "damaged"),
    ]:
        with Peer(relay, sent) as peer:
            assert reason in peer.refusal()


def test_a_silent_sender_is_dropped(make_relay):
    relay = make_relay(env={"LTTNG_NETWORK_SOCKET_TIMEOUT": 300}).start()
    with relay.connect() as mute, Peer(relay, hello()) as peer:
        assert [kind for kind, _, _ in peer.messages()][0] == wire.ACCEPT
        assert mute.recv(1) == b""
    wait_until(lambda: "silent for 300 ms" in relay.log)


def test_memory_is_taken_only_as_bytes_arrive(relay, install):
    run = block(zstd_run(b"x", 128 << 10).ljust(2048, b"\0"), 128 << 10)
    start = block(SYNC + wire.HEADER.pack(64 << 20, wire.METADATA, 1, 0) + b"a")
    with ExitStack() as stack:
        for number in range(20):
            peer = stack.enter_context(Peer(relay, hello(f"s{number}", flags=1) + start + run))
            peer.position()
            peer.await_acknowledgement(0)

        head = wire.HEADER.pack(2 << 20, wire.METADATA, 1, 0) + b"a"
        with Peer(relay, hello(flags=1) + block(head) + run * 16 + block(SYNC)) as peer:
            peer.position()
            peer.await_acknowledgement(len(head) + (2 << 20))
        assert (relay.output / "host/test/a/metadata").read_bytes() == b"x" * (2 << 20)
        if not install.sanitized:
            assert int(status_of(relay.process.pid)["VmHWM"].split()[0]) < 32 << 10


@pytest.mark.parametrize("options", [(), ("--compress",)], ids=["plain", "compressed"])
def test_each_event_arrives_once_over_a_link_that_is_cut(tracer, relay, writer, options):
    seeded = random.Random(len(options))
    with Proxy(relay, [seeded.randrange(200, 400 << n) for n in range(7)]) as proxy:
        start_session(tracer, proxy.url, *options)
        spool, = spools(tracer)
        assert not any(path.stat().st_mode & 0o077 for path in [spool, *spool.iterdir()])
        tracer.run(writer, "-n", 6000)
        tracer.furrow("destroy")
        wait_until(lambda: not spool.exists(), "the last acknowledgement")
    assert proxy.cuts == 7
    assert spans(read_trace(relay.output)) == {0: range(6000)}


def test_what_compresses_well_is_small_on_the_wire(tracer, relay, build):
    with Proxy(relay) as proxy:
        start_session(tracer, proxy.url, "--compress")
        tracer.run(build("sizes.c"), 1000000)
        tracer.furrow("destroy")
        wait_until(lambda: not spools(tracer))
    stored = sum(path.stat().st_size for path in relay.output.glob("**/channel0_*"))
    assert stored > 1000000 and proxy.passed < stored / 20


def test_a_link_that_falls_silent_is_replaced_for_a_destroy(tracer, relay, writer):
    def allowances():
        while True:
            proxy.mute = False
            yield 1 << 62

    with Proxy(relay, allowances()) as proxy:
        start_session(tracer, proxy.url)
        tracer.run(writer, "-n", 100)
        proxy.mute = True
        tracer.furrow("destroy")
        wait_until(lambda: not spools(tracer), "the last acknowledgement to come again")
    assert spans(read_trace(relay.folder("test"))) == {0: range(100)}


def test_a_session_goes_on_at_a_relay_that_lost_what_it_acknowledged(tracer, relay, writer):
    def segments():
        return sorted(spools(tracer)[0].glob("?" * 16))

    def send_until_trimmed():
        before = segments()[-1]
        program.order(10000)
        wait_until(lambda: tracer.furrow("list", "test") and not before.exists())

    start_session(tracer, relay.url, "--spool-size=1M", "--compress", "--live=20ms")
    program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    program.order(10)
    tracer.furrow("rotate")
    send_until_trimmed()
    relay.kill()
    # The metadata for these has left the spool's segments, and must outlast the daemon.
    program.order(100)
    wait_until(lambda: "not connected" in tracer.furrow("list", "test").stdout)
    tracer.stop_daemon(signal.SIGKILL)
    first, relay.output = relay.output, tracer.home / "second"
    tracer.start_daemon()
    relay.start()
    rotated = tracer.furrow("rotate")
    assert "no longer had the first" in rotated.stderr and "without its first" in relay.log
    for reader in READERS:
        kept = spans(read_trace(relay.output, reader))[0]
        assert 10 < kept.start <= 10010 and kept.stop == 10110
    assert len(list(relay.output.rglob("archives/**/metadata"))) == 1

    # The first relay has an earlier part, which it must leave alone.
    send_until_trimmed()
    relay.terminate()
    relay.output = first
    relay.start()
    viewer = Viewer(relay, "test")
    program.order(100)
    assert "no longer had the first" in tracer.furrow("destroy").stderr
    assert spans(viewer.finish())[0].stop == 20210
    old, new = sorted(first.glob("*/test-*"))
    assert spans(read_trace(old)) == {0: range(10010)}
    assert spans(read_trace(new))[0].stop == 20210 and not spools(tracer)


def test_create_names_a_peer_that_will_not_have_the_session(tracer):
    def answer(listener, reply):
        while True:
            with listener.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(reply)

    for reply, said in [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak"),
        (wire.MAGIC + message(wire.ACCEPT, bytes(4), detail=2), "does not speak"),
        (wire.MAGIC + message(wire.ACCEPT, bytes(4), detail=1, value=16), "lost data"),
        (wire.MAGIC + message(wire.REFUSE, b"no \x1b[2J room"), "no ?[2J room"),
        (b"", "LTTng's relay"),
    ]:
        with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
            listener.settimeout(PATIENCE)
            pool.submit(answer, listener, reply)
            url = f"net://127.0.0.1:{listener.getsockname()[1]}"
            result = tracer.furrow("create", f"--set-url={url}", status=None)
            listener.shutdown(socket.SHUT_RDWR)
        # A full relay, or a proxy whose relay is down, hangs up too. Those come back.
        assert bool(result.returncode) == bool(reply) and said in result.stderr
    assert len(spools(tracer)) == 1
    tracer.stop_daemon(signal.SIGKILL)  # An orderly exit would wait for the relay.
