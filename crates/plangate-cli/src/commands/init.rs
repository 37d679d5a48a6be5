//! `plangate init`

use std::fs::File;
use std::io::{ErrorKind, Write};

use anyhow::anyhow;

use crate::{Exit, output};

const FILE: &str = "plangate.yaml";

pub(super) fn run() -> anyhow::Result<Exit> {
    let written = File::create_new(FILE).and_then(|mut file| file.write_all(include_bytes!("init.yaml")));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => anyhow!("{FILE} is already there, and was left as it is"),
        _ => anyhow!("cannot write {FILE}: {error}"),
    })?;
    output::print(&format!("Wrote {FILE}. Commands that run in this folder now use it.\n"))?;
    Ok(Exit::Done)
}
