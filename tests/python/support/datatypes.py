"""Paimon's types, and their values as plain Python.

Dates are days, times are milliseconds, timestamps are nanoseconds since the epoch, decimals are strings, binary is hex,
maps and multisets are lists of pairs, and rows are lists. The Java peer speaks the same form as JSON.
"""

from __future__ import annotations

import datetime
import decimal
import functools
import json
import math
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import pyarrow as pa

EPOCH = datetime.datetime(1970, 1, 1)
SECOND = 10**9
DAY_MILLIS = 86_400_000


@dataclass(frozen=True)
class DataType:
    sql: str

    @property
    def arrow(self) -> pa.DataType:
        """The Arrow type that Forebay returns."""
        raise NotImplementedError

    @property
    def storage(self) -> pa.DataType:
        """`arrow` with integers in place of dates, times and timestamps, which Python's own types would round."""
        return self.arrow

    def schema_json(self) -> Any:
        return self.sql

    def edges(self) -> list[Any]:
        raise NotImplementedError

    def ordinary(self, rng: Random) -> Any:
        raise NotImplementedError

    def random(self, rng: Random, null_share: float = 0.15) -> Any:
        if rng.random() < null_share:
            return None
        return rng.choice(self.edges()) if rng.random() < 0.3 else self.ordinary(rng)

    def sort_key(self, value: Any) -> Any:
        return value

    def literal(self, value: Any) -> str:
        """The value in a SQL condition."""
        return str(value)

    def typed_literal(self, value: Any) -> Any:
        """The value for the typed filter builder."""
        return value

    def store(self, value: Any) -> Any:
        return None if value is None else self._store(value)

    def load(self, value: Any) -> Any:
        return None if value is None else self._load(value)

    def _store(self, value: Any) -> Any:
        return value

    def _load(self, value: Any) -> Any:
        return value

    def to_arrow(self, values: Sequence[Any]) -> pa.Array:
        return pa.array([self.store(value) for value in values], self.arrow)

    def from_arrow(self, array: pa.Array) -> list[Any]:
        return [self.load(value) for value in array.cast(self.storage).to_pylist()]


class Boolean(DataType):
    @property
    def arrow(self):
        return pa.bool_()

    def edges(self):
        return [False, True]

    def ordinary(self, rng):
        return rng.random() < 0.5


@dataclass(frozen=True)
class Integer(DataType):
    bits: int

    @property
    def arrow(self):
        return pa.type_for_alias(f"int{self.bits}")

    def edges(self):
        return [-(2 ** (self.bits - 1)), -1, 0, 1, 2 ** (self.bits - 1) - 1]

    def ordinary(self, rng):
        bound = 2 ** (rng.choice([7, self.bits]) - 1)
        return rng.randrange(-bound, bound)


@dataclass(frozen=True)
class Floating(DataType):
    bits: int

    @property
    def arrow(self):
        return pa.type_for_alias(f"float{self.bits}")

    def edges(self):
        least, most = (2.0**-149, 3.4028234663852886e38) if self.bits == 32 else (5e-324, 1.7976931348623157e308)
        return [-math.inf, -most, -1.5, -0.0, 0.0, least, most, math.inf, math.nan]

    def ordinary(self, rng):
        value = rng.uniform(-1000, 1000)
        return struct.unpack("f", struct.pack("f", value))[0] if self.bits == 32 else value

    def literal(self, value):
        return repr(value)


@dataclass(frozen=True)
class Decimal(DataType):
    precision: int
    scale: int

    @property
    def arrow(self):
        return pa.decimal128(self.precision, self.scale)

    def _unscaled(self, digits: int) -> str:
        return format(decimal.Decimal(f"{digits}e-{self.scale}"), "f")

    def edges(self):
        most = 10**self.precision - 1
        # Java stores a long decimal in as few bytes as hold its sign, so the byte boundaries are edges too.
        boundaries = [-(2**63) - 1, -(2**63), -129, -128, -1, 0, 1, 127, 128, 2**63 - 1, 2**63]
        return [self._unscaled(digits) for digits in [-most, *boundaries, most] if abs(digits) <= most]

    def ordinary(self, rng):
        bound = 10 ** rng.randint(1, self.precision)
        return self._unscaled(rng.randrange(1 - bound, bound))

    def sort_key(self, value):
        return decimal.Decimal(value)

    def _store(self, value):
        return decimal.Decimal(value)

    def _load(self, value):
        return format(value, "f")


