"""The commands that look at a table."""

import io
import json
import os
import pty
import re
import select

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

from support.command import cli, on_terminal, raw, records, refusal, start
from support.host import LOOKUP
from support.peers import insert
from support.programs import read_terminal
from support.tables import Spec

ORDERS = Spec("id BIGINT, city STRING", "id", options={"bucket": 1})
COMMANDS = "ls describe snapshots files scan follow create load compact expire tag rollback remove-orphans check try"


@pytest.fixture
def orders(create, ours):
    table = create(ORDERS)
    insert(ours, table, [[1, "Oslo"], [2, "Lima"], [30, None]], [[2, "杭州"]])
    return table


@pytest.fixture
def large(create, ours):
    table = create(Spec("n BIGINT"))
    handle = ours.open(table)
    writer = handle.writer("job")
    writer.write(pa.table({"n": pa.array(range(300_000))}))
    handle.committer("job").commit(1, [writer.prepare(1)])
    return table


def test_each_command_has_help_with_examples():
    listed = re.findall(r"^  ([a-z-]+)  +[A-Z]", cli("--help"), re.MULTILINE)
    assert listed == [*COMMANDS.split(), "help"]
    for command in COMMANDS.split():
        assert f"Examples:\n  forebay {command} " in cli(command, "--help")


def test_ls(orders, create):
    create(ORDERS, "u")
    rows = [{"database": "db", "table": name, "path": f"{orders.warehouse}/db.db/{name}"} for name in "tu"]
    assert records("ls", orders.warehouse) == records("ls", f"{orders.warehouse}/db.db/") == rows
    assert cli("ls", cwd=orders.warehouse) == "database,table,path\ndb,t,./db.db/t\ndb,u,./db.db/u\n"
    assert "holds no database" in refusal(3, "ls", orders.warehouse / "typo")
    assert "it is a table" in refusal(3, "ls", orders.path)


def test_a_terminal_gets_aligned_columns_and_a_pipe_csv(orders, ours):
    assert cli("scan", orders.path) == "id,city\n1,Oslo\n2,杭州\n30,\n"
    insert(ours, orders, [[400, "a\n\x1b[2J"]])
    assert on_terminal("scan", orders.path, "--columns", "city, id").splitlines() == [
        "city           id",
        "Oslo            1",
        "杭州            2",
        "NULL           30",
        r"a\n\u{1b}[2J  400",
    ]
    assert on_terminal("scan", orders.path, "--format", "parquet") == ""


def test_conditions_limits_and_time_travel(orders):
    cli("tag", orders.path, "first", "--snapshot", 1)
    moment = records("snapshots", orders.path)[0]["commit_time"]
    for when in (["--snapshot", 1], ["--tag", "first"], ["--as-of", moment], ["-o", "scan.snapshot-id=1"]):
        assert records("scan", orders.path, "-w", "id > 1", "-w", "id < 3", "-c", "city", *when) == [{"city": "Lima"}]
    assert len(records("scan", orders.path, "--limit", 2)) == 2
    assert cli("scan", f"file://{orders.path}/", "--count", "--where", "city IS NOT NULL") == "2\n"
    assert cli("scan", ".", "--count", cwd=orders.path) == "3\n"
    assert records("scan", f"{orders.path}$options") == [{"key": "bucket", "value": "1"}]


@pytest.mark.parametrize("where", ["id > 0", "id < 0"])
def test_other_programs_read_each_format(orders, ours, tmp_path, where):
    expected = ours.open(orders).scan().where(where).read_all().to_pylist()
    scan = ["scan", orders.path, "--where", where]
    assert pyarrow.parquet.read_table(io.BytesIO(raw(*scan, "-f", "parquet"))).to_pylist() == expected
    assert pa.ipc.open_stream(raw(*scan, "-f", "arrow")).read_all().to_pylist() == expected
    assert records(*scan) == expected
    assert cli(*scan).splitlines()[0] == "id,city"
    for name, read in [("out.parquet", pyarrow.parquet.read_table), ("out.ARROW", pyarrow.feather.read_table)]:
        assert cli(*scan, "--output", tmp_path / name) == ""
        assert read(tmp_path / name).to_pylist() == expected


def test_an_output_file_is_replaced_only_by_a_whole_one(orders, tmp_path):
    out = tmp_path / "out" / "rows.csv"
    out.parent.mkdir()
    out.write_text("earlier")
    next(orders.path.rglob("data-*")).write_bytes(b"damaged")
    assert "is corrupt" in refusal(9, "scan", orders.path, "--output", out)
    assert [path.read_text() for path in out.parent.iterdir()] == ["earlier"]


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(large):
    for form in ("csv", "json", "table", "arrow"):
        with start("scan", large.path, "--format", form) as process:
            process.stdout.read(1)
            process.stdout.close()
            assert (process.stderr.read(), process.wait()) == (b"", 0)
    with open("/dev/full", "wb") as full:
        for command in (["scan", "-f", "csv"], ["scan", "-f", "parquet"], ["scan", "-f", "arrow"], ["describe"]):
            assert "No space left" in refusal(7, *command, large.path, stdout=full)


def test_long_work_shows_a_bar_on_a_terminal(large):
    reader, terminal = pty.openpty()
    with start("scan", large.path, stderr=terminal, env={"TERM": "xterm"}) as process:
        os.close(terminal)
        # The scan lasts as long as nothing reads its output.
        assert select.select([reader], [], [], 60)[0]
        assert process.stdout.read().count(b"\n") == 300_001
    assert re.search(r"Scanning \[.*\] \d+%", read_terminal(reader))


