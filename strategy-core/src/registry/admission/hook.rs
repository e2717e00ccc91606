//! A user's function as a link of the admission chain.

use std::fmt;
use std::sync::{Arc, Mutex};

use k8s_openapi::api::authentication::v1::UserInfo;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Admitted, Attributes, Operation, Plugin};
use crate::overlay::{self, JsonEdit};
use crate::registry::{ApiError, Subresource, typed};
use crate::storage::lock;

/// What a [`Hook`] knows besides the object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Review<K> {
    /// What the write does.
    pub operation: Operation,
    /// The stored object, for an update.
    pub old: Option<K>,
    /// Whether nothing will be stored.
    pub dry_run: bool,
    /// Who writes, if the server authenticates.
    pub user: Option<Arc<UserInfo>>,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl<K> Review<K> {
    /// Sends the writer a warning, whether or not the write is refused.
    pub fn warn(&self, text: impl Into<String>) {
        lock(&self.warnings).push(text.into());
    }
}

impl Review<Value> {
    fn typed<K: DeserializeOwned>(&self) -> Result<Review<K>, HookFailure> {
        let (old, user, warnings) =
            (self.old.as_ref().map(read).transpose()?, self.user.clone(), self.warnings.clone());
        Ok(Review { operation: self.operation, old, dry_run: self.dry_run, user, warnings })
    }
}

enum HookFailure {
    /// The object is not one of the hook's type, or cannot be converted to its version.
    Unreadable(ApiError),
    Refused(String),
}

fn unreadable(error: impl fmt::Display) -> HookFailure {
    HookFailure::Unreadable(ApiError::bad_request(error))
}

fn read<K: DeserializeOwned>(object: &Value) -> Result<K, HookFailure> {
    typed::read(object).map_err(unreadable)
}

/// Returns the changed object, if it changed it.
type HookFunction = dyn Fn(&Value, &Review<Value>) -> Result<Option<Value>, HookFailure> + Send + Sync;

/// An admission rule that runs in the server's process, where a webhook would.
///
/// It sees writes to `K` through any version of its kind, without `managedFields`. A refusal answers with the
/// hook's message and [`code`](Self::code), and an object that is no `K` is refused too. A write that loses a race runs
/// its hooks again.
///
/// ```
/// use k8s_openapi::api::core::v1::ConfigMap;
/// use kube::ResourceExt;
/// use strategy_core::registry::{Hook, Operation};
///
/// let label = Hook::mutating(|map: &mut ConfigMap, _| {
///     map.labels_mut().entry("team".into()).or_insert("shop".into());
///     Ok(())
/// });
/// let protect = Hook::validating(|map: &ConfigMap, review| match review.operation {
///     Operation::Delete if map.name_any() == "root" => Err("the root map stays".into()),
///     _ => Ok(()),
/// });
/// ```
#[derive(Clone)]
#[must_use = "a hook runs only once a builder is given it"]
pub struct Hook {
    group: String,
    plural: String,
    api_version: String,
    subresource: Option<String>,
    mutates: bool,
    code: u16,
    run: Arc<HookFunction>,
}

