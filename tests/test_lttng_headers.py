"""<lttng/tracepoint.h> and the other names that let one source run on furrow and on LTTng."""

import re
import subprocess

import pytest

from support.install import PROGRAMS
from support.processes import wait_until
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


def printed(sandbox, program, events="fresh:*,old:*"):
    record(sandbox, program, events)
    command = ["babeltrace2", "--no-delta", "--fields=loglevel,emf", sandbox.output]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [re.sub(r"^\[.*?\] |\{ cpu_id = \d+ \}", "", line) for line in lines]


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


def test_messages_read_the_same_as_lttngs(tracer, debian_lttng, build):
    events = "lttng_ust_tracef:*,lttng_ust_tracelog:*"
    ours = printed(tracer, build("lttng_messages.c", package="lttng-ust"), events)
    theirs = printed(debian_lttng, build("lttng_messages.c", package="debian-lttng-ust",
                                         flags=["-DREAL_LTTNG", "-w"]), events)
    assert len(ours) == 31
    assert ours == theirs


def test_the_habits_of_large_providers_read_the_same_as_lttngs(tracer, debian_lttng, build):
    ours = printed(tracer, build("lttng_odd.c", package="lttng-ust", flags=["-std=gnu99"]), "odd:*")
    theirs = printed(debian_lttng, build("lttng_odd.c", package="debian-lttng-ust", flags=["-w"]),
                     "odd:*")
    assert len(ours) == 4
    assert ours == theirs
    build("lttng_odd.c", package="lttng-ust", compiler="g++", flags=["-std=gnu++11", "-xc++", "-c"])


def test_a_message_keeps_errno_and_is_evaluated_only_if_enabled(tracer, build):
    program = build("lttng_messages.c", package="lttng-ust", compiler="clang++", flags=CXX)
    assert tracer.run(program).stdout == "0 1"
    tracer.start_session(events="lttng_ust_tracef:event")
    assert tracer.run(program).stdout == "1 1"
    assert tracer.finish().values("msg")[:3] == ["plain", "", "2.13"]


@pytest.fixture(scope="module")
def late_probes(build):
    return build("lttng_late_probes.c", package="lttng-ust", shared=True)


@pytest.fixture(scope="module")
def late(build, install):
    """Builds callers with dynamic linkage: they get LTTng's include folder, and no library."""
    def make(*sources, flags=(), **options):
        return build(*sources or ("lttng_late_main.c", "lttng_late_sites.c"), package=None,
                     flags=[f"-I{install.lttng}/include", *flags], libs=["-ldl"], **options)

    return make


def obey(sandbox, program, *lines, **options):
    """The answers of lttng_late_main.c."""
    return list(map(int, sandbox.run(program, input="\n".join(lines), **options).stdout.split()))


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-rdynamic", "-no-pie", "-flto", "-Wl,--gc-sections"]),
    ("clang", ["-O0", "-DLTTNG_UST_TRACEPOINT_HIDDEN_DEFINITION"])], ids=["gcc", "lto", "clang"])
def test_a_provider_records_only_while_it_is_loaded(tracer, late, late_probes, compiler, flags):
    program = late(compiler=compiler, flags=flags)
    assert "furrow" not in "".join(re.findall(r"NEEDED.*", tracer.run("readelf", "-d",
                                                                      program).stdout))
    tracer.start_session()
    assert obey(tracer, program, "step 1", f"open {late_probes}", "step 2", f"close {late_probes}",
                "step 3", f"open {late_probes}", "step 4") == [0, 0, 1, 0, 0, 0, 1]
    assert tracer.finish().values("number") == [2, 4]


def test_a_caller_in_cxx_may_come_before_or_after_its_provider(tracer, late, late_probes):
    caller = late("lttng_late_sites.c", shared=True, compiler="g++",
                  flags=[*CXX, "-DLTTNG_UST_TRACEPOINT_HIDDEN_DEFINITION"])
    tracer.start_session()
    answers = obey(tracer, late(), f"open {caller}", f"open {late_probes}", "step 1",
                   f"close {caller}", f"open {caller}", "step 2", f"close {caller}",
                   f"close {late_probes}")
    assert answers == [0, 0, 1, 0, 0, 1, 0, 0]
    assert tracer.finish().values("number") == [1, 2]


