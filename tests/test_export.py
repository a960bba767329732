"""`furrow export`, against babeltrace2, protoc and speedscope."""

import ast
import csv
import io
import json
import math
import os
import pty
import random
import re
import shutil
import struct
import subprocess
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import pytest

from support import handmade
from support.install import REPOSITORY
from support.processes import PATIENCE
from support.random_ctf import RandomTrace
from support.trace import Enum, read_trace

SPEEDSCOPE = "speedscope@1.25.0"
# PERFETTO_PROTO may name Perfetto's own perfetto_trace.proto.
SCHEMA = Path(os.environ.get("PERFETTO_PROTO") or Path(__file__).with_name("export_schema.proto"))
EPOCH = 1_700_000_000 * 10**9
METADATA = r"""/* CTF 1.8 */
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
typealias integer { size = 32; signed = 1; } := s32;
typealias integer { size = 64; signed = 1; } := s64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env { hostname = "@SUM(1)"; domain = "%s"; };
clock { name = tick; freq = 1000000000; offset_s = 1700000000; };
typealias integer { size = 64; map = clock.tick.value; } := moment;
stream {
    packet.context := struct { moment timestamp_begin; moment timestamp_end; u32 content_size;
                               u32 packet_size; u32 events_discarded; u32 cpu_id; };
    event.header := struct { u32 id; moment timestamp; };
    event.context := struct { s32 _vpid; s32 _vtid; };
};
event { name = "=1+1,\"x\"\n\033[2J"; id = 0; fields := struct {
    u64 _most; s64 _least; string _text; enum : u32 { a = 1 ... 3, b = 2 } _choice;
    struct { u32 _x; } _points[2]; }; };
event { name = "app:reals"; id = 1; fields := struct {
    floating_point { exp_dig = 11; mant_dig = 53; align = 8; } _wide;
    floating_point { exp_dig = 8; mant_dig = 24; align = 8; } _narrow; }; };
event { name = "app:a;b\nc_begin"; id = 2; };
event { name = "app:a;b\nc_end"; id = 3; };
event { name = "app:in_begin"; id = 4; };
event { name = "app:in_end"; id = 5; };
event { name = "sched_switch"; id = 6; fields := struct { string _prev_comm; s32 _prev_tid;
    s32 _prev_prio; s64 _prev_state; string _next_comm; s32 _next_tid; s32 _next_prio; }; };
"""
HOSTILE_NAME = '=1+1,"x"\n\033[2J'
HOSTILE_TEXT = b'"\\\r\n\x1b\x7f\xc2\x9b \xc3\xa9\xf0\x9f\x90\x9b \xff\xc0\x80\xed\xa0\x80' * 9
HOSTILE_FIELDS = {"most": 2**64 - 1, "least": -2**63, "text": HOSTILE_TEXT.decode(errors="replace"),
                  "choice": {"value": 2, "labels": ["a", "b"]}, "points": [{"x": 1}, {"x": 2}]}
HOSTILE = (0, 10, struct.pack("<Qq", 2**64 - 1, -2**63) + HOSTILE_TEXT
           + struct.pack("<x3I", 2, 1, 2))
# The last two begin and end in the same nanosecond.
SPANS = [(2, 1000), (4, 1101), (5, 1301), (3, 2000), (2, 3000), (4, 3000), (5, 3000), (3, 3000)]


def write_trace(folder, events, lost=0, domain="ust"):
    """An event is (id, time, bytes of its fields). The loss comes after all of them."""
    def packet(begin, end, discarded, body):
        bits = 8 * (36 + len(body))
        return struct.pack("<I2Q4I", 0xc1fc1fc1, begin, end, bits, bits, discarded, 3) + body

    body = b"".join(struct.pack("<IQ2i", number, time, 70, 71) + b"".join(fields)
                    for number, time, *fields in events)
    folder.mkdir()
    (folder / "metadata").write_text(METADATA % domain)
    (folder / "stream").write_bytes(packet(0, 5000, 0, body) + packet(5000, 6000, lost, b""))
    return folder


def export(sandbox, name, trace):
    path = sandbox.home / f"exported.{name}"
    sandbox.furrow("export", f"--format={name}", "-o", path, trace)
    return path.read_bytes()


def strict_json(text, **options):
    return json.loads(text, parse_constant=pytest.fail, **options)


