//! The in-process measurements of `bench/run`. Each prints the seconds that its work takes.

mod checking;
mod running;

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use plangate_changes::{Contents, Workspace};

const SAMPLING: Duration = Duration::from_millis(400);

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let seconds = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["parse-json", file] => checking::parse_json(file)?,
        ["parse-sql", file] => checking::parse_sql(file)?,
        ["parse-shell", file] => checking::parse_shell(file)?,
        ["check", file, threads] => checking::check(file, threads.parse()?)?,
        ["rego", policy, input] => checking::rego(policy, input)?,
        ["durable", steps, runs] => running::durable(steps.parse()?, runs.parse()?)?,
        ["looped", items] => running::looped(items.parse()?)?,
        ["referring", steps] => running::referring(steps.parse()?)?,
        ["fill", runs] => return running::fill(runs.parse()?).map(|store| println!("{store}")),
        ["checkpoint", store, folder] => return checkpoint(store.as_ref(), folder.as_ref()),
        _ => bail!("bench/run calls this program"),
    };
    println!("{seconds}");
    Ok(())
}

/// Timed as a whole process, as Git is.
fn checkpoint(store: &Path, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(store)?;
    let contents = Contents::open(&store.canonicalize()?, &[0; 32])?;
    let writer = contents.writer()?;
    Workspace { root: folder.canonicalize()?, own: Vec::new() }.checkpoint(&writer)?;
    Ok(writer.commit()?)
}

/// The median time of `work`, after one call to warm up.
fn median_seconds<T>(mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    black_box(work()?);
    let (begun, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < 3 || begun.elapsed() < SAMPLING {
        let start = Instant::now();
        black_box(work()?);
        samples.push(start.elapsed());
    }
    samples.sort_unstable();
    Ok(samples[samples.len() / 2].as_secs_f64())
}
