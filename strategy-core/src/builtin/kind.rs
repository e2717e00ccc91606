//! A built-in kind, for work on its objects as JSON.

use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

use super::decode::{DecodeError, Decoder, Empties};
use super::schema::KindSchema;
use super::strategic::StrategicMergeError;
use super::table::{GoType, RESOURCES};
use super::{defaults, schema, strategic};
use crate::schema::Schema;

static KINDS: LazyLock<Vec<BuiltinKind>> = LazyLock::new(|| RESOURCES.lines().filter_map(BuiltinKind::parse).collect());

/// How Kubernetes 1.34 reads, defaults and merges the objects of one of its own kinds.
///
/// ```
/// use k8s_openapi::api::core::v1::Service;
/// use serde_json::json;
/// use strategy_core::builtin::BuiltinKind;
///
/// let services = BuiltinKind::of::<Service>().unwrap();
/// let mut service = json!({"spec": {"ports": [{"port": 80}], "publishNotReadyAddresses": false}});
///
/// services.strategic_merge(&mut service, json!({"spec": {"ports": [{"port": 80, "name": "web"}]}}))?;
/// services.normalize(&mut service)?;
///
/// assert_eq!(service["spec"]["ports"], json!([{"name": "web", "port": 80, "protocol": "TCP", "targetPort": 80}]));
/// assert_eq!(service["spec"].get("publishNotReadyAddresses"), None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct BuiltinKind {
    api_version: &'static str,
    kind: &'static str,
    type_name: &'static str,
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    plural: &'static str,
    /// The name and the comma-separated items of each list that the resource has.
    #[cfg_attr(not(feature = "server"), expect(dead_code))]
    lists: Vec<(&'static str, &'static str)>,
    shape: OnceLock<GoType>,
    schema: OnceLock<KindSchema>,
}

impl BuiltinKind {
    fn parse(line: &'static str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let (api_version, kind, plural, type_name) = (words.next()?, words.next()?, words.next()?, words.next()?);
        let lists = words.filter_map(|word| word.split_once('=')).collect();
        Some(Self { api_version, kind, type_name, plural, lists, shape: OnceLock::new(), schema: OnceLock::new() })
    }

    /// The kind of a k8s-openapi type, if Kubernetes 1.34 stores it and prefers that version.
    #[must_use]
    pub fn of<K: k8s_openapi::Resource>() -> Option<&'static Self> {
        Self::find(K::API_VERSION, K::KIND)
    }

    /// As [`of`](Self::of), by an object's `apiVersion` and `kind`.
    #[must_use]
    pub fn find(api_version: &str, kind: &str) -> Option<&'static Self> {
        KINDS.iter().find(|known| known.kind == kind && known.api_version == api_version)
    }

    fn shape(&self) -> &GoType {
        self.shape.get_or_init(|| GoType::parse(self.type_name))
    }

    /// How server-side apply merges the kind, for use with [`apply`](crate::apply).
    pub fn schema(&self) -> &Schema {
        &self.kind_schema().schema
    }

    fn kind_schema(&self) -> &KindSchema {
        self.schema.get_or_init(|| schema::of(self.shape()))
    }

    /// Gives an object the form in which an API server would hold it: with defaults and canonical quantities, and
    /// without unknown fields and the zeros that Go omits. Returns the paths of the unknown fields.
    ///
    /// ```
    /// use serde_json::json;
    /// use strategy_core::builtin::BuiltinKind;
    ///
    /// let mut quota = json!({"spec": {"hard": {"memory": "1024Mi"}, "soft": {}}});
    /// let unknown = BuiltinKind::find("v1", "ResourceQuota").unwrap().normalize(&mut quota)?;
    ///
    /// assert_eq!(quota["spec"], json!({"hard": {"memory": "1Gi"}}));
    /// assert_eq!(unknown, ["spec.soft"]);
    /// # Ok::<(), strategy_core::builtin::DecodeError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a value has the wrong type. The object may then be partly changed.
    pub fn normalize(&self, object: &mut Value) -> Result<Vec<String>, DecodeError> {
        self.read(object, Empties::Dropped, &[])
    }

    /// As `normalize`, with a choice to keep empty lists and maps. It spares the top-level fields that are `done`.
    pub(crate) fn read(
        &self,
        object: &mut Value,
        empties: Empties,
        done: &[String],
    ) -> Result<Vec<String>, DecodeError> {
        let mut decoder = Decoder { empties, unknown: Vec::new() };
        if let (GoType::Struct(root), Value::Object(fields)) = (self.shape(), &mut *object) {
            decoder.decode_struct(fields, root, done)?;
            defaults::fill_struct(fields, root, done);
        } else {
            decoder.decode(object, self.shape())?;
            defaults::fill(object, self.shape());
        }
        Ok(decoder.unknown)
    }

    /// Applies a strategic merge patch, with the directives `$patch`, `$retainKeys`, `$setElementOrder` and
    /// `$deleteFromPrimitiveList`.
    ///
    /// ```
    /// use serde_json::json;
    /// use strategy_core::builtin::BuiltinKind;
    ///
    /// let mut pod = json!({"spec": {"containers": [{"name": "web"}, {"name": "proxy"}]}});
    /// let patch = json!({"spec": {"containers": [{"name": "proxy", "$patch": "delete"}]}});
    /// BuiltinKind::find("v1", "Pod").unwrap().strategic_merge(&mut pod, patch)?;
    ///
    /// assert_eq!(pod["spec"]["containers"], json!([{"name": "web"}]));
    /// # Ok::<(), strategy_core::builtin::StrategicMergeError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the patch is malformed or does not fit. The object may then be partly changed.
    pub fn strategic_merge(&self, object: &mut Value, patch: Value) -> Result<(), StrategicMergeError> {
        strategic::merge(object, patch, self.shape())
    }
}

#[cfg(feature = "server")]
impl BuiltinKind {
    /// One of the lists of the kind's resource: `short`, `categories` or `sub`.
    pub(crate) fn listed(&self, list: &str) -> impl Iterator<Item = &'static str> + use<> {
        let items = self.lists.iter().find(|(name, _)| *name == list).map(|(_, items)| *items);
        items.into_iter().flat_map(|items| items.split(','))
    }

    pub(crate) fn decodes_to_schema(&self) -> bool {
        self.kind_schema().fits_decoded
    }

    pub(crate) fn plural(&self) -> &'static str {
        self.plural
    }

    /// Go's zero value of the kind, which has every struct that is no pointer.
    pub(crate) fn empty(&self) -> Value {
        let mut object = serde_json::json!({"apiVersion": self.api_version, "kind": self.kind});
        let decoded = Decoder { empties: Empties::Dropped, unknown: Vec::new() }.decode(&mut object, self.shape());
        decoded.map(|()| object).unwrap_or_default()
    }

    /// The OpenAPI schemas of the kind and of the types within it, by name.
    pub(crate) fn openapi_schemas(&self) -> serde_json::Map<String, Value> {
        let (group, version) = self.api_version.rsplit_once('/').unwrap_or(("", self.api_version));
        let identity = serde_json::json!({"group": group, "version": version, "kind": self.kind});
        self.shape().held_type().map(|root| super::openapi::schemas(root, identity)).unwrap_or_default()
    }
}
