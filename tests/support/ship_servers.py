"""Debian's ClickHouse on loopback ports, to be killed and started again."""

import http.client
import subprocess
from contextlib import suppress

from support.processes import PATIENCE, wait_until
from support.relay import reserve_port

CONFIG = """<yandex>
<logger><level>warning</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host><http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
<path>{folder}/data/</path><users_config>users.xml</users_config>
<mark_cache_size>50000000</mark_cache_size>
<remote_servers><fleet>{shards}</fleet></remote_servers>
</yandex>"""
SHARD = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
USERS = """<yandex>
<profiles><default><connect_timeout_with_failover_ms>5000</connect_timeout_with_failover_ms>
</default></profiles><quotas><default/></quotas>
<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile>
<quota>default</quota></default></users>
</yandex>"""


class Server:
    def __init__(self, folder, http_port, tcp_port, shard_ports):
        self.folder, self.port, self.process = folder, http_port, None
        self.url = f"http://127.0.0.1:{http_port}"
        folder.mkdir()
        (folder / "users.xml").write_text(USERS)
        (folder / "config.xml").write_text(CONFIG.format(
            http=http_port, tcp=tcp_port, folder=folder,
            shards="".join(map(SHARD.format, shard_ports))))

    def query(self, sql):
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            link.request("POST", "/", sql.encode())
            reply = link.getresponse()
            text = reply.read().decode(errors="replace")
        finally:
            link.close()
        assert reply.status == 200, text
        return text

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                ["/usr/sbin/clickhouse-server", f"--config-file={self.folder}/config.xml"],
                stdout=output, stderr=output, cwd=self.folder)

        def answers():
            assert self.process.poll() is None, log.read_text()
            with suppress(OSError):
                return self.query("SELECT 1")

        wait_until(answers, "ClickHouse")

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def start_cluster(stack, folder):
    """The two shards of the cluster "fleet", until `stack` closes."""
    ports = [reserve_port(stack) for _ in range(2)]
    servers = [Server(folder / str(port), reserve_port(stack), port, ports) for port in ports]
    for server in servers:
        stack.callback(server.kill)
        server.start()
    return servers
