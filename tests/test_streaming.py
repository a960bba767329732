"""Sessions that go to a relay: each event arrives once or is counted, whatever is killed."""

import grp
import os
import random
import shutil
import signal
import time
from contextlib import closing

import pytest
from support import cpus, read_trace, wait_until
from support.processes import PATIENCE
from support.relay import Relay
from support.ticks import ROOMY, Puppet, alphabet, progress, spans, ticks

MEMBER = 61303


def ask(sandbox, command, **members):
    reply = sandbox.request(command, **members)
    assert "error" not in reply, reply
    return reply


def stream(tracer, relay, *channel, name="test", **members):
    """Creates and starts a session, and returns the reply to `create`."""
    reply = ask(tracer, "create", session=name, **({"url": relay.url} | members))
    tracer.furrow("enable-channel", "--userspace", *(channel or ROOMY), "channel0")
    tracer.furrow("enable-event", "--userspace", "--channel=channel0", "test:*")
    tracer.furrow("start")
    return reply


def leftovers(tracer):
    return [path for folder in ("spool", "sending")
            for path in (tracer.home / ".furrow" / folder).glob("*")]


def restart(tracer):
    tracer.stop_daemon(signal.SIGKILL)
    tracer.start_daemon()


def flood(tracer, writer):
    counts = tracer.home / "progress"
    program = tracer.spawn(writer, "-n", 0, "-t", 2, "-s", 2000, "-p", counts)
    wait_until(lambda: counts.exists() and counts.stat().st_size and progress(counts, 1))
    return program


def totals_of(program):
    totals = map(int, program.communicate()[0].split()[-2:])
    return {index: range(total) for index, total in enumerate(totals)}


def test_clear_rotation_and_large_events_reach_the_relay(tracer, relay, writer, build):
    created = stream(tracer, relay)
    assert created["output"] is None and created["network"]["connected"]
    tracer.run(writer, "-w", 9, "-n", 50)
    ask(tracer, "describe")
    ask(tracer, "clear")
    tracer.run(writer, "-n", 100)
    rotated = ask(tracer, "rotate")
    assert rotated["url"] == relay.url
    assert spans(read_trace(relay.folder("test") / rotated["path"])) == {0: range(100)}

    lengths = [10, 5000, 70000, 20]
    tracer.run(build("sizes.c"), *lengths)
    ask(tracer, "regenerate", what="metadata")
    stopped = ask(tracer, "stop")
    assert stopped["warnings"] == [] and stopped["summary"]["output"] is None
    assert stopped["summary"]["network"]["unsent"] == 0
    last = relay.folder("test") / ask(tracer, "destroy")["path"]
    for reader in ("babeltrace2", "babeltrace"):
        trace = read_trace(last, reader)
        assert trace.values("text") == [alphabet(*each) for each in enumerate(lengths)]
        assert trace.warnings == ""
    assert not (relay.folder("test") / "ust").exists()
    assert leftovers(tracer) == []


def test_a_file_count_keeps_the_newest_events_on_the_relay(tracer, relay, writer):
    stream(tracer, relay, *ROOMY, "--tracefile-size=8k", "--tracefile-count=3")
    tracer.run(writer, "-n", 5000, "-c", cpus()[0])
    assert any("oldest events" in each for each in ask(tracer, "destroy")["warnings"])
    sizes = [path.stat().st_size for path in relay.folder("test").rglob("channel0_*")]
    assert len(sizes) == 3 and max(sizes) <= 8192
    kept = spans(read_trace(relay.folder("test")))[0]
    assert kept.start > 0 and kept.stop == 5000


@pytest.mark.parametrize("buffers, live", [("--buffers-uid", 10000), ("--buffers-pid", 0)])
def test_each_event_arrives_once_through_kills_and_rotations(tracer, relay, writer, buffers, live):
    dice = random.Random(6)
    stream(tracer, relay, *ROOMY, "--switch-timer=1ms", buffers, live=live, spool_size=64 << 20)
    ask(tracer, "enable-rotation", timer=15000)
    program = flood(tracer, writer)
    for turn in range(10):
        time.sleep(dice.uniform(0, 0.04))  # Chooses the instant; nothing is waited for.
        if turn % 3 == 2:
            relay.kill()
            relay.start()
        else:
            restart(tracer)
    ask(tracer, "disable-rotation", timer=True)
    expected = totals_of(program)
    summary = ask(tracer, "destroy")["summary"]
    assert (summary["recorded"], summary["lost"]) == (sum(map(len, expected.values())), 0)
    wait_until(lambda: not list(tracer.home.glob(".furrow/spool/*")))
    assert spans(read_trace(relay.folder("test"))) == expected


