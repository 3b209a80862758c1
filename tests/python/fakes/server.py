"""An HTTP server whose requests a test can watch, hold up, fail or leave without a reply."""

from __future__ import annotations

import functools
import hashlib
import hmac
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.sax.saxutils import escape

BUCKETS = ("lake", "srcbucket", "destbucket")


@dataclass
class Request:
    method: str
    path: str
    """Decoded."""
    query: dict[str, str]
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes = b""


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str = "") -> None:
        fields = {"Code": code, "Message": message or code, "RequestId": "REQUEST1", "HostId": "fake"}
        self.reply = xml_reply("Error", elements(fields), status)


def elements(fields: Mapping[str, object]) -> str:
    return "".join(f"<{name}>{escape(str(value))}</{name}>" for name, value in fields.items())


def xml_reply(root: str, content: str, status: int = 200) -> Reply:
    body = f'<?xml version="1.0" encoding="UTF-8"?>\n<{root}>{content}</{root}>'
    return Reply(status, body.encode(), {"Content-Type": "application/xml"})


def signing_key(seed: str, scope: str) -> bytes:
    return functools.reduce(
        lambda key, part: hmac.digest(key, part.encode(), "sha256"), scope.split("/"), seed.encode()
    )


def signature(algorithm: str, seed: str, time: str, scope: str, canonical: str) -> str:
    """Version 4, as both AWS and OSS have it."""
    text = "\n".join([algorithm, time, scope, hashlib.sha256(canonical.encode()).hexdigest()])
    return hmac.digest(signing_key(seed, scope), text.encode(), "sha256").hex()


def aws_canonical(request: Request, signed: list[str]) -> str:
    query = "&".join(f"{quote(key, '')}={quote(value, '')}" for key, value in sorted(request.query.items()))
    headers = "".join(f"{name}:{request.headers.get(name, '')}\n" for name in signed)
    payload = request.headers.get("x-amz-content-sha256", "")
    return "\n".join([request.method, quote(request.path), query, headers, ";".join(signed), payload])


Intercept = Callable[[Request, Callable[[], Reply]], Reply | None]
"""Gets a request and what would answer it. Giving None closes the connection with no reply."""


class Server:
    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.intercept: Intercept = lambda _, answer: answer()
        self.lock = threading.RLock()
        self._http = _Http(("127.0.0.1", 0), functools.partial(_Handler, self))
        self.address = f"127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def use_tls(self, certificate_and_key: str) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate_and_key)
        self._http.tls = context

    def close(self) -> None:
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request: Request) -> Reply:
        """Runs under the lock."""
        raise NotImplementedError

    def serve(self, request: Request) -> Reply | None:
        def answer() -> Reply:
            with self.lock:
                return self.answer(request)

        self.requests.append(Request(request.method, request.path, request.query, request.headers))
        try:
            return self.intercept(request, answer)
        except Refusal as refusal:
            return refusal.reply


class _Http(ThreadingHTTPServer):
    request_queue_size = 256
    tls: ssl.SSLContext | None = None

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError), self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
            super().finish_request(connection, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, fake: Server, *arguments: Any) -> None:
        self._fake = fake
        super().__init__(*arguments)

    def _serve(self) -> None:
        url, headers = urlsplit(self.path), {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        reply = self._fake.serve(Request(self.command, unquote(url.path), query, headers, body))
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)
            self.close_connection |= len(reply.body) < int(reply.headers.get("Content-Length", 0))

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _serve

    def log_message(self, *_: Any) -> None:
        pass
