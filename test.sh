#!/usr/bin/env bash
# Runs every test. With --quick, leaves out those that have `slow` in their name or module.
# With --all-targets, also runs libraries for every other processor and system, under emulators.
set -euo pipefail
cd "$(dirname "$0")"

case "$*" in
  "" | --all-targets) skip=() keywords="" ;;
  --quick) skip=(--skip slow) keywords="not slow" ;;
  *) echo "usage: $0 [--quick | --all-targets]" >&2; exit 2 ;;
esac

[[ $* == --quick ]] || cli/tests/install-tools.sh "$@"

# NVIDIA's assembler comes as a Python package.
environment=$(python/environment.sh)
PATH+=:$(echo "$environment"/lib/python3*/site-packages/nvidia/cuda_nvcc/bin)

cargo test --workspace --locked --no-fail-fast -- ${skip[@]+"${skip[@]}"}
python/test.sh -k "$keywords"
[[ $* != --all-targets ]] || cargo test --workspace --locked --tests -- --ignored libraries::
