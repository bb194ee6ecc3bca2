#!/usr/bin/env bash
# Runs every test. With --quick, leaves out those that have `slow` in their name or module.
set -euo pipefail
cd "$(dirname "$0")"

case "$*" in
  "") skip=() ;;
  --quick) skip=(--skip slow) ;;
  *) echo "usage: $0 [--quick]" >&2; exit 2 ;;
esac

cargo test --workspace --locked --no-fail-fast -- ${skip[@]+"${skip[@]}"}
