//! Decodes animations, and counts the cells of each colour in each frame.

use oxyhalide::prelude::*;
use oxyhalide_animate::{Error, animate};

const STORED: u32 = 0xe8430c;
const LOADED: u32 = 0x1f62d9;
const GONE: u32 = 0xc8cdd3;
const HELD: [u32; 4] = [0x6cc391, 0xb49be0, 0xf0a3c4, 0xbda269];
/// The pixels of a cell in a small picture, and the height of the legend below it.
const CELL: usize = 13 * 13;
const LEGEND: usize = 23;

struct Film {
    size: [usize; 2],
    frames: Vec<Vec<u32>>,
}

impl Film {
    fn of(output: &Func, extents: &[i32]) -> Film {
        let run = |mut call: Call| call.realize_all(extents);
        let gif = animate(&Pipeline::new(output), &Target::host(), run).unwrap();
        let mut decoder = gif::Decoder::new(&gif[..]).unwrap();
        let size = [decoder.width(), decoder.height()].map(usize::from);
        let colour = |rgb: &[u8]| u32::from_be_bytes([0, rgb[0], rgb[1], rgb[2]]);
        let palette: Vec<u32> = decoder.global_palette().unwrap().chunks(3).map(colour).collect();
        let (mut picture, mut frames) = (vec![0; size[0] * size[1]], Vec::new());
        while let Some(frame) = decoder.read_next_frame().unwrap() {
            let pixels = picture[usize::from(frame.top) * size[0]..].iter_mut().zip(&*frame.buffer);
            for (pixel, &index) in pixels.filter(|(_, index)| Some(**index) != frame.transparent) {
                *pixel = palette[usize::from(index)];
            }
            frames.push(picture[..size[0] * (size[1] - LEGEND)].to_vec());
        }
        Film { size, frames }
    }

    fn cells(&self, colour: u32) -> Vec<usize> {
        let count = |frame: &Vec<u32>| frame.iter().filter(|&&pixel| pixel == colour).count();
        self.frames.iter().map(|frame| count(frame) / CELL).collect()
    }

    /// The column and row of the first cell that each frame stores, counted from the first frame's.
    fn order(&self) -> Vec<[usize; 2]> {
        let firsts = self.frames.iter().filter_map(|frame| frame.iter().position(|&p| p == STORED));
        let places: Vec<_> = firsts.map(|at| [at % self.size[0], at / self.size[0]]).collect();
        places.iter().map(|place| [0, 1].map(|a| (place[a] - places[0][a]) / 14)).collect()
    }
}

#[test]
fn points_light_up_in_the_order_of_the_loops() {
    let [x, y] = vars(["x", "y"]);
    let f = func("f", (x, y), x + y);
    assert_eq!(Film::of(&f, &[2, 2]).order(), [[0, 0], [1, 0], [0, 1], [1, 1]]);
    let columns = Film::of(f.reorder((y, x)), &[2, 2]);
    assert_eq!(columns.order(), [[0, 0], [0, 1], [1, 0], [1, 1]]);
    assert_eq!(columns.cells(HELD[0]), [0, 1, 2, 3, 4]);
}

#[test]
fn four_threads_share_each_parallel_loop_and_wait_at_its_end() {
    let [x, y] = vars(["x", "y"]);
    let f = func("f", (x, y), 0);
    f.vectorize_by(x, 4).parallel(y);
    f.add_assign((x, y), 1).vectorize_by(x, 4).parallel(y);
    let film = Film::of(&f, &[4, 5]);
    assert_eq!(film.cells(STORED), [16, 4, 16, 4, 0]);
    assert_eq!(HELD.map(|colour| film.cells(colour)[4]), [8, 4, 4, 4]);
}

#[test]
fn a_value_is_gone_once_its_storage_is_freed_or_overwritten() {
    let x = Var::new("x");
    let f = func("f", x, x * x);
    let out = func("out", x, f.at(x) + f.at(x + 1));
    f.compute_root();
    let whole = Film::of(&out, &[3]);
    assert_eq!(whole.cells(LOADED), [0, 0, 0, 0, 2, 2, 2, 0]);
    assert_eq!(whole.cells(GONE), [0, 0, 0, 0, 0, 0, 0, 4]);
    f.store_root().compute_at(&out, x);
    assert_eq!(Film::of(&out, &[3]).cells(GONE), [0, 0, 0, 1, 1, 2, 2, 4]);
}

#[test]
fn a_long_pipeline_with_far_coordinates_and_odd_names_stays_within_bounds() {
    let [c, x, y] = vars(["c", "x", "y"]);
    let far = func("far", x, x);
    let mut f = func("", (c, x, y), far.at(x * 7_000_000 - 2_000_000_000));
    far.compute_at(&f, c);
    for stage in 0..50 {
        let name = format!("日本語\n{}{stage}", "long".repeat(20));
        f = func(&name, (c, x, y), f.compute_root().at((c, x, y)) + 1);
    }
    let film = Film::of(&f, &[1, 300, 2]);
    assert!(film.size[0] <= 960 && film.size[1] <= 720, "{:?}", film.size);
    assert!((100..=200).contains(&film.frames.len()));
}

#[test]
fn a_call_that_does_nothing_or_too_much_or_fails_is_refused() {
    let (x, src) = (Var::new("x"), ImageParam::new("src", Type::U8, 1));
    let (pipeline, host) = (Pipeline::new(func("f", x, src.at(x % 2))), Target::host());
    let input = Buffer::<u8>::new([2]).unwrap();
    let over = |n| animate(&pipeline, &host, |call| call.input(&src, &input).realize_all([n]));
    assert!(matches!(over(0), Err(Error::Empty)));
    assert!(matches!(over(100_000_000), Err(Error::TooLong)));
    let error = animate(&pipeline, &host, |mut call| call.realize_all([1])).unwrap_err();
    assert!(error.to_string().contains("the input `src` has no buffer"), "{error}");
}
