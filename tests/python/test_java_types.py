"""Every type as a value, as a key and as a partition, written by Forebay and Java Paimon in turns."""

import json
import re

import pytest

from support import history, java_limits, layout
from support.datatypes import (
    BINARIES,
    DATES_AND_TIMES,
    DECIMALS,
    DEEPLY_NESTED,
    NESTED,
    NUMBERS,
    SCALARS,
    TEXTS,
    TIMESTAMPS,
    ZONED_TIMESTAMPS,
    columns_of,
    parse,
    zoned,
)
from support.history import TAKE_TURNS, Case, with_each_java
from support.host import LOOKUP
from support.peers import JAVA_VERSIONS, insert
from support.tables import Location, Spec, assert_same

VALUE_GROUPS = {
    "numbers": NUMBERS + DECIMALS,
    "strings": TEXTS + BINARIES,
    "times": DATES_AND_TIMES + TIMESTAMPS,
    "zoned": ZONED_TIMESTAMPS,
    "nested": NESTED,
    "deeply-nested": DEEPLY_NESTED,
}


def label(sql: str) -> str:
    return sql.replace(" WITH LOCAL TIME ZONE", "-zoned").replace(" ", "")


def value_columns(group: str, version: str) -> str:
    return columns_of([sql for sql in VALUE_GROUPS[group] if java_limits.reads_type(version, parse(sql))])


VALUE_CASES = [
    Case(group, Spec(f"k INT, {value_columns(group, version)}", "k", options={"bucket": 1, **LOOKUP}), javas=[version])
    for group in VALUE_GROUPS
    for version in JAVA_VERSIONS
]


@with_each_java(VALUE_CASES)
def test_values_survive_turns_at_writing_and_compacting(case, java, ours, tmp_path):
    history.run(case, tmp_path, [ours, java], [java, ours], java)


@pytest.mark.parametrize("group", VALUE_GROUPS)
def test_edge_values_are_read_back_by_both(group, java, ours, tmp_path):
    spec = Spec(value_columns(group, java.version))
    edges = [
        [value for value in [*type_.edges(), None] if java_limits.reads_value(java.version, type_, value)]
        for type_ in spec.types.values()
    ]
    rows = [[values[i % len(values)] for values in edges] for i in range(max(map(len, edges)))]
    for name, writer in (("ours", ours), ("theirs", java)):
        table = Location(tmp_path, spec, name)
        writer.create(table)
        insert(writer, table, rows)
        for reader in (java, ours):
            assert_same(reader.scan(table), rows, f"{reader.name}'s scan of {writer.name}'s table")


def test_both_spell_a_schema_alike(java, ours, tmp_path):
    spec = Spec(columns_of(SCALARS + NESTED + DEEPLY_NESTED), "c3,c2,c4", "c2", {"bucket": 2, "owner": "lake team"})
    mine, theirs = Location(tmp_path, spec, "mine"), Location(tmp_path, spec, "theirs")
    ours.create(mine)
    java.create(theirs)

    def essentials(schema):
        options = {key: value for key, value in schema["options"].items() if key not in ("path", "file.format")}
        # The order in which nested fields get their ids is free.
        fields = json.dumps(schema["fields"], sort_keys=True)
        ids = sorted(map(int, re.findall(r'"id": (\d+)', fields)))
        rest = [schema[key] for key in ("id", "highestFieldId", "partitionKeys", "primaryKeys")]
        return re.sub(r'"id": \d+', "", fields), ids, rest, options

    expected = essentials(java.describe(theirs))
    assert essentials(java.describe(mine)) == expected
    assert essentials(ours.describe(mine)) == expected
    assert essentials(ours.describe(theirs)) == expected


def key_case(sql: str) -> Case:
    return Case(label(sql), Spec(f"v INT, k {sql}", "k", options={"bucket": 3}), "WwCwWc")


def composite_key_case(name: str, types: list[str], options: dict, **case) -> Case:
    key = ",".join(f"c{i}" for i in reversed(range(len(types))))
    return Case(name, Spec(f"{columns_of(types)}, v INT", key, options=options), **case)


