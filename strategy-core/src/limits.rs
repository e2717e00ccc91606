//! Every limit on input, in one place. `docs/limits.md` says what happens past each.
//!
//! A limit that Kubernetes has too carries Kubernetes' value.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Bytes in the body of one request.
pub const REQUEST_BODY_BYTES: usize = 3 * MIB;

/// Bytes of an oversized body that are read and thrown away, so that a client which sends before it reads gets its 413.
pub const DISCARDED_BODY_BYTES: usize = 256 * MIB;

/// Levels of maps and lists in one JSON or YAML document.
pub const NESTING_DEPTH: usize = 127;

/// Operations in one JSON Patch.
pub const JSON_PATCH_OPERATIONS: usize = 10_000;

/// Bytes that the `copy` operations of one JSON Patch may add to an object.
pub const JSON_PATCH_COPY_BYTES: usize = 3 * MIB;

/// Bytes in the name of a field manager.
pub const FIELD_MANAGER_BYTES: usize = 128;

/// `Update` entries in the `managedFields` of one object. The oldest merge into `ancient-changes`.
pub const UPDATE_MANAGERS: usize = 10;

/// Bytes in the keys and values of one object's annotations.
pub const ANNOTATION_BYTES: usize = 256 * KIB;

/// Bytes in one label selector or field selector.
pub const SELECTOR_BYTES: usize = 32 * KIB;

/// Bytes of warnings in one answer.
pub const WARNING_BYTES: usize = 4 * KIB;

/// Warnings in one answer. Many HTTP clients fail on an answer with more than 100 headers.
pub const WARNINGS: usize = 64;