def rows(sandbox, trace):
    """The objects of JSON Lines, once CSV has been seen to hold the same."""
    objects = [strict_json(line) for line in export(sandbox, "jsonl", trace).splitlines()]
    text = export(sandbox, "csv", trace).decode()
    assert text.count("\r\n") == text.count("\n") == len(objects) + 1
    for row, same in zip(csv.DictReader(io.StringIO(text, newline=""), strict=True), objects):
        loss = {key: same.get(key) for key in ("count", "until_ns")}
        assert strict_json(row.pop("fields")) == same.get("fields", loss)
        assert strict_json(row.pop("context")) == same.get("context", {})
        for column, cell in row.items():
            assert not cell.startswith(tuple("=+-@"))
            plain = re.sub(r"\\x(..)", lambda match: chr(int(match[1], 16)), cell.removeprefix("'"))
            assert plain == ("" if same.get(column) is None else str(same[column]))
    return objects


def same_value(ours, theirs):
    if isinstance(theirs, Enum):
        return (ours["value"], next(iter(ours["labels"]), None)) == (theirs.value, theirs.label)
    if isinstance(theirs, dict):
        return list(ours) == list(theirs) and all(same_value(ours[k], theirs[k]) for k in ours)
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same_value, ours, theirs))
    if isinstance(theirs, str):
        return ours == re.sub("[\udc80-\udcff]", "\ufffd", theirs)
    if isinstance(ours, int):
        # babeltrace2 prints a negative number in hexadecimal without a sign.
        return ours == theirs or (ours < 0 and (theirs - ours).bit_count() == 1)
    return math.isclose(float(ours), theirs, rel_tol=1e-5) or ours == "NaN" and math.isnan(theirs)


def decode(data):
    """Perfetto's packets. Each message maps the name of a field to the list of its values."""
    result = subprocess.run(["protoc", f"-I{SCHEMA.parent}", "--decode=perfetto.protos.Trace",
                             SCHEMA], input=data, capture_output=True, timeout=60)
    assert result.returncode == 0 and b"UTF-8" not in result.stderr, result.stderr
    stack = [defaultdict(list)]
    for line in map(str.strip, result.stdout.decode().splitlines()):
        assert not line[0].isdigit(), f"the schema has no such field: {line}"
        name, _, value = line.partition(": ")
        if value:
            stack[-1][name].append(ast.literal_eval("b" + value).decode() if value[0] == '"' else
                                   int(value) if value.lstrip("-").isdigit() else value)
        elif line == "}":
            stack.pop()
        else:
            stack.append(defaultdict(list))
            stack[-2][line.split()[0]].append(stack[-1])
    return stack[0]["packet"]


def annotated(annotations):
    def value(annotation):
        if "dict_entries" in annotation:
            return annotated(annotation["dict_entries"])
        if "array_values" in annotation:
            return [value(element) for element in annotation["array_values"]]
        return next((values[0] for key, values in annotation.items() if key != "name"), None)
    return {annotation["name"][0]: value(annotation) for annotation in annotations}


def perfetto_events(data):
    """The tracks, and (track, phase, name, time, fields). All is declared before it is used."""
    packets, tracks, names, events = decode(data), {}, {}, []
    assert packets[0]["sequence_flags"] == [1]
    for packet in packets:
        for track in packet["track_descriptor"]:
            assert all(parent in tracks for parent in track["parent_uuid"])
            tracks[track["uuid"][0]] = track
        for interned in packet["interned_data"]:
            names |= {entry["iid"][0]: entry["name"][0] for entry in interned["event_names"]}
        for event in packet["track_event"]:
            assert event["track_uuid"][0] in tracks
            name, = [names[iid] for iid in event["name_iid"]] or event["name"] or [None]
            phase = {"BEGIN": "B", "END": "E", "INSTANT": "i"}[event["type"][0].split("_")[-1]]
            events.append((event["track_uuid"][0], phase, name, packet["timestamp"][0],
                           annotated(event["debug_annotations"])))
    return tracks, events


def chrome_events(data):
    """The names of threads, and events as perfetto_events() gives them."""
    document = strict_json(data.decode(), parse_float=Decimal)
    origin = int(document["otherData"]["origin_ns"])
    events = [(event["tid"], event["ph"], event["name"], origin + int(event["ts"] * 1000),
               event.get("args", {})) for event in document["traceEvents"]]
    return ({tid: args["name"] for tid, _, name, _, args in events if name == "thread_name"},
            [event for event in events if event[1] != "M"])


