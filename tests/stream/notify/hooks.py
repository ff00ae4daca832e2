"""A web hook on this machine, and a way to tell that a process has ended."""

import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import psutil


@contextmanager
def web_hook(*statuses):
    """A server that answers with these statuses and then with 200. It has `.address`, and the `.requests` and
    `.headers` that it got. While `.down` it takes nothing, and while it `.trickles` it never finishes an answer.
    `.refuses` may give a status for a request.
    """
    statuses = list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
            if server.down:
                return self.send_error(503)
            if refusal := server.refuses(body):
                return self.send_error(refusal)
            server.headers.append(self.headers)
            server.requests.append(body)
            if server.trickles:
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while server.trickles:
                    self.wfile.write(b"z")
                    time.sleep(0.05)
                return self.wfile.write(b"\r\nContent-Length: 0\r\n\r\n")
            self.send_response(statuses.pop(0) if statuses else 200)
            self.end_headers()

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address, server.requests = f"127.0.0.1:{server.server_port}", []
        server.headers, server.down, server.trickles = [], False, False
        server.refuses = lambda body: None
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.trickles = False
            server.shutdown()


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
