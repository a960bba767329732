"""Promise 3: every event is recorded or counted."""

import random
import signal

import pytest
from support import count_events, cpus, read_trace
from support.ticks import ROOMY, TINY, Puppet, alphabet, spans, ticks

LARGEST_EVENT = 4 << 20  # Of data in one field. Other fields have 64 KiB beside it.


def causes(summary):
    (channel,) = summary["channels"]
    return {cause: count for cause, count in channel["lost_by_cause"].items() if count}


def test_many_threads_and_processes_lose_nothing(tracer, writer, write_path, reader):
    tracer.start_session(channel=ROOMY)
    programs = [tracer.spawn(writer, "-w", 4 * i, "-t", 4, "-n", 2500) for i in range(3)]
    assert [program.wait() for program in programs] == [0, 0, 0]
    trace = tracer.finish(reader=reader)
    assert spans(trace) == dict.fromkeys(range(12), range(2500))
    assert trace.warnings == ""


def test_loss_under_overload_is_counted_exactly(tracer, writer, write_path, reader):
    tracer.start_session(channel=TINY)
    programs = [tracer.spawn(writer, "-w", 3 * i, "-t", 3, "-n", 50000) for i in range(2)]
    assert [program.wait() for program in programs] == [0, 0]
    reply = tracer.request("stop")
    trace = tracer.finish(reader=reader)

    recorded = sum(map(len, ticks(trace).values()))
    assert recorded > 0 and trace.discarded > 0
    assert recorded + trace.discarded == 300000
    assert (reply["summary"]["recorded"], reply["summary"]["lost"]) == (recorded, trace.discarded)
    assert causes(reply["summary"]) == {"ring_full": trace.discarded}
    assert "--subbuf-size" in " ".join(reply["warnings"])


def test_a_full_ring_keeps_the_oldest_events_and_recovers(tracer, writer, write_path):
    tracer.start_session(channel=TINY)
    program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    tracer.daemon.send_signal(signal.SIGSTOP)
    program.order(50000)
    tracer.daemon.send_signal(signal.SIGCONT)
    tracer.furrow("stop")
    tracer.furrow("start")
    program.order(10)
    trace = tracer.finish()
    seqs = ticks(trace)[0]
    assert seqs[:50] == list(range(50)) and seqs[-10:] == list(range(50000, 50010))
    assert len(seqs) + trace.discarded == 50010


def test_exactly_the_calls_between_start_and_stop_are_recorded(tracer, writer, write_path):
    program = Puppet(tracer, writer, "-i")
    program.order(10)
    tracer.start_session()
    expected = []
    for first in range(10, 110, 20):
        program.order(10)
        expected += range(first, first + 10)
        tracer.furrow("stop")
        program.order(10)
        tracer.furrow("start")
    trace = tracer.finish()
    assert (ticks(trace), trace.discarded) == ({0: expected}, 0)


def test_each_of_several_sessions_gets_what_it_asked_for(tracer, writer, build, write_path):
    tracer.start_session("all", channel=ROOMY)
    tracer.start_session("ticks", events="test:ti*", channel=ROOMY, contexts=["procname"])
    tracer.start_session("text", events="test:text", contexts=["vtid"])
    tracer.start_session("starved", channel=TINY)
    tracer.run(writer, "-t", 2, "-n", 5000)
    tracer.run(build("sizes.c"), 3)

    everything, only_ticks, text, starved = map(tracer.finish, ("all", "ticks", "text", "starved"))
    assert spans(everything) == spans(only_ticks) == {0: range(5000), 1: range(5000)}
    assert everything.values("text", "test:text") == text.values("text") == ["abc"]
    assert not only_ticks.named("test:text")
    assert only_ticks.events[0].context.keys() == {"cpu_id", "procname"}
    assert text.events[0].context.keys() == {"cpu_id", "vtid"}
    assert len(starved.events) + starved.discarded == 10001


def test_a_session_is_undisturbed_by_others_that_come_and_go(tracer, writer, write_path):
    tracer.start_session(channel=ROOMY)
    program = Puppet(tracer, writer, "-n", 0, "-t", 2, "-s", 500)
    for number in range(8):
        tracer.start_session(f"other{number}", channel=TINY, contexts=["vpid"] * (number % 2))
        tracer.furrow("destroy")
    counts = map(int, program.end().split())
    assert spans(tracer.finish()) == dict(enumerate(map(range, counts)))


