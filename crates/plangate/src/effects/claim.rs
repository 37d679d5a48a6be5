//! Decides which file changes belong to a call that a coding agent executes itself.
//!
//! No lock is held while such a call runs, and its end may never be reported. So the call opens a *claim* with a
//! checkpoint, and owns no changes until the claim is closed. Overlapping calls of one session form a *group*, whose
//! changes are stored under the run that began last, the *holder*. All this state lives in the contents store, so that
//! each update is one transaction.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use plangate_changes::{
    ContentSource, ContentWriter, Contents, Forecast, Held, Id, PathChange, Root, Workspace,
};
use plangate_check::{Reach, short_id};
use plangate_machine::Phase;
use serde::{Deserialize, Serialize};

use super::cover::AttemptKey;
use super::masks::hold_secrets_in;
use super::unreadable;
use crate::{Gate, History, Result, Run};

/// How long a hook waits for another hook's scan of the workspace. Hosts proceed without a hook that takes too long.
pub(crate) const PATIENCE: Option<Duration> = Some(Duration::from_secs(20));

/// The prefix of the name under which a run stores an open claim's checkpoint. The session's name follows it.
const OPEN: &str = "open ";
/// The name under which a run stores its *losses*: the paths that its call was allowed to delete or overwrite.
const LOSSES: &str = "losses";
/// The name under which a run stores the only paths that its call can change, if those are known, as for an edit.
const CONFINED: &str = "confined to";
/// The name under which a holder stores its `ClaimGroup`.
const GROUP: &str = "group";
/// The name under which a holder stores its group's first checkpoint, if another call may still join the group.
const GROUP_START: &str = "start of group";
/// The name under which a group's other members store the holder's run id.
const HOLDER: &str = "holder";
/// The name under which an undone run stores the changes that the undo made, until it is redone.
pub(crate) const UNDONE: &str = "undone";

/// One call, or several that overlapped. Stored as JSON, so never rename a field.
#[derive(Serialize, Deserialize)]
pub(crate) struct ClaimGroup {
    pub session: String,
    /// The sequence number of each run's first checkpoint, and the run's id. Sorted by that number.
    members: Vec<(i64, String)>,
    /// Whether any member was allowed to delete or overwrite a path.
    has_losses: bool,
}

/// A claim that is being closed.
pub(crate) struct Closing<'a> {
    gate: &'a Gate,
    writer: ContentWriter<'a>,
    run: &'a History,
    open: Held,
    start: Id,
    group: ClaimGroup,
    /// The existing groups that are merged into `group`.
    joined: Vec<ClaimGroup>,
    pub changes: Vec<PathChange>,
}

/// Which paths a call may own.
#[derive(Clone)]
pub(crate) enum Scope {
    All,
    /// These paths, everything under them, and any parent folders created for them.
    Named(Vec<PathBuf>),
    /// Only the paths that the call was allowed to delete or overwrite. For a call that never ended, which joins no
    /// group.
    Losses,
    /// Every change that the call can have made, and that no other ended call of a coding agent owns. For a call that
    /// never ended, which joins no group.
    Unowned,
    /// Like `Unowned`, but only the changes to these very paths, which a person has been shown.
    Shown(HashSet<PathBuf>),
}

impl ClaimGroup {
    /// Returns the groups stored after the sequence number `place`, oldest first.
    pub fn all_after(
        contents: &Contents,
        place: i64,
    ) -> io::Result<impl DoubleEndedIterator<Item = io::Result<Self>>> {
        Ok(contents.held_after(place, GROUP)?.into_iter().map(|held| Self::read(contents, held.root)))
    }

    /// Returns the group that `run` belongs to, or `None` if the group changed nothing or the claim is still open.
    pub fn of(contents: &Contents, run: &str) -> io::Result<Option<Self>> {
        let holder = holder_of(contents, run)?.unwrap_or_else(|| run.to_owned());
        contents.held(&holder, GROUP)?.map(|root| Self::read(contents, root)).transpose()
    }

    fn read(contents: &Contents, root: Root) -> io::Result<Self> {
        Ok(serde_json::from_slice(&contents.read(&root.id())?)?)
    }

