"""Types and Arrow layouts at the boundary."""

import decimal

import pyarrow as pa
import pytest

import forebay
from forebay import Code
from support import history
from support.datatypes import DEEPLY_NESTED, NESTED, SCALARS, columns_of
from support.host import fails
from support.peers import insert
from support.tables import Spec, assert_same

EVERY_TYPE = Spec(f"k INT, {columns_of(SCALARS + NESTED + DEEPLY_NESTED)}", "k", options={"bucket": 2})


def write(ours, table, *batches):
    handle = ours.open(table)
    writer = handle.writer("u")
    for batch in batches:
        writer.write(batch)
    handle.committer("u").commit(0, [writer.prepare(0)])


def random_rows(spec, count):
    rng = history.seeded("arrow")
    return [[k, *(type_.random(rng) for type_ in list(spec.types.values())[1:])] for k in range(count)]


def test_arrow_types_become_paimon_types(tmp_path):
    expected = {
        pa.bool_(): "BOOLEAN",
        pa.int8(): "TINYINT",
        pa.int16(): "SMALLINT",
        pa.int32(): "INT",
        pa.int64(): "BIGINT",
        pa.float32(): "FLOAT",
        pa.float64(): "DOUBLE",
        pa.string(): "STRING",
        pa.large_string(): "STRING",
        pa.binary(): "BYTES",
        pa.decimal128(20, 3): "DECIMAL(20, 3)",
        pa.date32(): "DATE",
        pa.time32("ms"): "TIME(3)",
        pa.timestamp("s"): "TIMESTAMP(0)",
        pa.timestamp("ms"): "TIMESTAMP(3)",
        pa.timestamp("ns"): "TIMESTAMP(9)",
        pa.timestamp("us", "Asia/Shanghai"): "TIMESTAMP(6) WITH LOCAL TIME ZONE",
        pa.list_(pa.int32()): {"type": "ARRAY", "element": "INT"},
    }
    catalog = forebay.Catalog.open(tmp_path)
    catalog.create_table("default", "t", pa.schema((f"c{i}", type_) for i, type_ in enumerate(expected)))
    assert [field["type"] for field in catalog.table("default", "t").describe()["fields"]] == list(expected.values())


def test_a_tables_schema_creates_its_twin(ours, create):
    table = create(EVERY_TYPE)
    catalog = ours.catalog(table)
    catalog.create_table("db", "twin", ours.open(table).schema(), {"primary-key": "k"})
    assert catalog.table("db", "twin").describe()["fields"] == ours.describe(table)["fields"]


def test_metadata_declares_what_arrow_cannot_spell(tmp_path):
    metadata = {"paimon.type": "ARRAY<CHAR(3)> NOT NULL", "paimon.comment": "airport codes"}
    catalog = forebay.Catalog.open(tmp_path)
    catalog.create_table("default", "t", pa.schema([pa.field("c", pa.list_(pa.string()), metadata=metadata)]))
    (field,) = catalog.table("default", "t").describe()["fields"]
    assert field["type"] == {"type": "ARRAY NOT NULL", "element": "CHAR(3)"}
    assert field["description"] == "airport codes"


@pytest.mark.parametrize("sql", ["VARCHAR(0)", "DECIMAL(39, 0)", "DECIMAL(5, 6)", "TIMESTAMP(10)", "ARRAY<INT", "WHAT"])
def test_a_malformed_type_is_refused(sql, tmp_path):
    columns = pa.schema([pa.field("amount", pa.string(), metadata={"paimon.type": sql})])
    with fails(Code.INVALID, "amount"):
        forebay.Catalog.open(tmp_path).create_table("default", "t", columns)


@pytest.mark.parametrize("spec", [EVERY_TYPE, Spec(EVERY_TYPE.columns)], ids=["keyed", "append"])
def test_every_type_comes_back_in_its_plain_layout(spec, ours, create):
    table, rows = create(spec), random_rows(spec, 200)
    insert(ours, table, rows[::2], rows[1::2])
    stream = ours.open(table).scan().read()
    assert stream.schema.types == [type_.arrow for type_ in spec.types.values()]
    assert_same(spec.rows(stream), rows)
    if spec.primary_key:
        ours.compact(table)
        assert_same(ours.scan(table), rows)