def test_a_full_spool_is_counted_loss_and_a_later_daemon_sends_the_rest(tracer, make_relay, writer):
    relay, spool = make_relay(), tracer.home / "elsewhere"
    created = stream(tracer, relay, spool=str(spool), spool_size=1 << 20)
    assert "cannot be reached" in created["warnings"][0]
    tracer.run(writer, "-n", 60000, "-c", cpus()[0])
    destroyed = ask(tracer, "destroy")
    summary, said = destroyed["summary"], " ".join(destroyed["warnings"])
    assert summary["lost"] == summary["channels"][0]["lost_by_cause"]["output"] > 0
    assert "--spool-size" in said and "still unsent" in said and str(spool) in said
    assert sum(path.stat().st_size for path in spool.rglob("*")) < 1.1 * 2**20
    assert "still unsent" in ask(tracer, "list")["warnings"][0]

    tracer.stop_daemon(signal.SIGKILL)
    relay.start()
    tracer.start_daemon()
    wait_until(lambda: not list(spool.iterdir()))
    trace = read_trace(relay.folder("test"))
    assert (len(ticks(trace)[0]), trace.discarded) == (summary["recorded"], summary["lost"])
    assert summary["recorded"] + summary["lost"] == 60000


def test_a_spool_is_sent_when_the_run_directory_is_gone(tracer, make_relay, writer):
    relay = make_relay()
    stream(tracer, relay)
    tracer.run(writer, "-n", 100)
    assert ask(tracer, "describe")["summary"]["network"]["unsent"] > 0
    tracer.stop_daemon(signal.SIGKILL)
    shutil.rmtree(tracer.rundir)
    relay.start()
    tracer.start_daemon()
    wait_until(lambda: not list(tracer.home.glob(".furrow/spool/*")))
    assert spans(read_trace(relay.folder("test"))) == {0: range(100)}
    tracer.stop_daemon()
    assert leftovers(tracer) == []


def test_a_spool_that_the_next_daemon_cannot_open_is_tried_again(tracer, relay, writer):
    stream(tracer, relay)
    program = Puppet(tracer, writer, "-i")
    program.order(100)
    ask(tracer, "describe")
    tracer.stop_daemon(signal.SIGKILL)
    settings, = tracer.home.glob(".furrow/spool/*/settings")
    aside = settings.rename(tracer.home / "settings")
    tracer.start_daemon()
    assert "cannot send to" in " ".join(ask(tracer, "stop")["warnings"])
    aside.rename(settings)
    ask(tracer, "start")
    program.order(100)
    assert ask(tracer, "destroy")["summary"]["lost"] == 0
    assert spans(read_trace(relay.folder("test"))) == {0: range(200)}


@pytest.mark.parametrize("command", ["clear", "snapshot record"])
def test_a_kill_inside_a_command_leaves_whole_traces_on_the_relay(tracer, relay, writer, command):
    dice, snapshot = random.Random(6), command != "clear"
    stream(tracer, relay, *ROOMY, snapshot=snapshot)
    program = Puppet(tracer, writer, "-i", "-c", cpus()[0])
    turns = 4
    for turn in range(turns):
        program.order(1000)
        ask(tracer, "describe")
        asking = tracer.spawn("furrow", "--no-sessiond", *command.split())
        time.sleep(dice.uniform(0, 0.01))  # Chooses the instant; nothing is waited for.
        if turn % 3 == 2:
            relay.kill()
            relay.start()
        else:
            tracer.stop_daemon(signal.SIGKILL)
            asking.wait(PATIENCE)
            tracer.start_daemon()
        asking.wait(PATIENCE)
    program.order(1000)
    if snapshot:
        ask(tracer, "snapshot-record")
    summary = ask(tracer, "destroy")["summary"]
    folder, total = relay.folder("test"), 1000 * (turns + 1)
    # A snapshot that was cut short may have nothing to read yet.
    found = [span for metadata in folder.rglob("metadata")
             for span in spans(read_trace(metadata.parent)).values()]
    assert max(span.stop for span in found) == total and summary["lost"] == 0
    if snapshot:
        assert all(span.start == 0 for span in found)
    else:
        assert len(found) == 1 and len(found[0]) >= 1000


