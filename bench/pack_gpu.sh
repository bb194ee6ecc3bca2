#!/usr/bin/env bash
# Packs the GPU suite, the benchmarks and libLLVM into target/gpu-pack.tar.xz, for an x86-64 Linux
# host that has a driver and Python with NumPy, but no Rust. With --debug, uses the tests' build.
set -euo pipefail
cd "$(dirname "$0")/.."
folder=release options=(--release -p oxyhalide{,-cli,-fuzz,-python})
[[ $* != --debug ]] || folder=debug options=(--workspace)
target=${CARGO_TARGET_DIR:-target} sysroot=$(rustc --print sysroot)
pack=$target/gpu-pack

suite=$(cargo build --locked "${options[@]}" --lib --bins --test it --message-format json |
  sed -n 's|.*crates/oxyhalide/Cargo.toml.*"executable":"\([^"]*\)".*|\1|p')

# GNU strip corrupts Rust's libLLVM.
strip() { LD_LIBRARY_PATH=$sysroot/lib "$sysroot"/lib/rustlib/*/bin/rust-objcopy --strip-all "$@"; }
rm -rf "$pack" && mkdir -p "$pack"
git ls-files bench python/oxyhalide | xargs cp --parents --target-directory "$pack"
strip "$sysroot"/lib/libLLVM.so.* "$pack/libLLVM.so"
strip "$suite" "$pack/suite"
strip "$target/$folder/oxy" "$pack/oxy"
strip "$target/$folder/oxy-fuzz" "$pack/oxy-fuzz"
strip "$target/$folder/lib_native.so" "$pack/python/oxyhalide/_native.abi3.so"
cp bench/run_gpu_pack.sh "$pack/run"

tar --create --directory "$target" gpu-pack | xz -6 >"$pack.tar.xz"
bytes=$(wc -c <"$pack.tar.xz")
echo "$pack.tar.xz has $((bytes >> 20)) MiB; there, run: tar xf gpu-pack.tar.xz && gpu-pack/run"
((bytes < 64 << 20))
