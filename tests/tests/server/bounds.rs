//! Load, slow clients, and what operators see of them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::available_parallelism;
use std::time::Duration;

use futures::future::{FutureExt, join_all};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};
use kube::Client;
use kube::api::{Api, WatchParams};
use rcgen::DnType;
use strategy_core::limits;
use strategy_core::registry::Hook;
use strategy_core::server::{Access, Bounds, Server, ServerBuilder};
use strategy_examples::database::Database;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tower::ServiceExt;

use crate::pki::Authority;
use crate::support::{DATABASES, create, database, database_server, get, on_loopback, send};

fn bounded(change: impl FnOnce(&mut Bounds)) -> ServerBuilder {
    let mut bounds = Bounds::default();
    change(&mut bounds);
    database_server().bounds(bounds)
}

/// Fails the test rather than let it hang.
async fn eventually<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("it never happened")
}

async fn metrics(client: &Client) -> String {
    get(client, "/metrics").await.body.as_str().unwrap().to_owned()
}

async fn until_metrics_show(client: &Client, line: &str) {
    eventually(async {
        while !metrics(client).await.lines().any(|shown| shown == line) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_request_too_many_gets_429_and_health_and_masters_are_still_answered() {
    let authority = Authority::new("ours");
    let access = Access::standalone().client_certificates(authority.pem()).unwrap();
    let (_serving, kubeconfig) = on_loopback(bounded(|bounds| bounds.requests = 1).access(access)).await;
    let (mut slow, body) = (kubeconfig.raw().await, database("a").to_string());
    slow.begin(&format!("POST {DATABASES}"), body.len()).await;
    let client = kubeconfig.client().await;
    eventually(async { while get(&client, DATABASES).await.code != 429 {} }).await;
    assert_eq!(get(&client, "/readyz").await.code, 200);
    let master = authority.issue("root", |it| it.distinguished_name.push(DnType::OrganizationName, "system:masters"));
    assert_eq!(get(&kubeconfig.client_as(master.user()).await, "/apis/example.com/v1").await.code, 200);
    slow.write(body.as_bytes()).await;
    assert_eq!(slow.code().await, 201);
    assert_eq!(get(&client, DATABASES).await.code, 200);
}

#[tokio::test]
async fn a_watch_holds_its_seat_until_its_client_leaves() {
    let (_serving, kubeconfig) = on_loopback(bounded(|bounds| bounds.watches = 1)).await;
    let client = kubeconfig.client().await;
    let watch = Api::<Database>::all(client.clone()).watch(&WatchParams::default(), "0").await.unwrap();
    assert_eq!(get(&client, &format!("{DATABASES}?watch=true")).await.code, 429);
    drop(watch);
    until_metrics_show(&client, "apiserver_longrunning_requests 0").await;
}

#[tokio::test]
async fn a_body_that_never_comes_gets_504() {
    let (_serving, kubeconfig) = on_loopback(bounded(|bounds| bounds.request_time = Duration::from_millis(50))).await;
    let mut slow = kubeconfig.raw().await;
    slow.begin(&format!("POST {DATABASES}"), 100).await;
    assert_eq!(eventually(slow.code()).await, 504);
}

#[tokio::test]
async fn silent_clients_are_closed_and_a_quiet_watch_is_not() {
    let (serving, kubeconfig) = on_loopback(bounded(|bounds| bounds.slow_client = Duration::from_millis(500))).await;
    let mut watch = kubeconfig.raw().await;
    watch.begin(&format!("GET {DATABASES}?watch=true"), 0).await;
    assert_eq!(watch.code().await, 200);

    let mut before_handshake = TcpStream::connect(serving.address()).await.unwrap();
    let mut inside_headers = kubeconfig.raw().await;
    inside_headers.write(b"GET /apis HTT").await;
    assert_eq!(eventually(before_handshake.read(&mut [0])).await.unwrap_or(0), 0);
    assert_eq!(eventually(inside_headers.stream.read(&mut [0])).await.unwrap_or(0), 0);
    assert!(metrics(&kubeconfig.client().await).await.contains("apiserver_longrunning_requests 1"));
}

#[tokio::test]
async fn a_watcher_that_does_not_read_is_closed() {
    let server = bounded(|bounds| bounds.slow_client = Duration::from_millis(500));
    let (_serving, kubeconfig) = on_loopback(server).await;
    let mut deaf = kubeconfig.raw().await;
    deaf.begin(&format!("GET {DATABASES}?watch=true"), 0).await;
    assert_eq!(deaf.code().await, 200);

    // More than the sockets' buffers hold.
    let client = kubeconfig.client().await;
    for index in 0..40 {
        let mut large = database(&format!("d{index}"));
        large["spec"]["description"] = "x".repeat(256 * 1024).into();
        create(&client, DATABASES, large).await;
    }
    until_metrics_show(&client, "apiserver_longrunning_requests 0").await;
}

#[tokio::test]
async fn in_http2_it_takes_no_other_watcher_with_it() {
    let (_serving, kubeconfig) = on_loopback(bounded(|bounds| bounds.slow_client = Duration::from_secs(2))).await;
    let mut http2 = hyper::client::conn::http2::Builder::new(TokioExecutor::new());
    let socket = TokioIo::new(kubeconfig.connect(b"h2").await);
    let (mut sender, connection) = http2.initial_stream_window_size(1024).handshake(socket).await.unwrap();
    tokio::spawn(connection);
    let mut watch = async |name: &str| {
        let url = format!("https://localhost{DATABASES}?watch=true&fieldSelector=metadata.name%3D{name}");
        let request = http::Request::get(url).header("authorization", format!("Bearer {}", kubeconfig.token()));
        sender.send_request(request.body(String::new()).unwrap()).await.unwrap().into_body()
    };
    let (deaf, mut attentive) = (watch("noisy").await, watch("quiet").await);

    let client = kubeconfig.client().await;
    for letter in ["a", "b", "c"] {
        let mut noisy = database("noisy");
        noisy["spec"]["description"] = letter.repeat(100_000).into();
        send(&client, &format!("PATCH {DATABASES}/noisy?fieldManager=test"), "apply", noisy).await;
    }
    until_metrics_show(&client, "apiserver_longrunning_requests 1").await;
    assert!(deaf.collect().await.is_err());
    create(&client, DATABASES, database("quiet")).await;
    let event = eventually(attentive.frame()).await.unwrap().unwrap().into_data().unwrap();
    assert!(event.starts_with(br#"{"type":"ADDED""#));
}

#[tokio::test]
async fn a_panic_in_a_hook_is_one_500() {
    let hook = Hook::validating(|_: &Database, _| panic!("a faulty hook"));
    let (_serving, kubeconfig) = on_loopback(database_server().hook(hook)).await;
    let client = kubeconfig.client().await;
    assert_eq!(send(&client, &format!("POST {DATABASES}"), "json", database("a")).await.code, 500);
    assert_eq!(get(&client, &format!("{DATABASES}/a")).await.code, 404);
}

#[tokio::test]
async fn metrics_count_requests_under_served_names_only() {
    let (_serving, kubeconfig) = on_loopback(database_server()).await;
    let client = kubeconfig.client().await;
    for name in ["a", "b"] {
        create(&client, DATABASES, database(name)).await;
    }
    get(&client, "/apis/invented/v1/invented").await;
    get(&client, &format!("{DATABASES}/a/invented")).await;
    let text = metrics(&client).await;
    let labels = r#"group="example.com",resource="databases",subresource="",verb="POST",version="v1""#;
    assert!(text.contains(&format!("apiserver_request_total{{code=\"201\",{labels}}} 2\n")), "{text}");
    assert!(text.contains(&format!("apiserver_request_duration_seconds_bucket{{{labels},le=\"60\"}} 2\n")), "{text}");
    assert!(!text.contains("invented"), "{text}");
}

/// A server whose hook keeps its thread, for a database called `slow`, until the sender is dropped.
fn with_slow_hook(server: ServerBuilder) -> (ServerBuilder, mpsc::Sender<()>, Arc<Semaphore>) {
    let ((release, released), entered) = (mpsc::channel(), Arc::new(Semaphore::new(0)));
    let (released, entering) = (Mutex::new(released), entered.clone());
    let hook = Hook::validating(move |database: &Database, _| {
        if database.metadata.name.as_deref() == Some("slow") {
            entering.add_permits(1);
            let waited = released.lock().unwrap().recv_timeout(Duration::from_secs(60));
            assert_ne!(waited, Err(mpsc::RecvTimeoutError::Timeout), "the test could not go on beside the hook");
        }
        Ok(())
    });
    (server.hook(hook), release, entered)
}

#[tokio::test]
async fn a_request_that_computes_holds_up_no_other_even_on_one_thread() {
    let (server, release, entered) = with_slow_hook(database_server());
    let (_serving, kubeconfig) = on_loopback(server).await;
    let (client, other) = (kubeconfig.client().await, kubeconfig.client().await);
    let (cores, mut slow) = (available_parallelism().unwrap().get(), JoinSet::new());
    let count = (cores + 1).min(limits::COMPUTING_REQUESTS - 1);
    for other in std::iter::repeat_n(other, count) {
        slow.spawn(async move { create(&other, &format!("{DATABASES}?dryRun=All"), database("slow")).await });
    }
    eventually(entered.acquire_many(count as u32)).await.unwrap().forget();
    assert_eq!(get(&client, "/livez").await.code, 200);
    create(&client, DATABASES, database("quick")).await;
    drop(release);
    slow.join_all().await;
}

async fn create_in_process(server: &Server, index: usize) -> http::StatusCode {
    let request = http::Request::post(DATABASES).header("authorization", "Bearer secret");
    let body = Full::from(database(&format!("db-{index}")).to_string());
    let request = request.header("content-type", "application/json").body(body).unwrap();
    server.clone().oneshot(request).await.unwrap().status()
}

/// The clock stands still, so no request counts as slow.
#[tokio::test(start_paused = true)]
async fn quick_requests_take_no_more_threads_than_there_are_cores() {
    let (cores, most, present) = (available_parallelism().unwrap().get(), Arc::new(AtomicUsize::new(0)), Arc::new(()));
    let noted = most.clone();
    let hook = Hook::validating(move |_: &Database, _| {
        let others = present.clone();
        std::thread::sleep(Duration::from_millis(2));
        noted.fetch_max(Arc::strong_count(&others) - 1, Ordering::Relaxed);
        Ok(())
    });
    let server = database_server().access(Access::standalone().token("secret", "ada")).hook(hook).build();
    let writes = (0..limits::COMPUTING_REQUESTS).map(|index| create_in_process(&server, index));
    assert!(join_all(writes).await.into_iter().all(|code| code == 201));
    assert!((1..=cores).contains(&most.load(Ordering::Relaxed)), "{most:?} at once on {cores} cores");
}

#[tokio::test(start_paused = true)]
async fn requests_that_nobody_polls_hold_up_no_other() {
    let server = database_server().access(Access::standalone().token("secret", "ada")).build();
    let mut left: Vec<_> = (1..100).map(|index| Box::pin(create_in_process(&server, index))).collect();
    assert!(left.iter_mut().all(|write| write.now_or_never().is_none()));
    assert_eq!(create_in_process(&server, 0).await, 201);
}

#[tokio::test]
async fn a_request_that_computes_too_long_gets_504() {
    let (server, _release, _) = with_slow_hook(bounded(|bounds| bounds.request_time = Duration::from_millis(50)));
    let (_serving, kubeconfig) = on_loopback(server).await;
    let reply = send(&kubeconfig.client().await, &format!("POST {DATABASES}"), "json", database("slow")).await;
    assert_eq!(reply.code, 504);
}

#[tokio::test]
async fn large_requests_wait_for_each_other_and_small_ones_pass_them() {
    let cores = available_parallelism().unwrap().get();
    let (server, release, entered) = with_slow_hook(database_server());
    let (_serving, kubeconfig) = on_loopback(server).await;
    let (client, mut large) = (kubeconfig.client().await, database("slow"));
    large["spec"]["description"] = "x".repeat(limits::LARGE_BODY_BYTES).into();
    let mut writes = JoinSet::new();
    for _ in 0..=cores {
        let (client, large) = (client.clone(), large.clone());
        writes.spawn(async move { send(&client, &format!("POST {DATABASES}?dryRun=All"), "json", large).await.code });
    }
    entered.acquire_many(cores as u32).await.unwrap().forget();
    until_metrics_show(&client, &format!("apiserver_current_inflight_requests {}", cores + 2)).await;
    create(&client, DATABASES, database("quick")).await;
    assert_eq!(entered.available_permits(), 0);
    drop(release);
    assert_eq!(writes.join_all().await, vec![201; cores + 1]);
}
