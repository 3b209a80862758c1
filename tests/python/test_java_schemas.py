"""Schema changes. Random ones are judged by what Java alone makes of the same history on a table of its own."""

from dataclasses import replace

import pytest

from forebay import Change, Code
from support import history, layout
from support.datatypes import parse
from support.host import KEYED, LAYERED, LOOKUP, VECTORS, fails, prepare
from support.peers import commit, drained, insert, set_options
from support.tables import Location, Spec, assert_same, inserts

WIDER = {
    "SMALLINT": ["INT", "BIGINT"],
    "INT": ["BIGINT", "DOUBLE"],
    "FLOAT": ["DOUBLE"],
    "VARCHAR(4)": ["STRING"],
    "DECIMAL(5, 2)": ["DECIMAL(20, 4)"],
}
FLAT = "a INT, k INT, b VARCHAR(4), c FLOAT, d SMALLINT, e DECIMAL(5, 2)"
NESTED = (
    "a INT, k INT, r ROW<x INT, y VARCHAR(4), z ROW<u FLOAT, w INT>>, "
    "s ARRAY<ROW<x INT, y FLOAT>>, m MAP<INT, ROW<x SMALLINT, y INT>>"
)
BOTH, NEWEST = ("0.9", "2.1"), ("2.1",)
CASES = {
    "append": (Spec(FLAT, options={"bucket": 1, "bucket-key": "k"}), BOTH),
    "lookup": (Spec(FLAT, "k", options={"bucket": 1, **LOOKUP, **LAYERED}), BOTH),
    "partial-update": (Spec(FLAT, "k", options={"bucket": 2, "merge-engine": "partial-update"}), BOTH),
    "vectors": (Spec(FLAT, "k", options={"bucket": 1, **VECTORS, **LAYERED}), NEWEST),
    "nested": (Spec(NESTED, "k", options={"bucket": 1}), NEWEST),
    "nested-append": (Spec(NESTED, options={"bucket": 1, "bucket-key": "k"}), NEWEST),
}


def sql(type_) -> str:
    if isinstance(type_, str):
        return type_.removesuffix(" NOT NULL")
    if "fields" in type_:
        return f"ROW<{members(type_['fields'])}>"
    return (
        f"ARRAY<{sql(type_['element'])}>" if "element" in type_ else f"MAP<{sql(type_['key'])}, {sql(type_['value'])}>"
    )


def members(fields) -> str:
    return ", ".join(f"{field['name']} {sql(field['type'])}" for field in fields)


def rows_within(fields, path=""):
    """The table and each ROW in it, as a path and members."""
    yield path, fields
    for field in fields:
        type_, inner = field["type"], f"{path}{field['name']}."
        for part in ("element", "value"):
            if isinstance(type_, dict) and part in type_:
                type_, inner = type_[part], f"{inner}{part}."
        if isinstance(type_, dict):
            yield from rows_within(type_["fields"], inner)


def random_change(rng, fields):
    path, siblings = rng.choice(list(rows_within(fields)))
    names = [field["name"] for field in siblings]
    # Few names, so that one comes back for another column.
    name, field = rng.choice("abcdxy"), rng.choice([field for field in siblings if field["name"] != "k"])
    column, wider = path + field["name"], WIDER.get(str(field["type"]))
    choices = [{"action": "retype", "column": column, "type": rng.choice(wider)}] * 2 if wider else []
    if name not in names:
        choices.append({"action": "add", "column": path + name, "type": rng.choice(list(WIDER))})
        choices.append({"action": "rename", "column": column, "name": name})
    if len(names) > 2:
        choices.append({"action": "drop", "column": column})
    if not path and names[-1] != field["name"]:
        choices.append({"action": "move", "column": column, "after": rng.choice([None, names[-1]])})
    return rng.choice(choices or set_options({"note": name})) | ({"after": names[-1]} if column == names[0] else {})


def comparable(schema):
    kept = {key: schema[key] for key in ("fields", "highestFieldId", "primaryKeys")}
    return kept | {"options": {key: value for key, value in schema["options"].items() if key != "path"}}


