//! The files and messages of a slot, with the test as the client.

use crate::{PROGRAM, Running, assert_is_result, element, read, unit, wait_for};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

const CONTROL: u64 = 0;
const STATUS: u64 = 5 * 1024;

struct Slot(tempfile::TempDir);

impl Slot {
    fn empty() -> Slot {
        Slot(tempfile::tempdir().unwrap())
    }

    fn of_client(copies: usize, init_data: &str) -> Slot {
        let slot = Slot::empty();
        slot.write("wu.dat", &unit(copies));
        slot.write("in", "<soft_link>wu.dat</soft_link>\n");
        slot.write("out", "<soft_link>wu.out</soft_link>\n");
        slot.write(
            "init_data.xml",
            &format!("<app_init_data><wu_name>wu_7</wu_name>{init_data}</app_init_data>"),
        );
        slot.write("boinc_mmap_file", &"\0".repeat(8192));
        slot
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn start(&self, arguments: &str) -> Running {
        Running(
            Command::new(PROGRAM)
                .args(arguments.split_whitespace())
                .current_dir(&self.0)
                .spawn()
                .unwrap(),
        )
    }

    fn memory(&self) -> File {
        File::options().read(true).write(true).open(self.path("boinc_mmap_file")).unwrap()
    }

    fn order(&self, message: &str) {
        self.memory().write_all_at(format!("{message}\0").as_bytes(), CONTROL + 1).unwrap();
        self.memory().write_all_at(&[1], CONTROL).unwrap();
    }

    /// A number from a report that is made after this call.
    fn report(&self, name: &str) -> f64 {
        let (memory, mut bytes) = (self.memory(), [0; 1024]);
        memory.write_all_at(&[0], STATUS).unwrap();
        wait_for("a report", || {
            memory.read_exact_at(&mut bytes[..1], STATUS).unwrap();
            (bytes[0] != 0).then_some(())
        });
        memory.read_exact_at(&mut bytes, STATUS).unwrap();
        element(&String::from_utf8_lossy(&bytes), name).unwrap().parse().unwrap()
    }

    fn is_finished(&self) -> bool {
        self.path("boinc_finish_called").exists()
    }
}

#[test]
fn alone_it_searches_in_and_writes_out_once() {
    let slot = Slot::empty();
    slot.write("in", &unit(1));
    for arguments in ["--numBlocks 64 -threadsPerBlock 32", "--nthreads 2"] {
        assert_eq!(slot.start(arguments).code(), Some(0));
        assert_is_result(&read(slot.path("out")), 1);
    }
    assert!(slot.is_finished() && slot.path("GetDecics_state").exists());
    assert!(read(slot.path("stderr.txt")).contains("Disc Bound = 7311616\nSkip = (P^1)*(Q^1)\n"));
}

#[test]
fn a_failure_exits_with_1_and_is_not_called_finished() {
    let cases = [
        ("in", "x^2 + 1\n[2\n", "error: in: line 2, column 3: expected"),
        ("in", "<soft_link>absent</soft_link>", "error: absent: cannot read it"),
        ("out", "<soft_link>absent/out</soft_link>", "error: absent/out: cannot write it"),
        ("wu_7_checkpoint", "1 2 3", "the checkpoint is damaged"),
        ("init_data.xml", "<gpu_type>NVIDIA</gpu_type><gpu_device_num>99</gpu_device_num>", "CUDA"),
    ];
    for (file, text, wanted) in cases {
        let slot = Slot::of_client(1, "");
        slot.write(file, text);
        assert_eq!((slot.start("").code(), slot.is_finished()), (Some(1), false));
        let log = read(slot.path("stderr.txt"));
        assert!(log.contains(wanted), "{log}");
    }
}

#[test]
fn it_suspends_resumes_and_quits() {
    let slot = Slot::of_client(2000, &format!("<client_pid>{}</client_pid>", std::process::id()));
    slot.order("<suspend/>");
    let task = slot.start("");
    let fraction = slot.report("fraction_done");
    sleep(Duration::from_millis(300));
    assert_eq!(slot.report("fraction_done"), fraction);

    slot.order("<resume/>");
    wait_for("progress", || (slot.report("fraction_done") > fraction).then_some(()));
    slot.order("<quit/>");
    assert_eq!((task.code(), slot.is_finished()), (Some(0), false));
    let saved = read(slot.path("wu_7_checkpoint"));

    // Started again, it goes on from there.
    slot.order("<suspend/>");
    let _task = slot.start("");
    assert!(slot.report("fraction_done") > fraction, "{saved}");
}

#[test]
fn it_follows_the_clients_links() {
    let slot = Slot::of_client(1, "<ncpus>2.000000</ncpus>");
    assert_eq!((slot.start("").code(), slot.is_finished()), (Some(0), true));
    assert_is_result(&read(slot.path("wu.out")), 1);
}

#[test]
fn an_aborted_task_has_the_clients_exit_status() {
    let slot = Slot::of_client(100, "");
    slot.order("<abort/>");
    assert_eq!((slot.start("").code(), slot.is_finished()), (Some(194), false));
}

#[test]
fn slow_suspended_task_leaves_when_its_client_is_gone() {
    let mut client = Command::new("true").spawn().unwrap();
    client.wait().unwrap();
    let slot = Slot::of_client(100, &format!("<client_pid>{}</client_pid>", client.id()));
    slot.order("<suspend/>");
    assert_eq!((slot.start("").code(), slot.is_finished()), (Some(0), false));
    assert!(read(slot.path("stderr.txt")).contains("no heartbeat"));
}
