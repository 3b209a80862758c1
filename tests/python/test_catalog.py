import pyarrow as pa
import pytest

import forebay
from forebay import Code
from support.host import KEYED, fails
from support.peers import insert, keep_last
from support.tables import Location

COLUMNS = pa.schema([("dt", pa.string()), ("id", pa.int64()), ("content", pa.string())])


@pytest.fixture
def catalog(tmp_path):
    return forebay.Catalog.open(tmp_path, {"type": "PAIMON", "metastore": "filesystem"})


def test_the_default_database_exists_without_being_created(catalog):
    assert catalog.databases() == ["default"]
    assert catalog.tables("default") == []
    catalog.create_table("default", "t", COLUMNS)
    assert catalog.tables("default") == ["t"]


def test_databases_are_created_renamed_and_dropped(catalog):
    catalog.create_database("b")
    catalog.create_database("a")
    catalog.create_database("a", if_not_exists=True)
    assert sorted(catalog.databases()) == ["a", "b", "default"]
    with fails(Code.EXISTS, "a"):
        catalog.create_database("a")
    with fails(Code.EXISTS, "b"):
        catalog.rename_database("a", "b")

    catalog.create_table("a", "t", COLUMNS)
    catalog.rename_database("a", "c")
    catalog.drop_database("b")
    catalog.drop_database("b", if_exists=True)
    assert sorted(catalog.databases()) == ["c", "default"]
    assert catalog.tables("c") == ["t"]


def test_what_is_missing_is_named(catalog):
    for call in (
        lambda: catalog.tables("absent"),
        lambda: catalog.drop_database("absent"),
        lambda: catalog.rename_database("absent", "other"),
        lambda: catalog.create_table("absent", "t", COLUMNS),
        lambda: catalog.table("absent", "t"),
        lambda: catalog.table("default", "absent"),
        lambda: catalog.drop_table("default", "absent"),
        lambda: catalog.rename_table("default", "absent", "default", "other"),
    ):
        with fails(Code.NOT_FOUND, "absent"):
            call()
    catalog.drop_table("default", "absent", if_exists=True)


def test_only_cascade_drops_a_database_with_tables(catalog, ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10]])
    with fails(Code.INVALID, "db"):
        catalog.drop_database("db")
    assert ours.scan(table) == [[1, 10]]
    catalog.drop_database("db", cascade=True)
    assert not table.path.parent.exists()


def test_creating_a_table_again_leaves_the_first(catalog, ours, create):
    table = create(KEYED, "orders")
    with fails(Code.EXISTS, "orders"):
        catalog.create_table("db", "orders", COLUMNS)
    catalog.create_table("db", "orders", COLUMNS, if_not_exists=True)
    assert ours.open(table).schema().names == ["k", "v"]


def test_a_renamed_table_keeps_its_rows(catalog, ours, create):
    table, _ = create(KEYED), create(KEYED, "taken")
    insert(ours, table, [[1, 10]])
    with fails(Code.EXISTS, "taken"):
        catalog.rename_table("db", "t", "db", "taken")
    catalog.rename_table("db", "t", "default", "u")
    assert (catalog.tables("db"), catalog.tables("default")) == (["taken"], ["u"])
    assert ours.scan(Location(table.warehouse, KEYED, "u", "default")) == [[1, 10]]


def test_a_table_made_under_a_dropped_ones_name_shares_nothing_with_it(catalog, ours, create):
    table = create(KEYED)
    insert(ours, table, [[1, 10]])
    assert ours.scan(table) == [[1, 10]]
    catalog.drop_table("db", "t")
    assert not table.path.exists()

    catalog.create_table("db", "t", COLUMNS)
    with catalog.table("db", "t") as fresh:
        batch = pa.record_batch([["a"], [1], ["b"]], COLUMNS)
        writer = fresh.writer("u")
        writer.write(batch)
        fresh.committer("u").commit(0, [writer.prepare(0)])
        assert fresh.scan().read_all().to_pylist() == batch.to_pylist()


def test_the_handle_of_a_dropped_table_expires_nothing_of_the_next_one(catalog, ours, create):
    old = ours.open(create(KEYED))
    catalog.drop_table("db", "t")
    table = create(KEYED.with_options({"snapshot.num-retained.min": 100}))
    insert(ours, table, [[1, 10]])
    insert(ours, table, [[1, 11]])
    with fails(Code.NOT_FOUND, "dropped"):
        old.expire(keep_last(1))
    assert ours.scan(table, {"scan.snapshot-id": 1}) == [[1, 10]]


