//! Saving and loading a random pipeline changes nothing about it.

use crate::build::Scope;
use crate::{Result, generate};
use oxyhalide::{ExternFn, Loader, Pipeline};

/// Equal operations are saved once, wherever they were written.
fn without_locations(saved: &str) -> Vec<&str> {
    let steps = saved.lines().filter_map(|line| line.split('"').nth(1));
    steps.filter(|step| !["at", "file"].contains(step)).collect()
}

/// Whether the statements could be compared.
fn round_trip(seed: u64) -> Result<bool> {
    let (case, mut scope) = (generate(seed), Scope::default());
    scope.run_all(&[&case.algorithm[..], &case.schedule].concat())?;
    let pipeline = Pipeline::new(&scope.outputs);
    let statements = pipeline.statements(&scope.target).ok();
    let saved = match pipeline.serialize() {
        Err(error) if statements.is_none() || error.message().contains("extern stage") => {
            return Ok(false);
        }
        saved => saved?,
    };
    let loader = Loader::new().function(&ExternFn::new("extern_call", |n: i32| n));
    if !saved.contains("allow_race_conditions") && !saved.contains("atomic_unchecked") {
        match loader.deserialize(&saved) {
            // What `rfactor` promised of the point written is then no longer known.
            Err(error) if error.fix().is_some_and(|fix| fix.contains("rests on a promise")) => {}
            outcome => drop(outcome?),
        }
    }
    // SAFETY: what is loaded is not run.
    let loaded = unsafe { loader.trusting() }.deserialize(&saved)?.pipeline;
    // Each call in a case has a function of its own, and they load as one.
    if saved.contains("extern_call") {
        return Ok(false);
    }
    if without_locations(&loaded.serialize()?) != without_locations(&saved) {
        return Err("it is saved with other steps the second time".into());
    }
    if loaded.statements(&scope.target).ok() != statements {
        return Err("the statements differ".into());
    }
    Ok(statements.is_some())
}

#[test]
fn slow_a_loaded_pipeline_lowers_to_the_same_statements() {
    let outcomes =
        (0..400).map(|seed| round_trip(seed).map_err(|error| format!("{seed}: {error}")));
    let (passed, failed): (Vec<_>, Vec<_>) = outcomes.partition(|outcome| outcome.is_ok());
    assert!(failed.is_empty(), "{failed:#?}");
    assert!(passed.iter().filter(|&compared| *compared == Ok(true)).count() > 200);
}
