//! Tells whether new CRDs break the users of the old ones.
//!
//! ```sh
//! cargo run --example crd-check -- released.yaml next.yaml
//! ```

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use strategy_core::upgrade::{Error, Report, UpgradeCheck, read_crds};

/// Compares the CRDs in two YAML or JSON files, or in two folders of them.
///
/// Exits with 0 if nothing breaks, with 1 if something does, and with 2 if a file cannot be read.
#[derive(Parser)]
struct Arguments {
    /// The CRDs that were last released
    old: PathBuf,
    /// The CRDs that are to follow them
    new: PathBuf,
    /// Accept the finding of this name, or with a final * all whose names start so
    #[arg(long, value_name = "NAME")]
    accept: Vec<String>,
}

fn check(arguments: Arguments) -> Result<Report, Error> {
    let (old, new) = (read_crds(arguments.old)?, read_crds(arguments.new)?);
    arguments.accept.into_iter().fold(UpgradeCheck::of_crds(new), UpgradeCheck::accept).against(&old)
}

fn main() -> ExitCode {
    match check(Arguments::parse()) {
        Ok(report) => {
            // A reader that leaves early, such as `head`, does not change the verdict.
            let _ = writeln!(io::stdout(), "{report}");
            ExitCode::from(u8::from(!report.findings().is_empty()))
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}
