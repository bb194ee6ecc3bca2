use super::*;
use crate::testing::gp;
use crate::text::Cursor;

fn integers(list: &str) -> Vec<i64> {
    list.trim_matches(['[', ']']).split(", ").map(|n| n.parse().unwrap()).collect()
}

#[test]
fn the_filters_agree_with_gp() {
    let Some(cases) = gp(include_str!("cases.gp")) else { return };
    let (mut by_filters_passed, mut discriminants) = ([0; 4], 0);
    for case in cases.lines() {
        let parts: [&str; 8] = Vec::from_iter(case.split(';')).try_into().unwrap();
        let [field, primes, a, decic, of_decic, passed, is_irreducible, invariants] = parts;
        let field = Quadratic::of_polynomial(Cursor::new(field).monic().unwrap()).unwrap();
        let primes = Vec::from_iter(integers(primes).into_iter().map(|p| Prime(p as u64)));
        let a = integers(a);
        let quintic: Quintic = std::array::from_fn(|k| Number { x: a[2 * k], y: a[2 * k + 1] });
        let f = field.decic(&quintic);
        assert_eq!(text::polynomial(&f), decic);
        assert_eq!(polynomial::discriminant(&f).to_string(), of_decic, "{case}");

        let (filters, mut counts) = (Filters::new(&field, &primes), Counts::default());
        let found = filters.apply(&quintic, &mut counts).unwrap();
        let passed: usize = passed.parse().unwrap();
        assert_eq!(counts.stages().iter().sum::<u64>(), passed as u64, "{case}");
        assert_eq!(found.is_some(), passed == 3);
        by_filters_passed[passed] += 1;

        if of_decic != "0" {
            let of_quintic = discriminant(&field, &quintic);
            let ours = irreducible::is_irreducible(&field, &quintic, &of_quintic, &filters.ideals);
            assert_eq!(ours, is_irreducible == "1", "{case}");
        }
        if invariants != "[]" {
            let size: UBig =
                field_discriminant(&f).unwrap().iter().map(|(p, k)| p.pow(*k)).product();
            assert_eq!(format!("[{size}, {}]", polynomial::real_roots(&f)), invariants, "{case}");
            discriminants += 1;
        }
    }
    println!("{by_filters_passed:?} passed 0 to 3 filters; {discriminants} field discriminants");
    assert!(by_filters_passed.iter().all(|&count| count > 100) && discriminants > 300);
    assert!(by_filters_passed.iter().sum::<usize>() > 4000);
}

#[test]
fn large_numbers_are_taken_apart() {
    let (p, q) = (UBig::from(1_000_003u32), UBig::from(4_294_967_311u64));
    let pieces = Vec::from_iter(factors::pieces(p.pow(6) * 12u8));
    assert_eq!(pieces, [2u8.into(), 3u8.into(), p.clone()]);
    assert!(factors::is_prime_piece(&q) && !factors::is_prime_piece(&(&p * &q)));
    assert_eq!(factors::proper_factor(&(&p * &q)).unwrap(), p);
}
