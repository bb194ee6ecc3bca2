//! Finds the loops that do the work in LLVM's annotated assembly, for any processor.

use crate::emit::INNER_LOOP;
use std::collections::BTreeMap;

/// The machine code of one loop, without the loops inside it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// Labels and instructions, with no comments but those on spills.
    pub text: String,
    pub instructions: usize,
    /// Writes of a register to the stack for lack of room, and reads of such a value.
    pub spills: usize,
    pub reloads: usize,
    pub integer_divisions: usize,
    pub calls: usize,
}

/// A line that starts in the first column, with all up to the next such.
struct Block<'a> {
    lines: Vec<&'a str>,
}

impl<'a> Block<'a> {
    /// Comments have no tab before them, and instructions do.
    fn heading(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().copied().take_while(|line| !line.starts_with('\t'))
    }

    /// Such as `BB0_3`, for the innermost loop that it is in.
    fn own_loop(&self) -> Option<&'a str> {
        let label = |text: &'a str| text[text.find("BB")?..].split([':', ' ']).next();
        match self.heading().any(|line| line.contains("Loop Header: Depth")) {
            true => label(self.lines[0]),
            false => label(self.heading().find_map(|line| line.split_once("Header="))?.1),
        }
    }

    /// The number of the loop that it was the start of, and the mark that starts a comment.
    fn inner_loop(&self) -> Option<(usize, &'a str)> {
        let mut words = self.lines[0].split_whitespace().rev();
        let number = words.next()?.strip_prefix('%')?.strip_prefix(INNER_LOOP)?.parse().ok()?;
        Some((number, words.next()?))
    }
}

/// By their numbers in `Survey::loops`. One that LLVM has done away with is missing.
pub fn inner_loops(module: &str) -> BTreeMap<usize, Listing> {
    let lines: Vec<&str> = module.lines().filter(|line| !line.is_empty()).collect();
    let blocks = lines.chunk_by(|_, next| next.starts_with([' ', '\t']));
    let blocks: Vec<Block> = blocks.map(|lines| Block { lines: lines.to_vec() }).collect();
    let mut members: BTreeMap<&str, Vec<&Block>> = BTreeMap::new();
    for block in &blocks {
        block
            .own_loop()
            .into_iter()
            .for_each(|label| members.entry(label).or_default().push(block));
    }
    let listing = |block: &Block| {
        let ((number, mark), mut listing) = (block.inner_loop()?, Listing::default());
        let lines = members[block.own_loop()?].iter().flat_map(|block| &block.lines);
        lines.for_each(|line| listing.add(line, mark));
        Some((number, listing))
    };
    blocks.iter().filter_map(listing).collect()
}

impl Listing {
    fn add(&mut self, line: &str, mark: &str) {
        let (code, comment) = line.split_once(&format!("{mark} ")).unwrap_or((line, ""));
        let (name, code) = (code.split_whitespace().next(), code.trim_end());
        match name {
            Some(_) if !line.starts_with('\t') => self.text += &format!("{code}\n"),
            Some(name) if !name.starts_with('.') => {
                let [is_spill, is_reload] = ["Spill", "Reload"].map(|word| comment.ends_with(word));
                self.instructions += 1;
                self.spills += usize::from(is_spill);
                self.reloads += usize::from(is_reload);
                self.integer_divisions += usize::from(is_integer_division(name));
                self.calls += usize::from(name.starts_with("call") || name == "bl");
                let note = if is_spill || is_reload {
                    format!("  {mark} {comment}")
                } else {
                    String::new()
                };
                self.text += &format!("{code}{note}\n");
            }
            _ => {}
        }
    }
}

fn is_integer_division(name: &str) -> bool {
    let x86 = ["divb", "divw", "divl", "divq"].contains(&name.strip_prefix('i').unwrap_or(name));
    x86 || ["udiv", "sdiv", "div", "divu", "divuw", "divdu", "divwu", "i64.div_u"].contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_has_its_own_blocks_and_no_others() {
        let module = "f:\n\
            .LBB0_1:    // %loop7\n   // =>This Loop Header: Depth=1\n   //  Child Loop BB0_3 Depth 2\n\
            \tmov\tx0, #0\n\
            .LBB0_2:    // %latch9\n   //  in Loop: Header=BB0_3 Depth=2\n\
            \tldr\tq0, [sp, #16]   // 16-byte Folded Reload\n\t.p2align\t4\n\
            .LBB0_3:    // %inner4\n   //  Parent Loop BB0_1 Depth=1\n   // =>  This Inner Loop Header: Depth=2\n\
            \tudiv\tx1, x2, x3   // a remark\n\
            // %bb.4:   // %done9\n   //  in Loop: Header=BB0_1 Depth=1\n\tret\n";
        let text = ".LBB0_2:\n\tldr\tq0, [sp, #16]  // 16-byte Folded Reload\n.LBB0_3:\n\tudiv\tx1, x2, x3\n";
        let (instructions, reloads, integer_divisions) = (2, 1, 1);
        let listing = Listing {
            text: text.into(),
            instructions,
            reloads,
            integer_divisions,
            ..Listing::default()
        };
        assert_eq!(inner_loops(module), [(4, listing)].into());
    }
}
