//! Runs the threads of a block one after another, each until it must wait for others.

use super::memory::{GARBAGE, Spaces};
use super::ptx::{Action, Address, Kernel, Register, SPECIAL};

const WARP: usize = 32;

#[derive(Clone)]
struct Thread {
    registers: Vec<u64>,
    local: Vec<u8>,
    /// The next instruction.
    at: usize,
}

pub fn run_grid(
    kernel: &Kernel,
    grid: [u32; 3],
    count: u32,
    mut spaces: Spaces,
) -> Result<(), String> {
    let first = Thread {
        registers: kernel.registers.clone(),
        local: vec![GARBAGE; kernel.local_bytes],
        at: 0,
    };
    let (mut threads, [columns, rows, layers]) = (vec![first; count as usize], grid.map(u64::from));
    for block in 0..columns * rows * layers {
        let (x, y, z) = (block % columns, block / columns % rows, block / columns / rows);
        for (number, thread) in (0..).zip(&mut threads) {
            thread.registers[..SPECIAL.len()]
                .copy_from_slice(&[number, x, y, z, columns, rows, layers]);
            thread.at = 0;
        }
        spaces.shared.fill(GARBAGE);
        // A missing barrier shows in one order or the other.
        let is_backwards = block % 2 == 1;
        loop {
            for turn in 0..threads.len() {
                let number = if is_backwards { threads.len() - 1 - turn } else { turn };
                threads[number].run(kernel, &mut spaces)?;
            }
            if shuffle(kernel, &mut threads)? {
                continue;
            }
            if threads.iter().all(|thread| matches!(kernel.code[thread.at].action, Action::Return))
            {
                break;
            }
            if threads.iter().any(|thread| thread.at != threads[0].at) {
                return Err("only some threads reach a barrier".to_owned());
            }
            threads.iter_mut().for_each(|thread| thread.at += 1);
        }
    }
    Ok(())
}

/// Lets go the threads that wait at a shuffle, if there are any.
fn shuffle(kernel: &Kernel, threads: &mut [Thread]) -> Result<bool, String> {
    let (mut results, mut is_waiting) = (Vec::new(), false);
    for (number, thread) in threads.iter().enumerate() {
        let Action::Shuffle(names) = kernel.code[thread.at].action else { continue };
        let [_, _, lane, segments, members] =
            names.map(|name| thread.registers[name] as u32 as usize);
        let (warp, own, fixed) =
            (&threads[number / WARP * WARP..], number % WARP, segments >> 8 & 31);
        let (source, last) =
            (own & fixed | lane & 31 & !fixed, own & fixed | segments & 31 & !fixed);
        let source = if source <= last { source } else { own };
        if members >> source & members >> own & 1 == 0 {
            return Err("a shuffle involves a thread that is not among its members".to_owned());
        }
        let is_here = |lane: usize| warp.get(lane).is_some_and(|other| other.at == thread.at);
        is_waiting = true;
        if (0..WARP).all(|lane| members >> lane & 1 == 0 || is_here(lane)) {
            results.push((number, names[0], warp[source].registers[names[1]]));
        }
    }
    if is_waiting && results.is_empty() {
        return Err("only some members reach a shuffle".to_owned());
    }
    for &(number, to, value) in &results {
        threads[number].registers[to] = value;
        threads[number].at += 1;
    }
    Ok(is_waiting)
}

fn word(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

impl Thread {
    fn run(&mut self, kernel: &Kernel, spaces: &mut Spaces) -> Result<(), String> {
        loop {
            let (instruction, r) = (&kernel.code[self.at], &mut self.registers[..]);
            let place = |r: &[u64], at: &Address| r[at.base].wrapping_add(at.offset);
            let part = |bits: u32, parts: &[Register]| bits / parts.len() as u32;
            match &instruction.action {
                _ if instruction.guard.is_some_and(|(test, on)| (r[test] & 1 == 1) != on) => {}
                Action::Return | Action::Barrier | Action::Shuffle(_) => return Ok(()),
                Action::Jump(label) => {
                    self.at = kernel.labels[label];
                    continue;
                }
                Action::Compute(operation, to, [a, b, c, d]) => {
                    r[*to] = operation([r[*a], r[*b], r[*c], r[*d]])
                }
                Action::Pack(bits, to, parts) => {
                    let each = part(*bits, parts);
                    r[*to] = parts
                        .iter()
                        .rev()
                        .fold(0, |all, &p| all << each | r[p] & ((1 << each) - 1));
                }
                Action::Unpack(bits, parts, from) => {
                    let (whole, each) = (r[*from], part(*bits, parts));
                    (0..).zip(parts).for_each(|(index, &to)| r[to] = whole >> (index * each));
                }
                Action::Load(ty, to, at) => {
                    let each = ty.bits as usize / 8;
                    let bytes =
                        spaces.reach(&mut self.local, at.space, place(r, at), each * to.len())?;
                    to.iter()
                        .zip(bytes.chunks(each))
                        .for_each(|(&to, b)| r[to] = ty.integer(word(b)) as u64);
                }
                Action::Store(ty, at, from) => {
                    let each = ty.bits as usize / 8;
                    let bytes =
                        spaces.reach(&mut self.local, at.space, place(r, at), each * from.len())?;
                    for (&from, bytes) in from.iter().zip(bytes.chunks_mut(each)) {
                        bytes.copy_from_slice(&r[from].to_le_bytes()[..each]);
                    }
                }
                Action::Atomic(ty, operation, old, at, [a, b]) => {
                    // No atomic operation reaches a thread's own memory.
                    let bytes =
                        spaces.reach(&mut [], at.space, place(r, at), ty.bits as usize / 8)?;
                    let new = operation([word(bytes), r[*a], r[*b], 0]);
                    r[*old] = word(bytes);
                    bytes.copy_from_slice(&new.to_le_bytes()[..bytes.len()]);
                }
            }
            self.at += 1;
        }
    }
}
