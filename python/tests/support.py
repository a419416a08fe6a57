"""Where the traces and the command are, and traces that are written for one test."""

import csv
import json
import os
import struct
import subprocess
import warnings
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq

import tracewire

ROOT = Path(__file__).resolve().parents[2]
CORPUS = (ROOT / "../shared/corpus").resolve()
COMMAND = Path(os.environ.get("TRACEWIRE_COMMAND", ROOT / "target/release/tracewire"))

LTTNG = ROOT / "examples/lttng"
ROS2 = CORPUS / "ctf/tracecompass/pass/ros2"
KERNEL = CORPUS / "ctf/tracecompass/pass/many-threads"
TYPES = CORPUS / "ctf/recorded/lttng-types"
DAMAGED = CORPUS / "cases/damaged"

# It only ends a test that would otherwise hang.
TIMEOUT_SECONDS = 120


def corpus():
    """The path of each trace that the corpus says can be read, and of each damaged one."""
    paths = sorted(DAMAGED.iterdir())
    for format in ("ctf", "fxt", "xray", "apitrace"):
        with (CORPUS / format / "expected.tsv").open() as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        paths += [CORPUS / format / it["path"] for it in rows if it.get("verdict") != "fail"]
    return paths


def corpus_id(path):
    return str(path.relative_to(CORPUS))


def command(*words, check=True):
    """Runs the `tracewire` command. It exits with 3 after damage."""
    done = subprocess.run([COMMAND, *words], capture_output=True, text=True)
    assert not check or done.returncode in (0, 3), done.stderr
    return done


def json_lines(*words):
    lines = command("convert", "--to=jsonl", "--output=-", *words).stdout.split("\n")
    return [event for event in map(json.loads, lines[:-1]) if event["kind"] != "loss"]


def exported(folder):
    """The tables of a Parquet export by the names of their events, and that of the losses."""
    files = [it for it in folder.glob("*.parquet") if it.name != "losses.parquet"]
    tables = {pq.read_metadata(it).metadata[b"tracewire.event"].decode(): it for it in files}
    read = pq.read_table
    return {name: read(it) for name, it in tables.items()}, read(folder / "losses.parquet")


def same(ours, theirs):
    """Arrow takes a NaN for unlike itself, so floats need a second look."""
    if ours.schema != theirs.schema:
        return False
    return ours.equals(theirs) or repr(ours.to_pylist()) == repr(theirs.to_pylist())


def row_set(rows):
    return sorted(repr(sorted(row.items())) for row in rows)


def plain_rows(rows):
    """Spark's rows with the types of Python that Arrow's have."""

    def plain(value):
        if isinstance(value, dict):
            return {name: plain(member) for name, member in value.items()}
        if isinstance(value, list):
            return [plain(element) for element in value]
        return int(value) if isinstance(value, Decimal) else value

    return map(plain, rows)


@contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tracewire.TraceWarning)
        yield


METADATA = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u32 magic; }; };
stream {
    packet.context := struct {
        u64 timestamp_begin, timestamp_end; u32 content_size, packet_size, events_discarded;
    };
    event.header := struct { u8 id; u64 timestamp; };
};
event { name = work; id = 0; fields := struct { u32 number; u64 address; string note; }; };
"""
PACKET_EVENTS = 100
PACKET_BYTES = 4096


def write_ctf(folder, packets=20, start=0, metadata=METADATA, loses=lambda packet: 0):
    """One stream, in which event N comes at `start` + 10 N ns."""
    folder.mkdir(parents=True)
    (folder / "metadata").write_text(metadata)
    stream, discarded = b"", 0
    for packet in range(packets):
        numbers = range(PACKET_EVENTS * packet, PACKET_EVENTS * (packet + 1))
        events = b"".join(
            struct.pack("<BQIQ", 0, start + 10 * it, it, 2**64 - 1 - it) + b"n%d\0" % (it % 7)
            for it in numbers
        )
        discarded += loses(packet)
        times = start + 10 * numbers.start, start + 10 * numbers.stop
        sizes = 8 * (32 + len(events)), 8 * PACKET_BYTES
        head = struct.pack("<IQQIII", 0xC1FC1FC1, *times, *sizes, discarded)
        stream += (head + events).ljust(PACKET_BYTES, b"\0")
    (folder / "stream").write_bytes(stream)
    return folder


def break_packet(folder, packet):
    with (folder / "stream").open("r+b") as file:
        file.seek(packet * PACKET_BYTES)
        file.write(b"\xff" * 32)


def write_fxt(path, events):
    """Instants, each from its time, its name, and the names and values of its arguments."""

    def inline(text):
        data = text if isinstance(text, bytes) else text.encode()
        return 0x8000 | len(data), data + b"\0" * (-len(data) % 8)

    def record(head, body):
        return struct.pack("<Q", head | (1 + len(body) // 8) << 4) + body

    def argument(name, value):
        name_reference, body = inline(name)
        if isinstance(value, int):
            return record(3 | name_reference << 16, body + struct.pack("<q", value))
        reference, text = inline(value)
        return record(6 | name_reference << 16 | reference << 32, body + text)

    records = [struct.pack("<Q", 0x0016547846040010), record(1, struct.pack("<Q", 10**9))]
    for time, name, *arguments in events:
        reference, text = inline(name)
        body = struct.pack("<QQQ", time, 1, 2) + text + b"".join(argument(*it) for it in arguments)
        records.append(record(4 | len(arguments) << 20 | reference << 48, body))
    path.write_bytes(b"".join(records))
    return path