def test_programs_daemon_and_relay_can_be_told_to_end_together(tracer, relay, writer):
    stream(tracer, relay, *ROOMY, "--buffers-pid")
    programs = [Puppet(tracer, writer, "-i", "-w", index) for index in range(3)]
    for program in programs:
        program.order(500)
    wait_until(lambda: len(list(relay.output.rglob("metadata"))) == 3)
    for program in programs:
        program.order(500)
    daemon, tracer.daemon = tracer.daemon, None
    for process in (*(program.process for program in programs), daemon):
        process.terminate()
    relay.terminate()
    assert all(span.start == 0 for span in spans(read_trace(relay.output)).values())
    relay.start()
    assert daemon.wait(60) == 0
    tracer.start_daemon()
    wait_until(lambda: not list(tracer.home.glob(".furrow/spool/*")))
    assert spans(read_trace(relay.output)) == {index: range(1000) for index in range(3)}


def test_snapshots_share_one_folder_on_the_relay_across_daemons(tracer, relay, writer):
    stream(tracer, relay, snapshot=True)
    tracer.run(writer, "-n", 100)
    first = ask(tracer, "snapshot-record")
    restart(tracer)
    described = ask(tracer, "describe")["summary"]["snapshot_output"]
    assert described["path"] is None and described["network"]["url"] == relay.url
    second = ask(tracer, "snapshot-record", name="again")
    for reply in (first, second):
        assert (reply["url"], reply["recorded"]) == (relay.url, 100)
        assert spans(read_trace(relay.folder("test") / reply["path"])) == {0: range(100)}

    ask(tracer, "add-trigger", name="catch",
        condition={"type": "event-rule-matches", "pattern": "test:tick", "filter": "writer == 7"},
        actions=[{"type": "snapshot-session", "session": "test", "name": "caught",
                  "url": relay.url + "/caught"}])
    tracer.run(writer, "-w", 7, "-n", 1)
    wait_until(lambda: list(relay.output.glob("*/caught/caught-*")))
    ask(tracer, "destroy")
    caught, = relay.output.glob("*/caught/caught-*")
    assert spans(read_trace(caught)) == {0: range(100), 7: range(1)}
    assert leftovers(tracer) == []


def test_a_bad_destination_is_refused_and_leaves_nothing(tracer, relay):
    key = tracer.home / "key"
    tracer.run("furrow-relay", f"--make-key={key}")
    for members, cause in [
        ({"url": "ftp://127.0.0.1"}, "ftp://"),
        ({"output": str(tracer.output)}, "not both"),
        ({"spool_size": 4096}, "--spool-size"),
        ({"spool": "relative"}, "absolute"),
        ({"live": 1000, "snapshot": True}, "live"),
        ({"url": None, "live": 1000}, "needs a 'url'"),
        ({"tls": {"kee": str(key)}}, "'tls' needs"),
        ({"tls": {"key": str(tracer.home / "missing")}}, "missing"),
        ({"tls": {"key": str(key)}}, "TLS"),
    ]:
        reply = tracer.request("create", session="test", **({"url": relay.url} | members))
        assert cause in reply["error"]["message"]
    assert ask(tracer, "list")["sessions"] == [] and leftovers(tracer) == []


def test_roots_daemon_uses_spool_and_key_with_the_owners_rights(make_sandbox, writer):
    if os.geteuid():
        pytest.skip("needs root, to run as another user")
    machine = make_sandbox(shm_size="256m")
    del machine.env["FURROW_RUNDIR"]
    machine.rundir = machine.rundir.parent / "furrow"
    machine.start_daemon("furrowd", "--group=daemon")
    key, spool = machine.home / "key", machine.home / "theirs"
    machine.run("furrow-relay", f"--make-key={key}")
    spool.mkdir()
    os.chown(spool, MEMBER, MEMBER)

    def as_member(*arguments, **options):
        return machine.run("setpriv", f"--reuid={MEMBER}", f"--regid={MEMBER}",
                           f"--groups={grp.getgrnam('daemon').gr_gid}", "furrow", *arguments,
                           **options)

    with closing(Relay(machine).start()) as relay:
        create = ["create", "test", f"--set-url={relay.url}"]
        for wrong in ([f"--spool={machine.home}/roots"], [f"--spool={spool}", f"--tls-key={key}"]):
            refused = as_member(*create, *wrong, status=None)
            assert refused.returncode and "Permission denied" in refused.stderr
        for command in ([*create, f"--spool={spool}"], ["enable-event", "-u", "test:*"], ["start"]):
            as_member(*command)
        machine.stop_daemon(signal.SIGKILL)
        machine.start_daemon("furrowd", "--group=daemon")
        machine.run(writer, "-n", 10, uid=MEMBER)
        as_member("stop")
        assert {path.stat().st_uid for path in spool.rglob("*")} == {MEMBER}
        as_member("destroy")
        assert spans(read_trace(relay.folder("test"))) == {0: range(10)}
