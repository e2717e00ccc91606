//! Finds a controller's crash and staleness bugs, by disturbing its runs and comparing them with undisturbed ones.
//!
//! `search` chooses the runs. Each is played by `run`, with a `director` between the controllers and the cluster, and
//! leaves a `history`. `expectation` learns from the undisturbed ones what the others must look like.

mod addresses;
mod api;
mod at_rest;
mod director;
mod disturbance;
mod edits;
mod expectation;
mod gate;
mod history;
mod ignored;
mod names;
mod objects;
mod pace;
mod panics;
mod random;
mod report;
mod run;
mod search;
mod secrets;
mod state;
mod symptom;
mod tidy;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, LocalBoxFuture};
use kube::Client;
use serde::Serialize;
use serde_json::Value;

use self::edits::Edit;
use self::ignored::Ignored;
pub use self::objects::Objects;
pub use self::report::{Finding, Report};
pub use self::symptom::Problem;
use super::{FakeCluster, FakeClusterBuilder};

/// The name of the step in which the controllers start.
const START: &str = "start";

/// Keeps sums of times from overflowing.
const LONGEST_QUIET: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A controller and a few steps, to be run once for each thing that can go wrong. It needs no assertion: after each
/// step, a disturbed run must come to the state of an undisturbed one.
///
/// ```
/// use k8s_openapi::api::core::v1::ConfigMap;
/// use kube::api::{Api, Patch, PatchParams};
/// use strategy_core::fake::{Exploration, FakeCluster};
///
/// // It does not try again after an error.
/// async fn greet(client: kube::Client) {
///     let hello = serde_json::json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "hello"}});
///     let maps = Api::<ConfigMap>::default_namespaced(client);
///     let _ = maps.patch("hello", &PatchParams::apply("greeter"), &Patch::Apply(hello)).await;
///     std::future::pending().await
/// }
///
/// let report = Exploration::new(FakeCluster::builder).controller(greet).run();
/// assert_eq!(report.findings()[0].disturbance(), Some("start: error on apply ConfigMap"), "{report}");
/// ```
///
/// `docs/exploration.md`, in the repository, lists the disturbances and what is compared.
#[derive(Clone)]
#[must_use = "an exploration does nothing until it is run"]
pub struct Exploration {
    cluster: Arc<dyn Fn() -> FakeClusterBuilder + Send + Sync>,
    programs: Vec<Program>,
    steps: Vec<Step>,
    invariants: Vec<(String, Arc<Invariant>)>,
    outside: Vec<(String, Arc<dyn Fn() -> Value + Send + Sync>)>,
    additions: Vec<Arc<Addition>>,
    ignored: Ignored,
    /// What the report says besides its findings.
    notes: Vec<String>,
    quiet: Duration,
    budget: usize,
    pairs: usize,
    seed: u64,
    threads: Option<usize>,
    replay: Option<String>,
}

