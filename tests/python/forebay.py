"""A thin binding of include/forebay.h for the tests and the benchmark.

The library is FOREBAY_LIBRARY, by default target/release/libforebay.so. It is loaded by the first call.
Arrow data crosses as pyarrow objects. `lib`, `ffi`, `check` and each handle's `pointer` give raw access.
"""

from __future__ import annotations

import enum
import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import cffi
import numpy as np
import pyarrow as pa

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "include" / "forebay.h"
LIBRARY = Path(os.environ.get("FOREBAY_LIBRARY", ROOT / "target" / "release" / "libforebay.so")).resolve()

Options = Mapping[str, object] | None
Literal = bool | int | float | str | bytes | None

ffi: Any = cffi.FFI()


def declarations() -> str:
    """The header without what cffi cannot parse: comments, C++ guards and directives other than integer constants."""
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", HEADER.read_text(), flags=re.DOTALL)
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.DOTALL)
    return re.sub(r"^[ \t]*#(?!define \w+ -?\d+[ \t]*$).*$", "", text, flags=re.MULTILINE)


@functools.cache
def _load() -> Any:
    ffi.cdef(declarations())
    return ffi.dlopen(str(LIBRARY))


class _Library:
    def __getattr__(self, name: str) -> Any:
        value = getattr(_load(), name)
        setattr(self, name, value)
        return value


lib: Any = _Library()


def new(declaration: str, initial: object = None) -> Any:
    """`ffi.new`, with the header's types known."""
    _load()
    return ffi.new(declaration, initial)


class Code(enum.IntEnum):
    INVALID = 1
    NOT_FOUND = 2
    EXISTS = 3
    UNSUPPORTED = 4
    CONFLICT = 5
    UNAVAILABLE = 6
    DENIED = 7
    CORRUPT = 8
    OVER_BUDGET = 9
    CANCELLED = 10
    COMMIT_UNKNOWN = 11
    INTERNAL = 12


class Level(enum.IntEnum):
    ERROR = 1
    WARN = 2
    INFO = 3
    DEBUG = 4


class Error(Exception):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


def check(error: Any) -> None:
    """Raises and frees a `forebay_error *`, unless it is NULL."""
    if error != ffi.NULL:
        code = lib.forebay_error_code(error)
        message = ffi.string(lib.forebay_error_message(error)).decode()
        lib.forebay_error_free(error)
        raise Error(Code(code), message)


class CArray:
    """A C array of structs together with the memory that they point to. `*array` spreads it as pointer and length."""

    def __init__(self, element: str, items: list[Any], keep: object = None) -> None:
        self._arguments = (new(f"{element}[]", items), len(items))
        self._keep = (items, keep)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._arguments)


def _c_text(value: object) -> Any:
    return ffi.new("char[]", (str(value).lower() if isinstance(value, bool) else str(value)).encode())


def c_options(options: Options) -> CArray:
    return CArray("forebay_option", [(_c_text(key), _c_text(value)) for key, value in (options or {}).items()])


def _c_bytes(data: bytes) -> tuple[Any, int]:
    return ffi.from_buffer("uint8_t[]", data), len(data)


def c_bytes_array(items: Sequence[bytes]) -> CArray:
    return CArray("forebay_bytes", [_c_bytes(item) for item in items])


def _c_values(values: Sequence[Literal]) -> CArray:
    def convert(value: Literal) -> dict[str, Any]:
        match value:
            case None:
                return {"kind": lib.FOREBAY_VALUE_NULL}
            case bool():
                return {"kind": lib.FOREBAY_VALUE_BOOL, "integer": int(value)}
            case int():
                return {"kind": lib.FOREBAY_VALUE_INT, "integer": value}
            case float():
                return {"kind": lib.FOREBAY_VALUE_DOUBLE, "real": value}
            case str():
                return {"kind": lib.FOREBAY_VALUE_TEXT, "bytes": _c_bytes(value.encode())}
            case bytes():
                return {"kind": lib.FOREBAY_VALUE_BINARY, "bytes": _c_bytes(value)}

    return CArray("forebay_value", [convert(value) for value in values])


