//! `oxy doctor`.

use crate::Folder;

#[test]
fn a_sound_installation_passes() {
    let folder = Folder::new();
    let report = folder.succeed("doctor");
    for line in ["ok    LLVM", "ok    processor", "ok    devices", "compiles and runs"] {
        assert!(report.contains(line), "{report}");
    }
    assert!(report.contains(&format!("{}, with 0 entries", folder.path("cache").display())));
}

#[test]
fn each_fault_comes_with_its_fix() {
    for (variable, value, finding, fix) in [
        ("OXY_LLVM", "missing", "FAIL  LLVM", "fix: set OXY_LLVM"),
        ("OXY_TARGET", "avx3", "FAIL  target", "fix: "),
        ("OXY_NUM_THREADS", "many", "FAIL  threads", "fix: set it to a whole number"),
        ("OXY_NO_CACHE", "1", "warn  cache", "fix: unset OXY_NO_CACHE"),
        ("OXY_CACHE_DIR", "in.png/cache", "warn  cache", "fix: set OXY_CACHE_DIR"),
    ] {
        let output = Folder::new().with(variable, value).oxy("doctor");
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(report.contains(finding) && report.contains(fix), "{report}");
        assert_eq!(output.status.success(), finding.starts_with("warn"), "{report}");
    }
}
