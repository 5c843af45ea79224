//! The Stan front end.

mod ast;
mod lexer;
mod library;
mod parser;
mod source;
mod types;
mod value;