@pytest.mark.parametrize(
    ("code", "arguments", "named"),
    [
        (2, ["--columns", "cty"], "did you mean 'city'"),
        (2, ["--where", "id >"], "malformed"),
        (2, ["--snapshot", 1, "--tag", "x"], "cannot be used with"),
        (2, ["--as-of", "noon"], "'noon' is no timestamp"),
        (2, ["-o", "memory"], "KEY=VALUE"),
        (2, ["-o", "threads=many"], "'threads'"),
        (2, ["--output", "rows.txt"], "--format"),
        (2, ["--options-file", "missing.conf"], "missing.conf"),
        (3, ["--snapshot", 9], "snapshot 9"),
        (3, ["--tag", "x"], "no tag 'x'"),
        (3, ["--output", "missing/rows.csv"], "missing/rows.csv"),
        (5, ["-o", "csv.escape-character=!"], "csv.escape-character"),
    ],
)
def test_a_refusal_names_its_cause(orders, code, arguments, named):
    assert named in refusal(code, "scan", orders.path, *arguments, cwd=orders.warehouse)


def test_options_come_from_a_file_the_environment_and_the_line(orders, tmp_path):
    file = tmp_path / "options"
    file.write_bytes(b"\xef\xbb\xbf# Old rows.\r\n\r\n'scan.snapshot-id' = '1',\r\nmemory = 64 mb\r\n")

    def city(*arguments, **variables):
        return records("scan", orders.path, "-w", "id = 2", *arguments, env=variables)[0]["city"]

    assert city("--options-file", file) == city(FOREBAY_OPTIONS_FILE=file) == "Lima"
    assert city(FOREBAY_OPTIONS_FILE=file, FOREBAY_OPTIONS="threads=1\nscan.snapshot-id=2") == "杭州"
    assert city("-o", "scan.snapshot-id=1", FOREBAY_OPTIONS="scan.snapshot-id=2") == "Lima"
    file.write_text("threads=1\ns3.secret-key: hunter2==\n")
    message = refusal(2, "scan", orders.path, "--options-file", file)
    assert "line 2" in message
    assert "hunter2" not in message


def test_snapshots_and_files(orders):
    snapshots = records("snapshots", orders.path)
    assert [(s["snapshot_id"], s["commit_kind"], s["delta_record_count"]) for s in snapshots] == [
        (1, "APPEND", 3),
        (2, "APPEND", 1),
    ]
    stored = {str(path): path.stat().st_size for path in orders.path.rglob("data-*")}
    assert {file["file_path"]: file["file_size_in_bytes"] for file in records("files", orders.path)} == stored
    (first,) = records("files", orders.path, "--snapshot", 1, "--columns", "*")
    assert (first["min_key"], first["max_key"]) == ("[1]", "[30]")


def test_describe_shows_health(create, ours):
    table = create(
        Spec("k INT, city STRING", "k,city", options={"bucket": 4, "bucket-key": "city", "write-only": True})
    )
    assert "0 files" in cli("describe", table.path)
    insert(ours, table, *([[k, "Oslo"]] for k in range(12)))
    health = json.loads(cli("describe", table.path, "--json"))["health"]
    size = sum(path.stat().st_size for path in table.path.rglob("data-*"))
    assert health["levels"] == {"0": {"files": 12, "rows": 12, "bytes": size}}
    assert (health["small_files"], health["most_sorted_runs"]["value"], health["skew"]["value"]) == (12, 12, 4)
    assert cli("describe", table.path).count("(!)") == 3

    cli("compact", table.path)
    cli("tag", table.path, "tidy")
    shown = " ".join(cli("describe", table.path).split())
    assert shown.count("(!)") == 1
    for part in ("k INT NOT NULL primary key", "bucket-key city", "tags tidy", "level 5 1 file, 12 rows", "4.00 times"):
        assert part in shown
    assert "level 0 3 files" in " ".join(cli("describe", table.path, "--snapshot", 3).split())


def test_follow_prints_changes_as_they_come(create, ours):
    table = create(ORDERS.with_options(LOOKUP))
    insert(ours, table, [[1, "Oslo"]])
    with start("follow", table.path) as process:
        try:
            assert [process.stdout.readline() for _ in range(2)] == [b"_ROW_KIND,id,city\n", b"+I,1,Oslo\n"]
            insert(ours, table, [[1, "Lima"]])
            assert [process.stdout.readline() for _ in range(2)] == [b"-U,1,Oslo\n", b"+U,1,Lima\n"]
        finally:
            process.kill()


def test_a_consumer_goes_on_where_it_stopped(orders, ours):
    follow = ["follow", orders.path, "--until-idle", 0, "--columns", "id"]
    assert records(*follow, "--new") == []
    assert records(*follow, "--from", 2) == [{"_ROW_KIND": "+I", "id": 2}]
    assert len(records(*follow, "--consumer", "c")) == 3
    insert(ours, orders, [[4, "Rome"]])
    with open("/dev/full", "wb") as full:
        refusal(7, *follow, "--consumer", "c", "--format", "json", stdout=full)
    assert records(*follow, "--consumer", "c") == [{"_ROW_KIND": "+I", "id": 4}]
    assert records(*follow, "--consumer", "c") == []
    assert "c at snapshot 4" in cli("describe", orders.path)
