//! Bugs that show in Pods, claims and rollouts. Each function gives the controller with its bug, or its correct twin.

use std::time::Duration;

use kube::ResourceExt;
use kube::api::{DeleteParams, DynamicObject, Patch, Preconditions};
use kube::runtime::watcher::Event;
use serde_json::{Value, json};
use strategy_core::fake::{Exploration, PodBehavior};

use super::operator::*;

super::planted_bugs! {
    size_noted_before_the_claims_grow: Some("grow: crash after patch App/status"), Difference, "spec.resources.requests.storage";
    claim_deleted_if_its_pod_was_seen_to_go: Some("shrink: Pod events held, then expired"), Difference, "data-shop-1 is there";
    no_way_out_of_a_failed_rollout: None, Difference, "containers[0].image";
    removed_variable_stays: None, Difference, "containers[0].env";
    pods_stamped_by_the_process: Some("create: restart at rest"), ExtraWrites, "Pod default/shop-";
    migration_noted_afterwards: Some("create: crash after create Job"), Difference, "Job default/migrate-* #2 is there";
    deleted_by_name_from_a_stale_cache: Some("upgrade: Deployment events held"), ExtraWrites, "Deployment default/shop was created";
    stopped_for_an_upgrade_and_left_so: Some("upgrade: crash after patch StatefulSet"), Difference, "Pod default/shop-0 is missing";
    cleanup_that_fails_the_second_time: Some("delete: crash after delete Deployment"), StuckDeletion, "example.com/app";
    deletion_filtered_as_no_change: Some("create: child Deployment deleted"), Difference, "Deployment default/shop is missing";
    pod_made_when_the_cache_has_none: Some("create: Pod events held"), Difference, "Pod default/shop-* #2 is there";
    ready_checked_once: Some("create: crash after patch App/status"), Difference, "status.done";
    label_given_to_a_pod_once: Some("lose the pod: Pod events held, then expired"), Difference, "metadata.labels[role]";
}

fn template(image: &str) -> Value {
    json!({"metadata": {"labels": {"app": "shop"}}, "spec": {"containers": [{"name": "shop", "image": image}]}})
}

fn workload(turn: &Turn) -> Value {
    let spec = &turn.app.spec;
    json!({"spec": {"replicas": spec.replicas, "selector": {"matchLabels": {"app": "shop"}}, "template": template(&spec.image)}})
}

fn with_claims(turn: &Turn) -> Value {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let mut set = workload(turn);
    set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
    set
}

fn image(workload: &DynamicObject) -> &Value {
    &workload.data["spec"]["template"]["spec"]["containers"][0]["image"]
}

fn is_ready(workload: &DynamicObject) -> bool {
    workload.data["status"]["readyReplicas"] == workload.data["spec"]["replicas"]
}

fn size_noted_before_the_claims_grow(bug: bool) -> Exploration {
    let operator = operator(bug, &["StatefulSet"], async |turn| {
        let (set, size) =
            (turn.apply("StatefulSet", "shop", with_claims(&turn)).await?, format!("{}Gi", turn.app.spec.gibibytes));
        if turn.done() == size || !is_ready(&set) {
            return Ok(());
        }
        if turn.bug {
            turn.set_status(json!({"done": size})).await?;
        }
        turn.merge(
            "PersistentVolumeClaim",
            "data-shop-0",
            json!({"spec": {"resources": {"requests": {"storage": size}}}}),
        )
        .await?;
        turn.set_status(json!({"done": size})).await
    });
    operator.explored_with_workloads().create(json!({})).change("grow", json!({"gibibytes": 2}))
}

fn claim_deleted_if_its_pod_was_seen_to_go(bug: bool) -> Exploration {
    let operator = operator(bug, &["Pod", "StatefulSet"], async |turn| {
        turn.apply("StatefulSet", "shop", with_claims(&turn)).await?;
        let was_seen = turn.memory.lock().unwrap().contains_key("shop-1");
        if turn.app.spec.replicas < 2 && (was_seen || !turn.bug) {
            unless_gone(turn.delete("PersistentVolumeClaim", "data-shop-1").await)?;
        }
        Ok(())
    });
    let heeds = |_, memory: &Memory, event: &Event<DynamicObject>| {
        if let Event::Apply(pod) = event
            && pod.metadata.deletion_timestamp.is_some()
        {
            memory.lock().unwrap().insert(pod.name_any(), String::new());
        }
        true
    };
    Operator { heeds, ..operator }
        .explored_with_workloads()
        .create(json!({"replicas": 2}))
        .change("shrink", json!({"replicas": 1}))
}

