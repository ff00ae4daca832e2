"""A web hook on this machine, and a way to wait for what threads do."""

import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@contextmanager
def web_hook(*statuses):
    """A server that answers with these statuses and then with 200. It has `.address`, and the `.requests` it got."""
    statuses = list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null"))
            self.send_response(statuses.pop(0) if statuses else 200)
            self.end_headers()

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address, server.requests = f"127.0.0.1:{server.server_port}", []
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def eventually(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result
