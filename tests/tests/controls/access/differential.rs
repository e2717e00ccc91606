//! Gives a user random roles on the fake and on a real kube-apiserver, and compares what each lets them do.
//!
//! `SEQUENCES` sets how many users there are, and `FIRST_SEED` where their seeds start.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use kube::Client;
use serde_json::{Map, Value, json};
use strategy_tests::reference::{Reference, setting};
use strategy_tests::scenario::{Reply, send};

use super::{RBAC, ask, control_plane, done};

const REQUESTS: usize = 120;
const GROUP: &str = "rbac.authorization.k8s.io";
const REVIEWS: &str = "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const VERBS: [&str; 11] =
    ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection", "bind", "escalate", "*"];
const NAMES: [&str; 3] = ["a", "b", "new"];
const PATHS: [&str; 5] = ["/a", "/a/b", "/a/*", "/a*", "*"];
/// Group, plural and kind.
const KINDS: [[&str; 3]; 6] = [
    ["", "configmaps", "ConfigMap"],
    ["", "resourcequotas", "ResourceQuota"],
    ["coordination.k8s.io", "leases", "Lease"],
    [GROUP, "roles", "Role"],
    [GROUP, "rolebindings", "RoleBinding"],
    [GROUP, "clusterroles", "ClusterRole"],
];

/// One user, with two namespaces and the roles in them.
struct World {
    random: Rng,
    id: String,
}

