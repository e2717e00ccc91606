//! Requests and servers that the tests share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::Client;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use strategy_core::server::{Server, ServerBuilder, Serving};
use strategy_examples::database::Database;
use strategy_tests::reference;
use strategy_tests::scenario::{self, Reply};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

pub const DATABASES: &str = "/apis/example.com/v1/namespaces/default/databases";

pub fn database(name: &str) -> Value {
    json!({
        "apiVersion": "example.com/v1",
        "kind": "Database",
        "metadata": {"name": name},
        "spec": {"size": "1Gi", "storageClass": "fast"},
    })
}

pub async fn get(client: &Client, path: &str) -> Reply {
    get_with(client, path, json!({})).await
}

pub async fn get_with(client: &Client, path: &str, headers: Value) -> Reply {
    scenario::send(client, &format!("GET {path}"), "", None, headers.as_object().unwrap()).await.unwrap()
}

pub async fn send(client: &Client, request: &str, content_type: &str, body: impl ToString) -> Reply {
    scenario::send(client, request, content_type, Some(body.to_string()), &Default::default()).await.unwrap()
}

/// Returns the created object.
pub async fn create(client: &Client, collection: &str, object: Value) -> Value {
    let reply = send(client, &format!("POST {collection}"), "json", object).await;
    assert_eq!(reply.code, 201, "{}", reply.body);
    reply.body
}

pub fn database_server() -> ServerBuilder {
    Server::builder().strategy::<Database>()
}

/// A kubeconfig in a folder of its own.
pub struct Kubeconfig {
    pub path: PathBuf,
    _folder: TempDir,
}

impl Kubeconfig {
    pub fn reserve() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("kubeconfig"), _folder: folder }
    }

    pub fn read(&self) -> Value {
        serde_json::from_slice(&std::fs::read(&self.path).unwrap()).unwrap()
    }

    pub async fn client(&self) -> Client {
        reference::connect(&self.path).await
    }

    /// A client that has these credentials instead of the file's.
    pub async fn client_as(&self, user: Value) -> Client {
        client_as(&self.path, user).await
    }

    /// A connection on which the test speaks HTTP/1.1 itself.
    pub async fn raw(&self) -> Raw {
        Raw { stream: BufReader::new(self.connect(b"http/1.1").await), token: self.token() }
    }

    pub fn token(&self) -> String {
        self.read()["users"][0]["user"]["token"].as_str().unwrap().to_owned()
    }

    pub async fn connect(&self, protocol: &[u8]) -> TlsStream<TcpStream> {
        let config = self.read();
        let cluster = &config["clusters"][0]["cluster"];
        let pem = BASE64_STANDARD.decode(cluster["certificate-authority-data"].as_str().unwrap()).unwrap();
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).map(Result::unwrap));
        let provider = rustls::crypto::CryptoProvider::get_default().expect("the server's provider").clone();
        let tls = rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let mut tls = tls.with_root_certificates(roots).with_no_client_auth();
        tls.alpn_protocols = vec![protocol.into()];
        let socket =
            TcpStream::connect(cluster["server"].as_str().unwrap().trim_start_matches("https://")).await.unwrap();
        TlsConnector::from(Arc::new(tls)).connect("localhost".try_into().unwrap(), socket).await.unwrap()
    }
}

pub async fn client_as(kubeconfig: &Path, user: Value) -> Client {
    let mut config = reference::config(kubeconfig).await;
    config.auth_info = serde_json::from_value(user).unwrap();
    config.try_into().unwrap()
}

pub async fn on_loopback(builder: ServerBuilder) -> (Serving, Kubeconfig) {
    let kubeconfig = Kubeconfig::reserve();
    (builder.build().listen_on_loopback(&kubeconfig.path).await.unwrap(), kubeconfig)
}

pub struct Raw {
    pub stream: BufReader<TlsStream<TcpStream>>,
    token: String,
}

impl Raw {
    /// Sends the head of a request whose body is to have `length` bytes.
    pub async fn begin(&mut self, request: &str, length: usize) {
        let head = format!(
            "{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer {}\r\n\
             Content-Length: {length}\r\n\r\n",
            self.token
        );
        self.write(head.as_bytes()).await;
    }

    pub async fn write(&mut self, bytes: &[u8]) {
        self.stream.write_all(bytes).await.unwrap();
        self.stream.flush().await.unwrap();
    }

    pub async fn code(&mut self) -> u16 {
        let mut line = String::new();
        self.stream.read_line(&mut line).await.unwrap();
        line.split(' ').nth(1).unwrap_or_else(|| panic!("no status in {line:?}")).parse().unwrap()
    }
}

/// Runs a test against the `fake-cluster` example with these flags.
pub fn with_kubectl(flags: &[&str], test: impl FnOnce(Kubectl<'_>)) {
    let kubeconfig = Kubeconfig::reserve();
    let mut server = Command::new(reference::example("fake-cluster"));
    let _server = reference::Process::spawn_until_ready(server.args(flags).arg("--kubeconfig").arg(&kubeconfig.path));
    test(Kubectl(&kubeconfig.path));
}

/// The real kubectl. An argument never holds a space, so a command is one text.
pub struct Kubectl<'a>(pub &'a Path);

impl Kubectl<'_> {
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = reference::kubectl(self.0);
        command.args(arguments.split(' '));
        command
    }

    /// Returns the exit code, the output with its runs of spaces made single, and the errors.
    pub fn attempt(&self, arguments: &str, input: &str) -> (Option<i32>, String, String) {
        let file = self.0.with_extension("input");
        std::fs::write(&file, input).unwrap();
        let output = self.command(arguments).stdin(std::fs::File::open(file).unwrap()).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let lines: Vec<_> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        (output.status.code(), lines.join("\n"), String::from_utf8(output.stderr).unwrap())
    }

    /// Requires success with no warning.
    #[track_caller]
    pub fn feed(&self, arguments: &str, input: &str) -> String {
        let (code, output, errors) = self.attempt(arguments, input);
        assert_eq!((code, errors.as_str()), (Some(0), ""), "kubectl {arguments}");
        output
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        self.feed(arguments, "")
    }
}
