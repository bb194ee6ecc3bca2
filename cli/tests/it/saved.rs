//! `oxy compile FILE`.

use crate::Folder;
use oxyhalide::{ImageParam, Param, Pipeline, Type, Var, func};

#[test]
fn a_saved_pipeline_becomes_a_library_named_after_its_file() {
    let (folder, x) = (Folder::new(), Var::new("x"));
    let (src, gain) = (ImageParam::new("src", Type::F32, 1), Param::new("gain", Type::F32));
    Pipeline::new(func("out", x, gain * src.at(x))).save(folder.path("louder.oxy")).unwrap();
    folder.succeed("compile louder.oxy -o lib --target x86-64-linux-avx2,x86-64-linux");
    let header = String::from_utf8(folder.read("lib/louder.h")).unwrap();
    let declaration = &header[header.find("int louder(").unwrap()..];
    assert!(declaration.find("src").unwrap() < declaration.find("gain").unwrap(), "{header}");
    assert!(folder.read("lib/louder.a").starts_with(b"!<arch>"));

    assert!(folder.fail("compile louder.oxy -o lib --set gain=2").contains("leave --set out"));
    folder.write("cut.oxy", &folder.read("louder.oxy")[..60]);
    assert!(folder.fail("compile cut.oxy -o lib").contains("cut.oxy: it is cut short"));
    assert!(folder.fail("compile in.png -o lib").contains("not a saved oxyhalide pipeline"));
}
