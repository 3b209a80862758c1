"""Tags, branches, rollback, partitions, rescaling and orphans: what each deletes, and what it must never."""

import datetime
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from forebay import Code, Error
from support import layout
from support.audit import audit
from support.host import APPEND, KEYED, LAYERED, LOOKUP, VECTORS, fails, prepare
from support.peers import commit, drained, insert, keep_last
from support.tables import Spec, assert_same, inserts

NOW = {"older-than": "0 ms"}
NEWEST = pytest.mark.parametrize("java", ["2.1"], indirect=True)


def replace_rows(ours, table, rows):
    ours.truncate(table)
    insert(ours, table, rows)


@pytest.fixture
def referenced(ours, create):
    """A table whose first rows only a tag holds, and whose second only a branch."""
    table = create(KEYED)
    for n, name in enumerate(["kept", "forked"]):
        replace_rows(ours, table, [[n, n]])
        ours.open(table).create_tag(name)
    ours.create_branch(table, "b", "forked")
    ours.delete_tag(table, "forked")
    ours.open(table).create_tag("spare")
    replace_rows(ours, table, [[2, 2]])
    ours.open(table).reset_consumer("c", 7)
    (table.path / "bucket-0" / "data-orphan.parquet").touch()
    return table


def tags_manifest(table):
    return table.path / "manifest" / layout.data_manifests(table, layout.snapshots(table)[1])[-1]


REFERENCES = {
    "tag": lambda table: table.path / "tag" / "tag-kept",
    "manifest": tags_manifest,
    "branch": lambda table: table.path / "branch" / "branch-b" / "snapshot" / "snapshot-4",
    "branch-tag": lambda table: table.path / "branch" / "branch-b" / "tag" / "tag-forked",
    "consumer": lambda table: table.path / "consumer" / "consumer-c",
}


