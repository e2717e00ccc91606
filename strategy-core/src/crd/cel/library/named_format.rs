//! `format.dns1123Label()` and its like, which are the checks that names and schemas use.

use kube_cel::cel::extractors::This;
use kube_cel::cel::objects::Opaque;
use kube_cel::cel::{Context, ResolveResult, Value};

use super::optional::optional;
use super::values::{CelString, unwrap, wrap};
use crate::crd::format::StringFormat;
use crate::strategy::names::{dns_label, dns_subdomain, label_value, qualified_name};

type FormatCheck = fn(&str) -> Result<(), String>;

const FORMATS: [(&str, FormatCheck); 13] = [
    ("byte", |text| of_schemas("byte", text)),
    ("date", |text| of_schemas("date", text)),
    ("datetime", |text| of_schemas("datetime", text)),
    ("dns1035Label", dns1035_label),
    ("dns1035LabelPrefix", |text| dns1035_label(&completed(text))),
    ("dns1123Label", dns_label),
    ("dns1123LabelPrefix", |text| dns_label(&completed(text))),
    ("dns1123Subdomain", dns_subdomain),
    ("dns1123SubdomainPrefix", |text| dns_subdomain(&completed(text))),
    ("labelValue", label_value),
    ("qualifiedName", qualified_name),
    ("uri", |text| of_schemas("uri", text)),
    ("uuid", |text| of_schemas("uuid", text)),
];

/// An index into `FORMATS`.
#[derive(Debug, PartialEq, Eq)]
struct Named(usize);

impl Opaque for Named {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.NamedFormat"
    }
}

pub(super) fn add_to(library: &mut Context<'_>) {
    for (index, (name, _)) in FORMATS.into_iter().enumerate() {
        library.add_function(&format!("format.{name}"), move || -> ResolveResult { Ok(wrap(Named(index))) });
    }
    library.add_function("format.named", |name: CelString| -> ResolveResult {
        Ok(optional(FORMATS.iter().position(|(known, _)| *known == *name).map(Named).map(wrap)))
    });
    library.add_function("validate", |This(format): This<Value>, text: CelString| -> ResolveResult {
        let (_, check) = FORMATS[unwrap::<Named>(&format)?.0];
        Ok(optional(check(&text).err().map(|why| vec![why].into())))
    });
}

fn of_schemas(name: &str, text: &str) -> Result<(), String> {
    let is_valid = StringFormat::named(name).is_some_and(|format| format.accepts(text));
    if is_valid { Ok(()) } else { Err(format!("must be a valid {name}")) }
}

fn dns1035_label(text: &str) -> Result<(), String> {
    dns_label(text)?;
    if text.starts_with(char::is_alphabetic) { Ok(()) } else { Err("must start with a letter".into()) }
}

/// Kubernetes puts a letter in place of a final dash, and of the byte before it.
fn completed(prefix: &str) -> String {
    let stem = prefix.strip_suffix('-').and_then(|stem| stem.get(..stem.len().checked_sub(1)?));
    stem.map_or_else(|| prefix.to_owned(), |stem| format!("{stem}a"))
}
