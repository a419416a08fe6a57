"""Every trace of the corpus, beside what the command makes of it."""

import base64
import math
import os

import duckdb
import polars
import pyarrow.parquet as pq
import pytest
from support import (
    CORPUS,
    KERNEL,
    ROS2,
    command,
    corpus,
    corpus_id,
    exported,
    json_lines,
    same,
)

import tracewire

pytestmark = pytest.mark.filterwarnings("ignore::tracewire.TraceWarning")

XRAY = CORPUS / "xray/recorded/fdr-clang14-single"
SCENE = CORPUS / "apitrace/recorded/scene.trace"
CASES = CORPUS / "cases"


def check_against_export(folder, paths, words=(), **keywords):
    done = command("convert", "--to=parquet", "-o", folder / "out", *paths, *words, check=False)
    if done.returncode not in (0, 3):
        with pytest.raises(tracewire.Error):
            tracewire.open(paths, **keywords).tables()
        return None
    trace, (wanted, losses) = tracewire.open(paths, **keywords), exported(folder / "out")
    tables = trace.tables()
    assert list(tables) == sorted(wanted) == trace.names
    for name, table in tables.items():
        table.validate(full=True)
        assert same(table, wanted[name]), name
    if "limit" not in keywords:
        assert same(trace.losses(), losses)
        for name in trace.names[:1] + trace.names[-1:]:
            assert same(trace.table(name), wanted[name])
            assert same(trace.batches(name).read_all(), wanted[name])
    return tables


@pytest.mark.parametrize("path", corpus(), ids=corpus_id)
def test_tables_equal_the_parquet_export(path, tmp_path):
    check_against_export(tmp_path, [path])


@pytest.mark.parametrize(
    ("paths", "words", "keywords"),
    [
        ([ROS2], ["-w", "vpid == 427930"], {"where": "vpid == 427930"}),
        ([ROS2], ["--begin=+1s", "--end=+2s"], {"begin": "+1s", "end": "+2s"}),
        ([ROS2], ["-e", "dds:*", "-e", "*_take"], {"event": ["dds:*", "*_take"]}),
        ([ROS2], ["--limit=100", "--jobs=1"], {"limit": 100, "jobs": 1}),
        ([ROS2], ["--stream-intersection"], {"stream_intersection": True}),
        (
            [ROS2],
            ["--clock-offset=-5", "--clock-offset-ns=7"],
            {"clock_offset": -5, "clock_offset_ns": 7},
        ),
        (
            [KERNEL],
            ["--infer-threads", "-e", "sched_s*"],
            {"infer_threads": True, "event": "sched_s*"},
        ),
        ([CASES / "damaged/banner"], ["--resync"], {"resync": True}),
        ([CASES / "damaged/ring-dump"], ["--ring"], {"ring": True}),
        (
            [CASES / "damaged/piped/stream"],
            ["--metadata", CASES / "damaged/piped/metadata"],
            {"metadata": CASES / "damaged/piped/metadata"},
        ),
        (
            [XRAY / "trace.xray"],
            ["--binary", XRAY / "workload.bin"],
            {"binary": XRAY / "workload.bin"},
        ),
        (
            [XRAY / "trace.xray", SCENE],
            [f"--binary={XRAY / 'trace.xray'}={XRAY / 'workload.bin'}"],
            {"binary": {XRAY / "trace.xray": XRAY / "workload.bin"}},
        ),
        ([SCENE], ["--calls=5-20", "--frames=2"], {"calls": "5-20", "frames": "2"}),
        ([SCENE], ["--from=apitrace"], {"format": "apitrace"}),
        (
            [XRAY / "trace.xray", ROS2, SCENE],
            [f"--offset={ROS2}=-1.5s"],
            {"offset": {ROS2: "-1.5s"}},
        ),
    ],
    ids=lambda it: "+".join(it) if isinstance(it, dict) else "",
)
def test_keywords_are_the_options_of_the_command(paths, words, keywords, tmp_path):
    assert check_against_export(tmp_path, paths, words, **keywords)


