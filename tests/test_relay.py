"""furrow-relay as a program: options, TLS, limits and shutdown, all on loopback."""

import os
import re
import select
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from support import read_trace, wait_until
from support.certificates import Authority, make_key
from support.processes import PATIENCE
from support.relay import start_streaming
from support.ticks import Puppet, spans

HOST = os.uname().nodename


def stream(tracer, writer, name, url, *options):
    """Sends a whole session of 100 ticks."""
    start_streaming(tracer, name, url, *options)
    tracer.run(writer, "-n", 100)
    tracer.furrow("destroy", name)


def holds_the_ticks(folder):
    return spans(read_trace(folder)) == {0: range(100)}


def refusal(tracer, url, *options):
    result = tracer.furrow("create", "refused", f"--set-url={url}", *options, status=None)
    assert result.returncode, result.stderr
    return result.stderr


def is_closed(connection, seconds=PATIENCE):
    """Reads what the relay says until it hangs up, or has been silent for `seconds`."""
    with suppress(ConnectionResetError):
        while select.select([connection], [], [], seconds)[0]:
            if not connection.recv(4096):
                return True
        return False
    return True


def test_every_option_of_lttng_relayd_is_known(sandbox):
    names = sandbox.run("lttng-relayd", "--list-options").stdout.split()
    assert set(names) >= set("""
        --background -b --config -f --daemonize -d --disallow-clear -x --fd-pool-size --group -g
        --working-directory -w --verbose -v --group-output-by-host -p --group-output-by-session -s
        --output -o --control-port -C --data-port -D --live-port -L --help -h --version -V
        """.split())
    help_text = sandbox.run("furrow-relay", "--help").stdout
    assert all(name in help_text for name in names)
    assert sandbox.run("lttng-relayd", "-V").stdout.startswith("2.13.")
    assert sandbox.run("furrow-relay", "-V").stdout.startswith("furrow-relay ")


def test_bad_settings_are_refused_with_their_cause(sandbox, make_relay):
    relay = make_relay()
    key = make_key(sandbox)
    (sandbox.home / "short").write_text("abcd\n")
    (sandbox.home / "bad.conf").write_text("[relayd]\n\ndaemonize=perhaps\n")
    os.mkfifo(sandbox.home / "pipe")

    def complaint(*options, **env):
        return sandbox.run("furrow-relay", *relay.port_options, *options, status=1, env=env).stderr

    for options, cause in [
            (["--nonsense"], "--nonsense"), (["stray"], "stray"), (["--output="], "needs a value"),
            (["-C", "localhost:1"], "must start with"), (["-C", "tcp://localhost:65536"], "65535"),
            (["-C", "tcp://::1:80"], "brackets"), (["-C", "tcp://[::1"], "has no ]"),
            (["-C", "tcp://localhost:1/x"], "no path"), (["-C", "tcp://a\x1b[2J"], r"a\x1b[2J"),
            (["-L", f"tcp://127.0.0.1:{relay.ports[0]}"], "are both"),
            (["--fd-pool-size=3"], "from 100"), (["-w", "absent"], "absent"),
            (["-d", "-w", "absent"], "absent"), (["--output=short/traces"], "short"),
            (["--config=absent"], "absent"), (["--config=bad.conf"], "bad.conf:3"),
            (["--tls-key=absent"], "No such file"), (["--tls-key=short"], "--make-key"),
            (["--tls-key=pipe"], "not a file"), ([f"--tls-key={key}", "--insecure"], "neither"),
            ([f"--tls-key={key}", "--tls-authority=key"], "not both"),
            (["--tls-certificate=key", "--tls-private-key=key"], "--tls-authority is missing"),
            (["--tls-certificate=key", "--tls-private-key=key", "--tls-authority=key"], "PEM")]:
        assert cause in complaint(*options)
    assert "'soon'" in complaint(LTTNG_NETWORK_SOCKET_TIMEOUT="soon")
    relay.start()
    assert "already in use" in complaint()


def test_a_key_is_private_and_never_overwritten(sandbox):
    key = make_key(sandbox)
    text = key.read_text()
    assert re.fullmatch(r"[0-9a-f]{64}\n", text) and key.stat().st_mode & 0o777 == 0o600
    assert "never overwritten" in sandbox.run("furrow-relay", "--make-key=key", status=1).stderr
    assert key.read_text() == text != make_key(sandbox, "other").read_text()


