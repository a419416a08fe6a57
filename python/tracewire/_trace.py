"""The class `Trace`."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa

from . import _arguments as arguments
from . import _display, _native
from ._arguments import Texts
from ._errors import UsageError

# To show a larger trace in a notebook would take more than a moment.
_MAX_SHOWN_BYTES = 256 << 20


class Trace:
    """Open traces, from `tracewire.open`.

    Each method reads them anew, without the GIL, so several threads can share one `Trace`. Only a
    pipe cannot be read twice. A method warns of damage and of lost events, and raises an `Error` if
    it cannot go on. Times and durations are in nanoseconds.

    Of a live input, `events` gives each event as it comes, and only once. All else waits until the
    input ends, and then reads a copy of it, which later calls read too. It ends at `limit`, `end`,
    `stop` or Ctrl-C, or with its session.
    """

    __module__ = "tracewire"

    def __init__(self, traces: _native.Traces, paths: list[str], choice: dict[str, Any]) -> None:
        self._traces: _native.Traces | None = traces
        self._paths = paths
        self._choice = choice

    @property
    def names(self) -> list[str]:
        """The names of the selected events, sorted. The first use reads the trace."""
        return sorted(self._counts)

    def table(self, name: str, columns: Texts | None = None) -> pa.Table:
        """The events called `name`, with the columns of the Parquet export.

        Args:
            columns: Only these columns, in this order. In CTF, no other field is decoded.

        Raises:
            UsageError: There is no such event, or no such column.
        """
        return import_table(self._opened.table(self._choice, name, _columns(columns)))

    def tables(self, columns: Texts | None = None) -> dict[str, pa.Table]:
        """The table of each of `names`, from one pass over the trace.

        Args:
            columns: Each table gets only those of these columns that it has.
        """
        tables = self._opened.tables(self._choice, _columns(columns))
        return {name: import_table(batches) for name, batches in tables.items()}

    def batches(self, name: str, columns: Texts | None = None) -> pa.RecordBatchReader:
        """The rows of `table` as a stream of batches, in bounded memory. It can be read once."""
        return import_stream(self._opened.batches(self._choice, name, _columns(columns)))

    def events(self) -> Iterator[_native.Event]:
        """The events of all inputs, in the order of their times. They stay valid when kept."""
        return self._opened.events(self._choice)

    def spans(
        self,
        *,
        span: Texts | None = None,
        span_key: Texts | None = None,
        sort: str | None = None,
        top: int | None = None,
    ) -> pa.Table:
        """A row for each span, in the order in which they end.

        The columns are `name`, `time`, `duration`, `self_duration`, `depth`, `pid`, `tid`,
        `procname`, and `fields` as JSON.

        Args:
            span: Also makes a span of each of these pairs of events, as `BEGIN:END`.
            span_key: Pairs a begin and an end that have these fields by their values.
            sort: Sorts by a column: counts and durations from the largest, all else from the
                smallest.
            top: Keeps so many rows. Without `sort`, those are the longest.
        """
        report = _report(span=span, span_key=span_key, sort=sort, top=top)
        return import_table(self._opened.spans(self._choice, report))

    def stats(
        self,
        by: Texts = "event",
        *,
        span: Texts | None = None,
        span_key: Texts | None = None,
        ros2_names: bool = False,
        sort: str | None = None,
        top: int | None = None,
    ) -> pa.Table:
        """Counts the events, and times the spans among them.

        The columns are `name`, `count`, `share`, `spans`, `total_ns`, `median_ns`, `p99_ns` and
        `max_ns`, and then those of the keys. `spans` describes the other arguments.

        Args:
            by: What a row stands for: one or more of `event`, `span`, `process`, `thread`, `cpu`
                and `field:NAME`.
            ros2_names: Names each ROS 2 callback by its node and topic, beside its symbol.
        """
        report = _report(by, span, span_key, ros2_names, sort, top)
        return import_table(self._opened.stats(self._choice, report))

    def sched(
        self, by: Texts = "thread", *, sort: str | None = None, top: int | None = None
    ) -> pa.Table:
        """How long each thread ran, waited for a CPU, was blocked and slept. The busiest is first.

        `spans` describes `sort` and `top`.

        Args:
            by: What a row stands for: one or more of `thread`, `process` and `cpu`.
        """
        return import_table(self._opened.sched(self._choice, _report(by, sort=sort, top=top)))

    def losses(self) -> pa.Table:
        """A row for each loss and each piece of damage in the time range, in place of warnings.

        The columns are `time`, `duration`, `event` (`lost` or `damaged`), `file`, `offset`,
        `bytes`, `events`, `packets` and `message`.
        """
        return import_table(self._opened.losses(self._choice))

    def stop(self) -> None:
        """Ends a live input, from any thread. Its readings finish with what has come so far."""
        if traces := self._traces:
            traces.stop()

    def close(self) -> None:
        """Ends a live input. Temporary files go once the readings that have started are over."""
        self.stop()
        self._traces = None

    def __enter__(self) -> "Trace":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if self._traces is None:
            return f"<closed tracewire.Trace {_display.some(self._paths)}>"
        return f"<tracewire.Trace {_display.line(self._traces, self._paths, self._choice)}>"

    def _repr_html_(self) -> str | None:
        if self._traces is None:
            return None
        has_pipe = not all(os.path.isfile(it) or os.path.isdir(it) for it in self._paths)
        is_quick = (
            not (has_pipe or self._traces.is_live) and self._traces.size_bytes <= _MAX_SHOWN_BYTES
        )
        counts = self._counts if is_quick or "_counts" in vars(self) else None
        return _display.html(self._traces, self._paths, self._choice, counts)

    @property
    def _opened(self) -> _native.Traces:
        if self._traces is None:
            raise UsageError("the trace is closed")
        return self._traces

    @cached_property
    def _counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for summary in self._opened.info(self._choice):
            counts.update({it["name"]: it["events"] for it in json.loads(summary)["event_classes"]})
        return counts


def import_stream(stream: Iterator[_native.Batches]) -> pa.RecordBatchReader:
    """Each batch crosses by itself, since the C interface would turn an exception into text."""
    schema = import_table(next(stream)).schema
    batches = (batch for part in stream for batch in pa.RecordBatchReader.from_stream(part))
    return pa.RecordBatchReader.from_batches(schema, batches)


def import_table(batches: _native.Batches) -> pa.Table:
    return pa.RecordBatchReader.from_stream(batches).read_all()


def _columns(columns: Texts | None) -> list[str] | None:
    return None if columns is None else arguments.texts(columns)


def _report(
    by: Texts | None = None,
    span: Texts | None = None,
    span_key: Texts | None = None,
    ros2_names: bool = False,
    sort: str | None = None,
    top: int | None = None,
) -> dict[str, Any]:
    return {
        "by": by.split(",") if isinstance(by, str) else arguments.texts(by),
        "span": arguments.texts(span),
        "span_key": span_key.split(",") if isinstance(span_key, str) else arguments.texts(span_key),
        "ros2_names": ros2_names,
        "sort": sort,
        "top": arguments.count("top", top),
    }
