//! Talks to the BOINC client through the memory that it shares with a task.
//!
//! The layout is `SHARED_MEM` in BOINC's `app_ipc.h`. A channel's first byte says that a message
//! follows it. The sender sets that byte, and the receiver clears it.

use crate::slot::InitData;
use memmap2::MmapRaw;
use oxyhalide_fields::Progress;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use rustix::time::{ClockId, clock_gettime};
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicU8, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

const CHANNEL_BYTES: usize = 1024;
const CHANNELS: usize = 8;
const CONTROL: usize = 0;
const HEARTBEAT: usize = 4;
const STATUS: usize = 5;

const POLL: Duration = Duration::from_millis(100);
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(30);
/// Long enough for an earlier process in the slot to miss its heartbeat.
const LOCK_TIMEOUT: Duration = Duration::from_secs(35);

/// Why a task must end before it is finished.
#[derive(Clone, Copy)]
pub enum Stop {
    Quit,
    Abort,
    ClientGone,
}

/// Keeps other processes out of the slot while it is open. `None` if one stays there.
pub fn lock_slot() -> io::Result<Option<File>> {
    let (file, start) =
        (File::options().append(true).create(true).open("boinc_lockfile")?, Instant::now());
    loop {
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => return Ok(Some(file)),
            Err(Errno::AGAIN | Errno::ACCESS) if start.elapsed() < LOCK_TIMEOUT => sleep(POLL),
            Err(Errno::AGAIN | Errno::ACCESS) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
    }
}

pub struct Client {
    memory: MmapRaw,
    process: Option<Pid>,
    last_heartbeat: Instant,
    /// Of the task's earlier runs.
    earlier_cpu: f64,
    checkpoint_cpu: f64,
    saves: u64,
}

impl Client {
    /// `None` if no client started this process.
    pub fn attach(init: &InitData) -> io::Result<Option<Client>> {
        let file = match File::options().read(true).write(true).open("boinc_mmap_file") {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let memory = MmapRaw::map_raw(&file)?;
        if memory.len() < CHANNELS * CHANNEL_BYTES {
            return Err(io::Error::other("boinc_mmap_file is too short"));
        }
        let earlier_cpu = init.get("wu_cpu_time").unwrap_or(0.0);
        Ok(Some(Client {
            memory,
            process: init.get("client_pid").filter(|&pid| pid > 0).and_then(Pid::from_raw),
            last_heartbeat: Instant::now(),
            earlier_cpu,
            checkpoint_cpu: earlier_cpu,
            saves: 0,
        }))
    }

    /// Reports progress and obeys the client. While the task is suspended, this does not return.
    pub fn attend(&mut self, progress: &Progress) -> Option<Stop> {
        let mut is_suspended = false;
        loop {
            let order = self.receive(CONTROL).unwrap_or_default();
            is_suspended =
                (is_suspended || order.contains("<suspend/>")) && !order.contains("<resume/>");
            if order.contains("<abort/>") {
                return Some(Stop::Abort);
            } else if order.contains("<quit/>") {
                return Some(Stop::Quit);
            } else if self.is_gone() {
                return Some(Stop::ClientGone);
            }
            if std::mem::replace(&mut self.saves, progress.saves) < progress.saves {
                self.checkpoint_cpu = self.cpu();
            }
            if self.channel(STATUS)[0].load(Ordering::Acquire) == 0 {
                self.send_status(progress.fraction);
            }
            if !is_suspended {
                return None;
            }
            sleep(POLL);
        }
    }

    /// Reports the last checkpoint, in place of any report that the client has not read.
    pub fn leave(&mut self, fraction: f64) {
        self.checkpoint_cpu = self.cpu();
        self.send_status(fraction);
    }

    /// A busy client may miss heartbeats, so they count only if its process is not known.
    fn is_gone(&mut self) -> bool {
        if self.receive(HEARTBEAT).is_some_and(|message| message.contains("<heartbeat/>")) {
            self.last_heartbeat = Instant::now();
        }
        let silence = self.last_heartbeat.elapsed();
        match self.process {
            Some(pid) => {
                silence > HEARTBEAT_TIMEOUT / 10 && test_kill_process(pid) == Err(Errno::SRCH)
            }
            None => silence > HEARTBEAT_TIMEOUT,
        }
    }

    fn cpu(&self) -> f64 {
        let time = clock_gettime(ClockId::ProcessCPUTime);
        self.earlier_cpu + time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
    }

    fn send_status(&self, fraction: f64) {
        let message = format!(
            "<current_cpu_time>{:e}</current_cpu_time>\n<checkpoint_cpu_time>{:e}</checkpoint_cpu_time>\n\
             <fraction_done>{fraction:e}</fraction_done>\n\0",
            self.cpu(),
            self.checkpoint_cpu,
        );
        let channel = self.channel(STATUS);
        channel[1..]
            .iter()
            .zip(message.bytes())
            .for_each(|(place, byte)| place.store(byte, Ordering::Relaxed));
        channel[0].store(1, Ordering::Release);
    }

    fn receive(&self, number: usize) -> Option<String> {
        let (flag, text) = self.channel(number).split_first()?;
        (flag.load(Ordering::Acquire) != 0).then(|| {
            let bytes = text.iter().map(|byte| byte.load(Ordering::Relaxed));
            let message = bytes.take_while(|&byte| byte != 0).map(char::from).collect();
            flag.store(0, Ordering::Release);
            message
        })
    }

    fn channel(&self, number: usize) -> &[AtomicU8] {
        // SAFETY: the mapping has this length and lives as long as `self`. Atomics may be changed
        // by another process, and nothing here reaches the memory in any other way.
        let all =
            unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), self.memory.len()) };
        &all[number * CHANNEL_BYTES..][..CHANNEL_BYTES]
    }
}
