//! Label selectors: `room in (galley,hall),size>2,!broken`.

use std::iter::Peekable;

use serde_json::Value;

use crate::labels;
use crate::strategy::names;

pub(super) struct LabelRequirement {
    key: String,
    operator: &'static str,
    values: Vec<String>,
}

impl LabelRequirement {
    pub fn matches(&self, labels: &Value) -> bool {
        labels::holds(self.operator, self.values.iter().map(String::as_str), labels[&self.key].as_str())
    }
}

const SYMBOLS: [&str; 9] = ["!=", "==", "!", "=", "<", ">", "(", ")", ","];
const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

/// Splits a selector into symbols and the words between them.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.trim_start_matches(BLANKS);
        let length = match SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
            Some(symbol) => symbol.len(),
            None => text.find(|c| BLANKS.contains(&c) || "!=<>(),".contains(c)).unwrap_or(text.len()),
        };
        let (token, rest) = text.split_at(length);
        self.0 = rest;
        (!token.is_empty()).then_some(token)
    }
}

struct Parser<'a>(Peekable<Tokens<'a>>);

pub(super) fn parse(text: &str) -> Result<Vec<LabelRequirement>, String> {
    let mut parser = Parser(Tokens(text).peekable());
    let mut requirements = Vec::new();
    while parser.0.peek().is_some() {
        if !requirements.is_empty() {
            parser.expect(",")?;
        }
        requirements.push(parser.requirement()?);
    }
    Ok(requirements)
}

impl<'a> Parser<'a> {
    fn requirement(&mut self) -> Result<LabelRequirement, String> {
        let absent = self.take("!");
        let key = self.word().ok_or_else(|| self.unexpected("a key"))?;
        names::qualified_name(key).map_err(|why| format!("key {key:?}: {why}"))?;
        let (operator, values) = if absent || self.0.peek().is_none_or(|next| *next == ",") {
            (if absent { "DoesNotExist" } else { "Exists" }, Vec::new())
        } else if self.take("=") || self.take("==") {
            ("In", vec![self.value()?])
        } else if self.take("!=") {
            ("NotIn", vec![self.value()?])
        } else if self.take("in") {
            ("In", self.set()?)
        } else if self.take("notin") {
            ("NotIn", self.set()?)
        } else if self.take("<") {
            ("Lt", vec![self.integer()?])
        } else if self.take(">") {
            ("Gt", vec![self.integer()?])
        } else {
            return Err(self.unexpected("one of in, notin, =, ==, !=, < and >"));
        };
        Ok(LabelRequirement { key: key.to_owned(), operator, values })
    }

    fn set(&mut self) -> Result<Vec<String>, String> {
        self.expect("(")?;
        let mut values = vec![self.value()?];
        while self.take(",") {
            values.push(self.value()?);
        }
        // Kubernetes takes commas in pairs, and wants a value after each pair.
        let last_commas = values[1..].iter().rev().take_while(|value| value.is_empty()).count();
        if last_commas > 0 && last_commas.is_multiple_of(2) {
            return Err(self.unexpected("',' or a value"));
        }
        self.expect(")")?;
        Ok(values)
    }

    /// A value may be empty.
    fn value(&mut self) -> Result<String, String> {
        let value = self.word().unwrap_or_default();
        names::label_value(value).map_err(|why| format!("value {value:?}: {why}"))?;
        Ok(value.to_owned())
    }

    fn integer(&mut self) -> Result<String, String> {
        let value = self.value()?;
        value.parse::<i64>().map_err(|_| format!("value {value:?}: < and > need an integer"))?;
        Ok(value)
    }

    fn word(&mut self) -> Option<&'a str> {
        self.0.next_if(|token| !SYMBOLS.contains(token))
    }

    fn take(&mut self, token: &str) -> bool {
        self.0.next_if(|next| *next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(&format!("'{token}'"))) }
    }

    fn unexpected(&mut self, expected: &str) -> String {
        match self.0.peek() {
            Some(found) => format!("found {found:?}, expected {expected}"),
            None => format!("found the end, expected {expected}"),
        }
    }
}
