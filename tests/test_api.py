"""<furrow.h>: what programs that use it record, and what compilers say about mistakes."""

import re
import subprocess

import pytest

from support.install import REPOSITORY
from support.processes import read_line
from support.trace import Enum, read_trace

WARNINGS = ["-Wpedantic", "-Wshadow", "-Wconversion"]
C = ["-std=c11", *WARNINGS]
CXX = ["-std=c++17", *WARNINGS, "-Wold-style-cast", "-xc++"]
COMPILERS = {"gcc": C, "clang": C, "g++": CXX, "clang++": CXX}
TRIMMED = ["-flto", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]

EVERY_FIELD = [
    ("api:from", {"place": "constructor"}),
    ("api:empty", {}),
    ("api:words", {"a": -1, "b": -2**63, "c": 2**64 - 1, "d": -300, "e": 4000000000, "f": 0.25,
                   "g": 1}),
    ("api:wide", {"a": 255, "b": -2, "c": 0xABCDEF0123456789, "d": -1.5, "e": 2.5, "f": 0}),
    ("api:mixed", {"string": "one", "errno": -5, "_bytes_length": 2, "bytes": [1, 254],
                   "array": [-1, 2], "_sequence_length": 2, "sequence": [0.5, 1.5],
                   "_text_length": 3, "text": "abc"}),
    ("api:mixed", {"string": "(null)", "errno": 0, "_bytes_length": 1, "bytes": [0],
                   "array": [0, 0], "_sequence_length": 0, "sequence": [], "_text_length": 0,
                   "text": ""}),
    ("api:colour", {"colour": Enum("below", -1)}),
    ("api:colour", {"colour": Enum("other", 1)}),
    ("api:level", {"value": -7}),
    ("api:from", {"place": "guard"}),
    ("log:error", {"message": "1 two", "function": "main"}),
    ("api:work_begin", {"depth": 1}),
    ("api:work_begin", {"depth": 2}),
    ("api:work_end", {}),
    ("api:work_end", {}),
    ("api:from", {"place": "destructor"}),
]


def contents(trace):
    return [(event.name, {k: v for k, v in event.fields.items() if k not in ("file", "line")})
            for event in trace.events]


def record(tracer, *command, **session):
    tracer.start_session(**session)
    tracer.run(*command)
    return tracer.finish()


def compile_text(build, tmp_path, compiler, text):
    source = tmp_path / "user.c"
    source.write_text("#include <furrow.h>\n" + text)
    return build.attempt(source, compiler=compiler, flags=[*COMPILERS[compiler], "-c"])[0]


@pytest.mark.parametrize("compiler, flags, static", [
    ("gcc", [], False), ("gcc", ["-O0", "-fno-pie", "-no-pie"], True), ("gcc", TRIMMED, False),
    ("gcc", ["-static", "-Wl,--gc-sections"], True),
    ("clang", ["-O0"], False), ("clang", TRIMMED, False), ("clang", [], True),
    ("g++", ["-O0"], False), ("g++", TRIMMED, True),
    ("clang++", ["-fno-pie", "-no-pie"], False),
], ids=lambda value: " ".join(value) if isinstance(value, list) else None)
def test_every_field_arrives_however_the_program_is_built(tracer, build, compiler, flags, static):
    if "-static" in flags and build.install.sanitized:
        pytest.skip("AddressSanitizer cannot be linked with -static")
    program = build("api_fields.c", compiler=compiler, flags=COMPILERS[compiler] + flags,
                    static=static)
    trace = record(tracer, program)
    assert contents(trace) == EVERY_FIELD
    assert contents(read_trace(tracer.output, "babeltrace")) == EVERY_FIELD
    assert "c = 0xABCDEF0123456789" in trace.named("api:wide")[0].text


def test_levels_reach_the_trace(tracer, build):
    record(tracer, build("api_fields.c", flags=C))
    text = subprocess.check_output(["babeltrace2", "--fields=loglevel", tracer.output], text=True)
    levels = {name: int(level) for level, name in re.findall(r"\((\d+)\) (\w+:\w+):", text)}
    assert [levels[name] for name in ("api:empty", "api:mixed", "log:error")] == [6, 4, 3]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("where", ["file", "library"])
