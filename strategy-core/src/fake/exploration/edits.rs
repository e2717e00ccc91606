//! Steps that go from one object to another, a field at a time.

use std::sync::Arc;

use futures::FutureExt;
use kube::api::{Patch, PatchParams};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Exploration;
use super::api::api;
use super::run::on_own_thread;
use crate::fake::FakeCluster;
use crate::fake::log::{Difference, differences};
use crate::json::text;
use crate::order::Order;
use crate::registry::RequestTarget;
use crate::{Context, FieldPath, Strategy, before_update};

const MANAGER: &str = "edits";

/// What a step of [`Exploration::edits`] is checked for.
#[derive(Clone)]
pub(super) struct Edit {
    /// Of the object that is edited.
    pub kind: String,
    /// The fields that it changes, which are none for the creation.
    pub fields: String,
    pub untracked: bool,
    /// The step that created the object.
    pub creation: usize,
}

/// Whether an update changes a tracked field, or why the tags refuse it.
type Tags = fn(&Value, &Value) -> Result<bool, String>;

impl Exploration {
    /// Adds steps that create `from` and then turn it into `to`, one field at a time. Fields that the rules let change
    /// only together are one step, and the report names those that cannot change.
    ///
    /// The steps are disturbed as any others. Besides, the state after each must be that of creating the object so at
    /// once, and no untracked field may change another object: the predicate would skip that change.
    pub fn edits<K>(self, from: &K, to: &K) -> Self
    where
        K: Strategy<Object = K> + Serialize + DeserializeOwned,
    {
        let ends = serde_json::to_value(from).and_then(|from| Ok([from, serde_json::to_value(to)?]));
        self.with_edits(ends.map_err(|error| error.to_string()), judge_by_tags::<K>)
    }

    fn with_edits(mut self, ends: Result<[Value; 2], String>, tags: Tags) -> Self {
        let planned = ends.and_then(|ends| {
            on_own_thread(MANAGER.into(), || {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
                runtime.map_err(|error| error.to_string())?.block_on(self.plan(ends.map(as_written), tags))
            })
        });
        let (versions, refusals) = match planned {
            Ok(planned) => planned,
            Err(cause) => return self.step("edits", async move |_| Err(kube::Error::Service(cause.clone().into()))),
        };
        self.notes.extend(refusals);
        versions.into_iter().fold(self, |exploration, (object, edit)| {
            let name =
                if edit.fields.is_empty() { format!("create {}", edit.kind) } else { format!("edit {}", edit.fields) };
            let action = move |cluster| {
                let object = object.clone();
                async move { apply(&cluster, &object).await }.boxed_local()
            };
            exploration.with_step(&name, Arc::new(action), Some(edit))
        })
    }

    /// Tries the edits on a cluster with no controller. Returns each version of the object, and what is left undone.
    async fn plan(&self, [from, mut to]: [Value; 2], tags: Tags) -> Result<(Vec<(Value, Edit)>, Vec<String>), String> {
        let (kind, namespace) = (text(&from["kind"]).to_owned(), text(&from["metadata"]["namespace"]));
        for field in ["name", "namespace"] {
            from["metadata"].get(field).inspect(|value| to["metadata"][field] = (*value).clone());
        }
        let cluster = (self.cluster)().try_build().map_err(|error| error.to_string())?;
        // An earlier step may be the one to make it.
        let _ =
            apply(&cluster, &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})).await;
        apply(&cluster, &from).await.map_err(|error| error.to_string())?;

        let (mut current, creation) = (from.clone(), self.steps.len());
        let mut versions = vec![(from, Edit { kind: kind.clone(), fields: String::new(), untracked: false, creation })];
        'next: loop {
            let (left, mut refusals) = (differences(&current, &to), Vec::new());
            for group in groups(&left) {
                let (edited, fields) = edit(&current, &group, &to);
                let verdict = match tags(&edited, &current) {
                    Ok(_) if edited == current => continue,
                    Ok(tracked) => apply(&cluster, &edited).await.map(|()| tracked).map_err(|error| error.to_string()),
                    refused => refused,
                };
                match verdict {
                    Ok(tracked) => {
                        let edit =
                            Edit { kind: kind.clone(), fields: fields.join(" and "), untracked: !tracked, creation };
                        versions.push((edited.clone(), edit));
                        current = edited;
                        continue 'next;
                    }
                    Err(cause) if group.len() == 1 => refusals.push(format!("{} is not edited: {cause}", fields[0])),
                    Err(_) => {}
                }
            }
            return Ok((versions, refusals));
        }
    }
}

