//! `oxy run --schedule` and `oxy tune`.

use crate::Folder;

#[track_caller]
fn tune(folder: &Folder, line: &str) -> String {
    let output = folder.oxy(line);
    let progress = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && progress.contains("1 tried: best "), "{progress}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn automatic_and_tuned_schedules_give_the_same_files() {
    let folder = Folder::new();
    for (name, input, kind) in [("blur", "in.npy", "npy"), ("unsharp", "in.png", "png")] {
        let printed = tune(
            &folder,
            &format!("tune {name} {input} --seconds 0.2 -o {name}.json --print python"),
        );
        assert!(printed.contains("pipeline.get_func("), "{printed}");
        folder.succeed(&format!("run {name} {input} -o hand.{kind}"));
        for schedule in ["auto", &format!("{name}.json")] {
            folder.succeed(&format!("run {name} {input} -o out.{kind} --schedule {schedule}"));
            assert_eq!(folder.read(&format!("out.{kind}")), folder.read(&format!("hand.{kind}")));
        }
    }

    let other = String::from_utf8(folder.read("blur.json"))
        .unwrap()
        .replace("with caches", "with old caches");
    folder.write("other.json", other);
    let output = folder.oxy("run blur in.npy -o out.npy --schedule other.json");
    assert!(output.status.success());
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .starts_with("note: other.json was tuned for another")
    );
    assert!(
        folder
            .fail("run harris in.png -o out.png --schedule blur.json")
            .contains("blur.json: the schedule is for another pipeline")
    );
}

#[test]
fn mistakes_name_their_cause() {
    let folder = Folder::new();
    for (line, cause) in [
        ("run blur in.npy -o out.npy --schedule none.json", "none.json: "),
        ("run blur in.npy -o out.npy --schedule in.png", "in.png: this is not a schedule"),
        ("run gaussian_blur in.png -o out.png --schedule auto", "it has no one schedule"),
        ("tune blur in.npy -o in.npy", "it holds something other than a schedule"),
        ("tune blur in.npy -o none/s.json", "its folder does not exist"),
        ("tune blur in.npy -o s.json --seconds nan", "give a number from 0"),
        ("tune blur in.npy -o s.json --target evaluator", "nothing to tune"),
    ] {
        let message = folder.fail(line);
        assert!(message.contains(cause), "{line}: {message}");
    }
}
