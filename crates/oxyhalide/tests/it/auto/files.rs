//! Saved schedules, and their printed form.

use super::{elsewhere, picture, stencils};
use expect_test::{expect, expect_file};
use oxyhalide::*;

/// It has every kind of step, name and directive. It must never change.
const VERSION_1: &str = include_str!("version-1.json");

fn unscheduled() -> (Pipeline, ImageParam) {
    let (x, y, src) = (Var::fresh(), Var::new("y"), ImageParam::new("src", Type::I32, 2));
    let row = func("row", (x, y), src.at((x, y)) + src.at((x + 1, y)));
    let r = RDom::new("r", [(0, 40), (0, 40)]);
    let total = func("total", (), 0);
    total.add_assign((), row.at((r.x(), r.y())));
    (Pipeline::new(func("out", (x, y), row.at((x, y)) + row.at((x, y + 1)) - total.at(()))), src)
}

fn nest(pipeline: &Pipeline) -> String {
    pipeline.loop_nest(&"cuda".parse().unwrap()).unwrap()
}

#[test]
fn version_1_loads_and_its_printed_rust_does_the_same() -> Result<()> {
    let schedule = Schedule::deserialize(VERSION_1)?;
    assert_eq!(schedule.serialize(), VERSION_1.replace('\r', ""));
    let (applied, _) = unscheduled();
    applied.apply_schedule(&schedule)?;

    expect_file!["version-1.rs"].assert_eq(&format!("{{\n{}}}\n", schedule.to_rust()));
    let (pipeline, src) = unscheduled();
    let plain = nest(&pipeline);
    include!("version-1.rs");
    assert_ne!(nest(&pipeline), plain);
    assert_eq!(nest(&pipeline), nest(&applied));
    Ok(())
}

#[test]
fn a_saved_schedule_gives_another_copy_the_same_loops() {
    let [first, second] = [(); 2].map(|()| Pipeline::new(&stencils(&picture(1, 1), 3)[3]));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("schedule.json");
    first.autoschedule(&elsewhere()).unwrap().save(&path).unwrap();
    let loaded = Schedule::load(&path).unwrap();
    assert!(loaded.suits(&elsewhere()) && !loaded.suits(&Target::host()));
    second.apply_schedule(&loaded).unwrap();
    assert_eq!(nest(&first), nest(&second));
}

#[test]
fn a_mark_and_windows_line_ends_change_nothing() {
    let edited = format!("\u{feff}{}\r\n\r\n", VERSION_1.replace('\n', " \r\n"));
    assert_eq!(Schedule::deserialize(edited).unwrap(), Schedule::deserialize(VERSION_1).unwrap());
}

#[test]
fn a_bad_schedule_is_refused_and_changes_nothing() {
    let (pipeline, _) = unscheduled();
    let (plain, mut messages) = (nest(&pipeline), String::new());
    for (old, new) in [
        ("\"version\":1", "\"version\":2"),
        ("oxyhalide schedule", "other"),
        ("\"a kernel\"}]}", ""),
        ("\"readers\":[3]", "\"readers\":[4]"),
        ("\"image\":0", "\"image\":1"),
        ("\"index\":1,\"stage\":1", "\"index\":1,\"stage\":0"),
        ("\"index\":1", "\"index\":7"),
        ("\"name\":\"row\"", "\"name\":\"column\""),
        ("\"func\":5,\"stage\":0", "\"func\":5,\"stage\":3"),
        (",32,", ",4000000000,"),
    ] {
        let schedule = Schedule::deserialize(VERSION_1.replace(old, new));
        let error = schedule.and_then(|schedule| pipeline.apply_schedule(&schedule)).unwrap_err();
        messages += &format!("{}\n", error.message());
        assert_eq!(nest(&pipeline), plain);
    }
    expect![[r#"
        this schedule is of version 2, and the newest known is 1
        this is not a schedule that can be read: its `format` is not "oxyhalide schedule"
        this is not a schedule that can be read: EOF while parsing a value at line 22 column 0
        this is not a schedule that can be read: step 3 names a function, stage or input that is not listed
        this is not a schedule that can be read: step 4 names a function, stage or input that is not listed
        this is not a schedule that can be read: step 1 names a function, stage or input that is not listed
        the schedule names a variable that this pipeline does not have
        the schedule is for another pipeline: it has `column` with 2 dimensions and 0 updates where this has `row` with 2 dimensions and 0 updates
        `src_in_row_clone_in_total_partial` has 0 updates, so there is no update 2
        a split factor cannot be 2147483647
    "#]].assert_eq(&messages);
}
