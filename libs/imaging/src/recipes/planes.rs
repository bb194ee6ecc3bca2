//! A photograph as planes of floats from 0 to 1, and the two ways to deal with its alpha.

use super::{Run, map};
use crate::photo::{Depth, Photo};
use oxyhalide_runtime::BufferError;

pub(super) struct Planes {
    pub size: [usize; 2],
    /// One plane after another, each row by row.
    pub data: Vec<f32>,
}

pub fn quantize(value: f32, depth: Depth) -> u16 {
    (value.clamp(0.0, 1.0) * f32::from(depth.white()) + 0.5) as u16
}

impl Planes {
    /// The colours times alpha, and then alpha. An opaque photograph has only its colours.
    pub fn premultiplied(photo: &Photo) -> Planes {
        let (count, colours) = (photo.channels().count(), photo.channels().colours());
        let (kept, white) =
            (if photo.is_opaque() { colours } else { count }, photo.depth().white());
        let plane = |c| photo.samples()[c..].iter().step_by(count);
        let data = (0..kept).flat_map(plane).map(|&v| f32::from(v) / f32::from(white)).collect();
        let mut planes = Planes { size: photo.size(), data };
        planes.combine_with_alpha(|colour, alpha| colour * alpha);
        planes
    }

    /// Undoes `premultiplied`, but keeps the plane of alpha.
    pub fn unpremultiplied(mut self) -> Planes {
        self.combine_with_alpha(|colour, alpha| colour / alpha.max(f32::MIN_POSITIVE));
        self
    }

    /// The colours alone, with those under transparent pixels replaced by visible ones nearby.
    pub fn visible(photo: &Photo) -> Planes {
        let mut planes = Planes::premultiplied(photo);
        if planes.has_alpha() {
            planes.fill_holes();
            planes = planes.unpremultiplied();
            planes.data.truncate(photo.channels().colours() * planes.area());
        }
        planes
    }

    /// Gives each transparent pixel the value that covers it in a half-size copy without holes.
    fn fill_holes(&mut self) {
        let (area, [width, _]) = (self.area(), self.size);
        let alpha = self.data.len() - area;
        if area == 1 || !self.data[alpha..].contains(&0.0) {
            return;
        }
        let size = self.size.map(|side| side.div_ceil(2));
        let mut half = Planes { size, data: vec![0.0; size[0] * size[1] * self.count()] };
        let covering = |c, i| (c * size[1] + i / width / 2) * size[0] + i % width / 2;
        for (c, plane) in self.data.chunks_exact(area).enumerate() {
            plane.iter().enumerate().for_each(|(i, v)| half.data[covering(c, i)] += v);
        }
        half.fill_holes();
        for i in 0..area {
            if self.data[alpha + i] == 0.0 {
                (0..self.count()).for_each(|c| self.data[c * area + i] = half.data[covering(c, i)]);
            }
        }
    }

    /// The first planes as the colours of a photograph like `model`, which gives the alpha.
    pub fn into_samples(self, model: &Photo) -> Vec<u16> {
        let mut samples = model.samples().to_vec();
        let planes = self.data.chunks_exact(self.area()).take(model.channels().colours());
        for (c, plane) in planes.enumerate() {
            let channel = samples[c..].iter_mut().step_by(model.channels().count());
            channel.zip(plane).for_each(|(to, &from)| *to = quantize(from, model.depth()));
        }
        samples
    }

    /// Repeats a grey plane three times.
    pub fn into_rgb(self) -> Planes {
        if self.count() == 1 { Planes { data: self.data.repeat(3), ..self } } else { self }
    }

    /// Repeats the edges `margin` pixels outwards.
    pub fn padded(&self, margin: usize) -> Planes {
        let [width, height] = self.size;
        let size = [width + 2 * margin, height + 2 * margin];
        let mut data = Vec::with_capacity(size[0] * size[1] * self.count());
        for plane in self.data.chunks_exact(self.area()) {
            for y in 0..size[1] {
                let row = &plane[y.saturating_sub(margin).min(height - 1) * width..][..width];
                data.extend(std::iter::repeat_n(row[0], margin));
                data.extend(row);
                data.extend(std::iter::repeat_n(row[width - 1], margin));
            }
        }
        Planes { size, data }
    }

    /// Runs a two-dimensional pipeline on each plane, for a result of `size`.
    pub fn map_each<E: From<BufferError>>(
        self,
        size: [usize; 2],
        run: Run<E>,
    ) -> Result<Planes, E> {
        let mut data = Vec::with_capacity(size[0] * size[1] * self.count());
        for plane in self.data.chunks_exact(self.area()) {
            data.extend(map::<f32, f32, E>(run, plane, &self.size, &size)?);
        }
        Ok(Planes { size, data })
    }

    /// Runs a three-dimensional pipeline on all the planes.
    pub fn map_all<E: From<BufferError>>(self, run: Run<E>) -> Result<Planes, E> {
        Ok(Planes { data: map(run, &self.data, &self.extents(), &self.extents())?, ..self })
    }

    pub fn extents(&self) -> [usize; 3] {
        [self.size[0], self.size[1], self.count()]
    }

    pub fn area(&self) -> usize {
        self.size[0] * self.size[1]
    }

    pub fn count(&self) -> usize {
        self.data.len() / self.area()
    }

    fn has_alpha(&self) -> bool {
        matches!(self.count(), 2 | 4)
    }

    fn combine_with_alpha(&mut self, combine: impl Fn(f32, f32) -> f32) {
        if self.has_alpha() {
            let start = self.data.len() - self.area();
            let (colours, alpha) = self.data.split_at_mut(start);
            for (colour, &alpha) in colours.iter_mut().zip(alpha.iter().cycle()) {
                *colour = combine(*colour, alpha);
            }
        }
    }
}
