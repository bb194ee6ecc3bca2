//! The twelve pipelines, for both the build script and the benchmark.

/// Gives `$each` each pipeline with its inputs, its parameters and its output.
macro_rules! for_bundled {
    ($each:ident) => {{
        use oxyhalide_imaging_kernels::*;
        use oxyhalide_nd::{ConvLayer, MatMul};
        $each!(bilateral_grid = BilateralGrid::new(8, 8); src: f32 [W, H];; f32 [W, H]);
        $each!(blur = Blur::new(Type::U16); src: u16 [W + 2, H + 2];; u16 [W, H]);
        $each!(conv_layer = ConvLayer::new(3);
            src: f32 [128, 82, 82, 4], weights: f32 [128, 128, 3, 3], bias: f32 [128];;
            f32 [128, 80, 80, 4]);
        $each!(harris = Harris::new(); src: f32 [W + 4, H + 4, 3]; k = 0.04f32; f32 [W, H]);
        $each!(hist_equalize = HistEqualize::for_u8();
            src: u8 [W, H, 3]; strength = 1f32; u8 [W, H, 3]);
        $each!(iir_blur = IirBlur::new(); src: f32 [W, H, 3]; weight = 0.1f32; f32 [W, H, 3]);
        $each!(local_laplacian = LocalLaplacian::new(8, 8);
            src: u16 [W, H, 3]; strength = 1f32; u16 [W, H, 3]);
        $each!(matmul = MatMul::new(); a: f32 [1024, 1024], b: f32 [1024, 1024];; f32 [1024, 1024]);
        $each!(nl_means = NlMeans::new(3, 3); src: f32 [W, H, 3]; sigma = 0.12f32; f32 [W, H, 3]);
        $each!(resize = Resize::new(Type::U8, 3);
            src: u8 [3, W, H]; scale = 0.375f64; u8 [3, W * 3 / 8, H * 3 / 8]);
        $each!(stencil_chain = StencilChain::wrapping(16); src: u16 [W, H];; u16 [W, H]);
        $each!(unsharp = Unsharp::new(3);
            src: f32 [W, H, 3]; sigma = 1.5f32, strength = 1f32; f32 [W, H, 3]);
    }};
}
