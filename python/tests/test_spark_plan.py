"""The data source called as Spark calls it, but in this process, which allows far more cases."""

import pickle
import shutil
from decimal import Decimal

import pytest
from pyspark.sql import datasource as filters
from support import (
    CORPUS,
    KERNEL,
    METADATA,
    PACKET_BYTES,
    break_packet,
    corpus,
    corpus_id,
    plain_rows,
    row_set,
    write_ctf,
    write_fxt,
)

import tracewire
from tracewire.spark._source import TracewireSource

pytestmark = pytest.mark.filterwarnings("ignore::tracewire.TraceWarning")


def plan(path, pushed=(), **options):
    given = {"path": path, "on_damage": "warn", **options}
    source = TracewireSource({name: str(it) for name, it in given.items() if it is not None})
    reader = source.reader(source.schema())
    if pushed:
        assert list(reader.pushFilters(pushed)) == pushed
    return pickle.loads(pickle.dumps(reader))


def read(reader, tasks=None):
    batches = (batch for task in tasks or reader.partitions() for batch in reader.read(task))
    return list(plain_rows(row for batch in batches for row in batch.to_pylist()))


def without_source(rows):
    """A table without any column gets one of nulls, which one with `source` has no need of."""
    kept = (
        [it for it in row.items() if it[0] != "source" and it != ("time", None)] for row in rows
    )
    return row_set(map(dict, kept))


def check_against_tables(path, **keywords):
    trace = tracewire.open(path, **keywords)
    tables = trace.tables()
    names = [name for name in tables if "source" not in tables[name].column_names[2:]]
    for name in sorted(names, key=lambda name: abs(tables[name].num_rows - 1000))[:1]:
        rows = read(plan(path, event=name, partitions=7, **keywords))
        assert without_source(rows) == without_source(tables[name].to_pylist())
    losses = read(plan(path, losses=True, partitions=7, **keywords))
    assert without_source(losses) == without_source(trace.losses().to_pylist())
    return tables


@pytest.mark.parametrize("path", corpus(), ids=corpus_id)
def test_the_tasks_of_each_trace_hold_its_table_and_its_losses(path):
    try:
        check_against_tables(path)
    except tracewire.Error:
        # Then neither the table nor the tasks can be read.
        with pytest.raises(tracewire.Error):
            tracewire.open(path).tables()
        with pytest.raises(tracewire.Error):
            [read(plan(path, event=name)) for name in tracewire.open(path).names]


@pytest.mark.parametrize(
    "folder", ["ctf/recorded", "cases/damaged", "cases/diagnostics", "fxt", "xray/recorded"]
)
def test_the_tasks_of_a_folder_hold_its_table_and_its_losses(folder):
    assert check_against_tables(CORPUS / folder)


def test_options_mean_what_they_do_for_all_traces_together(tmp_path):
    write_ctf(tmp_path / "early")
    write_ctf(tmp_path / "late", start=15_000, metadata=METADATA.replace("note", "remark"))
    assert check_against_tables(tmp_path, begin="+19us")["work"].num_rows == 100 + 1600
    assert check_against_tables(tmp_path, where="remark == 'n0'")["work"].num_rows == 286
    assert check_against_tables(KERNEL, infer_threads=True, where="tid > 0", end="+20ms")


@pytest.mark.parametrize("begin", ["+0ns", "+6500ns", "+12us", "+50us"])
def test_a_time_range_leaves_out_the_same_damage(begin, tmp_path):
    path = write_ctf(tmp_path / "trace", 40, loses=lambda packet: packet % 3)
    for packet in (3, 6, 19, 30):
        break_packet(path, packet)
    check_against_tables(path, begin=begin, end="+60us" if begin == "+50us" else "+25us")


def test_an_input_that_is_found_bad_late_is_a_loss(tmp_path):
    log = (CORPUS / "xray/public/basic-log-version-3.xray").read_bytes()
    for number in range(10):
        (tmp_path / f"{number}.xray").write_bytes(log)
    (tmp_path / "9.xray").write_bytes(log[:20])
    check_against_tables(tmp_path, format="xray")


