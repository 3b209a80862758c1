"""`forebay_table_check` finds each missing or damaged file, and nothing else."""

import pytest

from forebay import Code
from support.host import LOOKUP, fails
from support.peers import insert, keep_last
from support.tables import Location, Spec

EVERY_KIND_OF_FILE = Spec("k INT, p INT, v STRING", "k,p", "p", {**LOOKUP, "deletion-vectors.enabled": True})


@pytest.fixture
def table(create, ours):
    table = create(EVERY_KIND_OF_FILE)
    insert(ours, table, [[k, k % 2, f"v{k}"] for k in range(2000)], [[1, 1, "new"]], [[2, 0, "new"]])
    return table


def referred_to(table):
    hints = ("LATEST", "EARLIEST", "schema-0", "snapshot-1")
    return sorted(path for path in table.path.rglob("*") if path.is_file() and path.name not in hints)


def test_every_file_is_missed_and_seen_to_be_cut_short(table, ours):
    handle, last = ours.open(table), max((table.path / "snapshot").glob("snapshot-*"))
    assert handle.check({"all": True}) == []
    files = referred_to(table)
    assert {"data", "changelog", "index", "manifest", "snapshot"} == {path.name.split("-")[0] for path in files}
    for path in files:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert [str(path) in fault for fault in handle.check({"all": True, "quick": True})] == [True], path
        path.unlink()
        if path != last:
            assert [str(path) in fault for fault in handle.check({"all": True})] == [True], path
        path.write_bytes(whole)


def test_damage_within_a_file_takes_a_full_check(table, ours):
    ours.scan(table)
    path = max(table.path.rglob("data-*"), key=lambda path: path.stat().st_size)
    path.write_bytes(path.read_bytes()[:4] + bytes(64) + path.read_bytes()[68:])
    assert ours.open(table).check({"quick": True}) == []
    assert [f"{path} is corrupt" in fault for fault in ours.open(table).check()] == [True]


def test_a_tag_of_an_expired_snapshot_is_sound(table, ours):
    handle = ours.open(table)
    handle.create_tag("old", {"snapshot": 2})
    handle.compact()
    handle.expire(keep_last(1))
    assert handle.check({"tag": "old"}) == handle.check({"all": True}) == []
    with fails(Code.NOT_FOUND, "snapshot-2"):
        handle.check({"snapshot": 2})
    handle.rollback(2)
    assert handle.check({"all": True}) == []


def test_a_table_of_javas_is_sound(java, ours, tmp_path):
    table = Location(tmp_path, EVERY_KIND_OF_FILE)
    java.create(table)
    insert(java, table, [[k, k % 2, "a"] for k in range(100)], [[1, 1, "b"]])
    assert ours.open(table).check({"all": True}) == []
