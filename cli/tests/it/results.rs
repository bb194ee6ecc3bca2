//! What the command writes and prints when all goes well.

use crate::{Folder, npy};
use oxyhalide_imaging::photo::{Channels, Depth, Photo};

/// The blur of `in.npy`.
const BLURRED: [u8; 4] = [54, 0, 63, 0];

/// The header and the data.
fn parts(file: &[u8]) -> (String, &[u8]) {
    let (header, data) = file[10..].split_at(u16::from_le_bytes([file[8], file[9]]).into());
    (String::from_utf8(header.to_vec()).unwrap(), data)
}

fn floats(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn list_shows_the_pipelines_with_their_inputs_and_parameters() {
    let list = Folder::new().succeed("list");
    assert_eq!(list.lines().filter(|line| !line.starts_with(' ')).count(), 14);
    assert!(
        list.contains("float32 (M, K), float32 (K, N)") && list.contains("scale=0.4"),
        "{list}"
    );
}

#[test]
fn the_manual_lists_every_pipeline_and_default() {
    let manual = include_str!("../../../docs/command.md");
    let list = Folder::new().succeed("list");
    let words = list.lines().filter_map(|line| line.split_whitespace().next());
    for word in words.filter(|&word| word != "reads") {
        assert!(manual.contains(&format!("`{word}`")), "{word}");
    }
}

#[test]
fn an_array_gives_the_same_values_with_any_options() {
    let folder = Folder::new();
    for options in ["", " --threads 3", " --target evaluator", " --target host-strict_float"] {
        folder.write("out.npy", "old");
        assert_eq!(folder.succeed(&format!("run blur in.npy -o out.npy{options}")), "");
        let file = folder.read("out.npy");
        let (header, data) = parts(&file);
        assert!(header.contains("'<u2'") && header.contains("(1, 2)"), "{header}");
        assert_eq!(data, BLURRED);
    }
}

#[test]
fn byte_order_and_fortran_order_make_no_difference() {
    let folder = Folder::new();
    let by_column = [9u16, 45, 81, 18, 54, 90, 27, 63, 99, 36, 72, 108].map(u16::to_be_bytes);
    let mut file = npy(">u2", "(3, 4)", by_column.as_flattened());
    let flag = file.windows(5).position(|word| word == b"False").unwrap();
    file[flag..flag + 5].copy_from_slice(b"True ");
    folder.write("turned.dat", file);
    folder.succeed("run blur turned.dat -o OUT.NPY");
    assert_eq!(parts(&folder.read("OUT.NPY")).1, BLURRED);
}

#[test]
fn matmul_takes_its_factors_in_order_and_an_empty_sum_is_zero() {
    let folder = Folder::new();
    folder.write("a.npy", npy("<f4", "(1, 2)", &floats(&[1.0, 2.0])));
    folder.write("b.npy", npy("<f4", "(2, 3)", &floats(&[3.0, 4.0, 5.0, 6.0, 7.0, 8.0])));
    folder.succeed("run matmul a.npy b.npy -o out.npy");
    assert_eq!(parts(&folder.read("out.npy")).1, floats(&[15.0, 18.0, 21.0]));

    folder.write("a.npy", npy("<f4", "(1, 0)", &[]));
    folder.write("b.npy", npy("<f4", "(0, 2)", &[]));
    folder.succeed("run matmul a.npy b.npy -o out.npy");
    assert_eq!(parts(&folder.read("out.npy")).1, floats(&[0.0, 0.0]));
}

#[test]
fn json_is_one_object_with_both_times() {
    let printed = Folder::new().succeed("run blur in.npy -o out.npy --repeat 3 --json");
    let fields = printed.strip_prefix("{\"best_ms\": ").unwrap().strip_suffix("}\n").unwrap();
    let (best, compile) = fields.split_once(", \"compile_ms\": ").unwrap();
    assert!([best, compile].iter().all(|text| text.parse::<f64>().unwrap() > 0.0), "{printed}");
}

#[test]
fn a_setting_changes_the_result_which_may_replace_its_input() {
    let folder = Folder::new();
    folder.succeed("run resize in.png -o in.png --set scale=9 --set scale=2");
    let photo = folder.read_photo("in.png");
    assert_eq!((photo.size(), photo.channels()), ([12, 10], Channels::Rgba));
}

#[test]
fn the_extension_chooses_the_format_and_a_loss_is_noted() {
    let folder = Folder::new();
    let deep = Photo::new([1, 1], Channels::Rgb, Depth::Sixteen, vec![65535, 0, 257]).unwrap();
    folder.write_photo("deep.tif", &deep);
    folder.succeed("run blur deep.tif -o out.TIFF");
    assert!(folder.read("out.TIFF").starts_with(b"II*") && folder.read_photo("out.TIFF") == deep);

    let output = folder.oxy("run blur deep.tif -o out.webp");
    let note =
        "note: out.webp: 16-bit samples are rounded to 8 bits; .png and .tif keep everything\n";
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), note.as_bytes()));
    assert_eq!(folder.read_photo("out.webp").samples(), [255, 0, 1]);
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_permissions_and_a_link_to_it() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    folder.write("real.npy", "old");
    std::fs::set_permissions(folder.path("real.npy"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.npy", folder.path("link.npy")).unwrap();
    folder.succeed("run blur in.npy -o link.npy");
    assert!(folder.path("link.npy").is_symlink());
    assert_eq!(parts(&folder.read("real.npy")).1, BLURRED);
    assert_eq!(folder.path("real.npy").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_evaluator_and_list_need_no_llvm() {
    let folder = Folder::new().with("OXY_LLVM", "no-such-library");
    folder.succeed("list");
    folder.succeed("run blur in.npy -o out.npy --target evaluator");
    assert_eq!(parts(&folder.read("out.npy")).1, BLURRED);
}
