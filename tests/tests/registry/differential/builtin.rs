//! The built-in kinds that controllers write most.

use serde_json::{Value, json};

use super::draw::Draw;
use super::sequence::Subject;

const PLAIN: Subject = Subject {
    kind: "ConfigMap",
    plural: "configmaps",
    api_versions: &["v1"],
    crd: None,
    payload: config_map,
    status: None,
    scale: false,
};

pub const SUBJECTS: [Subject; 4] = [
    PLAIN,
    Subject {
        kind: "Deployment",
        plural: "deployments",
        api_versions: &["apps/v1"],
        payload: deployment,
        status: Some(deployment_status),
        scale: true,
        ..PLAIN
    },
    Subject { kind: "Service", plural: "services", payload: service, status: Some(service_status), ..PLAIN },
    Subject {
        kind: "EndpointSlice",
        plural: "endpointslices",
        api_versions: &["discovery.k8s.io/v1"],
        payload: endpoint_slice,
        ..PLAIN
    },
];

fn config_map(draw: &mut Draw) -> Value {
    let data = json!({"data": draw.string_map(&["a", "b", "c"])});
    let rare = json!({"binaryData": {draw.pick(&["c", "d", "d"]): "AQI="}, "immutable": draw.percent(40)});
    let map = draw.fields(json!({}), 85, data);
    draw.fields(map, 12, rare)
}

fn container(draw: &mut Draw, name: &str) -> Value {
    let variable = |draw: &mut Draw, name: &str| json!({"name": name, "value": draw.pick(&["x", "y"])});
    let port = |draw: &mut Draw, port: &str| {
        draw.fields(json!({"containerPort": port.parse::<u16>().unwrap()}), 30, json!({"protocol": "UDP"}))
    };
    let memory = if draw.applying { draw.pick(&["1Gi", "2Gi"]) } else { draw.pick(&["1Gi", "1024Mi", "2Gi"]) };
    let optional = json!({
        "args": draw.some(&["a", "b"]),
        "env": draw.list(&["A", "B", "C"], variable),
        "ports": draw.list(&["80", "53"], port),
        "resources": {"limits": {"memory": memory}},
        "imagePullPolicy": draw.pick(&["Always", "IfNotPresent"]),
    });
    let required = json!({"name": name, "image": draw.pick(&["web:1", "web:2", "web"])});
    draw.fields(required, 25, optional)
}

fn deployment(draw: &mut Draw) -> Value {
    let labels = json!({"app": if draw.percent(96) { "web" } else { "other" }});
    let required = json!({"containers": draw.list(&["web", "proxy"], container)});
    let optional =
        json!({"nodeSelector": draw.string_map(&["a", "b"]), "terminationGracePeriodSeconds": draw.pick(&[0, 30])});
    let template = json!({"metadata": {"labels": labels}, "spec": draw.fields(required, 20, optional)});
    let optional = json!({
        "replicas": draw.below(3),
        "minReadySeconds": draw.pick(&[1, 5]),
        "revisionHistoryLimit": draw.pick(&[2, 10]),
        "strategy": draw.one(json!([{"type": "Recreate"}, {"type": "RollingUpdate"}, {"rollingUpdate": {"maxSurge": 1}}])),
    });
    let spec = draw.fields(json!({}), 92, json!({"selector": {"matchLabels": labels}, "template": template}));
    json!({"spec": draw.fields(spec, 25, optional)})
}

fn deployment_status(draw: &mut Draw) -> Value {
    let condition = |draw: &mut Draw, name: &str| json!({"type": name, "status": draw.pick(&["True", "False"])});
    let optional = json!({
        "replicas": 1 + draw.below(2),
        "readyReplicas": 1,
        "observedGeneration": 1 + draw.below(2),
        "conditions": draw.list(&["Available", "Progressing"], condition),
    });
    draw.fields(json!({}), 55, optional)
}

fn service(draw: &mut Draw) -> Value {
    let port = |draw: &mut Draw, port: &str| {
        let optional = json!({"targetPort": draw.one(json!([8080, "web"])), "protocol": "TCP"});
        draw.fields(json!({"name": format!("p{port}"), "port": port.parse::<u16>().unwrap()}), 35, optional)
    };
    let ports = json!({"ports": draw.list(&["80", "443"], port)});
    let optional = json!({
        "selector": draw.string_map(&["app", "tier"]),
        "sessionAffinity": draw.pick(&["None", "ClientIP"]),
        "publishNotReadyAddresses": true,
        "type": "ClusterIP",
    });
    let mut spec = draw.fields(json!({}), 92, ports);
    spec = draw.fields(spec, 25, optional);
    match draw.below(12) {
        0 => spec["clusterIP"] = "None".into(),
        1 => (spec["type"], spec["externalName"]) = ("ExternalName".into(), "db.example.com".into()),
        _ => {}
    }
    json!({"spec": spec})
}

fn service_status(draw: &mut Draw) -> Value {
    let condition = |draw: &mut Draw, name: &str| {
        let status = draw.pick(&["True", "False"]);
        json!({"type": name, "status": status, "reason": "Because", "message": "", "lastTransitionTime": "2001-01-01T00:00:00Z"})
    };
    json!({"conditions": draw.list(&["Ready", "Synced"], condition)})
}

fn endpoint_slice(draw: &mut Draw) -> Value {
    let endpoint = |draw: &mut Draw, address: &str| {
        let conditions = json!({"ready": draw.percent(50), "serving": true, "terminating": false});
        let optional =
            json!({"conditions": draw.fields(json!({}), 60, conditions), "nodeName": draw.pick(&["n1", "n2"])});
        let address = if draw.percent(97) { address } else { "nowhere" };
        draw.fields(json!({"addresses": [address]}), 50, optional)
    };
    let port = |draw: &mut Draw, name: &str| json!({"name": name, "port": draw.pick(&[80, 81]), "protocol": "TCP"});
    let optional = json!({"endpoints": draw.list(&["192.0.2.1", "192.0.2.2"], endpoint), "ports": draw.list(&["web", "dns"], port)});
    let required = json!({"addressType": if draw.percent(95) { "IPv4" } else { "IPv6" }});
    draw.fields(required, 65, optional)
}