    /// The ids of the group's runs, in the order that they began.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.members.iter().map(|(_, run)| run.as_str())
    }

    pub fn holder(&self) -> &str {
        self.runs().next_back().unwrap_or_default()
    }

    pub fn changes(&self, contents: &Contents) -> io::Result<Vec<PathChange>> {
        let held = contents.held(self.holder(), only_attempt().changes())?;
        held.map_or(Ok(Vec::new()), |root| contents.changes(&root.id()))
    }

    fn first_place(&self) -> i64 {
        self.members.first().map_or(0, |(place, _)| *place)
    }
}

/// Opens `run`'s claim on the changes made after the checkpoint `before`.
pub(crate) fn open(
    writer: &ContentWriter<'_>,
    run: &str,
    session: &str,
    before: Id,
    reach: &Reach,
) -> io::Result<()> {
    writer.hold(run, &format!("{OPEN}{session}"), Some(Root::Tree(before)));
    for (name, paths) in
        [(LOSSES, &reach.losses[..]), (CONFINED, reach.confined_to.as_deref().unwrap_or_default())]
    {
        if !paths.is_empty() {
            let paths =
                Workspace::real_paths(paths).into_iter().map(|path| PathChange::new(path, None, None));
            writer.hold(run, name, Some(Root::Changes(writer.put_changes(&Vec::from_iter(paths))?)));
        }
    }
    Ok(())
}

/// Returns the paths that [`open`] stored under `name`.
fn paths_under(contents: &Contents, run: &str, name: &str) -> io::Result<Option<Vec<PathBuf>>> {
    let held = contents.held(run, name)?.map(|root| contents.changes(&root.id())).transpose()?;
    Ok(held.map(|changes| changes.into_iter().map(|change| change.path).collect()))
}

/// Returns the runs with an open claim that were allowed to delete or overwrite a path.
pub(crate) fn open_losses(contents: &Contents) -> io::Result<Vec<String>> {
    Ok(contents.held_after(0, LOSSES)?.into_iter().map(|held| held.owner).collect())
}

/// Returns the run with the newest open claim, unless another call's changes have been recorded since it was opened.
pub(crate) fn latest_if_open(contents: &Contents) -> io::Result<Option<String>> {
    let Some(open) = contents.held_after(0, OPEN)?.pop() else { return Ok(None) };
    Ok(contents.held_after(open.place, GROUP)?.is_empty().then_some(open.owner))
}

/// Whether the run's claim has been closed.
pub(crate) fn has_ended(gate: &Gate, run: &str) -> Result<bool> {
    Ok(gate.store()?.contents()?.held(run, only_attempt().changes()).map_err(unreadable)?.is_some())
}

/// Returns the changes within `scope` that an unfinished call would own if its claim were closed now.
pub(crate) fn unclaimed(gate: &Gate, run: &History, scope: Scope) -> Result<Vec<PathChange>> {
    let contents = gate.store()?.contents()?;
    let closing = Closing::new(gate, &contents, run, scope).map_err(unreadable)?;
    Ok(closing.map(|closing| closing.changes).unwrap_or_default())
}

/// Stores what the undo `back` is about to replace, so that it can be redone. Fails if the run's changes belong to a
/// group whose holder has not been undone.
pub(super) fn prepare_undo(
    gate: &Gate,
    contents: &Contents,
    run: &str,
    back: &[PathChange],
    is_forced: bool,
) -> io::Result<()> {
    match holder_of(contents, run)? {
        Some(holder) if !is_taken_back(gate, &holder)? => Err(io::Error::other(format!(
            "it overlapped with run {}, and `plangate undo {}` puts back the changes of both",
            short_id(&holder),
            short_id(run)
        ))),
        _ if back.is_empty() => Ok(()),
        _ => {
            let (writer, mut real, mut forecast) = (contents.writer()?, back.to_vec(), Forecast::default());
            if is_forced {
                forecast.add(back, contents, false)?;
            }
            for change in real.iter_mut().filter(|change| forecast.changed.contains(&change.path)) {
                change.before = writer.put_path(&change.path)?;
            }
            writer.hold(run, UNDONE, Some(Root::Changes(writer.put_changes(&real)?)));
            writer.commit()
        }
    }
}

fn is_taken_back(gate: &Gate, run: &str) -> io::Result<bool> {
    let run = Run::load(gate, run.to_owned()).map_err(io::Error::other)?;
    Ok(run.state().steps[0].undo.phase == Phase::Done)
}

