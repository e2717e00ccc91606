//! Two managers share, fight over and give up fields of one object, with no server.

use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strategy_core::apply::{Error, FieldManager, ManagedObject};
use strategy_core::schema::Schema;

const API_VERSION: &str = "example.com/v1";

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Website", namespaced)]
struct WebsiteSpec {
    image: String,
    #[serde(default = "one")]
    replicas: u32,
    #[schemars(extend("x-kubernetes-list-type" = "set"))]
    hosts: Vec<String>,
}

fn one() -> u32 {
    1
}

struct Cluster {
    schema: Schema,
    live: Option<ManagedObject>,
}

impl Cluster {
    fn apply(&mut self, manager: &str, force: bool, spec: Value) -> Result<(), Error> {
        println!("  {manager} applies {spec}{}", if force { " with force" } else { "" });
        let website = json!({"apiVersion": API_VERSION, "kind": "Website", "metadata": {"name": "shop"}, "spec": spec});
        match FieldManager::new(manager, &self.schema, API_VERSION).force(force).apply(self.live.as_ref(), website) {
            Ok(applied) => self.live = Some(applied),
            Err(Error::Conflicts(conflicts)) => println!("  refused: {conflicts}"),
            Err(other) => return Err(other),
        }
        if let Some(live) = &self.live {
            println!("  the spec is {}", live.object["spec"]);
            live.managed.iter().for_each(|entry| println!("    {:10} owns {}", entry.manager(), entry.fields()));
        }
        Ok(())
    }
}

fn main() -> anyhow::Result<()> {
    let mut cluster = Cluster { schema: Schema::from_crd(&Website::crd(), "v1")?, live: None };

    println!("An applier owns what it sends.");
    cluster.apply(
        "deployer",
        false,
        json!({"image": "shop:1", "replicas": 2, "hosts": ["shop.example", "old.example"]}),
    )?;

    println!("\nAn equal value is shared.");
    cluster.apply("autoscaler", false, json!({"replicas": 2}))?;

    println!("\nAnother value conflicts.");
    cluster.apply("autoscaler", false, json!({"replicas": 5}))?;

    println!("\nAn omitted field stays if someone else owns it (replicas), and goes if nobody does (old.example).");
    cluster.apply("deployer", false, json!({"image": "shop:1", "hosts": ["shop.example"]}))?;

    println!("\nThe only owner changes a field freely.");
    cluster.apply("autoscaler", false, json!({"replicas": 5}))?;

    println!("\nForce takes a field from its owner.");
    cluster.apply("deployer", true, json!({"image": "shop:1", "replicas": 3, "hosts": ["shop.example"]}))?;

    println!("\nA field that its last owner gives up returns to its default.");
    cluster.apply("deployer", false, json!({"image": "shop:1", "hosts": ["shop.example"]}))?;
    Ok(())
}