@pytest.mark.parametrize("option", ["--daemonize", "--background"])
def test_it_detaches_once_it_listens_with_the_settings_of_its_files(
        tracer, make_relay, writer, option):
    relay = make_relay()
    work = tracer.home / "work"
    work.mkdir()
    (tracer.home / ".lttng").mkdir(exist_ok=True)
    (tracer.home / ".lttng/lttng.conf").write_bytes(
        b"[sessiond]\r\nquiet=yes\r\n\r\n"
        b"[RelayD]\r\nGroup-Output-By-Session = Yes\r\nverbose=3\r\n")
    (tracer.home / "more.conf").write_text(
        "\n".join(["[relayd]", *(each.removeprefix("--") for each in relay.port_options)]))
    by_host = option == "--background"
    with (tracer.home / "log").open("w") as log:
        tracer.run("lttng-relayd", option, "-f", "more.conf", "-g", "tracing",
                   *["-p", "-o", "relative"] * by_host, stdout=log, stderr=log,
                   env={"LTTNG_RELAYD_WORKING_DIRECTORY": work, "LTTNG_RELAYD_DISALLOW_CLEAR": 1})
    owner = subprocess.check_output(["ss", "-Hltnp", f"sport = :{relay.ports[0]}"], text=True)
    pid = int(re.search(r"pid=(\d+)", owner)[1])
    handle = os.pidfd_open(pid)
    try:
        assert Path(f"/proc/{pid}/cwd").resolve() == work.resolve() and os.getsid(pid) == pid
        stream(tracer, writer, "s", relay.url)
    finally:
        signal.pidfd_send_signal(handle, signal.SIGTERM)
        assert select.select([handle], [], [], PATIENCE)[0]
        os.close(handle)
    folder, = tracer.home.glob(f"relative/{HOST}/s-*" if by_host else f"lttng-traces/s/{HOST}-*")
    assert holds_the_ticks(folder)
    assert ("has connected" in (tracer.home / "log").read_text()) == by_host


def test_only_the_same_key_gets_in_however_its_file_was_saved(tracer, make_relay, writer):
    key, other = make_key(tracer), make_key(tracer, "other")
    copy = tracer.home / "copy"
    copy.write_bytes(b"\xef\xbb\xbf# lab\r\n\r\n " + key.read_bytes().upper().strip() + b"\r\n\r\n")
    relay = make_relay(env={"FURROW_TLS_KEY": key}).start()
    plain = make_relay().start()
    certificate = Authority(tracer.home / "lab").issue("sender")

    assert "requires TLS" in refusal(tracer, relay.url)
    assert "different shared key" in refusal(tracer, relay.url, f"--tls-key={other}")
    assert "shared key" in refusal(tracer, relay.url, *certificate)
    assert "does not use TLS" in refusal(tracer, plain.url, f"--tls-key={key}")
    wait_until(lambda: "does not use TLS" in relay.log and "different shared key" in relay.log
               and "uses TLS" in plain.log, "the relays to say why")
    assert re.search(r"sender \S+ uses TLS", plain.log)
    assert not list(relay.output.glob(f"{HOST}/*"))

    stream(tracer, writer, "s", relay.url, f"--tls-key={copy}", "--compress")
    assert holds_the_ticks(relay.folder("s"))
    tracer.run("babeltrace2", "--input-format=lttng-live", relay.live_url)

    command = ["openssl", "s_client", "-brief", "-psk", key.read_text().strip(),
               "-connect", f"127.0.0.1:{relay.ports[1]}"]
    assert re.search(r"TLSv1.3.*Temp Key: ", tracer.run(*command).stderr, re.DOTALL)
    assert tracer.run(*command, "-tls1_2", status=None).returncode


