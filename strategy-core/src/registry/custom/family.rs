//! All the versions of one kind, which share its stored objects.

use std::error::Error;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::conversion::Conversion;
use super::own::{OtherRules, OwnRules};
use super::rules::Custom;
use crate::apply::{Converter, FieldSet, Path};
use crate::conversion::{ConversionFunction, Routes};
use crate::crd::CustomVersion;
use crate::json::text;
use crate::registry::{Origin, Quirks, Resource, ScalePaths, ServedVersions, Subresource, json};
use crate::schema::{self, Schema};

/// Kubernetes stores the result of an apply unpruned, `finalizers: []` and all, and prunes it on each read. So the next
/// write differs from the stored bytes even if it changes nothing. This key of the stored metadata has the same effect.
const PRUNED: &str = "pruned";

pub(in crate::registry) struct Family {
    pub(super) kind: String,
    pub(super) namespaced: bool,
    pub(super) versions: Vec<CustomResourceVersion>,
    storage: usize,
    /// Whether objects may have been stored under an earlier schema, and so need pruning when they are read.
    amended: bool,
    ways: Vec<ConversionFunction>,
    examples: Vec<Value>,
    wants_webhook: bool,
}

#[derive(Clone)]
pub(super) struct CustomResourceVersion {
    pub api_version: String,
    pub definition: Arc<Value>,
    pub own: Option<OwnRules>,
    pub other_rules: Option<OtherRules>,
    pub schema: Schema,
    rules: Arc<OnceLock<CustomVersion>>,
    /// What the main resource resets, and what `/status` does.
    reset: OnceLock<Option<[FieldSet; 2]>>,
}

impl CustomResourceVersion {
    /// Reads an item of `spec.versions`.
    pub fn new(group: &str, definition: &Value, own: Option<OwnRules>) -> Result<Self, schema::Error> {
        Ok(Self {
            api_version: format!("{group}/{}", text(&definition["name"])),
            schema: Schema::from_openapi(&definition["schema"]["openAPIV3Schema"])?,
            definition: Arc::new(definition.clone()),
            own,
            other_rules: None,
            rules: Arc::default(),
            reset: OnceLock::new(),
        })
    }

    pub fn rules(&self) -> &CustomVersion {
        self.rules.get_or_init(|| CustomVersion::new(&self.definition))
    }

    /// Prunes the object, its own metadata included.
    pub fn prune(&self, object: &mut Value) -> Result<Vec<String>, String> {
        let mut unknown =
            object.get_mut("metadata").map(crate::go_types::clean_metadata).transpose()?.unwrap_or_default();
        unknown.extend(self.rules().prune(object).map_err(|error| error.to_string())?);
        Ok(unknown)
    }

    pub fn open_api(&self) -> &Value {
        &self.definition["schema"]["openAPIV3Schema"]
    }

    pub fn has_status(&self) -> bool {
        self.own.map_or_else(|| self.definition["subresources"]["status"].is_object(), |own| own.status.is_some())
    }

    pub fn reset_fields(&self, subresource: Option<Subresource>) -> Option<&FieldSet> {
        let sets = self.reset.get_or_init(|| {
            let of = |path: &[&str]| Path::of(path.iter().copied());
            let Some(status) = self.own.and_then(|own| own.status) else {
                return self.has_status().then(|| ["status", "spec"].map(|field| FieldSet::from_iter([of(&[field])])));
            };
            let main = (!status.kept_on_update).then(|| of(status.path));
            let fields = self.open_api()["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
            let others = fields.filter(|field| *field != "metadata" && status.path.first() != Some(&field.as_str()));
            let metadata = ["labels", "annotations", "finalizers", "ownerReferences"].into_iter();
            let metadata = metadata.filter(|field| !status.writes_metadata.contains(field));
            let rest = others.map(|field| of(&[field])).chain(metadata.map(|field| of(&["metadata", field])));
            Some([main.into_iter().collect(), rest.collect()])
        });
        sets.as_ref().map(|[main, status]| if subresource.is_some() { status } else { main })
    }
}

impl Family {
    /// The family of a stored CRD.
    pub fn of_definition(definition: &Value, conversions: &[Conversion]) -> Result<Self, schema::Error> {
        let spec = &definition["spec"];
        let versions = json::items(&spec["versions"]);
        let storage = versions.iter().position(|version| version["storage"] == true).unwrap_or_default();
        let versions = versions.iter().map(|version| CustomResourceVersion::new(text(&spec["group"]), version, None));
        let family = Self::new(spec, versions.collect::<Result<_, _>>()?, storage, conversions);
        Ok(Self { amended: definition["metadata"]["generation"] != 1, ..family })
    }

