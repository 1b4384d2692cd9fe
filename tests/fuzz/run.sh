#!/usr/bin/env bash
# run.sh BUILD [SECONDS] [TARGET]...: fuzzes each target for that long, one on each core. What it learns stays in BUILD.
set -euo pipefail
build=$1 seconds=${2:-600} seeds=$(dirname "$0")/corpus
targets=("${@:3}")
[[ ${#targets[@]} != 0 ]] || mapfile -t targets < <(ls "$seeds")
[[ ! -d /dev/shm ]] || export TMPDIR=/dev/shm

fuzz() {
  local work=$build/fuzzing/$1
  mkdir -p "$work/corpus"
  if ARCHCAST_FUZZ_TARGET=$1 "$build/fuzz" -max_total_time="$seconds" -max_len=4096 -timeout=10 -malloc_limit_mb=400 \
    -close_fd_mask=2 -artifact_prefix="$work/" "$work/corpus" "$seeds/$1" >"$work/log" 2>&1; then
    echo "$1: $(tail -n 1 "$work/log")"
  else
    tail -n 40 "$work/log"
    echo "$1 failed. Once it is fixed, copy the input from $work to $seeds/$1/found-NAME"
    return 1
  fi
}
export -f fuzz
export build seconds seeds
# shellcheck disable=SC2016
printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$1"' _
