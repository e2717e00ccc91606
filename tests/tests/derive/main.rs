//! The derive, and the steps around it.

mod changes;
mod equality;
mod fingerprint;
mod gates;
mod generation;
mod hooks;
mod hygiene;
mod idle;
mod keys;
mod lifecycle;
mod nested_properties;
mod parts;
mod paths;
mod properties;
mod roots;
mod rules;
mod serde_attributes;
mod status;
mod support;
mod wire_names;

mod readme {
    include!(concat!(env!("OUT_DIR"), "/readme.rs"));
}