def stacks(events):
    """How often each stack was entered. Slices must nest, and end."""
    open_slices, latest, counts = defaultdict(list), {}, Counter()
    for track, phase, name, time, _ in events:
        if phase == "i":
            continue
        assert time >= latest.get(track, 0)
        latest[track] = time
        if phase == "B":
            open_slices[track].append(name)
            counts[";".join(open_slices[track])] += 1
        else:
            assert name in (open_slices[track].pop(), None)
    assert not any(open_slices.values())
    return counts


def record_nested(sandbox, build):
    program = build("export_nested.c", libs=["-pthread"], flags=[
        "-O0", "-finstrument-functions", "-finstrument-functions-exclude-file-list=furrow"])
    sandbox.furrow("record", "--functions", "-o", sandbox.output, "--", program)
    return sandbox.output


def test_rows_hold_the_values_that_babeltrace2_reads(tracer, build):
    tracer.start_session(events="fresh:*", contexts=["vpid", "vtid", "procname"])
    tracer.run(build("print_values.c", package="lttng-ust", flags=["-w", "-O0"]), 40,
               env={"LTTNG_UST_REGISTER_TIMEOUT": -1})
    tracer.furrow("stop")
    ours, theirs = rows(tracer, "test"), read_trace(tracer.output).events
    assert len(ours) == len(theirs) == 200
    earlier = defaultdict(list)
    for row, event in zip(ours, theirs):
        assert (row["name"], row["cpu"], row["pid"], row["tid"]) == (
            event.name, event["cpu_id"], event["vpid"], event["vtid"])
        assert row["time_ns"] - ours[0]["time_ns"] == event.time - theirs[0].time
        assert row["context"] | {"cpu_id": row["cpu"]} == event.context
        assert list(row["fields"]) == list(event.fields)
        for name, value in row["fields"].items():
            # For an empty text, babeltrace2 2.0.4 prints that of an earlier event.
            is_stale = value == "" and event.fields[name] in earlier[name]
            assert same_value(value, event.fields[name]) or is_stale, name
            earlier[name].append(event.fields[name])


def test_types_that_only_other_tracers_write_give_valid_output(sandbox):
    for seed in range(2):
        trace = sandbox.home / str(seed)
        RandomTrace(seed).write(trace, 100)
        names = [row["name"] for row in rows(sandbox, trace)]
        assert names == [event.name for event in read_trace(trace).events]
        for read, name in (chrome_events, "chrome"), (perfetto_events, "perfetto"):
            assert [event[2] for event in read(export(sandbox, name, trace))[1]] == names


def test_floating_point_numbers_read_back_exactly(sandbox):
    pick = random.Random(1)
    reals = [0.1, -0.0, 3.0, 1e-5, 1e15, 1e15 - 0.125, 5e-324, math.inf, -math.inf, math.nan]
    reals += [round(pick.uniform(-9, 9), pick.randrange(18)) * 10.0**pick.randint(-8, 17)
              for _ in range(3000)]
    trace = write_trace(sandbox.home / "t", [(1, 1, struct.pack("<df", x, x)) for x in reals])
    values = [tuple(row["fields"].values()) for row in rows(sandbox, trace)]
    assert [struct.pack("<df", *map(float, pair)) for pair in values] == [
        struct.pack("<df", real, real) for real in reals]
    assert values[0] == (0.1, 0.1)
    assert [wide for wide, _ in values[7:10]] == ["Infinity", "-Infinity", "NaN"]