    /// The same family for another registry. What is compiled is shared.
    #[cfg(feature = "fake")]
    pub fn converted_by(&self, spec: &Value, conversions: &[Conversion]) -> Self {
        Self { amended: self.amended, ..Self::new(spec, self.versions.clone(), self.storage, conversions) }
    }

    pub(super) fn new(
        spec: &Value,
        versions: Vec<CustomResourceVersion>,
        storage: usize,
        conversions: &[Conversion],
    ) -> Self {
        let (group, kind) = (text(&spec["group"]), text(&spec["names"]["kind"]));
        let (ways, examples) = Conversion::of_kind(conversions, group, kind);
        Self {
            kind: kind.to_owned(),
            namespaced: spec["scope"] == "Namespaced",
            versions,
            storage,
            amended: false,
            ways,
            examples,
            wants_webhook: spec["conversion"]["strategy"] == "Webhook",
        }
    }

    pub(super) fn version(&self, api_version: &str) -> Option<&CustomResourceVersion> {
        self.versions.iter().find(|version| version.api_version == api_version)
    }

    fn version_of(&self, object: &Value) -> Result<&CustomResourceVersion, String> {
        let unknown = || format!("an object is stored as {}, which its definition no longer has", object["apiVersion"]);
        self.version(text(&object["apiVersion"])).ok_or_else(unknown)
    }

    fn follow_ways(&self, mut object: Value, to: &str, takes_parts: bool) -> Result<Value, String> {
        if self.ways.is_empty() && !self.wants_webhook {
            json::set(&mut object, "apiVersion", Some(to.into()));
            return Ok(object);
        }
        let schemas = self.versions.iter().map(|version| (&*version.api_version, version.open_api())).collect();
        let converted = Routes { ways: &self.ways, schemas, examples: &self.examples, takes_parts }.convert(object, to);
        converted.map_err(|why| {
            if self.ways.is_empty() { format!("{why} of {}, and webhooks are not called", self.kind) } else { why }
        })
    }

    pub fn needs_webhook(&self) -> bool {
        self.wants_webhook && self.ways.is_empty()
    }
}

impl ServedVersions for Family {
    fn stored_version(&self) -> &str {
        &self.versions[self.storage].api_version
    }

    fn has_version(&self, api_version: &str) -> bool {
        self.version(api_version).is_some()
    }

    fn convert_whole(&self, object: Value, to: &str) -> Result<Value, String> {
        // Declared versions answer as their webhook does, which cannot tell a whole object from a part.
        self.follow_ways(object, to, self.versions.iter().any(|version| version.other_rules.is_some()))
    }

    fn before_store(&self, object: &mut Value, written: &str, decoded: bool) -> Result<(), String> {
        let storage = &self.versions[self.storage];
        let is_verbatim = written == storage.api_version && storage.own.is_none();
        // The entries come from the apply engine and need no cleaning.
        let entries = json::remove_meta(object, "managedFields");
        if !decoded || !is_verbatim || storage.rules().has_unpruned_defaults() {
            let metadata = object["metadata"].clone();
            let was_clean = storage.prune(object)?.is_empty() && object["metadata"] == metadata;
            if !was_clean && is_verbatim {
                json::set_meta(object, PRUNED, Some(true));
            }
        }
        // Stored as `1`, so each time that a client sends `1.0` again is a change.
        crate::go_types::drop_fractions(object);
        if entries.is_some() {
            json::set(json::map_at(object, "metadata"), "managedFields", entries);
        }
        Ok(())
    }

