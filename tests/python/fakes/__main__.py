"""Runs servers for the tests of other languages: `PYTHONPATH=tests/python python3 -m fakes oss maxcompute`.

Prints one line of JSON, the catalog options that reach them, and serves until its standard input ends. The stores have
the buckets `lake`, `srcbucket` and `destbucket`. Each line of input is answered with one that holds MaxCompute's
tables: their names, columns, partition keys and partitions.
`hdfs` is no server, but a stand-in for the library of OSS-HDFS.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing

from fakes.hdfs import Hdfs
from fakes.maxcompute import MaxCompute
from fakes.minio import Minio
from fakes.oss import Oss

KINDS: dict[str, type[Oss | Hdfs | Minio | MaxCompute]] = {
    "oss": Oss,
    "hdfs": Hdfs,
    "minio": Minio,
    "maxcompute": MaxCompute,
}


def words(server: MaxCompute) -> Iterator[str]:
    for name, table in server.tables.items():
        yield name
        yield from (",".join(column.name for column in columns) for columns in (table.columns, table.partition_keys))
        yield ",".join(sorted("/".join(values) for values in table.partitions))


if __name__ == "__main__":
    if not sys.argv[1:] or set(sys.argv[1:]) - set(KINDS):
        sys.exit(f"usage: python -m fakes {{{','.join(KINDS)}}} ...")
    with ExitStack() as stack:
        servers = [stack.enter_context(closing(KINDS[kind]())) for kind in sys.argv[1:]]
        print(json.dumps({key: value for server in servers for key, value in server.options.items()}), flush=True)
        for _ in sys.stdin:
            print(*(word for server in servers if isinstance(server, MaxCompute) for word in words(server)), flush=True)
