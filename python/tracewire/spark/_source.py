"""The data source. Spark makes it on the driver, and sends copies of its reader to the tasks."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from .._errors import UsageError, nearest_hint
from .._open import open
from .._trace import Trace, import_stream, import_table
from ._filters import Pushdown
from ._options import Options
from ._plan import Part, Plan, Task, make_plan
from ._relay import Relay, relayed
from ._types import spark_struct

if TYPE_CHECKING:
    from pyspark.sql.datasource import Filter

_SOURCE = "source"


class TracewireSource(DataSource):
    relay: Relay | None = None

    @classmethod
    def name(cls) -> str:
        return "tracewire"

    def schema(self) -> StructType:
        return self._columns(self._plan.options.columns)

    def reader(self, schema: StructType) -> DataSourceReader:
        # The user may have given the schema.
        self._columns(schema.names)
        reader = FilteringReader if self._plan.options.push_filters else Reader
        return reader(self._plan, schema, self.relay)

    @cached_property
    def _plan(self) -> Plan:
        options = Options.parse(self.options)
        with _warnings(options, self.relay):
            return make_plan(options)

    def _columns(self, names: list[str] | None) -> StructType:
        known = spark_struct(import_table(self._plan.layout.empty_table()).schema)
        if self._plan.options.losses:
            known.add(_SOURCE, "string")
        for name in names or []:
            if name not in known.names:
                raise UsageError(f"there is no column {name!r}{nearest_hint(name, known.names)}")
        return StructType([known[name] for name in names or known.names])


class Reader(DataSourceReader):
    def __init__(self, plan: Plan, schema: StructType, relay: Relay | None) -> None:
        self._plan, self._schema, self._relay = plan, schema, relay

    def partitions(self) -> list[InputPartition]:
        return list(self._plan.tasks or [Task([])])

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        assert isinstance(partition, Task)
        schema = to_arrow_schema(self._schema)
        for paths, parts in groupby(partition.parts, key=lambda part: part.paths):
            with open(paths, jobs=1, **self._plan.options.keywords) as trace:
                for part in parts:
                    for batch in self._read_part(trace, part):
                        yield batch.select(schema.names).cast(schema)

    def _read_part(self, trace: Trace, part: Part) -> Iterator[pa.RecordBatch]:
        choice = {**trace._choice, "partition": part.name}
        columns = None if self._plan.options.losses else self._schema.names
        with _warnings(self._plan.options, self._relay):
            batches = import_stream(
                trace._opened.batches_with_layout(choice, self._plan.layout, columns)
            )
            for batch in batches:
                if not self._plan.options.losses:
                    yield batch
                elif part.trace is None:
                    yield batch.append_column(_SOURCE, batch["file"])
                else:
                    yield batch.append_column(_SOURCE, pa.repeat(part.trace, len(batch)))


class FilteringReader(Reader):
    """It is not the default, because Spark keeps only one reader for a DataFrame.

    After `df.filter(...).count()`, Spark 4.3 answers `df.count()` with the reader that has the
    filter, and it gives both sides of a union the same one. No reader can tell that this happens.
    """

    def pushFilters(self, filters: "list[Filter]") -> "Iterable[Filter]":
        plan, pushed = self._plan, Pushdown(filters, self._plan.layout)
        keywords, tasks = dict(plan.options.keywords), plan.tasks
        keywords["where"] = pushed.where + ([keywords["where"]] if "where" in keywords else [])
        if pushed.times is not None and plan.has_times and not {"begin", "end"} & set(keywords):
            keywords.update(begin=pushed.times.start, end=pushed.times.stop - 1)
            options = replace(plan.options, keywords=keywords)
            tasks = make_plan(options, plan.layout).tasks if pushed.times else []
        if pushed.sources is not None:
            wanted = pushed.sources | {None}
            tasks = [Task([it for it in task.parts if it.trace in wanted]) for task in tasks]
        options, tasks = replace(plan.options, keywords=keywords), [it for it in tasks if it.parts]
        self._plan = replace(plan, options=options, tasks=tasks)
        return filters


def _warnings(options: Options, relay: Relay | None) -> AbstractContextManager[None]:
    """Where no warning can reach the user, damage fails the job unless the user has said no."""
    return relayed(relay, (options.on_damage or ("warn" if relay else "fail")) == "fail")
