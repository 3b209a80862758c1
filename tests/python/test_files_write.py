"""Writing plain files: what other programs read of them, and that each row lands once."""

import csv
import json
from dataclasses import replace

import fastavro
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import forebay
from fakes.oss import Bucket
from fakes.server import Refusal
from forebay import Code
from support import stores
from support.datatypes import DEEPLY_NESTED, NESTED, SCALARS, SECOND, columns_of, zoned
from support.files import Files, put
from support.host import fails
from support.programs import EXAMPLES, run
from support.tables import Spec, assert_same, edge_rows

DAILY = Spec("k INT, dt STRING", partition="dt")
SUCCESS = {"sink.partition-commit.policy.kind": "success-file"}
TYPES = {
    "parquet": SCALARS + NESTED + DEEPLY_NESTED,
    "avro": [sql for sql in SCALARS + NESTED + DEEPLY_NESTED if not any(f"TIMESTAMP({p})" in sql for p in (7, 8, 9))],
    "json": SCALARS + NESTED + DEEPLY_NESTED,
    "csv": SCALARS,
}


@pytest.fixture
def daily(tmp_path):
    return Files(tmp_path / "out", "csv", DAILY, SUCCESS)


@pytest.mark.parametrize("file_format", TYPES)
def test_edge_values_come_back(file_format, tmp_path):
    options = {"csv.null-literal": "\\N", "parquet.utc-timezone": True}
    files = Files(tmp_path, file_format, Spec(columns_of(TYPES[file_format])), options)
    rows = edge_rows(files.spec)
    files.insert(1, rows)
    assert_same(files.rows(), rows)


def test_other_programs_read_what_we_write(tmp_path):
    spec = Spec(f"s STRING, d DECIMAL(5, 2), at TIMESTAMP(3), z {zoned(3)}, day DATE, b BYTES, f DOUBLE")
    rows = [['a,"b"\n', "1.50", 1_500_000_000, SECOND, 1, "00ff", float("inf")], [None] * 7]
    texts = ['a,"b"\n', "1.50", "1970-01-01 00:00:01.500", "1970-01-01 00:00:01.000Z", "1970-01-02", "AP8=", "Infinity"]

    def written(file_format, **options):
        files = Files(tmp_path / file_format, file_format, spec, options)
        files.insert(1, rows)
        assert files.rows() == rows
        return files.visible()[0]

    expected = pa.table(spec.batch(rows)).to_pylist()
    assert pq.read_table(written("parquet")).to_pylist() == expected
    with written("avro").open("rb") as file:
        record = next(fastavro.reader(file))
    assert {**record, "at": record["at"].replace(tzinfo=None)} == expected[0]
    with written("csv", **{"csv.include-header": True, "csv.field-delimiter": ";"}).open(newline="") as file:
        assert list(csv.reader(file, delimiter=";")) == [spec.names, texts, [""] * 7]
    objects = [json.loads(line, parse_float=str) for line in written("json").read_text().splitlines()]
    assert objects == [dict(zip(spec.names, texts, strict=True)), dict.fromkeys(spec.names)]


def test_a_first_row_that_spells_the_columns_is_not_taken_for_a_header(tmp_path):
    files, rows = Files(tmp_path, "csv", Spec("a STRING, b STRING")), [["a", "b"], [None, None], [" ", None]]
    files.insert(1, rows)
    assert files.rows() == rows


def test_raw_takes_only_what_is_one_line(tmp_path):
    files = Files(tmp_path, "raw", Spec("line STRING"))
    writer = files.open().writer("job")
    for value in (None, "a\nb"):
        with fails(Code.INVALID, "raw"):
            writer.write(files.spec.batch([["dropped"], [value]]))
    writer.write(files.spec.batch([["a,b"], [""]]))
    files.committer().commit(1, [writer.prepare(1)])
    assert files.visible()[0].read_text() == "a,b\n\n"


def test_partitions_are_escaped_as_in_flink_and_left_out_of_the_files(tmp_path):
    files = Files(tmp_path, "parquet", Spec("k INT, p STRING, _day DATE", partition="p,_day"))
    rows = [[k, value, 1] for k, value in enumerate(["a/b=c", "{x} %2F", "..", " ", "湖", None])]
    files.insert(1, [*rows, [9, "", 1]])
    assert_same(files.rows(), [*rows, [9, None, 1]])
    assert {str(path.parent.relative_to(tmp_path)) for path in files.visible()} == {
        f"p={name}/_day=1970-01-02" for name in ("a%2Fb%3Dc", "%7Bx} %252F", "..", " ", "湖", "__DEFAULT_PARTITION__")
    }
    assert pq.read_schema(files.visible()[0]).names == ["k"]


