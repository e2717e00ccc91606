//! Writes the file that leads a client to a server.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use tempfile::NamedTempFile;

pub(super) fn write(path: &Path, address: SocketAddr, authority_pem: &str, token: &str) -> io::Result<()> {
    let cluster = json!({"server": format!("https://{address}"), "certificate-authority-data": BASE64_STANDARD.encode(authority_pem)});
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "local",
        "clusters": [{"name": "local", "cluster": cluster}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
    });
    let path = std::path::absolute(path)?;
    // A temporary file is private to its owner from the start, and the rename shows it whole or not at all.
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(format!("{config:#}\n").as_bytes())?;
    file.persist(&path)?;
    Ok(())
}
