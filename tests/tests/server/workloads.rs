//! The commands of kubectl and helm that wait for Pods, against `fake-cluster --workloads`.

use crate::go_programs::helm;
use crate::support::{Kubectl, with_kubectl};

const STORE: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: 'db:1'}]}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: main, image: 'agent:1'}]}}
";

const HOOK: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'migrate:1'}]}}}
";

/// Requires the command to fail, and returns its errors.
#[track_caller]
fn refusal(kubectl: &Kubectl<'_>, arguments: &str) -> String {
    let (code, output, errors) = kubectl.attempt(arguments, "");
    assert_eq!(code, Some(1), "kubectl {arguments}: {output}");
    errors
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_follows_a_rollout_and_undoes_it() {
    with_kubectl(&["--workloads"], |kubectl| {
        kubectl.feed("create -f -", STORE);
        kubectl.run("create deployment web --image=web:1 --replicas=3");
        for (kind, name, pods) in [("deployment", "web", 3), ("statefulset", "db", 2), ("daemonset", "agent", 1)] {
            let runs = |version: u8| {
                kubectl.run(&format!("rollout status {kind}/{name} --timeout=120s"));
                let images = kubectl.run(&format!("get pods -l app={name} -o jsonpath={{..spec.containers[0].image}}"));
                assert_eq!(images, vec![format!("{name}:{version}"); pods].join(" "));
            };
            runs(1);
            kubectl.run(&format!("set image {kind}/{name} *={name}:2"));
            runs(2);
            kubectl.run(&format!("rollout undo {kind}/{name}"));
            runs(1);
            let history = kubectl.run(&format!("rollout history {kind}/{name}"));
            assert!(history.contains("CHANGE-CAUSE\n2 <none>\n3 <none>"), "{history}");
        }

        kubectl.run("cordon node-1");
        kubectl.run(r#"patch deployment web -p {"spec":{"progressDeadlineSeconds":1}}"#);
        kubectl.run("rollout restart deployment/web");
        let errors = refusal(&kubectl, "rollout status deployment/web --timeout=120s");
        assert!(errors.contains("exceeded its progress deadline"), "{errors}");
    });
}

#[test]
#[ignore = "needs kubectl"]
fn kubectl_drains_a_node_as_far_as_the_budget_allows() {
    with_kubectl(&["--workloads"], |kubectl| {
        let places = |app: &str| kubectl.run(&format!("get pods -l app={app} -o jsonpath={{..nodeName}}"));
        kubectl.feed("create -f -", STORE);
        kubectl.run("create poddisruptionbudget db --selector=app=db --max-unavailable=1");
        kubectl.run("wait pdb/db --for=jsonpath={.status.currentHealthy}=2 --timeout=120s");

        // The first Pod has nowhere to go, so the second has to stay.
        let errors = refusal(&kubectl, "drain node-1 --ignore-daemonsets --timeout=4s");
        assert!(errors.contains("would violate the pod's disruption budget"), "{errors}");
        assert_eq!(places("db"), "node-1");

        kubectl.feed("create -f -", "{apiVersion: v1, kind: Node, metadata: {name: node-2}}");
        let (code, output, errors) = kubectl.attempt("drain node-1 --ignore-daemonsets --timeout=120s", "");
        assert!(code == Some(0) && output.ends_with("node/node-1 drained"), "{output}\n{errors}");
        kubectl.run("rollout status statefulset/db --timeout=120s");
        assert_eq!(places("db"), "node-2 node-2");
        assert!(places("agent").contains("node-1"));
    });
}

#[test]
#[ignore = "needs helm and kubectl"]
fn helm_waits_for_a_release_and_runs_its_hooks_and_tests() {
    // helm 4 watches each object's status, and helm 3 polls.
    for wait in ["--wait", "--wait=legacy"] {
        with_kubectl(&["--workloads"], |kubectl| {
            let run = |arguments: &str| {
                let (succeeded, output) = helm(kubectl.0, arguments);
                assert!(succeeded, "helm {arguments}: {output}");
                output
            };
            let folder = kubectl.0.with_file_name("shop");
            let chart = folder.display();
            run(&format!("create {chart}"));
            std::fs::write(folder.join("templates/store.yaml"), [STORE, HOOK].join("---")).unwrap();
            run(&format!("install shop {chart} {wait} --timeout=120s"));
            let counts =
                kubectl.run("get deploy,sts,ds,job -o jsonpath={..readyReplicas}/{..numberReady}/{..succeeded}");
            assert_eq!(counts, "1 2/1/1");
            assert!(run("test shop --timeout=120s").contains("Succeeded"));

            kubectl.run("cordon node-1");
            let upgrade = format!("upgrade shop {chart} --set replicaCount=2 {wait}");
            let (succeeded, output) = helm(kubectl.0, &format!("{upgrade} --timeout=3s"));
            assert!(!succeeded && output.contains("deadline exceeded"), "{output}");
            kubectl.run("uncordon node-1");
            run(&format!("{upgrade} --timeout=120s"));
            run(&format!("uninstall shop {wait} --timeout=120s"));
        });
    }
}
