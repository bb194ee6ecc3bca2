//! Runs a task under BOINC's own client, which is told to contact nothing but the test's project.

use crate::project::Project;
use crate::{PROGRAM, Running, assert_is_result, element, read, unit, wait_for};
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

const COPIES: usize = 400;

const CONFIGURATION: &str = "<cc_config><options>
<dont_contact_ref_site>1</dont_contact_ref_site>
<no_info_fetch>1</no_info_fetch>
<no_gpus>1</no_gpus>
<skip_cpu_benchmarks>1</skip_cpu_benchmarks>
<no_priority_change>1</no_priority_change>
</options><log_flags>
<task_debug>1</task_debug>
<checkpoint_debug>1</checkpoint_debug>
<http_debug>1</http_debug>
</log_flags></cc_config>\n";

const PREFERENCES: &str = "<global_preferences>
<run_if_user_active>1</run_if_user_active>
<run_on_batteries>1</run_on_batteries>
<suspend_cpu_usage>0</suspend_cpu_usage>
<leave_apps_in_memory>1</leave_apps_in_memory>
<disk_interval>1</disk_interval>
<disk_min_free_gb>0.01</disk_min_free_gb>
<disk_max_used_pct>100</disk_max_used_pct>
</global_preferences>\n";

fn install(folder: &Path, url: &str) {
    let name = url.trim_start_matches("http://").trim_end_matches('/').replace(':', "_");
    let project = folder.join("projects").join(&name);
    fs::create_dir_all(&project).unwrap();
    fs::copy(PROGRAM, project.join("getdecics")).unwrap();
    fs::write(project.join("app_info.xml"), include_str!("../../app_info.xml")).unwrap();
    let account = format!(
        "<account>\n<master_url>{url}</master_url>\n<authenticator>test</authenticator>\n</account>\n"
    );
    fs::write(folder.join(format!("account_{name}.xml")), account).unwrap();
    fs::write(folder.join("cc_config.xml"), CONFIGURATION).unwrap();
    fs::write(folder.join("global_prefs_override.xml"), PREFERENCES).unwrap();
}

fn start(folder: &Path) -> Running {
    let log = File::options().append(true).create(true).open(folder.join("log")).unwrap();
    let mut command = Command::new("boinc");
    // The client is then controlled through a socket in its own folder.
    command.args([
        "--no_info_fetch",
        "--no_gpus",
        "--gui_rpc_unix_domain",
        "--allow_multiple_clients",
    ]);
    // No proxy of the environment may stand between it and loopback.
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    Running(command.current_dir(folder).stdout(log).spawn().expect("`boinc` should be installed"))
}

fn control(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new("boinccmd");
    let output =
        command.arg("--unix_domain").args(arguments.split(' ')).current_dir(folder).output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
#[ignore = "it needs BOINC's client, and takes a minute"]
fn slow_real_client_runs_a_task_through_a_suspend_and_a_restart() {
    let (folder, project) = (tempfile::tempdir().unwrap(), Project::serve(unit(COPIES)));
    let (folder, url) = (folder.path(), &project.url);
    install(folder, url);
    let number = |name: &str| {
        let tasks = control(folder, "--get_tasks");
        let value = tasks.lines().find_map(|line| line.trim().strip_prefix(name)?.parse().ok());
        value.unwrap_or(0.0f64)
    };
    let passes = |fraction: f64| {
        wait_for("progress", || Some(number("fraction done: ")).filter(|&now| now > fraction))
    };

    let client = start(folder);
    wait_for("a checkpoint", || {
        read(folder.join("log")).contains("result wu_0 checkpointed").then_some(())
    });
    passes(0.0);
    control(folder, &format!("--task {url} wu_0 suspend"));
    sleep(Duration::from_secs(5));
    let (fraction, time) = (passes(0.0), number("current CPU time: "));
    sleep(Duration::from_secs(3));
    assert!(number("fraction done: ") == fraction && number("current CPU time: ") < time + 0.1);
    control(folder, &format!("--task {url} wu_0 resume"));
    passes(fraction);
    control(folder, "--quit");
    assert_eq!(client.code(), Some(0));
    assert!(project.received.lock().unwrap().upload.is_empty());

    let client = start(folder);
    let report = wait_for("the report", || project.received.lock().unwrap().report.clone());
    control(folder, "--quit");
    assert_eq!(client.code(), Some(0));
    let log = read(folder.join("log"));
    println!("{log}\n{report}");
    assert_eq!(element(&report, "exit_status"), Some("0"));
    assert_eq!(report.matches("Now starting").count(), 2);
    assert!(report.contains("The client has asked the task to quit."));
    assert_is_result(&project.received.lock().unwrap().upload, COPIES);
    let mut attempts = log.lines().filter(|line| line.contains("Trying ")).peekable();
    assert!(attempts.peek().is_some() && attempts.all(|line| line.contains("Trying 127.0.0.1:")));
}
