"""Fine points of the merge engines, changelogs and deletion vectors, and faults that others have shipped there."""

import json
import struct
import time
import zlib

import fastavro
import pytest

from forebay import Code
from support import history, layout
from support.host import APPEND, KEYED, LAYERED, LOOKUP, VECTORS, fails, prepare
from support.peers import commit, drained, insert
from support.tables import Location, Spec, assert_same

SUM = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
FILLER = [[k, 0] for k in range(100, 1100)]
"""Makes a run that is too large to be merged with a small one."""
FEW = [("k", "<", 100)]


def test_recovery_from_a_crash_between_the_two_snapshots_shows_the_new_row(java, ours, create):
    table = create(KEYED.with_options(VECTORS))
    insert(ours, table, [[1, 10], *FILLER])
    message = prepare(ours.open(table).writer("u"), table, 1, [[1, 20]])
    ours.open(table).committer("u").commit(1, [message])
    (table.path / "snapshot" / "snapshot-4").unlink()
    (table.path / "snapshot" / "LATEST").write_text("3")

    assert ours.open(table).committer("u").commit(1, [message]).applied
    assert ours.scan(table, where=FEW) == java.scan(table, where=FEW) == [[1, 20]]


@pytest.mark.parametrize("wide", [False, True], ids=["32-bit", "64-bit"])
def test_a_limit_and_a_count_leave_out_deleted_rows(wide, ours, create):
    options = {**VECTORS, **LAYERED, "deletion-vectors.bitmap64": wide, "target-file-row-num": 3}
    table = create(KEYED.with_options(options))
    insert(ours, table, [[k, k] for k in range(6)])
    commit(ours, table, [("-D", [0, 0]), ("-D", [1, 1])])
    assert [entry["_FILE"]["_ROW_COUNT"] for entry in layout.live_entries(table)] == [3, 3]
    assert len(ours.open(table).scan().limit(3).read_all()) == 3
    assert len(ours.open(table).scan().select([]).read_all()) == 4


def test_a_deleted_row_that_comes_back_unchanged_is_announced(java, ours, create):
    table = create(KEYED.with_options({**LOOKUP, **VECTORS, **LAYERED, "changelog-producer.row-deduplicate": True}))
    insert(ours, table, [[1, 10], *FILLER])
    commit(ours, table, [("-D", [1, 10])], [("+I", [1, 10])], [("+I", [1, 10])])
    for reader in (ours, java):
        changes = drained(reader.follow(table, {"scan.snapshot-id": 1}))
        assert [kind for kind, row in changes if row[0] == 1] == ["+I", "-D", "+I"]


def test_sums_under_lookup_are_the_plain_sums_over_several_jobs(java, ours, tmp_path):
    table, rng = Location(tmp_path, KEYED.with_options({**SUM, **LOOKUP, **LAYERED})), history.seeded("sums")
    java.create(table)
    insert(java, table, FILLER)
    sums: dict[int, int] = {}
    for peer in (java, java, ours, java, ours, java):
        rows = [[rng.randrange(60), rng.randrange(100)] for _ in range(40)]
        insert(peer, table, rows[:30], rows[30:])
        for k, v in rows:
            sums[k] = sums.get(k, 0) + v
        assert_same(ours.scan(table, where=FEW), map(list, sums.items()))
    assert len(set(layout.levels(table))) > 1
    assert_same(java.scan(table, where=FEW), map(list, sums.items()))


@pytest.mark.parametrize("options", [{"merge-engine": "first-row"}, VECTORS], ids=str)
def test_rows_are_visible_once_committed_where_scans_skip_level_0(options, java, ours, create):
    table = create(KEYED.with_options(options))
    insert(ours, table, [[1, 10]], [[2, 20]])
    for reader in (ours, java):
        assert_same(reader.scan(table), [[1, 10], [2, 20]])


def test_a_sum_that_outgrows_its_type_is_an_error_that_a_wider_type_ends(ours, create):
    table = create(KEYED.with_options(SUM))
    insert(ours, table, [[1, 2**31 - 1]], [[1, 1]])
    with fails(Code.INVALID, "'v'", "INT", "wider"):
        ours.scan(table)
    ours.alter(table, {"action": "retype", "column": "v", "type": "BIGINT"})
    assert ours.open(table).scan().read_all().to_pylist() == [{"k": 1, "v": 2**31}]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"merge-engine": "partial-update"}, "ignore-delete"),
        ({"merge-engine": "first-row"}, "ignore-delete"),
        ({**SUM, "fields.v.aggregate-function": "max"}, "fields.v.ignore-retract"),
        ({**SUM, "fields.v.aggregate-function": "product"}, "factor of 0"),
    ],
    ids=str,
)
def test_a_retraction_that_could_never_be_merged_is_refused_at_once(options, named, ours, create):
    table = create(KEYED.with_options(options))
    insert(ours, table, [[1, 10]])
    with fails(Code.INVALID, named):
        commit(ours, table, [("-D", [1, 0])])
    assert ours.scan(table) == [[1, 10]]


