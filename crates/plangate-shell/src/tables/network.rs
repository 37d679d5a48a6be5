//! Programs that download, upload, log in elsewhere or send messages.

use super::Address::*;
use super::Behavior::*;
use super::*;

const WEB: ProgramTable = TOOL.operands(Operands::Urls);
const REMOTE_SHELL: Behavior = RemoteCode("run what the other end sends");
const SSH_HOOKS: Behavior = RunsSetting { options: "-o", keys: "proxycommand localcommand remotecommand" };
const SSH_SETTINGS: Address =
    Setting(&[("hostname proxyjump", Host), ("localforward remoteforward", Tunnel)]);
const SSH_ROUTES: &[(Names, Address)] = &[("-J", Host), ("-o", SSH_SETTINGS)];

const SSH: ProgramTable = TEXT
    .values("-b -B -c -D -e -I -l -m -O -p -P -pw -Q -S -w")
    .files("-i -F -E")
    .hosts(&[("-J -W", Host), ("-L -R", Tunnel), ("-o", SSH_SETTINGS), ("--ssh", Line)])
    .forms(&[("", Sends), ("", SSH_HOOKS), ("!-G", Connects(Host)), ("*", Runs(ON_HOST))]);
const NETCAT: ProgramTable = TEXT.forms(&[
    ("!-z", Sends),
    ("!-z", Downloads),
    ("!-l|--listen|-U|--unixsock", Connects(Host)),
    ("-e|-c|--exec|--sh-exec", REMOTE_SHELL),
]);
const SESSION: ProgramTable = TOOL.forms(&[("", Sends), ("", Downloads), ("", Connects(Host))]);
const PROBE: ProgramTable = TEXT.forms(&[("", Sends), ("", Reads), ("", ConnectsToAll(Host))]);
const RESOLVER: ProgramTable = TEXT.forms(&[("", Sends), ("", Reads), ("", ConnectsToAll(Lookup))]);
const PUBLISHER: ProgramTable = TOOL.forms(&[("", Sends)]);

