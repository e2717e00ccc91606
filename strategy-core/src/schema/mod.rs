//! How the parts of an object merge.
