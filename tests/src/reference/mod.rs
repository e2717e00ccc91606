//! Starts real programs on loopback, and stops them on drop.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde_json::Value;
use tempfile::TempDir;

/// The path of `kubectl`, `etcd` or another program of the reference installation. Panics if it is not installed.
pub fn program(name: &str) -> PathBuf {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let cache = || variable("XDG_CACHE_HOME").unwrap_or_else(|| variable("HOME").unwrap_or_default().join(".cache"));
    let prefix = variable("REFERENCE_PREFIX").unwrap_or_else(|| cache().join("kubernetes-1.34.3"));
    let path = prefix.join("bin").join(name);
    assert!(path.exists(), "{} is missing: tests/conformance/reference-server installs it", path.display());
    path
}

/// Builds one of the examples, with the features of this test, and returns its path.
pub fn example(name: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--workspace", "--message-format=json", "--example", name]);
    if cfg!(feature = "etcd") {
        cargo.arg("--features=etcd");
    }
    // Cargo sets these for a test. ring's build script watches them, so they would set off a build of all above it.
    for (variable, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"]
            .iter()
            .any(|start| variable.to_string_lossy().starts_with(start))
        {
            cargo.env_remove(variable);
        }
    }
    let output = cargo.stderr(Stdio::inherit()).output().expect("cargo");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map_while(Result::ok);
    let built = messages.filter_map(|message| message["executable"].as_str().map(PathBuf::from)).last();
    built.unwrap_or_else(|| panic!("the example {name} did not build"))
}

/// `kubectl` for this kubeconfig alone. Its cache goes beside the file.
pub fn kubectl(kubeconfig: &Path) -> Command {
    let mut command = Command::new(program("kubectl"));
    command.env("KUBECONFIG", kubeconfig).env("KUBECACHEDIR", kubeconfig.with_extension("cache")).env("KUBERC", "off");
    command
}

/// The settings in a kubeconfig, without kube's retries: a test sees each answer.
pub async fn config(kubeconfig: &Path) -> Config {
    let file = Kubeconfig::read_from(kubeconfig).expect("a readable kubeconfig");
    let mut config = Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.expect("a usable one");
    (config.default_retry, config.proxy_url) = (false, None);
    config
}

/// A client for a kubeconfig.
pub async fn connect(kubeconfig: &Path) -> Client {
    Client::try_from(config(kubeconfig).await).expect("a client")
}

/// A number from the environment, by which a run of a differential test is made longer.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").and_then(|socket| socket.local_addr()).expect("a free port").port()
}

/// A child process that is asked to stop on drop.
pub struct Process(Child);

impl Process {
    /// Starts the command. Panics if it cannot.
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")))
    }

    /// Starts the command and waits for a line of its output that starts with `ready`.
    pub fn spawn_until_ready(command: &mut Command) -> Self {
        let mut process = Self::spawn(command.stdout(Stdio::piped()));
        let output = BufReader::new(process.0.stdout.as_mut().expect("a pipe"));
        let ready = output.lines().map_while(Result::ok).any(|line| line.starts_with("ready"));
        assert!(ready, "{command:?} ended before it was ready");
        process
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// Ends the process at once, as a crash would.
    pub fn kill(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).expect("a child of ours");
    }

    /// Sends TERM and waits. A process that takes more than twenty seconds is killed.
    pub fn stop(&mut self) -> std::io::Result<ExitStatus> {
        if self.0.try_wait()?.is_none() {
            Command::new("sh").args(["-c", "kill -TERM $0", &self.id().to_string()]).status()?;
        }
        let deadline = Instant::now() + Duration::from_secs(20);
        while self.0.try_wait()?.is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.0.kill()?;
        self.0.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

/// A real kube-apiserver with its etcd. It runs no controllers.
pub struct Reference {
    kubeconfig: PathBuf,
    // The process stops before its folder goes.
    _running: Option<(Process, TempDir)>,
}

impl Reference {
    /// Starts a server with extra kube-apiserver flags, and waits until it is ready.
    pub fn start(flags: &[&str]) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("conformance/reference-server");
        let process = Process::spawn_until_ready(Command::new(script).arg(folder.path()).args(flags));
        Self { kubeconfig: folder.path().join("kubeconfig"), _running: Some((process, folder)) }
    }

    /// The running reference server that `REFERENCE_KUBECONFIG` names, or else a new one.
    pub fn shared() -> Self {
        match std::env::var_os("REFERENCE_KUBECONFIG") {
            Some(path) => Self { kubeconfig: path.into(), _running: None },
            None => Self::start(&[]),
        }
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The administrator's client.
    pub async fn client(&self) -> Client {
        connect(&self.kubeconfig).await
    }
}
