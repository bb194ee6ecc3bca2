//! `RUSTC_BOOTSTRAP=libblur cargo run --release -- [THREADS] [TEXT]` prints a table of the cases
//! whose name has TEXT.
//!
//! Each time is the best of several calls into a buffer that already exists, taken in turn with
//! the peer's. Each error is the greatest difference from a computation in `f64`, in levels.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../../libs/imaging/tests/it/exact.rs"]
mod exact;

use exact::Picture;
use fast_image_resize as fir;
use libblur::{BlurImage, BlurImageMut, ConvolutionMode, EdgeMode, EdgeMode2D, FastBlurChannels};
use libblur::{GaussianBlurParams, ThreadingPolicy};
use oxyhalide_imaging::{Kernel, Layout, gaussian_blur, resize};
use std::cell::{LazyCell, RefCell};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

const LARGE: [usize; 2] = [4000, 3000];
const SMALL: [usize; 2] = [1000, 750];
const SIGMAS: [f64; 6] = [0.5, 1.0, 2.0, 3.0, 5.0, 10.0];
const RESIZES: [[[usize; 2]; 2]; 6] = [
    [LARGE, [200, 150]],
    [LARGE, [850, 638]],
    [LARGE, [2560, 1920]],
    [SMALL, [128, 96]],
    [SMALL, [500, 375]],
    [SMALL, [3200, 2400]],
];
/// A race has at least this many rounds, and lasts at least this long.
const ROUNDS: usize = 3;
const RACE: Duration = Duration::from_millis(40);

type Contender<'a> = &'a dyn Fn(&Picture<u8>, &mut Picture<u8>);

/// The sample photograph, mirrored to fill `size`. Alpha is 255, or runs from 64 up to that.
fn photograph(size: [usize; 2], layout: Layout, is_opaque: bool) -> Picture<u8> {
    let file = std::io::Cursor::new(include_bytes!("../../../samples/coffee.png"));
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut rgb).unwrap();
    let (width, height) = (frame.width as usize, frame.height as usize);
    let mirrored = |side: usize| (0..side).chain((0..side).rev()).cycle();
    let mut samples = Vec::new();
    for (y, row) in mirrored(height).take(size[1]).enumerate() {
        for (x, column) in mirrored(width).take(size[0]).enumerate() {
            samples.extend(&rgb[(row * width + column) * 3..][..3]);
            let phase = (x + y) / 4 % 384;
            let alpha = if is_opaque { 255 } else { 64 + phase.min(383 - phase) as u8 };
            samples.extend((layout != Layout::Rgb).then_some(alpha));
        }
    }
    Picture { size, layout, samples }
}

/// Prints our time and error, then each peer's and how many times as long it takes.
fn race(
    name: &str,
    src: &Picture<u8>,
    size: [usize; 2],
    exact: impl Fn(usize, usize) -> Vec<f64>,
    contenders: &[Contender],
) {
    let layout = src.layout;
    let mut dst = Picture { size, layout, samples: vec![0; size[0] * size[1] * layout.channels()] };
    let (mut best, mut errors) = (vec![f64::MAX; contenders.len()], Vec::new());
    let points: Vec<_> = (0..100).map(|i| (i * 7919 % size[0], i * 104_729 % size[1])).collect();
    let expected: Vec<_> = points.iter().map(|&(x, y)| exact(x, y)).collect();
    let began = Instant::now();
    for round in (0..).take_while(|&round| round < ROUNDS || began.elapsed() < RACE) {
        for (contender, best) in contenders.iter().zip(&mut best) {
            let start = Instant::now();
            contender(src, &mut dst);
            *best = best.min(start.elapsed().as_secs_f64() * 1e3);
            if round == 0 {
                let pixels = points.iter().flat_map(|&(x, y)| dst.pixel(x, y));
                let differences = pixels.zip(expected.concat()).map(|(&a, b)| f64::from(a) - b);
                errors.push(differences.map(f64::abs).fold(0.0, f64::max));
            }
        }
    }
    print!("| {name} | {:.2} ms, {:.1} |", best[0], errors[0]);
    for (time, error) in best.iter().zip(errors).skip(1) {
        print!(" {:.2}x, {error:.1} |", time / best[0]);
    }
    println!();
}

fn libblur(
    src: &Picture<u8>,
    dst: &mut Picture<u8>,
    sigma: f64,
    mode: ConvolutionMode,
    threads: NonZeroUsize,
) {
    let [width, height] = src.size.map(|side| side as u32);
    let channels = match src.layout {
        Layout::Rgb => FastBlurChannels::Channels3,
        _ => FastBlurChannels::Channels4,
    };
    libblur::gaussian_blur(
        &BlurImage::borrow(&src.samples, width, height, channels),
        &mut BlurImageMut::borrow(&mut dst.samples, width, height, channels),
        // Cut off where ours is.
        GaussianBlurParams::new(2 * (3.2 * sigma - 0.5).ceil() as u32 + 1, sigma),
        EdgeMode2D::new(EdgeMode::Clamp),
        if threads.get() == 1 { ThreadingPolicy::Single } else { ThreadingPolicy::Fixed(threads) },
        mode,
    )
    .unwrap();
}

