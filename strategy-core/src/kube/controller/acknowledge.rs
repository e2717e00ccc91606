//! Says in an object's status that it holds for the present generation too, after an untracked change.

use std::collections::HashMap;
use std::fmt::Debug;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::channel::mpsc;
use futures::{Stream, StreamExt, future};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::api::{Patch, PatchParams};
use kube::core::{DynamicObject, Request};
use kube::runtime::Controller;
use kube::runtime::controller::{self, Action};
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Client, Resource, ResourceExt};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use crate::Tracked;
use crate::kube::events::Sighting;
use crate::order::InsertAll;

const RETRY_AFTER: Duration = Duration::from_secs(5);

/// Where a status says which generation it speaks of, for a [`TrackedController`](super::TrackedController).
///
/// The defaults are Kubernetes' conventions, which `kubectl wait` reads, so `impl Observed for Database {}` is usually
/// all of it. The reconciler sets these fields to the generation that it was given. The controller moves on only those
/// that are set, and only past untracked changes. A kind without a status subresource has nothing to move.
pub trait Observed: Tracked {
    /// The wire name of the status field that holds the generation.
    const GENERATION: &'static str = "observedGeneration";

    /// The wire name of the status field that lists the conditions, each with its `observedGeneration`.
    const CONDITIONS: &'static str = "conditions";

    /// Whether this controller sets the condition. One that another controller sets may depend on untracked fields.
    #[must_use]
    #[allow(unused_variables)]
    fn sets_condition(type_: &str) -> bool {
        true
    }
}

pub(super) type FailedAcknowledgement = (Box<ObjectRef<DynamicObject>>, kube::Error);

type Due<K> = HashMap<ObjectRef<K>, Acknowledgement>;

/// The write that each object's latest version calls for.
pub(super) struct Backlog<K: Resource<DynamicType = ()>> {
    due: Arc<Mutex<Due<K>>>,
    wake: mpsc::UnboundedSender<K>,
}

/// The stream makes the writes, and yields each object that it has brought up to date.
pub(super) fn start<K>(
    client: Client,
    store: Store<K>,
) -> (Backlog<K>, impl Stream<Item = Result<ObjectRef<K>, FailedAcknowledgement>>)
where
    K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static,
{
    let (due, (wake, woken)) = (Arc::<Mutex<Due<K>>>::default(), mpsc::unbounded());
    let write = move |object: Arc<K>, due: Arc<Mutex<Due<K>>>| {
        let (client, acknowledgement) = (client.clone(), lock(&due).get(&ObjectRef::from_obj(&*object)).cloned());
        async move {
            let Acknowledgement { params, patch } = acknowledgement.ok_or(Unwritten::Superseded)?;
            let request = Request::new(K::url_path(&(), object.meta().namespace.as_deref()))
                .patch_subresource("status", &object.name_any(), &params, &patch)
                .map_err(kube::Error::BuildRequest)?;
            client.request::<IgnoredAny>(request).await?;
            Ok(Action::await_change())
        }
    };
    let retry = |_, error: &Unwritten, _| match error {
        Unwritten::Superseded => Action::await_change(),
        Unwritten::Refused(_) => Action::requeue(RETRY_AFTER),
    };
    let outcomes = Controller::for_stream(woken.map(Ok), store).run(write, retry, due.clone()).filter_map(|outcome| {
        future::ready(match outcome {
            Ok((object, _)) => Some(Ok(object)),
            Err(controller::Error::ReconcilerFailed(Unwritten::Refused(error), object)) => {
                // The object has changed or gone since, and its event is on the way.
                let is_outdated = matches!(&error, kube::Error::Api(status) if [404, 409].contains(&status.code));
                (!is_outdated).then_some(Err((object, error)))
            }
            Err(_) => None,
        })
    });
    (Backlog { due, wake }, outcomes)
}

