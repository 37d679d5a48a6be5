//! Judges the recorded plans and calls again under another policy. It calls nothing and records nothing.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use plangate_check::{Checker, Known, Past, SessionMemory, Spending, Stage};
use plangate_machine::{Phase, Ruling, State, StepStatus, Time, Warning};
use serde::Serialize;
use serde_json::Value;

use crate::proposal::{plan_of, why_held, written};
use crate::secrets::Secrets;
use crate::session::learn_recorded;
use crate::setup::RecordedCheckers;
use crate::store::{Books, Scratch, Spender, Tally};
use crate::time::{time_of, timestamp};
use crate::{CallId, Context, Disposition, Finding, Gate, Plan, Result, Run, Timestamp};

/// The stand-in value for a listed secret that is not set in this process.
const SOME_SECRET: &str = "secret.invalid";

/// The result of judging the recorded plans and calls under another policy.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Replay {
    /// The version of this format.
    pub version: u32,
    /// How many plans and calls were judged.
    pub judged: u64,
    /// How many could not be judged, because results or tool definitions are missing from the record.
    pub unjudged: u64,
    /// The plans and calls whose decision would differ, in order.
    pub differences: Vec<Difference>,
}

/// A plan or a call whose decision would differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The id of the run or of the refusal.
    pub id: String,
    /// When the plan or call was submitted.
    pub at: Timestamp,
    /// The session's name, for a session's call.
    pub session: Option<String>,
    /// The tools that it calls.
    pub tools: Vec<String>,
    /// The original decision.
    pub was: Disposition,
    /// The decision under the other policy.
    pub now: Disposition,
    /// The findings under the other policy.
    pub findings: Vec<Finding>,
}

/// One recorded plan or call.
struct Asked<'a> {
    plan: Plan,
    context: &'a Context,
    spender: Spender,
    at: Time,
    /// The run, or `None` if the plan or call was refused.
    run: Option<&'a State>,
}

struct Judgement {
    disposition: Disposition,
    findings: Vec<Finding>,
    /// Whether everything that the judgement depends on is in the record.
    is_whole: bool,
}

struct Replayer<'a> {
    gate: &'a Gate,
    secrets: Secrets,
    budgets: Scratch,
    /// Each session's memory, and whether all of the session's results are still stored.
    sessions: HashMap<String, (SessionMemory, bool)>,
    /// The stored lessons of coding agents, by session and then by run.
    taught: HashMap<String, HashMap<String, Vec<plangate_check::Lesson>>>,
}

/// The real values of a run, as far as they were recorded.
struct OnRecord<'a> {
    /// For each step, its call's result or its loop's list.
    outputs: Vec<Option<Value>>,
    /// The results of the loops that have completed.
    gathered: HashMap<usize, Value>,
    run: Option<&'a State>,
    secrets: &'a Secrets,
    tally: &'a Tally<'a>,
}

impl Gate {
    /// Judges the stored plans and calls under this gate's policy, and reports on those submitted from `since` on.
    #[doc(hidden)]
    pub fn replay(&self, since: Option<Timestamp>) -> Result<Replay> {
        let (store, mut recorded, since) =
            (self.store()?, RecordedCheckers::new(self), since.map_or(0, time_of));
        let mut replayer = Replayer {
            gate: self,
            secrets: self.secrets(),
            budgets: Scratch::new()?,
            sessions: HashMap::new(),
            taught: HashMap::new(),
        };
        let mut replay = Replay { version: 1, ..Replay::default() };
        // Calls before `since` are judged too, because memory and budgets depend on them.
        for item in store.items(None)? {
            let (at, session, tools, was, judged) = if item.is_refused {
                let Some(refused) = store.refusal(&item.id)? else { continue };
                let (at, mut judged) = (time_of(refused.at), None);
                if let Some(asked) = refused.asked
                    && let Some(checker) = recorded.checker(&asked.setup, &asked.cwd, &asked.context)?
                {
                    let plan = if refused.session.is_some() {
                        Plan::of_recorded_call(&asked.plan)
                    } else {
                        Plan::from_value(asked.plan.clone()).or_else(|_| Plan::from_old_record(asked.plan))
                    };
                    let (agent, session) =
                        (refused.submitter.unwrap_or_default(), refused.session.clone().unwrap_or_default());
                    let spender = Spender { agent, session, run: item.id.clone() };
                    judged = Some(replayer.judge(
                        &checker,
                        Asked { plan: plan?, context: &asked.context, spender, at, run: None },
                    )?);
                }
                (at, refused.session, refused.tools, Disposition::Refused, judged)
            } else {
                let run = Run::load(self, item.id.clone())?;
                let (state, submission) = (run.state(), &run.state().submission);
                let (spender, at) = (Spender::of(submission), state.created_at);
                let asked = Asked {
                    plan: plan_of(submission)?,
                    context: &submission.context,
                    spender,
                    at,
                    run: Some(state),
                };
                let judged = recorded
                    .checker_for(state)?
                    .map(|checker| replayer.judge(&checker, asked))
                    .transpose()?;
                let tools =
                    BTreeSet::from_iter(state.terms.previews.iter().map(|step| step.call.tool.clone()));
                let session = submission.session.as_ref().map(|session| session.name.clone());
                (at, session, tools.into_iter().collect(), run.disposition(), judged)
            };
            match judged.filter(|judged| judged.is_whole || judged.disposition > was) {
                _ if at < since => {}
                None => replay.unjudged += 1,
                Some(Judgement { disposition: now, mut findings, .. }) => {
                    findings.iter_mut().for_each(|finding| replayer.secrets.conceal_finding(finding));
                    let difference =
                        Difference { id: item.id, at: timestamp(at), session, tools, was, now, findings };
                    replay.differences.extend(Some(difference).filter(|_| now != was));
                    replay.judged += 1;
                }
            }
        }
        Ok(replay)
    }
}

