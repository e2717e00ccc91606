//! A kind in several versions.

mod partial;
mod rules;
mod upgrade;
