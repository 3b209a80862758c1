"""Bad input gets a coded error that names the cause. The host keeps running and the table is unchanged."""

import re
from contextlib import ExitStack

import pyarrow as pa
import pytest

import forebay
from forebay import Code, Filter, check, ffi, lib
from support import history, layout
from support.host import APPEND, fails, prepare
from support.peers import ForebayPeer, insert
from support.tables import Spec

ORDERS = Spec("order_id INT, note STRING", "order_id")
ROWS = [[1, "one"], [2, "two"]]


@pytest.fixture
def table(ours, create):
    """A table that must be as it was when the test ends."""
    table = create(ORDERS)
    insert(ours, table, ROWS)
    before = {path: path.read_bytes() for path in layout.all_files(table)}
    yield table
    assert {path: path.read_bytes() for path in layout.all_files(table)} == before
    assert ours.scan(table) == ROWS


def fallible_functions():
    """Each function that returns an error, with its parameters as (type, name)."""
    declared = re.findall(r"forebay_error \*\s*(forebay_\w+)\(([^)]*)\);", forebay.declarations())
    return {
        name: [re.findall(r"^\s*(.*?)\s*(\w+)$", re.sub(r"\b(const|struct) ", "", p))[0] for p in parameters.split(",")]
        for name, parameters in declared
        if name not in ("forebay_stream_error", "forebay_credentials_set")
    }


class Arguments:
    """A plausible value for each parameter in the header, so that a test can spoil one at a time."""

    def __init__(self, ours, table, stack):
        self._stack = stack
        handle = ours.open(table)
        scan = handle.scan()
        handles = [ours.catalog(table), handle, scan, scan.plan(), scan.follow(), Filter.is_null("note")]
        handles += [handle.writer("u"), handle.committer("u"), handle.assigner(0, 1), forebay.Engine.new()]
        handles += [forebay.Cancel.new(), scan.lookup()]
        self._handles = {f"forebay_{each.kind} *": stack.enter_context(each) for each in handles}

    def of(self, parameters):
        array, schema = self._stack.enter_context(forebay.exported(ORDERS.batch(ROWS)))
        given = {kind: handle.pointer for kind, handle in self._handles.items()}
        given |= {"ArrowArray *": array, "ArrowSchema *": schema, "char *": b"note"}
        return [self._value(kind, name, given) for kind, name in parameters]

    def _value(self, kind, name, given):
        if kind in given and not name.startswith("out"):
            return given[kind]
        if kind.endswith("*"):
            return forebay.new(re.sub(r"^Arrow", "struct Arrow", kind[:-1]) + "[2]")
        if kind == "forebay_bytes":
            return (ffi.NULL, 0)
        return ffi.NULL if kind.endswith("_callback") else 0


def test_null_for_a_required_pointer_is_invalid(table, ours):
    optional_outputs = {"forebay_committer_commit", "forebay_committer_overwrite", "forebay_table_expire"}
    optional_columns = ("forebay_files_open", "columns")
    arrays = {"forebay_option *", "forebay_bytes *", "forebay_value *", "char **", "forebay_filter **"}
    arrays |= {"forebay_change *", "forebay_counter *"}
    tried = 0
    for function, parameters in fallible_functions().items():
        for index, (kind, name) in enumerate(parameters):
            if not kind.endswith("*") or kind in ("forebay_engine *", "void *"):
                continue
            if (name.startswith("out") and function in optional_outputs) or (function, name) == optional_columns:
                continue
            with ExitStack() as stack:
                arguments = Arguments(ours, table, stack).of(parameters)
                arguments[index] = ffi.NULL
                if kind in arrays and parameters[index + 1 : index + 2] and parameters[index + 1][0] == "size_t":
                    arguments[index + 1] = 1
                try:
                    with fails(Code.INVALID):
                        check(getattr(lib, function)(*arguments))
                except BaseException as failure:
                    failure.add_note(f"with NULL for {name} of {function}")
                    raise
            tried += 1
    assert tried > 80