def address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


def release(struct: Any) -> None:
    """Releases an ArrowSchema, ArrowArray or ArrowArrayStream, unless it has been moved or released."""
    if struct.release != ffi.NULL:
        struct.release(struct)


@contextmanager
def exported(batch: pa.RecordBatch) -> Iterator[tuple[Any, Any]]:
    """A batch as `ArrowArray *` and `ArrowSchema *`. What the library has not taken is released at the end."""
    array, schema = new("struct ArrowArray *"), new("struct ArrowSchema *")
    batch._export_to_c(address(array), address(schema))
    try:
        yield array, schema
    finally:
        release(array)
        release(schema)


def _call(function: Any, *arguments: Any) -> None:
    """Calls a fallible function, spreading each CArray, encoding each str and unwrapping each handle."""
    raw: list[Any] = []
    for argument in arguments:
        match argument:
            case CArray():
                raw.extend(argument)
            case Handle():
                raw.append(argument.pointer)
            case str():
                raw.append(argument.encode())
            case None:
                raw.append(ffi.NULL)
            case _:
                raw.append(argument)
    check(function(*raw))


def _make(kind: str, function: Any, *arguments: Any) -> Any:
    """Calls a function whose last argument receives a `forebay_<kind> *`."""
    out = new(f"forebay_{kind} **")
    _call(function, *arguments, out)
    return out[0]


def _copy(view: Any) -> bytes:
    return bytes(ffi.buffer(view.data, view.len)) if view.len else b""


def _take_buffer(function: Any, *arguments: Any) -> bytes:
    buffer = _make("buffer", function, *arguments)
    data = _copy(lib.forebay_buffer_bytes(buffer))
    lib.forebay_buffer_free(buffer)
    return data


def _take_names(function: Any, *arguments: Any) -> list[str]:
    names = _make("names", function, *arguments)
    result = [ffi.string(lib.forebay_names_get(names, i)).decode() for i in range(lib.forebay_names_count(names))]
    lib.forebay_names_free(names)
    return result


