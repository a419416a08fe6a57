"""`tracewire.open`."""

import operator
import os
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, Literal

from . import _arguments as arguments
from . import _native
from ._arguments import Length, Path, Paths, Texts, Time
from ._errors import InputError, UsageError, make_error
from ._trace import Trace


def open(
    path: Paths,
    *more_paths: Path,
    event: Texts | None = None,
    where: Texts | None = None,
    begin: Time | None = None,
    end: Time | None = None,
    limit: int | None = None,
    shard: str | None = None,
    clock_gmt: bool = False,
    jobs: int | None = None,
    format: Literal["ctf", "fxt", "xray", "apitrace"] | None = None,
    offset: Mapping[Any, Length] | None = None,
    limits: Mapping[str, int] | None = None,
    binary: Paths | Mapping[Any, Paths] | None = None,
    debug_info: bool = False,
    debug_info_dir: Path | None = None,
    debug_info_target_prefix: Path | None = None,
    debug_info_full_path: bool = False,
    metadata: Path | None = None,
    key_file: Path | None = None,
    clock_offset: int = 0,
    clock_offset_ns: int = 0,
    resync: bool = False,
    ring: bool = False,
    stream_intersection: bool = False,
    infer_threads: bool = False,
    fxt_2018: bool = False,
    calls: Texts | None = None,
    frames: Texts | None = None,
    follow: bool = False,
    follow_delay: str | timedelta | None = None,
    from_start: bool = False,
    timeout: str | timedelta | None = None,
) -> Trace:
    """Opens traces of any formats. The keywords are the options of the `tracewire` command.

    Args:
        path: A file, a folder or an archive; a list of those; `-` for standard input; or the
            `net://` URL of an LTTng live session.
        event: Keeps the events whose name matches one of these globs.
        where: Keeps the events that pass all of these filters, such as `fd == 3`.
        begin: Leaves out earlier events. An `int` is nanoseconds, as in the column `time`, and a
            `timedelta` counts from the first event. Text is `SECONDS.NANOS`,
            `[DATE ]HH:MM:SS.NANOS` or `+1.5s`. It may also be a `datetime`.
        end: Leaves out later events.
        limit: Ends each reading after so many events. `table` and `batches` count only the events
            of their name.
        shard: Takes share `I/N` of the events.
        clock_gmt: Takes times of day that have no zone for UTC, and not for local time.
        jobs: How many threads decode. The default is one for each core.
        format: Reads the inputs as this format, whatever they look like.
        offset: For some of the paths, what to add to their times, such as `-1.5s`.
        limits: Changes limits on the input, by the names that their refusals give.
        binary: The programs, libraries or firmware images that name the traced functions. A
            dictionary gives them for each input.
        debug_info: CTF: gives each event the binary, function and line of its context `ip`. The
            next three imply it.
        debug_info_dir: CTF: where separate debug files are. The default is `/usr/lib/debug`.
        debug_info_target_prefix: CTF: the folder that stands for the root of the traced system.
        debug_info_full_path: CTF: gives the whole paths of binaries and sources.
        metadata: CTF: the metadata of bare stream files, or of a pipe.
        key_file: CTF 1.6: the file with the AES key of encrypted packets, in hexadecimal.
        clock_offset: CTF: adds so many seconds to every time.
        clock_offset_ns: CTF: adds so many nanoseconds to every time.
        resync: CTF: in a stream without packets, guesses where the events go on after damage.
        ring: CTF: each stream file is a raw dump of a ring of packets.
        stream_intersection: CTF: keeps the time during which all streams of a trace were active.
        infer_threads: CTF: gives a kernel's events the `pid`, `tid` and `procname` of their thread.
        fxt_2018: FXT: reads async and flow events as the 2018 specification numbers them.
        calls: apitrace: keeps these calls, such as `0-99,500-/draw`.
        frames: apitrace: keeps these frames, counted from 0.
        follow: Keeps reading folders of CTF, or one FXT file, while they are written. It waits for
            a path or a live session that is not there yet.
        follow_delay: CTF: holds followed events back for so long, such as `250ms`, to put them in
            time order. The default is one second.
        from_start: Reads a live session from its start, and not from now on.
        timeout: Gives up on a relay that is silent for so long. The default is ten seconds.

    Raises:
        InputError: A path does not exist, or none holds a trace that can be read.
        UsageError: An argument is wrong.
    """
    paths = arguments.paths(path) + arguments.paths(more_paths)
    if not paths:
        raise UsageError("there is no path to open")
    if shard is not None and limit is not None:
        raise UsageError("a shard cannot have a limit, which counts the events of all shards")
    choice = {
        "event": arguments.texts(event),
        "where": arguments.texts(where),
        "begin": arguments.time_bound(begin),
        "end": arguments.time_bound(end),
        "limit": arguments.count("limit", limit),
        "shard": shard,
        "clock_gmt": clock_gmt,
        "jobs": arguments.count("jobs", jobs, least=1),
        "partition": None,
    }
    options = {
        "format": format,
        "offset": [(arguments.path(it), arguments.length(by)) for it, by in (offset or {}).items()],
        "limits": [(name, arguments.count(name, it)) for name, it in (limits or {}).items()],
        "binary": arguments.binaries(binary),
        "debug_info": debug_info,
        "debug_info_dir": arguments.optional_path(debug_info_dir),
        "debug_info_target_prefix": arguments.optional_path(debug_info_target_prefix),
        "debug_info_full_path": debug_info_full_path,
        "metadata": arguments.optional_path(metadata),
        "key_file": arguments.optional_path(key_file),
        # NumPy's integers would overflow.
        "clock_offset_ns": operator.index(clock_offset) * arguments.NANOS_PER_SECOND
        + operator.index(clock_offset_ns),
        "resync": resync,
        "ring": ring,
        "stream_intersection": stream_intersection,
        "infer_threads": infer_threads,
        "fxt_2018": fxt_2018,
        "calls": arguments.texts(calls),
        "frames": arguments.texts(frames),
        "follow": follow,
        "follow_delay": arguments.wait("follow_delay", follow_delay),
        "from_start": from_start,
        "timeout": arguments.wait("timeout", timeout),
    }
    try:
        return Trace(_native.Traces(paths, options, choice), paths, choice)
    except InputError as error:
        files = [it for it in paths if it != "-" and "://" not in it]
        if error.path in files and not os.path.exists(error.path):
            raise make_error("PathNotFoundError", str(error), error.path, None) from None
        raise
