use super::*;
use crate::enumeration::EVERY_ROW;
use crate::exact::Filters;
use crate::testing::{GENERATED, expected, finish, fixture, unit, without_time};
use oxyhalide_gpu_checks::skip;
use tempfile::{TempDir, tempdir};

fn resumable<'a>(unit: &'a Unit, folder: &TempDir) -> Search<'a> {
    Search::new(unit, folder.path().join("out"))
        .checkpoint(folder.path().join("state"), Duration::ZERO)
}

fn failure(search: Search) -> String {
    search.run(|_| ControlFlow::Continue(())).unwrap_err().to_string()
}

#[test]
fn generated_units_give_the_originals_results_on_any_number_of_threads() {
    let result = tempfile::NamedTempFile::new().unwrap();
    for (name, threads) in GENERATED.into_iter().zip([1, 2, 7].into_iter().cycle()) {
        finish(Search::new(&unit(name), result.path()).threads(threads.try_into().unwrap()));
        assert_eq!(without_time(result.path()), expected(name), "{name}");
    }
}

/// These have no licence, so they are not in the repository.
fn outside_units() -> Option<PathBuf> {
    let folder = fixture("../../../../shared/fields/units");
    if !folder.is_dir() {
        skip("../shared/fields/units is absent");
    }
    folder.is_dir().then_some(folder)
}

#[test]
fn slices_of_production_units_give_the_originals_results() {
    let (Some(folder), result) = (outside_units(), tempfile::NamedTempFile::new().unwrap()) else {
        return;
    };
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let units = Vec::from_iter(paths.filter(|path| path.to_string_lossy().ends_with(".dat")));
    assert!(!units.is_empty());
    for path in
        units.iter().filter(|path| !GENERATED.iter().any(|name| path.file_stem().unwrap() == *name))
    {
        finish(Search::new(&Unit::read(path).unwrap(), result.path()));
        assert_eq!(
            without_time(result.path()),
            without_time(&path.with_extension("out")),
            "{path:?}"
        );
    }
}

#[test]
fn a_checkpoint_from_a_production_log_resumes() {
    let (Some(units), folder) = (outside_units(), tempdir().unwrap()) else { return };
    let path = units.join("full/sf5_DS-14x11_Grp10973of705883.dat");
    for text in
        ["10 -8 3 0 0 1 -2 -9 3 67542400 0 0 0 5", "14 -18 22 0 0 1 -2 2 -3 79884800 0 0 0 5"]
    {
        fs::write(folder.path().join("state"), text.replace(' ', "\n")).unwrap();
        finish(resumable(&Unit::read(&path).unwrap(), &folder));
        assert_eq!(
            without_time(&folder.path().join("out")),
            without_time(&path.with_extension("out"))
        );
    }
}

