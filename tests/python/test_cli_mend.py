"""The commands that check a table, tidy it, or take it back."""

import os
from pathlib import Path

import pytest

from support.command import cli, contents, finish, records, refusal
from support.host import KEYED, prepare
from support.peers import insert
from support.tables import Spec


@pytest.fixture
def table(create, ours):
    """Five snapshots of two partitions, of which the last is a compaction."""
    table = create(Spec("k INT, p INT", "k,p", "p", {"bucket": 1}))
    insert(ours, table, *([[k, 0], [k, 1]] for k in range(4)))
    ours.compact(table)
    return table


def snapshots(table):
    return [snapshot["snapshot_id"] for snapshot in records("snapshots", table.path)]


def rehearsed_and_run(table, *command):
    """Checks that a dry run changes nothing, and names the files that the real one then deletes."""
    before = contents(table.path)
    *listed, summary = cli(command[0], table.path, *command[1:], "--dry-run").splitlines()
    assert contents(table.path) == before
    report = cli(command[0], table.path, *command[1:])
    assert set(map(Path, listed)) == before.keys() - contents(table.path).keys()
    assert summary.startswith(f"Dry run: would have {report[0].lower()}{report[1:-2]}, deleting {len(listed)} file")
    assert "no fault" in cli("check", table.path, "--all")
    return report, listed


def test_expire(table):
    assert cli("expire", table.path) == cli("expire", table.path, "--keep", 1, "--older-than", "1h")
    assert snapshots(table) == [1, 2, 3, 4, 5]
    assert rehearsed_and_run(table, "expire", "--keep", 3, "--older-than", "0s")[0] == "Expired 2 snapshots.\n"
    _, deleted = rehearsed_and_run(table, "expire", "--keep", 1, "-o", "snapshot.expire.limit=1")
    assert sum("/data-" in path for path in deleted) == 8
    assert snapshots(table) == [5]


def test_tags(table):
    assert rehearsed_and_run(table, "tag", "old", "--snapshot", 2, "--retain", "7d") == ("Created tag 'old'.\n", [])
    assert "already has" in refusal(4, "tag", table.path, "old")
    rehearsed_and_run(table, "tag", "old", "--rename", "second")
    assert [(tag["tag_name"], tag["time_retained"]) for tag in records("tag", table.path)] == [("second", "PT168H")]
    cli("expire", table.path, "--keep", 1)
    assert cli("scan", table.path, "--tag", "second", "--count") == "4\n"
    assert sum("/data-" in path for path in rehearsed_and_run(table, "tag", "second", "--delete")[1]) == 4
    assert "no tag" in refusal(3, "tag", table.path, "second", "--delete", "--dry-run")


def test_rollback(table):
    cli("tag", table.path, "first", "--snapshot", 1)
    cli("tag", table.path, "last")
    assert f"{table.path}/tag/tag-last" in rehearsed_and_run(table, "rollback", "--snapshot", 3)[1]
    assert snapshots(table) == [1, 2, 3]
    cli("expire", table.path, "--keep", 1)
    rehearsed_and_run(table, "rollback", "--tag", "first")
    assert (snapshots(table), cli("scan", table.path)) == ([1], "k,p\n0,0\n0,1\n")
    refusal(2, "rollback", table.path)


def test_compact(table, ours):
    insert(ours, table, [[9, 0], [9, 1]])
    assert rehearsed_and_run(table, "compact", "--where", "p = 1")[0] == "Compacted 2 files into 1 file.\n"
    assert [file["partition"] for file in records("files", table.path)] == ["{0}", "{0}", "{1}"]
    assert "only partition columns" in refusal(2, "compact", table.path, "--where", "k = 1")


def test_remove_orphans(create, ours):
    table = create(KEYED)
    prepare(ours.open(table).writer("crashed"), table, 1, [[1, 1]])
    (orphan,) = table.path.rglob("data-*")
    insert(ours, table, [[2, 2]])
    assert cli("remove-orphans", table.path) == "Removed 0 orphans.\n"
    for path in table.path.rglob("*"):
        os.utime(path, (0, 0))
    assert rehearsed_and_run(table, "remove-orphans") == ("Removed 1 orphan.\n", [str(orphan)])


def test_a_damaged_table_is_found_out_and_mended(table):
    lost, torn = (Path(file["file_path"]) for file in records("files", table.path))
    lost.unlink()
    torn.write_bytes(bytes(torn.stat().st_size))
    code, out, errors = finish("check", table.path)
    assert code == 9
    assert [str(path) in line for path, line in zip((lost, torn), out.decode().splitlines(), strict=True)] == [True] * 2
    assert "2 missing or damaged" in errors
    assert "1 missing or damaged" in refusal(9, "check", table.path, "--quick")

    assert "no fault" in cli("check", table.path, "--snapshot", 4)
    (table.path / "snapshot" / "snapshot-5").write_text("{")
    cli("rollback", table.path, "--snapshot", 4)
    assert "no fault" in cli("check", table.path, "--all")
    assert cli("scan", table.path, "--count") == "8\n"


def test_a_table_on_oss(oss):
    env = {"FOREBAY_OPTIONS": "\n".join(f"{key}={value}" for key, value in oss.options.items())}
    url, objects = "oss://lake/w/db.db/t", oss.buckets["lake"].objects
    for rows in (b"k,v\n1,a\n", b"k,v\n1,b\n"):
        cli("load", url, "-", "--format", "csv", "--create", "--primary-key", "k", given=rows, env=env)
    cli("compact", url, env=env)
    assert [table["path"] for table in records("ls", "oss://lake/w", env=env)] == [url]
    assert not any(oss.options["fs.oss.accessKeySecret"].encode() in blob.data for blob in objects.values())

    before = set(objects)
    *listed, _ = cli("expire", url, "--keep", 1, "--dry-run", env=env).splitlines()
    assert set(objects) == before
    cli("expire", url, "--keep", 1, env=env)
    assert {f"oss://lake/{key}" for key in before - set(objects)} == set(listed)
    assert "no fault" in cli("check", url, env=env)
    assert cli("scan", url, env=env) == "k,v\n1,b\n"
    refusal(8, "scan", url, "-o", "fs.oss.accessKeySecret=wrong", env=env)
