//! Renders changes as a patch that `git apply` accepts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write as _;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plangate_check::{MASK, World, counted, holds_credentials};
use similar::{ChangeTag, TextDiff};

use crate::{ContentSource, Id, Node, NodeKind, PathChange, git, os};

/// The contents of a larger file are not shown: 4 MiB.
pub const MAX_SHOWN_BYTES: u64 = 4 << 20;
const CONTEXT_LINES: usize = 3;
/// After this long on one file, settle for a correct diff that may not be minimal.
const PATIENCE: Duration = Duration::from_secs(1);
const BASE85: &[u8] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// The settings for rendering changes.
pub struct Patch<'a> {
    /// Displayed paths are relative to this folder.
    pub cwd: &'a Path,
    /// Paths in the patch text are relative to this folder, because `git apply` resolves them from the repository root.
    pub top: &'a Path,
    /// Where the contents come from.
    pub source: &'a dyn ContentSource,
    /// Masks the secrets in a text.
    pub mask: &'a dyn Fn(&str) -> String,
}

/// What is shown of one path.
#[derive(Default)]
pub struct Section {
    /// The path.
    pub path: String,
    /// `added`, `changed` or `deleted`.
    pub kind: &'static str,
    /// This path's part of the patch. Changes that a patch cannot express are `#` lines. Empty for the old name of a
    /// moved file.
    pub text: String,
    /// A note on anything that the hunks do not show, such as a new mode.
    pub remark: Option<String>,
    /// The diff hunks, without the file headers.
    pub hunks: String,
}

