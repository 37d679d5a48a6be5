//! What a checkpoint keeps of a Git repository. It is read and put back as files, so no `git` is run, nor any hook.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::look::names_in;
use crate::node::Decoder;
use crate::os::{self, if_there};
use crate::{Id, Node, NodeKind};

pub(crate) const FOLDER: &str = ".git";
pub(crate) const OBJECTS: &str = "objects";
pub(crate) const PACKED_REFS: &str = "packed-refs";

/// Remote-tracking refs are not among these: they say what a remote has, which no rollback changes.
const REFS: [&str; 3] = ["refs/heads", "refs/tags", "refs/stash"];
const OTHER_STATE: [&str; 4] = ["HEAD", "index", "logs/refs/stash", "reftable"];
const SETTINGS: [&str; 5] = ["config", "hooks", "info/attributes", "info/exclude", "info/sparse-checkout"];
const UNDER_WAY: [(&str, &str); 6] = [
    ("MERGE_HEAD", "a merge is under way"),
    ("rebase-merge", "a rebase is under way"),
    ("rebase-apply", "a rebase is under way"),
    ("CHERRY_PICK_HEAD", "a cherry-pick is under way"),
    ("REVERT_HEAD", "a revert is under way"),
    ("index.lock", "another Git command is at work, or has left its `index.lock`"),
];

/// The `.git` folder that holds `path`, and the path from there.
pub(crate) fn split(path: &Path) -> Option<(&Path, &Path)> {
    let folder = path.ancestors().skip(1).find(|above| above.ends_with(FOLDER))?;
    Some((folder, path.strip_prefix(folder).ok()?))
}

fn is_among(path: &Path, entries: &[&str]) -> bool {
    split(path).is_some_and(|(_, inner)| entries.iter().any(|entry| inner.starts_with(entry)))
}

pub(crate) fn is_ref(path: &Path) -> bool {
    is_among(path, &REFS)
}

pub(crate) fn is_state(path: &Path) -> bool {
    is_ref(path) || is_among(path, &OTHER_STATE)
}

/// Whether a change in a `.git` folder only touches a reflog or `ORIG_HEAD`, or is to a folder for refs.
#[cfg(target_os = "linux")]
pub(crate) fn is_only_a_record(change: &crate::PathChange, inner: &Path) -> bool {
    let is_for_a_ref = inner.starts_with("refs") && change.nodes().all(Node::is_folder);
    inner.starts_with("logs") || inner == Path::new("ORIG_HEAD") || is_for_a_ref
}

/// Whether the repository's index has a file below `folder`.
pub(crate) fn tracks_below(top: &Path, folder: &Path) -> bool {
    let (Ok(index), Ok(inner)) = (fs::read(top.join(FOLDER).join("index")), folder.strip_prefix(top)) else {
        return false;
    };
    let mut start = Vec::from_iter(inner.iter().map(os::bytes_of)).join(&b'/');
    start.push(b'/');
    index.windows(start.len()).any(|window| window == start)
}

/// Whether the branch at `path` was checked out after it was last moved.
pub(crate) fn was_checked_out_since(path: &Path) -> bool {
    let Some((folder, inner)) = split(path) else { return false };
    let (head, written) = (folder.join("HEAD"), |file: &Path| os::stat(file).ok().map(|stat| stat.modified));
    let names_it = |text: Vec<u8>| {
        text.strip_prefix(b"ref: ").is_some_and(|used| Path::new(&os::name_of(used.trim_ascii())) == inner)
    };
    fs::read(&head).is_ok_and(names_it) && written(&head) > written(path)
}

/// Returns the path of HEAD if the branch at `path` was checked out when it last moved, and no longer is.
pub(crate) fn head_that_left(path: &Path) -> Option<PathBuf> {
    let (folder, inner) = split(path).filter(|(_, inner)| inner.starts_with("refs/heads"))?;
    let read = |file: &Path| fs::read(folder.join(file)).ok();
    if read("HEAD".as_ref())?.trim_ascii().strip_prefix(b"ref: ") == Some(&os::bytes_of(inner.as_os_str())) {
        return None;
    }
    // Git writes the same line to both reflogs when it moves the current branch.
    let (own, of_head) = (read(&Path::new("logs").join(inner))?, read("logs/HEAD".as_ref())?);
    let last = own.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
    of_head
        .rsplit(|byte| *byte == b'\n')
        .any(|line| line.trim_ascii_end() == last)
        .then(|| folder.join("HEAD"))
}

/// Returns the folder that holds the HEAD and index of the linked worktree at `top`, inside the main repository.
///
/// A command can rewrite the `.git` file, so the folder counts only if it is outside `top` and points back to it.
pub(crate) fn linked_folder(top: &Path) -> Option<PathBuf> {
    let target = |file: &Path, prefix: &str| {
        let text = fs::read_to_string(file).ok()?;
        file.with_file_name("").join(text.strip_prefix(prefix)?.trim_end()).canonicalize().ok()
    };
    let file = Some(top.join(FOLDER)).filter(|file| file.is_file())?;
    let folder = target(&file, "gitdir: ").filter(|folder| !folder.starts_with(top))?;
    (folder.parent()?.ends_with("worktrees") && target(&folder.join("gitdir"), "")? == file).then_some(folder)
}

