"""An engine's log and counters."""

import re
import threading

import forebay
from forebay import Code, Level
from support.files import Files
from support.host import APPEND, KEYED, LOOKUP, fails, prepare
from support.peers import ForebayPeer, insert, keep_last


def test_counters_follow_the_work(create):
    engine, table = forebay.Engine.new({"memory": "64 mb"}), create(KEYED.with_options(LOOKUP))
    handle = ForebayPeer(engine).open(table)
    writer = handle.writer("u")
    writer.write(table.spec.batch([[k, k] for k in range(1000)]))
    assert engine.counters()["memory_buffered_bytes"] >= 8000
    handle.committer("u").commit(1, [writer.prepare(1)])
    with fails(Code.INVALID):
        handle.committer("u").commit(1, [prepare(writer, table, 1, [[1, 2]])])
    assert handle.scan().read().read_all().num_rows == 1000

    counters = engine.counters()
    exact = {
        "memory_budget_bytes": 64 << 20,
        "memory_buffered_bytes": 0,
        "rows_written": 1001,
        "rows_read": 1000,
        "commits": 2,
        "commit_failures": 1,
        "compactions": 2,
        "compaction_backlog": 0,
        "compaction_backlog_bytes": 0,
        "request_failures": 0,
    }
    assert {name: counters[name] for name in exact} == exact
    stored = [path for path in table.path.rglob("*") if path.is_file() and path.parent.name != "schema"]
    assert counters["files_written"] >= len(stored)
    assert counters["bytes_written"] >= sum(path.stat().st_size for path in stored)
    assert counters["requests"] > counters["files_written"] + counters["files_read"]


def test_rows_of_plain_files_count_as_read(tmp_path):
    engine, files = forebay.Engine.new({}), Files(tmp_path, "csv", APPEND)
    files.insert(1, [[1, 1], [2, 2]])
    assert files.open(engine).scan().read().read_all().num_rows == engine.counters()["rows_read"] == 2


def test_the_page_names_every_counter():
    page = (forebay.ROOT / "docs" / "monitoring.md").read_text()
    named = [name for line in page.splitlines() for name in re.findall(r"`([a-z_]+)`(?=.*\|.*\|)", line)]
    assert sorted(named) == sorted(forebay.Engine.new().counters())


def test_the_log_arrives_on_the_calling_thread_until_it_is_turned_off(create):
    engine, table, lines = forebay.Engine.new(), create(KEYED.with_options(LOOKUP)), []
    engine.set_log(Level.DEBUG, lambda *line: lines.append((*line, threading.get_ident(), engine.counters())))
    insert(ForebayPeer(engine), table, [[1, 10]])
    assert [line[0] for line in lines] == [Level.DEBUG, Level.DEBUG, Level.INFO, Level.INFO]
    for line, words in zip(lines, ["flushing", "compacted", "snapshot 1", "snapshot 2"], strict=True):
        assert words in line[1]
        assert str(table.path) in line[1]
        assert line[2] == threading.get_ident()

    insert(ForebayPeer(), table, [[1, 11]])
    job = ForebayPeer(engine).open_job(table)
    engine.close()
    job.write([("+I", [1, 12])])
    job.commit()
    assert len(lines) == 4


def test_a_failure_that_no_call_reports_is_logged(create):
    engine, table, lines = forebay.Engine.new(), create(KEYED.with_options(keep_last(1))), []
    engine.set_log(Level.WARN, lambda *line: lines.append(line))
    (table.path / "tag").mkdir()
    (table.path / "tag" / "tag-broken").write_text("{")
    insert(ForebayPeer(engine), table, [[1, 10]], [[2, 20]])
    assert {level for level, _ in lines} == {Level.WARN}
    assert all("expiry" in message and "tag-broken" in message for _, message in lines)
    assert engine.counters()["upkeep_failures"] == len(lines)
