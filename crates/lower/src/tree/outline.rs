//! The tree as `print_loop_nest` shows it. An extent that is not a constant is left out, or is `?`.

use super::{Child, InstanceId, LevelId, ROOT, Step, Tree};
use rustc_hash::FxHashMap;
use std::fmt::Write;

struct Outline<'t, 'a, 'p> {
    tree: &'t Tree<'a, 'p>,
    stored_apart: FxHashMap<LevelId, Vec<InstanceId>>,
    text: String,
}

impl Tree<'_, '_> {
    pub(super) fn outline(&self) -> String {
        let mut outline =
            Outline { tree: self, stored_apart: self.stored_apart(), text: String::new() };
        outline.level(ROOT, 0);
        outline.text
    }
}

impl Outline<'_, '_, '_> {
    fn line(&mut self, depth: usize, text: &str) {
        let _ = writeln!(self.text, "{:indent$}{text}", "", indent = 2 * depth);
    }

    fn level(&mut self, level: LevelId, depth: usize) {
        let (tree, ir) = (self.tree, &self.tree.cx.ir);
        for id in self.stored_apart.remove(&level).into_iter().flatten().rev() {
            self.allocation(id, depth);
        }
        for production in tree[level].productions.iter().rev() {
            for &id in
                production.instances.iter().filter(|&&id| tree.allocated_at(id) == Some(level))
            {
                self.allocation(id, depth);
            }
            production.steps.iter().for_each(|step| self.step(step, depth));
        }
        for child in &tree[level].children {
            match *child {
                Child::Leaf(nest) => {
                    self.line(depth, &format!("{} = ...", tree[nest].stage.name(tree.cx)))
                }
                Child::Loop(inner) => {
                    let counter = tree[inner].counter.expect("only loops are children");
                    let range =
                        ir.as_int(counter.extent).map_or(String::new(), |n| format!(" in 0..{n}"));
                    self.line(
                        depth,
                        &format!("{} {}{range}:", counter.kind.keyword(), ir.var_name(counter.var)),
                    );
                    self.level(inner, depth + 1);
                }
            }
        }
    }

    fn step(&mut self, step: &Step, depth: usize) {
        match step {
            Step::Loops(outside) => {
                let mut owners = self.tree[*outside].owners.iter();
                let is_single =
                    owners.any(|&(nest, _)| self.tree[nest].schedule.single_thread.is_some());
                if is_single {
                    self.line(depth, "gpu_single_thread:");
                }
                self.level(*outside, depth + usize::from(is_single));
            }
            Step::Fail(_) => self.line(depth, "fail"),
            Step::Branch { condition, then, otherwise } => {
                self.line(depth, &format!("if {}:", self.tree.cx.ir.show(*condition)));
                self.step(then, depth + 1);
                self.line(depth, "else:");
                self.step(otherwise, depth + 1);
            }
        }
    }

    fn allocation(&mut self, id: InstanceId, depth: usize) {
        let (instance, cx) = (&self.tree[id], &self.tree.cx);
        let extents = instance.storage.iter().flat_map(|s| &s.allocation).flat_map(|a| &a.extents);
        let extents: Vec<String> =
            extents.map(|&e| cx.ir.as_int(e).map_or("?".to_owned(), |n| n.to_string())).collect();
        self.line(depth, &format!("allocate {}[{}]", cx.name(instance.func), extents.join(", ")));
    }
}
