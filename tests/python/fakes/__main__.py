"""Runs servers for the tests of other languages: `PYTHONPATH=tests/python python3 -m fakes oss maxcompute`.

Prints one line of JSON, the catalog options that reach them, and serves until its standard input ends. The stores have
the buckets `lake`, `srcbucket` and `destbucket`.
"""

import json
import sys
from contextlib import ExitStack, closing

from fakes.maxcompute import MaxCompute
from fakes.minio import Minio
from fakes.oss import Oss

KINDS: dict[str, type[Oss | Minio | MaxCompute]] = {"oss": Oss, "minio": Minio, "maxcompute": MaxCompute}

if __name__ == "__main__":
    if not sys.argv[1:] or set(sys.argv[1:]) - set(KINDS):
        sys.exit(f"usage: python -m fakes {{{','.join(KINDS)}}} ...")
    with ExitStack() as stack:
        options: dict[str, str] = {}
        for kind in sys.argv[1:]:
            options |= stack.enter_context(closing(KINDS[kind]())).options
        print(json.dumps(options), flush=True)
        sys.stdin.read()
