"""Moves the warehouses of tests that were written for local disk into a bucket.

While FOREBAY_TEST_STORE is set, also in child processes, the directory /a/b stands for SCHEME://lake/a/b.
"""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

from fakes.minio import Minio
from fakes.oss import Oss

BUCKET = "lake"

mirrored: Minio | Oss | None = None
"""The server whose objects `refresh` copies to the directory that stands for them."""


def objects(server: Minio | Oss, prefix: str) -> dict[str, bytes]:
    if isinstance(server, Minio):
        return {key: server.call("GET", f"/{BUCKET}/{key}") for key in server.keys(BUCKET, prefix)}
    with server.lock:
        return {key: blob.data for key, blob in server.buckets[BUCKET].objects.items() if key.startswith(prefix)}


def download(server: Minio | Oss, prefix: str, directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    for key, data in objects(server, prefix).items():
        if not key.endswith("/"):
            path = directory / key.removeprefix(prefix)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


_seen: dict[Path, object] = {}


def refresh(directory: Path) -> Path:
    """Lets a test look at a table's files, though not change them."""
    if mirrored and "FOREBAY_TEST_STORE" in os.environ:
        prefix = f"{directory}/".lstrip("/")
        state = mirrored.keys(BUCKET, prefix) if isinstance(mirrored, Minio) else objects(mirrored, prefix)
        if _seen.get(directory) != state:
            download(mirrored, prefix, directory)
            _seen[directory] = state
    return directory


def setting(scheme: str, options: dict[str, str]) -> str:
    return json.dumps({**options, "warehouse": f"{scheme}://{BUCKET}"})
