//! The names that CEL gives to fields.
