//! Draws the tutorial's pictures into a folder:
//! `cargo run -p oxyhalide-animate --example tutorial -- docs/pictures`.

use oxyhalide::prelude::*;
use oxyhalide_animate::animate;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder for the pictures")?);
    std::fs::create_dir_all(&folder)?;
    let draw =
        |name: &str, output: &Func, size: [i32; 2]| -> Result<(), Box<dyn std::error::Error>> {
            let gif = animate(&Pipeline::new(output), &Target::host(), |mut call| {
                call.realize_all(size)
            })?;
            Ok(std::fs::write(folder.join(name).with_extension("gif"), gif)?)
        };
    let [x, y, xo, yo, xi, yi, tile] = vars(["x", "y", "xo", "yo", "xi", "yi", "tile"]);

    let gradient = || func("gradient", (x, y), x + y);
    draw("rows", &gradient(), [12, 8])?;
    draw("tiles", gradient().tile((x, y), (xo, yo), (xi, yi), (4, 4)), [12, 8])?;
    let fast = gradient();
    fast.tile((x, y), (xo, yo), (xi, yi), (8, 4)).fuse(xo, yo, tile);
    draw("vectors-and-threads", fast.parallel(tile).vectorize_by(xi, 4), [24, 16])?;

    let blur = |name, size: [i32; 2], schedule: &dyn Fn(&Func, &Func)| {
        let src = ImageParam::new("src", Type::U16, 2);
        src.set(Buffer::<u16>::new(size.map(|side| side + 2))?)?;
        let row =
            func("row", (x, y), (src.at((x, y)) + src.at((x + 1, y)) + src.at((x + 2, y))) / 3);
        let out =
            func("out", (x, y), (row.at((x, y)) + row.at((x, y + 1)) + row.at((x, y + 2))) / 3);
        schedule(&row, &out);
        draw(name, &out, size)
    };
    blur("compute-root", [8, 6], &|row, _| _ = row.compute_root())?;
    blur("compute-at", [8, 6], &|row, out| _ = row.compute_at(out, y))?;
    blur("sliding-window", [8, 6], &|row, out| _ = row.store_root().compute_at(out, y))?;
    blur("strips", [16, 16], &|row, out| {
        out.split(y, yo, yi, 4).parallel(yo).vectorize_by(x, 4);
        row.store_at(out, yo).compute_at(out, yi).vectorize_by(x, 4);
    })
}
