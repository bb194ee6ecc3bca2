//! What both the build script and the tests compile.

use oxyhalide::prelude::*;

/// Has threads, heap memory, fused multiply-adds and, before SSE4.1, calls of the C library.
pub fn waves(target: &Target) -> (Func, ImageParam, Param) {
    let [x, y] = vars(["x", "y"]);
    let (src, gain) = (ImageParam::new("src", Type::F32, 2), Param::new("gain", Type::F32));
    let wave = func("wave", (x, y), sin(src.at((x, y))) * &gain + floor(src.at((x, y))));
    let out = func("out", (x, y), wave.at((x, y)) * 0.3 + round(wave.at((x + 1, y))));
    if target.gpu().is_some() {
        let [bx, tx] = vars(["bx", "tx"]);
        out.gpu_tile(x, bx, tx, 16).gpu_blocks(y);
        wave.compute_at(&out, bx).gpu_threads(x);
        return (out, src, gain);
    }
    let lanes = target.natural_vector_size(Type::F32);
    out.vectorize_by(x, lanes).parallel(y);
    wave.compute_at(&out, y).store_in(MemoryType::Heap).vectorize_by(x, lanes);
    (out, src, gain)
}
