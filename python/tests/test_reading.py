"""Arguments, tables and events, on traces whose every value is known."""

import gc
import os
import shutil
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import numpy
import pandas
import pyarrow as pa
import pytest
from support import LTTNG, ROS2, same, write_ctf, write_fxt

import tracewire

SECOND = 10**9


def numbers(path, **keywords):
    return tracewire.open(path, **keywords).table("work")["number"].to_pylist()


def test_paths_of_any_kind(tmp_path):
    one, two = write_ctf(tmp_path / "one", 1), write_ctf(tmp_path / "two", 1, start=5)
    for path in (one, str(one), os.fsencode(one), [one], iter([one])):
        assert numbers(path) == list(range(100))
    for trace in (tracewire.open(one, two), tracewire.open([one, two]), tracewire.open(tmp_path)):
        assert trace.table("work")["source"][:2].to_pylist() == [str(one), str(two)]
    odd = write_ctf(tmp_path / os.fsdecode(b"\xff"), 1)
    assert len(numbers(odd)) == 100


def test_a_clock_offset_from_numpy_does_not_overflow(tmp_path):
    trace = write_ctf(tmp_path / "trace", 1)

    def first_time(**keywords):
        return tracewire.open(trace, **keywords).table("work")["time"].cast("int64")[0].as_py()

    assert first_time(clock_offset=numpy.int32(5)) - first_time() == 5 * SECOND


@pytest.mark.parametrize("packing", ["gztar", "zip"])
def test_what_was_unpacked_is_removed(packing, tmp_path, monkeypatch):
    archive, scratch = shutil.make_archive(tmp_path / "trace", packing, LTTNG), tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with tracewire.open(archive) as trace:
        assert same(trace.table("sample:tick"), tracewire.open(LTTNG).table("sample:tick"))
        assert list(scratch.iterdir())
    assert not list(scratch.iterdir())
    with pytest.raises(tracewire.UsageError, match="closed"):
        trace.tables()

    leak = "import ctypes, sys, tracewire; it = tracewire.open(sys.argv[1]);"
    leak += "ctypes.pythonapi.Py_IncRef(ctypes.py_object(it))"
    subprocess.run([sys.executable, "-c", leak, archive], check=True)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("begin", "first"),
    [
        (1000 * SECOND + 15, 2),
        (pandas.Series([1000 * SECOND + 20])[0], 2),
        (-5, 0),
        ("1000.000000021", 3),
        ("+30ns", 3),
        (timedelta(microseconds=1), 100),
        (pandas.Timedelta(1010), 101),
        (datetime(1970, 1, 1, 1, 16, 40, 2, timezone(timedelta(hours=1))), 200),
        (pandas.Timestamp(1000 * SECOND + 2010, tz="UTC"), 201),
        (pandas.Timestamp(1000 * SECOND + 2010), 201),
    ],
    ids=repr,
)
def test_each_way_to_give_a_time_is_exact(begin, first, tmp_path):
    path = write_ctf(tmp_path / "trace", 3, start=1000 * SECOND)
    assert numbers(path, begin=begin, clock_gmt=True) == list(range(first, 300))


def test_shards_hold_each_event_once(tmp_path):
    path = write_ctf(tmp_path / "trace")
    one, two = numbers(path, shard="1/2"), numbers(path, shard="2/2")
    assert len(one) == 1000
    assert sorted(one + two) == list(range(2000))


def test_only_the_wanted_columns_are_given(tmp_path):
    trace = tracewire.open(write_ctf(tmp_path / "trace", 1), where=["number > 0", "number < 3"])
    wanted = {"address": [2**64 - 2, 2**64 - 3], "time": [10, 20]}
    assert list(trace.table("work", ["address", "time"]).to_pydict().items()) == [*wanted.items()]
    assert trace.batches("work", columns="note").read_all().to_pydict() == {"note": ["n1", "n2"]}
    assert trace.tables(columns=["time"])["work"].to_pydict() == {"time": [10, 20]}
    assert trace.table("work", columns=[]).shape == (2, 0)


