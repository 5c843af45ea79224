//! The Stan front end.

mod library;
mod value;
