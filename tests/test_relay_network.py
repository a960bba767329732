"""Streaming between two network namespaces, over a link that nftables spoils."""

import os
import re
import shutil

import pytest

from support import read_line, read_trace, wait_until
from support.certificates import Authority, make_key
from support.relay import start_streaming
from support.ticks import Puppet, spans

NEAR, FAR, FAR6 = "192.0.2.1", "192.0.2.2", "2001:db8::2"


def tool(name):
    return shutil.which(name, path=f"{os.defpath}:/usr/sbin:/sbin") or pytest.skip(f"needs {name}")


class Network:
    """Two Sandboxes that a veth pair joins, and that reach nothing else."""

    def __init__(self, make_sandbox):
        if os.geteuid():
            pytest.skip("needs root, to join two network namespaces")
        self.near, self.far = make_sandbox(shm_size="256m"), make_sandbox(shm_size="16m")
        resident = self.far.spawn("sh", "-c", "echo; exec cat")
        read_line(resident)
        made = self.near.run(tool("ip"), "link", "add", "wire", "type", "veth", "peer", "name",
                             "wire", "netns", resident.pid, status=None)
        if made.returncode:
            pytest.skip(f"needs veth ({made.stderr.strip()})")
        for number, side in enumerate((self.near, self.far), 1):
            side.run(tool("ip"), "-batch", "-", input=f"""
                address add 192.0.2.{number}/24 dev wire
                address add 2001:db8::{number}/64 dev wire nodad
                link set wire gso_max_segs 1 up""")

    def spoil(self, rule=None):
        """Applies a rule to TCP that arrives at either end, in place of the last. None heals."""
        rules = f'iifname "wire" meta l4proto tcp {rule}' if rule else ""
        for side in (self.near, self.far):
            result = side.run(tool("nft"), "-f", "-", status=None, input=f"""
                flush ruleset
                table inet test {{
                    chain arriving {{
                        type filter hook input priority 0
                        {rules}
                    }}
                }}\n""")
            if re.search("not supported|not permitted", result.stderr):
                pytest.skip(f"needs nftables ({result.stderr.strip()})")
            assert result.returncode == 0, result.stderr

    def await_damage(self, packets=1):
        def spoilt():
            rules = self.far.run(tool("nft"), "list", "ruleset").stdout
            return int(re.search(r"counter packets (\d+)", rules)[1])

        wait_until(lambda: spoilt() >= packets, "the rule to meet packets")


@pytest.fixture
def network(make_sandbox):
    return Network(make_sandbox)


def listening(sandbox):
    return {line.split()[3] for line in sandbox.run(tool("ss"), "-Hltn").stdout.splitlines()}


def summary(sandbox):
    session, = sandbox.request("list")["sessions"]
    return session["network"]


def test_it_listens_on_loopback_unless_there_is_tls_or_it_is_told_to(network, make_relay, writer):
    near, far = network.near, network.far
    default = far.spawn("lttng-relayd")
    expected = {f"{host}:{port}" for host in ("127.0.0.1", "[::1]") for port in (5342, 5343, 5344)}
    wait_until(lambda: listening(far) == expected, "the usual ports")
    default.terminate()
    assert default.wait() == 0

    for option, host in [("-C", "0.0.0.0"), ("-D", FAR), ("-L", "[::]"), ("-L", f"[{FAR6}]")]:
        refusal = far.run("furrow-relay", option, f"tcp://{host}:7000", status=1).stderr
        assert "--make-key" in refusal and "--insecure" in refusal

    relay = make_relay("--insecure", inside=far, host="[::]").start()
    start_streaming(near, "s", f"net://{FAR}:{relay.ports[0]}")
    near.run(writer, "-n", 100)
    near.furrow("destroy")
    assert spans(read_trace(relay.folder("s"))) == {0: range(100)}


@pytest.mark.parametrize("host", [FAR, f"[{FAR6}]"], ids=["ipv4", "ipv6"])
def test_each_event_arrives_once_through_loss_resets_and_a_partition(
        network, make_relay, writer, host):
    near, key = network.near, make_key(network.far)
    options = [f"--tls-key={key}"]
    relay = make_relay(*options, inside=network.far, host=host).start()
    near.start_daemon()
    start_streaming(near, "s", relay.url, "--live=20ms", *options, *["--compress"] * (host != FAR))
    program = Puppet(near, writer, "-i")

    network.spoil("numgen inc mod 10 == 0 counter drop")
    program.order(10000)
    network.await_damage(5)

    network.spoil("tcp flags & rst == 0 reject with tcp reset")
    program.order(10000)
    wait_until(lambda: not summary(near)["connected"] and summary(near)["unsent"], "the reset")

    network.spoil()
    near.furrow("stop")
    assert spans(read_trace(relay.folder("s"))) == {0: range(20000)}
    near.furrow("start")

    # The relay dies unseen: not even its last reset gets through.
    network.spoil("counter drop")
    program.order(10000)
    network.await_damage()
    relay.kill()
    relay.start()
    network.spoil()
    near.furrow("destroy")
    wait_until(lambda: not list(near.home.glob(".furrow/spool/*")), "the spool to be sent")
    assert spans(read_trace(relay.folder("s"))) == {0: range(30000)}


@pytest.mark.parametrize("proof", ["key", "certificates"])
def test_a_remote_viewer_needs_a_tunnel_and_a_local_one_does_not(
        network, make_relay, writer, proof):
    near, far = network.near, network.far
    if proof == "key":
        key = make_key(far)
        own = peer = [f"--tls-key={key}"]
    else:
        lab = Authority(far.home / "lab")
        own, peer = lab.issue("relay", f"IP:{FAR}"), lab.issue("peer")
    relay = make_relay(*own, inside=far, host="0.0.0.0").start()
    live = relay.ports[2]
    start_streaming(near, "s", f"net://{FAR}:{relay.ports[0]}", "--live=20ms", *peer)

    def listed(side, address):
        return side.run("babeltrace2", "--input-format=lttng-live", f"net://{address}",
                        status=None).stdout

    assert "/s " in listed(far, f"127.0.0.1:{live}")
    assert not listed(near, f"{FAR}:{live}")

    if proof == "key":
        (near.home / "secrets").write_text(f"furrow:{key.read_text()}")
        (near.home / "tunnel").write_text(
            "foreground = quiet\npid =\n[live]\nclient = yes\naccept = 127.0.0.1:5344\n"
            f"connect = {FAR}:{live}\nPSKsecrets = secrets\n")
        near.spawn(tool("stunnel"), "tunnel")
    else:
        near.spawn(tool("socat"), "TCP-LISTEN:5344,bind=127.0.0.1,reuseaddr,fork",
                   f"OPENSSL:{FAR}:{live},cert=peer.pem,key=peer.key,cafile=authority.pem",
                   cwd=lab.folder)
    wait_until(lambda: "127.0.0.1:5344" in listening(near), "the tunnel")
    url = listed(near, "127.0.0.1").split()[0]
    viewer = near.spawn("babeltrace2", "--input-format=lttng-live", url)
    wait_until(lambda: "1 client" in listed(near, "127.0.0.1"), "the viewer to attach")
    near.run(writer, "-n", 100)
    near.furrow("destroy")
    assert viewer.communicate(timeout=30)[0].count("test:tick") == 100
