//! Which changes belong to a call that a coding agent makes itself.
//!
//! Nothing is locked while such a call is under way, and its end may never be reported. So it opens a claim with a
//! checkpoint, and owns nothing until that is closed. Calls of one session that overlap become a group, whose changes
//! are held by the one that began last. All of this is kept with the contents, so that it changes in one commit.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plangate_changes::{Change, Contents, Held, Id, Root, Source, Workspace, Writer};
use plangate_check::short_id;
use plangate_machine::Phase;
use serde::{Deserialize, Serialize};

use super::cover::Attempt;
use super::masks::hold_secrets_in;
use super::unreadable;
use crate::{Gate, History, Result, Run};

/// How long a hook waits for another's scan. Hosts go ahead without a hook that takes too long.
pub(crate) const PATIENCE: Option<Duration> = Some(Duration::from_secs(20));

/// The names under which a run holds: its first checkpoint, followed by its session's name,
const OPEN: &str = "open ";
/// the paths at which it was let through to lose something,
const LOSSES: &str = "losses";
/// its group, if it holds that one's changes,
const GROUP: &str = "group";
/// that group's first checkpoint, if another call may yet join it,
const GROUP_START: &str = "start of group";
/// and otherwise the run that holds them.
const HOLDER: &str = "holder";

/// Calls that overlapped, or a single one. Stored as JSON, so a field is never renamed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Group {
    pub session: String,
    /// Each run with the place of its first checkpoint, in that order.
    members: Vec<(i64, String)>,
}

/// A claim that is being closed.
pub(crate) struct Closing<'a> {
    gate: &'a Gate,
    writer: Writer<'a>,
    run: &'a History,
    open: Held,
    start: Id,
    group: Group,
    /// The groups that it takes in.
    joined: Vec<Group>,
    pub changes: Vec<Change>,
}

/// Which paths a call may own.
pub(crate) enum Scope {
    All,
    /// These, what they hold, and the folders that were made for them.
    Named(Vec<PathBuf>),
    /// What it was let through to lose, for a call that never ended. It joins no group.
    Losses,
}

impl Group {
    /// The groups that have ended after this place, the earliest first.
    pub fn all_after(contents: &Contents, place: i64) -> io::Result<impl DoubleEndedIterator<Item = io::Result<Self>>> {
        Ok(contents.held_after(place, GROUP)?.into_iter().map(|held| Self::read(contents, held.root)))
    }

    /// The group that this run belongs to, if it has changed anything.
    pub fn of(contents: &Contents, run: &str) -> io::Result<Option<Self>> {
        let holder = holder_of(contents, run)?.unwrap_or_else(|| run.to_owned());
        contents.held(&holder, GROUP)?.map(|root| Self::read(contents, root)).transpose()
    }

    fn read(contents: &Contents, root: Root) -> io::Result<Self> {
        Ok(serde_json::from_slice(&contents.read(&root.id())?)?)
    }

    /// Its runs, in the order in which they began.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.members.iter().map(|(_, run)| run.as_str())
    }

    pub fn holder(&self) -> &str {
        self.runs().next_back().unwrap_or_default()
    }

    pub fn changes(&self, contents: &Contents) -> io::Result<Vec<Change>> {
        let held = contents.held(self.holder(), only_attempt().changes())?;
        held.map_or(Ok(Vec::new()), |root| contents.changes(&root.id()))
    }

    fn first_place(&self) -> i64 {
        self.members.first().map_or(0, |(place, _)| *place)
    }
}

/// Opens the claim of a run on what changes after the checkpoint `before`.
pub(crate) fn open(writer: &Writer<'_>, run: &str, session: &str, before: Id, losses: &[String]) -> io::Result<()> {
    writer.hold(run, &format!("{OPEN}{session}"), Some(Root::Tree(before)));
    if !losses.is_empty() {
        let paths = Workspace::real_paths(losses).into_iter().map(|path| Change::new(path, None, None));
        writer.hold(run, LOSSES, Some(Root::Changes(writer.put_changes(&Vec::from_iter(paths))?)));
    }
    Ok(())
}

/// The runs that were let through to lose something, and have not ended.
pub(crate) fn open_losses(contents: &Contents) -> io::Result<Vec<String>> {
    Ok(contents.held_after(0, LOSSES)?.into_iter().map(|held| held.owner).collect())
}

/// Whether the run's claim has been closed.
pub(crate) fn has_ended(gate: &Gate, run: &str) -> Result<bool> {
    Ok(gate.store()?.contents()?.held(run, only_attempt().changes()).map_err(unreadable)?.is_some())
}

/// What has changed, through no later call, where a call that never ended was let through to lose something.
pub(crate) fn losses(gate: &Gate, run: &History) -> Result<Vec<Change>> {
    let contents = gate.store()?.contents()?;
    let closing = Closing::new(gate, &contents, run, Scope::Losses).map_err(unreadable)?;
    Ok(closing.map(|closing| closing.changes).unwrap_or_default())
}

/// Fails if the run's changes are held by another run, and still stand.
pub(super) fn require_group_undone(gate: &Gate, contents: &Contents, run: &str) -> io::Result<()> {
    match holder_of(contents, run)? {
        Some(holder) if !is_taken_back(gate, &holder)? => Err(io::Error::other(format!(
            "it overlapped with run {}, and `plangate undo {}` puts back the changes of both",
            short_id(&holder),
            short_id(run)
        ))),
        _ => Ok(()),
    }
}

pub(crate) fn is_taken_back(gate: &Gate, run: &str) -> io::Result<bool> {
    let run = Run::load(gate, run.to_owned()).map_err(io::Error::other)?;
    Ok(run.state().steps[0].undo.phase == Phase::Done)
}

