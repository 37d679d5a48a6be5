//! Limits a confined command's total memory, processes and disk use by polling, since OS limits are per process.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

pub(super) const DISK_BYTES: u64 = 2 << 30;
/// The size of each of `/tmp` and `/dev/shm`.
pub(super) const SCRATCH_BYTES: u64 = 1 << 30;
const MEMORY_KIB: u64 = 4 << 20;
const PROCESSES: usize = 1024;
const FILES: u64 = 500_000;
const TICK: Duration = Duration::from_millis(50);

/// Resolves with the name of a limit once the process tree under `top`, which writes to `upper`, exceeds it.
pub(super) async fn watch(top: u32, upper: &Path) -> &'static str {
    let mut next_count = Instant::now();
    loop {
        tokio::time::sleep(TICK).await;
        let processes = family_of(top);
        if processes.len() > PROCESSES {
            return "1,024 processes";
        }
        if processes.iter().filter_map(|id| own_memory(*id)).sum::<u64>() > MEMORY_KIB {
            return "4 GiB of memory";
        }
        if next_count <= Instant::now() {
            let (started, upper) = (Instant::now(), upper.to_owned());
            if tokio::task::spawn_blocking(move || is_too_large(&upper)).await.unwrap_or(true) {
                return "2 GiB or 500,000 files on the disk";
            }
            // Spend at most a fifth of the time counting files.
            next_count = Instant::now() + started.elapsed() * 4;
        }
    }
}

/// Lists `top` and its descendants. Orphans are reparented to the sandbox's PID 1, so none is missed.
fn family_of(top: u32) -> Vec<u32> {
    let (mut family, mut read) = (vec![top], 0);
    while let Some(id) = family.get(read).copied().filter(|_| family.len() <= PROCESSES) {
        for thread in fs::read_dir(format!("/proc/{id}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            family.extend(children.split_ascii_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        read += 1;
    }
    family
}

/// The process's memory in KiB, excluding mapped files.
fn own_memory(id: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let sizes = status.lines().filter_map(|line| {
        ["RssAnon:", "RssShmem:", "VmSwap:"].iter().find_map(|label| line.strip_prefix(label))
    });
    Some(sizes.filter_map(|size| size.trim_end_matches("kB").trim().parse::<u64>().ok()).sum())
}

fn is_too_large(top: &Path) -> bool {
    let (mut pending, mut files, mut bytes) = (vec![top.to_owned()], 0, 0);
    while let Some(folder) = pending.pop().filter(|_| files <= FILES && bytes <= DISK_BYTES) {
        for (path, found) in fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
        {
            (files, bytes) = (files + 1, bytes + found.len());
            pending.extend(found.is_dir().then_some(path));
        }
    }
    files > FILES || bytes > DISK_BYTES
}
