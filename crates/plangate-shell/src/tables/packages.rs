//! Package managers and build tools. Installing and uninstalling can be undone, and is not risky.

use super::Behavior::*;
use super::databases::DROP_DATABASE;
use super::*;

const WITHDRAW: Behavior = Risky("withdraw a published package");

programs! {
    "npm" | "pnpm" | "yarn" | "bun" => TOOL.values("-w --workspace --filter --tag --otp")
        .files("-C --prefix --cwd --dir")
        .links("--registry")
        .hosts(&[("--proxy --https-proxy", Address::Host)])
        .forms(&[
            ("exec|dlx|x", Runs(HERE)),
            ("unpublish", WITHDRAW),
            ("publish", Sends),
            ("token create", PrintsCredentials),
            ("ls|list|outdated|why", Reads),
        ]),
    "npx" | "bunx" | "pnpx" | "uvx" => TOOL.values("-p -c --package --call --from --with")
        .forms(&[("", RunsOption("-c --call", Venue::Here)), ("", Runs(HERE))]),
    "pip" | "pipx" => TOOL.files("-r -c -t --requirement --constraint --target")
        .links("-i --index-url --extra-index-url")
        .hosts(&[("--proxy", Address::Host)])
        .forms(&[("list|show|freeze|check", Reads)]),
    "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "rye" | "pixi" => TOOL
        .values("-p -e --python --with --extra --group --package")
        .files("--project --directory --env-file")
        .forms(&[("run", Runs(HERE)), ("publish", Sends)]),
    "conda" | "mamba" | "micromamba" => TOOL.values("-n -c --name --channel").files("-p -f --prefix --file")
        .forms(&[
            ("run", Runs(HERE)),
            ("env remove", Risky("delete an environment")),
            ("remove --all", Risky("delete an environment")),
        ]),
    "twine" => TOOL.forms(&[("upload", Sends)]),
    "cargo" => TOOL.values("-p -F --package --features --bin --test").files("--manifest-path --target-dir")
        .forms(&[
            ("yank !--undo", WITHDRAW),
            ("publish", Sends),
            ("tree|metadata|version", Reads),
        ]),
    "gem" => TOOL.forms(&[("yank", WITHDRAW), ("push", Sends)]),
    "bundle" => TOOL.forms(&[("exec", Runs(HERE))]),
    "dotnet" | "nuget" => TOOL.forms(&[
        (".. delete", WITHDRAW),
        (".. push", Sends),
        ("ef database drop", DROP_DATABASE),
        ("ef database update 0", DROP_DATABASE),
    ]),
    "go" => TOOL.style(Style::Words).values("-run -bench -ldflags -tags")
        .forms(&[("version|list|doc", Reads)]),
    "make" | "gmake" | "just" | "ninja" => TOOL.files("-C -f --directory --file").values("-j"),
    "apt" | "apt-get" | "aptitude" | "dnf" | "yum" | "zypper" | "apk" | "pacman" | "brew" | "snap"
    | "flatpak" | "port" | "pkg" | "choco" | "winget" | "scoop" | "composer" | "mvn" | "gradle" | "rustup"
    | "nvm" => TOOL.values("-o").forms(&[("list|search|show|info", Reads)]),
    "dpkg" | "rpm" => TOOL.forms(&[("-l|-L|-s|-q|--list|--query !-i|-e|-r|-U", Reads)]),
    "rails" | "rake" => TOOL.forms(&[
        ("?db:drop*|db:reset|db:purge*|db:truncate_all|db:schema:load|db:migrate:reset", DROP_DATABASE),
        ("runner|r", InterpretsOperand),
    ]),
    "mix" => TOOL.forms(&[("ecto.drop|ecto.reset", DROP_DATABASE)]),
    "django-admin" | "manage.py" => TOOL.forms(&[("flush|reset_db", DROP_DATABASE), ("shell*", InterpretsRest("-c --command"))]),
    "prisma" => TOOL.forms(&[
        ("migrate reset", DROP_DATABASE),
        ("db push --force-reset|--accept-data-loss", DROP_DATABASE),
    ]),
    "flyway" | "liquibase" | "dbmate" | "sequelize" | "sequelize-cli" | "typeorm" => TOOL.style(Style::Words)
        .forms(&[("?clean|drop|dropAll|drop-all|db:drop|schema:drop", DROP_DATABASE)]),
    "alembic" => TOOL.forms(&[("downgrade base !--sql", DROP_DATABASE)]),
}
