#!/usr/bin/env bash
# Builds the extension and links it into python/oxyhalide, for use with PYTHONPATH=python.
# Arguments, such as --release, go to `cargo build`.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --locked -p oxyhalide-python "$@"
[[ " $* " == *" --release "* ]] && profile=release || profile=debug
[[ $(uname) == Darwin ]] && extension=dylib || extension=so
folder=$(cd "${CARGO_TARGET_DIR:-target}/$profile" && pwd)
ln -sf "$folder/lib_native.$extension" python/oxyhalide/_native.abi3.so
