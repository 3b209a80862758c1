"""ORC and Avro files, formats by level, and data outside the table, against Java Paimon."""

from contextlib import closing

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import forebay
from forebay import Code
from support import history, layout
from support.conditions import Conditions
from support.datatypes import DEEPLY_NESTED, NESTED, SCALARS, SECOND, columns_of, parse, zoned
from support.history import Case, with_each_java
from support.host import APPEND, KEYED, LOOKUP, fails
from support.peers import commit, insert, keep_last
from support.tables import Location, Spec, assert_same, edge_rows

AVRO, ORC = {"file.format": "avro"}, {"file.format": "orc"}
NEWEST = pytest.mark.parametrize("java", ["2.1"], indirect=True)
COLUMNS = "v STRING, dt STRING, k BIGINT, n INT"
DAYS = {"dt": ["20240108", "20240109"]}
BY_LEVEL = {"file.format.per.level": "0:avro,4:orc", "file.compression.per.level": "0:deflate,5:snappy"}
ALL_TYPES = SCALARS + NESTED + DEEPLY_NESTED
AVRO_TYPES = [sql for sql in ALL_TYPES if not any(f"TIMESTAMP({digits})" in sql for digits in (7, 8, 9))]
NO_MAPS = [sql for sql in AVRO_TYPES if "MAP" not in sql and "MULTISET" not in sql]

CASES = [
    Case("avro-keyed", Spec(COLUMNS, "dt,k", "dt", {"bucket": 2, **AVRO, **LOOKUP}), domains=DAYS),
    Case("avro-append", Spec(COLUMNS, options=AVRO), "WwOwWe"),
    Case("avro-types", Spec(f"k INT, {columns_of(NO_MAPS)}", "k", options={"bucket": 1, **AVRO}), "WwCwc", keys=12),
    Case("orc-keyed", Spec(COLUMNS, "dt,k", "dt", {**ORC, **LOOKUP}), domains=DAYS),
    Case("orc-append", Spec(COLUMNS, options={**ORC, "file.compression": "lzo"}), "WwOwWe"),
    Case("by-level", Spec(COLUMNS, "k", options={"bucket": 1, **BY_LEVEL, **LOOKUP}), "WwWwCwWcE"),
]


@with_each_java(CASES)
def test_we_take_turns_with_java(case, java, ours, tmp_path):
    history.run(case, tmp_path, history.seeded(case.name, java.name).sample([ours, java], 2), [java, ours], java)


def test_edge_values_cross_both_ways_in_avro(java, ours, create):
    spec = Spec(columns_of(AVRO_TYPES), options=AVRO)
    mine, theirs, rows = create(spec, "mine"), create(spec, "theirs"), edge_rows(spec)
    insert(ours, mine, rows)
    insert(java, theirs, rows)
    assert_same(ours.scan(mine), rows)
    assert_same(ours.scan(theirs), rows)
    # Java's reader gives a map's entries the order of a hash table.
    assert_same(java.scan(mine), java.scan(theirs))
    assert layout.data_files(mine)[0].suffix == ".avro"


def test_edge_values_in_orc_read_as_java_reads_them(java, ours, create):
    """Java's own ORC files lose the last second before 1970, and days before 1582."""
    table = create(Spec(columns_of(ALL_TYPES), options=ORC))
    insert(java, table, edge_rows(table.spec))
    assert_same(ours.scan(table), java.scan(table))


@NEWEST
@pytest.mark.parametrize("codec", ["zstd", "zlib", "snappy", "lz4", "lzo", "none"])
def test_filters_jump_through_the_stripes_and_strides_of_orc(codec, java, ours, create):
    types = ["BOOLEAN", "TINYINT", "BIGINT", "DOUBLE", "DECIMAL(19, 4)", "STRING", "BYTES", "DATE", "TIMESTAMP(6)"]
    small = {"orc.row.index.stride": 1000, "orc.compress.size": 1024}
    small |= {"orc.stripe.row.count": 4000, "orc.rows.between.memory.checks": 100, "write.batch-size": 100}
    columns = f"k INT, few STRING, {columns_of(types)}, list ARRAY<INT>, pairs MAP<STRING, ROW<a INT>>"
    table = create(Spec(columns, options={**ORC, **small, "file.compression": codec}))
    rng, others = history.seeded(codec), list(table.spec.types.values())[2:]
    pool = [[None if rng.random() < 0.1 else type_.ordinary(rng) for type_ in others] for _ in range(97)]
    rows = [[k, f"word{k // 1500}", *rng.choice(pool)] for k in range(6500)]
    insert(java, table, rows)

    assert ours.scan(table) == rows
    scan = ours.open(table).scan
    for keys in ([999, 1000], [3001], [5, 2999, 6499], [1200, 3999, 4000]):
        assert table.spec.rows(scan().where(f"k IN ({str(keys)[1:-1]})").read()) == [rows[k] for k in keys]
    assert ours.scan(table, where=[("few", "=", "word2")]) == rows[3000:4500]
    conditions = Conditions(Spec(f"k INT, few STRING, {columns_of(types)}"), rows, rng)
    for condition in (conditions.random() for _ in range(8)):
        found = scan().select(["k"]).where(condition.sql).read_all()["k"].to_pylist()
        assert found == [row[0] for row in rows if condition.holds(row)], condition.sql