/// `object` with these of its differences from `to`, and the paths that have changed. A struct or an entry that `to`
/// lacks goes with its last field.
fn edit(object: &Value, group: &[&Difference<'_>], to: &Value) -> (Value, Vec<String>) {
    let (mut object, mut changed) = (object.clone(), Vec::<Difference<'_>>::new());
    for mut field in group.iter().copied().cloned() {
        loop {
            object = field.applied_to(&object);
            let holder = field.parent().pointer();
            if to.pointer(&holder).is_some() || object.pointer(&holder) != Some(&json!({})) {
                break;
            }
            changed.retain(|earlier| !earlier.pointer().starts_with(&format!("{holder}/")));
            field = field.parent();
        }
        changed.push(field);
    }
    (as_written(object), changed.iter().map(|field| field.path().to_string()).collect())
}

/// Each field alone, then each two in one struct, as a choice needs, and then all below each struct, as its required
/// fields do.
fn groups<'a, 'v>(fields: &'a [Difference<'v>]) -> Vec<Vec<&'a Difference<'v>>> {
    let parent = |field: &Difference<'_>| field.parent().path();
    let pairs = fields.iter().enumerate().flat_map(|(at, a)| fields[at + 1..].iter().map(move |b| vec![a, b]));
    let mut structs = Vec::<String>::new();
    for field in fields {
        let above =
            std::iter::successors(Some(field.parent()), |it| (it.path() != FieldPath::default()).then(|| it.parent()));
        structs.extend(above.map(|it| it.pointer() + "/"));
    }
    structs.order_by(|a, b| (b.len(), a).cmp(&(a.len(), b)));
    structs.dedup();
    let below =
        |pointer: &String| fields.iter().filter(|field| field.pointer().starts_with(pointer)).collect::<Vec<_>>();
    let singles = fields.iter().map(|field| vec![field]);
    let pairs = pairs.filter(|pair| parent(pair[0]) == parent(pair[1]));
    singles.chain(pairs).chain(structs.iter().map(below).filter(|group| group.len() > 1)).collect()
}

fn judge_by_tags<K>(new: &Value, old: &Value) -> Result<bool, String>
where
    K: Strategy<Object = K> + DeserializeOwned,
{
    let read = |object: &Value| K::deserialize(object).map_err(|error| error.to_string());
    let (mut new, mut old) = (read(new)?, read(old)?);
    let tracked = !K::changes(&new, &old).is_empty();
    for object in [&mut new, &mut old] {
        let metadata = K::object_meta_mut(object);
        metadata.resource_version = Some("1".into());
        metadata.namespace.get_or_insert_with(|| "default".into());
    }
    before_update::<K>(&mut new, &old, &Context::default()).map(|_| tracked).map_err(|error| error.to_string())
}

/// As a person would write it: with no status and no nulls.
fn as_written(mut object: Value) -> Value {
    fn drop_nulls(value: &mut Value) {
        match value {
            Value::Object(fields) => {
                fields.retain(|_, field| !field.is_null());
                fields.values_mut().for_each(drop_nulls);
            }
            Value::Array(items) => items.iter_mut().for_each(drop_nulls),
            _ => {}
        }
    }
    object.as_object_mut().map(|fields| fields.remove("status"));
    drop_nulls(&mut object);
    object
}

async fn apply(cluster: &FakeCluster, object: &Value) -> kube::Result<()> {
    let (catalogue, kind, metadata) = (cluster.registry.catalogue(), text(&object["kind"]), &object["metadata"]);
    let unserved = || kube::Error::Service(format!("the kind {kind:?} is not served; is its CRD missing?").into());
    let resource = catalogue.find_kind(text(&object["apiVersion"]), kind).ok_or_else(unserved)?;
    let target = RequestTarget::collection(resource, metadata["namespace"].as_str().unwrap_or("default"));
    let params = PatchParams::apply(MANAGER).force();
    api(cluster.client(), &target).patch(text(&metadata["name"]), &params, &Patch::Apply(object)).await.map(drop)
}
