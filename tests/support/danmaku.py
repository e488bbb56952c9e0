"""Writes the platforms' formats, and replays them from a server on loopback.

A row is (id, seconds, text, sender). The writers share no code with the parsers.
"""

import json
import random
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape

import brotli
import httpx

from tonegate.danmaku.crawlers import fetch


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def bilibili_pb(rows, mode=1):
    return b"".join(
        field(1, message({1: id_, 2: round(at * 1000), 3: mode, 6: who, 7: text, 14: 987654321}))
        for id_, at, text, who in rows
    )


def bilibili_xml(rows, mode=1):
    body = "".join(
        f'<d p="{at},{mode},25,16777215,1700000000,0,{who},{id_},10">{escape(text)}</d>'
        for id_, at, text, who in rows
    )
    return f'<?xml version="1.0" encoding="UTF-8"?><i><state>0</state>{body}</i>'.encode()


def iqiyi_br(rows):
    groups = (
        field(1, str(int(at))) + field(2, message({1: str(id_), 2: text, 11: who}))
        for id_, at, text, who in rows
    )
    return brotli.compress(field(1, "A00000") + b"".join(field(6, group) for group in groups))


def iqiyi_xml(rows):
    body = "".join(
        f"<bulletInfo><contentId>{id_}</contentId><content>{escape(text)}</content>"
        f"<showTime>{int(at)}</showTime><userInfo><uid>{who}</uid><udid>device-1</udid>"
        "<name>nickname-1</name></userInfo></bulletInfo>"
        for id_, at, text, who in rows
    )
    return f"<danmu><code>A00000</code><data><list>{body}</list></data></danmu>".encode()


def iqiyi_z(rows):
    return zlib.compress(iqiyi_xml(rows))


def tencent_json(rows, **extra):
    comments = [
        {"id": str(id_), "time_offset": str(round(at * 1000)), "content": text, "vuid": who}
        | {"nick": "nickname-1", **extra}
        for id_, at, text, who in rows
    ]
    return json.dumps({"barrage_list": comments}, ensure_ascii=False).encode()


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


WRITERS = {
    "1.xml": bilibili_xml,
    "1-0.pb": bilibili_pb,
    "1_300_1.z": iqiyi_z,
    "1_60_1_0123abcd.br": iqiyi_br,
    "segment.json": tencent_json,
}
HANG_UP = "hang up"


class Replay(BaseHTTPRequestHandler):
    """A route is host and path. Its reply is bytes, JSON, a status, (status, headers, bytes),
    HANG_UP, or a list of those, of which the last repeats."""

    def do_GET(self):
        route = self.headers["Host"] + self.path
        self.server.requests.append(route)
        reply = self.server.routes.get(route, 404)
        if isinstance(reply, list):
            reply = reply.pop(0) if len(reply) > 1 else reply[0]
        if reply == HANG_UP:
            return
        if isinstance(reply, dict):
            reply = json.dumps(reply).encode()
        if not isinstance(reply, tuple):
            reply = (reply, {}, b"") if isinstance(reply, int) else (200, {}, reply)
        status, headers, body = reply
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def replaying(monkeypatch, key_file):
    """Sends every httpx request to the replay server, whichever host it names."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Replay)
    server.routes, server.requests = {}, []
    direct, send = httpx.HTTPTransport(verify=False), httpx.HTTPTransport.handle_request

    def to_loopback(_, request):
        url = request.url.copy_with(scheme="http", host="127.0.0.1", port=server.server_port)
        return send(direct, httpx.Request("GET", url, headers=request.headers))

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", to_loopback)
    monkeypatch.setattr(fetch, "PAUSE_S", 0)
    monkeypatch.setattr(fetch, "BACK_OFF_S", (0.001, 0.001))
    monkeypatch.setenv("TONEGATE_SENDER_KEY_FILE", str(key_file))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
        direct.close()


# Rows of seconds, text and sender, for the keyword model of the `danmaku_bundle` fixture.
PRAISE = [(58 + n * 4 / 14, ["好看", "好看好看！", "太棒了"][n % 3], f"fan{n}") for n in range(15)]


def crowd(start, end, per_second, mix, seed=0, senders="u"):
    rng = random.Random(seed)
    count = int((end - start) * per_second)
    texts = rng.choices(["好", "烂", "路过"], mix, k=count)
    return [(start + n / per_second, text, f"{senders}{start}x{n}") for n, text in enumerate(texts)]
