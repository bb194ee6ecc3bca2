//! Counts the `a4` that meet the bounds, and puts a frame around those of each block.

use super::blocks::{Block, Group};
use super::engine::{Engine, elements, list, run};
use crate::kernels::{BATCH, GROUP_FIELDS};
use crate::quadratic::{Number, Quadratic};
use crate::{Result, Unit};
use oxyhalide_runtime::Buffer;
use std::array;

/// A reduced basis of the modulus. Rows run along its shorter vector, so there are few of them.
#[derive(Clone, Copy)]
pub(super) struct Basis(pub [Number; 2]);

impl Basis {
    pub fn new(unit: &Unit) -> Basis {
        let ([mut short, mut long], field) = (unit.modulus.basis(), &unit.field);
        loop {
            let (overlap, square) = (field.gram(long, short), field.gram(short, short));
            long = long - short * (2 * overlap + square).div_euclid(2 * square) as i64;
            if field.gram(long, long) >= square {
                return Basis([short, long]);
            }
            (short, long) = (long, short);
        }
    }

    pub fn point(self, origin: Number, [i, j]: [i32; 2]) -> Number {
        origin + self.0[0] * i.into() + self.0[1] * j.into()
    }

    /// A member of a class that is within a step of zero.
    pub fn origin(self, class: Number) -> Number {
        let ([along, across], area) = (self.0, |a: Number, b: Number| a.x * b.y - a.y * b.x);
        let steps =
            [area(class, across), area(along, class)].map(|part| part / area(along, across));
        class - along * steps[0] - across * steps[1]
    }
}

/// The least `i` and `j` of some points, and the columns and rows that they cover.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    pub corner: [i32; 2],
    pub size: [i32; 2],
}

#[derive(Default)]
pub(super) struct Census {
    pub points: u64,
    /// For each block. It is empty for those in doubt.
    pub frames: Vec<Frame>,
    /// The blocks with a point so near a bound that rounding could decide it. They are not counted.
    pub doubtful: Vec<Block>,
}

impl Census {
    pub fn take(
        engine: &Engine,
        field: &Quadratic,
        basis: Basis,
        groups: &[Group],
        blocks: &[Block],
    ) -> Result<Census> {
        let records = Vec::from_iter(groups.iter().map(record)).into_flattened();
        let records = Buffer::from_vec(records, [GROUP_FIELDS as i32, groups.len() as i32])?;
        let (plane, most_rows) = plane(field, basis, groups);
        let plane = Buffer::from_vec(plane.into(), [7])?;
        let is_plain = field.discriminant() != -4
            && groups.iter().all(|group| group.loops.classes[0] == Number::ZERO);

        let mut census = Census { frames: Vec::with_capacity(blocks.len()), ..Census::default() };
        for blocks in blocks.chunks(engine.batch()) {
            let mut padded = blocks.to_vec();
            padded.resize(blocks.len().next_multiple_of(BATCH), blocks[0]);
            let (extent, padded, is_real) =
                ([padded.len() as i32], list(&padded)?, field.is_real());
            let (mut counts, list) = (Buffer::new(extent)?, || Buffer::new(extent));
            let [i, j, columns, rows] = &mut [list()?, list()?, list()?, list()?];
            macro_rules! count_by {
                ($kernel:ident) => {
                    run!(
                        engine,
                        $kernel(
                            &records,
                            &padded,
                            &plane,
                            is_real,
                            most_rows,
                            &mut counts,
                            i,
                            j,
                            columns,
                            rows
                        )
                    )
                };
            }
            if is_plain { count_by!(plain_census) } else { count_by!(census) }?;

            let counts = &elements(&counts)?[..blocks.len()];
            let (i, j, columns, rows) =
                (elements(i)?, elements(j)?, elements(columns)?, elements(rows)?);
            census.frames.extend(counts.iter().enumerate().map(|(at, &count)| {
                let size = [columns[at], rows[at]].map(|side| side * i32::from(count > 0.0));
                Frame { corner: [i[at], j[at]].map(|least| least * i32::from(count > 0.0)), size }
            }));
            census.points += counts.iter().map(|&count| (count as i64).max(0) as u64).sum::<u64>();
            let doubtful = blocks.iter().zip(counts).filter(|(_, count)| **count < 0.0);
            census.doubtful.extend(doubtful.map(|(block, _)| block));
        }
        Ok(census)
    }
}

/// The kernel's `plane` and `most_rows`.
fn plane(field: &Quadratic, Basis([along, across]): Basis, groups: &[Group]) -> ([f64; 7], i32) {
    let square = |[first, second]: [f64; 2]| first * first + second * second;
    let largest =
        groups.iter().map(|group| square(group.bounds.quintic.a4_sizes)).fold(0.0, f64::max);
    let steps = |step: Number| (largest / field.gram(step, step) as f64).sqrt();
    // Rounding moves a bound by some 10^-16 of the largest index.
    let doubt = 1e-8 + 1e-12 * steps(along);
    let [ax, ay, bx, by] = [along.x, along.y, across.x, across.y].map(|n| n as f64);
    // In a reduced basis, rows are at least sqrt(3) / 2 of a step apart.
    let most_rows = (2.31 * steps(across)) as i32 + 4;
    ([field.discriminant() as f64 / 4.0, field.t as f64 / 2.0, ax, ay, bx, by, doubt], most_rows)
}

fn record(Group { loops, a2, origin, a5, bounds, .. }: &Group) -> [f64; GROUP_FIELDS] {
    let numbers = [loops.classes[0], *a2, *origin, *a5].map(|a| [a.x as f64, a.y as f64]);
    array::from_fn(|at| match at {
        0..8 => numbers[at / 2][at % 2],
        8 => bounds.quintic.a4_ellipse,
        9 | 10 => bounds.quintic.a4_sizes[at - 9],
        11..17 => bounds.power_sums.of(at as isize - 7).floor() + 0.5,
        17 => bounds.b9 + 0.5,
        _ => bounds.b8,
    })
}
