//! Bugs that need no Pods. Each function gives the controller with its bug, or its correct twin.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::*;
use jiff::Timestamp;
use kube::runtime::controller::Action;
use kube::runtime::events::{Event, EventType, Recorder};
use kube::{Resource, ResourceExt};
use serde_json::json;
use strategy_core::fake::{Exploration, FakeCluster};

use super::operator::*;

super::planted_bugs! {
    second_child_only_with_the_first: Some("create: crash after create Secret"), Difference, "ConfigMap default/shop is missing";
    two_draws_of_one_password: Some("create: crash after create Secret"), Difference, "no longer agrees with Secret";
    password_kept_in_memory: Some("create: restart at rest"), Difference, "data.password got a new random value";
    generated_name_noted_afterwards: Some("create: lost answer to create ConfigMap"), Difference, "shop-* #2 is there";
    finalizer_removed_before_the_cleanup: Some("delete: crash after patch App"), Difference, "buckets";
    generation_remembered_by_name: Some("create: App deleted and made again"), Difference, "ConfigMap default/shop is missing";
    cleanup_on_a_change_that_was_seen: Some("drop the motto: down"), Difference, "ConfigMap default/motto is there";
    no_retry: Some("create: error on apply ConfigMap"), Difference, "ConfigMap default/shop is missing";
    address_copied_once: Some("create: child Service deleted"), Difference, "address of a deleted Service";
    removed_field_stays: None, Difference, "data.motto";
    untracked_field_in_a_child: None, UntrackedField, "spec.note is not tracked";
    text_in_hash_map_order: Some("create: restart at rest"), Loop, "HashMap";
}

fn second_child_only_with_the_first(bug: bool) -> Exploration {
    let operator = operator(bug, &["ConfigMap"], async |turn| {
        let is_new = turn.get("Secret", "shop").await?.is_none();
        if is_new {
            turn.create("Secret", "shop", json!({"stringData": {"password": password()}})).await?;
        }
        if is_new || !turn.bug {
            turn.apply("ConfigMap", "shop", json!({"data": {"secret": "shop"}})).await?;
        }
        Ok(())
    });
    operator.explored().create(json!({}))
}

fn two_draws_of_one_password(bug: bool) -> Exploration {
    let operator = operator(bug, &[], async |turn| {
        let mut password = password();
        let stored = turn.get_or_create("Secret", "admin", json!({"stringData": {"password": password}})).await?;
        if !turn.bug {
            let encoded = stored.data["data"]["password"].as_str().unwrap();
            password = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        }
        let url = json!({"stringData": {"url": format!("postgres://admin:{password}@shop/orders")}});
        turn.get_or_create("Secret", "client", url).await.map(drop)
    });
    operator.explored().create(json!({}))
}

fn password_kept_in_memory(bug: bool) -> Exploration {
    let operator = operator(bug, &[], async |turn| {
        let password = turn.memory.lock().unwrap().entry("password".into()).or_insert_with(password).clone();
        let secret = json!({"stringData": {"password": password}});
        if turn.bug {
            turn.apply("Secret", "shop", secret).await
        } else {
            turn.get_or_create("Secret", "shop", secret).await
        }?;
        let event = Event {
            type_: EventType::Normal,
            reason: "Seen".into(),
            note: None,
            action: "Check".into(),
            secondary: None,
        };
        Recorder::new(turn.client.clone(), "shop".into()).publish(&event, &turn.app.object_ref(&())).await
    });
    operator.explored().create(json!({}))
}

fn generated_name_noted_afterwards(bug: bool) -> Exploration {
    let operator = operator(bug, &["ConfigMap"], async |turn| {
        let mut found = turn.list("ConfigMap").await?;
        if turn.bug {
            let app = kube::Api::<App>::default_namespaced(turn.client.clone()).get("shop").await?;
            found.retain(|map| app.status.as_ref().is_some_and(|status| status.done == map.name_any()));
        }
        let map = match found.pop() {
            Some(map) => map,
            None => turn.create("ConfigMap", "shop-", json!({})).await?,
        };
        turn.set_status(json!({"done": map.name_any()})).await
    });
    operator.explored().create(json!({}))
}

fn finalizer_removed_before_the_cleanup(bug: bool) -> Exploration {
    let exploration = Exploration::new(|| FakeCluster::builder().crd::<App>()).create(json!({})).delete();
    exploration.each_run(move |exploration, _| {
        let buckets = Arc::new(Mutex::new(BTreeSet::new()));
        let cloud = buckets.clone();
        let operator = operator(bug, &[], move |turn| {
            let cloud = cloud.clone();
            async move {
                if !turn.is_deleted() {
                    turn.set_finalizer(true).await?;
                    cloud.lock().unwrap().insert(turn.app.uid());
                    return Ok(());
                }
                if turn.bug {
                    turn.set_finalizer(false).await?;
                }
                let uid = turn.app.uid();
                tokio::spawn(async move { cloud.lock().unwrap().remove(&uid) }).await.unwrap();
                turn.set_finalizer(false).await
            }
        });
        exploration.controller(operator.main()).compare("buckets", move || buckets.lock().unwrap().clone())
    })
}

