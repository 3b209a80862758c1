"""A real MinIO server on loopback, with its files in a temporary directory."""

from __future__ import annotations

import http.client
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from fakes.server import BUCKETS, Request, aws_canonical, signature

INSTALLED = Path(__file__).resolve().parents[3] / "target" / "minio" / "bin" / "minio"
KEY_ID, SECRET = "minio-id", "minio-secret-51d0be"
START_SECONDS = 120


class Minio:
    def __init__(self) -> None:
        program = shutil.which(INSTALLED) or shutil.which("minio")
        if not program:
            raise FileNotFoundError(f"{INSTALLED} is missing: run `make test-deps`")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        # Its syncs would take most of a test's time on a disk.
        self._directory = tempfile.TemporaryDirectory(dir="/dev/shm" if _has_room("/dev/shm") else None)
        settings = {"ROOT_USER": KEY_ID, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off", "CI_CD": "on"}
        self._process = subprocess.Popen(
            [program, "server", "--quiet", "--address", self.address, f"{self._directory.name}/data"],
            env={f"MINIO_{name}": value for name, value in settings.items()}
            | {"HOME": self._directory.name, "PATH": os.defpath},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        self.options = {
            "s3.endpoint": f"http://{self.address}",
            "s3.access-key": KEY_ID,
            "s3.secret-key": SECRET,
            "s3.path.style.access": "true",
        }
        deadline, missing = time.monotonic() + START_SECONDS, list(BUCKETS)
        while missing:
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise OSError("MinIO did not start")
            with suppress(OSError):
                self.call("PUT", f"/{missing[-1]}")
                missing.pop()
            time.sleep(0.02)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._directory.cleanup()

    def call(self, method: str, path: str, query: dict[str, str] | None = None, body: bytes = b"") -> bytes:
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        headers = {"host": self.address, "x-amz-content-sha256": "UNSIGNED-PAYLOAD", "x-amz-date": now}
        scope, canonical = (
            f"{now[:8]}/us-east-1/s3/aws4_request",
            aws_canonical(Request(method, path, query or {}, headers), list(headers)),
        )
        signed = signature("AWS4-HMAC-SHA256", f"AWS4{SECRET}", now, scope, canonical)
        fields = f"Credential={KEY_ID}/{scope}, SignedHeaders={';'.join(headers)}, Signature={signed}"
        with closing(http.client.HTTPConnection(self.address)) as connection:
            url = f"{quote(path)}?{urlencode(query or {}, quote_via=quote)}"
            connection.request(method, url, body, {**headers, "authorization": f"AWS4-HMAC-SHA256 {fields}"})
            reply = connection.getresponse()
            if reply.status >= 300:
                raise OSError(f"{method} {path}: {reply.read()!r}")
            return reply.read()

    def keys(self, bucket: str, prefix: str) -> dict[str, str]:
        """The ETag of each key."""
        found: dict[str, str] = {}
        while True:
            query = {"list-type": "2", "prefix": prefix, "start-after": max(found, default="")}
            page = ElementTree.fromstring(self.call("GET", f"/{bucket}", query))
            found |= {it.findtext("{*}Key", ""): it.findtext("{*}ETag", "") for it in page.iterfind("{*}Contents")}
            if page.findtext("{*}IsTruncated") != "true":
                return found


def _has_room(directory: str) -> bool:
    return os.path.isdir(directory) and shutil.disk_usage(directory).free > 4 << 30