impl Replayer<'_> {
    fn judge(&mut self, checker: &Arc<Checker>, asked: Asked<'_>) -> Result<Judgement> {
        let (name, run, is_call) = (asked.spender.session.clone(), asked.run, asked.plan.is_call);
        if is_call && !self.sessions.contains_key(&name) {
            self.sessions
                .insert(name.clone(), (SessionMemory::new(&self.gate.store()?.memory_key(&name)?), true));
        }
        let judgement = self.judge_alone(checker, asked)?;
        if let (Some((memory, is_whole)), Some(run)) = (self.sessions.get_mut(&name), run) {
            learn_recorded(memory, checker, run, &self.secrets)?;
            // A coding agent's results are not stored, so use the lessons that were recorded from them at the time.
            if run.is_hosted() {
                if !self.taught.contains_key(&name) {
                    let taught = self.taught.entry(name.clone()).or_default();
                    self.gate.store()?.lessons(&name, 0, 0, |lesson| {
                        taught.entry(lesson.source.run.clone()).or_default().push(lesson)
                    })?;
                }
                self.taught[&name]
                    .get(&run.submission.run_id)
                    .into_iter()
                    .flatten()
                    .for_each(|lesson| memory.learn(lesson));
            }
            *is_whole &= !run.is_pruned;
        }
        Ok(judgement)
    }

    fn judge_alone(&self, checker: &Arc<Checker>, asked: Asked<'_>) -> Result<Judgement> {
        let Asked { plan, context, spender, at, run } = asked;
        let (written, session) = (written(&plan)?, self.sessions.get(&spender.session));
        let tally = Tally { books: Books::Scratch(&self.budgets), spender, now: at };
        let past = Past { session: session.map(|(memory, _)| memory), spending: Some(&tally) };
        let mut inspection = checker.inspect_after(past, plan, Some(context))?;
        run.map(|run| inspection.follow(&run.terms.outline)).transpose()?;
        // `repeated_call` warnings do not depend on the policy, so carry them over.
        let repeats = run
            .iter()
            .flat_map(|run| &run.terms.report.warnings)
            .filter(|found| found.rule == "repeated_call");
        repeats.for_each(|found| inspection.warn(found.clone()));
        let is_held = why_held(&inspection, &self.gate.terms_of_steps(&inspection, &written)).is_some();
        let is_outward = inspection
            .outline()
            .steps
            .iter()
            .any(|step| step.call.effect.sends_data || step.call.effect.moves_money);
        let checked = match inspection.admit() {
            Ok(checked) => checked,
            Err(report) => {
                return Ok(Judgement {
                    disposition: Disposition::Refused,
                    findings: report.violations,
                    is_whole: true,
                });
            }
        };
        let mut judgement = Judgement {
            disposition: if is_held { Disposition::Held } else { Disposition::Made },
            findings: checked.report().warnings.clone(),
            is_whole: !is_outward || session.is_none_or(|(_, is_whole)| *is_whole),
        };
        let seen: BTreeSet<_> = judgement.findings.iter().map(Warning::from).collect();
        let secrets =
            self.gate.secrets_of_call(&self.secrets, &tally.spender.session, &checked).unwrap_or_default();
        let reveal = |output: &plangate_machine::Output| {
            secrets.reveal(output).unwrap_or_else(|_| output.value.clone())
        };
        let outputs = Vec::from_iter(
            run.iter().flat_map(|run| &run.steps).map(|step| step.result.as_deref().map(reveal)),
        );
        let (outline, id_of) = (checked.outline(), |step: usize| checked.plan().steps[step].id.as_str());
        let gathered = outline.unrolled().into_iter().filter(|(step, _)| {
            run.is_some_and(|run| run.ending(*step) == Some(StepStatus::Completed) && !run.is_pruned)
        });
        let gathered = gathered
            .filter_map(|(step, _)| Some((step, outline.gather(step, id_of, |item| outputs[item].clone())?)))
            .collect();
        let (known, mut memory) =
            (OnRecord { outputs, gathered, run, secrets: &secrets, tally: &tally }, checked.memory());
        // Calls that were never sent are judged last, as if they had been sent.
        let steps = &checked.outline().steps;
        let unsent = (0..steps.len()).filter(|&step| {
            outline.is_call(step)
                && run.is_none_or(|run| {
                    run.steps[step].call.attempts == 0 && !run.steps[step].call.is_ruled_out
                })
        });
        let trail = run.iter().flat_map(|run| run.trail.iter().copied()).filter(|(id, _)| !id.undo);
        for (id, stage) in trail.chain(unsent.map(|step| (CallId { step, undo: false }, Stage::Sent))) {
            let call = &steps[id.step].call;
            let lacks_its_item =
                steps[id.step].in_loop.is_some_and(|place| known.list(place.owner).is_none());
            let lacks = |source: &usize| {
                let gave_output = || run.is_some_and(|run| run.ending(*source) == Some(StepStatus::Failed));
                known.result(*source).is_none()
                    && (!steps[id.step].statuses.contains(source) || gave_output())
            };
            if stage == Stage::Sent && (lacks_its_item || call.results.iter().any(lacks)) {
                // The judgement stays complete if the run never reached this step, since no decision could differ.
                judgement.is_whole &= run.is_some_and(|run| {
                    !run.is_pruned && run.steps[id.step].call.attempts == 0 && run.has_started
                });
                continue;
            }
            if stage == Stage::Sent && call.second_check {
                let mut verdict = checked.judge(&memory, id, &known);
                let ruling = Ruling::of(&verdict, &seen);
                judgement.disposition = judgement.disposition.max(ruling.into());
                verdict.warnings.retain(|warning| !Warning::is_among(warning, &seen));
                judgement.findings.extend(verdict.violations.into_iter().chain(verdict.warnings));
                let is_spent = match run.map(|run| &run.steps[id.step].call) {
                    Some(call) if call.attempts > 0 => call.phase == Phase::Done || call.in_doubt,
                    _ => !is_held,
                };
                if ruling == Ruling::Refuse {
                    break;
                } else if is_spent {
                    self.budgets.reserve(&tally.spender, id.step, &verdict.charges, at)?;
                }
            }
            checked.observe(&mut memory, id, stage, &known);
        }
        Ok(judgement)
    }
}

impl Known for OnRecord<'_> {
    fn result(&self, step: usize) -> Option<&Value> {
        let is_a_loop = self.run?.terms.outline.steps[step].for_each.is_some();
        if is_a_loop { self.gathered.get(&step) } else { self.outputs.get(step)?.as_ref() }
    }

    fn status(&self, step: usize) -> Option<&str> {
        self.run?.ending(step).map(StepStatus::as_str)
    }

    fn list(&self, step: usize) -> Option<&[Value]> {
        self.outputs.get(step)?.as_ref()?.as_array().map(Vec::as_slice)
    }

    fn secret(&self, name: &str) -> Option<&str> {
        match self.secrets.get(name) {
            Err(crate::Error::SecretNotListed(_)) => None,
            value => Some(value.unwrap_or(SOME_SECRET)),
        }
    }

    fn secrets_in(&self, text: &str) -> Vec<Range<usize>> {
        self.secrets.places_in(text)
    }

    fn is_in_doubt(&self, step: usize) -> bool {
        self.run.is_some_and(|run| run.steps[step].call.in_doubt)
    }

    fn spending(&self) -> Option<&dyn Spending> {
        Some(self.tally)
    }
}