@pytest.mark.parametrize("broken", REFERENCES)
def test_nothing_is_deleted_while_a_reference_cannot_be_read(broken, referenced, ours):
    table, path = referenced, REFERENCES[broken](referenced)
    content, files = path.read_bytes(), layout.all_files(table)
    path.write_bytes(content[: len(content) // 2])
    for upkeep in (lambda handle: handle.expire(keep_last(1)), lambda handle: handle.remove_orphans(NOW)):
        with fails(Code.CORRUPT, path.name):
            upkeep(ours.open(table))
        assert layout.all_files(table) == files

    path.write_bytes(content)
    assert ours.expire(table, keep_last(1)) == 5
    assert len(ours.open(table).remove_orphans(NOW)) == 1
    assert ours.scan(table, {"scan.tag-name": "kept"}) == [[0, 0]]
    assert ours.scan(table.on_branch("b")) == [[1, 1]]
    layout.assert_no_stray_files(table)


def test_a_commit_stands_and_expires_nothing_while_a_tag_cannot_be_read(referenced, ours):
    (referenced.path / "tag" / "tag-kept").write_text("{")
    handle = ours.open(referenced, keep_last(1))
    handle.committer("u").commit(1, [prepare(handle.writer("u"), referenced, 1, [[3, 3]])])
    assert layout.snapshot_ids(referenced) == [*range(1, 8)]


def test_the_last_reference_takes_its_files_along(referenced, ours):
    table = referenced
    ours.expire(table, keep_last(1))
    ours.open(table).remove_orphans(NOW)
    for delete, name, left in (
        (ours.delete_tag, "spare", 3),
        (ours.delete_tag, "kept", 2),
        (ours.delete_branch, "b", 1),
    ):
        delete(table, name)
        assert len(layout.data_files(table)) == left
        layout.assert_no_stray_files(table)


def test_names_are_listed_and_those_that_are_wrong_are_refused(referenced, ours):
    handle = ours.open(referenced)
    assert (handle.tags(), handle.branches(), handle.consumers()) == (["kept", "spare"], ["b"], ["c"])
    for code, call, *arguments in [
        (Code.EXISTS, handle.create_tag, "kept"),
        (Code.EXISTS, handle.rename_tag, "spare", "kept"),
        (Code.EXISTS, handle.create_branch, "b"),
        (Code.INVALID, handle.create_tag, "a/b"),
        (Code.INVALID, handle.create_branch, "main"),
        (Code.INVALID, handle.delete_branch, "main"),
        (Code.NOT_FOUND, handle.create_tag, "new", {"snapshot": 99}),
        (Code.NOT_FOUND, handle.create_branch, "new", {"tag": "none"}),
        (Code.NOT_FOUND, handle.delete_tag, "none"),
        (Code.NOT_FOUND, handle.fast_forward, "none"),
        (Code.NOT_FOUND, handle.rollback, 99),
        (Code.NOT_FOUND, handle.reset_consumer, "c", 99),
        (Code.NOT_FOUND, handle.delete_consumer, "none"),
    ]:
        with fails(code):
            call(*arguments)
    assert (handle.tags(), handle.branches(), handle.consumers()) == (["kept", "spare"], ["b"], ["c"])


def test_a_tag_made_while_snapshots_expire_is_whole_or_refused(ours, create):
    table = create(KEYED.with_options(keep_last(1)))
    insert(ours, table, [[0, 0]])
    handle, made = ours.open(table), []

    def earliest():
        return min(int(path.name.removeprefix("snapshot-")) for path in table.path.glob("snapshot/snapshot-*"))

    def churn():
        for n in range(40):
            replace_rows(ours, table, [[n, n]])

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        while not churning.done() or not made:
            try:
                handle.create_tag("t", {"snapshot": earliest()})
            except Error as error:
                if error.code != Code.NOT_FOUND:
                    raise
                continue
            time.sleep(0.005)
            made.append(ours.scan(table, {"scan.tag-name": "t"}))
            handle.delete_tag("t")
        churning.result()
    assert all(len(rows) <= 1 for rows in made)


def test_either_engine_expires_the_others_passing_tags(java, ours, create):
    table = create(APPEND)
    insert(ours, table, [[1, 1]])
    for name, millis in (("brief", 1), ("long", 10**7)):
        ours.open(table).create_tag(f"our-{name}", {"time-retained": millis})
    time.sleep(0.01)
    insert(java, table, [[2, 2]])
    for name, millis in (("brief", 1), ("long", 10**7)):
        java.call("create_passing_tag", table, name=f"java-{name}", millis=millis)
    time.sleep(0.01)
    assert ours.open(table).expire_tags() == ["java-brief"]
    assert ours.open(table).tags() == ["our-long", "java-long"]


def test_we_go_on_from_javas_fast_forward(java, ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 1]], [[2, 2]], [[3, 3]])
    ours.create_tag(table, "two", 2)
    ours.create_branch(table, "b", "two")
    insert(ours, table.on_branch("b"), [[4, 4]])
    java.fast_forward(table, "b")
    insert(ours, table, [[5, 5]])
    ours.compact(table)
    ours.expire(table, keep_last(1))
    assert layout.snapshot_ids(table) == [5]
    assert java.scan(table) == [[n, n] for n in (1, 2, 4, 5)]
    assert_same(java.scan(table.on_branch("b")), [[n, n] for n in (1, 2, 4)])


def test_a_branch_has_a_schema_of_its_own(java, ours, create):
    table = create(KEYED)
    ours.create_branch(table, "b")
    ours.alter(table.on_branch("b"), {"action": "rename", "column": "v", "name": "w"})
    ours.alter(table, {"action": "drop", "column": "v"})
    handle = ours.open(table, {"branch": "b"})
    writer = handle.writer("u")
    writer.write(Spec("k INT, w INT").batch([[1, 10]]))
    handle.committer("u").commit(1, [writer.prepare(1)])
    assert ours.scan(table) == []
    ours.fast_forward(table, "b")
    assert ours.open(table).scan().read_all().to_pylist() == [{"k": 1, "w": 10}]
    assert java.scan(table) == [[1, 10]]


