#!/bin/bash
# `build.sh FOLDER COMPILER [FLAG]...` builds the program and its two libraries in the folder.
set -euo pipefail
mkdir -p "$1"
folder=$(realpath "$1")
compiler=$2
shift 2
cd "$(dirname "$0")"
compile=("$compiler" -O1 -g -Wno-attributes -fno-omit-frame-pointer -ffile-prefix-map="$PWD"=/src -L "$folder")
compile+=('-Wl,-rpath,$ORIGIN,--disable-new-dtags,--build-id,-z,noseparate-code' "$@")
"${compile[@]}" -shared -fPIC geometry.cpp -o "$folder/libgeometry.so"
"${compile[@]}" -shared -fPIC plugin.cpp -o "$folder/libplugin.so" -lgeometry
"${compile[@]}" -rdynamic -pthread app.cpp -o "$folder/app" -lgeometry
