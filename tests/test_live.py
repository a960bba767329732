"""Stock viewers on the relay's live port."""

import os
import signal
import struct
from contextlib import suppress

import pytest
from support import READERS, cpus, wait_until
from support.live import (ATTACH, BEGINNING, CLOSED, CONNECT, DETACH, GET_PACKET, IDLE, LIST, OK,
                          RETRY, UNKNOWN_STREAM, Client, Script, Viewer, event, listed)
from support.ticks import Puppet, alphabet, spans


def create(tracer, relay, *channel):
    tracer.furrow("create", "test", f"--set-url={relay.url}", "--live=20000")
    tracer.furrow("enable-channel", "--userspace", "--subbuf-size=64k", "--num-subbuf=32",
                  *channel, "channel0")
    tracer.furrow("enable-event", "--userspace", "--channel=channel0", "test:*")
    tracer.furrow("start")


@pytest.mark.parametrize("channel", [("--tracefile-size=64k",), ("--buffers-pid",)],
                         ids=["uid", "pid"])
def test_viewers_print_each_event_once_and_end_with_the_session(tracer, relay, writer, build,
                                                                channel):
    create(tracer, relay, *channel)
    listing = tracer.run("babeltrace2", "--input-format=lttng-live", relay.live_url).stdout
    assert f"/host/{os.uname().nodename}/test (timer = 20000," in listing
    viewers = [Viewer(relay, "test", reader) for reader in (*READERS, "babeltrace2")]
    viewers[2].process.send_signal(signal.SIGSTOP)

    def await_events(count):
        for viewer in viewers[:2]:
            viewer.await_events(count)

    first = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    first.order(10)
    await_events(10)
    tracer.run(writer, "-n", 500, "-w", 1, "-c", cpus()[-1])  # While the only stream is idle.
    await_events(510)
    lengths = [1, 5000, 30_000, 2]
    tracer.run(build("sizes.c"), *lengths)
    first.order(1000)
    tracer.furrow("rotate")
    first.order(5000)
    tracer.run(writer, "-n", 100, "-w", 2)
    first.end()
    tracer.furrow("destroy")

    viewers[2].process.send_signal(signal.SIGCONT)
    for viewer in viewers:
        trace = viewer.finish()
        assert spans(trace) == {0: range(6010), 1: range(500), 2: range(100)}
        assert trace.values("text", "test:text") == [alphabet(*each) for each in enumerate(lengths)]
        assert not trace.warnings
    assert not listed(relay, "test")


def test_viewers_start_at_the_newest_and_outlast_clear_and_a_killed_daemon(tracer, relay, writer):
    create(tracer, relay)
    program = Puppet(tracer, writer, "-i")
    early = Viewer(relay, "test", "babeltrace")
    program.order(100)
    early.await_events(100)
    late = Viewer(relay, "test")
    program.order(100)
    early.await_events(200)
    late.await_events(100)
    tracer.furrow("clear")
    program.order(100)
    tracer.stop_daemon(signal.SIGKILL)
    program.order(100)
    tracer.start_daemon()
    late.await_events(300)
    program.order(100)
    tracer.furrow("destroy")
    assert spans(early.finish()) == {0: range(500)}
    assert spans(late.finish()) == {0: range(100, 500)}


