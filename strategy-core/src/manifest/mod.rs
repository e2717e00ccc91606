//! Read Kubernetes manifests as people save them.
//!
//! YAML and JSON are read as `kubectl` reads them: in UTF-8 or, after a byte order mark, UTF-16; with comments, anchors
//! and merge keys; and with the scalars of YAML 1.1, where `no` is a boolean and `0644` is octal. Empty documents are
//! skipped, and a `List` stands for its items. A repeated key is an error, because one of its values would be lost.

mod error;
mod json;
mod mistakes;
mod node;
mod scalars;
pub(crate) mod stack;
mod yaml;

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

pub use self::error::Error;
use self::node::{Lines, LocatedValue};
#[cfg(feature = "server")]
pub(crate) use self::yaml::request_body;
use crate::order::Order;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Reads the objects in YAML or JSON text.
///
/// ```
/// use k8s_openapi::api::core::v1::Namespace;
///
/// let documents = strategy_core::manifest::parse("apiVersion: v1\nkind: Namespace\nmetadata: {name: tea}\n---\n")?;
/// let namespace: Namespace = documents[0].deserialize()?;
/// assert_eq!(namespace.metadata.name.as_deref(), Some("tea"));
/// # Ok::<(), strategy_core::manifest::Error>(())
/// ```
///
/// # Errors
///
/// If the text is broken or ambiguous, or a document is not an object with an `apiVersion` and a `kind`.
pub fn parse(text: &str) -> Result<Vec<Document>, Error> {
    unpack_all(load(text, None)?)
}

/// Reads the objects in a file, or in the `.yaml`, `.yml` and `.json` files of a folder.
///
/// A folder's files are read in the order of their names. Its subfolders, hidden files and `kustomization.yaml` are
/// left out. It is an error if there is nothing to read, as after a failed export.
///
/// ```
/// let error = strategy_core::manifest::read("no-such-folder/crd.yaml").unwrap_err();
/// assert!(error.to_string().starts_with("no-such-folder/crd.yaml: "));
/// ```
///
/// # Errors
///
/// As [`parse`], or if a file cannot be read.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<Document>, Error> {
    Files::read(path.as_ref())?.parse()
}

/// What [`read`] finds at a path, before it is parsed.
#[derive(Clone, PartialEq)]
pub(crate) struct Files {
    path: PathBuf,
    contents: Vec<(PathBuf, Vec<u8>)>,
}

impl Files {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let files = if path.is_dir() { manifests_in(path)? } else { vec![path.to_owned()] };
        let read = |file: PathBuf| match fs::read(&file) {
            Ok(bytes) => Ok((file, bytes)),
            Err(error) => Err(Error::in_file(&file, None, error)),
        };
        Ok(Self { path: path.to_owned(), contents: files.into_iter().map(read).collect::<Result<_, _>>()? })
    }

    pub fn parse(&self) -> Result<Vec<Document>, Error> {
        let mut documents = Vec::new();
        for (file, bytes) in &self.contents {
            let text = yaml::decode(bytes).map_err(|error| Error::in_file(file, error.line, error.cause))?;
            documents.extend(load(&text, Some(file.as_path().into()))?);
        }
        if documents.is_empty() {
            return Err(Error::in_file(&self.path, None, "there is no object in it"));
        }
        unpack_all(documents)
    }
}

fn manifests_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<_> = entries.map_err(|error| Error::in_file(folder, None, error))?;
    files.retain(|file| is_manifest(file));
    files.order();
    if files.is_empty() {
        return Err(Error::in_file(folder, None, "the folder has no .yaml, .yml or .json file"));
    }
    Ok(files)
}

fn is_manifest(file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let extension = file.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
        && !stem.starts_with('.')
        && stem != "kustomization"
        && !file.is_dir()
}

fn load(text: &str, file: Option<Arc<Path>>) -> Result<Vec<Document>, Error> {
    let nodes = yaml::documents(text).map_err(|error| Error { file: file.clone(), ..error })?;
    Ok(nodes.into_iter().map(|LocatedValue { value, lines }| Document { value, lines, file: file.clone() }).collect())
}

fn unpack_all(loaded: Vec<Document>) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    loaded.into_iter().try_for_each(|document| document.unpack(&mut documents))?;
    Ok(documents)
}

/// One object of a manifest, which remembers where it was written.
#[derive(Clone, Debug)]
pub struct Document {
    value: Value,
    lines: Lines,
    file: Option<Arc<Path>>,
}

impl Document {
    /// The object. It has an `apiVersion` and a `kind`.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The object, by value.
    pub fn into_value(self) -> Value {
        self.value
    }

    /// The object as a `T`.
    ///
    /// # Errors
    ///
    /// Names the field that does not fit, and its line.
    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_path_to_error::deserialize(&self.value).map_err(|error| {
            let mut lines = &self.lines;
            for segment in error.path() {
                let child = match segment {
                    Segment::Seq { index } => lines.children.get(&index.to_string()),
                    Segment::Map { key } | Segment::Enum { variant: key } => lines.children.get(key),
                    Segment::Unknown => None,
                };
                let Some(child) = child else { break };
                lines = child;
            }
            Error { line: lines.first, ..self.error(error) }
        })
    }

    /// An error that points at this object.
    pub fn error(&self, cause: impl Display) -> Error {
        Error { file: self.file.clone(), line: self.lines.first, cause: cause.to_string() }
    }

    /// Adds this object to `documents`, or its items if it is a list.
    fn unpack(mut self, documents: &mut Vec<Document>) -> Result<(), Error> {
        if !self.value.is_object() {
            return Err(self.error("a document must be an object with an apiVersion and a kind"));
        }
        let (kind, api_version) = (self.required("kind")?, self.required("apiVersion")?);
        // A list has no name. An object that has one may still be of a kind such as `AllowList`, and have `items`.
        let is_named = ["name", "generateName"].iter().any(|key| self.value["metadata"][key].is_string());
        if kind != "List" && (is_named || self.value.get("items").is_none()) {
            documents.push(self);
            return Ok(());
        }
        let item_kind = kind.strip_suffix("List").unwrap_or_default();
        let items = match self.value["items"].take() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            _ => return Err(self.error(format_args!("the items of a {kind} must be a list"))),
        };
        let mut item_lines = self.lines.children.remove("items").unwrap_or_default().children;
        for (index, mut value) in items.into_iter().enumerate() {
            // An API server leaves the type out of the items of a typed list.
            if let Some(item) = value.as_object_mut().filter(|_| !item_kind.is_empty()) {
                item.entry("kind").or_insert_with(|| item_kind.into());
                item.entry("apiVersion").or_insert_with(|| api_version.as_str().into());
            }
            let lines = item_lines.remove(&index.to_string()).unwrap_or_else(|| Lines::at(self.lines.first));
            Document { value, lines, file: self.file.clone() }.unpack(documents)?;
        }
        Ok(())
    }

    fn required(&self, key: &str) -> Result<String, Error> {
        match &self.value[key] {
            Value::String(text) if !text.is_empty() => Ok(text.clone()),
            Value::String(_) | Value::Null => Err(self.error(format_args!("the object has no {key}"))),
            other => Err(self.error(format_args!("the {key} must be text, not {other}"))),
        }
    }
}
