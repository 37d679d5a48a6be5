//! Infrastructure as code, configuration management, schedulers, queues and backups.

use super::Behavior::*;
use super::*;

const DESTROY: Behavior = Risky("destroy the infrastructure that it manages");
const DELETE: Behavior = Risky("delete what it names");
const DROP_BACKUPS: Behavior = Risky("delete backups");

programs! {
    "terraform" | "tofu" | "terragrunt" => TOOL.style(Style::Words).values("-var -target")
        .files("-var-file -state -out -chdir")
        .forms(&[
            ("destroy|destroy-all", DESTROY),
            ("run-all|run destroy", DESTROY),
            (".. apply -destroy|--destroy", DESTROY),
            ("state rm", Risky("forget resources that still exist")),
            ("workspace delete", DELETE),
            ("state pull", PrintsCredentials),
            ("output ?*password*|*secret*|*token*|*_key", PrintsCredentials),
            ("show|output|validate|version|graph", Reads),
            ("state list|show", Reads),
        ]),
    "pulumi" => CLIENT.values("-s").files("-C --cwd").dry_run("--preview-only").forms(&[
        ("destroy|down", DESTROY),
        ("stack|state rm|delete", DELETE),
        ("--show-secrets", PrintsCredentials),
    ]),
    "cdk" | "cdktf" | "sam" | "serverless" | "sls" | "sst" | "copilot" | "amplify" | "azd" | "eb" => CLIENT
        .forms(&[(".. destroy|delete|remove|down|terminate", DESTROY)]),
    "ansible" => TEXT.values("-m -a -u -e -l -f --module-name --args --user --extra-vars --limit")
        .files("-i --inventory --private-key")
        .hosts(&[("-i --inventory", Address::Inventory)])
        .forms(&[
            ("!-m|--module-name|-C|--check", RunsOption("-a --args", Venue::Host)),
            ("-m=*shell|-m=*command|-m=*raw|--module-name=*shell|--module-name=*command !-C|--check",
                RunsOption("-a --args", Venue::Host)),
            ("-a=*state=absent* !-C|--check", DELETE),
            ("-m=*reboot !-C|--check", Risky("stop machines")),
        ]),
    "salt" => TEXT.forms(&[
        ("* cmd.run|cmd.shell", Runs(ON_HOST)),
        ("* system.reboot|system.shutdown|system.halt", Risky("stop machines")),
    ]),
    "nomad" => CLIENT.style(Style::Words).forms(&[(".. stop -purge", DELETE), (".. delete|purge", DELETE)]),
    "consul" | "etcdctl" => CLIENT.style(Style::Words).hosts(&[("--endpoints -http-addr", Address::Host)]).forms(&[
        ("kv delete", DELETE),
        ("del|rm", DELETE),
        ("member remove", DELETE),
    ]),
    "kafka-topics" | "kafka-topics.sh" | "kafka-consumer-groups" | "kafka-consumer-groups.sh" => CLIENT
        .forms(&[("--delete", DELETE)]),
    "rabbitmqctl" | "rabbitmqadmin" => CLIENT.values("-p -n")
        .forms(&[("delete*|purge*|reset|force_reset", DELETE)]),
    "celery" => CLIENT.values("-A").forms(&[("purge", Risky("discard queued tasks"))]),
    "restic" | "borg" | "kopia" | "duplicity" => TOOL.files("-r --repo --password-file").dry_run("-n")
        .hosts(&[("-r --repo", Address::Repository)])
        .forms(&[(".. forget|prune|delete|remove-*", DROP_BACKUPS), ("backup", Sends)]),
}