def test_a_selection_without_events_gives_the_columns(tmp_path):
    fxt = write_fxt(tmp_path / "trace.fxt", [(5, "work", ("number", 1))])
    for path in (write_ctf(tmp_path / "trace", 1), fxt):
        trace = tracewire.open(path, where="number > 1000")
        assert trace.table("work").equals(tracewire.open(path).table("work").slice(0, 0))
        assert (trace.names, trace.tables(), list(trace.events())) == ([], {}, [])


def test_tables_are_not_copied_and_outlive_their_trace():
    gc.collect()
    before = pa.total_allocated_bytes()
    tables = tracewire.open(ROS2).tables()
    gc.collect()
    assert pa.total_allocated_bytes() == before
    assert sum(len(table["time"].to_pylist()) for table in tables.values()) == 99338


def test_an_event_is_looked_into_as_in_bt2():
    events = tracewire.open(LTTNG).events()
    event = next(events)
    assert list(events)
    context = {"cpu_id": 1, "vpid": 10923, "vtid": 10928, "procname": "worker-1"}
    assert (event.name, event.context, event.fields) == ("sample:tick", context, {"index": 0})
    assert (event.pid, event.tid, event.cpu, event.duration) == (10923, 10928, 1, None)
    assert (event["index"], event["procname"], event.get("vtid")) == (0, "worker-1", 10928)
    assert (event.get("other"), event.get("other", 7)) == (None, 7)
    assert "index" in event
    assert "other" not in event
    assert dict(event) == dict(event.items()) == {**context, "index": 0}
    assert list(event) == event.keys() == [*context, "index"]
    assert repr(event) == f"<Event sample:tick at {event.time} {dict(event)}>"
    with pytest.raises(KeyError, match="'sample:tick' has no field 'indx'; the nearest is 'index'"):
        event["indx"]


def test_events_of_all_inputs_come_in_the_order_of_time(tmp_path):
    late = [(7 * it % 40_000 + 3, "late") for it in range(40_000)]
    paths = [write_fxt(tmp_path / "late.fxt", late), write_ctf(tmp_path / "ctf")]
    paths += [write_fxt(tmp_path / f"{it}.fxt", [(it, "lone")]) for it in (9, 4, 50_000, 1)]
    wanted = sorted([time for time, _ in late] + list(range(0, 20_000, 10)) + [9, 4, 50_000, 1])
    assert [event.time for event in tracewire.open(paths).events()] == wanted
    assert [event.time for event in tracewire.open(paths, limit=9).events()] == wanted[:9]
    assert [event.time for event in tracewire.open(paths[0], limit=2).events()] == [3, 4]


def test_odd_names_and_text_lose_nothing(tmp_path):
    arguments = [("a", 1), ("a", 2), ("nul\0", 3), ("text", b"\xffx")]
    trace = tracewire.open(write_fxt(tmp_path / "odd.fxt", [(5, "odd", *arguments)]))
    [event] = trace.events()
    assert event.fields == {"a": 1, "a_2": 2, "nul\0": 3, "text": "\udcffx"}
    assert (event["a"], event["a_2"]) == (1, 2)
    row = trace.table("odd").to_pylist()[0]
    assert (row["a"], row["fields_a"], row["nul\\x00"], row["text"]) == (1, 2, 3, b"\xffx")


def test_names_without_a_table_of_their_own_are_kept_apart(tmp_path):
    events = [(1, "others", ("a", 1))] + [(2, f"name{it}") for it in range(5001)]
    trace = tracewire.open(write_fxt(tmp_path / "many.fxt", events))
    tables = trace.tables()
    assert tables["others"]["a"].to_pylist() == [1]
    assert tables["others~"]["event"].to_pylist() == ["name4999", "name5000"]
    assert trace.table("name5000").num_rows == 1


def test_a_trace_shows_what_it_is(tmp_path):
    trace = tracewire.open(LTTNG, where="index > 3", begin="+1us")
    facts = "1 ctf trace, 8.192 kB, where='index > 3', begin='+1us'"
    assert repr(trace) == f"<tracewire.Trace {str(LTTNG)!r}: {facts}>"
    page = tracewire.open(write_fxt(tmp_path / "<i>", [(1, "<b>"), (2, "<b>")]))._repr_html_()
    assert "<tr><td>&lt;b&gt;</td><td>2</td></tr>" in page
    assert "<i>" not in page
