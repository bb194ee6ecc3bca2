use super::*;
use crate::testing::{finish, fixture, gp};
use crate::{GapKind, Merged, Search, merge};
use std::path::PathBuf;
use tempfile::{TempDir, tempdir};

/// The folder with the units and their results, the units, and the polynomials inspected.
fn carry_out(field: &str, primes: &[u64], seconds: f64) -> (TempDir, Vec<PathBuf>, u64) {
    let (folder, plan) =
        (tempdir().unwrap(), Plan::new(field, primes, Duration::from_secs_f64(seconds)).unwrap());
    plan.write(&folder).unwrap();
    let manifest = Manifest::read(&folder.path().join("manifest.json")).unwrap();
    let units = Vec::from_iter(manifest.units.iter().map(|unit| folder.path().join(&unit.file)));
    let inspected = |path: &PathBuf| match finish(Search::new(
        &Unit::read(path).unwrap(),
        path.with_extension("out"),
    )) {
        crate::Outcome::Finished(counts) => counts.inspected,
        other => panic!("{other:?}"),
    };
    let inspected = units.iter().map(inspected).sum();
    (folder, units, inspected)
}

fn merged(folder: &TempDir) -> Merged {
    merge(&[folder], Some(folder.path())).unwrap()
}

#[test]
fn splitting_a_plan_changes_nothing_that_it_inspects() {
    let (whole, few, inspected) = carry_out("x^2 - 13", &[13], 1e3);
    let (split, many, in_pieces) = carry_out("x^2 - 13", &[13], 3e-4);
    assert!(many.len() > 2 * few.len(), "{} units, and {}", few.len(), many.len());
    assert!(many.iter().any(|path| Unit::read(path).unwrap().limits[0] != crate::unit::UNLIMITED));
    assert_eq!((in_pieces, merged(&split)), (inspected, merged(&whole)));
}

#[test]
fn the_pieces_of_a_vector_hold_each_index_once() {
    let unit = crate::testing::unit("m15_s2-3-5");
    let enumeration = Enumeration::new(&unit);
    let loops = enumeration.loops(&unit.vectors[1]);
    let (a5s, a2s) = (loops.a5(), loops.a2());
    let pairs = |ellipse: crate::enumeration::Ellipse| {
        ellipse.rows().flat_map(move |j| ellipse.row(j).map(move |i| [j, i]))
    };
    let mut depths = std::collections::BTreeSet::new();
    for budget in [0.3, 0.03, 3e-3, 3e-4] {
        let pieces = split::split(&loops, 1.0, budget);
        depths.extend(pieces.iter().map(|piece| piece.limits.len() / 2));
        for indices in pairs(a5s).flat_map(|a5| pairs(a2s).map(move |a2| [a5, a2].concat())) {
            let holds = |limits: &[i64]| {
                limits
                    .chunks(2)
                    .zip(&indices)
                    .all(|(ends, index)| (ends[0]..=ends[1]).contains(index))
            };
            assert_eq!(
                pieces.iter().filter(|piece| holds(&piece.limits)).count(),
                1,
                "{indices:?}"
            );
        }
    }
    assert_eq!(Vec::from_iter(depths), [1, 2, 3, 4]);
}

