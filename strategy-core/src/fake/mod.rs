//! A cluster for tests.
