"""The options of a load, which Spark gives as text."""

import glob
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .._errors import UsageError, nearest_hint


def _choice(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in words:
            raise ValueError(f"expected {' or '.join(words)}")
        return text.lower()

    return parse


def _flag(text: str) -> bool:
    return _choice("true", "false")(text) == "true"


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**63:
        raise ValueError("expected a number from 1")
    return int(text)


def _list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def _limits(text: str) -> dict[str, int]:
    return {name: int(value) for name, _, value in (it.partition("=") for it in _list(text))}


def _path(text: str) -> str:
    """Tasks run in other folders, so a path must be absolute."""
    local = re.sub("^file:(//)?", "", text)
    if re.match(r"\w\w+://", local):
        raise ValueError("traces must be on a file system that all nodes have mounted")
    return os.path.abspath(os.path.expanduser(local))


def _matches(text: str) -> list[str]:
    path = _path(text)
    return [path] if os.path.exists(path) else sorted(glob.glob(path)) or [path]


_PARSERS: dict[str, Callable[[str], Any]] = {
    "path": _matches,
    "paths": lambda text: [path for one in json.loads(text) for path in _matches(one)],
    "columns": _list,
    "limits": _limits,
    "binary": lambda text: [_path(one) for one in _list(text)],
    "on_damage": _choice("warn", "fail"),
    **dict.fromkeys(["event", "where", "begin", "end", "format", "calls", "frames"], str),
    **dict.fromkeys(["metadata", "key_file", "debug_info_dir", "debug_info_target_prefix"], _path),
    **dict.fromkeys(["partitions", "partition_bytes"], _positive),
    **dict.fromkeys(["clock_offset", "clock_offset_ns"], int),
    **dict.fromkeys(["losses", "push_filters", "clock_gmt", "resync", "ring", "fxt_2018"], _flag),
    **dict.fromkeys(["stream_intersection", "infer_threads"], _flag),
    **dict.fromkeys(["debug_info", "debug_info_full_path"], _flag),
}


@dataclass
class Options:
    paths: list[str]
    event: str | None = None
    losses: bool = False
    columns: list[str] | None = None
    partitions: int | None = None
    partition_bytes: int = 64 << 20
    on_damage: str | None = None
    push_filters: bool = False
    # Those that are for `tracewire.open`.
    keywords: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, given: Mapping[str, str]) -> "Options":
        values = {name: _parse(name, text) for name, text in given.items()}
        paths = values.pop("path", []) + values.pop("paths", [])
        own = {it.name: values.pop(it.name) for it in fields(cls) if it.name in values}
        options = cls(paths, keywords=values, **own)
        if options.losses == (options.event is not None):
            raise UsageError("give either the option `event`, with a name, or `losses`, with true")
        return options


def _parse(name: str, text: str) -> Any:
    if name not in _PARSERS:
        raise UsageError(f"there is no option {name!r}{nearest_hint(name, _PARSERS)}")
    try:
        return _PARSERS[name](text)
    except ValueError as cause:
        raise UsageError(f"{name}=`{text}`: {cause}") from None