    fn is_served_as_stored(&self, stored: &Value, api_version: &str) -> bool {
        let is_current = !self.amended && stored["metadata"].get(PRUNED).is_none();
        let has_defaults = || self.version(api_version).is_some_and(|served| !served.rules().lacks_defaults(stored));
        stored["apiVersion"] == api_version && is_current && has_defaults()
    }

    fn after_store(&self, stored: &mut Value) -> Result<(), String> {
        let written = self.version_of(stored)?;
        written.prune(stored)?;
        written.rules().default(stored)
    }

    fn after_conversion(&self, object: &mut Value) -> Result<(), String> {
        self.version_of(object)?.prune(object).map(drop)
    }
}

impl Converter for Family {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        // Kubernetes does not drop the entries of a version that a CRD has lost. It tries to convert to it, and fails.
        let stored = &self.versions[self.storage];
        self.version(api_version).or(stored.own.is_none().then_some(stored)).map(|version| &version.schema)
    }

    fn convert(&self, object: Value, to: &str) -> Result<Value, Box<dyn Error + Send + Sync>> {
        if !self.has_version(to) {
            let remedy = "remove the entries of that version from metadata.managedFields";
            return Err(format!("request to convert CR to an invalid group/version: {to}; {remedy}").into());
        }
        Ok(self.follow_ways(object, to, true)?)
    }
}

/// A resource for each version, served or not. `spec` is the CRD's, and `names` are those that it was granted.
pub(in crate::registry) fn resources(family: Family, spec: &Value, names: &Value) -> Vec<Resource> {
    let family = Arc::new(family);
    let has_strategy = family.versions.iter().any(|version| version.own.is_some());
    let list = |field: &str| json::items(&names[field]).iter().map(|name| text(name).to_owned()).collect();
    let resource = |(index, version): (usize, &CustomResourceVersion)| {
        let (definition, own) = (&version.definition, version.own);
        let scale = definition["subresources"].get("scale").map(|scale| ScalePaths {
            spec_replicas: text(&scale["specReplicasPath"]).to_owned(),
            status_replicas: text(&scale["statusReplicasPath"]).to_owned(),
            selector: scale["labelSelectorPath"].as_str().map(str::to_owned),
        });
        let subresources = [(version.has_status(), Subresource::Status), (scale.is_some(), Subresource::Scale)];
        let deprecation = (definition["deprecated"] == true).then(|| match definition["deprecationWarning"].as_str() {
            Some(warning) => warning.to_owned(),
            None => format!("{} {} is deprecated", version.api_version, family.kind),
        });
        let rules = Box::new(Custom { family: family.clone(), index });
        Resource {
            list_kind: text(&names["listKind"]).to_owned(),
            singular: text(&names["singular"]).to_owned(),
            short_names: list("shortNames"),
            categories: list("categories"),
            namespaced: family.namespaced,
            subresources: subresources
                .into_iter()
                .filter_map(|(has, subresource)| has.then_some(subresource))
                .collect(),
            scale,
            versions: Some(family.clone()),
            quirks: if own.is_some() { Quirks::STRATEGY } else { Quirks::CUSTOM },
            origin: if has_strategy { Origin::Strategy } else { Origin::Custom },
            definition: Some(definition.clone()),
            deprecation,
            create_on_update: own.is_some_and(|own| own.create_on_update),
            unconditional_update: own.is_some_and(|own| own.unconditional_update),
            ..Resource::new(
                text(&spec["group"]),
                text(&definition["name"]),
                &family.kind,
                text(&names["plural"]),
                rules,
            )
        }
    };
    family.versions.iter().enumerate().map(resource).collect()
}
