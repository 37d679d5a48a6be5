//! Webhook notifications about a run. They never contain the plan's parameters.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use plangate_check::{MessageFormat, Webhook, fill_secrets, short_id, visible};
use plangate_machine::{Entry, Record};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Post;
use crate::secrets::Secrets;
use crate::time::{now, timestamp};
use crate::view::fill_in_prices;
use crate::{Gate, History, RunStatus, Timestamp};

const TITLE_CHARS: usize = 200;

/// A queued notification. It is stored as JSON, so never rename a field, and make any new field optional.
#[derive(Serialize, Deserialize)]
struct Notification {
    id: String,
    at: Timestamp,
    run_id: String,
    status: RunStatus,
    title: Option<String>,
    submitter: Option<String>,
    session: Option<String>,
    pays: Vec<Value>,
}

/// Builds a notification if the entries after the first `stored` led to a status that `webhook` subscribes to.
pub(super) fn of(
    gate: &Gate,
    webhook: &Webhook,
    run: &History,
    stored: usize,
    title: impl Fn() -> Option<String>,
) -> Option<Vec<u8>> {
    let state = run.state();
    let brought_it = |entry: &&Entry| match &entry.record {
        Record::Submitted { .. } | Record::Reopened { .. } => state.status == RunStatus::Pending,
        Record::Approved(_) => state.status == RunStatus::Approved,
        Record::Rejected { .. } => state.status == RunStatus::Rejected,
        Record::Started { .. } => state.status == RunStatus::Running,
        Record::Stopped { status } => state.status == *status,
        _ => false,
    };
    let cause = run.entries()[stored..].iter().rfind(brought_it)?;
    webhook.on.iter().find(|occasion| json!(occasion) == state.status.as_str())?;
    let total = |total: &crate::view::PaymentTotal| json!({"amount": total.amount, "currency": total.currency, "unknown": total.unknown, "text": total.to_string()});
    let mut sheet = run.sheet();
    if !state.trail.is_empty() && sheet.totals(|_| true).iter().any(|total| total.unknown > 0) {
        sheet = run.review().sheet;
        fill_in_prices(gate.checker(), &mut sheet);
    }
    let notification = Notification {
        id: format!("msg_{}_{}", run.id(), cause.seq),
        at: timestamp(cause.at),
        run_id: run.id().to_owned(),
        status: state.status,
        title: title().map(|title| title.chars().take(TITLE_CHARS).collect()),
        submitter: state.submission.submitter.clone(),
        session: state.submission.session.as_ref().map(|session| session.name.clone()),
        pays: sheet.totals(|_| true).iter().map(total).collect(),
    };
    serde_json::to_vec(&notification).ok()
}

pub(super) fn request(
    webhook: &Webhook,
    stored: &[u8],
    page: Option<String>,
    secrets: &Secrets,
) -> Result<Post, String> {
    let message: Notification = serde_json::from_slice(stored).map_err(|error| error.to_string())?;
    let link = page.map(|page| format!("{page}/#/runs/{}", message.run_id));
    let body = match webhook.format {
        MessageFormat::Json => message.as_event(link),
        MessageFormat::Slack => message.for_slack(link),
    };
    let (body, seconds) = (body.to_string(), (now() / 1000).to_string());
    let mut headers = vec![("content-type", "application/json".to_owned())];
    if let Some(secret) = &webhook.secret {
        let tag = hmac::sign(
            &key(&filled(secret, secrets)?),
            format!("{}.{seconds}.{body}", message.id).as_bytes(),
        );
        headers.push(("webhook-signature", format!("v1,{}", STANDARD.encode(tag))));
    }
    headers.extend([("webhook-id", message.id), ("webhook-timestamp", seconds)]);
    let headers = headers.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
    Ok((filled(&webhook.url, secrets)?, headers, body.into_bytes()))
}

/// Fills in the secrets in `text`, falling back to environment variables. The policy then need not list them under
/// `secrets`, which would let plans use them too.
fn filled(text: &str, secrets: &Secrets) -> Result<String, String> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let variables = std::collections::HashMap::<_, _>::from_iter(variables);
    let value = |name: &str| {
        secrets.get(name).ok().or(variables.get(name).map(String::as_str)).filter(|value| !value.is_empty())
    };
    fill_secrets(text, |name| {
        value(name).map(str::trim).ok_or_else(|| format!("the secret `{name}` is not set"))
    })
}

/// Parses a signing secret: Base64 with an optional `whsec_` prefix. Any other text is used as raw bytes.
fn key(secret: &str) -> hmac::Key {
    let encoded = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
    hmac::Key::new(hmac::HMAC_SHA256, &STANDARD_NO_PAD.decode(encoded).unwrap_or_else(|_| secret.into()))
}

impl Notification {
    fn as_event(&self, link: Option<String>) -> Value {
        let Self { at, run_id, status, title, submitter, session, pays, .. } = self;
        json!({
            "type": format!("run.{}", status.as_str()),
            "timestamp": at,
            "run_id": run_id,
            "status": status,
            "data": {"run_id": run_id, "status": status, "title": title, "submitter": submitter, "session": session, "pays": pays, "link": link},
        })
    }

    /// Formats the notification for Slack. Text from a plan goes only where Slack parses no markup, mentions or links.
    fn for_slack(&self, link: Option<String>) -> Value {
        let escaped =
            |text: &str| visible(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let news = match self.status {
            RunStatus::Pending => "waits for approval".to_owned(),
            RunStatus::NeedsReview => "needs review".to_owned(),
            status => format!("is now {status}"),
        };
        let heading = format!("plangate: run {} {news}", short_id(&self.run_id));
        let pays = Vec::from_iter(self.pays.iter().filter_map(|total| total["text"].as_str()));
        let lines = [
            Some(self.title.clone().unwrap_or("Untitled plan".to_owned())),
            self.submitter.as_ref().map(|name| format!("From {name}")),
            (!pays.is_empty()).then(|| format!("Pays {}", pays.join(", "))),
        ];
        let details = Vec::from_iter(lines.iter().flatten().map(|line| escaped(line))).join("\n");
        let top = link.as_ref().map_or(heading.clone(), |link| format!("<{}|{heading}>", escaped(link)));
        json!({
            "text": format!("{heading}\n{details}"),
            "mrkdwn": false,
            "unfurl_links": false,
            "blocks": [
                {"type": "section", "text": {"type": "mrkdwn", "text": top, "verbatim": true}},
                {"type": "section", "text": {"type": "plain_text", "text": details, "emoji": false}},
            ],
        })
    }
}
