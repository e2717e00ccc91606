//! An operator for `Database`.
