#!/usr/bin/env bash
# Builds the extension and links it into python/oxyhalide, for use with PYTHONPATH=python.
# With --release, in that profile.
set -euo pipefail
cd "$(dirname "$0")/.."

case "$*" in
  "") profile=debug; cargo build --workspace --locked ;; # All of it, to share the tests' build.
  --release) profile=release; cargo build --release --locked -p oxyhalide-python ;;
  *) echo "usage: $0 [--release]" >&2; exit 2 ;;
esac
folder=$(cd "${CARGO_TARGET_DIR:-target}/$profile" && pwd)
[[ $(uname) == Darwin ]] && extension=dylib || extension=so
ln -sf "$folder/lib_native.$extension" python/oxyhalide/_native.abi3.so
