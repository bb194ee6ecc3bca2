//! Frees expressions, and the chains of functions that they call, without recursion.

use super::{Expr, Kind, Node};
use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};

type Parts = (Kind, Vec<Expr>);

thread_local! {
    /// `Some` while a node is being freed on this thread. Having no destructor, it outlives the
    /// expressions that other thread-local values hold.
    static PENDING: RefCell<ManuallyDrop<Option<Vec<Parts>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

/// Ends the freeing even if the destructor of an extern closure panics.
struct Freeing;

impl Drop for Freeing {
    fn drop(&mut self) {
        drop(PENDING.with_borrow_mut(|pending| pending.take()));
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let parts = (mem::replace(&mut self.kind, Kind::Undef), mem::take(&mut self.args));
        let mut next = PENDING.with_borrow_mut(|pending| match &mut **pending {
            Some(queue) => {
                queue.push(parts);
                None
            }
            idle => {
                *idle = Some(Vec::new());
                Some(parts)
            }
        });
        let _freeing = next.is_some().then(|| Freeing);
        while let Some(parts) = next {
            drop(parts);
            next = PENDING.with_borrow_mut(|pending| pending.as_mut().and_then(Vec::pop));
        }
    }
}
