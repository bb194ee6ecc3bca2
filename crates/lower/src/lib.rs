//! Internal to oxyhalide and not stable: turns an algorithm and a schedule, both plain data, into
//! a loop nest.

pub mod algorithm;
mod arguments;
mod context;
mod entry;
mod error;
pub mod gpu;
pub mod limits;
mod lowered;
mod needed;
mod passes;
mod prepare;
mod probes;
mod region;
pub mod schedule;
mod stage_regions;
mod survey;
pub mod trace;
mod tree;

pub use error::{Check, LowerError, LowerErrorKind, ShapeField};
pub use lowered::{Lowered, Machine, Permute};
pub use probes::{Probes, Word};
pub use stage_regions::{StageRegions, stage_regions};
pub use survey::{FuncFacts, InnerLoop, Survey};

use algorithm::Program;
use context::Context;
use oxyhalide_ir::verify::{Form, verify};
use oxyhalide_ir::{LoopKind, Stmt};
use schedule::Schedule;

/// Lowers a well-typed program. Needs a deep stack: passes recurse over expressions.
pub fn lower(
    program: &Program,
    schedule: &Schedule,
    machine: &Machine,
) -> Result<Lowered, LowerError> {
    Ok(run_passes(program, schedule, machine, false, None)?.0)
}

/// As `lower`, and describes the result. With `probes`, the code keeps records for a profiler.
pub fn lower_and_survey(
    program: &Program,
    schedule: &Schedule,
    machine: &Machine,
    probes: Option<Probes>,
) -> Result<(Lowered, Survey), LowerError> {
    let (lowered, survey) = run_passes(program, schedule, machine, true, probes)?;
    Ok((lowered, survey.expect("it was asked for")))
}

fn run_passes(
    program: &Program,
    schedule: &Schedule,
    machine: &Machine,
    surveys: bool,
    probes: Option<Probes>,
) -> Result<(Lowered, Option<Survey>), LowerError> {
    let cx = &mut Context::new(program, schedule);
    let mut plan = prepare::convert(cx)?;
    let needed = needed::analyse(cx, &plan)?;
    prepare::inline(cx, &mut plan)?;
    let nest = tree::build(cx, &plan, &needed)?;
    let bounds = entry::bounds_function(cx, &plan, &needed, &nest);

    let arguments: Vec<_> = plan.arguments.slots.iter().map(|slot| slot.0).collect();
    let checked = |cx: &Context, stmt: Stmt, form: Form| {
        if cfg!(debug_assertions)
            && let Err(fault) = verify(&cx.ir, &stmt, &arguments, form)
        {
            panic!("lowering made bad code: {fault}");
        }
        stmt
    };
    let bounds = checked(cx, bounds, Form::Vectorized);
    let body = checked(cx, nest.body, Form::Flat);
    let body = passes::unroll(cx, body)?;
    let body = checked(cx, body, Form::Unrolled);
    let (body, device) = gpu::offload(cx, &plan, body, machine.gpu)?;
    let body = checked(cx, body, Form::Unrolled);
    let body = passes::spread_over_lanes(&mut cx.ir, body, machine);
    let body = checked(cx, body, Form::Unrolled);
    let body = passes::look_ahead(&mut cx.ir, body);
    let body = checked(cx, body, Form::Unrolled);
    let body = passes::partition(&mut cx.ir, body);
    let body = checked(cx, body, Form::Partitioned);
    let body = passes::unroll_transposes(&mut cx.ir, body);
    let body = checked(cx, body, Form::Partitioned);
    body.visit(&mut |stmt| match stmt {
        Stmt::For(l) if l.kind == LoopKind::Vectorized => _ = cx.lane_vars.insert(l.var),
        _ => {}
    });
    let tracer = schedule.trace.as_ref().map(|trace| trace.host);
    let body = passes::vectorize(&mut cx.ir, body, machine, tracer);
    let body = checked(cx, body, Form::Vectorized);
    let improvements = [
        passes::regroup,
        passes::cut_odd_vectors,
        passes::narrow,
        passes::share_weights,
        passes::carry_scans,
    ];
    let body = improvements.iter().fold(body, |body, pass| {
        let body = pass(&mut cx.ir, body);
        checked(cx, body, Form::Vectorized)
    });

    let survey = surveys.then(|| Survey::new(cx, &plan, &body));
    let body = probes.into_iter().fold(body, |body, probes| {
        let body = probes::add_probes(cx, &plan, &needed, body, probes, !device.kernels.is_empty());
        checked(cx, body, Form::Vectorized)
    });

    cx.refuse_overflow()?;
    let lowered = Lowered {
        ir: std::mem::take(&mut cx.ir),
        arguments: plan.arguments.slots,
        bounds,
        body,
        checks: std::mem::take(&mut cx.checks),
        device,
        func_names: program.funcs.iter().map(|func| func.name.clone()).collect(),
        outline: nest.outline,
    };
    Ok((lowered, survey))
}
