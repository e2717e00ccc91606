//! Serves the admission webhook of `Database`, and the admission and conversion webhooks of `Share`.
//!
//! ```sh
//! cargo run --example webhooks -- manifests --namespace operators | kubectl apply -f -
//! cargo run --example webhooks -- serve --tls /tls    # behind the Service `webhooks` of that namespace
//! ```

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Parser;
use strategy_core::kube::{WebhookAddress, Webhooks};
use strategy_examples::{database::Database, share};

/// The webhooks of the example kinds.
#[derive(Parser)]
enum Command {
    /// Print the CRD of Share and the webhook configurations, for cert-manager's Certificate `webhooks`
    Manifests {
        /// The namespace of the Service and of the Certificate
        #[arg(long)]
        namespace: String,
    },
    /// Serve until TERM or Ctrl-C
    Serve {
        /// The folder of tls.crt and tls.key
        #[arg(long, value_name = "FOLDER")]
        tls: PathBuf,
        /// Where to listen
        #[arg(long, default_value = "0.0.0.0:8443")]
        listen: SocketAddr,
    },
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let webhooks = Webhooks::default().strategy::<Database>().versions(&share::versions());
    match Command::parse() {
        Command::Manifests { namespace } => {
            let address =
                WebhookAddress::service(&namespace, "webhooks", 443).cert_manager(&format!("{namespace}/webhooks"));
            print!("{}", webhooks.manifests("webhooks.example.com", &address)?);
        }
        Command::Serve { tls, listen } => {
            tracing_subscriber::fmt().init();
            webhooks.listen(listen, tls).await?.until_signal().await?;
        }
    }
    Ok(())
}
