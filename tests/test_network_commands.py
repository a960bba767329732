"""What commands, saved files and liblttng-ctl say and take about networked and live sessions."""

import json
import os
import re
import shlex
import signal
from pathlib import Path
from xml.etree import ElementTree

from support import wait_until
from support.trace import read_trace

SCHEMA = Path("/usr/share/xml/lttng/session.xsd")
SMALL = ["--subbuf-size=4k", "--num-subbuf=4"]
STATE = ("connected", "unsent", "error")


def listed(relay, path=""):
    return f"tcp4://127.0.0.1:{relay.ports[0]}/{path} [data: {relay.ports[1]}]"


def session(tracer, name):
    found, = (each for each in tracer.request("list")["sessions"] if each["name"] == name)
    return found


def settings(network):
    """Without the state, and without the URLs, which have several spellings."""
    return {key: value for key, value in network.items() if key not in (*STATE, "url", "data_url")}


def record(tracer, writer):
    tracer.furrow("enable-channel", "-u", "small", *SMALL)
    tracer.furrow("enable-event", "-u", "-c", "small", "test:*")
    tracer.furrow("start")
    tracer.run(writer, "-n10")


def test_a_mistaken_destination_is_refused_before_anything_starts(sandbox):
    for line, reason in [
        ("create -U net://", "names no host"),
        ("create -U net://here:99999", "port"),
        ("create -U net://here/../up", ".."),
        ("create -C tcp://here", "go together"),
        ("create -C /here -D /there", "tcp://HOST"),
        ("create -C tcp://here -D tcp://here -U net://here", "not both"),
        ("create -C tcp://here -D tcp://here --no-output", "not both"),
        ("create --compress", "--compress needs a relay"),
        ("create -o here --tls-key=key", "--tls-key needs a relay"),
        ("create -U net://here --tls-key=a --tls-authority=b", "not both"),
        ("create -U net://here --tls-certificate=a", "go together"),
        ("create -U net://here --live=0", "more than zero"),
        ("create -U net://here --live 2h", "at most"),
        ("create --live --snapshot", "not both"),
        ("create --live --no-output", "needs a relay"),
        ("snapshot record here --spool=there", "--spool needs a relay"),
        ("snapshot list-output --compress", "takes only"),
        ("add-trigger --condition=event-rule-matches --action=snapshot-session a --compress",
         "--compress needs a relay"),
        ("add-trigger --condition=event-rule-matches --action=snapshot-session a --path=here "
         "--url=net://here", "twice"),
    ]:
        assert reason in sandbox.furrow("--no-sessiond", *shlex.split(line), status=1).stderr, line
    assert "FURROW_TLS_KEY" in sandbox.furrow("--no-sessiond", "create", "-U", "net://here",
                                              env={"FURROW_TLS_KEY": "none"}, status=1).stderr


def test_a_networked_session_shows_its_relay_and_what_is_unsent(tracer, relay, writer):
    assert tracer.furrow("create", "far", "-U", relay.url, "--compress").stdout == (
        f"Session far created.\nTraces will be output to {listed(relay)}\n")
    record(tracer, writer)
    assert "read it there" in tracer.furrow("view", status=1).stderr
    chunk = re.search(r"readable on relay tcp://127.0.0.1/(\S+) "
                      rf"\[control port {relay.ports[0]}, data port {relay.ports[1]}\]",
                      tracer.furrow("rotate").stdout)[1]
    assert len(read_trace(relay.folder("far") / chunk).events) == 10
    location = ElementTree.fromstring(tracer.run("lttng", "--mi=xml", "rotate").stdout).find(
        ".//{*}location/{*}relay")
    assert [node.text for node in location][:4] == ["127.0.0.1", *map(str, relay.ports[:2]), "TCP"]
    assert (relay.folder("far") / location.find("{*}relative_path").text).is_dir()
    tracer.furrow("stop")
    assert (f"Trace output: {listed(relay)}\n    Relay: connected, zstd, 0 bytes unsent\n"
            in tracer.furrow("list").stdout)
    assert "far is connected" in tracer.furrow("doctor", status=None).stdout

    relay.terminate()
    tracer.furrow("start")
    tracer.run(writer, "-n10")
    wait_until(lambda: re.search(r"Relay: not connected, zstd, [1-9]\d* bytes unsent \(",
                                 tracer.furrow("status").stdout), "the loss of the relay to show")
    assert "far is not connected" in tracer.furrow("doctor", status=None).stdout
    result, = json.loads(tracer.furrow("status", "--json").stdout)["results"]
    assert result["summary"]["output"] is None and result["summary"]["network"]["unsent"] > 0
    relay.start()
    assert "readable on relay" in tracer.furrow("destroy").stdout


