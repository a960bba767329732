#!/usr/bin/env python3
"""Makes the manual pages from docs/*.md and from what the programs print for --help.

usage: make_pages.py LOWDOWN VERSION DOCS DEPFILE OUTPUT [PROGRAM]...
"""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

# Any other docs/TOPIC.md is furrow-TOPIC(1) if a command has that name, or else furrow-TOPIC(7).
PLACES = {"commands": "furrow(1)", "api": "furrow(3)", "crash": "furrow-crash(3)",
          "daemon": "furrowd(8)", "relay": "furrow-relay(8)"}
NEED_THE_SOURCES = {"proofs", "testing"}
LINK = re.compile(r"!?\[([^][]*)\]\((?!\w+:)([^)#]*)[^)]*\)")


def run(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8",
                          check=True).stdout


def escape(text: str) -> str:
    return re.sub(r"([][\\`*_<~])", r"\\\1", text)


def parse_help(text: str) -> tuple[str, str]:
    """The summary, and the sections as Markdown."""
    usage, about, *blocks = text.strip().split("\n\n")
    summary, _, more = about.partition(". " if ". " in about.split("\n")[0] else "\n")
    sections = f"## Synopsis\n\n`{usage.removeprefix('Usage: ')}`\n\n{more}\n\n"
    for block in blocks:
        heading, *rows = block.split("\n") if block[0] != " " else ["Options", *block.split("\n")]
        sections += f"## {heading.rstrip(':')}\n\n"
        for row in rows:
            if heading == "Example:":
                sections += f"```\n{row.strip()}\n```\n\n"
                continue
            term, meaning = re.split(r"(?<!,) +", row.strip(), maxsplit=1)
            term = f"**furrow-{term}**(1)" if heading == "Commands:" else f"`{term}`"
            sections += f"{term}\n: {escape(meaning)}\n\n"
    return summary.rstrip("."), sections


def without_help(body: str) -> str:
    """A topic without the synopsis and the table of options with which it may open."""
    opening, heading, rest = body.partition("\n## ")
    return re.sub(r"\A\n    .*\n|^\| Option \|.*\n(?:\|.*\n)+", "", opening,
                  flags=re.M) + heading + rest


def table_as_list(table: re.Match[str]) -> str:
    """Cells that hold sentences do not fit side by side on a terminal."""
    heads, _, *rows = ([cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)]
                       [1:-1] for line in table[0].splitlines())
    text = f"*{heads[0]}*\n: *{heads[1]}*\n\n" if len(heads) == 2 and all(heads) else ""
    term = ""
    for first, *cells in rows:
        term = first or term
        named = [f"*{head}:* {cell}" if len(cells) > 1 else cell
                 for head, cell in zip(heads[1:], cells) if cell]
        text += f"{term}\n: " + "  \n  ".join(named or ["-"]) + "\n\n"
    return text


def as_manual(markdown: str, places: dict[str, str]) -> str:
    """The same text with lists for tables, and names of pages for links."""
    def reference(link: re.Match[str]) -> str:
        page = places.get(link[2].removesuffix(".md"))
        if not page:
            return "" if link[0].startswith("!") else link[1]
        return page if link[1].endswith(".md") else f"{link[1]} ({page})"

    def convert(prose: str) -> str:
        prose = re.sub(r"^## ([^`\n]*)$", lambda title: title[0].upper(), prose, flags=re.M)
        prose = re.sub(r"^#(#+ )", r"\1", LINK.sub(reference, prose), flags=re.M)
        return re.sub(r"(?:^\|.*\n)+", table_as_list, prose, flags=re.M)

    parts = re.split(r"(^```.*?^```)", markdown, flags=re.M | re.S)
    parts[::2] = map(convert, parts[::2])
    return "".join(parts)


def as_roff(lowdown: str, version: str, page: str, markdown: str) -> str:
    name, section = page.rstrip(")").split("(")
    roff = run(lowdown, "-Tman", "--out-no-smarty", "--parse-no-metadata", "--parse-no-super",
               text=markdown)
    # A terminal has no font for code, so that is bold.
    roff = re.sub(r"\\f(C|\(C[BIR]|\[C[BIR]*\])", r"\\fB", roff)
    roff = re.sub(r"^(\.S[HS]\n.*\n)\.LP\n", r"\1", roff, flags=re.M)  # A heading implies it.
    roff = re.sub(r"^\.EX\n.*?^\.EE\n", r".RS 4\n\g<0>.RE\n", roff, flags=re.M | re.S)
    date = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()))
    return (f'.\\" -*- coding: utf-8 -*-\n.TH {name.upper()} {section} '
            f'{time.strftime("%Y-%m-%d", date)} "furrow {version}"\n.nh\n.ad l\n{roff}')


def main(lowdown: str, version: str, docs: str, depfile: str, output: str, *paths: str) -> None:
    files = sorted(Path(docs).glob("*.md"))
    texts = {file.stem: file.read_text("utf-8") for file in files
             if file.stem not in NEED_THE_SOURCES}
    helps = {}
    for path in paths:
        name = Path(path).name
        helps[f"{name}({1 if name == 'furrow' else 8})"] = run(path, "--help")
        for command in run(path, "--list-commands").split() if name == "furrow" else []:
            helps[f"furrow-{command}(1)"] = run(path, command, "--help")
    places = {topic: f"furrow-{topic}({1 if f'furrow-{topic}(1)' in helps else 7})"
              for topic in texts} | PLACES
    topics = {page: topic for topic, page in places.items()}

    for section in "1378":
        shutil.rmtree(Path(output, f"man{section}"), ignore_errors=True)
        Path(output, f"man{section}").mkdir()
    for page in helps | topics:
        name, section = page.rstrip(")").split("(")
        title, _, body = texts.get(topics.get(page, ""), "").partition("\n")
        summary, sections = parse_help(helps[page]) if page in helps else (title[2:], "")
        body = without_help(body) if page in helps else body
        # The rows of the table of commands say where each is described.
        rows = re.findall(rf"^\|.*`{name.removeprefix('furrow-')}[` ].*", texts["commands"], re.M)
        linked = {places.get(target.removesuffix(".md"), page)
                  for _, target in LINK.findall(body + "".join(rows))}
        related = set(topics) if page == "furrow(1)" else linked | {"furrow(1)"}
        markdown = (f"## Name\n\n{name} - {summary.replace('`', '')}\n\n{sections}"
                    + (f"## Description\n{body}" if body else "")
                    + "\n## See also\n\n" + ", ".join(sorted(related - {page})) + "\n")
        Path(output, f"man{section}", f"{name}.{section}").write_text(
            as_roff(lowdown, version, page, as_manual(markdown, places)), "utf-8")
        # A function or macro leads to the page that describes it.
        for call in re.findall(r"`(furrow_\w+|FURROW_\w+)\(", body) if section == "3" else []:
            Path(output, "man3", f"{call}.3").write_text(f".so man3/{name}.3\n")
    sources = " ".join(str(path).replace(" ", "\\ ") for path in [docs, *files])
    Path(depfile).write_text(f"{output}/man1: {sources}\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
