use super::*;
use crate::Unit;
use crate::enumeration::EVERY_ROW;
use crate::estimate::Density;
use crate::exact::Filters;
use crate::testing::{GENERATED, unit};

/// Up to `count` pairs of `a5` and `a2`, from all over a unit.
fn sample(enumeration: &Enumeration, count: usize, random: &mut fastrand::Rng) -> Vec<Job> {
    let mut job = || {
        let vector = random.usize(..enumeration.unit.vectors.len());
        let loops = enumeration.loops(&enumeration.unit.vectors[vector]);
        let mut point = |ellipse: crate::enumeration::Ellipse| {
            let mut index =
                |range: RangeInclusive<i64>| (!range.is_empty()).then(|| random.i64(range));
            let row = index(ellipse.rows())?;
            Some(ellipse.point(index(ellipse.row(row))?, row))
        };
        let a5 = point(loops.a5()).filter(|&a5| loops.keeps_a5(a5))?;
        let a2 = point(loops.a2()).filter(|&a2| loops.keeps_a2(a2))?;
        let middle = loops.a3(a2, &loops.quintic_bounds(a5)).rows();
        let middle = (middle.start() + middle.end()) / 2;
        Some(Job { vector, a5, a2, rows: middle - 1..=middle + 1 })
    };
    (0..20 * count).filter_map(|_| job()).take(count).collect()
}

fn one_by_one(enumeration: &Enumeration, job: &Job) -> Vec<Quintic> {
    let loops = enumeration.loops(&enumeration.unit.vectors[job.vector]);
    let bounds = loops.bounds(job.a5, loops.quintic_bounds(job.a5));
    let a3s = loops.a3(job.a2, &bounds.quintic);
    let a3s = a3s.points(job.rows.clone()).filter(|&a3| loops.a3_test(job.a2)(a3, &bounds));
    a3s.flat_map(|a3| loops.inspected([job.a2, a3, job.a5], &bounds, EVERY_ROW)).collect()
}

/// Compares the kernels with the plain loops, at each depth of patterns. Gives the number of
/// polynomials, of those that pass the first filter, and of those that the sieve keeps.
fn check(unit: &Unit, polynomials: usize, random: &mut fastrand::Rng) -> [usize; 3] {
    let enumeration = Enumeration::new(unit);
    let (mut jobs, mut all) = (sample(&enumeration, 2000, random), Vec::new());
    jobs.retain(|job| {
        all.len() < polynomials && {
            all.extend(one_by_one(&enumeration, job));
            true
        }
    });
    let filters = Filters::new(&unit.field, &unit.primes);
    let passing = |quintics: &[Quintic]| {
        let mut passing = quintics.to_vec();
        passing.retain(|quintic| filters.square_discriminant(quintic).is_some());
        passing.sort();
        passing
    };
    let (wanted, mut kept) = (passing(&all), Vec::new());
    for depth in [0, 3, usize::MAX] {
        let sieve = Sieve { depth: Some(depth), ..Sieve::new(&enumeration, Engine::default()) };
        kept.clear();
        let inspected = sieve.run(&jobs, &AtomicBool::new(false), &mut |_, quintic| {
            kept.push(quintic);
            Ok(())
        });
        assert_eq!(inspected.unwrap(), all.len() as u64, "{unit}");
        assert!(passing(&kept) == wanted, "at depth {depth}:\n{unit}");
    }
    [all.len(), wanted.len(), kept.len()]
}

#[test]
fn the_sieve_rejects_nothing_that_passes_the_first_filter() {
    let random = &mut fastrand::Rng::with_seed(1);
    let counts = GENERATED.map(|name| check(&unit(name), 30_000, random));
    let [all, passing, kept] =
        [0, 1, 2].map(|at| counts.iter().map(|each| each[at]).sum::<usize>());
    assert!(passing > 200 && kept < all / 20, "{counts:?}");
}

/// These have long rows, skewed lattices, every `a1`, and bounds up to the limit.
#[test]
fn the_kernels_count_what_the_plain_loops_do_in_random_units() {
    let random = &mut fastrand::Rng::with_seed(2);
    let mut total = 0;
    for round in 0..35 {
        let mut unit = unit(GENERATED[round % GENERATED.len()]);
        let field = unit.field.clone();
        let bound = 2f64.powf(4.0 + random.f64() * 10.2);
        let root = (field.discriminant().abs() as f64).sqrt();
        unit.target = (25.0 * (bound / 2.0 / root).powi(8)).max(1.0) as u128;
        unit.modulus = crate::ideal::Ideal::WHOLE;
        while Density::new(&field, unit.modulus, bound, Number::ZERO).a4 > 3000.0 {
            let prime = crate::primes::Prime(random.choice([2, 3, 5, 7, 11, 13]).unwrap());
            let root = random.choice(field.roots_modulo(prime));
            let generator = root.map_or(Number::ZERO, |root| Number { x: -(root as i64), y: 1 });
            let ideal = crate::ideal::Ideal::prime(&field, prime, generator).unwrap();
            unit.modulus = unit.modulus.times(ideal, &field).unwrap_or(unit.modulus);
        }
        let a1 = random.choice(crate::unit::first_coefficients(&field)).unwrap();
        let mut near =
            |size: i64| Number { x: random.i64(-size..=size), y: random.i64(-size..=size) };
        let mut vector = |_| {
            [if round % 3 == 0 { Number::ZERO } else { a1 }, near(2), near(9), near(999), near(99)]
        };
        unit.vectors = (0..4).map(&mut vector).collect();
        total += check(&unit, 2000, random)[0];
    }
    assert!(total > 75_000, "{total}");
}
