//! A kind in several versions.

mod partial;
mod upgrade;
