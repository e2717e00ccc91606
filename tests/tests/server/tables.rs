//! What `kubectl get` prints, against a real server.

use kube::Client;
use serde_json::{Value, json};
use strategy_core::fake::FakeCluster;
use strategy_core::manifest;
use strategy_tests::reference::Reference;
use strategy_tests::scenario;

/// Each is a collection, and an object for it.
const OBJECTS: &str = r#"
apiVersion: v1
kind: Samples
pod: &pod
  metadata: {labels: {app: web, tier: a}}
  spec: {containers: [{name: web, image: "web:1"}, {name: log, image: "log:1"}]}
selector: &selector
  matchLabels: {tier: a}
  matchExpressions: [{key: app, operator: In, values: [web, db]}, {key: x, operator: DoesNotExist}]
workload: &workload {spec: {selector: *selector, template: *pod}}
job: &job {spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: "job:1"}]}}}}
objects:
  api/v1/namespaces: {}
  api/v1/nodes:
    metadata: {labels: {node-role.kubernetes.io/worker: ""}}
    spec: {unschedulable: true}
    status: {conditions: [{type: Ready, status: "True"}], addresses: [{type: InternalIP, address: 192.0.2.1}]}
  api/v1/persistentvolumes:
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteMany, ReadWriteOnce]
      hostPath: {path: /data}
      persistentVolumeReclaimPolicy: Retain
      claimRef: {namespace: shop, name: data}
  api/v1/@/configmaps: {data: {a: b}}
  api/v1/@/endpoints:
    subsets: [{addresses: [{ip: 192.0.2.1}, {ip: 192.0.2.2}], ports: [{name: a, port: 80}, {name: b, port: 81}]}]
  api/v1/@/events:
    {involvedObject: {kind: Pod, namespace: default, name: web}, reason: Up, message: up, source: {component: a, host: b}}
  api/v1/@/persistentvolumeclaims: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  api/v1/@/pods: *pod
  api/v1/@/replicationcontrollers: {spec: {selector: {app: web}, template: *pod}}
  api/v1/@/secrets: {stringData: {a: b}}
  api/v1/@/serviceaccounts: {}
  api/v1/@/services: {spec: {clusterIP: None, selector: {app: web}, ports: [{port: 80}]}}
  apis/apps/v1/@/daemonsets: *workload
  apis/apps/v1/@/deployments: *workload
  apis/apps/v1/@/replicasets: *workload
  apis/apps/v1/@/statefulsets: *workload
  apis/batch/v1/@/cronjobs: {spec: {schedule: "@daily", jobTemplate: *job}}
  apis/coordination.k8s.io/v1/@/leases: {}
  apis/discovery.k8s.io/v1/@/endpointslices:
    {addressType: IPv4, endpoints: [{addresses: [192.0.2.1, 192.0.2.2, 192.0.2.3, 192.0.2.4]}]}
  apis/networking.k8s.io/v1/@/ingresses: {spec: {rules: [{host: a.example}, {host: b.example}], tls: [{secretName: a}]}}
  apis/networking.k8s.io/v1/@/networkpolicies: {spec: {podSelector: *selector}}
  apis/policy/v1/@/poddisruptionbudgets: {spec: {minAvailable: 1}}
"#;

/// The name of each column with its cell, but for the age.
async fn row(client: &Client, collection: &str, object: &Value) -> Vec<(Value, Value)> {
    let mut object = object.clone();
    object["metadata"]["name"] = "in-a-table".into();
    let request = format!("POST /{}?dryRun=All", collection.replace('@', "namespaces/default"));
    let headers = json!({"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"});
    let reply = scenario::send(client, &request, "json", Some(object.to_string()), headers.as_object().unwrap()).await;
    let table = reply.unwrap().body;
    let columns = table["columnDefinitions"].as_array().unwrap_or_else(|| panic!("{collection}: {table}"));
    let cell = |(column, cell): (&Value, &Value)| {
        (json!([column["name"], column["priority"]]), if column["name"] == "Age" { Value::Null } else { cell.clone() })
    };
    columns.iter().zip(table["rows"][0]["cells"].as_array().unwrap()).map(cell).collect()
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn rows_are_a_real_servers_but_for_some_wide_columns() {
    let reference = Reference::shared();
    let (real, fake) = (reference.client().await, FakeCluster::new().client());
    let mut differences = Vec::new();
    for (collection, object) in manifest::parse(OBJECTS).unwrap()[0].value()["objects"].as_object().unwrap() {
        let (ours, mut theirs) = (row(&fake, collection, object).await, row(&real, collection, object).await);
        theirs.retain(|(column, _)| column[1] == 0 || ours.iter().any(|(shown, _)| shown == column));
        if ours != theirs {
            differences.push(format!("{collection}:\n  ours {}\n  real {}", json!(ours), json!(theirs)));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
