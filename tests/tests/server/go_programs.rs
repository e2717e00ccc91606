//! helm, kubectl's typed commands and Kubernetes' own controllers, against `fake-cluster --control-plane`.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use strategy_tests::reference::{Process, program};

use crate::support::{Kubectl, with_kubectl};

/// Returns whether it succeeded, and all that it printed. Its own files go beside the kubeconfig.
pub fn helm(kubeconfig: &Path, arguments: &str) -> (bool, String) {
    let mut command = Command::new(program("helm"));
    for home in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"] {
        command.env(home, kubeconfig.with_extension("helm"));
    }
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/server"));
    let output = command.arg("--kubeconfig").arg(kubeconfig).args(arguments.split(' ')).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
#[ignore = "needs helm and kubectl"]
fn helm_installs_upgrades_rolls_back_and_uninstalls() {
    // helm 4 applies on the server by default, and helm 3 sends strategic merge patches.
    for way in ["", " --server-side=false"] {
        with_kubectl(&["--control-plane"], |kubectl| {
            let run = |arguments: &str| {
                let (succeeded, output) = helm(kubectl.0, &format!("{arguments} --namespace kitchen"));
                assert!(succeeded, "helm {arguments}: {output}");
                output
            };
            let state = || {
                let paths = "{..image}{..litres}{..maxReplicas}{.spec.names.shortNames[0]}";
                let objects = kubectl.run(&format!("get deploy,kettles,hpa -n kitchen -o jsonpath={paths}"));
                format!("{objects} {}", kubectl.run(&format!("get crd pots.example.com -o jsonpath={paths}")))
            };
            run(&format!("install first ./chart --create-namespace{way}"));
            assert_eq!(state(), "operator:11 pot1");
            run(&format!("upgrade first ./chart --set image=operator:2,litres=2,autoscaling=true{way}"));
            assert_eq!(state(), "operator:223 pot2");
            run(&format!("rollback first 1{way}"));
            assert_eq!(state(), "operator:11 pot1");

            let (succeeded, refusal) = helm(kubectl.0, "upgrade first ./chart --set litres=10 --namespace kitchen");
            assert!(!succeeded && refusal.contains("spec.litres"), "{refusal}");
            assert!(run("history first").contains("Rollback to 1"));
            run("uninstall first");
            kubectl.run("wait crd/pots.example.com --for=delete");
            assert_eq!(kubectl.run("get deploy,kettles,rolebindings,secrets -n kitchen -o name"), "");
            assert_eq!(kubectl.run("get crd -o jsonpath={..spec.names.plural}"), "kettles");
        });
    }
}

/// The arguments of `kubectl create`, a path in what it creates, and the value there.
const CREATIONS: &str = r#"
namespace shop | .status.phase | Active
configmap a --from-literal=k=v | .data.k | v
secret generic a --from-literal=k=v | .data.k | dg==
secret docker-registry b --docker-username=u --docker-password=p | .type | kubernetes.io/dockerconfigjson
secret tls c --cert=FOLDER/tls.crt --key=FOLDER/tls.key | .type | kubernetes.io/tls
serviceaccount a | .metadata.name | a
deployment a --image=i --replicas=0 --port=80 | .spec.replicas | 0
cronjob a --image=i --schedule=@daily | .spec.concurrencyPolicy | Allow
job a --image=i | .spec.backoffLimit | 6
job b --from=cronjob/a | .metadata.ownerReferences[0].kind | CronJob
service clusterip a --tcp=80:http | .spec.ports[0].targetPort | http
service nodeport b --tcp=80 --node-port=30080 | .spec.ports[0].nodePort | 30080
service loadbalancer c --tcp=80:8080 | .spec.ports[0].targetPort | 8080
service externalname d --external-name=a.example | .spec.externalName | a.example
ingress a --rule=a.example/b*=a:80,tls=c | .spec.rules[0].http.paths[0].pathType | Prefix
poddisruptionbudget a --selector=a=b --min-available=0 | .spec.minAvailable | 0
priorityclass a --value=-5 | .value | -5
quota a --hard=memory=1024Mi | .spec.hard.memory | 1Gi
role a --verb=get --resource=pods | .rules[0].apiGroups | [""]
rolebinding a --role=a --serviceaccount=default:a | .subjects[0].namespace | default
clusterrole a --verb=get --non-resource-url=/a | .rules[0].nonResourceURLs[0] | /a
clusterrolebinding a --clusterrole=a --group=g | .subjects[0].apiGroup | rbac.authorization.k8s.io"#;

