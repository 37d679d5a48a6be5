//! Decides whether a call is made, held or refused, or is a resend of an earlier call.

use std::sync::Arc;
use std::time::Duration;

use plangate_check::{EffectKind, Inspection, Past, PlannedCall};
use plangate_machine::Membership;
use serde_json::Value;

use super::memory::{Recall, is_approved_by_a_person};
use super::resends::{ResendKeys, elsewhere, is_awaited, repeated};
use super::ticket::Keeping;
use super::{Answer, Reply, Session, Ticket, UNNAMED};
use crate::effects::DraftRun;
use crate::live::Live;
use crate::proposal::{plan_of, why_held, written};
use crate::refusal::Proposed;
use crate::repeats::Repeats;
use crate::store::{Member, NewRun, Note, RunLock, Spender};
use crate::time::now;
use crate::{
    Decision, Disposition, Error, Gate, InputError, Plan, Proposal, Report, Result, Run, RunStatus, Submit,
};

/// What the caller must do next with a call.
pub enum Turn {
    /// Execute the call exactly once.
    Make(Ticket),
    /// Wait for a person's decision, or for another caller that is executing the call.
    Wait(Hold),
    /// Give the agent this answer.
    Answer(Answer),
}

/// A call that is waiting for a person, or for another caller to finish it.
pub struct Hold {
    session: Session,
    call: PlannedCall,
    run: String,
    /// The `seq` of the run's latest record when the wait began.
    seq: u64,
    reply: Reply,
}

/// A call, with the result of checking it.
pub(super) struct Judged<'a> {
    pub gate: &'a Gate,
    pub live: Arc<Live>,
    pub call: &'a PlannedCall,
    pub inspection: Inspection,
    /// Whether the verdict is only recorded, and the call is made whatever it says.
    pub is_observed: bool,
    /// A note to store when the call is sent.
    pub on_sending: Option<Note>,
    pub traceparent: Option<String>,
}

/// How a call is to be sent.
struct Sending {
    lock: Option<RunLock>,
    keeping: Keeping,
    note: Option<Note>,
}

impl Session {
    /// Checks a call and returns what to do next.
    ///
    /// `arguments` may hold numbers that [keep their spelling](plangate_check::numbers).
    pub fn ask(&self, tool: &str, arguments: Value) -> Result<Turn> {
        self.ask_in_trace(tool, arguments, None)
    }

    /// Like `ask`, but makes the call part of the trace identified by a W3C `traceparent`.
    #[doc(hidden)]
    pub fn ask_in_trace(&self, tool: &str, arguments: Value, traceparent: Option<&str>) -> Result<Turn> {
        if !arguments.is_object() {
            return Err(InputError::new("a call's arguments must be an object").into());
        }
        self.take_turn(&PlannedCall { tool: tool.to_owned(), parameters: arguments }, None, traceparent)
    }

    /// Decides on a call, retrying after a conflict. `joined` ties the call to an existing run, even if that run's
    /// answer has since been delivered to another caller.
    fn take_turn(&self, call: &PlannedCall, joined: Option<&str>, traceparent: Option<&str>) -> Result<Turn> {
        self.0.backlog.require_room()?;
        loop {
            match self.with_recall(|recall| self.decide(recall, call, joined, traceparent)) {
                // Another process recorded the same call, or charged the same budget, first. Decide again.
                Err(Error::Conflict(_)) => {}
                decided => return decided,
            }
        }
    }

    fn decide(
        &self,
        recall: &mut Recall,
        call: &PlannedCall,
        joined: Option<&str>,
        traceparent: Option<&str>,
    ) -> Result<Turn> {
        let (gate, store) = (self.gate(), &self.0.store);
        let mut judged =
            Judged { traceparent: traceparent.map(str::to_owned), ..self.judge(&gate, recall, call, "")? };
        let (effect, is_valid) =
            (judged.inspection.outline().steps[0].call.effect, judged.inspection.report().valid);
        let plan = written(&Plan::of_call(call.clone()))?;
        let is_free_read = effect.kind == EffectKind::Read && is_valid && judged.why_held(&plan).is_none();
        if self.0.observes || is_free_read && joined.is_none() {
            return self.begin(recall, judged, plan, NewRun::default());
        }
        self.flush()?;
        let keys = self.keys_of(&judged);
        let latest = store.latest_call(&keys.exact)?;
        let owed = latest.as_ref().filter(|(_, is_owed)| *is_owed).map(|(id, _)| id.as_str());
        let earlier = joined.or(owed).map(|id| Run::load(&gate, id.to_owned())).transpose()?;
        match earlier.filter(|run| is_awaited(run.state())) {
            Some(run) if joined.is_some() || gate.has_tools_of(&run)? => {
                return self.rejoin(recall, run, &keys, None);
            }
            Some(run) if run.state().effect_may_remain(0) => judged.inspection.warn(elsewhere(run.id())),
            _ => self.warn_of_repeat(&mut judged, &keys, "")?,
        }
        let new = NewRun { plan: keys.loose, job: keys.exact, latest: latest.map(|(id, _)| id), key: None };
        self.begin(recall, judged, plan, new)
    }

