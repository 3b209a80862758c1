"""`create` and `load`."""

import gzip
import json
import os
import re
import signal
import time
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from support.command import cli, contents, finish, raw, records, refusal, start
from support.tables import Location, Spec

ROWS = [{"id": 1, "city": "Oslo", "total": "1.50"}, {"id": 2, "city": 'L"a, 杭\n州', "total": None}]
CSV = 'id,city,total\n1,Oslo,1.5\n2,"L""a, 杭\n州",\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "db.db" / "t"


@pytest.fixture
def table(path):
    cli("create", path, "id BIGINT, city STRING, total DECIMAL(5, 2)", "--primary-key", "id", "-o", "bucket=1")
    return path


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        file = tmp_path / "in" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


def rows(path):
    return [json.loads(line, parse_float=str) for line in cli("scan", path, "-f", "json").splitlines()]


def parquet(rows):
    sink = pa.BufferOutputStream()
    pyarrow.parquet.write_table(rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows), sink)
    return sink.getvalue().to_pybytes()


def test_create(path):
    columns = "dt STRING, `the id` INT COMMENT 'whose', tags MAP<STRING, ARRAY<VARCHAR(3)>>"
    options = ["-o", "bucket=2", "-o", "memory=64mb", "-o", "s3.secret-key=hunter2", "-o", "type=paimon"]
    cli("create", path, columns, "--primary-key", "dt, the id", "--partition", "dt", *options)
    schema = json.loads((path / "schema" / "schema-0").read_text())
    assert (schema["primaryKeys"], schema["partitionKeys"]) == (["dt", "the id"], ["dt"])
    assert schema["options"] == {"bucket": "2"}
    assert schema["fields"][1] == {"id": 1, "name": "the id", "type": "INT NOT NULL", "description": "whose"}
    assert "already exists" in refusal(4, "create", path, "a INT")
    cli("create", path, "a INT", "--if-not-exists")
    assert "'TEXT' is no Paimon type" in refusal(2, "create", f"{path}2", "a TEXT")
    assert "WAREHOUSE/DATABASE.db/TABLE" in refusal(2, "create", path.parent.parent / "t", "a INT")


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.csv", CSV, []),
        ("A.CSV.gz", gzip.compress(CSV.encode()), []),
        ("a.csv", '\ufeffTotal, ID ,City\r\n\r\n1.5,1,Oslo\r\n,,\r\n,2,"L""a, 杭\n州"\r\n', []),
        ("a.tsv", CSV.replace(",", "\t").replace("\t ", ", "), []),
        ("a.csv", "Orders;;\nsep=;\n" + CSV.replace(",", ";").replace("; ", ", "), []),
        ("a.csv", 'id,city,total,\n1,Oslo,1.5,\n2,"L""a, 杭\n州",,\n', []),
        ("a.txt", "a:b:c\n" + CSV.replace(",", ":").replace(": ", ", "), ["-f", "csv", "-d", ":", "--skip-rows", 1]),
        ("a.csv", CSV.split("\n", 1)[1], ["--no-header"]),
        ("a.jsonl", "\n".join(map(json.dumps, ROWS)), []),
        ("a.json", json.dumps([row | {"more": 1} for row in ROWS], indent=2), ["--ignore-extra-columns"]),
        ("a.parquet", parquet([row | {"total": row["total"] and Decimal(row["total"])} for row in ROWS]), []),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_each_form_of_a_file_gives_the_same_rows(table, save, name, content, flags):
    assert cli("load", table, save(name, content), *flags) == "Loaded 2 rows.\n"
    assert rows(table) == ROWS


def test_files_directories_and_pipes_land_in_one_commit(table, save):
    save("export/city=Rome/part.json", '{"id": 4}')
    files = [save("a.json", '{"id": 1, "city": "old"}'), save("export/_SUCCESS", "").parent, "-"]
    assert cli("load", table, *files, "-f", "json", given=b'{"id": 1, "city": "new"}') == "Loaded 3 rows.\n"
    assert [(row["id"], row["city"]) for row in rows(table)] == [(1, "new"), (4, "Rome")]
    assert len(records("snapshots", table)) == 1


