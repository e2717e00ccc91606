//! Names who asks for a certificate. Kubernetes does this in the kind's strategy, but ours are told of no user.

use serde_json::{Value, json};

use crate::registry::{ApiError, Attributes};

pub(super) fn record(request: &Attributes<'_>, signing_request: &mut Value) -> Result<bool, ApiError> {
    let (user, Some(spec)) = (json!(request.caller.user.as_deref()), signing_request["spec"].as_object_mut()) else {
        return Ok(false);
    };
    for field in ["username", "uid", "groups", "extra"] {
        spec.remove(field);
        spec.extend(user.get(field).map(|value| (field.to_owned(), value.clone())));
    }
    Ok(true)
}
