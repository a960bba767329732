"""The tables that `furrow ship` makes in ClickHouse, and its rows against babeltrace2's values."""

import math
import re
import signal
import struct

from support.random_ctf import RandomTrace
from support.trace import Enum, read_trace

GROUPS = ("ints", "uints", "reals", "texts")
# Outside strings, what read_trace() does not parse: octal, and a variant's nameless option.
PECULIAR = re.compile(r'("(?:[^"\\]|\\.)*")|((?<=[={] )0(?=\d))|\{ (?!\w+ = |\})')
EPOCH = 1_700_000_000 * 10**9
DAY = 86400 * 10**9
METADATA = r"""/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
typealias integer { size = 32; signed = 1; } := s32;
typealias integer { size = 64; signed = 1; } := s64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env { hostname = "h');\\\t"; trace_name = "s`\n"; domain = "kernel"; };
clock { name = tick; freq = 1000000000; offset_s = 1700000000; };
typealias integer { size = 64; map = clock.tick.value; } := moment;
stream {
    packet.context := struct { moment timestamp_begin; moment timestamp_end; u32 content_size;
        u32 packet_size; u32 events_discarded; u32 packet_seq_num; u32 cpu_id; };
    event.header := struct { u32 id; moment timestamp; };
    event.context := struct { s32 _vpid; s32 _pid; s32 _tid; string _procname; };
};
event { name = "flat'\n"; id = 0; fields := struct {
    u64 _most; s64 _least; string _text; u8 _bytes[256]; s32 _pid;
    floating_point { exp_dig = 11; mant_dig = 53; align = 8; } _wide;
    floating_point { exp_dig = 8; mant_dig = 24; align = 8; } _narrow; }; };
event { name = "deep"; id = 1; fields := struct {
    enum : u8 { a = 1 ... 3, b = 2 } _choice; struct { s32 _x; u8 _raw[2]; } _points[2]; }; };
"""
TEXT = bytes(range(1, 256))
FLAT = (struct.pack("<Qq", 2**64 - 1, -2**63) + TEXT + b"\0" + bytes(range(256))
        + struct.pack("<idf", 5, 0.1, -math.inf))
DEEP = struct.pack("<Bi2si2s", 2, -1, b"\0\xff", 4, b"ab")


def write_trace(folder):
    """Two events a day apart, then 7 lost events, then 2 lost packets."""
    def packet(begin, end, discarded, number, body=b""):
        bits = 8 * (40 + len(body))
        return struct.pack("<I2Q5I", 0xc1fc1fc1, begin, end, bits, bits, discarded, number,
                           3) + body

    def event(number, time, fields):
        return struct.pack("<IQ3i", number, time, 1, 70, 71) + b"p\xff\0" + fields

    folder.mkdir()
    (folder / "metadata").write_text(METADATA)
    (folder / "stream").write_bytes(
        packet(0, DAY + 20, 0, 0, event(0, 10, FLAT) + event(1, DAY + 10, DEEP))
        + packet(DAY + 20, DAY + 30, 7, 1) + packet(DAY + 50, DAY + 60, 7, 4))
    return folder


def ship(sandbox, clickhouse, table, *traces, **options):
    return sandbox.furrow("ship", f"--clickhouse={clickhouse.url}", f"--table={table}", *traces,
                          **options)


def select(clickhouse, query):
    """Rows of exact values: the answer's first two lines have the names and the types."""
    def decode(kind, cell):
        if kind.startswith("Array("):
            return [decode(kind[6:-1], item) for item in cell[1:-1].split(",") if item]
        return (bytes.fromhex(cell.strip("'")) if kind == "String" else
                float(cell) if kind == "Float64" else int(cell))

    _, kinds, *lines = clickhouse.query(f"{query} FORMAT TSVWithNamesAndTypes").splitlines()
    return [tuple(map(decode, kinds.split("\t"), line.split("\t"))) for line in lines]


def events(clickhouse, table):
    """The name of each row, and for each group its pairs of a name and a value."""
    columns = [f"`{group}.{half}`" for group in GROUPS for half in ("name", "value")]
    columns = [f"arrayMap(x -> hex(x), {column})" if "name" in column or "texts" in column
               else column for column in columns]
    query = f"SELECT hex(name), {', '.join(columns)} FROM {table} ORDER BY time_ns, seq"
    return [(name.decode(), {group: list(zip(map(bytes.decode, names), values, strict=True))
                             for group, names, values in zip(GROUPS, arrays[::2], arrays[1::2])})
            for name, *arrays in select(clickhouse, query)]


def test_extreme_values_hostile_text_and_loss_arrive_exactly(sandbox, clickhouse):
    ship(sandbox, clickhouse, "exact.e", write_trace(sandbox.home / "t"))
    origin = (b"h');\\\t", b"s`\n", 3)
    assert select(clickhouse, "SELECT hex(host), hex(session), cpu, time_ns, pid, tid, "
                  "hex(procname) FROM exact.e ORDER BY time_ns") == [
        (*origin, EPOCH + time, 70, 71, b"p\xff") for time in (10, DAY + 10)]
    assert events(clickhouse, "exact.e") == [
        ("flat'\n", {"ints": [("$ctx.vpid", 1), ("least", -2**63), ("pid", 5)],
                     "uints": [("most", 2**64 - 1)],
                     "reals": [("wide", 0.1), ("narrow", -math.inf)],
                     "texts": [("text", TEXT), ("bytes", bytes(range(256)))]}),
        ("deep", {"ints": [("$ctx.vpid", 1), ("points[0].x", -1), ("points[1].x", 4)],
                  "uints": [("choice", 2)],
                  "reals": [],
                  "texts": [("choice", b"a"), ("choice", b"b"), ("points[0].raw", b"\0\xff"),
                            ("points[1].raw", b"ab")]})]
    assert select(clickhouse, "SELECT hex(host), hex(session), cpu, time_ns, until_ns, events, "
                  "packets FROM exact.e_loss ORDER BY time_ns") == [
        (*origin, EPOCH + DAY + 20, EPOCH + DAY + 30, 7, 0),
        (*origin, EPOCH + DAY + 30, EPOCH + DAY + 50, 0, 2)]
    assert clickhouse.query("SELECT DISTINCT partition FROM system.parts WHERE database = 'exact' "
                            "AND table = 'e' ORDER BY partition").split() == [
        "20231114", "20231115"]


