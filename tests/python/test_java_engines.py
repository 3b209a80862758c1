"""Random histories under each merge engine and changelog producer, judged by what Java alone makes of them.

Where a result depends on when compaction ran, the case fixes that: it is write-only, or has one upper level.
"""

import math
from dataclasses import replace

from support import history, layout
from support.history import Case, with_each_java
from support.host import LAYERED, LOOKUP, VECTORS
from support.models import JavaAlone, JavaAloneUnordered
from support.tables import KINDS, Spec

NEWEST = ["2.1"]
ADDS = ["+I", "+I", "+U"]
SCRIPT = "WwWwCwWe"

WRITE_ONLY = {"write-only": True}
ALWAYS_FULL = {"num-levels": 2}
INPUT = {"changelog-producer": "input"}
FULL = {"changelog-producer": "full-compaction", "full-compaction.delta-commits": 1}
ROW_DEDUPLICATE = {"changelog-producer.row-deduplicate": True}
PARTIAL = {"merge-engine": "partial-update"}
AGGREGATION = {"merge-engine": "aggregation"}
FIRST_ROW = {"merge-engine": "first-row"}

SMALL = [None, -2, -1, 0, 1, 2, 3]
WORDS = [None, "a", "b", "é", "a,b", "c;d"]
DOMAINS = {
    "g": [None, 1, 2, 3, 4],
    "h": [None, "x", "y", "z"],
    "ts": [None, 0, 1000, 2000],
    "n": SMALL,
    "tiny": SMALL,
    "big": [None, -(2**40), 1, 2**41],
    "half": [None, 0.5, -2.0, 4.0],
    "factor": [None, 1, 1, -1, 2],
    "money": [None, "1.25", "-0.05", "99.99"],
    "rate": [None, "1.0000", "0.5000", "-2.0000", "1.2500"],
    "real": [None, -0.0, 0.0, 1.5, math.nan, -math.inf],
    "words": WORDS,
    "tags": [*WORDS, "", " ", "b, ,a", "\u00a0"],
    "op": KINDS,
    "list": [None, [], [1], [2, 1, 1], [None, 3]],
    "set_list": [None, [], ["a"], ["b", "a", "a"], [None, "c"]],
    "set_map": [None, [], [[1, "a"]], [[1, None], [2, "b"]], [[3, "c"], [2, "d"]]],
    "rows": [None, [], [[1, "a"]], [[1, "a"], None, [2, None]], [[3, "b"], [3, "b"]]],
}
ITEMS = [None, [], [[1, 1, "a"]], [[1, 0, "b"], [2, 5, "c"], None], [[None, 1, "d"], [2, None, "e"]], [[3, 1, None]]]
DOMAINS |= {
    "set_items": ITEMS,
    "set_latest": ITEMS,
    "set_rows": [rows for rows in DOMAINS["rows"] if None not in (rows or [])],
}
ITEM = "ARRAY<ROW<id INT, at INT, v STRING>>"
PAIR = "ARRAY<ROW<id INT, v STRING>>"


def case(name: str, columns: str, options: dict, **more) -> Case:
    spec = Spec(f"k INT, {columns}", "k", options={"bucket": 1, **options})
    domains = {name: values for name, values in (DOMAINS | more.pop("domains", {})).items() if name in spec.names}
    model = JavaAloneUnordered if "set_" in columns else JavaAlone
    return Case(name, spec, **{"script": SCRIPT, "model": model, "keys": 25, "domains": domains, **more})


def functions(**by_column: str) -> dict:
    return {f"fields.{column}.aggregate-function": function for column, function in by_column.items()}


def ignoring_retractions(*columns: str) -> dict:
    return {f"fields.{column}.ignore-retract": True for column in columns}


