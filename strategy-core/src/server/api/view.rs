//! Writes objects, lists and events in the representation that the client asked for.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::poll_immediate;
use futures::{StreamExt, stream};
use http::HeaderMap;
use serde::Serializer;
use serde_json::{Value, json};

use super::accept::{Accepted, accepted};
use super::body::YAML;
use super::json::WholeFloat;
use super::table::Table;
use crate::order::InsertAll;
use crate::registry::{ApiError, ListPage, Origin, Registry, RequestTarget, Resource, Served, WatchEvent, WatchStream};
use crate::server::response::{self, JSON, Response};
use crate::server::route::{Query, RequestVerb};

/// Lists and events are sent in pieces of about this size, so that a slow reader holds little memory.
const CHUNK_BYTES: usize = 64 * 1024;

pub(super) struct View {
    resource: Arc<Resource>,
    form: ResponseForm,
    /// The `apiVersion` of tables and of metadata-only answers.
    meta_version: &'static str,
    yaml: bool,
    /// Other answers need not be decoded to tell.
    may_be_status: bool,
}

enum ResponseForm {
    Whole,
    Metadata,
    Table(Table, RowObject),
}

/// What a table's row carries besides its cells.
#[derive(Clone, Copy)]
enum RowObject {
    None,
    Metadata,
    Whole,
}

