//! A picture in a fixed palette, with boxes and text.

use crate::record::THREADS;
use embedded_graphics::mono_font::{MonoTextStyle, iso_8859_1::FONT_6X13};
use embedded_graphics::pixelcolor::BinaryColor;
use embedded_graphics::prelude::*;
use embedded_graphics::text::{Baseline, Text};

pub(crate) const LETTER_WIDTH: usize = FONT_6X13.character_size.width as usize;
pub(crate) const LINE_HEIGHT: usize = FONT_6X13.character_size.height as usize;

/// An index into `PALETTE`. Where a cell could have two inks, it has the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ink(pub u8);

impl Ink {
    pub const PAPER: Ink = Ink(0);
    pub const TEXT: Ink = Ink(1);
    pub const FAINT_TEXT: Ink = Ink(2);
    pub const UNTOUCHED: Ink = Ink(3);
    pub const GONE: Ink = Ink(4);
    pub const ALLOCATED: Ink = Ink(5);
    pub const INPUT: Ink = Ink(6);
    pub const LOADED: Ink = Ink(7 + THREADS as u8);
    pub const STORED: Ink = Ink(8 + THREADS as u8);
    /// In a frame, a pixel that is as it was in the one before.
    pub const UNCHANGED: Ink = Ink(9 + THREADS as u8);

    /// A value that this thread computed.
    pub const fn held(thread: u8) -> Ink {
        Ink(7 + thread)
    }
}

pub(crate) const PALETTE: [u32; Ink::UNCHANGED.0 as usize + 1] = [
    0xffffff, 0x1f2328, 0x6e7781, 0xeff1f3, 0xc8cdd3, 0xfbe9a7, 0xb9cfe6, 0x6cc391, 0xb49be0,
    0xf0a3c4, 0xbda269, 0x1f62d9, 0xe8430c, 0x000000,
];

#[derive(Clone)]
pub(crate) struct Canvas {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<u8>,
}

impl Canvas {
    pub fn new([width, height]: [usize; 2]) -> Canvas {
        Canvas { width, height, pixels: vec![Ink::PAPER.0; width * height] }
    }

    pub fn fill(&mut self, [left, top]: [usize; 2], [width, height]: [usize; 2], ink: Ink) {
        for row in top..top + height {
            self.pixels[row * self.width + left..][..width].fill(ink.0);
        }
    }

    pub fn write(&mut self, [left, top]: [usize; 2], text: &str, ink: Ink) {
        let style = MonoTextStyle::new(&FONT_6X13, BinaryColor::On);
        let text =
            Text::with_baseline(text, Point::new(left as i32, top as i32), style, Baseline::Top);
        let Ok(_) = text.draw(&mut Pen { canvas: self, ink });
    }
}

struct Pen<'a> {
    canvas: &'a mut Canvas,
    ink: Ink,
}

impl OriginDimensions for Pen<'_> {
    fn size(&self) -> Size {
        Size::new(self.canvas.width as u32, self.canvas.height as u32)
    }
}

impl DrawTarget for Pen<'_> {
    type Color = BinaryColor;
    type Error = std::convert::Infallible;

    fn draw_iter<I>(&mut self, pixels: I) -> Result<(), Self::Error>
    where
        I: IntoIterator<Item = Pixel<BinaryColor>>,
    {
        let whole = self.bounding_box();
        for Pixel(at, _) in pixels.into_iter().filter(|pixel| whole.contains(pixel.0)) {
            self.canvas.fill([at.x as usize, at.y as usize], [1, 1], self.ink);
        }
        Ok(())
    }
}
