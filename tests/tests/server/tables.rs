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
  api/v1/@/podtemplates: {template: *pod}
  api/v1/@/limitranges: {}
  api/v1/@/resourcequotas: {spec: {hard: {pods: 1}}}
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
  apis/apps/v1/@/controllerrevisions:
    metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: a, uid: a, controller: true}]}
    revision: 2
    data: {a: b}
  apis/autoscaling/v1/@/horizontalpodautoscalers:
    {spec: {scaleTargetRef: &web {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 3}}
  apis/autoscaling/v2/@/horizontalpodautoscalers:
    spec:
      scaleTargetRef: *web
      maxReplicas: 3
      metrics:
      - {type: Resource, resource: {name: memory, target: &average {type: AverageValue, averageValue: 1Gi}}}
      - {type: External, external: {metric: {name: a}, target: *average}}
      - {type: Pods, pods: {metric: {name: a}, target: *average}}
  apis/batch/v1/@/jobs:
    spec:
      parallelism: 2
      manualSelector: true
      selector: {matchLabels: {a: b}}
      template: {metadata: {labels: {a: b}}, spec: {restartPolicy: Never, containers: [{name: job, image: "job:1"}]}}
  apis/events.k8s.io/v1/@/events:
    regarding: {kind: Pod, namespace: default, fieldPath: spec}
    eventTime: "2001-01-01T00:00:00.000000Z"
    series: {count: 3, lastObservedTime: "2002-01-01T00:00:00.000000Z"}
    type: Normal
    reason: Up
    action: Start
    reportingController: a.example/b
    reportingInstance: c
  apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations: {}
  apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies:
    spec:
      paramKind: {apiVersion: v1, kind: ConfigMap}
      validations: [{expression: "true"}]
      matchConstraints: {resourceRules: [{apiGroups: [a], apiVersions: [v1], resources: [b], operations: [CREATE]}]}
  apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings:
    {spec: {policyName: a, validationActions: [Deny], paramRef: {name: b, parameterNotFoundAction: Deny}}}
  apis/flowcontrol.apiserver.k8s.io/v1/flowschemas: {spec: {priorityLevelConfiguration: {name: a}}}
  apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations:
    {spec: {type: Limited, limited: {limitResponse: {type: Queue, queuing: {queues: 16}}}}}
  apis/networking.k8s.io/v1/ingressclasses:
    metadata: {annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
    spec: {controller: a.example/b, parameters: {apiGroup: a.example, kind: Settings, name: c}}
  apis/networking.k8s.io/v1/ipaddresses:
    {metadata: {name: 192.0.2.1}, spec: {parentRef: {group: a.example, resource: b, namespace: c, name: d}}}
  apis/networking.k8s.io/v1/servicecidrs: {spec: {cidrs: [192.0.2.0/24, "2001:db8::/112"]}}
  apis/node.k8s.io/v1/runtimeclasses: {handler: a}
  apis/rbac.authorization.k8s.io/v1/@/roles: {}
  apis/rbac.authorization.k8s.io/v1/@/rolebindings:
    roleRef: {kind: Role, name: a}
    subjects: [{kind: User, name: a}, {kind: User, name: b}, {kind: ServiceAccount, namespace: c, name: d}]
  apis/resource.k8s.io/v1/deviceclasses: {}
  apis/resource.k8s.io/v1/@/resourceclaims: {}
  apis/resource.k8s.io/v1/resourceslices: {spec: {driver: a.example, nodeName: b, pool: {name: c, resourceSliceCount: 1}}}
  apis/scheduling.k8s.io/v1/priorityclasses: {value: 7}
  apis/storage.k8s.io/v1/csidrivers: {spec: {tokenRequests: [{audience: a}]}}
  apis/storage.k8s.io/v1/csinodes: {spec: {drivers: [{name: a, nodeID: b}]}}
  apis/storage.k8s.io/v1/@/csistoragecapacities: {storageClassName: a}
  apis/storage.k8s.io/v1/storageclasses:
    {metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: a.example/b}
  apis/storage.k8s.io/v1/volumeattachments: {spec: {attacher: a, nodeName: b, source: {persistentVolumeName: c}}}
  apis/storage.k8s.io/v1/volumeattributesclasses: {driverName: a, parameters: {b: c}}
"#;

/// The name of each column with its cell, but for the time of creation.
async fn row(client: &Client, collection: &str, object: &Value) -> Vec<(Value, Value)> {
    let mut object = object.clone();
    if object["metadata"]["name"].is_null() {
        object["metadata"]["name"] = "in-a-table".into();
    }
    let request = format!("POST /{}?dryRun=All", collection.replace('@', "namespaces/default"));
    let headers = json!({"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"});
    let reply = scenario::send(client, &request, "json", Some(object.to_string()), headers.as_object().unwrap()).await;
    let table = reply.unwrap().body;
    let columns = table["columnDefinitions"].as_array().unwrap_or_else(|| panic!("{collection}: {table}"));
    let cell = |(column, cell): (&Value, &Value)| {
        let is_time = column["name"] == "Age" || column["name"] == "Created At";
        (json!([column["name"], column["type"], column["priority"]]), if is_time { Value::Null } else { cell.clone() })
    };
    columns.iter().zip(table["rows"][0]["cells"].as_array().unwrap()).map(cell).collect()
}

#[tokio::test]
#[ignore = "needs kube-apiserver"]
async fn rows_are_a_real_servers() {
    let reference = Reference::shared();
    let (real, fake) = (reference.client().await, FakeCluster::new().client());
    let mut differences = Vec::new();
    for (collection, object) in manifest::parse(OBJECTS).unwrap()[0].value()["objects"].as_object().unwrap() {
        let (ours, theirs) = (row(&fake, collection, object).await, row(&real, collection, object).await);
        if ours != theirs {
            differences.push(format!("{collection}:\n  ours {}\n  real {}", json!(ours), json!(theirs)));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
