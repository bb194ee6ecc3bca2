//! The simplifier never changes a value, and what it knows of an expression is true.

use crate::edges::*;
use crate::formulas::Formulas;
use oxyhalide::unstable::Formula;
use oxyhalide_ir::simplify::rules::{Bindings, Pattern, RULES};
use oxyhalide_ir::{ExprId, Ir, Op, Range, Scalar, Type};
use std::collections::BTreeMap;

fn as_written(ir: &mut Ir, op: Op, ty: Type, args: &[ExprId]) -> ExprId {
    ir.intern(op, ty, args)
}

fn wildcards<'a>(pattern: &'a Pattern, found: &mut BTreeMap<usize, &'a Pattern>) {
    match pattern {
        Pattern::Any(slot) | Pattern::Constant(slot) | Pattern::Condition(slot) => {
            found.insert(*slot, pattern);
        }
        Pattern::Apply(_, operands) => operands.iter().for_each(|each| wildcards(each, found)),
        Pattern::Number(_) | Pattern::Truth(_) => {}
    }
}

#[test]
fn every_rule_holds_at_the_edges_of_every_type_that_it_claims() {
    for (rule, ty) in RULES.iter().flat_map(|rule| TYPES.map(|ty| (rule, ty))) {
        if !(rule.holds_for)(ty) {
            continue;
        }
        let (ir, mut slots, mut bound) = (&mut Ir::new(), BTreeMap::new(), Bindings::default());
        wildcards(&rule.before, &mut slots);
        let types = slots.iter().map(|(&slot, wildcard)| {
            let ty = if matches!(wildcard, Pattern::Condition(_)) { Scalar::Bool } else { ty };
            let var = ir.new_var("v", ty);
            bound[slot] = Some(ir.var(var));
            ty
        });
        let all_values = combinations(&types.map(edges).collect::<Vec<_>>());
        let sides = [&rule.before, &rule.after].map(|p| p.build(ir, ty.into(), &bound, as_written));
        let (result, sides) = (ir.scalar(sides[0]), sides.map(|side| Formula::new(ir, side)));
        for values in all_values {
            // The simplifier must also get it right when it finds the rule by itself.
            for (n, (&slot, wildcard)) in slots.iter().enumerate() {
                if matches!(wildcard, Pattern::Constant(_)) {
                    bound[slot] = Some(ir.constant(ty, values[n]));
                }
            }
            let made = rule.before.build(ir, ty.into(), &bound, Ir::make);
            let [before, after, made] = [&sides[0], &sides[1], &Formula::new(ir, made)]
                .map(|side| side.evaluate(|var| values[var.index()]).expect("nothing overflows"));
            let holds = same(result, before, after) && same(result, before, made);
            assert!(holds, "`{}` is false for the {ty} bits {values:x?}", rule.text);
        }
    }
}

/// Each operation on a type, with the type of its result and the number of its operands.
fn operations(ty: Scalar) -> Vec<(Op, Scalar, usize)> {
    let mut all: Vec<_> = unary_ops(ty).iter().map(|&op| (Op::Unary(op), ty, 1)).collect();
    all.extend(binary_ops(ty).iter().map(|&op| (Op::Binary(op), ty, 2)));
    all.extend(comparisons(ty).iter().map(|&op| (Op::Binary(op), Scalar::Bool, 2)));
    all.extend(ty.is_float().then_some((Op::Fma, ty, 3)));
    for to in TYPES.into_iter().filter(|&to| !(ty.is_float() && to == Scalar::Index)) {
        all.push((Op::Cast, to, 1));
        let is_data = ![to, ty].contains(&Scalar::Index) && to != Scalar::Bool;
        all.extend((is_data && to.bits() == ty.bits()).then_some((Op::Reinterpret, to, 1)));
    }
    all
}

#[test]
fn every_operation_on_edge_values_folds_to_what_the_evaluator_gives() {
    for ty in TYPES {
        for (op, result, count) in operations(ty) {
            let ir = &mut Ir::new();
            for values in combinations(&vec![edges(ty); count]) {
                let args: Vec<_> = values.iter().map(|&bits| ir.constant(ty, bits)).collect();
                let (written, made) = (ir.intern(op, result, &args), ir.make(op, result, &args));
                let Some(expected) = Formula::new(ir, written).evaluate(|_| 0) else { continue };
                let folded = ir.as_bits(made).is_some_and(|bits| same(result, bits, expected));
                assert!(folded, "{} is not {}", ir.show(written), ir.show(made));
                assert_facts_hold(ir, written, expected, String::new);
            }
        }
    }
}

