//! Reduces a lattice by LLL, in integers alone, and finds short members of its cosets.

use crate::exact::polynomial::Element;
use dashu_int::IBig;
use dashu_int::ops::DivEuclid;

#[derive(Default)]
struct Row {
    vector: Element,
    /// Its Gram-Schmidt coefficient on each earlier row, times that row's volume.
    coefficients: Vec<IBig>,
}

pub(super) struct ReducedLattice {
    rows: Vec<Row>,
    /// The Gram determinant of the first `k` rows.
    volumes: Vec<IBig>,
}

impl ReducedLattice {
    /// From independent vectors.
    pub fn new(basis: impl IntoIterator<Item = Element>) -> ReducedLattice {
        let mut lattice = ReducedLattice { rows: Vec::new(), volumes: vec![IBig::ONE] };
        for vector in basis {
            let row = lattice.project(vector);
            let volume = lattice.beyond(&row, &row, lattice.rows.len());
            lattice.volumes.push(volume);
            lattice.rows.push(row);
            lattice.settle_last();
        }
        lattice
    }

    /// By Babai's nearest planes. It is the shortest, if that is far shorter than the basis.
    pub fn shorten(&self, vector: Element) -> Element {
        let mut row = self.project(vector);
        (0..self.rows.len()).rev().for_each(|by| self.reduce(&mut row, by));
        row.vector
    }

    /// The inner product of two rows beyond the first `count`, times the volume of those.
    fn beyond(&self, a: &Row, b: &Row, count: usize) -> IBig {
        let whole = a.vector.iter().zip(&b.vector).map(|(a, b)| a * b).sum();
        (0..count).fold(whole, |rest: IBig, k| {
            (rest * &self.volumes[k + 1] - &a.coefficients[k] * &b.coefficients[k])
                / &self.volumes[k]
        })
    }

    fn project(&self, vector: Element) -> Row {
        let mut row = Row { vector, coefficients: Vec::new() };
        for (count, earlier) in self.rows.iter().enumerate() {
            row.coefficients.push(self.beyond(&row, earlier, count));
        }
        row
    }

    fn reduce(&self, row: &mut Row, by: usize) {
        let (other, volume) = (&self.rows[by], &self.volumes[by + 1]);
        let factor = (&row.coefficients[by] + (volume >> 1)).div_euclid(volume);
        if !factor.is_zero() {
            let coefficients =
                row.coefficients.iter_mut().zip(other.coefficients.iter().chain([volume]));
            let pairs = row.vector.iter_mut().zip(&other.vector).chain(coefficients);
            pairs.for_each(|(own, other)| *own -= &factor * other);
        }
    }

    /// Reduces the basis, given that all but its last row are reduced.
    fn settle_last(&mut self) {
        let mut k = self.rows.len() - 1;
        while (1..self.rows.len()).contains(&k) {
            let mut row = std::mem::take(&mut self.rows[k]);
            self.reduce(&mut row, k - 1);
            let (volumes, shared) = (&self.volumes, row.coefficients[k - 1].clone());
            let swapped = (&volumes[k - 1] * &volumes[k + 1] + &shared * &shared) / &volumes[k];
            if &swapped * 4 >= &volumes[k] * 3 {
                (0..k - 1).rev().for_each(|by| self.reduce(&mut row, by));
                self.rows[k] = row;
                k += 1;
                continue;
            }
            row.coefficients.pop();
            self.rows[k] = std::mem::replace(&mut self.rows[k - 1], row);
            self.rows[k].coefficients.push(shared.clone());
            for later in &mut self.rows[k + 1..] {
                let (c, old) = (&mut later.coefficients, &self.volumes);
                let second = (&old[k + 1] * &c[k - 1] - &shared * &c[k]) / &old[k];
                c[k - 1] = (&swapped * &c[k] + &shared * &second) / &old[k + 1];
                c[k] = second;
            }
            self.volumes[k] = swapped;
            k = (k - 1).max(1);
        }
    }
}
