//! Splits C into tokens, obeying conditionals and macros without arguments.

use rustc_hash::FxHashMap;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Word(String),
    Mark(&'static str),
    /// With its suffix.
    Number(u64, String),
    Text(Vec<u8>),
}

/// Each comes before those that it starts with.
const MARKS: &str = "... <<= >>= -> ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= \
                     + - * / % & | ^ ~ ! < > = ? : ; , . ( ) [ ] { }";

/// Comments start with `//`. `#include` does nothing.
pub(super) fn read(source: &str, defined: &[&str]) -> Vec<Token> {
    let mut macros: FxHashMap<&str, Vec<Token>> = defined.iter().map(|&n| (n, vec![])).collect();
    // For each open conditional: whether its branch is being read, and whether one has been.
    let mut open: Vec<(bool, bool)> = Vec::new();
    let mut tokens = Vec::new();
    for line in source.lines().map(str::trim) {
        let is_live = open.iter().all(|&(is_read, _)| is_read);
        let expand = |text| {
            split(text).into_iter().flat_map(|token| match &token {
                Token::Word(word) => macros.get(&**word).cloned().unwrap_or(vec![token]),
                _ => vec![token],
            })
        };
        let Some(directive) = line.strip_prefix('#') else {
            tokens.extend(expand(if is_live { line } else { "" }));
            continue;
        };
        let (name, rest) = directive.split_once(' ').unwrap_or((directive, ""));
        let term = |term: &str| {
            let name = term.trim().trim_start_matches('!').strip_prefix("defined(");
            let name = name.expect("a condition holds only `defined`").trim_end_matches(')');
            macros.contains_key(name) != term.contains('!')
        };
        let holds = || match name {
            "ifdef" | "ifndef" => macros.contains_key(rest) == (name == "ifdef"),
            _ => name == "else" || rest.split("||").any(|all| all.split("&&").all(term)),
        };
        match name {
            "if" | "ifdef" | "ifndef" => {
                let is_read = is_live && holds();
                open.push((is_read, is_read || !is_live));
            }
            "elif" | "else" => {
                let (_, is_done) = open.pop().expect("a conditional is open");
                let is_read = !is_done && holds();
                open.push((is_read, is_read || is_done));
            }
            "endif" => _ = open.pop(),
            "define" if is_live => {
                let (name, value) = rest.split_once(' ').unwrap_or((rest, ""));
                let value = expand(value).collect();
                macros.insert(name, value);
            }
            _ => assert!(!is_live || name == "include", "unknown directive: {line}"),
        }
    }
    tokens
}

fn split(mut line: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    loop {
        line = line.trim_start();
        let word = line.bytes().take_while(|&c| c.is_ascii_alphanumeric() || c == b'_').count();
        let (token, length) = match line.as_bytes() {
            [] | [b'/', b'/', ..] => return tokens,
            [b'0'..=b'9', ..] => (number(&line[..word]), word),
            [quote @ (b'"' | b'\''), rest @ ..] => match quoted(rest, *quote) {
                (text, length) if *quote == b'"' => (Token::Text(text), length + 2),
                (text, length) => (Token::Number(text[0].into(), String::new()), length + 2),
            },
            _ if word > 0 => (Token::Word(line[..word].to_owned()), word),
            _ => {
                let mark = MARKS.split(' ').find(|mark| line.starts_with(mark));
                let mark = mark.unwrap_or_else(|| panic!("not a token: {line}"));
                (Token::Mark(mark), mark.len())
            }
        };
        tokens.push(token);
        line = &line[length..];
    }
}

fn number(text: &str) -> Token {
    let digits = text.trim_end_matches(['U', 'L']);
    let value = digits.strip_prefix("0x").map_or(digits.parse(), |x| u64::from_str_radix(x, 16));
    Token::Number(value.expect("a number is an integer"), text[digits.len()..].to_owned())
}

/// The bytes before the closing quote, and how many they take in the source.
fn quoted(source: &[u8], quote: u8) -> (Vec<u8>, usize) {
    let (mut text, mut at) = (Vec::new(), 0);
    while source[at] != quote {
        let (byte, length) = match source[at..] {
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', a @ b'0'..=b'3', b, c, ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', other, ..] => panic!("unknown escape: {}", other as char),
            _ => (source[at], 1),
        };
        text.push(byte);
        at += length;
    }
    (text, at)
}
