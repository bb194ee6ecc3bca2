//! The bundled pipelines.

use crate::{Built, Entry, Error, Input, Result, Setting, photos};
use oxyhalide::Type::{self, F32, U8, U16};
use oxyhalide_imaging::photo::Depth;
use oxyhalide_imaging_kernels::{
    BilateralGrid, Blur, Harris, HistEqualize, IirBlur, LocalLaplacian, NlMeans, Resize,
    StencilChain, Unsharp,
};
use oxyhalide_nd::{ConvLayer, MatMul};

pub const ENTRIES: &[Entry] = &[
    BILATERAL_GRID,
    BLUR,
    CONV_LAYER,
    HARRIS,
    HIST_EQUALIZE,
    IIR_BLUR,
    LOCAL_LAPLACIAN,
    MATMUL,
    NL_MEANS,
    RESIZE,
    STENCIL_CHAIN,
    UNSHARP,
];

pub fn find(name: &str) -> Result<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name == name).ok_or_else(|| {
        let names: Vec<_> = ENTRIES.iter().map(|entry| entry.name).collect();
        Error::Request(format!("no pipeline is called {name:?}; use one of {}", names.join(", ")))
    })
}

/// Wraps a library's pipeline, given the fields that are its inputs and its parameters' values.
macro_rules! built {
    ($pipeline:expr, [$($input:ident),+] $(, $parameter:ident = $value:expr)*) => {{
        let pipeline = $pipeline;
        $(pipeline.$parameter.set($value)?;)*
        Ok(Built {
            inputs: vec![$(pipeline.$input.clone()),+],
            output: pipeline.out.clone(),
            schedule: Box::new(move |target| pipeline.schedule(target)),
        })
    }};
}

const PLANE: &[&str] = &["H", "W"];
const PLANAR: &[&str] = &["3", "H", "W"];

