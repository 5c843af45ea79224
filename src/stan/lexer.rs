//! From text to tokens, with each `#include` replaced by the tokens of its file.

use std::path::Path;
use std::sync::Arc;

use super::source::{Checked, MAX_SOURCE_BYTES, Sources, Span};

/// How deep `#include` may nest. A file that includes itself ends here.
const MAX_INCLUDE_DEPTH: usize = 16;

/// The longest name or number, in bytes.
const MAX_WORD: usize = 256;

/// Each comes before any other that it starts with.
const SYMBOLS: [&str; 42] = [
    "%/%", ".*=", "./=", ".*", "./", ".^", "+=", "-=", "*=", "/=", "==", "!=", "<=", ">=", "&&",
    "||", "+", "-", "*", "/", "%", "\\", "^", "'", "!", "<", ">", "=", "?", ":", ";", ",", "|",
    "~", "(", ")", "[", "]", "{", "}", "&", ".",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a keyword.
    Word,
    Int,
    /// Also a tuple's field, as in `.2`.
    Real,
    /// A string, with its quotes.
    Text,
    Symbol,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Arc<str>,
    pub span: Span,
}

/// The tokens of `text`, closed by `End`. Files are included from `directory`, if there is one.
pub fn tokenize(
    sources: &mut Sources,
    name: &str,
    text: &str,
    directory: Option<&Path>,
) -> Checked<Vec<Token>> {
    let mut lexer = Lexer { sources, root: directory, tokens: Vec::new(), depth: 0 };
    lexer.file(name, text, directory, Span::default())?;
    let span = lexer.tokens.last().map(|last| last.span).unwrap_or_default();
    lexer.tokens.push(Token { kind: Kind::End, text: "".into(), span });
    Ok(lexer.tokens)
}

struct Lexer<'a> {
    sources: &'a mut Sources,
    root: Option<&'a Path>,
    tokens: Vec<Token>,
    depth: usize,
}

impl Lexer<'_> {
    fn file(&mut self, name: &str, text: &str, folder: Option<&Path>, from: Span) -> Checked<()> {
        let text = text.trim_start_matches('\u{feff}');
        let origin = self.sources.add(name, text).ok_or_else(|| {
            from.fault(
                format!("the program is longer than the limit of {MAX_SOURCE_BYTES} bytes"),
                "move tables of numbers into the data",
            )
        })?;
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let start = origin + text.len() - rest.len();
            let span = |length| Span { start: start as u32, end: (start + length) as u32 };
            let line = || rest.find(['\n', '\r']).unwrap_or(rest.len());
            let length = if rest.starts_with("//") {
                line()
            } else if let Some(comment) = rest.strip_prefix("/*") {
                let unclosed = || span(2).fault("this comment never ends", "close it with `*/`");
                comment.find("*/").ok_or_else(unclosed)? + 4
            } else if let Some(after) = rest.strip_prefix("#include") {
                let (path, after) = included_path(after);
                let length = rest.len() - after.len();
                self.include(path, folder, span(length))?;
                length
            } else {
                let (kind, length) = token(rest, span)?;
                self.tokens.push(Token { kind, text: rest[..length].into(), span: span(length) });
                length
            };
            rest = rest[length..].trim_start();
        }
        Ok(())
    }

    fn include(&mut self, name: &str, folder: Option<&Path>, span: Span) -> Checked<()> {
        let (Some(root), Some(folder)) = (self.root, folder) else {
            return Err(span.fault(
                "a program given as text cannot include a file",
                "load it with `Model::from_stan_file`",
            ));
        };
        if self.depth == MAX_INCLUDE_DEPTH {
            return Err(span.fault(
                format!("`#include` nests more than {MAX_INCLUDE_DEPTH} deep"),
                "check whether a file includes itself",
            ));
        }
        let path = if root.join(name).exists() { root.join(name) } else { folder.join(name) };
        let text = crate::text::read(&path, MAX_SOURCE_BYTES).map_err(|error| {
            span.fault(error.cause(), "give the path from the program's own folder")
        })?;
        self.depth += 1;
        self.file(&path.display().to_string(), &text, path.parent(), span)?;
        self.depth -= 1;
        Ok(())
    }
}

/// Splits what follows `#include` into the path, bare or in quotes, and the rest.
fn included_path(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let enclosed = [('"', '"'), ('\'', '\''), ('<', '>')]
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.split_once(close));
    enclosed.unwrap_or_else(|| text.split_at(text.find(char::is_whitespace).unwrap_or(text.len())))
}

/// The kind and the length of the token that `text` starts with.
fn token(text: &str, span: impl Fn(usize) -> Span) -> Checked<(Kind, usize)> {
    let (kind, length) = match text.as_bytes() {
        [b'a'..=b'z' | b'A'..=b'Z', ..] => (
            Kind::Word,
            text.bytes().take_while(|b| b.is_ascii_alphanumeric() || *b == b'_').count(),
        ),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => number(text.as_bytes()),
        [b'"', rest @ ..] => {
            return match rest.iter().position(|b| b"\"\n".contains(b)) {
                Some(length) if rest[length] == b'"' => Ok((Kind::Text, length + 2)),
                _ => Err(span(1).fault("this string never ends", "close it on the same line")),
            };
        }
        [b'#', ..] => return Err(span(1).fault("`#` does not start a comment", "write `//`")),
        _ => match SYMBOLS.iter().find(|&symbol| text.starts_with(symbol)) {
            Some(symbol) => (Kind::Symbol, symbol.len()),
            None => {
                let stray = text.chars().next().unwrap_or_default();
                let cause = format!("the character {stray:?} has no meaning here");
                return Err(span(stray.len_utf8()).fault(cause, "remove it"));
            }
        },
    };
    if length > MAX_WORD {
        let cause = format!("a name or a number may have at most {MAX_WORD} characters");
        return Err(span(length).fault(cause, "shorten it"));
    }
    Ok((kind, length))
}

fn number(bytes: &[u8]) -> (Kind, usize) {
    let digits = |mut at: usize| {
        while let [b'0'..=b'9', ..] | [b'_', b'0'..=b'9', ..] = bytes[at..] {
            at += 1;
        }
        at
    };
    let whole = digits(0);
    let mantissa = if bytes.get(whole) == Some(&b'.') { digits(whole + 1) } else { whole };
    let end = match bytes[mantissa..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits(mantissa + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits(mantissa + 2),
        _ => mantissa,
    };
    (if end == whole { Kind::Int } else { Kind::Real }, end)
}
