//! The objects that a cluster starts with.

mod cache;

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use futures::FutureExt;
use serde_json::{Value, json};

pub(super) use self::cache::Source;
use crate::Context;
use crate::json::{items, text};
use crate::manifest::{self, Document};
use crate::order::{InsertAll, Order};
use crate::registry::definitions::Precompiled;
use crate::registry::{ApiError, Catalogue, FieldValidation, Registry, RequestTarget};

const DEFINITION: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
const USUAL_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

/// Why a cluster could not be built.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A manifest cannot be read, or the cluster refuses an object in it.
    #[error(transparent)]
    Manifest(#[from] manifest::Error),
    /// The cluster refuses a typed object or a kind.
    #[error("{0}")]
    Refused(String),
}

#[derive(Default)]
pub(super) struct Setup {
    objects: Vec<Arc<GivenObject>>,
    first_error: Option<BuildError>,
}

#[derive(Clone)]
struct GivenObject {
    value: Value,
    /// `None` for a typed object.
    source: Option<Document>,
    precompiled: Option<Arc<Precompiled>>,
}

impl From<Document> for GivenObject {
    fn from(document: Document) -> Self {
        Self { value: document.value().clone(), source: Some(document), precompiled: None }
    }
}

impl Setup {
    pub fn add_typed(&mut self, value: serde_json::Result<Value>) {
        self.extend(GivenObject::typed(value).map(|object| vec![Arc::new(object)]));
    }

    pub fn add(&mut self, source: Source<'_>) {
        self.extend(cache::objects(source));
    }

    fn extend(&mut self, objects: Result<Vec<Arc<GivenObject>>, BuildError>) {
        match objects {
            Ok(objects) => self.objects.extend(objects),
            Err(error) => self.fail(error),
        }
    }

    pub fn definitions(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().filter(|object| object.identity().kind == DEFINITION).map(|object| &object.value)
    }

    pub fn fail(&mut self, error: BuildError) {
        self.first_error.get_or_insert(error);
    }

    /// Returns the uids of the owners that are named and not there.
    pub fn load(self, registry: &Registry, seed: Option<u64>) -> Result<Vec<String>, BuildError> {
        let Self { mut objects, first_error } = self;
        first_error.map_or(Ok(()), Err)?;
        let random = seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        let outside_owners = link_owners(&mut objects, registry, random)?;

        objects.order_by_key(|object| object.identity().kind != DEFINITION);
        let given = objects.iter().map(|object| object.identity()).filter(|object| object.kind == ("", "Namespace"));
        let mut namespaces: BTreeSet<String> = given.map(|namespace| namespace.name.to_owned()).insert_all();
        let mut provide = |name: &str| {
            if name.is_empty() || !namespaces.insert(name.to_owned()) {
                return Ok(());
            }
            let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
            load(registry, namespace, FieldValidation::Strict).map(drop)
        };
        USUAL_NAMESPACES.into_iter().try_for_each(&mut provide).map_err(BuildError::Refused)?;
        let installed = install_definitions(registry, &objects).map_err(BuildError::Refused)?;
        for object in objects.into_iter().skip(installed) {
            let unknown_fields = object.unknown_fields();
            let GivenObject { value, source, .. } = Arc::unwrap_or_clone(object);
            let label = label(&value);
            let loaded = load(registry, value, unknown_fields).and_then(|namespace| provide(&namespace));
            loaded.map_err(|cause| refusal(source.as_ref(), &label, cause))?;
        }
        Ok(outside_owners)
    }
}

/// Returns the object's namespace, which is empty if its kind has none.
fn load(registry: &Registry, mut object: Value, unknown_fields: FieldValidation) -> Result<String, String> {
    let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
    let Some(resource) = registry.catalogue().find_kind(api_version, kind).cloned() else {
        return Err(format!("no kind {kind:?} is served in version {api_version:?}; is its CRD missing?"));
    };
    let target = RequestTarget::collection(&resource, namespace(&object));
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut)
        && resource.namespaced
        && metadata.get("namespace").is_none_or(|name| name.is_null() || name == "")
    {
        metadata.insert("namespace".into(), target.namespace.as_str().into());
    }
    super::initial::remove(registry, &target, text(&object["metadata"]["name"]));
    at_once(registry.load(&target, object, unknown_fields))?;
    Ok(target.namespace)
}

/// Takes the short way for the CRDs at the start of `objects`, if it is open to all of them. Returns how many took it.
fn install_definitions(registry: &Registry, objects: &[Arc<GivenObject>]) -> Result<usize, String> {
    let definitions = objects.iter().take_while(|object| object.identity().kind == DEFINITION);
    let precompiled: Option<Vec<_>> = definitions.map(|object| object.precompiled.as_deref()).collect();
    let precompiled = precompiled.filter(|all| Precompiled::are_compatible(all)).unwrap_or_default();
    at_once(registry.install(&precompiled)).map(|()| precompiled.len())
}

/// Nothing in a write to memory waits, once tokio's budget for a task is out of the way.
fn at_once(write: impl Future<Output = Result<(), ApiError>>) -> Result<(), String> {
    let answer = tokio::task::unconstrained(write).now_or_never();
    answer.ok_or("the store did not answer")?.map_err(|error| error.to_string())
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ObjectIdentity<'a> {
    /// The group and the kind.
    kind: (&'a str, &'a str),
    /// As it was written, so empty both for a kind that has none and for `default` left unsaid.
    namespace: &'a str,
    name: &'a str,
}