const fn input(name: &'static str, ty: Type, axes: &'static [&'static str]) -> Input {
    Input { name, ty, axes, least_side: 0 }
}

const BILATERAL_GRID: Entry = Entry {
    name: "bilateral_grid",
    summary: "smooths, but keeps edges",
    inputs: &[input("src", F32, PLANE)],
    output_type: F32,
    settings: &[
        Setting::whole("cell", 8, 2..=128, "the side of a grid cell, in pixels"),
        Setting::whole("bins", 8, 1..=64, "steps of brightness; more keep fainter edges"),
    ],
    build: |set, _| built!(BilateralGrid::new(set.u8("cell"), set.u8("bins")), [src]),
    output_shape: |shapes, _| shapes[0].to_vec(),
    on_photo: Some(photos::filter_planes),
    form: |_| 0,
};

const BLUR: Entry = Entry {
    name: "blur",
    summary: "a 3x3 box blur",
    inputs: &[Input { least_side: 2, ..input("src", U16, PLANE) }],
    output_type: U16,
    settings: &[],
    build: |_, photo| built!(Blur::new(if photo.is_some() { F32 } else { U16 }), [src]),
    output_shape: |shapes, _| vec![shapes[0][0] - 2, shapes[0][1] - 2],
    on_photo: Some(photos::blur),
    form: |_| 0,
};

const CONV_LAYER: Entry = Entry {
    name: "conv_layer",
    summary: "a 3x3 convolution layer with bias and ReLU",
    inputs: &[
        Input { least_side: 2, ..input("src", F32, &["N", "H", "W", "CI"]) },
        input("weights", F32, &["3", "3", "CI", "CO"]),
        input("bias", F32, &["CO"]),
    ],
    output_type: F32,
    settings: &[],
    build: |_, _| built!(ConvLayer::new(3), [src, weights, bias]),
    output_shape: |shapes, _| vec![shapes[0][0], shapes[0][1] - 2, shapes[0][2] - 2, shapes[2][0]],
    on_photo: None,
    form: |_| 0,
};

const HARRIS: Entry = Entry {
    name: "harris",
    summary: "finds corners",
    inputs: &[Input { least_side: 4, ..input("src", F32, PLANAR) }],
    output_type: F32,
    settings: &[Setting::real("k", 0.04, 0.0..=0.25, "how much an edge counts against a corner")],
    build: |set, _| built!(Harris::new(), [src], k = set.f32("k")),
    output_shape: |shapes, _| vec![shapes[0][1] - 4, shapes[0][2] - 4],
    on_photo: Some(photos::harris),
    form: |_| 0,
};

const HIST_EQUALIZE: Entry = Entry {
    name: "hist_equalize",
    summary: "spreads brightness evenly from black to white",
    inputs: &[input("src", U8, PLANAR)],
    output_type: U8,
    settings: &[Setting::real("strength", 1.0, 0.0..=1.0, "how much of the change is made")],
    build: |set, photo| {
        let deep = photo.is_some_and(|photo| photo.depth() == Depth::Sixteen);
        let pipeline = if deep { HistEqualize::for_u16() } else { HistEqualize::for_u8() };
        built!(pipeline, [src], strength = set.f32("strength"))
    },
    output_shape: |shapes, _| shapes[0].to_vec(),
    on_photo: Some(photos::hist_equalize),
    form: |photo| photo.depth().white().into(),
};

const IIR_BLUR: Entry = Entry {
    name: "iir_blur",
    summary: "a wide exponential blur",
    inputs: &[input("src", F32, PLANAR)],
    output_type: F32,
    settings: &[Setting::real("weight", 0.1, 0.001..=1.0, "a pixel's own share; less blurs more")],
    build: |set, _| built!(IirBlur::new(), [src], weight = set.f32("weight")),
    output_shape: |shapes, _| shapes[0].to_vec(),
    on_photo: Some(photos::average_stack),
    form: |_| 0,
};

const LOCAL_LAPLACIAN: Entry = Entry {
    name: "local_laplacian",
    summary: "raises local contrast without halos",
    inputs: &[input("src", U16, PLANAR)],
    output_type: U16,
    settings: &[
        Setting::real("strength", 1.0, -1.0..=10.0, "contrast added; below 0 it smooths"),
        Setting::whole("levels", 8, 2..=10, "sizes in the pyramid"),
        Setting::whole("tones", 8, 2..=32, "steps of brightness"),
    ],
    build: |set, _| {
        let pipeline = LocalLaplacian::new(set.u8("levels"), set.u8("tones"));
        built!(pipeline, [src], strength = set.f32("strength"))
    },
    output_shape: |shapes, _| shapes[0].to_vec(),
    on_photo: Some(photos::filter_rgb16),
    form: |_| 0,
};

const MATMUL: Entry = Entry {
    name: "matmul",
    summary: "a matrix product",
    inputs: &[input("a", F32, &["M", "K"]), input("b", F32, &["K", "N"])],
    output_type: F32,
    settings: &[],
    build: |_, _| built!(MatMul::new(), [a, b]),
    output_shape: |shapes, _| vec![shapes[0][0], shapes[1][1]],
    on_photo: None,
    form: |_| 0,
};

const NL_MEANS: Entry = Entry {
    name: "nl_means",
    summary: "removes noise by non-local means",
    inputs: &[input("src", F32, PLANAR)],
    output_type: F32,
    settings: &[
        Setting::real("sigma", 0.12, 0.001..=10.0, "the noise removed, where white is 1"),
        Setting::whole("patch_radius", 3, 0..=10, "the reach of a patch, in pixels"),
        Setting::whole("search_radius", 3, 0..=20, "how far to look for like patches"),
    ],
    build: |set, _| {
        let pipeline = NlMeans::new(set.u8("patch_radius"), set.u8("search_radius"));
        built!(pipeline, [src], sigma = set.f32("sigma"))
    },
    output_shape: |shapes, _| shapes[0].to_vec(),
    on_photo: Some(photos::filter_rgb),
    form: |_| 0,
};

const RESIZE: Entry = Entry {
    name: "resize",
    summary: "Lanczos resampling, down or up",
    inputs: &[input("src", U8, &["H", "W", "3"])],
    output_type: U8,
    settings: &[Setting::real("scale", 0.4, 0.001..=1000.0, "multiplies the width and height")],
    build: |set, photo| {
        let (sample, channels) = photo.map_or((U8, 3), |photo| (F32, photo.channels().count()));
        built!(Resize::new(sample, channels as u8), [src], scale = set.f64("scale"))
    },
    output_shape: |shapes, set| {
        let [height, width] = [0, 1].map(|axis| Resize::scaled(shapes[0][axis], set.f64("scale")));
        vec![height, width, 3]
    },
    on_photo: Some(photos::resize),
    form: |photo| photo.channels().count(),
};

const STENCIL_CHAIN: Entry = Entry {
    name: "stencil_chain",
    summary: "5x5 stencils in a row, which blur a photograph",
    inputs: &[input("src", U16, PLANE)],
    output_type: U16,
    settings: &[Setting::whole("stages", 16, 1..=64, "how many stencils")],
    build: |set, photo| {
        let chain = if photo.is_some() { StencilChain::averaging } else { StencilChain::wrapping };
        built!(chain(set.u8("stages")), [src])
    },
    output_shape: |shapes, _| shapes[0].to_vec(),
    on_photo: Some(photos::average_planes),
    form: |_| 0,
};

const UNSHARP: Entry = Entry {
    name: "unsharp",
    summary: "sharpens with an unsharp mask",
    inputs: &[input("src", F32, PLANAR)],
    output_type: F32,
    settings: &[
        Setting::real("sigma", 1.5, 0.1..=50.0, "the size of the detail, in pixels"),
        Setting::real("strength", 1.0, 0.0..=10.0, "how much of the detail is added again"),
    ],
    build: |set, _| {
        let pipeline = Unsharp::new((2.0 * set.f64("sigma")).ceil() as u8);
        built!(pipeline, [src], sigma = set.f32("sigma"), strength = set.f32("strength"))
    },
    output_shape: |shapes, _| shapes[0].to_vec(),
    on_photo: Some(photos::filter_rgb),
    form: |_| 0,
};