fn assert_facts_hold(ir: &Ir, e: ExprId, bits: u64, context: impl Fn() -> String) {
    let (ty, range) = (ir.scalar(e), ir.range(e));
    let end = |end: i128| if end.abs() < Range::INFINITE { end as f64 } else { end as f64 / 0.0 };
    let holds = match ty.is_float().then(|| as_float(ty, bits)) {
        Some(value) if value.is_nan() => ir.may_be_nan(e),
        Some(value) => (end(range.lo)..=end(range.hi)).contains(&value),
        None => range.contains(Range::point(ty.decode(bits))),
    };
    assert!(holds, "{} is {bits:#x}, outside {range:?} {}", ir.show(e), context());
}

#[test]
fn random_expressions_keep_their_values_and_stay_within_what_is_proved_of_them() {
    let (mut compared, mut rewritten, mut proofs) = (0, 0, 0);
    for seed in 0..crate::seeds(6000) {
        let mut formulas = Formulas::new(seed, false);
        let assignments: Vec<_> = (0..24).filter_map(|_| formulas.assignment()).collect();
        let Formulas { ir, made, .. } = &formulas;
        let mut last_index: Option<ExprId> = None;
        for twin in made.iter().filter(|_| !ir.overflowed()) {
            let (e, ty) = (twin.simplified, ir.scalar(twin.written));
            let [written, simplified] = [twin.written, e].map(|e| Formula::new(ir, e));
            let ends = (ty == Scalar::Index).then(|| ir.least(e)..=ir.greatest(e));
            let above = last_index.filter(|&last| ends.is_some() && ir.proves_at_most(e, last));
            for at in &assignments {
                let (Some(expected), Some(actual)) = (at.value(&written), at.value(&simplified))
                else {
                    continue;
                };
                let context = || {
                    format!("from {} at {} (seed {seed})", ir.show(twin.written), at.describe(ir))
                };
                assert!(same(ty, actual, expected), "{} is wrong {}", ir.show(e), context());
                assert_facts_hold(ir, twin.written, expected, context);
                assert_facts_hold(ir, e, actual, context);
                let within = ends.as_ref().is_none_or(|ends| ends.contains(&ty.decode(actual)));
                assert!(within, "{} leaves {ends:?} {}", ir.show(e), context());
                if let Some(limit) = above.and_then(|above| at.value(&Formula::new(ir, above))) {
                    assert!(actual as i64 <= limit as i64, "a false proof {}", context());
                    proofs += 1;
                }
                compared += 1;
                rewritten += usize::from(e != twin.written);
            }
            last_index = ends.map(|_| e).or(last_index);
        }
    }
    println!("{compared} values compared, {rewritten} of them rewritten, and {proofs} proofs");
    assert!(compared > 300_000 && rewritten > compared / 4 && proofs > 10_000);
}

/// The lanes of an expression made of constants, broadcasts, shuffles and opaque vectors.
fn lanes(ir: &Ir, e: ExprId) -> Vec<i64> {
    let count = ir.ty(e).lanes as usize;
    let operands: Vec<i64> = ir.args(e).iter().flat_map(|&arg| lanes(ir, arg)).collect();
    match ir.op(e) {
        Op::Const(bits) => vec![bits as i64; count],
        Op::Broadcast => vec![operands[0]; count],
        Op::Lanes(list) => ir.list(list).into(),
        Op::Shuffle(picks) => ir.list(picks).iter().map(|&pick| operands[pick as usize]).collect(),
        _ => (0..count as i64).map(|lane| 1000 * i64::from(e.0) + lane).collect(),
    }
}

#[test]
fn shuffles_keep_their_lanes() {
    let (ir, mut rng) = (&mut Ir::new(), fastrand::Rng::with_seed(1));
    let (var, four) = (ir.new_var("v", Scalar::I64), Scalar::I64.lanes(4));
    let (scalar, buffer) = (ir.var(var), oxyhalide_ir::BufId(0));
    let mut vectors = vec![scalar, ir.broadcast(scalar, 3), ir.lanes(Scalar::I64, &[5, 6, 9])];
    vectors.extend([ir.constant(four, 7), ir.intern(Op::Load(buffer), four, &[])]);
    for _ in 0..3000 {
        let known = if rng.bool() { 5 } else { vectors.len() };
        let operands: Vec<_> = (0..rng.usize(1..=3)).map(|_| vectors[rng.usize(..known)]).collect();
        let all: Vec<i64> = operands.iter().flat_map(|&operand| lanes(ir, operand)).collect();
        let (first, in_order) = (rng.usize(..all.len()), rng.bool());
        let pick = |n| if in_order { (first + n) % all.len() } else { rng.usize(first..all.len()) };
        let picks: Vec<i64> = (0..1 + first % 4).map(pick).map(|pick| pick as i64).collect();
        let shuffled = ir.shuffle(&operands, &picks);
        assert_eq!(lanes(ir, shuffled), picks.iter().map(|&p| all[p as usize]).collect::<Vec<_>>());
        vectors.extend((ir.size([shuffled]) < 8).then_some(shuffled));
    }
}
