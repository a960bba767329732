"""The benchmarks' driver and its page. No test here looks at a time."""

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support import REPOSITORY

PAGE = REPOSITORY / "docs/performance.md"


def bench(*arguments):
    return subprocess.run([sys.executable, "-B", REPOSITORY / "bench/all.py", *arguments],
                          capture_output=True, text=True)


def parts(text):
    """By name, with the prose under None."""
    pattern = re.compile(r"<!-- bench (\w+) -->(.*?)<!-- end -->", re.DOTALL)
    return dict(pattern.findall(text)) | {None: pattern.sub("", text)}


def test_a_benchmark_rewrites_its_own_part_and_the_plot(install, tmp_path):
    if install.sanitized:
        pytest.skip("the benchmarks build their programs without the sanitizers' runtime")
    page = tmp_path / "page.md"
    shutil.copy(PAGE, page)

    result = bench(f"--prefix={install.prefix}", "--quick", f"--page={page}", "threads/2")

    assert result.returncode == 0, result.stderr
    before, after = parts(PAGE.read_text()), parts(page.read_text())
    assert [name for name in before if before[name] != after[name]] == ["threads"]
    assert after["threads"].strip() == result.stdout.strip()
    assert re.search(r"CPUs\sof\s.*LTTng\s2\.\d+", result.stdout, re.DOTALL)
    ratio = re.search(r"\| 2 threads +\| +[\d,.]+ \| +[\d,.]+ \| +([\d.]+) \|", result.stdout)[1]
    texts = [text.text for text in ElementTree.parse(tmp_path / "page.svg").iterfind(".//{*}text")]
    assert texts[texts.index("2 threads") + 1] == ratio


def test_the_page_has_a_part_for_each_benchmark_that_a_mistake_lists():
    result = bench("calls/nothing")

    assert result.returncode == 2 and "no benchmark calls/nothing" in result.stderr
    listed = re.findall(r"^  (\w+)", result.stderr, re.MULTILINE)
    assert [*listed, None] == list(parts(PAGE.read_text()))


def test_a_page_without_markers_is_refused_before_any_work(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Prose\n")

    result = bench(f"--page={page}", "crash")

    assert result.returncode == 1 and "no part between <!-- bench" in result.stderr
    assert (page.read_text(), result.stdout) == ("Prose\n", "")
