//! The clients of cloud providers and object stores.

use super::Behavior::*;
use super::*;

const DELETE: Behavior = Risky("delete what it names");
const DELETE_OBJECTS: Behavior = Risky("delete stored objects");
const SYNC: Behavior = Risky("delete the objects that the source lacks");

/// A copy between this machine and a bucket.
const COPY: ProgramTable = CLIENT.operands(Operands::Paths).forms(&[
    ("", Copies),
    (
        "--delete|-d|--delete-removed|--delete-unmatched-destination-objects|--delete-destination=true !-n",
        SYNC,
    ),
]);

programs! {
    "aws" => CLIENT.links("--endpoint-url").forms(&[
        ("s3 cp|mv|sync", Continues(&COPY)),
        ("s3 rm|rb", DELETE_OBJECTS),
        ("* delete|delete-*|batch-delete-*|terminate-*|purge-*|deregister-*|schedule-key-deletion\
            |close-account !--generate-cli-skeleton", DELETE),
        ("ec2|rds stop-*|reboot-*", Risky("stop a machine")),
        ("ecs execute-command", RunsOption("--command", Venue::Container)),
        ("* get-secret-value|batch-get-secret-value|get-login-password|get-login|get-authorization-token\
            |get-token|get-session-token|get-federation-token|assume-role*|create-access-key\
            |export-credentials|get-password-data|generate-db-auth-token|decrypt", PrintsCredentials),
        ("ssm get-parameter* --with-decryption", PrintsCredentials),
        ("configure get *secret*|*token*", PrintsCredentials),
        ("* publish|send-*|put-object|put-log-events|put-record*|invoke", Sends),
        ("* receive-message|get-object", Downloads),
        ("athena start-query-execution", Queries("--query-string")),
        ("rds-data|redshift-data", Queries("--sql")),
        ("* ls|list-*|describe-*|get-caller-identity", Reads),
    ]),
    "gcloud" => CLIENT.forms(&[
        ("storage cp|mv|rsync", Continues(&COPY)),
        ("storage rm", DELETE_OBJECTS),
        ("storage cat", Downloads),
        (".. delete|destroy|purge", DELETE),
        ("compute instances stop|reset", Risky("stop a machine")),
        (".. ssh", RunsOption("--command", Venue::Host)),
        (".. print-access-token|print-identity-token|print-refresh-token|get-key-string", PrintsCredentials),
        (".. secrets versions access", PrintsCredentials),
        (".. publish|scp", Sends),
        (".. list|describe|ls !delete|create|update|ssh", Reads),
    ]),
    "gsutil" | "s3cmd" | "s5cmd" | "azcopy" => CLIENT.values("-o -h").forms(&[
        ("cp|copy|mv|rsync|sync|put|get", Continues(&COPY)),
        ("rm|rb|del|remove", DELETE_OBJECTS),
        ("cat", Downloads),
        ("ls|du|stat|list", Reads),
    ]),
    "az" => CLIENT.values("-g -n -o -s -c").files("-f --file").links("--url --uri").forms(&[
        (".. delete|delete-batch|purge", DELETE),
        ("storage remove", DELETE_OBJECTS),
        ("vm|vmss stop|deallocate|restart", Risky("stop a machine")),
        ("vm run-command", RunsOption("--scripts", Venue::Host)),
        (".. get-access-token|list-keys|show-connection-string|create-for-rbac|generate-sas",
            PrintsCredentials),
        (".. secret|credential show|download|reset", PrintsCredentials),
        (".. keys list", PrintsCredentials),
        (".. upload|upload-batch|rest", Sends),
        (".. list|show !delete|create|update", Reads),
    ]),
    "rclone" => CLIENT.operands(Operands::Mixed).dry_run("-n").forms(&[
        ("delete|deletefile|purge|cleanup", DELETE_OBJECTS),
        ("sync", SYNC),
        ("copy|copyto|move|moveto|sync|rcat", Sends),
        ("cat|copyurl", Downloads),
        ("config show|dump", PrintsCredentials),
        ("ls*|size|tree", Reads),
    ]),
    "mc" => CLIENT.dry_run("--fake").forms(&[
        ("rm|rb", DELETE_OBJECTS),
        ("mirror --remove", SYNC),
        ("cp|mirror|pipe", Sends),
    ]),
    "hdfs" | "hadoop" => TEXT.style(Style::Words).forms(&[("-rm|-rmr|-expunge|-format", DELETE_OBJECTS)]),
    "heroku" => CLIENT.values("-a -r -c").forms(&[
        ("destroy|*:destroy|*:delete|pg:reset", DELETE),
        ("auth:token|config|config:get|pg:credentials:url", PrintsCredentials),
        ("pg:psql", Queries("-c --command")),
        ("run", Runs(Inner { as_line: true, ..IN_CONTAINER })),
    ]),
    "fly" | "flyctl" => CLIENT.values("-a -C").forms(&[
        (".. destroy|delete", DELETE),
        ("ssh console", RunsOption("-C --command", Venue::Container)),
        ("auth|tokens token|create", PrintsCredentials),
    ]),
    "firebase" => CLIENT.forms(&[("*:delete|*:remove|*:destroy", DELETE)]),
    "supabase" => CLIENT
        .forms(&[("db reset", Risky("drop a database's contents")), (".. delete|rm", DELETE)]),
    "doctl" | "hcloud" | "linode-cli" | "oci" | "ibmcloud" | "openstack" | "scw" | "vultr-cli" | "aliyun"
    | "cf" | "vercel" | "netlify" | "wrangler" | "railway" | "databricks" | "b2" => CLIENT
        .forms(&[(".. delete|delete-*|*-delete|*:delete|destroy|terminate|remove|rm", DELETE)]),
}