def test_commands_and_triggers_send_snapshots_to_a_relay(tracer, relay, writer):
    urls = [f"--{role}-url=tcp://127.0.0.1:{port}"
            for role, port in zip(("ctrl", "data"), relay.ports)]
    tracer.furrow("create", "flight", "--snapshot", "--no-output")
    record(tracer, writer)
    tracer.furrow("snapshot", "record", "--name=once", f"{relay.url}/given")
    tracer.furrow("snapshot", "add-output", "--name=usual", *urls)
    assert (f"usual: tcp4://127.0.0.1:{relay.ports[0]}/\n"
            in tracer.furrow("snapshot", "list-output").stdout)
    tracer.furrow("snapshot", "record")
    for pattern in ("*/given/once-*", "*/flight-*/usual-*"):
        folder, = relay.output.glob(pattern)
        assert len(read_trace(folder).events) == 10

    tracer.furrow("add-trigger", "--condition=event-rule-matches", "--name=test:*",
                  "--action=snapshot-session", "flight", "--name=fired", f"--url={relay.url}",
                  "--compress", "--rate-policy=once-after:1")
    assert f"`flight`, url: {relay.url}," in tracer.furrow("list-triggers").stdout
    tracer.run(writer, "-n1")
    wait_until(lambda: list(relay.output.glob("*/*/fired-*")), "the trigger's snapshot")
    tracer.furrow("destroy")


def test_a_saved_session_keeps_its_settings_and_never_loses_tls(tracer, make_relay):
    key = tracer.home / "odd?>key"
    tracer.run("furrow-relay", f"--make-key={key}")
    relay = make_relay(f"--tls-key={key}").start()
    tracer.furrow("create", "far", "--live=5ms", "-U", f"{relay.url}/a/b", f"--tls-key={key}",
                  "--compress", "--spool=waiting", "--spool-size=2M")
    tracer.furrow("create", "flight", "--snapshot", "-U", relay.url,
                  env={"FURROW_TLS_KEY": key.name})
    far = settings(session(tracer, "far")["network"])
    flight = settings(session(tracer, "flight")["snapshot_output"]["network"])
    assert far["tls"] == flight["tls"] == {"key": str(key)}
    tracer.furrow("save", "-o", "saved")
    if SCHEMA.exists():
        tracer.run("xmllint", "--noout", "--schema", SCHEMA, *(tracer.home / "saved").iterdir())
    tracer.furrow("destroy", "--all")
    tracer.furrow("load", "-i", "saved")
    assert settings(session(tracer, "far")["network"]) == far
    assert settings(session(tracer, "flight")["snapshot_output"]["network"]) == flight
    assert listed(relay, "a/b") in tracer.furrow("list", "far").stdout

    tracer.furrow("load", "-i", "saved", "far", "--force", "-U", f"{relay.url}/c")
    assert settings(session(tracer, "far")["network"]) == far
    assert listed(relay, "c") in tracer.furrow("list", "far").stdout
    tracer.furrow("load", "-i", "saved", "flight", "--force", "-U", "here")
    assert session(tracer, "flight")["snapshot_output"]["network"] is None

    # Such a tool drops processing instructions.
    ElementTree.parse(tracer.home / "saved/far.lttng").write(tracer.home / "bare.lttng")
    bare = ("load", "-i", "bare.lttng", "--override-name=bare")
    assert "TLS" in tracer.furrow(*bare, status=1).stderr
    tracer.furrow(*bare, env={"FURROW_TLS_KEY": key})
    assert session(tracer, "bare")["network"]["tls"] == far["tls"]
    tracer.furrow("destroy", "--all")
    assert os.listdir(relay.output) == [".furrow-relay"], "none of these sessions had a trace"