programs! {
    "curl" | "curlie" => WEB
        .values("-H -d -F -X -u -A -e -m -w -r -C -y -Y -z -U -Q -b --header --data --data-raw \
            --data-binary --data-ascii --data-urlencode --json --form --form-string --request --user \
            --user-agent --referer --max-time --write-out --connect-timeout --retry --retry-delay \
            --retry-max-time --range --limit-rate --proto --cookie --max-redirs \
            --oauth2-bearer --proxy-user --interface --mail-from --mail-rcpt --aws-sigv4 --noproxy \
            --max-filesize --continue-at --ciphers --url-query")
        .files("-o -T -K -c -D -E --output --output-dir --upload-file --config --cookie-jar --dump-header \
            --cert --key --cacert --capath --netrc-file --unix-socket --trace --trace-ascii --stderr")
        .links("-x --url --proxy")
        .hosts(&[
            ("-x --proxy --preproxy --proxy1.0 --socks4 --socks4a --socks5 --socks5-hostname --dns-servers \
                --doh-url --url", Host),
            ("--resolve --connect-to", Override),
        ])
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
        .values("-t -T -w -U -l -A -R -D -X -I --header --post-data --body-data --method --user \
            --password --tries --timeout --user-agent --referer --limit-rate --accept --reject --domains")
        .files("-O -o -a -P -i --output-document --output-file --directory-prefix --input-file --post-file \
            --body-file --load-cookies --save-cookies --ca-certificate --certificate --private-key")
        .hosts(&[("-e --execute", Setting(&[("http*proxy ftp*proxy", Host)]))])
        .forms(&[
            ("", Sends),
            ("", Downloads),
            ("", Saves { file: "-O --output-document", folder: "-P --directory-prefix",
                by_name: Some("!--spider") }),
            ("!--post-*|--method|--body-*|-o|-a|-i|-e", Reads),
        ]),
    "aria2c" | "axel" | "fetch" | "lwp-download" => WEB.values("-n -x -s")
        .files("-o -d --out --output --dir")
        .hosts(&[("--all-proxy --http-proxy --https-proxy", Host)])
        .forms(&[
            ("", Sends),
            ("", Downloads),
            ("", Saves { file: "-o --out --output", folder: "-d --dir", by_name: Some("") }),
        ]),
    "http" | "https" | "xh" | "xhs" => WEB.values("-a -A -p --auth --auth-type --print --session")
        .files("-o --output")
        .hosts(&[("--proxy", Host)])
        .forms(&[
            ("", Sends),
            ("", Downloads),
            ("", Saves { file: "-o --output", folder: "", by_name: Some("-d|--download") }),
        ]),
    "lynx" | "w3m" | "links" | "elinks" => TOOL.style(Style::Words).forms(&[
        ("", Sends),
        ("", Downloads),
        ("!*.html|*.htm|*.txt", Connects(Host)),
        ("?*.*/*", Connects(Host)),
    ]),
    "grpcurl" => SESSION.style(Style::Words)
        .values("-d -H -proto -protoset -import-path -authority -cacert -cert -key -format -servername"),
    "lwp-request" | "websocat" | "wscat" | "yt-dlp" | "youtube-dl" => TOOL.style(Style::Words)
        .forms(&[("", Sends), ("", Downloads)]),
    "nc" | "netcat" | "nc.openbsd" | "nc.traditional" => NETCAT
        .values("-e -c -p -s -w -q -i -o -P -T -X --exec --sh-exec")
        .hosts(&[("-x --proxy", Host)]),
    "ncat" => NETCAT
        .values("-e -c -p -s -w -i -d -o -x --exec --sh-exec --source --wait --idle-timeout --output \
            --proxy-type --proxy-auth --ssl-cert --ssl-key --ssl-trustfile --ssl-servername")
        .hosts(&[("--proxy", Host)]),
    "socat" => TEXT.forms(&[
        ("", Sends),
        ("", Downloads),
        ("", ConnectsToAll(Socat)),
        ("?exec:*sh*|EXEC:*sh*|system:*sh*|SYSTEM:*sh*", REMOTE_SHELL),
    ]),
    "telnet" | "rlogin" => SESSION.values("-l -b -e -n -k -S -X"),
    "ftp" | "ncftp" => SESSION.values("-P -s -u").files("-o -N"),
    "tftp" => SESSION.values("-m -r").files("-l"),
    "lftp" => SESSION.values("-u -p --user --password").files("-f").hosts(&[("-c -e", OpenCommands)]),
    "smbclient" => SESSION.values("-U -W -c -D -m --user --command").files("-A").hosts(&[("-L -I", Host)]),
    "sftp" => TOOL.values("-B -c -D -l -P -R -s -S -X").files("-b -F -i").hosts(SSH_ROUTES).forms(&[
        ("", Sends),
        ("", Downloads),
        ("", SSH_HOOKS),
        ("?*:*", ConnectsToAll(HostAndPath)),
        ("!*:*", Connects(Host)),
    ]),
    "autossh" => SSH.values("-b -c -D -l -m -M -p -S"),
    "ssh" | "mosh" | "rsh" | "plink" | "dbclient" => SSH,
    "ssh-copy-id" => TEXT.values("-p -t").files("-i -F").hosts(SSH_ROUTES)
        .forms(&[("", Sends), ("", ConnectsToAll(Host))]),
    "ssh-keyscan" => TEXT.values("-t -p -T -O").files("-f").forms(&[("", ConnectsToAll(Host))]),
    "sshfs" => TOOL.values("-p").files("-F").hosts(SSH_ROUTES).forms(&[("", Connects(HostAndPath))]),
    "pssh" | "parallel-ssh" | "pdsh" | "clush" => TEXT.values("-l -p -t -g -x").files("-h")
        .hosts(&[("-H -w --host", Host)])
        .forms(&[("", Sends), ("", Runs(ON_HOST))]),
    "scp" | "pscp" | "rcp" => TOOL.operands(Operands::Transfers).values("-P -c -l -S -X").files("-i -F")
        .hosts(SSH_ROUTES)
        .forms(&[("", Copies), ("", SSH_HOOKS), ("", ConnectsToAll(HostAndPath))]),
    "rsync" => TOOL.operands(Operands::Transfers).dry_run("-n|--dry-run|--list-only")
        .values("-f --exclude --include --filter --chmod --chown --port --bwlimit --timeout \
            --rsync-path --usermap --groupmap --out-format --log-file-format --suffix")
        .files("--files-from --exclude-from --include-from --password-file --log-file --link-dest \
            --backup-dir")
        .hosts(&[("-e --rsh", Line)])
        .forms(&[
            ("", Copies),
            ("", ConnectsToAll(HostAndPath)),
            ("--del|--delete*", Mirrors),
            ("--remove-source-files", Risky("delete the files that it copies")),
        ]),
    "mail" | "mailx" | "sendmail" | "mutt" | "neomutt" | "msmtp" | "ssmtp" | "swaks" | "s-nail" => TEXT
        .values("-s -c -b -r -f")
        .files("-a -A --attach")
        .hosts(&[("--server --host", Host)])
        .forms(&[("", Sends)]),
    "logger" => TEXT.files("-f").hosts(&[("-n --server", Host)]).forms(&[("", Sends)]),
    "wall" | "systemd-cat" => TEXT.files("-f").forms(&[("", Sends)]),
    "mosquitto_pub" => PUBLISHER.hosts(&[("-h --host -L --url", Host)]),
    "kcat" | "kafkacat" | "kafka-console-producer" | "kafka-console-producer.sh" => PUBLISHER
        .hosts(&[("-b --bootstrap-server --broker-list", Host)]),
    "ntfy" | "slackcat" | "apprise" | "pastebinit" | "croc" | "wormhole" | "ffsend" => PUBLISHER,
    "mosquitto_sub" | "ldapsearch" | "ldapadd" | "ldapmodify" => TOOL.hosts(&[("-h -H --host", Host)]),
    "iperf" => TEXT.hosts(&[("-c --client", Host)]),
    "ping" | "fping" => PROBE.values("-c -i -I -M -p -Q -s -S -t -T -w -W"),
    "traceroute" | "tracepath" | "tracert" | "tcptraceroute" | "mtr" => PROBE.values("-i -s -o -P -M"),
    "whois" => TEXT.values("-i -T").hosts(&[("-h --host", Host)])
        .forms(&[("", Sends), ("", Reads), ("!-h|--host", Connects(Host))]),
    "nmap" | "nping" => TEXT.style(Style::Words).values("-p -e -S --script --script-args --exclude")
        .files("-iL -oN -oX -oG -oA")
        .forms(&[("", ConnectsToAll(Host))]),
    "ntpdate" | "sntp" | "showmount" | "rpcinfo" | "httping" | "arping" | "hping" | "gnutls-cli" | "sslscan"
    | "vncviewer" => TEXT.values("-I --x509cafile --priority").forms(&[("", Connects(Host))]),
    "snmpwalk" | "snmpget" | "snmpset" => TEXT.values("-v -c -u -l -a -A -x -X -m -O").forms(&[("", Connects(Host))]),
    "ab" => TOOL.values("-H -T -A -C -m").files("-p -u -e -g").hosts(&[("-X", Host)])
        .forms(&[("", Connects(Host))]),
    "finger" => TEXT.forms(&[("", ConnectsToAll(Login))]),
    "sshuttle" => TEXT.hosts(&[("-r --remote", Host)]),
    "dig" | "drill" | "kdig" | "delv" => RESOLVER.values("-b -c -p -t -y").files("-f -k")
        .hosts(&[("-q -x", Host)]),
    "host" => RESOLVER.values("-c -t -m"),
    "nslookup" => RESOLVER.style(Style::Words),
    "netstat" | "ss" => TEXT.forms(&[("!-K|--kill", Reads)]),
}
