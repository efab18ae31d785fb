"""A loopback HTTP server whose answers, and faults, a test chooses."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def closed_url():
    """An address on this machine that refuses connections."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{probe.getsockname()[1]}"


class Server:
    """`pages` maps a path to bytes or to (bytes, content type).

    `faults` maps a path's start to a status code, "half" (the body breaks off), "stall", "stall in
    the body" or "drop" (the connection closes). With a list, each request takes the next, and later
    ones succeed.
    As a proxy, it refuses to connect, and `requests` has the hosts.
    """

    def __init__(self):
        self.pages, self.faults, self.requests, self.connections = {}, {}, [], 0
        self._closing = threading.Event()
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def setup(self):
                outer.connections += 1
                super().setup()

            def do_GET(self):
                outer.requests.append(self.path)
                fault = next(
                    (how for start, how in outer.faults.items() if self.path.startswith(start)),
                    None,
                )
                if isinstance(fault, list):
                    fault = fault.pop(0) if fault else None
                page = outer.pages.get(self.path)
                if fault == "stall":
                    outer._closing.wait(120)
                elif fault == "drop":
                    self.close_connection = True
                elif isinstance(fault, int) or page is None:
                    self.send_error(fault if isinstance(fault, int) else 404)
                else:
                    body, kind = (
                        page if isinstance(page, tuple) else (page, "application/octet-stream")
                    )
                    self.send_response(200)
                    self.send_header("Content-Type", kind)
                    self.send_header("Content-Length", str(len(body)))
                    self.end_headers()
                    if fault == "stall in the body":
                        outer._closing.wait(120)
                    elif self.command == "GET":
                        self.wfile.write(body[: len(body) // 2] if fault == "half" else body)

            do_HEAD = do_CONNECT = do_GET

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.handle_error = lambda *_: None  # clients that are killed on purpose hang up
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