@pytest.mark.parametrize("seed", [1, 2])
def test_events_of_many_sizes_arrive_whole(tracer, build, write_path, reader, seed):
    chance = random.Random(seed)
    lengths = [*range(1, 40), *range(3990, 4110, seed),
               *(int(2 ** chance.uniform(5, 17)) for _ in range(60))]
    chance.shuffle(lengths)
    lengths.insert(0, 0)  # Anywhere else, babeltrace 2.0.4 shows an earlier string in its place.
    tracer.start_session(channel=ROOMY, contexts=["procname"] * (seed % 2))
    tracer.run(build("sizes.c"), *lengths)
    texts = tracer.finish(reader=reader).values("text")
    assert list(map(len, texts)) == lengths
    assert [seq for seq, text in enumerate(texts) if text != alphabet(seq, len(text))] == []


def test_the_largest_event_is_recorded_and_a_larger_one_counted(tracer, build, write_path):
    lengths = [1, LARGEST_EVENT, LARGEST_EVENT + (64 << 10), 2]
    tracer.start_session(channel=("--subbuf-size=8M", "--num-subbuf=2"))
    tracer.run(build("sizes.c"), *lengths)
    assert causes(tracer.request("stop")["summary"]) == {"too_large": 1}
    trace = tracer.finish(reader="babeltrace")
    assert count_events(tracer.output) == 3
    assert (trace.values("seq"), trace.discarded) == ([0, 1, 3], 1)
    assert all(e["text"] == alphabet(e["seq"], lengths[e["seq"]]) for e in trace.events)


def test_events_around_the_size_of_a_subbuffer_are_recorded_or_counted(tracer, build, write_path):
    lengths = range(8192 - 100, 8192 + 20)
    tracer.start_session(channel=("--subbuf-size=8k", "--num-subbuf=256"))
    tracer.run(build("sizes.c"), *lengths)
    summary = tracer.request("stop")["summary"]
    texts = tracer.finish().values("text")
    assert 0 < len(texts) < 100
    assert texts == [alphabet(seq, length) for seq, length in enumerate(lengths[:len(texts)])]
    assert causes(summary) == {"too_large": len(lengths) - len(texts)}


def test_a_flight_recorder_keeps_the_newest_events(tracer, writer, write_path, reader):
    tracer.start_session(snapshot=True, channel=("--subbuf-size=16k", "--num-subbuf=4"))
    tracer.run(writer, "-n", 100000, "-c", cpus()[0])
    assert not list(tracer.output.rglob("metadata"))
    reply = tracer.request("snapshot-record")
    (kept,) = spans(read_trace(reply["path"], reader)).values()
    assert kept.stop == 100000 and 500 < len(kept) < 20000
    assert reply["recorded"] == len(kept)


def test_an_overwriting_channel_on_disk_ends_with_the_newest_events(tracer, writer, write_path):
    tracer.start_session(channel=("--overwrite", "--subbuf-size=4096", "--num-subbuf=4"))
    program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    program.order(50000)
    tracer.daemon.send_signal(signal.SIGSTOP)
    program.order(50000)
    tracer.daemon.send_signal(signal.SIGCONT)
    summary = tracer.request("stop")["summary"]
    seqs = ticks(tracer.finish())[0]
    assert seqs[-100:] == list(range(99900, 100000))
    assert summary["recorded"] == len(seqs)
    assert summary["channels"][0]["overwritten_blocks"] > 0


def test_a_program_that_can_map_no_ring_counts_its_events_in_any_number_of_channels(tracer, writer):
    tracer.furrow("create", "test", f"--output={tracer.output}")
    for channel in range(10):
        tracer.furrow("enable-channel", "-u", "--buffers-pid", f"c{channel}")
        tracer.furrow("enable-event", "-u", f"--channel=c{channel}", "test:*")
    tracer.furrow("start")
    tracer.run("prlimit", "--fsize=65536", writer, "-n", 7)
    reply = tracer.request("stop")
    assert reply["summary"]["lost"] == 8 * 7
    assert any("lost 14 events that no total includes" in text for text in reply["warnings"])