def test_the_ip_context_is_in_the_caller(tracer, late, late_probes):
    program = late(flags=["-no-pie"])
    tracer.start_session(contexts=["ip"])
    obey(tracer, program, f"open {late_probes}", "step 1")
    [ip] = tracer.finish().values("ip")
    assert tracer.run("addr2line", "-fe", program, hex(ip - 1)).stdout.split()[0] == "step"


def test_a_caller_follows_sessions_that_start_later(tracer, late, late_probes):
    process = tracer.spawn(late())

    def ask(line):
        print(line, file=process.stdin, flush=True)
        return int(process.stdout.readline())

    assert (ask(f"open {late_probes}"), ask("step 1")) == (0, 0)
    tracer.start_session()
    assert ask("step 2") == 1
    assert tracer.finish().values("number") == [2]
    wait_until(lambda: ask("step 3") == 0, "the tracepoint to be disabled")


def test_unloading_waits_for_a_thread_in_a_probe_but_a_child_does_not(tracer, late, late_probes):
    tracer.start_session()
    assert obey(tracer, late(), f"open {late_probes}", "hold 0", f"fork {late_probes}",
                f"close {late_probes}") == [0, 0, 0, 0]
    assert tracer.finish().values("result") == [7]


def test_a_provider_may_come_and_go_while_threads_trace(tracer, late, late_probes):
    tracer.start_session(snapshot=True)
    lines = ["threads 2", *[f"open {late_probes}", "step 1", f"close {late_probes}"] * 25]
    assert obey(tracer, late(), *lines, f"open {late_probes}") == [0, *[0, 1, 0] * 25, 0]


def test_a_program_may_exit_from_inside_a_probe(tracer, late, late_probes):
    tracer.start_session()
    obey(tracer, late(), f"open {late_probes}", "quit 3", status=3, timeout=8)


def test_a_probe_that_takes_other_types_is_not_called(tracer, build, late):
    other = build("lttng_late_probes.c", package="lttng-ust", shared=True,
                  flags=["-DLATE_NUMBER=double"])
    tracer.start_session()
    result = tracer.run(late(), input=f"open {other}\nstep 1", env={"LTTNG_UST_DEBUG": 1})
    assert result.stdout.split() == ["0", "0"] and "late:step is called with" in result.stderr
    assert not tracer.finish().events


def test_a_linked_provider_serves_dynamic_linkage_too(tracer, build):
    program = build("lttng_late_main.c", "lttng_late_sites.c", "lttng_late_probes.c",
                    package="lttng-ust")
    tracer.start_session()
    assert obey(tracer, program, "step 1") == [1]
    assert tracer.finish().values("number") == [1]


def test_a_generated_provider_keeps_directives_and_drops_remarks(tracer, build):
    (tracer.home / "app.tp").write_bytes(
        b'\xef\xbb\xbf# include this, define that\r\n#include <time.h>\r\n'
        b'#define TWICE(x) (2 * (x))\r\n/* TRACEPOINT_EVENT(other, */\r\n'
        b'TRACEPOINT_EVENT(app, e, TP_ARGS(time_t, n), # it\'s a remark\r\n'
        b'TP_FIELDS(ctf_integer(int, n, TWICE(n) + EXTRA) ctf_string(s, "#1")))\r\n')
    (tracer.home / "main.c").write_text('#include "app.h"\nint main(void) {tracepoint(app, e, 2);}')
    result = tracer.run("lttng-gen-tp", "app.tp", "-v",
                        env={"CC": "gcc -Werror", "CPPFLAGS": "-DEXTRA='0 + 1'", "CFLAGS": "-O1"})
    assert "-O1" in result.stdout and not result.stderr
    program = build(tracer.home / "main.c", tracer.home / "app.o", package="lttng-ust")
    assert contents(record(tracer, program)) == [("app:e", {"n": 5, "s": "#1"})]


@pytest.mark.parametrize("arguments, complaint", [
    (["missing.tp"], "missing.tp: No such file"), (["a.txt"], "does not end in .tp"),
    (["a.tp", "--output=a.s"], "a.s does not end in"), (["a.tp", "a.tp", "-oa.h"], "one template"),
    (["a.tp"], "false could not make a.o")])
def test_lttng_gen_tp_says_what_is_wrong(sandbox, arguments, complaint):
    (sandbox.home / "a.tp").touch()
    result = sandbox.run("lttng-gen-tp", *arguments, status=None, env={"CC": "false"})
    assert result.returncode and complaint in result.stderr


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