# A binary row stores a timestamp in one of two ways, and Parquet in one of three.
SOME_TIMESTAMPS = [*(f"TIMESTAMP({precision})" for precision in (0, 3, 4, 6, 9)), zoned(3), zoned(6), zoned(9)]
FEW = {"c0": ["", "a", "a\0", "b"], "c1": [-1, 0, 1], "c2": ["", "a", "a longer string"]}
KEY_CASES = [
    *map(key_case, NUMBERS + DECIMALS + TEXTS + BINARIES + DATES_AND_TIMES + SOME_TIMESTAMPS),
    composite_key_case("shared-prefixes", ["STRING", "INT", "STRING"], {"bucket": 2, **LOOKUP}, domains=FEW),
    composite_key_case("bucket-key", ["STRING", "INT", "STRING"], {"bucket": 3, "bucket-key": "c1,c2"}, domains=FEW),
    composite_key_case(
        "mixed-dynamic",
        ["TINYINT", "DECIMAL(38, 10)", "BYTES", "TIMESTAMP(9)", "DOUBLE", "STRING", "BOOLEAN"],
        {"dynamic-bucket.target-row-num": 15, **LOOKUP},
    ),
    # The null bits of a binary row take a second word from 57 fields on.
    composite_key_case("sixty-columns", ["SMALLINT", "STRING"] * 30, {"bucket": 3}, script=TAKE_TURNS),
]


@with_each_java(KEY_CASES)
def test_both_sort_and_bucket_a_key_alike(case, java, ours, tmp_path):
    history.run(case, tmp_path, [ours, java], [java, ours], java)


ESCAPED = [
    "",
    " ",
    "\t",
    "a b",
    "a/b",
    "a=b",
    "50%",
    "%2F",
    "x:y#z?",
    "\"q'*\\",
    "[{^}]",
    "\x01\x7f\n",
    "+&<>|~",
    "湖😀",
]
FLOATS = [0.0, 1.0, -1.5, 0.001953125, 0.0009765625, 9999999.0, 1e7, 1e10]
PARTITION_VALUES = {
    "STRING": [*ESCAPED, "..", "\u00a0", "\u3000", "__DEFAULT_PARTITION__"],
    "VARCHAR(10)": ["", "a", "1234567890"],
    "CHAR(3)": ["   ", "a  ", "abc"],
    "FLOAT": [*FLOATS, 0.10000000149011612],
    "DOUBLE": [*FLOATS, 0.1, 1e-3, 1.25e300],
}
# Java names a binary partition's directory after the array's address, and so cannot find it again.
PARTITION_TYPES = NUMBERS + DECIMALS + TEXTS + DATES_AND_TIMES + SOME_TIMESTAMPS


@pytest.mark.parametrize("sql", PARTITION_TYPES, ids=label)
def test_both_put_a_partition_in_the_same_directory(sql, java, ours, tmp_path):
    spec = Spec(f"p {sql}, v INT", partition="p")
    values = PARTITION_VALUES.get(sql, parse(sql).edges())
    readable = [value for value in values if java_limits.reads_value(java.version, parse(sql), value)]
    rows = [[value, i] for i, value in enumerate([*readable, None])]
    mine, theirs = Location(tmp_path, spec, "mine"), Location(tmp_path, spec, "theirs")
    for writer, table in ((ours, mine), (java, theirs)):
        writer.create(table)
        insert(writer, table, rows)

    assert layout.partition_directories(mine) == layout.partition_directories(theirs)
    for reader, table in ((java, mine), (ours, theirs)):
        assert_same(reader.scan(table), rows, f"{reader.name}'s scan")
        assert_same(reader.scan(table, where=[("p", "IS NULL", None)]), rows[-1:], f"{reader.name}'s NULL partition")
        for row in (rows[0], rows[-2]):
            assert_same(reader.scan(table, where=[("p", "=", row[0])]), [row], f"{reader.name}'s partition")


def partitioned_case(name: str, types: list[str], keyed: bool, domains: dict) -> Case:
    partition = ",".join(f"c{i}" for i in reversed(range(len(types))))
    options = {"dynamic-bucket.target-row-num": 5} if keyed else {}
    spec = Spec(f"k INT, {columns_of(types)}, v INT", f"k,{partition}" if keyed else "", partition, options)
    return Case(name, spec, "WwOcwWoCe" if keyed else "WwOwWoe", domains=domains, keys=16)


PARTITIONED_CASES = [
    partitioned_case("keyed", ["STRING", "TIMESTAMP(6)"], True, {"c0": ["", " ", "a/b=c"]}),
    partitioned_case("keyed-numbers", ["DECIMAL(19, 4)", "DATE", "BOOLEAN"], True, {"c1": [-1]}),
    partitioned_case("append-nulls", ["STRING", "INT"], False, {"c0": [None, "", "a"], "c1": [None, 7]}),
]


@with_each_java(PARTITIONED_CASES)
def test_turns_on_several_partition_columns(case, java, ours, tmp_path):
    history.run(case, tmp_path, [java, ours], [java, ours], java)
