#!/usr/bin/env bash
# tidy.sh BUILD PREFIX STAMPS: runs clang-tidy on every source of a build made with the GCC in PREFIX.
# A source that passed is not checked again until it, a header that it includes, or the settings change.
set -euo pipefail
build=$1 prefix=$2 stamps=$3
work=$build/tidy
mkdir -p "$work" "$stamps"

# Clang cannot read GCC's precompiled header.
sed -E 's/ -Winvalid-pch| -fpch-preprocess| -fopenmp| -Werror| -include [^ ]*cmake_pch\.hxx//g' \
  "$build/compile_commands.json" >"$work/compile_commands.json"

check() {
  local source=$1 headers stamp output
  mapfile -t headers < <("$prefix/bin/$(uname -m)-conda-linux-gnu-g++" -std=c++20 -MM -MG -nostdinc -Isrc -Iinclude -Itests "$source" |
    grep -oE '(src|include|tests)/[^ ]+\.hpp' | sort -u)
  stamp=$stamps/$({ clang-tidy --version; basename "$prefix"; cat .clang-tidy "$source" "${headers[@]}"; } | sha256sum | cut -c1-32)
  [[ ! -e $stamp ]] || return 0
  if ! output=$(clang-tidy --quiet -p "$work" --extra-arg="--gcc-toolchain=$prefix" \
    --extra-arg="--sysroot=$(echo "$prefix"/*-conda-linux-gnu/sysroot)" "$source" 2>&1); then
    echo "$output"
    return 1
  fi
  echo "clang-tidy: $source"
  touch "$stamp"
}
export -f check
export work prefix stamps
# shellcheck disable=SC2016
find src examples tests experiments -name '*.cpp' -print0 | sort -z | xargs -0 -n 1 -P "$(nproc)" bash -c 'check "$1"' _
