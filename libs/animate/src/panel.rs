//! The grid of cells that shows one function or image, as steps change it.

use crate::canvas::{Canvas, Ink};
use crate::record::{Action, Step, Subject, THREADS};
use std::ops::Range;

/// A first dimension this short, among three or more, is taken for interleaved channels.
const MAX_CHANNELS: i64 = 4;
/// In pixels, so that a function of one dimension can be seen.
const MIN_SIDE: usize = 8;
/// Cells of this many pixels have lines between them.
const RULED_CELL: usize = 5;

/// How one dimension is drawn.
#[derive(Clone, Copy)]
struct Axis {
    dim: usize,
    min: i64,
    points_per_cell: i64,
    cells: usize,
    pixels_per_cell: usize,
}

impl Axis {
    fn cells_of(&self, step: &Step, shift: i64) -> Range<usize> {
        let cell = |at: i32| (i64::from(at) + shift - self.min).div_euclid(self.points_per_cell);
        let within = |cell: i64| cell.clamp(0, self.cells as i64) as usize;
        within(cell(step.least[self.dim]))..within(cell(step.greatest[self.dim]) + 1)
    }
}

/// Across, then down. Any other dimensions fall on the same cells.
#[derive(Clone, Copy)]
pub(crate) struct Grid([Axis; 2]);

pub(crate) fn extent(&[least, greatest]: &[i32; 2]) -> i64 {
    i64::from(greatest) - i64::from(least) + 1
}

impl Grid {
    /// A point takes up to `zoom` pixels each way, and the whole grid up to `side`.
    pub fn new(subject: &Subject, zoom: usize, side: usize) -> Grid {
        let reach = &subject.reach;
        let first = usize::from(reach.len() > 2 && extent(&reach[0]) <= MAX_CHANNELS);
        let axes = [first, first + 1].map(|dim| {
            let ends = reach.get(dim).unwrap_or(&[0, 0]);
            let points_per_cell = (extent(ends) - 1) / side as i64 + 1;
            let cells = ((extent(ends) - 1) / points_per_cell + 1) as usize;
            Axis { dim, min: ends[0].into(), points_per_cell, cells, pixels_per_cell: 1 }
        });
        let zoom = axes.iter().fold(zoom, |zoom, axis| zoom.min(side / axis.cells));
        Grid(axes.map(|a| Axis { pixels_per_cell: zoom.max(MIN_SIDE / a.cells), ..a }))
    }

    pub fn size(&self) -> [usize; 2] {
        self.0.map(|axis| axis.cells * axis.pixels_per_cell)
    }

    fn cells_of(&self, step: &Step, shift: [i64; 2]) -> impl Iterator<Item = usize> + use<> {
        let ([across, down], width) =
            ([0, 1].map(|a| self.0[a].cells_of(step, shift[a])), self.0[0].cells);
        down.flat_map(move |row| across.clone().map(move |column| row * width + column))
    }
}

pub(crate) struct Panel<'a> {
    subject: &'a Subject,
    grid: Grid,
    corner: [usize; 2],
    /// For each cell, what each thread's storage has there.
    storage: Vec<[Ink; THREADS]>,
    /// For each cell, the load or store since the last frame.
    flashes: Vec<Ink>,
    /// The frames that must still draw it: one to show a flash, and one to take it away.
    stale_frames: u8,
}

impl<'a> Panel<'a> {
    pub fn new(subject: &'a Subject, grid: Grid, corner: [usize; 2]) -> Panel<'a> {
        let cells = grid.0[0].cells * grid.0[1].cells;
        let ink = if subject.is_computed { Ink::UNTOUCHED } else { Ink::INPUT };
        let (storage, flashes) = (vec![[ink; THREADS]; cells], vec![Ink::PAPER; cells]);
        Panel { subject, grid, corner, storage, flashes, stale_frames: 1 }
    }

    pub fn apply(&mut self, step: &Step) {
        self.stale_frames = 2;
        let (held, is_computed) = (Ink::held(step.thread), self.subject.is_computed);
        let release = |ink| match ink {
            Ink::ALLOCATED => Ink::UNTOUCHED,
            ink => ink.min(Ink::GONE),
        };
        match step.action {
            // Folded storage has room for only a part of its region.
            Action::Allocate if self.subject.fold != [0; 3] => {}
            Action::Allocate => self.change(step, [0, 0], |_| Ink::ALLOCATED),
            Action::Free if !self.subject.is_consumed => {}
            Action::Free => self.change(step, [0, 0], release),
            // An extern stage, the cache or the caller may have put the value there.
            Action::Load => {
                self.change(
                    step,
                    [0, 0],
                    |ink| if is_computed && ink < Ink::INPUT { held } else { ink },
                );
                self.flash(step, Ink::LOADED);
            }
            Action::Store => {
                let [across, down] = self.grid.0.map(|axis| i64::from(self.subject.fold[axis.dim]));
                for overwritten in [[across, 0], [-across, 0], [0, down], [0, -down]] {
                    self.change(step, overwritten, release);
                }
                self.change(step, [0, 0], |_| held);
                self.flash(step, Ink::STORED);
            }
        }
    }

    fn change(&mut self, step: &Step, shift: [i64; 2], new: impl Fn(Ink) -> Ink) {
        for cell in self.grid.cells_of(step, shift) {
            let ink = &mut self.storage[cell][usize::from(step.owner)];
            *ink = new(*ink);
        }
    }

    fn flash(&mut self, step: &Step, ink: Ink) {
        for cell in self.grid.cells_of(step, [0, 0]) {
            self.flashes[cell] = self.flashes[cell].max(ink);
        }
    }

    /// Draws the present state, and ends its flashes.
    pub fn draw(&mut self, canvas: &mut Canvas) {
        let Some(later) = self.stale_frames.checked_sub(1) else { return };
        let (width, cell) = (self.grid.0[0].cells, self.grid.0.map(|axis| axis.pixels_per_cell));
        let size = cell.map(|side| side - usize::from(cell[0].min(cell[1]) >= RULED_CELL));
        for (index, (storage, &flash)) in self.storage.iter().zip(&self.flashes).enumerate() {
            let place = [index % width, index / width];
            let ink = storage.iter().copied().fold(flash, Ink::max);
            canvas.fill([0, 1].map(|a| self.corner[a] + place[a] * cell[a]), size, ink);
        }
        self.flashes.fill(Ink::PAPER);
        self.stale_frames = later;
    }
}
