//! Libraries for C: linked into real programs, which are run here or under an emulator.

mod command;
mod interface;
mod operations;
pub mod platform;
mod results;

use platform::Platform;

/// Each platform gives the JIT's bits, and keeps to Halide's interface.
macro_rules! platforms {
    ($($(#[$attribute:meta])* $name:ident: $platform:expr;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            $(#[$attribute])*
            fn slow_results_are_the_jits() {
                $platform.if_installed().inspect(results::check);
            }

            #[test]
            $(#[$attribute])*
            fn slow_interface_is_halides() {
                $platform.if_installed().inspect(interface::check);
            }
        }
    )*};
}

platforms! {
    native: Platform::native("host");
    portable: Platform::native("host").portable("-std=c99 -pedantic -O1");
    arm64: Platform::qemu("arm-64-linux", "aarch64-linux-gnu", "aarch64");
    wasm: Platform::wasm("wasm-32-wasmrt-wasm_simd128");
    #[ignore = "needs ./test.sh --all-targets"]
    wasm_without_vectors: Platform::wasm("wasm-32-wasmrt");
    #[ignore = "needs ./test.sh --all-targets"]
    arm32: Platform::qemu("arm-32-linux", "arm-linux-gnueabihf", "arm");
    #[ignore = "needs ./test.sh --all-targets"]
    x86_32: Platform::qemu("x86-32-linux-sse41", "i686-linux-gnu", "i386");
    #[ignore = "needs ./test.sh --all-targets"]
    riscv: Platform::qemu("riscv-64-linux", "riscv64-linux-gnu", "riscv64");
    #[ignore = "needs ./test.sh --all-targets"]
    powerpc: Platform::qemu("powerpc-64-linux", "powerpc64le-linux-gnu", "ppc64le");
    #[ignore = "needs ./test.sh --all-targets"]
    windows: Platform::wine("x86-64-windows-avx2");
    #[ignore = "needs ./test.sh --all-targets"]
    portable_on_windows: Platform::wine("x86-64-windows").portable("-O1");
    #[ignore = "needs ./test.sh --all-targets"]
    portable_on_big_endian_pa_risc: Platform::qemu("x86-64-linux", "hppa-linux-gnu", "hppa").portable("-O1 -latomic");
    #[ignore = "needs ./test.sh --all-targets"]
    portable_with_clang: Platform { cc: "clang".into(), ..Platform::native("host") }.portable("-O3 -march=native");
    #[ignore = "needs ./test.sh --all-targets"]
    portable_with_sanitizers: Platform::native("host").portable("-O1 -fsanitize=address,undefined -fno-sanitize-recover=all");
}

/// Not its results too: Debian 12's QEMU stops on an assertion of its own while running those.
#[test]
#[ignore = "needs ./test.sh --all-targets"]
fn slow_interface_is_halides_with_risc_v_vectors() {
    let emulator = "riscv64 -cpu rv64,v=true,vext_spec=v1.0";
    let platform = Platform::qemu("riscv-64-linux-rvv", "riscv64-linux-gnu", emulator);
    platform.if_installed().inspect(interface::check);
}
