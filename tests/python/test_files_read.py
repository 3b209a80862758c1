"""Reading and following plain files that other programs wrote."""

import datetime
import decimal
import os
import threading
import time

import fastavro
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

import forebay
from forebay import Code
from support import history
from support.conditions import Conditions
from support.datatypes import SECOND
from support.files import Files, put
from support.host import fails, in_new_process
from support.peers import insert
from support.tables import Spec, assert_same

NUMBERS = Spec("n INT")


def write_avro(table, path):
    names = {pa.int32(): "int", pa.int64(): "long", pa.string(): "string"}
    fields = [{"name": field.name, "type": ["null", names[field.type]]} for field in table.schema]
    with path.open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "r", "fields": fields}, table.to_pylist(), "deflate", 200)


WRITERS = {
    "parquet": lambda table, path: pq.write_table(table, path, row_group_size=700, write_page_index=True),
    "orc": lambda table, path: orc.write_table(table, path, compression="zstd", row_index_stride=1000),
    "avro": write_avro,
}


@pytest.mark.parametrize("file_format", WRITERS)
def test_filters_and_projections_are_exact(file_format, tmp_path):
    spec, rng = Spec("k INT, dt STRING, n BIGINT, s STRING", partition="dt"), history.seeded(file_format)
    rows = [[k, "ab"[k // 2500], rng.choice([None, k // 9]), rng.choice([None, f"s{k // 300}"])] for k in range(5000)]
    for dt in "ab":
        table = pa.table(spec.batch([row for row in rows if row[1] == dt])).select(["s", "k", "n"])
        WRITERS[file_format](table, put(tmp_path / f"dt={dt}" / "deeper" / "no-extension", ""))
    files = Files(tmp_path, file_format, spec)
    assert files.rows() == rows
    assert sum(batch.num_rows for batch in files.open().scan().select([]).read()) == 5000
    assert files.open().scan().select(["dt"]).where("dt = 'b'").read_all().num_rows == 2500
    conditions = Conditions(spec, rows, rng)
    for condition in (conditions.random() for _ in range(25)):
        found = spec.rows(files.open().scan().select(["s", "k"]).where(condition.sql).read())
        assert found == [[row[3], row[0]] for row in rows if condition.holds(row)], condition.sql


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_columns_and_partitions_are_inferred(file_format, tmp_path):
    table = pa.table(
        {
            "id": pa.array([1, None], pa.int16()),
            "price": pa.array([decimal.Decimal("1.25"), None], pa.decimal128(20, 2)),
            "day": [datetime.date(2024, 2, 29), None],
            "at": pa.array([1_700_000_000 * SECOND + 1000, None], pa.timestamp("ns")),
            "tags": [["a", None], []],
            "pairs": pa.array([[("k", 1.5)], None], pa.map_(pa.string(), pa.float64())),
            "who": [{"name": "x", "key": b"\0"}, None],
            "dt": ["a/b c%", "a/b c%"],
        }
    )
    WRITERS[file_format](table.drop_columns("dt"), put(tmp_path / "dt=a%2Fb c%25" / "f", ""))
    handle = Files(tmp_path, file_format).open()
    assert handle.scan().read_all().equals(table)
    assert handle.describe()["partitionKeys"] == ["dt"]


def test_hive_directories_give_typed_values_and_are_pruned_unread(tmp_path):
    table = pa.table({"day": [datetime.date(2024, 1, 8)] * 2 + [None], "hour": [3, 11, 3], "v": [1, 2, 3]})
    ds.write_dataset(table, tmp_path, format="parquet", partitioning=["day", "hour"], partitioning_flavor="hive")
    for hidden in ("_SUCCESS", ".part.crc", "_temporary/0/part", "day=2024-01-08/hour=3/.inprogress"):
        put(tmp_path / hidden, "not Parquet")
    files = Files(tmp_path, "parquet", Spec("day DATE, v INT, hour INT", partition="day,hour"))
    assert_same(files.rows(), [[19730, 1, 3], [19730, 2, 11], [None, 3, 3]])
    put(tmp_path / "day=2024-01-09" / "hour=x" / "bad", "not Parquet")
    assert files.rows("day < DATE '2024-01-09' AND hour > 5") == [[19730, 2, 11]]
    assert files.rows("day IS NULL") == [[None, 3, 3]]
    with fails(Code.INVALID, "hour=x", "INT"):
        files.rows()


def test_a_file_outside_the_partitions_is_an_error(tmp_path):
    put(tmp_path / "stray.csv", "1\n")
    with fails(Code.INVALID, "stray.csv", "dt"):
        Files(tmp_path, "csv", Spec("n INT, dt STRING", partition="dt")).rows()


def test_metadata_columns_describe_the_file_beside_a_stored_column_of_such_a_name(tmp_path):
    path = tmp_path / "dir" / "one.parquet"
    pq.write_table(pa.table({"file.name": ["stored"]}), put(path, ""))
    put(tmp_path / "other", "not Parquet")
    os.utime(path, ns=(0, 1_700_000_000_123_000_000))
    options = {"metadata-columns": "file.path, base=file.name, file.size, file.modification-time"}
    table = Files(tmp_path, "parquet", Spec("file.path STRING, file.name STRING"), options).open()
    assert table.scan().where("base LIKE '%.parquet'").read_all().to_pylist() == [
        {
            "file.path": str(path),
            "file.name": "stored",
            "base": "one.parquet",
            "file.size": path.stat().st_size,
            "file.modification-time": datetime.datetime(2023, 11, 14, 22, 13, 20, 123000, datetime.UTC),
        }
    ]
    with fails(Code.INVALID, "file.path", "metadata-columns"):
        Files(path, "parquet", Spec("file.name STRING, file.path STRING")).rows()


def test_a_path_may_be_one_file_or_match_a_pattern(tmp_path):
    for name, text in (("a.csv", "1"), ("_b.csv", "2"), ("c.txt", "3"), ("empty.csv", "")):
        put(tmp_path / name, text)
    assert Files(tmp_path / "_b.csv", "csv", NUMBERS).rows() == [[2]]
    assert Files(tmp_path / "empty.csv", "csv", NUMBERS).rows() == []
    assert Files(f"file://{tmp_path}/", "csv", NUMBERS, {"source.path.regex-pattern": r".*\.csv"}).rows() == [[1]]
    with fails(Code.NOT_FOUND, "missing"):
        Files(tmp_path / "missing", "csv", NUMBERS).rows()


def test_columns_match_by_name_and_change_type_only_without_loss(tmp_path):
    pq.write_table(pa.table({"ID": pa.array([1], pa.int8()), "r": [{"B": 2, "x": 0}], "more": [0]}), tmp_path / "a")
    pq.write_table(pa.table({"note": ["new"], "id": [2**31 - 1]}), tmp_path / "b")
    files = Files(tmp_path, "parquet", Spec("id INT, note STRING, r ROW<a INT, b INT>"))
    assert files.rows() == [[1, None, [None, 2]], [2**31 - 1, "new", None]]
    with fails(Code.INVALID, "/b", "'note'"):
        Files(tmp_path, "parquet").rows()
    for table, named in ((pa.table({"id": [2**31]}), "'id'"), (pa.table({"other": [1]}), "other")):
        pq.write_table(table, tmp_path / "c")
        with fails(Code.INVALID, "/c", named):
            files.rows()


def rows_in_shanghai(files):
    os.environ["TZ"] = "Asia/Shanghai"
    time.tzset()
    files.insert(1, [[2 * 86_400 * SECOND + 1]])
    return files.rows()


def test_int96_is_a_clock_time_in_the_local_zone_as_in_flink(tmp_path):
    old = pa.table({"t": pa.array([0], pa.timestamp("ms"))})
    pq.write_table(old, tmp_path / "old", use_deprecated_int96_timestamps=True)
    files = Files(tmp_path, "parquet", Spec("t TIMESTAMP(9)"))
    assert in_new_process(rows_in_shanghai, files) == [[8 * 3600 * SECOND], [2 * 86_400 * SECOND + 1]]
    in_utc = Files(tmp_path, "parquet", files.spec, {"parquet.utc-timezone": True})
    assert in_utc.rows() == [[0], [40 * 3600 * SECOND + 1]]

    far = pa.table({"t": pa.array([253_402_214_400_000], pa.timestamp("ms"))})
    pq.write_table(far, tmp_path / "far", use_deprecated_int96_timestamps=True)
    assert Files(tmp_path / "far", "parquet", Spec("t TIMESTAMP(3)"), in_utc.options).rows() == [
        [253_402_214_400 * SECOND]
    ]


@pytest.mark.parametrize("file_format", WRITERS)
def test_a_file_of_another_format_is_named(file_format, tmp_path):
    with fails(Code.CORRUPT, "notes.txt"):
        Files(put(tmp_path / "notes.txt", "just some text, and more\n"), file_format, NUMBERS).rows()


def test_splits_are_read_elsewhere_and_notice_a_changed_file(tmp_path):
    for dt in range(2):
        for name in range(3):
            put(tmp_path / f"dt={dt}" / str(name), f"{name}\n")
    files = Files(tmp_path, "csv", Spec("n INT, dt INT", partition="dt"), {"source.split.target-size": "8 mb"})
    splits = files.open().scan().plan().splits()
    assert [(split.partition, split.file_count, split.file_bytes) for split in splits] == [
        (f"dt={dt}", count, 2 * count) for dt in range(2) for count in (2, 1)
    ]
    scan = files.open(forebay.Engine.new()).scan()
    assert [row for split in splits for row in files.spec.rows(scan.read_splits([split.data]))] == files.rows()
    assert scan.limit(4).read_all().num_rows == 4
    put(tmp_path / "dt=0" / "0", "0\n9\n")
    with fails(Code.CONFLICT, "dt=0/0"):
        scan.read_splits([splits[0].data]).read_all()


def test_a_follower_gives_each_file_once_across_a_restart(tmp_path):
    files = Files(tmp_path / "later", "csv", NUMBERS, {"source.monitor-interval": "10 ms"})
    follower = files.open().scan().follow()

    def news(follower, timeout_ms=0):
        number, stream = follower.next(timeout_ms)
        return number, stream and NUMBERS.changes(stream)

    assert news(follower) == (0, None)
    put(files.path / "m", "1\n")
    put(files.path / "still-empty", "")
    assert news(follower) == (1, [("+I", [1])])
    saved = follower.save()
    # Neither its name nor its time shows that it is new.
    os.utime(put(files.path / "a" / "old", "2\n"), (0, 0))
    put(files.path / "still-empty", "3\n")
    assert news(follower) == (2, [("+I", [3]), ("+I", [2])])

    scan = files.open().scan()
    resumed = scan.resume_follower(saved)
    number, plan = resumed.next_plan()
    assert (number, NUMBERS.changes(scan.read_splits([split.data for split in plan.splits()]))) == (
        2,
        [("+I", [3]), ("+I", [2])],
    )
    threading.Timer(0.05, files.insert, (1, [[4]])).start()
    assert news(resumed, 60_000) == (3, [("+I", [4])])
    with fails(Code.INVALID, "save"):
        resumed.position()
    with fails(Code.INVALID, "damaged"):
        scan.resume_follower(saved[:-1])


def test_a_paimon_tables_follower_is_saved_in_the_same_way(ours, create, tmp_path):
    table = create(NUMBERS)
    insert(ours, table, [[1]])
    follower = ours.open(table).scan().follow()
    follower.next()
    insert(ours, table, [[2]])
    assert NUMBERS.changes(ours.open(table).scan().resume_follower(follower.save()).next()[1]) == [("+I", [2])]
    with fails(Code.INVALID, "file table"):
        Files(tmp_path, "csv", NUMBERS).open().scan().resume_follower(follower.save())


def test_a_waiting_follower_can_be_cancelled(tmp_path):
    cancel = forebay.Cancel.new()
    table = Files(tmp_path, "csv", NUMBERS, {"source.monitor-interval": "1 h"}).open().with_cancel(cancel)
    threading.Timer(0.05, cancel.trigger).start()
    with fails(Code.CANCELLED):
        table.scan().follow().next(-1)


@pytest.mark.parametrize(
    ("file_format", "columns", "options", "code", "named"),
    [
        ("xml", "n INT", {}, Code.INVALID, "format"),
        ("csv", "n INT", {"csv.field-delimeter": ";"}, Code.INVALID, "csv.field-delimiter"),
        ("csv", "n INT", {"csv.field-delimiter": "||"}, Code.INVALID, "csv.field-delimiter"),
        ("csv", "n INT", {"metadata-columns": "file.paths"}, Code.INVALID, "'file.path'"),
        ("csv", "n INT, m INT", {"metadata-columns": "n=file.size"}, Code.INVALID, "BIGINT"),
        ("csv", "n INT", {"sink.partition-commit.success-file.name": "../x"}, Code.INVALID, "success-file.name"),
        ("csv", "n INT", {"sink.partition-commit.trigger": "partition-time"}, Code.UNSUPPORTED, "partition-time"),
        ("csv", "n INT", {"sink.partition-commit.policy.kind": "metastore"}, Code.UNSUPPORTED, "metastore"),
        ("csv", "n ARRAY<INT>", {}, Code.UNSUPPORTED, "ARRAY"),
        ("raw", "a STRING, b STRING", {}, Code.UNSUPPORTED, "raw"),
    ],
)
def test_what_cannot_work_is_refused_by_name(file_format, columns, options, code, named, tmp_path):
    with fails(code, named):
        Files(tmp_path, file_format, Spec(columns), options).open()


def test_paimons_upkeep_is_refused(tmp_path):
    table = Files(put(tmp_path / "f", "1\n").parent, "csv", NUMBERS).open()
    for call in (table.compact, table.expire, table.truncate, table.tags, lambda: table.rollback(1)):
        with fails(Code.INVALID, "Paimon table"):
            call()
    assert [path.name for path in tmp_path.iterdir()] == ["f"]


def test_the_signed_bounds_of_old_parquet_writers_prune_no_text(tmp_path):
    path = tmp_path / "old.parquet"
    pq.write_table(pa.table({"s": ["aa", "é"]}), path, store_schema=False)
    content, accent = path.read_bytes(), "é".encode()
    # In Thrift: null_count, max_value and min_value become the deprecated max and min, and null_count.
    new, old = b"\x36\x00\x28\x02%b\x18\x02aa" % accent, b"\x18\x02aa\x18\x02%b\x16\x00" % accent
    length = int.from_bytes(content[-8:-4], "little")
    footer = content[-8 - length : -8]
    assert new in footer
    footer = footer.replace(new, old)
    path.write_bytes(content[: -8 - length] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    files = Files(path, "parquet", Spec("s STRING"))
    assert files.rows() == [["aa"], ["é"]]
    assert files.rows("s = 'é'") == [["é"]]


def test_a_missing_or_extra_column_is_refused_on_request(tmp_path):
    pq.write_table(pa.table({"n": [1], "extra": [2]}), tmp_path / "a.parquet")
    spec = Spec("n INT, absent INT")
    assert Files(tmp_path, "parquet", spec).rows() == [[1, None]]
    for option, column in [("source.fail-on-extra-column", "extra"), ("source.fail-on-missing-column", "absent")]:
        with fails(Code.INVALID, "a.parquet", column):
            Files(tmp_path, "parquet", spec, {option: True}).rows()


def test_twelve_bytes_beside_int96_are_no_timestamp(tmp_path):
    columns = {"id": pa.array([bytes(range(12))], pa.binary(12)), "at": pa.array([5], pa.timestamp("ns"))}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    rows = Files(tmp_path, "parquet").open().scan().read_all()
    assert rows["id"].to_pylist() == [bytes(range(12))]
    assert rows["at"].cast(pa.int64()).to_pylist() == [5]
