"""Traces that are followed, and relays that fail."""

import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from support import LTTNG, PACKET_BYTES, TIMEOUT_SECONDS, same, write_ctf, write_fxt

import tracewire


def follow(path, **keywords):
    return tracewire.open(path, follow=True, follow_delay=timedelta(0), **keywords)


def test_events_come_while_the_trace_is_written(tmp_path):
    stream = write_ctf(tmp_path / "trace", 2) / "stream"
    packets = stream.read_bytes()
    stream.write_bytes(packets[:PACKET_BYTES])
    trace = follow(tmp_path / "trace")
    events = trace.events()
    assert [next(events)["number"] for _ in range(100)] == list(range(100))
    with stream.open("ab") as file:
        file.write(packets[PACKET_BYTES:])
    assert next(events)["number"] == 100
    trace.stop()
    assert [event["number"] for event in events] == list(range(101, 200))
    with pytest.raises(tracewire.InputError, match="only once"):
        trace.tables()


@pytest.mark.parametrize(
    "read",
    [
        lambda trace: trace.table("work"),
        lambda trace: trace.tables()["work"],
        lambda trace: trace.batches("work").read_all(),
        lambda trace: trace.losses(),
        lambda trace: trace.spans(),
        lambda trace: trace.stats(),
    ],
    ids=["table", "tables", "batches", "losses", "spans", "stats"],
)
@pytest.mark.parametrize("format", ["ctf", "fxt"])
def test_a_limit_ends_the_input_and_later_calls_read_its_copy(format, read, tmp_path):
    if format == "ctf":
        path = write_ctf(tmp_path / "trace", 3)
    else:
        path = write_fxt(tmp_path / "trace", [(it, "work", ("number", it)) for it in range(300)])
    trace = tracewire.open(path, follow=True, limit=150)
    assert same(read(trace), read(tracewire.open(path, limit=150)))
    assert trace.table("work")["number"].to_pylist() == list(range(150))


def test_ctrl_c_ends_the_input_and_loses_nothing(tmp_path):
    path = write_ctf(tmp_path / "trace", 3)
    # The warning of the option is the sign that the reading has begun.
    program = """if True:
        import sys, warnings, tracewire
        warnings.showwarning = lambda *_: print("reading", flush=True)
        trace = tracewire.open(sys.argv[1], follow=True, from_start=True)
        try:
            trace.tables()
        except KeyboardInterrupt:
            warnings.simplefilter("ignore")
            print(trace.table("work").num_rows)
    """
    with subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"reading\n"
        child.send_signal(signal.SIGINT)
        assert child.wait(TIMEOUT_SECONDS) == 0
        assert child.stdout.read() == b"300\n"


def test_a_wrong_argument_is_refused_before_the_input_ends(tmp_path):
    trace = follow(write_ctf(tmp_path / "trace", 1))
    for report in (trace.spans, trace.stats, trace.sched):
        with pytest.raises(tracewire.UsageError, match="nothing"):
            report(sort="nothing")
    assert next(trace.events())["number"] == 0


def test_every_loss_of_a_live_input_has_its_warning(tmp_path):
    trace = follow(write_ctf(tmp_path / "trace", 31, loses=lambda packet: 2 * (packet > 0)))
    trace.stop()
    with pytest.warns(tracewire.LossWarning) as caught:
        assert len(list(trace.events())) == 3100
    assert [it.message.lost_events for it in caught] == [2] * 30


def test_to_show_a_live_trace_reads_nothing():
    with follow(LTTNG) as trace:
        assert repr(trace).endswith("1 ctf trace, live>")
        assert "<table>" not in trace._repr_html_()
        events = trace.events()
    assert len(list(events)) == len(list(tracewire.open(LTTNG).events()))


def url_of(server):
    return f"net://127.0.0.1:{server.getsockname()[1]}/host/robot/nav"


def test_a_relay_that_refuses_or_is_silent_is_an_input_error():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        with pytest.raises(tracewire.InputError, match="refused") as raised:
            tracewire.open(url_of(server))
        assert not isinstance(raised.value, FileNotFoundError)
        server.listen()
        with pytest.raises(tracewire.InputError, match="50ms"):
            tracewire.open(url_of(server), timeout="50ms")


def test_ctrl_c_hangs_up_on_a_silent_relay():
    def serve():
        with server.accept()[0] as viewer:
            viewer.recv(1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            viewer.settimeout(TIMEOUT_SECONDS)
            while viewer.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        serving = pool.submit(serve)
        with pytest.raises(KeyboardInterrupt):
            tracewire.open(url_of(server), timeout=timedelta(hours=1))
        assert serving.exception() is None
