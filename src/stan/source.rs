//! A program's text, places in it, and errors that point at those places.

use codespan_reporting::diagnostic::{Diagnostic, Label};
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term;

use crate::error::{Error, InputError};

/// The longest program in bytes, with all that it includes.
pub const MAX_SOURCE_BYTES: usize = 4 << 20;

/// A longer line is left out of an error, which then gives only its number.
const LONGEST_EXCERPT_LINE: usize = 1_000;

/// A range of bytes in [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }

    /// A fault at this place.
    #[cold]
    pub fn fault(self, cause: impl Into<String>, remedy: impl Into<String>) -> Box<Fault> {
        Box::new(Fault {
            span: self,
            cause: cause.into(),
            remedy: remedy.into(),
            reach: Reach::Program,
        })
    }
}

/// What is wrong with a program or its data, and where.
#[derive(Debug)]
pub struct Fault {
    pub span: Span,
    pub cause: String,
    pub remedy: String,
    reach: Reach,
}

/// How much a fault spoils.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    /// The program cannot be run.
    Program,
    /// A function refused these values, and may take those of another draw.
    Values,
    /// The program itself rules these values out, so a branch that leads here is never taken.
    Rejection,
}

impl Fault {
    /// Marks a fault that other values might not have.
    pub fn about_values(mut self: Box<Self>) -> Box<Self> {
        self.reach = Reach::Values;
        self
    }

    /// Marks a fault by which the program rules out the present values.
    pub fn rejection(mut self: Box<Self>) -> Box<Self> {
        self.reach = Reach::Rejection;
        self
    }

    pub fn is_about_values(&self) -> bool {
        self.reach != Reach::Program
    }

    pub fn is_rejection(&self) -> bool {
        self.reach == Reach::Rejection
    }
}

pub type Checked<T> = Result<T, Box<Fault>>;

/// The files of a program, numbered by byte as if laid end to end.
#[derive(Default)]
pub struct Sources {
    files: Vec<Source>,
}

struct Source {
    name: String,
    text: String,
    start: usize,
}

impl Sources {
    /// Adds a file and returns the position of its first byte, or `None` past the size limit.
    pub fn add(&mut self, name: &str, text: &str) -> Option<usize> {
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() + 1);
        (start + text.len() <= MAX_SOURCE_BYTES).then(|| {
            self.files.push(Source { name: name.into(), text: text.into(), start });
            start
        })
    }

    #[cfg(feature = "store")]
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.text.as_str())
    }

    /// The error that shows `fault` in its source line.
    pub fn error(&self, fault: Fault) -> Error {
        let Fault { span, cause, remedy, .. } = fault;
        InputError { cause, excerpt: self.excerpt(span), remedy }.into()
    }

    fn excerpt(&self, span: Span) -> Option<String> {
        let Source { name, text, start } =
            self.files.iter().rfind(|file| file.start <= span.start as usize)?;
        let from = span.start as usize - start;
        let line_start = text[..from].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[from..].find(['\n', '\r']).map_or(text.len(), |length| from + length);
        if line_end - line_start > LONGEST_EXCERPT_LINE {
            let line = text[..from].matches('\n').count() + 1;
            return Some(format!("  ┌─ {name}:{line}:{}", from - line_start + 1));
        }
        let to = (span.end as usize).saturating_sub(*start).clamp(from, line_end);
        let diagnostic = Diagnostic::error().with_label(Label::primary((), from..to));
        let file = SimpleFile::new(name, text);
        let rendered = term::emit_into_string(&term::Config::default(), &file, &diagnostic).ok()?;
        rendered.split_once('\n').map(|(_heading, excerpt)| excerpt.into())
    }
}

/// A remedy that offers the candidate most like `name`, if one is close, or else `otherwise`.
pub fn suggest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    let name = name.to_lowercase();
    let allowed = (name.len() / 3).min(4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map_or_else(|| otherwise.into(), |(_, closest)| format!("did you mean `{closest}`?"))
}