def test_open_handles_see_the_new_snapshot_under_a_reused_id(ours, create):
    table = create(KEYED.with_options(LOOKUP))
    handle = ours.open(table)
    scan, writer, committer, feed = handle.scan(), handle.writer("u"), handle.committer("u"), ours.follow(table)
    for n in (1, 2):
        committer.commit(n, [prepare(writer, table, n, [[1, n]])])
    handle.reset_consumer("c", 5)
    assert (table.spec.rows(scan.read()), drained(feed)[-1]) == ([[1, 2]], ("+U", [1, 2]))

    handle.rollback(2)
    committer.commit(3, [prepare(writer, table, 3, [[1, 3]])])
    assert (layout.snapshot_ids(table)[-1], table.spec.rows(scan.read())) == (4, [[1, 3]])
    assert drained(ours.follow(table, {"consumer-id": "c"})) == [("-U", [1, 1]), ("+U", [1, 3])]
    with fails(Code.CONFLICT, "rolled back"):
        feed.drain()


@NEWEST
def test_files_that_java_restored_from_a_tag_are_kept(java, ours, create):
    table = create(KEYED.with_options({"bucket": -1}))
    insert(ours, table, [[1, 1]])
    ours.create_tag(table, "first", 1)
    replace_rows(ours, table, [[2, 2]])
    ours.create_tag(table, "second", 3)
    java.call("restore", table, name="first")
    with fails(Code.CONFLICT, "restored"):
        ours.delete_tag(table, "first")
    ours.expire(table, keep_last(1))
    assert ours.scan(table) == [[1, 1]]

    replace_rows(ours, table, [[3, 3]])
    ours.expire(table, keep_last(1))
    assert ours.scan(table, {"scan.tag-name": "first"}) == [[1, 1]]
    layout.assert_no_stray_files(table)


def day(age: int, form: str = "%Y-%m-%d") -> str:
    return (datetime.datetime.now().astimezone() - datetime.timedelta(age)).strftime(form)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("%Y-%m-%d", {}),
        ("%Y%m%d", {"partition.timestamp-formatter": "yyyyMMdd"}),
        ("%Y%m%d", {"partition.timestamp-formatter": "yyyyMMdd H", "partition.timestamp-pattern": "$dt $h"}),
    ],
    ids=str,
)
def test_partitions_expire_by_their_values_and_others_are_kept(form, options, java, ours, create):
    table = create(Spec("dt STRING, h INT, k INT", "dt,h,k", "dt,h", options))
    kept = [[day(1, form), 3, 1], ["latest", 3, 1], [day(9, form) + "0", 3, 1]]
    insert(ours, table, [[day(9, form), 3, 1], *kept])
    expiry = {"partition.expiration-time": "5 d"}
    with fails(Code.INVALID, "strict"):
        ours.open(table).expire_partitions({**expiry, "partition.timestamp-format.strict": True})
    assert ours.open(table).expire_partitions(expiry) == [f"dt={day(9, form)}/h=3"]
    assert ours.open(table).expire_partitions({**expiry, "partition.expiration-strategy": "update-time"}) == []
    assert_same(java.scan(table), kept)


def test_commits_expire_partitions_and_then_their_directories(ours, create):
    expiry = {"partition.expiration-time": "5 d", "partition.expiration-check-interval": "0 s"}
    table = create(
        Spec("dt STRING, k INT", "", "dt", {**expiry, **keep_last(1), "snapshot.clean-empty-directories": True})
    )
    insert(ours, table, [[day(9), 1], [day(1), 1]], [[day(1), 2]])
    assert_same(ours.scan(table), [[day(1), 1], [day(1), 2]])
    assert [path.name for path in table.path.glob("dt=*")] == [f"dt={day(1)}"]


