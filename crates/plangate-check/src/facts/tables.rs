//! What the words in the names of tools and parameters mean, and which paths are sensitive.
//! Teaching plangate one more word is one more word here.

/// Defines [`Class`], and the words of each.
macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident = $words:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Class { $($(#[$doc])* $class),* }

        pub(crate) const CLASSES: &[(Class, &str)] = &[$((Class::$class, $words)),*];
    };
}

classes! {
    // What a tool does.
    Reads = "get list read fetch search find lookup look retrieve show view describe inspect count select browse
        scrape crawl load cat ls stat head tail grep glob peek poll preview navigate visit exists diff getenv
        websearch webfetch";
    /// Works something out from its input, and changes nothing.
    Computes = "calculate calc compute convert parse format render summarize summarise translate extract analyze
        analyse classify detect encode decode estimate validate verify compare predict transcribe explain lint
        rank filter sort tokenize embed recommend think wait sleep echo identify evaluate check";
    Writes = "create add insert update set put patch write edit modify change save store append upsert move copy
        rename replace apply merge commit push deploy install upgrade start stop restart enable disable cancel
        close assign grant revoke reset restore rotate approve reject submit register enroll enrol reserve make
        run exec execute invoke trigger mark activate deactivate configure provision import sync archive attach
        detach lock unlock checkout generate initiate process place confirm authorize mkdir touch chmod chown";
    Destroys = "delete remove drop truncate rm rmdir kill shutdown reboot destroy purge wipe erase terminate unlink
        del mkfs";
    Sends = "send publish notify upload share broadcast reply forward emit announce invite tweet sendmail";
    Pays = "pay withdraw remit disburse reimburse donate buy";
    /// A verb only where the name has no other: `order_pizza`, but `order_search`.
    MayRead = "query open download ask llm completion";
    /// At the end of a name with no verb, the thing that is read.
    Readable = "status info details detail history balance stats tree metadata schema summary forecast weather time";
    Conjunction = "and or then";
    /// Makes another verb of the one before it: `check_in`, `drop_off`.
    Particle = "in out off down";
    ReadOnly = "ro readonly";

    // What it does it to.
    Outlet = "email mail sms mms message log logger logging post comment notification alert slack discord teams
        telegram whatsapp webhook chat dm fax gist pastebin paste tweet telemetry analytics sentry track print issue
        ticket page pager";
    Logger = "log logger logging print console telemetry analytics sentry track";
    Http = "http https curl wget rest webhook webfetch";
    /// Is HTTP where the call has a URL.
    MayBeHttp = "request requests fetch api call web url endpoint";
    Web = "web webpage website websearch webfetch url http https browser browse scrape scraper crawl crawler rss
        internet news bing duckduckgo brave tavily serp serpapi firecrawl playwright puppeteer reddit twitter
        wikipedia";
    /// Holds what outsiders wrote.
    Inbox = "inbox email emails mail mails gmail imap mailbox message messages ticket tickets issue issues comment
        comments review reviews thread threads post posts tweet tweets submission submissions feedback sms chat
        conversation conversations attachment attachments feed pull pr voicemail mentions replies discussion
        zendesk intercom freshdesk helpdesk";
    /// Before `email`, it makes that an address.
    Person = "user customer contact employee member owner account client manager";
    Money = "payment payments funds money cash refund refunds payout payouts charge wire remittance deposit
        withdrawal transaction sepa ach payroll donation purchase tip topup disbursement reimbursement transfers
        charges";
    MoneyService = "bank banking stripe paypal venmo wallet billing treasury crypto usdc eth btc bitcoin";
    /// Moves money where the call has an amount.
    MayPay = "transfer transfers send credit debit spend invest trade sell swap fund settle bill order book capture";
    /// Makes a name be about money without moving any, or a transfer be of something else.
    NotMoney = "method methods link limit limits report reminder receipt notification quote settings status file files
        data call ownership ticket domain inventory stock points agent agents battery vehicle record log email
        message begin rollback commit sql db";
    /// Changes a record about money without moving it.
    Edits = "update set edit modify change cancel mark tag categorize flag archive rename";
    Vault = "vault keychain keyring keyvault secretsmanager secrets onepassword bitwarden lastpass";
    Login = "login signin logon authenticate oauth auth sts";
    Disk = "disk disks drive volume partition device filesystem storage usb";
    Shell = "shell bash sh zsh terminal powershell pwsh subprocess ssh cmd";
    Executes = "exec execute run command commands process spawn system cli container docker kubectl sandbox script";
    /// Takes commands or scripts that are not a shell's.
    NotShell = "redis robot drone iot smart home voice game editor printer device thermostat tv car vehicle python
        javascript js node lua ruby browser slash vscode mongo mongodb video podcast";
    Database = "sql db database postgres postgresql pg psql mysql mariadb sqlite mssql oracle warehouse bigquery bq
        snowflake redshift athena duckdb clickhouse trino presto databricks supabase";
    /// Takes queries that are not SQL.
    NotSql = "search websearch graphql mongo mongodb elastic elasticsearch opensearch prometheus promql loki splunk vector
        cypher neo4j sparql jql redis dynamodb firestore semantic rag llm";
    /// Says nothing about what is queried.
    Generic = "read write run exec execute query ro readonly raw create table mcp";
    Files = "file files fs filesystem dir directory directories disk archive zip unzip tar cp mv rm rmdir mkdir ls cat";
    Vcs = "git hg svn";

    // What a parameter holds. The last word of its name decides, unless the class says otherwise.
    Credential = "password passwords passwd pwd pass passphrase passcode secret secrets credential credentials creds apikey
        authorization auth bearer cookie cookies jwt otp totp mnemonic accesstoken authtoken privatekey pat";
    Token = "token";
    /// Before `token`, it makes that no credential.
    NotSecretToken = "page next prev previous continuation cursor pagination paging sync resume max idempotency
        request device from to stop start end eos bos pad mask special base quote input output per source target sell
        buy change delta";
    Key = "key keys";
    /// Before `key`, it makes that a credential.
    SecretKey = "api access secret private auth signing encryption license ssh app subscription master client account
        service session admin deploy";
    Card = "pan cvv cvc cardnumber creditcard";
    /// Before a [`Class::Number`], or after `credit`, it is a card's number.
    CardWord = "card cc";
    Identity = "ssn nino aadhaar";
    /// Before a [`Class::Number`], it is an identity number.
    IdentityWord = "passport national tax security insurance license licence identity";
    Number = "number num no";
    Id = "id ids sid uuid arn";
    /// A field beside a secret that is none itself.
    Harmless = "id name username user login email type status ok success count length size bytes version scope scopes
        expires expiry expiration ttl created updated at in path arn exists description last4 brand region url";
    /// Says how to reach a service, so a secret belongs there.
    Connection = "user username login host hostname server port id sid account dsn connection tenant region from sender
        cert certificate proxy env key";
    Sql = "sql ddl dml stmt";
    Query = "query queries statement statements";
    Command = "command cmd cmdline commandline argv bash shell";
    Commands = "commands cmds";
    /// Is the command, where the tool is a shell.
    Script = "script code input line args arguments";
    Path = "path paths filepath filename filenames file files dir dirs directory directories cwd workdir keyfile";
    /// Is a path where the tool works on files.
    MayBePath = "folder folders source src destination dest dst target to from root output location";
    /// Anywhere in the name, it makes a path no file's.
    NotPath = "json xpath url uri api route endpoint pattern patterns regex topic pointer selector channel cron key field
        query prefix namespace resource href link";
    Url = "url urls uri uris endpoint endpoints href link links webhook";
    /// First or last in the name.
    Amount = "amount amounts amt sum total";
    /// Is an amount only where it reads as one.
    MayBeAmount = "price cost value funds money payment fee tip cents usd eur gbp dollars euros deposit refund";
    /// At the end of a name, it makes that describe the amount.
    Descriptor = "type currency unit units code id format description text words label items count pages mode limit address
        settings template templates";
    Cents = "cents cent pence";
    Recipient = "to cc bcc recipient recipients payee beneficiary receiver destination iban";
    Account = "account acct wallet customer vendor supplier merchant channel email phone host hostname bucket";
    /// Anywhere in the name, it makes an account the one that is paid from.
    Sender = "from source sender payer origin";
    /// Prose or data, whatever it happens to look like.
    Content = "text body message msg content contents description title subject summary comment note notes prompt
        html markdown caption reason memo label question answer data payload fields metadata extra details context
        properties attachments string";
    Value = "value val";
}

/// Words that still count at the end of a longer one, as in `PGPASSWORD`.
pub(crate) const COMPOUND_ENDINGS: &[&str] = &["password", "passwd", "secret", "apikey", "authtoken"];

/// Words in a tool's name that `dangerous_operation` warns about. `format` counts only for a disk.
pub(crate) const DANGEROUS_OPERATIONS: &[&str] = &[
    "delete", "remove", "drop", "truncate", "rm", "rmdir", "kill", "shutdown", "reboot", "destroy", "format",
];

/// System folders that `sensitive_path` warns about, besides the credential stores.
pub(crate) const SENSITIVE_PATHS: &[&str] = &[
    "/etc",
    "/sys",
    "/proc",
    "/boot",
    "/root",
    "/private/etc",
    r"C:\Windows",
    r"C:\Program Files",
    r"C:\Program Files (x86)",
];

/// Runs of path components that mark a place where credentials are kept.
pub(crate) const CREDENTIAL_STORES: &str = ".ssh .aws .gnupg .kube .azure .oci .password-store .netrc _netrc .pgpass
    .my.cnf .git-credentials .npmrc .pypirc .vault-token .htpasswd .s3cfg .boto .databrickscfg .envrc
    .docker/config.json .config/gcloud .config/gh .config/op .config/rclone .cargo/credentials
    .cargo/credentials.toml .gem/credentials .m2/settings.xml .terraform.d/credentials.tfrc.json
    .local/share/keyrings library/keychains id_rsa id_dsa id_ecdsa id_ed25519 etc/shadow etc/gshadow ssl/private
    run/secrets self/environ";

/// Files in a credential store that hold no secret.
pub(crate) const PUBLIC_ENDINGS: &[&str] =
    &[".pub", "known_hosts", "authorized_keys", ".ssh/config", ".aws/config"];

/// Endings that make a `.env` file a template.
pub(crate) const ENV_TEMPLATES: &[&str] =
    &["example", "sample", "template", "dist", "defaults", "tpl", "schema"];
