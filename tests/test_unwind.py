"""Stacks that are hard to unwind, as crash reports show them."""

import platform
import re
import shutil
import signal

import pytest

from support.install import PROGRAMS

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the faults are x86's")

MARKS = {match[1]: str(number)
         for number, line in enumerate((PROGRAMS / "unwound.c").read_text().splitlines(), 1)
         if (match := re.search(r"at:(\w+)", line))}


@pytest.fixture
def program(build, sandbox):
    """It has no sanitizer, which would catch the faults first."""
    sandbox.env["ASAN_OPTIONS"] = sandbox.env.get("ASAN_OPTIONS", "") + ":handle_segv=0"
    return build("unwound.c", package="furrow-crash", flags=("-fno-sanitize=all",))


def assert_stack(text, functions):
    assert re.findall(r" (\w+)\+0x\w+ at .*/unwound\.c:(\d+)", text) == [
        (function, MARKS[function]) for function in functions], text
    assert "not shown" not in text


@pytest.mark.parametrize("way, number, functions", [
    ("wild", signal.SIGSEGV, ["call", "main"]),
    ("signal", signal.SIGSEGV, ["call", "on_signal", "interrupted", "main"]),
    ("vdso", signal.SIGSEGV, ["vdso", "main"]),
    ("generated", signal.SIGILL, ["call", "main"])])
def test_the_callers_are_found(sandbox, program, way, number, functions):
    assert_stack(sandbox.run(program, way, status=-number).stderr, functions)


def test_a_program_that_was_replaced_keeps_its_own_names(sandbox, program):
    running, newer = sandbox.home / "app", sandbox.home / "newer"
    shutil.copy(program, running)
    shutil.copy(shutil.which("true"), newer)

    result = sandbox.run(running, "replaced", newer, status=-signal.SIGSEGV)

    assert_stack(result.stderr, ["call", "main"])