impl Patch<'_> {
    /// Returns a section for each file, link and empty folder, and one-line notes on Git state and unkept folders.
    pub fn of(&self, changes: &[PathChange]) -> (Vec<Section>, Vec<String>) {
        let is_note = |change: &&PathChange| change.is_bulk || change.is_to_git();
        let (noted, shown): (Vec<_>, Vec<_>) = changes.iter().partition(is_note);
        let parents: HashSet<_> = changes.iter().filter_map(|change| change.path.parent()).collect();
        let is_implied = |change: &&PathChange| {
            change.nodes().all(Node::is_folder)
                && change.nodes().count() == 1
                && parents.contains(&*change.path)
        };
        let is_nothing = |change: &&PathChange| {
            change.before.zip(change.after).is_some_and(|(before, after)| before.is_same(&after))
        };

        let shown = Vec::from_iter(
            shown
                .into_iter()
                .filter(|change| !is_implied(change) && !is_nothing(change) && !change.is_to_a_cache()),
        );
        let moves = moves_in(&shown);
        let targets: HashMap<_, _> = moves.iter().map(|(target, origin)| (&*origin.path, *target)).collect();
        let moved = |word: &str, other: &Path| Some(format!("moved {word} {}", self.name(other).display()));
        let section = |change: &&PathChange| Section {
            path: self.name(&change.path).to_string_lossy().into_owned(),
            kind: kind_of(change),
            ..match (moves.get(&*change.path), targets.get(&*change.path)) {
                (Some(origin), _) => Section {
                    text: self.renamed(&origin.path, &change.path),
                    remark: moved("from", &origin.path),
                    ..Section::default()
                },
                (_, Some(target)) => Section { remark: moved("to", target), ..Section::default() },
                _ => self.section(change),
            }
        };
        (shown.iter().map(section).collect(), self.notes(&noted))
    }

    /// `path` relative to the working directory.
    fn name(&self, path: &Path) -> PathBuf {
        relative(path, self.cwd)
    }

    fn notes(&self, changes: &[&PathChange]) -> Vec<String> {
        let value = |node: Option<Node>| {
            let text =
                node.and_then(|node| self.source.read(&node.id).ok()).unwrap_or_else(|| b"nothing".to_vec());
            let text = String::from_utf8_lossy(text.trim_ascii()).into_owned();
            text.strip_prefix("ref: ").map_or_else(|| text.chars().take(12).collect(), str::to_owned)
        };
        let (mut notes, mut folders) = (Vec::new(), BTreeMap::<&Path, usize>::new());
        for change in changes.iter().filter(|change| !change.is_to_a_reflog()) {
            let name = quoted("", &self.name(&change.path));
            match folders.iter_mut().next_back() {
                _ if git::is_ref(&change.path) && !change.is_bulk || change.path.ends_with(".git/HEAD") => {
                    notes.push(format!("{name}: {} → {}", value(change.before), value(change.after)));
                }
                _ if !change.is_bulk => notes.push(format!("{name} is {}", kind_of(change))),
                Some((folder, count)) if change.path.starts_with(folder) => *count += 1,
                _ => _ = folders.insert(top_of_bulk(change), 1),
            }
        }
        let listed =
            folders.iter().map(|(folder, count)| format!("{} ({count})", quoted("", &self.name(folder))));
        let listed = Vec::from_iter(listed).join(", ");
        notes.extend(
            (!folders.is_empty()).then(|| format!("Changes in folders that are not kept or shown: {listed}")),
        );
        notes
    }

    fn renamed(&self, from: &Path, to: &Path) -> String {
        let (from, to) = (relative(from, self.top), relative(to, self.top));
        let heading = format!("diff --git {} {}", quoted("a/", &from), quoted("b/", &to));
        format!(
            "{heading}\nsimilarity index 100%\nrename from {}\nrename to {}\n",
            quoted("", &from),
            quoted("", &to)
        )
    }

    fn section(&self, change: &PathChange) -> Section {
        let name = relative(&change.path, self.top);
        let said = |what: &str| Section {
            text: format!("# {} is {}: {what}\n", quoted("", &name), kind_of(change)),
            remark: Some(what.to_owned()),
            ..Section::default()
        };
        let [before, after] = [change.before, change.after].map(|node| node.filter(|node| !node.is_folder()));
        let parts = match (before, after) {
            _ if let Some(why) = change.nodes().find_map(Node::unkept) => {
                return said(&format!("it is {}, and is not kept", why.as_str()));
            }
            (None, None) => {
                return said(&format!(
                    "a folder, with the mode {:o}",
                    change.nodes().last().map_or(0, |node| node.mode)
                ));
            }
            (Some(one), Some(other)) if one.holds_same(&other) && git_mode(&one) == git_mode(&other) => {
                return said(&format!("its owner, or its mode from {:o} to {:o}", one.mode, other.mode));
            }
            (Some(one), Some(other)) if one.kind != other.kind => vec![(before, None), (None, after)],
            _ => vec![(before, after)],
        };
        let mut section = Section { remark: remark_on(before, after), ..Section::default() };
        if let Err(error) = parts
            .into_iter()
            .try_for_each(|(before, after)| self.add_file(&mut section, &name, before, after))
        {
            return said(&error.to_string());
        }
        // Comment the diff out: Git refuses patches to `.git`, but a reviewer must still see what a hook would run.
        if git::split(&change.path).is_some() {
            section.text = section.text.lines().map(|line| format!("# {line}\n")).collect();
        }
        section
    }

    fn add_file(
        &self,
        section: &mut Section,
        name: &Path,
        before: Option<Node>,
        after: Option<Node>,
    ) -> io::Result<()> {
        let text = &mut section.text;
        let _ = writeln!(text, "diff --git {} {}", quoted("a/", name), quoted("b/", name));
        *text += &match (before.as_ref().map(git_mode), after.as_ref().map(git_mode)) {
            (None, Some(mode)) => format!("new file mode {mode}\n"),
            (Some(mode), None) => format!("deleted file mode {mode}\n"),
            (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
            _ => String::new(),
        };
        let read = |node: Option<Node>| match node {
            Some(node) if node.size > MAX_SHOWN_BYTES => {
                Err(io::Error::other(format!("it has {} bytes, too many to show", node.size)))
            }
            node => node.map(|node| self.source.read(&node.id)).transpose(),
        };
        if before.zip(after).is_some_and(|(before, after)| before.id == after.id) {
            return Ok(());
        }
        let (old, new) = (read(before)?, read(after)?);
        let as_text = |bytes: &Option<Vec<u8>>| {
            String::from_utf8(bytes.clone().unwrap_or_default()).ok().filter(|text| !text.contains('\0'))
        };
        let Some((old_text, new_text)) = as_text(&old).zip(as_text(&new)) else {
            let size = counted(after.or(before).map_or(0, |node| node.size as usize), "byte");
            section.remark = Some(
                section
                    .remark
                    .iter()
                    .map(|remark| format!("{remark}, "))
                    .chain([format!("not text, {size}")])
                    .collect(),
            );
            if let Some((old, new)) = as_nearly_text(&old).zip(as_nearly_text(&new)) {
                section.hunks += &self.hunks(name, &old, &new);
            }
            return self.binary(text, old, new);
        };
        if old_text != new_text {
            let side = |prefix, node: Option<Node>| {
                node.map_or_else(|| "/dev/null".to_owned(), |_| quoted(prefix, name))
            };
            let hunks = self.hunks(name, &old_text, &new_text);
            let _ = write!(text, "--- {}\n+++ {}\n{hunks}", side("a/", before), side("b/", after));
            section.hunks += &hunks;
        }
        Ok(())
    }

    /// The real lines are compared and the masked ones shown, so that a changed password still counts as a change.
    fn hunks(&self, name: &Path, old: &str, new: &str) -> String {
        let mut masked = [old, new].map(self.mask);
        if holds_credentials(
            &World::new(&self.top.to_string_lossy(), "/").resolve_file(&name.to_string_lossy()),
        ) {
            masked[0] = without_values(&masked[0]);
        }
        let shown = masked.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let real = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let compared =
            if real[0].len() == shown[0].len() && real[1].len() == shown[1].len() { &real } else { &shown };
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&compared[0], &compared[1]);
        let mut text = String::new();
        for group in diff.grouped_ops(CONTEXT_LINES) {
            let _ = writeln!(text, "{}", similar::udiff::UnifiedHunkHeader::new(&group));
            for line in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
                let (sign, line) = match (line.tag(), line.old_index(), line.new_index()) {
                    (ChangeTag::Insert, _, Some(place)) => ('+', shown[1][place]),
                    (tag, place, _) => (
                        if tag == ChangeTag::Delete { '-' } else { ' ' },
                        shown[0][place.unwrap_or_default()],
                    ),
                };
                let _ = write!(
                    text,
                    "{sign}{line}{}",
                    if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }
                );
            }
        }
        if text.is_empty() { "@@ -0,0 +0,0 @@ only what is masked has changed\n".to_owned() } else { text }
    }

    fn binary(&self, text: &mut String, old: Option<Vec<u8>>, new: Option<Vec<u8>>) -> io::Result<()> {
        let bytes = new.as_deref().unwrap_or_default();
        let readable = String::from_utf8_lossy(bytes);
        if (self.mask)(&readable) != readable {
            return Err(io::Error::other("it is not text, and holds a secret"));
        }
        let _ = writeln!(
            text,
            "index {}..{}\nGIT binary patch\nliteral {}",
            blob_name(old.as_deref()),
            blob_name(new.as_deref()),
            bytes.len()
        );
        for line in miniz_oxide::deflate::compress_to_vec_zlib(bytes, 1).chunks(52) {
            text.push(char::from(if line.len() <= 26 {
                b'A' + line.len() as u8 - 1
            } else {
                b'a' + line.len() as u8 - 27
            }));
            for group in line.chunks(4) {
                let number = (0..4)
                    .fold(0, |number, place| number << 8 | u32::from(group.get(place).copied().unwrap_or(0)));
                text.extend(
                    (0..5).rev().map(|power| char::from(BASE85[(number / 85u32.pow(power) % 85) as usize])),
                );
            }
            text.push('\n');
        }
        text.push('\n');
        Ok(())
    }
}

fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared =
        folder.ancestors().enumerate().find_map(|(ups, above)| Some((ups, path.strip_prefix(above).ok()?)));
    shared.map_or_else(
        || path.to_owned(),
        |(ups, rest)| std::iter::repeat_n("..".as_ref(), ups).chain(rest).collect(),
    )
}

/// Decodes bytes that are mostly text, so that a stray byte cannot hide a script from review.
fn as_nearly_text(bytes: &Option<Vec<u8>>) -> Option<String> {
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    let is_odd = |letter: &char| {
        *letter == char::REPLACEMENT_CHARACTER || letter.is_control() && !letter.is_whitespace()
    };
    let start = Vec::from_iter(text.chars().take(200));
    let is_mostly_text =
        |letters: &[char]| letters.iter().filter(|letter| is_odd(letter)).count() * 5 <= letters.len();
    (is_mostly_text(&start) || is_mostly_text(&Vec::from_iter(text.chars()))).then(|| text.into_owned())
}

/// Masks the values in a credentials file whatever their keys, because the approver should not see its old contents.
fn without_values(text: &str) -> String {
    let hide = |line: &str| {
        let (name, value) = line.split_at(line.find(['=', ':']).filter(|at| *at < 64).map_or(0, |at| at + 1));
        let ending = if line.ends_with('\n') { "\n" } else { "" };
        if value.trim().len() < 8 || line.starts_with(['#', '[']) {
            line.to_owned()
        } else {
            format!("{name}{MASK}{ending}")
        }
    };
    text.split_inclusive('\n').map(hide).collect()
}