def test_time_never_goes_back_whatever_a_sender_does(relay):
    with Script(relay, "test") as sender:
        viewers = [Viewer(relay, "test", reader) for reader in READERS]

        def show(beacon, count):
            sender.beacon(beacon)
            for viewer in viewers:
                viewer.await_events(count)

        # A new stream begins inside a packet that has already come.
        sender.metadata("a", ["one"])
        sender.packet("a/x_0", 10)
        sender.packet("a/x_0", 20, 50)
        show(30, 1)
        sender.packet("a/x_1", 30, 40)
        show(60, 5)
        # Classes are added, and the clock's offset changes.
        sender.metadata("a", ["one", "two"], ["three"], offset=1)
        sender.packet("a/x_0", 70, kind=1, discarded=3)
        sender.packet("a/y_0", 71, stream_class=1)
        sender.metadata("b", ["four"], offset=1)
        sender.packet("b/x_0", 72)
        show(80, 8)
        # The declarations are rewritten, and a packet comes too late.
        sender.metadata("b", ["five", "six"])
        sender.packet("b/x_0", 90, kind=1)
        sender.packet("a/x_1", 41)
        show(100, 9)
        sender.packet("a/x_1", 110)
        sender.end()

    for viewer in viewers:
        trace = viewer.finish()
        assert trace.values("n") == [10, 20, 30, 40, 50, 70, 71, 72, 90, 110]
        assert [each.name for each in trace.events[5:9]] == ["two", "three", "four", "six"]
        assert trace.discarded == 3
        assert "discarded 1 packet" in trace.warnings or viewer.reader == "babeltrace"


@pytest.mark.parametrize("classes, field, status", [
    ([["one", "two"]], "u32 array[2];", IDLE),
    ([["one"]], "u32 size; u32 sequence[size];", CLOSED),
    ([["one"], ["two"]], "", CLOSED)], ids=["array", "sequence", "stream-class"])
def test_what_would_corrupt_babeltrace2_comes_as_a_new_trace(relay, classes, field, status):
    with Script(relay, "test") as sender, Client(relay) as client:
        viewer = Viewer(relay, "test")
        sender.metadata("a", ["one"])
        sender.packet("a/x_0", 10, discarded=2)
        sender.beacon(20)
        viewer.await_events(1)
        assert client.attach(listed(relay, "test").id) == OK
        sender.metadata("a", *classes, more='event { name = "late"; id = 9; stream_id = 0; '
                                            f"fields := struct {{ {field} }}; }};")
        sender.beacon(30)
        sender.sync()
        assert client.index(client.streams[0]).status == status
        sender.packet("a/x_0", 40, discarded=5)
        sender.end()
    trace = viewer.finish()
    assert (trace.values("n"), trace.discarded) == ([10, 40], 5)


def test_a_viewer_behind_removed_files_sees_their_streams_end(relay, reader):
    with Script(relay, "test") as sender, Client(relay) as client:
        viewer = Viewer(relay, "test", reader)
        session = listed(relay, "test").id
        assert client.attach(session) == OK
        for trace in "abc":
            sender.metadata(trace, ["one"])
            sender.packet(f"{trace}/x_0_0", 10)
            sender.packet(f"{trace}/x_0_0", 20)
        sender.beacon(30)
        viewer.await_events(6)
        viewer.process.send_signal(signal.SIGSTOP)
        assert client.new_streams(session) == OK
        assert all(map(client.get_metadata, client.metadata[:2]))
        offered = client.index(client.streams[0])

        sender.packet("a/x_0_0", 40, anew=True)
        sender.move("b", "archives/0")
        sender.packet("c/x_1_0", 50)
        sender.remove("c")
        sender.beacon(60)
        sender.sync()
        assert client.packet(client.streams[0], offered.offset, offered.packet_bits // 8).endswith(
            event(10))
        assert client.get_metadata(client.metadata[2]).startswith(b"/* CTF 1.8")
        assert [client.drain(stream) for stream in client.streams] == [
            ([], CLOSED), ([event(10), event(20)], CLOSED), ([], CLOSED)]

        # Somebody else removes a trace that the viewer has yet to hear of.
        sender.metadata("d", ["one"])
        sender.packet("d/x_0", 70)
        sender.sync()
        next(relay.output.glob("host/*/d/metadata")).unlink()
        sender.end()
    viewer.process.send_signal(signal.SIGCONT)
    assert viewer.finish().values("n") == [10, 10, 10, 20, 20, 20, 40]


