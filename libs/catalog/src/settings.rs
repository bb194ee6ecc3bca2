//! The numbers that `--set` changes.

use crate::{Entry, Error, Result};
use std::ops::RangeInclusive;

pub struct Setting {
    pub name: &'static str,
    pub default: f64,
    pub range: RangeInclusive<f64>,
    /// Only whole numbers make sense.
    pub whole: bool,
    /// If there are any, it is given as one of these, and its value is that one's place.
    pub words: &'static [&'static str],
    pub help: &'static str,
}

/// A checked value for each of an entry's settings.
#[derive(Clone, Debug)]
pub struct Settings(Vec<(&'static str, f64)>);

impl Setting {
    pub(crate) const fn real(
        name: &'static str,
        default: f64,
        range: RangeInclusive<f64>,
        help: &'static str,
    ) -> Setting {
        Setting { name, default, range, whole: false, words: &[], help }
    }

    pub(crate) const fn whole(
        name: &'static str,
        default: u8,
        range: RangeInclusive<u8>,
        help: &'static str,
    ) -> Setting {
        let range = *range.start() as f64..=*range.end() as f64;
        Setting { name, default: default as f64, range, whole: true, words: &[], help }
    }

    /// The first word is the default.
    pub(crate) const fn choice(
        name: &'static str,
        words: &'static [&'static str],
        help: &'static str,
    ) -> Setting {
        Setting { words, ..Setting::whole(name, 0, 0..=words.len() as u8 - 1, help) }
    }

    /// `KEY=VALUE`, for the default.
    pub fn example(&self) -> String {
        let value = self.words.first().map_or(self.default.to_string(), ToString::to_string);
        format!("{}={value}", self.name)
    }

    /// The values that it may have.
    pub fn values(&self) -> String {
        match self.words {
            [] => format!("{} to {}", self.range.start(), self.range.end()),
            [others @ .., last] => format!("{} or {last}", others.join(", ")),
        }
    }

    fn parse(&self, text: &str) -> Option<f64> {
        if !self.words.is_empty() {
            let place = self.words.iter().position(|word| word.eq_ignore_ascii_case(text.trim()));
            return place.map(|place| place as f64);
        }
        let value: f64 = text.trim().parse().ok()?;
        (self.range.contains(&value) && (!self.whole || value.fract() == 0.0)).then_some(value)
    }
}

impl Settings {
    /// The defaults, changed by each `KEY=VALUE` in turn.
    pub fn parse(entry: &Entry, assignments: &[impl AsRef<str>]) -> Result<Settings> {
        Settings::parse_for(entry.name, entry.settings, assignments)
    }

    pub(crate) fn parse_for(
        owner: &str,
        settings: &[Setting],
        assignments: &[impl AsRef<str>],
    ) -> Result<Settings> {
        let mut values: Vec<_> = settings.iter().map(|s| (s.name, s.default)).collect();
        for assignment in assignments.iter().map(AsRef::as_ref) {
            let refuse = |problem: String| Error::Request(format!("--set {assignment}: {problem}"));
            let (key, text) = assignment.split_once('=').unwrap_or((assignment, ""));
            let Some(index) = values.iter().position(|(name, _)| *name == key.trim()) else {
                let names: Vec<_> = values.iter().map(|(name, _)| *name).collect();
                return Err(refuse(match names.as_slice() {
                    [] => format!("{owner} has no parameters; leave --set out"),
                    _ => format!("{owner} has no such parameter; use {}", names.join(", ")),
                }));
            };
            let setting = &settings[index];
            values[index].1 = setting.parse(text).ok_or_else(|| {
                let kind = match (setting.words, setting.whole) {
                    ([], true) => "a whole number from ",
                    ([], false) => "a number from ",
                    _ => "",
                };
                let (name, values, example) = (setting.name, setting.values(), setting.example());
                refuse(format!("{name} is {kind}{values}, as in {example}"))
            })?;
        }
        Ok(Settings(values))
    }

    pub(crate) fn f64(&self, name: &str) -> f64 {
        self.0.iter().find(|(key, _)| *key == name).expect("the entry declares this setting").1
    }

    pub(crate) fn f32(&self, name: &str) -> f32 {
        self.f64(name) as f32
    }

    pub(crate) fn u8(&self, name: &str) -> u8 {
        self.f64(name) as u8
    }
}
