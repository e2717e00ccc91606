//! Limits on input.