@pytest.mark.parametrize("codec", ["zstd", "snappy", "deflate", "bzip2", "null"])
def test_avro_codecs_cross_both_ways(codec, java, ours, create):
    table = create(APPEND.with_options({**AVRO, "file.compression": codec}))
    rows = [[k, k % 7] for k in range(200)]
    insert(ours, table, rows[:100])
    with layout.data_files(table)[0].open("rb") as file:
        assert fastavro.reader(file).codec == codec.replace("zstd", "zstandard")
    insert(java, table, rows[100:])
    assert ours.scan(table) == java.scan(table) == rows


def test_a_selection_passes_over_the_blocks_of_a_large_avro_file(ours, create):
    table = create(Spec("k INT, v STRING", options=AVRO))
    rows = [[k, f"{k:040}"] for k in range(20_000)]
    insert(ours, table, rows)
    found = ours.open(table).scan().where("k IN (0, 9000, 19999)").read()
    assert table.spec.rows(found) == [rows[0], rows[9000], rows[19999]]


def test_each_level_gets_its_format_and_codec(ours, create):
    changelog = {"changelog-file.format": "parquet", "changelog-file.compression": "zstd"}
    table = create(KEYED.with_options({**BY_LEVEL, "changelog-producer": "input", **changelog}))
    insert(ours, table, [[1, 10]])
    (written,), (changes,) = layout.data_files(table), table.path.glob("bucket-0/changelog-*")
    with written.open("rb") as file:
        assert fastavro.reader(file).codec == "deflate"
    assert changes.suffix == ".parquet"
    ours.compact(table)
    (entry,) = layout.live_entries(table)
    compacted = pq.read_metadata(table.path / "bucket-0" / entry["_FILE"]["_FILE_NAME"])
    assert compacted.row_group(0).column(0).compression == "SNAPPY"


@pytest.mark.parametrize(
    ("columns", "options", "code", "named"),
    [
        ("t TIMESTAMP(9)", AVRO, Code.INVALID, "TIMESTAMP(9)"),
        ("a-b INT", AVRO, Code.INVALID, "a-b"),
        ("a INT", {**AVRO, "file.compression": "xz"}, Code.UNSUPPORTED, "xz"),
        ("a INT", {"file.format.per.level": "avro"}, Code.INVALID, "file.format.per.level"),
    ],
)
def test_files_that_cannot_be_written_are_refused_at_creation(columns, options, code, named, create):
    with fails(code, named):
        create(Spec(columns, options=options))


@pytest.mark.parametrize("java", ["0.9"], indirect=True)
def test_orc_manifests_are_read_and_never_written(java, ours, tmp_path):
    options = {"manifest.format": "orc", "deletion-vectors.enabled": True, "file-index.bloom-filter.columns": "v"}
    table = Location(tmp_path, Spec(COLUMNS, "dt,k", "dt", options))
    java.create(table)
    insert(java, table, [["a", dt, k, k] for dt in "xy" for k in range(2000)], [["b", "x", 1, None]])
    commit(java, table, [("-D", ["a", "y", 2, 2])])

    assert_same(ours.scan(table), java.scan(table))
    assert ours.scan(table, where=[("dt", "=", "x"), ("k", "=", 1)]) == [["b", "x", 1, None]]
    before = layout.all_files(table)
    for attempt in (lambda: insert(ours, table, [["c", "x", 1, 1]]), lambda: ours.compact(table)):
        with fails(Code.UNSUPPORTED, "manifest.format"):
            attempt()
    assert layout.all_files(table) == before


@pytest.mark.parametrize("options", [AVRO, ORC, {**ORC, "orc.timestamp-ltz.legacy.type": False}], ids=str)
@NEWEST
def test_timestamps_do_not_shift_with_the_writers_time_zone(options, java, jvm, ours, create):
    digits = (3, 6) if options == AVRO else (3, 6, 9)
    types = [sql for precision in digits for sql in (f"TIMESTAMP({precision})", zoned(precision))]
    table = create(Spec(columns_of(types), options=options))
    # Winter, a summer in which China moved its clocks, and before 1970.
    moments = [seconds * SECOND + 123_456_789 for seconds in (1_767_268_800, 583_750_000, -86_400 * 400)]
    rows = [[moment - moment % parse(sql).step for sql in types] for moment in moments]
    insert(jvm(java.version, "Asia/Shanghai"), table, rows)
    assert ours.scan(table) == rows
    for name, value in zip(table.spec.names, rows[0], strict=True):
        assert ours.scan(table, where=[(name, ">=", value)]) == rows[:1]