impl GivenObject {
    fn typed(value: serde_json::Result<Value>) -> Result<Self, BuildError> {
        let value = value.map_err(|error| BuildError::Refused(format!("an object cannot be serialized: {error}")))?;
        Ok(Self { value, source: None, precompiled: None })
    }

    /// A Rust type may know fields of a newer Kubernetes, but in a file an unknown field is a slip.
    fn unknown_fields(&self) -> FieldValidation {
        if self.source.is_some() { FieldValidation::Strict } else { FieldValidation::Ignore }
    }

    /// For this cluster alone.
    fn metadata_mut(this: &mut Arc<Self>) -> &mut Value {
        let this = Arc::make_mut(this);
        this.precompiled = None;
        &mut this.value["metadata"]
    }

    fn identity(&self) -> ObjectIdentity<'_> {
        let metadata = &self.value["metadata"];
        ObjectIdentity {
            kind: kind_of(&self.value),
            namespace: text(&metadata["namespace"]),
            name: text(&metadata["name"]),
        }
    }

    fn references(&self) -> &[Value] {
        items(&self.value["metadata"]["ownerReferences"])
    }
}

/// Gives an owner and the references to it one uid, where either lacks it. Returns the uids of the other owners.
fn link_owners(
    objects: &mut [Arc<GivenObject>],
    registry: &Registry,
    mut random: fastrand::Rng,
) -> Result<Vec<String>, BuildError> {
    let named =
        objects.iter().map(|object| object.identity()).zip(0..).filter(|(identity, _)| !identity.name.is_empty());
    let places: HashMap<_, usize> = named.collect();
    let catalogue = registry.catalogue();
    let namespaced = LazyCell::new(|| namespaced_kinds(objects, &catalogue));
    let (mut links, mut outside) = (Vec::new(), Vec::new());
    for (dependent, object) in objects.iter().enumerate() {
        for (index, reference) in object.references().iter().enumerate() {
            let (kind, name, uid) = (kind_of(reference), text(&reference["name"]), text(&reference["uid"]));
            let find = |namespace| places.get(&ObjectIdentity { kind, namespace, name });
            let home = namespace(&object.value);
            let unsaid = || find("").filter(|_| home == "default" || !namespaced.contains(&kind));
            let may_be_it = |owner: &&usize| {
                let own = text(&objects[**owner].value["metadata"]["uid"]);
                own.is_empty() || uid.is_empty() || own == uid
            };
            match find(home).or_else(unsaid).filter(may_be_it) {
                Some(&owner) => links.push((uid.to_owned(), owner, dependent, index)),
                None if uid.is_empty() => {
                    let cause = format!("its owner {} {name:?} has no uid and is not among the objects", kind.1);
                    return Err(refusal(object.source.as_ref(), &label(&object.value), cause));
                }
                None => outside.push(uid.to_owned()),
            }
        }
    }
    drop(namespaced);
    // The references that state a uid come first, so that none is drawn for their owners.
    links.order_by_key(|(stated, ..)| stated.is_empty());
    for (stated, owner, dependent, index) in links {
        let uid = &mut GivenObject::metadata_mut(&mut objects[owner])["uid"];
        if text(uid).is_empty() {
            let drawn = Context::default().with_seed(random.u64(..)).new_uid();
            *uid = if stated.is_empty() { drawn } else { stated.clone() }.into();
        }
        if stated.is_empty() {
            let uid = uid.clone();
            GivenObject::metadata_mut(&mut objects[dependent])["ownerReferences"][index]["uid"] = uid;
        }
    }
    Ok(outside)
}

/// By group and kind. The CRDs among `objects` are not installed yet.
fn namespaced_kinds<'a>(objects: &'a [Arc<GivenObject>], catalogue: &'a Catalogue) -> HashSet<(&'a str, &'a str)> {
    let served = catalogue.resources().iter().filter(|it| it.namespaced).map(|it| (&*it.group, &*it.kind));
    let specs = objects.iter().map(|object| &object.value["spec"]).filter(|spec| spec["scope"] == "Namespaced");
    served.chain(specs.map(|spec| (text(&spec["group"]), text(&spec["names"]["kind"])))).collect()
}

fn refusal(source: Option<&Document>, label: &str, cause: impl Display) -> BuildError {
    // The message of an invalid object starts with its kind and name already.
    let cause = cause.to_string();
    let message = if cause.starts_with(label) { cause } else { format!("{label}: {cause}") };
    match source {
        Some(document) => document.error(message).into(),
        None => BuildError::Refused(message),
    }
}

fn label(object: &Value) -> String {
    format!("{} {:?}", text(&object["kind"]), text(&object["metadata"]["name"]))
}

fn kind_of(typed: &Value) -> (&str, &str) {
    (text(&typed["apiVersion"]).split_once('/').map_or("", |(group, _)| group), text(&typed["kind"]))
}

fn namespace(object: &Value) -> &str {
    Some(text(&object["metadata"]["namespace"])).filter(|name| !name.is_empty()).unwrap_or("default")
}