def test_bad_utf8_in_any_string_is_invalid(table, ours):
    tried = 0
    for function, parameters in fallible_functions().items():
        for index in (index for index, (kind, _) in enumerate(parameters) if kind == "char *"):
            with ExitStack() as stack:
                arguments = Arguments(ours, table, stack).of(parameters)
                arguments[index] = b"caf\xe9"
                with fails(Code.INVALID, "UTF-8"):
                    check(getattr(lib, function)(*arguments))
            tried += 1
    assert tried > 15


@pytest.mark.parametrize(("key", "value"), [(None, b"1"), (b"threads", None), (b"\xff", b"1"), (b"threads", b"\xff")])
def test_a_null_or_malformed_option_is_invalid_and_no_output_is_written(key, value):
    out = forebay.new("forebay_engine **")
    option = [ffi.NULL if text is None else ffi.new("char[]", text) for text in (key, value)]
    with fails(Code.INVALID):
        check(lib.forebay_engine_new(*forebay.CArray("forebay_option", [option]), out))
    assert out[0] == ffi.NULL


IDS, NOTES = pa.array([3, 4], pa.int32()), pa.array(["three", "four"])


def raw_strings(offsets, data):
    """A string array that pyarrow has not checked."""
    buffers = [None, pa.array(offsets, pa.int32()).buffers()[1], pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


BAD_BATCHES = {
    "missing-key": ([("note", NOTES)], "order_id"),
    "missing-value": ([("order_id", IDS)], "note"),
    "unknown-column": ([("order_id", IDS), ("note", NOTES), ("extra", IDS)], "extra"),
    "repeated-column": ([("order_id", IDS), ("note", NOTES), ("note", NOTES)], "note"),
    "wrong-type": ([("order_id", NOTES), ("note", NOTES)], "order_id"),
    "null-key": ([("order_id", pa.array([3, None], pa.int32())), ("note", NOTES)], "order_id"),
    "bad-utf8": ([("order_id", IDS), ("note", raw_strings([0, 1, 2], b"a\xff"))], "note"),
    "backward-offsets": ([("order_id", IDS), ("note", raw_strings([0, 3, 2], b"abc"))], "note"),
    "unknown-kind": ([("order_id", IDS), ("note", NOTES), ("_ROW_KIND", pa.array([0, 4], pa.int8()))], "_ROW_KIND"),
    "null-kind": ([("order_id", IDS), ("note", NOTES), ("_ROW_KIND", pa.array([0, None], pa.int8()))], "_ROW_KIND"),
    "negative-bucket": ([("order_id", IDS), ("note", NOTES), ("_BUCKET", pa.array([0, -1], pa.int32()))], "_BUCKET"),
}


@pytest.mark.parametrize("case", BAD_BATCHES)
def test_a_bad_batch_is_refused_whole_and_the_writer_goes_on(case, ours, create):
    columns, named = BAD_BATCHES[case]
    table = create(ORDERS)
    writer = ours.open(table).writer("u")
    writer.write(ORDERS.batch(ROWS[:1]))
    batch = pa.record_batch([array for _, array in columns], names=[name for name, _ in columns])
    with forebay.exported(batch) as (array, schema):
        with fails(Code.INVALID, named):
            check(lib.forebay_writer_write(writer.pointer, array, schema))
        assert array.release == ffi.NULL, "the batch is taken whatever the outcome"
        assert schema.release != ffi.NULL, "the schema is borrowed"
    ours.open(table).committer("u").commit(1, [prepare(writer, table, 1, ROWS[1:])])
    assert ours.scan(table) == ROWS


def test_a_released_batch_is_refused(table, ours):
    writer = ours.open(table).writer("u")
    with forebay.exported(ORDERS.batch(ROWS)) as (array, schema):
        forebay.release(array)
        with fails(Code.INVALID, "released"):
            check(lib.forebay_writer_write(writer.pointer, array, schema))


def test_a_batch_with_another_batchs_schema_is_refused(table, ours):
    writer = ours.open(table).writer("u")
    narrow = pa.record_batch({"order_id": IDS})
    with (
        forebay.exported(narrow) as (array, _),
        forebay.exported(ORDERS.batch(ROWS)) as (_, schema),
        fails(Code.INVALID),
    ):
        check(lib.forebay_writer_write(writer.pointer, array, schema))


@pytest.mark.parametrize("kind", ["-U", "-D"])
def test_an_append_table_refuses_retractions(kind, ours, create):
    with fails(Code.INVALID):
        ours.open(create(APPEND)).writer("u").write(APPEND.change_batch([(kind, [1, 10])]))


def test_a_negative_checkpoint_is_refused(table, ours):
    with fails(Code.INVALID, "checkpoint"):
        ours.open(table).writer("u").prepare(-1)
    with fails(Code.INVALID, "checkpoint"):
        ours.open(table).committer("u").commit(-1, [])


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("", "filter"),
        ("order_id =", "order_id ="),
        ("order_id = 1 note", "note"),
        ("note = 'open", "filter"),
        ("absent = 1", "absent"),
        ("order_id = 'one'", "order_id"),
        ("order_id LIKE '1%'", "order_id"),
        ("note = X'abc'", "abc"),
        ("order_id = DATE '2024-13-01'", "2024-13-01"),
        ("length(note) = 3", "length"),
        ("order_id IN (SELECT 1)", "SELECT"),
        pytest.param("(" * 100_000 + "order_id = 1" + ")" * 100_000, "filter", id="deeply-nested"),
    ],
)
def test_a_malformed_filter_is_refused_and_the_scan_is_as_before(sql, named, table, ours):
    scan = ours.open(table).scan()
    with fails(Code.INVALID, named):
        scan.where(sql)
    assert ORDERS.rows(scan.read()) == ROWS