impl<'a> Closing<'a> {
    /// Takes the second checkpoint, and works out what the run owns. None if it has no open claim.
    pub fn new(gate: &'a Gate, contents: &'a Contents, run: &'a History, scope: Scope) -> io::Result<Option<Self>> {
        let writer = contents.writer_within(PATIENCE)?;
        let (Some(open), Some(root)) = (contents.held_under(run.id(), OPEN)?.pop(), &run.state().terms.workspace) else {
            return Ok(None);
        };
        let (session, may_join) = (open.name[OPEN.len()..].to_owned(), !matches!(scope, Scope::Losses));
        let named = match scope {
            Scope::All => None,
            Scope::Named(paths) => Some(paths),
            Scope::Losses => {
                let Some(root) = contents.held(run.id(), LOSSES)? else { return Ok(None) };
                Some(contents.changes(&root.id())?.into_iter().map(|loss| loss.path).collect())
            }
        };
        let (mut joined, mut of_others) = (Vec::new(), Vec::new());
        for group in Group::all_after(contents, open.place)? {
            match group? {
                group if is_taken_back(gate, group.holder())? => {}
                group if may_join && group.session == session => joined.push(group),
                group => of_others.extend(group.changes(contents)?),
            }
        }
        let first = joined.iter().min_by_key(|group| group.first_place()).filter(|group| group.first_place() < open.place);
        let start = first.map(|group| contents.held(group.holder(), GROUP_START)).transpose()?.flatten();
        let (start, workspace) = (start.unwrap_or(open.root).id(), gate.workspace_at(root).map_err(io::Error::other)?);
        let mut changes = workspace.changes(&writer, start, workspace.checkpoint_after(&writer)?)?;
        let mut of_joined = HashSet::new();
        for group in &joined {
            of_joined.extend(group.changes(contents)?.into_iter().map(|change| change.path));
        }
        let is_named = is_among(named.as_deref());
        changes.retain(|change| !change.is_to_a_cache() && (is_named(&change.path) || of_joined.contains(&change.path)));
        let mut members = Vec::from_iter(joined.iter().flat_map(|group| group.members.clone()));
        members.push((open.place, run.id().to_owned()));
        members.sort_unstable();
        let (group, changes) = (Group { session, members }, without(changes, &of_others));
        Ok(Some(Self { gate, writer, run, open, start, group, joined, changes }))
    }

    /// Gives the changes to the group.
    pub fn commit(self) -> io::Result<()> {
        let Self { gate, writer, run, open, start, group, joined, changes } = self;
        let (holder, attempt, nothing) = (group.holder(), only_attempt(), writer.put_changes(&[])?);
        for earlier in &joined {
            writer.hold(earlier.holder(), GROUP, None);
            writer.hold(earlier.holder(), GROUP_START, None);
        }
        for member in group.runs().filter(|member| *member != holder) {
            writer.hold(member, attempt.changes(), Some(Root::Changes(nothing)));
            writer.hold(member, HOLDER, (!changes.is_empty()).then(|| writer.put(holder.as_bytes())).transpose()?.map(Root::Bytes));
        }
        writer.hold(holder, attempt.changes(), Some(Root::Changes(writer.put_changes(&changes)?)));
        if !changes.is_empty() {
            hold_secrets_in(&changes, &gate.secrets(), holder, &writer)?;
            writer.hold(holder, GROUP, Some(Root::Bytes(writer.put(&serde_json::to_vec(&group)?)?)));
            let later = writer.contents().held_after(group.first_place(), OPEN)?;
            let may_be_joined = later.iter().any(|other| other.name == open.name && other.owner != open.owner);
            writer.hold(holder, GROUP_START, may_be_joined.then_some(Root::Tree(start)));
        }
        if let Some(beyond) = &run.state().terms.steps[0].beyond {
            writer.hold(run.id(), &attempt.beyond(), Some(Root::Bytes(writer.put(beyond.as_bytes())?)));
        }
        writer.hold(run.id(), &open.name, None);
        writer.hold(run.id(), LOSSES, None);
        writer.commit()
    }
}

fn only_attempt() -> Attempt {
    Attempt::of(0, 1)
}

fn holder_of(contents: &Contents, run: &str) -> io::Result<Option<String>> {
    let bytes = contents.held(run, HOLDER)?.map(|root| contents.read(&root.id())).transpose()?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Whether a path is one of these, or lies above or below one. With none, every path is.
fn is_among(paths: Option<&[PathBuf]>) -> impl Fn(&Path) -> bool {
    let named = HashSet::<&Path>::from_iter(paths.into_iter().flatten().map(PathBuf::as_path));
    let above = HashSet::<&Path>::from_iter(named.iter().flat_map(|path| path.ancestors()));
    move |path| paths.is_none() || above.contains(path) || path.ancestors().any(|folder| named.contains(folder))
}

/// What is left of `changes` if `others`, which came in between and are in order, are somebody else's.
fn without(changes: Vec<Change>, others: &[Change]) -> Vec<Change> {
    let mut by_path = HashMap::<&Path, Vec<&Change>>::new();
    others.iter().for_each(|other| by_path.entry(&other.path).or_default().push(other));
    let rest = |Change { path, mut before, mut after, .. }| {
        let theirs = by_path.get(&*path).map_or(&[][..], Vec::as_slice);
        for other in theirs {
            before = if other.before == before { other.after } else { before };
        }
        for other in theirs.iter().rev() {
            after = if other.after == after && after != before { other.before } else { after };
        }
        Change::between(path, before, after)
    };
    changes.into_iter().filter_map(rest).collect()
}