PLAIN = "v STRING, n INT"
GROUPED = "a STRING, g INT, n INT, h STRING, ts TIMESTAMP(3), words STRING, free DOUBLE"
GROUPS = {**PARTIAL, "fields.g.sequence-group": "a,n", "fields.h,ts.sequence-group": "words"}
SEQUENCED = {"g": [1, 2, 3], "h": ["x", "y"]}
SUMS = {**AGGREGATION, **functions(n="sum", v="max")}
NUMBERS = (
    "n INT, tiny TINYINT, big BIGINT, half FLOAT, factor BIGINT, money DECIMAL(10, 2), rate DECIMAL(20, 4), v DATE"
)
ARITHMETIC = functions(n="sum", tiny="sum", big="sum", half="product", factor="product", money="sum", rate="product")
CHOICES = (
    "a STRING, b INT, c ARRAY<INT>, d BYTES, real DOUBLE, e TIMESTAMP(6), f STRING, i BOOLEAN, j BOOLEAN, words STRING"
)
CHOOSING = functions(
    a="first_value",
    b="last_value",
    c="first_non_null_value",
    d="first_not_null_value",
    real="max",
    e="min",
    f="min",
    i="bool_and",
    j="bool_or",
    words="listagg",
)
COLLECTIONS = "list ARRAY<INT>, set_list ARRAY<STRING>, set_map MAP<INT, STRING>"
COLLECTING = {**functions(list="collect", set_list="collect", set_map="merge_map"), "fields.set_list.distinct": True}
NESTED = f"rows {PAIR}, set_rows {PAIR}, set_items {ITEM}, set_latest {ITEM}"
NESTING = {
    **functions(rows="nested_update", set_rows="collect", set_items="nested_update", set_latest="nested_update"),
    "fields.rows.count-limit": 4,
    "fields.set_rows.distinct": True,
    "fields.set_items.nested-key": "id",
    "fields.set_items.count-limit": 3,
    "fields.set_latest.nested-key": "id",
    "fields.set_latest.nested-sequence-field": "at",
    "fields.set_latest.nested-key-null-strategy": "ignore",
}

PARTIAL_UPDATE_CASES = [
    case("partial", f"{PLAIN}, c MAP<INT, STRING>, d DECIMAL(20, 3), e BOOLEAN", PARTIAL, kinds=ADDS),
    case("partial-ignore-delete-lookup", PLAIN, {**PARTIAL, **LOOKUP, **LAYERED, "ignore-delete": True}),
    case("partial-input", f"{PLAIN}, g INT", {**PARTIAL, **INPUT, **WRITE_ONLY, "sequence.field": "g"}, kinds=ADDS),
    case("partial-vectors", PLAIN, {**PARTIAL, **VECTORS, **LAYERED}, kinds=ADDS),
    case(
        "partial-removing",
        PLAIN,
        {**PARTIAL, **WRITE_ONLY, "partial-update.remove-record-on-delete": True},
        javas=NEWEST,
    ),
    case("groups", GROUPED, {**GROUPS, **WRITE_ONLY}, kinds=ADDS),
    case("groups-full", GROUPED, {**GROUPS, **FULL, **functions(n="sum", words="listagg")}, kinds=ADDS),
    case(
        "groups-lookup", GROUPED, {**GROUPS, **LOOKUP, **LAYERED, **functions(n="max")}, kinds=ADDS, domains=SEQUENCED
    ),
    case("groups-retracting", GROUPED, {**GROUPS, **WRITE_ONLY, **functions(n="sum")}, javas=NEWEST),
    case(
        "groups-removing-vectors",
        GROUPED,
        {**GROUPS, **VECTORS, "partial-update.remove-record-on-sequence-group": "ts"},
        javas=NEWEST,
    ),
    case(
        "groups-late-values",
        f"g INT, {CHOICES}, list ARRAY<INT>",
        {
            **PARTIAL,
            **WRITE_ONLY,
            **CHOOSING,
            **functions(list="collect"),
            "fields.g.sequence-group": "a,b,c,d,real,e,f,i,j,words,list",
        },
        kinds=ADDS,
    ),
]

