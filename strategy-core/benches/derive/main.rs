//! The derive against what a user would write by hand. Exits 1 if a target is missed.

#[allow(dead_code)]
#[path = "../../../examples/src/database.rs"]
mod database;
mod nested;

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

use k8s_openapi::api::apps::v1::Deployment;
use serde_json::json;
use strategy_core::{kube::fingerprint, prelude::*};
use twox_hash::XxHash3_128;

use self::database::{BACKUPS, Database};

#[derive(Strategy)]
#[strategy(remote = Deployment, status(status))]
#[generation(tracks(spec, metadata.annotations))]
struct Named;

#[derive(Strategy)]
#[strategy(remote = Deployment, status(status))]
#[generation(tracks(.., metadata.annotations))]
struct Rest;

fn deployment(last_image: &str) -> Deployment {
    let env: Vec<_> = (0..12).map(|n| json!({"name": format!("SETTING_{n}"), "value": format!("value-{n}")})).collect();
    let container = |name, image| {
        let resources = json!({"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}});
        json!({"name": name, "image": image, "env": env, "ports": [{"containerPort": 8080}], "resources": resources})
    };
    let containers = [
        container("web", "example.com/web:1.0"),
        container("proxy", "example.com/proxy:1.0"),
        container("log", last_image),
    ];
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers}});
    let metadata = json!({"name": "web", "generation": 1, "labels": labels, "annotations": {"team": "shop"}});
    let spec = json!({"replicas": 3, "selector": {"matchLabels": labels}, "template": template});
    serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
}

fn database(size: &str) -> Database {
    let spec = json!({"size": size, "storageClass": "fast", "backupSchedule": "@daily", "description": "Orders"});
    serde_json::from_value(json!({"metadata": {"name": "orders", "generation": 1}, "spec": spec})).unwrap()
}

/// The nanoseconds of one call to each. They take turns, and each keeps its best round, which load disturbs least.
fn race<const N: usize>(runners: [&mut dyn FnMut(); N]) -> [f64; N] {
    race_of(200, runners)
}

fn race_of<const N: usize>(calls: u32, mut runners: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut best = [f64::MAX; N];
    for _ in 0..300 {
        for (runner, best) in runners.iter_mut().zip(&mut best) {
            let start = Instant::now();
            (0..calls).for_each(|_| runner());
            *best = best.min(start.elapsed().as_secs_f64() * 1e9 / f64::from(calls));
        }
    }
    best
}

/// One update by `S`, which must end at `generation`.
fn updater<'a, S: Strategy>(mut new: S::Object, old: &'a S::Object, generation: i64) -> impl FnMut() + use<'a, S> {
    let cx = Context::default().with_gate(BACKUPS, true);
    move || {
        S::prepare_for_update(black_box(&mut new), black_box(old), &cx);
        assert_eq!(S::object_meta(&new).generation, Some(generation));
    }
}

fn by_hand(mut new: Deployment, old: &Deployment) -> impl FnMut() {
    move || {
        let (new, old) = black_box((&mut new, old));
        new.status.clone_from(&old.status);
        let same = new.spec == old.spec && new.metadata.annotations == old.metadata.annotations;
        new.metadata.generation = old.metadata.generation.map(|stored| stored + i64::from(!same));
    }
}

struct Report {
    met: bool,
}

impl Report {
    fn row(&mut self, case: &str, ours: f64, (other, theirs): (&str, f64), most: Option<f64>) {
        let ratio = ours / theirs;
        let met = most.is_none_or(|most| ratio <= most);
        let target = most.map(|most| format!(" (target: at most {most}){}", if met { "" } else { " MISSED" }));
        println!("{case}: {ours:.0} ns, {ratio:.2} times {other} at {theirs:.0} ns{}", target.unwrap_or_default());
        self.met &= met;
    }
}

fn deployments(report: &mut Report) {
    let (old, changed) = (deployment("example.com/log:1.0"), deployment("example.com/log:1.1"));
    let mut scaled = old.clone();
    scaled.spec.get_or_insert_default().replicas = Some(4);
    let mut unchanged = updater::<Named>(old.clone(), &old, 1);
    // The first comparison asks serde for the wire names.
    updater::<Named>(changed.clone(), &old, 2)();
    let allocations = allocation_counter::measure(&mut unchanged).count_total;
    let [full_pass, same, replicas, image, rest_same, rest_image] = race([
        &mut by_hand(old.clone(), &old),
        &mut unchanged,
        &mut updater::<Named>(scaled, &old, 2),
        &mut updater::<Named>(changed.clone(), &old, 2),
        &mut updater::<Rest>(old.clone(), &old, 1),
        &mut updater::<Rest>(changed, &old, 2),
    ]);
    let baseline = ("a full pass of `==`", full_pass);
    report.row("Deployment, nothing changed", same, baseline, Some(1.2));
    println!("Deployment, nothing changed: {allocations} allocations (target: 0)");
    report.met &= allocations == 0;
    report.row("Deployment, replicas changed", replicas, baseline, Some(2.0));
    report.row("Deployment, last image changed", image, baseline, None);
    report.row("Marker with `..`, nothing changed", rest_same, baseline, None);
    report.row("Marker with `..`, last image changed", rest_image, baseline, None);

    let [ours, hashed] = race([&mut || _ = black_box(fingerprint::<Named>(black_box(&old))), &mut || {
        let fields = black_box((&old.spec, &old.metadata.annotations));
        black_box(XxHash3_128::oneshot(&serde_json::to_vec(&fields).unwrap()));
    }]);
    report.row("Fingerprint of the Deployment", ours, ("hashing its JSON", hashed), None);
}

fn databases(report: &mut Report) {
    let (old, changed) = (database("1Gi"), database("2Gi"));
    let copy = old.clone();
    let [same, eq, differs] = race([
        &mut updater::<Database>(old.clone(), &old, 1),
        &mut || {
            let [new, old] = black_box([&copy, &old]).map(|it| {
                let restart = it.metadata.annotations.as_ref().and_then(|all| all.get("example.com/restart"));
                (&it.spec.size, &it.spec.storage_class, &it.spec.backup_schedule, restart)
            });
            assert!(new == old);
        },
        &mut updater::<Database>(changed.clone(), &old, 2),
    ]);
    report.row("Database, nothing changed", same, ("`==`", eq), None);
    report.row("Database, size changed", differs, ("`==`", eq), None);
}

fn main() -> ExitCode {
    let mut report = Report { met: true };
    deployments(&mut report);
    databases(&mut report);
    nested::parts(&mut report);
    nested::long_list(&mut report);
    if report.met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
