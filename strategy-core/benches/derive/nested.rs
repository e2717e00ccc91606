//! A spec of nested parts with a keyed list.

use std::hint::black_box;

use k8s_openapi::apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta};
use serde::Serialize;
use strategy_core::prelude::*;

use crate::{Report, race, race_of, updater};

#[derive(Strategy, Clone)]
struct Cluster {
    metadata: ObjectMeta,
    spec: Spec,
}

#[derive(Strategy, Serialize, Clone, PartialEq)]
struct Spec {
    image: String,
    replicas: i32,
    storage: Storage,
}

#[derive(Strategy, Serialize, Clone, PartialEq)]
struct Storage {
    bucket: Option<String>,
    #[strategy(key(name))]
    disks: Vec<Disk>,
}

#[derive(Strategy, Serialize, Clone, PartialEq)]
struct Disk {
    name: String,
    #[strategy(immutable)]
    class: String,
    #[strategy(grows)]
    size: Quantity,
    #[generation(ignores)]
    note: Option<String>,
}

fn cluster(disks: usize) -> Cluster {
    let disk = |n| Disk {
        name: format!("disk-{n}"),
        class: "ssd".into(),
        size: Quantity("10Gi".into()),
        note: Some("Data".into()),
    };
    let storage = Storage { bucket: Some("backups".into()), disks: (0..disks).map(disk).collect() };
    let metadata = ObjectMeta { generation: Some(1), ..ObjectMeta::default() };
    Cluster { metadata, spec: Spec { image: "example.com/db:1.0".into(), replicas: 3, storage } }
}

fn edited(cluster: &Cluster, edit: impl FnOnce(&mut Vec<Disk>)) -> Cluster {
    let mut copy = cluster.clone();
    edit(&mut copy.spec.storage.disks);
    copy
}

pub fn parts(report: &mut Report) {
    let old = cluster(12);
    let copy = old.clone();
    let [full_pass, same, class, size, reversed] = race([
        &mut || assert!(black_box(&copy).spec == black_box(&old).spec),
        &mut updater::<Cluster>(old.clone(), &old, 1),
        &mut updater::<Cluster>(edited(&old, |disks| disks[11].class = "hdd".into()), &old, 2),
        &mut updater::<Cluster>(edited(&old, |disks| disks[11].size = Quantity("20Gi".into())), &old, 2),
        &mut updater::<Cluster>(edited(&old, |disks| disks.reverse()), &old, 1),
    ]);
    let baseline = ("a full pass of `==`", full_pass);
    report.row("12 keyed items, nothing changed", same, baseline, Some(2.0));
    report.row("12 keyed items, the last one's class changed", class, baseline, Some(2.0));
    report.row("12 keyed items, the last one's size changed", size, baseline, Some(2.0));
    report.row("12 keyed items, reversed", reversed, baseline, None);
}

pub fn long_list(report: &mut Report) {
    let mut rng = fastrand::Rng::with_seed(1);
    let old = edited(&cluster(10_000), |disks| rng.shuffle(disks));
    let shuffled = edited(&old, |disks| rng.shuffle(disks));
    let [sorted, same, reordered] = race_of(
        1,
        [
            &mut || {
                let [new, old] = black_box([&shuffled, &old]).map(|it| {
                    let mut disks = Vec::from_iter(&it.spec.storage.disks);
                    disks.sort_by_key(|disk| &disk.name);
                    disks
                });
                assert!(new == old);
            },
            &mut updater::<Cluster>(old.clone(), &old, 1),
            &mut updater::<Cluster>(shuffled.clone(), &old, 1),
        ],
    );
    let baseline = ("sorting both lists for `==`", sorted);
    report.row("10,000 keyed items, nothing changed", same, baseline, Some(1.0));
    report.row("10,000 keyed items, shuffled", reordered, baseline, None);
}
