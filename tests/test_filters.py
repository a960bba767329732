"""`enable-event --filter` from the command to the trace, and against the real LTTng."""

import random

import pytest

from support import read_line

ROWS = 20
# LTTng 2.13 hides the lengths of sequences from filters, and unless a sequence is empty it reads
# past the end, against its manual. Those two have a test of their own.
INTEGERS = ["id", "i8", "u64", "hidden", "i32", "u32", "i64", "port", "state", "array[0]",
            "array[2]", "ports[1]", "list[0]", "bytes[0]"]
CONSTANTS = ["0", "1", "2", "3", "7", "63", "64", "-1", "-2", "-128", "0xff", "0400", "65535u",
             "0x80000000", "9223372036854775807", "0x8000000000000000", "18446744073709551615"]
REALS = ["single", "twice", "0.5", "-0.25", "1.", "1.5e0", "0x1p5"]
TEXTS = ["name", "code", "part", "$ctx.procname"]
WORDS = ['""', '"a"', "'a'", '"ab"', '"aba"', "'ba'", r'"a\*"', r'"a\\b"', '"a*"',
         '"*"', '"filter_*"']
GLOBS = ['"ab**"', '"*a"', '"*b*"', '"a*b"', '"*a*a*"', r'"*\*"', r'"*\\*"', '"f*_rows"']
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
# What a random expression is unlikely to ask.
CHOSEN = [
    "2 & 2 == 2", "id & 1 == 1", "id | 1 ^ 2 & 3 << 1 > 8", "1 < id < 2", "id == 1 != 1 < id",
    "-8 >> 60 == 15", "!(1 << i8)", "id < 5 || 1 << 64 == 0", "u64 < 0",
    "(id && 5) == 5", "(id || 5) == 1", "single && 1", "0 || twice", "-single > 0",
    "id < 5 || missing", "id < 5 || array[3]", "id < 5 || list[0]", "!(list[0] == 12345)",
    "id < 5 || $ctx.missing", "id < 5 || $app.some:thing == 1", "$app.some:thing == 1 || id < 5",
    "id < 5 || name == 1", 'id < 5 || state == "one"', "id < 5 || single & 1", "id < 5 || name",
    "id < 5 || array == 1", "id < 5 || id[0]", "id < 5 || name[0]",
    "$ctx.vpid == $ctx.vtid", "$ctx.vpid > 0 && $ctx.cpu_id >= 0", "$ctx.pthread_id != 0",
    "id /* note */ ==\n3", 'L"ab" == name', '"ab" == "a*"', '"*b" == "ab"', '"a*" == "ab*"',
]


def number(pick, depth):
    """No parentheses are added but by chance, so precedence decides the meaning."""
    kind = pick(range(7)) if depth else pick(range(2))
    if kind < 2:
        return pick([INTEGERS, CONSTANTS][kind])
    if kind == 2:
        return f"{pick('-+!~')} {number(pick, depth - 1)}"
    if kind == 3:
        return f"({condition(pick, depth - 1)})"
    if kind == 4:
        distance = pick(["1", "3", "63", "id", "i8"])
        return f"{number(pick, depth - 1)} {pick(['<<', '>>'])} {distance}"
    return f"{number(pick, depth - 1)} {pick('&|^')} {number(pick, depth - 1)}"


def condition(pick, depth):
    kind = pick(range(8)) if depth else pick(range(5))
    if kind >= 5:
        return f"{condition(pick, depth - 1)} {pick(['&&', '||'])} {condition(pick, depth - 1)}"
    sides, operators = [
        ((pick(TEXTS), pick(WORDS + TEXTS)), COMPARISONS),
        ((pick(TEXTS), pick(GLOBS)), COMPARISONS[:2]),
        ((pick(REALS), pick(REALS + INTEGERS)), COMPARISONS),
        ((pick(INTEGERS), pick(CONSTANTS)), COMPARISONS),
        (None, COMPARISONS),
    ][kind]
    sides = sides or (number(pick, depth), number(pick, depth))
    return f" {pick(operators)} ".join(sides[::pick([1, -1])])


def accepted(sandbox, program, filters):
    """The ids that each filter lets through. Each has a pass of the program to itself."""
    sandbox.furrow("create", "test", f"--output={sandbox.output}")
    for index, expression in enumerate(filters):
        sandbox.furrow("enable-event", "-u", "app:row",
                       f"--filter=pass == {index} && ({expression})")
    sandbox.furrow("start")
    sandbox.run(program, len(filters), ROWS, env={"LTTNG_UST_REGISTER_TIMEOUT": -1})
    trace = sandbox.finish()
    assert not trace.discarded
    ids = {expression: [] for expression in filters}
    for event in trace.events:
        ids[filters[event["pass"]]].append(event["id"])
    return ids


