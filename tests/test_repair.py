"""furrow repair, on real traces with seeded damage. Both readers judge the result."""

import json
import random
import shutil
import struct

import pytest

from support import READERS, count_events, read_trace

ROWS = 200
PAGE = 4096
NOTHING = {"files": 0, "packets": 0, "bytes": 0, "declarations": 0}


def record(sandbox, build, package):
    program = build("filter_rows.c", package=package, flags=["-w"])
    sandbox.start_session(events="app:row", channel=["--subbuf-size=8192", "--num-subbuf=32"],
                          contexts=["procname"])
    sandbox.run(program, 1, ROWS, env={"LTTNG_UST_REGISTER_TIMEOUT": -1})
    sandbox.furrow("destroy", "test")
    return sandbox.output


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    return tmp_path_factory.mktemp("recordings")


@pytest.fixture
def trace(request, recordings, sandbox, build):
    """A copy of a trace of furrow's, or with the parameter "debian_lttng" of LTTng's."""
    maker = getattr(request, "param", "tracer")
    if not (recordings / maker).exists():
        package = "lttng-ust" if maker == "tracer" else "debian-lttng-ust"
        shutil.copytree(record(request.getfixturevalue(maker), build, package), recordings / maker)
    return shutil.copytree(recordings / maker, sandbox.home / "torn")


both_tracers = pytest.mark.parametrize("trace", ["tracer", "debian_lttng"], indirect=True)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def parts(trace):
    """The metadata and the largest stream."""
    metadata, = trace.rglob("metadata")
    streams = metadata.parent.glob("channel*")
    return metadata, max(streams, key=lambda path: path.stat().st_size)


def repair(sandbox, *arguments):
    return json.loads(sandbox.furrow("repair", "--json", *arguments).stdout)["results"][0]


def rows(folder, reader="babeltrace"):
    """For an empty string babeltrace2 2.0 shows an earlier one, so the values come from 1.5."""
    return [(event.time, str(event.fields)) for event in read_trace(folder, reader).events]


def zero(data, start, size):
    return data[:start] + bytes(len(data[start:start + size])) + data[start + size:]


@both_tracers
def test_a_sound_trace_comes_out_the_same(sandbox, trace):
    assert "nothing was dropped" in sandbox.furrow("repair", trace).stdout
    assert contents(sandbox.home / "torn-repaired") == contents(trace)
    result = repair(sandbox, "--in-place", trace)
    assert (result["events"], result["dropped"], result["changes"]) == (ROWS, NOTHING, [])


