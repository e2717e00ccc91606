//! Reads the `Accept` header.

use http::HeaderMap;
use http::header::ACCEPT;

use crate::order::Order;

/// One representation that a client takes. A parameter that it lacks is empty.
#[derive(Clone, Copy)]
pub(super) struct Accepted<'a> {
    pub media_type: &'a str,
    /// The kind that the answer is to be converted to, with its group and version.
    pub kind: &'a str,
    pub group: &'a str,
    pub version: &'a str,
    quality: f32,
}

impl<'a> Accepted<'a> {
    fn parse(clause: &'a str) -> Self {
        let mut parts = clause.split(';').map(str::trim);
        let mut accepted =
            Self { media_type: parts.next().unwrap_or(""), kind: "", group: "", version: "", quality: 1.0 };
        for (name, value) in parts.filter_map(|parameter| parameter.split_once('=')) {
            match name {
                "as" => accepted.kind = value,
                "g" => accepted.group = value,
                "v" => accepted.version = value,
                "q" => accepted.quality = value.parse().unwrap_or(0.0),
                _ => {}
            }
        }
        accepted
    }

    pub fn takes_json(&self) -> bool {
        matches!(self.media_type, "application/json" | "application/*" | "*/*" | "*")
    }
}

/// The most wanted comes first. A client that names none takes anything.
pub(super) fn accepted(headers: &HeaderMap) -> Vec<Accepted<'_>> {
    let header = headers.get(ACCEPT).and_then(|value| value.to_str().ok()).filter(|text| !text.is_empty());
    let mut all: Vec<_> = header.unwrap_or("*/*").split(',').map(Accepted::parse).collect();
    all.order_by(|a, b| b.quality.total_cmp(&a.quality));
    all
}