@pytest.mark.parametrize(
    ("name", "content", "code", "named"),
    [
        ("b.csv", "id,city,total\n3,a,1\nx4,b,1\n", 2, ["b.csv", "line 3", "x4"]),
        ("b.csv", "id,city,total\n3,a,1.234\n", 2, ["line 2", "1.234"]),
        ("b.csv", "id,city,total\n,a,1\n", 2, ["line 2", "'id'", "NULL"]),
        ("b.csv", "id,city\n3,a\n", 2, ["lacks the column 'total'"]),
        ("b.csv", "3,a,1\n", 2, ["header"]),
        ("b.csv", "3,a,1\nid,city,total\n4,b,1\n", 2, ["line 1", "--skip-rows"]),
        ("b.csv", "id,city,total,\n3,a,1,\n4,b,1,lost\n", 2, ["line 3", "as the header does"]),
        ("b.csv", "id,city,total,vat\n3,a,1,2\n", 2, ["'vat'", "--ignore-extra-columns"]),
        ("b.json", '{"id": 3}\n' * 200 + '{"id": 4, "vat": 1}', 2, ["line 201", "vat"]),
        ("b.parquet", parquet([{"id": 3, "city": "a"}]), 2, ["lacks the column 'total'"]),
        ("b.parquet", b"PAR1 and no more", 2, ["b.parquet"]),
        ("b.xlsx", b"PK", 2, ["--format"]),
        ("b.csv", None, 3, ["b.csv"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_one_bad_file_leaves_the_table_as_it_was(table, save, name, content, code, named):
    before, good = contents(table), save("a.csv", CSV)
    message = refusal(code, "load", table, good, good.with_name(name) if content is None else save(name, content))
    assert [part for part in named if part not in message] == [], message
    assert contents(table) == before


def test_a_load_that_fails_creates_no_table(path, save):
    file = save("a.csv", "id,zip\n" + "".join(f"{n},1\n" for n in range(200_000)) + "0,N1 9GU\n")
    assert "--create" in refusal(3, "load", path, file)
    assert "line 200002" in refusal(2, "load", path, file, "--create", "-o", "memory=1mb")
    declared = ["load", path, save("b.csv", "id,zip\n1,0150\n"), "--create", "--columns", "id INT, zip STRING"]
    assert "would have created the table and loaded 1 row" in cli(*declared, "--dry-run")
    assert contents(path) == {}
    cli(*declared)
    assert "another --primary-key" in refusal(4, *declared, "--primary-key", "id")
    assert rows(path) == [{"id": 1, "zip": "0150"}]


def test_new_columns_follow_the_values_and_say_where_they_cannot(path, save):
    text = (
        "Report;;;;\nday;at;slashed;total;zip\n8 Jan 2024;09.01.2024 12:30;1/2/2024;1.5;0150\n2024年2月3日;;;n/a;0151\n"
    )
    code, _, warnings = finish("load", path, save("a.csv", text), "--create")
    assert (code, re.findall(r"column '(\w+)' is a STRING, since it holds '(.*?)'", warnings)) == (
        0,
        [("slashed", "1/2/2024"), ("total", "n/a")],
    )
    assert (
        cli("scan", path, "-c", "day,at,zip")
        == "day,at,zip\n2024-01-08,2024-01-09 12:30:00.000000,0150\n2024-02-03,,0151\n"
    )


@pytest.mark.parametrize("java", ["2.1"], indirect=True)
def test_java_reads_a_table_that_load_created(java, tmp_path):
    table = Location(tmp_path, Spec("id BIGINT, city STRING, total DOUBLE", "id"))
    cli("load", table.path, "-", "-f", "csv", "--create", "--primary-key", "id", given=CSV.encode())
    assert java.scan(table) == [[1, "Oslo", 1.5], [2, ROWS[1]["city"], None]]


@pytest.mark.parametrize("form", ["parquet", "json", "csv"])
def test_what_scan_prints_loads_unchanged_in_any_time_zone(path, save, form):
    moment = datetime(2024, 1, 8, 12, 30, 1, 123456)
    columns = {
        "b": pa.array([b"\x00\xff", None]),
        "day": pa.array([date(2024, 1, 8), None]),
        "at": pa.array([moment, None], pa.timestamp("ns")),
        "instant": pa.array([moment.replace(tzinfo=UTC), None], pa.timestamp("us", "UTC")),
        "x": pa.array([0.1, float("-inf")]),
        "money": pa.array([Decimal("1234567890123456789.01"), None]),
    } | ({} if form == "csv" else {"nested": pa.array([{"a": [1, None]}, None])})
    source, copy = pa.table(columns), path.with_name("copy")
    cli("load", path, save("a.parquet", parquet(source)), "--create", env={"TZ": "Asia/Shanghai"})
    cli("load", copy, save("empty.parquet", parquet(source.slice(0, 0))), "--create")
    printed = raw("scan", path, "-f", form, env={"TZ": "America/Lima"})
    cli("load", copy, "-", "-f", form, given=printed, env={"TZ": "Europe/Oslo"})
    assert pa.ipc.open_stream(raw("scan", copy, "-f", "arrow")).read_all().to_pylist() == source.to_pylist()
    assert "2024-01-08 12:30:01.123456  2024-01-08" in cli("scan", copy, "-f", "table")


def test_overwrite(path, save):
    cli("load", path, save("a.csv", "p,v\n1,a\n2,b\n"), "--create", "--partition", "p")
    overwrite, before = ["load", path, save("b.csv", "p,v\n2,c\n"), "--overwrite"], contents(path)
    assert "would have loaded 1 row in the place" in cli(*overwrite, "--dry-run")
    assert "no rows" in refusal(2, "load", path, "-", "-f", "csv", "--overwrite")
    assert contents(path) == before
    cli(*overwrite)
    assert cli("scan", path) == "p,v\n1,a\n2,c\n"


def test_some_columns_update_a_row(path, save):
    cli("load", path, save("a.csv", CSV), "--create", "--primary-key", "id", "-o", "merge-engine=partial-update")
    cli("load", path, save("b.csv", "total,id\n7,1\n"), "--only", "id,total")
    assert records("scan", path)[0] == {"id": 1, "city": "Oslo", "total": 7}
    assert "did you mean 'total'" in refusal(2, "load", path, save("b.csv", ""), "--only", "id,totl")


def test_an_interrupted_load_leaves_nothing(table, save):
    file = save("a.csv", "id,city,total\n" + "".join(f"{n},x,1\n" for n in range(100_000)))
    before = contents(table)
    with start("load", table, *[file] * 5000, "-o", "memory=4mb") as process:
        while process.poll() is None and not any(table.rglob("data-*")):
            time.sleep(0.01)
        os.kill(process.pid, signal.SIGINT)
        assert process.wait() == 130
    assert contents(table) == before


def test_a_metastore_learns_of_a_load_and_not_of_a_dry_run(path, save, maxcompute):
    options = [f"--option={key}={value}" for key, value in maxcompute.options.items()]
    cli("load", path, save("a.csv", "v,dt\n1,a\n"), "--create", "--partition", "dt", *options)
    cli("load", path, save("b.csv", "v,dt\n1,b\n"), "--dry-run", *options)
    cli("load", path, save("c.csv", "v,dt\n1,c\n"), *options)
    assert list(maxcompute.tables["t"].partitions) == [("a",), ("c",)]
