//! Writes through `kube::Api` to the fake cluster, to kube-fake-client and to a real API server.
//!
//! The real server is the one in `BENCH_KUBECONFIG`; without it only the two fakes are compared. An argument keeps the
//! rows whose name contains it.

mod writes;

use std::process::ExitCode;
use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{Api, ObjectMeta, Patch, PatchParams};
use kube::config::{Config, Kubeconfig};
use kube::{Client, CustomResourceExt};
use strategy_core::fake::FakeCluster;
use tokio::runtime::{Builder, Runtime};

use self::writes::{Verb, Writer, current, old};

/// Each write, and how many times kube-fake-client's time it may take.
const TARGETS: [(Verb, &str, f64); 3] =
    [(Verb::Create, "create", 3.0), (Verb::Replace, "replace", 3.0), (Verb::Apply, "apply", 1.5)];
const ROUNDS: usize = 21;
const FAKE_WRITES: u32 = 200;
const REAL_WRITES: u32 = 10;

fn main() -> ExitCode {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let _inside = runtime.enter();
    let real = std::env::var("BENCH_KUBECONFIG").ok().map(|file| runtime.block_on(real_server(&file)));
    let mut real = real.map(|client| current::writers(&runtime, client));

    println!("Median µs of a write: CPU time for the fakes, and time on the clock for the real server.\n");
    let (ours, theirs) = ("ours", "kube-fake-client");
    println!("{:<24}{ours:>8}{theirs:>18}{:>8}{:>9}{:>8}{:>8}", "", "times", "at most", "real", "faster");
    let mut missed = false;
    for (index, kind) in ["Deployment", "custom resource"].into_iter().enumerate() {
        for (verb, name, most) in TARGETS {
            let row = format!("{kind} {name}");
            if row.contains(&filter) {
                let (ours, theirs, real) =
                    race(verb, &mut fakes(&runtime, index), real.as_mut().map(|real| &mut real[index]));
                let times = ours / theirs;
                let real = real.map(|real| format!("{real:>8.0}{:>8.1}", real / ours)).unwrap_or_default();
                let verdict = if times <= most { "ok" } else { "MISS" };
                println!("{row:<24}{ours:>8.1}{theirs:>18.1}{times:>8.2}{most:>9}{real}  {verdict}");
                missed |= times > most;
            }
        }
    }
    ExitCode::from(u8::from(missed))
}

/// Ours, then kube-fake-client.
fn fakes(runtime: &Runtime, kind: usize) -> [Writer<'_>; 2] {
    let ours = FakeCluster::builder().crd::<current::Widget>().build().client();
    let theirs = runtime.block_on(kube_fake_client::ClientBuilder::new().with_resource::<old::Widget>().build());
    [current::writers(runtime, ours), old::writers(runtime, theirs.unwrap())]
        .map(|writers| writers.into_iter().nth(kind).unwrap())
}

/// The microseconds of a write to each. They take turns, so that a busy moment slows all alike.
fn race(
    verb: Verb,
    [ours, theirs]: &mut [Writer<'_>; 2],
    mut real: Option<&mut Writer<'_>>,
) -> (f64, f64, Option<f64>) {
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        times[0].push(ours(verb, FAKE_WRITES).on_cpu);
        times[1].push(theirs(verb, FAKE_WRITES).on_cpu);
        times[2].extend(real.as_mut().map(|real| real(verb, REAL_WRITES).on_clock));
    }
    let [Some(ours), Some(theirs), real] = times.map(median_micros) else { unreachable!("both fakes ran") };
    (ours, theirs, real)
}

fn median_micros(mut times: Vec<Duration>) -> Option<f64> {
    times.sort();
    times.get(times.len() / 2).map(|time| time.as_secs_f64() * 1e6)
}

/// A client whose default namespace is new, on a server that serves Widgets.
async fn real_server(kubeconfig: &str) -> Client {
    // kube-fake-client turns on a second provider, so rustls cannot choose.
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider().install_default().unwrap();
    let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await.unwrap();
    let client = Client::try_from(config.clone()).unwrap();

    let metadata = ObjectMeta { generate_name: Some("bench-".into()), ..Default::default() };
    let namespace = Namespace { metadata, ..Default::default() };
    let namespace = Api::all(client.clone()).create(&Default::default(), &namespace).await.unwrap();
    config.default_namespace = namespace.metadata.name.unwrap();

    let (name, definition) = (current::Widget::crd_name(), Patch::Apply(current::Widget::crd()));
    let definitions: Api<CustomResourceDefinition> = Api::all(client);
    definitions.patch(name, &PatchParams::apply("bench"), &definition).await.unwrap();
    // For five seconds after a definition is established, the server holds back each create.
    tokio::time::sleep(Duration::from_secs(6)).await;
    Client::try_from(config).unwrap()
}
