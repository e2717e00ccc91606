//! A million writes to one object through the whole write path, under a watcher that never reads.

use strategy_core::fake::FakeCluster;

use crate::database::Database;
use crate::load::{ApiServer, GROUP, Process, Writer};

/// Whether memory stays flat.
pub async fn run() -> bool {
    let cluster = FakeCluster::builder().strategy::<Database>().build();
    let server = ApiServer { client: cluster.client(), process: Process("self".into()) };
    let watch = http::Request::get(format!("{GROUP}/databases?watch=true")).body(Vec::new()).unwrap();
    let _stalled = server.client.request_stream(watch).await.unwrap();
    let mut writer = server.create("default", "db").await;
    let mut resident_after = async |writes| {
        for _ in 0..writes {
            writer.update().await;
        }
        server.process.resident_mib()
    };
    let (early, late) = (resident_after(100_000).await, resident_after(900_000).await);
    println!("in memory: {early:.1} MiB after 100,000 writes, {late:.1} MiB after 1,000,000 (needs under 10% more)");
    late < early * 1.1
}
