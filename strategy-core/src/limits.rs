//! Every limit on input, in one place. `docs/limits.md` says what happens past each.
//!
//! A later release may raise a limit, or follow Kubernetes where it changes one of its own. Neither counts as a
//! breaking change.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// Bytes in the body of one request.
pub const REQUEST_BODY_BYTES: usize = 3 * MIB;

/// Bytes of an oversized body that are read and thrown away, so that a client which sends before it reads gets its 413.
pub const DISCARDED_BODY_BYTES: usize = 256 * MIB;

/// Bytes in the URL and headers of one request. A cluster sends a header for each of a user's groups.
pub const HEADER_BYTES: usize = 256 * KIB;

/// Headers of one request over HTTP/1.1.
pub const HEADERS: usize = 2000;

/// Bytes in one admission review, which holds two objects.
pub const ADMISSION_REVIEW_BYTES: usize = 3 * REQUEST_BODY_BYTES;

/// Bytes in one conversion review, which holds every object of a list.
pub const CONVERSION_REVIEW_BYTES: usize = 128 * MIB;

/// Open connections to the port of the webhooks. One more waits to be accepted.
pub const WEBHOOK_CONNECTIONS: usize = 1024;

/// Levels of maps and lists in one JSON or YAML document.
pub const NESTING_DEPTH: usize = 127;

/// Bytes in a stored object: a whole body and its `managedFields`. Patches could otherwise grow one without end.
pub const OBJECT_BYTES: usize = 2 * REQUEST_BODY_BYTES;

/// Bytes that only an object which is being deleted may take beyond that, so that its `deletionTimestamp` always fits.
/// In etcd they are kept free below its own limit.
pub const DELETION_BYTES: usize = KIB;

/// Levels of maps and lists in a stored object. A list or a table adds up to three, and serde_json reads no deeper
/// than [`NESTING_DEPTH`], so one deeper object would break every kube client's list of its kind.
pub const OBJECT_DEPTH: usize = NESTING_DEPTH - 3;

/// Bytes of text that aliases may add to one YAML file or body.
pub const YAML_ALIAS_BYTES: usize = 8 * MIB;

/// Values that aliases may add to one YAML file or body.
pub const YAML_ALIAS_NODES: usize = 50_000;

/// Operations in one JSON Patch.
pub const JSON_PATCH_OPERATIONS: usize = 10_000;

/// Bytes that the `copy` operations of one JSON Patch may add to an object.
pub const JSON_PATCH_COPY_BYTES: usize = 3 * MIB;

/// Items of lists that the operations of one JSON Patch may shift, as they insert or remove before them.
pub const JSON_PATCH_SHIFTS: usize = 100_000_000;

/// Requests that a server computes on at one moment, if it has no more cores than this. Others wait their turn.
pub const COMPUTING_REQUESTS: usize = 32;

/// Bytes in a body beyond which a request waits with the other large ones, of which each core takes one at a time.
pub const LARGE_BODY_BYTES: usize = 64 * KIB;

/// Field errors, or unknown fields, that are named for one object of any kind.
pub const FIELD_ERRORS: usize = 100;

/// Bytes that a refusal shows of one field's path, of its value, and of the rule that it breaks.
pub const FIELD_ERROR_BYTES: usize = 8 * KIB;

/// Bytes in the message of a refusal, and about as many in its causes together.
pub const REFUSAL_BYTES: usize = 128 * KIB;

/// Bytes in the name of a field manager.
pub const FIELD_MANAGER_BYTES: usize = 128;

/// `Update` entries in the `managedFields` of one object. The oldest merge into `ancient-changes`.
pub const UPDATE_MANAGERS: usize = 10;

/// Bytes in the keys and values of one object's annotations.
pub const ANNOTATION_BYTES: usize = 256 * KIB;

/// Bytes in one label selector or field selector.
pub const SELECTOR_BYTES: usize = 32 * KIB;

/// Bytes of one compiled regular expression.
pub const PATTERN_BYTES: usize = 4 * MIB;

/// The text of one regular expression.
pub const PATTERN_SOURCE_BYTES: usize = 32 * KIB;

/// Wide classes, such as `\p{L}`, in one regular expression that ignores case.
pub const PATTERN_FOLDED_CLASSES: usize = 8;

/// Bytes in one CEL expression.
pub const CEL_EXPRESSION_BYTES: usize = 16 * KIB;

/// Levels in the syntax tree of one CEL expression.
pub const CEL_DEPTH: usize = 250;

/// Levels of brackets in one CEL expression.
pub const CEL_BRACKETS: usize = 32;

/// Steps that one evaluation of one CEL expression may take.
pub const CEL_CALL_COST: u64 = 1_000_000;

/// Steps that all CEL rules may take on one object.
pub const CEL_OBJECT_COST: u64 = 10_000_000;

/// The estimated cost of one CEL rule on the largest object that its schema allows.
pub const CEL_RULE_ESTIMATE: u64 = 10_000_000;

/// The estimated cost of all CEL rules of one schema.
pub const CEL_SCHEMA_ESTIMATE: u64 = 100_000_000;

/// Bytes in the result of a `messageExpression`.
pub const CEL_MESSAGE_BYTES: usize = 5 * KIB;

/// Bytes of warnings in one answer.
pub const WARNING_BYTES: usize = 4 * KIB;

/// Warnings in one answer. Many HTTP clients fail on an answer with more than 100 headers.
pub const WARNINGS: usize = 64;

/// Bytes that the defaults of a schema may add to one object.
pub const DEFAULTED_BYTES: usize = 3 * MIB;

/// Steps that checking one object against its schema may take. A step is one value, or 16 bytes of a string.
pub const SCHEMA_STEPS: usize = 10_000_000;

/// Broken constraints, or unknown fields, that are named for one custom resource.
pub const SCHEMA_ERRORS: usize = FIELD_ERRORS;

/// Findings on one CRD for which the upgrade check looks for an object that shows them.
pub const UPGRADE_EXAMPLES: usize = 50;

/// States that the upgrade check visits to tell whether one pattern takes all that another does.
pub const UPGRADE_PATTERN_STATES: usize = 50_000;

/// States that it visits for all patterns together.
pub const UPGRADE_PATTERN_STATES_IN_ALL: usize = 20 * UPGRADE_PATTERN_STATES;

/// Writes that a fake cluster's log holds. Older ones are forgotten.
pub const WRITE_LOG_WRITES: usize = 4096;

/// Bytes of objects in the writes that a fake cluster's log holds.
pub const WRITE_LOG_BYTES: usize = 32 * MIB;

/// Types, texts, files and folders whose CRDs a process keeps compiled for its next fake cluster.
pub const CACHED_DEFINITION_SOURCES: usize = 128;

/// Requests that a fake cluster's log of requests holds. Older ones are forgotten.
pub const REQUEST_LOG_REQUESTS: usize = 8192;

/// Bytes that the log of requests keeps of a name, a path or a refusal.
pub const REQUEST_LOG_TEXT_BYTES: usize = KIB;

/// Pods in a fake cluster, beyond which its workload controllers create none.
pub const SIMULATED_PODS: usize = 5000;