def test_sliced_and_empty_batches_are_read_at_their_offsets(ours, create):
    table, rows = create(EVERY_TYPE), random_rows(EVERY_TYPE, 40)
    batch = EVERY_TYPE.batch(rows)
    write(ours, table, batch.slice(3, 10), batch.slice(20, 0), batch.slice(29, 11))
    assert_same(ours.scan(table), rows[3:13] + rows[29:])


def test_a_writer_follows_each_change_of_schema(ours, create):
    table = create(Spec("a STRING, b STRING"))
    kinds = [pa.string(), pa.large_string(), *(pa.dictionary(pa.int32(), v) for v in (pa.string(), pa.large_string()))]
    batches = [
        pa.record_batch({name: pa.array([name]).cast(kind) for name in names})
        for kind in kinds
        for names in ("ab", "ba", "ab")
    ]
    write(ours, table, *batches)
    assert ours.scan(table) == [["a", "b"]] * len(batches)


def test_columns_match_by_name(ours, create):
    table, rows = create(EVERY_TYPE), random_rows(EVERY_TYPE, 10)
    batch = EVERY_TYPE.change_batch([("+I", row) for row in rows] + [("-D", rows[0])])
    write(ours, table, batch.select(batch.schema.names[::-1]))
    assert_same(ours.scan(table), rows[1:])


WORDS = ["b", "a string too long to be inlined", "", "b"]
BYTES = [word.encode() for word in WORDS]
LISTS = [[1, None], [], None, [3]]


def misaligned_decimals(values):
    """Arrow's Java library aligns decimals to 8 bytes only."""
    aligned = pa.allocate_buffer(8 + 16 * len(values))
    pa.FixedSizeBufferWriter(aligned).write(bytes(8) + b"".join(v.to_bytes(16, "little", signed=True) for v in values))
    return pa.Array.from_buffers(pa.decimal128(20, 0), len(values), [None, aligned.slice(8)])


LAYOUTS = {
    "large-string": ("STRING", pa.array(WORDS, pa.large_string()), WORDS),
    "string-view": ("STRING", pa.array(WORDS, pa.string_view()), WORDS),
    "dictionary": ("STRING", pa.array(WORDS).dictionary_encode(), WORDS),
    "sliced-dictionary": ("STRING", pa.array(["x", *WORDS]).dictionary_encode().slice(1), WORDS),
    "dictionary-of-integers": ("BIGINT", pa.array([7, 8, 7]).dictionary_encode(), [7, 8, 7]),
    "large-binary": ("BYTES", pa.array(BYTES, pa.large_binary()), [value.hex() for value in BYTES]),
    "binary-view": ("BYTES", pa.array(BYTES, pa.binary_view()), [value.hex() for value in BYTES]),
    "fixed-binary": ("BINARY(2)", pa.array([b"ab"], pa.binary(2)), ["6162"]),
    "misaligned-decimal": ("DECIMAL(20, 0)", misaligned_decimals([-5, 10**19]), ["-5", str(10**19)]),
    "narrower-integer": ("BIGINT", pa.array([-1, 2], pa.int16()), [-1, 2]),
    "coarser-timestamp": ("TIMESTAMP(6)", pa.array([-1], pa.timestamp("s")), [-(10**9)]),
    "another-zone": ("TIMESTAMP(3) WITH LOCAL TIME ZONE", pa.array([1], pa.timestamp("ms", "Asia/Shanghai")), [10**6]),
}
VALUE_LAYOUTS = {
    "large-list": ("ARRAY<INT>", pa.array(LISTS, pa.large_list(pa.int32())), LISTS),
    "list-view": ("ARRAY<INT>", pa.array(LISTS, pa.list_view(pa.int32())), LISTS),
    "list-of-views": ("ARRAY<STRING>", pa.array([WORDS], pa.list_(pa.string_view())), [WORDS]),
    "another-item-name": ("ARRAY<INT>", pa.array(LISTS, pa.list_(pa.field("element", pa.int32()))), LISTS),
    "members-in-another-order": ("ROW<a BIGINT, b STRING>", pa.array([{"b": "x", "a": 1}]), [[1, "x"]]),
    "dictionary-with-nulls": ("STRING", pa.array(["a", None]).dictionary_encode(null_encoding="encode"), ["a", None]),
}


