"""What Java Paimon 0.9 gets wrong on its own Parquet tables. Tests against that release keep clear of it."""

from typing import Any

from support.datatypes import Array, Binary, DataType, Integer, Map, Multiset, Struct, Timestamp


def reads_type(version: str, type_: DataType) -> bool:
    """0.9 reads some of a multiset's counts as NULL, and crashes on a row inside another nested type."""
    return version != "0.9" or not (isinstance(type_, Multiset) or any(map(_is_or_holds_row, _children(type_))))


def reads_value(version: str, type_: DataType, value: Any) -> bool:
    """0.9 reads a row of NULLs as NULL, and rejects the INT96 that Java writes for a sub-millisecond before 1970."""
    if version != "0.9" or value is None:
        return True
    match type_:
        case Timestamp():
            return type_.precision <= 6 or value >= 0 or value % 1_000_000 == 0
        case Struct():
            return any(field is not None for field in value)
        case Array():
            return all(reads_value(version, type_.element, element) for element in value)
    return True


def filters_type(version: str, type_: DataType) -> bool:
    """0.9 crashes on a TINYINT or SMALLINT constant, and compares bytes as signed."""
    return version != "0.9" or not (isinstance(type_, Binary) or (isinstance(type_, Integer) and type_.bits < 32))


def _children(type_: DataType) -> list[DataType]:
    match type_:
        case Array():
            return [type_.element]
        case Map():
            return [type_.key, type_.value]
        case Struct():
            return [field for _, field in type_.fields]
    return []


def _is_or_holds_row(type_: DataType) -> bool:
    return isinstance(type_, Struct) or any(map(_is_or_holds_row, _children(type_)))
