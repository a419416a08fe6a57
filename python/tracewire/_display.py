"""How a trace shows itself, in a terminal and in a notebook."""

from collections import Counter
from html import escape
from typing import Any

from . import _native

_MAX_PATHS = 3
_MAX_ROWS = 30


def some(paths: list[str]) -> str:
    more = f" and {len(paths) - _MAX_PATHS} more" if len(paths) > _MAX_PATHS else ""
    return ", ".join(map(repr, paths[:_MAX_PATHS])) + more


def line(traces: _native.Traces, paths: list[str], choice: dict[str, Any]) -> str:
    """Reads nothing, since debuggers and logs ask for it at any time."""
    formats = Counter(format for _, format in traces.paths_and_formats())
    facts = [f"{count} {format} trace{'s' * (count > 1)}" for format, count in formats.items()]
    if traces.is_live:
        facts.append("live")
    elif traces.size_bytes:
        facts.append(_size(traces.size_bytes))
    for keyword in ("event", "where", "begin", "end", "limit", "shard"):
        values = choice[keyword] if isinstance(choice[keyword], list) else [choice[keyword]]
        facts.extend(f"{keyword}={value!r}" for value in values if value is not None)
    return f"{some(paths)}: {', '.join(facts)}"


def html(
    traces: _native.Traces, paths: list[str], choice: dict[str, Any], counts: Counter[str] | None
) -> str:
    heading = f"<p><strong>tracewire.Trace</strong> {escape(line(traces, paths, choice))}</p>"
    if counts is None:
        return heading + "<p><code>names</code> reads the trace, and lists its events.</p>"
    rows = counts.most_common(_MAX_ROWS)
    if len(counts) > _MAX_ROWS:
        rest = counts.total() - sum(count for _, count in rows)
        rows.append((f"({len(counts) - _MAX_ROWS} more names)", rest))
    body = "".join(f"<tr><td>{escape(name)}</td><td>{count:,}</td></tr>" for name, count in rows)
    head = f"<tr><th>Event</th><th>Count, of {counts.total():,}</th></tr>"
    return f"{heading}<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def _size(size_bytes: int) -> str:
    power = min((len(str(size_bytes)) - 1) // 3, 4)
    return f"{size_bytes / 1000**power:.4g} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"
