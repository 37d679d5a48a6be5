//! What becomes of a call: it is made, held or refused, or it is one that the agent has asked for before.

use std::sync::Arc;
use std::time::Duration;

use plangate_check::{Call as PlannedCall, EffectKind, Inspection, Past, Severity, numbers, short_id};
use plangate_machine::Membership;
use serde_json::{Value, json};

use super::memory::{Recall, is_approved_by_a_person};
use super::ticket::Keeping;
use super::{Answer, Reply, Session, Ticket, UNNAMED};
use crate::digest::digest;
use crate::live::Live;
use crate::proposal::{why_held, written};
use crate::refusal::Attempt;
use crate::repeats::{Repeats, spelt_alike};
use crate::store::{Member, NewRun, Note, RunLock, Spender};
use crate::{
    Decision, Disposition, Error, Finding, Gate, InputError, Plan, Proposal, Report, Result, Run, RunStatus,
    Submit, now, repeat_cutoff, servers,
};

/// How long the same payment is taken for a mistake, in milliseconds.
const SAME_PAYMENT: u64 = 10 * 60 * 1000;

/// What the caller is to do about a call.
pub enum Turn {
    /// Make it, once.
    Make(Ticket),
    /// Wait for a person, or for whoever is making it.
    Wait(Hold),
    /// Tell the agent.
    Answer(Answer),
}

/// A call that waits.
pub struct Hold {
    session: Session,
    call: PlannedCall,
    run: String,
    /// The run's latest record when it was found waiting.
    seq: u64,
    reply: Reply,
}

/// One judgement of a call.
struct Judged<'a> {
    gate: &'a Gate,
    live: Arc<Live>,
    call: &'a PlannedCall,
    inspection: Inspection,
}

impl Session {
    /// Judges a call. `arguments` may hold numbers that [keep their spelling](numbers).
    pub fn ask(&self, tool: &str, arguments: Value) -> Result<Turn> {
        if !arguments.is_object() {
            return Err(InputError::new("a call's arguments must be an object").into());
        }
        self.take_turn(&PlannedCall { tool: tool.to_owned(), parameters: arguments }, None)
    }

    /// With `joined`, it is the call of that run, whoever else has had its answer since.
    fn take_turn(&self, call: &PlannedCall, joined: Option<&str>) -> Result<Turn> {
        self.0.backlog.require_room()?;
        loop {
            match self.with_recall(|recall| self.decide(recall, call, joined)) {
                // Another process has made the same call, or has taken from the same budget.
                Err(Error::Conflict(_)) => {}
                decided => return decided,
            }
        }
    }

    fn decide(&self, recall: &mut Recall, call: &PlannedCall, joined: Option<&str>) -> Result<Turn> {
        let (gate, store) = (self.gate(), &self.0.store);
        let mut judged = self.judge(&gate, recall, call, "")?;
        let (effect, is_valid) =
            (judged.inspection.outline().steps[0].call.effect, judged.inspection.report().valid);
        let plan = written(&Plan::of_call(call.clone()))?;
        let is_free_read = effect.kind == EffectKind::Read && is_valid && judged.why_held(&plan).is_none();
        if self.0.observes || is_free_read && joined.is_none() {
            return self.begin(recall, judged, plan, NewRun::default());
        }
        self.flush()?;
        let job = self.job(&judged);
        let latest = store.latest_call(&job)?;
        let owed = latest.as_ref().filter(|(.., is_owed)| *is_owed).map(|(id, ..)| id.as_str());
        if let Some(id) = joined.or(owed) {
            let run = Run::load(&gate, id.to_owned())?;
            let state = run.state();
            let is_stale =
                state.status.is_finished() && state.updated_at < repeat_cutoff() || state.rollback.is_some();
            if !is_stale {
                return self.rejoin(recall, run, call, &job);
            }
        }
        self.warn_of_repeat(&mut judged, &job)?;
        let new = NewRun { plan: job.clone(), job, latest: latest.map(|(id, ..)| id), key: None };
        self.begin(recall, judged, plan, new)
    }

