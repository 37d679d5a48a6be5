//! Confines a command that nobody has approved, with bubblewrap.
//!
//! It gets namespaces of its own, so no network, no socket and no process of the host. Its root is empty and read-only,
//! but for the system's programs, the toolchains on `PATH`, and the workspace under an overlay that takes its writes.

mod limits;
mod toolchains;

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Failure, Outcome};

const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
/// The name prefixes of the `/etc` entries that programs need. The rest may hold credentials.
const SETTINGS: &str = "alternatives ld.so. ld-musl localtime timezone nsswitch.conf os-release debian_version mime.types \
    protocols services hosts fonts java python perl terminfo";
const ACCOUNTS_AND_CERTIFICATES: [&str; 4] =
    ["/etc/passwd", "/etc/group", "/etc/ssl/certs", "/etc/ssl/openssl.cnf"];
/// The sandbox's PID 1. When this shell exits, all other processes are killed before bubblewrap reports the exit.
const FIRST_PROCESS: &str = r#"ulimit -c 0; ulimit -f "$0"; "$@"; code=$?
for file in /tmp/*; do [ -f "$file" ] && printf '\037' >&2 && break; done; exit $code"#;
/// The marker that `FIRST_PROCESS` writes to stderr if a file is left in `/tmp`.
const LEFT_A_FILE: char = '\x1f';
/// Error messages which show that the sandbox blocked a program.
const REFUSALS: [&str; 4] = [
    "Read-only file system",
    "Network is unreachable",
    "Could not resolve host",
    "failure in name resolution",
];

/// Where a rehearsal's commands run.
pub struct Sandbox {
    /// bubblewrap and its options.
    words: Vec<String>,
    upper: PathBuf,
}

impl Sandbox {
    /// Creates a sandbox that shows `workspace` through the overlay whose `upper`, `work` and `empty` are in `layer`.
    ///
    /// Commands may also read `readable`, but nothing in `hidden`. Fails with the reason if confinement is impossible.
    pub fn new(
        workspace: &Path,
        layer: &Path,
        readable: &[PathBuf],
        hidden: &[PathBuf],
    ) -> Result<Self, String> {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        if home.as_ref().is_some_and(|home| home.starts_with(workspace)) {
            return Err("the workspace holds the home folder".to_owned());
        }
        let path = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
        let path = Vec::from_iter(path.into_iter().filter(|folder| folder.is_absolute()));
        // Ignore a `bwrap` inside the workspace, since a plan may have written it.
        let found = path
            .iter()
            .filter_map(|folder| folder.join("bwrap").canonicalize().ok())
            .find(|file| !file.starts_with(workspace));
        let mut words = Words(Vec::new());
        words.add("", [found.ok_or("bubblewrap (`bwrap`, 0.11 or later) is not on PATH")?]);
        words.add("--unshare-all --unshare-user --disable-userns --cap-drop ALL --die-with-parent --new-session --as-pid-1", [""; 0]);
        words.add_system();
        let scratch = limits::SCRATCH_BYTES;
        words.add(&format!("--proc /proc --dev /dev --size {scratch} --tmpfs /dev/shm --remount-ro /dev --size {scratch} --tmpfs /tmp"), [""; 0]);
        let folders = toolchains::folders(&path, readable, workspace, home.as_deref());
        // Parents of mount points must be read-only, or writes there would be lost silently. In /tmp that needs a
        // mount.
        let in_tmp = folders.iter().map(PathBuf::as_path).chain([workspace]).chain(home.as_deref());
        let mut shields = Vec::from_iter(in_tmp.filter_map(|folder| {
            folder.ancestors().skip(1).find(|above| above.parent() == Some("/tmp".as_ref()))
        }));
        shields.sort();
        shields.dedup();
        shields.iter().for_each(|folder| words.add("--tmpfs", [folder]));
        home.iter().for_each(|home| words.add("--dir", [home]));
        // A socket can be connected to through a read-only bind, but not through an overlay.
        for folder in &folders {
            words.add("--overlay-src", [layer.join("empty")]);
            words.add("--overlay-src", [folder]);
            words.add("--ro-overlay", [folder]);
        }
        for path in hidden
            .iter()
            .filter(|path| path.exists() && folders.iter().any(|folder| path.starts_with(folder)))
        {
            let is_covered = path.starts_with(workspace)
                || hidden.iter().any(|other| other != path && path.starts_with(other));
            let cover = if path.is_dir() { layer.join("empty") } else { "/dev/null".into() };
            (!is_covered).then(|| words.add("--ro-bind", [&cover, path]));
        }
        words.add("--overlay-src", [workspace]);
        words.add("--overlay", [&layer.join("upper"), &layer.join("work"), workspace]);
        shields.iter().chain([&Path::new("/")]).for_each(|folder| words.add("--remount-ro", [folder]));
        words.add(
            "--setenv TMPDIR /tmp --setenv XDG_CACHE_HOME /tmp/.cache --setenv npm_config_cache /tmp/.npm",
            [""; 0],
        );
        words.add("--unsetenv TEMP --unsetenv TMP --unsetenv", [crate::TURN_VARIABLE]);
        Ok(Self { words: words.0, upper: layer.join("upper") })
    }

    /// Describes any effect, or blocked attempt, that the workspace's changes will not capture. Also strips the
    /// `LEFT_A_FILE` marker from `stderr`.
    pub fn unapplied(outcome: &mut Outcome) -> Option<&'static str> {
        let (Outcome::Done(result) | Outcome::Failed(Failure { result: Some(result), .. })) = outcome else {
            return None;
        };
        let Some(Value::String(said)) = result.get_mut("stderr") else { return None };
        let left_a_file = said.ends_with(LEFT_A_FILE) && said.pop().is_some();
        let was_refused = REFUSALS.iter().any(|refusal| said.contains(refusal));
        was_refused
            .then_some("It was refused a write outside the workspace, or the network")
            .or(left_a_file.then_some("It left a file in `/tmp`"))
    }

    /// The command that runs `argv` in the sandbox.
    pub(crate) fn command(&self, argv: &[String], cwd: &Path) -> Vec<String> {
        let blocks = (limits::DISK_BYTES / 512).to_string();
        let rest = ["--chdir", &cwd.to_string_lossy(), "--", "/bin/sh", "-c", FIRST_PROCESS, &blocks]
            .map(str::to_owned);
        [&self.words, &rest[..], argv].concat()
    }

    /// Resolves with the name of a limit once the sandbox run by process `id` exceeds it.
    pub(crate) async fn excess(&self, id: u32) -> &'static str {
        limits::watch(id, &self.upper).await
    }
}

struct Words(Vec<String>);

impl Words {
    fn add(&mut self, options: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.0.extend(options.split_ascii_whitespace().map(str::to_owned));
        self.0.extend(paths.into_iter().map(|path| path.as_ref().to_string_lossy().into_owned()));
    }

    fn add_system(&mut self) {
        let is_needed = |name: &str| SETTINGS.split_ascii_whitespace().any(|start| name.starts_with(start));
        let settings = Path::new("/etc").read_dir().into_iter().flatten().flatten();
        let settings = settings
            .filter(|entry| entry.file_name().to_str().is_some_and(is_needed))
            .map(|entry| entry.path());
        for path in SYSTEM.iter().chain(&ACCOUNTS_AND_CERTIFICATES).map(PathBuf::from).chain(settings) {
            match path.read_link() {
                Ok(target) => self.add("--symlink", [&target, &path]),
                Err(_) => self.add("--ro-bind-try", [&path, &path]),
            }
        }
    }
}
