//! Reads what a release left: its CRDs and its samples.

use std::collections::HashSet;
use std::path::Path;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;

use super::Error;
use super::fingerprints::{FingerprintSample, SAMPLE_KIND};
use crate::manifest::{self, Document};

/// The documents of one kind, of which there must be some.
fn documents(path: &Path, kind: &'static str) -> Result<Vec<Document>, Error> {
    let mut documents = manifest::read(path)?;
    let first = documents.first().map(|first| first.error(format_args!("there is no {kind} in it")));
    documents.retain(|document| document.value()["kind"] == kind);
    first.filter(|_| documents.is_empty()).map_or(Ok(documents), |error| Err(error.into()))
}

pub(super) fn samples(path: &Path) -> Result<Vec<FingerprintSample>, Error> {
    documents(path, SAMPLE_KIND)?.iter().map(|document| Ok(document.deserialize()?)).collect()
}

/// Reads the CRDs in a YAML or JSON file, or in a folder of them. Objects of other kinds are passed over.
///
/// # Errors
///
/// If a file cannot be read, holds no CRD or one twice, or a CRD lacks what a comparison needs. The error has the line.
pub fn read_crds(path: impl AsRef<Path>) -> Result<Vec<CustomResourceDefinition>, Error> {
    let mut names = HashSet::new();
    let read = |document: &Document| {
        let api_version = &document.value()["apiVersion"];
        if api_version != "apiextensions.k8s.io/v1" {
            return Err(document
                .error(format_args!("a CRD must be of apiextensions.k8s.io/v1, not {api_version}"))
                .into());
        }
        let crd: CustomResourceDefinition = document.deserialize()?;
        let name = format!("{}.{}", crd.spec.names.plural, crd.spec.group);
        match lacking(&crd) {
            Some(field) => Err(document.error(format_args!("the CRD has no {field}")).into()),
            None if !names.insert(name.clone()) => {
                Err(document.error(format_args!("the CRD {name} stands twice")).into())
            }
            None => Ok(crd),
        }
    };
    documents(path.as_ref(), "CustomResourceDefinition")?.iter().map(read).collect()
}

/// k8s-openapi reads a missing field as an empty one, which would then pass for a change.
fn lacking(crd: &CustomResourceDefinition) -> Option<String> {
    let spec = &crd.spec;
    let texts = [
        ("group", &spec.group),
        ("names.plural", &spec.names.plural),
        ("names.kind", &spec.names.kind),
        ("scope", &spec.scope),
    ];
    if let Some((field, _)) = texts.iter().find(|(_, text)| text.is_empty()) {
        return Some(format!("spec.{field}"));
    }
    for (index, version) in spec.versions.iter().enumerate() {
        let has_schema = version.schema.as_ref().is_some_and(|schema| schema.open_api_v3_schema.is_some());
        if version.name.is_empty() {
            return Some(format!("spec.versions[{index}].name"));
        } else if !has_schema && spec.preserve_unknown_fields != Some(true) {
            return Some(format!("spec.versions[{index}].schema.openAPIV3Schema"));
        }
    }
    (!spec.versions.iter().any(|version| version.storage)).then(|| "version with `storage: true`".into())
}
