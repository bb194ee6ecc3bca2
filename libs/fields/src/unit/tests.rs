use super::*;

const UNIT: &str = "x^2 - x + 3\n[11]\n[Mat([[11, [5, 1]~, 2, 1, [5, -3; 1, 6]], 1]), 14641, \
                    [[0, 1]~, [10, 0]~, [1, 0]~, [5, 0]~, [10, 0]~]]\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Unit> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Unit::read(&file)
}

#[test]
fn layout_makes_no_difference() {
    let clean = format!("{UNIT}0.9\n-1\n1\n");
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let layouts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t\n\n  "),
        clean.replace(' ', ""),
        clean.replace(' ', " \u{a0} "),
        clean.replace("[5, -3; 1, 6]", "7"),
        clean.replace("[5, -3; 1, 6]", "[1, 0]~"),
        format!("\u{feff}\n{}", clean.trim_end()),
    ];
    let fingerprint = read(&clean).unwrap().fingerprint();
    assert_ne!(fingerprint, read(UNIT).unwrap().fingerprint());
    for layout in layouts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(read(layout).unwrap().fingerprint(), fingerprint);
    }
}

#[test]
fn options_apply_as_in_the_original() {
    let with = |options: &str| read(format!("{UNIT}{options}")).unwrap();
    assert_eq!([with("0.8\n"), with("0.8"), with("0.3\n")].map(|unit| unit.scale), [0.8, 1.0, 1.0]);
    assert!(with("0.8").ignored_scale().unwrap().contains("no newline"));
    assert_eq!(with("1 2 2 3 4 5 5 6 6").limits, [2..=2, 3..=4, UNLIMITED, UNLIMITED]);
    let two = UNIT.replace("~]]\n", "~], [[0, 0]~, [0, 0]~, [0, 0]~, [0, 0]~, [0, 0]~]]\n1 2 2\n");
    assert_eq!(read(two).unwrap().limits[0], UNLIMITED);
}

#[test]
fn a_mistake_gets_its_line_column_and_cause() {
    let cases = [
        ("x^2 - x + 3", "x^3 + 3", "line 1, column 1: expected a monic polynomial of degree 2"),
        ("x^2 - x + 3", "x^2 + 11", "line 1, column 1: a unit must give this field as x^2 - x + 3"),
        ("x^2 - x + 3", "x^2 - 4", "line 1, column 1: the polynomial is reducible"),
        ("[11]", "[11, 15]", "line 2, column 6: 15 is not a prime"),
        ("[11]", "[2]", "line 2, column 1: the primes must include 11"),
        ("[5, 1]~", "[4, 1]~", "line 3, column 7: this is not a prime ideal"),
        ("]], 1]", "]], 90]", "line 3, column 7: with this power, the modulus is too large"),
        ("14641", "0", "line 3, column 48: the discriminant bound must be positive"),
        ("14641", &"9".repeat(37), "line 3, column 48: this makes the bound on the roots"),
        ("14641", &"9".repeat(50), "line 3, column 48: this number is too large"),
        ("[0, 1]~", "[2, 2]~", "line 3, column 56: a1 must have coordinates from 0 to 2"),
        (", [10, 0]~]]", "]]", "line 3, column 56: a vector has five columns, but this one has 4"),
        ("~]]\n", "~]\n", "line 3, column 102: expected `,` or `]`, found the end of the line"),
        ("~]]\n", "~]]\n0,8\n", "line 4, column 1: expected SCALE"),
    ];
    for (old, new, wanted) in cases {
        let message = read(UNIT.replace(old, new)).unwrap_err().to_string();
        assert!(message.contains(wanted), "{message}");
    }
}

#[test]
fn damaged_units_never_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    for length in 0..UNIT.trim_end().len() {
        assert!(Unit::parse(&UNIT[..length], Path::new("")).is_err());
    }
    let accepted = (0..3000).filter(|_| {
        let (mut text, at) = (UNIT.to_owned(), random.usize(..UNIT.len()));
        let pieces = ["", "-", "0", "7", "999999999", "]", "[", ",", "~", "\n", "é", "x^"];
        text.replace_range(at..=at, random.choice(pieces).unwrap());
        Unit::parse(&text, Path::new("")).is_ok()
    });
    assert!((100..1500).contains(&accepted.count()));
}