impl View {
    pub fn negotiate(
        registry: &Registry,
        target: &RequestTarget,
        verb: RequestVerb,
        headers: &HeaderMap,
        query: &Query<'_>,
    ) -> Result<Self, ApiError> {
        let is_list = matches!(verb, RequestVerb::List | RequestVerb::DeleteCollection);
        let metadata_kind = if is_list { "PartialObjectMetadataList" } else { "PartialObjectMetadata" };
        let served = |offer: &Accepted<'_>| {
            let converts = offer.group == "meta.k8s.io" && matches!(offer.version, "v1" | "v1beta1");
            (offer.takes_json() || (offer.media_type == YAML && verb != RequestVerb::Watch))
                && (offer.kind.is_empty() || (converts && (offer.kind == "Table" || offer.kind == metadata_kind)))
        };
        let Some(offer) = accepted(headers).into_iter().find(served) else {
            let message = format!(
                "only the following media types are accepted: {JSON} and, except for a watch, {YAML}; \
                 each as it is, as=Table or as={metadata_kind}"
            );
            return Err(ApiError::new(406, "NotAcceptable", message));
        };
        let form = match offer.kind {
            "" => ResponseForm::Whole,
            "Table" => ResponseForm::Table(Table::new(registry, target), RowObject::from_query(query)?),
            _ => ResponseForm::Metadata,
        };
        let meta_version = if offer.version == "v1beta1" { "meta.k8s.io/v1beta1" } else { "meta.k8s.io/v1" };
        let may_be_status =
            verb == RequestVerb::Delete || (verb == RequestVerb::Create && target.subresource.is_some());
        Ok(Self {
            resource: target.resource.clone(),
            form,
            meta_version,
            yaml: offer.media_type == YAML,
            may_be_status,
        })
    }

    pub fn object(&self, object: &Served) -> Result<Response, ApiError> {
        let json = self.single(object, true);
        if self.yaml { yaml(&json) } else { Ok(response::whole(JSON, json)) }
    }

    pub fn list(self, page: ListPage) -> Result<Response, ApiError> {
        let mut metadata = json!({"resourceVersion": page.resource_version});
        if let Some(token) = page.continue_token {
            metadata["continue"] = token.into();
        }
        if let Some(count) = page.remaining_item_count {
            metadata["remainingItemCount"] = count.into();
        }
        let (mut envelope, items_key) = match &self.form {
            ResponseForm::Whole => {
                (json!({"apiVersion": self.resource.api_version, "kind": self.resource.list_kind}), "items")
            }
            ResponseForm::Metadata => {
                (json!({"apiVersion": self.meta_version, "kind": "PartialObjectMetadataList"}), "items")
            }
            ResponseForm::Table(table, _) => (self.table_envelope(table, true), "rows"),
        };
        envelope["metadata"] = metadata;
        // The items go where the envelope's closing brace was.
        let mut opening = envelope.to_string();
        opening.pop();
        let mut unsent = Some(format!("{opening},\"{items_key}\":[").into_bytes());

        let as_yaml = self.yaml;
        let mut items = page.items.into_iter().enumerate();
        let chunks = std::iter::from_fn(move || {
            let mut chunk = unsent.take()?;
            for (index, item) in items.by_ref() {
                if index > 0 {
                    chunk.push(b',');
                }
                chunk.extend_from_slice(&self.item(&item));
                if chunk.len() >= CHUNK_BYTES {
                    unsent = Some(Vec::new());
                    return Some(chunk);
                }
            }
            chunk.extend_from_slice(b"]}");
            Some(chunk)
        });
        if as_yaml {
            yaml(&chunks.flatten().collect::<Vec<_>>())
        } else {
            Ok(response::streamed(stream::iter(chunks.map(Bytes::from))))
        }
    }

    /// Each chunk holds whole lines, so a stream that is cut between chunks stays well formed.
    pub fn events(self, events: WatchStream) -> Response {
        response::streamed(stream::unfold((self, events.fuse(), true), |(view, mut events, first)| async move {
            let mut chunk = Vec::new();
            view.write_event(&events.next().await?, first, &mut chunk);
            while chunk.len() < CHUNK_BYTES
                && let Some(Some(event)) = poll_immediate(events.next()).await
            {
                view.write_event(&event, false, &mut chunk);
            }
            Some((chunk.into(), (view, events, false)))
        }))
    }

    fn write_event(&self, event: &WatchEvent, with_columns: bool, chunk: &mut Vec<u8>) {
        let (label, object) = match event {
            WatchEvent::Added(object) => ("ADDED", self.single(object, with_columns)),
            WatchEvent::Modified(object) => ("MODIFIED", self.single(object, with_columns)),
            WatchEvent::Deleted(object) => ("DELETED", self.single(object, with_columns)),
            WatchEvent::Bookmark(object) => ("BOOKMARK", self.single(object, with_columns)),
            WatchEvent::Error(error) => ("ERROR", encode(&response::status(error))),
        };
        let parts = [br#"{"type":""#, label.as_bytes(), br#"","object":"#, &object, b"}\n"];
        chunk.reserve(parts.iter().map(|part| part.len()).sum());
        parts.into_iter().for_each(|part| chunk.extend_from_slice(part));
    }

    fn single(&self, object: &Served, with_columns: bool) -> Bytes {
        match &self.form {
            _ if self.may_be_status && object["kind"] == "Status" && object["apiVersion"] == "v1" => {
                response::status_line(object)
            }
            ResponseForm::Whole => object.json(),
            ResponseForm::Metadata => encode(&self.metadata_of(object)),
            ResponseForm::Table(table, row_object) => {
                let mut envelope = self.table_envelope(table, with_columns);
                envelope["metadata"] = json!({"resourceVersion": object["metadata"]["resourceVersion"]});
                envelope["rows"] = json!([self.row(table, *row_object, object)]);
                encode(&envelope)
            }
        }
    }

    fn item(&self, object: &Served) -> Bytes {
        match &self.form {
            ResponseForm::Whole if self.resource.origin == Origin::Builtin => without_type(object),
            ResponseForm::Whole => object.json(),
            ResponseForm::Metadata => encode(&self.metadata_of(object)),
            ResponseForm::Table(table, row_object) => encode(&self.row(table, *row_object, object)),
        }
    }

    fn metadata_of(&self, object: &Value) -> Value {
        json!({"apiVersion": self.meta_version, "kind": "PartialObjectMetadata", "metadata": object["metadata"]})
    }

    fn table_envelope(&self, table: &Table, with_columns: bool) -> Value {
        let columns = with_columns.then(|| table.definitions());
        json!({"apiVersion": self.meta_version, "kind": "Table", "columnDefinitions": columns})
    }

    fn row(&self, table: &Table, row_object: RowObject, object: &Value) -> Value {
        let carried = match row_object {
            RowObject::None => Value::Null,
            RowObject::Metadata => self.metadata_of(object),
            RowObject::Whole => object.clone(),
        };
        Value::Object(
            [("cells".to_owned(), table.cells(object)), ("object".to_owned(), carried)].into_iter().insert_all(),
        )
    }
}

impl RowObject {
    fn from_query(query: &Query<'_>) -> Result<Self, ApiError> {
        match query.get("includeObject").unwrap_or_default() {
            "" | "Metadata" => Ok(Self::Metadata),
            "Object" => Ok(Self::Whole),
            "None" => Ok(Self::None),
            other => Err(ApiError::bad_request(format!("includeObject is {other:?}, not Metadata, Object or None"))),
        }
    }
}

fn encode(value: &Value) -> Bytes {
    serde_json::to_vec(value).unwrap_or_default().into()
}

/// The items in a list of a built-in kind do not repeat their type.
fn without_type(object: &Value) -> Bytes {
    let fields = object.as_object().into_iter().flatten();
    let mut serializer = serde_json::Serializer::new(Vec::new());
    let written = serializer.collect_map(fields.filter(|(key, _)| *key != "apiVersion" && *key != "kind"));
    written.map(|()| serializer.into_inner()).unwrap_or_default().into()
}

fn yaml(json: &[u8]) -> Result<Response, ApiError> {
    let value = super::json::parse(json, WholeFloat::Float).map_err(ApiError::internal)?.value;
    Ok(response::whole(YAML, serde_saphyr::to_string(&value).map_err(ApiError::internal)?))
}
