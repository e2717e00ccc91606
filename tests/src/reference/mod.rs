//! Starts real Kubernetes programs on loopback.