AGGREGATION_CASES = [
    case(
        "arithmetic",
        NUMBERS,
        {**AGGREGATION, **ARITHMETIC, **WRITE_ONLY},
        domains={"rate": DOMAINS["rate"][:3]},
        javas=NEWEST,
    ),
    case("arithmetic-lookup", NUMBERS, {**AGGREGATION, **ARITHMETIC, **LOOKUP, **LAYERED}, kinds=ADDS),
    case("choices", CHOICES, {**AGGREGATION, **CHOOSING, "fields.words.list-agg-delimiter": "; "}, kinds=ADDS),
    case(
        "choices-retracting",
        CHOICES,
        {**AGGREGATION, **CHOOSING, **WRITE_ONLY, **ignoring_retractions(*"acdefij", "real", "words")},
    ),
    case(
        "distinct-listagg",
        "tags STRING, words STRING",
        {**AGGREGATION, **WRITE_ONLY, "fields.default-aggregate-function": "listagg", "fields.tags.distinct": True},
        kinds=ADDS,
        javas=NEWEST,
    ),
    case("collections", COLLECTIONS, {**AGGREGATION, **COLLECTING}, kinds=ADDS),
    case("collections-retracting", COLLECTIONS, {**AGGREGATION, **COLLECTING, **WRITE_ONLY}, javas=NEWEST),
    case("nested", NESTED, {**AGGREGATION, **NESTING, **WRITE_ONLY}, javas=NEWEST, domains={"set_items": ITEMS[:4]}),
    case("sums-full", PLAIN, {**SUMS, **FULL, **ROW_DEDUPLICATE}, kinds=ADDS),
    case("sums-input", PLAIN, {**SUMS, **INPUT, "ignore-delete": True}),
    case("sums-vectors-lookup", PLAIN, {**SUMS, **VECTORS, **LOOKUP, **LAYERED}, kinds=ADDS),
    case("sums-force-lookup", PLAIN, {**SUMS, **LAYERED, "force-lookup": True}, kinds=ADDS),
    case(
        "sums-removing-lookup",
        PLAIN,
        {**AGGREGATION, **functions(n="sum"), **LOOKUP, **ALWAYS_FULL, "aggregation.remove-record-on-delete": True},
        javas=NEWEST,
    ),
    case(
        "sums-sequence-field",
        f"{PLAIN}, g INT",
        {**AGGREGATION, **functions(n="sum"), **WRITE_ONLY, "sequence.field": "g"},
        javas=NEWEST,
    ),
]

SEQUENCE = {"sequence.field": "g,h"}
SEQUENCES = f"g INT, {PLAIN}, h STRING"

PICKING_CASES = [
    case("first-row", PLAIN, {**FIRST_ROW, **LAYERED}, kinds=ADDS),
    # Java announces a key's first row as +U if it was written so, and Forebay always as +I.
    case(
        "first-row-lookup",
        PLAIN,
        {**FIRST_ROW, **LOOKUP, **LAYERED, "ignore-delete": True},
        keys=80,
        kinds=["+I", "+I", "-D"],
    ),
    case("sequence", SEQUENCES, {**SEQUENCE, **WRITE_ONLY}),
    case("sequence-lookup", SEQUENCES, {**SEQUENCE, **LOOKUP, **LAYERED}, kinds=ADDS),
    case("sequence-vectors", SEQUENCES, {**SEQUENCE, **VECTORS, **LAYERED}),
    case(
        "sequence-descending",
        "real DOUBLE, n INT, v STRING",
        {"sequence.field": "n", "sequence.field.sort-order": "descending", **FULL},
        javas=NEWEST,
    ),
    case("row-kind-field", f"{PLAIN}, op STRING", {"rowkind.field": "op", **INPUT}),
    case("ignore-update-before", PLAIN, {"ignore-update-before": True, **INPUT}, javas=NEWEST),
    case("full", PLAIN, FULL),
    case("full-without-deletes", PLAIN, {**FULL, "changelog-producer.ignore-delete": True}, javas=NEWEST),
    case("lookup-without-befores", PLAIN, {**LOOKUP, "changelog-producer.ignore-update-before": True}, javas=NEWEST),
    case("row-deduplicate", "n INT", {**LOOKUP, **ROW_DEDUPLICATE, **LAYERED}, domains={"n": [None, 1]}),
    case(
        "row-deduplicate-ignoring",
        "n INT, v STRING",
        {**LOOKUP, **ROW_DEDUPLICATE, "changelog-producer.row-deduplicate-ignore-fields": "v"},
        domains={"n": [None, 1]},
        javas=NEWEST,
    ),
    case("vectors", PLAIN, {**VECTORS, **LAYERED}, keys=80),
    case("vectors-overwritten", PLAIN, {**VECTORS, **LAYERED}, script="WwOwWoWw", javas=NEWEST),
    case("vectors-dynamic", PLAIN, {**VECTORS, **LAYERED, "bucket": -1, "dynamic-bucket.target-row-num": 10}),
    case("vectors-input", PLAIN, {**VECTORS, **INPUT, **LAYERED, "bucket": 2}),
    case("vectors-64", PLAIN, {**VECTORS, **LOOKUP, **LAYERED, "deletion-vectors.bitmap64": True}, javas=NEWEST),
]

