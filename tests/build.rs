//! Gathers the README's Rust into one file, so that its tests run as a reader would run them.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../README.md");
    let readme = fs::read_to_string("../README.md")?;
    let code: String = readme.split("```").filter_map(|block| block.strip_prefix("rust")).collect();
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("readme.rs"), code)
}