@pytest.mark.parametrize("layout", LAYOUTS | VALUE_LAYOUTS)
def test_an_equivalent_layout_is_accepted(layout, ours, create):
    sql, array, values = (LAYOUTS | VALUE_LAYOUTS)[layout]
    table = create(Spec(f"c {sql}"))
    write(ours, table, pa.record_batch({"c": array}))
    assert ours.scan(table) == [[value] for value in values]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_key_is_the_same_key_in_any_layout(layout, ours, create):
    sql, array, values = LAYOUTS[layout]
    table = create(Spec(f"k {sql}, v INT", "k", options={"bucket": 5}))
    insert(ours, table, [[value, 1] for value in values])
    write(ours, table, pa.record_batch({"k": array, "v": pa.array([2] * len(array), pa.int32())}))
    assert_same(ours.scan(table), [[value, 2] for value in set(values)])


LOSSY = {
    "integer-overflow": ("INT", pa.array([2**31])),
    "unsigned-overflow": ("BIGINT", pa.array([2**63], pa.uint64())),
    "fraction": ("INT", pa.array([1.5])),
    "double-to-float": ("FLOAT", pa.array([0.1])),
    "integer-to-double": ("DOUBLE", pa.array([2**53 + 1])),
    "decimal-scale": ("DECIMAL(5, 2)", pa.array([decimal.Decimal("1.234")])),
    "decimal-precision": ("DECIMAL(5, 2)", pa.array([decimal.Decimal("1000.00")])),
    "timestamp-unit": ("TIMESTAMP(3)", pa.array([1], pa.timestamp("us"))),
    "timestamp-digits": ("TIMESTAMP(4)", pa.array([10], pa.timestamp("us"))),
    "timestamp-overflow": ("TIMESTAMP(9)", pa.array([2**40], pa.timestamp("s"))),
    "timestamp-zone": ("TIMESTAMP(3)", pa.array([1], pa.timestamp("ms", "UTC"))),
    "time-unit": ("TIME(3)", pa.array([1], pa.time64("us"))),
    "long-varchar": ("VARCHAR(3)", pa.array(["abcd"])),
    "long-char": ("CHAR(3)", pa.array(["湖湖湖湖"])),
    "long-varbinary": ("VARBINARY(3)", pa.array([b"abcd"])),
    "long-element": ("ARRAY<VARCHAR(3)>", pa.array([["abcd"]])),
    "text-as-number": ("INT", pa.array(["1"])),
    "bytes-as-text": ("STRING", pa.array([b"\xff"])),
    "missing-member": ("ROW<a BIGINT, b STRING>", pa.array([{"a": 1}])),
}


@pytest.mark.parametrize("case", LOSSY)
def test_a_value_that_would_change_is_refused(case, ours, create):
    sql, array = LOSSY[case]
    table = create(Spec(f"amount {sql}"))
    with fails(Code.INVALID, "amount"):
        write(ours, table, pa.record_batch({"amount": array}))
    assert ours.scan(table) == []


def test_no_array_is_given_out_with_an_offset(ours, create):
    table = create(Spec("k INT, flag BOOLEAN", "k"))
    given = table.spec.batch([[k, None if k % 7 == 0 else k % 3 == 0] for k in range(40)]).slice(5)
    flags = ours.open(table).assigner(0, 1).assign(given)["flag"]
    assert (flags.offset, flags) == (0, given["flag"])