/// As kube's predicate filter did (kube-rs/kube#1830).
fn generation_remembered_by_name(bug: bool) -> Exploration {
    let operator = operator(bug, &[], async |turn| {
        let key = if turn.bug { turn.app.name_any() } else { turn.app.uid().unwrap() };
        let generation = format!("{:?}", turn.app.metadata.generation);
        if turn.memory.lock().unwrap().get(&key) != Some(&generation) {
            turn.apply("ConfigMap", "shop", json!({"data": {"image": turn.app.spec.image}})).await?;
            turn.remember(&key, generation);
        }
        Ok(())
    });
    operator.explored().create(json!({})).ignore_disturbances("child * deleted")
}

fn cleanup_on_a_change_that_was_seen(bug: bool) -> Exploration {
    let operator = operator(bug, &["ConfigMap"], async |turn| match &turn.app.spec.motto {
        Some(motto) => {
            turn.remember("motto", motto.clone());
            turn.apply("ConfigMap", "motto", json!({"data": {"motto": motto}})).await.map(drop)
        }
        None if turn.bug && turn.memory.lock().unwrap().is_empty() => Ok(()),
        None => unless_gone(turn.delete("ConfigMap", "motto").await),
    });
    operator.explored().create(json!({"motto": "fresh"})).change("drop the motto", json!({"motto": null}))
}

/// The twin watches no child. It looks again every two minutes, and says when.
fn no_retry(bug: bool) -> Exploration {
    let operator = operator(bug, &[], async |turn| {
        turn.apply("ConfigMap", "shop", json!({"data": {"image": turn.app.spec.image}})).await?;
        turn.set_status(json!({"checked": format!("on {:.0}", Timestamp::now())})).await
    });
    let after_error = if bug { Action::await_change() } else { operator.after_error.clone() };
    Operator { after_error, after_success: Action::requeue(Duration::from_secs(120)), ..operator }
        .explored()
        .create(json!({}))
}

fn address_copied_once(bug: bool) -> Exploration {
    let operator = operator(bug, &["Service", "ConfigMap"], async |turn| {
        let service = turn.apply("Service", "shop", json!({"spec": {"ports": [{"port": 80}]}})).await?;
        let peers =
            json!({"data": {"peer": format!("http://{}:80", service.data["spec"]["clusterIP"].as_str().unwrap())}});
        if turn.bug {
            turn.get_or_create("ConfigMap", "peers", peers).await
        } else {
            turn.apply("ConfigMap", "peers", peers).await
        }
        .map(drop)
    });
    operator.explored().create(json!({}))
}

fn removed_field_stays(bug: bool) -> Exploration {
    let operator = operator(bug, &["ConfigMap"], async |turn| {
        let mut data = BTreeMap::from([("image", &turn.app.spec.image)]);
        data.extend(turn.app.spec.motto.as_ref().map(|motto| ("motto", motto)));
        if turn.bug && turn.get("ConfigMap", "shop").await?.is_some() {
            return turn.merge("ConfigMap", "shop", json!({"data": data})).await.map(drop);
        }
        turn.apply("ConfigMap", "shop", json!({"data": data})).await.map(drop)
    });
    operator.explored().edits(&app(json!({"motto": "fresh"})), &app(json!({"image": "shop:2"})))
}

fn untracked_field_in_a_child(bug: bool) -> Exploration {
    let operator = operator(bug, &["ConfigMap"], async |turn| {
        let note = turn.app.spec.note.as_ref().filter(|_| turn.bug);
        turn.apply("ConfigMap", "shop", json!({"data": {"image": turn.app.spec.image, "note": note}})).await.map(drop)
    });
    operator.explored().edits(&app(json!({})), &app(json!({"note": "ask Kim"})))
}

fn text_in_hash_map_order(bug: bool) -> Exploration {
    let operator = operator(bug, &["ConfigMap"], async |turn| {
        let settings = HashMap::from([("port", 80), ("threads", 4), ("queue", 64), ("retries", 3), ("depth", 9)]);
        let mut lines: Vec<_> = settings.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        if !turn.bug {
            lines.sort();
        }
        turn.apply("ConfigMap", "shop", json!({"data": {"shop.conf": lines.concat()}})).await.map(drop)
    });
    operator.explored().create(json!({}))
}
