"""OSS-HDFS over a temporary directory, through jindo.c."""

import os
import subprocess
import tempfile
from pathlib import Path

from fakes.server import BUCKETS

HEADERS = Path(__file__).resolve().parents[3] / "target" / "jindo" / "include"
ENDPOINT = "cn-hangzhou.oss-dls.invalid"


class Hdfs:
    def __init__(self) -> None:
        if not HEADERS.is_dir():
            raise FileNotFoundError(f"{HEADERS} is missing: run `make test-deps`")
        self._directory = tempfile.TemporaryDirectory()
        self.root = Path(self._directory.name)
        library = self.root / "lib" / "native" / "libjindosdk_c.so"
        for directory in (library.parent, *(self.root / name for name in BUCKETS)):
            directory.mkdir(parents=True)
        flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter", "-isystem", str(HEADERS)]
        subprocess.run(
            [os.environ.get("CC", "cc"), *flags, Path(__file__).with_name("jindo.c"), "-o", library], check=True
        )
        self.options = {
            "fs.oss.jindo.buckets": ";".join(BUCKETS),
            "fs.oss.jindo.endpoint": ENDPOINT,
            "fs.oss.jindo.accessKeyId": "hdfs",
            "fs.oss.jindo.accessKeySecret": "hdfs-secret",
            "fs.oss.jindo.library": str(library),
            "fs.oss.jindo.standin.root": str(self.root),
        }

    def close(self) -> None:
        self._directory.cleanup()
