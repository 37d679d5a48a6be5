//! Distinguishes a resend of an earlier call from a call that only resembles one.

use plangate_check::{PlannedCall, Severity, is_remark_key, numbers, short_id};
use plangate_machine::State;
use serde_json::{Value, json};

use super::Session;
use super::ask::Judged;
use crate::digest::digest;
use crate::proposal::plan_of;
use crate::repeats::{repeat_cutoff, spelt_alike};
use crate::time::now;
use crate::{Finding, Gate, History, Result, Run, RunStatus, servers};

/// How long an identical payment is treated as an accidental repeat, in milliseconds.
const SAME_PAYMENT: u64 = 10 * 60 * 1000;

pub(super) struct ResendKeys {
    /// A digest of the agent, its context, the tool and the arguments in any order. A match is the same call.
    pub exact: String,
    /// A digest of only the tool and arguments, in which `40` equals `"40.00"`. A match may be the same payment. Empty
    /// if the call is not a payment.
    pub loose: String,
}

impl Session {
    pub(super) fn keys_of(&self, Judged { live, call, inspection, .. }: &Judged<'_>) -> ResendKeys {
        let tool = live.checker.tool(&call.tool).map_or(&call.tool, |tool| &tool.name);
        let (shown, pays) =
            (numbers::shown(&call.parameters), inspection.outline().steps[0].call.effect.moves_money);
        ResendKeys {
            exact: digest(&json!([self.0.agent, self.0.context, tool, whole_numbers(&shown)])),
            loose: if pays { digest(&json!([tool, spelt_alike(&shown)])) } else { String::new() },
        }
    }

    /// Warns if this agent has just made the same payment, or if any agent's attempt at it is in doubt. `own` is the
    /// call's own run, which is ignored.
    pub(super) fn warn_of_repeat(&self, judged: &mut Judged<'_>, keys: &ResendKeys, own: &str) -> Result<()> {
        if keys.loose.is_empty() {
            return Ok(());
        }
        let (store, lately) = (&self.0.store, now().saturating_sub(SAME_PAYMENT));
        for id in store.similar_calls(&keys.loose, &self.0.agent, lately)?.into_iter().filter(|id| id != own)
        {
            let is_under_way = store.is_locked(&id);
            let run = Run::load(judged.gate, id)?;
            let why = match run.status() {
                _ if !run.state().effect_may_remain(0) || run.state().updated_at < repeat_cutoff() => {
                    continue;
                }
                RunStatus::Running | RunStatus::NeedsReview if !is_under_way => "may have made it",
                _ if run.state().submission.submitter.as_ref() == Some(&self.0.agent) => {
                    "made it less than ten minutes ago"
                }
                _ => continue,
            };
            judged.inspection.warn(repeated(why, run.id()));
            return Ok(());
        }
        self.warn_of_reworded_retry(judged, own)
    }

    /// Warns if a payment that has had no answer matches this one apart from its remarks. Models often reword the
    /// reason on a retry.
    fn warn_of_reworded_retry(&self, judged: &mut Judged<'_>, own: &str) -> Result<()> {
        let (store, agent, checker) = (&self.0.store, &self.0.agent, &judged.live.checker);
        let gist = |call: &PlannedCall| {
            let tool = checker.tool(&call.tool).map_or(&call.tool, |tool| &tool.name);
            (tool.clone(), without_remarks(spelt_alike(&numbers::shown(&call.parameters))))
        };
        for id in store.unanswered_payments(agent, repeat_cutoff())?.into_iter().filter(|id| id != own) {
            let is_under_way = store.is_locked(&id);
            let run = Run::load(judged.gate, id)?;
            let submission = &run.state().submission;
            if (!is_under_way || submission.submitter.as_ref() == Some(agent))
                && run.state().effect_may_remain(0)
                && gist(&plan_of(submission)?.steps[0].call) == gist(judged.call)
            {
                judged.inspection.warn(repeated("may have made it, in other words", run.id()));
                break;
            }
        }
        Ok(())
    }
}

impl Gate {
    /// Whether `run` had the same working directory and wrapped server command as this gate.
    pub(super) fn has_tools_of(&self, run: &History) -> Result<bool> {
        Ok(run.state().terms.cwd == self.cwd()
            && self.store()?.wrapped_command(run)? == servers::wrapped_command(self.policy()))
    }
}

/// Whether a run's undelivered answer still applies: it has not expired, and the call has not been rolled back.
pub(super) fn is_awaited(run: &State) -> bool {
    let has_lapsed = run.status.is_finished() && run.updated_at < repeat_cutoff();
    !has_lapsed && (run.rollback.is_none() || run.effect_may_remain(0))
}

pub(super) fn elsewhere(earlier: &str) -> Finding {
    repeated(
        "sent it from another folder or to another server's command, and its answer never arrived",
        earlier,
    )
}

pub(super) fn repeated(what_it_did: &str, earlier: &str) -> Finding {
    Finding {
        rule: "repeated_call".to_owned(),
        severity: Severity::High,
        category: "safety".to_owned(),
        step_id: Some("call".to_owned()),
        message: "This call may be a repeat".to_owned(),
        detail: format!("Run {} {what_it_did}", short_id(earlier)),
        help: "A person must say that it is meant twice".to_owned(),
        path: "/steps/0".to_owned(),
        metadata: [("source_run".to_owned(), earlier.into())].into_iter().collect(),
        ..Finding::default()
    }
}

/// Removes remarks at any depth, and the fields that say nothing: nulls, and objects that held only remarks.
fn without_remarks(value: Value) -> Value {
    let says_nothing =
        |value: &Value| value.is_null() || value.as_object().is_some_and(|rest| rest.is_empty());
    match value {
        Value::Array(items) => items.into_iter().map(without_remarks).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(key, value)| !(value.is_string() && is_remark_key(key)))
            .map(|(key, value)| (key, without_remarks(value)))
            .filter(|(_, value)| !says_nothing(value))
            .collect(),
        scalar => scalar,
    }
}

/// Normalises whole floats such as `40.0` to `40`, since clients in some languages do so when they resend a call.
fn whole_numbers(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(whole_numbers).collect(),
        Value::Object(entries) => {
            entries.iter().map(|(key, item)| (key.clone(), whole_numbers(item))).collect()
        }
        _ => match value
            .as_f64()
            .filter(|number| value.is_f64() && number.fract() == 0.0 && number.abs() < 9e15)
        {
            Some(number) => (number as i64).into(),
            None => value.clone(),
        },
    }
}