    /// Checks a call against the session's memory and the budgets. `run` is the call's existing run, or empty. That
    /// run's own reservations are not counted against the call.
    pub(super) fn judge<'a>(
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
        Ok(Judged {
            gate,
            live,
            call,
            inspection,
            is_observed: self.0.observes,
            on_sending: None,
            traceparent: None,
        })
    }

    /// Returns a proposal if the call may be made or held, or else the report that refuses it.
    fn propose(
        &self,
        recall: &Recall,
        judged: Judged<'_>,
        plan: Value,
    ) -> Result<Result<Proposal, Box<Report>>> {
        let Judged { gate, live, inspection, is_observed, .. } = judged;
        let inspection = if is_observed { inspection.only_observed() } else { inspection };
        let checked = match inspection.admit() {
            Ok(checked) => checked,
            Err(report) => return Ok(Err(report)),
        };
        let secrets = Some(gate.secrets_of_call(&recall.secrets, self.name(), &checked)?);
        let mut proposal = gate.proposal(live, checked, plan, self.0.context.clone());
        (proposal.secrets, proposal.session) = (secrets, Some(self.name().to_owned()));
        // An unfinished plan may already have made this payment.
        if proposal.terms.outline.steps[0].call.effect.moves_money
            && let Some(earlier) = Repeats::find(&proposal, None)?.plan_before(&proposal)?
        {
            let terms = Arc::make_mut(&mut proposal.terms);
            terms.report.warnings.push(repeated("has made it, and is unfinished", &earlier));
            terms.auto = false;
        }
        Arc::make_mut(&mut proposal.terms).auto |= is_observed;
        Ok(Ok(proposal))
    }

    pub(super) fn begin(
        &self,
        recall: &mut Recall,
        mut judged: Judged<'_>,
        plan: Value,
        new: NewRun,
    ) -> Result<Turn> {
        let (gate, live, call) = (judged.gate, Arc::clone(&judged.live), judged.call);
        let (is_hosted, on_sending, traceparent) =
            (live.checker.is_for_host(), judged.on_sending.take(), judged.traceparent.take());
        let observed = judged.is_observed.then(|| match judged.why_held(&plan) {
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
        let submit = Submit { submitter: Some(self.0.agent.clone()), traceparent, ..Submit::default() };
        // An auto-approved call needs no diff, and a call that a coding agent executes itself needs no rehearsal.
        let draft = match if proposal.terms.auto || is_hosted {
            DraftRun::of(&proposal)
        } else {
            proposal.draft(&submit, &mut |_| None)
        } {
            Err(Error::Invalid(report)) => {
                return self.refuse(
                    gate,
                    &live,
                    call,
                    Box::new(crate::effects::without_rehearsed_values(*report)),
                );
            }
            draft => draft?,
        };
        let (machine, may_be_resent) =
            (proposal.machine_in(&draft, Some(membership), &submit)?, !new.job.is_empty());
        let mut run = Run::unstored(&proposal, machine, Some(new));
        run.note([self.membership(gate)]);
        run.note((may_be_resent && !is_hosted).then(|| Note::Delivered(run.id().to_owned(), false)));
        run.guard(&recall.memory.sensitive_in(&call.parameters));
        let outline = &proposal.terms.outline.steps[0].call;
        let keeping = match outline.effect.kind {
            EffectKind::Read if !may_be_resent && !outline.effect.sends_data && !outline.second_check => {
                Keeping::Later
            }
            EffectKind::Read => Keeping::Unsynced,
            _ => Keeping::Synced,
        };

        let lock = if keeping == Keeping::Later || !draft.terms.auto || is_hosted {
            None
        } else {
            Some(self.0.store.lock(run.id())?)
        };
        self.start(recall, run, proposal, call, Sending { lock, keeping, note: on_sending })
    }

    /// Continues the existing run of a call that the agent has resent.
    pub(super) fn rejoin(
        &self,
        recall: &mut Recall,
        mut run: Run,
        keys: &ResendKeys,
        on_sending: Option<Note>,
    ) -> Result<Turn> {
        // Use the run's arguments, since those were approved. The agent may have resent them in another order.
        let (gate, call) = (self.gate(), &plan_of(&run.state().submission)?.steps.swap_remove(0).call);
        let mut judged = self.judge(&gate, recall, call, run.id())?;
        if run.status().is_finished()
            || run.status() == RunStatus::NeedsReview
            || run.state().rollback.is_some()
        {
            return self.conclude(recall, &run, &judged.inspection, call);
        }
        let Some(lock) = self.0.store.try_lock(run.id())? else { return Ok(self.hold(&run, call, None)) };
        run.recover(&lock)?;
        if run.status().is_finished() || run.status() == RunStatus::NeedsReview {
            lock.release(run.state());
            return self.conclude(recall, &run, &judged.inspection, call);
        }
        // If a person has resolved the call, there is nothing left to check or send.
        if run.end_if_settled()? {
            lock.release(run.state());
            return self.conclude(recall, &run, &judged.inspection, call);
        }
        self.warn_of_repeat(&mut judged, keys, run.id())?;
        let (live, plan) = (Arc::clone(&judged.live), Value::clone(&run.state().submission.plan));
        match self.propose(recall, judged, plan)? {
            Ok(proposal) => {
                let sending = Sending { lock: Some(lock), keeping: Keeping::Synced, note: on_sending };
                self.start(recall, run, Arc::new(proposal), call, sending)
            }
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
        Sending { lock, keeping, note }: Sending,
    ) -> Result<Turn> {
        let call = run.start_call(&proposal, lock)?;
        run.note(note.filter(|_| call.is_some()));
        let is_anothers =
            run.state().submission.session.as_ref().is_some_and(|first| first.name != self.name());
        run.note(
            (is_anothers && call.as_ref().is_some_and(|call| call.attempt == 1))
                .then(|| self.membership(&proposal.gate)),
        );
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
                Ok(self.hold(&run, asked, why_held(&proposal.checked, &run.state().terms.steps)))
            }
            None => self.conclude(recall, &run, &proposal.checked, asked),
        }
    }

    fn membership(&self, gate: &Gate) -> Note {
        let (session, policy) = (self.name().to_owned(), gate.policy_name().to_owned());
        Note::Member(Member {
            session,
            agent: Some(self.0.agent.clone()),
            policy,
            at: now(),
            is_refused: false,
        })
    }

    /// Returns the turn for a stopped run: a hold if it needs review, or else its recorded answer.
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

    pub(super) fn refuse(
        &self,
        gate: &Gate,
        live: &Live,
        call: &PlannedCall,
        mut report: Box<Report>,
    ) -> Result<Turn> {
        let (plan, submitter) = (&written(&Plan::of_call(call.clone()))?, Some(self.0.agent.as_str()));
        self.flush()?;
        gate.record_refusal(
            live,
            Proposed { plan, context: &self.0.context, submitter, session: Some(self.name()) },
            &mut report,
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
    pub fn why_held(&self, plan: &Value) -> Option<&'static str> {
        why_held(&self.inspection, &self.gate.terms_of_steps(&self.inspection, plan))
    }
}

impl Hold {
    /// How long to sleep between calls to `look`.
    pub const POLL: Duration = Duration::from_millis(20);

    /// The ID of the call's run, which a person can approve, reject or resolve.
    pub fn run_id(&self) -> &str {
        &self.run
    }

    /// The reply for the agent if the caller stops waiting now.
    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// Polls the run and returns the next turn. A call that has been approved is checked again.
    pub fn look(self) -> Result<Turn> {
        let store = &self.session.0.store;
        let is_unchanged = match store.standing_of(&self.run)? {
            Some((_, RunStatus::Running | RunStatus::Approved)) => store.is_locked(&self.run),
            Some((seq, status)) => seq <= self.seq && !status.is_finished(),
            None => false,
        };
        if is_unchanged {
            Ok(Turn::Wait(self))
        } else {
            self.session.take_turn(&self.call, Some(&self.run), None)
        }
    }

    /// Stops waiting, and returns an answer that tells the agent to send the same call again.
    pub fn give_up(self) -> Answer {
        let mut answer = Answer::without_run(self.reply);
        answer.run_id = Some(self.run);
        answer
    }
}
