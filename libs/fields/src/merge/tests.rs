use super::*;
use crate::testing::{fixture, gp};

#[test]
fn merging_agrees_with_gp() {
    let results = ["m11_s11_tiny", "m15_s2-3-5", "p13_s2-13"]
        .map(|name| fixture(&format!("units/{name}.out")));
    let merged = merge(&results, None).unwrap();
    assert!(merged.gaps.is_empty() && !merged.complete);
    let invariants =
        BTreeSet::from_iter(merged.fields.iter().map(|f| (&f.discriminant, f.signature)));
    assert!(invariants.len() < merged.fields.len(), "some fields should share their invariants");

    let all = results.iter().flat_map(|path| ResultFile::read(path).unwrap().polynomials);
    let all = Vec::from_iter(all.map(|(_, f)| text::polynomial(&f))).join(",");
    let (mut script, mut wanted) =
        (format!("all = apply(polredabs, [{all}]); seen = List();\n"), String::new());
    for Field { polynomial, discriminant, factored, signature, lines } in &merged.fields {
        script += &format!(
            "f = polredabs({polynomial}); listput(seen, f); \
             print([nfdisc(f), {factored}, nfinit(f).sign, #select(g -> g == f, all)]);\n"
        );
        wanted += &format!("[{discriminant}, {discriminant}, {signature:?}, {lines}]\n");
    }
    let Some(answer) = gp(&format!("{script}print(vecsort(Vec(seen), cmp) == Set(all))\n")) else {
        return;
    };
    assert_eq!(answer, wanted + "1\n");
}

fn merge_text(text: &str) -> Result<Merged> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    merge(&[&file], None)
}

#[test]
fn results_read_the_same_in_any_layout() {
    let text = std::fs::read_to_string(fixture("units/m11_s11_tiny.out")).unwrap();
    let clean = merge_text(&text).unwrap();
    assert_eq!(
        (clean.fields.len(), &*clean.fields[0].factored, clean.fields[0].lines),
        (1, "-11^9", 9)
    );
    for layout in [
        format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")),
        text.replace(' ', ""),
        text.trim().into(),
    ] {
        assert_eq!(merge_text(&layout).unwrap(), clean);
    }
}

#[test]
fn a_result_that_was_cut_short_is_unfinished() {
    let text = std::fs::read_to_string(fixture("units/m11_s11_tiny.out")).unwrap();
    let without_first_line = text.split_once('\n').unwrap().1;
    for short in [&text[..100], &text[..text.len() - 60], without_first_line, ""] {
        assert_eq!(merge_text(short).unwrap().gaps[0].kind, GapKind::Unfinished);
    }
}

#[test]
fn a_line_that_is_no_field_is_refused() {
    let message = |line: &str| merge_text(&format!("\n{line}\n")).unwrap_err().to_string();
    assert!(message("x^10 - 1").contains("line 2, column 1: no search prints this"));
    assert!(message("x^10").contains("line 2, column 1: no search prints this"));
    assert!(message("x^10 + y").contains("line 2, column 8: expected a term"));
}