def test_timestamps_that_paimon_0_6_stored_as_plain_integers_are_not_pruned(ours, create):
    table = create(Spec("a TIMESTAMP(3), b TIMESTAMP(6)"))
    rows = [[5 * SECOND, 5 * SECOND]]
    insert(ours, table, rows)
    pq.write_table(pa.table({"a": [5_000], "b": [5_000_000]}), layout.data_files(table)[0], write_page_index=True)
    for name in "ab":
        assert ours.scan(table, where=[(name, ">", 4 * SECOND)]) == rows


@NEWEST
@pytest.mark.parametrize("wide", [False, True], ids=["32-bit", "64-bit"])
def test_javas_deletion_vectors_hide_rows_of_orc(wide, java, ours, create):
    table = create(KEYED.with_options({**ORC, "deletion-vectors.enabled": True, "deletion-vectors.bitmap64": wide}))
    insert(java, table, [[k, k] for k in range(70_000)])
    gone = {*range(10, 300), 65_535, 65_536, 69_999}
    commit(java, table, [("-D", [k, k]) for k in gone])
    assert layout.snapshots(table)[-1]["indexManifest"]
    assert ours.open(table).scan().read_all()["k"].to_pylist() == [k for k in range(70_000) if k not in gone]
    assert ours.open(table).scan().limit(15).read_all().num_rows == 15


@NEWEST
@pytest.mark.parametrize("options", [AVRO, ORC], ids=["avro", "orc"])
def test_a_damaged_file_gives_an_error_that_names_it(options, java, ours, create):
    spec = Spec("k INT, s STRING, l ARRAY<DECIMAL(20, 2)>, t TIMESTAMP(3)", options=options)
    table = create(spec.with_options({"file.compression": "null" if options == AVRO else "none"}))
    insert(java, table, [[k, f"s{k % 3}", ["1.50"] * (k % 3), k * SECOND] for k in range(20)])
    (file,), handle = layout.data_files(table), ours.open(table)
    intact, messages = file.read_bytes(), []
    for end in range(0, len(intact), 7):
        file.write_bytes(intact[:end])
        with fails(Code.CORRUPT, file.name):
            handle.scan().read_all()
    # Neither format has checksums, so some changes just give other values.
    for at in range(len(intact)):
        file.write_bytes(intact[:at] + bytes([intact[at] ^ 0xB5]) + intact[at + 1 :])
        try:
            handle.scan().where("k > 3").read_all().validate(full=True)
        except forebay.Error as error:
            messages.append(error.message)
    assert messages
    assert all(file.name in message for message in messages)


@NEWEST
@pytest.mark.parametrize("strategy", ["round-robin", "entropy-inject", "weight-robin", "specific-fs"])
def test_data_outside_the_table_is_shared_with_java_and_cleaned_up(strategy, java, ours, create, tmp_path):
    outside = tmp_path / "outside"
    options = {
        "data-file.external-paths": f"file://{outside}/a,FILE://{outside}/b",
        "data-file.external-paths.strategy": strategy,
        "data-file.external-paths.weights": "3,1",
        "data-file.external-paths.specific-fs": "file",
    }
    table = create(Spec("dt STRING, k INT, v INT", "dt,k", "dt", {"bucket": 2, **LOOKUP, **options}))
    for turn, writer in enumerate([ours, java, ours, java, ours]):
        rows = [[dt, k, turn] for dt in ("x", "a b/c") for k in range(6)]
        insert(writer, table, rows)
        assert_same(ours.scan(table), rows)
        assert_same(java.scan(table), rows)
    with closing(java.follow(table, {"scan.snapshot-id": 1})) as feed:
        assert sum(len(changes) for _, changes in feed.drain()) == 12 + 4 * 24

    def stored():
        return {path.name for path in outside.rglob("*") if path.is_file() and not path.name.startswith(".")}

    assert not layout.data_files(table)
    ours.compact(table)
    ours.expire(table, keep_last(1))
    assert stored() == {name for name in layout.needed_files(table) if name.startswith(("data-", "changelog-"))}
    assert_same(java.scan(table), rows)
    (outside / "a" / "not-ours").touch()
    ours.catalog(table).drop_table(table.database, table.name)
    assert stored() == {"not-ours"}
