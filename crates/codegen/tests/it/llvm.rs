//! Compiling and linking, on IR written by hand.

use oxyhalide_codegen::cpu::{Cpu, Isa};
use oxyhalide_codegen::llvm::{Emit, Llvm, LlvmError, Loaded};
use std::process::Command;

fn host() -> Cpu {
    Cpu::local(Isa::host().unwrap(), true)
}

fn imports() -> Vec<(&'static str, usize)> {
    extern "C" fn triple(x: i32) -> i32 {
        3 * x
    }
    vec![("triple", triple as *const () as usize)]
}

fn load(modules: &[&str]) -> Result<Loaded, LlvmError> {
    let llvm = Llvm::get()?;
    let modules = modules.iter().map(|&text| text.to_owned()).collect();
    let objects = llvm.compile(modules, &host(), Emit::Object, 2)?;
    // SAFETY: compiled just now.
    unsafe { llvm.load(objects, imports, &["entry"]) }
}

fn call(loaded: &Loaded, x: i32) -> i32 {
    // SAFETY: every `entry` that is called has this type.
    unsafe { std::mem::transmute::<usize, extern "C" fn(i32) -> i32>(loaded.addresses()[0])(x) }
}

/// `3 * x + constant`, by two modules that call each other.
fn load_affine(constant: i32) -> Loaded {
    let first = format!(
        "declare i32 @middle(i32)
         define i32 @entry(i32 %x) {{ %y = call i32 @middle(i32 %x) ret i32 %y }}
         define i32 @add(i32 %x) {{ %y = add i32 %x, {constant} ret i32 %y }}"
    );
    let second = "declare i32 @triple(i32) declare i32 @add(i32)
         define i32 @middle(i32 %x) {
           %y = call i32 @triple(i32 %x) %z = call i32 @add(i32 %y) ret i32 %z }";
    load(&[&first, second]).unwrap()
}

#[test]
fn pipelines_with_the_same_symbols_come_and_go_on_many_threads() {
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                let kept = load_affine(thread);
                for round in 0..10 {
                    assert_eq!(call(&load_affine(100 * round), thread), 100 * round + 3 * thread);
                    assert_eq!(call(&kept, 5), 15 + thread);
                }
            });
        }
    });
}

#[test]
fn bad_modules_are_errors_and_llvm_still_works_afterwards() {
    let foreign = if host().isa == Isa::Neon { "x86.sse2.mfence" } else { "aarch64.clrex" };
    let foreign = format!(
        "declare void @llvm.{foreign}() define void @entry() {{ call void @llvm.{foreign}() ret void }}"
    );
    for (module, expected) in [
        ("\n\nnonsense", "parsing: kernel:3:1"),
        ("define i32 @entry() { %x = add i32 %x, 1 ret i32 %x }", "verifying"),
        (&foreign, "generating code: Cannot select"),
        ("define void @entry() { call void asm \"nonsense\", \"\"() ret void }", "nonsense"),
        ("declare void @absent() define void @entry() { call void @absent() ret void }", "absent"),
        ("define void @other() { ret void }", "entry"),
    ] {
        let message = load(&[module]).err().unwrap().to_string();
        assert!(message.contains(expected), "{message}");
        assert_eq!(call(&load_affine(1), 2), 7);
    }
}

#[test]
fn each_instruction_set_gets_its_own_instructions_and_nothing_is_fused() {
    let module = "define void @f(ptr %p) {
        %x = load <16 x float>, ptr %p %y = fmul <16 x float> %x, %x %z = fadd <16 x float> %y, %x
        store <16 x float> %z, ptr %p ret void }";
    for (isa, register) in Isa::ALL.into_iter().zip(["xmm", "xmm", "ymm", "ymm", "zmm", ".4s"]) {
        let cpu = Cpu::local(isa, false);
        let output = Llvm::get().unwrap().compile(vec![module.into()], &cpu, Emit::Assembly, 1);
        let assembly = String::from_utf8(output.unwrap().remove(0)).unwrap();
        assert!(assembly.contains(register) && assembly.contains("mul"), "{isa:?}: {assembly}");
    }
}

/// The search happens once in a process, so each case runs this test again in a new one.
#[test]
fn a_failed_search_says_where_it_looked() {
    if std::env::var_os("OXY_TEST_SEARCH").is_some() {
        return Llvm::get().err().into_iter().for_each(|error| println!("error: {error}"));
    }
    let search = |llvm: &str| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["a_failed_search", "--nocapture"]).env("OXY_TEST_SEARCH", "1");
        let output = command.env("OXY_LLVM", llvm).env("RUSTC", "no-such-rustc").output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let folder = env!("CARGO_MANIFEST_DIR");
    assert!(search("no-such-file").contains("the LLVM that OXY_LLVM names: no-such-file: "));
    assert!(search(folder).contains("holds no libLLVM\nhelp: set OXY_LLVM"));
    assert!(search(&format!("{folder}/Cargo.toml")).contains("Cargo.toml"));
    let unset = search("");
    if !unset.contains("error: ") {
        return eprintln!("skipped the last case: the system has a usable LLVM");
    }
    assert!(unset.contains("the Rust toolchain: cannot run `no-such-rustc`"), "{unset}");
    assert!(unset.contains("the system: no usable "), "{unset}");
}
