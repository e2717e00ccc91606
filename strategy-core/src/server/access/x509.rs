//! Client certificates: who signed one, and whom it names.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use k8s_openapi::api::authentication::v1::UserInfo;
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use tower::BoxError;
use x509_cert::certificate::{CertificateInner, Raw, TbsCertificateInner};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::rfc4519::{COMMON_NAME, ORGANIZATION_NAME};
use x509_cert::der::oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_CLIENT_AUTH};
use x509_cert::der::{Any, Decode, Tag, Tagged};
use x509_cert::ext::pkix::ExtendedKeyUsage;
use x509_cert::ext::pkix::name::DirectoryString;
use x509_cert::name::Name;

use super::authenticated;
use crate::storage::lock;

/// A connection outlives certificates, so its chain is checked again after this time.
const VERDICT_LIFE: Duration = Duration::from_secs(10);

/// A bundle of certificate authorities.
#[derive(Clone)]
pub(super) struct Authority {
    verifier: Arc<dyn ClientCertVerifier>,
    members: Arc<[CertificateDer<'static>]>,
}

impl Authority {
    pub fn from_pem(pem: &[u8]) -> Result<Self, BoxError> {
        let members: Arc<[_]> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?;
        let mut roots = RootCertStore::empty();
        members.iter().try_for_each(|member| roots.add(member.clone()))?;
        let verifier =
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), crate::crypto::provider()?).build()?;
        Ok(Self { verifier, members })
    }

    fn verify(&self, chain: &[CertificateDer<'_>]) -> Result<UserInfo, BoxError> {
        let (leaf, intermediates) = chain.split_first().ok_or("the chain is empty")?;
        let (parsed, now) =
            (CertificateInner::<Raw>::from_der(leaf).map_err(|error| error.to_string())?, UnixTime::now());
        // As in Go, a member of the bundle vouches for itself. rustls would refuse one that says `CA:TRUE`.
        if self.members.iter().any(|member| member[..] == leaf[..]) {
            check_for_client(parsed.tbs_certificate(), now)?;
        } else {
            self.verifier.verify_client_cert(leaf, intermediates, now)?;
        }
        Ok(user_named(parsed.tbs_certificate().subject()).ok_or("it has no common name")?)
    }
}

/// The chain that a client showed. The handshake proved only that it holds the key of the first.
pub(in crate::server) struct PeerCertificates {
    chain: Vec<CertificateDer<'static>>,
    verdicts: Mutex<Vec<(Authority, Instant, Option<UserInfo>)>>,
}

impl PeerCertificates {
    pub fn new(chain: &[CertificateDer<'static>]) -> Self {
        Self { chain: chain.to_vec(), verdicts: Mutex::default() }
    }

    /// The user that the certificate names, if it is valid for a client now and comes from this authority.
    pub(super) fn user(&self, authority: &Authority) -> Option<UserInfo> {
        let mut verdicts = lock(&self.verdicts);
        verdicts.retain(|(_, reached, _)| reached.elapsed() < VERDICT_LIFE);
        if let Some((_, _, user)) =
            verdicts.iter().find(|(judge, _, _)| Arc::ptr_eq(&judge.verifier, &authority.verifier))
        {
            return user.clone();
        }
        let user =
            authority.verify(&self.chain).inspect_err(|error| tracing::debug!(%error, "certificate refused")).ok();
        verdicts.push((authority.clone(), Instant::now(), user.clone()));
        user
    }
}

/// What is left to check of a certificate that is trusted as it is. The handshake refused unknown critical extensions.
fn check_for_client(certificate: &TbsCertificateInner<Raw>, now: UnixTime) -> Result<(), &'static str> {
    let validity = certificate.validity();
    let [first, last] = [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
    if !(first..=last).contains(&now.as_secs()) {
        return Err("it has expired, or is not valid yet");
    }
    let is_for_clients = |usage: &ObjectIdentifier| [ID_KP_CLIENT_AUTH, ANY_EXTENDED_KEY_USAGE].contains(usage);
    match certificate.get_extension::<ExtendedKeyUsage>() {
        Ok(None) => Ok(()),
        Ok(Some((_, usages))) if usages.0.iter().any(is_for_clients) => Ok(()),
        _ => Err("its extended key usage is not for clients"),
    }
}

fn user_named(subject: &Name) -> Option<UserInfo> {
    let texts = |wanted| subject.iter().filter(move |it| it.oid == wanted).filter_map(|it| text(&it.value));
    let name = texts(COMMON_NAME).last().filter(|name| !name.is_empty())?;
    Some(authenticated(name, texts(ORGANIZATION_NAME).collect()))
}

fn text(value: &Any) -> Option<String> {
    match value.tag() {
        // Authorities do put characters such as `*` where the standard has none.
        Tag::Ia5String | Tag::PrintableString => String::from_utf8(value.value().into()).ok(),
        _ => DirectoryString::try_from(value).ok().map(String::from),
    }
}
