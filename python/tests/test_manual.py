"""The examples of docs/python.md and of the package's README, as they stand there."""

import re
import shutil
from collections import Counter

import pytest
from support import CORPUS, ROOT, ROS2, json_lines

pytestmark = pytest.mark.filterwarnings("ignore::tracewire.TraceWarning")

PAGES = (ROOT / "docs/python.md").read_text() + (ROOT / "python/README.md").read_text()
PLOT, LOOP, LIVE, QUERY, FRONT_PAGE = re.findall("```python\n(.*?)```", PAGES, re.S)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "ros2").symlink_to(ROS2)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    return tmp_path


def run(example):
    names = {}
    exec(example, names)
    return names


def test_callback_durations(folder):
    started, durations = {}, []
    for event in json_lines(ROS2, "--event=ros2:callback_*"):
        if event["name"] == "ros2:callback_start":
            started[event["tid"]] = event["time"]
        else:
            durations.append(event["time"] - started.pop(event["tid"]))

    callbacks = run(PLOT)["callbacks"]
    assert list(callbacks["duration"]) == durations
    assert "/source timer 5 ms" in set(callbacks["callback"])
    assert (folder / "callbacks.png").read_bytes().startswith(b"\x89PNG")
    assert run(LOOP)["duration"] == durations[-1]
    assert set(run(FRONT_PAGE)["slowest"]["duration"].to_pylist()) <= set(durations)


def test_the_guide_shows_real_output(folder, capsys):
    guide = (ROOT / "docs/guides/python.md").read_text()
    run("".join(re.findall("```python\n(.*?)```", guide, re.S)))
    shown = "".join(re.findall("```text\n(.*?)```", guide, re.S))
    assert capsys.readouterr().out == shown != ""


def test_a_followed_trace(folder, capsys):
    run(LIVE)
    wanted = json_lines(ROS2, "--event=ros2:callback_start", "--limit=100")
    lines = [f"{it['time']} {it['fields']['callback']}" for it in wanted]
    assert capsys.readouterr().out.splitlines() == lines


def test_a_query_over_many_traces(spark, tmp_path):
    wanted = Counter()
    for name in ("many-threads", "scp_dest", "ros2"):
        shutil.copytree(CORPUS / "ctf/tracecompass/pass" / name, tmp_path / name)
        for event in json_lines(tmp_path / name, "--event=sched_switch"):
            fields = event["fields"]
            if fields["prev_state"] == 0 and fields["prev_tid"] != 0:
                wanted[str(tmp_path / name), fields["prev_comm"]] += 1

    rows = run(QUERY.replace("/data/traces", str(tmp_path)))["preempted"].collect()
    assert {(source, name): count for source, name, count in rows} == wanted
    assert len({source for source, _ in wanted}) == 2
