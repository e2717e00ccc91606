//! A seeded property over parts, keys, enums, flattening and a loose `==`.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::*;

#[derive(Strategy, Serialize, Deserialize)]
struct Root {
    metadata: ObjectMeta,
    #[strategy(key(name))]
    disks: Vec<Disk>,
    pools: BTreeMap<String, Pool>,
    loose: Vec<Loose>,
    #[generation(ignores)]
    spare: Option<Pool>,
}

#[derive(Strategy, Serialize, Deserialize)]
struct Disk {
    name: String,
    source: Source,
    #[serde(flatten)]
    sizing: Sizing,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[derive(Strategy, Serialize, Deserialize)]
struct Sizing {
    size: Option<Quantity>,
    #[generation(ignores)]
    note: Option<u8>,
}

#[derive(Strategy, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Source {
    Empty,
    Image {
        id: u8,
        #[generation(ignores)]
        hint: u8,
    },
    Copy {
        id: u8,
        hint: u8,
    },
}

#[derive(Strategy, Serialize, Deserialize)]
struct Pool {
    #[generation(tracks)]
    #[strategy(key(name))]
    disks: Option<Vec<Disk>>,
    #[generation(tracks)]
    loose: Option<Loose>,
    label: u8,
}

#[derive(Serialize, Deserialize)]
struct Loose {
    until: Option<u8>,
}

impl PartialEq for Loose {
    fn eq(&self, other: &Self) -> bool {
        self.until.is_none() || self.until == other.until
    }
}

/// Draws an object from a row of small numbers, so that two rows which differ little give two objects which do.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn of(&mut self, values: Value) -> Value {
        let values = values.as_array().unwrap();
        values[usize::from(*self.0.next().unwrap()) % values.len()].clone()
    }

    fn disks(&mut self) -> Value {
        let disks = ["a", "b", "c"].map(|name| {
            let source = json!({"type": self.of(json!(["Empty", "Image", "Copy"])), "id": self.of(json!([0, 1])), "hint": self.of(json!([0, 1]))});
            let mut disk = json!({"name": name, "source": source, "note": self.of(json!([null, 1]))});
            disk["size"] = self.of(json!([null, "1Ki", "1024", "1k"]));
            let rest = self.of(json!([{}, {}, {"tls": {}}, {"tls": null}, {"tls": 1}]));
            disk.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
            disk
        });
        let order = self.of(json!([[], [0], [0, 1], [1, 0], [0, 1, 2], [2, 0, 1], [1, 2, 0]]));
        order.as_array().unwrap().iter().map(|index| disks[index.as_u64().unwrap() as usize].clone()).collect()
    }

    fn pool(&mut self) -> Value {
        let disks = self.disks();
        let loose = self.of(json!([null, {}, {"until": 1}]));
        json!({"disks": self.of(json!([null, disks, disks])), "loose": loose, "label": self.of(json!([0, 1]))})
    }

    fn root(&mut self) -> Value {
        let (pool, loose) = (self.pool(), self.of(json!([[], [{}], [{"until": 1}], [{"until": 2}]])));
        let pools = self.of(json!([{}, {"p": pool}, {"p": pool}, {"q": pool}]));
        json!({"metadata": {"generation": 7}, "disks": self.disks(), "pools": pools, "loose": loose, "spare": self.pool()})
    }
}

/// The plain reference: what the tags say, written out for these types.
fn meaning(root: &Root) -> Value {
    fn disks<'a>(all: impl IntoIterator<Item = &'a Disk>) -> Value {
        let entry = |disk: &Disk| {
            let source = match disk.source {
                Source::Empty => json!("empty"),
                Source::Image { id, .. } => json!(id),
                Source::Copy { id, hint } => json!([id, hint]),
            };
            let rest: Value = disk.rest.iter().map(|(key, value)| (key.clone(), json!(value.as_u64()))).collect();
            (
                disk.name.clone(),
                json!([source, disk.sizing.size.as_ref().map(|size| size.0.replace("1Ki", "1024")), rest]),
            )
        };
        all.into_iter().map(entry).collect()
    }
    let pools =
        root.pools.iter().map(|(name, pool)| (name.clone(), json!([disks(pool.disks.iter().flatten()), pool.loose])));
    json!([disks(&root.disks), pools.collect::<Value>(), root.loose])
}

/// `raised_between` ties the generation and the fingerprint to `changes`.
#[test]
fn a_change_is_found_exactly_when_the_reference_finds_one() {
    let mut rng = Rng::with_seed(5);
    let (mut overlooked, mut found) = (0, 0);
    for _ in 0..1_500 {
        let first: Vec<_> = (0..80).map(|_| rng.u8(..)).collect();
        let second: Vec<_> = first.iter().map(|choice| if rng.u8(..25) == 0 { rng.u8(..) } else { *choice }).collect();
        let [before, after] = [first, second].map(|row| Choices(row.iter()).root());
        let [old, new] = [&before, &after].map(|it| Root::deserialize(it).unwrap());
        let differs = meaning(&old) != meaning(&new);
        assert_eq!(!raised_between::<Root>(&old, new).is_empty(), differs, "{before}\n{after}");
        overlooked += usize::from(!differs && before != after);
        found += usize::from(differs);
    }
    assert!(overlooked > 200 && found > 200, "{overlooked} untracked changes, {found} tracked ones");
}
