//! A line of progress on standard error, if that is a terminal, and printing around it.

use indicatif::{ProgressBar, ProgressStyle};
use oxyhalide_ethash::{Event, Task};
use std::io::{self, IsTerminal, Write};

pub struct Screen {
    bar: ProgressBar,
    shares_terminal: bool,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is well formed")
}

fn note(bar: &ProgressBar, line: &str) {
    _ = bar.suspend(|| writeln!(io::stderr(), "{line}"));
}

impl Screen {
    pub fn new() -> Screen {
        let bar = ProgressBar::no_length().with_style(style("{msg}"));
        Screen { shares_terminal: io::stdout().is_terminal() && !bar.is_hidden(), bar }
    }

    pub fn observer(&self) -> impl Fn(Event) + Send + Sync + use<> {
        let bar = self.bar.clone();
        move |event| match event {
            Event::Progress { task, epoch, done, total, .. } if !bar.is_hidden() => {
                if done == total {
                    if bar.length().is_some() {
                        bar.set_style(style("{msg}"));
                        bar.unset_length();
                        bar.set_message("");
                    }
                    return;
                }
                if bar.length() != Some(total) || done < bar.position() {
                    bar.set_style(style(match task {
                        Task::Hashing if total == u64::MAX => {
                            "{msg}: {human_pos} nonces, {per_sec}"
                        }
                        _ => "{msg} {wide_bar} {percent:>3}%, {eta} left",
                    }));
                    bar.set_length(total);
                    bar.reset();
                    bar.set_message(format!("{epoch}: {task}"));
                }
                bar.set_position(done);
            }
            Event::BadFile { path, cause, .. } => {
                note(&bar, &format!("note: rebuilding {}, because {cause}", path.display()));
            }
            _ => {}
        }
    }

    /// What the line says while no task is under way.
    pub fn status(&self, text: String) {
        self.bar.set_message(text);
    }

    pub fn print(&self, out: &mut impl Write, line: &str) -> io::Result<()> {
        let mut write = || out.write_all(format!("{line}\n").as_bytes());
        if self.shares_terminal { self.bar.suspend(write) } else { write() }
    }

    pub fn note(&self, line: &str) {
        note(&self.bar, line);
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
