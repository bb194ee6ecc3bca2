//! Blur and resize from their definitions, a pixel at a time, in `f64`.

use oxyhalide_imaging::{Image, ImageMut, Kernel, Layout, Sample};
use std::f64::consts::PI;

pub struct Picture<T> {
    pub size: [usize; 2],
    pub layout: Layout,
    pub samples: Vec<T>,
}

impl<T: Sample> Picture<T> {
    /// `sample` is given `(channel, x, y)`.
    pub fn from_fn(
        size: [usize; 2],
        layout: Layout,
        mut sample: impl FnMut(usize, usize, usize) -> T,
    ) -> Self {
        let count = layout.channels();
        let at = |i| sample(i % count, i / count % size[0], i / count / size[0]);
        Picture { size, layout, samples: (0..count * size[0] * size[1]).map(at).collect() }
    }

    pub fn image(&self) -> Image<'_, T> {
        Image::new(&self.samples, self.size, self.layout)
    }

    pub fn image_mut(&mut self) -> ImageMut<'_, T> {
        ImageMut::new(&mut self.samples, self.size, self.layout)
    }

    pub fn pixel(&self, x: usize, y: usize) -> &[T] {
        let count = self.layout.channels();
        &self.samples[(y * self.size[0] + x) * count..][..count]
    }

    pub fn blurred(&self, sigma: f64, x: usize, y: usize) -> Vec<f64> {
        self.mean([(x, self.size[0]), (y, self.size[1])].map(|(at, side)| {
            let (reach, mut weights) = ((7.0 * sigma) as isize + 1, vec![0.0; side]);
            for distance in -reach..=reach {
                let weight = (-0.5 * (distance as f64 / sigma.max(1e-9)).powi(2)).exp();
                weights[at.saturating_add_signed(distance).min(side - 1)] += weight;
            }
            weights
        }))
    }

    pub fn resized(&self, kernel: Kernel, size: [usize; 2], x: usize, y: usize) -> Vec<f64> {
        let sinc = |d: f64| if d == 0.0 { 1.0 } else { (PI * d).sin() / (PI * d) };
        let shape = |d: f64| match (kernel, d.abs()) {
            (Kernel::Lanczos, ..3.0) => sinc(d) * sinc(d / 3.0),
            (Kernel::Bicubic, d @ ..1.0) => 1.5 * d.powi(3) - 2.5 * d * d + 1.0,
            (Kernel::Bicubic, d @ ..2.0) => -0.5 * d.powi(3) + 2.5 * d * d - 4.0 * d + 2.0,
            (Kernel::Bilinear, d @ ..1.0) => 1.0 - d,
            (Kernel::Box, _) if -0.5 < d && d <= 0.5 => 1.0,
            _ => 0.0,
        };
        self.mean([0, 1].map(|axis| {
            let (at, from, to) = ([x, y][axis], self.size[axis], size[axis]);
            // Whole numbers, so that the edge of a box falls on the right side of a pixel.
            let distance = |input| ((2 * input + 1) * to) as f64 - ((2 * at + 1) * from) as f64;
            (0..from).map(|input| shape(distance(input) / (2 * from.max(to)) as f64)).collect()
        }))
    }

    /// Given a weight for each column and each row.
    fn mean(&self, weights: [Vec<f64>; 2]) -> Vec<f64> {
        let has_alpha = matches!(self.layout, Layout::GreyAlpha | Layout::Rgba);
        let last = self.layout.channels() - 1;
        let [columns, rows] = weights.map(|weights| {
            let total: f64 = weights.iter().sum();
            let used = weights.into_iter().enumerate().filter(|(_, weight)| *weight != 0.0);
            used.map(|(at, weight)| (at, weight / total)).collect::<Vec<_>>()
        });
        let mut sums = vec![0.0; last + 1];
        for ((y, down), (x, across)) in
            rows.iter().flat_map(|row| columns.iter().map(move |c| (row, c)))
        {
            let value = |c: usize| f64::from(self.pixel(*x, *y)[c].into());
            for (c, sum) in sums.iter_mut().enumerate() {
                *sum += down
                    * across
                    * value(c)
                    * if has_alpha && c < last { value(last) } else { 1.0 };
            }
        }
        let (alpha, white) = (sums[last], f64::from((1 << T::TYPE.bits()) - 1));
        if has_alpha {
            sums[..last]
                .iter_mut()
                .for_each(|sum| *sum = if alpha < 0.5 { 0.0 } else { *sum / alpha });
        }
        sums.into_iter().map(|sum| sum.clamp(0.0, white)).collect()
    }
}