fn remark_on(before: Option<Node>, after: Option<Node>) -> Option<String> {
    match (before, after) {
        _ if after.or(before)?.kind == NodeKind::Link => Some("a link".to_owned()),
        (Some(old), Some(new)) if old.kind == new.kind && old.mode != new.mode => {
            Some(format!("mode {:o} → {:o}", old.mode, new.mode))
        }
        (None, Some(new)) if new.mode & 0o7111 != 0 => Some(format!("mode {:o}", new.mode)),
        _ => None,
    }
}

fn kind_of(change: &PathChange) -> &'static str {
    match (change.before, change.after) {
        (None, _) => "added",
        (_, None) => "deleted",
        _ => "changed",
    }
}

/// Detects moves: maps each added file to a deleted file with the same contents and mode.
fn moves_in<'a>(changes: &[&'a PathChange]) -> HashMap<&'a Path, &'a PathChange> {
    let key = |node: Option<Node>, other: Option<Node>| {
        node.filter(|node| node.kind == NodeKind::File && node.size > 0 && other.is_none())
            .map(|node| (node.id, node.mode))
    };
    let mut gone = HashMap::<(Id, u32), Vec<&PathChange>>::new();
    for change in changes.iter().rev().filter(|change| git::split(&change.path).is_none()) {
        key(change.before, change.after)
            .into_iter()
            .for_each(|key| gone.entry(key).or_default().push(change));
    }
    let outside_git = changes.iter().filter(|change| git::split(&change.path).is_none());
    outside_git
        .filter_map(|change| Some((&*change.path, gone.get_mut(&key(change.after, change.before)?)?.pop()?)))
        .collect()
}

/// The folder under which a change that is not kept is counted.
fn top_of_bulk(change: &PathChange) -> &Path {
    let is_skipped =
        |above: &&Path| crate::skip::of_folder(above, above, &above.with_file_name("")).is_some();
    let own = if change.nodes().any(Node::is_folder) {
        &change.path
    } else {
        change.path.parent().unwrap_or(&change.path)
    };
    change.path.ancestors().find(is_skipped).unwrap_or(own)
}

fn git_mode(node: &Node) -> &'static str {
    match node.kind {
        NodeKind::Link => "120000",
        _ if node.mode & 0o100 != 0 => "100755",
        _ => "100644",
    }
}

fn blob_name(bytes: Option<&[u8]>) -> String {
    let Some(bytes) = bytes else { return "0".repeat(40) };
    let blob = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
    ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, &blob)
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// A path as Git writes it: in quotes and with escapes, unless it is plain.
fn quoted(prefix: &str, path: &Path) -> String {
    let bytes = Vec::from_iter(path.iter().map(os::bytes_of)).join(&b'/');
    let is_plain = |mark: char| mark.is_alphanumeric() || mark.is_ascii_graphic() && !"\"\\".contains(mark);
    if let Some(text) = std::str::from_utf8(&bytes).ok().filter(|text| text.chars().all(is_plain)) {
        return format!("{prefix}{text}");
    }
    let escaped = bytes.iter().map(|&byte| match char::from(byte) {
        mark if mark.is_ascii() && (is_plain(mark) || mark == ' ') => mark.to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{prefix}{}\"", escaped.collect::<String>())
}