@both_tracers
def test_torn_streams_read_and_no_event_is_invented(sandbox, trace):
    pick = random.Random(5).randrange
    whole = set(rows(trace))
    stream = parts(trace)[1]
    data = stream.read_bytes()
    # Each with the most events that it may cost.
    damages = [(data[:-pick(1, 60)], 2), (data + data[:pick(1, 40)], 0), (data + bytes(PAGE), 0),
               (data + data, 0), (zero(data, PAGE, PAGE), ROWS // 2),
               (zero(data, 0, 512), ROWS // 2), (data[:pick(PAGE, 2 * PAGE)], ROWS - 20),
               (zero(data, pick(PAGE, 2 * PAGE), len(data)), ROWS - 20)]
    for number, (torn, cost) in enumerate(damages):
        stream.write_bytes(torn)
        before, output = contents(trace), sandbox.home / "out" / str(number)
        result = repair(sandbox, trace, "-o", output)
        assert contents(trace) == before
        kept = rows(output)
        assert set(kept) - whole == set(), number
        assert len(kept) == result["events"] >= ROWS - cost, number
        assert result["dropped"]["bytes"] == (sum(map(len, before.values()))
                                              - sum(map(len, contents(output).values()))) > 0
        assert count_events(output) == len(kept), number


@both_tracers
def test_torn_metadata_costs_only_what_it_no_longer_declares(sandbox, trace):
    metadata = parts(trace)[0]
    data = metadata.read_bytes()
    within = data.index(b"app:row") + 30
    for number, (torn, events) in enumerate([(data + bytes(100), ROWS), (data[:within], 0),
                                             (zero(data, within, len(data)), 0)]):
        metadata.write_bytes(torn)
        output = sandbox.home / str(number)
        result = repair(sandbox, trace, "-o", output)
        assert (result["events"], result["dropped"]["declarations"]) == (events, int(not events))
        assert [len(rows(output, reader)) for reader in READERS] == [events, events]


@pytest.mark.parametrize("trace", ["debian_lttng"], indirect=True)
def test_in_place_hides_stray_files_and_bad_indexes(sandbox, trace):
    stream = parts(trace)[1]
    index = stream.parent / "index" / f"{stream.name}.idx"
    index.write_bytes(index.read_bytes()[:-72])
    (stream.parent / "notes").write_text("mine")
    assert "dropped 1 file, 0 packets" in sandbox.furrow("repair", "-o", "copy", trace).stdout
    assert repair(sandbox, "--in-place", trace)["dropped"]["files"] == 2
    assert (stream.parent / ".notes.dropped-1").read_text() == "mine"
    assert [len(rows(trace, reader)) for reader in READERS] == [ROWS, ROWS]


def test_a_packet_that_ends_too_late_loses_nothing(sandbox, trace):
    whole = rows(trace)
    stream = parts(trace)[1]
    data = bytearray(stream.read_bytes())
    struct.pack_into("=Q", data, 20, whole[-1][0])
    stream.write_bytes(data)
    result = repair(sandbox, "--in-place", trace)
    assert (result["mended"], result["dropped"]) == (1, NOTHING)
    assert rows(trace) == whole and count_events(trace) == ROWS


def test_what_is_not_understood_is_refused_and_nothing_is_written(sandbox, trace):
    assert "inside" in sandbox.furrow("repair", trace, "-o", trace / "a/b", status=1).stderr
    assert "not empty" in sandbox.furrow("repair", trace, "-o", sandbox.home, status=1).stderr
    metadata = parts(trace)[0]
    for text, reason in [('\x1e{"type": "preamble"}', "CTF 2"), ("", "no metadata"),
                         ("struct {" * 1000, "nested"), ("nonsense x; y;", "nonsense")]:
        metadata.write_text(text)
        assert reason in sandbox.furrow("repair", trace, status=1).stderr
    assert not (sandbox.home / "torn-repaired").exists() and not (trace / "a").exists()


BIT_FIELDS = """/* CTF 1.8 */
typealias integer { size = 64; align = 8; } := unsigned long;
typealias integer { size = 5; align = 1; } := id_t;
trace { major = 1; minor = 8; byte_order = ORDER; };
clock { name = c; freq = 1000000000; };
typealias integer { size = 27; align = 1; map = clock.c.value; } := short_t;
typealias integer { size = 64; align = 8; map = clock.c.value; } := full_t;
stream {
    packet.context := struct {
        full_t timestamp_begin; full_t timestamp_end;
        unsigned long content_size; unsigned long packet_size;
    };
    event.header := struct {
        enum : id_t { compact = 0 ... 30, extended = 31 } id;
        variant <id> {
            struct { short_t timestamp; } compact;
            struct { unsigned long id; full_t timestamp; } extended;
        } v;
    } align(8);
};
event { name = "a"; id = 3; fields := struct { unsigned long _n; }; };
"""


@pytest.mark.parametrize("name, order", [("le", "<"), ("be", ">")])
def test_headers_with_bit_fields_are_walked_in_either_byte_order(sandbox, name, order):
    times = [n * 100_000_000 for n in range(1, 6)]  # The 27 bits wrap on the way.
    lows = [time % 2**27 for time in times]
    events = b"".join(struct.pack(order + "IQ", low << 5 | 3 if name == "le" else 3 << 27 | low, n)
                      for n, low in enumerate(lows))
    bits = (32 + len(events)) * 8
    trace = sandbox.home / "torn"
    trace.mkdir()
    (trace / "metadata").write_text(BIT_FIELDS.replace("ORDER", name))
    (trace / "stream").write_bytes(struct.pack(order + "4Q", 1, 0, bits, bits) + events[:-3])
    assert repair(sandbox, "--in-place", trace)["events"] == 4
    assert struct.unpack_from(order + "2Q", (trace / "stream").read_bytes()) == (1, times[3])
    assert [read_trace(trace, reader).values("n") for reader in READERS] == [[0, 1, 2, 3]] * 2
