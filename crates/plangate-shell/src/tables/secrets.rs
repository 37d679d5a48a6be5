//! Secret stores, password managers and cryptography.

use super::Behavior::*;
use super::*;

const DELETE: Behavior = Risky("delete a secret");

programs! {
    "vault" | "bao" => CLIENT.style(Style::Words).values("-field -format -mount -namespace")
        .links("-address")
        .forms(&[
            ("read|login|unwrap", PrintsCredentials),
            ("kv get", PrintsCredentials),
            ("token|print|operator create|token|init", PrintsCredentials),
            (".. delete|destroy", DELETE),
            ("secrets|auth disable", DELETE),
        ]),
    "op" | "bw" | "lpass" | "rbw" | "keyring" | "secret-tool" | "keepassxc-cli" | "chamber" => CLIENT.forms(&[
        ("run|exec", Runs(AFTER_DASHES)),
        (".. read|get|show|lookup|export|inject|unlock", PrintsCredentials),
        (".. delete|rm", DELETE),
    ]),
    "pass" | "gopass" => TEXT.forms(&[
        ("* !ls|list|find|init|insert|edit|rm|mv|cp|git|help|version", PrintsCredentials),
        ("rm|remove|delete", DELETE),
    ]),
    "doppler" | "infisical" => CLIENT.forms(&[
        ("run", Runs(AFTER_DASHES)),
        ("secrets|export !set|delete|upload", PrintsCredentials),
        (".. delete", DELETE),
    ]),
    "aws-vault" => CLIENT.forms(&[("exec *", Runs(AFTER_DASHES)), ("export", PrintsCredentials)]),
    "security" => TOOL.forms(&[
        ("find-*-password -w|-g", PrintsCredentials),
        ("dump-keychain|export", PrintsCredentials),
        ("delete-*", DELETE),
    ]),
    "sops" => TOOL.forms(&[("-d|--decrypt", PrintsCredentials), ("decrypt", PrintsCredentials)]),
    "ansible-vault" => TOOL.forms(&[("view|decrypt", PrintsCredentials)]),
    "gpg" | "age" => TOOL.values("-r -u --recipient --passphrase").files("-o --output").forms(&[
        ("-d|--decrypt", Decodes),
        ("--export-secret-*", PrintsCredentials),
        ("--delete-secret-*", DELETE),
    ]),
    "openssl" => TOOL.style(Style::Words).values("-subj -k -pass -cipher -ciphersuites -groups")
        .hosts(&[("-connect -proxy -host", Address::Host)])
        .files("-in -out -key -keyout -CAfile -config")
        .forms(&[
            ("-d", Decodes),
            ("s_client !-connect", ConnectsToAll(Address::HostAndPath)),
            ("s_client", Sends),
            ("s_client", Downloads),
        ]),
    "ssh-keygen" => TEXT.values("-t -b -C -N -R -F").files("-f"),
    "ssh-add" => FILES.values("-t"),
}
