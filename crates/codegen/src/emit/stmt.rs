//! Control flow: loops, branches, parallel tasks, host calls and failure.

use super::allocation::Frame;
use super::value::{Ty, Value};
use super::writer::ScopeKind;
use super::{BODY_SYMBOL, Emitter, INNER_LOOP};
use oxyhalide_ir::{ExprId, HostId, Loop, LoopKind, Scalar, Sharing, Stmt};

/// Whether this has a loop that is not inside a parallel one, or is one itself.
fn loops_serially(stmt: &Stmt) -> bool {
    match stmt {
        Stmt::For(l) => l.kind != LoopKind::Parallel,
        _ => stmt.children().into_iter().any(loops_serially),
    }
}

impl Emitter<'_> {
    pub(super) fn stmt(&mut self, stmt: &Stmt) {
        // Each statement calls the host afresh.
        if stmt.own_exprs().iter().any(|&e| self.ir.has_effects(e)) {
            self.forget_reads();
        }
        match stmt {
            Stmt::Block(parts) => parts.iter().for_each(|part| self.stmt(part)),
            Stmt::For(l) if l.kind == LoopKind::Parallel => self.parallel_loop(l),
            Stmt::For(l) => self.serial_loop(l),
            Stmt::If { condition, then, otherwise } => {
                let condition = self.expr(*condition);
                let then = self.scoped(ScopeKind::Branch, |this| this.stmt(then));
                let otherwise = self.scoped(ScopeKind::Rare, |this| this.stmt(otherwise));
                self.branch(condition, &then, &otherwise);
            }
            Stmt::Store { stores, sharing: Sharing::Threads } => self.atomic_store(&stores[0]),
            Stmt::Store { stores, .. } => self.stores(stores),
            Stmt::Allocate { body, .. } if self.kernel.is_some() => self.stmt(body),
            Stmt::Barrier => self.barrier(),
            Stmt::Allocate { buf, size, check, body } => {
                self.allocate(*buf, *size, *check);
                self.stmt(body);
                self.free(*buf);
            }
            Stmt::Free(buf) => self.free(*buf),
            Stmt::Evaluate(e) => _ = self.expr(*e),
            Stmt::Assert { condition, check, values } => {
                let condition = self.expr(*condition);
                self.fail_unless(condition, *check, |this| this.words(values));
            }
            Stmt::Prefetch { buf, index } => self.prefetch(*buf, *index),
            // Functions of their own compile in parallel, and in time linear in their number.
            Stmt::Produce { body, .. } if !self.out.is_in_loop() && loops_serially(body) => {
                let (task, closure) = self.outline(|this, _| this.stmt(body));
                let call = format!("call i32 @{task}(ptr %context, $0, i64 0)");
                let status = self.out.effect(Scalar::I32, &call, &[closure]);
                self.return_if_failed(status);
            }
            Stmt::Produce { body, .. } => self.stmt(body),
        }
    }

    pub(super) fn scoped(&mut self, kind: ScopeKind, write: impl FnOnce(&mut Self)) -> String {
        if kind == ScopeKind::Loop {
            self.forget_reads();
        }
        self.out.open_scope(kind);
        write(self);
        self.out.close_scope()
    }

    pub(super) fn branch(&mut self, condition: Value, then: &str, otherwise: &str) {
        let n = self.out.tick();
        let other = if otherwise.is_empty() { "join" } else { "else" };
        self.out.line(&format!("  br $0, label %then{n}, label %{other}{n}"), &[condition]);
        self.out.paste(&format!("then{n}:\n{then}  br label %join{n}\n"));
        if !otherwise.is_empty() {
            self.out.paste(&format!("else{n}:\n{otherwise}  br label %join{n}\n"));
        }
        self.out.paste(&format!("join{n}:\n"));
    }

    fn serial_loop(&mut self, l: &Loop) {
        let (start, end, n) = (self.expr(l.start), self.expr(l.end), self.out.tick());
        self.out.function().is_hot = true;
        let has_own_work = l.has_own_work();
        let head = match self.symbol == BODY_SYMBOL && has_own_work {
            true => format!("{INNER_LOOP}{}", self.inner_loops),
            false => format!("loop{n}"),
        };
        self.inner_loops += usize::from(has_own_work);
        let width = self.lockstep_width(l);
        let before = if width == 1 { "ne" } else { "slt" };
        let body = self.scoped(ScopeKind::Loop, |this| {
            let phi = format!("phi i64 [#0, %enter{n}], [%next{n}, %latch{n}]");
            let counter = this.out.effect(Scalar::Index, &phi, &[start]);
            this.counters.insert(l.var, counter);
            if let Some(exit) = l.exit {
                let exit = this.expr(exit);
                this.out.line(&format!("  br $0, label %done{n}, label %go{n}\ngo{n}:"), &[exit]);
            }
            match width {
                1 => this.stmt(&l.body),
                _ => this.in_lockstep(l, counter, end, width),
            }
            let latch = format!(
                "  br label %latch{n}\nlatch{n}:\n  %next{n} = add nsw $0, {width}\n  \
                 %more{n} = icmp {before} i64 %next{n}, #1\n  br i1 %more{n}, label %{head}, label %done{n}"
            );
            this.out.line(&latch, &[counter, end]);
        });
        if self.ir.proves_not_positive(&self.ir.difference(l.start, l.end).offset(1)) {
            self.out.paste(&format!("  br label %enter{n}\n"));
        } else {
            let runs = self.out.effect(Scalar::Bool, "icmp slt $0, #1", &[start, end]);
            self.out.line(&format!("  br $0, label %enter{n}, label %done{n}"), &[runs]);
        }
        self.out.paste(&format!("enter{n}:\n  br label %{head}\n{head}:\n{body}done{n}:\n"));
    }

    fn parallel_loop(&mut self, l: &Loop) {
        let (start, end) = (self.expr(l.start), self.expr(l.end));
        let count = self.out.pure(Scalar::Index, "sub $0, #1", &[end, start]);
        let (task, closure) = self.outline(|this, index| {
            let from_zero = this.ir.as_int(l.start) == Some(0);
            let counter = if from_zero { index } else { this.out.op("add", index, start) };
            this.counters.insert(l.var, counter);
            this.stmt(&l.body);
        });
        self.out.declare("i32", "oxy_parallel_for", "ptr, ptr, ptr, i64");
        let call = format!("call i32 @oxy_parallel_for(ptr %context, ptr @{task}, $0, $1)");
        let status = self.out.effect(Scalar::I32, &call, &[closure, count]);
        self.return_if_failed(status);
    }

    /// Writes a task, which is given its index. Returns its name and its filled closure.
    fn outline(&mut self, write: impl FnOnce(&mut Self, Value)) -> (String, Value) {
        let name = format!("{}.{}", self.symbol, self.out.tick());
        self.forget_reads();
        self.out.open_function();
        self.out.function().is_hot = true;
        self.frames.push(Frame::default());
        let index = self.out.fresh(Scalar::Index);
        write(self, index);
        let captures = self.close_function(&name, &[index]);
        self.out.declare("i32", &name, "ptr, ptr, i64");
        (name, self.pass_words(&captures))
    }

    pub(super) fn close_function(&mut self, name: &str, parameters: &[Value]) -> Vec<Value> {
        self.out.paste("  ret i32 0\n");
        let entry = self.close_frame();
        self.out.close_function(name, parameters, &entry)
    }

    pub(super) fn words(&mut self, exprs: &[ExprId]) -> Vec<Value> {
        let word = |&e: &ExprId| {
            let value = self.expr(e);
            self.out.pack_word(value)
        };
        exprs.iter().map(word).collect()
    }

    pub(super) fn host_call(&mut self, host: HostId, result: Scalar, args: &[ExprId]) -> Value {
        let (when, mut words) = (self.expr(args[0]), self.words(&args[1..]));
        let count = words.len();
        words.push(self.out.constant(Scalar::U64, 0));
        let table = self.exchange(count + 1);
        let answer =
            self.out.effect(Ty::Pointer, &format!("getelementptr i64, $0, i64 {count}"), &[table]);
        self.out.line("  store $0, $1", &[words[count], answer]);
        let call = self.scoped(ScopeKind::Rare, |this| {
            this.pass_words(&words[..count]);
            this.out.declare("i32", "oxy_host_call", "ptr, i32, ptr, i32, ptr");
            let call = format!(
                "call i32 @oxy_host_call(ptr %context, i32 {}, $0, i32 {count}, $1)",
                host.0
            );
            let status = this.out.effect(Scalar::I32, &call, &[table, answer]);
            this.return_if_failed(status);
        });
        self.branch(when, &call, "");
        // The host writes only through the addresses that it is given.
        for read in self.ir.reads_in(args.iter().copied()) {
            if let oxyhalide_ir::Op::AddressOf(buf) = self.ir.op(read) {
                self.out.changed(Some(buf));
            }
        }
        let bits = self.out.effect(Scalar::U64, "load i64, $0", &[answer]);
        self.out.unpack_word(bits, result)
    }

    pub(super) fn fail_unless(
        &mut self,
        condition: Value,
        check: u32,
        values: impl FnOnce(&mut Self) -> Vec<Value>,
    ) {
        self.leave_unless(condition, |this| {
            let values = values(this);
            let (table, count) = (this.pass_words(&values), values.len());
            this.out.declare("i32", "oxy_fail", "ptr, i32, ptr, i32");
            let call =
                format!("call i32 @oxy_fail(ptr %context, i32 {check}, $0, i32 {count}) cold");
            this.out.effect(Scalar::I32, &call, &[table])
        });
    }

    fn return_if_failed(&mut self, status: Value) {
        let succeeded = self.out.pure(Scalar::Bool, "icmp eq $0, 0", &[status]);
        self.leave_unless(succeeded, |_| status);
    }

    fn leave_unless(&mut self, condition: Value, status: impl FnOnce(&mut Self) -> Value) {
        let leave = self.scoped(ScopeKind::Rare, |this| {
            let status = status(this);
            this.leave(status);
        });
        let n = self.out.tick();
        self.out.line(&format!("  br $0, label %fine{n}, label %leave{n}"), &[condition]);
        self.out.paste(&format!("leave{n}:\n{leave}fine{n}:\n"));
    }
}