impl World {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn some<T>(&mut self, most: usize, draw: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(1..=most)).map(|_| draw(self)).collect()
    }

    fn namespace(&mut self) -> String {
        format!("{}{}", self.id.clone(), self.pick(&["", "", "", "-b"]))
    }

    fn resource(&mut self, plural: &str) -> String {
        let forms = ["@", "@", "@", "@", "*", "@/status", "*/status", "@/finalizers", "@/*", "*/*", "namespaces"];
        self.pick(&forms).replace('@', plural)
    }

    fn rule(&mut self, cluster_wide: bool, verbs: usize) -> Value {
        let verbs = self.some(verbs, |world| world.pick(&VERBS));
        if cluster_wide && self.random.u8(..6) == 0 {
            return json!({"verbs": verbs, "nonResourceURLs": self.some(2, |world| world.pick(&PATHS))});
        }
        let kinds = self.some(2, |world| world.pick(&KINDS));
        let groups = Vec::from_iter(kinds.iter().map(|[group, ..]| self.pick(&[group, group, group, "*"])));
        let resources = Vec::from_iter(kinds.iter().map(|[_, plural, _]| self.resource(plural)));
        let names = (self.random.u8(..4) == 0).then(|| self.some(2, |world| world.pick(&["a", "b", "new", "", "*"])));
        json!({"verbs": verbs, "apiGroups": groups, "resources": resources, "resourceNames": names})
    }

    fn role_reference(&mut self, cluster_wide: bool) -> Value {
        let name = self.pick(&NAMES);
        if cluster_wide || self.random.bool() {
            json!({"kind": "ClusterRole", "name": format!("{}-{name}", self.id)})
        } else {
            json!({"kind": "Role", "name": name})
        }
    }

    fn subject(&mut self, cluster_wide: bool) -> Value {
        let id = self.id.clone();
        match self.random.u8(..6) {
            0 => json!({"kind": "User", "name": format!("system:serviceaccount:{id}:op")}),
            1 => json!({"kind": "Group", "name": format!("system:serviceaccounts:{}", self.namespace())}),
            2 => json!({"kind": "Group", "name": format!("{id}-cooks")}),
            3 if !cluster_wide => json!({"kind": "ServiceAccount", "name": "op"}),
            _ => json!({"kind": "ServiceAccount", "name": "op", "namespace": self.namespace()}),
        }
    }

    /// What the administrator posts, and where.
    fn objects(&mut self) -> Vec<(String, Value)> {
        let (id, mut objects) = (self.id.clone(), Vec::new());
        for namespace in [id.clone(), format!("{id}-b"), String::new()] {
            let cluster_wide = namespace.is_empty();
            let (prefix, own) = if cluster_wide {
                ("cluster".into(), format!("{id}-"))
            } else {
                (format!("namespaces/{namespace}/"), String::new())
            };
            if !cluster_wide {
                objects.push(("/api/v1/namespaces".into(), json!({"metadata": {"name": namespace}})));
                for [group, plural, _] in &KINDS[..3] {
                    objects.push((format!("{}/{prefix}{plural}", root(group)), json!({"metadata": {"name": "a"}})));
                }
            }
            for name in ["a", "b"] {
                let metadata = json!({"name": format!("{own}{name}")});
                let rules = self.some(5, |world| world.rule(cluster_wide, 5));
                objects.push((format!("{RBAC}/{prefix}roles"), json!({"metadata": metadata, "rules": rules})));
                let subjects = self.some(2, |world| world.subject(cluster_wide));
                let binding =
                    json!({"metadata": metadata, "roleRef": self.role_reference(cluster_wide), "subjects": subjects});
                objects.push((format!("{RBAC}/{prefix}rolebindings"), binding));
            }
        }
        objects
    }

    /// A method with its path, the type of the body, and the body. Writes are dry runs, so the roles stand still.
    fn request(&mut self) -> (String, &'static str, Value) {
        let ([group, plural, kind], namespace) = (self.pick(&KINDS), self.namespace());
        let (cluster_wide, name) = (kind == "ClusterRole", self.pick(&NAMES));
        let name = if cluster_wide { format!("{}-{name}", self.id) } else { name.to_owned() };
        let place = if cluster_wide { String::new() } else { format!("/namespaces/{namespace}") };
        let collection = format!("{}{place}/{plural}", root(group));
        let status = if kind == "ResourceQuota" && self.random.bool() { "/status" } else { "" };
        let path = format!("{collection}/{name}{status}");

        let api_version = format!("{group}/v1").trim_start_matches('/').to_owned();
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
        match kind {
            "RoleBinding" => object["roleRef"] = self.role_reference(false),
            "Role" | "ClusterRole" => object["rules"] = json!([self.rule(cluster_wide, 1)]),
            _ if self.random.bool() => {
                let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": "1", "blockOwnerDeletion": self.random.bool()});
                object["metadata"]["ownerReferences"] = json!([owner]);
            }
            _ => {}
        }
        let (request, content_type) = match self.random.u8(..16) {
            0 => (format!("GET {path}"), ""),
            1 => (format!("GET {collection}"), ""),
            2 => (format!("GET {collection}?fieldSelector=metadata.name%3D{name}"), ""),
            3 => (format!("GET {}/{plural}?limit=1", root(group)), ""),
            4 => (format!("GET /api/v1/namespaces/{namespace}"), ""),
            5 => (format!("GET {}", self.pick(&["/a", "/a/b", "/ab", "/b"])), ""),
            6 => (format!("DELETE {collection}/{name}?dryRun=All"), ""),
            7 => (format!("DELETE {collection}?dryRun=All&fieldSelector=metadata.name%3D{name}"), ""),
            8 | 9 => (format!("POST {collection}?dryRun=All"), "json"),
            10 => (format!("PUT {path}?dryRun=All"), "json"),
            11 | 12 => (format!("PATCH {path}?dryRun=All&fieldManager=op&force=true"), "apply"),
            13 => {
                let metadata =
                    if self.random.bool() { json!({"labels": {"a": "b"}}) } else { json!({"finalizers": ["a.b/c"]}) };
                return (format!("PATCH {path}?dryRun=All"), "merge", json!({"metadata": metadata}));
            }
            _ => {
                let attributes = json!({
                    "verb": self.pick(&VERBS), "group": group, "resource": plural, "name": self.pick(&["", &name]),
                    "subresource": self.pick(&["", "", "status"]), "namespace": self.pick(&["", &namespace]),
                });
                return (REVIEWS.into(), "json", json!({"spec": {"resourceAttributes": attributes}}));
            }
        };
        (request, content_type, object)
    }
}

