"""A folder served on loopback at the speed of a slow medium."""

import contextlib
import functools
import http.server
import threading
import time


class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def copyfile(self, source, destination):
        """All connections share the one speed, and idle time is not saved up."""
        server = self.server
        for chunk in iter(lambda: source.read(1 << 18), b""):
            with server.lock:
                server.free_at = max(server.free_at, time.monotonic() - 0.01)
                due = server.free_at = server.free_at + len(chunk) / server.bytes_per_second
            time.sleep(max(0, due - time.monotonic()))
            destination.write(chunk)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder, bytes_per_second):
    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.lock, server.free_at, server.bytes_per_second = threading.Lock(), 0, bytes_per_second
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