/// Any integer of any field must fall in a class of the case for its ramification.
#[test]
fn the_classes_hold_the_polynomials_of_known_fields() {
    for (name, primes) in [("m7_s2-7", "[2, 7]"), ("m3_s2-3", "[2, 3]"), ("p5_s3-5", "[3, 5]")] {
        let Unit { field, primes: ours, .. } = crate::testing::unit(name);
        let places = Vec::from_iter(ours.iter().flat_map(|&p| Place::over(&field, p)));
        let decics =
            crate::testing::expected(name).into_iter().filter(|line| !line.starts_with('#'));
        let script = format!(
            "K = nfinit(subst({field}, x, y)); places = [{}]; S = {primes};\n\
             foreach([{}], F, f = nffactor(K, F)[1, 1]; D = rnfdisc(K, f)[1]; \
             v = [idealval(K, D, idealprimedec(K, P[1])[k]) | P <- places; k <- [1..#idealprimedec(K, P[1])], \
             idealval(K, P[2][1] + P[2][2] * y, idealprimedec(K, P[1])[k])]; \
             print(concat(concat(vector(5, k, Vecrev(lift(polcoef(f, 5 - k)), 2))), v)))\n",
            Vec::from_iter(places.iter().map(|place| &*place.text)).join(","),
            Vec::from_iter(decics.step_by(3)).join(","),
        );
        let Some(answer) = gp(&script) else { return };
        assert!(answer.lines().count() > 20);
        for line in answer.lines() {
            let numbers: Vec<i64> = serde_json::from_str(line).unwrap();
            let f: Quintic = std::array::from_fn(|k| crate::quadratic::Number {
                x: numbers[2 * k],
                y: numbers[2 * k + 1],
            });
            assert_eq!(numbers.len(), 10 + places.len());
            for (place, &exponent) in places.iter().zip(&numbers[10..]).filter(|pair| *pair.1 > 0) {
                let holds = |&case: &u32| {
                    place.classes(&field, case, f[0]).contains(&f.map(|a| place.ideal.reduce(a)))
                };
                assert!(
                    place.cases.keys().filter(|&&case| case >= exponent as u32).any(holds),
                    "{name}: {line}"
                );
            }
        }
    }
}

#[test]
fn every_gap_in_a_plan_is_named() {
    let (folder, units, _) = carry_out("x^2 + 11", &[11], 1e3);
    assert!(merged(&folder).complete && units.len() >= 5);
    let result = |at: usize| units[at].with_extension("out");
    fs::remove_file(result(0)).unwrap();
    fs::write(result(1), "").unwrap();
    let text = fs::read_to_string(&units[2]).unwrap();
    fs::write(&units[2], Vec::from_iter(text.lines().take(3)).join("\n") + "\n0.9\n").unwrap();
    fs::remove_file(&units[3]).unwrap();
    fs::copy(fixture("units/p13_s2-13.out"), result(4)).unwrap();

    let Merged { gaps, complete: false, .. } = merged(&folder) else { panic!("it is complete") };
    let kinds = [
        GapKind::Missing,
        GapKind::Unfinished,
        GapKind::ScaledDown,
        GapKind::Changed,
        GapKind::Foreign,
    ];
    let wanted =
        units.iter().map(|unit| unit.file_name().unwrap().display().to_string()).zip(kinds);
    assert_eq!(
        Vec::from_iter(gaps.into_iter().map(|gap| (gap.unit, gap.kind))),
        Vec::from_iter(wanted)
    );
}

#[test]
fn a_manifest_of_version_1_is_read_unless_a_unit_was_taken_out() {
    let mut manifest = Manifest::read(&fixture("manifest-v1.json")).unwrap();
    assert_eq!((&*manifest.field, &manifest.primes[..]), ("x^2 - x + 3", &[11][..]));
    let file = tempfile::NamedTempFile::new().unwrap();
    manifest.units.pop();
    manifest.write(file.path()).unwrap();
    assert!(
        Manifest::read(file.path())
            .is_err_and(|error| error.to_string().ends_with("it has been changed"))
    );
}

#[test]
fn impossible_plans_are_refused() {
    let cases: [(&str, &[u64], &str); 5] = [
        ("x^2 + 1", &[3], "the primes must include 2"),
        ("x^2 + 1", &[2, 9], "9 is not a prime"),
        ("x^2 - 1", &[2], "reducible"),
        ("x^3 + 2", &[2, 3], "column 1: expected a monic polynomial of degree 2"),
        ("x^2 + 1", &[2, 3, 5, 7, 11, 13], "this search is infeasible"),
    ];
    for (field, primes, wanted) in cases {
        let message = Plan::new(field, primes, Duration::from_secs(1)).err().unwrap().to_string();
        assert!(message.contains(wanted), "{message}");
    }
}