#[derive(Debug, thiserror::Error)]
enum Unwritten {
    #[error("the status is no longer behind")]
    Superseded,
    #[error(transparent)]
    Refused(#[from] kube::Error),
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<K: Resource<DynamicType = ()> + Clone + Serialize> Backlog<K> {
    pub(super) fn note<S: Observed<Object = K>>(&self, Sighting { object, unchanged_since, .. }: &Sighting<K>) {
        let alike = unchanged_since.zip(object.meta().generation).map(|(since, present)| since..present);
        let acknowledgement =
            alike.filter(|alike| !alike.is_empty()).and_then(|it| Acknowledgement::of::<S>(object, it));
        let mut due = lock(&self.due);
        if let Some(acknowledgement) = acknowledgement {
            due.insert(ObjectRef::from_obj(object), acknowledgement);
            // Nobody listens once the controller has shut down.
            let _ = self.wake.unbounded_send(object.clone());
        } else {
            due.remove(&ObjectRef::from_obj(object));
        }
    }
}

/// A write to the status. It names the resource version, so it cannot replace a newer status.
#[derive(Clone)]
struct Acknowledgement {
    params: PatchParams,
    patch: Patch<Value>,
}

impl Acknowledgement {
    /// `alike` are the earlier generations whose tracked fields are those of the present one, at which it ends.
    fn of<S>(object: &S::Object, alike: Range<i64>) -> Option<Self>
    where
        S: Observed<Object: Resource<DynamicType = ()> + Serialize>,
    {
        let mut behind = serde_json::to_value(object).ok()?;
        let mut current = behind.clone();
        let status = S::STATUS?.path.iter().try_fold(&mut current, |parent, name| parent.get_mut(name))?;
        let advance = |observed: Option<&mut Value>| {
            if let Some(observed) = observed.filter(|it| it.as_i64().is_some_and(|it| alike.contains(&it))) {
                *observed = alike.end.into();
            }
        };
        advance(status.get_mut(S::GENERATION));
        for condition in status.get_mut(S::CONDITIONS).and_then(Value::as_array_mut).into_iter().flatten() {
            if condition["type"].as_str().is_some_and(S::sets_condition) {
                advance(condition.get_mut("observedGeneration"));
            }
        }
        if current == behind {
            return None;
        }

        // Under another name the write would take the fields from whoever applied them, whose next apply would conflict.
        let (api_version, version) = (S::Object::api_version(&()), &object.meta().resource_version);
        let owner = object.managed_fields().iter().find_map(|entry| {
            let fields = &entry.fields_v1.as_ref()?.0;
            let part = owned(&current, fields);
            (entry.api_version.as_deref() == Some(&api_version) && part != owned(&behind, fields))
                .then_some((entry, part))
        });
        let field_manager = owner.as_ref().and_then(|(entry, _)| entry.manager.clone());
        let params = PatchParams { field_manager, ..PatchParams::default() };
        Some(match owner {
            Some((ManagedFieldsEntry { operation: Some(operation), .. }, mut part)) if operation == "Apply" => {
                part["apiVersion"] = json!(api_version);
                part["kind"] = json!(S::Object::kind(&()));
                part["metadata"] = json!({"resourceVersion": version});
                Self { params: params.force(), patch: Patch::Apply(part) }
            }
            _ => {
                // As a change, the resource version becomes the precondition of the patch.
                *behind.pointer_mut("/metadata/resourceVersion")? = Value::Null;
                Self { params, patch: Patch::Json(json_patch::diff(&behind, &current)) }
            }
        })
    }
}

/// The part of `value` that the `fieldsV1` of a manager name. Unlike `FieldManager::extract` it needs no schema.
fn owned(value: &Value, fields: &Value) -> Value {
    let Some(members) = fields.as_object().filter(|members| !members.is_empty()) else { return value.clone() };
    match value {
        Value::Object(map) => {
            let field =
                |(name, value): (&String, _)| Some((name.clone(), owned(value, members.get(&format!("f:{name}"))?)));
            Value::Object(map.iter().filter_map(field).insert_all())
        }
        Value::Array(items) => {
            let parsed = |(member, fields): (&String, _)| {
                let (form, text) = member.split_once(':')?;
                Some((form == "k", serde_json::from_str::<Value>(text).ok()?, fields))
            };
            let members: Vec<_> = members.iter().filter_map(parsed).collect();
            let item = |item: &Value| {
                let (_, _, fields) = members.iter().find(|(is_key, wanted, _)| match wanted.as_object() {
                    Some(key) if *is_key => key.iter().all(|(name, value)| item[name] == *value),
                    _ => wanted == item,
                })?;
                Some(owned(item, fields))
            };
            items.iter().filter_map(item).collect()
        }
        scalar => scalar.clone(),
    }
}