@pytest.mark.parametrize(
    ("words", "keywords"),
    [
        (["--debug-info"], {"debug_info": True}),
        (["--debug-info-full-path"], {"debug_info_full_path": True}),
        ([f"--debug-info-target-prefix={CORPUS}"], {"debug_info_target_prefix": CORPUS}),
    ],
)
def test_debug_info_reaches_tables_and_events(words, keywords, tmp_path):
    path = CORPUS / "ctf/tracecompass/pass/debuginfo-test-app4"
    tables = check_against_export(tmp_path, [path], words, **keywords)
    assert any("debug_info" in table.column_names for table in tables.values())
    wanted = [it["context"].get("debug_info") for it in json_lines(path, *words)]
    assert [it.get("debug_info") for it in tracewire.open(path, **keywords).events()] == wanted
    assert any(it and it["bin"] for it in wanted)


@pytest.mark.parametrize(
    ("report", "path", "words", "keywords"),
    [
        ("spans", ROS2, [], {}),
        ("spans", XRAY / "trace.xray", ["--top=5"], {"top": 5}),
        ("spans", SCENE, [], {}),
        (
            "spans",
            ROS2,
            ["--span=dds:write_pre:dds:write", "--span-key=vtid", "--sort=name"],
            {"span": "dds:write_pre:dds:write", "span_key": "vtid", "sort": "name"},
        ),
        ("stats", ROS2, [], {}),
        (
            "stats",
            ROS2,
            ["--by=span,process", "--ros2-names"],
            {"by": ["span", "process"], "ros2_names": True},
        ),
        ("sched", KERNEL, [], {}),
        ("sched", KERNEL, ["--by=cpu", "--top=2"], {"by": "cpu", "top": 2}),
    ],
)
def test_reports_equal_those_of_the_command(report, path, words, keywords, tmp_path):
    command(report, path, "-o", tmp_path / "out.parquet", *words)
    table = getattr(tracewire.open(path), report)(**keywords)
    assert same(table, pq.read_table(tmp_path / "out.parquet"))
    assert table.num_rows > 0 or path == SCENE


def is_like(ours, theirs):
    """Whether a value of an event is what JSON Lines has for it."""
    if isinstance(ours, tracewire.EnumValue):
        return theirs == {"value": ours, "labels": list(ours.labels)}
    if isinstance(ours, dict):
        return list(ours) == list(theirs) and all(is_like(ours[it], theirs[it]) for it in ours)
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(is_like, ours, theirs))
    if isinstance(ours, float) and not math.isfinite(ours):
        return repr(ours) == repr(float(theirs))
    if isinstance(ours, str | bytes) and isinstance(theirs, dict):
        return os.fsencode(ours) == base64.b64decode(theirs["base64"])
    return ours == theirs


@pytest.mark.parametrize(
    "path",
    [CORPUS / "fxt/recorded/fxtcpp-kinds.fxt", XRAY / "trace.xray", SCENE],
    ids=corpus_id,
)
def test_events_of_other_formats_are_those_of_json_lines(path):
    wanted = sorted(json_lines(path), key=lambda event: event.get("time", 0))
    events = list(tracewire.open(path).events())
    assert len(events) == len(wanted) > 0
    for event, line in zip(events, wanted, strict=True):
        for key in ("kind", "time", "duration", "ticks", "category", "pid", "tid", "cpu", "id"):
            assert getattr(event, key) == line.get(key), line
        assert event.name == line.get("name", line["kind"])
        assert is_like(event.fields, line.get("fields", {})), (event, line)


@pytest.mark.parametrize(
    "path",
    [
        CORPUS / "ctf/recorded/lttng-types",
        CORPUS / "ctf/recorded/barectf-le",
        CORPUS / "fxt/recorded/fxtcpp-kinds.fxt",
        CORPUS / "apitrace/recorded/glmark2-build.trace",
    ],
    ids=corpus_id,
)
def test_pandas_polars_and_duckdb_take_the_tables_as_they_are(path):
    trace = tracewire.open(path)
    for name, table in trace.tables().items():
        assert table.to_pandas().shape == polars.DataFrame(table).shape == table.shape, name
        assert len(duckdb.from_arrow(table).fetchall()) == table.num_rows, name
    assert polars.DataFrame(trace.batches(name)).shape == table.shape
    assert len(duckdb.from_arrow(trace.batches(name)).fetchall()) == table.num_rows
