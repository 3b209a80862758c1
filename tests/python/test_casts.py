"""Old files under a column's new type, which must read as Java Paimon reads them."""

from dataclasses import replace

import pytest

from support import history
from support.datatypes import columns_of, parse, zoned
from support.peers import insert
from support.tables import Spec, assert_same

NEWEST = pytest.mark.parametrize("java", ["2.1"], indirect=True)
INTEGERS = ["TINYINT", "SMALLINT", "INT", "BIGINT"]
FLOATS = ["FLOAT", "DOUBLE"]
DECIMALS = ["DECIMAL(5, 2)", "DECIMAL(18, 0)", "DECIMAL(38, 10)"]
NUMBERS = INTEGERS + FLOATS + DECIMALS
TEXTS = ["CHAR(3)", "CHAR(40)", "VARCHAR(10)", "STRING"]
BINARIES = ["BINARY(3)", "VARBINARY(10)", "BYTES"]
STAMPS = ["TIMESTAMP(0)", "TIMESTAMP(3)", "TIMESTAMP(5)", zoned(3), zoned(6)]
TARGETS = {
    "BOOLEAN": NUMBERS + TEXTS,
    **{sql: [*NUMBERS, *TEXTS, "BOOLEAN"] for sql in INTEGERS},
    **dict.fromkeys(FLOATS + DECIMALS, NUMBERS + TEXTS),
    **dict.fromkeys(["CHAR(3)", "STRING"], TEXTS + BINARIES),
    **dict.fromkeys(BINARIES, BINARIES),
    **{sql: [*STAMPS, "STRING"] for sql in ("DATE", "TIME(0)", "TIME(3)")},
    **{sql: [*STAMPS, "DATE", "TIME(3)", "INT", "BIGINT", "STRING"] for sql in [*STAMPS, "TIMESTAMP(9)"]},
    **{sql: ["STRING"] for sql in ("ARRAY<INT>", "MAP<STRING, BIGINT>", "ROW<a INT, b STRING>")},
}
SPELLINGS = [
    (["1", "-12", "+7", "3.9", "007"], NUMBERS),
    (["1e3", "-0.004", "12345.675", ".5"], FLOATS + DECIMALS),
    (["NaN", "-Infinity", " 2.5f "], FLOATS),
    (["true", "F", "yes", "0"], ["BOOLEAN"]),
    (["2024-02-29", "1969-1-2", "2024-02-29 10:00:00", "19000"], ["DATE"]),
    (["10:20:30", "1:2:3.4567", "10:20", "3600000"], ["TIME(3)"]),
    (["2024-02-29 10:20:30.123456", "1969-12-31 23:59:59.999", "2024-02-29"], STAMPS),
]


def assert_read_as_java_does(java, ours, create, source, values, targets):
    targets = [sql for sql in targets if sql != source]
    table = create(Spec(columns_of([source] * len(targets))))
    insert(java, table, [[value] * len(targets) for value in [*values, None]])
    java.alter(table, *({"action": "retype", "column": f"c{i}", "type": sql} for i, sql in enumerate(targets)))
    table = replace(table, spec=Spec(columns_of(targets)))
    mine, theirs = ours.scan(table), java.scan(table)
    for i, sql in enumerate(targets):
        assert_same(*(zip(values, (row[i] for row in rows), strict=False) for rows in (mine, theirs)), f"as {sql}")
        # Statistics of the old type must not rule out a value of the new one.
        for value in {row[i] for row in mine[:4] if sql not in FLOATS and source != "TIME(3)"} - {None}:
            assert len(ours.scan(table, where=[(f"c{i}", "=", value)])) == sum(row[i] == value for row in mine), sql


@NEWEST
@pytest.mark.parametrize("source", TARGETS)
def test_a_changed_type_reads_as_in_java(source, java, ours, create):
    type_, rng = parse(source), history.seeded(source)
    values = [type_.ordinary(rng) for _ in range(20)]
    # Java fails on a float that is no decimal, and spells some others by the rule of its JDK.
    values += [0.0, -1.5, 1e10, -1e10] if source in FLOATS else type_.edges()
    assert_read_as_java_does(java, ours, create, source, values, TARGETS[source])


@NEWEST
@pytest.mark.parametrize(("texts", "targets"), SPELLINGS, ids=[targets[0] for _, targets in SPELLINGS])
def test_text_is_parsed_as_in_java(texts, targets, java, ours, create):
    assert_read_as_java_does(java, ours, create, "STRING", texts, targets)


@NEWEST
@pytest.mark.parametrize("source", ["INT", "BIGINT"])
def test_seconds_become_timestamps_as_in_java(source, java, ours, create):
    assert_read_as_java_does(java, ours, create, source, [0, -1, 1_700_000_000], STAMPS)


@NEWEST
@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
@pytest.mark.parametrize(
    "statistics",
    [{}, {"metadata.stats-mode": "none"}, {"metadata.stats-mode": "none", "fields.v.stats-mode": "full"}],
    ids=["all", "none", "some"],
)
def test_statistics_of_an_older_schema_keep_live_rows(statistics, file_format, java, ours, create):
    table = create(Spec("k INT, gone INT, v INT", options={"file.format": file_format, **statistics}))
    insert(java, table, [[1, 100, 5]])
    insert(ours, table, [[2, 100, 5]])
    java.alter(table, {"action": "drop", "column": "gone"}, {"action": "retype", "column": "v", "type": "BIGINT"})
    table = replace(table, spec=Spec("k INT, v BIGINT"))
    assert ours.scan(table, where=[("v", "=", 5)]) == java.scan(table, where=[("v", "=", 5)]) == [[1, 5], [2, 5]]
    assert ours.scan(table, where=[("v", "=", 2**32 + 5)]) == []