/// libblur knows nothing of alpha, so this weighs the colours for it, with the other peer's code.
fn premultiplied(
    src: &Picture<u8>,
    between: &mut Picture<u8>,
    dst: &mut Picture<u8>,
    blur: Contender,
) {
    use fir::images::{Image, ImageRef};
    let ([width, height], ty) = (src.size.map(|side| side as u32), fir::PixelType::U8x4);
    let (alpha, from) =
        (fir::MulDiv::new(), ImageRef::new(width, height, &src.samples, ty).unwrap());
    let mut to = Image::from_slice_u8(width, height, &mut between.samples, ty).unwrap();
    alpha.multiply_alpha(&from, &mut to).unwrap();
    blur(between, dst);
    let mut result = Image::from_slice_u8(width, height, &mut dst.samples, ty).unwrap();
    alpha.divide_alpha_inplace(&mut result).unwrap();
}

fn main() {
    let mut args = std::env::args().skip(1);
    let threads: NonZeroUsize =
        args.next().map_or(NonZeroUsize::MIN, |text| text.parse().expect("THREADS"));
    let wanted = args.next().unwrap_or_default();
    oxyhalide_imaging::set_thread_count(threads.get());
    rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global().unwrap();

    println!("| Blur | oxyhalide | libblur, exact | libblur, fixed point |");
    let pictures = [
        ("RGB", Layout::Rgb, true),
        ("Premultiplied RGBA", Layout::PremultipliedRgba, false),
        ("Opaque RGBA", Layout::Rgba, true),
        ("Translucent RGBA", Layout::Rgba, false),
    ];
    for ((label, layout, is_opaque), size) in
        pictures.into_iter().flat_map(|p| [(p, LARGE), (p, SMALL)])
    {
        let src = LazyCell::new(|| photograph(size, layout, is_opaque));
        let between =
            LazyCell::new(|| RefCell::new(Picture { samples: src.samples.clone(), ..*src }));
        let between = &between;
        for sigma in SIGMAS {
            let name = format!("{label}, {} wide, sigma {sigma}", size[0]);
            let ours: Contender =
                &|src, dst| gaussian_blur(src.image(), dst.image_mut(), sigma).unwrap();
            let [exact, fixed] =
                [ConvolutionMode::Exact, ConvolutionMode::FixedPoint].map(|mode| {
                    move |src: &Picture<u8>, dst: &mut Picture<u8>| {
                        let blur: Contender = &|src, dst| libblur(src, dst, sigma, mode, threads);
                        match layout == Layout::Rgba && !is_opaque {
                            true => premultiplied(src, &mut between.borrow_mut(), dst, blur),
                            false => blur(src, dst),
                        }
                    }
                });
            if name.contains(&wanted) {
                race(&name, &src, size, |x, y| src.blurred(sigma, x, y), &[ours, &exact, &fixed]);
            }
        }
    }

    println!("| Resize | oxyhalide | fast_image_resize |");
    let kernels = [
        (Kernel::Lanczos, fir::FilterType::Lanczos3),
        (Kernel::Bicubic, fir::FilterType::CatmullRom),
        (Kernel::Bilinear, fir::FilterType::Bilinear),
        (Kernel::Box, fir::FilterType::Box),
    ];
    let resizer = RefCell::new(fir::Resizer::new());
    for (label, layout, is_opaque) in pictures {
        let ty = if layout == Layout::Rgb { fir::PixelType::U8x3 } else { fir::PixelType::U8x4 };
        for [from, to] in RESIZES {
            let src = LazyCell::new(|| photograph(from, layout, is_opaque));
            for (kernel, filter) in kernels {
                let name = format!("{label}, {} to {} wide, {kernel:?}", from[0], to[0]);
                let ours: Contender =
                    &|src, dst| resize(src.image(), dst.image_mut(), kernel).unwrap();
                let peer: Contender = &|src, dst| {
                    let [[width, height], [new_width, new_height]] =
                        [from, to].map(|s| s.map(|n| n as u32));
                    let src = fir::images::ImageRef::new(width, height, &src.samples, ty).unwrap();
                    let dst = fir::images::Image::from_slice_u8(
                        new_width,
                        new_height,
                        &mut dst.samples,
                        ty,
                    );
                    let options = fir::ResizeOptions::new()
                        .resize_alg(fir::ResizeAlg::Convolution(filter))
                        .use_alpha(layout == Layout::Rgba);
                    resizer.borrow_mut().resize(&src, &mut dst.unwrap(), &options).unwrap();
                };
                if name.contains(&wanted) {
                    race(&name, &src, to, |x, y| src.resized(kernel, to, x, y), &[ours, peer]);
                }
            }
        }
    }
}