@pytest.fixture(scope="module")
def rows(build):
    return build("filter_rows.c", package="lttng-ust")


@pytest.mark.parametrize("seed", [1, 2])
def test_filters_accept_the_same_events_as_lttngs(tracer, debian_lttng, build, rows, seed):
    pick = random.Random(seed).choice
    filters = sorted({condition(pick, pick([1, 2, 3])) for _ in range(150)})
    filters += CHOSEN * (seed == 1)
    theirs = accepted(debian_lttng, build("filter_rows.c", package="debian-lttng-ust",
                                          flags=["-w"]), filters)
    assert sum(0 < len(ids) < ROWS for ids in theirs.values()) > len(filters) / 3
    assert accepted(tracer, rows, filters) == theirs


def test_arithmetic_is_defined_for_every_value(tracer, rows):
    expected = {
        "id % 7 == 3": [3, 10, 17],
        "id < 6 && id & 1": [1, 3, 5],
        "2 + id * 3 == 14": [4],
        "id - 1 << 1 == 4": [3],
        "id / 8 == 2": [16, 17, 18, 19],
        "id / 8.0 == 2": [16],
        "!(6 / (id - 1) < 3)": [2, 3],
        "9223372036854775790 + id < 0": [18, 19],
        "(1 << 63) / (id - 1) == 1 << 63": [0, 2],
    }
    assert accepted(tracer, rows, list(expected)) == expected


def test_a_sequence_has_a_length_and_nothing_past_it(tracer, rows):
    expected = {
        "_list_length == 2": list(range(2, ROWS, 4)),
        "_bytes_length + _part_length == 8": list(range(4, ROWS, 5)),
        "list[2] == array[2]": list(range(3, ROWS, 4)),
        "list[3] || 1": [],
    }
    assert accepted(tracer, rows, list(expected)) == expected


def test_an_event_that_two_filters_accept_is_recorded_once(tracer, rows):
    tracer.furrow("create", "test", f"--output={tracer.output}")
    for expression in ("id < 3", "id & 1 && id < 6"):
        tracer.furrow("enable-event", "-u", "app:*", "--filter", expression)
    tracer.furrow("start")
    tracer.run(rows, 1, ROWS)
    assert tracer.finish().values("id") == [0, 1, 2, 3, 5]


def test_a_running_program_follows_a_filter_on_any_word_even_when_its_screens_run_out(
        tracer, build):
    def ask(command, **fields):
        assert "error" not in tracer.request(command, **fields)

    program = tracer.spawn(build("filter_words.c"))
    assert read_line(program) == "ready"
    tracer.start_session(events="app:none")
    rounds = range(270)
    for each in rounds:
        value = each * 100 + each % 4 * 10 + each % 3
        ask("enable-event", pattern="app:*", filter=f"{'abcd'[each % 4]} == {value}")
        print(file=program.stdin, flush=True)
        assert read_line(program) == "done"
        ask("disable-event", all=True)
    assert [(event.name, event["round"], event["id"]) for event in tracer.finish().events] == [
        (name, each, each % 3) for each in rounds for name in ("app:words", "app:piece")]


def test_a_syntax_error_has_a_caret_under_its_column(tracer):
    tracer.furrow("create", "test", f"--output={tracer.output}")
    result = tracer.furrow("enable-event", "-u", "app:*", "--filter=id > 3 && && b", status=None)
    cause, expression, caret = result.stderr.splitlines()[:3]
    assert result.returncode and "column 11: expected a field" in cause
    assert expression[caret.index("^"):] == "&& b"


@pytest.mark.parametrize("expression, words", [
    ("idd > 3", ["'idd'", "did you mean 'id'"]), ("name > 3", ["'name' is a string"])])
def test_stop_says_why_a_filter_cannot_apply(tracer, rows, expression, words):
    tracer.furrow("create", "test", f"--output={tracer.output}")
    tracer.furrow("enable-event", "-u", "app:*", "--filter", expression)
    tracer.furrow("start")
    tracer.run(rows, 1, ROWS)
    result = tracer.furrow("stop")
    for word in ("app:row", *words):
        assert word in result.stdout + result.stderr
