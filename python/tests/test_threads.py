"""The GIL, Ctrl-C and early ends. The inputs are pipes, so that no test depends on speed."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROS2, TIMEOUT_SECONDS, same, write_ctf

import tracewire

METADATA = """/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };
event { name = tick; fields := struct { integer { size = 64; } index; }; };"""

CHILD = """
import sys, threading, tracewire
try:
    trace = tracewire.open("-", metadata=sys.argv[1], where="index == 1")
    {call}
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""
CALLS = [
    "trace.table('tick')",
    "trace.tables()",
    "trace.batches('tick').read_all()",
    "list(trace.events())",
    "trace.spans()",
    "trace.stats()",
    "trace.losses()",
    "trace.names",
]


@pytest.fixture
def metadata(tmp_path):
    (tmp_path / "tsdl").write_text(METADATA)
    return tmp_path / "tsdl"


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_stops_a_reading_that_waits(call, metadata):
    words = [sys.executable, "-c", CHILD.format(call=call), metadata]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        # This is more than a pipe holds, so the child is reading once it has been written.
        child.stdin.write(b"\2" * (1 << 20))
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert child.wait(TIMEOUT_SECONDS) == 0
        assert child.stdout.read() == b"interrupted\n"


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_also_ends_the_work(call, metadata, pipe):
    def feed():
        with pipe.open("wb", buffering=0) as file:
            file.write(b"\2" * (1 << 20))
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while True:
                file.write(b"\2" * (1 << 16))

    def read():
        with tracewire.open(pipe, metadata=metadata, where="index == 1") as trace:
            eval(call, {"trace": trace})

    with ThreadPoolExecutor() as pool:
        feeding = pool.submit(feed)
        with pytest.raises(KeyboardInterrupt):
            read()
        assert isinstance(feeding.exception(TIMEOUT_SECONDS), BrokenPipeError)


def test_python_runs_while_a_trace_is_read(metadata, pipe):
    def feed():
        with pipe.open("wb", buffering=0) as file:
            for index in range(50_000):
                file.write(index.to_bytes(8, "little"))

    with ThreadPoolExecutor() as pool:
        pool.submit(feed)
        table = tracewire.open(pipe, metadata=metadata).table("tick")
    assert table["index"].to_pylist() == list(range(50_000))


def test_an_event_of_a_pipe_comes_before_the_next_is_written(metadata):
    loop = "import sys, tracewire\nfor it in tracewire.open('-', metadata=sys.argv[1]).events():"
    words = [sys.executable, "-c", loop + " print(it['index'], flush=True)", metadata]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
        for index in range(3):
            child.stdin.write(index.to_bytes(8, "little"))
            assert child.stdout.readline() == b"%d\n" % index
    assert child.returncode == 0


def test_threads_share_a_trace():
    trace = tracewire.open(ROS2)
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(trace.table, ["dds:write"] * 4))
    assert all(same(table, trace.tables()["dds:write"]) for table in tables)


def test_python_ends_with_readings_under_way(tmp_path):
    program = """if True:
        import sys, duckdb, tracewire
        trace = tracewire.open(sys.argv[1])
        events, batches, scanned = trace.events(), trace.batches("work"), trace.batches("work")
        print(next(events).time, len(batches.read_next_batch()) > 0)
        print(duckdb.sql("select number from scanned limit 1").fetchall())
    """
    words = [sys.executable, "-c", program, write_ctf(tmp_path / "trace", 1000)]
    assert subprocess.check_output(words, timeout=TIMEOUT_SECONDS) == b"0 True\n[(0,)]\n"
