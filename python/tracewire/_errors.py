"""Exceptions and warnings. The native module makes them through the functions at the end."""

import difflib
import re
import sys
import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from types import FrameType
from typing import Any


class Error(Exception):
    """A failure that ends a reading. Damage that can be skipped is a `DamageWarning` instead.

    Attributes:
        path: The file or folder that it is about, or `None`.
        offset: The byte of that file at which the reading has failed, or `None`.
    """

    __module__ = "tracewire"

    path: str | None = None
    offset: int | None = None


class UsageError(Error, ValueError):
    """An argument makes no sense, or not for this trace: an unknown event, say."""

    __module__ = "tracewire"


class InputError(Error):
    """An input cannot be read."""

    __module__ = "tracewire"


class PathNotFoundError(InputError, FileNotFoundError):
    """A path that was given to `open` does not exist."""

    __module__ = "tracewire"


class TraceWarning(UserWarning):
    """Something is odd about a trace or an argument. It is the base of the other warnings.

    Attributes:
        path: The file that it is about.
        offset: The first byte of that file that was skipped.
        lost_events: How many events are missing.
        lost_packets: How many packets are missing.

    What is not known is `None`. A reading gives ten warnings of a class, and one for all the rest.
    """

    __module__ = "tracewire"

    path: str | None = None
    offset: int | None = None
    lost_events: int | None = None
    lost_packets: int | None = None


class LossWarning(TraceWarning):
    """The tracer says that it lost data. The file itself is whole."""

    __module__ = "tracewire"


class DamageWarning(TraceWarning):
    """A part of an input could not be read, and was skipped."""

    __module__ = "tracewire"


class NoteWarning(TraceWarning):
    """Nothing is wrong, but a report has left something out, such as a span without an end."""

    __module__ = "tracewire"


# While it is set, it takes the warnings in place of the `warnings` module, whose state is global.
warning_handler: ContextVar[Callable[[TraceWarning], None]] = ContextVar("warning_handler")

_OPTION = re.compile(
    r"(?<!\S)--(begin|binary|calls|clock-offset|debug-info[a-z-]*|end|event|follow-delay|follow"
    r"|frames|from-start|from|fxt-2018|infer-threads|key-file|metadata|offset|resync|ring"
    r"|ros2-names|set-limit|span-key|span|stream-intersection|timeout|where)(?![\w/-])"
)
_KEYWORDS = {"from": "format", "set-limit": "limits"}


def _with_keywords(message: str) -> str:
    """The library names options as the command does."""
    return _OPTION.sub(lambda it: f"`{_KEYWORDS.get(it[1], it[1].replace('-', '_'))}=`", message)


def make_error(class_name: str, message: str, path: str | None, offset: int | None) -> Error:
    error: Error = globals()[class_name](_with_keywords(message))
    error.path, error.offset = path, offset
    return error


def issue_warning(details: dict[str, Any]) -> None:
    warning = globals()[details.pop("class_name")](_with_keywords(details.pop("message")))
    vars(warning).update(details)
    if handler := warning_handler.get(None):
        return handler(warning)
    # The warning points at the user's line, however many of our frames lie below it.
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)


def missing_field(event: str, field: str, known: list[str]) -> KeyError:
    return KeyError(f"{event!r} has no field {field!r}{nearest_hint(field, known)}")


def nearest_hint(wanted: str, known: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(wanted, list(known), n=1, cutoff=0)
    return "".join(f"; the nearest is {name!r}" for name in nearest)
