#!/bin/bash
# Records the fixtures beside this script again. It needs root, g++, gcc-arm-none-eabi, LTTng and babeltrace2.
set -euo pipefail
[ -n "${HAS_OWN_MOUNTS:-}" ] || HAS_OWN_MOUNTS=1 exec unshare --mount --uts bash "$0"
cd "$(dirname "$0")"
rm -rf root lttng
echo tracehost >/proc/sys/kernel/hostname

# `root` stands for the traced system, on which the program is in /opt.
./build.sh root/opt g++ -finstrument-functions
mount --bind root/opt /opt
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
PROFILE=1 ../../../../xtask/lttng/session.sh /opt/app 1 2 "$scratch" | sort >counts.tsv
mv "$scratch"/ust/uid/0/64-bit lttng
rm -r lttng/index
# LTTng pads each packet to the size of a page.
tar czf lttng.tar.gz --owner=0 --group=0 lttng

# One library keeps its debug information, one links to it, and the program's is found by build id.
id=$(readelf -n root/opt/app | sed -n 's/.*Build ID: //p')
mkdir -p "root/debug/.build-id/${id:0:2}"
objcopy --only-keep-debug root/opt/app "root/debug/.build-id/${id:0:2}/${id:2}.debug"
objcopy --strip-all root/opt/app
objcopy --only-keep-debug root/opt/libplugin.so root/opt/libplugin.debug
objcopy --strip-all --add-gnu-debuglink=root/opt/libplugin.debug root/opt/libplugin.so
find root -type f -exec chmod -x {} +
babeltrace2 lttng --clock-gmt --debug-info --debug-info-target-prefix root --debug-info-dir root/debug >babeltrace2.txt
rm -r lttng

# A firmware image for Thumb, whose function addresses are odd.
echo 'int tick(int n) { return n + 1; } int idle(int n) { return 2 * tick(n); }' |
    arm-none-eabi-gcc -xc - -mthumb -mcpu=cortex-m4 -nostdlib -Wl,-e,idle,-Ttext=0x1000,-n -o thumb.elf
chmod -x thumb.elf
