"""<lttng/tracepoint.h> and the other names that let one source run on furrow and on LTTng."""

import os
import re
import subprocess

import pytest

from support.install import PROGRAMS
from support.trace import Enum, read_trace

WARNINGS = ["-Wpedantic", "-Wshadow", "-Wconversion"]
C = ["-std=c11", *WARNINGS]
CXX = ["-std=c++17", *WARNINGS, "-Wold-style-cast", "-xc++"]
SOURCES = ("lttng_calls.c", "lttng_probes.c")


def lists(count):
    signed, unsigned = [-2, 0x102, 3], [0xFFFE, 0x102, 3]
    swapped, both = [-257, 0x201, 0x300], [0xFEFF, 0x201, 0x300]
    fields = {"array": signed[:2], "array_hex": unsigned[:2], "array_network": swapped[:2],
              "array_network_hex": both[:2]}
    for name, items in [("sequence", signed), ("sequence_hex", unsigned),
                        ("sequence_network", swapped), ("both", both)]:
        fields |= {f"_{name}_length": count, name: items[:count]}
    return "fresh:lists", fields


def text(string, source):
    return "fresh:text", {"string": string, "cut": source[:2], "padded": source,
                          "_sequence_length": 3, "sequence": source[:3]}


EVERY_FIELD = [
    ("fresh:nothing", {}),
    ("fresh:scalars", {"tiny": -3, "wide": -3, "hex": 0xFFFD, "pointer": 0, "network": 0x01020304,
                       "network_hex": 0x01020304, "single": -1.5, "twice": -0.75}),
    lists(3), lists(0), text("world", "hello"), text("(null)", "x"),
    *(("fresh:enter", {"state": Enum(*state)})
      for state in [("zero", 0), ("negative", -3), ("teens", 15), ("twenty", 20), (None, 99)]),
    ("fresh:leave", {"state": Enum("zero", 0)}),
    ("old:nothing", {}),
    ("old:ten", {"sum": 45, "name": "sum"}),
]


def contents(trace):
    return [(event.name, event.fields) for event in trace.events]


def record(tracer, program, events="*"):
    tracer.start_session(events=events)
    tracer.run(program)
    return tracer.finish()


def provider(tmp_path, declarations, rest=""):
    """Writes a provider called `app`, and a file that creates its probes and ends in `rest`."""
    (tmp_path / "tp.h").write_text(
        '#undef TRACEPOINT_PROVIDER\n#define TRACEPOINT_PROVIDER app\n'
        f'#undef TRACEPOINT_INCLUDE\n#define TRACEPOINT_INCLUDE "{tmp_path}/tp.h"\n'
        '#if !defined(TP_H) || defined(TRACEPOINT_HEADER_MULTI_READ)\n#define TP_H\n'
        f'#include <lttng/tracepoint.h>\n{declarations}\n'
        '#endif\n#include <lttng/tracepoint-event.h>\n')
    source = tmp_path / "tp.c"
    source.write_text('static int calls __attribute__((unused));\n#define TRACEPOINT_DEFINE\n'
                      f'#define TRACEPOINT_CREATE_PROBES\n#include "tp.h"\n{rest}\n')
    return source


@pytest.mark.parametrize("compiler, flags, static", [
    ("gcc", C + ["-flto", "-Wl,--gc-sections"], False), ("gcc", C + ["-O0"], True),
    ("clang", C, False), ("g++", CXX, False), ("clang++", CXX + ["-O0"], True),
], ids=["gcc-lto", "gcc-static", "clang", "g++", "clang++-static"])
def test_every_field_arrives(tracer, build, compiler, flags, static):
    program = build(*SOURCES, package="lttng-ust", compiler=compiler, flags=flags, static=static)
    assert contents(record(tracer, program)) == EVERY_FIELD
    assert contents(read_trace(tracer.output, "babeltrace")) == EVERY_FIELD


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]], ids=["pie", "no-pie"])
def test_probes_may_be_in_a_c_library_and_calls_in_cxx(tracer, build, flags):
    library = build("lttng_probes.c", package="lttng-ust", shared=True,
                    flags=["-fvisibility=hidden"])
    program = build("lttng_calls.c", package="lttng-ust", compiler="g++", flags=flags + CXX,
                    libs=["-xnone", library])
    assert contents(record(tracer, program)) == EVERY_FIELD


