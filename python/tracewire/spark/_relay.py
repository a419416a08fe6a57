"""Brings warnings from Spark's workers, whose logs few people read, to the user's process."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from pyspark.accumulators import Accumulator, AccumulatorParam

from .._errors import DamageWarning, InputError, TraceWarning, warning_handler

Relay: TypeAlias = Accumulator[list[TraceWarning]]


class _Collector(AccumulatorParam[list[TraceWarning]]):
    def zero(self, value: list[TraceWarning]) -> list[TraceWarning]:
        return []

    def addInPlace(
        self, value1: list[TraceWarning], value2: list[TraceWarning]
    ) -> list[TraceWarning]:
        value1.extend(value2)
        return value1


class WarningRelay(_Collector):
    """Issues each warning that reaches the driver. A worker's copy only collects them."""

    def addInPlace(
        self, value1: list[TraceWarning], value2: list[TraceWarning]
    ) -> list[TraceWarning]:
        for warning in value2:
            try:
                warnings.warn_explicit(warning, type(warning), __package__, 0)
            except TraceWarning:
                # A filter has made it an error, which would end the thread that serves Spark.
                warnings.showwarning(warning, type(warning), __package__, 0)
        return value1

    def __reduce__(self) -> tuple[type[_Collector], tuple[()]]:
        return _Collector, ()


@contextmanager
def relayed(relay: Relay | None, fails_on_damage: bool) -> Iterator[None]:
    """Takes the warnings of the readings inside it. Without a relay, they go to the log."""

    def handle(warning: TraceWarning) -> None:
        if fails_on_damage and isinstance(warning, DamageWarning):
            error = InputError(f"{warning}; the option on_damage=warn reads past damage")
            error.path, error.offset = warning.path, warning.offset
            raise error
        if relay is None:
            warnings.warn(warning, stacklevel=1)
        else:
            relay.add([warning])

    token = warning_handler.set(handle)
    try:
        yield
    finally:
        warning_handler.reset(token)