@pytest.mark.parametrize("file_format", ["parquet", "avro", "csv", "json"])
def test_files_roll_at_their_size(file_format, tmp_path):
    options = {"sink.rolling-policy.file-size": "16 kb", "csv.include-header": True, "write-buffer-size": "100 kb"}
    files = Files(tmp_path, file_format, Spec("k BIGINT, s STRING"), options)
    rows = [[k, f"{k * 2654435761**2:x}"] for k in range(6000)]
    writer = files.open().writer("job")
    for start in range(0, 6000, 1000):
        writer.write(files.spec.batch(rows[start : start + 1000]))
    files.committer().commit(1, [writer.prepare(1)])
    assert_same(files.rows(), rows)
    assert len(files.visible()) > 4
    assert max(path.stat().st_size for path in files.visible()) < 32 << 10


def test_rows_appear_at_the_commit_and_once_whatever_is_replayed(daily):
    first, second = daily.prepare(1, [[1, "a"], [2, "b"]]), daily.prepare(2, [[3, "a"]])
    assert daily.rows() == []
    assert ds.dataset(daily.path, format="csv").files == []
    assert daily.committer().commit(1, [first]).applied
    assert {path.parent.name for path in daily.path.rglob("_SUCCESS")} == {"dt=a", "dt=b"}

    # Whoever reads the directory may take files away.
    next(daily.path.glob("dt=b/part-*")).unlink()
    restarted = daily.committer()
    assert not restarted.commit(1, [first]).applied
    assert restarted.commit(2, [first, second, second]).applied
    assert not restarted.commit(2, [second]).applied
    with fails(Code.INVALID, "checkpoint 2"):
        restarted.commit(2, [daily.prepare(2, [[3, "a"]])])
    assert_same(daily.rows(), [[1, "a"], [3, "a"]])


def test_a_commit_that_fails_half_way_is_finished_by_repeating_it(daily):
    message = daily.prepare(1, [[k, dt] for k, dt in enumerate("abc")])
    obstacle = put(daily.path / "dt=b", "")
    with fails(Code.COMMIT_UNKNOWN, "repeated"):
        daily.committer().commit(1, [message])
    assert daily.visible()
    assert not list(daily.path.rglob("_SUCCESS"))
    obstacle.unlink()
    assert daily.committer().commit(1, [message]).applied
    assert daily.rows() == [[0, "a"], [1, "b"], [2, "c"]]


def test_uncommitted_files_can_be_cleared_away(daily):
    writer = daily.open().writer("job", {"write-buffer-size": 1})
    writer.write(DAILY.batch([[1, "a"]]))
    assert daily.stored()
    writer.close()
    aborted = daily.prepare(1, [[1, "a"]])
    daily.committer().abort([aborted])
    assert daily.stored() == []
    with fails(Code.NOT_FOUND, "gone"):
        daily.committer().commit(1, [aborted])

    kept = daily.prepare(1, [[2, "a"]])
    daily.committer().commit(1, [kept])
    with fails(Code.INVALID, "committed"):
        daily.committer().abort([kept])
    daily.prepare(2, [[3, "a"]])
    assert daily.open().remove_orphans() == []
    assert len(daily.open().remove_orphans({"older-than": "0 ms"})) == 1
    assert daily.open().remove_orphans({"older-than": "0 ms"}) == []
    assert daily.rows() == [[2, "a"]]


def test_an_overwrite_replaces_only_its_partitions_and_only_once(daily):
    daily.insert(1, [[1, "a"], [1, "b"], [1, "c"]])
    message = daily.prepare(2, [[2, "a"]])
    with fails(Code.INVALID, "dt=a"):
        daily.committer().overwrite(2, [message], {"dt": "b"})
    assert daily.committer().overwrite(2, [message]).applied
    daily.committer("other").commit(0, [daily.prepare(0, [[3, "a"]])])
    assert not daily.committer().overwrite(2, [message]).applied
    assert_same(daily.rows(), [[2, "a"], [3, "a"], [1, "b"], [1, "c"]])

    static = replace(daily, options={"dynamic-partition-overwrite": False})
    assert static.committer().overwrite(3, [], {"dt": "b"}).applied
    assert_same(daily.rows(), [[2, "a"], [3, "a"], [1, "c"]])
    static.committer().overwrite(4, [daily.prepare(4, [[4, "d"]])])
    assert daily.rows() == [[4, "d"]]


