"""Python's ways to give paths, lists and times, as the text that the library parses."""

import operator
import os
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta, timezone
from typing import Any, SupportsIndex, TypeAlias

from ._errors import UsageError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = Path | Iterable[Path]
Texts: TypeAlias = str | Iterable[str]
Length: TypeAlias = str | SupportsIndex | timedelta
Time: TypeAlias = Length | datetime

NANOS_PER_SECOND = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def path(given: Path) -> str:
    return os.path.expanduser(os.fsdecode(given))


def paths(given: Paths | None) -> list[str]:
    if isinstance(given, str | bytes | os.PathLike):
        return [path(given)]
    return [] if given is None else [path(one) for one in given]


def optional_path(given: Path | None) -> str | None:
    return None if given is None else path(given)


def binaries(given: Paths | Mapping[Any, Paths] | None) -> list[tuple[str | None, str]]:
    by_input = given if isinstance(given, Mapping) else {None: given}
    return [(optional_path(it), file) for it, files in by_input.items() for file in paths(files)]


def texts(given: Texts | None) -> list[str]:
    if isinstance(given, str):
        return [given]
    return [] if given is None else list(given)


def count(keyword: str, given: int | None, least: int = 0) -> int | None:
    if given is not None and not least <= operator.index(given) < 2**63:
        raise UsageError(f"{keyword}={given}: expected a number from {least} to 2^63")
    return given


def time_bound(given: Time | None) -> str | None:
    if given is None or isinstance(given, str):
        return given
    if isinstance(given, timedelta):
        return f"+{_nanos(given)}ns"
    if isinstance(given, datetime) and given.utcoffset() is None:
        return given.isoformat(" ")
    nanos = _nanos(given - _EPOCH if isinstance(given, datetime) else given)
    seconds, fraction = divmod(abs(nanos), NANOS_PER_SECOND)
    return f"{'-' if nanos < 0 else ''}{seconds}.{fraction:09}"


def length(given: Length) -> str:
    return given if isinstance(given, str) else f"{_nanos(given)}ns"


def wait(keyword: str, given: str | timedelta | None) -> str | None:
    """A bare number is refused: it would be seconds elsewhere in Python, but nanoseconds here."""
    if not isinstance(given, str | timedelta | None):
        raise TypeError(f"{keyword}={given}: expected a timedelta, or text such as '2.5s'")
    return None if given is None else length(given)


def _nanos(given: SupportsIndex | timedelta) -> int:
    if isinstance(given, timedelta):
        # A `Timedelta` of pandas also has nanoseconds.
        return given // timedelta(microseconds=1) * 1000 + getattr(given, "nanoseconds", 0)
    if isinstance(given, float):
        raise TypeError(f"a time is whole nanoseconds, or text such as '+1.5s', and not {given}")
    return operator.index(given)