fn no_way_out_of_a_failed_rollout(bug: bool) -> Exploration {
    let operator = operator(bug, &["Deployment"], async |turn| {
        if turn.bug && turn.get("Deployment", "shop").await?.is_some_and(|deployment| !is_ready(&deployment)) {
            return Ok(());
        }
        turn.apply("Deployment", "shop", workload(&turn)).await.map(drop)
    });
    let exploration = operator.explored_with_workloads().each_run(|exploration, cluster| {
        cluster.run_pods(PodBehavior::pull_failure().image("shop:typo"));
        exploration
    });
    exploration.edits(&app(json!({"image": "shop:typo"})), &app(json!({})))
}

fn removed_variable_stays(bug: bool) -> Exploration {
    let operator = operator(bug, &["Deployment"], async |turn| {
        let mut deployment = workload(&turn);
        if let Some(motto) = &turn.app.spec.motto {
            deployment["spec"]["template"]["spec"]["containers"][0]["env"] = json!([{"name": "MOTTO", "value": motto}]);
        }
        if turn.bug && turn.get("Deployment", "shop").await?.is_some() {
            let patch = Patch::Strategic(deployment);
            return turn.api("Deployment").patch("shop", &Default::default(), &patch).await.map(drop);
        }
        turn.apply("Deployment", "shop", deployment).await.map(drop)
    });
    operator.explored_with_workloads().edits(&app(json!({"motto": "fresh"})), &app(json!({})))
}

fn pods_stamped_by_the_process(bug: bool) -> Exploration {
    let operator = operator(bug, &["StatefulSet"], async |turn| {
        let started = format!("2030-01-01T00:00:00.{:09}Z", fastrand::u32(..1_000_000_000));
        let started = turn.memory.lock().unwrap().entry("started".into()).or_insert(started).clone();
        let mut set = workload(&turn);
        set["spec"]["template"]["metadata"]["annotations"] = json!({"deployed": started});
        if turn.bug {
            turn.apply("StatefulSet", "shop", set).await
        } else {
            turn.get_or_create("StatefulSet", "shop", set).await
        }
        .map(drop)
    });
    let exploration = operator.explored_with_workloads().create(json!({}));
    exploration.ignore_field("Pod", "metadata.labels[controller-revision-hash]")
}