SCRIPT = """
create far -U URL/sub/folder
--mi xml list
create pair -C CONTROL -D DATA
--mi xml create live --live 2000 -U URL
create quick --live=3000 -U URL
view -e echo
create flight --snapshot -U URL/p
snapshot list-output
--mi xml snapshot list-output
create bad -C CONTROL
create bad --live --snapshot
create bad --live=0 -U URL
create bad --live -o here
"""


def test_lttng_says_what_debians_says_and_reads_furrows_files(debian_lttng, tracer, relay):
    def lttng(box, line):
        for word, value in (("URL", relay.url), ("CONTROL", f"tcp://127.0.0.1:{relay.ports[0]}"),
                            ("DATA", f"tcp://127.0.0.1:{relay.ports[1]}")):
            line = line.replace(word, value)
        result = box.run("lttng", "--no-sessiond", *line.split(), status=None)
        text = result.stdout
        if "--mi" in line:
            text = [(node.tag, (node.text or "").strip())
                    for node in ElementTree.fromstring(text).iter()]
        return result.returncode, text, result.stderr.splitlines()[:1]

    for line in SCRIPT.strip().splitlines():
        assert lttng(tracer, line) == lttng(debian_lttng, line), line

    # Debian's LTTng fails to save a networked session, so files are tried in one direction.
    tracer.furrow("create", "kept", "--live=2000", "-U", relay.url, "--compress")
    tracer.furrow("save", "kept", "-o", "saved")
    plain = tracer.home / "saved/kept.lttng"
    secure = tracer.home / "secure.lttng"
    secure.write_text(plain.read_text().replace("tcp4://", "tls4://"))
    refusal = lttng(debian_lttng, f"load -i {secure}")
    assert refusal[0] == 1 and "Trace output" not in lttng(debian_lttng, "list kept")[1]
    lttng(debian_lttng, "destroy kept")
    assert lttng(debian_lttng, f"load -i {plain}")[0] == 0
    assert (f"kept [inactive]\n    Trace output: {listed(relay)}\n    Live timer interval: 2000 us"
            in lttng(debian_lttng, "list")[1])
    tracer.furrow("destroy", "--all")


def test_the_library_makes_and_lists_networked_sessions(tracer, relay, build, install):
    program = build("ctl_network.c", package="lttng-ust",
                    libs=install.flags("lttng-ctl", "--cflags", "--libs"))
    assert tracer.run(program, relay.url).stdout.splitlines() == [
        f"far {listed(relay)} 0", f"live {listed(relay)} 2000", f"described {listed(relay)} 3000",
        f"tcp4://127.0.0.1:{relay.ports[0]}/ tcp4://127.0.0.1:{relay.ports[1]}/"]
    tracer.furrow("destroy", "--all")


def test_a_live_session_without_a_url_starts_one_relay(make_sandbox):
    # The private network makes the default ports this test's own.
    tracer = make_sandbox(shm_size="64m")
    assert "relay" not in tracer.furrow("--no-sessiond", "--relayd-path=/bin/false", "create",
                                        "--live", status=1).stderr
    tracer.start_daemon()
    assert "the relay did not start" in tracer.furrow(
        "--relayd-path=/bin/false", "create", "--live", status=1).stderr
    said = tracer.run("lttng", "create", "--live", "first", status=None)
    listener = re.search(r"pid=(\d+)", tracer.run("ss", "-Hltnp", "sport = 5342").stdout)
    assert listener, said
    pid = int(listener[1])
    try:
        assert said.stdout.startswith("Spawning a relayd daemon\nLive session first created.")
        assert "Spawning" not in tracer.furrow("create", "second", "--live").stdout
        network = session(tracer, "second")["network"]
        assert network["connected"] and network["live"] == 1000000

        viewer = tracer.home / "babeltrace2"
        viewer.write_text('#!/bin/sh\necho "$@"\n')
        viewer.chmod(0o755)
        tracer.env["PATH"] = f"{tracer.home}:{tracer.env['PATH']}"
        assert tracer.furrow("view").stdout == (
            f"--input-format=lttng-live net://localhost/host/{os.uname().nodename}/second\n")
        tracer.furrow("destroy", "--all")
    finally:
        os.kill(pid, signal.SIGTERM)
        wait_until(lambda: not os.path.exists(f"/proc/{pid}/exe"), "the relay to end")
