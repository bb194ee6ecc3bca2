//! The imaging library's Gaussian blur and resize, which take only photographs.
//!
//! They are compiled here at run time, like every pipeline, so that they can run on any target.

use crate::passes::Jit;
use crate::{Error, Result, Setting, Settings, Times};
use oxyhalide_imaging::photo::{self, Channels, Depth, MAX_SIDE, Photo};
use oxyhalide_imaging::{Image, ImageMut, Layout, Sample, plan};

pub struct Filter {
    pub name: &'static str,
    pub summary: &'static str,
    pub settings: &'static [Setting],
    operation: fn(&Settings, [usize; 2]) -> Result<Operation>,
}

enum Operation {
    Blur(f64),
    Resize([usize; 2], oxyhalide_imaging::Kernel),
}

pub const FILTERS: &[Filter] = &[
    Filter {
        name: "gaussian_blur",
        summary: "a Gaussian blur of any width",
        settings: &[Setting::real("sigma", 2.0, 0.0..=1e6, "the standard deviation, in pixels")],
        operation: |set, _| Ok(Operation::Blur(set.f64("sigma"))),
    },
    Filter {
        name: "resize_to",
        summary: "resizes to a width, a height or both",
        settings: &[
            side("width", "in pixels; 0 keeps the shape"),
            side("height", "in pixels; 0 keeps the shape"),
            Setting::choice("kernel", &["lanczos", "bicubic", "bilinear", "box"], "sharpest first"),
        ],
        operation: resize_to,
    },
];

/// For the commands that need one pipeline.
pub(crate) fn refuse_several(name: &str) -> Result<()> {
    if FILTERS.iter().any(|filter| filter.name == name) {
        let problem = "is made of several pipelines, so it has no one schedule";
        return Err(Error::Request(format!("{name} {problem}; choose another pipeline")));
    }
    Ok(())
}

const fn side(name: &'static str, help: &'static str) -> Setting {
    Setting { whole: true, ..Setting::real(name, 0.0, 0.0..=MAX_SIDE as f64, help) }
}

fn resize_to(settings: &Settings, size: [usize; 2]) -> Result<Operation> {
    use oxyhalide_imaging::Kernel::{Bicubic, Bilinear, Box, Lanczos};
    let ([width, height], asked) =
        (size.map(|side| side as f64), ["width", "height"].map(|name| settings.f64(name)));
    let size = match asked {
        [0.0, 0.0] => {
            return Err(Error::Request(
                "resize_to needs a size; add --set width=800, or a height".into(),
            ));
        }
        [new, 0.0] => [new, new * height / width],
        [0.0, new] => [new * width / height, new],
        both => both,
    };
    let size = size.map(|side| (side.round() as usize).max(1));
    photo::check_size(size).map_err(|error| Error::TooLarge(format!("resize_to: {error}")))?;
    Ok(Operation::Resize(
        size,
        [Lanczos, Bicubic, Bilinear, Box][usize::from(settings.u8("kernel"))],
    ))
}

impl Filter {
    pub(crate) fn apply(
        &self,
        photo: &Photo,
        settings: &Settings,
        jit: &mut Jit,
    ) -> Result<(Photo, Times)> {
        let operation = (self.operation)(settings, photo.size())?;
        let result = match photo.depth() {
            Depth::Eight => operation.apply::<u8>(photo, jit),
            _ => operation.apply::<u16>(photo, jit),
        };
        let times = std::mem::take(&mut jit.times);
        Ok((result?, times))
    }
}

impl Operation {
    fn apply<T: Sample>(&self, photo: &Photo, jit: &mut Jit) -> Result<Photo> {
        let layout = match photo.channels() {
            Channels::Grey => Layout::Grey,
            Channels::GreyAlpha => Layout::GreyAlpha,
            Channels::Rgb => Layout::Rgb,
            _ => Layout::Rgba,
        };
        let size = if let Operation::Resize(size, _) = *self { size } else { photo.size() };
        let from: Vec<T> =
            photo.samples().iter().map(|&sample| T::from_raw(sample.into())).collect();
        let mut to = vec![T::default(); size[0] * size[1] * layout.channels()];
        let (src, dst) =
            (Image::new(&from, photo.size(), layout), ImageMut::new(&mut to, size, layout));
        match *self {
            Operation::Blur(sigma) => plan::gaussian_blur(jit, src, dst, sigma),
            Operation::Resize(_, kernel) => plan::resize(jit, src, dst, kernel),
        }?;
        crate::photos::like(photo, size, to.into_iter().map(Into::into).collect())
    }
}