def test_each_side_checks_the_certificate_of_the_other(tracer, make_relay, writer):
    ours, theirs = Authority(tracer.home / "ours"), Authority(tracer.home / "theirs")
    relay = make_relay(*ours.issue("relay", "IP:127.0.0.1")).start()
    sender = ours.issue("sender")

    assert "refuses this side's certificate" in refusal(
        tracer, relay.url, *theirs.issue("outsider", trusting=ours))
    assert "is refused" in refusal(tracer, relay.url, *ours.issue("wary", trusting=theirs))
    assert "mismatch" in refusal(tracer, relay.url.replace("127.0.0.1", "localhost"), *sender)
    assert "uses certificates" in refusal(tracer, relay.url, f"--tls-key={make_key(tracer)}")
    tracer.run("openssl", "s_client", "-connect", f"127.0.0.1:{relay.ports[0]}", status=None)
    wait_until(lambda: "did not return a certificate" in relay.log, "the relay to say why")

    stream(tracer, writer, "s", relay.url, *sender)
    assert holds_the_ticks(relay.folder("s")) and relay.log.count("has connected") == 1


def test_it_receives_over_ipv6_at_either_port(tracer, make_relay, writer):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    relay = make_relay(host="localhost").start()
    stream(tracer, writer, "s", f"NET6://[::1]:{relay.ports[1]}//lab/./one/")
    assert holds_the_ticks(relay.output / HOST / "lab/one") and "sender [::1]:" in relay.log


def test_silent_connections_crowd_out_only_each_other(tracer, make_relay, writer):
    key = make_key(tracer)
    relay = make_relay(f"--tls-key={key}", "--fd-pool-size=128").start()
    with ExitStack() as stack:
        patient = stack.enter_context(socket.create_connection(
            ("127.0.0.1", relay.ports[0]), source_address=("127.0.0.2", 0)))
        crowd = [stack.enter_context(relay.connect()) for _ in range(40)]
        assert all(map(is_closed, crowd[:33])) and not is_closed(patient, 0)
        stream(tracer, writer, "s", relay.url, f"--tls-key={key}")
        assert holds_the_ticks(relay.folder("s"))
        relay.terminate(signal.SIGINT)
        assert is_closed(patient)


def test_connections_are_limited_in_number_and_in_idle_time(make_relay):
    relay = make_relay("--fd-pool-size=128").start()
    most = int(re.search(r"and (\d+) viewers", relay.log)[1])
    with ExitStack() as stack:
        viewers = []
        for count in range(1, most + 2):
            viewers.append(stack.enter_context(relay.connect(2)))
            viewers[-1].sendall(b"\0")
            wait_until(lambda: relay.log.count("viewer 127") >= count, "the relay to decide")
        assert is_closed(viewers.pop()) and not any(is_closed(each, 0) for each in viewers)
        assert f"at most {most} viewers" in relay.log

    relay = make_relay(env={"LTTNG_NETWORK_SOCKET_TIMEOUT": 50,
                            "LTTNG_RELAYD_TCP_KEEP_ALIVE": 1}).start()
    for port in (0, 2):
        with relay.connect(port) as silent, relay.connect(port) as stalled:
            stalled.sendall(b"F")
            assert is_closed(silent) and is_closed(stalled)


def test_a_log_that_nobody_reads_holds_nothing_up(sandbox, make_relay):
    relay = make_relay()
    unread, log = os.pipe2(os.O_NONBLOCK)
    with suppress(BlockingIOError):
        while os.write(log, bytes(4096)):
            pass
    os.set_blocking(log, True)
    process = sandbox.spawn("furrow-relay", "-v", *relay.port_options, stderr=log)

    def is_served():
        with suppress(ConnectionError), relay.connect() as connection:
            connection.sendall(b"not the protocol")
            return is_closed(connection)

    wait_until(is_served, "the relay to hang up")
    process.terminate()
    assert process.wait(PATIENCE) == 0
    os.close(unread)
    os.close(log)


def test_it_ends_cleanly_in_mid_stream_and_starts_again_at_once(tracer, relay, writer):
    start_streaming(tracer, "s", relay.url, "--live=20ms")
    program = Puppet(tracer, writer, "-i")
    for number in (signal.SIGTERM, signal.SIGINT):
        with relay.connect(0), relay.connect(2) as viewer:
            viewer.sendall(b"\0")
            program.order(5000)
            relay.terminate(number)
        if list(relay.folder("s").rglob("metadata")):
            spans(read_trace(relay.folder("s")))
        relay.start()
    tracer.furrow("destroy")
    assert spans(read_trace(relay.folder("s"))) == {0: range(10000)}
