//! Reads plans, policies, contexts and catalogs from disk.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use plangate_check::{Catalog, Checker, Context, InputError, Policy, RegoModule, Source, World, limits};
use serde_json::Value;

/// The policy files to use when none is specified.
pub(crate) const DEFAULT_POLICIES: [&str; 2] = ["plangate.yaml", "plangate.yml"];

/// A loaded policy, with the catalog and the Rego that it refers to.
#[derive(Clone, Default)]
pub struct Loaded {
    /// The merged policy, with its Rego compiled.
    pub policy: Policy,
    /// The tool list that the policy names.
    pub catalog: Option<Catalog>,
    /// Every file that was read, as an absolute path.
    pub files: Vec<PathBuf>,
    /// The name of the default policy file, if it was used because no file was specified.
    pub default_file: Option<String>,
    /// The requested files and folders, as absolute paths. Includes any default file that was used, so that reloading
    /// fails if that file has been deleted.
    pub paths: Vec<PathBuf>,
}

/// Reads a file, or standard input for `-`. The text is UTF-8 unless a byte order mark says otherwise.
pub fn read_source(path: &Path) -> Result<Source, InputError> {
    let name = name_of(path);
    let fail = |message: String| InputError::new(message).in_file(&name);
    // A `.jsonl` file holds any number of plans, and the size limit applies to each plan, not to the file.
    let limit = if is_plan_list(path) { u64::MAX } else { limits::PLAN_BYTES as u64 };
    let bytes = read_bytes(path, limit).map_err(|error| fail(describe(&error)))?;
    let (text, encoding, had_errors) = encoding_rs::UTF_8.decode(&bytes);
    if had_errors {
        let line = text.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count() + 1;
        return Err(
            fail(format!("line {line} is not valid {}", encoding.name())).help("save the file as UTF-8")
        );
    }
    Ok(Source::new(name, text))
}

/// Reads a request, a signature, a key or a list of signers, dropping any byte order mark and CRLF line endings that an
/// editor or a mail program added.
#[doc(hidden)]
pub fn read_signing_text(path: &Path) -> Result<String, InputError> {
    Ok(read_source(path)?.text.replace("\r\n", "\n"))
}

/// Returns the name that reports and errors use for a file.
#[doc(hidden)]
pub fn name_of(path: &Path) -> Cow<'_, str> {
    if path == Path::new("-") { "<stdin>".into() } else { path.to_string_lossy() }
}

/// Whether the extension marks a file with one plan on each line.
#[doc(hidden)]
pub fn is_plan_list(path: &Path) -> bool {
    has_ending(path, &["jsonl", "ndjson"])
}

/// Reads a context from a JSON or YAML file.
pub fn read_context(path: &Path) -> Result<Context, InputError> {
    let source = read_source(path)?;
    match source.parse_context()? {
        Value::Object(context) => Ok(context),
        _ => Err(InputError::new("a context must be an object of keys and values").in_file(&source.name)),
    }
}

/// Reads a tool list from a JSON or YAML file.
pub fn read_catalog(path: &Path) -> Result<Catalog, InputError> {
    Catalog::read(&read_source(path)?)
}

/// Reads the Rego files at `paths`, searching any folders among them.
pub fn read_rego(paths: &[PathBuf]) -> Result<Vec<RegoModule>, InputError> {
    expand(paths, &["rego"])?.iter().map(|path| rego_module(path)).collect()
}

/// Loads a policy by merging YAML files, Rego files and folders of both. If `paths` is empty, uses `plangate.yaml` in
/// `cwd` if it exists.
pub fn load_policy(paths: &[PathBuf], cwd: &Path) -> Result<Loaded, InputError> {
    if !paths.is_empty() {
        return load_policy_with(Policy::default(), paths, cwd);
    }
    let defaults = default_policies(cwd);
    let paths: Vec<_> = defaults.iter().map(PathBuf::from).collect();
    let default_file = (!defaults.is_empty()).then(|| defaults.join(", "));
    Ok(Loaded { default_file, ..load_policy_with(Policy::default(), &paths, cwd)? })
}

