"""What build systems and shells find in an install."""

import shutil

import pytest

from support import read_trace
from support.install import REPOSITORY

COMPLETIONS = {
    ("sna",): ["snapshot"],
    ("-q", "enable-ev"): ["enable-event"],
    ("--js",): ["--json"],
    ("--group", "tracing", "record", "--func"): ["--functions"],
    ("snapshot", "add"): ["add-output"],
    ("help", "doc"): ["doctor"],
    ("view", "sna"): [],
    ("record", "--", "ls", "--func"): [],
}
BASH = """. "$0/bash-completion/completions/furrow"
COMP_WORDS=(furrow "$@") COMP_CWORD=$#
_furrow
printf '%s\\n' "${COMPREPLY[@]}"
"""
# These two stand in for the completion system, which needs a terminal.
ZSH = """fpath=("$0/zsh/site-functions") words=(furrow "$@") CURRENT=$(($# + 1))
compadd() { shift; print -l -- ${(M)@:#$words[CURRENT]*} }
_files() { }
autoload _furrow
_furrow
"""


@pytest.mark.parametrize("system", ["cmake", "meson"])
def test_an_example_builds_against_the_install_and_is_recorded(sandbox, install, system):
    shutil.copytree(REPOSITORY / "examples", sandbox.home / "examples")
    flags = " ".join(install.sanitizer_flags())
    setup = {"cmake": ["-GNinja", "-B", "build", f"-DCMAKE_PREFIX_PATH={install.prefix}"],
             "meson": ["setup", f"--pkg-config-path={install.lib}/pkgconfig", "build"]}
    sandbox.run(system, *setup[system], f"examples/{system}",
                env={"CFLAGS": flags, "LDFLAGS": flags})
    sandbox.run("ninja", "-C", "build")
    sandbox.furrow("record", "-o", sandbox.output, "build/hello")
    assert read_trace(sandbox.output).values("text", "hello:greeting") == ["hello, world"]


@pytest.mark.parametrize("shell, script", [("bash", BASH), ("zsh", ZSH)], ids=["bash", "zsh"])
def test_a_shell_completes_commands_and_options(sandbox, install, shell, script):
    assert {words: sandbox.run(shell, "-c", script, install.prefix / "share", *words).stdout.split()
            for words in COMPLETIONS} == COMPLETIONS
