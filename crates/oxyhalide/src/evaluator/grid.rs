//! Values at scattered points of an unbounded grid.

use rustc_hash::FxHashMap;

/// 64 points: a run of a one-dimensional grid, or 8 by 8 of the first two dimensions.
struct Tile {
    present: u64,
    values: [u64; 64],
}

/// Every point given to one grid has the same rank.
#[derive(Default)]
pub(super) struct Grid {
    tiles: Vec<Tile>,
    by_key: FxHashMap<Box<[i32]>, usize>,
    /// The tile last asked for, which the next point is usually in too.
    key: Vec<i32>,
    current: Option<usize>,
}

impl Grid {
    #[inline]
    pub fn get(&mut self, point: &[i32]) -> Option<u64> {
        let slot = self.seek(point);
        let tile = &self.tiles[self.current?];
        (tile.present >> slot & 1 == 1).then_some(tile.values[slot])
    }

    pub fn set(&mut self, point: &[i32], value: u64) {
        let slot = self.seek(point);
        let index = *self.current.get_or_insert_with(|| {
            self.by_key.insert(self.key.as_slice().into(), self.tiles.len());
            self.tiles.push(Tile { present: 0, values: [0; 64] });
            self.tiles.len() - 1
        });
        self.tiles[index].present |= 1 << slot;
        self.tiles[index].values[slot] = value;
    }

    /// Makes the point's tile current, and returns the point's place in it.
    #[inline]
    fn seek(&mut self, point: &[i32]) -> usize {
        if self.key.len() != point.len() {
            self.key.resize(point.len(), 0);
        }
        let mut moved = false;
        let mut enter = |dim: usize, key: i32| {
            moved |= std::mem::replace(&mut self.key[dim], key) != key;
        };
        let slot = match *point {
            [] => 0,
            [x] => {
                enter(0, x >> 6);
                x & 63
            }
            [x, y, ..] => {
                enter(0, x >> 3);
                enter(1, y >> 3);
                let mut dim = 2;
                while dim < point.len() {
                    enter(dim, point[dim]);
                    dim += 1;
                }
                (y & 7) << 3 | x & 7
            }
        };
        if moved {
            self.current = self.by_key.get(self.key.as_slice()).copied();
        }
        slot as usize
    }
}
