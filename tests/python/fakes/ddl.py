"""The statements that the fake MaxCompute runs: CREATE EXTERNAL TABLE, DROP TABLE and ALTER TABLE ... ADD PARTITION."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

TOKEN = re.compile(r"\s*(`(?:[^`]|``)+`|'(?:[^'\\\n]|\\.)*'|-?\w+|[(),;<>:=])", re.ASCII)
ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "r": "\r", "0": "\0"}
OLD_TYPES = {"BIGINT", "DOUBLE", "BOOLEAN", "STRING"}
NEW_TYPES = {"TINYINT", "SMALLINT", "INT", "FLOAT", "BINARY", "DATE", "TIMESTAMP", "TIMESTAMP_NTZ"}
LIMITS = {"CHAR": [255], "VARCHAR": [65535], "DECIMAL": [38, 18]}
PARTITION_TYPES = ("tinyint", "smallint", "int", "bigint", "string", "varchar")


class Failure(Exception):
    pass


@dataclass
class Column:
    name: str
    type: str
    comment: str = ""


@dataclass
class Table:
    columns: list[Column] = field(default_factory=list)
    partition_keys: list[Column] = field(default_factory=list)
    comment: str = ""
    handler: str = ""
    serde: dict[str, str] = field(default_factory=dict)
    location: str = ""
    jar: str = ""
    partitions: dict[tuple[str, ...], str] = field(default_factory=dict)
    """The location of each."""


class Parser:
    def __init__(self, statement: str, new_types: bool) -> None:
        if TOKEN.sub("", statement).strip():
            raise Failure(f"ODPS-0130161: Parse exception - invalid token in {statement}")
        self._tokens, self._new_types = TOKEN.findall(statement), new_types

    def takes(self, words: str) -> bool:
        wanted = words.split()
        found = [token.upper() for token in self._tokens[: len(wanted)]] == wanted
        del self._tokens[: len(wanted) * found]
        return found

    def expect(self, words: str) -> None:
        if not self.takes(words):
            raise Failure(f"ODPS-0130161: Parse exception - expected {words} at {self._tokens[:3]}")

    def end(self) -> None:
        self.expect(";")
        if self._tokens:
            raise Failure("ODPS-0130161: Parse exception - more than one statement")

    def _token(self, pattern: str) -> str:
        if not self._tokens or not re.match(pattern, self._tokens[0]):
            raise Failure(f"ODPS-0130161: Parse exception - invalid token {self._tokens[:1]}")
        return str(self._tokens.pop(0))

    def name(self) -> str:
        token = self._token(r"`|[A-Za-z]")
        return (token[1:-1].replace("``", "`") if token[0] == "`" else token).lower()

    def text(self) -> str:
        return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), self._token("'")[1:-1])

    def value(self, key: Column) -> str:
        return self._token(r"-?\d+$") if key.type.endswith("int") else self.text()

    def after(self, words: str) -> str:
        return self.text() if self.takes(words) else ""

    def listed(self, item: Callable[[], T], brackets: str = "()") -> list[T]:
        self.expect(brackets[0])
        items = [item()]
        while self.takes(","):
            items.append(item())
        self.expect(brackets[1])
        return items

    def pair(self, key: Callable[[], str], between: str, value: Callable[[], str]) -> tuple[str, str]:
        first = key()
        self.expect(between)
        return first, value()

    def type(self) -> str:
        word = self._token("[A-Za-z]").upper()
        if word not in OLD_TYPES and not self._new_types:
            raise Failure(f"ODPS-0130071: {word} is not enabled; set odps.sql.type.system.odps2=true")
        if word in LIMITS:
            sizes = self.listed(lambda: int(self._token(r"\d+$")))
            if len(sizes) != len(LIMITS[word]) or any(map(int.__gt__, sizes, LIMITS[word])):
                raise Failure(f"ODPS-0130071: {word}{sizes} is out of range")
            return f"{word.lower()}({','.join(map(str, sizes))})"
        if word in ("ARRAY", "MAP"):
            return f"{word.lower()}<{','.join(self.listed(self.type, '<>'))}>"
        if word == "STRUCT":
            return f"struct<{','.join(self.listed(lambda: ':'.join(self.pair(self.name, ':', self.type)), '<>'))}>"
        if word not in OLD_TYPES | NEW_TYPES:
            raise Failure(f"ODPS-0130161: Parse exception - invalid type {word}")
        return word.lower()

    def column(self) -> Column:
        return Column(self.name(), self.type(), self.after("COMMENT"))


def execute(statement: str, settings: dict[str, str], tables: dict[str, Table], resources: set[str]) -> None:
    parser = Parser(statement, settings.get("odps.sql.type.system.odps2") == "true")
    if parser.takes("CREATE EXTERNAL TABLE"):
        lenient, name, table = parser.takes("IF NOT EXISTS"), parser.name(), _definition(parser)
        if table.jar and table.jar not in resources:
            raise Failure(f"ODPS-0130071: resource {table.jar} cannot be resolved")
        if tables.setdefault(name, table) is not table and not lenient:
            raise Failure(f"ODPS-0130211: Table or view already exists - {name}")
        return
    dropping = parser.takes("DROP TABLE")
    if not dropping:
        parser.expect("ALTER TABLE")
    lenient, name = dropping and parser.takes("IF EXISTS"), parser.name()
    if name not in tables and not lenient:
        raise Failure(f"ODPS-0130131: Table not found - {name}")
    if dropping:
        parser.end()
        tables.pop(name, None)
    else:
        _add_partitions(parser, tables[name])


def _definition(parser: Parser) -> Table:
    table = Table(parser.listed(parser.column), comment=parser.after("COMMENT"))
    if parser.takes("PARTITIONED BY"):
        table.partition_keys = parser.listed(parser.column)
    parser.expect("STORED BY")
    table.handler = parser.text()
    if parser.takes("WITH SERDEPROPERTIES"):
        table.serde = dict(parser.listed(lambda: parser.pair(parser.text, "=", parser.text)))
    parser.expect("LOCATION")
    table.location, table.jar = parser.text(), parser.after("USING")
    parser.end()
    names = [column.name for column in table.columns + table.partition_keys]
    if len(set(names)) < len(names):
        raise Failure("ODPS-0130071: column repeated in creation")
    if not all(key.type.startswith(PARTITION_TYPES) for key in table.partition_keys):
        raise Failure("ODPS-0130071: a partition column must be a string or an integer")
    return table


def _add_partitions(parser: Parser, table: Table) -> None:
    parser.expect("ADD")
    lenient, added = parser.takes("IF NOT EXISTS"), {}
    while parser.takes("PARTITION"):
        values = []
        for index, key in enumerate(table.partition_keys):
            parser.expect("," if index else "(")
            if parser.name() != key.name:
                raise Failure(f"ODPS-0130071: expected the partition column {key.name}")
            parser.expect("=")
            values.append(parser.value(key))
        parser.expect(")")
        if tuple(values) in table.partitions and not lenient:
            raise Failure("ODPS-0110061: partition already exists")
        added[tuple(values)] = parser.after("LOCATION")
    parser.end()
    table.partitions = table.partitions | added