def test_the_trace_reads_the_same_as_lttngs(tracer, debian_lttng, build):
    def printed(sandbox, program):
        record(sandbox, program, "fresh:*,old:*")
        command = ["babeltrace2", "--no-delta", "--fields=loglevel,emf", sandbox.output]
        lines = subprocess.check_output(command, text=True).splitlines()
        return [re.sub(r"^\[.*?\] |\{ cpu_id = \d+ \}", "", line) for line in lines]

    ours = printed(tracer, build(*SOURCES, package="lttng-ust"))
    theirs = printed(debian_lttng, build(*SOURCES, package="debian-lttng-ust",
                                         flags=["-DREAL_LTTNG", "-w"]))
    assert len(ours) == len(EVERY_FIELD)
    assert ours == theirs


def test_an_instance_may_be_in_another_file_than_its_class(tracer, build, tmp_path):
    source = provider(
        tmp_path, "LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(fresh, change, app, e, TP_ARGS(int, state))",
        "int main(void) { tracepoint(app, e, 13); }")
    program = build(source, "lttng_probes.c", package="lttng-ust")
    assert contents(record(tracer, program)) == [("app:e", {"state": Enum("teens", 13)})]


def test_each_expression_is_evaluated_once_and_only_if_enabled(tracer, build, tmp_path):
    source = provider(tmp_path, """TRACEPOINT_EVENT(app, e, TP_ARGS(int, first), TP_FIELDS(
        ctf_integer(int, first, first) ctf_integer(int, second, ++calls)
        ctf_string(third, "012345" + ++calls)
        ctf_sequence_text(char, fourth, (++calls, "abcdefgh"), unsigned, (++calls, 2))))""",
                      'int main(void) { tracepoint(app, e, ++calls); printf("%d", calls); }')
    program = build(source, package="lttng-ust")
    assert tracer.run(program).stdout == "0"
    tracer.start_session()
    assert tracer.run(program).stdout == "5"
    assert contents(tracer.finish()) == [
        ("app:e", {"first": 1, "second": 2, "third": "345", "_fourth_length": 2, "fourth": "ab"})]


def test_only_the_file_with_the_probes_compiles_the_expressions(build, tmp_path):
    provider(tmp_path, "TRACEPOINT_EVENT(app, e, TP_ARGS(), TP_FIELDS(ctf_integer(int, n, calls)))")
    source = tmp_path / "caller.c"
    source.write_text('#include "tp.h"\nvoid f(void) { tracepoint(app, e); }\n')
    result, _ = build.attempt(source, package="lttng-ust", flags=["-c"])
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("arguments, fields", [
    ("int id", ""), ("int id, int, size", ""), ("int, id", "ctf_integer(int id, id)")])
def test_a_missing_comma_gets_a_short_diagnostic(build, tmp_path, compiler, arguments, fields):
    source = provider(
        tmp_path, f"TRACEPOINT_EVENT(app, e, TP_ARGS({arguments}), TP_FIELDS({fields}))")
    result, _ = build.attempt(source, package="lttng-ust", compiler=compiler, flags=["-c"])
    assert "tp.h:8:" in result.stderr
    assert result.stderr.count("error:") == 1 and len(result.stderr.splitlines()) <= 20


def test_dynamic_linkage_is_refused_by_name(build):
    result, _ = build.attempt("lttng_calls.c", package="lttng-ust",
                              flags=["-c", "-DTRACEPOINT_PROBE_DYNAMIC_LINKAGE"])
    assert result.returncode and "not support TRACEPOINT_PROBE_DYNAMIC_LINKAGE" in result.stderr


def test_the_old_names_can_be_turned_off(build, tmp_path):
    source = tmp_path / "names.c"
    source.write_text('#include "lttng_fields_tp.h"\nenum { TRACE_INFO, TP_ARGS, tracepoint };\n')
    result, _ = build.attempt(source, package="lttng-ust",
                              flags=["-c", "-DLTTNG_UST_COMPAT_API_VERSION=1"])
    assert (result.returncode, result.stderr) == (0, "")


def test_pkg_config_needs_only_the_lttng_folder(sandbox, install):
    env = {"PKG_CONFIG_LIBDIR": install.lttng / "lib" / "pkgconfig"}
    sandbox.run("pkg-config", "lttng-ust >= 2.13", "lttng-ust < 2.14", env=env)
    flags = sandbox.run("pkg-config", "--cflags", "--libs", "lttng-ust", env=env).stdout.split()
    sandbox.run("gcc", *install.sanitizer_flags(), f"-I{PROGRAMS}",
                *(PROGRAMS / source for source in SOURCES), *flags)
    assert "libfurrow.so" in sandbox.run("readelf", "-d", "a.out").stdout


@pytest.mark.parametrize("name, program", [("lttng", "furrow"), ("lttng-sessiond", "furrowd")])
def test_lttngs_commands_are_relative_links(install, name, program):
    link = install.lttng / "bin" / name
    assert not os.path.isabs(os.readlink(link))
    assert link.samefile(install.bin / program)
