//! What a build script sees.

use oxyhalide::build::{Function, Kernels};
use oxyhalide::prelude::*;
use std::path::Path;

fn waves(target: &Target) -> Function {
    let (out, src, gain) = crate::pipelines::waves(target);
    Function::new(&out, (src, gain))
}

fn library(folder: &Path) -> Vec<u8> {
    let mut paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    std::fs::read(paths.find(|path| path.extension() == Some("a".as_ref())).unwrap()).unwrap()
}

#[test]
fn the_objects_are_for_the_target_and_not_for_the_host() {
    let elf = |machine| [&b"\x7fELF\x02\x01\x01"[..], &[0; 9], &[1, 0, machine, 0]].concat();
    let avx2 = "sse3,ssse3,sse4.1,sse4.2,popcnt,cmpxchg16b,avx,avx2,fma,f16c,bmi1,bmi2,lzcnt,movbe";
    for (triple, features, header, objects) in [
        ("aarch64-unknown-linux-gnu", "neon", elf(183), 1),
        ("x86_64-unknown-linux-gnu", "sse2", elf(62), 3),
        ("x86_64-unknown-linux-gnu", avx2, elf(62), 2),
        ("aarch64-apple-darwin", "neon", b"\xcf\xfa\xed\xfe\x0c\0\0\x01".to_vec(), 1),
        ("wasm32-wasip1", "simd128", b"\0asm\x01".to_vec(), 1),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let mut kernels = Kernels::in_folder("k", folder.path(), triple, features).unwrap();
        kernels.add("waves", waves).unwrap();
        kernels.write().unwrap();
        let library = library(folder.path());
        let found = library.windows(header.len()).filter(|bytes| *bytes == header).count();
        assert_eq!(found, objects, "{triple} with {features}");
    }
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let new = |name, triple| Kernels::in_folder(name, "missing", triple, "");
    let refusal = |name: &str, define: &dyn Fn(&Target) -> Function| {
        let mut kernels = new("k", "x86_64-unknown-linux-gnu").unwrap();
        kernels.add("taken", waves).unwrap();
        kernels.add(name, define).err().unwrap().message().to_owned()
    };
    let (p, root) = (Param::new("p", Type::I32), ExternFn::new("root", |n: i32| n.isqrt()));
    let taking = |value: Expr, inputs: &[&Param]| Function::new(&func("f", (), value), inputs);

    assert_eq!(refusal("a b", &waves), "\"a b\" cannot name a function");
    assert_eq!(refusal("taken", &waves), "there is already a function named `taken`");
    assert_eq!(refusal("f", &|_| taking(&p + 1, &[])), "the inputs of `f` lack `p`");
    assert_eq!(
        refusal("f", &|_| taking(&p + 1, &[&p, &p])),
        "`p` is twice among the inputs of `f`"
    );
    assert!(refusal("f", &|_| taking(root.call(4), &[])).contains("calls the extern `root`"));
    let varying = |target: &Target| taking(if target.has_fma() { u8(1) } else { u16(1) }, &[]);
    assert_eq!(refusal("f", &varying), "`f` has other arguments for `x86-64-linux-avx2`");

    assert!(new("../k", "aarch64-apple-darwin").is_err_and(|e| e.kind() == ErrorKind::Argument));
    assert!(new("k", "mips-unknown-linux-gnu").is_err_and(|e| e.kind() == ErrorKind::Target));
    let mut kernels = new("k", "aarch64-apple-darwin").unwrap();
    assert!(kernels.levels(&["avx3"]).is_err_and(|e| e.kind() == ErrorKind::Target));
    assert!(kernels.write().is_err_and(|e| e.kind() == ErrorKind::File));
}
