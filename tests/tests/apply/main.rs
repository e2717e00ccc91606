//! Field ownership and server-side apply, with no server.

mod draw;
mod field_sets;
mod inspect;
mod malformed;
mod omission;
mod properties;
mod scenarios;
mod schemas;
mod versions;
mod widget;
mod writes;