fn migration_noted_afterwards(bug: bool) -> Exploration {
    let operator = operator(bug, &[], async |turn| {
        let mut job = json!({"spec": {"template": template(&turn.app.spec.image)}});
        job["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
        if turn.done().is_empty() {
            if turn.bug {
                turn.create("Job", "migrate-", job).await
            } else {
                turn.get_or_create("Job", "migrate", job).await
            }?;
        }
        turn.set_status(json!({"done": "migrated"})).await
    });
    operator.explored_with_workloads().create(json!({}))
}

fn deleted_by_name_from_a_stale_cache(bug: bool) -> Exploration {
    let operator = operator(bug, &["Deployment"], async |turn| {
        if let Some(outdated) = turn.cache.find(|deployment| *image(deployment) != turn.app.spec.image) {
            let exactly = Preconditions { uid: outdated.uid().filter(|_| !turn.bug), resource_version: None };
            match turn.api("Deployment").delete("shop", &DeleteParams::background().preconditions(exactly)).await {
                Err(kube::Error::Api(status)) if [404, 409].contains(&status.code) => {}
                deleted => drop(deleted?),
            }
        }
        turn.get_or_create("Deployment", "shop", workload(&turn)).await?;
        turn.set_status(json!({"done": turn.app.spec.image})).await
    });
    operator.explored_with_workloads().create(json!({})).change("upgrade", json!({"image": "shop:2"}))
}

fn stopped_for_an_upgrade_and_left_so(bug: bool) -> Exploration {
    let operator = operator(bug, &["StatefulSet"], async |turn| {
        let set = turn.get_or_create("StatefulSet", "shop", workload(&turn)).await?;
        let upgrades = *image(&set) != turn.app.spec.image;
        if upgrades {
            let stopped = json!({"spec": {"replicas": 0, "template": template(&turn.app.spec.image)}});
            turn.merge("StatefulSet", "shop", stopped).await?;
        }
        if upgrades || (!turn.bug && set.data["spec"]["replicas"] == 0) {
            turn.merge("StatefulSet", "shop", json!({"spec": {"replicas": turn.app.spec.replicas}})).await?;
        }
        Ok(())
    });
    operator.explored_with_workloads().create(json!({})).change("upgrade", json!({"image": "shop:2"}))
}

fn cleanup_that_fails_the_second_time(bug: bool) -> Exploration {
    let operator = operator(bug, &["Deployment"], async |turn| {
        if turn.is_deleted() {
            let deleted = turn.delete("Deployment", "shop").await;
            if turn.bug { deleted } else { unless_gone(deleted) }?;
            return turn.set_finalizer(false).await;
        }
        turn.set_finalizer(true).await?;
        turn.apply("Deployment", "shop", workload(&turn)).await.map(drop)
    });
    operator.explored_with_workloads().create(json!({})).delete()
}

/// The event of a deletion has the object's last generation (kube-rs/kube#1768).
fn deletion_filtered_as_no_change(bug: bool) -> Exploration {
    let operator =
        operator(bug, &["Deployment"], async |turn| turn.apply("Deployment", "shop", workload(&turn)).await.map(drop));
    let heeds = |bug: bool, memory: &Memory, event: &Event<DynamicObject>| match event {
        Event::Delete(_) if !bug => true,
        Event::Apply(child) | Event::InitApply(child) | Event::Delete(child) => {
            let generation = format!("{:?}", child.metadata.generation);
            memory.lock().unwrap().insert(child.uid().unwrap(), generation.clone()) != Some(generation)
        }
        Event::Init | Event::InitDone => false,
    };
    Operator { heeds, ..operator }.explored_with_workloads().create(json!({}))
}

fn pod_made_when_the_cache_has_none(bug: bool) -> Exploration {
    let operator = operator(bug, &["Pod"], async |turn| {
        turn.cache.wait_until_ready().await.unwrap();
        if turn.cache.is_empty() && (turn.bug || turn.list("Pod").await?.is_empty()) {
            turn.create("Pod", "shop-", json!({"spec": template(&turn.app.spec.image)["spec"]})).await?;
        }
        turn.set_status(json!({"done": "started"})).await
    });
    operator.explored_with_workloads().create(json!({}))
}

/// A task of its own waits for the Pod, which is slow to start.
fn ready_checked_once(bug: bool) -> Exploration {
    let operator = operator(bug, &[], async |turn| {
        turn.apply("Deployment", "shop", workload(&turn)).await?;
        if turn.done().is_empty() {
            turn.set_status(json!({"done": "starting"})).await?;
        } else if turn.bug || turn.done() == "ready" {
            return Ok(());
        }
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(45)).await;
                let is_ready = turn.get("Deployment", "shop").await.is_ok_and(|it| it.as_ref().is_some_and(is_ready));
                if is_ready && turn.set_status(json!({"done": "ready"})).await.is_ok() {
                    return;
                }
            }
        });
        Ok(())
    });
    let exploration = operator.explored_with_workloads().each_run(|exploration, cluster| {
        cluster.run_pods(PodBehavior::starts_after(Duration::from_secs(20)));
        exploration
    });
    exploration.create(json!({})).ignore_disturbances("child * deleted")
}

fn label_given_to_a_pod_once(bug: bool) -> Exploration {
    let operator = operator(bug, &["Pod", "StatefulSet"], async |turn| {
        turn.apply("StatefulSet", "shop", workload(&turn)).await?;
        let Some(pod) = turn.cache.find(|pod| pod.metadata.deletion_timestamp.is_none()) else { return Ok(()) };
        let thinks_it_labelled = turn.bug && turn.memory.lock().unwrap().contains_key("shop-0");
        if !pod.labels().contains_key("role") && !thinks_it_labelled {
            turn.merge("Pod", "shop-0", json!({"metadata": {"labels": {"role": "primary"}}})).await?;
            turn.remember("shop-0", String::new());
        }
        Ok(())
    });
    let heeds = |_, memory: &Memory, event: &Event<DynamicObject>| {
        if let Event::Delete(pod) = event {
            memory.lock().unwrap().remove(&pod.name_any());
        }
        true
    };
    Operator { heeds, ..operator }.explored_with_workloads().create(json!({})).step("lose the pod", async |cluster| {
        children(&cluster.client(), "Pod").delete("shop-0", &DeleteParams::default()).await.map(drop)
    })
}
