"""Debian's ClickHouse on loopback ports, with a folder and a configuration of its own."""

import shutil
import socket
import subprocess
import tempfile
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .processes import PATIENCE, wait_until

PROGRAM = shutil.which("clickhouse-server") or "/usr/sbin/clickhouse-server"
CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http_port}</http_port><tcp_port>{tcp_port}</tcp_port>
  <path>{folder}/data/</path><mark_cache_size>5368709120</mark_cache_size>
  <users_config>users.xml</users_config>
  <remote_servers><fleet>{shards}</fleet></remote_servers>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
USERS = """<yandex>
  <profiles><default>
    <connect_timeout_with_failover_ms>5000</connect_timeout_with_failover_ms>
  </default></profiles>
  <quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile><quota>default</quota>
  </default></users>
</yandex>"""


class ClickHouse:
    def __init__(self, folder, http_port, tcp_port, shard_ports):
        self.folder, self.url, self.process = folder, f"http://127.0.0.1:{http_port}", None
        (folder / "data").mkdir()
        (folder / "users.xml").write_text(USERS)
        (folder / "config.xml").write_text(CONFIG.format(
            folder=folder, http_port=http_port, tcp_port=tcp_port,
            shards="".join(map(SHARD.format, shard_ports))))

    def query(self, sql):
        """The answer as text. Fails with the server's message."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(self.url, sql.encode(), PATIENCE) as reply:
                return reply.read().decode(errors="surrogateescape")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{sql}: {error.read().decode(errors='replace')}") from None

    def start(self):
        """Waits until it answers. After kill(), it has its data and its ports again."""
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([PROGRAM, f"--config-file={self.folder}/config.xml"],
                                            cwd=self.folder, stdout=log, stderr=log)

        def answers():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            try:
                return self.query("SELECT 1")
            except OSError:
                return False

        wait_until(answers, "ClickHouse to answer")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


@contextmanager
def clickhouse_servers(count):
    """Running servers, each a shard of the cluster "fleet"."""
    with ExitStack() as stack:
        # The kernel gives a bound port to nobody else, yet lets the server share it.
        ports = []
        for _ in range(2 * count):
            holder = stack.enter_context(socket.socket())
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            ports.append(holder.getsockname()[1])
        servers = []
        for http_port, tcp_port in zip(ports[:count], ports[count:]):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="furrow-clickhouse-"))
            servers.append(ClickHouse(Path(folder), http_port, tcp_port, ports[count:]))
            stack.callback(servers[-1].kill)
            servers[-1].start()
        yield servers
