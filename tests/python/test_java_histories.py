"""Random histories on every layout of table, with Forebay and Java Paimon in every role."""

from support import history, layout
from support.history import LONG, LONG_APPEND, Case, with_each_java
from support.host import LOOKUP, VECTORS
from support.models import JavaAlone
from support.tables import Spec

COLUMNS = "v STRING, dt STRING, k BIGINT, n INT"
DAYS = {"dt": ["20240108", "20240109"]}
OVERFLOW = {"dynamic-bucket.target-row-num": 12}
EAGER = {"num-sorted-run.compaction-trigger": 2, "manifest.merge-min-count": 3}
SMALL_FILES = {"target-file-size": "1 kb", "manifest.target-file-size": "2 kb", **EAGER}
SMALL_BUFFER = {"write-buffer-size": "64 kb", "page-size": "4 kb", "write-buffer-spillable": False}


def keyed(name: str, options: dict, partitioned: bool = False, **case) -> Case:
    spec = Spec(COLUMNS, "dt,k", "dt", options) if partitioned else Spec(COLUMNS, "k", "", options)
    return Case(name, spec, **{"script": LONG, "domains": DAYS, **case})


def append(name: str, options: dict, partitioned: bool = False) -> Case:
    return Case(name, Spec(COLUMNS, "", "dt" if partitioned else "", options), LONG_APPEND, domains=DAYS)


# Java looks at a file's size once in 1,000 rows, so it takes more rows than that to roll a file.
BULKY: dict = {"script": "WwWcwWCe", "keys": 3000, "rows_per_checkpoint": 1500}
NEWER: dict = {"script": "WwWcwCEe", "javas": ["2.1"]}
OTHER_PLACES = {
    "data-file.path-directory": "rows",
    "data-file.prefix": "d-",
    "changelog-file.prefix": "c-",
    "index-file-in-data-file-dir": True,
}

CASES = [
    keyed("fixed", {"bucket": 3, **EAGER}),
    keyed("fixed-partitioned-lookup", {"bucket": 2, **LOOKUP}, partitioned=True),
    keyed("dynamic", {**OVERFLOW, "manifest.merge-min-count": 2}),
    keyed("dynamic-partitioned-lookup", {**OVERFLOW, **LOOKUP, **EAGER}, partitioned=True),
    keyed("write-only", {"bucket": 1, "write-only": True}),
    keyed("small-files", {"bucket": 1, **SMALL_FILES, **SMALL_BUFFER}, **BULKY),
    keyed("small-files-lookup", {"bucket": 1, **SMALL_FILES, **SMALL_BUFFER, **LOOKUP}, **BULKY),
    keyed("java-as-oracle", {"bucket": 1, "num-levels": 3, **LOOKUP}, script="WWwwCwWcE", model=JavaAlone),
    keyed("thin", {"bucket": 1, "data-file.thin-mode": True, **LOOKUP}, **NEWER),
    keyed("other-places", {**OVERFLOW, **OTHER_PLACES, **LOOKUP, **VECTORS}, partitioned=True, **NEWER),
    keyed("few-buckets", {"dynamic-bucket.target-row-num": 5, "dynamic-bucket.max-buckets": 2}, **NEWER),
    append("append", {"manifest.merge-min-count": 3}),
    append("append-partitioned", {"target-file-size": "1 kb"}, partitioned=True),
    append("append-bucketed", {"bucket": 3, "bucket-key": "k,v", "compaction.min.file-num": 3}),
    append("append-bucketed-partitioned", {"bucket": 2, "bucket-key": "n"}, partitioned=True),
]


@with_each_java(CASES)
def test_java_reads_what_we_write(case, java, ours, tmp_path):
    layout.assert_no_stray_files(history.run(case, tmp_path, [ours], [ours, java], java))


@with_each_java(CASES)
def test_we_read_what_java_writes(case, java, ours, tmp_path):
    history.run(case, tmp_path, [java], [java, ours], java)


@with_each_java(CASES)
def test_we_take_turns_with_java(case, java, ours, tmp_path):
    actors = history.seeded(case.name, java.name).sample([ours, java], 2)
    history.run(case, tmp_path, actors, [java, ours], java)
