"""`furrow report --html`: the file, and the page in Chromium."""

import json
import re
import struct

import pytest

from support.browser import Browser

HOSTILE = "</script><!--<img src=x onerror='window.hit=1'>&amp;"
EVENTS = ["app:outer_begin", "app:outer_end", "app:inner_begin", "app:inner_end",
          f"app:{HOSTILE}_begin", f"app:{HOSTILE}_end", "furrow:crash"]
OUTER, INNER, NASTY, CRASH = 0, 2, 4, 6
METADATA = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
env { domain = "ust"; tracer_name = "lttng-ust"; };
clock { name = monotonic; freq = 1000000000; offset_s = 1700000000; };
typealias integer { size = 64; map = clock.monotonic.value; } := time;
stream {
    packet.context := struct {
        time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
        u64 events_discarded;
    };
    event.header := struct { u8 id; time timestamp; };
    event.context := struct { u32 _vpid; u32 _vtid; string _procname; };
};
""" + "".join(f'event {{ name = "{name}"; id = {number}; fields := struct {{ }}; }};\n'
              for number, name in enumerate(EVENTS))


def write_trace(folder, packets, name=b"app"):
    """Each packet is the events lost so far, and a list of (time, thread, event)."""
    folder.mkdir()
    (folder / "metadata").write_text(METADATA)
    with open(folder / "stream_0", "wb") as stream:
        for lost, events in packets:
            body = b"".join(struct.pack("<BQII", event, time, 7, thread) + name + b"\0"
                            for time, thread, event in events)
            bits = 8 * (44 + len(body))
            stream.write(struct.pack("<I5Q", 0xc1fc1fc1, events[0][0], events[-1][0], bits, bits,
                                     lost) + body)
    return folder


def span(event, start, end, *within, thread=7):
    return [(start, thread, event), *(each for part in within for each in part),
            (end, thread, event + 1)]


def make_page(sandbox, trace):
    page = trace.with_suffix(".html")
    sandbox.furrow("report", "--html", page, trace)
    return page


def data_of(page):
    return json.loads(re.search('type="application/json">(.*?)</script>', page.read_text())[1])


@pytest.fixture
def small_trace(sandbox):
    ms = 1000000
    first = span(OUTER, 0, 100 * ms, span(INNER, 10 * ms, 20 * ms), span(INNER, 30 * ms, 70 * ms))
    second = [*span(NASTY, 150 * ms, 170 * ms), (200 * ms, 7, CRASH)]
    return write_trace(sandbox.home / "small", [(0, first), (5, second)], name=b'<b>"\\\xff')


def test_the_page_works_in_a_browser_and_names_stay_text(sandbox, small_trace, install, tmp_path):
    page = make_page(sandbox, small_trace)
    assert page.read_text().count("</script>") == 2
    assert [len(data_of(page)["timeline"][marks]) for marks in ("losses", "crashes")] == [1, 1]
    if install.sanitized:
        pytest.skip("the browser's part is the same without the sanitizers")

    with Browser(tmp_path) as browser:
        browser.open(page)
        names, flame, timeline = "#spans td:first-child", "#span-flame", "#timeline"
        assert not browser.said("Runtime.exceptionThrown")
        assert "5 events" in browser.texts("dd")
        assert browser.texts(names)[2] == f"app:{HOSTILE}"
        browser.point("#spans th button", click=True)
        assert browser.texts(names) == [f"app:{HOSTILE}", "app:inner", "app:outer"]
        assert browser.texts("#spans figcaption") == ["app:inner"]

        browser.point(f"{flame} canvas", 20, 45, click=True)
        assert browser.texts(f"{flame} output")[0].startswith("app:inner: ")
        browser.press(f"{flame} .surface", "Escape")
        browser.press(f"{flame} input")
        browser.call("Input.insertText", text="INNER")
        assert browser.texts(f"{flame} output") == ["all: 120 ms, 41.7% of all matches"]

        browser.point(f"{timeline} canvas", 170 + 695, 50)
        assert browser.texts("#tooltip")[0].startswith(f"app:{HOSTILE}\nspan, 20.0 ms\n")
        assert 'in <b>"\\\\xff 7' in browser.texts("#tooltip")[0]
        assert "Lost here: 5 events" in browser.texts("#tooltip")[0]
        picture = f"document.querySelector('{timeline} canvas').toDataURL()"
        before = browser.evaluate(picture)
        browser.press(f"{timeline} .surface", "+", "d")
        assert browser.texts(f"{timeline} output") == ["100 ms from 70 ms"]
        assert browser.evaluate(picture) != before
        browser.press(f"{timeline} .surface", "Escape", *["ArrowDown"] * 3, "ArrowRight", "Enter")
        assert browser.texts(f"{timeline} output")[0].startswith("44.0 ms from 28")

        assert browser.evaluate("[window.hit, document.querySelector('img, b')]") == [None, None]
        assert not browser.said("Runtime.exceptionThrown", "Runtime.consoleAPICalled",
                                "Log.entryAdded")
        requests = browser.said("Network.requestWillBeSent")
        assert [each["request"]["url"] for each in requests] == [page.as_uri()]


def test_a_summarised_timeline_keeps_the_longest_slices_and_counts_the_rest(sandbox):
    calls, threads, rare = 170000, 9000, 12345
    events, time = [], 0
    for call in range(calls):
        length = 10 ** 9 if call == rare else 100 + call * 7919 % 1000
        events += span(INNER, time, time + length, thread=1 + call % threads)
        time += length + 50
    page = make_page(sandbox, write_trace(sandbox.home / "large", [(0, events)]))
    timeline = data_of(page)["timeline"]

    counted = hidden = 0
    for track in timeline["tracks"]:
        cells, at = track["cells"], 0
        while at < len(cells):
            counted, hidden = counted + cells[at + 2], hidden + cells[at + 3]
            at += 10 if cells[at + 3] else 4
    lengths = sorted(length for track in timeline["tracks"] for row in track["rows"]
                     for length in row[3::3])
    candidates = sorted(end[0] - begin[0] for begin, end in zip(events[::2], events[1::2])
                        if begin[1] <= 8192)
    assert lengths == candidates[-150000:]
    assert (counted, hidden, timeline["hidden"]) == (2 * calls, calls - 150000, calls - 150000)
    assert timeline["shift"] > 0 and timeline["tracks"][-1]["is_rest"]
    assert page.stat().st_size < 20e6


def test_the_file_is_replaced_whole_or_not_at_all(sandbox, small_trace):
    folder = sandbox.home / "pages"
    folder.mkdir()
    for path, cause in ((folder / "no/page.html", "No such file"), (folder, "Is a directory")):
        result = sandbox.furrow("report", "--html", path, small_trace, status=1)
        assert cause in result.stderr and not result.stdout

    page, link = folder / "page.html", folder / "link.html"
    page.write_text("old")
    page.chmod(0o600)
    link.symlink_to(page)
    assert sandbox.furrow("report", "--html", link, folder, status=None).returncode
    assert page.read_text() == "old"
    with open(page) as old:
        sandbox.furrow("report", "--html", link, small_trace)
        assert old.read() == "old"
    assert data_of(page)["findings"]["trace"]["events"] == 9
    assert page.stat().st_mode & 0o777 == 0o600
    assert link.is_symlink() and sorted(folder.iterdir()) == [link, page]