type Invariant = dyn Fn(&Objects<'_>) -> bool + Send + Sync;
type Addition = dyn Fn(Exploration, &FakeCluster) -> Exploration + Send + Sync;
type Action = dyn Fn(FakeCluster) -> LocalBoxFuture<'static, kube::Result<()>> + Send + Sync;

/// A controller under test.
#[derive(Clone)]
struct Program {
    name: String,
    main: Arc<dyn Fn(Client) -> BoxFuture<'static, ()> + Send + Sync>,
}

#[derive(Clone)]
struct Step {
    name: String,
    action: Arc<Action>,
    edit: Option<Edit>,
}

impl Exploration {
    /// `cluster` is called for each run. The exploration sets its seed.
    pub fn new(cluster: impl Fn() -> FakeClusterBuilder + Send + Sync + 'static) -> Self {
        let exploration = Self {
            cluster: Arc::new(cluster),
            programs: Vec::new(),
            steps: Vec::new(),
            invariants: Vec::new(),
            outside: Vec::new(),
            additions: Vec::new(),
            ignored: Ignored::default(),
            notes: Vec::new(),
            quiet: Duration::from_secs(6 * 60),
            budget: usize::MAX,
            pairs: 0,
            seed: 0,
            threads: None,
            replay: None,
        };
        exploration.step(START, async |_| Ok(()))
    }

    /// Adds a controller, which runs until it is dropped. `main` is called again after each crash, so make all that
    /// the process keeps in memory inside it.
    pub fn controller<F>(self, main: impl Fn(Client) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.controller_as("controller", main)
    }

    /// Adds a [`controller`](Self::controller) whose client has this [name](FakeCluster::client_as). Two replicas are
    /// `operator/a` and `operator/b`. Each controller is disturbed by itself.
    pub fn controller_as<F>(mut self, name: &str, main: impl Fn(Client) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let name = unique(name, "-", |name| self.programs.iter().any(|other| other.name == name));
        self.programs.push(Program { name, main: Arc::new(move |client| main(client).boxed()) });
        self
    }

    /// Adds something that a user does. The exploration waits for the controllers after it, and then compares.
    ///
    /// A disturbed run is skipped if a step fails in it, or changes a child that the controller has yet to catch up on.
    pub fn step(
        self,
        name: &str,
        action: impl AsyncFn(FakeCluster) -> kube::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let action = Arc::new(action);
        let boxed = move |cluster| {
            let action = action.clone();
            async move { action(cluster).await }.boxed_local()
        };
        self.with_step(name, Arc::new(boxed), None)
    }

    fn with_step(mut self, name: &str, action: Arc<Action>, edit: Option<Edit>) -> Self {
        let name = unique(name, " #", |name| self.steps.iter().any(|other| other.name == name));
        self.steps.push(Step { name, action, edit });
        self
    }

    /// Adds something that must hold after every write, in every run.
    pub fn invariant(mut self, name: &str, holds: impl Fn(&Objects<'_>) -> bool + Send + Sync + 'static) -> Self {
        self.invariants.push((name.to_owned(), Arc::new(holds)));
        self
    }

    /// Compares something outside the cluster too, such as what a mock holds.
    pub fn compare<T: Serialize>(mut self, name: &str, read: impl Fn() -> T + Send + Sync + 'static) -> Self {
        let read = move || serde_json::to_value(read()).unwrap_or_else(|error| panic!("it is not JSON: {error}"));
        self.outside.push((name.to_owned(), Arc::new(read)));
        self
    }

    /// Calls `add` at the start of each run, inside its runtime and with its cluster. Make mocks there, and add the
    /// controllers, steps and checks that use them. Its steps come after the others.
    pub fn each_run(mut self, add: impl Fn(Self, &FakeCluster) -> Self + Send + Sync + 'static) -> Self {
        self.additions.push(Arc::new(add));
        self
    }

    /// Does not compare this field, or those below it. `path` is spelt as in the report. In both texts `*` stands for
    /// anything.
    pub fn ignore_field(mut self, kind: &str, path: &str) -> Self {
        self.ignored.fields.push((kind.to_owned(), path.to_owned()));
        self
    }

    /// Neither compares, counts nor deletes these objects. In both texts `*` stands for anything.
    pub fn ignore_objects(mut self, kind: &str, name: &str) -> Self {
        self.ignored.objects.push((kind.to_owned(), name.to_owned()));
        self
    }

    /// Leaves out each disturbance whose name contains this text, in which `*` stands for anything.
    pub fn ignore_disturbances(mut self, text: &str) -> Self {
        self.ignored.disturbances.push(format!("*{text}*"));
        self
    }

    /// How long, in paused time, nothing must change before a step counts as done: six minutes unless it is given.
    /// Make it longer than the controller's slowest retry.
    pub fn quiet(mut self, quiet: Duration) -> Self {
        self.quiet = quiet.min(LONGEST_QUIET);
        self
    }

    /// Tries at most this many single disturbances, chosen by the [`seed`](Self::seed). By default it tries all.
    pub fn budget(mut self, runs: usize) -> Self {
        self.budget = runs;
        self
    }

    /// Also makes up to this many runs with two disturbances, chosen by the [`seed`](Self::seed). The second may strike
    /// the recovery from the first.
    pub fn pairs(mut self, runs: usize) -> Self {
        self.pairs = runs;
        self
    }

    /// Decides what a budget leaves out, and seeds uids, generated names and `fastrand`. It is 0 unless it is given.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// How many runs go on at once: one for each core unless it is given. A controller that binds a fixed port or keeps
    /// state in a `static` needs 1.
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Tries only the disturbance of this [name](Finding::disturbance). Its run comes first and has no limit on real
    /// time, so a breakpoint stops in it.
    pub fn replay(mut self, name: &str) -> Self {
        self.replay = Some(name.to_owned());
        self
    }

    /// Makes the runs, each on a thread and a runtime of its own, and blocks until they are done. Every ten seconds it
    /// writes its progress to the standard error stream.
    pub fn run(self) -> Report {
        search::explore(&self)
    }
}

impl fmt::Debug for Exploration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps: Vec<_> = self.steps.iter().map(|step| &step.name).collect();
        f.debug_struct("Exploration").field("steps", &steps).finish_non_exhaustive()
    }
}

fn unique(name: &str, separator: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name}{separator}{number}"));
    [name.to_owned()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}