def test_dropping_partitions_takes_only_a_condition_on_them(ours, create):
    table = create(Spec("p INT, v INT", "", "p"))
    insert(ours, table, [[p, 0] for p in (None, 1, 2, 3)])
    with fails(Code.INVALID, "partition columns"):
        ours.open(table).drop_partitions("p = 1 AND v = 1")
    ours.open(table).drop_partitions("p <> 2")
    assert_same(ours.scan(table), [[None, 0], [2, 0]])


@pytest.mark.parametrize("options", [{}, LOOKUP, VECTORS, {"changelog-producer": "full-compaction"}], ids=str)
def test_both_engines_go_on_summing_after_a_rescale(options, java, ours, create):
    sums = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
    table = create(Spec("p INT, k INT, v INT", "p,k", "p", {"bucket": 2, **sums, **LAYERED, **options}))
    ones = [[k % 2, k, 1] for k in range(40)]
    insert(ours, table, ones, ones)
    old, feed = ours.open(table), ours.follow(table, {"scan.mode": "latest"})
    ours.open(table).rescale(5, {"where": "p = 0"})
    assert ours.describe(table)["options"]["bucket"] == "2"
    ours.open(table).rescale(5)
    assert drained(feed) == []
    with fails(Code.CONFLICT, "bucket"):
        prepare(old.writer("u"), table, 1, ones)

    insert(java, table, ones)
    insert(ours, table, ones)
    for reader in (ours, java):
        assert_same(reader.scan(table), [[p, k, 4] for p, k, _ in ones])
    assert {entry["_TOTAL_BUCKETS"] for entry in layout.live_entries(table)} == {5}
    audit(java, table)


def test_orphans_are_old_files_that_nothing_refers_to(ours, create):
    table = create(Spec("p INT, k INT", "p,k", "p", LOOKUP))
    commit(ours, table, inserts([[1, 1]]))
    handle, needed = ours.open(table), set(layout.all_files(table))
    prepare(handle.writer("crashed"), table, 1, [[2, 2]])
    orphans = set(layout.all_files(table)) - needed
    (notes := table.path / "notes.txt").touch()
    for path in layout.all_files(table):
        os.utime(path, (0, 0))
    pending = prepare(handle.writer("u"), table, 1, [[3, 3]])

    files = set(layout.all_files(table))
    assert set(handle.remove_orphans({"dry-run": True})) == set(map(str, orphans)) != set()
    assert set(layout.all_files(table)) == files
    handle.remove_orphans()
    assert set(layout.all_files(table)) == files - orphans >= {notes}
    handle.committer("u").commit(1, [pending])
    assert ours.scan(table) == [[1, 1], [3, 3]]


@NEWEST
def test_the_sidecars_of_javas_manifests_stay_and_go_with_them(java, ours, create):
    table = create(Spec("p INT, k INT", "", "p", {"manifest.sidecar.enabled": True, "manifest.merge-min-count": 4}))
    insert(java, table, [[1, 1]], [[2, 2]])
    assert layout.stored_files(table) > layout.needed_files(table)
    assert ours.open(table).remove_orphans(NOW) == []

    insert(ours, table, *([[3, k]] for k in range(4)))
    ours.expire(table, keep_last(1))
    assert java.scan(table, where=[("p", "=", 2)]) == [[2, 2]]
    layout.assert_no_stray_files(table)


def test_an_external_directory_is_searched_only_on_request(ours, create, tmp_path):
    external = {
        "data-file.external-paths": (tmp_path / "far").as_uri(),
        "data-file.external-paths.strategy": "round-robin",
    }
    one, other = (create(APPEND.with_options(external), name) for name in ("one", "other"))
    insert(ours, one, [[1, 1]])
    insert(ours, other, [[2, 2]])
    assert ours.open(one).remove_orphans(NOW) == []
    assert len(ours.open(one).remove_orphans({**NOW, "external-paths": True, "dry-run": True})) == 1
