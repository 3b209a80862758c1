"""Random conditions, each as SQL, as a typed filter, and as a Python function with SQL's three-valued logic."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from forebay import Filter
from support.datatypes import Text
from support.history import COMPARISONS
from support.tables import Row, Spec

Truth = bool | None


@dataclass(frozen=True)
class Condition:
    sql: str
    filter: Filter
    holds: Callable[[Row], Truth]

    def negated(self, sql: str | None = None) -> Condition:
        def holds(row: Row) -> Truth:
            truth = self.holds(row)
            return None if truth is None else not truth

        return Condition(sql or f"NOT ({self.sql})", self.filter.negated(), holds)


def _junction(word: str, parts: Sequence[Condition]) -> Condition:
    decisive = word == "OR"

    def holds(row: Row) -> Truth:
        truths = [part.holds(row) for part in parts]
        return decisive if decisive in truths else None if None in truths else not decisive

    combine = Filter.any_of if decisive else Filter.all_of
    return Condition(f" {word} ".join(f"({part.sql})" for part in parts), combine(*(p.filter for p in parts)), holds)


class Conditions:
    """Takes its constants mostly from `rows`, so that equality is often true."""

    def __init__(self, spec: Spec, rows: Sequence[Row], rng: Random) -> None:
        self._spec, self._rows, self._rng = spec, rows, rng

    def random(self, depth: int = 2) -> Condition:
        rng = self._rng
        if depth == 0 or rng.random() < 0.3:
            return self._leaf(rng.choice(self._spec.names))
        if rng.random() < 0.25:
            return self.random(depth - 1).negated()
        return _junction(rng.choice(["AND", "OR"]), [self.random(depth - 1) for _ in range(rng.randint(2, 3))])

    def _leaf(self, name: str) -> Condition:
        rng = self._rng
        forms = [self._in, self._between, self._is_null] + [self._like] * 2 * isinstance(self._spec.types[name], Text)
        if rng.random() < 0.5:
            return self._compare(name, rng.choice(list(COMPARISONS)), self._constant(name))
        condition, negative_sql = rng.choice(forms)(name)
        return condition.negated(negative_sql) if rng.random() < 0.3 else condition

    def _value(self, name: str, row: Row) -> Any:
        return row[self._spec.names.index(name)]

    def _constant(self, name: str) -> Any:
        if self._rng.random() < 0.2:
            return self._spec.types[name].ordinary(self._rng)
        value = self._value(name, self._rng.choice(self._rows))
        # SQL text is a C string.
        return value.replace("\0", "") if isinstance(value, str) else value

    def _sql(self, name: str, constant: Any) -> str:
        return "NULL" if constant is None else self._spec.types[name].literal(constant)

    def _typed(self, name: str, constant: Any) -> Any:
        return None if constant is None else self._spec.types[name].typed_literal(constant)

    def _compare(self, name: str, comparison: str, constant: Any) -> Condition:
        order = self._spec.types[name].sort_key

        def holds(row: Row) -> Truth:
            value = self._value(name, row)
            return None if value is None or constant is None else COMPARISONS[comparison](order(value), order(constant))

        mirrored = comparison.translate(str.maketrans("<>", "><")).replace("><", "!=")
        literal = self._sql(name, constant)
        sql = self._rng.choice([f"{name} {comparison} {literal}", f"{literal} {mirrored} `{name}`"])
        return Condition(sql, Filter.compare(name, comparison, self._typed(name, constant)), holds)

    def _in(self, name: str) -> tuple[Condition, str]:
        constants = [self._constant(name) for _ in range(self._rng.choice([1, 3, 25]))]
        listed = ", ".join(self._sql(name, constant) for constant in constants)
        holds = _junction("OR", [self._compare(name, "=", constant) for constant in constants]).holds
        typed = Filter.is_in(name, [self._typed(name, constant) for constant in constants])
        return Condition(f"{name} IN ({listed})", typed, holds), f"{name} NOT IN ({listed})"

    def _between(self, name: str) -> tuple[Condition, str]:
        low, high = self._constant(name), self._constant(name)
        both = _junction("AND", [self._compare(name, ">=", low), self._compare(name, "<=", high)])
        bounds = f"BETWEEN {self._sql(name, low)} AND {self._sql(name, high)}"
        return Condition(f"{name} {bounds}", both.filter, both.holds), f"{name} NOT {bounds}"

    def _is_null(self, name: str) -> tuple[Condition, str]:
        condition = Condition(f"{name} IS NULL", Filter.is_null(name), lambda row: self._value(name, row) is None)
        return condition, f"{name} IS NOT NULL"

    def _like(self, name: str) -> tuple[Condition, str]:
        text = self._constant(name) or ""
        cut = self._rng.randint(0, min(len(text), 18))
        pattern = self._rng.choice([f"{text[:cut]}%", f"%{text[cut:]}", f"%{text[cut : cut + 2]}%", f"_{text[1:]}"])
        regex = re.compile("".join({"%": ".*", "_": "."}.get(c) or re.escape(c) for c in pattern), re.DOTALL)

        def holds(row: Row) -> Truth:
            value = self._value(name, row)
            return None if value is None else regex.fullmatch(value) is not None

        like = f"LIKE {self._sql(name, pattern)}"
        return Condition(f"{name} {like}", Filter.compare(name, "LIKE", pattern), holds), f"{name} NOT {like}"
