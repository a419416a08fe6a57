"""Reads every field of a trace in one way, and prints how many seconds that has taken.

usage: read.py bt2|events|tables|batches TRACE EVENTS

The imports are off the clock. Both loops make a plain Python value of each field.
"""

import sys
import time
from collections.abc import Callable
from typing import Any


def with_bt2(path: str) -> Callable[[], int]:
    import bt2

    kinds: list[tuple[type, Callable[[Any], object]]] = [
        (bt2._IntegerFieldConst, int),
        (bt2._RealFieldConst, float),
        (bt2._StringFieldConst, str),
        (bt2._ArrayFieldConst, lambda field: [plain(element) for element in field]),
        (bt2._StructureFieldConst, lambda field: {name: plain(field[name]) for name in field}),
    ]
    # A look-up by class spares the peer the slow `isinstance` of its abstract classes.
    converters: dict[type, Callable[[Any], object]] = {}

    def plain(field: Any) -> object:
        if type(field) not in converters:
            converters[type(field)] = next(to for kind, to in kinds if isinstance(field, kind))
        return converters[type(field)](field)

    def read() -> int:
        count = 0
        for message in bt2.TraceCollectionMessageIterator(path):
            if type(message) is bt2._EventMessageConst:
                event = message.event
                _ = event.name, message.default_clock_snapshot.ns_from_origin
                for scope in (
                    event.packet.context_field,
                    event.common_context_field,
                    event.payload_field,
                ):
                    for name in scope:
                        plain(scope[name])
                count += 1
        return count

    return read


def with_tracewire(way: str, path: str) -> Callable[[], int]:
    import tracewire

    def events() -> int:
        count = 0
        for event in tracewire.open(path).events():
            _ = event.name, event.time
            for scope in (event.context, event.fields):
                for name in scope:
                    scope[name]
            count += 1
        return count

    def batches() -> int:
        trace = tracewire.open(path)
        return sum(len(batch) for name in trace.names for batch in trace.batches(name))

    return {
        "events": events,
        "tables": lambda: sum(map(len, tracewire.open(path).tables().values())),
        "batches": batches,
    }[way]


def main(way: str, path: str, events: str) -> None:
    read = with_bt2(path) if way == "bt2" else with_tracewire(way, path)
    start = time.perf_counter()
    count = read()
    print(time.perf_counter() - start)
    if count != int(events):
        sys.exit(f"{way} has read {count} events of {events}")


main(*sys.argv[1:])
