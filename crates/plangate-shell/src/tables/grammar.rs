//! Word lists for guessing whether a command that the tables do not cover is destructive. Nouns are singular.

use super::Names;

/// Verbs that destroy their object, unless it is [cheap](CHEAP) to restore.
pub(crate) const DESTROYS: Names =
    "delete destroy purge wipe erase obliterate nuke shred expunge annihilate teardown decommission drop";
/// Like `DESTROYS`, but also commonly used for removing an entry from a [list](ENTRIES).
pub(crate) const REMOVES: Names = "rm del rmi rb rd rmdir";
/// Verbs that are often harmless, so they need more evidence, such as a [precious](PRECIOUS) object.
pub(crate) const MAY_DESTROY: Names = "remove prune clear clean cleanup reset empty flush truncate terminate revoke discard \
    forget format zero zap sanitize undefine unregister deregister uninstall recreate fresh";
/// Verbs that lose data when they revert all of a database's migrations.
pub(crate) const GOES_BACK: Names = "rollback downgrade revert undo down redo refresh";
/// Verbs that count as destructive even as the name of a project's own task.
pub(crate) const DESTROYING_TASKS: Names = "destroy nuke wipe";
/// Read-only verbs. The words after one are names and patterns, not subcommands.
pub(crate) const ONLY_LOOKS: Names = "get list ls show describe view status log logs search find grep query help man doc docs info cat diff plan explain \
    test lint check validate inspect print echo complete completion can-i";
/// Non-destructive verbs. The words after one are not subcommands, but an option may still request a deletion.
pub(crate) const BUILDS: Names = "create add new generate make install build start stop restart up apply edit set update \
    rename open checkout switch merge enable disable bind map alias config send say ask";

/// Nouns for things that cannot be recovered once deleted.
pub(crate) const PRECIOUS: Names = "db database data dataset table schema collection bucket blob object volume subvolume disk \
    partition pool filesystem storage superblock flash snapshot backup archive vm instance cluster node machine server \
    droplet container stack deployment namespace project site tenant vhost user account princ key secret token \
    certificate credential password wallet vault topic message mailbox note photo album history trash factory migrate \
    migration";
/// Nouns for things that one command can download, build or configure again.
pub(crate) const CHEAP: Names = "cache cached temp tmp derived pkg package plugin extension addon module dependency component \
    toolchain theme alias config setting preference option property attribute context hook trigger watch breakpoint \
    shortcut binding route link connection address addr rule filter lock override duplicate comment metadata stale";
/// Nouns for things that are only entries in a list of settings.
pub(crate) const ENTRIES: Names = "repo repository remote registry source mirror channel tap proxy host path env label target task job network builder";

/// Options that skip a confirmation prompt, which suggests that the command is dangerous enough to have one.
pub(crate) const CONFIRMATIONS: Names = "--force -force --yes -y --confirm --hard --noconfirm --no-confirm";
/// First words that negate the rest of an option's name, as in `--no-delete`.
pub(crate) const NEGATIONS: Names = "no not dont skip keep without ignore disable prevent protect show list include exclude \
    allow on if can enable";
/// Subcommands and options that take SQL.
pub(crate) const TAKES_SQL: Names = "sql db database query execute exec shell statement command psql";
/// Prefixes of SQL statements that write.
pub(crate) const WRITING_STATEMENTS: &[&str] =
    &["drop ", "truncate ", "delete from ", "update ", "alter table ", "insert into "];
/// Subcommands that print a program's shell initialisation code.
pub(crate) const PRINTS_SETUP: Names = "init hook env shellenv activate completion completions envfile";
/// Programs that have `PRINTS_SETUP` subcommands, although their table rows describe only other subcommands.
pub(crate) const VERSION_MANAGERS: Names = "brew conda mamba micromamba mise asdf pyenv rbenv direnv";
/// Programs that print only shell initialisation code.
pub(crate) const SETUP_PROGRAMS: Names =
    "ssh-agent dircolors lesspipe keychain gpg-agent path_helper register-python-argcomplete";

/// Programs whose operands name a project's own tasks.
pub(super) const TASK_RUNNERS: Names = "npm pnpm yarn bun make gmake just rake rails mix composer mvn gradle django-admin \
    manage.py php python node flyway liquibase dbmate sequelize sequelize-cli typeorm prisma alembic dotnet";
/// Built-in Git subcommands that contain a destructive verb. Git's table row judges these instead.
pub(crate) const GIT_OWN: Names = "rm clean reset prune prune-packed format-patch";
