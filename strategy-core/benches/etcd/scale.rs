//! Our server with 100,000 objects and 1,000 watchers.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, StreamExt, stream};
use kube::api::ListMeta;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::load::{ApiServer, GROUP, Replacer, WRITERS, Writer, round};

const OBJECTS: usize = 100_000;
/// As many as there are namespaces.
const WATCHERS: usize = 1_000;
/// etcd commits more at once when more is asked of it.
const CREATORS: usize = 64;
const ROUND: Duration = Duration::from_secs(5);
/// Updates for each writer while every watcher wants every change.
const BROADCASTS: usize = 50;

#[derive(Deserialize)]
struct List {
    metadata: ListMeta,
    items: Vec<IgnoredAny>,
}

/// Goes round its share of the objects, so that the server remembers none from last time.
struct Rover<'a>(VecDeque<Replacer<'a>>);

impl Writer for Rover<'_> {
    async fn update(&mut self) {
        self.0.rotate_left(1);
        self.0[0].update().await;
    }
}

pub async fn run() {
    let server = &ApiServer::connect("BENCH_OURS").await;
    let report = |what: &str, figure: String| {
        println!("{what:<58}{figure:>22}{:>10.1} MiB", server.process.resident_mib());
    };

    let start = Instant::now();
    let create = |index| async move { server.create(&format!("n{}", index % WATCHERS), &format!("db-{index}")).await };
    let mut objects: Vec<_> = stream::iter(0..OBJECTS).map(create).buffered(CREATORS).collect().await;
    report("create 100,000 objects", format!("{:.0}/s", OBJECTS as f64 / start.elapsed().as_secs_f64()));
    let mut writers: Vec<_> = (0..WRITERS).map(|_| Rover(objects.drain(..OBJECTS / WRITERS).collect())).collect();

    report("update them in turn", format!("{:.0}/s", round(&mut writers, ROUND).await.1));

    let watchers = watch_all(server, |index| format!("{GROUP}/namespaces/n{index}/databases")).await;
    let (updates, rate) = round(&mut writers, ROUND).await;
    watchers.receive(updates as usize).await;
    report("the same with 1,000 watchers, one for each namespace", format!("{rate:.0}/s"));

    let watchers = watch_all(server, |_| format!("{GROUP}/databases")).await;
    let start = Instant::now();
    let updates = stream::iter(&mut writers).for_each_concurrent(None, async |writer| {
        for _ in 0..BROADCASTS {
            writer.update().await;
        }
    });
    let events = WRITERS * BROADCASTS * WATCHERS;
    tokio::join!(updates, watchers.receive(events));
    report("1,000 watchers of everything", format!("{:.0} events/s", events as f64 / start.elapsed().as_secs_f64()));

    for (what, limit) in [("list them in pages of 500", 500), ("list them at once", 0)] {
        let start = Instant::now();
        assert!(count(server, limit).await >= OBJECTS);
        report(what, format!("{:.1} s", start.elapsed().as_secs_f64()));
    }
}

async fn page(server: &ApiServer, limit: usize, token: &str) -> List {
    let path = format!("{GROUP}/databases?limit={limit}&continue={token}");
    serde_json::from_str(&server.send("GET", &path, String::new()).await.unwrap()).unwrap()
}

async fn count(server: &ApiServer, limit: usize) -> usize {
    let (mut count, mut token) = (0, String::new());
    loop {
        let page = page(server, limit, &token).await;
        count += page.items.len();
        token = page.metadata.continue_.unwrap_or_default();
        if token.is_empty() {
            return count;
        }
    }
}

/// Tasks that read watches and count their events.
struct Watchers {
    counts: tokio::sync::mpsc::UnboundedReceiver<()>,
    _tasks: tokio::task::JoinSet<()>,
}

impl Watchers {
    async fn receive(mut self, events: usize) {
        for _ in 0..events {
            tokio::time::timeout(Duration::from_secs(30), self.counts.recv()).await.expect("every event").unwrap();
        }
    }
}

async fn watch_all(server: &ApiServer, path: impl Fn(usize) -> String) -> Watchers {
    let revision = page(server, 1, "").await.metadata.resource_version.unwrap();
    let (sender, counts) = tokio::sync::mpsc::unbounded_channel();
    let mut tasks = tokio::task::JoinSet::new();
    for index in 0..WATCHERS {
        let request = http::Request::get(format!("{}?watch=true&resourceVersion={revision}", path(index)));
        let (client, sender) = (server.client.clone(), sender.clone());
        let mut body = Box::pin(client.request_stream(request.body(Vec::new()).unwrap()).await.unwrap());
        tasks.spawn(async move {
            let mut line = Vec::new();
            while body.read_until(b'\n', &mut line).await.unwrap() > 0 {
                assert!(line.starts_with(br#"{"type":"MODIFIED""#), "{}", String::from_utf8_lossy(&line));
                let _ = sender.send(());
                line.clear();
            }
        });
    }
    Watchers { counts, _tasks: tasks }
}
