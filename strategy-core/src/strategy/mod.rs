//! What a strategy is: its traits, and the values that pass through them.

mod context;
mod field_error;
mod gate;
pub(crate) mod names;
mod status;
mod traits;

pub use context::Context;
pub use field_error::{FieldError, FieldErrorKind};
pub use gate::{Dropped, Gate, GateError};
pub use status::{StatusOf, StatusRules};
pub use traits::{PrepareForCreate, PrepareForUpdate, Strategy, Target};
