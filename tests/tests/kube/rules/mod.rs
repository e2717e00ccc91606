//! The keys and CEL rules in a CRD.

mod changes;
mod differential;
mod errors;
mod gadget;
mod kubernetes_types;
mod releases;
mod vault;

use std::process::Command;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::json;
use strategy_examples::operator;
use strategy_tests::reference::{example, kubectl};

use crate::cluster::Cluster;

#[tokio::test]
#[ignore = "needs kube-apiserver and kubectl"]
async fn kubectl_takes_what_the_crd_example_prints() {
    let printed = Command::new(example("crd")).output().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, printed.stdout).unwrap();

    let cluster = Cluster::real().await;
    let mut kubectl = kubectl(cluster.reference.as_ref().unwrap().kubeconfig());
    // Another test may have created it already.
    kubectl.args(["apply", "--server-side", "--force-conflicts", "--dry-run=server", "--output=json", "--filename"]);
    let output = kubectl.arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let accepted: CustomResourceDefinition = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(json!(accepted.spec.versions), json!(operator::crd().unwrap().spec.versions));
}
