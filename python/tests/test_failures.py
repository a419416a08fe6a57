"""Exceptions and warnings."""

import pickle
import random
import warnings

import pytest
from support import (
    CORPUS,
    DAMAGED,
    LTTNG,
    PACKET_BYTES,
    ROOT,
    break_packet,
    quietly,
    write_ctf,
    write_fxt,
)

import tracewire

READINGS = {
    "table": lambda trace: trace.table("work"),
    "tables": lambda trace: trace.tables(),
    "batches": lambda trace: trace.batches("work").read_all(),
    "events": lambda trace: list(trace.events()),
    "spans": lambda trace: trace.spans(),
    "stats": lambda trace: trace.stats(),
}
each_reading = pytest.mark.parametrize("read", READINGS.values(), ids=READINGS)


def test_a_missing_path_is_a_file_not_found(tmp_path):
    with pytest.raises(FileNotFoundError, match="none: No such file") as raised:
        tracewire.open(LTTNG, tmp_path / "none")
    assert isinstance(raised.value, tracewire.InputError)
    assert raised.value.path == str(tmp_path / "none")


def test_a_bad_input_names_its_file_and_its_offset(tmp_path):
    log = bytearray((ROOT / "xray-fdr/tests/fixtures/threads.xray").read_bytes())
    log[0] = 99
    (tmp_path / "log").write_bytes(log)
    with pytest.raises(tracewire.InputError, match=r"at offset 0: .* found 99") as raised:
        tracewire.open(tmp_path / "log", format="xray")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.path, copy.offset, str(copy)) == (str(tmp_path / "log"), 0, str(raised.value))

    folder = CORPUS / "cases/diagnostics/unknown-type"
    with pytest.raises(tracewire.InputError) as raised:
        tracewire.open(folder)
    assert raised.value.path == str(folder / "metadata")


@each_reading
def test_an_error_in_a_reading_keeps_its_class(read, tmp_path):
    trace = tracewire.open(write_ctf(tmp_path / "trace"), begin=10, end=5)
    with pytest.raises(tracewire.UsageError, match="ends before it begins"):
        read(trace)


def test_what_is_unknown_suggests_the_nearest(tmp_path):
    fxt = write_fxt(tmp_path / "trace.fxt", [(5, "work", ("number", 1)), (6, "rest")])
    for trace in (tracewire.open(write_ctf(tmp_path / "trace", 1)), tracewire.open(fxt)):
        for read in (trace.table, trace.batches):
            with pytest.raises(ValueError, match="called `wrok`; the nearest is `work`"):
                read("wrok")
            with pytest.raises(tracewire.UsageError, match="`numbr`; the nearest is `number`"):
                read("work", columns=["time", "numbr"])
        with pytest.raises(tracewire.UsageError, match="`numbr`; the nearest is `number`"):
            trace.tables(columns=["numbr"])
    with pytest.raises(tracewire.UsageError, match="`indx`; the nearest is `index`"):
        tracewire.open(LTTNG, where="indx > 1").events()
    with pytest.warns(tracewire.TraceWarning, match="`event=` `sample:tik` matches no event"):
        tracewire.open(LTTNG, event="sample:tik").tables()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"where": "index >"}, tracewire.UsageError, "where=`index >`: expected a number"),
        ({"begin": "soon"}, tracewire.UsageError, "begin=`soon`: expected SECONDS"),
        ({"end": 1.5}, TypeError, "whole nanoseconds"),
        ({"jobs": 0}, tracewire.UsageError, "jobs=0"),
        ({"limit": -1}, tracewire.UsageError, "limit=-1"),
        ({"format": "ftrace"}, tracewire.UsageError, "format=`ftrace`: expected one of"),
        ({"limits": {"dept": 1}}, tracewire.UsageError, "no limit `dept`"),
        ({"limits": {"fields": 1}}, tracewire.InputError, "limit `fields`"),
        ({"offset": {"other": 5}}, tracewire.UsageError, "no such input"),
        ({"timeout": "0s"}, tracewire.UsageError, "timeout=`0s`: expected a positive time"),
        ({"follow_delay": "-1s"}, tracewire.UsageError, "follow_delay=`-1s`"),
        ({"timeout": 5}, TypeError, "timeout=5: expected a timedelta"),
        ({"shard": "1/2", "limit": 5}, tracewire.UsageError, "shard"),
    ],
)
def test_a_wrong_argument_is_refused_at_once(keywords, error, message):
    with pytest.raises(error, match=message):
        tracewire.open(LTTNG, **keywords)


