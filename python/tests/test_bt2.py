"""LTTng's traces, beside babeltrace2's own Python binding."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from support import CORPUS, corpus_id

import tracewire

pytestmark = pytest.mark.filterwarnings("ignore::tracewire.LossWarning")

TRACES = [
    "recorded/lttng-types",
    "recorded/lttng-discard",
    "recorded/lttng-snapshot",
    "recorded/lttng-tracefile-rotation",
    "babeltrace/pass/session-rotation",
    "babeltrace/pass/wk-heartbeat-u",
    "tracecompass/pass/bandwidth_issue",
    "tracecompass/pass/cyg-profile",
    "tracecompass/pass/ros2",
    "tracecompass/pass/exp-17889",
]


def of_event(value):
    if isinstance(value, tracewire.EnumValue):
        return {"value": int(value), "labels": sorted(value.labels)}
    if isinstance(value, dict):
        return {name: of_event(member) for name, member in value.items()}
    return [of_event(element) for element in value] if isinstance(value, list) else value


def of_table(cell, theirs):
    """A cell in the shape of `theirs`. Enumerations and variants are structs in a table."""
    if isinstance(cell, list):
        return [of_table(*pair) for pair in zip(cell, theirs, strict=True)]
    if not isinstance(cell, dict):
        return cell
    if list(cell) == ["value", "label"]:
        labels = cell["label"].split("|") if cell["label"] else []
        return {"value": cell["value"], "labels": sorted(labels)}
    if isinstance(theirs, dict) and list(theirs) == list(cell):
        return {name: of_table(cell[name], theirs[name]) for name in cell}
    chosen = [option for option in cell.values() if option is not None]
    return of_table({} if chosen == ["{}"] else chosen[0], theirs)


@pytest.mark.parametrize("path", [CORPUS / "ctf" / it for it in TRACES], ids=corpus_id)
def test_values_equal_those_of_bt2(path):
    script = Path(__file__).with_name("bt2_events.py")
    lines = subprocess.check_output(["/usr/bin/python3", script, path], text=True).splitlines()
    trace = tracewire.open(path)

    events = [
        [it.name, it.time, of_event(it.context), of_event(it.fields)] for it in trace.events()
    ]
    assert [event[1] for event in events] == [json.loads(line)[1] for line in lines]
    # Events of one time may come in any order.
    assert sorted(map(json.dumps, events)) == sorted(lines)
    assert lines

    by_name = defaultdict(list)
    for name, time, context, fields in events:
        by_name[name].append([time, *context.values(), *fields.values()])
    tables = trace.tables()
    assert tables.keys() == by_name.keys()
    for name, table in tables.items():
        table = table.drop_columns([it for it in ("source", "event") if it in table.schema.names])
        for row, theirs in zip(table.to_pylist(), by_name[name], strict=True):
            assert json.dumps(of_table(list(row.values()), theirs)) == json.dumps(theirs), name