def test_a_restarted_relay_serves_what_is_on_disk_once(relay):
    with Script(relay, "test") as first:
        first.metadata("a", ["one"])
        first.packet("a/x_0", 10)
        first.sync()
    relay.kill()
    relay.start()
    with Script(relay, "test", first.secret) as sender, Client(relay) as client:
        assert sender.position == first.position
        sender.files = first.files
        viewer = Viewer(relay, "test")
        sender.packet("a/x_0", 20)
        sender.beacon(30)
        viewer.await_events(1)
        assert client.attach(listed(relay, "test").id, BEGINNING) == OK
        assert all(map(client.get_metadata, client.metadata))
        assert [client.drain(stream) for stream in client.streams] == [
            ([event(10)], CLOSED), ([event(20)], IDLE)]
        assert client.index(client.streams[1]).status == RETRY
    with Script(relay, "test", first.secret) as sender:
        sender.files = first.files
        sender.packet("a/x_0", 40)
        sender.end()
    assert viewer.finish().values("n") == [20, 40]


def test_finished_files_are_kept_only_for_a_viewer_that_needs_them(sandbox, make_relay):
    relay, count = make_relay(), 1100
    relay.output = sandbox.rundir.with_name("relay")  # In memory, where syncing is free.
    relay.start()
    with Script(relay, "test") as sender, Client(relay) as behind, Client(relay) as late:
        session = listed(relay, "test").id
        assert behind.attach(session) == OK
        sender.metadata("a", ["one"])
        for number in range(count):
            sender.packet(f"a/x_0_{number}", 10 + number)
        sender.sync()
        assert listed(relay, "test").streams == 1
        assert behind.new_streams(session) == OK and len(behind.streams) == count
        assert len(os.listdir(f"/proc/{relay.process.pid}/fd")) < 200
        sender.seal("a")
        sender.sync()
        assert late.attach(session, BEGINNING) == OK and len(late.streams) == 1024


def test_bad_requests_are_refused_and_a_stalled_viewer_holds_up_nobody(relay):
    greeting = struct.pack(">QIIQIII", 20, CONNECT, 0, 0, 2, 4, 1)
    for message, cause in [
            (b"GET / HTTP/1.0\r\n", "no command of a live viewer"),
            (struct.pack(">QII", 0, LIST, 0), "did not state its version"),
            (greeting + struct.pack(">QII", 1 << 60, ATTACH, 0), f"has {1 << 60} bytes"),
            (struct.pack(">QIIQIII", 20, CONNECT, 0, 0, 3, 0, 1), "speaks version 3")]:
        with Client(relay, greet=False) as client, pytest.raises(ConnectionError):
            client.socket.sendall(message)
            client.read(21)
        wait_until(lambda: cause in relay.log, cause)

    with Script(relay, "test") as sender, Client(relay) as client:
        session = listed(relay, "test").id
        sender.metadata("a", ["one"])
        sender.packet("a/x_0", *range(1, 200))
        sender.beacon(200)
        sender.sync()
        statuses = [client.attach(*each) for each in
                    [(0, BEGINNING), (session, 3), (session, BEGINNING), (session, BEGINNING)]]
        assert statuses == [3, 5, OK, 2] and client.new_streams(0) == 3
        (stream,), (metadata,) = client.streams, client.metadata
        assert client.index(metadata).status == UNKNOWN_STREAM and not client.get_metadata(stream)
        size = client.index(stream).packet_bits // 8
        assert client.packet(stream, 0, size) is None, "it has not fetched the metadata"
        assert client.get_metadata(metadata) and client.packet(stream, 0, size)
        for request in [(stream, 1, size), (stream, 2**64 - 1, 2), (stream, 0, 2**32 - 1),
                        (stream, 0, 0), (metadata, 0, 1)]:
            assert client.packet(*request) is None
        assert client.ask(DETACH, ">Q", 0, reply=">I") == (2,)

        # Far more answers than the sockets hold, and it reads none.
        client.socket.setblocking(False)
        request = struct.pack(">QIIQQI", 20, GET_PACKET, 0, stream, 0, size)
        with suppress(BlockingIOError):
            client.socket.sendall(request * 20_000)
        viewer = Viewer(relay, "test")
        sender.packet("a/x_0", 300)
        sender.end()
        assert viewer.finish().values("n") == [300]
