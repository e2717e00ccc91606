//! Takes objects through creates and updates, and says what each write did to `metadata.generation`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use strategy_core::manifest::{self, Document};
use strategy_core::{before_create, before_update, prelude::*};
use strategy_examples::cluster::Cluster;
use strategy_examples::database::{BACKUPS, Database};

const NODE_NAME: Gate = Gate::on("EndpointSliceNodeName");
const TERMINATING: Gate = Gate::on("EndpointSliceTerminatingCondition");

#[derive(Strategy)]
#[strategy(remote = EndpointSlice, immutable(address_type))]
#[generation(tracks(.., metadata.labels))]
#[strategy(gate(NODE_NAME, endpoints[..].node_name))]
#[strategy(gate(TERMINATING, endpoints[..].conditions.serving, endpoints[..].conditions.terminating))]
struct EndpointSliceStrategy;

/// Shows what raises the generation of an EndpointSlice, a Database or a Cluster. Without files, it gives a tour.
#[derive(Parser)]
struct Options {
    /// The object as it is stored, in YAML or JSON. One that has no generation yet is created first.
    #[arg(requires = "new")]
    old: Option<PathBuf>,
    /// The update.
    new: Option<PathBuf>,
    /// Gates to switch for the two files, such as Backups=true.
    #[arg(long, value_name = "A=true,B=false", requires = "old")]
    feature_gates: Option<String>,
}