/// The changes recorded by other calls and by undos since a claim was opened.
#[derive(Default)]
struct Meanwhile {
    /// The groups that the claim may join, with their changes.
    groups: Vec<(ClaimGroup, Vec<PathChange>)>,
    /// The changes of the other groups and of undos, in order.
    others: Vec<PathChange>,
}

impl Meanwhile {
    fn since(gate: &Gate, contents: &Contents, open: &Held, session: Option<&String>) -> io::Result<Self> {
        let mut found = Self::default();
        for group in ClaimGroup::all_after(contents, open.place)? {
            let group = group?;
            let changes = group.changes(contents)?;
            if Some(&group.session) == session && !is_taken_back(gate, group.holder())? {
                found.groups.push((group, changes));
            } else {
                found.others.extend(changes);
            }
        }
        for undone in contents.held_after(open.place, UNDONE)? {
            found.others.extend(contents.changes(&undone.root.id())?);
        }
        Ok(found)
    }
}

impl<'a> Closing<'a> {
    /// Takes the second checkpoint, and works out which changes the run owns. Returns `None` if the run has no open
    /// claim.
    pub fn new(
        gate: &'a Gate,
        contents: &'a Contents,
        run: &'a History,
        scope: Scope,
    ) -> io::Result<Option<Self>> {
        let writer = contents.writer_within(PATIENCE)?;
        let (Some(open), Some(root)) =
            (contents.held_under(run.id(), OPEN)?.pop(), &run.state().terms.workspace)
        else {
            return Ok(None);
        };
        let losses = paths_under(contents, run.id(), LOSSES)?.unwrap_or_default();
        let (session, workspace) =
            (open.name[OPEN.len()..].to_owned(), gate.workspace_at(root).map_err(io::Error::other)?);
        let (may_join, named) = match &scope {
            Scope::All => (true, None),
            Scope::Named(paths) => (true, Some(paths.clone())),
            Scope::Unowned | Scope::Shown(_) => (false, paths_under(contents, run.id(), CONFINED)?),
            Scope::Losses => (false, Some(losses.clone())),
        };
        let (is_named, is_lost, now) =
            (is_among(named.as_deref()), is_among(Some(&losses)), workspace.checkpoint_after(&writer)?);
        let since = |start: Id, also: &HashSet<&Path>| {
            let mut changes = workspace.changes(&writer, start, now)?;
            changes.retain(|change| {
                !change.is_to_a_cache() && (is_named(&change.path) || also.contains(&*change.path))
            });
            io::Result::Ok(changes)
        };
        let Meanwhile { mut groups, mut others } =
            Meanwhile::since(gate, contents, &open, may_join.then_some(&session))?;
        let (own, mut start) = (since(open.root.id(), &HashSet::new())?, open.root.id());
        let mut merged = None;
        if let Some((first, _)) = groups.iter().min_by_key(|(group, _)| group.first_place()) {
            let earlier =
                contents.held(first.holder(), GROUP_START)?.filter(|_| first.first_place() < open.place);
            let (earliest, theirs) =
                (earlier.map_or(start, Root::id), groups.iter().flat_map(|(_, changes)| changes));
            let all = since(earliest, &theirs.map(|change| &*change.path).collect())?;
            // A delete was allowed without asking because its own checkpoint contained the file. The group's earlier
            // checkpoint may lack that version, so merge only if every lost file is the same in both.
            let before: HashMap<_, _> = all.iter().map(|change| (&change.path, change.before)).collect();
            let of_losers =
                groups.iter().filter(|(group, _)| group.has_losses).flat_map(|(_, changes)| changes);
            let mut lost = own.iter().filter(|change| is_lost(&change.path)).chain(of_losers);
            if lost.all(|change| change.before.is_none() || before.get(&change.path) == Some(&change.before))
            {
                (start, merged) = (earliest, Some(all));
            }
        }
        let changes = merged.unwrap_or_else(|| {
            let theirs = Vec::from_iter(groups.drain(..).flat_map(|(_, changes)| changes));
            let taken: HashSet<_> = theirs.iter().map(|change| &change.path).collect();
            own.into_iter().filter(|change| is_lost(&change.path) || !taken.contains(&change.path)).collect()
        });
        others.retain(|change| !may_join || !is_lost(&change.path));
        let joined = Vec::from_iter(groups.into_iter().map(|(group, _)| group));
        let mut members = Vec::from_iter(joined.iter().flat_map(|group| group.members.clone()));
        members.push((open.place, run.id().to_owned()));
        members.sort_unstable();
        let has_losses = !losses.is_empty() || joined.iter().any(|group| group.has_losses);
        let (group, mut changes) = (ClaimGroup { session, members, has_losses }, without(changes, &others));
        if let Scope::Shown(paths) = scope {
            changes.retain(|change| paths.contains(&change.path));
        }
        Ok(Some(Self { gate, writer, run, open, start, group, joined, changes }))
    }

