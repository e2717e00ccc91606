//! The collections that a path steps into.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use indexmap::IndexMap;

use crate::support::*;

const RESTART: &str = "example.com/restart";
const EXTRA: Gate = Gate::off("Extra");

#[derive(Serialize, Deserialize, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member {
    a_note: Option<String>,
    name: String,
    extra: Option<bool>,
}

#[derive(Serialize, Deserialize, Default)]
struct Members(Vec<Member>);

mod sealed {
    #[derive(super::Serialize, super::Deserialize, Default)]
    pub struct ByName(super::BTreeMap<String, super::Member>);

    impl std::ops::Deref for ByName {
        type Target = super::BTreeMap<String, super::Member>;

        fn deref(&self) -> &Self::Target {
            &self.0
        }
    }
}

#[derive(Strategy, Deserialize, Default)]
#[serde(default)]
#[generation(tracks(metadata.annotations[RESTART]))]
struct Team {
    metadata: ObjectMeta,
    #[generation(tracks([..].name))]
    #[strategy(gate(EXTRA, [..].extra))]
    sorted: BTreeSet<Member>,
    #[generation(tracks([..].name))]
    hashed: HashSet<Member>,
    #[generation(tracks([..].name))]
    #[strategy(immutable(["lead"].name))]
    indexed: IndexMap<String, Member>,
    #[generation(tracks([..].name))]
    #[strategy(gate(EXTRA, [..].extra))]
    newtype: Members,
    #[generation(tracks([..].name))]
    sealed: sealed::ByName,
}

#[test]
fn a_path_steps_into_a_set_whose_order_follows_an_untracked_field() {
    let members =
        |notes: [&str; 2], last| json!([{"name": "a", "a_note": notes[0]}, {"name": last, "a_note": notes[1]}]);
    for set in ["sorted", "hashed"] {
        let base = json!({set: members(["1", "2"], "b")});
        assert_eq!(raised::<Team>(&base, json!({set: members(["2", "1"], "b")})), "");
        assert_eq!(raised::<Team>(&base, json!({set: members(["2", "1"], "c")})), format!("{set}[1].name"));
    }
}

#[test]
fn a_path_steps_into_an_index_map_and_into_newtypes() {
    let all = |member: Value| json!({"indexed": {"lead": member}, "newtype": [member], "sealed": {"k": member}});
    let base = all(json!({"name": "a"}));
    assert_eq!(raised::<Team>(&base, all(json!({"name": "a", "a_note": "n"}))), "");
    assert_eq!(raised::<Team>(&base, all(json!({"name": "b"}))), "indexed[lead].name, newtype[0].name, sealed[k].name");
    assert_eq!(refused::<Team>(&base, all(json!({"name": "b"}))), "indexed[lead].name");
}

#[test]
fn a_gate_reaches_into_a_set_and_a_newtype() {
    let members = json!([{"name": "a", "extra": true}]);
    let mut team: Team = object(&[&json!({"sorted": members, "newtype": members})]);
    assert_eq!(Team::prepare_for_create(&mut team, &Context::default()).len(), 2);
    assert_eq!(team.sorted.iter().chain(&team.newtype.0).map(|it| it.extra).collect::<Vec<_>>(), [None, None]);
}

#[test]
fn a_constant_is_a_key() {
    let annotated = json!({"metadata": {"annotations": {RESTART: "1", "RESTART": "1"}}});
    assert_eq!(raised::<Team>(&json!({}), annotated), "metadata.annotations[example.com/restart]");
}

#[test]
fn a_status_may_lie_behind_an_option() {
    #[derive(Serialize, Deserialize, Clone, Default)]
    struct Body {
        size: Option<u8>,
        state: Option<String>,
    }
    #[derive(Strategy, Deserialize, Clone)]
    #[strategy(status(body.state))]
    struct Job {
        metadata: ObjectMeta,
        body: Option<Body>,
    }
    let (cx, running) = (Context::default(), json!({"body": {"state": "running"}}));
    let state = |job: &Job| job.body.as_ref().and_then(|body| body.state.clone());

    let mut created: Job = object(&[&running]);
    Job::prepare_for_create(&mut created, &cx);
    assert_eq!(state(&created), None);

    let mut without_body: Job = object(&[]);
    Job::prepare_for_update(&mut without_body, &object(&[&running]), &cx);
    assert_eq!((state(&without_body).as_deref(), without_body.metadata.generation), (Some("running"), Some(7)));

    let mut written: Job = object(&[&json!({"body": {"state": "done", "size": 1}})]);
    StatusOf::<Job>::prepare_for_update(&mut written, &object(&[]), &cx);
    assert_eq!((state(&written).as_deref(), written.body.unwrap().size), (Some("done"), None));
}