@pytest.mark.parametrize(
    ("name", "java"), [(name, java) for name, (_, javas) in CASES.items() for java in javas], indirect=["java"]
)
def test_we_take_turns_with_java_at_changing_a_schema(name, java, ours, tmp_path):
    rng, table = history.seeded("schemas", name, java.name), Location(tmp_path, CASES[name][0])
    java.create(table)
    java.create(replace(table, name="oracle"))
    past = []
    for step in range(10):
        peer, oracle = rng.choice([ours, java]), replace(table, name="oracle")
        types = table.spec.types
        rows = [
            [k if name == "k" else type_.random(rng) for name, type_ in types.items()] for k in rng.sample(range(20), 6)
        ]
        for engine, location in ((peer, table), (java, oracle)):
            insert(engine, location, rows)
            if step % 4 == 3:
                engine.compact(location)
        past.append((table, layout.snapshot_ids(table)[-1], java.scan(oracle)))

        for _ in range(2):
            change = random_change(rng, java.describe(oracle)["fields"])
            rng.choice([ours, java]).alter(table, change)
            java.alter(oracle, change)
        schema = java.describe(oracle)
        assert comparable(java.describe(table)) == comparable(schema)
        table, oracle = (
            replace(at, spec=replace(at.spec, columns=members(schema["fields"]))) for at in (table, oracle)
        )
        expected = java.scan(oracle)
        for reader in (ours, java):
            assert_same(reader.scan(table), expected, f"{reader.name}'s scan at step {step}, seed {history.SEED}")
        for index, (column, type_) in enumerate(table.spec.types.items()):
            if type_ in (parse("BIGINT"), parse("INT"), parse("STRING")):
                where = (column, "=", value) if (value := expected[0][index]) is not None else (column, "IS NULL", None)
                matching = [row for row in expected if history.matches(table.spec, row, where)]
                assert_same(ours.scan(table, where=[where]), matching, f"rows where {where}")
    for then, snapshot, rows in past:
        assert_same(ours.scan(then, {"scan.snapshot-id": snapshot}), rows, f"snapshot {snapshot}")


def alter(ours, table, *changes):
    ours.catalog(table).alter_table(table.database, table.name, *changes)


def with_columns(table, columns):
    return replace(table, spec=replace(table.spec, columns=columns))


@pytest.mark.parametrize("nested", [False, True])
def test_columns_are_matched_by_id_and_not_by_name(nested, ours, create):
    columns, parent = ("k INT, r ROW<n INT, {} STRING>", ["r"]) if nested else ("k INT, n INT, {} STRING", [])
    table = create(Spec(columns.format("v"), "k", options={"bucket": 1}))

    def row(value):
        return [1, [2, value]] if nested else [1, 2, value]

    insert(ours, table, [row("x")])
    alter(ours, table, Change("rename_column", [*parent, "v"], "w"))
    table = with_columns(table, columns.format("w"))
    assert ours.scan(table) == [row("x")]
    alter(ours, table, Change("drop_column", [*parent, "w"]), Change("add_column", [*parent, "w"], "STRING"))
    assert ours.scan(table) == [row(None)]


def test_keys_and_options_follow_a_rename(java, ours, create):
    options = {"bucket": 2, "bucket-key": "k", "merge-engine": "partial-update", "fields.g.sequence-group": "n"}
    table = create(Spec("k INT, g INT, n INT", "k", options={**options, "fields.n.aggregate-function": "sum"}))
    insert(ours, table, [[1, 1, 10]])
    alter(ours, table, *(Change("rename_column", name, name * 2) for name in "kgn"))
    table = replace(table, spec=Spec("kk INT, gg INT, nn INT", "kk"))
    insert(java, table, [[1, 0, 5]])
    insert(ours, table, [[1, 2, 1]])
    assert ours.scan(table) == java.scan(table) == [[1, 2, 16]]


def test_the_column_that_rows_expire_by_follows_a_rename(ours, create):
    table = create(KEYED.with_options({"record-level.expire-time": "1 d", "record-level.time-field": "v"}))
    alter(ours, table, Change("rename_column", "v", "t"))
    assert ours.open(table).describe()["options"]["record-level.time-field"] == "t"


def test_a_job_that_began_before_a_change_loses_no_column(ours, create):
    table = create(KEYED.with_options(LOOKUP))
    old = ours.open(table)
    writer, committer = old.writer("u"), old.committer("u")
    alter(ours, table, Change("add_column", "w", "STRING"))
    wider = with_columns(table, "k INT, v INT, w STRING")
    insert(ours, wider, [[1, 10, "x"]])
    committer.commit(1, [prepare(writer, table, 1, [[2, 20]])])
    old.compact()
    assert_same(ours.scan(wider), [[1, 10, "x"], [2, 20, None]])


