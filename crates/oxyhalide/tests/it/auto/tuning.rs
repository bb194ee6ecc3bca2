//! The tuner's promises that do not depend on which schedule is faster.

use super::{picture, stencils};
use crate::support::Checked;
use oxyhalide::*;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

const LONG: Duration = Duration::from_secs(3600);

fn after(tries: usize) -> impl FnMut(&Tuning) -> ControlFlow<()> {
    move |tuning| {
        if tuning.tried < tries { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

#[test]
fn an_interrupted_tuner_applies_the_best_so_far() {
    let [tuned, copy] = [(); 2].map(|()| Pipeline::new(&stencils(&picture(204, 104), 2)[2]));
    let tuning =
        tuned.tune(&Target::host()).output([200, 100]).on_progress(after(4)).run(LONG).unwrap();
    assert_eq!((tuning.tried, tuning.rejected), (4, 0));
    assert!(tuning.best <= tuning.first);
    Checked::new(&tuned).run(&[33, 9]);

    let tuner = copy.tune(&Target::host()).output([200, 100]).start_from(&tuning.schedule);
    assert_eq!(tuner.run(Duration::ZERO).unwrap().schedule, tuning.schedule);
    assert_eq!(copy.loop_nest(&Target::host()).unwrap(), tuned.loop_nest(&Target::host()).unwrap());
}

#[test]
fn a_candidate_with_other_results_is_never_chosen() {
    static CALLS: AtomicI32 = AtomicI32::new(0);
    let (x, ticket) =
        (Var::new("x"), ExternFn::new("ticket", |_: i32| CALLS.fetch_add(1, Ordering::Relaxed)));
    let pipeline = Pipeline::new(func("out", x, ticket.call(x)));
    let tuning =
        pipeline.tune(&Target::host()).output([500]).on_progress(after(3)).run(LONG).unwrap();
    assert!(tuning.rejected > 0 && tuning.rejected == tuning.tried - 1, "{tuning:?}");
}

#[test]
fn a_call_that_fails_leaves_the_pipeline_unscheduled() {
    let pipeline = Pipeline::new(&stencils(&picture(20, 20), 2)[2]);
    let (target, plain) = (Target::host(), pipeline.loop_nest(&Target::host()).unwrap());
    assert_eq!(
        pipeline.tune(&target).output([20, 20]).run(LONG).unwrap_err().kind(),
        ErrorKind::Bounds
    );
    assert_eq!(pipeline.tune(&target).output([9]).run(LONG).unwrap_err().kind(), ErrorKind::Rank);
    assert_eq!(pipeline.tune(&target).run(LONG).unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(pipeline.loop_nest(&target).unwrap(), plain);
}
