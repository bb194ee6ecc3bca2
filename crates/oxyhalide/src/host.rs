//! The callbacks that a running pipeline makes into the embedding program.

use crate::compile::template::{Piece, Template, fill};
use crate::externs::StageCallback;
use crate::trace::{Dumper, Tracer};
use crate::{Error, ErrorKind, ExternFn, Location, Result, Type};
use std::io::Write;
use std::sync::Arc;

/// Receives each printed line, without its newline.
pub(crate) type PrintHandler = Arc<dyn Fn(&str) + Send + Sync>;

/// What a `HostId` of an exported program stands for.
#[derive(Clone)]
pub(crate) enum Host {
    Print(Arc<Message>),
    /// Fails the run.
    Require(Arc<Message>),
    Call(ExternFn),
    Stage(Arc<StageCallback>),
    /// The two halves of `Memoize`, which the caller of the kernel supplies.
    MemoLookup(Memoized),
    MemoInsert(Memoized),
    Trace(Arc<Tracer>),
    Dump(Arc<Dumper>),
}

/// How to read the arguments of a memoized function's calls.
#[derive(Clone)]
pub(crate) struct Memoized {
    /// Unlike that of any other function in the process.
    pub func: u64,
    pub rank: usize,
    pub types: Vec<Type>,
}

/// Text with places for values.
#[derive(Clone)]
pub(crate) struct Message {
    /// The text around the places.
    pieces: Vec<String>,
    /// For each place, whether it asks for six decimals.
    fixed: Vec<bool>,
    types: Vec<Type>,
    at: Location,
    handler: Option<PrintHandler>,
}

impl Message {
    pub fn new(text: &str, types: Vec<Type>, at: Location) -> Message {
        let (mut pieces, mut piece, mut fixed) = (Vec::new(), String::new(), Vec::new());
        let mut rest = text;
        while let Some(letter) = rest.chars().next() {
            let starts = |marks: [&'static str; 2]| marks.into_iter().find(|m| rest.starts_with(m));
            if let Some(place) = starts(["{}", "{:.6}"]) {
                pieces.push(std::mem::take(&mut piece));
                fixed.push(place != "{}");
                rest = &rest[place.len()..];
            } else {
                piece.push(letter);
                rest = &rest[starts(["{{", "}}"]).map_or(letter.len_utf8(), str::len)..];
            }
        }
        pieces.push(piece);
        Message { pieces, fixed, types, at, handler: None }
    }

    pub fn plain(text: &str, at: Location) -> Message {
        Message { pieces: vec![text.to_owned()], ..Message::new("", Vec::new(), at) }
    }

    pub fn holes(&self) -> usize {
        self.pieces.len() - 1
    }

    /// The text, with a hole for each argument of the host call.
    pub fn template(&self) -> Vec<Piece> {
        let text = |piece: &String| Piece::Text(piece.clone());
        let holes = self.types.iter().zip(&self.pieces[1..]).enumerate();
        let value = |index: usize, ty: Type| match self.fixed[index] && ty.is_float() {
            true => Piece::Fixed(index, ty),
            false => Piece::Value(index, ty),
        };
        let holes = holes.flat_map(|(index, (&ty, after))| [value(index, ty), text(after)]);
        [text(&self.pieces[0])].into_iter().chain(holes).collect()
    }

    /// The error of a `require` with this message.
    pub fn failure(&self) -> Template {
        let message = [vec![Piece::Text("requirement failed: ".into())], self.template()].concat();
        let at = Some(self.at.clone());
        Template { kind: ErrorKind::Requirement, at, message, help: Vec::new() }
    }

    /// The text that `new` would take.
    pub fn text(&self) -> String {
        let escaped = self.pieces.iter().map(|piece| piece.replace('{', "{{").replace('}', "}}"));
        let places = self.fixed.iter().map(|&fixed| if fixed { "{:.6}" } else { "{}" });
        escaped.zip(places.chain([""])).map(|(piece, place)| piece + place).collect()
    }

    pub fn location(&self) -> &Location {
        &self.at
    }

    /// All the text of a message with no places.
    pub fn first_piece(&self) -> &str {
        &self.pieces[0]
    }
}

impl Host {
    pub fn name(&self) -> &str {
        match self {
            Host::Print(_) => "print",
            Host::Require(_) => "require",
            Host::Call(function) => function.name(),
            Host::Stage(stage) => &stage.name,
            Host::MemoLookup(_) | Host::MemoInsert(_) => "memoize",
            Host::Trace(_) => "trace",
            Host::Dump(_) => "debug_to_file",
        }
    }

    /// The same for every use of one callback.
    pub fn identity(&self) -> Option<usize> {
        match self {
            Host::Print(message) | Host::Require(message) => Some(Arc::as_ptr(message).addr()),
            Host::Call(function) => Some(function.identity()),
            _ => None,
        }
    }

    pub fn printing_to(&self, handler: Option<&PrintHandler>) -> Host {
        let Host::Print(message) = self else { return self.clone() };
        Host::Print(Arc::new(Message { handler: handler.cloned(), ..Message::clone(message) }))
    }

    /// Makes the call. `args` are those of `Op::Host` without `when`, or those of `ExternStage`.
    /// Nothing unwinds out of it. Memoizing always misses.
    ///
    /// # Safety
    ///
    /// The buffers of an extern stage or a dump must be valid as `args` describes them, and outputs
    /// must not be in use elsewhere during the call.
    pub unsafe fn call(&self, args: &[u64]) -> Result<u64> {
        match self {
            Host::Print(message) => {
                let line = fill(&message.template(), args, &[]);
                print_line(message.handler.as_ref(), &line, &message.at).map(|()| 0)
            }
            Host::Require(message) => Err(message.failure().error(args, &[])),
            Host::Call(function) => function.run(args),
            // SAFETY: our caller's promise.
            Host::Stage(stage) => unsafe { stage.run(args) }.map(|()| 0),
            Host::MemoLookup(_) | Host::MemoInsert(_) => Ok(0),
            Host::Trace(tracer) => tracer.report(args).map(|()| 0),
            // SAFETY: our caller's promise.
            Host::Dump(dumper) => unsafe { dumper.write(args) }.map(|()| 0),
        }
    }
}

pub(crate) fn print_line(handler: Option<&PrintHandler>, line: &str, at: &Location) -> Result<()> {
    let Some(handler) = handler else {
        // A closed standard output is no reason to fail the run.
        _ = writeln!(std::io::stdout(), "{line}");
        return Ok(());
    };
    guarded("the print handler", at, || {
        handler(line);
        Ok::<_, Error>(())
    })
}

/// Runs the user's code, and turns its failure or panic into an error.
pub(crate) fn guarded<T, E: std::fmt::Display>(
    what: impl std::fmt::Display,
    at: &Location,
    run: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    let message = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => format!("{what} failed: {error}"),
        Err(panic) => {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            let text = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            format!("{what} panicked: {text}")
        }
    };
    let help = "mend the callback, or the arguments that reach it; the outputs are incomplete";
    Err(Error::new(ErrorKind::Extern, message).help(help).at(at.clone()))
}
