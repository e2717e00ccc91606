//! JSON Patch and merge patch.
