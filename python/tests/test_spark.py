"""The data source on a real Spark."""

import shutil
import warnings
from collections import Counter

import pytest
from pyspark.errors import PySparkException
from support import (
    CORPUS,
    KERNEL,
    METADATA,
    TYPES,
    break_packet,
    plain_rows,
    quietly,
    row_set,
    write_ctf,
)

import tracewire


def load(spark, path, **options):
    return spark.read.format("tracewire").options(**options).load(str(path))


def rows_of(frame):
    return row_set(plain_rows(row.asDict(recursive=True) for row in frame.collect()))


@pytest.fixture
def damaged(tmp_path):
    path = write_ctf(tmp_path / "trace", 40, loses=lambda packet: 5 * (packet in (1, 20)))
    for packet in (6, 19, 39):
        break_packet(path, packet)
    return path


@pytest.mark.parametrize("partitions", [1, 2, 7])
def test_rows_equal_the_table(spark, partitions):
    frame = load(spark, KERNEL, event="sched_process_fork", partitions=partitions)
    assert frame.rdd.getNumPartitions() == partitions
    table = tracewire.open(KERNEL).table("sched_process_fork")
    assert frame.columns == ["time", "source", *table.column_names[1:]]
    assert rows_of(frame) == row_set({**it, "source": str(KERNEL)} for it in table.to_pylist())
    assert table.num_rows > 1000


@pytest.mark.parametrize("partitions", [1, 2, 7])
def test_a_damaged_trace_gives_its_rows_its_losses_and_warnings(spark, damaged, partitions):
    trace, source = tracewire.open(damaged), {"source": str(damaged)}
    with pytest.warns(tracewire.TraceWarning) as wanted:
        table = trace.table("work")
    frame = load(spark, damaged, event="work", partitions=partitions)
    assert frame.rdd.getNumPartitions() == partitions
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert rows_of(frame) == row_set(it | source for it in table.to_pylist())
    heard = [it for it in caught if issubclass(it.category, tracewire.TraceWarning)]
    assert Counter(repr(it.message) for it in heard) == Counter(repr(it.message) for it in wanted)

    losses = load(spark, damaged, losses=True, partitions=partitions)
    assert rows_of(losses) == row_set(it | source for it in trace.losses().to_pylist())
    assert (table.num_rows, trace.losses().num_rows) == (3700, 5)


def test_damage_can_fail_the_job(spark, damaged):
    with quietly(), pytest.raises(PySparkException, match=r"stream: at offset 24576.*on_damage"):
        load(spark, damaged, event="work", on_damage="fail").count()


def test_a_fleet_is_read_by_both_workers(spark, tmp_path):
    newer = METADATA.replace("u32 number; u64", "u8 number[4]; u64").replace("note", "remark")
    for host in range(3):
        write_ctf(tmp_path / f"host{host}", start=host, metadata=newer if host else METADATA)
    shutil.make_archive(tmp_path / "packed", "gztar", write_ctf(tmp_path / "gone"))
    shutil.rmtree(tmp_path / "gone")
    paths = [str(tmp_path / "host*"), f"file://{tmp_path}/packed.tar.gz"]
    frame = spark.read.format("tracewire").options(event="work", partition_bytes=30000).load(paths)
    table = tracewire.open(sorted(tmp_path.iterdir())).table("work")
    assert frame.rdd.getNumPartitions() > 8
    assert rows_of(frame) == row_set(table.to_pylist())
    assert len(set(table["source"].to_pylist())) == 4
    # The driver is in that list too.
    assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3


@pytest.mark.parametrize(
    ("path", "event"),
    [
        (TYPES, "sample:ints"),
        (TYPES, "sample:lists"),
        (TYPES, "sample:text"),
        (CORPUS / "apitrace/recorded/scene.trace", "glXCreateContext"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_no_value_changes(spark, path, event):
    frame, table = load(spark, path, event=event), tracewire.open(path).table(event)
    assert rows_of(frame.drop("source")) == row_set(table.to_pylist())
    assert table.num_rows > 0
    if event == "sample:ints":
        types = [dict(frame.dtypes)[it] for it in ("u8", "u16", "u32", "u64", "s64")]
        assert types == ["smallint", "int", "bigint", "decimal(20,0)", "bigint"]
        assert max(table["u64"].to_pylist()) >= 2**63


def test_what_is_outside_a_pushed_range_is_not_read(spark, damaged):
    condition = "time >= 12000 and time < 14000 and note = 'n3' and address > 18446744073709550315"
    options = {"event": "work", "on_damage": "fail", "columns": "number,time,note,address"}
    wanted = [it for it in range(1200, 1300) if it % 7 == 3]
    with quietly():
        pushed = load(spark, damaged, push_filters=True, **options).filter(condition)
        assert sorted(row.number for row in pushed.collect()) == wanted
        chosen = load(
            spark, damaged, begin="+12us", end="+12999ns", where="note == 'n3'", **options
        )
        assert sorted(row.number for row in chosen.collect()) == wanted


def test_a_frame_can_be_used_again_after_a_filter(spark, tmp_path):
    frame = load(spark, write_ctf(tmp_path / "trace", 2), event="work")
    assert frame.filter("number = 3").union(frame.filter("number = 4")).count() == 2
    assert frame.count() == 200


def test_a_schema_chooses_columns(spark, tmp_path):
    reader = spark.read.format("tracewire").option("event", "work").schema("number int")
    frame = reader.load(str(write_ctf(tmp_path / "trace", 1)))
    assert [tuple(row) for row in frame.collect()] == [(it,) for it in range(100)]


def test_an_unknown_event_fails_at_the_load(spark):
    with pytest.raises(PySparkException, match="the nearest is `sample:ints`"):
        load(spark, TYPES, event="sample:int")