@each_reading
def test_damage_and_loss_are_warnings_at_the_line_of_the_user(read, tmp_path):
    path = write_ctf(tmp_path / "trace", loses=lambda packet: 3 * (packet == 2))
    break_packet(path, 10)
    with pytest.warns(tracewire.TraceWarning) as caught:
        read(tracewire.open(path))
    [loss, damage] = [it for it in caught if it.category is not tracewire.NoteWarning][:2]
    assert (loss.category, loss.message.lost_events) == (tracewire.LossWarning, 3)
    assert (damage.category, damage.filename) == (tracewire.DamageWarning, __file__)
    assert (damage.message.path, damage.message.offset) == (str(path / "stream"), 10 * PACKET_BYTES)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tracewire.LossWarning)
        with pytest.raises(tracewire.DamageWarning):
            read(tracewire.open(path))


def test_many_losses_are_summed_up(tmp_path):
    trace = tracewire.open(write_ctf(tmp_path / "trace", 31, loses=lambda packet: 2 * (packet > 0)))
    with pytest.warns(tracewire.LossWarning) as caught:
        trace.tables()
    assert [it.message.lost_events for it in caught] == [2] * 10 + [40]
    assert str(caught[-1].message).startswith("20 more")
    assert trace.losses()["events"].to_pylist() == [2] * 30


def test_messages_name_keywords_and_cannot_steer_a_terminal(tmp_path):
    with pytest.warns(tracewire.DamageWarning, match="`resync=` looks for more events"):
        tracewire.open(DAMAGED / "lost-byte").tables()
    with pytest.raises(tracewire.UsageError) as raised:
        tracewire.open(write_fxt(tmp_path / "trace.fxt", [(1, "\x1b[2J")])).table("x")
    assert str(raised.value).endswith("`\\u{1b}[2J`")


def test_a_panic_becomes_an_exception():
    with pytest.raises(tracewire.Error, match=r"a fault in Tracewire .* on purpose"):
        tracewire._native.panic_while_reading()
    assert tracewire.open(LTTNG).names


@pytest.mark.parametrize(
    "path",
    [
        "examples/lttng/chan_1",
        "xray-fdr/tests/fixtures/threads.xray",
        "apitrace-fmt/tests/fixtures/triangle.trace",
        "../shared/corpus/fxt/recorded/fxtcpp-kinds.fxt",
    ],
)
def test_changed_bytes_give_valid_tables_or_an_error_of_ours(path, tmp_path):
    sound, chance, readable = (ROOT / path).read_bytes()[:8192], random.Random(1), 0
    metadata = LTTNG / "metadata" if "lttng" in path else None
    for _ in range(60):
        changed = bytearray(sound)
        for _ in range(3):
            changed[chance.randrange(len(changed))] = chance.randrange(256)
        (tmp_path / "trace").write_bytes(changed)
        try:
            with quietly():
                trace = tracewire.open(tmp_path / "trace", metadata=metadata)
                for table in [*trace.tables().values(), trace.losses(), trace.spans()]:
                    table.validate(full=True)
                readable += bool([dict(event) for event in trace.events()])
        except tracewire.Error as error:
            assert "a fault in Tracewire" not in str(error)  # noqa: PT017
    assert readable > 0