fn main() -> ExitCode {
    let outcome = match Options::parse() {
        Options { old: Some(old), new: Some(new), feature_gates } => {
            compare_files(&old, &new, &feature_gates.unwrap_or_default())
        }
        _ => tour(),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Creates `new`, or replaces `old` with it, and prints what came of that.
fn write<S: Strategy>(
    title: &str,
    mut new: S::Object,
    old: Option<&S::Object>,
    cx: &Context,
) -> Result<S::Object, strategy_core::Error> {
    let warnings = match old {
        Some(old) => before_update::<S>(&mut new, old, cx),
        None => before_create::<S>(&mut new, cx),
    }?;
    let generation = |object| S::object_meta(object).generation.unwrap_or_default();
    match (old.map(generation), generation(&new)) {
        (None, first) => println!("  {title}: generation {first}"),
        (Some(before), after) if before == after => println!("  {title}: generation stays {after}"),
        (Some(before), after) => println!("  {title}: generation {before} -> {after}"),
    }
    for change in old.map(|old| S::changes(&new, old)).unwrap_or_default() {
        println!("      raised by {change}");
    }
    for warning in warnings {
        println!("      {warning}");
    }
    Ok(new)
}

fn tour() -> Result<()> {
    let endpoints = |address, more: Value| {
        let mut endpoint = json!({"addresses": [address]});
        json_patch::merge(&mut endpoint, &more);
        json!({"endpoints": [endpoint]})
    };
    let gated = json!({"nodeName": "node-1", "conditions": {"serving": true}});
    let off = Context::default().with_gate(NODE_NAME, false).with_gate(TERMINATING, false);
    let usual = Context::default();
    show::<EndpointSliceStrategy>(
        "EndpointSlice",
        json!({"metadata": {"name": "web"}, "addressType": "IPv4", "endpoints": [{"addresses": ["10.0.0.1"]}]}),
        &[
            ("change an address", endpoints("10.0.0.2", json!({})), &usual),
            ("add a label", json!({"metadata": {"labels": {"tier": "front"}}}), &usual),
            ("add an annotation", json!({"metadata": {"annotations": {"note": "hello"}}}), &usual),
            ("send an empty list of ports", json!({"ports": []}), &usual),
            ("set gated fields, gates off", endpoints("10.0.0.2", gated.clone()), &off),
            ("set gated fields, gates on", endpoints("10.0.0.2", gated), &usual),
            ("change the address type", json!({"addressType": "IPv6"}), &usual),
        ],
    )?;
    println!();
    let backups = json!({"spec": {"backupSchedule": "@daily"}});
    show::<Database>(
        "Database",
        json!({"metadata": {"name": "orders"}, "spec": {"size": "1Gi", "storageClass": "fast"}}),
        &[
            ("write 1Gi as 1024Mi", json!({"spec": {"size": "1024Mi"}}), &usual),
            ("change the description", json!({"spec": {"description": "Orders"}}), &usual),
            ("grow", json!({"spec": {"size": "2Gi"}}), &usual),
            ("ask for a restart", json!({"metadata": {"annotations": {"example.com/restart": "1"}}}), &usual),
            ("schedule backups, gate off", backups.clone(), &usual),
            ("schedule backups, gate on", backups, &Context::default().with_gate(BACKUPS, true)),
            ("change the storage class", json!({"spec": {"storageClass": "slow"}}), &usual),
        ],
    )?;
    println!();
    tour_of_parts()
}

fn tour_of_parts() -> Result<()> {
    let disk = |name, class, size| json!({"name": name, "class": class, "size": size});
    let (data, logs, grown) = (disk("data", "ssd", "10Gi"), disk("logs", "hdd", "1Gi"), disk("data", "ssd", "20Gi"));
    let noted = json!({"name": "logs", "class": "hdd", "size": "1Gi", "note": "Kept for a week"});
    let (spec, usual) = (|spec| json!({"spec": spec}), Context::default());
    let disks = |disks: &[&Value]| spec(json!({"disks": disks}));
    show::<Cluster>(
        "Cluster",
        json!({
            "metadata": {"name": "orders"},
            "spec": {"image": "db:1", "disks": [data], "minReplicas": 1, "maxReplicas": 3},
        }),
        &[
            ("add a disk", disks(&[&data, &logs]), &usual),
            ("reorder the disks, and write a note", disks(&[&noted, &data]), &usual),
            ("grow a disk", disks(&[&noted, &grown]), &usual),
            ("shrink it", disks(&[&noted, &data]), &usual),
            ("change a disk's class", disks(&[&disk("logs", "ssd", "1Gi"), &grown]), &usual),
            ("ask for more replicas than the most", spec(json!({"minReplicas": 5})), &usual),
            ("back up to two places", spec(json!({"backup": {"bucket": "b", "volume": "v"}})), &usual),
            ("restore", spec(json!({"restoreFrom": "monday"})), &usual),
            ("restore again", spec(json!({"restoreFrom": "tuesday"})), &usual),
        ],
    )
}

/// Creates an object, and then merges each patch into it.
fn show<S>(kind: &str, first: Value, updates: &[(&str, Value, &Context)]) -> Result<()>
where
    S: Tracked<Object: Serialize + DeserializeOwned>,
{
    let first = serde_json::from_value(first)?;
    println!("{kind}, which tracks {}", S::raised_by(&first));
    let mut stored = write::<S>("create", first, None, &Context::default())?;
    for (title, patch, cx) in updates {
        let mut sent = serde_json::to_value(&stored)?;
        json_patch::merge(&mut sent, patch);
        match write::<S>(title, serde_json::from_value(sent)?, Some(&stored), cx) {
            Ok(written) => stored = written,
            Err(error) => println!("  {title}: refused\n      {error}"),
        }
    }
    Ok(())
}

fn compare_files(old: &Path, new: &Path, gates: &str) -> Result<()> {
    let (old, new) = (only_object(old)?, only_object(new)?);
    let cx = Context::default().with_gates(gates, &[EndpointSliceStrategy::GATES, Database::GATES].concat())?;
    let type_of = |document: &Document| {
        ["apiVersion", "kind"].map(|field| document.value()[field].as_str().unwrap_or_default()).join(" ")
    };
    let kind = type_of(&old);
    let compare = match kind.as_str() {
        "discovery.k8s.io/v1 EndpointSlice" => compare::<EndpointSliceStrategy>,
        "example.com/v1 Database" => compare::<Database>,
        "example.com/v1 Cluster" => compare::<Cluster>,
        _ => bail!(old.error(format!(
            "expected discovery.k8s.io/v1 EndpointSlice or example.com/v1 Database or Cluster, found {kind}"
        ))),
    };
    if type_of(&new) != kind {
        bail!(new.error(format!("expected {kind} as in the old file, found {}", type_of(&new))));
    }
    compare(&kind, &old, &new, &cx)
}

fn only_object(file: &Path) -> Result<Document> {
    let mut documents = manifest::read(file)?.into_iter();
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(only),
        (_, Some(second)) => bail!(second.error("a second object starts here; keep one in each file")),
        (None, _) => bail!("{}: the file holds no object", file.display()),
    }
}

fn compare<S: Tracked<Object: DeserializeOwned>>(
    kind: &str,
    old: &Document,
    new: &Document,
    cx: &Context,
) -> Result<()> {
    let (mut stored, sent) = (typed::<S::Object>(old)?, typed::<S::Object>(new)?);
    println!("{kind}, which tracks {}", S::raised_by(&sent));
    if let Some(generation) = S::object_meta(&stored).generation {
        println!("  stored: generation {generation}");
    } else {
        stored = write::<S>("create", stored, None, cx).map_err(|error| old.error(error))?;
        // The new file may come from a cluster, which chose these when it created the object.
        let (created, later) = (S::object_meta_mut(&mut stored), S::object_meta(&sent).clone());
        created.uid = later.uid;
        created.namespace = created.namespace.take().or(later.namespace);
    }
    write::<S>("update", sent, Some(&stored), cx).map_err(|error| new.error(error))?;
    Ok(())
}

fn typed<T: DeserializeOwned>(document: &Document) -> Result<T> {
    let object = document.deserialize()?;
    serde_ignored::deserialize::<_, _, T>(document.value(), |path| {
        let path = path.to_string().replace(".?", "");
        if !matches!(&*path, "apiVersion" | "kind") {
            eprintln!("warning: {}", document.error(format!("the unknown field {path} is left out")));
        }
    })?;
    Ok(object)
}
