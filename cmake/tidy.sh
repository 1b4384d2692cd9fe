#!/usr/bin/env bash
# tidy.sh BUILD PREFIX STAMPS: runs clang-tidy on every C++ source of a build made with the GCC in PREFIX, in the build's
# batches. A batch that passed is not checked again until a file that it includes, or the settings, change.
set -euo pipefail
build=$1 prefix=$2 stamps=$3
work=$build/tidy
mkdir -p "$work" "$stamps"

# Clang cannot read GCC's precompiled header.
sed -E 's/ -Winvalid-pch| -fpch-preprocess| -fopenmp| -Werror| -Wno-subobject-linkage| -include [^ ]*cmake_pch\.hxx//g' \
  "$build/compile_commands.json" >"$work/compile_commands.json"

check() {
  local source=$1 files stamp output
  mapfile -t files < <("$prefix/bin/$(uname -m)-conda-linux-gnu-g++" -std=c++20 -M -MG -nostdinc -Isrc -Iinclude -Itests "$source" |
    sed -e "s|$build/[^ ]*||g" -e "s|$PWD/||g" | grep -oE '\b(src|include|examples|tests|experiments)/[^ ]+\.[ch]pp' | sort -u)
  stamp=$stamps/$({ clang-tidy --version; basename "$prefix"; cat .clang-tidy "${files[@]}"; } | sha256sum | cut -c1-32)
  [[ ! -e $stamp ]] || return 0
  if ! output=$(clang-tidy --quiet -p "$work" --config-file=.clang-tidy --extra-arg="--gcc-toolchain=$prefix" \
    --extra-arg="--sysroot=$(echo "$prefix"/*-conda-linux-gnu/sysroot)" "$source" 2>&1); then
    echo "$output"
    return 1
  fi
  echo "clang-tidy: ${source#"$PWD"/}"
  touch "$stamp"
}
export -f check
export build work prefix stamps
# shellcheck disable=SC2016
sed -nE 's/^ *"file": "(.*\.c(pp|xx))",?$/\1/p' "$build/compile_commands.json" | grep -v 'nanobind\|archcast_pch\|/pch\.cpp' |
  xargs -d '\n' -n 1 -P "$(nproc)" bash -c 'check "$1"' _
