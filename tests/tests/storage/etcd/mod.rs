//! Tests against real etcd processes on loopback.

mod connection;
mod race;
mod replicas;
mod store;

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use strategy_core::storage::{EtcdBuilder, EtcdStore};
use strategy_tests::reference::{Process, program};
use tempfile::TempDir;

use crate::support::PATIENCE;

/// A port that stays ours while its member is down. It lies below the range that the system hands
/// to outgoing connections, and its UDP twin is held to keep other runs of these tests off it.
pub fn reserve_port() -> u16 {
    loop {
        let address = ("127.0.0.1", fastrand::u16(20_000..32_000));
        if let Ok(twin) = UdpSocket::bind(address)
            && TcpListener::bind(address).is_ok()
        {
            std::mem::forget(twin);
            return address.1;
        }
    }
}

/// An etcd cluster whose members can be killed and started again.
pub struct Etcd {
    members: Vec<Member>,
    scheme: &'static str,
    flags: Vec<OsString>,
    folder: TempDir,
}

struct Member {
    client_port: u16,
    peer_url: String,
    /// Serves health and metrics without TLS.
    metrics_port: u16,
    process: Option<Process>,
}

impl Etcd {
    pub fn start(size: usize) -> Self {
        Self::start_with(size, "http", Vec::new())
    }

    pub fn start_with(size: usize, scheme: &'static str, flags: Vec<OsString>) -> Self {
        let member = |_| Member {
            client_port: reserve_port(),
            peer_url: format!("http://127.0.0.1:{}", reserve_port()),
            metrics_port: reserve_port(),
            process: None,
        };
        let mut etcd =
            Self { members: (0..size).map(member).collect(), scheme, flags, folder: TempDir::new().unwrap() };
        etcd.revive();
        etcd
    }

    /// Starts every member that is not running, and waits until all are healthy.
    pub fn revive(&mut self) {
        for index in 0..self.members.len() {
            if self.members[index].process.is_none() {
                self.members[index].process = Some(Process::spawn(&mut self.command(index)));
            }
        }
        let deadline = Instant::now() + PATIENCE;
        for index in 0..self.members.len() {
            while !self.page(index, "/health").contains(r#""health":"true""#) {
                assert!(
                    Instant::now() < deadline,
                    "etcd is not healthy:\n{:?}",
                    std::fs::read_to_string(self.log(index))
                );
                std::thread::sleep(Duration::from_millis(50));
            }
        }
    }

    fn command(&self, index: usize) -> Command {
        let (member, url) = (&self.members[index], &self.endpoints()[index]);
        let peers: Vec<_> =
            self.members.iter().zip(0..).map(|(peer, name)| format!("{name}={}", peer.peer_url)).collect();
        let mut command = Command::new(program("etcd"));
        command.args(["--name", &index.to_string(), "--initial-cluster", &peers.join(",")]);
        command.args(["--listen-client-urls", url, "--advertise-client-urls", url]);
        command.args(["--listen-peer-urls", &member.peer_url, "--initial-advertise-peer-urls", &member.peer_url]);
        command.args(["--listen-metrics-urls", &format!("http://127.0.0.1:{}", member.metrics_port)]);
        command
            .arg("--data-dir")
            .arg(self.data(index))
            .args(&self.flags)
            .stderr(File::create(self.log(index)).unwrap());
        command
    }

    fn data(&self, index: usize) -> PathBuf {
        self.folder.path().join(index.to_string())
    }

    fn log(&self, index: usize) -> PathBuf {
        self.data(index).with_extension("log")
    }

    /// Ends a member as a crash would.
    pub fn kill(&mut self, index: usize) {
        if let Some(mut process) = self.members[index].process.take() {
            process.kill();
        }
    }

    /// Makes a member hang with its connections open, as it seems to when the network drops packets.
    pub fn freeze(&self, index: usize) {
        let id = self.members[index].process.as_ref().unwrap().id().to_string();
        assert!(Command::new("sh").args(["-c", "kill -STOP $0", &id]).status().unwrap().success());
    }

    /// Moves a stopped member to another port, where earlier clients cannot find it. Returns the old port.
    pub fn move_to(&mut self, index: usize, port: u16) -> u16 {
        std::mem::replace(&mut self.members[index].client_port, port)
    }

    pub fn endpoints(&self) -> Vec<String> {
        self.members.iter().map(|member| format!("{}://127.0.0.1:{}", self.scheme, member.client_port)).collect()
    }

    pub fn builder(&self) -> EtcdBuilder {
        EtcdStore::builder(self.endpoints())
    }

    /// The endpoints, with the leader's first, and the leader's index.
    pub fn leader_first(&self) -> (Vec<String>, usize) {
        let leader = (0..self.members.len()).find(|&index| self.metric(index, "etcd_server_is_leader ") == 1).unwrap();
        let mut endpoints = self.endpoints();
        endpoints.rotate_left(leader);
        (endpoints, leader)
    }

    /// The sum of a member's metrics whose lines hold `pattern`.
    pub fn metric(&self, index: usize, pattern: &str) -> u64 {
        let page = self.page(index, "/metrics");
        let lines = page.lines().filter(|line| !line.starts_with('#') && line.contains(pattern));
        let values: Vec<u64> = lines.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
        assert!(!values.is_empty(), "etcd has no metric {pattern}");
        values.iter().sum()
    }

    fn page(&self, index: usize, path: &str) -> String {
        let mut page = String::new();
        if let Ok(mut socket) = TcpStream::connect(("127.0.0.1", self.members[index].metrics_port)) {
            let request = format!("GET {path} HTTP/1.0\r\n\r\n");
            let _ = socket.write_all(request.as_bytes()).and_then(|()| socket.read_to_string(&mut page));
        }
        page
    }

    pub fn etcdctl(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(program("etcdctl"));
        let output = command.args(["--endpoints", &self.endpoints().join(",")]).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn compact(&self) {
        let answer: Value = serde_json::from_str(&self.etcdctl(&["get", "none", "--write-out=json"])).unwrap();
        self.etcdctl(&["compact", "--physical", &answer["header"]["revision"].to_string()]);
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        (0..self.members.len()).for_each(|index| self.kill(index));
    }
}
