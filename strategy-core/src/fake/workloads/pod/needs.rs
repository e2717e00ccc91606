//! What a Pod cannot start without, in the kubelet's words.

use serde_json::Value;

use crate::fake::workloads::Kind;
use crate::fake::workloads::object::Object;
use crate::fake::workloads::pass::Pass;
use crate::fake::workloads::storage::{claim_name, is_bound};
use crate::json::{items, text};

/// A ConfigMap or a Secret that a Pod refers to.
struct ConfigSource<'a> {
    kind: Kind,
    reference: &'a Value,
}

enum Lack<'a> {
    Object(String),
    Key(&'a str),
}

impl<'a> ConfigSource<'a> {
    /// `fields` are the names that a reference to a ConfigMap, and one to a Secret, have in `holder`.
    fn within(holder: &'a Value, fields: [&str; 2]) -> Option<Self> {
        let mut sources = [Kind::ConfigMap, Kind::Secret].into_iter().zip(fields.map(|field| &holder[field]));
        let (kind, reference) = sources.find(|(_, reference)| reference.is_object())?;
        (reference["optional"] != true).then_some(Self { kind, reference })
    }

    fn name(&self) -> &'a str {
        self.reference["secretName"].as_str().unwrap_or(text(&self.reference["name"]))
    }

    fn lack(&self, pass: &Pass<'_>, pod: &Object) -> Option<Lack<'a>> {
        let Some(object) = pass.get(self.kind, pod.namespace(), self.name()) else {
            let noun = self.kind.collection().trim_end_matches('s');
            return Some(Lack::Object(format!("{noun} {:?} not found", self.name())));
        };
        let users = [self.reference].into_iter().chain(items(&self.reference["items"]));
        let mut keys = users.filter_map(|user| user["key"].as_str());
        keys.find(|key| object["data"][key].is_null() && object["binaryData"][key].is_null()).map(Lack::Key)
    }
}

/// Why one of the Pod's volumes cannot be mounted.
pub(super) fn of_volumes(pass: &Pass<'_>, pod: &Object) -> Option<String> {
    items(&pod["spec"]["volumes"]).iter().find_map(|volume| {
        let unbound = claim_name(pod, volume)
            .filter(|name| !pass.get(Kind::Claim, pod.namespace(), name).is_some_and(|claim| is_bound(&claim)));
        if let Some(name) = unbound {
            return Some(format!("Unable to attach or mount volumes: PVC {}/{name} is not bound", pod.namespace()));
        }
        let holders = [volume].into_iter().chain(items(&volume["projected"]["sources"]));
        let why = holders.filter_map(|it| ConfigSource::within(it, ["configMap", "secret"])).find_map(|source| {
            Some(match source.lack(pass, pod)? {
                Lack::Object(why) => why,
                Lack::Key(key) if source.kind == Kind::Secret => format!("references non-existent secret key: {key}"),
                Lack::Key(key) => format!("configmap references non-existent config key: {key}"),
            })
        })?;
        Some(format!("MountVolume.SetUp failed for volume {} : {why}", volume["name"]))
    })
}

/// Why the container's environment cannot be made.
pub(super) fn of_environment(pass: &Pass<'_>, pod: &Object, container: &Value) -> Option<String> {
    let whole = items(&container["envFrom"]).iter().map(|it| ConfigSource::within(it, ["configMapRef", "secretRef"]));
    let single = |variable| ConfigSource::within(variable, ["configMapKeyRef", "secretKeyRef"]);
    whole.chain(items(&container["env"]).iter().map(|it| single(&it["valueFrom"]))).flatten().find_map(|source| {
        let kind = if source.kind == Kind::Secret { "Secret" } else { "ConfigMap" };
        Some(match source.lack(pass, pod)? {
            Lack::Object(why) => why,
            Lack::Key(key) => format!("couldn't find key {key} in {kind} {}/{}", pod.namespace(), source.name()),
        })
    })
}