@dataclass(frozen=True)
class Text(DataType):
    length: int
    fixed: bool

    @property
    def arrow(self):
        return pa.string()

    def edges(self):
        # A binary row inlines up to 7 bytes, statistics keep 16 characters, and UTF-16 orders U+FFFD after an emoji.
        values = ["", " ", "a", "a\0", "it's", "1234567", "12345678", "é", "湖水", "\ufffd", "😀", "x" * 16, "x" * 17]
        values += ["x" * 16 + "y", "😀" * 20, "\U0010ffff" * 17, "long " * 60]
        return list(dict.fromkeys(self._fit(value) for value in values))

    def ordinary(self, rng):
        return self._fit("".join(rng.choices("abcXYZ09 _%é湖", k=rng.randint(1, 20))))

    def _fit(self, value: str) -> str:
        return value[: self.length].ljust(self.length if self.fixed else 0, ".")

    def literal(self, value):
        return "'" + value.replace("'", "''") + "'"


@dataclass(frozen=True)
class Binary(DataType):
    length: int
    fixed: bool

    @property
    def arrow(self):
        return pa.binary()

    def edges(self):
        values = [b"", b"\0", b"\0\0", b"\x7f", b"\x80", b"\xff", b"\xff" * 7, b"\xff" * 8, bytes(range(256))]
        return list(dict.fromkeys(self._fit(value) for value in values))

    def ordinary(self, rng):
        return self._fit(rng.randbytes(rng.randint(1, 20)))

    def _fit(self, value: bytes) -> str:
        return value[: self.length].ljust(self.length if self.fixed else 0, b"\0").hex()

    def literal(self, value):
        return f"X'{value}'"

    def typed_literal(self, value):
        return bytes.fromhex(value)

    def _store(self, value):
        return bytes.fromhex(value)

    def _load(self, value):
        return value.hex()


class Temporal(DataType):
    def literal(self, value):
        return f"{re.split(r'[ (]', self.sql)[0]} '{self.typed_literal(value)}'"


class Date(Temporal):
    @property
    def arrow(self):
        return pa.date32()

    @property
    def storage(self):
        return pa.int32()

    def edges(self):
        return [-719_162, -141_428, -1, 0, 20_454, 2_932_896]

    def ordinary(self, rng):
        return rng.randint(-30_000, 30_000)

    def typed_literal(self, value):
        return (EPOCH + datetime.timedelta(days=value)).date().isoformat()