def test_a_malformed_typed_filter_or_projection_is_refused(table, ours):
    scan = ours.open(table).scan()
    with fails(Code.INVALID, "absent"):
        scan.select(["note", "absent"])
    with fails(Code.INVALID, "absent"):
        scan.filter(Filter.is_null("absent"))
    with fails(Code.INVALID, "order_id"):
        scan.filter(Filter.compare("order_id", "=", b"\1"))
    out = forebay.new("forebay_filter **")
    with fails(Code.INVALID, "99"):
        check(lib.forebay_filter_compare(b"note", 99, forebay.new("forebay_value *"), out))
    with fails(Code.INVALID, "99"):
        check(lib.forebay_filter_compare(b"note", lib.FOREBAY_OP_EQ, forebay.new("forebay_value *", {"kind": 99}), out))
    assert ORDERS.rows(scan.read()) == ROWS


def damaged(data):
    rng = history.seeded("damage")
    yield from (b"", b"rubbish", data[: len(data) // 2], data[:-1])
    for index in rng.sample(range(len(data)), 20):
        yield data[:index] + bytes([data[index] ^ 0x55]) + data[index + 1 :]


def test_a_damaged_message_is_refused(ours, create):
    table = create(ORDERS)
    committer = ours.open(table).committer("u")
    message = prepare(ours.open(table).writer("u"), table, 1, ROWS)
    for data in damaged(message):
        with fails(Code.INVALID, "message"):
            committer.commit(1, [data])
    assert layout.snapshot_ids(table) == []
    assert committer.commit(1, [message]).applied


def test_a_damaged_split_is_refused(table, ours):
    scan = ours.open(table).scan()
    for data in damaged(scan.plan().split(0).data):
        with fails(Code.INVALID, "split"):
            scan.read_splits([data]).read_all()


def test_another_tables_message_is_refused(table, ours, create):
    other = create(ORDERS, "other")
    message = prepare(ours.open(other).writer("u"), other, 1, [[3, "three"]])
    with fails(Code.NOT_FOUND, "another table"):
        ours.open(table).committer("u").commit(1, [message])


def uncached():
    return ForebayPeer(forebay.Engine.new({"threads": 1}))


FILES = {
    "data": lambda table: layout.data_files(table)[0],
    "manifest": lambda table: table.path / "manifest" / layout.data_manifests(table, layout.snapshots(table)[0])[0],
    "manifest-list": lambda table: table.path / "manifest" / layout.snapshots(table)[0]["deltaManifestList"],
    "snapshot": lambda table: table.path / "snapshot" / "snapshot-1",
    "schema": lambda table: table.path / "schema" / "schema-0",
}
DAMAGE = {"empty": lambda data: b"", "truncated": lambda data: data[:-20], "rubbish": lambda data: b"\xa5" * len(data)}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("file", FILES)
def test_a_corrupt_file_is_named(file, damage, table):
    path = FILES[file](table)
    intact = path.read_bytes()
    path.write_bytes(DAMAGE[damage](intact))
    with fails(Code.CORRUPT, path.name):
        uncached().scan(table)
    path.write_bytes(intact)


@pytest.mark.parametrize("file", ["data", "manifest", "manifest-list"])
def test_a_missing_file_is_named(file, table, tmp_path):
    path = FILES[file](table)
    path.rename(tmp_path / "aside")
    with fails(Code.NOT_FOUND, path.name):
        uncached().scan(table)
    (tmp_path / "aside").rename(path)


@pytest.mark.parametrize("file", ["data", "manifest"])
def test_a_flipped_byte_is_at_worst_a_coded_error(file, table):
    """Neither format has a checksum over every byte, so some flips pass unseen."""
    path = FILES[file](table)
    intact, codes = path.read_bytes(), set()
    for index in history.seeded(file).sample(range(len(intact)), 150):
        path.write_bytes(intact[:index] + bytes([intact[index] ^ 0xFF]) + intact[index + 1 :])
        try:
            uncached().open(table).scan().read_all()
        except forebay.Error as error:
            codes.add(error.code)
    path.write_bytes(intact)
    assert Code.CORRUPT in codes
    assert Code.INTERNAL not in codes


def test_a_failed_compaction_leaves_the_table_as_it_was(ours, create):
    table = create(ORDERS)
    insert(ours, table, ROWS, ROWS)
    path, before = layout.data_files(table)[0], layout.all_files(table)
    path.write_bytes(b"rubbish")
    with fails(Code.CORRUPT, path.name):
        uncached().compact(table)
    assert layout.all_files(table) == before


def test_a_writer_does_not_go_on_without_its_hash_index(ours, create):
    table = create(ORDERS)
    insert(ours, table, ROWS)
    (index,) = (table.path / "index").iterdir()
    index.unlink()
    with fails(Code.NOT_FOUND, index.name):
        insert(uncached(), table, [[1, "uno"]])
    assert ours.scan(table) == ROWS


def test_a_failed_stream_tells_a_plain_arrow_consumer_why(table, tmp_path):
    path = layout.data_files(table)[0]
    path.rename(tmp_path / "aside")
    stream = uncached().open(table).scan().read()
    assert lib.forebay_stream_error(stream.pointer) == ffi.NULL
    with pytest.raises((OSError, pa.ArrowException), match=path.name):
        pa.RecordBatchReader._import_from_c(forebay.address(stream.pointer)).read_all()
    (tmp_path / "aside").rename(path)


def test_a_changed_byte_in_a_page_is_no_wrong_value(ours, create):
    table, rng = create(Spec("v BIGINT NOT NULL")), history.seeded("page")
    insert(ours, table, [[rng.getrandbits(63)] for _ in range(1000)])
    (path,) = table.path.rglob("*.parquet")
    data = bytearray(path.read_bytes())
    data[4000] ^= 1
    path.write_bytes(data)
    with fails(Code.CORRUPT, path.name):
        ours.scan(table)
