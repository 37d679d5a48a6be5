//! Version control, and the clients of code hosts.

use super::Address::*;
use super::Behavior::*;
use super::*;

const DISCARD: Behavior = Risky("discard uncommitted changes");
const REWRITE: Behavior = Risky("rewrite history");
const DELETE: Behavior = Risky("delete what it names");

/// The settings whose value git runs.
const GIT_HOOKS: Names =
    "alias.* core.pager core.editor core.sshcommand core.fsmonitor diff.external sequence.editor";
const GIT_REMOTES: Address = Setting(&[("*.proxy", Host), ("remote.*url submodule.*.url", HostAndPath)]);
const GIT_READERS: ArgumentPattern = "status|log|diff|show|blame|shortlog|describe|rev-parse|rev-list|ls-files\
    |ls-tree|cat-file|show-ref|merge-base|name-rev|whatchanged|count-objects|check-ignore|for-each-ref\
    |version !--output|-c|--ext-diff";

const GIT_GREP: ProgramTable = TOOL
    .operands(Operands::PathsAfterFirst("-e"))
    .values("-e -A -B -C")
    .forms(&[("!-O|--open-files-in-pager", Reads)]);
const GIT_REBASE: ProgramTable =
    TOOL.values("-x --exec").forms(&[("", RunsOption("-x --exec", Venue::Here))]);
const GIT_ARCHIVE: ProgramTable = TOOL.files("-o --output").hosts(&[("--remote", HostAndPath)]);
const GIT_CONFIG: ProgramTable = TEXT.files("-f --file").forms(&[
    ("--get*|--list|-l", Reads),
    (".. remote.*url|submodule.*.url", Connects(HostAndPath)),
    (".. *.proxy", Connects(Host)),
]);

programs! {
    "git" => TOOL
        .values("-m -o --message --grep --author --format --pretty --since --until --exec --branch \
            --depth --namespace --push-option --source --exclude --filter --shallow-since")
        .files("-C -F --git-dir --work-tree --file")
        .hosts(&[("-c --config", GIT_REMOTES), ("--repo", HostAndPath)])
        .switches("-P -p --no-pager --paginate --bare --no-optional-locks --literal-pathspecs")
        .forms(&[
            ("", WorksIn("-C")),
            ("", RunsSetting { options: "-c", keys: GIT_HOOKS }),
            ("grep !-c", Continues(&GIT_GREP)),
            ("rebase", Continues(&GIT_REBASE)),
            ("config", Continues(&GIT_CONFIG)),
            ("submodule foreach", Runs(AS_LINE)),
            ("bisect run", Runs(HERE)),
            (GIT_READERS, Reads),
            ("branch|tag|remote|reflog $ !-d|-D|-m|-M|-c|-u|--unset-upstream|--set-upstream-to", Reads),
            ("stash|worktree|remote list|show|get-url !-c", Reads),
            ("push|send-email", Sends),
            ("clone|fetch|pull|ls-remote", Downloads),
            ("fetch|pull|push|ls-remote", Connects(HostAndPath)),
            ("clone", ConnectsToAll(HostAndPath)),
            ("archive", Continues(&GIT_ARCHIVE)),
            ("remote|submodule add|set-url", ConnectsToAll(HostAndPath)),
            ("credential fill", PrintsCredentials),
            ("push -f|--force|--force-with-lease|--mirror !-n", Risky("overwrite the remote's history")),
            ("push ?+* !-n", Risky("overwrite the remote's history")),
            ("push -d|--delete|--prune !-n", Risky("delete a remote branch or tag")),
            ("push ?:* !-n", Risky("delete a remote branch or tag")),
            ("reset --ha*", DISCARD),
            ("clean !-n", Risky("delete untracked files")),
            ("checkout|switch -f|--force|--discard-changes", DISCARD),
            ("checkout * -- !-b|-B", DISCARD),
            ("checkout ?.|./*", DISCARD),
            ("checkout * * !-b|-B|-t|--track|--orphan", DISCARD),
            ("checkout !-b|-B|-t|--track|--orphan|--detach", ChecksOut),
            ("restore !-S|--staged", DISCARD),
            ("restore -W|--worktree", DISCARD),
            ("rm -f|--force !-n|--cached", DISCARD),
            ("worktree remove -f|--force", DISCARD),
            ("submodule deinit -f|--force", DISCARD),
            ("stash -a|--all", Risky("take away all that Git ignores, too")),
            ("stash drop|clear", Risky("discard stashed changes")),
            ("branch -D", Risky("delete a branch that may not be merged")),
            ("branch -d|--delete -f|--force", Risky("delete a branch that may not be merged")),
            ("update-ref -d", DELETE),
            ("reflog expire|delete !-n", Risky("discard the record of lost commits")),
            ("gc --prune=now|--prune=all", Risky("discard lost commits for good")),
            ("prune !-n", Risky("discard lost commits for good")),
            ("filter-branch|filter-repo !--analyze", REWRITE),
        ]),
    "gh" | "glab" | "hub" => CLIENT.values("-R -t -b -d -m -n -c -l -X -H -q -f -F")
        .files("--body-file --input --notes-file")
        .forms(&[
            ("* delete|delete-asset", DELETE),
            ("api -X=DELETE|--method=DELETE", DELETE),
            ("auth token", PrintsCredentials),
            ("auth status -t|--show-token", PrintsCredentials),
            ("issue|pr|mr|gist|release|repo|run view|list|diff|download|clone", Downloads),
            ("api|search", Downloads),
            ("* view|list|status|diff|checks", Reads),
            ("* create|comment|edit|upload|review|note", Sends),
            ("api", Sends),
        ]),
    "hg" | "sl" => TOOL.values("-m -r --message --rev").files("-R --cwd --repository").forms(&[
        ("status|st|log|diff|cat|annotate|summary", Reads),
        ("push", Sends),
        ("clone|pull", Downloads),
        ("push -f|--force", Risky("overwrite the remote's history")),
        ("purge|clean !-p|--print", Risky("delete untracked files")),
        ("revert !-n", DISCARD),
        ("update|up|checkout -C|--clean", DISCARD),
        ("strip|rollback|prune", REWRITE),
    ]),
    "svn" => TOOL.values("-m -r --message --username --password").forms(&[
        ("status|st|log|diff|info|ls|list|cat|blame", Reads),
        ("commit|ci|import", Sends),
        ("checkout|co|export|update|up", Downloads),
        ("delete|del|remove|rm !--keep-local", DELETE),
        ("revert", DISCARD),
        ("cleanup --remove-unversioned", Risky("delete untracked files")),
    ]),
    "jj" => TOOL.values("-m -r --message").forms(&[
        ("status|st|log|diff|show", Reads),
        ("git push", Sends),
        ("abandon|restore", Risky("discard changes")),
    ]),
    "p4" => TOOL.dry_run("-n").forms(&[("obliterate -y", REWRITE), ("revert|clean", DISCARD)]),
    "bfg" | "git-filter-repo" => TOOL.forms(&[("!--analyze", REWRITE)]),
}
