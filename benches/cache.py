"""Inputs, expected results and Java-written tables, kept between runs."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

BENCHES = Path(__file__).resolve().parent
TARGET = BENCHES.parent / "target"
CACHE = TARGET / "bench" / "cache"

# A change to any of these makes every entry stale.
_SOURCES = ("data.py", "checksum.py", "expected.py", "../tests/deps.mk")
_GENERATION = hashlib.sha256(b"".join((BENCHES / name).read_bytes() for name in _SOURCES)).hexdigest()[:12]


def cached(kind: str, key: object, make: Callable[[Path], object]) -> Path:
    """The file or directory that `make` creates for this key. It appears whole or not at all."""
    generation = CACHE / _GENERATION
    path = generation / f"{kind}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
    if not path.exists():
        if not generation.exists():
            shutil.rmtree(CACHE, ignore_errors=True)
            generation.mkdir(parents=True)
        with TemporaryDirectory(dir=generation) as staging:
            draft = Path(staging) / kind
            make(draft)
            draft.rename(path)
    return path
