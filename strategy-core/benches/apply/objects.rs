//! The objects that both sides write, and their schemas.

use serde_json::{Map, Value, json};

/// A Pod with two containers, as a Deployment's would be once it runs.
pub fn pod() -> Value {
    let container = |name: &str, port: u16| {
        let probe = |path| {
            json!({
                "httpGet": {"path": path, "port": port, "scheme": "HTTP"},
                "failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1,
            })
        };
        let env = ["LOG_LEVEL", "REGION", "DATABASE_HOST", "CACHE_HOST", "WORKERS"];
        json!({
            "name": name,
            "image": format!("registry.example.com/shop/{name}:1.4.2"),
            "imagePullPolicy": "IfNotPresent",
            "args": ["--listen", format!(":{port}"), "--config", "/etc/shop/config.yaml"],
            "env": env.map(|name| json!({"name": name, "value": name.to_lowercase()})),
            "ports": [{"name": "http", "containerPort": port, "protocol": "TCP"}],
            "resources": {"limits": {"cpu": "1", "memory": "512Mi"}, "requests": {"cpu": "100m", "memory": "128Mi"}},
            "livenessProbe": probe("/healthz"),
            "readinessProbe": probe("/readyz"),
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
            "volumeMounts": [
                {"name": "config", "mountPath": "/etc/shop", "readOnly": true},
                {"name": "token", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true},
            ],
        })
    };
    let container_status = |name: &str| {
        json!({
            "name": name, "ready": true, "restartCount": 0, "state": {"running": {"startedAt": TIME}},
            "image": format!("registry.example.com/shop/{name}:1.4.2"),
            "containerID": format!("containerd://{}", "5f".repeat(32)),
        })
    };
    let toleration = |key| json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": "shop-6d4cf56db6-x7k2p",
            "namespace": "default",
            "labels": {"app": "shop", "tier": "web", "pod-template-hash": "6d4cf56db6", "zone": "a"},
            "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
            "ownerReferences": [{
                "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "shop-6d4cf56db6", "controller": true,
                "blockOwnerDeletion": true, "uid": "0a9d2b9e-779e-11e7-b422-42010a8001be",
            }],
        },
        "spec": {
            "containers": [container("web", 8080), container("metrics", 9090)],
            "dnsPolicy": "ClusterFirst",
            "nodeName": "node-1",
            "priority": 0,
            "restartPolicy": "Always",
            "schedulerName": "default-scheduler",
            "securityContext": {"runAsNonRoot": true, "runAsUser": 1000},
            "serviceAccountName": "shop",
            "terminationGracePeriodSeconds": 30,
            "tolerations": (["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"].map(toleration)),
            "volumes": [
                {"name": "config", "configMap": {"name": "shop", "defaultMode": 420}},
                {"name": "token", "secret": {"secretName": "shop-token", "defaultMode": 420}},
            ],
        },
        "status": {
            "conditions": (["Initialized", "Ready", "ContainersReady", "PodScheduled"].map(condition)),
            "containerStatuses": (["web", "metrics"].map(container_status)),
            "hostIP": "10.0.0.4", "podIP": "10.244.1.17", "phase": "Running", "qosClass": "Burstable", "startTime": TIME,
        },
    })
}

/// A Node, most of which is its status.
pub fn node() -> Value {
    let labels = ["arch", "os", "hostname", "instance-type", "region", "zone", "pool", "runtime"];
    let labels: Map<_, _> = labels.iter().map(|name| (format!("kubernetes.io/{name}"), json!(name))).collect();
    let amounts = json!({
        "cpu": "8", "ephemeral-storage": "98868448Ki", "hugepages-1Gi": "0", "hugepages-2Mi": "0",
        "memory": "32880412Ki", "pods": "110",
    });
    let conditions = [
        "FrequentKubeletRestart",
        "FrequentContainerdRestart",
        "KernelDeadlock",
        "ReadonlyFilesystem",
        "NetworkUnavailable",
        "MemoryPressure",
        "DiskPressure",
        "PIDPressure",
        "Ready",
    ];
    let image = |index: u32| {
        let name = format!("registry.example.com/team/image-{index}");
        json!({"names": [format!("{name}@sha256:{}", "c4".repeat(32)), format!("{name}:1.0")], "sizeBytes": index << 20})
    };
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": "node-1",
            "labels": labels,
            "annotations": {"node.alpha.kubernetes.io/ttl": "0", "volumes.kubernetes.io/attach-detach": "true"},
        },
        "spec": {"podCIDR": "10.244.1.0/24", "providerID": "example://region/zone/node-1"},
        "status": {
            "addresses": [{"type": "InternalIP", "address": "10.0.0.4"}, {"type": "Hostname", "address": "node-1"}],
            "allocatable": amounts,
            "capacity": amounts,
            "conditions": conditions.map(condition),
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "images": (1..=30).map(image).collect::<Value>(),
            "nodeInfo": {
                "architecture": "amd64", "bootID": "7f6b1c0e", "containerRuntimeVersion": "containerd://2.1.4",
                "kernelVersion": "6.12.0", "kubeletVersion": "v1.34.3", "machineID": "1d3a9c7b",
                "operatingSystem": "linux", "osImage": "Debian GNU/Linux 13", "systemUUID": "9e2c4a60",
            },
        },
    })
}

const TIME: &str = "2025-01-01T00:00:00Z";

fn condition(name: &str) -> Value {
    json!({
        "type": name, "status": "True", "reason": format!("{name}Observed"), "message": format!("{name} was observed"),
        "lastHeartbeatTime": TIME, "lastTransitionTime": TIME,
    })
}

/// The OpenAPI schema of the fields in `samples`, which are the values of a field called `name`, with the merge rules
/// that Kubernetes gives them.
pub fn schema(name: &str, samples: &[&Value]) -> Value {
    match samples[0] {
        Value::Object(_)
            if ["labels", "annotations", "limits", "requests", "allocatable", "capacity"].contains(&name) =>
        {
            json!({"type": "object", "additionalProperties": {"type": "string"}})
        }
        Value::Object(_) => {
            let property = |key: &String| {
                let values: Vec<_> = samples.iter().filter_map(|sample| sample.get(key)).collect();
                (key.clone(), schema(key, &values))
            };
            let keys = samples.iter().flat_map(|sample| sample.as_object().unwrap().keys());
            let map_type = if name == "ownerReferences" { "atomic" } else { "granular" };
            let properties: Map<_, _> = keys.map(property).collect();
            json!({"type": "object", "properties": properties, "x-kubernetes-map-type": map_type})
        }
        Value::Array(_) => {
            let items: Vec<_> = samples.iter().flat_map(|sample| sample.as_array().unwrap()).collect();
            let keys: &[&str] = match name {
                "containers" | "env" | "volumes" => &["name"],
                "addresses" | "conditions" => &["type"],
                "ownerReferences" => &["uid"],
                "ports" => &["containerPort", "protocol"],
                "volumeMounts" => &["mountPath"],
                _ => &[],
            };
            json!({
                "type": "array",
                "items": schema(name, &items),
                "x-kubernetes-list-type": if keys.is_empty() { "atomic" } else { "map" },
                "x-kubernetes-list-map-keys": keys,
            })
        }
        Value::Number(_) => json!({"type": "number"}),
        Value::Bool(_) => json!({"type": "boolean"}),
        Value::String(_) | Value::Null => json!({"type": "string"}),
    }
}
