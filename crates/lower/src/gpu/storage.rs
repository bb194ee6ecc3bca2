//! Finds memory for a kernel's allocations, since a kernel cannot make any.
//!
//! A block's buffer goes to shared memory if its size has a constant bound, and a thread's stays
//! private if it is small. The others get a part of scratch that the host makes for the launch.

use super::access::{private, redirect};
use super::grid::{Ranges, hull, range};
use super::program::Ids;
use super::regions::Region;
use oxyhalide_ir::interval::Interval;
use oxyhalide_ir::{BufId, ExprId, Ir, Place, Sharing, Stmt};
use rustc_hash::FxHashMap;

/// A bound above this comes from the range of a type, and says nothing about the schedule.
const MAX_BOUNDED_ELEMENTS: i128 = 1 << 24;
/// The most that one thread keeps privately. A driver reserves it for every thread that could run.
const PRIVATE_BYTES: i128 = 8 << 10;

/// Shared memory or scratch, with the elements that one block needs.
pub(super) struct Sized {
    pub buf: BufId,
    pub size: ExprId,
}

pub(super) struct Placer {
    ids: Ids,
    threads: ExprId,
    loops: Ranges,
    pub sized: Vec<Sized>,
    /// Indices into `sized` of shared memory: that which buffers now have, and the rest.
    held: FxHashMap<BufId, usize>,
    idle: Vec<usize>,
    /// The elements of each private buffer.
    private: FxHashMap<BufId, i128>,
    private_bytes: i128,
}

impl Placer {
    pub fn new(ids: Ids, threads: ExprId, grid: Ranges) -> Placer {
        let (sized, held, idle, private) = Default::default();
        Placer { ids, threads, loops: grid, sized, held, idle, private, private_bytes: 0 }
    }

    /// Nothing if a size has no bound.
    pub fn place(&mut self, ir: &mut Ir, stmt: Stmt, in_region: bool) -> Option<Stmt> {
        let (in_region, depth) = (in_region || Region::is_start(&stmt), self.loops.len());
        let placed = match stmt {
            Stmt::Allocate { buf, size, body, .. } => {
                self.allocation(ir, buf, size, *body, in_region)?
            }
            Stmt::Free(buf) => {
                self.idle.extend(self.held.remove(&buf));
                Stmt::default()
            }
            // No thread can reach another's private memory, and atomic operations cannot either.
            Stmt::Store { stores, .. } if self.private.contains_key(&stores[0].buf) => {
                Stmt::Store { stores, sharing: Sharing::None }
            }
            other => {
                if let Stmt::For(l) = &other {
                    self.loops.push(range(ir, l));
                }
                other
                    .try_map_children(ir, |ir, child| self.place(ir, child, in_region).ok_or(()))
                    .ok()?
            }
        };
        self.loops.truncate(depth);
        Some(placed)
    }

    fn allocation(
        &mut self,
        ir: &mut Ir,
        buf: BufId,
        size: ExprId,
        body: Stmt,
        in_region: bool,
    ) -> Option<Stmt> {
        let (buffer, most) = (ir.buffer(buf).clone(), ir.greatest(size).max(1));
        let is_bounded = most <= MAX_BOUNDED_ELEMENTS;
        let more =
            (most - self.private.get(&buf).unwrap_or(&0)).max(0) * i128::from(buffer.ty.bytes());
        let is_small = in_region
            && buffer.place == Place::Scratch
            && self.private_bytes + more <= PRIVATE_BYTES;
        if is_small || buffer.place == Place::Register {
            self.private.entry(buf).and_modify(|size| *size = most.max(*size)).or_insert(most);
            self.private_bytes += more;
            let body = self.place(ir, body, in_region)?;
            return Some(private(ir, buf, most as usize, body));
        }

        let size = if is_bounded {
            ir.index(most as i64)
        } else {
            hull(ir, Interval::point(size), &self.loops)?.hi
        };
        let size = ir.at_least(size, 1);
        let (ids, threads) = (self.ids, self.threads);
        let size = if in_region { ir.mul(size, threads) } else { size };
        let is_shared = buffer.place == Place::Shared
            || (buffer.place == Place::Scratch && is_bounded && !in_region);
        // A thread's own part must not pass to another buffer, since no barrier parts the two.
        let is_reusable = is_shared && !in_region;
        let alike = self.idle.iter().position(|&i| ir.buffer(self.sized[i].buf).ty == buffer.ty);
        let slot =
            alike.filter(|_| is_reusable).map(|i| self.idle.remove(i)).unwrap_or_else(|| {
                let place = if is_shared { Place::Shared } else { Place::Global };
                self.sized.push(Sized { buf: ir.new_buffer(&buffer.name, buffer.ty, place), size });
                self.sized.len() - 1
            });
        self.sized[slot].size = ir.max(self.sized[slot].size, size);
        self.held.extend(is_reusable.then_some((buf, slot)));

        let target = self.sized[slot].buf;
        let body = redirect(ir, body, &mut |ir, b, mut index| {
            (b == buf).then_some(())?;
            if in_region {
                // The threads' copies of one element lie side by side, so their accesses coalesce.
                let spread = ir.mul(index, threads);
                index = ir.add(spread, ir.var(ids.thread));
            }
            let skipped = if is_shared { ir.index(0) } else { ir.mul(ir.var(ids.number), size) };
            Some((target, ir.add(skipped, index)))
        });
        self.place(ir, Stmt::block([body, Stmt::Free(buf)]), in_region)
    }
}
