//! Stan JSON, read straight into flat arrays.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Data, Entry};
use crate::error::{Error, Result};

/// Reads `text`, which errors call `origin`.
pub fn parse(text: &str, origin: &str) -> Result<Data> {
    let text = quote_non_finite(text.trim_start_matches('\u{feff}'));
    let mut reader = serde_json::Deserializer::from_str(&text);
    let mut current = None;
    let data = reader.deserialize_map(Variables { current: &mut current });
    data.and_then(|data| reader.end().map(|()| data)).map_err(|error| {
        let variable = current.map(|name| format!("`{name}` in ")).unwrap_or_default();
        let remedy = if !text.trim_start().starts_with('{') && text.contains("<-") {
            "the R dump format is not read: save the data as JSON, as CmdStanR's `write_stan_json` does"
        } else {
            r#"write one JSON object of numbers and rectangular arrays, as in {"N": 2, "y": [0.5, 1]}"#
        };
        Error::input(format!("cannot read {variable}{origin}: {error}"), remedy)
    })
}

/// Puts quotes around `NaN`, `Inf` and `Infinity`, which Stan allows bare and JSON does not.
fn quote_non_finite(text: &str) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    let mut quoted = String::new();
    let (mut copied, mut at, mut in_string) = (0, 0, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => at += 1,
            b'N' | b'I' if !in_string => {
                let start = at - usize::from(at > 0 && bytes[at - 1] == b'-');
                at += bytes[at..].iter().take_while(|b| b.is_ascii_alphabetic()).count();
                quoted.extend([&text[copied..start], "\"", &text[start..at], "\""]);
                copied = at;
                continue;
            }
            _ => {}
        }
        at += 1;
    }
    if copied == 0 { text.into() } else { (quoted + &text[copied..]).into() }
}

/// The outermost object. After a failure, `current` names the variable being read.
struct Variables<'a> {
    current: &'a mut Option<String>,
}

impl<'de> Visitor<'de> for Variables<'_> {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object of named values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Data, A::Error> {
        let mut data = Data::default();
        while let Some(name) = map.next_key::<String>()? {
            *self.current = Some(name.clone());
            if data.entries.contains_key(&name) {
                return Err(de::Error::custom("it is given twice"));
            }
            data.entries.insert(name, Arc::new(next_entry(&mut map)?));
            *self.current = None;
        }
        Ok(data)
    }
}

fn next_entry<'de, A: MapAccess<'de>>(map: &mut A) -> std::result::Result<Entry, A::Error> {
    let mut entry = Entry::default();
    map.next_value_seed(Element { entry: &mut entry, depth: 0, first: true })?;
    Ok(entry)
}

/// One element of `entry`, inside `depth` brackets. The `first` at each depth sets the shape.
struct Element<'a> {
    entry: &'a mut Entry,
    depth: usize,
    first: bool,
}

type Outcome<E> = std::result::Result<(), E>;

fn ragged<E: de::Error>() -> E {
    E::custom("the array is not rectangular")
}

impl Element<'_> {
    fn number<E: de::Error>(self, value: f64, real: bool) -> Outcome<E> {
        if self.depth != self.entry.shape.len() || !self.entry.tuples.is_empty() {
            return Err(ragged());
        }
        if real {
            self.entry.first_real.get_or_insert(self.entry.values.len());
        }
        self.entry.values.push(value);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Element<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Outcome<D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Element<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, an array or a tuple")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Outcome<E> {
        self.number(value as f64, false)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Outcome<E> {
        self.number(value as f64, false)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Outcome<E> {
        self.number(value, true)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Outcome<E> {
        match text.parse::<f64>() {
            Ok(value) if !text.contains(|c: char| c.is_ascii_digit()) => self.number(value, true),
            _ => Err(E::invalid_type(de::Unexpected::Str(text), &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Outcome<A::Error> {
        let Self { entry, depth, first } = self;
        if first {
            entry.shape.push(0);
        } else if depth >= entry.shape.len() {
            return Err(ragged());
        }
        let mut length = 0;
        while items
            .next_element_seed(Element { entry, depth: depth + 1, first: first && length == 0 })?
            .is_some()
        {
            length += 1;
        }
        if first {
            entry.shape[depth] = length;
        }
        if entry.shape[depth] == length { Ok(()) } else { Err(ragged()) }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Outcome<A::Error> {
        if self.depth != self.entry.shape.len() || !self.entry.values.is_empty() {
            return Err(ragged());
        }
        let mut fields = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            fields.push((key.parse::<usize>().ok(), next_entry(&mut map)?));
        }
        fields.sort_by_key(|&(key, _)| key);
        if !fields.iter().zip(1..).all(|(&(key, _), expected)| key == Some(expected)) {
            return Err(de::Error::custom(r#"the keys of a tuple must be "1", "2" and so on"#));
        }
        self.entry.tuples.push(fields.into_iter().map(|(_, field)| field).collect());
        Ok(())
    }
}
