#!/usr/bin/env bash
# Prints the major version of CUDA that suits this machine's driver and cards. If neither fits, it says why and fails.
set -euo pipefail

refuse() { echo "run: $*" >&2; exit 1; }

cards=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) || cards=
[[ $cards =~ ^([0-9]+)[0-9.]*,\ [0-9]+\.[0-9] ]] ||
  refuse "nvidia-smi does not tell the card's compute capability; CUDA 12 needs driver 525 or newer"
driver=${BASH_REMATCH[1]}
oldest=$(grep -oE '[0-9]+\.[0-9]$' <<<"$cards" | sort -V | sed -n 1p)

((${oldest/./} >= 50)) || refuse "a card has compute capability $oldest; CUDA 12 needs 5.0, and CUDA 13 needs 7.5"
((driver >= 525)) || refuse "the NVIDIA driver is $driver; CUDA 12 needs 525, and CUDA 13 needs 580"
if ((driver >= 580 && ${oldest/./} >= 75)); then echo 13; else echo 12; fi
