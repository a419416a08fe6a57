#!/bin/bash
# `session.sh PROGRAM THREADS COUNT FOLDER` runs the program under an LTTng session that writes to
# the folder and loses nothing. The daemon is in namespaces of its own, so that it meets no other.
# With PROFILE=1, it records the program's function calls and mappings in place of `bench:request`.
# It needs root, lttng-tools and liblttng-ust-dev.
set -euo pipefail
[ -n "${IS_UNSHARED:-}" ] || IS_UNSHARED=1 exec unshare --mount --net --ipc bash "$0" "$@"
program=$1 threads=$2 count=$3 folder=$4

mount -t tmpfs none /var/run
mount -t tmpfs none /dev/shm
export LTTNG_HOME=/var/run
lttng-sessiond --no-kernel --quiet >&2 &
daemon=$!
trap 'kill "$daemon"; wait "$daemon" || true' EXIT
control() { lttng --no-sessiond --quiet "$@" >&2; }
for _ in $(seq 100); do control list 2>/dev/null && break; sleep 0.1; done

control create bench --output="$folder"
control enable-channel --userspace --subbuf-size=4M --num-subbuf=8 --blocking-timeout=inf channel
if [ -n "${PROFILE:-}" ]; then
    control enable-event --userspace --channel=channel --all
    control add-context --userspace --channel=channel --type=vpid --type=vtid --type=ip
    preload=liblttng-ust-cyg-profile.so:liblttng-ust-dl.so
else
    control enable-event --userspace --channel=channel bench:request
fi
control start
LD_PRELOAD=${preload:-} LTTNG_UST_ALLOW_BLOCKING=1 LTTNG_UST_REGISTER_TIMEOUT=-1 "$program" "$threads" "$count"
control destroy
