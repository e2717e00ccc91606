//! A strategy on a real cluster.
