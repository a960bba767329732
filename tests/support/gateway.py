"""An HTTP server in front of ClickHouse, through which a test sees and spoils requests."""

import http.client
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from .processes import PATIENCE


@dataclass
class Request:
    server: str
    path: str
    headers: object
    body: bytes

    @property
    def kind(self):
        return ("upload" if "RowBinary" in self.path else
                "commit" if "query_id=" in self.path else "other")

    def forward(self, cut=None, wait=True):
        """The server's status and text, or None. Only `cut` bytes of the body get there."""
        link = http.client.HTTPConnection(urlsplit(self.server).netloc, timeout=PATIENCE)
        try:
            link.request("POST", self.path, self.body[:cut], {"Content-Length": len(self.body)})
            if cut is not None:
                link.sock.shutdown(socket.SHUT_WR)
            reply = link.getresponse() if wait else None
            return reply and (reply.status, reply.read())
        except (OSError, http.client.HTTPException):
            return None
        finally:
            link.close()


@contextmanager
def gateway(server, answer, authority=None):
    """Gives a URL. `answer(request)` gives a status and a text, or None to hang up."""
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if reply := answer(Request(server.url, self.path, self.headers, body)):
                with suppress(OSError):
                    self.send_response(reply[0])
                    self.send_header("Content-Length", str(len(reply[1])))
                    self.end_headers()
                    self.wfile.write(reply[1])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        if authority:
            authority.issue("server", "IP:127.0.0.1")
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(authority.folder / "server.pem",
                                    authority.folder / "server.key")
            listener.socket = context.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if authority else 'http'}://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()
