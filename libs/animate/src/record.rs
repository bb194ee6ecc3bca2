//! Turns the trace of one thread into timed steps, as if several had shared its parallel loops.

use oxyhalide::{TraceEvent, TraceKind};
use std::collections::HashMap;

pub(crate) const MAX_STEPS: usize = 5_000_000;
pub(crate) const THREADS: usize = 4;

/// The first three coordinates, of which a panel shows two.
pub(crate) type Point = [i32; 3];

/// A function or an image.
#[derive(Default)]
pub(crate) struct Subject {
    pub name: String,
    /// The least and greatest coordinate that is read or written, in each dimension.
    pub reach: Vec<[i32; 2]>,
    /// The period of folded storage, or 0.
    pub fold: Point,
    /// False for an image.
    pub is_computed: bool,
    /// False for an output, whose values the caller keeps.
    pub is_consumed: bool,
    pub accesses: usize,
    /// When it was first read or written, counted in steps.
    pub debut: usize,
    /// The thread that made its newest storage.
    owner: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Action {
    Allocate,
    Load,
    Store,
    Free,
}

/// Something that happens to a box of points.
pub(crate) struct Step {
    /// Each store takes 1, whether of a point or of a vector, and all else takes nothing.
    pub time: u32,
    pub subject: u32,
    pub action: Action,
    pub thread: u8,
    /// Whose storage it is. Threads may hold the same points at once.
    pub owner: u8,
    pub least: Point,
    pub greatest: Point,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub subjects: Vec<Subject>,
    pub steps: Vec<Step>,
    numbers: HashMap<String, u32>,
    clock: Clock,
}

/// Gives each task of an outermost parallel loop to the thread that is free first.
#[derive(Default)]
struct Clock {
    now: u32,
    thread: usize,
    free_at: [u32; THREADS],
    depth: usize,
}

impl Clock {
    fn begin_task(&mut self, is_first: bool) {
        self.depth += 1;
        if self.depth == 1 {
            if is_first {
                self.free_at.fill(self.now);
            }
            self.thread = (0..THREADS).min_by_key(|&thread| self.free_at[thread]).unwrap_or(0);
            self.now = self.free_at[self.thread];
        }
    }

    fn end_task(&mut self) {
        self.depth -= 1;
        if self.depth == 0 {
            self.free_at[self.thread] = self.now;
            (self.thread, self.now) = (0, self.free_at.into_iter().fold(0, u32::max));
        }
    }
}

fn point(coordinates: impl IntoIterator<Item = i32>) -> Point {
    let mut point = Point::default();
    point.iter_mut().zip(coordinates).for_each(|(place, coordinate)| *place = coordinate);
    point
}

impl Recording {
    pub fn is_too_long(&self) -> bool {
        self.steps.len() > MAX_STEPS
    }

    pub fn add(&mut self, event: &TraceEvent) {
        match event.kind {
            TraceKind::BeginTask => self.clock.begin_task(event.points[0] == [0]),
            TraceKind::EndTask => self.clock.end_task(),
            TraceKind::Load => self.access(event, Action::Load),
            TraceKind::Store => {
                self.access(event, Action::Store);
                self.clock.now += 1;
            }
            TraceKind::BeginRealization => self.storage(event, Action::Allocate),
            TraceKind::EndRealization => self.storage(event, Action::Free),
            TraceKind::Consume => {
                let number = self.number(event);
                self.subjects[number as usize].is_consumed = true;
            }
            _ => {}
        }
    }

    fn number(&mut self, event: &TraceEvent) -> u32 {
        self.numbers.get(&event.name).copied().unwrap_or_else(|| {
            let number = self.subjects.len() as u32;
            self.subjects.push(Subject { name: event.name.clone(), ..Subject::default() });
            self.numbers.insert(event.name.clone(), number);
            number
        })
    }

    fn push(&mut self, subject: u32, action: Action, least: Point, greatest: Point) {
        let (time, thread) = (self.clock.now, self.clock.thread as u8);
        let owner = self.subjects[subject as usize].owner;
        self.steps.push(Step { time, subject, action, thread, owner, least, greatest });
    }

    fn storage(&mut self, event: &TraceEvent, action: Action) {
        let number = self.number(event);
        let subject = &mut self.subjects[number as usize];
        if action == Action::Allocate {
            (subject.is_computed, subject.owner) = (true, self.clock.thread as u8);
            let dims = event.region.iter().zip(&event.window);
            for (fold, ((_, extent), &window)) in subject.fold.iter_mut().zip(dims) {
                *fold = if window < *extent { window } else { *fold };
            }
        }
        let least = point(event.region.iter().map(|&(min, _)| min));
        let greatest = point(event.region.iter().map(|&(min, n)| min.saturating_add(n - 1)));
        self.push(number, action, least, greatest);
    }

    fn access(&mut self, event: &TraceEvent, action: Action) {
        let (number, first_step) = (self.number(event), self.steps.len());
        for coordinates in &event.points {
            let subject = &mut self.subjects[number as usize];
            if subject.accesses == 0 {
                subject.debut = first_step;
                subject.reach = coordinates.iter().map(|&at| [at, at]).collect();
            }
            subject.accesses += 1;
            for (ends, &at) in subject.reach.iter_mut().zip(coordinates) {
                *ends = [ends[0].min(at), ends[1].max(at)];
            }
            // The lanes of a vector along a row are one step.
            let at = point(coordinates.iter().copied());
            let continues = |last: &&mut Step| {
                last.greatest[1..] == at[1..]
                    && (0..=1).contains(&(i64::from(at[0]) - i64::from(last.greatest[0])))
            };
            match self.steps[first_step..].last_mut().filter(continues) {
                Some(last) => last.greatest = at,
                None => self.push(number, action, at, at),
            }
        }
    }
}
