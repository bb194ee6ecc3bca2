//! Pipelines that use what the bundled ones do not: every operation on every type, at its edges.

use super::results::Case;
use oxyhalide::prelude::*;

const INTEGERS: [Type; 8] =
    [Type::I8, Type::U8, Type::I16, Type::U16, Type::I32, Type::U32, Type::I64, Type::U64];

pub fn cases() -> [Case; 3] {
    [case("integers", integers), case("floats", floats), updates()]
}

/// A hash, at each point, of all that `results` makes from two random words.
fn case(name: &'static str, results: fn([Expr; 2]) -> Vec<Vec<Expr>>) -> Case {
    let (x, src) = (Var::new("x"), ImageParam::new("src", Type::U64, 2));
    let mix =
        |values: Vec<Expr>| values.into_iter().map(u64).reduce(|a, b| a * 1_000_003 + b).unwrap();
    let part = |values| {
        let part = func("part", x, mix(values));
        part.compute_root().vectorize_by(x, 8);
        part.at(x)
    };
    let parts = results([0, 1].map(|y| src.at((x, y)))).into_iter().map(part).collect();
    let pipeline = Pipeline::new(func("out", x, mix(parts)));
    Case { name, pipeline, inputs: vec![src], calls: vec![vec![vec![2001, 2], vec![2001]]] }
}

fn integers(words: [Expr; 2]) -> Vec<Vec<Expr>> {
    let of_type = |ty: Type| {
        let [a, b] = words.clone().map(|word| {
            let (small, any) =
                (cast(ty, i8(&word >> 40) / 16), cast(ty, &word >> (64 - ty.bits() as i32)));
            mux(i32(&word >> 30) & 3, [Expr::least(ty), Expr::greatest(ty), small, any])
        });
        let pairs: [fn(Expr, Expr) -> Expr; 16] = [
            |a, b| a + b,
            |a, b| a - b,
            |a, b| a * b,
            |a, b| a / b,
            |a, b| a % b,
            |a, b| a << b,
            |a, b| a >> b,
            |a, b| !a ^ b,
            |a, _| a / 7,
            |a, _| a % 7,
            min,
            max,
            absd,
            lt,
            saturating_add,
            saturating_sub,
        ];
        let singles: [fn(Expr) -> Expr; 7] = [
            abs,
            popcount,
            count_leading_zeros,
            count_trailing_zeros,
            |a| cast(Type::Bool, a),
            |a| reinterpret(Type::U32, f32(a)),
            |a| reinterpret(Type::U64, f64(a)),
        ];
        let singles = singles.map(|op| op(a.clone()));
        pairs.map(|op| op(a.clone(), b.clone())).into_iter().chain(singles).collect()
    };
    INTEGERS.map(of_type).into()
}

/// Subnormals are left out, since 32-bit Arm flushes them.
fn floats(words: [Expr; 2]) -> Vec<Vec<Expr>> {
    let edges = [
        0.0,
        -0.0,
        0.5,
        -1.5,
        2.5,
        255.5,
        -128.5,
        65536.0,
        2147483648.0,
        -2147483904.0,
        4294967296.0,
        9.3e18,
        -1e19,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];
    let edges = ImageParam::embed("edges", Buffer::from_vec(edges.to_vec(), [16]).unwrap());
    let of_type = |(ty, bits): (Type, Type)| {
        let [a, b] = words.clone().map(|word| {
            let (edge, any) = (edges.at(i32(&word >> 40) & 15), f64(i32(&word >> 32)) / 65536.0f64);
            cast(ty, select(eq(&word >> 30 & 1, 0), edge, any))
        });
        let pairs: [fn(Expr, Expr) -> Expr; 14] = [
            |a, b| a + b,
            |a, b| a / b,
            |a, b| &a * &b - a,
            min,
            max,
            |a, _| -a,
            |a, _| abs(a),
            |a, _| sqrt(a),
            |a, _| floor(a),
            |a, _| ceil(a),
            |a, _| round(a),
            |a, _| trunc(a),
            |a, _| log(a),
            |a, b| min(a, f32::INFINITY) - b * -0.0f32,
        ];
        let exact = |value: Expr| select(is_nan(&value), cast(bits, 1), reinterpret(bits, value));
        let results = pairs.map(|op| exact(op(a.clone(), b.clone())));
        let casts = INTEGERS.map(|to| cast(to, &a));
        results
            .into_iter()
            .chain(casts)
            .chain([le(&a, &b), ne(&a, &b), cast(Type::Bool, &a)])
            .collect()
    };
    [(Type::F32, Type::U32), (Type::F64, Type::U64)].map(of_type).into()
}

/// Atomic updates, a tuple, and nested parallel loops with a frame of many pages.
fn updates() -> Case {
    let [x, y, xo, xi] = vars(["x", "y", "xo", "xi"]);
    let src = ImageParam::new("src", Type::U8, 2);
    let (r, counts, total) =
        (RDom::new("r", src.region()), Func::new("counts"), Func::new("total"));
    let sample = src.at((r.x(), r.y()));
    counts.add_assign(i32(&sample), 1).atomic().parallel(r.y());
    total.add_assign((), f32(&sample)).atomic().parallel(r.y());
    let ramp = func("ramp", (x, y), x * y + counts.at(x % 256));
    let far = ramp.at((i32(src.at((x, y))) * 100, y));
    let out = func("out", (x, y), (far, total.at(()) + f32(x)));
    out.split(x, xo, xi, 32).parallel(xo).parallel(y);
    ramp.compute_at(&out, xo);
    counts.compute_root();
    total.compute_root();
    let calls = vec![vec![vec![70, 9]; 3]];
    Case { name: "updates", pipeline: Pipeline::new(out), inputs: vec![src], calls }
}
