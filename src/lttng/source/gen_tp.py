#!/usr/bin/env python3
"""Makes a tracepoint provider's header, source and object file from a template."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

KINDS = (".h", ".c", ".o")
DIRECTIVE = r"(?:include|define|undef|if|ifdef|ifndef|elif|else|endif|pragma|error|warning)\b"
# Strings, C comments and directives are matched first, since a "#" in them starts no remark.
PIECES = re.compile(rf"""
    (?P<string>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')
  | (?P<comment>/\*.*?\*/|//[^\n]*)
  | (?P<directive>^[ \t]*\#(?:[ \t]*include[ \t]*[<"]|{DIRECTIVE})(?:\\\n|[^\n])*)
  | (?P<remark>\#[^\n]*)
""", re.VERBOSE | re.DOTALL | re.MULTILINE)
DECLARATION = re.compile(r"\b(?:LTTNG_UST_)?TRACEPOINT_(?:EVENT|EVENT_CLASS|ENUM|LOGLEVEL)"
                         r"\s*\(\s*(\w+)\s*,")
INSTANCE = re.compile(r"\b(?:LTTNG_UST_TRACEPOINT_EVENT_INSTANCE\s*\(\s*\w+\s*,\s*\w+\s*,"
                      r"|TRACEPOINT_EVENT_INSTANCE\s*\()\s*(\w+)\s*,")


class Failure(Exception):
    """What to tell the user."""


def provider_of(template: Path, text: str) -> str:
    code = PIECES.sub(lambda piece: piece["directive"] or " ", text)
    names: list[str] = list(dict.fromkeys(DECLARATION.findall(code) + INSTANCE.findall(code)))
    if len(names) > 1:
        print(f"lttng-gen-tp: warning: {template} has several providers: {', '.join(names)}",
              file=sys.stderr)
    return names[0] if names else ""


def include_name(path: Path) -> str:
    if re.search(r'["\n]', str(path)):
        raise Failure(f"#include cannot name {str(path)!r}")
    return f'"{path}"' if path.is_absolute() else f'"./{path}"'


def header(template: Path, text: str, output: Path) -> str:
    guard = "LTTNG_GEN_TP_" + re.sub(r"[^0-9A-Z]", "_", str(output).upper())
    body = PIECES.sub(lambda piece: "" if piece["remark"] else piece[0], text)
    return "\n".join([
        "/* Made by lttng-gen-tp. Edit the template instead. */",
        "#undef LTTNG_UST_TRACEPOINT_PROVIDER",
        f"#define LTTNG_UST_TRACEPOINT_PROVIDER {provider_of(template, text)}",
        "#undef LTTNG_UST_TRACEPOINT_INCLUDE",
        f"#define LTTNG_UST_TRACEPOINT_INCLUDE {include_name(output)}",
        "",
        f"#if !defined({guard}) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)",
        f"#define {guard}",
        "#include <lttng/tracepoint.h>",
        "", body, "",
        "#endif",
        "#include <lttng/tracepoint-event.h>", ""])


def source(output: Path) -> str:
    return "\n".join([
        "/* Made by lttng-gen-tp. */",
        "#define LTTNG_UST_TRACEPOINT_CREATE_PROBES",
        "#define LTTNG_UST_TRACEPOINT_DEFINE",
        f"#include {include_name(output.with_suffix('.h'))}", ""])


def words_of(variable: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise Failure(f"cannot split ${variable}: {error}") from error


def compile_object(output: Path, verbose: bool) -> None:
    # The headers that belong to this program come after the user's own, but before the system's.
    headers = Path(__file__).resolve().parents[1] / "include"
    command = [*(words_of("CC") or ["cc" if shutil.which("cc") else "gcc"]), "-c",
               *words_of("CPPFLAGS"), *words_of("CFLAGS"), "-I.", f"-I{headers}",
               "-o", os.path.join(".", output), os.path.join(".", output.with_suffix(".c"))]
    if verbose:
        print("Compile command:", shlex.join(command), flush=True)
    if subprocess.call(command):
        raise Failure(f"{command[0]} could not make {output}")


def generate(template: Path, outputs: list[Path], verbose: bool) -> None:
    text = template.read_text(encoding="utf-8-sig", errors="surrogateescape")
    for output in sorted(outputs, key=lambda path: KINDS.index(path.suffix)):
        if output.suffix == ".o":
            compile_object(output, verbose)
        else:
            content = header(template, text, output) if output.suffix == ".h" else source(output)
            output.write_text(content, encoding="utf-8", errors="surrogateescape")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="lttng-gen-tp", description=__doc__,
        epilog="The object file is compiled with $CC, $CPPFLAGS and $CFLAGS.")
    parser.add_argument("templates", metavar="TEMPLATE.tp", nargs="+", type=Path)
    parser.add_argument("-o", "--output", metavar="FILE", action="append", type=Path, default=[],
                        help="make only this .h, .c or .o file; may be repeated")
    parser.add_argument("-a", action="store_true", help="make all three, as without --output")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the compiler's command")
    options = parser.parse_intermixed_args()
    if options.output and len(options.templates) > 1:
        parser.error("--output takes only one template")
    for path in options.output:
        if path.suffix not in KINDS:
            parser.error(f"{path} does not end in .h, .c or .o")
    for path in options.templates:
        if path.suffix != ".tp":
            parser.error(f"{path} does not end in .tp")
    try:
        for path in options.templates:
            generate(path, options.output or [path.with_suffix(kind) for kind in KINDS],
                     options.verbose)
    except OSError as error:
        print(f"lttng-gen-tp: {error.filename or path}: {error.strerror}", file=sys.stderr)
        return 1
    except Failure as error:
        print(f"lttng-gen-tp: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