def test_some_columns_of_a_partial_update_table_are_merged_as_in_whole_rows(ours, create):
    groups = {"fields.g.sequence-group": "a", "fields.h.sequence-group": "b", "fields.b.aggregate-function": "sum"}
    options = {"bucket": 1, "write-only": True, "merge-engine": "partial-update", **groups}
    spec = Spec("a INT, g INT, k INT, b INT, h INT, c INT", "k", options=options)
    table, rng = (
        create(spec.with_options({"partial-update.remove-record-on-sequence-group": "h"})),
        history.seeded("some"),
    )

    def change():
        row = [rng.randrange(30) if name == "k" else rng.choice([None, 1, 2, 3]) for name in spec.names]
        return rng.choice(["+I", "+I", "-U", "-D"]), row

    commit(ours, table, *([change() for _ in range(30)] for _ in range(4)))
    rows = ours.scan(table)
    for index, name in enumerate(spec.names):
        assert_same(spec.rows(ours.open(table).scan().select([name]).read()), ([row[index]] for row in rows), name)
        assert_same(ours.scan(table, where=[(name, "=", 2)]), (row for row in rows if row[index] == 2), name)


@pytest.mark.parametrize("function", ["rbm32", "rbm64"])
def test_bitmaps_are_united_in_the_form_that_java_reads(function, java, ours, create):
    options = {"bucket": 1, "write-only": True, "merge-engine": "aggregation", "fields.v.aggregate-function": function}
    table, rng = create(Spec("k INT, v BYTES", "k", options=options)), history.seeded(function)
    top = 2**32 if function == "rbm32" else 2**63

    def values(key):
        # The counts fill each size of node in a 64-bit bitmap's tree, and each kind of container.
        spread = [block << 16 for block in rng.sample(range(256), [0, 1, 3, 12, 70][key])]
        return spread + [[], [], [rng.randrange(top) for _ in range(9)], [*range(5000)], [*range(0, 20000, 3)]][key]

    sets: list[set[int]] = [set() for _ in range(5)]
    for compacts in (False, True):
        for _ in range(2):
            new = [values(key) for key in range(5)]
            insert(ours, table, [[key, java.call("bitmap", function=function, values=new[key])] for key in range(5)])
            sets = [old | set(more) for old, more in zip(sets, new, strict=True)]
        # Java then unites what we have united with more.
        for key, stored in ours.scan(table) + (java.scan(table) if compacts else []):
            assert java.call("bitmap", function=function, values=sorted(sets[key]), stored=stored), key
        ours.compact(table)
    with fails(Code.INVALID, "'v'", "Bitmap"):
        insert(ours, table, [[1, "0102"]])


def mark_deleted(table, data_file, positions):
    """Gives the latest snapshot a deletion vector, as a DELETE in Spark does in an append table."""
    bitmap = struct.pack(f"<IIHHI{len(positions)}H", 12346, 1, 0, len(positions) - 1, 16, *positions)
    body = struct.pack(">I", 1581511376) + bitmap
    index = b"\1" + struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))
    (table.path / "index").mkdir()
    (table.path / "index" / "index-0").write_bytes(index)

    def record(name, **types):
        return {"type": "record", "name": name, "fields": [{"name": key, "type": of} for key, of in types.items()]}

    ranges = ["null", {"type": "array", "items": ["null", record("range", f0="string", f1="int", f2="int")]}]
    fields = {
        "_VERSION": ("int", 1),
        "_KIND": ("int", 0),
        "_PARTITION": ("bytes", bytes(12)),
        "_BUCKET": ("int", 0),
        "_INDEX_TYPE": ("string", "DELETION_VECTORS"),
        "_FILE_NAME": ("string", "index-0"),
        "_FILE_SIZE": ("long", len(index)),
        "_ROW_COUNT": ("long", 1),
        "_DELETIONS_VECTORS_RANGES": (ranges, [{"f0": data_file, "f1": 1, "f2": len(body)}]),
    }
    with (table.path / "manifest" / "index-manifest-0").open("wb") as file:
        schema = record("record", **{name: type_ for name, (type_, _) in fields.items()})
        fastavro.writer(file, schema, [{name: value for name, (_, value) in fields.items()}])
    latest = layout.snapshots(table)[-1] | {"indexManifest": "index-manifest-0", "forebay": None}
    (table.path / "snapshot" / f"snapshot-{latest['id']}").write_text(json.dumps(latest))