def test_keys_are_not_stored_as_options_and_become_not_null(catalog):
    catalog.create_table("default", "t", COLUMNS, {"primary-key": "dt,id", "partition": "dt", "owner": "lake team"})
    table = catalog.table("default", "t")
    schema = table.describe()
    assert (schema["primaryKeys"], schema["partitionKeys"]) == (["dt", "id"], ["dt"])
    assert [field["type"] for field in schema["fields"]] == ["STRING NOT NULL", "BIGINT NOT NULL", "STRING"]
    assert [field.nullable for field in table.schema()] == [False, False, True]
    assert schema["options"]["owner"] == "lake team"
    assert not {"primary-key", "partition"} & set(schema["options"])


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"primary-key": "absent"}, "absent"),
        ({"partition": "absent"}, "absent"),
        ({"primary-key": "id,id"}, "id"),
        ({"primary-key": "dt", "partition": "dt"}, "partition"),
        ({"primary-key": "id", "bucket": "many"}, "bucket"),
        ({"primary-key": "id", "bucket": 0}, "bucket"),
        ({"primary-key": "id", "bucket": 2, "bucket-key": "content"}, "content"),
        ({"bucket": 2}, "bucket-key"),
        ({"primary-key": "id", "changelog-producer": "sometimes"}, "changelog-producer"),
        ({"changelog-producer": "lookup"}, "changelog-producer"),
        ({"target-file-size": "large"}, "target-file-size"),
        ({"snapshot.num-retained.min": 5, "snapshot.num-retained.max": 2}, "snapshot.num-retained"),
    ],
    ids=str,
)
def test_an_invalid_definition_makes_no_table(catalog, options, named):
    with fails(Code.INVALID, named):
        catalog.create_table("default", "t", COLUMNS, options)
    assert catalog.tables("default") == []


@pytest.mark.parametrize("name", ["", "..", "a/b", "../outside"])
def test_a_name_that_is_no_single_directory_is_refused(catalog, name, tmp_path):
    with fails(Code.INVALID):
        catalog.create_database(name)
    with fails(Code.INVALID):
        catalog.create_table("default", name, COLUMNS)
    with fails(Code.INVALID):
        catalog.drop_table("default", name)
    assert [path for path in tmp_path.rglob("*") if path.name != "default.db"] == []


@pytest.mark.parametrize("name", ["_ROW_KIND", "_SEQUENCE_NUMBER", "_VALUE_KIND", "_KEY_id", "id"])
def test_a_reserved_or_repeated_column_name_is_refused(catalog, name):
    with fails(Code.INVALID, name):
        catalog.create_table("default", "t", COLUMNS.append(pa.field(name, pa.int8())), {"primary-key": "id"})


def test_a_missing_feature_is_refused_by_name(catalog):
    with fails(Code.UNSUPPORTED, "data-evolution.enabled"):
        catalog.create_table("default", "t", COLUMNS, {"data-evolution.enabled": True})


def test_a_catalog_needs_a_warehouse():
    with fails(Code.INVALID, "warehouse"):
        forebay.check(
            forebay.lib.forebay_catalog_open(
                forebay.ffi.NULL, *forebay.c_options({}), forebay.new("forebay_catalog **")
            )
        )


def test_a_mistyped_url_is_not_taken_for_a_relative_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for url, code, word in [
        ("oss:/bucket/wh", Code.INVALID, "oss://"),
        ("hdfs:/wh", Code.UNSUPPORTED, "hdfs"),
        ("file://data/wh", Code.INVALID, "file:///"),
    ]:
        with fails(code, word):
            forebay.Catalog.open(url)
    for number, url in enumerate([f"file://localhost{tmp_path}/a:b", f"file:{tmp_path}/a:b", "a:b", "./a:b/"]):
        forebay.Catalog.open(url).create_database(f"d{number}")
    assert forebay.Catalog.open(tmp_path / "a:b").databases() == ["d0", "d1", "d2", "d3", "default"]


def test_a_misspelt_engine_option_gets_a_suggestion():
    with fails(Code.INVALID, "thraeds", "threads"):
        forebay.Engine.new({"thraeds": 2})
    with fails(Code.INVALID, "memory"):
        forebay.Engine.new({"memory": "plenty"})