    /// `run` is the call's own, if it has one, whose share of the budgets does not count against it.
    fn judge<'a>(
        &self,
        gate: &'a Gate,
        recall: &Recall,
        call: &'a PlannedCall,
        run: &str,
    ) -> Result<Judged<'a>> {
        let live = gate.live()?;
        live.require(&call.tool)?;
        let spender =
            Spender { agent: self.0.agent.clone(), session: self.name().to_owned(), run: run.to_owned() };
        let past = Past { session: Some(&recall.memory), spending: Some(&self.0.store.tally(spender)) };
        let inspection =
            live.checker.inspect_after(past, Plan::of_call(call.clone()), Some(&self.0.context))?;
        Ok(Judged { gate, live, call, inspection })
    }

    /// Names the agent, the tool and the arguments, whatever their order. `40`, `40.0` and `"40.00"` are one payment.
    fn job(&self, judged: &Judged<'_>) -> String {
        let Judged { gate, live, call, inspection } = judged;
        let (tool, shown) = (
            live.checker.tool(&call.tool).map_or(&call.tool, |tool| &tool.name),
            numbers::shown(&call.parameters),
        );
        let pays = inspection.outline().steps[0].call.effect.moves_money;
        let arguments = if pays { spelt_alike(&shown) } else { whole_numbers(&shown) };
        digest(&json!([self.0.agent, servers::wrapped_command(gate.policy()), tool, arguments]))
    }

    fn warn_of_repeat(&self, judged: &mut Judged<'_>, job: &str) -> Result<()> {
        let pays = judged.inspection.outline().steps[0].call.effect.moves_money;
        if pays && let Some(earlier) = self.0.store.completed_call(job, now().saturating_sub(SAME_PAYMENT))? {
            judged.inspection.warn(repeated(
                format!("Run {} made it less than ten minutes ago", short_id(&earlier)),
                &earlier,
            ));
        }
        Ok(())
    }

    /// The proposal of a call that may be made or held, or else the report that refuses it.
    fn propose(
        &self,
        recall: &Recall,
        judged: Judged<'_>,
        plan: Value,
    ) -> Result<Result<Proposal, Box<Report>>> {
        let Judged { gate, live, inspection, .. } = judged;
        let inspection = if self.0.observes { inspection.only_observed() } else { inspection };
        let checked = match inspection.admit() {
            Ok(checked) => checked,
            Err(report) => return Ok(Err(report)),
        };
        let secrets = Some(gate.secrets_of_call(&recall.secrets, self.name(), &checked)?);
        let mut proposal = gate.proposal(live, checked, plan, self.0.context.clone());
        proposal.secrets = secrets;
        // A plan that stopped halfway may have made this payment.
        if proposal.terms.outline.steps[0].call.effect.moves_money
            && let Some(earlier) = Repeats::find(&proposal, None)?.plan_before(&proposal)?
        {
            let terms = Arc::make_mut(&mut proposal.terms);
            terms
                .report
                .warnings
                .push(repeated(format!("The unfinished run {} has made it", short_id(&earlier)), &earlier));
            terms.auto = false;
        }
        Arc::make_mut(&mut proposal.terms).auto |= self.0.observes;
        Ok(Ok(proposal))
    }

    fn begin(&self, recall: &mut Recall, judged: Judged<'_>, plan: Value, new: NewRun) -> Result<Turn> {
        let (gate, live, call) = (judged.gate, Arc::clone(&judged.live), judged.call);
        let observed = self.0.observes.then(|| match judged.why_held(&plan) {
            _ if !judged.inspection.report().valid => Disposition::Refused,
            Some(_) => Disposition::Held,
            None => Disposition::Made,
        });
        let proposal = match self.propose(recall, judged, plan)? {
            Ok(proposal) => Arc::new(proposal),
            Err(report) => return self.refuse(gate, &live, call, report),
        };
        let membership = Membership {
            name: self.name().to_owned(),
            setup: gate.record_setup(&live)?.to_owned(),
            is_wrapped: gate.policy().mcp_servers.values().any(|server| server.is_wrapped),
            observed,
        };
        let submit = Submit { submitter: Some(self.0.agent.clone()), ..Submit::default() };
        let (machine, may_be_resent) = (proposal.machine_in(Some(membership), &submit)?, !new.job.is_empty());
        let mut run = Run::unstored(&proposal, machine, Some(new));
        let (session, policy) = (self.name().to_owned(), gate.policy_name().to_owned());
        run.note([Note::Member(Member {
            session,
            agent: submit.submitter,
            policy,
            at: now(),
            is_refused: false,
        })]);
        run.note(may_be_resent.then(|| Note::Delivered(run.id().to_owned(), false)));
        if observed.is_some() {
            run.guard(&recall.memory.sensitive_in(&call.parameters));
        }
        let outline = &proposal.terms.outline.steps[0].call;
        let keeping = match outline.effect.kind {
            EffectKind::Read if !may_be_resent && !outline.effect.sends_data && !outline.second_check => {
                Keeping::Later
            }
            EffectKind::Read => Keeping::Unsynced,
            _ => Keeping::Synced,
        };
        let lock = if keeping == Keeping::Later || !proposal.terms.auto {
            None
        } else {
            Some(self.0.store.lock(run.id())?)
        };
        self.start(recall, run, proposal, call, lock, keeping)
    }

    /// Goes on with the run of a call that the agent has asked for before.
    fn rejoin(&self, recall: &mut Recall, mut run: Run, call: &PlannedCall, job: &str) -> Result<Turn> {
        let gate = self.gate();
        let mut judged = self.judge(&gate, recall, call, run.id())?;
        if run.status().is_finished() || run.status() == RunStatus::NeedsReview {
            return self.conclude(recall, &run, &judged.inspection, call);
        }
        let Some(lock) = self.0.store.try_lock(run.id())? else { return Ok(self.hold(&run, call, None)) };
        run.recover(&lock)?;
        if run.status().is_finished() || run.status() == RunStatus::NeedsReview {
            lock.release(run.state());
            return self.conclude(recall, &run, &judged.inspection, call);
        }
        // A person has said what came of it, so there is nothing left to judge or to send.
        if run.end_if_settled()? {
            lock.release(run.state());
            return self.conclude(recall, &run, &judged.inspection, call);
        }
        self.warn_of_repeat(&mut judged, job)?;
        // The run's own arguments are those that were approved, though the agent may have spelt them anew.
        let (live, plan) = (Arc::clone(&judged.live), Value::clone(&run.state().submission.plan));
        match self.propose(recall, judged, plan)? {
            Ok(proposal) => self.start(recall, run, Arc::new(proposal), call, Some(lock), Keeping::Synced),
            Err(report) => {
                lock.hand_over();
                let (by, reason) = ("the policy".to_owned(), plangate_machine::reasons(&report.violations));
                run.decide(if run.state().has_started {
                    Decision::Cancel { by }
                } else {
                    Decision::Reject { by, reason }
                })?;
                Answer::of(self, &run, Reply::Refused(report.clone())).set_delivered(true)?;
                self.refuse(&gate, &live, call, report)
            }
        }
    }

    fn start(
        &self,
        recall: &mut Recall,
        mut run: Run,
        proposal: Arc<Proposal>,
        asked: &PlannedCall,
        lock: Option<RunLock>,
        keeping: Keeping,
    ) -> Result<Turn> {
        let call = run.start_call(&proposal, lock)?;
        let lesson = call.as_ref().filter(|_| keeping != Keeping::Later).map(|_| {
            proposal.checked.lesson_of_sending(&recall.memory, run.id(), is_approved_by_a_person(run.state()))
        });
        if keeping != Keeping::Later || call.is_none() {
            self.flush()?;
            run.note(lesson.as_ref().and_then(|lesson| recall.note(lesson)));
            run.commit_call(keeping == Keeping::Synced)?;
            lesson.iter().for_each(|lesson| recall.memory.learn(lesson));
        }
        match call {
            Some(call) => Ok(Turn::Make(Ticket::new(self, run, proposal, call, keeping))),
            None if run.status() == RunStatus::Pending => {
                Ok(self.hold(&run, asked, why_held(&proposal.checked, &proposal.terms.steps)))
            }
            None => self.conclude(recall, &run, &proposal.checked, asked),
        }
    }

    /// The turn for a run that has stopped.
    fn conclude(
        &self,
        recall: &mut Recall,
        run: &Run,
        judged: &Inspection,
        call: &PlannedCall,
    ) -> Result<Turn> {
        if run.status() == RunStatus::NeedsReview {
            return Ok(self.hold(run, call, None));
        }
        self.recorded_answer(recall, run, judged).map(Turn::Answer)
    }

    fn refuse(&self, gate: &Gate, live: &Live, call: &PlannedCall, report: Box<Report>) -> Result<Turn> {
        let (plan, submitter) = (&written(&Plan::of_call(call.clone()))?, Some(self.0.agent.as_str()));
        self.flush()?;
        gate.record_refusal(
            live,
            Attempt { plan, context: &self.0.context, submitter, session: Some(self.name()) },
            &report,
        )?;
        Ok(Turn::Answer(Answer::without_run(Reply::Refused(report))))
    }

    fn hold(&self, run: &Run, call: &PlannedCall, why: Option<&str>) -> Turn {
        if self.name().starts_with(UNNAMED) {
            self.0.presence.get_or_init(|| self.0.store.try_lock(self.name()).ok().flatten());
        }
        let (id, seq) = (run.id().to_owned(), run.state().seq);
        Turn::Wait(Hold {
            session: self.clone(),
            call: call.clone(),
            run: id,
            seq,
            reply: Reply::waiting(run, why),
        })
    }
}

