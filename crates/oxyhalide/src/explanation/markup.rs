//! Text that may hold users' names, and how it is made safe for a page.

use crate::profile::table::printable;

/// Safe between tags and in a quoted attribute. Control characters are spelt out, but for layout.
pub(super) fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' | '<' | '>' | '"' | '\'' => safe += &format!("&#{};", c as u32),
            _ if c.is_control() && c != '\n' && c != '\t' => safe.extend(c.escape_debug()),
            _ => safe.push(c),
        }
    }
    safe
}

/// A sentence in the two forms in which it is shown.
#[derive(Clone, Default)]
pub(super) struct Sentence {
    pub plain: String,
    pub html: String,
}

impl Sentence {
    /// `template` is ours: backticks in it mark code, and each `{}` takes the next of `names`.
    pub fn new(template: &str, names: &[&str]) -> Sentence {
        let (mut sentence, mut names) = (Sentence::default(), names.iter());
        for (index, part) in template.split('`').enumerate() {
            let name = if part == "{}" { names.next() } else { None };
            let part = printable(name.unwrap_or(&part));
            let (mark, open, close) = [("", "", ""), ("`", "<code>", "</code>")][index % 2];
            sentence.plain += &format!("{mark}{part}{mark}");
            sentence.html += &format!("{open}{}{close}", escape(&part));
        }
        sentence
    }
}
