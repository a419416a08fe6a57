#!/bin/bash
# `daemons.sh FOLDER` runs LTTng's session daemon, and a relay that writes to the folder, until its
# standard input ends. They are in namespaces of their own, on loopback, so that they meet no others.
# It prints the relay's process id when they are ready; `nsenter` with that id joins them.
# It needs root, iproute2 and lttng-tools.
set -euo pipefail
[ -n "${IS_UNSHARED:-}" ] || IS_UNSHARED=1 exec unshare --uts --mount --net --ipc bash "$0" "$@"

echo tracehost >/proc/sys/kernel/hostname
ip link set lo up
mount -t tmpfs none /var/run
mount -t tmpfs none /dev/shm
export LTTNG_HOME=/var/run
lttng-sessiond --no-kernel --quiet >&2 &
sessiond=$!
lttng-relayd -C tcp://127.0.0.1:5342 -D tcp://127.0.0.1:5343 -L tcp://127.0.0.1:5344 -o "$1" >&2 &
relayd=$!
trap 'kill "$sessiond"; wait "$sessiond" || true; kill "$relayd" 2>/dev/null || true; wait' EXIT
is_ready() { lttng --no-sessiond --quiet list && [ -n "$(ss -Hltn 'sport = 5344')" ]; }
for _ in $(seq 300); do is_ready 2>/dev/null && break; sleep 0.1; done
is_ready
echo "$relayd"
cat >/dev/null