def test_hostile_names_extreme_values_and_loss_survive_every_format(sandbox):
    trace = write_trace(sandbox.home / "t", [HOSTILE, *SPANS], lost=7)
    first, *_, last = rows(sandbox, trace)
    assert first == {"type": "event", "time_ns": EPOCH + 10, "host": "@SUM(1)", "cpu": 3, "pid": 70,
                     "tid": 71, "name": HOSTILE_NAME, "context": {"vpid": 70, "vtid": 71},
                     "fields": HOSTILE_FIELDS}
    assert last == {"type": "lost_events", "time_ns": EPOCH + 5000, "host": "@SUM(1)", "cpu": 3,
                    "count": 7, "until_ns": EPOCH + 6000}

    for read, name, choice in ((chrome_events, "chrome", HOSTILE_FIELDS["choice"]),
                               (perfetto_events, "perfetto", "a|b (2)")):
        _, events = read(export(sandbox, name, trace))
        assert events[0][1:] == ("i", HOSTILE_NAME, EPOCH + 10, HOSTILE_FIELDS | {"choice": choice})
        assert [event[3] - EPOCH for event in events[1:5]] == [time for _, time in SPANS[:4]]
        assert stacks(events) == {"app:a;b\nc": 2, "app:a;b\nc;app:in": 2}
        assert (events[-1][2], events[-1][4]["count"]) == ("lost_events", 7)

    result = sandbox.furrow("export", "--format=Folded", trace)
    lines = dict(line.rsplit(" ", 1) for line in result.stdout.splitlines())
    assert list(lines) == ["app:a:b?c", "app:a:b?c;app:in"]
    # Less what is taken for the tracer's cost: at most the 101 ns between two events, each time.
    assert 800 - 3 * 101 <= int(lines["app:a:b?c"]) <= 800
    assert 200 - 101 <= int(lines["app:a:b?c;app:in"]) <= 200
    assert "lost" in result.stderr
    for name in "jsonl", "csv", "chrome":
        assert not re.search("[\x1b\x7f\x9b]", export(sandbox, name, trace).decode())


def test_functions_and_spans_become_slices_of_named_threads(sandbox, build):
    trace = record_nested(sandbox, build)
    expected = {"main": 1, "main;outer": 1, "main;outer;inner": 3, "app:parse": 2,
                "work": 1, "work;outer": 1, "work;outer;inner": 3}
    names, chrome = chrome_events(export(sandbox, "chrome", trace))
    tracks, perfetto = perfetto_events(export(sandbox, "perfetto", trace))
    for events in chrome, perfetto:
        assert stacks(events) == expected
        assert [e[4] for e in events if e[1:3] == ("B", "app:parse")] == [{"file": "a.txt"}] * 2
        assert [e[4]["number"] for e in events if e[2] == "app:found"] == [0, 1, 2] * 2
    tid, = (event[0] for event in chrome if event[1:3] == ("B", "work"))
    track, = (tracks[event[0]] for event in perfetto if event[2] == "work")
    thread, = track["thread"]
    assert (thread["tid"], thread["thread_name"], names[tid]) == ([tid], ['wor"ker'], 'wor"ker')
    assert tracks[track["parent_uuid"][0]]["process"][0]["pid"] == thread["pid"] != [tid]

    folded = dict(line.split() for line in export(sandbox, "folded", trace).decode().splitlines())
    assert set(folded) == {stack.replace("app:", "[spans];app:") for stack in expected}
    assert int(folded["main"]) > 0


def test_functions_keep_their_names_in_a_range_that_begins_after_the_libraries(sandbox, build):
    record_nested(sandbox, build)
    first = next(row for row in rows(sandbox, sandbox.output) if "func_entry" in row["name"])
    begin = "--begin={}.{:09}".format(*divmod(first["time_ns"], 10**9))
    folded, chrome = (sandbox.furrow("export", "-f", name, begin, sandbox.output).stdout
                      for name in ("folded", "chrome"))
    assert "main;" in folded and "0x" not in folded and "statedump" not in chrome


def test_perfetto_gets_scheduling_as_ftrace_has_it(sandbox):
    fields = b"old\0" + struct.pack("<iiq", 71, 20, 1) + b"new\0" + struct.pack("<ii", 72, -51)
    trace = write_trace(sandbox.home / "t", [(6, 10, fields)], domain="kernel")
    bundle, = (bundle for packet in decode(export(sandbox, "perfetto", trace))
               for bundle in packet["ftrace_events"])
    switch = {"prev_comm": ["old"], "prev_pid": [71], "prev_prio": [120], "prev_state": [1],
              "next_comm": ["new"], "next_pid": [72], "next_prio": [49]}
    assert bundle == {"cpu": [3], "event": [
        {"timestamp": [EPOCH + 10], "pid": [71], "sched_switch": [switch]}]}


