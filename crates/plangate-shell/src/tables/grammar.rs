//! The verbs and nouns by which a command that no row explains says that it destroys something. Nouns are singular.

use super::Names;

/// Verbs that lose what they name, unless that is [cheap](CHEAP).
pub(crate) const DESTROYS: Names =
    "delete destroy purge wipe erase obliterate nuke shred expunge annihilate teardown decommission drop";
/// The same, and they are also the usual words for taking an entry off a [list](ENTRIES).
pub(crate) const REMOVES: Names = "rm del rmi rb rd rmdir";
/// Verbs that are harmless as often as not, so they count only with something [precious](PRECIOUS).
pub(crate) const MAY_DESTROY: Names = "remove prune clear clean cleanup reset empty flush truncate terminate revoke discard \
    forget format zero zap sanitize undefine unregister deregister uninstall recreate fresh";
/// Verbs that lose data when they take back all of a database's migrations.
pub(crate) const GOES_BACK: Names = "rollback downgrade revert undo down redo refresh";
/// Verbs that count even as the name of a project's own task.
pub(crate) const DESTROYING_TASKS: Names = "destroy nuke wipe";
/// After one of these, the other words are names and patterns.
pub(crate) const ONLY_LOOKS: Names = "get list ls show describe view status log logs search find grep query help man doc docs info cat diff plan explain \
    test lint check validate inspect print echo complete completion can-i";
/// The same, though an option may still ask for a deletion.
pub(crate) const BUILDS: Names = "create add new generate make install build start stop restart up apply edit set update \
    rename open checkout switch merge enable disable bind map alias config send say ask";

/// What cannot be had again.
pub(crate) const PRECIOUS: Names = "db database data dataset table schema collection bucket blob object volume subvolume disk \
    partition pool filesystem storage superblock flash snapshot backup archive vm instance cluster node machine server \
    droplet container stack deployment namespace project site tenant vhost user account princ key secret token \
    certificate credential password wallet vault topic message mailbox note photo album history trash factory migrate \
    migration";
/// What is fetched, built or set again with one command.
pub(crate) const CHEAP: Names = "cache cached temp tmp derived pkg package plugin extension addon module dependency component \
    toolchain theme alias config setting preference option property attribute context hook trigger watch breakpoint \
    shortcut binding route link connection address addr rule filter lock override duplicate comment metadata stale";
/// What is only an entry in a list of settings.
pub(crate) const ENTRIES: Names = "repo repository remote registry source mirror channel tap proxy host path env label target task job network builder";

/// Options by which a command is spared its own question, which shows that it has one.
pub(crate) const CONFIRMATIONS: Names = "--force -force --yes -y --confirm --hard --noconfirm --no-confirm";
/// The first word of an option that asks for the opposite of the rest.
pub(crate) const NEGATIONS: Names = "no not dont skip keep without ignore disable prevent protect show list include exclude \
    allow on if can enable";
/// Subcommands and options that take SQL.
pub(crate) const TAKES_SQL: Names = "sql db database query execute exec shell statement command psql";
/// How a statement that changes something starts.
pub(crate) const WRITING_STATEMENTS: &[&str] =
    &["drop ", "truncate ", "delete from ", "update ", "alter table ", "insert into "];
/// Subcommands that print the shell code by which a program sets itself up.
pub(crate) const PRINTS_SETUP: Names = "init hook env shellenv activate completion completions envfile";
/// These have such subcommands too, although their rows are about others.
pub(crate) const VERSION_MANAGERS: Names = "brew conda mamba micromamba mise asdf pyenv rbenv direnv";
/// Programs that print nothing else.
pub(crate) const SETUP_PROGRAMS: Names =
    "ssh-agent dircolors lesspipe keychain gpg-agent path_helper register-python-argcomplete";

/// Programs whose operands name a project's own tasks.
pub(super) const TASK_RUNNERS: Names = "npm pnpm yarn bun make gmake just rake rails mix composer mvn gradle django-admin \
    manage.py php python node flyway liquibase dbmate sequelize sequelize-cli typeorm prisma alembic dotnet";
/// Git's own subcommands that have one of the verbs. Its row judges those.
pub(crate) const GIT_OWN: Names = "rm clean reset prune prune-packed format-patch";
