"""A server on loopback stands in for every corpus's own. No test here reaches any other."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from zlib import crc32

import pytest

HUB_LISTING = "/huggingface.co/api/datasets/microsoft/NOTSOFAR/tree/main/"
HUB_FILES = "/huggingface.co/datasets/microsoft/NOTSOFAR/resolve/main/"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def listing(self, folder, start):
        """As the Hugging Face hub pages it."""
        names = [name for name in self.server.files if name.startswith(f"{HUB_FILES}{folder}/")]
        items = [
            {
                "type": "file",
                "path": name.removeprefix(HUB_FILES),
                "size": len(self.server.files[name]),
                "oid": "1",
            }
            for name in names[start : start + 5]
        ]
        following = f'<{self.server.url}{HUB_LISTING}{folder}?cursor={start + 5}>; rel="next"'
        return json.dumps(items).encode(), {"Link": following} if start + 5 < len(names) else {}

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        path, headers, status = unquote(address.path), {}, 200
        server.requests.append((self.command, path, self.headers.get("Range")))
        if path.startswith(HUB_LISTING):
            start = int(parse_qs(address.query).get("cursor", [0])[0])
            body, headers = self.listing(path.removeprefix(HUB_LISTING), start)
        elif (body := server.files.get(path)) is None:
            return self.send_error(404)
        headers["ETag"] = f'"{crc32(body)}"'
        if self.headers.get("Range") and server.takes_ranges:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            body, status = body[start:], 206
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: server.budget])
            if server.budget is not None:
                server.budget -= min(server.budget, len(body))
        return None

    do_HEAD = do_GET


@pytest.fixture
def server(monkeypatch):
    """`files` are by `/HOST/PATH`. Once `budget` bytes are sent, every response breaks off."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.socket.listen(64)
        made.files, made.requests, made.takes_ranges, made.budget = {}, [], True, None
        made.url = f"http://127.0.0.1:{made.server_port}"
        monkeypatch.setenv("CHIME5_MIRROR", made.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=made.serve_forever, args=(0.02,), daemon=True).start()
        yield made
        made.shutdown()