def test_a_task_needs_only_its_own_bytes_and_can_run_again(tmp_path):
    for name in ("a", "b", "c"):
        write_ctf(tmp_path / name, 40)
    reader = plan(tmp_path, event="work", partitions=12, on_damage="fail")
    task = reader.partitions()[6]
    rows = read(reader, [task])
    assert {row["source"] for row in rows} == {str(tmp_path / "b")}
    first, last = (rows[place]["number"] // 100 for place in (0, -1))
    assert 15 < first < last < 35

    shutil.rmtree(tmp_path / "a")
    (tmp_path / "c/metadata").write_text("spoilt")
    with (tmp_path / "b/stream").open("r+b") as file:
        # The first packet says which stream it is, and the one before the task's has its counters.
        for packet in set(range(1, 40)) - set(range(first - 1, last + 1)):
            file.seek(packet * PACKET_BYTES)
            file.write(b"\xff" * PACKET_BYTES)
    assert read(reader, [task]) == rows
    with pytest.raises(FileNotFoundError):
        read(reader, reader.partitions()[:1])


def test_archives_stay_whole_and_traces_without_the_event_get_no_task(tmp_path):
    write_ctf(tmp_path / "plain/one")
    write_ctf(tmp_path / "plain/two")
    write_ctf(tmp_path / "plain/other", metadata=METADATA.replace("work", "rest"))
    for name in ("a", "b"):
        shutil.make_archive(tmp_path / "packed" / name, "gztar", tmp_path / "plain")
    tasks = plan(tmp_path / "packed", event="work", partitions=7).partitions()
    wanted = [{(str(tmp_path / f"packed/{name}.tar.gz"),)} for name in ("a", "b")]
    assert [{part.paths for part in task.parts} for task in tasks] == wanted
    assert check_against_tables(tmp_path / "packed")["work"].num_rows == 8000
    tasks = plan(tmp_path / "plain", event="rest", partitions=7).partitions()
    assert {it.trace for task in tasks for it in task.parts} == {str(tmp_path / "plain/other")}


def test_files_without_declared_types_get_the_columns_of_all(tmp_path):
    write_fxt(tmp_path / "a.fxt", [(1, "work", ("id", 1), ("only", 2))])
    write_fxt(tmp_path / "b.fxt", [(2, "work", ("id", "one"))])
    rows = read(plan(tmp_path, event="work", partitions=2, columns="id, only"))
    assert rows == [{"id": "1", "only": 2}, {"id": '"one"', "only": None}]


NUMBER, NOTE, TIME = ("number",), ("note",), ("time",)
ALL = range(200)


@pytest.mark.parametrize(
    ("pushed", "wanted"),
    [
        ([filters.EqualTo(NUMBER, 5)], [5]),
        ([filters.In(NUMBER, (5, 150)), filters.IsNotNull(NUMBER)], [5, 150]),
        ([filters.Not(filters.In(NUMBER, (0, 1))), filters.LessThanOrEqual(NUMBER, 3)], [2, 3]),
        ([filters.GreaterThan(("address",), Decimal(2**64 - 3))], [0, 1]),
        ([filters.EqualTo(NOTE, "n3")], range(3, 200, 7)),
        ([filters.StringStartsWith(NOTE, "n3")], range(3, 200, 7)),
        ([filters.EqualTo(NOTE, 'n3" || number > "')], []),
        ([filters.GreaterThan(TIME, 10), filters.LessThan(TIME, 40)], [2, 3]),
        ([filters.GreaterThanOrEqual(TIME, 10), filters.LessThanOrEqual(TIME, 40)], [1, 2, 3, 4]),
        ([filters.In(TIME, (10, 30))], [1, 2, 3]),
        ([filters.GreaterThan(TIME, 40), filters.LessThan(TIME, 10)], []),
        ([filters.EqualTo(("source",), "/other")], []),
        # These are left to Spark.
        ([filters.Not(filters.EqualTo(TIME, 10)), filters.IsNull(NUMBER)], ALL),
        ([filters.Not(filters.EqualNullSafe(NUMBER, 5)), filters.In(NUMBER, (5, None))], ALL),
        ([filters.LessThan(NOTE, "n3"), filters.EqualTo(NOTE, "\\xff")], ALL),
        ([filters.Not(filters.StringStartsWith(NOTE, "n?"))], ALL),
    ],
)
def test_pushed_filters_keep_at_least_what_spark_does(pushed, wanted, tmp_path):
    reader = plan(write_ctf(tmp_path / "trace", 2), pushed, event="work", push_filters=True)
    assert [row["number"] for row in read(reader)] == list(wanted)


def test_a_pushed_filter_is_on_the_column_and_not_on_its_namesake(tmp_path):
    renamed = METADATA.replace("u32 number", "u32 time").replace("note", "name")
    pushed = [filters.LessThan(("fields_time",), 9), filters.EqualTo(("name",), "n1")]
    path = write_ctf(tmp_path / "trace", 1, metadata=renamed)
    rows = read(plan(path, pushed, event="work", push_filters=True))
    assert [row["time"] for row in rows] == [10, 80]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either the option `event`"),
        ({"event": "work", "partition": 2}, "the nearest is 'partitions'"),
        ({"event": "work", "partitions": 0}, "partitions=`0`"),
        ({"event": "work", "resync": "yes"}, "expected true or false"),
        ({"event": "work", "columns": "numbr"}, "the nearest is 'number'"),
        ({"event": "work", "where": "numbr > 1"}, "the nearest is `number`"),
        ({"event": "work", "metadata": "s3a://bucket/metadata"}, "mounted"),
    ],
)
def test_wrong_options_are_refused_on_the_driver(options, message, tmp_path):
    with pytest.raises(tracewire.UsageError, match=message):
        plan(write_ctf(tmp_path / "trace", 1), **options)


def test_damage_fails_the_job_where_no_warning_can_reach_the_user():
    reader = plan(CORPUS / "cases/damaged/good-and-bad", event="sample:tick", on_damage=None)
    with pytest.raises(tracewire.InputError, match="skipped a trace"):
        read(reader)