@dataclass(frozen=True)
class Time(Temporal):
    precision: int

    @property
    def arrow(self):
        return pa.time32("ms")

    @property
    def storage(self):
        return pa.int32()

    @property
    def step(self) -> int:
        return 10 ** max(0, 3 - self.precision)

    def edges(self):
        return [0, self.step, DAY_MILLIS // 2, DAY_MILLIS - self.step]

    def ordinary(self, rng):
        return rng.randrange(0, DAY_MILLIS, self.step)

    def typed_literal(self, value):
        return (EPOCH + datetime.timedelta(milliseconds=value)).time().isoformat("milliseconds")


@dataclass(frozen=True)
class Timestamp(Temporal):
    precision: int
    zoned: bool

    @property
    def arrow(self):
        return pa.timestamp({10**6: "ms", 10**3: "us", 1: "ns"}[self.unit], "UTC" if self.zoned else None)

    @property
    def storage(self):
        return pa.int64()

    @property
    def step(self) -> int:
        return 10 ** (9 - self.precision)

    @property
    def unit(self) -> int:
        return 10**6 if self.precision <= 3 else 10**3 if self.precision <= 6 else 1

    def edges(self):
        # Years 1 to 9999, or the years 1678 to 2261 that Arrow's nanoseconds reach.
        first, end = (-62_135_596_800, 253_402_300_800) if self.precision <= 6 else (-9_214_560_000, 9_214_646_400)
        noon = 1_767_268_800 * SECOND
        values = [first * SECOND, -SECOND - self.step, -self.step, 0, self.step, noon, end * SECOND - self.step]
        return [*values, noon + SECOND + 123_456_789 // self.step * self.step]

    def ordinary(self, rng):
        return rng.randrange(-(2**31) * SECOND, 2**31 * SECOND, self.step)

    def typed_literal(self, value):
        seconds, nanos = divmod(value, SECOND)
        fraction = f".{nanos:09}"[: self.precision + 1] if self.precision else ""
        return (EPOCH + datetime.timedelta(seconds=seconds)).isoformat(" ") + fraction

    def _store(self, value):
        return value // self.unit

    def _load(self, value):
        return value * self.unit


class Nested(DataType):
    pass


@dataclass(frozen=True)
class Array(Nested):
    element: DataType

    @property
    def arrow(self):
        return pa.list_(self.element.arrow)

    @property
    def storage(self):
        return pa.list_(self.element.storage)

    def schema_json(self):
        return {"type": "ARRAY", "element": self.element.schema_json()}

    def edges(self):
        return [[], [None], self.element.edges()]

    def ordinary(self, rng):
        return [self.element.random(rng) for _ in range(rng.randint(1, 3))]

    def _store(self, value):
        return [self.element.store(element) for element in value]

    def _load(self, value):
        return [self.element.load(element) for element in value]


@dataclass(frozen=True)
class Map(Nested):
    key: DataType
    value: DataType

    @property
    def arrow(self):
        return pa.map_(self.key.arrow, self.value.arrow)

    @property
    def storage(self):
        return pa.map_(self.key.storage, self.value.storage)

    def schema_json(self):
        return {"type": "MAP", "key": self.key.schema_json(), "value": self.value.schema_json()}

    def edges(self):
        return [
            [],
            [[self.key.edges()[0], None]],
            list(map(list, zip(self.key.edges(), self.value.edges(), strict=False))),
        ]

    def ordinary(self, rng):
        return [[key, self.value.random(rng)] for key in distinct([self.key.ordinary(rng) for _ in range(3)])]

    def _store(self, value):
        return [(self.key.store(k), self.value.store(v)) for k, v in value]

    def _load(self, value):
        return [[self.key.load(k), self.value.load(v)] for k, v in value]


class Multiset(Map):
    @property
    def arrow(self):
        return pa.map_(self.key.arrow, pa.field("value", pa.int32(), nullable=False))

    def schema_json(self):
        return {"type": "MULTISET", "element": self.key.schema_json()}

    def edges(self):
        return [[], [[key, 2**31 - 1] for key in self.key.edges()]]

    def ordinary(self, rng):
        return [[key, rng.randint(1, 9)] for key, _ in super().ordinary(rng)]


@dataclass(frozen=True)
class Struct(Nested):
    fields: tuple[tuple[str, DataType], ...]

    @property
    def arrow(self):
        return pa.struct([(name, type_.arrow) for name, type_ in self.fields])

    @property
    def storage(self):
        return pa.struct([(name, type_.storage) for name, type_ in self.fields])

    def schema_json(self):
        fields = [{"id": i, "name": name, "type": type_.schema_json()} for i, (name, type_) in enumerate(self.fields)]
        return {"type": "ROW", "fields": fields}

    def edges(self):
        return [[None] * len(self.fields), *([type_.edges()[end] for _, type_ in self.fields] for end in (0, -1))]

    def ordinary(self, rng):
        return [type_.random(rng) for _, type_ in self.fields]

    def _store(self, value):
        return {name: type_.store(item) for (name, type_), item in zip(self.fields, value, strict=True)}

    def _load(self, value):
        return [type_.load(value[name]) for name, type_ in self.fields]


def canonical(value: Any) -> str:
    """A form in which NaN equals itself and the two zeros differ."""
    return json.dumps(value, ensure_ascii=False)


def distinct(values: Sequence[Any]) -> list[Any]:
    return list({canonical(value): value for value in values}.values())


def _split_top_level(text: str) -> list[str]:
    parts, depth = [""], 0
    for character in text:
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def parse_fields(text: str) -> tuple[tuple[str, DataType], ...]:
    """Parses `a INT, b ARRAY<STRING>`."""
    return tuple((name, parse(sql)) for name, sql in (field.split(" ", 1) for field in _split_top_level(text)))


@functools.cache
def parse(sql: str) -> DataType:
    if nested := re.fullmatch(r"(\w+)<(.*)>", sql):
        if nested[1] == "ROW":
            return Struct(sql, parse_fields(nested[2]))
        arguments = [parse(argument) for argument in _split_top_level(nested[2])]
        if nested[1] == "MULTISET":
            return Multiset(sql, arguments[0], parse("INT"))
        return Map(sql, *arguments) if nested[1] == "MAP" else Array(sql, *arguments)

    name = re.split(r"[ (]", sql)[0]
    numbers = [int(number) for number in re.findall(r"\d+", sql)]
    match name:
        case "BOOLEAN":
            return Boolean(sql)
        case "TINYINT" | "SMALLINT" | "INT" | "BIGINT":
            return Integer(sql, {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64}[name])
        case "FLOAT" | "DOUBLE":
            return Floating(sql, 32 if name == "FLOAT" else 64)
        case "DECIMAL":
            return Decimal(sql, *numbers)
        case "CHAR" | "VARCHAR" | "STRING":
            return Text(sql, numbers[0] if numbers else 2**31 - 1, name == "CHAR")
        case "BINARY" | "VARBINARY" | "BYTES":
            return Binary(sql, numbers[0] if numbers else 2**31 - 1, name == "BINARY")
        case "DATE":
            return Date(sql)
        case "TIME":
            return Time(sql, numbers[0])
        case "TIMESTAMP":
            return Timestamp(sql, numbers[0], "ZONE" in sql)
    raise ValueError(f"unknown type {sql}")


def zoned(precision: int) -> str:
    return f"TIMESTAMP({precision}) WITH LOCAL TIME ZONE"


NUMBERS = ["BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE"]
DECIMALS = ["DECIMAL(5, 2)", "DECIMAL(18, 0)", "DECIMAL(19, 4)", "DECIMAL(38, 10)"]
TEXTS = ["CHAR(3)", "VARCHAR(10)", "STRING"]
BINARIES = ["BINARY(3)", "VARBINARY(10)", "BYTES"]
DATES_AND_TIMES = ["DATE", "TIME(0)", "TIME(3)"]
TIMESTAMPS = [f"TIMESTAMP({precision})" for precision in range(10)]
ZONED_TIMESTAMPS = [zoned(precision) for precision in range(10)]
SCALARS = NUMBERS + DECIMALS + TEXTS + BINARIES + DATES_AND_TIMES + TIMESTAMPS + ZONED_TIMESTAMPS
NESTED = ["ARRAY<INT>", "ARRAY<STRING>", "MAP<STRING, BIGINT>", "MULTISET<STRING>", "ROW<a INT, b STRING>"]
DEEPLY_NESTED = [
    "ARRAY<ARRAY<DOUBLE>>",
    "ARRAY<ROW<a DECIMAL(20, 2), b TIMESTAMP(6), c BYTES>>",
    "MAP<INT, ARRAY<DATE>>",
    "ARRAY<TIMESTAMP(9)>",
    "ARRAY<DECIMAL(20, 2)>",
    "MAP<DATE, MAP<STRING, TIMESTAMP(3)>>",
    "ROW<a ARRAY<BOOLEAN>, b ROW<c TIMESTAMP(0), d DECIMAL(5, 2)>, e MAP<STRING, ROW<f TINYINT>>>",
]


def columns_of(types: Sequence[str], prefix: str = "c") -> str:
    """`c0 INT, c1 STRING` from the types."""
    return ", ".join(f"{prefix}{i} {sql}" for i, sql in enumerate(types))
