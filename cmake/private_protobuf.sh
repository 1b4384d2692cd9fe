#!/usr/bin/env bash
# private_protobuf.sh PLUGIN LIBONNX LIBPROTOBUF: makes the plugin use copies of the two libraries, with names of their own.
#
# Protobuf ends the process if two libraries register the same schema with it. conda's Python package onnx has its own copy
# of ONNX's schema, so without this it could not be imported beside archcast. $NM and $PATCHELF name the tools.
set -euo pipefail
plugin=$1 onnx=$2 protobuf=$3
folder=$(dirname "$plugin")
declare -A copies=([$onnx]=libarchcast_private_onnx.so [$protobuf]=libarchcast_private_protobuf.so)

renames=$plugin.renames
"$NM" --dynamic --defined-only --format=just-symbols "$onnx" "$protobuf" | grep -E '^\w*(onnx|protobuf)\w*$' | sort -u |
  sed 's/.*/& archcast_&/' >"$renames"

files=("$plugin")
for library in "${!copies[@]}"; do
  files+=("$folder/${copies[$library]}")
  install -m 755 "$library" "${files[-1]}"
  "$PATCHELF" --set-soname "${copies[$library]}" "${files[-1]}"
  "$PATCHELF" --force-rpath --set-rpath "\$ORIGIN:$(dirname "$library")" "${files[-1]}"
done
for file in "${files[@]}"; do
  "$PATCHELF" --rename-dynamic-symbols "$renames" "$file"
  for library in "${!copies[@]}"; do
    "$PATCHELF" --replace-needed "$("$PATCHELF" --print-soname "$library")" "${copies[$library]}" "$file"
  done
done