def test_a_full_pipe_that_does_not_block_is_waited_for(sandbox):
    handmade.write_trace(sandbox.output, (0, [(time, "app:step", 7, {}) for time in range(5000)]))
    ours, theirs = os.pipe2(os.O_NONBLOCK)
    process = sandbox.spawn("furrow", "export", "--format=jsonl", sandbox.output, stdout=theirs)
    os.close(theirs)
    os.set_blocking(ours, True)
    with open(ours, "rb") as pipe:
        assert len(pipe.readlines()) == 5000
    assert process.wait(PATIENCE) == 0


def test_a_failure_is_reported_and_leaves_the_old_file(sandbox):
    trace = write_trace(sandbox.home / "t", [HOSTILE] * 20)
    old = sandbox.home / "out" / "old"
    old.parent.mkdir()
    old.write_text("old")
    old.chmod(0o640)

    def refusal(*arguments, status=1, before=()):
        return sandbox.run(*before, "furrow", "export", *arguments, trace, status=status).stderr

    assert "perfetto, chrome, folded, jsonl, csv" in refusal("--format=xml", status=2)
    assert "no stacks" in refusal("--format=folded", "-o", old)
    assert "too large" in refusal("--format=csv", "-o", old, before=["prlimit", "--fsize=4096"])
    assert "No such file" in refusal("--format=csv", "-o", old.parent / "missing" / "file")
    assert "No space" in refusal("--format=csv", before=["sh", "-c", '"$@" >/dev/full', "sh"])
    assert (os.listdir(old.parent), old.read_text()) == (["old"], "old")

    ours, theirs = pty.openpty()
    with open(ours, "rb"), open(theirs, "wb") as terminal:
        result = sandbox.furrow("export", "--format=perfetto", trace, stdout=terminal, status=1)
    assert "binary" in result.stderr

    link = old.with_name("link")
    link.symlink_to(old)
    result = sandbox.furrow("export", "--json", "--format=jsonl", "-o", link, trace)
    assert re.search(r'"events": ?20\b', result.stdout)
    assert old.read_text() == sandbox.furrow("export", "--format=jsonl", trace).stdout
    assert link.is_symlink() and old.stat().st_mode & 0o777 == 0o640


@pytest.fixture
def speedscope(install):
    """The folder of its page."""
    if install.sanitized:
        pytest.skip("a browser is slow, and the sanitizers see the same export in other tests")
    if not (shutil.which("npm") and shutil.which("chromium")):
        pytest.skip("it takes npm and chromium")
    cache = REPOSITORY / ".cache" / SPEEDSCOPE
    page = cache / "node_modules/speedscope/dist/release"
    if not (page / "index.html").exists():
        result = subprocess.run(["timeout", "60", "npm", "install", "--prefix", cache, "--no-audit",
                                 "--ignore-scripts", "--no-fund", "--fetch-retries=0", SPEEDSCOPE],
                                capture_output=True, text=True)
        if result.returncode:
            pytest.skip(f"npm cannot get {SPEEDSCOPE}: {result.stderr[-300:]}")
    return page


def test_speedscope_shows_the_stacks_of_chrome_json(speedscope, sandbox, tmp_path):
    data = export(sandbox, "chrome", write_trace(sandbox.home / "t", [HOSTILE, *SPANS], lost=7))
    # This is how speedscope's own command hands a file to its page. The key 3 opens the table.
    script = tmp_path / "profile.js"
    script.write_text(f"""
        speedscope.loadFileFromBase64("trace.json", btoa({json.dumps(data.decode("latin-1"))}));
        setInterval(() => dispatchEvent(new KeyboardEvent("keypress", {{key: "3"}})), 500);""")
    result = subprocess.run(
        ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync",
         "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'browser'}",
         *["--no-sandbox"] * (os.geteuid() == 0), "--enable-unsafe-swiftshader",
         "--allow-file-access-from-files", "--enable-logging=stderr", "--virtual-time-budget=5000",
         "--dump-dom", f"{(speedscope / 'index.html').as_uri()}#localProfilePath={script}"],
        capture_output=True, text=True, errors="replace", timeout=100)
    table = [re.sub("<[^>]*>", " ", row).split()
             for row in re.findall("<tr.*?</tr>", result.stdout, re.DOTALL)]
    assert [row[-1] for row in table[1:]] == ["c", "app:in"], result.stdout + result.stderr
    assert "Tried to end" not in result.stderr
