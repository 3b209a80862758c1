"""The bloom filters and bitmap indexes that Java Paimon writes."""

import pytest

from forebay import Code
from support import history, layout
from support.conditions import Conditions
from support.datatypes import columns_of, parse, zoned
from support.host import KEYED, fails
from support.peers import insert
from support.tables import Spec, assert_same

NEWEST = pytest.mark.parametrize("java", ["2.1"], indirect=True)
TYPES = ["TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "STRING", "CHAR(3)", "DATE", "TIME(3)"]
TIMESTAMPS = ["TIMESTAMP(3)", "TIMESTAMP(6)", "TIMESTAMP(9)", zoned(6)]
LATER_TYPES = {"bloom-filter": [*TIMESTAMPS, "BYTES"], "bitmap": [*TIMESTAMPS, "BOOLEAN"]}
PLACES = {"embedded": "1 mb", "beside": "1 b"}


def indexed(kind, names, place, **options):
    sizes = {f"file-index.{kind}.{name}.{key}": value for name in names for key, value in options.items()}
    return {f"file-index.{kind}.columns": ",".join(names), "file-index.in-manifest-threshold": PLACES[place], **sizes}


@pytest.mark.parametrize(
    ("java", "kind", "place", "settings"),
    [
        ("0.9", "bloom-filter", "beside", {"items": 200}),
        ("0.9", "bitmap", "embedded", {}),
        ("2.1", "bloom-filter", "embedded", {"items": 200}),
        ("2.1", "bitmap", "beside", {"version": 1}),
        ("2.1", "bitmap", "embedded", {"version": 2, "index-block-size": "64 b"}),
    ],
    indirect=["java"],
)
def test_an_index_loses_no_row_of_any_type(java, kind, place, settings, ours, create):
    spec = Spec(columns_of(TYPES + (LATER_TYPES[kind] if java.version != "0.9" else [])))
    table = create(spec.with_options(indexed(kind, spec.names, place, **settings)))
    rng = history.seeded(kind, place)
    rows = [[type_.random(rng) for type_ in spec.types.values()] for _ in range(60)]
    rows = [row for row in rows if all(map(history.is_ordered, row))]
    insert(java, table, rows[::2], rows[1::2])
    file = layout.live_entries(table)[0]["_FILE"]
    assert file["_EMBEDDED_FILE_INDEX"] if place == "embedded" else file["_EXTRA_FILES"]

    for index, name in enumerate(spec.names):
        for value in {row[index] for row in rows} - {None, float("inf"), float("-inf")}:
            assert_same(ours.scan(table, where=[(name, "=", value)]), [row for row in rows if row[index] == value])
    names = [name for name, type_ in spec.types.items() if type_ not in (parse("FLOAT"), parse("DOUBLE"))]
    exact = Spec(", ".join(f"{name} {spec.types[name].sql}" for name in names))
    projected = [spec.project(row, names) for row in rows]
    conditions = Conditions(exact, projected, rng)
    for condition in (conditions.random() for _ in range(100)):
        found = exact.rows(ours.open(table).scan().select(names).where(condition.sql).read())
        assert_same(found, filter(condition.holds, projected), condition.sql)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", ["bloom-filter", "bitmap"])
def test_a_file_that_its_index_rules_out_is_not_opened(kind, place, java, ours, create):
    settings = {"items": 100, "fpp": 0.001} if kind == "bloom-filter" else {}
    table = create(Spec("n INT, s STRING", options=indexed(kind, ["n", "s"], place, **settings)))
    insert(java, table, [[1, "a"], [9, "z"]])
    for file in layout.data_files(table):
        if file.suffix != ".index":
            file.unlink()
    assert ours.open(table).scan().where("n = 5 OR s IN ('b', 'c')").read_all().num_rows == 0
    for options, condition in (({}, "n = 5 OR s = 'z'"), ({"file-index.read.enabled": False}, "n = 5")):
        with fails(Code.NOT_FOUND):
            ours.open(table, options).scan().where(condition).read_all()


@NEWEST
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", ["bloom-filter", "bitmap"])
@pytest.mark.parametrize("keys", [3, 9000], ids=["merged", "keys-first"])
def test_an_index_never_brings_an_old_version_back(keys, kind, place, java, ours, create):
    settings = {"items": 100} if kind == "bloom-filter" else {}
    table = create(KEYED.with_options({**indexed(kind, ["v"], place, **settings), "write-only": True}))
    old, new = ([[k, (1, middle, 20)[k % 3]] for k in range(keys)] for middle in (10, 11))
    insert(java, table, old, new)
    assert ours.scan(table, where=[("v", "=", 10)]) == []
    assert_same(ours.scan(table, where=[("v", "=", 11)]), new[1::3])


@NEWEST
@pytest.mark.parametrize("kind", ["bloom-filter", "bitmap"])
def test_an_index_follows_its_column_through_schema_changes(kind, java, ours, create):
    table = create(Spec("a INT, b INT, c INT", options=indexed(kind, ["a", "b", "c"], "beside")))
    insert(java, table, [[-1, 2, 3], [7, 8, 9]])
    java.alter(table, {"action": "remove_option", "name": f"file-index.{kind}.columns"})
    for old, new in (("a", "x"), ("b", "a")):
        java.alter(table, {"action": "rename", "column": old, "name": new})
    java.alter(
        table, *({"action": "retype", "column": name, "type": to} for name, to in (("x", "BIGINT"), ("c", "STRING")))
    )
    for condition in ("x = -1", "a = 2", "c = '3'"):
        assert ours.open(table).scan().where(condition).read_all().to_pylist() == [{"x": -1, "a": 2, "c": "3"}]