    /// Stores the changes under the group's holder, and closes the claim.
    pub fn commit(self) -> io::Result<()> {
        let Self { gate, writer, run, open, start, group, joined, changes } = self;
        let (holder, attempt, nothing) = (group.holder(), only_attempt(), writer.put_changes(&[])?);
        for earlier in &joined {
            writer.hold(earlier.holder(), GROUP, None);
            writer.hold(earlier.holder(), GROUP_START, None);
        }
        for member in group.runs().filter(|member| *member != holder) {
            writer.hold(member, attempt.changes(), Some(Root::Changes(nothing)));
            writer.hold(
                member,
                HOLDER,
                (!changes.is_empty()).then(|| writer.put(holder.as_bytes())).transpose()?.map(Root::Bytes),
            );
        }
        writer.hold(holder, attempt.changes(), Some(Root::Changes(writer.put_changes(&changes)?)));
        if !changes.is_empty() {
            hold_secrets_in(&changes, &gate.secrets(), holder, &writer)?;
            writer.hold(holder, GROUP, Some(Root::Bytes(writer.put(&serde_json::to_vec(&group)?)?)));
            let later = writer.contents().held_after(group.first_place(), OPEN)?;
            let may_be_joined =
                later.iter().any(|other| other.name == open.name && other.owner != open.owner);
            writer.hold(holder, GROUP_START, may_be_joined.then_some(Root::Tree(start)));
        }
        if let Some(beyond) = &run.state().terms.steps[0].beyond {
            writer.hold(run.id(), &attempt.beyond(), Some(Root::Bytes(writer.put(beyond.as_bytes())?)));
        }
        writer.hold(run.id(), &open.name, None);
        writer.hold(run.id(), LOSSES, None);
        writer.hold(run.id(), CONFINED, None);
        writer.commit()
    }
}

fn only_attempt() -> AttemptKey {
    AttemptKey::of(0, 1)
}

fn holder_of(contents: &Contents, run: &str) -> io::Result<Option<String>> {
    let bytes = contents.held(run, HOLDER)?.map(|root| contents.read(&root.id())).transpose()?;
    Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// Returns a test for whether a path is one of `paths`, or an ancestor or descendant of one. With `None`, every path
/// matches.
fn is_among(paths: Option<&[PathBuf]>) -> impl Fn(&Path) -> bool {
    let named = HashSet::<&Path>::from_iter(paths.into_iter().flatten().map(PathBuf::as_path));
    let above = HashSet::<&Path>::from_iter(named.iter().flat_map(|path| path.ancestors()));
    move |path| {
        paths.is_none() || above.contains(path) || path.ancestors().any(|folder| named.contains(folder))
    }
}

/// Subtracts `others` from `changes`. `others` are the changes that someone else made in the same period, in order.
fn without(changes: Vec<PathChange>, others: &[PathChange]) -> Vec<PathChange> {
    let mut by_path = HashMap::<&Path, Vec<&PathChange>>::new();
    others.iter().for_each(|other| by_path.entry(&other.path).or_default().push(other));
    let rest = |PathChange { path, mut before, mut after, .. }| {
        let theirs = by_path.get(&*path).map_or(&[][..], Vec::as_slice);
        for other in theirs {
            before = if other.before == before { other.after } else { before };
        }
        for other in theirs.iter().rev() {
            after = if other.after == after && after != before { other.before } else { after };
        }
        PathChange::between(path, before, after)
    };
    changes.into_iter().filter_map(rest).collect()
}
