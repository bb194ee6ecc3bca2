//! The pipeline that `version-1.oxy` holds. It uses every step of that version.

use oxyhalide::TailStrategy::*;
use oxyhalide::*;

pub fn triple() -> ExternFn {
    ExternFn::new("triple", |n: i32| n.wrapping_mul(3))
}

fn operations(n: Expr) -> Expr {
    let (real, byte) = (f32(&n) / 300, u8(&n));
    let unary: [fn(Expr) -> Expr; 28] = [
        exp,
        log,
        sin,
        cos,
        tan,
        asin,
        acos,
        atan,
        sinh,
        cosh,
        tanh,
        asinh,
        acosh,
        atanh,
        erf,
        fast_exp,
        fast_log,
        fast_sin,
        fast_cos,
        fast_inverse,
        fast_inverse_sqrt,
        sqrt,
        floor,
        ceil,
        round,
        trunc,
        abs,
        strict_float,
    ];
    let binary: [fn(Expr, Expr) -> Expr; 4] = [pow, fast_pow, atan2, hypot];
    let floats = (unary.map(|op| op(real.clone())).into_iter())
        .chain(binary.map(|op| op(real.clone(), 0.7.into())))
        .chain([
            -&real,
            fma(&real, &real, 2),
            f32(f16(&real) * 3),
            f32(bf16(&real)),
            f32(f64(&real)),
        ]);
    let integers = [
        popcount(&n) - count_leading_zeros(&n) + count_trailing_zeros(&n),
        (!&n & 77 | 5) ^ (&n << 3) ^ (&n >> 1),
        &n % 7 + &n / 3,
        i32(saturating_add(&byte, 200)) * i32(saturating_sub(&byte, 9)),
        i32(i8(&n)) + i32(i16(&n)) + i32(u16(&n)) + i32(i64(&n) * 5) + i32(u64(&n)),
        select(eq(&n, 4) | ne(&n, 5) & lt(&n, 90) & le(&n, 70), max(likely(&n), 9), min(&n, 3)),
        reinterpret(Type::I32, f32(&n)),
        i32(reinterpret(Type::U64, Param::with_value("handle", Handle(7)))),
        triple().call(&n),
        require(ge(&n, 0), &n, "{} is {{negative}}", &n),
        print_when(lt(&n, 0), "saw {}", &n),
    ];
    let terms = floats.map(|value| u32(i32(value * 1000))).chain(integers.map(u32));
    terms.reduce(|hash, term| hash * 31 + term).unwrap()
}

pub fn everything() -> Pipeline {
    let [x, y, xo, yo, xi, yi, t, u] = vars(["x", "y", "xo", "yo", "xi", "yi", "t", "u"]);
    let src = ImageParam::new("src", Type::U8, 2);
    src.dim(0).set_min(0).set_any_stride().set_estimate(0, 640);
    let gain = Param::with_value("gain", 3);
    gain.set_range(0, src.width() * 10).set_estimate(2);
    let table = Buffer::from_fn([4, 2], |[x, y]| (x * 1000 - y) as i16).unwrap();
    let table = ImageParam::embed("table", table.with_mins([-1, 5]).unwrap());

    let edged = boundary::repeat_edge(&src);
    let mixed = func("mixed", (x, y), operations(i32(edged.at((x, y)))));
    let lookup = func("lookup", x, memoize_tag(i32(table.at((x % 4 - 1, 6))) * &gain, &gain));
    let [left, right] = [-1, 1].map(|d| func("side", (x, y), mixed.at((x + d, y + d))));
    let pair = func("pair", (x, y), (left.at((x, y)), right.at((x, y)) + u32(lookup.at(x))));
    let [a, b] = pair.unpack((x, y));
    let out = func("out", (x, y), a ^ b);
    out.output_buffer().dim(1).set_extent(src.height()).dim(0).set_stride(1);

    let r = RDom::new("r", src.region());
    let total = Func::new("total");
    let partial =
        total.add_assign((), i32(src.at((r.x(), r.y())))).split(r.x(), xo, xi, 4).rfactor(xi, u);
    partial.compute_root().update(0).vectorize(u);
    let counts = func("counts", x, 0);
    counts.add_assign(i32(src.at((r.x(), r.y()))) % 4, 1).atomic().parallel(r.y());
    let s = RDom::new("s", [(0, 9)]);
    let fresh = Var::fresh();
    let stats = func("stats", fresh, undef(Type::I32));
    stats.assign(fresh, counts.at(fresh) + total.at(()));
    s.only_if(ne(s.x(), 2)).stop_when(gt(stats.at(fresh) % 100, 90));
    stats.add_assign(fresh, s.x()).rename(s.x(), t).unroll(t);

    out.tile_with((x, y), (xo, yo), (xi, yi), (8, 4), (GuardWithIf, ShiftInwards)).fuse(xo, yo, t);
    out.specialize(gt(&gain, 2)).parallel(t).vectorize_by(xi, 4).partition(yi, Partition::Never);
    out.specialize(le(&gain, 2)).partition(xi, Partition::Always);
    out.specialize_fail("no {case} fits");
    pair.compute_at(&out, yi).store_at(&out, t).fold_storage(y, 2).store_in(MemoryType::Stack);
    pair.in_(&out).compute_at(&out, yi).reorder_storage((y, x)).bound_storage(y, 1);
    left.compute_root().async_().align_storage(x, 16);
    right.compute_root().compute_with(&left, y);
    mixed.compute_root().align_bounds(x, 4, 1).align_extent(y, 2).prefetch(&src, y, y, 2);
    lookup.compute_root().memoize().split_with(x, x, xi, 2, RoundUp).store_in(MemoryType::Heap);
    counts.compute_at(&stats, Var::outermost()).bound(x, 0, 4).compute_root();
    total
        .compute_at_level(&LoopLevel::of_stage(&stats.update(0), fresh))
        .hoist_storage(&stats, Var::outermost());
    stats.bound_extent(fresh, 4).set_estimate(fresh, 0, 4);

    let pipeline = Pipeline::new([&out, &stats]);
    pipeline.add_requirement(ne(&gain, 13), "{} is unlucky", &gain);
    pipeline
}