fn root(group: &str) -> String {
    if group.is_empty() { "/api/v1".into() } else { format!("/apis/{group}/v1") }
}

/// The code, and who decided: the step that refused, or the verdict of a review.
fn decision(reply: &Reply) -> String {
    let message = reply.body["message"].as_str().unwrap_or_default();
    let causes = ["blockOwnerDeletion", "ownerRef on", "attempting to grant", "cannot create", "cannot"];
    let cause = causes.into_iter().find(|cause| reply.code == 403 && message.contains(cause));
    let verdict = reply.body["status"]["allowed"].as_bool().map(|allowed| if allowed { "yes" } else { "no" });
    format!("{} {}", reply.code, cause.or(verdict).unwrap_or_default())
}

/// A real server's authoriser reads a cache for each of the four kinds, which lags but keeps the order of writes.
async fn wait_for_caches(real: &Client, id: &str) {
    for (prefix, kind) in [("namespaces/default/", "Role"), ("cluster", "ClusterRole")] {
        let (user, metadata) = (format!("{id}-{kind}"), json!({"name": id}));
        let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
        done(real, &format!("POST {RBAC}/{prefix}roles"), json!({"metadata": metadata, "rules": rules})).await;
        let binding = json!({"metadata": metadata, "roleRef": {"kind": kind, "name": id}, "subjects": [{"kind": "User", "name": user}]});
        done(real, &format!("POST {RBAC}/{prefix}rolebindings"), binding).await;
        let review = json!({"spec": {"user": user, "resourceAttributes": {"verb": "get", "resource": "pods", "namespace": "default"}}});
        let post = "POST /apis/authorization.k8s.io/v1/subjectaccessreviews";
        while ask(real, post, review.clone()).await.body["status"]["allowed"] == false {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn random_roles_and_requests_get_the_decisions_of_a_real_server() {
    let reference = Reference::start(&["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]);
    let real = reference.client().await;
    let first = setting("FIRST_SEED", 0);
    let (mut seen, mut mismatches) = (BTreeMap::<_, usize>::new(), Vec::new());
    for seed in first..first + setting("SEQUENCES", 60) {
        let fake = control_plane().controllers(false).enforce_owner_references(true).build().client();
        let mut world = World { random: Rng::with_seed(seed), id: format!("seed-{seed}") };
        for (path, object) in world.objects() {
            for client in [&real, &fake] {
                done(client, &format!("POST {path}"), object.clone()).await;
            }
        }
        wait_for_caches(&real, &world.id).await;

        for _ in 0..REQUESTS {
            let (request, content_type, body) = world.request();
            let mut headers = Map::new();
            headers.insert("Impersonate-User".into(), format!("system:serviceaccount:{}:op", world.id).into());
            if world.random.u8(..5) == 0 {
                headers.insert("Impersonate-Group".into(), format!("{}-cooks", world.id).into());
            }
            let sent = |client| {
                send(client, &request, content_type, (!content_type.is_empty()).then(|| body.to_string()), &headers)
            };
            let (real, fake) = tokio::try_join!(sent(&real), sent(&fake)).unwrap();
            *seen.entry(decision(&real)).or_default() += 1;
            if decision(&real) != decision(&fake) {
                mismatches.push(format!(
                    "seed {seed}: {request} {body}\n    real: {:.400}\n    fake: {:.400}",
                    real.body.to_string(),
                    fake.body.to_string()
                ));
            }
        }
    }
    println!("{seen:#?}");
    assert!(mismatches.is_empty(), "{}\n{} decisions differ", mismatches.join("\n"), mismatches.len());
    for needed in
        ["200 ", "201 ", "201 yes", "201 no", "403 cannot", "403 attempting to grant", "403 blockOwnerDeletion"]
    {
        assert!(seen.contains_key(needed), "no request drew {needed:?}");
    }
}