def test_bad_writes_are_refused(daily, create, ours):
    writer = daily.open().writer("job")
    with fails(Code.INVALID, "-D"):
        writer.write(DAILY.change_batch([("-D", [1, "a"])]))
    with fails(Code.UNSUPPORTED, "orc"):
        replace(daily, format="orc").open().writer("job")
    with fails(Code.INVALID, "file table"):
        daily.committer().commit(1, [ours.open(create(DAILY)).writer("job").prepare(1)])


def test_rows_of_many_partitions_are_written_within_a_small_budget(tmp_path):
    files = Files(tmp_path, "parquet", Spec("v STRING, p INT", partition="p"))
    writer = files.open(forebay.Engine.new({"memory": "2 mb"})).writer("job")
    rows = [[f"{k:02000}", k % 50] for k in range(1000)]
    for start in range(0, 1000, 100):
        writer.write(files.spec.batch(rows[start : start + 100]))
    assert files.stored(), "it has flushed"
    files.committer().commit(1, [writer.prepare(1)])
    assert_same(files.rows(), rows)


@pytest.mark.parametrize("file_format", TYPES)
@pytest.mark.parametrize("scheme", ["oss", "s3"])
def test_a_bucket_is_written_followed_and_overwritten(scheme, file_format, request, tmp_path):
    server = request.getfixturevalue("oss" if scheme == "oss" else "minio")
    files = Files(f"{scheme}://lake{tmp_path}", file_format, DAILY, {**server.options, **SUCCESS})
    follower, rows = files.open().scan().follow(), [[1, "a/b %"], [2, "c"]]
    message = files.prepare(1, rows)
    assert follower.next() == (0, None)
    assert files.committer().commit(1, [message]).applied
    assert not files.committer().commit(1, [message]).applied
    assert DAILY.changes(follower.next()[1]) == [("+I", row) for row in rows]
    files.committer().overwrite(2, [files.prepare(2, [[3, "c"]])])
    assert files.rows() == [rows[0], [3, "c"]]

    keys = stores.objects(server, f"{tmp_path}/dt=c/"[1:])
    assert sorted(key.split("/")[-1][:5] for key in keys) == ["_SUCC", "part-"]
    one = replace(files, path=f"{scheme}://lake/{max(keys)}", spec=Spec("k INT"))
    assert one.rows() == [[3]]
    secrets = [value.encode() for key, value in server.options.items() if "secret" in key.lower()]
    shown = json.dumps(files.open().describe()).encode() + message + follower.save()
    assert secrets
    assert not any(secret in shown for secret in secrets)


def test_a_copy_whose_source_stays_is_not_committed_twice(oss):
    files = Files("oss://lake/out", "csv", DAILY, oss.options)
    message = files.prepare(1, [[1, "a"]])

    def refuse_deletes(request, answer):
        if request.method == "DELETE":
            raise Refusal(403, "AccessDenied")
        return answer()

    oss.intercept, usual = refuse_deletes, oss.intercept
    with fails(Code.COMMIT_UNKNOWN):
        files.committer().commit(1, [message])
    oss.intercept = usual
    files.committer().commit(1, [message])
    assert files.rows() == [[1, "a"]]
    assert not stores.objects(oss, "out/_forebay/staging")


def test_the_example_copies_between_buckets(oss):
    oss.buckets |= {"srcbucket": Bucket(), "destbucket": Bucket()}
    Files("oss://srcbucket/dir/", "parquet", Spec("file.name STRING"), oss.options).insert(1, [["a"], ["b"]])
    (key,) = (key for key in oss.buckets["srcbucket"].objects if "part-" in key)
    pairs = [f"{key}={value}" for key, value in oss.options.items()]
    assert run(EXAMPLES / "plain_files", "oss://srcbucket/dir/", "oss://destbucket/test/", *pairs) == "Copied 2 rows.\n"
    (copied,) = (blob.data for key, blob in oss.buckets["destbucket"].objects.items() if key.startswith("test/part-"))
    assert pq.read_table(pa.BufferReader(copied)).to_pylist() == [{"name": name, "path": f"/{key}"} for name in "ab"]
