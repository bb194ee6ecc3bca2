//! Compiles the filters, for Cargo's target.

#[cfg(not(feature = "filters"))]
fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}

#[cfg(feature = "filters")]
fn main() -> oxyhalide::Result<()> {
    use oxyhalide::build::{Function, Kernels};
    use oxyhalide::{Argument, Target, Type};
    use oxyhalide_imaging_kernels::*;

    let mut kernels = Kernels::new("kernels")?;
    let layouts = [
        ("grey", 1, false),
        ("grey_alpha", 2, true),
        ("rgb", 3, false),
        ("rgba", 4, true),
        ("four", 4, false),
    ];
    let convolve = |filter: Convolve, target: &Target| {
        filter.schedule(target);
        Function::new(&filter.out, (&filter.src, &filter.weights))
    };
    let resample = |filter: Resample, target: &Target| {
        filter.schedule(target);
        let mut inputs = vec![Argument::from(&filter.src)];
        for Taps { weights, step, offset } in &filter.passes {
            inputs.extend([weights.into(), step.into(), offset.into()]);
        }
        inputs.extend(filter.tile.iter().map(Argument::from));
        Function::new(&filter.out, inputs)
    };
    for (layout, channels, straight_alpha) in layouts {
        for sample in [Type::U8, Type::U16] {
            let (pixels, name) =
                (Pixels { sample, channels, straight_alpha }, format!("{layout}_{sample}"));
            kernels.add(&format!("resample_{name}"), |t| resample(Resample::new(pixels), t))?;
            if straight_alpha || sample == Type::U16 {
                kernels.add(&format!("convolve_{name}"), |t| convolve(Convolve::new(pixels), t))?;
            }
        }
        if !straight_alpha {
            let name = format!("resample_{layout}_fixed");
            kernels.add(&name, |target| resample(Resample::in_fixed_point(channels), target))?;
            for radius in [2, 3, 4, 6, 8] {
                let name = format!("convolve_{layout}_{radius}");
                kernels.add(&name, |t| convolve(Convolve::in_fixed_point(channels, radius), t))?;
            }
        }
    }

    macro_rules! planar {
        ($($name:ident: $filter:expr $(, $param:ident)*;)*) => {$(
            kernels.add(stringify!($name), |target| {
                let filter = $filter;
                filter.schedule(target);
                Function::new(&filter.out, (&filter.src, $(&filter.$param),*))
            })?;
        )*};
    }
    // These spend longer on memory, or on the layout of their pixels, than AVX-512 would save.
    kernels.levels(&["avx2"])?;
    planar! {
        bilateral_grid: BilateralGrid::new(8, 8);
        blur: Blur::new(Type::F32);
        harris: Harris::new(), k;
        hist_equalize_u8: HistEqualize::for_u8(), strength;
        hist_equalize_u16: HistEqualize::for_u16(), strength;
        iir_blur: IirBlur::new(), weight;
        local_laplacian: LocalLaplacian::new(8, 8), strength;
        minima: Minima::new(4);
        nl_means: NlMeans::new(3, 3), sigma;
        unsharp: Unsharp::new(6), sigma, strength;
    }
    kernels.write()
}