def test_one_declaration_serves_many_files(tracer, build, compiler, where):
    if where == "file":
        program = build("api_caller.c", "api_other.c", compiler=compiler, flags=C + TRIMMED)
    else:
        library = build("api_other.c", compiler=compiler, flags=C + TRIMMED, shared=True)
        program = build("api_caller.c", compiler=compiler, flags=C, libs=[library])
    assert contents(record(tracer, program)) == [
        ("api:from", {"place": "main"}), ("api:from", {"place": "other"}), ("api:only_other", {})]


def test_files_that_disagree_on_an_event_each_record_their_own(tracer, build, tmp_path):
    source = tmp_path / "stale.c"
    source.write_text("#include <furrow.h>\nFURROW_EVENT(api, from, FURROW_INT(int, number));\n"
                      "void other(void) { FURROW_TRACE(api, from, 5); }\n")
    assert contents(record(tracer, build("api_caller.c", source))) == [
        ("api:from", {"place": "main"}), ("api:from", {"number": 5})]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_events_work_in_every_scope_of_cxx_and_beside_c(tracer, build, compiler):
    other = build("api_other.c", flags=["-c"], compiler="clang", name="other.o")
    program = build("api_scopes.cpp", compiler=compiler, flags=CXX[:-1], libs=[other])
    assert contents(record(tracer, program)) == [
        ("api:from", {"place": "constructor"}),
        ("api:mode", {"mode": Enum("off", -1), "_view_length": 4, "view": "view"}),
        ("log:debug", {"message": "in a template", "function": "show"}),
        ("api:risky_begin", {}), ("api:from", {"place": "lambda"}), ("api:risky_end", {}),
        ("api:unnamed", {}),
        ("api:from", {"place": "other"}), ("api:only_other", {}),
        ("api:from", {"place": "destructor"})]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_event_takes_64_fields(tracer, build, tmp_path, compiler):
    kinds = [("INT(int8_t, ", -5), ("INT(uint64_t, ", 2**40), ("STRING(", "s"), ("INT(short, ", 9)]
    fields = {f"f{i}": kinds[i * i // 3 % 4] for i in range(64)}
    values = {name: value for name, (_, value) in fields.items()}
    declared = ", ".join(f"FURROW_{macro}{name})" for name, (macro, _) in fields.items())
    arguments = ", ".join(map(repr, values.values())).replace("'", '"')
    source = tmp_path / "many.c"
    source.write_text(f"#include <furrow.h>\nFURROW_EVENT(api, many, {declared});\n"
                      f"int main(void) {{ FURROW_TRACE(api, many, {arguments}); }}\n")
    program = build(source, compiler=compiler, flags=C)
    assert contents(record(tracer, program)) == [("api:many", values)]


def test_arguments_are_evaluated_once_if_enabled_and_otherwise_never(tracer, build):
    program = build("api_edges.c")
    assert tracer.run(program, "lazy").stdout == "0 0\n"
    tracer.start_session()
    assert tracer.run(program, "lazy").stdout == "3 1\n"


def test_an_absurd_length_is_counted_as_lost(tracer, build):
    trace = record(tracer, build("api_edges.c"), "absurd")
    assert (trace.values("items"), trace.discarded) == ([[7]], 3)


def test_a_span_that_began_unrecorded_does_not_end(tracer, build):
    process = tracer.spawn(build("api_edges.c"), "span")
    assert read_line(process) == "inside"
    tracer.start_session()
    process.communicate()
    assert contents(tracer.finish()) == [("api:wait_begin", {"number": 2}), ("api:wait_end", {})]


def test_log_messages_are_whole_and_take_their_level(tracer, build):
    trace = record(tracer, build("api_edges.c"), "log")
    names = ["emerg", "emerg", "alert", "crit", "error", "warning", "notice", "info"]
    names += ["debug"] * 8
    expected = [(f"log:{name}", f"level {level}") for level, name in enumerate(names, -1)]
    expected += [("log:notice", " " * width + "Nume") for width in (0, 1019, 1020, 1021, 100000)]
    expected += [("log:notice", "cut")]
    assert [(event.name, event["message"]) for event in trace.events] == expected
    assert trace.discarded == 1
    first = trace.events[0]
    with open(first["file"]) as source:
        assert "level %d" in source.readlines()[first["line"] - 1]


def test_only_a_program_that_logs_has_log_events(build):
    def logs(program):
        return "furrow_logs" in subprocess.check_output(["readelf", "-SW", program], text=True)

    assert logs(build("api_edges.c"))
    assert not logs(build("api_caller.c", "api_other.c", flags=["-O0"]))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_disabling_leaves_nothing_behind(sandbox, build, compiler):
    flags = ["-DFURROW_DISABLE", "-O0", f"-I{build.install.prefix}/include", *COMPILERS[compiler]]
    program = build("api_fields.c", compiler=compiler, package=None, flags=flags)
    sandbox.run(program)
    assert "furrow" not in subprocess.check_output(["nm", program], text=True)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("last, entry", [("uint64_t", "furrow_emit_words"), ("uint8_t", None)])
def test_small_events_go_in_registers(build, tmp_path, compiler, last, entry):
    fields = [f"FURROW_INT(uint64_t, {name})" for name in "abc"] + [f"FURROW_INT({last}, d)"]
    fields += [] if entry else ["FURROW_INT(uint64_t, e)"]
    source = tmp_path / "small.c"
    source.write_text(f"#include <furrow.h>\nFURROW_EVENT(api, small, {', '.join(fields)});\n"
                      f"void f({last} x) {{ FURROW_TRACE(api, small{', x' * len(fields)}); }}\n")
    built = build(source, compiler=compiler, flags=["-c", "-fno-sanitize=all"])
    symbols = subprocess.check_output(["nm", built])
    assert re.findall(r"furrow_emit\w*", symbols.decode()) == [entry or "furrow_emit"]


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("field", ["FURROW_INT(int id)", "int id"])
def test_a_missing_comma_gets_a_short_diagnostic(build, tmp_path, compiler, field):
    result = compile_text(build, tmp_path, compiler,
                          f"FURROW_EVENT(app, request, FURROW_STRING(a), {field}, FURROW_BOOL(b));"
                          '\nvoid f(void) { FURROW_TRACE(app, request, "", 1, 1); }\n')
    assert result.returncode and "user.c:2:" in result.stderr and "user.c:3:" not in result.stderr
    assert "[int id] is not a field like FURROW_INT(type, name)" in result.stderr
    assert result.stderr.count("error:") <= 2 and len(result.stderr.splitlines()) <= 30


@pytest.mark.parametrize("compiler", ["gcc", "clang++"])
@pytest.mark.parametrize("text, message", [
    (f"FURROW_EVENT(a, b, {', '.join(f'FURROW_BOOL(f{i})' for i in range(65))});", "up to 64"),
    ("FURROW_EVENT(a, b, FURROW_FLOAT(long double, x));", "wider than 64 bits"),
    ("FURROW_EVENT(a, b, FURROW_STRING(x)); void f(void) { FURROW_TRACE(a, b, 1.5); }", "char"),
    ("FURROW_EVENT(a, b, FURROW_BOOL(x)); void f(void) { FURROW_TRACE(a, b); }", "arguments"),
    ('void f(void) { FURROW_LOG(FURROW_INFO, "%s", 1); }', "format"),
], ids=["65 fields", "long double", "wrong type", "too few arguments", "wrong format"])
def test_mistakes_do_not_compile(build, tmp_path, compiler, text, message):
    result = compile_text(build, tmp_path, compiler, text + "\n")
    assert result.stderr.count("error:") == 1 and message in result.stderr


def test_the_example_records_what_it_does(tracer, build):
    trace = record(tracer, build(REPOSITORY / "examples" / "pipeline.c"))
    assert trace.values("value", "pipeline:waiting") == list(range(8, -1, -1))
    assert len(trace.named("pipeline:job_begin")) == len(trace.named("pipeline:job_end")) == 9
    words = sum(trace.values("words", "pipeline:counted"))
    assert trace.events[-1]["message"] == f"counted {words} words"
