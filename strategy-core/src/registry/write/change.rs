//! From a request and the stored object to the object that the client proposes, with its ownership recorded.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use serde_json::{Value, json};

use super::{PendingWrite, WriteView};
use crate::apply::{Converter, FieldManager, Live, ManagedFields, ManagedObject};
use crate::patch::{self, JsonPatch};
use crate::registry::{ApiError, FieldValidation, ParsedBody, PatchType, WriteVerb, json};

/// What a request wants done to an object that may exist.
pub(super) enum Proposal<'a> {
    Replace(Replacement),
    Patch {
        patch: PatchType,
        body: ParsedBody,
        force: bool,
    },
    Delete(&'a DeleteOptions),
    #[cfg_attr(not(feature = "builtin"), expect(dead_code))]
    Edit(ServerEdit<'a>),
}

/// A change that the server makes to the stored object itself.
pub(in crate::registry) type ServerEdit<'a> = &'a (dyn Fn(&mut Value) -> Result<(), ApiError> + Sync);

pub(super) struct Replacement {
    /// Gone once an attempt has used it at the one revision for which it is good.
    object: Option<Value>,
    uid: String,
    echoed: Option<ManagedFields>,
}

fn live(stored: &ManagedObject) -> Live<'_> {
    Live { object: &stored.object, managed: &stored.managed }
}

pub(crate) const MODIFIED: &str =
    "the object has been modified; please apply your changes to the latest version and try again";

const NO_SCALE_BY_APPLY: &str =
    "Kubernetes cannot change the Scale of a custom resource by apply: use a merge patch or an update";