@pytest.mark.parametrize(
    ("change", "code", "named"),
    [
        (Change("drop_column", "k"), Code.INVALID, "key"),
        (Change("rename_column", "p", "q"), Code.INVALID, "partition"),
        (Change("type", "k", "BIGINT"), Code.INVALID, "key"),
        (Change("type", "v", "ARRAY<INT>"), Code.INVALID, "cast"),
        (Change("add_column", "v", "INT"), Code.EXISTS, "'v'"),
        (Change("add_column", "w", "INT NOT NULL"), Code.INVALID, "NOT NULL"),
        (Change("add_column", "w", "VARIANT"), Code.UNSUPPORTED, "VARIANT"),
        (Change("drop_column", "w"), Code.NOT_FOUND, "'w'"),
        (Change("not_null", "v"), Code.INVALID, "NULL"),
        (Change("option", "merge-engine", "first-row"), Code.INVALID, "merge-engine"),
        (Change("option", "bucket", -1), Code.INVALID, "bucket"),
        (Change("option", "row-tracking.enabled", True), Code.UNSUPPORTED, "row-tracking"),
    ],
    ids=str,
)
def test_a_refused_change_takes_those_before_it_along(change, code, named, ours, create):
    table = create(Spec("p INT, k INT, v INT", "p,k", "p", {"bucket": 1}))
    insert(ours, table, [[1, 1, 1]])
    with fails(code, named):
        alter(ours, table, Change("add_column", "fine", "INT"), change)
    assert ours.describe(table)["id"] == 0


def test_deletion_vectors_are_turned_on_only_where_no_key_has_two_versions(java, ours, create):
    table = create(KEYED.with_options({**LOOKUP, **LAYERED}))
    insert(ours, table, [[k, 0] for k in range(1000)], *([[1, n]] for n in range(5)))
    with fails(Code.INVALID, "deletion-vectors.modifiable"):
        ours.alter(table, *set_options(VECTORS))
    with fails(Code.INVALID, "deletion-vectors.enabled"):
        ours.open(table, VECTORS)
    ours.alter(table, *set_options({"deletion-vectors.modifiable": True}))
    with fails(Code.INVALID, "compact"):
        ours.alter(table, *set_options(VECTORS))

    ours.compact(table)
    ours.alter(table, *set_options(VECTORS))
    insert(ours, table, [[1, 9]])
    for reader in (ours, java):
        assert reader.scan(table, where=[("k", "=", 1)]) == [[1, 9]]


@pytest.mark.parametrize(("before", "after"), [("lookup", "none"), ("none", "lookup")])
def test_a_new_changelog_producer_counts_no_sum_twice_and_loses_none(before, after, ours, create):
    sums = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum", "changelog-producer": before}
    table, change = create(KEYED.with_options({**sums, **LAYERED})), {"changelog-producer": after}
    insert(ours, table, [[k, 1] for k in range(1000)], [[1, 1]])
    with fails(Code.INVALID, "compact", "changelog-producer"):
        ours.alter(table, *set_options(change))
    with fails(Code.INVALID, "changelog-producer"):
        ours.open(table, change)

    ours.compact(table)
    ours.alter(table, *set_options(change))
    insert(ours, table, [[1, 1]])
    assert ours.scan(table, where=[("k", "=", 1)]) == [[1, 3]]


@pytest.mark.parametrize("java", NEWEST, indirect=True)
def test_a_follower_reads_old_changes_under_the_new_columns(java, ours, create):
    table = create(KEYED.with_options(LOOKUP))
    commit(ours, table, inserts([[1, 10]]))
    alter(ours, table, Change("type", "v", "BIGINT"), Change("add_column", "w", "STRING"))
    table = with_columns(table, "k INT, v BIGINT, w STRING")
    insert(ours, table, [[1, 2**40, "x"]])
    expected = [("+I", [1, 10, None]), ("-U", [1, 10, None]), ("+U", [1, 2**40, "x"])]
    for reader in (ours, java):
        assert drained(reader.follow(table, {"scan.timestamp-millis": 0})) == expected
