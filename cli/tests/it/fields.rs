//! `oxy fields`.

use crate::Folder;
use crate::libraries::platform::{is_installed, output};
use std::fs;

const UNITS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../libs/fields/tests/units");

fn given(name: &str) -> String {
    fs::read_to_string(format!("{UNITS}/{name}")).unwrap()
}

fn without_time(result: impl Into<Vec<u8>>) -> String {
    String::from_utf8(result.into()).unwrap().split_once("#   Elapsed").unwrap().0.to_owned()
}

#[test]
fn a_search_writes_the_originals_result_once() {
    let folder = Folder::new();
    folder.write("u.dat", format!("\u{feff}{}", given("p13_s2-13.dat").replace('\n', " \r\n\r\n")));
    let line = "fields search u.dat -o u.out --threads 3 --checkpoint state";
    assert_eq!(folder.succeed(line), "u.out: 658469 polynomials inspected, 12 found\n");
    assert_eq!(without_time(folder.read("u.out")), without_time(given("p13_s2-13.out")));
    let before = folder.files();
    assert!(folder.succeed(line).starts_with("u.out: already finished"));
    assert!(folder.files() == before);

    if cfg!(target_arch = "x86_64") {
        folder.succeed("fields search u.dat -o old.out --target sse41");
        assert_eq!(without_time(folder.read("old.out")), without_time(folder.read("u.out")));
    }

    folder.write("u.dat", given("m11_s11_tiny.dat"));
    assert!(folder.fail(line).starts_with("error: state: the checkpoint is from another unit"));
    folder.write("state", "{");
    assert!(folder.fail(line).starts_with("error: state: the checkpoint is damaged"));
    folder.write("u.dat", "x^2 + 1\n[2, 6]\n");
    assert_eq!(folder.fail(line), "error: u.dat: line 2, column 5: 6 is not a prime\n");
}

#[cfg(unix)]
#[test]
fn slow_search_that_is_interrupted_and_killed_ends_with_the_same_result() {
    use std::process::{Command, Stdio};
    use std::thread::sleep;
    use std::time::Duration;
    const COPIES: usize = 30;

    let (folder, unit) = (Folder::new(), given("p13_s2-13.dat"));
    let (head, vectors) = unit.trim_end().strip_suffix(']').unwrap().split_once("7311616").unwrap();
    folder.write("u.dat", format!("{head}7311616{}]\n", vectors.repeat(COPIES)));
    let start = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_oxy"));
        command.args("fields search u.dat -o u.out --threads 1 --checkpoint state".split(' '));
        command
            .current_dir(folder.path(""))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };

    let mut child = start();
    while !folder.path("state").exists() {
        sleep(Duration::from_millis(1));
    }
    let signal = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(130));

    let finishes_within = |milliseconds: u64| {
        let mut child = start();
        for _ in 0..milliseconds {
            sleep(Duration::from_millis(u64::from(child.try_wait().unwrap().is_none())));
        }
        child.kill().unwrap();
        child.wait().unwrap().success()
    };
    assert!([3, 10, 30, 100].into_iter().chain([2500; 100]).any(finishes_within));
    let (result, once) = (without_time(folder.read("u.out")), given("p13_s2-13.out"));
    let (lines, summary) = result.split_once('#').unwrap();
    assert_eq!(lines, once.split_once('#').unwrap().0.repeat(COPIES));
    assert!(summary.contains(&format!("Inspected {} ", 658_469 * COPIES)));
}

#[test]
fn slow_search_gives_the_same_result_on_opencl() {
    let folder = Folder::new();
    if oxyhalide::Backend::OpenCl.devices().is_err() {
        return oxyhalide_gpu_checks::skip_without("an OpenCL driver");
    }
    folder.write("u.dat", given("p13_s2-13.dat"));
    folder.succeed("fields search u.dat -o u.out --target opencl --threads 2");
    assert_eq!(without_time(folder.read("u.out")), without_time(given("p13_s2-13.out")));
    assert!(
        folder
            .fail("fields search u.dat -o u.out --target opencl --device 99")
            .contains("no device 99")
    );
}

#[test]
fn planning_searching_and_merging_find_the_eleventh_roots_of_unity() {
    let folder = Folder::new();
    let planned = folder.succeed("fields plan --field x^2+11 --primes 11 -o plan");
    assert!(planned.starts_with("field: x^2 - x + 3\n"), "{planned}");
    let report = folder.succeed("fields merge plan --plan plan");
    assert!(
        report.contains("unit-0000001-")
            && report.contains(".dat: missing")
            && report.ends_with("is not complete.\n")
    );

    for entry in fs::read_dir(folder.path("plan")).unwrap().collect::<Vec<_>>() {
        if let Some(name) = entry.unwrap().file_name().to_str().unwrap().strip_suffix(".dat") {
            folder.succeed(&format!("fields search plan/{name}.dat -o plan/{name}.out"));
        }
    }
    assert!(folder.succeed("fields merge plan --plan plan").contains("The search is complete"));
    assert!(folder.succeed("fields merge plan").contains("The search is complete"));
    let manifest: serde_json::Value =
        serde_json::from_slice(&folder.read("plan/manifest.json")).unwrap();
    let first = manifest["units"][0]["file"].as_str().unwrap().replace(".dat", ".out");
    assert!(folder.succeed(&format!("fields merge plan/{first}")).contains("Without --plan"));
    let report = folder.succeed(&format!("fields merge plan/manifest.json plan/{first}"));
    assert!(report.contains("unit-0000002-") && !report.contains("unit-0000001"));
    folder.succeed("fields plan --field x^2+7 --primes 7 -o other");
    let report = folder.succeed("fields merge plan --plan other");
    assert!(report.contains(".dat: missing") && !report.contains("foreign"), "{report}");
    let merged = folder.succeed("fields merge plan --plan plan --json");
    let merged: serde_json::Value = serde_json::from_str(&merged).unwrap();
    assert_eq!(merged["complete"], true);

    let (mut script, mut wanted) = ("roots = 0;\n".to_owned(), String::new());
    for field in merged["fields"].as_array().unwrap() {
        let [f, size] = ["polynomial", "discriminant"].map(|key| field[key].as_str().unwrap());
        script += &format!(
            "K = nfinit({f}); roots += nfisisom(K, polcyclo(11)) != 0; \
             print([K.disc, K.sign[1], factor(abs(K.disc))[, 1]~, #nfroots(K, t^2 + 11)])\n"
        );
        wanted += &format!("[{size}, {}, [11], 2]\n", field["signature"][0]);
    }
    if is_installed("gp") {
        folder.write("check.gp", format!("t = varhigher(\"t\");\n{script}print(roots)\nquit\n"));
        assert_eq!(output(&folder.path(""), "gp -q -f check.gp"), wanted + "1\n");
    }
}

#[test]
fn an_infeasible_plan_is_not_written_unasked() {
    let folder = Folder::new();
    let message = folder.fail("fields plan --field x^2+1 --primes 2,3,5 -o plan");
    assert!(
        message.contains("this search is infeasible") && message.contains("--force"),
        "{message}"
    );
    assert!(!folder.path("plan").exists());
}