/// Returns the main repository's `.git` folder, if `top` is a linked worktree outside it. A bare repository
/// is not returned, because people keep other checkouts and their secrets in its folder.
pub fn main_repository(top: &Path) -> Option<PathBuf> {
    Some(linked_folder(top)?.ancestors().nth(2)?.to_owned())
        .filter(|main| main.ends_with(FOLDER) && !top.starts_with(main))
}

/// Returns false only if the repository certainly lacks the object `hex`.
fn may_have_object(folder: &Path, hex: &str) -> bool {
    let (objects, Some((first, rest))) = (folder.join(OBJECTS), hex.split_at_checked(2)) else { return true };
    let name = (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok())
        .collect::<Option<Vec<_>>>();
    let Some(name) = name
        .filter(|_| !objects.join(first).join(rest).exists() && !objects.join("info/alternates").exists())
    else {
        return true;
    };
    let packs = names_in(&objects.join("pack")).unwrap_or_default();
    let mut indexes = packs.iter().filter(|file| file.as_encoded_bytes().ends_with(b".idx"));
    indexes.any(|index| is_in_pack(&objects.join("pack").join(index), &name).unwrap_or(true))
}

/// Looks up an object in a pack index, which has an 8-byte header, a fan-out table by first byte, and then the names.
fn is_in_pack(index: &Path, name: &[u8]) -> io::Result<bool> {
    let (file, mut counts) = (fs::File::open(index)?, [0; 1024]);
    os::read_at(&file, &mut counts, 8)?;
    let up_to = |byte: u8| u32::from_be_bytes(counts.as_chunks().0[usize::from(byte)]) as usize;
    let (start, end) = (name[0].checked_sub(1).map_or(0, up_to), up_to(name[0]));
    let mut names = vec![0; end.saturating_sub(start).min(1 << 20) * name.len()];
    os::read_at(&file, &mut names, (8 + counts.len() + start * name.len()) as u64)?;
    Ok(names.chunks(name.len()).any(|other| other == name))
}

/// Whether a checkpoint keeps this file of a `.git` folder.
pub(crate) fn is_kept(path: &Path) -> bool {
    is_state(path) || is_among(path, &SETTINGS)
}

/// The files to checkpoint in a `.git` folder, by relative path. The value is `Some(text)` for a ref that exists only
/// in `packed-refs`.
pub(crate) fn kept_files(folder: &Path) -> io::Result<BTreeMap<OsString, Option<Vec<u8>>>> {
    let mut found: BTreeMap<_, _> = packed(folder)?.map(|(name, text)| (name, Some(text))).collect();
    let mut pending = Vec::from_iter(REFS.iter().chain(&OTHER_STATE).chain(&SETTINGS).map(OsString::from));
    while let Some(inner) = pending.pop() {
        match if_there(os::stat(&folder.join(&inner)))? {
            Some(stat) if stat.kind == NodeKind::Folder => {
                let names = if_there(names_in(&folder.join(&inner)))?.into_iter().flatten();
                pending.extend(names.map(|name| OsString::from_iter([&*inner, "/".as_ref(), &name])));
            }
            Some(_) if !inner.as_encoded_bytes().ends_with(b".lock") => _ = found.insert(inner, None),
            _ => {}
        }
    }
    Ok(found)
}

/// Looks up the ref at `path` in `packed-refs`, for when it has no loose file.
pub(crate) fn packed_ref(path: &Path) -> io::Result<Option<Node>> {
    let Some((folder, inner)) = split(path) else { return Ok(None) };
    Ok(packed(folder)?.find(|(name, _)| Path::new(name) == inner).map(|(_, text)| ref_node(&text)))
}

pub(crate) fn ref_node(text: &[u8]) -> Node {
    Node::new(NodeKind::Git(Id::of(text)), 0o644, text)
}

/// Each local ref in `packed-refs`, with what its own file would hold.
fn packed(folder: &Path) -> io::Result<impl Iterator<Item = (OsString, Vec<u8>)>> {
    let text = if_there(fs::read(folder.join(PACKED_REFS)))?.unwrap_or_default();
    let local = |line| {
        let (hash, name) = packed_line(line)?;
        REFS.iter()
            .any(|entry| name.starts_with(entry.as_bytes()))
            .then(|| (os::name_of(name), [hash, b"\n"].concat()))
    };
    Ok(Vec::from_iter(text.split(|byte| *byte == b'\n').filter_map(local)).into_iter())
}

fn packed_line(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (hash, name) = line.split_at(line.iter().position(|byte| *byte == b' ')?);
    Some((hash, name.trim_ascii())).filter(|_| !line.starts_with(b"#"))
}

