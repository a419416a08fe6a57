"""Spark's filters in the library's terms.

Spark tests each row again, so a filter here may keep too much, but never too little.
"""

from decimal import Decimal

from pyspark.sql import datasource

from .._native import Layout

_OPERATORS = {
    "EqualTo": "==",
    "EqualNullSafe": "==",
    "GreaterThan": ">",
    "GreaterThanOrEqual": ">=",
    "LessThan": "<",
    "LessThanOrEqual": "<=",
}
_ALL_TIME = range(-(2**63), 2**63)


class Pushdown:
    """What a list of filters asks of the events.

    Attributes:
        where: Filters in the library's language.
        times: The times that are wanted, if any are ruled out.
        sources: The traces that are wanted, if any are ruled out.
    """

    def __init__(self, filters: "list[datasource.Filter]", layout: Layout) -> None:
        self.where: list[str] = []
        self.times: range | None = None
        self.sources: set[object] | None = None
        for condition in filters:
            is_negated = isinstance(condition, datasource.Not)
            plain = condition.child if isinstance(condition, datasource.Not) else condition
            column, operator, values = _comparison(plain)
            name = layout.filter_name(column) if operator else None
            if column == "source" and operator == "==" and not is_negated:
                self.sources = set(values) if self.sources is None else self.sources & set(values)
            elif name == "time" and not is_negated:
                self._narrow(operator, [it for it in values if isinstance(it, int)])
            elif name not in (None, "time") and _can_push(plain, is_negated):
                tests = [_test(operator, value) for value in values]
                if tests and all(tests):
                    either = " || ".join(f"{name} {test}" for test in tests)
                    self.where.append(f"!({either})" if is_negated else either)

    def _narrow(self, operator: str, times: list[int]) -> None:
        if times:
            known = _ALL_TIME if self.times is None else self.times
            start = known.start if "<" in operator else min(times) + (operator == ">")
            stop = known.stop if ">" in operator else max(times) + (operator != "<")
            self.times = range(max(start, known.start), min(stop, known.stop))


def _comparison(condition: "datasource.Filter") -> tuple[str, str, list[object]]:
    """The column, the operator, and the values of which one must pass. Others have no operator."""
    path: tuple[str, ...] = getattr(condition, "attribute", ())
    value = getattr(condition, "value", None)
    if len(path) != 1 or value is None:
        return "", "", []
    if isinstance(condition, datasource.In):
        return path[0], "==", list(value)
    if isinstance(condition, datasource.StringStartsWith):
        return path[0], "=~", [value + "*"]
    return path[0], _OPERATORS.get(type(condition).__name__, ""), [value]


def _can_push(condition: "datasource.Filter", is_negated: bool) -> bool:
    """A glob may match too much, and the negation of `<=>` keeps nulls."""
    return not is_negated or isinstance(condition, datasource.EqualTo | datasource.In)


def _test(operator: str, value: object) -> str | None:
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return f"{operator} {int(value)}" if value == int(value) else None
    # A backslash in the table may stand for a byte that is not UTF-8, which also sorts otherwise.
    if isinstance(value, str) and operator in ("==", "=~") and "\\" not in value:
        return operator + ' "' + value.replace('"', '\\"') + '"'
    return None
