//! `debug_to_file`. Python's tests read each format with its usual reader.

use crate::support::refused;
use expect_test::expect;
use oxyhalide::*;
use std::path::Path;

/// The header's five numbers, then the values, of a function of `i32`.
fn read_tmp(path: &Path) -> Vec<i32> {
    let bytes = std::fs::read(path).unwrap();
    bytes.chunks(4).map(|word| i32::from_le_bytes(word.try_into().unwrap())).collect()
}

#[test]
fn the_file_has_the_last_region_computed_in_the_order_of_its_dimensions() {
    let ([x, y], folder) = (vars(["x", "y"]), tempfile::tempdir().unwrap());
    let path = folder.path().join("f.TMP");
    let f = func("f", (x, y), 0);
    f.add_assign((x, y), x + 10 * y);
    let out = func("out", (x, y), f.at((x + 1, y)) + f.at((x + 1, y + 1)));
    f.compute_root().reorder_storage((y, x)).vectorize_by(x, 8).debug_to_file(&path);
    out.realize::<i32>([2, 2]).unwrap();
    assert_eq!(read_tmp(&path), [2, 3, 1, 1, 7, 1, 2, 11, 12, 21, 22]);

    f.store_root().compute_at(&out, y).fold_storage(y, 2);
    assert_eq!(out.realize::<i32>([2, 2]).unwrap().to_vec(), [12, 14, 32, 34]);
    assert_eq!(read_tmp(&path), [2, 2, 1, 1, 7, 11, 12, 21, 22]);

    out.debug_to_file(&path).realize::<i32>([1, 1]).unwrap();
    assert_eq!(read_tmp(&path), [1, 1, 1, 1, 7, 12]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn only_a_trusted_pipeline_may_write_files() {
    let (x, folder) = (Var::new("x"), tempfile::tempdir().unwrap());
    let path = folder.path().join("f.tmp");
    let saved = Pipeline::new(func("f", x, x + 4).debug_to_file(&path)).serialize().unwrap();
    let error = Pipeline::deserialize(&saved).unwrap_err();
    assert!(error.message().ends_with("`f` uses `debug_to_file`, which can replace any file"));
    // SAFETY: it makes no promises, and has no races.
    let loaded = unsafe { Loader::new().trusting() }.deserialize(&saved).unwrap();
    loaded.pipeline.realize::<i32>([1]).unwrap();
    assert_eq!(read_tmp(&path), [1, 1, 1, 1, 7, 4]);
}

#[test]
fn what_cannot_be_written_is_refused() {
    let (x, host) = (Var::new("x"), Target::host());
    let f = func("f", x, x);
    refused!(
        attempt(|| f.debug_to_file("f.png")),
        expect![[r#"
            at: attempt(|| f.debug_to_file("f.png")),
            Argument: the name "f.png" does not say which format to write
            help: end it in .npy, .tmp, .mat, .tif or .tiff
        "#]]
    );
    f.debug_to_file("no such folder/f.npy");
    refused!(
        f.realize::<i32>([1]),
        expect![[r#"
        at: f.debug_to_file("no such folder/f.npy");
        File: cannot write no such folder/f.npy: No such file or directory (os error 2)
        help: name a file in a folder that exists and can be written
    "#]]
    );
    refused!(
        func("g", x, f.at(x)).compile(&host),
        expect![[r#"
        at: f.debug_to_file("no such folder/f.npy");
        Schedule: `f` is inlined, so it has no values to write to a file
        help: store it with `compute_root`
    "#]]
    );
    refused!(
        f.compile(&Target::evaluator()),
        expect![[r#"
            at: f.compile(&Target::evaluator()),
            Target: the evaluator cannot write `f` to a file
            help: leave out `debug_to_file`, or compile the pipeline for `host` and call it in this process
        "#]]
    );

    let pair = func("pair", x, (x, x));
    refused!(
        pair.debug_to_file("pair.npy").compile(&host),
        expect![[r#"
            at: pair.debug_to_file("pair.npy").compile(&host),
            Rank: `pair` is a tuple, which pair.npy cannot hold
            help: write a function that reads one of its elements
        "#]]
    );
    let half = func("half", x, cast(Type::F16, x));
    refused!(
        half.debug_to_file("half.mat").compile(&host),
        expect![[r#"
            at: half.debug_to_file("half.mat").compile(&host),
            Type: `half` is f16, which half.mat cannot hold
            help: write a function that casts it
        "#]]
    );
    let deep = func("deep", vars(["a", "b", "c", "d", "e"]), 0);
    refused!(
        deep.debug_to_file("deep.tmp").compile(&host),
        expect![[r#"
            at: deep.debug_to_file("deep.tmp").compile(&host),
            Rank: `deep` has 5 dimensions, and deep.tmp can hold 4
            help: write a .npy file
        "#]]
    );
}