impl PendingWrite<'_> {
    pub(super) async fn creation(&mut self, body: ParsedBody) -> Result<ManagedObject, ApiError> {
        let mut object = self.read_body(body)?;
        for field in ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"] {
            json::remove_meta(&mut object, field);
        }
        self.name = json::meta_str(&object, "name").to_owned();
        self.settle_namespace(&mut object)?;
        Ok(self.record_update(None, object).await)
    }

    pub(super) fn replacement(&mut self, mut body: ParsedBody) -> Result<Proposal<'static>, ApiError> {
        let echoed = body.echoed.take();
        let mut object = self.read_body(body)?;
        self.check_identity(&mut object)?;
        let uid = json::meta_str(&object, "uid").to_owned();
        Ok(Proposal::Replace(Replacement { object: Some(object), uid, echoed }))
    }

    /// `old` is the object itself, or its `Scale`.
    pub(super) async fn replace(
        &self,
        Replacement { object: sent, uid, echoed }: &mut Replacement,
        old: Option<&ManagedObject>,
    ) -> Result<ManagedObject, ApiError> {
        let stored = old.map_or(&Value::Null, |old| &old.object);
        let stored_uid = json::meta_str(stored, "uid");
        if !uid.is_empty() && uid != stored_uid {
            let why = format_args!("Precondition failed: UID in precondition: {uid}, UID in object meta: {stored_uid}");
            return Err(ApiError::conflict(self.resource, &self.name, why));
        }
        let version = json::meta_str(stored, "resourceVersion");
        let last_use = |sent: &mut Value| !version.is_empty() && json::meta_str(sent, "resourceVersion") == version;
        let object = sent.take_if(last_use).or_else(|| sent.clone());
        let mut object = object.ok_or_else(|| ApiError::conflict(self.resource, &self.name, MODIFIED))?;
        if let Some(echoed) = echoed.as_ref().filter(|echoed| old.is_none_or(|old| old.managed != **echoed)) {
            echoed.insert_into(&mut object);
        }
        Ok(self.record_update(old, object).await)
    }

    pub(super) async fn patch(
        &mut self,
        patch: PatchType,
        body: &ParsedBody,
        force: bool,
        old: Option<&ManagedObject>,
    ) -> Result<ManagedObject, ApiError> {
        let missing = || ApiError::not_found(self.resource, &self.name);
        if patch != PatchType::Json && !body.value.is_object() {
            return Err(ApiError::bad_request("error decoding patch: it must be an object"));
        }
        let current = || old.cloned().map(ManagedObject::into_value).ok_or_else(missing);
        let mut object = match patch {
            PatchType::Apply => return self.apply(body, force, old).await,
            PatchType::Json => {
                let operations = JsonPatch::parse(body.value.clone())?;
                let object = operations.apply(current()?)?;
                self.judge_fields(&[], &operations.unknown_fields()).map_err(ApiError::invalid_patch)?;
                object
            }
            PatchType::Merge => {
                // Entries that the patch leaves alone are taken from the stored object anyway.
                let touches_entries = body.value["metadata"].get("managedFields").is_some();
                let mut object = if touches_entries { current()? } else { old.ok_or_else(missing)?.object.clone() };
                patch::merge(&mut object, body.value.clone());
                object
            }
            PatchType::Strategic => {
                let mut object = current()?;
                self.view.format.strategic_merge(&mut object, body.value.clone())?;
                object
            }
        };
        self.decode(&mut object, &body.duplicate_fields).map_err(ApiError::invalid_patch)?;
        if object["apiVersion"].as_str().is_none_or(str::is_empty) {
            return Err(ApiError::internal("the patch removes apiVersion"));
        }
        self.check_identity(&mut object)?;
        Ok(self.record_update(old, object).await)
    }

    async fn apply(
        &mut self,
        body: &ParsedBody,
        force: bool,
        old: Option<&ManagedObject>,
    ) -> Result<ManagedObject, ApiError> {
        let (kind, sent) = (self.view.kind, &body.value["kind"]);
        if sent != kind {
            return Err(ApiError::bad_request(format_args!("invalid object type: kind is {sent}, and must be {kind}")));
        }
        let refuses_change = self.view.is_scale && self.resource.quirks.scale_refuses_apply;
        // Where nobody owns the count, Kubernetes fails before it looks for conflicts.
        if refuses_change && old.is_some_and(|old| old.managed.is_empty()) {
            return Err(ApiError::unclassified(NO_SCALE_BY_APPLY));
        }
        // Kubernetes reads a configuration as YAML, and passes it on as the JSON that Go writes.
        let mut configuration = body.value.clone();
        crate::go_types::drop_fractions(&mut configuration);
        let merged = self.resource.with_converter(configuration, |converter, configuration| {
            self.field_manager(converter).force(force).merge(old.map(live), configuration)
        });
        let ManagedObject { mut object, managed } = merged.await?;
        if refuses_change && old.is_some_and(|old| old.object != object) {
            return Err(ApiError::unclassified(NO_SCALE_BY_APPLY));
        }
        self.view.format.decode_merged(&mut object).map_err(ApiError::unclassified)?;
        self.judge_fields(&body.duplicate_fields, &[]).map_err(ApiError::bad_request)?;
        let uid = json::meta_str(&object, "uid");
        if old.is_none() && !uid.is_empty() {
            let why =
                format_args!("uid mismatch: the provided object specified uid {uid}, and no existing object was found");
            return Err(ApiError::conflict(self.resource, &self.name, why));
        }
        self.check_identity(&mut object)?;
        Ok(ManagedObject { object, managed })
    }

    /// An object whose ownership cannot be worked out is stored with none, as in Kubernetes.
    async fn record_update(&self, old: Option<&ManagedObject>, object: Value) -> ManagedObject {
        let recorded = self.resource.with_converter(object, |converter, mut object| {
            let is_typed = object["kind"] == self.view.kind;
            let mut other = self.view.format.for_ownership(&object);
            let seen = other.as_mut().unwrap_or(&mut object);
            let managed = is_typed.then(|| self.field_manager(converter).record_update(old.map(live), seen));
            json::remove_meta(&mut object, "managedFields");
            ManagedObject { object, managed: managed.and_then(Result::ok).unwrap_or_default() }
        });
        recorded.await
    }

    fn field_manager<'m>(&'m self, converter: Option<&'m dyn Converter>) -> FieldManager<'m> {
        let (format, subresource) = (self.view.format, self.target.subresource);
        let mut manager = FieldManager::new(&self.manager, format.schema(), self.view.api_version).at(self.now);
        if format.decodes_to_schema() {
            manager = manager.trusting_objects();
        }
        if let Some(subresource) = subresource {
            manager = manager.subresource(subresource.name());
        }
        if let Some(reset) = format.reset_fields(subresource) {
            manager = manager.resetting(reset);
        }
        if let Some(converter) = converter.filter(|_| !self.view.is_scale) {
            manager = manager.converter(converter);
        }
        if let Some(empty) = format.empty() {
            manager = manager.blank(empty);
        }
        manager
    }

    pub(super) fn read_body(&mut self, body: ParsedBody) -> Result<Value, ApiError> {
        let mut object = body.value;
        self.decode(&mut object, &body.duplicate_fields).map_err(|why| {
            let kind = self.view.kind;
            ApiError::bad_request(format_args!("the object provided cannot be handled as a {kind}: {why}"))
        })?;
        Ok(object)
    }

    fn decode(&mut self, object: &mut Value, duplicates: &[String]) -> Result<(), String> {
        self.check_type(object)?;
        // Only this spelling survives decoding.
        if self.resource.quirks.empty_entries_clear
            && object["metadata"]["managedFields"].as_array().is_some_and(Vec::is_empty)
        {
            json::set_meta(object, "managedFields", Some(json!([{}])));
        }
        let unknown = self.view.format.decode(object)?;
        self.judge_fields(duplicates, &unknown)
    }

    /// A custom resource must state its type, and others may omit it. Its wrong `kind` is left for its validation, and
    /// so is what a patch does to its `apiVersion`.
    fn check_type(&self, object: &mut Value) -> Result<(), String> {
        if !object.is_object() {
            return Err("it must be an object".into());
        }
        let WriteView { api_version, kind, states_type: custom, .. } = self.view;
        for (field, expected) in [("kind", kind), ("apiVersion", api_version)] {
            match &object[field] {
                sent if sent == expected => {}
                Value::Null | Value::String(_) if custom && field == "apiVersion" && self.verb == WriteVerb::Patch => {}
                sent if sent.is_null() || sent == "" => {
                    if custom {
                        return Err(format!("{field} is missing"));
                    }
                    object[field] = json!(expected);
                }
                Value::String(_) if custom && field == "kind" => {}
                sent => return Err(format!("the {field} in the data ({sent}) does not match the expected {expected}")),
            }
        }
        Ok(())
    }

    fn judge_fields(&mut self, duplicates: &[String], unknown: &[String]) -> Result<(), String> {
        let duplicates = duplicates.iter().map(|path| format!("duplicate field {path:?}"));
        let mut complaints = duplicates.chain(unknown.iter().map(|path| format!("unknown field {path:?}"))).peekable();
        match self.field_validation {
            FieldValidation::Strict if complaints.peek().is_some() => {
                return Err(format!("strict decoding error: {}", complaints.collect::<Vec<_>>().join(", ")));
            }
            FieldValidation::Warn => self.warnings.extend(complaints),
            FieldValidation::Strict | FieldValidation::Ignore => {}
        }
        Ok(())
    }

    fn check_identity(&self, object: &mut Value) -> Result<(), ApiError> {
        self.settle_namespace(object)?;
        let expected = &self.name;
        match json::meta_str(object, "name") {
            name if name == expected => Ok(()),
            "" => Err(ApiError::bad_request(format_args!("the object has no name, and the URL names {expected}"))),
            name => Err(ApiError::bad_request(format_args!(
                "the name of the object ({name}) does not match the name on the URL ({expected})"
            ))),
        }
    }

    fn settle_namespace(&self, object: &mut Value) -> Result<(), ApiError> {
        let requested = self.target.namespace.as_str();
        match json::meta_str(object, "namespace") {
            _ if !self.resource.namespaced => drop(json::remove_meta(object, "namespace")),
            _ if requested.is_empty() => return Err(ApiError::bad_request("the request names no namespace")),
            "" => json::set_meta(object, "namespace", Some(requested)),
            own if own == requested => {}
            own => {
                return Err(ApiError::bad_request(format_args!(
                    "the namespace of the object ({own}) does not match the namespace of the request ({requested})"
                )));
            }
        }
        Ok(())
    }
}
