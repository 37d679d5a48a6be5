//! The scope of a call's effects: whether the workspace can roll them back, and whether the call can be rehearsed.

use plangate_shell::{Analysis, Loss, Match, PathArgument, ResolvedPath, Transfer};

use super::{CallFacts, UNKNOWN};
use crate::base::url::Destination;
use crate::{BuiltIn, EffectKind, Keeper, UnkeptPlace};

/// Where programs and their data are installed. A command is assumed to use files there, not change them.
const INSTALLED: [&str; 7] = ["/usr/", "/bin/", "/lib", "/opt/", "/dev/", "/proc/", "/sys/"];
/// Commands that depend on the user's Git settings: name, keys and ignore rules.
const NEED_GIT_SETTINGS: [&str; 9] = [
    "git add",
    "git commit",
    "git merge",
    "git rebase",
    "git cherry-pick",
    "git revert",
    "git am",
    "git tag",
    "git stash",
];

/// The scope of one call's effects.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    /// Whether the workspace should take a checkpoint before the call and record the call's changes.
    pub is_covered: bool,
    /// Describes an effect of a covered call that the workspace cannot roll back.
    pub beyond: Option<String>,
    /// Why the call cannot be rehearsed. `None` if it can.
    pub why_unrehearsed: Option<String>,
    /// The local paths that the call names. `None` for a command, which may change any path.
    pub confined_to: Option<Vec<String>>,
    /// The paths that the call is known to delete or overwrite. They may be globs.
    pub losses: Vec<String>,
}