class Handle:
    """Owns a `forebay_<kind> *`, which `close`, the end of a `with` block or garbage collection frees."""

    kind: ClassVar[str]

    def __init__(self, pointer: Any) -> None:
        self.pointer = ffi.gc(pointer, getattr(lib, f"forebay_{self.kind}_free"))

    @classmethod
    def _open(cls, function: Any, *arguments: Any) -> Self:
        return cls(_make(cls.kind, function, *arguments))

    def close(self) -> None:
        pointer, self.pointer = self.pointer, ffi.NULL
        if pointer != ffi.NULL:
            ffi.release(pointer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Stream:
    """An ArrowArrayStream. It calls the callbacks itself, so that a failure is raised as a coded Error."""

    def __init__(self, pointer: Any) -> None:
        self.pointer = ffi.gc(pointer, release)
        schema = new("struct ArrowSchema *")
        self._check(pointer.get_schema(pointer, schema))
        self.schema: pa.Schema = pa.Schema._import_from_c(address(schema))

    def _check(self, status: int) -> None:
        if status != 0:
            check(lib.forebay_stream_error(self.pointer))
            raise AssertionError(f"a stream failed with status {status} and has no coded error")

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pa.RecordBatch:
        array = new("struct ArrowArray *")
        self._check(self.pointer.get_next(self.pointer, array))
        if array.release == ffi.NULL:
            raise StopIteration
        return pa.RecordBatch._import_from_c(address(array), self.schema)

    def read_all(self) -> pa.Table:
        return pa.Table.from_batches(list(self), self.schema)

    def close(self) -> None:
        release(self.pointer)


def _stream(function: Any, *arguments: Any) -> Stream:
    out = new("struct ArrowArrayStream *")
    _call(function, *arguments, out)
    return Stream(out)


class Engine(Handle):
    kind = "engine"

    @classmethod
    def new(cls, options: Options = None) -> Engine:
        return cls._open(lib.forebay_engine_new, c_options(options))

    def set_log(self, level: Level, listener: Callable[[Level, str], object]) -> None:
        """The engine must be kept for as long as the log is wanted."""

        def forward(_: Any, level: int, message: Any) -> None:
            listener(Level(level), ffi.string(message).decode())

        callback = ffi.callback("forebay_log_callback", forward)
        _call(lib.forebay_engine_set_log, self, level, callback, None)
        self._callback = callback

    def set_credentials(self, source: Callable[[str], tuple[str, str, str | None, int] | None]) -> None:
        """`source` gives a resource's id, secret, token and expiry. The engine must be kept while it is needed."""

        def answer(_: Any, resource: Any, out: Any) -> bool:
            try:
                credentials = source(ffi.string(resource).decode())
            except OSError:
                return False
            if credentials:
                _call(lib.forebay_credentials_set, out, *credentials)
            return True

        callback = ffi.callback("forebay_credentials_callback", answer)
        _call(lib.forebay_engine_set_credentials, self, callback, None, None)
        self._credentials = callback

    def counters(self) -> dict[str, int]:
        count = new("size_t *")
        _call(lib.forebay_engine_counters, self, None, 0, count)
        counters = new("forebay_counter[]", count[0])
        _call(lib.forebay_engine_counters, self, counters, len(counters), count)
        return {ffi.string(counter.name).decode(): counter.value for counter in counters}


class Cancel(Handle):
    kind = "cancel"

    @classmethod
    def new(cls) -> Cancel:
        return cls._open(lib.forebay_cancel_new)

    def trigger(self) -> None:
        lib.forebay_cancel_trigger(self.pointer)


@dataclass(frozen=True)
class Change:
    """A schema change. `kind` ends the name of a FOREBAY_CHANGE_ constant; a nested column's path is a list."""

    kind: str
    path: str | Sequence[str] = ()
    value: object = None


def _c_changes(changes: Sequence[Change]) -> CArray:
    items, keep = [], []
    for change in changes:
        names = [change.path] if isinstance(change.path, str) else change.path
        keep.append(CArray("char *", [_c_text(name) for name in names]))
        value = ffi.NULL if change.value is None else _c_text(change.value)
        items.append((getattr(lib, f"FOREBAY_CHANGE_{change.kind.upper()}"), *keep[-1], value))
    return CArray("forebay_change", items, keep)


class Catalog(Handle):
    kind = "catalog"

    @classmethod
    def open(cls, warehouse: str | Path, options: Options = None, engine: Engine | None = None) -> Catalog:
        if moved := json.loads(os.environ.get("FOREBAY_TEST_STORE", "{}")):
            # support/stores.py explains this.
            warehouse, options = f"{moved.pop('warehouse')}{warehouse}", {**moved, **(options or {})}
        return cls._open(lib.forebay_catalog_open, engine, c_options({"warehouse": warehouse, **(options or {})}))

    def create_database(self, name: str, if_not_exists: bool = False) -> None:
        _call(lib.forebay_database_create, self, name, if_not_exists)

    def drop_database(self, name: str, if_exists: bool = False, cascade: bool = False) -> None:
        _call(lib.forebay_database_drop, self, name, if_exists, cascade)

    def rename_database(self, name: str, new_name: str) -> None:
        _call(lib.forebay_database_rename, self, name, new_name)

    def databases(self) -> list[str]:
        return _take_names(lib.forebay_database_list, self)

    def create_table(
        self, database: str, name: str, columns: pa.Schema, options: Options = None, if_not_exists: bool = False
    ) -> None:
        schema = new("struct ArrowSchema *")
        columns._export_to_c(address(schema))
        try:
            _call(lib.forebay_table_create, self, database, name, schema, c_options(options), if_not_exists)
        finally:
            release(schema)

    def drop_table(self, database: str, name: str, if_exists: bool = False) -> None:
        _call(lib.forebay_table_drop, self, database, name, if_exists)

    def rename_table(self, database: str, name: str, new_database: str, new_name: str) -> None:
        _call(lib.forebay_table_rename, self, database, name, new_database, new_name)

    def alter_table(self, database: str, name: str, *changes: Change) -> None:
        _call(lib.forebay_table_alter, self, database, name, _c_changes(changes))

    def tables(self, database: str) -> list[str]:
        return _take_names(lib.forebay_table_list, self, database)

    def table(self, database: str, name: str, options: Options = None) -> Table:
        return Table._open(lib.forebay_table_open, self, database, name, c_options(options))


class Table(Handle):
    kind = "table"

    @classmethod
    def of_files(cls, columns: pa.Schema | None, options: Options, engine: Engine | None = None) -> Table:
        schema = new("struct ArrowSchema *")
        if columns is not None:
            columns._export_to_c(address(schema))
        try:
            return cls._open(lib.forebay_files_open, engine, None if columns is None else schema, c_options(options))
        finally:
            release(schema)

    @classmethod
    def open_at(cls, location: str | Path, options: Options = None, engine: Engine | None = None) -> Table:
        return cls._open(lib.forebay_table_open_at, engine, str(location), c_options(options))

    def with_cancel(self, cancel: Cancel) -> Table:
        return Table._open(lib.forebay_table_with_cancel, self, cancel)

    def schema(self) -> pa.Schema:
        out = new("struct ArrowSchema *")
        _call(lib.forebay_table_schema, self, out)
        return pa.Schema._import_from_c(address(out))

    def describe(self) -> dict[str, Any]:
        return json.loads(_take_buffer(lib.forebay_table_describe, self))

    def compact(self, options: Options = None) -> None:
        _call(lib.forebay_table_compact, self, c_options(options))

    def expire(self, options: Options = None) -> int:
        expired = new("uint64_t *")
        _call(lib.forebay_table_expire, self, c_options(options), expired)
        return expired[0]

    def create_tag(self, name: str, options: Options = None) -> None:
        _call(lib.forebay_tag_create, self, name, c_options(options))

    def rename_tag(self, name: str, new_name: str) -> None:
        _call(lib.forebay_tag_rename, self, name, new_name)

    def delete_tag(self, name: str) -> None:
        _call(lib.forebay_tag_delete, self, name)

    def tags(self) -> list[str]:
        return _take_names(lib.forebay_tag_list, self)

    def expire_tags(self) -> list[str]:
        return _take_names(lib.forebay_tag_expire, self)

    def create_branch(self, name: str, options: Options = None) -> None:
        _call(lib.forebay_branch_create, self, name, c_options(options))

    def delete_branch(self, name: str) -> None:
        _call(lib.forebay_branch_delete, self, name)

    def branches(self) -> list[str]:
        return _take_names(lib.forebay_branch_list, self)

    def fast_forward(self, name: str) -> None:
        _call(lib.forebay_branch_fast_forward, self, name)

    def reset_consumer(self, name: str, next_snapshot: int) -> None:
        _call(lib.forebay_consumer_reset, self, name, next_snapshot)

    def delete_consumer(self, name: str) -> None:
        _call(lib.forebay_consumer_delete, self, name)

    def consumers(self) -> list[str]:
        return _take_names(lib.forebay_consumer_list, self)

    def rollback(self, snapshot: int) -> None:
        _call(lib.forebay_table_rollback, self, snapshot)

    def rollback_to_tag(self, tag: str) -> None:
        _call(lib.forebay_table_rollback_to_tag, self, tag)

    def truncate(self) -> None:
        _call(lib.forebay_table_truncate, self)

    def drop_partitions(self, condition: str) -> None:
        _call(lib.forebay_table_drop_partitions, self, condition)

    def expire_partitions(self, options: Options = None) -> list[str]:
        return _take_names(lib.forebay_table_expire_partitions, self, c_options(options))

    def rescale(self, buckets: int, options: Options = None) -> None:
        _call(lib.forebay_table_rescale, self, buckets, c_options(options))

    def check(self, options: Options = None) -> list[str]:
        return _take_names(lib.forebay_table_check, self, c_options(options))

    def remove_orphans(self, options: Options = None) -> list[str]:
        return _take_names(lib.forebay_table_remove_orphans, self, c_options(options))

    def writer(self, commit_user: str, options: Options = None) -> Writer:
        return Writer._open(lib.forebay_writer_open, self, commit_user, c_options(options))

    def committer(self, commit_user: str, options: Options = None) -> Committer:
        return Committer._open(lib.forebay_committer_open, self, commit_user, c_options(options))

    def scan(self) -> Scan:
        return Scan._open(lib.forebay_scan_new, self)

    def needs_assigner(self) -> bool:
        return lib.forebay_table_needs_assigner(self.pointer)

    def assigner(self, index: int, n: int) -> Assigner:
        return Assigner._open(lib.forebay_assigner_open, self, index, n)

    def route_to_assigners(self, batch: pa.RecordBatch, n: int) -> np.ndarray:
        return self._route(lib.forebay_table_route_to_assigners, batch, n)

    def route_to_writers(self, batch: pa.RecordBatch, n: int) -> np.ndarray:
        return self._route(lib.forebay_table_route_to_writers, batch, n)

    def _route(self, function: Any, batch: pa.RecordBatch, n: int) -> np.ndarray:
        targets = np.empty(batch.num_rows, np.uint32)
        with exported(batch) as (array, schema):
            _call(function, self, array, schema, n, ffi.from_buffer("uint32_t[]", targets))
        return targets


class Assigner(Handle):
    kind = "assigner"

    def assign(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        out, out_schema = new("struct ArrowArray *"), new("struct ArrowSchema *")
        with exported(batch) as (array, schema):
            _call(lib.forebay_assigner_assign, self, array, schema, out, out_schema)
        return pa.RecordBatch._import_from_c(address(out), address(out_schema))


class Writer(Handle):
    kind = "writer"

    def write(self, data: pa.RecordBatch | pa.Table) -> None:
        for batch in data.to_batches() if isinstance(data, pa.Table) else [data]:
            with exported(batch) as (array, schema):
                _call(lib.forebay_writer_write, self, array, schema)

    def prepare(self, checkpoint: int, wait_compaction: bool = False) -> bytes:
        return _take_buffer(lib.forebay_writer_prepare, self, checkpoint, wait_compaction)


@dataclass(frozen=True)
class Commit:
    snapshot: int
    applied: bool


class Committer(Handle):
    kind = "committer"

    def commit(self, checkpoint: int, messages: Sequence[bytes], options: Options = None) -> Commit:
        return self._publish(lib.forebay_committer_commit, checkpoint, c_bytes_array(messages), c_options(options))

    def overwrite(
        self, checkpoint: int, messages: Sequence[bytes], partition: Options = None, options: Options = None
    ) -> Commit:
        arguments = (checkpoint, c_bytes_array(messages), c_options(partition), c_options(options))
        return self._publish(lib.forebay_committer_overwrite, *arguments)

    def abort(self, messages: Sequence[bytes]) -> None:
        _call(lib.forebay_committer_abort, self, c_bytes_array(messages))

    def _publish(self, function: Any, *arguments: Any) -> Commit:
        snapshot, applied = new("int64_t *"), new("bool *")
        _call(function, self, *arguments, snapshot, applied)
        return Commit(snapshot[0], applied[0])


class Filter(Handle):
    kind = "filter"
    OPERATORS: ClassVar = {"=": "EQ", "<>": "NE", "<": "LT", "<=": "LE", ">": "GT", ">=": "GE", "LIKE": "LIKE"}

    @classmethod
    def compare(cls, column: str, operator: str, value: Literal) -> Filter:
        values = _c_values([value])
        pointer, _ = values
        return cls._open(
            lib.forebay_filter_compare, column, getattr(lib, f"FOREBAY_OP_{cls.OPERATORS[operator]}"), pointer
        )

    @classmethod
    def is_in(cls, column: str, values: Sequence[Literal]) -> Filter:
        return cls._open(lib.forebay_filter_in, column, _c_values(values))

    @classmethod
    def is_null(cls, column: str) -> Filter:
        return cls._open(lib.forebay_filter_is_null, column)

    @classmethod
    def all_of(cls, *filters: Filter) -> Filter:
        return cls._open(lib.forebay_filter_and, CArray("forebay_filter *", [f.pointer for f in filters]))

    @classmethod
    def any_of(cls, *filters: Filter) -> Filter:
        return cls._open(lib.forebay_filter_or, CArray("forebay_filter *", [f.pointer for f in filters]))

    def negated(self) -> Filter:
        return Filter._open(lib.forebay_filter_not, self)


@dataclass(frozen=True)
class Split:
    data: bytes
    partition: str
    bucket: int
    file_count: int
    row_count: int
    file_bytes: int


class Plan(Handle):
    kind = "plan"

    @property
    def snapshot(self) -> int:
        return lib.forebay_plan_snapshot(self.pointer)

    def split(self, index: int) -> Split:
        out = new("forebay_split *")
        _call(lib.forebay_plan_split, self, index, out)
        partition = ffi.string(out.partition).decode()
        return Split(_copy(out.bytes), partition, out.bucket, out.file_count, out.row_count, out.file_bytes)

    def splits(self) -> list[Split]:
        return [self.split(index) for index in range(lib.forebay_plan_count(self.pointer))]


class Scan(Handle):
    kind = "scan"

    def select(self, columns: Sequence[str]) -> Self:
        _call(lib.forebay_scan_select, self, CArray("char *", [_c_text(column) for column in columns]))
        return self

    def where(self, condition: str) -> Self:
        _call(lib.forebay_scan_where, self, condition)
        return self

    def filter(self, condition: Filter) -> Self:
        _call(lib.forebay_scan_filter, self, condition)
        return self

    def limit(self, rows: int) -> Self:
        _call(lib.forebay_scan_limit, self, rows)
        return self

    def read(self) -> Stream:
        return _stream(lib.forebay_scan_read, self)

    def read_all(self) -> pa.Table:
        return self.read().read_all()

    def count(self) -> int:
        out = new("uint64_t *")
        _call(lib.forebay_scan_count, self, out)
        return out[0]

    def lookup(self, options: Options = None) -> Lookup:
        return Lookup._open(lib.forebay_lookup_open, self, c_options(options))

    def plan(self) -> Plan:
        return Plan._open(lib.forebay_scan_plan, self)

    def read_splits(self, splits: Sequence[bytes]) -> Stream:
        return _stream(lib.forebay_scan_read_splits, self, c_bytes_array(splits))

    def follow(self) -> Follower:
        return Follower._open(lib.forebay_follower_open, self)

    def restore_follower(self, position: int) -> Follower:
        return Follower._open(lib.forebay_follower_restore, self, position)

    def resume_follower(self, saved: bytes) -> Follower:
        array = c_bytes_array([saved])
        pointer, _ = array
        return Follower._open(lib.forebay_follower_resume, self, pointer)


class Lookup(Handle):
    kind = "lookup"

    def find(self, keys: pa.RecordBatch) -> Stream:
        with exported(keys) as (array, schema):
            return _stream(lib.forebay_lookup_find, self, array, schema)


class Follower(Handle):
    kind = "follower"

    def next(self, timeout_ms: int = 0) -> tuple[int, Stream | None]:
        """A snapshot's id and its changes; (0, None) if none comes in time, (-1, None) at a bounded follower's end."""
        snapshot, out = new("int64_t *"), new("struct ArrowArrayStream *")
        _call(lib.forebay_follower_next, self, timeout_ms, snapshot, out)
        return snapshot[0], Stream(out) if out.release != ffi.NULL else None

    def next_plan(self, timeout_ms: int = 0) -> tuple[int, Plan | None]:
        snapshot, out = new("int64_t *"), new("forebay_plan **")
        _call(lib.forebay_follower_next_plan, self, timeout_ms, snapshot, out)
        return snapshot[0], Plan(out[0]) if out[0] != ffi.NULL else None

    def position(self) -> int:
        out = new("int64_t *")
        _call(lib.forebay_follower_position, self, out)
        return out[0]

    def save(self) -> bytes:
        return _take_buffer(lib.forebay_follower_save, self)

    def acknowledge(self, position: int) -> None:
        _call(lib.forebay_follower_acknowledge, self, position)