def take_value(ours, path, theirs):
    """Removes from `ours` what stands for one of babeltrace2's values."""
    if isinstance(theirs, dict) and "OPTION" in theirs:
        options = {match[0] for group in ours.values() for name in group
                   if (match := re.match(re.escape(path) + r"\.\w+", name))}
        assert len(options) <= 1
        take_value(ours, options.pop() if options else path, theirs["OPTION"])
    elif isinstance(theirs, dict):
        for name, value in theirs.items():
            take_value(ours, f"{path}.{name}" if path else name, value)
    elif isinstance(theirs, list) and path in ours["texts"]:
        assert list(ours["texts"].pop(path)) == theirs
    elif isinstance(theirs, list):
        for index, value in enumerate(theirs):
            take_value(ours, f"{path}[{index}]", value)
    elif isinstance(theirs, Enum):
        label = ours["texts"].pop(path, None)
        assert (label and label.decode()) == theirs.label
        take_value(ours, path, theirs.value)
    elif isinstance(theirs, str):
        assert ours["texts"].pop(path) == theirs.encode(errors="surrogateescape")
    elif path in ours["reals"]:
        real = ours["reals"].pop(path)
        assert math.isclose(real, theirs, rel_tol=1e-5) or math.isnan(real) and math.isnan(theirs)
    elif path in ours["ints"]:
        # babeltrace2 prints a negative number in hexadecimal without a sign.
        number = ours["ints"].pop(path)
        assert number == theirs or (number < 0 and (theirs - number).bit_count() == 1)
    else:
        assert ours["uints"].pop(path) == theirs


def test_fields_of_random_types_are_those_that_babeltrace2_reads(sandbox, clickhouse):
    for seed in range(4):
        trace = sandbox.home / f"t{seed}"
        RandomTrace(seed).write(trace, 100)
        ship(sandbox, clickhouse, f"random.e{seed}", trace)
        for (name, groups), event in zip(events(clickhouse, f"random.e{seed}"),
                                         read_trace(trace).events, strict=True):
            # Of an enumeration's labels, the first counts.
            ours = {group: dict(reversed(pairs)) for group, pairs in groups.items()}
            assert name == event.name
            event.text = PECULIAR.sub(
                lambda match: match[1] or ("0o" if match[2] else "{ OPTION = "), event.text)
            take_value(ours, "", event.fields)
            take_value(ours, "$ctx", {name: value for name, value in event.context.items()
                                      if name != "cpu_id"})
            assert not any(ours.values())


def test_a_crash_says_whose_it_is_without_contexts(tracer, clickhouse, build, install):
    tracer.env["ASAN_OPTIONS"] = tracer.env.get("ASAN_OPTIONS", "") + ":handle_segv=0"
    output = tracer.start_session(events="app:step")
    tracer.run(build("crash_traced.c"), 10, "deep", status=-signal.SIGSEGV,
               env={"LD_PRELOAD": str(install.lib / "libfurrow-crash.so")})
    trace = tracer.finish()
    [crash] = trace.named("furrow:crash")
    ship(tracer, clickhouse, "crash.e", output)
    assert select(clickhouse, "SELECT count() FROM crash.e") == [(len(trace.events),)]
    assert select(clickhouse, "SELECT hex(session), pid, tid, hex(procname), signal, "
                  "hex(signal_name), address, hex(cause), hex(stack) FROM crash.e_crashes") == [
        (b"test", crash["pid"], crash["tid"], b"crash_traced", 11, b"SIGSEGV", 0,
         crash["cause"].encode(), crash["stack"].encode())]


def test_names_are_quoted_and_newer_or_foreign_tables_are_left_alone(sandbox, clickhouse):
    trace = write_trace(sandbox.home / "t")
    ship(sandbox, clickhouse, "odd db.a`b'c\\", trace)
    assert select(clickhouse, r"SELECT count() FROM `odd db`.`a\`b'c\\`") == [(2,)]

    clickhouse.query("CREATE DATABASE other")
    for table, column, message in [
            ("newer", "furrow_schema UInt8 ALIAS 2", "has schema version 2"),
            ("foreign", "y String", "was not made by furrow"),
            ("altered", "furrow_schema UInt8 ALIAS 1", "lacks the column host of type String")]:
        clickhouse.query(f"CREATE TABLE other.{table} (x UInt8, {column}) "
                         "ENGINE = MergeTree ORDER BY x")
        refusal = ship(sandbox, clickhouse, f"other.{table}", trace, status=None)
        assert refusal.returncode and f"other.{table} {message}" in refusal.stderr
    assert clickhouse.query("SHOW TABLES FROM other").split() == ["altered", "foreign", "newer"]
