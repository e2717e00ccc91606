//! The custom resource of the examples.
