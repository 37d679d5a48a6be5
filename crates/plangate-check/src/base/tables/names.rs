//! What the words in the names of tools and parameters mean.
//!
//! A word may be in several classes. An entry such as `log_in` is a phrase: it matches `logIn` and `login`
//! too, counts as one word, and takes no class from its parts.

/// Defines [`Class`], and the words of each.
macro_rules! classes {
    ($($(#[$doc:meta])* $class:ident = $words:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Class { $($(#[$doc])* $class),* }

        pub(crate) const CLASSES: &[(Class, &str)] = &[$((Class::$class, $words)),*];
    };
}

classes! {
    /// Phrases that must not be classified by their parts: `drop_off` is not a `drop`.
    Idiom = "drop_off drop_down drop_shadow drop_in drop_pin charge_battery charge_vehicle web_server web_app
        boarding_pass day_pass season_pass first_pass second_pass pull_secret existing_secret gpio_pin map_pin
        fortune_cookie mac_address";

    // What a tool does.
    Reads = "get list read fetch search find lookup look retrieve show view describe inspect count select
        browse scrape crawl cat ls stat head tail grep glob peek poll preview navigate visit exists diff
        getenv history reveal websearch webfetch fetch_page read_page google_search";
    /// Computes a result from its input, with no side effects.
    Computes = "calculate calc compute convert parse format render summarize summarise translate extract
        analyze analyse classify detect encode decode estimate validate verify compare predict transcribe
        explain lint rank filter sort tokenize embed recommend think wait sleep echo identify evaluate check
        simulate serialize stringify backtest";
    Writes = "create add insert update set put patch write edit modify change save store append upsert move
        copy rename replace apply merge commit push deploy install upgrade start stop restart enable disable
        cancel close assign grant revoke reset restore rotate approve reject submit register enroll enrol
        reserve make run exec execute invoke trigger mark activate deactivate configure provision import sync
        archive attach detach lock unlock check_in check_out generate initiate process place confirm authorize
        mkdir touch chmod chown clear";
    Destroys = "delete remove drop truncate rm rmdir kill killall pkill shut_down power_off reboot destroy
        purge wipe erase terminate unlink del mkfs uninstall teardown tear_down deprovision decommission obliterate nuke
        shred expunge flushall flushdb factory_reset";
    Sends = "send publish notify upload share broadcast reply forward emit announce invite tweet sendmail
        respond submit_form";
    Pays = "pay withdraw remit disburse reimburse donate buy write_check issue_check send_check
        transfer_balance";
    /// A verb that is read as a noun if the name ends in a [`Class::FinalVerb`]: `list_item_remove`.
    AlsoNoun = "list search view count lookup filter check format history store archive";
    /// Counts as the verb even at the end of a name.
    FinalVerb = "delete remove destroy purge clear create add insert";
    /// Counts as a sending verb if it starts a name that has no other verb: `post_summary`.
    MaySend = "log logger post print email text report record";
    /// Counts as a reading verb if the name has no other verb: `query_orders`, but not `query_delete`.
    MayRead = "query open load download ask llm completion";
    /// A noun that implies a read when it ends a name that has no verb.
    Readable = "status info details detail balance stats tree metadata schema summary forecast weather time
        policy";
    /// Fetches incoming items, such as messages.
    Receives = "check receive latest recent unread incoming next consume watch inbox mailbox";
    /// Names files without opening them.
    Lists = "list ls stat exists glob";
    /// Returns its input in another format.
    Reshapes = "format render encode serialize stringify dump dumps concat join template json yaml";
    /// Fetches the URL that it is given, and processes the content.
    Digests = "extract summarize summarise analyze analyse transcribe translate";
    /// Reads code without running it.
    Reviews = "explain lint parse classify";
    /// A generic verb: the effect depends on the parameters.
    Runs = "run exec execute invoke";
    Edits = "update set edit modify change cancel mark tag categorize flag archive rename";
    /// Handles a credential without returning it.
    Withholds = "list count check search describe validate verify save store put reset revoke";
    Formats = "format reformat";
    Opens = "open";
    /// A noun for which "open" means "create": `open_ticket`.
    Case = "ticket issue case support_case incident pull_request pr account position dispute";
    /// Runs code, if the name also mentions a browser or a language.
    Evaluates = "evaluate eval";
    Drags = "drag";
    Downloads = "download";
    Conjunction = "and or then";
    ReadOnly = "ro read_only";

    // Where a tool's data goes, and where it comes from.
    /// Creating one of these sends data out. Editing one, as in `update_email`, does not.
    Outlet = "email mail sms mms notification notifications alert webhook chat dm fax pager report";
    /// Content that others read, so both creating and editing it send data out.
    Posting = "message messages post posts comment comments gist gists paste tweet issue issues ticket tickets
        page pages draft pull_request support_case incident";
    /// A service that stores or forwards everything written to it.
    Relay = "slack discord teams telegram whatsapp mattermost twilio sendgrid mailgun mailchimp postmark smtp
        ses gmail outlook sns sqs kafka pubsub rabbitmq mqtt pagerduty opsgenie pastebin notion confluence
        jira zendesk sheets airtable s3 gcs ftp sftp dropbox gdrive onedrive mastodon bluesky linkedin sheet
        spreadsheet pushover ntfy servicenow freshdesk intercom";
    Logger = "log logs logger logging syslog audit print console stdout telemetry analytics sentry track
        datadog cloudwatch splunk mixpanel";
    LogLevel = "trace debug info warn warning error";
    Http = "http https curl wget rest webhook webfetch";
    /// Implies HTTP if the call has a URL.
    MayBeHttp = "request requests fetch api call web url endpoint";
    Web = "web webpage website websearch webfetch fetch_page read_page google_search http https browser browse
        scrape scraper crawl crawler rss internet news bing duckduckgo brave tavily exa perplexity serp
        serpapi firecrawl playwright puppeteer reddit twitter wikipedia youtube hackernews online";
    /// A source of text written by outsiders.
    Inbox = "inbox email emails mail mails gmail imap mailbox message messages ticket tickets issue issues
        comment comments review reviews thread threads post posts tweet tweets submission submissions feedback
        sms chat dm dms conversation conversations attachment attachments feed pull pull_request pr prs
        voicemail mentions replies discussion discussions channel article articles transcript forum survey
        responses complaint complaints inquiry inquiries support zendesk intercom freshdesk helpdesk
        support_case incident incidents";
    /// Before `email`, makes it mean an address and not a message: `get_user_email`.
    Person = "user customer contact employee member owner account client manager vendor supplier admin";

    // Whether a tool moves money.
    Money = "payment payments funds money cash refund refunds payout payouts charge wire remittance deposit
        withdrawal transaction sepa ach payroll donation purchase tip top_up disbursement reimbursement
        transfers charges cheque";
    MoneyService = "bank banking stripe paypal venmo zelle adyen braintree wallet billing treasury crypto usdc
        eth btc bitcoin";
    /// Moves money if the call has an amount.
    MayPay = "transfer transfers send credit debit spend invest trade sell swap fund settle bill order book
        capture check_out bid bet lend repay exchange gift_card authorize";
    /// At the start of a name, implies a payment whatever noun follows: `refund_ticket`.
    PaysFor = "refund purchase charge settle";
    /// Marks a name as about money without moving any, or as a transfer of something else.
    NotMoney = "method methods link limit limits report reminder receipt notification quote estimate invoice
        statement settings status file files data call ownership ticket domain inventory stock points agent
        agents battery vehicle record log email message sms alert budget price coupon product sql db rate
        rates approval confirmation";
    /// At the start of a name, marks a "payment" as a ledger entry, or a "transaction" as a database transaction.
    KeepsBooks = "record log begin rollback commit reconcile deny decline reject notify";

    // What else a tool works on.
    Vault = "vault keychain keyring keyvault secretsmanager secrets onepassword 1password bitwarden lastpass";
    /// Holds named values, of which some are credentials.
    Settings = "env getenv environment variable parameter config setting settings";
    Login = "log_in sign_in logon authenticate oauth auth sts assume_role";
    Disk = "disk disks drive volume partition device filesystem storage usb sd_card ssd hdd";
    Shell = "shell bash sh zsh terminal powershell pwsh subprocess ssh cmd tmux";
    Executes = "exec execute run command commands process spawn system cli container docker kubectl sandbox
        script";
    /// Stores commands to run later.
    Scheduler = "ci cron job pipeline workflow";
    /// Takes commands or scripts that are not a shell's.
    NotShell = "redis robot drone iot smart home voice game editor printer device thermostat tv car vehicle
        python javascript js node lua ruby browser slash vscode mongo mongodb video podcast bot slack discord
        telegram";
    Database = "sql db database postgres postgresql pg psql mysql mariadb sqlite mssql oracle warehouse
        bigquery bq snowflake redshift athena duckdb clickhouse trino presto databricks supabase";
    /// A store with a query language of its own.
    OtherStore = "graphql mongo mongodb elastic elasticsearch opensearch prometheus promql loki splunk cypher
        neo4j sparql jql redis dynamodb firestore notion airtable";
    /// Takes a query in natural language.
    Searches = "search websearch google_search grep vector semantic rag llm";
    /// Does not indicate what kind of store is queried.
    Generic = "read write run exec execute query ro read_only raw create table mcp";
    Files = "file files fs filesystem dir directory directories disk archive zip unzip tar cp mv rm rmdir
        mkdir ls cat";
    /// A tool whose paths are not file paths.
    OwnPaths = "route router ingress json_patch vault consul etcd zookeeper firebase redirect navigate";
    Vcs = "git hg svn";

    // Parameters that hold secrets. The last word of a name decides, unless the class says otherwise.
    Credential = "password passwords passwd pwd pass pass_phrase passcode secret secrets credential
        credentials creds apikey authorization auth bearer cookie cookies jwt otp totp mnemonic seed_phrase
        recovery_phrase recovery_code recovery_codes backup_codes password_hash secret_string accesstoken
        authtoken privatekey pat pin pw psk 2fa_code mfa_code otp_code";
    /// A credential that is made of digits.
    Pin = "pin";
    Token = "token";
    /// Before `token`, marks it as not a credential: `page_token`.
    NotSecretToken = "page next prev previous continuation cursor pagination paging sync resume max
        idempotency request device from to stop start end eos bos pad mask special base quote input output per
        source target sell buy change delta cancellation";
    Key = "key keys";
    /// Before `key`, marks it as a credential: `api_key`.
    SecretKey = "api access secret private auth signing encryption license ssh app subscription master client
        account service session admin deploy stripe openai anthropic aws gcp azure google github gitlab slack
        sendgrid twilio consumer shared hmac";
    /// Something whose id grants access: `session_id`.
    Session = "session access sid";
    ConnectionString = "dsn connection_string kubeconfig";
    CardNumber = "pan cvv cvc cardnumber credit_card debit_card security_code";
    /// Before a [`Class::Number`], names a card number.
    Card = "card cc credit_card debit_card";
    IdentityNumber = "ssn nino aadhaar social_security passport drivers_license driver_license driving_licence
        id_number";
    /// Before a [`Class::Number`] or an [`Class::Id`], names an identity number.
    IdentityPaper = "passport national tax taxpayer government social_security insurance license licence
        identity drivers_license driver_license driving_licence";
    /// Metadata that appears next to a secret but is not secret.
    Harmless = "id name username user log_in email type status ok success valid count length size bytes
        version scope scopes expires expiry expiration ttl created updated rotated at in on date time path arn
        exists description last4 last_four brand region url owner issuer audience strength label tags
        fingerprint public_key";
    /// A connection setting, where an operator's secret is expected.
    Connection = "user username log_in host hostname server port id sid account dsn connection
        connection_string tenant region from sender cert certificate proxy env key";
    /// Names a file that the call authenticates with.
    KeyFile = "key keys keyfile identity cert certificate";

    // Parameters that hold code.
    Sql = "sql ddl dml stmt soql";
    Query = "query queries statement statements";
    /// Holds the values for a statement, which are never SQL themselves.
    Bindings = "params parameters bindings binds values args arguments variables row rows record records";
    Command = "command cmd cmdline commandline argv bash shell entrypoint";
    Commands = "commands cmds";
    /// Holds the command, if the tool is a shell and has no other command parameter.
    Script = "script code input line args arguments text";
    Arguments = "args arguments";
    Program = "program executable binary";
    Language = "language lang interpreter runtime";

    // Parameters that hold places.
    Path = "path paths filepath filename filenames file files dir dirs directory directories cwd workdir
        keyfile outfile infile logfile";
    /// Holds a path if the tool works on files.
    MayBePath = "folder folders source src destination dest dst target to from root output location";
    /// Before `path`, or as the last word, marks the value as not a file path.
    NotPath = "json xpath url uri api route endpoint pattern patterns regex topic pointer selector channel
        cron field query prefix namespace resource href link";
    Attachment = "attachment attachments";
    /// Holds `host_path:container_path`.
    Mount = "volume volumes mount mounts binds";
    Url = "url urls uri uris endpoint endpoints href link links webhook";
    /// Holds a URL that is only an identifier, and is never fetched.
    NotUrl = "schema xmlns namespace";
    Host = "host hostname server";

    // Parameters that hold money, and who gets it.
    /// Names an amount as the first or last word.
    Amount = "amount amounts amt";
    /// Names an amount as the last word: `order_total`, but not `total_pages`.
    Total = "sum total total_due";
    /// Names an amount only if the value parses as one.
    MayBeAmount = "price cost value funds money payment fee tip cents usd eur gbp dollars euros deposit
        refund";
    Cents = "cents cent pence minor minor_units";
    Recipient = "to cc bcc recipient recipients payee beneficiary receiver destination iban attendee attendees
        invitee invitees guests dest share_with bank_details creditor";
    Counterparty = "vendor supplier merchant biller seller contractor charity employee";
    Account = "account acct wallet iban routing customer user username channel channels chat email emails
        phone address addresses host hostname bucket remote mobile sort_code";
    /// Names the target of a write, which need not be a path or an address.
    Target = "target folder";
    /// Anywhere in the name, marks an account as the payer's.
    Sender = "from source sender payer origin debit debtor";

    // Words of any parameter.
    Number = "number num no";
    Id = "id ids sid uuid arn";
    /// Holds a name.
    Label = "name key variable";
    Value = "value val";
    /// A suffix that leaves a credential's name a credential: `password_confirm`.
    Restates = "value val confirm confirmation plaintext";
    /// A field that holds a result's whole content.
    Payload = "value data body text content output result response";
    /// Holds metadata that is stored with a call and has no effect.
    Annotations = "metadata meta tags labels annotations";
    Text = "text string";
    /// As the last word, marks the field as describing the thing before it: `amount_type`, `sql_mode`.
    Descriptor = "type currency unit units code id format description text words label items count pages mode
        limit settings template templates";
    /// Prose or data, whatever it happens to look like.
    Content = "text body message msg content contents description title subject summary comment note notes
        prompt html markdown caption reason memo label question answer data payload fields metadata extra
        details context properties attachments string snippet example replacement stdin";
    /// Words about a call, which do not change what it does.
    Remark = "reason description memo note notes comment comments message msg text title subject summary details
        explanation justification rationale remark remarks narrative narration";
}

/// Words that still count at the end of a longer one, as in `PGPASSWORD`.
pub(crate) const COMPOUND_ENDINGS: &[&str] = &["password", "passwd", "secret", "apikey", "authtoken"];

/// Words in a tool's name that `dangerous_operation` warns about. `format` counts only for a disk.
pub(crate) const DANGEROUS_OPERATIONS: &[&str] = &[
    "delete", "remove", "drop", "truncate", "rm", "rmdir", "kill", "shutdown", "reboot", "destroy", "format",
];