impl CallFacts<'_> {
    pub fn reach(&self) -> Reach {
        let keeper = self.keeper();
        let (outside, unkept) = keeper.map(|keeper| self.beyond(keeper)).unwrap_or_default();
        let why_unrehearsed = match self.form() {
            Some(BuiltIn::File(_)) => None,
            Some(BuiltIn::Shell(_)) if keeper.is_none() => {
                Some("a command is rehearsed only in a workspace".to_owned())
            }
            Some(BuiltIn::Shell(_)) => self.why_unconfined().map(str::to_owned).or(outside.clone()),
            _ => self.why_not_read().map(str::to_owned),
        };
        let is_covered =
            keeper.is_some() && !self.is_read() && !matches!(self.form(), Some(BuiltIn::File(_)));
        let local = self.paths.iter().filter(|found| !found.is_remote);
        let confined_to =
            self.commands.is_empty().then(|| Vec::from_iter(local.map(|found| found.path.to_string())));
        let losses = match &confined_to {
            Some(paths) if self.effect.kind == EffectKind::Destructive => paths.clone(),
            _ => self
                .commands
                .iter()
                .flat_map(|(_, command)| &command.losses)
                .map(|loss| self.place_of(loss))
                .collect(),
        };
        Reach {
            is_covered,
            beyond: outside.or(unkept).filter(|_| is_covered),
            why_unrehearsed,
            confined_to,
            losses,
        }
    }

    fn place_of(&self, loss: &Loss) -> String {
        match loss {
            Loss::Path(lost) => lost.path.to_string(),
            Loss::Repository(lost) => self
                .keeper()
                .and_then(|keeper| keeper.repository_of(lost.path.as_str()))
                .unwrap_or_else(|| lost.path.to_string()),
        }
    }

    /// Whether a rollback would restore everything that this command deletes or overwrites.
    pub fn can_roll_back(&self, command: &Analysis) -> bool {
        self.keeper().filter(|_| self.step().undo.is_none()).is_some_and(|keeper| {
            !self.outlasts_its_end() && !may_lose_more(keeper, command) && unheld(keeper, command).is_none()
        })
    }

    /// Whether a coding agent may report the call as ended while it still runs, so that checkpoints miss changes.
    fn outlasts_its_end(&self) -> bool {
        let is_asked_to =
            ["run_in_background", "is_background"].iter().any(|key| self.parameters[key] == true);
        let detaches = |command: &Analysis| {
            command.detaches && command.commands.last().is_none_or(|last| last.name() != "wait")
        };
        self.of.checker.is_for_host()
            && (is_asked_to || self.commands.iter().any(|(_, command)| detaches(command)))
    }

    /// Whether a rollback would restore everything at the paths that the call names.
    pub fn can_mend_paths(&self) -> bool {
        let Some(keeper) = self.keeper().filter(|_| self.step().undo.is_none()) else { return false };
        let is_held = |(path, key): (&ResolvedPath, &str)| {
            let names_a_repository = key.starts_with("repo");
            path.is_known()
                && if names_a_repository {
                    keeper.holds_repository(path.as_str())
                } else {
                    keeper.holds(path.as_str())
                }
        };
        self.beyond(keeper) == (None, None)
            && self.paths.iter().map(|found| (&found.path, self.key(found.place))).all(is_held)
    }

    /// The workspace, if it covers this tool. It covers no undo call.
    fn keeper(&self) -> Option<&dyn Keeper> {
        let keeper = self.of.checker.keeper().filter(|_| !self.id.undo)?;
        let of_its_server =
            || self.of.policy().mcp_servers.get(self.server()).is_some_and(|server| server.local);
        let is_local = match self.tool.name() {
            name if self.tool.is_built_in => name != "http.request",
            name if self.of.checker.is_for_host() && !name.starts_with("mcp_") => true,
            _ => self.tool.setting(|policy| policy.local).unwrap_or_else(of_its_server),
        };
        is_local.then_some(&**keeper)
    }

    /// Describes, in this order, an effect outside the workspace and an effect inside it that no checkpoint covers.
    fn beyond(&self, keeper: &dyn Keeper) -> (Option<String>, Option<String>) {
        let paths = self.paths_that_may_change();
        let first_in = |place| paths.iter().find(|path| keeper.why_unkept(path.as_str()) == Some(place));
        let commands = || self.commands.iter().map(|(_, command)| command);
        let in_own_repository = || {
            paths
                .iter()
                .chain([&self.of.checker.world().cwd])
                .any(|path| keeper.repository_of(path.as_str()).is_some())
        };
        let acts = |command: &&plangate_shell::ShellCommand| {
            let makes_one =
                || ["git init", "git clone"].iter().any(|entry| command.matches(entry) == Match::Yes);
            command.acts_elsewhere() || command.changes_a_repository() && !in_own_repository() && !makes_one()
        };
        let mut harms = commands()
            .flat_map(|command| &command.hazards)
            .filter(|hazard| !hazard.is_loss && !hazard.reason.ends_with("world-writable"));
        let outside = None
            .or_else(|| self.effect.moves_money.then(|| "it moves money".to_owned()))
            .or_else(|| {
                (self.effect.sends_data || self.paths.iter().any(|found| found.is_remote))
                    .then(|| "it also acts on another machine".to_owned())
            })
            .or_else(|| harms.next().map(|hazard| hazard.reason.clone()))
            .or_else(|| {
                commands().flat_map(|command| &command.commands).find(acts).map(|command| {
                    match command.acts_elsewhere() {
                        true => format!("`{}` also acts outside the workspace", command.name()),
                        false => "the Git repository is not in the workspace".to_owned(),
                    }
                })
            })
            .or_else(|| {
                first_in(UnkeptPlace::Outside).map(|path| format!("`{path}` is outside the workspace"))
            })
            .or_else(|| {
                first_in(UnkeptPlace::Records)
                    .map(|path| format!("`{path}` is part of the store or of Git's objects"))
            });
        let unkept = first_in(UnkeptPlace::Rebuildable)
            .map(|path| format!("`{path}` is in a folder that is not kept, since it can be rebuilt"));
        // Paths that are not known yet are judged in the run.
        let unheld = || commands().find_map(|command| unheld(keeper, command).filter(|path| path.is_known()));
        (
            outside,
            unkept.or(self.outlasts_its_end().then(|| "it went on in the background".to_owned())).or_else(
                || unheld().map(|path| format!("the checkpoint cannot hold all that is at `{path}`")),
            ),
        )
    }

    /// The paths that the call names, except installed programs and files that it is known only to read.
    fn paths_that_may_change(&self) -> Vec<ResolvedPath> {
        let (mut copied, mut written) = (Vec::new(), Vec::new());
        for (_, trace) in self.file_traces() {
            written.extend(trace.replaced);
            for transfer in trace.transfers {
                match transfer {
                    Transfer::Copy { from, to } => {
                        copied.push(from);
                        written.push(to);
                    }
                    Transfer::Write(write) => written.push(write.to),
                }
            }
        }
        let commands = || self.commands.iter().map(|(_, command)| command);
        let only_copies = commands()
            .flat_map(|line| &line.commands)
            .all(|command| !["rm", "mv", "unlink", "shred", "chmod", "ln"].contains(&command.name()));
        let is_only_used = |path: &&ResolvedPath| {
            INSTALLED.iter().any(|folder| path.as_str().starts_with(folder))
                || only_copies && !self.commands.is_empty() && copied.contains(path)
        };
        let of_parameters =
            self.paths.iter().filter(|found| self.commands.iter().all(|(place, _)| *place != found.place));
        let named = of_parameters.map(|found| &found.path).chain(commands().flat_map(|line| &line.changed));
        let named = named.filter(|path| !is_only_used(path)).cloned();
        let is_placed = |path: &ResolvedPath| {
            !path.as_str().trim_start_matches('/').starts_with(UNKNOWN) && !path.as_str().starts_with("/dev/")
        };
        named.chain(written).filter(is_placed).collect()
    }

    fn why_unconfined(&self) -> Option<&'static str> {
        let mut commands = self.commands.iter().flat_map(|(_, command)| &command.commands);
        if self.hosts().next().is_some() || self.effect.sends_data || self.effect.returns_untrusted {
            Some("it needs the network")
        } else if commands.any(|command| {
            command.changes_a_repository()
                && NEED_GIT_SETTINGS.iter().any(|entry| command.matches(entry) == Match::Yes)
        }) {
            Some("it changes Git's index or history, which is left to the real Git with your settings")
        } else {
            None
        }
    }

    fn why_not_read(&self) -> Option<&'static str> {
        let is_listed = |(_, to): (_, Destination)| matches!(to, Destination::Host(host) if self.of.policy().names_host(&host.to_string()));
        let goes_to_listed_hosts =
            || self.hosts_reached().next().is_some() && self.hosts_reached().all(is_listed);
        if !self.is_read() || !self.effect.declared {
            Some("only commands, `fs.*` and declared reads can be rehearsed")
        } else if self.effect.sends_data && !goes_to_listed_hosts() {
            Some("it sends data to a host that `allow_hosts` does not name")
        } else if self.must_ask() || self.budgets().any(|budget| budget.calls.is_some()) {
            Some("the policy asks about its calls, or counts them")
        } else {
            None
        }
    }
}

/// Returns a path where the command destroys data that no checkpoint would contain.
fn unheld<'a>(keeper: &dyn Keeper, command: &'a Analysis) -> Option<&'a ResolvedPath> {
    command.losses.iter().find_map(|loss| {
        let (Loss::Path(PathArgument { path, remote }) | Loss::Repository(PathArgument { path, remote })) =
            loss;
        let is_held = || {
            if matches!(loss, Loss::Path(_)) {
                keeper.holds(path.as_str())
            } else {
                keeper.holds_repository(path.as_str())
            }
        };
        (*remote || !path.is_known() || !is_held()).then_some(path)
    })
}

/// Whether the line may itself link, mount or move data that no checkpoint covers into a path that it deletes.
fn may_lose_more(keeper: &dyn Keeper, line: &Analysis) -> bool {
    let has = |names: &[&str]| line.commands.iter().any(|command| names.contains(&command.name()));
    let is_held = |path: &ResolvedPath| path.is_known() && keeper.holds(path.as_str());
    has(&["ln", "mount", "shopt", "setopt"]) || has(&["mv", "rename"]) && !line.changed.iter().all(is_held)
}
