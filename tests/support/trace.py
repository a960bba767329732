"""Reads a trace with babeltrace2 or babeltrace 1.5, and parses what they print."""

import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

READERS = ("babeltrace2", "babeltrace")
READER_OPTIONS = ("--clock-cycles", "--no-delta", "--names=scope,payload,context")

_HEAD = re.compile(r"^\[(\d{20})\] (?:\S+ )??(\S+): (?=stream\.|event\.|$)", re.MULTILINE)
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|\[\d+\] =|[][{}()]|[^][{}()\s,=]+')
_INTEGER = re.compile(r"(\w+) = (-?\d+|0x[0-9A-F]+)(?=,| })")
_FLAT = re.compile(r"(?:[a-z.]+ = \{(?: \w+ = (?:-?[1-9]\d*|0|0x[0-9A-F]+),?)+ \}(?:, )?)+")
_ESCAPES = dict(zip("abefnrtv0", "\a\b\x1b\f\n\r\t\v\0"))


class Enum(NamedTuple):
    label: str | None
    value: int


def _unescape(match):
    return chr(int(match[1][1:], 16)) if len(match[1]) == 3 else _ESCAPES.get(match[1], match[1])


def _value(token, tokens):
    if token == "{":
        return {name: _value(next(tokens), tokens) for name in iter(tokens.__next__, "}")}
    if token == "[":
        items = (item for item in iter(tokens.__next__, "]") if not item.endswith("] ="))
        return [_value(item, tokens) for item in items]
    if token == "(":
        words = list(iter(tokens.__next__, ")"))
        labels = [_value(word, None) for word in words if word[0] == '"']
        return Enum(labels[0] if labels else None, int(words[-1], 0))
    if token[0] == '"':
        return re.sub(r"\\(x[0-9a-f]{2}|.)", _unescape, token[1:-1])
    try:
        return int(token, 0)
    except ValueError:
        return float(token)


class Event:
    """`event["x"]` is a field, or else a context; it is a number, str, list, dict or Enum.

    `time` is the trace clock's value. `text` is what the reader printed after the name: look
    there for the base of an integer, or for strings with quotes, which babeltrace 1.5 leaves bare.
    """

    def __init__(self, time, name, text):
        self.time, self.name, self.text = time, name, text

    @cached_property
    def _scopes(self):
        return _value("{", iter([*_TOKEN.findall(self.text), "}"]))

    @property
    def fields(self):
        return self._scopes.get("event.fields", {})

    @property
    def context(self):
        """The contexts that were added, and `cpu_id`."""
        scopes = (value for scope, value in self._scopes.items() if scope != "event.fields")
        return {name: value for scope in scopes for name, value in scope.items()}

    @cached_property
    def _integers(self):
        """A quick way to the values of the commonest kind of event, which has only integers."""
        return dict(_INTEGER.findall(self.text)) if _FLAT.fullmatch(self.text) else {}

    def __getitem__(self, name):
        if name in self._integers:
            return int(self._integers[name], 0)
        return self.fields[name] if name in self.fields else self.context[name]

    def __repr__(self):
        return f"<{self.time} {self.name} {self.text[:300]}>"


@dataclass(repr=False)
class Trace:
    events: list[Event]
    discarded: int  # Events that the trace says were lost.
    warnings: str  # All that the reader printed on standard error.

    def named(self, name):
        return [event for event in self.events if event.name == name]

    def values(self, field, name=None):
        """One field of every event, or of those with this name."""
        return [event[field] for event in (self.named(name) if name else self.events)]

    def __repr__(self):
        return f"<trace of {len(self.events)} events, {self.discarded} discarded>"


def read_trace(directory, reader="babeltrace2"):
    """Reads every trace under a directory, in order of time. Fails if the reader does."""
    command = [reader, *READER_OPTIONS, directory]
    return parse_trace(subprocess.run(command, capture_output=True, timeout=120), reader)


def parse_trace(result, reader):
    """The Trace that a reader with READER_OPTIONS printed, as bytes. Fails if the reader did."""
    warnings = result.stderr.decode(errors="replace")
    # babeltrace 1.5 may give up on a stream and still exit with 0.
    assert result.returncode == 0 and "[error]" not in warnings, f"{reader}: {warnings[-3000:]}"
    before, *parts = _HEAD.split(result.stdout.decode(errors="surrogateescape"))
    assert not before, f"cannot parse what {reader} printed: {before[:300]}"
    events = [Event(int(time), name, text.rstrip("\n"))
              for time, name, text in zip(parts[0::3], parts[1::3], parts[2::3])]
    discarded = sum(map(int, re.findall(r"discarded (\d+) event", warnings)))
    return Trace(events, discarded, warnings)


def count_events(directory):
    """Has babeltrace2 decode a trace but print none of it, which for a long string takes ages."""
    command = ["babeltrace2", directory, "--component=sink.utils.counter", "--params=step=+0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr[-3000:]
    return sum(map(int, re.findall(r"(\d+) Event message", result.stdout)))