impl Hook {
    /// Runs on create and update, after ownership is recorded and before the strategy. Fields that `K` lacks are kept.
    pub fn mutating<K>(hook: impl Fn(&mut K, &Review<K>) -> Result<(), String> + Send + Sync + 'static) -> Self
    where
        K: kube::Resource<DynamicType = ()> + Serialize + DeserializeOwned,
    {
        let write = |object: &K| serde_json::to_value(object).map_err(unreadable);
        Self::new::<K>(
            true,
            Arc::new(move |object, review| {
                let mut typed = read(object)?;
                let before = write(&typed)?;
                hook(&mut typed, &review.typed()?).map_err(HookFailure::Refused)?;
                let after = write(&typed)?;
                Ok((before != after).then(|| {
                    let mut changed = object.clone();
                    overlay::carry(
                        &mut changed,
                        JsonEdit { before: &before, after: &after, stored: &Value::Null },
                        &[],
                    );
                    changed
                }))
            }),
        )
    }

    /// Runs last, on the object as it would be stored. On delete it is given the stored object.
    pub fn validating<K>(hook: impl Fn(&K, &Review<K>) -> Result<(), String> + Send + Sync + 'static) -> Self
    where
        K: kube::Resource<DynamicType = ()> + DeserializeOwned,
    {
        Self::new::<K>(
            false,
            Arc::new(move |object, review| {
                hook(&read(object)?, &review.typed()?).map(|()| None).map_err(HookFailure::Refused)
            }),
        )
    }

    /// Runs on writes to this subresource, such as `status`, instead of the object itself. It still sees whole objects.
    pub fn on_subresource(self, name: &str) -> Self {
        Self { subresource: Some(name.to_owned()), ..self }
    }

    /// Refuses with this status code and its usual reason, in place of 403. A webhook that names none gets 400.
    ///
    /// # Panics
    ///
    /// Unless the code is from 400 to 599.
    #[track_caller]
    pub fn code(self, code: u16) -> Self {
        assert!((400..600).contains(&code), "a refusal's code is from 400 to 599, not {code}");
        Self { code, ..self }
    }

    fn new<K: kube::Resource<DynamicType = ()>>(mutates: bool, run: Arc<HookFunction>) -> Self {
        let [group, plural, api_version] = [K::group(&()), K::plural(&()), K::api_version(&())].map(String::from);
        Self { group, plural, api_version, subresource: None, mutates, code: 403, run }
    }

    /// Returns the changed object, if the hook changed it.
    async fn call(&self, request: &Attributes<'_>, object: &Value) -> Result<Option<Value>, HookFailure> {
        let resource = &request.target.resource;
        let convert = async |object: &Value| {
            resource.convert(object.clone(), &self.api_version).await.map_err(HookFailure::Unreadable)
        };
        let (object, old) = match (request.operation, request.old) {
            (Operation::Delete, Some(stored)) => (stored, None),
            (_, Some(old)) => (object, Some(convert(old).await?)),
            (_, None) => (object, None),
        };
        let (user, warnings) = (request.caller.user.clone(), Arc::default());
        let review = Review { operation: request.operation, old, dry_run: request.dry_run, user, warnings };
        let verdict = if self.api_version == resource.api_version {
            (self.run)(object, &review)
        } else {
            (self.run)(&convert(object).await?, &review)
        };
        lock(&review.warnings).drain(..).for_each(|text| request.warn(text));
        let Some(changed) = verdict? else { return Ok(None) };
        resource.convert(changed, &resource.api_version).await.map(Some).map_err(HookFailure::Unreadable)
    }

    fn refusal(&self, request: &Attributes<'_>, object: &Value, failure: HookFailure) -> ApiError {
        match failure {
            HookFailure::Refused(why) if self.code == 403 => {
                ApiError::forbidden(&request.target.resource, request.name, why)
            }
            HookFailure::Refused(why) => ApiError::with_code(self.code, why),
            HookFailure::Unreadable(error) => {
                self.mutates.then(|| invalidity(request, object)).flatten().unwrap_or(error)
            }
        }
    }
}

/// A hook cannot read an object that validation is about to refuse, and validation names the field.
fn invalidity(request: &Attributes<'_>, new: &Value) -> Option<ApiError> {
    let (target, mut new) = (request.target, new.clone());
    let (rules, cx) = (&target.resource.rules, request.registry.context(target, request.registry.now()));
    let verdict = match request.old {
        Some(old) => rules.before_update(&mut new, old, target.part(), &cx),
        None => rules.before_create(&mut new, &cx),
    };
    verdict.err().map(|error| ApiError::refused(&target.resource, request.name, error))
}

impl Plugin for Hook {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        let target = request.target;
        self.plural == target.resource.plural
            && self.group == target.resource.group
            && self.subresource.as_deref() == target.subresource.map(Subresource::name)
            && !request.is_action()
    }

    fn mutate<'a>(&'a self, request: &'a Attributes<'a>, object: &'a mut Value) -> Admitted<'a, bool> {
        Box::pin(async move {
            if !self.mutates || request.operation == Operation::Delete {
                return Ok(false);
            }
            let changed = self.call(request, object).await.map_err(|failure| self.refusal(request, object, failure))?;
            let Some(changed) = changed else { return Ok(false) };
            *object = changed;
            request.target.resource.rules.decode(object).map(|_| true).map_err(ApiError::internal)
        })
    }

    fn validate<'a>(&'a self, request: &'a Attributes<'a>, object: &'a Value) -> Admitted<'a, ()> {
        Box::pin(async move {
            if self.mutates {
                return Ok(());
            }
            self.call(request, object).await.map(drop).map_err(|failure| self.refusal(request, object, failure))
        })
    }
}

impl fmt::Debug for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Hook({} {}, mutates: {})", self.api_version, self.plural, self.mutates)
    }
}
