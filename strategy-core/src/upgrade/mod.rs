//! Whether a change to a custom resource breaks stored objects or their users. It needs the feature `kube`, and
//! `server` or `fake`.
//!
//! `docs/upgrade-check.md`, in the repository, lists every finding.

mod constraints;
mod conversions;
mod definitions;
mod files;
mod fingerprints;
mod readable;
mod report;
mod schemas;
mod shrink;
mod tags;
mod texts;
mod valid;
mod version;
mod witness;

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{CustomResourceExt, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::conversions::RoundTrip;
pub use self::files::read_crds;
use self::readable::TypedVersion;
pub use self::report::{Finding, Report};
use self::texts::TextFinder;
use self::version::CrdVersion;
use crate::kube::{CrdError, VersionType, Versions};
use crate::{Tracked, manifest};

/// Compares a kind's Rust types with its CRD, and its CRD with the one that was last released.
///
/// ```
/// # use kube::CustomResourceExt;
/// # use serde::{Deserialize, Serialize};
/// use strategy_core::{prelude::*, upgrade::UpgradeCheck};
///
/// #[derive(kube::CustomResource, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Disk", root = "Released")]
/// struct ReleasedSpec {
///     zone: Option<String>,
/// }
///
/// #[derive(kube::CustomResource, Strategy, Serialize, Deserialize, Clone, Debug, schemars::JsonSchema)]
/// #[kube(group = "example.com", version = "v1", kind = "Disk")]
/// struct DiskSpec {
///     zone: Option<String>,
///     class: String,
/// }
///
/// let report = UpgradeCheck::of::<Disk>().against(&[Released::crd()])?;
/// assert_eq!(report.findings()[0].name, "required:Disk:v1:spec.class");
/// # Ok::<(), strategy_core::upgrade::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct UpgradeCheck {
    crds: Result<Vec<CustomResourceDefinition>, CrdError>,
    /// They belong to the first CRD.
    types: Vec<VersionType>,
    versions: Option<Versions>,
    samples: Option<PathBuf>,
    accepted: BTreeSet<String>,
    seed: u64,
}

