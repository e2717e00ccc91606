//! The real kubectl against the `fake-cluster` example.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use kube::CustomResourceExt;
use serde_json::json;
use strategy_examples::database::Database;
use strategy_tests::reference::Process;

use crate::support::{database, with_kubectl};

const WEB: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: 'web:1'}
";

const LIST: &str = "
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, ports: [{port: 80}]}}
";

/// Compares a table without its last column, the age.
#[track_caller]
fn assert_table(table: &str, rows: &[&str]) {
    assert_eq!(table.lines().map(|line| line.rsplit_once(' ').unwrap().0).collect::<Vec<_>>(), rows);
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_changes_a_deployment() {
    with_kubectl(&[], |kubectl| {
        let field = |path: &str| kubectl.run(&format!("get deploy web -o jsonpath={{{path}}}"));
        let images = || field(".spec.template.spec.containers[*].image");
        assert_eq!(kubectl.feed("apply -f -", WEB), "deployment.apps/web created");
        assert_eq!(kubectl.feed("apply -f -", WEB), "deployment.apps/web unchanged");
        assert_table(&kubectl.run("get deploy"), &["NAME READY UP-TO-DATE AVAILABLE", "web 0/1 0 0"]);

        // A container that the manifest never had survives a client-side apply only if lists merge by key.
        kubectl.run(
            r#"patch deploy web -p {"spec":{"template":{"spec":{"containers":[{"name":"log","image":"log:1"}]}}}}"#,
        );
        let second = WEB.replace("web:1", "web:2");
        let (code, difference, _) = kubectl.attempt("diff -f -", &second);
        assert!(code == Some(1) && difference.contains("+ - image: web:2"), "{difference}");
        assert_eq!(images(), "log:1 web:1");
        kubectl.feed("apply -f -", &second);
        assert_eq!(images(), "log:1 web:2");
        assert_eq!(kubectl.feed("diff -f -", &second), "");

        kubectl.run("set image deploy/web web=web:3");
        let (_, _, conflict) = kubectl.attempt("apply --server-side -f -", &second);
        assert!(conflict.contains(r#"conflict with "kubectl-set""#), "{conflict}");
        kubectl.feed("apply --server-side --force-conflicts -f -", &second);
        assert_eq!(images(), "log:1 web:2");

        kubectl.run("scale deploy web --replicas=3");
        kubectl.run("scale deploy web --current-replicas=3 --replicas=4");
        kubectl.run("label deploy web tier=front");
        kubectl.run("annotate deploy web note=hello");
        kubectl.run(r#"patch deploy web --type=json -p [{"op":"add","path":"/spec/paused","value":true}]"#);
        assert_eq!([".spec.replicas", ".metadata.annotations.note", ".spec.paused"].map(field), ["4", "hello", "true"]);
        assert_eq!(
            kubectl.run("get deploy -l tier=front --field-selector metadata.name=web -o name"),
            "deployment.apps/web"
        );
        assert_eq!(kubectl.run("get deploy -l tier=back -o name"), "");

        let available = r#"{"status":{"conditions":[{"type":"Available","status":"True"}]}}"#;
        let mut waiting =
            kubectl.command("wait deploy/web --for=condition=Available").stdout(Stdio::null()).spawn().unwrap();
        kubectl.run(&format!("patch deploy web --subresource=status --type=merge -p {available}"));
        assert!(waiting.wait().unwrap().success());
        assert!(kubectl.run("describe deploy web").contains("Image: web:2"));
        assert!(kubectl.run("delete deploy web").starts_with(r#"deployment.apps "web" deleted"#));
        kubectl.run("wait deploy/web --for=delete");
    });
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_creates_lists_and_watches() {
    with_kubectl(&[], |kubectl| {
        assert!(kubectl.run("version").contains("Server Version: v1.34."));
        assert!(kubectl.run("api-resources").contains("deployments deploy apps/v1 true Deployment"));
        assert_eq!(kubectl.feed("create -f -", LIST), "configmap/settings created\nservice/web created");
        assert_table(
            &kubectl.run("get all"),
            &["NAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S)", "service/web ClusterIP None <none> 80/TCP"],
        );
        let (_, _, refusal) = kubectl.attempt("create -f -", &WEB.replace("selector:", "replica: 2\n  selector:"));
        assert!(refusal.contains(r#"unknown field "spec.replica""#), "{refusal}");
        assert!(kubectl.run("explain deploy.spec.replicas").contains("FIELD: replicas <integer>"));

        let (output, writer) = std::io::pipe().unwrap();
        let _watch = Process::spawn(kubectl.command("get cm -w --no-headers --request-timeout=60s").stdout(writer));
        let mut rows = BufReader::new(output).lines().map(Result::unwrap);
        let mut data_of_next_row = || rows.next().unwrap().split_whitespace().nth(1).unwrap().to_owned();
        assert_eq!(data_of_next_row(), "1");
        kubectl.run(r#"patch cm settings -p {"data":{"c":"d"}}"#);
        assert_eq!(data_of_next_row(), "2");
    });
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_handles_a_custom_resource() {
    with_kubectl(&[], |kubectl| {
        let mut crd = json!(Database::crd());
        crd["spec"]["versions"][0]["additionalPrinterColumns"] =
            json!([{"name": "Size", "type": "string", "jsonPath": ".spec.size"}]);
        kubectl.feed("apply -f -", &crd.to_string());
        kubectl.run("wait crd/databases.example.com --for=condition=Established");
        let orders = database("orders").to_string();
        kubectl.feed("apply -f -", &orders);
        kubectl.feed("apply -f -", &orders.replace("1Gi", "2Gi"));
        kubectl.feed("apply --server-side -f -", &orders.replace("1Gi", "3Gi"));
        assert_eq!(kubectl.run("get databases -A"), "NAMESPACE NAME SIZE\ndefault orders 3Gi");
        assert!(kubectl.run("explain database.spec").contains("storageClass <string> -required-"));
        kubectl.feed("delete -f -", &orders);
        kubectl.run("delete crd databases.example.com");
        assert_eq!(kubectl.run("get crd -o name"), "");
    });
}
