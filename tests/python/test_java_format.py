"""Points of the table format at which another implementation has parted ways with Java Paimon."""

import math
import os
import time
from contextlib import closing

import fastavro
import pyarrow.parquet as pq
import pytest

from support import layout
from support.datatypes import SECOND, columns_of, zoned
from support.host import APPEND, KEYED, LOOKUP, in_new_process
from support.peers import ForebayPeer, commit, insert
from support.tables import Location, Spec, assert_same, inserts

NOON = 1_767_268_800 * SECOND


@pytest.mark.parametrize("spec", [KEYED, APPEND], ids=["keyed", "append"])
def test_manifests_have_the_shape_that_java_requires(spec, java, ours, create):
    table = create(spec)
    insert(ours, table, [[1, 10]])

    (manifest,) = layout.data_manifests(table, layout.snapshots(table)[0])
    with (table.path / "manifest" / manifest).open("rb") as file:
        fields = fastavro.reader(file).writer_schema["fields"]
    (entry,) = layout.read_manifest(table, manifest)
    (meta,) = layout.read_manifest(table, layout.snapshots(table)[0]["deltaManifestList"])
    assert fields[0]["name"] == "_VERSION"
    assert entry["_VERSION"] == meta["_VERSION"] == 2
    assert next(field["type"] for field in fields if field["name"] == "_FILE")["type"] == "record"
    assert entry["_PARTITION"] == meta["_PARTITION_STATS"]["_MIN_VALUES"] == bytes(12)
    assert java.scan(table) == [[1, 10]]


def test_keyed_files_hold_the_system_columns(ours, create):
    table = create(Spec("v STRING, k INT, dt STRING", "dt,k", "dt"))
    insert(ours, table, [["a", 1, "x"]])
    (file,) = layout.data_files(table)
    assert pq.read_schema(file).names == ["_KEY_k", "_SEQUENCE_NUMBER", "_VALUE_KIND", "v", "k", "dt"]


def test_partition_directories_have_their_legacy_names(ours, create):
    table = create(Spec("d DATE, a TIMESTAMP(3), b TIMESTAMP(6), s STRING, v INT", partition="d,a,b,s"))
    insert(ours, table, [[20454, NOON + 123_000_000, NOON + 123_456_000, "a/b", 1], [None, None, None, None, 2]])
    assert layout.partition_directories(table) == {
        "d=20454/a=2026-01-01T12%3A00%3A00.123/b=2026-01-01T12%3A00%3A00.123456/s=a%2Fb",
        "/".join(f"{name}=__DEFAULT_PARTITION__" for name in "dabs"),
    }


def insert_in_shanghai(table, rows):
    os.environ["TZ"] = "Asia/Shanghai"
    time.tzset()
    insert(ForebayPeer(), table, rows)


def test_timestamps_do_not_shift_with_the_writers_time_zone(java, jvm, ours, create):
    types = [sql for precision in (3, 6, 9) for sql in (f"TIMESTAMP({precision})", zoned(precision))]
    spec = Spec(f"{columns_of(types)}, p {zoned(3)}", partition="p")
    rows = [[NOON + nanos for nanos in (123_000_000, 123_456_000, 123_456_789) for _ in range(2)] + [NOON]]
    mine, theirs = create(spec, "mine"), create(spec, "theirs")
    java_in_shanghai = jvm(java.version, "Asia/Shanghai")

    in_new_process(insert_in_shanghai, mine, rows)
    insert(java_in_shanghai, theirs, rows)

    assert java.scan(mine) == java_in_shanghai.scan(mine) == ours.scan(mine) == ours.scan(theirs) == rows
    stored = pq.ParquetFile(layout.data_files(mine)[0]).schema
    assert [stored.column(i).physical_type for i in range(6)] == ["INT64"] * 4 + ["INT96"] * 2


def test_nanoseconds_before_1970_cross_both_ways(java, ours, create):
    """Java writes them with a negative time of day, which 0.9 then rejects; it reads the usual form."""
    rows = [[-1], [-SECOND - 1], [-86_400 * SECOND - 999_999]]
    mine, theirs = (create(Spec("t TIMESTAMP(9)"), name) for name in ("mine", "theirs"))
    insert(ours, mine, rows)
    insert(java, theirs, rows)
    assert java.scan(mine) == ours.scan(theirs) == rows
    assert ours.scan(theirs, where=[("t", "=", -1)]) == [[-1]]


