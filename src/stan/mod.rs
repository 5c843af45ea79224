//! The Stan front end.

mod value;
