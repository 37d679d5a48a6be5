//! Programs that download, upload, log in elsewhere or send messages.

use super::Effect::*;
use super::*;

const WEB: Program = TOOL.operands(Operands::Urls);
const REMOTE_SHELL: Effect = RemoteCode("run what the other end sends");
const SSH_HOOKS: Effect = RunsSetting { options: "-o", keys: "proxycommand localcommand remotecommand" };

programs! {
    "curl" | "curlie" => WEB
        .values("-H -d -F -X -u -A -e -m -w -r -C -y -Y -z -U -Q -b --header --data --data-raw \
            --data-binary --data-ascii --data-urlencode --json --form --form-string --request --user \
            --user-agent --referer --max-time --write-out --connect-timeout --retry --retry-delay \
            --retry-max-time --range --limit-rate --proto --cookie --resolve --connect-to --max-redirs \
            --oauth2-bearer --proxy-user --interface --mail-from --mail-rcpt --aws-sigv4 --noproxy \
            --max-filesize --continue-at --ciphers --url-query")
        .files("-o -T -K -c -D -E --output --output-dir --upload-file --config --cookie-jar --dump-header \
            --cert --key --cacert --capath --netrc-file --unix-socket --trace --trace-ascii --stderr")
        .links("-x --url --proxy")
        .forms(&[
            ("", Sends),
            ("", Downloads),
            ("", Saves { file: "-o --output", folder: "--output-dir", by_name: Some("-O|--remote-name*") }),
            ("-X=GET|-X=HEAD|--request=GET !-d|-F|-T|-K|-Q|-c|-D|--data*|--json|--form*|--upload-file\
                |--config !-X=P*|-X=D*|--request=P*|--request=D*", Reads),
            ("!-d|-F|-T|-X|-K|-Q|-c|-D|--data*|--json|--form*|--upload-file|--request|--config|--cookie-jar\
                |--dump-header", Reads),
        ]),
    "wget" | "wget2" => WEB
        .values("-t -T -w -U -e -l -A -R -D -X -I --header --post-data --body-data --method --user \
            --password --tries --timeout --user-agent --referer --limit-rate --accept --reject --domains")
        .files("-O -o -a -P -i --output-document --output-file --directory-prefix --input-file --post-file \
            --body-file --load-cookies --save-cookies --ca-certificate --certificate --private-key")
        .forms(&[
            ("", Sends),
            ("", Downloads),
            ("", Saves { file: "-O --output-document", folder: "-P --directory-prefix",
                by_name: Some("!--spider") }),
            ("!--post-*|--method|--body-*|-o|-a|-i|-e", Reads),
        ]),
    "aria2c" | "axel" | "fetch" | "lwp-download" => WEB.values("-n -x -s")
        .files("-o -d --out --output --dir")
        .forms(&[
            ("", Sends),
            ("", Downloads),
            ("", Saves { file: "-o --out --output", folder: "-d --dir", by_name: Some("") }),
        ]),
    "http" | "https" | "xh" | "xhs" => WEB.values("-a -A -p --auth --auth-type --print --session")
        .files("-o --output")
        .forms(&[
            ("", Sends),
            ("", Downloads),
            ("", Saves { file: "-o --output", folder: "", by_name: Some("-d|--download") }),
        ]),
    "lynx" | "w3m" | "links" | "elinks" | "lwp-request" | "websocat" | "wscat" | "grpcurl" | "yt-dlp"
    | "youtube-dl" => TOOL.style(Style::Words).forms(&[("", Sends), ("", Downloads)]),
    "nc" | "ncat" | "netcat" => TEXT.values("-e -c -p -s -w -x -q --exec --sh-exec").forms(&[
        ("!-z", Sends),
        ("!-z", Downloads),
        ("-e|-c|--exec|--sh-exec", REMOTE_SHELL),
    ]),
    "socat" => TEXT.forms(&[
        ("", Sends),
        ("", Downloads),
        ("?exec:*sh*|EXEC:*sh*|system:*sh*|SYSTEM:*sh*", REMOTE_SHELL),
    ]),
    "telnet" | "ftp" | "tftp" | "lftp" | "sftp" | "smbclient" => TOOL.forms(&[("", Sends), ("", Downloads)]),
    "ssh" | "autossh" | "mosh" | "rsh" | "plink" => TEXT
        .values("-b -B -c -D -e -I -J -L -l -m -O -o -p -Q -R -S -W -w")
        .files("-i -F -E")
        .forms(&[
            ("", Sends),
            ("", SSH_HOOKS),
            ("*", Runs(ON_HOST)),
        ]),
    "pssh" | "parallel-ssh" | "pdsh" | "clush" => TEXT.values("-H -l -p -t -w -g -x").files("-h")
        .forms(&[("", Sends), ("", Runs(ON_HOST))]),
    "scp" | "pscp" => TOOL.operands(Operands::Transfers).values("-P -o -c -l -J -S").files("-i -F")
        .forms(&[("", Copies), ("", SSH_HOOKS)]),
    "rsync" => TOOL.operands(Operands::Transfers).rehearsal("-n|--dry-run|--list-only")
        .values("-e -f --rsh --exclude --include --filter --chmod --chown --port --bwlimit --timeout \
            --rsync-path")
        .files("--files-from --exclude-from --include-from --password-file --log-file --link-dest \
            --backup-dir")
        .forms(&[
            ("", Copies),
            ("--del|--delete*", Mirrors),
            ("--remove-source-files", Risky("delete the files that it copies")),
        ]),
    "mail" | "mailx" | "sendmail" | "mutt" | "neomutt" | "msmtp" | "ssmtp" | "swaks" | "s-nail" => TEXT
        .values("-s -c -b -r -f")
        .files("-a -A --attach")
        .forms(&[("", Sends)]),
    "logger" | "wall" | "systemd-cat" => TEXT.files("-f").forms(&[("", Sends)]),
    "mosquitto_pub" | "kcat" | "kafkacat" | "kafka-console-producer" | "kafka-console-producer.sh" | "ntfy"
    | "slackcat" | "apprise" | "pastebinit" | "croc" | "wormhole" | "ffsend" => TOOL.forms(&[("", Sends)]),
    "ping" | "dig" | "nslookup" | "host" | "traceroute" | "whois" => TEXT.forms(&[("", Sends), ("", Reads)]),
    "netstat" | "ss" => TEXT.forms(&[("!-K|--kill", Reads)]),
}
