"""The driver's work: it finds the columns, and shares the library's partitions out among tasks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from pyspark.sql.datasource import InputPartition

from .._native import Layout
from .._open import open
from ._options import Options

if TYPE_CHECKING:
    from .._native import PartitionGroup

# Parts that are smaller than a task can be shared out evenly.
_PARTS_PER_TASK = 4
# To open a trace takes about as long as to read so much, which keeps tiny ones from piling up.
_OPENING_BYTES = 1 << 20


class Part(NamedTuple):
    """One of the library's partitions."""

    paths: tuple[str, ...]
    trace: str | None
    name: str


@dataclass
class Task(InputPartition):
    parts: list[Part]


@dataclass
class Plan:
    options: Options
    layout: Layout
    tasks: list[Task]
    # A time range can be asked of all inputs.
    has_times: bool


def make_plan(options: Options, layout: Layout | None = None) -> Plan:
    """Of CTF, this reads the metadata and the heads of the packets."""
    with open(options.paths, **options.keywords) as trace:
        traces, choice, event = trace._opened, trace._choice, options.event
        layout = layout or (Layout() if event is None else traces.layout(choice, event))
        size_bytes = options.partition_bytes
        if options.partitions:
            size_bytes = traces.size_bytes // options.partitions + 1
        groups = traces.partitions(choice, size_bytes // _PARTS_PER_TASK, event)
        has_times = all(format != "apitrace" for _, format in traces.paths_and_formats())
    return Plan(options, layout, _tasks(groups, options.partitions, size_bytes), has_times)


def _tasks(groups: Iterable["PartitionGroup"], count: int | None, size_bytes: int) -> list[Task]:
    """Makes `count` tasks, or tasks of about `size_bytes`. Each gets neighbouring parts."""
    units = _units(groups, size_bytes)
    left_bytes = sum(unit_bytes for _, unit_bytes in units)
    count = min(count or -(-left_bytes // size_bytes), len(units))
    tasks: list[Task] = []
    room_bytes = 0
    for place, (parts, unit_bytes) in enumerate(units):
        unstarted = count - len(tasks)
        if unstarted and (2 * room_bytes <= unit_bytes or unstarted == len(units) - place):
            tasks.append(Task([]))
            room_bytes = left_bytes // unstarted
        tasks[-1].parts.extend(parts)
        room_bytes, left_bytes = room_bytes - unit_bytes, left_bytes - unit_bytes
    return tasks


def _units(groups: Iterable["PartitionGroup"], size_bytes: int) -> list[tuple[list[Part], int]]:
    """What must stay together, with its cost. An archive is unpacked by one task only."""
    parts: dict[object, list[Part]] = {}
    costs: dict[object, int] = {}
    for group in groups:
        paths, partitions = tuple(group["paths"]), group["partitions"]
        opening_bytes = min(_OPENING_BYTES, size_bytes) // len(partitions) + 1
        for name, part_bytes in partitions:
            key = paths if group["is_packed"] else len(parts)
            parts.setdefault(key, []).append(Part(paths, group["trace"], name))
            costs[key] = costs.get(key, 0) + part_bytes + opening_bytes
    return list(zip(parts.values(), costs.values(), strict=True))