/// Why the check cannot run.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file of CRDs or of samples cannot be read.
    #[error(transparent)]
    File(#[from] manifest::Error),
    /// The types make no CRD.
    #[error(transparent)]
    Crd(#[from] CrdError),
    /// None of the released CRDs is the kind's, so nothing would be compared.
    #[error("no released CRD is named {0}; before the first release, compare with none")]
    NotReleased(String),
    /// The CRD and the type have no object in common that could be made up, or there is no type.
    #[error("no sample object could be made up that both the CRD and a Rust type take")]
    NoSamples,
}

impl UpgradeCheck {
    /// Checks a kind with one version, whose CRD is that of [`kube::crd`](crate::kube::crd).
    pub fn of<S>() -> Self
    where
        S: Tracked<Object: CustomResourceExt + Resource<DynamicType = ()> + Serialize + DeserializeOwned>,
    {
        let crds = crate::kube::crd::<S>().map(|crd| vec![crd]);
        Self { crds, types: vec![VersionType::of::<S>()], ..Self::of_crds(Vec::new()) }
    }

    /// Checks a kind with several versions, and the conversions between them.
    pub fn of_versions(versions: &Versions) -> Self {
        let converted = |mut crd: CustomResourceDefinition| {
            crd.spec.conversion.get_or_insert_default().strategy = "Webhook".into();
            vec![crd]
        };
        Self {
            crds: versions.definition().map(converted),
            types: versions.all().iter().map(|version| version.ty.clone()).collect(),
            versions: Some(versions.clone()),
            ..Self::of_crds(Vec::new())
        }
    }

    /// Checks CRDs that have no Rust types here, against the released ones only. A released CRD that is not among
    /// them is a finding.
    pub fn of_crds(crds: Vec<CustomResourceDefinition>) -> Self {
        Self { crds: Ok(crds), types: Vec::new(), versions: None, samples: None, accepted: BTreeSet::new(), seed: 0 }
    }

    /// The CRD that you ship, if it is not the one that the types make.
    pub fn shipping(self, crd: CustomResourceDefinition) -> Self {
        Self { crds: Ok(vec![crd]), ..self }
    }

    /// Also checks the fingerprints in a file that the release wrote with [`samples`](Self::samples).
    pub fn fingerprints(self, samples: impl Into<PathBuf>) -> Self {
        Self { samples: Some(samples.into()), ..self }
    }

    /// Accepts the finding of this [name](Finding::name), or with a final `*` all whose names start so. A name that
    /// fits no finding is a finding itself.
    pub fn accept(mut self, name: impl Into<String>) -> Self {
        self.accepted.insert(name.into());
        self
    }

    /// Draws other objects to convert. The seed is 0 otherwise, so that a test gives the same result each time.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs the check. `released` may hold the CRDs of other kinds too, and is empty before the first release.
    ///
    /// # Errors
    ///
    /// If the types make no CRD, the kind is not among the released ones, or the samples cannot be read.
    pub fn against(&self, released: &[CustomResourceDefinition]) -> Result<Report, Error> {
        let (crds, texts) = (self.crds.as_ref().map_err(Clone::clone)?, TextFinder::default());
        let name = |crd: &CustomResourceDefinition| format!("{}.{}", crd.spec.names.plural, crd.spec.group);
        let typed_crd = crds.first().filter(|_| !self.types.is_empty());
        if let Some(crd) =
            typed_crd.filter(|crd| !released.is_empty() && !released.iter().any(|it| name(it) == name(crd)))
        {
            return Err(Error::NotReleased(name(crd)));
        }
        let mut findings = Vec::new();
        for old in released {
            match crds.iter().find(|new| name(new) == name(old)) {
                Some(new) => findings.extend(definitions::compare(old, new, &texts)),
                None => findings.extend(typed_crd.is_none().then(|| definitions::removed(old))),
            }
        }
        if let Some(crd) = typed_crd {
            findings.extend(self.of_types(&CrdVersion::in_use(crd, &texts))?);
        }
        Ok(Report::new(findings, &self.accepted))
    }

    /// A few objects with their fingerprints, as JSON. A release keeps them in a file beside its CRD, for the next
    /// release's [`fingerprints`](Self::fingerprints).
    ///
    /// # Errors
    ///
    /// If the types make no CRD, or no object can be made up.
    pub fn samples(&self) -> Result<String, Error> {
        let (crds, texts) = (self.crds.as_ref().map_err(Clone::clone)?, TextFinder::default());
        let versions = CrdVersion::in_use(crds.first().ok_or(Error::NoSamples)?, &texts);
        let typed = self.typed(&versions)?;
        let samples = fingerprinted(&typed).map(TypedVersion::samples).filter(|samples| !samples.is_empty());
        let lines: Vec<_> = samples.ok_or(Error::NoSamples)?.iter().map(|sample| format!("{sample}\n")).collect();
        Ok(lines.concat())
    }

    fn of_types(&self, versions: &[CrdVersion<'_>]) -> Result<Vec<Finding>, Error> {
        let typed = self.typed(versions)?;
        let mut findings: Vec<_> = typed.iter().flat_map(TypedVersion::unreadable_objects).collect();
        if let Some(conversions) = &self.versions {
            // Every object passes through the stored version.
            let trips =
                typed.iter().flat_map(|from| versions.iter().map(move |to| RoundTrip { from, to, conversions }));
            let trips = trips.filter(|trip| trip.from.version.declared.storage != trip.to.declared.storage);
            findings.extend(trips.flat_map(|trip| trip.findings(self.seed)));
        }
        if let Some((path, version)) = self.samples.as_ref().zip(fingerprinted(&typed)) {
            findings.extend(version.changed_fingerprints(&files::samples(path)?, self.versions.as_ref()));
        }
        findings.extend(typed.iter().flat_map(TypedVersion::keyed_lists_paired_by_position));
        findings.extend(tags::missing_rules(versions));
        Ok(findings)
    }

    fn typed<'a>(&'a self, versions: &'a [CrdVersion<'a>]) -> Result<Vec<TypedVersion<'a>>, Error> {
        let with_version = |ty: &'a VersionType| {
            Some(TypedVersion { version: versions.iter().find(|it| it.name() == ty.version)?, ty })
        };
        let typed: Vec<_> = self.types.iter().filter_map(with_version).collect();
        match self.types.first() {
            Some(ty) if typed.is_empty() => Err(CrdError::NoSchema { version: ty.version.clone() }.into()),
            _ => Ok(typed),
        }
    }
}

/// The version whose fingerprints count: a controller is taken to read the stored one.
fn fingerprinted<'a>(typed: &'a [TypedVersion<'a>]) -> Option<&'a TypedVersion<'a>> {
    typed.iter().find(|typed| typed.version.declared.storage).or(typed.first())
}

impl fmt::Debug for UpgradeCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UpgradeCheck")
            .field("accepted", &self.accepted)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}