impl Judged<'_> {
    fn why_held(&self, plan: &Value) -> Option<&'static str> {
        why_held(&self.inspection, &self.gate.terms_of_steps(&self.inspection, plan))
    }
}

impl Hold {
    /// How long to wait between two looks.
    pub const POLL: Duration = Duration::from_millis(20);

    /// The call's run, which a person can approve, reject or resolve.
    pub fn run_id(&self) -> &str {
        &self.run
    }

    /// What the agent is told if the wait ends now.
    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// Looks whether anything has changed. A call that has been approved is judged again.
    pub fn look(self) -> Result<Turn> {
        let store = &self.session.0.store;
        let is_unchanged = match store.standing_of(&self.run)? {
            Some((_, RunStatus::Running | RunStatus::Approved)) => store.is_locked(&self.run),
            Some((seq, status)) => seq <= self.seq && !status.is_finished(),
            None => false,
        };
        if is_unchanged { Ok(Turn::Wait(self)) } else { self.session.take_turn(&self.call, Some(&self.run)) }
    }

    /// The answer that tells the agent to send the same call again.
    pub fn give_up(self) -> Answer {
        let mut answer = Answer::without_run(self.reply);
        answer.run_id = Some(self.run);
        answer
    }
}

fn repeated(detail: String, earlier: &str) -> Finding {
    Finding {
        rule: "repeated_call".to_owned(),
        severity: Severity::High,
        category: "financial".to_owned(),
        step_id: Some("call".to_owned()),
        message: "The same payment has just been made".to_owned(),
        detail,
        help: "A person must say that it is meant twice".to_owned(),
        path: "/steps/0".to_owned(),
        metadata: [("source_run".to_owned(), earlier.into())].into_iter().collect(),
        ..Finding::default()
    }
}

/// Makes one value of `40` and `40.0`, as clients in some languages do when they send a call again.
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
