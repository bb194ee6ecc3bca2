//! The two libraries that `interface.c` calls, rightly and wrongly.

use super::Platform;
use oxyhalide::prelude::*;

/// `out(x, y) = (src(x, y) + src(x + 1, y)) * gain`.
fn pairs(target: &Target) -> Library {
    let [x, y] = vars(["x", "y"]);
    let (src, gain) = (ImageParam::new("src", Type::F32, 2), Param::with_value("gain", 2.0f32));
    gain.set_range(0.5f32, 10.0f32).set_estimate(3.0f32);
    src.set_estimates([(0, 640), (-1, 480)]);
    let sums = func("sums", (x, y), src.at((x, y)) + src.at((x + 1, y)));
    let out = func("out", (x, y), sums.at((x, y)) * &gain);
    sums.compute_root().parallel(y);
    out.vectorize_by(x, 8).parallel(y);
    Library::new("pairs", &Pipeline::new(out), (&src, &gain), target).unwrap()
}

/// Takes a scalar of each kind, and prints, requires and calls the program.
fn talks(target: &Target) -> Library {
    let x = Var::new("x");
    let types = [Type::Bool, Type::I8, Type::U16, Type::I64, Type::F16, Type::F64, Type::Handle];
    let params = types.map(|ty| Param::new("a \"name\"; */ \\\n??/ é %s", ty));
    let (table, unused) = (ImageParam::new("table", Type::I32, 1), Param::new("int", Type::I32));
    table.dim(0).set_bounds(0, 10);
    let refuse = || Err("only the program has this".into());
    let stage = ExternStage::new(move |_| refuse())
        .scalar(&params[1])
        .input(&table, |asked| asked.to_vec());
    let staged = Func::new("shift_up");
    staged.define_extern(x, &[Type::I32], stage);
    let scale =
        ExternFn::untyped("scale_by", &[Type::I32, Type::I8, Type::F64], Type::I16, |_| Ok(0));
    let text = "\"100%\" {} {} {} {} {} {} {:.6} {} \\n??/";
    let shown = [0, 1, 2, 3, 4, 5, 5, 6].map(|index| Expr::from(&params[index]));
    let scaled = scale.call((staged.at(x), &params[1], &params[5]));
    let checked =
        require(lt(table.at(x), 100), scaled, "the table holds {} at {}", (table.at(x), x));
    let out = func("out", x, (checked, print_when(eq(x, 2), text, shown)));
    let inputs = [Argument::from(&table)]
        .into_iter()
        .chain(params.iter().chain([&unused]).map(Argument::from));
    let target = format!("{target}-user_context").parse().unwrap();
    Library::new("talks", &Pipeline::new(out), inputs.collect::<Vec<_>>(), &target).unwrap()
}

pub fn check(platform: &Platform) {
    let folder = tempfile::tempdir().unwrap();
    for library in [pairs, talks].map(|make| make(&platform.target())) {
        library.write(&folder, &[FileKind::Header, platform.kind]).unwrap();
    }
    platform.link(folder.path(), "interface.c", &["pairs", "talks"]);
    // Emulators start threads of their own, which a forked child then lacks.
    let may_fork = if platform.runner.is_empty() { "fork" } else { "" };
    assert_eq!(platform.run(folder.path(), may_fork), "passed\n");
}