# Files of a few rows, none of them small, so that levels have many and compactions promote some.
SPLINTERED = {"target-file-row-num": 3, "target-file-size": "1 kb", "num-sorted-run.compaction-trigger": 3}
SUM = {**AGGREGATION, **functions(n="sum")}
SPARSE: dict = {"javas": NEWEST, "keys": 60, "rows_per_checkpoint": 12, "script": "WWwWwwWCwWwWe"}

LAYOUT_CASES = [
    case("splintered-vectors", PLAIN, {**VECTORS, **LOOKUP, **SPLINTERED}, **SPARSE),
    case("splintered-sums-lookup", PLAIN, {**SUM, **LOOKUP, **SPLINTERED}, kinds=ADDS, **SPARSE),
    case("splintered-sums", PLAIN, {**SUM, **SPLINTERED}, kinds=ADDS, **SPARSE),
    case("splintered-partial-full", PLAIN, {**PARTIAL, **FULL, **SPLINTERED}, kinds=ADDS, **SPARSE),
    case("splintered-first-row", PLAIN, {**FIRST_ROW, **LOOKUP, **SPLINTERED}, kinds=["+I"], **SPARSE),
    case("sums-retracting-lookup", PLAIN, {**SUM, **LOOKUP, **ALWAYS_FULL}, javas=NEWEST),
    case("sums-retracting-vectors", PLAIN, {**SUM, **VECTORS, **LAYERED}, javas=NEWEST),
    case("sums-retracting-full", PLAIN, {**SUM, **FULL}, javas=NEWEST),
    case(
        "partial-removing-lookup",
        PLAIN,
        {**PARTIAL, **LOOKUP, **ALWAYS_FULL, "partial-update.remove-record-on-delete": True},
        javas=NEWEST,
    ),
]

CASES = [*PARTIAL_UPDATE_CASES, *AGGREGATION_CASES, *PICKING_CASES, *LAYOUT_CASES]
ONE_WAY = [replace(case, javas=NEWEST, script="WWWCW") for case in CASES]


@with_each_java(ONE_WAY)
def test_one_engine_reads_what_the_other_writes(case, java, ours, tmp_path):
    """The seed says which writes. Taking turns tries both, with each release."""
    writer = history.seeded(case.name).choice([ours, java])
    table = history.run(case, tmp_path, [writer], [ours, java], java)
    if writer is ours:
        layout.assert_no_stray_files(table)


@with_each_java(CASES)
def test_we_take_turns_with_java(case, java, ours, tmp_path):
    actors = history.seeded(case.name, java.name).sample([ours, java], 2)
    history.run(case, tmp_path, actors, [java, ours], java)
