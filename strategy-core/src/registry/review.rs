//! The kinds that are asked and never stored: the reviews, and `TokenRequest`.

use std::sync::{Arc, LazyLock, OnceLock};

use serde_json::Value;

use super::kind::Format;
use super::{KindRules, RequestTarget, Resource, Subresource, builtin, definitions};
use crate::apply::FieldSet;
use crate::builtin::BuiltinKind;
use crate::schema::Schema;
use crate::{Context, Error};

const AUTHENTICATION: &str = "authentication.k8s.io";
const AUTHORIZATION: &str = "authorization.k8s.io";
const TOKEN: Subresource = Subresource::Other("token");

/// The built-in kinds with the reviews. A plugin must give the answers.
pub(crate) fn with_builtin_kinds() -> &'static [Arc<Resource>] {
    static KINDS: LazyLock<Vec<Arc<Resource>>> = LazyLock::new(|| {
        let mut kinds = builtin::resources();
        kinds.iter_mut().filter(|it| it.kind == "ServiceAccount").for_each(|it| it.subresources.push(TOKEN));
        let reviews = [
            resource(AUTHENTICATION, "SelfSubjectReview"),
            resource(AUTHENTICATION, "TokenReview"),
            resource(AUTHORIZATION, "LocalSubjectAccessReview").map(|it| Resource { namespaced: true, ..it }),
            resource(AUTHORIZATION, "SelfSubjectAccessReview"),
            resource(AUTHORIZATION, "SelfSubjectRulesReview"),
            resource(AUTHORIZATION, "SubjectAccessReview"),
        ];
        kinds.into_iter().chain(definitions::resource()).chain(reviews.into_iter().flatten()).map(Arc::new).collect()
    });
    &KINDS
}

/// What a POST to `target` asks, if it is a review or asks for a token.
pub(crate) fn asked_at(target: &RequestTarget) -> Option<RequestTarget> {
    // It keeps the names of its path, by which roles and webhooks know it.
    static TOKEN_REQUEST: LazyLock<Option<Arc<Resource>>> = LazyLock::new(|| {
        let request = resource(AUTHENTICATION, "TokenRequest")?;
        Some(Resource { group: String::new(), plural: "serviceaccounts".into(), namespaced: true, ..request }.into())
    });
    if target.subresource == Some(TOKEN) {
        return Some(RequestTarget { resource: TOKEN_REQUEST.clone()?, ..target.clone() });
    }
    target.resource.is_review.then(|| target.clone())
}

fn resource(group: &str, kind: &str) -> Option<Resource> {
    let table = BuiltinKind::find(&format!("{group}/v1"), kind)?;
    let resource =
        Resource::new(group, "v1", kind, table.plural(), Box::new(ReviewRules { table, empty: OnceLock::new() }));
    Some(Resource { namespaced: false, is_review: true, ..resource })
}

struct ReviewRules {
    table: &'static BuiltinKind,
    empty: OnceLock<Value>,
}

impl Format for ReviewRules {
    fn decode(&self, object: &mut Value) -> Result<Vec<String>, String> {
        self.table.normalize(object).map_err(|error| error.to_string())
    }

    fn schema(&self) -> &Schema {
        self.table.schema()
    }

    fn reset_fields(&self, _: Option<Subresource>) -> Option<&FieldSet> {
        None
    }

    fn empty(&self) -> Option<&Value> {
        Some(self.empty.get_or_init(|| self.table.empty()))
    }
}

impl KindRules for ReviewRules {
    fn before_create(&self, _: &mut Value, _: &Context) -> Result<Vec<String>, Error> {
        Err(Error::BadRequest("a review is answered, and cannot be stored".into()))
    }

    fn before_update(
        &self,
        new: &mut Value,
        _: &Value,
        _: Option<Subresource>,
        cx: &Context,
    ) -> Result<Vec<String>, Error> {
        self.before_create(new, cx)
    }

    fn raises_generation(&self, _: Value, _: &Value, _: &Context) -> bool {
        false
    }
}
