//! A write as a webhook is told of it, and the way back for what the webhook makes of the object.

use serde_json::{Value, json};

use super::{Attributes, Operation, Options};
use crate::apply::ManagedFields;
use crate::registry::write::scale;
use crate::registry::{ApiError, FieldValidation, Resource, Subresource, json};

impl Operation {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

impl Attributes<'_> {
    /// The `request` of an `AdmissionReview`, but for its `uid`, for a webhook that takes the version `resource`.
    pub async fn describe(&self, resource: &Resource, object: &Value) -> Result<Value, ApiError> {
        let asked = &*self.target.resource;
        let kind = |resource: &Resource| match self.target.subresource {
            Some(Subresource::Scale) => type_of(scale::API_VERSION, scale::KIND),
            _ if self.is_action() => type_of(json::text(&object["apiVersion"]), json::text(&object["kind"])),
            _ => type_of(&resource.api_version, &resource.kind),
        };
        let plural = |it: &Resource| json!({"group": it.group, "version": it.version, "resource": it.plural});
        let mut request = json!({
            "kind": kind(resource), "resource": plural(resource),
            "requestKind": kind(asked), "requestResource": plural(asked),
            "operation": self.operation.name(), "userInfo": self.caller.user.as_deref(),
            "dryRun": self.dry_run, "options": self.options(),
        });
        request["object"] = self.show(resource, object, self.managed).await?;
        request["oldObject"] = self.show(resource, self.old.unwrap_or(&Value::Null), self.old_managed).await?;
        let name = if matches!(self.options, Options::DeleteCollection(_)) { "" } else { self.name };
        let subresource = self.target.subresource.map_or("", Subresource::name);
        let texts = [
            ("name", name),
            ("namespace", if asked.is_namespace() { self.name } else { &self.target.namespace }),
            ("subResource", subresource),
            ("requestSubResource", subresource),
        ];
        for (field, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            request[field] = text.into();
        }
        Ok(request)
    }

    /// Puts what a webhook has made of the request's `object` in the place of `object`.
    pub async fn take_over(&self, patched: Value, object: &mut Value) -> Result<(), ApiError> {
        let resource = &self.target.resource;
        match self.target.subresource {
            Some(Subresource::Scale) => scale::take_count(resource, patched, object)?,
            _ if self.is_action() => *object = patched,
            _ => *object = resource.convert(patched, &resource.api_version).await?,
        }
        self.fill_defaults(object)
    }

    async fn show(&self, to: &Resource, object: &Value, managed: Option<&ManagedFields>) -> Result<Value, ApiError> {
        let mut object = object.clone();
        if object.is_null() || self.is_action() {
            return Ok(object);
        }
        if self.target.subresource == Some(Subresource::Scale) {
            return scale::view(&self.target.resource, &object);
        }
        managed.inspect(|managed| managed.insert_into(&mut object));
        if to.api_version == self.target.resource.api_version {
            Ok(object)
        } else {
            to.convert(object, &to.api_version).await
        }
    }

    fn options(&self) -> Value {
        let (kind, mut options) = match self.options {
            Options::Delete(options) | Options::DeleteCollection(options) => ("DeleteOptions", json!(options)),
            Options::Write(options) => {
                let mut stated = json!({});
                json::set(&mut stated, "dryRun", options.dry_run.then(|| json!(["All"])));
                let manager = Some(&options.field_manager).filter(|manager| !manager.is_empty());
                json::set(&mut stated, "fieldManager", manager.map(|manager| json!(manager)));
                let validation = match options.field_validation {
                    FieldValidation::Ignore => Some("Ignore"),
                    FieldValidation::Warn => None,
                    FieldValidation::Strict => Some("Strict"),
                };
                json::set(&mut stated, "fieldValidation", validation.map(Value::from));
                (if self.operation == Operation::Create { "CreateOptions" } else { "UpdateOptions" }, stated)
            }
            Options::None => return Value::Null,
        };
        (options["apiVersion"], options["kind"]) = ("meta.k8s.io/v1".into(), kind.into());
        options
    }
}

fn type_of(api_version: &str, kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"group": group, "version": version, "kind": kind})
}
