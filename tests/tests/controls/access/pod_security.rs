//! The refusals of Pod Security, whose texts the scenarios do not compare.

use serde_json::json;
use strategy_tests::scenario;

use super::{ask, control_plane};
use crate::support::assert_says;

/// The standard and the names of the failed controls, without the details in brackets.
fn outline(message: &str) -> String {
    let mut depth = 0;
    let is_outside = |c: &char| {
        depth += i32::from(*c == '(') - i32::from(*c == ')');
        depth == 0
    };
    message.chars().filter(is_outside).collect::<String>().replace("AppArmor profiles", "AppArmor profile")
}

#[tokio::test(start_paused = true)]
async fn a_refusal_names_the_controls_that_a_real_server_names() {
    let mut compared = 0;
    for scenario in scenario::matching(|name| name.starts_with("admission/")) {
        let answers = scenario.play(&control_plane().controllers(false).build().client()).await.unwrap();
        for (step, answer) in scenario.steps.iter().zip(answers) {
            if let Some(real) = step.message.as_ref().filter(|real| real.contains("violates PodSecurity")) {
                assert_eq!(answer.message.as_deref().map(outline), Some(outline(real)), "{}", scenario.name);
                compared += 1;
            }
        }
    }
    assert!(compared > 40, "{compared}");
}

/// The reference server refuses these as invalid, since it allows no privileged container at all.
#[tokio::test]
async fn the_baseline_refuses_privileged_and_host_process_containers() {
    let labelled = "{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {pod-security.kubernetes.io/enforce: baseline}}}";
    let context = json!({"privileged": true, "windowsOptions": {"hostProcess": true}});
    let spec = json!({"hostNetwork": true, "containers": [{"name": "c", "image": "a", "securityContext": context}]});
    let client = control_plane().yaml(labelled).build().client();
    let reply = ask(&client, "POST /api/v1/namespaces/a/pods", json!({"metadata": {"name": "a"}, "spec": spec})).await;
    assert_eq!(reply.code, 403);
    assert_says(
        reply.body["message"].as_str().unwrap(),
        &[r#"privileged (container "c""#, r#"hostProcess (container "c""#],
    );
}