/// Removes deleted refs from `packed-refs`, where they would otherwise outlive their loose files.
pub(crate) fn forget_packed<'a>(refs: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    let mut by_folder = BTreeMap::<_, BTreeSet<_>>::new();
    refs.filter_map(split).for_each(|(folder, inner)| _ = by_folder.entry(folder).or_default().insert(inner));
    for (folder, gone) in by_folder {
        let (path, lock) = (folder.join(PACKED_REFS), folder.join("packed-refs.lock"));
        if !packed(folder)?.any(|(name, _)| gone.contains(Path::new(&name))) {
            continue;
        }
        let (mut draft, mut is_gone) = (fs::File::create_new(&lock)?, false);
        let rewritten = fs::read(&path).and_then(|text| {
            let stays = |line: &&[u8]| {
                // A line that starts with `^` belongs to the tag above it.
                is_gone = packed_line(line)
                    .map_or(is_gone, |(_, name)| gone.contains(Path::new(&os::name_of(name))));
                !is_gone
            };
            draft.write_all(
                &Vec::from_iter(text.split_inclusive(|byte| *byte == b'\n').filter(stays)).concat(),
            )?;
            draft.sync_all()?;
            fs::rename(&lock, &path)
        });
        rewritten.inspect_err(|_| _ = fs::remove_file(&lock))?;
    }
    Ok(())
}

/// Returns why this Git state file cannot be restored now, if it cannot. `new` is the new text of HEAD or the ref.
pub(crate) fn obstacle(path: &Path, new: Option<&[u8]>) -> Option<String> {
    let (folder, inner) = split(path)?;
    if let Some((_, why)) = UNDER_WAY.iter().find(|(file, _)| folder.join(file).exists()) {
        return Some(format!("{why} in `{}`", folder.display()));
    }
    if let Some(object) = new
        .and_then(|text| str::from_utf8(text.trim_ascii()).ok())
        .filter(|object| !may_have_object(folder, object))
    {
        return Some(format!(
            "Git has since dropped {object}, which `{}` would have to name",
            inner.display()
        ));
    }
    let branch = match new.filter(|_| inner == Path::new("HEAD")) {
        Some(text) => PathBuf::from(os::name_of(text.strip_prefix(b"ref: ")?.trim_ascii())),
        None => inner.to_owned(),
    };
    let uses_it = |name: &OsString| {
        let head = fs::read(folder.join("worktrees").join(name).join("HEAD")).unwrap_or_default();
        head.strip_prefix(b"ref: ").is_some_and(|used| Path::new(&os::name_of(used.trim_ascii())) == branch)
    };
    let worktree = names_in(&folder.join("worktrees")).ok()?.into_iter().find(uses_it)?;
    Some(format!("the worktree `{}` uses `{}`", worktree.display(), branch.display()))
}

/// Hashes a Git state file. For the index, only staged content counts, because `git status` rewrites the rest.
pub(crate) fn meaning(path: &Path, bytes: &[u8]) -> Id {
    let staged =
        [20, 32].into_iter().filter(|_| path.ends_with("index")).find_map(|hash| staged(bytes, hash).ok()?);
    Id::of(staged.as_deref().unwrap_or(bytes))
}

/// Extracts each index entry's mode, object, flags and path. `None` unless the index parses with `hash`-byte hashes.
fn staged(index: &[u8], hash: usize) -> io::Result<Option<Vec<u8>>> {
    const EXTENDED: u16 = 0x4000;
    let (mut input, mut said) = (Decoder(index), Vec::new());
    let (signature, version, count) =
        (input.array()?, u32::from_be_bytes(input.array()?), u32::from_be_bytes(input.array()?));
    if signature != *b"DIRC" {
        return Ok(None);
    }
    for _ in 0..count {
        let (start, stat) = (input.0.len(), input.bytes(40)?);
        said.extend([&stat[24..28], input.bytes(hash)?].concat());
        let flags = u16::from_be_bytes(input.array()?);
        said.extend(flags.to_be_bytes());
        said.extend(input.bytes(if flags & EXTENDED == 0 { 0 } else { 2 })?);
        // Version 4 prefix-compresses paths (a varint of bytes to drop from the previous one), and has no padding.
        if version == 4 {
            said.extend(input.bytes(1 + input.0.iter().take_while(|byte| **byte >= 0x80).count())?);
        }
        said.extend(input.bytes(1 + input.0.iter().take_while(|byte| **byte != 0).count())?);
        input.bytes(if version == 4 { 0 } else { (start - input.0.len()).wrapping_neg() % 8 })?;
    }
    while input.0.len() > hash {
        let (name, length) = (input.array::<4>()?, u32::from_be_bytes(input.array()?));
        let body = input.bytes(length as usize)?;
        // An extension whose name starts with a capital is only a cache.
        said.extend(if name[0].is_ascii_uppercase() { &[] } else { body });
    }
    Ok((input.0.len() == hash).then_some(said))
}

/// Whether this is the top of a repository or a worktree. Codex's sandbox leaves empty `.git` folders behind.
pub fn is_repository(folder: &Path) -> bool {
    let inner = folder.join(FOLDER);
    inner.is_file() || inner.join("HEAD").exists()
}
