"""`furrow symbolize`, on reports that are written here. addr2line is the oracle."""

import json
import re
import shutil
import socket
import subprocess

import pytest

BASE = 0x550000000000
FRAME = re.compile(r"  #\d+ 0x([0-9a-f]{16}) (.*?)(?: \(inlined\)|\+0x\w+) at (.*):(\d+)")
TOTAL = "shop::cart::total(int) const"
INLINED = ["shop::cart::price(int) const", "shop::cart::taxed(int) const"]


def tool(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


def functions(path):
    """The offsets of each function, by its name as nm demangles it."""
    rows = re.findall(r"^(\w+) (\w+) [tT] (.*)", tool("nm", "-SC", path), re.M)
    return {name: range(int(at, 16), int(at, 16) + int(size, 16)) for at, size, name in rows}


def addr2line(path, offsets):
    """For each offset, its frames as (function, file, line)."""
    blocks = re.split(r"^0x\w+\n", tool("addr2line", "-aifCe", path, *map(hex, offsets)),
                      flags=re.M)[1:]
    return {offset: re.findall(r"(.*)\n(.*):([\d?]+).*\n", block)
            for offset, block in zip(offsets, blocks)}


def unresolved(path, offset, identity, number=0):
    return (f"  #{number} 0x{BASE + offset:016x} ?? in {path}+{offset:#x}"
            + (f" (build id {identity})" if identity else "") + "\n")


def frames_by_offset(text):
    found = {}
    for address, *frame in FRAME.findall(text):
        found.setdefault(int(address, 16) - BASE, []).append(tuple(frame))
    return found


def compile_with(build, compiler="g++", *flags):
    return build("symbolized.cpp", package=None, compiler=compiler,
                 flags=("-fno-sanitize=all", "-Wl,--build-id", *flags))


class Sample:
    """A program, and an offset in it at which two calls are inlined."""

    def __init__(self, path):
        self.path = path
        self.id = build_id(path)
        self.total = functions(path)[TOTAL]
        self.offset, self.frames = next(
            pair for pair in addr2line(path, self.total).items() if len(pair[1]) == 3)

    def line(self, path, **options):
        return unresolved(path, self.offset, **({"identity": self.id} | options))

    def is_resolved_in(self, result):
        return frames_by_offset(result.stdout) == {self.offset: self.frames}


@pytest.fixture(scope="module")
def sample(build):
    return Sample(compile_with(build))


@pytest.fixture
def stripped(sample, sandbox):
    """A stripped copy of the sample, and its debug file in a folder that nothing searches."""
    program, debug = sandbox.home / "my app in use", sandbox.home / "kept" / "app.dbg"
    debug.parent.mkdir()
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", sample.path, debug)
    tool("strip", "-o", program, sample.path)
    return program, debug


@pytest.mark.parametrize("options", [
    ("g++",), ("g++", "-gdwarf-4", "-no-pie"), ("clang++", "-gdwarf-4"),
    ("clang++", "-gdwarf-5", "-no-pie")], ids=" ".join)
def test_every_byte_of_a_function_resolves_as_addr2line_has_it(sandbox, build, options):
    program = compile_with(build, *options)
    identity, ranges = build_id(program), functions(program)
    lambda_range = next(offsets for name, offsets in ranges.items() if "operator()" in name)
    offsets = [*ranges[TOTAL], *lambda_range]
    report = "".join(unresolved(program, offset, identity) for offset in offsets)

    found = frames_by_offset(sandbox.furrow("symbolize", input=report).stdout)

    for offset, expected in addr2line(program, offsets).items():
        if expected[0][2] not in "0?":
            assert found[offset][0][1:] == expected[0][1:]
            # addr2line 2.40 cannot read the lists of ranges in clang's DWARF 5.
            if "-gdwarf-5" not in options:
                assert [frame[1:] for frame in found[offset]] == [frame[1:] for frame in expected]
    names = [[frame[0] for frame in frames] for frames in found.values()]
    assert [*INLINED, TOTAL] in names
    assert any(chain[:2] == INLINED and "operator()" in chain[2] for chain in names if chain[2:])


def test_a_symbol_table_alone_gives_cxx_and_rust_names(sandbox, sample):
    program = sandbox.home / "app"
    tool("strip", "--strip-debug", "-o", program, sample.path)
    rust = [int(at, 16) for at in re.findall(r"(\w+) T \w*4till", tool("nm", program))]

    result = sandbox.furrow("symbolize", status=1, input="".join(
        unresolved(program, offset, sample.id) for offset in [sample.total[3], *rust]))

    for name in [f"{TOTAL}+0x3", "shop::till::open+0x0", "shop::till::close+0x0"]:
        assert f" {name} in {program}+0x" in result.stdout
    assert result.stderr.count("has no debug data") == 1


def test_a_stripped_program_is_resolved_wherever_its_debug_file_is(sandbox, sample, stripped):
    program, debug = stripped
    report = sample.line(program)

    with socket.create_server(("127.0.0.1", 0)) as server:
        sandbox.env["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.getsockname()[1]}"
        result = sandbox.furrow("symbolize", input=report, status=1)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert result.stdout == report
    assert f"{program} (build id {sample.id}): it is stripped" in result.stderr

    assert sample.is_resolved_in(sandbox.furrow("symbolize", "--debug-dir", debug.parent,
                                                input=report))
    (sandbox.home / "symbols").symlink_to(debug.parent)
    assert sample.is_resolved_in(sandbox.furrow("symbolize", "--debug-dir=~/symbols", input=report))

    tool("objcopy", f"--add-gnu-debuglink={debug}", program)
    linked = sandbox.home / ".debug" / debug.name
    linked.parent.mkdir()
    debug.rename(linked)
    assert sample.is_resolved_in(sandbox.furrow("symbolize", input=report))

    by_id = debug.parent / ".build-id" / sample.id[:2] / f"{sample.id[2:]}.debug"
    by_id.parent.mkdir(parents=True)
    linked.rename(by_id)
    program.unlink()
    sandbox.env["FURROW_DEBUG_PATH"] = f"{sandbox.home}/missing:{debug.parent}"
    assert sample.is_resolved_in(
        sandbox.furrow("symbolize", input=sample.line(program, identity=sample.id.upper())))


def test_another_build_is_never_used_silently(sandbox, build, sample, stripped):
    program, debug = stripped
    other = compile_with(build, "g++", "-gdwarf-4", "-no-pie")
    shutil.copy(other, program)
    shutil.copy(other, f"{program}.debug")
    report = sample.line(program)

    result = sandbox.furrow("symbolize", input=report, status=1)
    assert result.stdout == report
    assert f"another build id ({build_id(other)})" in result.stderr
    assert sample.is_resolved_in(sandbox.furrow("symbolize", "-d", debug.parent, input=report))

    result = sandbox.furrow("symbolize", input=sample.line(sample.path, identity=None))
    assert sample.is_resolved_in(result) and "no build id" in result.stderr


def test_without_a_build_id_a_debug_link_must_have_its_checksum(sandbox, sample, stripped):
    program, debug = stripped
    tool("objcopy", "-R", ".note.gnu.build-id", f"--add-gnu-debuglink={debug}", program)
    command = ["symbolize", "--debug-dir", debug.parent]
    report = sample.line(program, identity=None)

    assert sample.is_resolved_in(sandbox.furrow(*command, input=report))
    debug.write_bytes(debug.read_bytes() + b"changed")
    assert sandbox.furrow(*command, input=report, status=1).stdout == report


def test_a_log_keeps_all_but_its_frames_which_are_renumbered(sandbox, sample):
    offset, within = sample.offset + 1, sample.offset + 1 - sample.total.start
    before = ["*** app (pid 1, thread 1) crashed", "  #0 0x0000000000000000 ??"]
    after = ['Thread 2 "app":', "  #0 0x0000000000000001 idle+0x1 at /a in b/c.c:3",
             "bytes \0 \udcff #7 " + "x" * 40000]
    lines = [unresolved(sample.path, offset, sample.id, 1).rstrip(),
             "  ... frame #1 repeats 10 more times",
             "  #12 0x0000000000000002 main+0x2 at /a.c:1"]
    places = [f"{name} (inlined) at {file}:{line}" for name, file, line in sample.frames[:2]]
    places.append(f"{TOTAL}+{within:#x} at {':'.join(sample.frames[2][1:])}")
    expected = [*(f"  #{1 + i} 0x{BASE + offset:016x} {text}" for i, text in enumerate(places)),
                "  ... frames #1 to #3 repeat 10 more times",
                "  #34 0x0000000000000002 main+0x2 at /a.c:1"]

    def as_log(middle):
        text = "".join(f"Jan 1 app[1] #4: {line}\r\n" for line in [*before, *middle, *after])
        return b"\r\n" + text.encode(errors="surrogateescape")[:-2]

    log, output = sandbox.home / "log", sandbox.home / "output"
    for given in lines, expected:
        log.write_bytes(as_log(given))
        with output.open("wb") as stream:
            assert sandbox.furrow("symbolize", log, stdout=stream).stderr == ""
        assert output.read_bytes() == as_log(expected)


def test_a_json_report_stays_json(sandbox, sample):
    frame = {"number": 0, "address": "0x1", "is_return": True, "inlined": False,
             "module": "/gone/app", "module_offset": hex(sample.offset + 1),
             "build_id": sample.id, "repeat": {"from": 0, "times": 4}}
    report = {"format": "furrow-crash", "version": 1, "pid": 7,
              "threads": [{"tid": 7, "frames": [frame, {"number": 5, "address": "0x0"}]}]}
    command, text = ["symbolize", "--debug-dir", sample.path.parent], json.dumps(report)

    resolved = json.loads(sandbox.furrow(*command, input="\ufeff" + text).stdout)

    *frames, last = resolved["threads"][0]["frames"]
    assert [(f["function"], f["file"], str(f["line"])) for f in frames] == sample.frames
    assert [(f["number"], f["inlined"], "repeat" in f) for f in frames] == [
        (0, True, False), (1, True, False), (2, False, True)]
    assert (last["number"], resolved["pid"]) == (15, 7)

    document = json.loads(sandbox.furrow(*command, "--json", input=text).stdout)
    assert document["results"] == [{"report": resolved, "resolved": 1, "unresolved": 0}]
    line = sample.line("/gone/app")
    document = json.loads(sandbox.furrow("symbolize", "--json", input=line, status=1).stdout)
    assert document["results"] == [{"report": line, "resolved": 0, "unresolved": 1}]
    assert "No such file" in document["warnings"][0]
    assert document["errors"][0]["code"] == "no-symbols"


def test_bad_input_is_refused_with_its_cause(sandbox, sample):
    torn = sandbox.home / "torn"
    torn.write_bytes(sample.path.read_bytes()[:5000])
    for arguments, text, cause in [
            ([sandbox.home / "missing"], "", "No such file"),
            ([sandbox.home], "", "Is a directory"),
            ([sample.path], "", "an ELF file"),
            (["--debug-dir", sample.path], "", "Not a directory"),
            ([], '{"format": "furrow-crash", "thr', "not valid JSON"),
            ([], '{"format": "furrow-crash", "version": 1, "threads": []}\0{}', "null byte"),
            ([], '{"a": 1}', "not a crash report"),
            ([], '{"format": "furrow-crash", "version": 2}', "version 2"),
            ([], '{"format": "furrow-crash", "version": 1, "threads": [1]}', "list of frames"),
            ([], sample.line(sandbox.home), "not an ELF file"),
            ([], sample.line(torn), "no debug file matches"),
            ([], unresolved(sample.path, 1 << 40, sample.id), "no function at")]:
        assert cause in sandbox.furrow("symbolize", *arguments, input=text, status=1).stderr
    assert "holds no frame" in sandbox.furrow("symbolize", input="").stderr