#[test]
#[ignore = "needs kubectl"]
fn each_form_of_kubectl_create_auth_and_autoscale_works() {
    with_kubectl(&["--control-plane"], |kubectl| {
        let folder = kubectl.0.parent().unwrap();
        let pair = rcgen::generate_simple_self_signed(["a.example".into()]).unwrap();
        std::fs::write(folder.join("tls.crt"), pair.cert.pem()).unwrap();
        std::fs::write(folder.join("tls.key"), pair.signing_key.serialize_pem()).unwrap();
        for line in CREATIONS.replace("FOLDER", folder.to_str().unwrap()).trim().lines() {
            let [arguments, path, value] = line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
            assert_eq!(kubectl.run(&format!("create {arguments} -o jsonpath={{{path}}}")), value, "{arguments}");
        }
        autoscales(&kubectl);
        answers_about_access(&kubectl);
    });
}

fn autoscales(kubectl: &Kubectl<'_>) {
    for (flags, targets) in [
        ("", "cpu: <unknown>/80% 1 3"),
        (" --min=2 --cpu=60%", "cpu: <unknown>/60% 2 3"),
        (" --cpu=500m --memory=70%", "cpu: <unknown>/500m, memory: <unknown>/70% 1 3"),
    ] {
        kubectl.run(&format!("autoscale deployment a --max=3{flags}"));
        let row = kubectl.run("get hpa a --no-headers");
        assert!(row.starts_with(&format!("a Deployment/a {targets} 0 ")), "{row}");
        assert_eq!(kubectl.run("get hpa.v1.autoscaling a -o jsonpath={.spec.maxReplicas}"), "3");
        kubectl.run("delete hpa a");
    }
}

fn answers_about_access(kubectl: &Kubectl<'_>) {
    const ACCOUNT: &str = "system:serviceaccount:default:a";
    let token = kubectl.run("create token a");
    assert_eq!(kubectl.run(&format!("auth whoami --token={token} -o jsonpath={{..username}}")), ACCOUNT);
    assert_eq!(kubectl.run("auth can-i delete pods"), "yes");
    let may_delete = || kubectl.attempt(&format!("auth can-i delete pods --as={ACCOUNT}"), "").1;
    assert_eq!(may_delete(), "no");
    assert!(kubectl.run(&format!("auth can-i --list --as={ACCOUNT}")).contains("pods [] [] [get]"));

    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]}]);
    let metadata = json!({"name": "a", "namespace": "default"});
    let role =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": metadata, "rules": rules});
    let (code, _, errors) = kubectl.attempt("auth reconcile -f -", &role.to_string());
    assert_eq!((code, may_delete().as_str()), (Some(0), "yes"), "{errors}");
}

#[test]
#[ignore = "needs kubectl, kube-controller-manager and kube-scheduler"]
fn kubernetes_own_controllers_turn_a_deployment_into_scheduled_pods() {
    with_kubectl(&["--control-plane"], |kubectl| {
        let status = json!({
            "capacity": {"cpu": "4", "memory": "4Gi", "pods": "10"},
            "conditions": [{"type": "Ready", "status": "True"}],
        });
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "only"}, "status": status});
        kubectl.feed("create -f -", &node.to_string());
        let _running = ["kube-controller-manager", "kube-scheduler"].map(|name| {
            let mut command = Command::new(program(name));
            command.arg("--kubeconfig").arg(kubectl.0).args(["--secure-port=0", "--leader-elect=false"]);
            Process::spawn(command.stderr(Stdio::null()))
        });
        kubectl.run("create deployment web --image=web:1 --replicas=3");
        kubectl.run("wait deployment/web --for=jsonpath={.status.replicas}=3 --timeout=120s");
        kubectl.run("wait pods --all --for=condition=PodScheduled --timeout=120s");
        assert_eq!(kubectl.run("get pods -o jsonpath={..nodeName}"), "only only only");
    });
}