def test_nan_does_not_hide_its_neighbours_from_a_filter(java, ours, create):
    mine, theirs = (create(Spec("d DOUBLE, f FLOAT"), name) for name in ("mine", "theirs"))
    for writer, table in ((ours, mine), (java, theirs)):
        insert(writer, table, [[value, value] for value in (math.nan, 1.0, math.nan, 5.0)], [[math.nan, math.nan]])
    for reader, table in ((java, mine), (ours, theirs)):
        for column in "df":
            assert reader.scan(table, where=[(column, "=", 5.0)]) == [[5.0, 5.0]]
            assert reader.scan(table, where=[(column, "<", 2.0)]) == [[1.0, 1.0]]


def test_java_prunes_by_our_statistics(java, ours, create):
    table = create(Spec("n BIGINT, s STRING, d DECIMAL(20, 2), t TIMESTAMP(6)"))
    files = [[[n, f"s{n:03}", f"{n}.50", n * 1000] for n in range(start, start + 10)] for start in range(0, 40, 10)]
    insert(ours, table, *files)
    for name, value in zip(table.spec.names, files[2][5], strict=True):
        assert java.scan(table, where=[(name, "=", value)]) == [files[2][5]]
        assert java.planned_files(table, [(name, "=", value)]) == 1, name
    assert java.planned_files(table, [("n", "IS NULL", None)]) == 0


def test_a_key_keeps_its_dynamic_bucket_under_every_writer(java, ours, create):
    table = create(Spec("v STRING, k INT", "k", options={"dynamic-bucket.target-row-num": 2}))
    insert(ours, table, [["first", k] for k in range(1, 6)])
    for name, writer in (("second", ours), ("third", java), ("fourth", ours)):
        rows = [[name, k] for k in range(5, 0, -1)]
        insert(writer, table, rows)
        assert_same(ours.scan(table), rows)
        assert_same(java.scan(table), rows)
    assert {file["bucket"] for file in java.files(table)} == {0, 1, 2}


def test_a_bucketed_append_table_keeps_the_order_of_writes(java, ours, create):
    table = create(APPEND.with_options({"bucket": 1, "bucket-key": "k", "compaction.min.file-num": 3}))
    rows = [[(i * 7) % 24, i] for i in range(24)]
    for start in range(0, 24, 4):
        insert(java if start % 8 else ours, table, rows[start : start + 2], rows[start + 2 : start + 4])
    assert ours.scan(table) == java.scan(table) == rows


@pytest.mark.parametrize("compactor", ["Forebay", "Java"])
def test_a_file_promoted_by_compaction_stays_visible_to_both(compactor, java, ours, create):
    table = create(KEYED)
    rows = [[1, 10], [2, 20]]
    insert(ours, table, rows)
    (written,) = java.files(table)
    (ours if compactor == "Forebay" else java).compact(table)

    (promoted,) = java.files(table)
    assert (written["level"], promoted["level"]) == (0, 5)
    assert ours.scan(table) == java.scan(table) == rows


def test_either_announces_what_a_write_only_job_of_the_other_left(java, ours, tmp_path):
    for name, writer, compactor in (("a", ours, java), ("b", java, ours)):
        table = Location(tmp_path, KEYED.with_options({**LOOKUP, "write-only": True}), name)
        writer.create(table)
        commit(writer, table, inserts([[1, 10], [2, 20]]))
        compactor.compact(table)
        commit(writer, table, [("+U", [1, 11]), ("-D", [2, 20])])
        compactor.compact(table)
        for reader in (java, ours):
            with closing(reader.follow(table, {"scan.snapshot-id": 1})) as feed:
                assert feed.drain() == [
                    (2, inserts([[1, 10], [2, 20]])),
                    (4, [("-U", [1, 10]), ("+U", [1, 11]), ("-D", [2, 20])]),
                ]


def test_java_lists_our_databases_and_tables(java, ours, create):
    table = create(KEYED)
    ours.catalog(table).create_database("other")
    ours.catalog(table).rename_table("db", "t", "other", "u")
    assert {"db", "other"} <= set(java.call("databases", table))
    assert java.call("tables", table) == []
    assert java.call("tables", Location(table.warehouse, KEYED, database="other")) == ["u"]