@pytest.mark.parametrize("java", ["2.1"], indirect=True)
@pytest.mark.parametrize("buckets", [{}, {"bucket": 1, "bucket-key": "k"}], ids=str)
def test_compacting_an_append_table_brings_no_deleted_row_back(buckets, java, ours, create):
    table = create(APPEND.with_options({**VECTORS, **buckets}))
    insert(ours, table, [[k, 0] for k in range(4)])
    mark_deleted(table, layout.data_files(table)[0].name, [1, 2])
    assert ours.scan(table) == java.scan(table) == [[0, 0], [3, 0]]

    insert(ours, table, *([[k, 0]] for k in range(4, 12)))
    ours.compact(table)
    assert len(layout.live_entries(table)) == 1
    for reader in (ours, java):
        assert_same(reader.scan(table), [[k, 0] for k in (0, *range(3, 12))])


def test_compacting_an_append_table_keeps_a_row_that_was_committed_meanwhile(java, ours, create):
    table = create(APPEND.with_options({"compaction.min.file-num": 4}))
    handle = ours.open(table)
    writer, committer = handle.writer("u"), handle.committer("u")
    for n in range(3):
        committer.commit(n, [prepare(writer, table, n, [[n, n]])])
    writer.write(table.spec.batch([[3, 3]]))
    message = writer.prepare(3, wait_compaction=True)
    insert(java, table, [[4, 4]])
    committer.commit(3, [message])
    assert (layout.snapshots(table)[-1]["commitKind"], len(layout.live_entries(table))) == ("COMPACT", 2)
    for reader in (ours, java):
        assert_same(reader.scan(table), [[n, n] for n in range(5)])


@pytest.mark.parametrize(
    ("type_", "per_second"), [("INT", 1), ("BIGINT", 1), ("BIGINT", 1000), ("TIMESTAMP(3)", 10**9)]
)
@pytest.mark.parametrize("java", ["2.1"], indirect=True)
def test_compaction_drops_the_rows_whose_time_has_passed(type_, per_second, java, ours, tmp_path):
    options = {"bucket": 1, "write-only": True, "record-level.expire-time": "1 d", "record-level.time-field": "t"}
    new, old = (int(time.time() - age) * per_second for age in (3600, 2 * 86400))
    for peer in (ours, java):
        table = Location(tmp_path, Spec(f"k INT, t {type_}", "k", options=options), peer.name[:4])
        peer.create(table)
        insert(peer, table, [[1, old], [2, new], [3, None], [4, old]], [[4, new], [5, old]])
        assert len(ours.scan(table)) == 5
        peer.compact(table)
        assert_same(ours.scan(table), [[2, new], [3, None], [4, new]], peer.name)


def test_a_full_compaction_drops_such_rows_from_a_file_that_it_would_leave_alone(ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 1000], [2, None]])
    ours.compact(table)
    ours.open(table).compact({"record-level.expire-time": "1 d", "record-level.time-field": "v"})
    assert ours.scan(table) == [[2, None]]


@pytest.mark.parametrize(
    ("option", "value", "levels"),
    [
        ("compaction.force-up-level-0", False, [0, 0]),
        ("compaction.force-up-level-0", True, [4, 5]),
        ("compaction.total-size-threshold", "1 mb", [5]),
        ("compaction.incremental-size-threshold", "1 b", [5]),
        ("compaction.optimization-interval", "1 h", [5]),
    ],
)
def test_options_call_for_compaction_before_the_trigger(option, value, levels, ours, create):
    handle = ours.open(table := create(KEYED.with_options({option: value})))
    writer, committer = handle.writer("u"), handle.committer("u")
    for checkpoint, rows in enumerate([FILLER, [[100, 1]]]):
        writer.write(table.spec.batch(rows))
        committer.commit(checkpoint, [writer.prepare(checkpoint, wait_compaction=True)])
    assert layout.levels(table) == levels
