//! Replays recorded scenarios.