#[test]
fn a_search_that_is_stopped_at_every_slice_loses_and_doubles_nothing() {
    let (unit, folder) = (unit("p5_s3-5"), tempdir().unwrap());
    let (result, mut stops, mut fraction) = (folder.path().join("out"), 0, 0.0);
    let mut inspected = 0;
    loop {
        let outcome = resumable(&unit, &folder).threads(16.try_into().unwrap()).run(|progress| {
            assert!(std::mem::replace(&mut fraction, progress.fraction) <= progress.fraction);
            match std::mem::replace(&mut inspected, progress.counts.inspected) < inspected {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        if outcome.unwrap() != Outcome::Stopped {
            break;
        }
        // As if it had been killed while writing the result.
        fs::write(&result, "x^10 + 1\nx^10 -").unwrap();
        stops += 1;
    }
    assert!(stops >= 2);
    assert_eq!(without_time(&result), expected("p5_s3-5"));

    let before = fs::read(&result).unwrap();
    assert!(matches!(finish(resumable(&unit, &folder)), Outcome::AlreadyFinished(_)));
    assert_eq!(fs::read(&result).unwrap(), before);
}

/// What GetDecics would save after each polynomial.
fn original_checkpoints(unit: &Unit) -> Vec<String> {
    let (enumeration, filters) = (Enumeration::new(unit), Filters::new(&unit.field, &unit.primes));
    let (mut counts, mut all) = (Counts::default(), Vec::new());
    for job in slices::cut(&enumeration, slices::position(&[0]), f64::INFINITY).0 {
        let (classes, [e1, e2]) = (unit.vectors[job.vector], unit.modulus.basis());
        let loops = enumeration.loops(&classes);
        let bounds = loops.bounds(job.a5, loops.quintic_bounds(job.a5));
        let a3s = loops.a3(job.a2, &bounds.quintic);
        let a3s = a3s.points(EVERY_ROW).filter(|&a3| loops.a3_test(job.a2)(a3, &bounds));
        for quintic in a3s.flat_map(|a3| loops.inspected([job.a2, a3, job.a5], &bounds, EVERY_ROW))
        {
            counts.inspected += 1;
            filters.apply(&quintic, &mut counts).unwrap();
            let indices = [4, 1, 2, 3].map(|k| {
                let offset = quintic[k] - classes[k];
                let row = offset.y / e2.y;
                format!("{}\n{row}", (offset.x - row * e2.x) / e1.x + i64::from(k == 3))
            });
            let counts = counts.stages().map(|count| count.to_string());
            all.push(format!("{}\n{}\n{}\n3", job.vector, indices.join("\n"), counts.join("\n")));
        }
    }
    all
}

#[test]
fn the_originals_checkpoints_give_its_result_whatever_it_printed_again() {
    let (unit, folder) = (unit("m11_s11_tiny"), tempdir().unwrap());
    let (checkpoints, lines) = (original_checkpoints(&unit), expected("m11_s11_tiny"));
    assert_eq!(checkpoints.len(), 486);
    let prepare = |checkpoint: &str, printed: &[String]| {
        fs::write(folder.path().join("state"), checkpoint).unwrap();
        fs::write(folder.path().join("out"), printed.join("\n") + "\n").unwrap();
    };
    let finished = "9 0 0 0 0 0 0 0 0 486 19 19 9 3".to_owned();
    let of_another_unit = "9 0 0 0 0 0 0 0 0 12345 0 0 0 7".to_owned();
    for checkpoint in checkpoints.iter().step_by(46).chain([&finished, &of_another_unit]) {
        let found = checkpoint.split_whitespace().nth(12).unwrap().parse().unwrap();
        for printed in [lines[..found].to_vec(), [&lines[..2], &lines[..9]].concat()] {
            prepare(checkpoint, &printed);
            finish(resumable(&unit, &folder));
            assert_eq!(without_time(&folder.path().join("out")), lines, "{checkpoint}");
        }
    }
    prepare(&checkpoints[485], &[]);
    assert!(
        failure(resumable(&unit, &folder)).contains("counts 9 polynomials, but this result has 0")
    );
}

#[test]
fn a_checkpoint_of_version_1_resumes_unless_it_is_damaged_or_foreign() {
    let (own, other, folder) = (unit("m7_s2-7"), unit("m11_s11_tiny"), tempdir().unwrap());
    let (state, result) = (folder.path().join("state"), folder.path().join("out"));
    let saved = fs::read_to_string(fixture("checkpoint-v1.json")).unwrap();
    let cases = [
        (&other, saved.clone(), "is from another unit"),
        (&own, "0 900 900 0 0 0 0 1 0 5 0 0 0 1".into(), "is from another unit"),
        (&own, saved.replace("x^10", "x^11"), "is damaged: its checksum is wrong"),
        (&own, saved.replace("\"version\":1", "\"version\":2"), "this release cannot read"),
        (&own, saved[..saved.len() / 2].into(), "is damaged"),
        (&own, String::new(), "is damaged"),
        (&own, "0 0 0 0 0 0 0 1 0 5 6 0 0 1".into(), "is damaged: its counts are impossible"),
    ];
    for (unit, text, wanted) in cases {
        fs::write(&state, &text).unwrap();
        let message = failure(resumable(unit, &folder));
        assert!(message.contains(wanted), "{message}");
        assert_eq!((fs::read_to_string(&state).unwrap(), result.exists()), (text, false));
    }
    fs::write(&state, format!("\u{feff}{}", saved.replace('\n', "\r\n"))).unwrap();
    assert!(matches!(finish(resumable(&own, &folder)), Outcome::Finished(_)));
    assert_eq!(without_time(&result), expected("m7_s2-7"));
}

#[test]
fn no_file_overwrites_another() {
    let folder = tempdir().unwrap();
    let (path, result) = (folder.path().join("in"), folder.path().join("out"));
    fs::copy(fixture("units/m11_s11_tiny.dat"), &path).unwrap();
    let unit = Unit::read(&path).unwrap();
    assert!(failure(Search::new(&unit, &path)).ends_with("the result would overwrite the unit"));
    let search = Search::new(&unit, &result).checkpoint(&result, Duration::ZERO);
    assert!(failure(search).ends_with("the checkpoint would overwrite the result"));
}