/// Merges `paths` into a policy that was built in memory. Never loads a default file.
#[doc(hidden)]
pub fn load_policy_with(mut policy: Policy, paths: &[PathBuf], cwd: &Path) -> Result<Loaded, InputError> {
    let named: Vec<PathBuf> = paths.iter().map(|path| cwd.join(path)).collect();
    let shorten = |mut error: InputError| {
        error.source = error.source.map(|name| {
            Path::new(&*name).strip_prefix(cwd).map_or(name.clone(), |short| short.to_string_lossy().into())
        });
        error
    };
    let load = || {
        let (mut rego, mut files): (Vec<_>, Vec<_>) = expand(&named, &["yaml", "yml", "rego"])?
            .into_iter()
            .partition(|path| has_ending(path, &["rego"]));
        for path in &files {
            policy.add(&read_source(path)?, path.parent().unwrap_or(cwd))?;
        }
        rego.extend_from_slice(&policy.rego_paths);
        let rego = expand(&rego, &["rego"])?;
        policy.finish(&rego.iter().map(|path| rego_module(path)).collect::<Result<Vec<_>, _>>()?)?;
        let catalog = policy.catalog.as_deref().map(read_catalog).transpose()?;
        files.extend(rego.into_iter().chain(policy.catalog.clone()));
        Ok(Loaded { policy, catalog, files, default_file: None, paths: named.clone() })
    };
    load().map_err(shorten)
}

/// Returns the names of the default policy files that exist in `folder`.
pub fn default_policies(folder: &Path) -> Vec<&'static str> {
    // Include a dangling symlink, so that it fails as an unreadable policy instead of being ignored.
    DEFAULT_POLICIES.into_iter().filter(|name| folder.join(name).symlink_metadata().is_ok()).collect()
}

/// Returns the working and home directories against which a plan's paths are resolved.
#[doc(hidden)]
pub fn world(cwd: &Path) -> World {
    let home = std::env::home_dir().unwrap_or_else(|| cwd.to_owned());
    World::new(&cwd.to_string_lossy(), &home.to_string_lossy())
}

impl Loaded {
    /// Builds the checker for plans that would run in `cwd`. It knows what the policy's workspace could restore.
    pub fn checker(self, cwd: &Path) -> crate::Result<Checker> {
        let workspace = self
            .policy
            .workspace
            .as_ref()
            .map(|folder| crate::effects::workspace(folder, cwd, &self.policy, None));
        let keeper = workspace.transpose()?.map(|workspace| workspace as _);
        Ok(Checker::new(self.policy, self.catalog, world(cwd)).keeping(keeper))
    }
}

fn rego_module(path: &Path) -> Result<RegoModule, InputError> {
    read_source(path).map(|Source { name, text }| RegoModule { name, text })
}

/// Lists the files in `paths`, expanding each folder to its files with one of `endings`. Keeps the order, and removes
/// duplicates.
fn expand(paths: &[PathBuf], endings: &[&str]) -> Result<Vec<PathBuf>, InputError> {
    let mut files = Vec::new();
    for path in paths {
        let fail = |message| InputError::new(message).in_file(&path.to_string_lossy());
        let before = files.len();
        let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        }) {
            let entry =
                entry.map_err(|error| fail(error.io_error().map_or_else(|| error.to_string(), describe)))?;
            if !entry.file_type().is_dir() && (entry.depth() == 0 || has_ending(entry.path(), endings)) {
                files.push(entry.into_path());
            }
        }
        if files.len() == before {
            return Err(fail(format!("the folder has no .{} file", endings.join(" or ."))));
        }
    }
    let mut seen = HashSet::new();
    files.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    Ok(files)
}

fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other("it is larger than the limit of 64 MiB");
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        io::stdin().lock().take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let size = Some(file.metadata()?.len()).filter(|size| *size <= limit).ok_or_else(too_large)?;
        bytes.try_reserve_exact(size as usize + 1)?;
        file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "no such file".to_owned(),
        io::ErrorKind::IsADirectory => "this is a folder, not a file".to_owned(),
        _ => format!("cannot be read: {error}"),
    }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    path.extension().is_some_and(|ending| endings.iter().any(|wanted| ending.eq_ignore_ascii_case(wanted)))
}
