//! Hosted calls, which a coding agent executes itself. One process admits a call, and another records its outcome.

use plangate_check::{Inspection, PlannedCall, Reading};
use plangate_machine::{AttemptOutcome, Output};

use super::memory::{Recall, SecretsOnly};
use super::{Answer, Reply, Session, Turn};
use crate::proposal::written;
use crate::store::{NewRun, Note};
use crate::{Disposition, Error, Plan, Report, Result, Run, RunStatus};

/// How to handle a call that needs a person's approval.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnWarning {
    /// The coding agent prompts its user.
    Ask,
    /// The call is held until it is approved and the agent sends it again.
    Hold,
    Refuse,
    /// The call passes, because a person has already approved the call that it is part of.
    Pass,
}

/// Chooses the `OnWarning`, and is called only if the call needs approval. `None` is for a call that has already been
/// made, which is recorded even if it has a violation.
type Treatment<'a> = Option<&'a dyn Fn() -> Result<OnWarning>>;

/// The session's verdict on a hosted call.
pub(crate) enum HostedVerdict {
    /// The call may be made, and is stored unless it is a plain read. If the flag is true, the user must agree first.
    Made(Box<Run>, bool),
    Held(Box<Run>),
    Refused(Box<Report>),
}

impl Session {
    /// Checks a hosted call. `id` identifies the call until its outcome is reported.
    pub(crate) fn admit(
        &self,
        id: &str,
        call: &PlannedCall,
        treatment: Treatment<'_>,
    ) -> Result<HostedVerdict> {
        let (turn, on_warning) = loop {
            match self.with_recall(|recall| self.turn_of_hosted(recall, id, call, treatment)) {
                Err(Error::Conflict(_)) => {}
                turn => break turn?,
            }
        };
        match turn {
            Turn::Make(ticket) => {
                Ok(HostedVerdict::Made(Box::new(ticket.into_run()), on_warning == Some(OnWarning::Ask)))
            }
            Turn::Wait(hold) => {
                Ok(HostedVerdict::Held(Box::new(Run::load(&self.gate(), hold.run_id().to_owned())?)))
            }
            Turn::Answer(Answer { reply: Reply::Refused(report), .. }) => Ok(HostedVerdict::Refused(report)),
            Turn::Answer(answer) => Err(Error::Tools(answer.reply.error().unwrap_or_default())),
        }
    }

    fn turn_of_hosted(
        &self,
        recall: &mut Recall,
        id: &str,
        call: &PlannedCall,
        treatment: Treatment<'_>,
    ) -> Result<(Turn, Option<OnWarning>)> {
        let (gate, plan, mut new) = (self.gate(), written(&Plan::of_call(call.clone()))?, NewRun::default());
        let mut judged = self.judge(&gate, recall, call, "")?;
        let needs_a_person = judged.inspection.report().valid && judged.why_held(&plan).is_some();
        judged.on_sending = Some(Note::Opened(id.to_owned()));
        let on_warning = treatment.filter(|_| needs_a_person).map(|treatment| treatment()).transpose()?;
        judged.is_observed =
            treatment.is_none() || matches!(on_warning, Some(OnWarning::Ask | OnWarning::Pass));
        if on_warning == Some(OnWarning::Refuse) {
            let report = Box::new(judged.inspection.report().clone());
            return Ok((self.refuse(&gate, &judged.live, call, report)?, on_warning));
        }
        if on_warning == Some(OnWarning::Hold) {
            let keys = self.keys_of(&judged);
            let latest = self.0.store.latest_call(&keys.exact)?.map(|(run, _)| run);
            let earlier = latest.clone().map(|run| Run::load(&gate, run)).transpose()?;
            let waits = |run: &Run| {
                matches!(run.status(), RunStatus::Pending | RunStatus::Approved)
                    && run.state().waits_for_agent()
            };
            if let Some(run) = earlier.filter(waits) {
                return Ok((self.rejoin(recall, run, &keys, judged.on_sending)?, on_warning));
            }
            new = NewRun { job: keys.exact, latest, ..new };
        }
        Ok((self.begin(recall, judged, plan, new)?, on_warning))
    }

    /// Learns from the output that the agent saw, and records that the call ended. The output itself is not stored.
    pub(crate) fn conclude_hosted(
        &self,
        id: &str,
        mut run: Run,
        call: &Inspection,
        reading: Reading<'_>,
    ) -> Result<()> {
        self.with_recall(|recall| {
            // The call needed approval and was made, so the user must have approved it.
            if run.disposition() == Disposition::Held {
                let lesson = call.lesson_of_sending(&recall.memory, run.id(), true);
                run.note(recall.learn(&lesson));
            }
            let (lesson, _) =
                call.lesson_of_reading(&recall.memory, run.id(), reading, &SecretsOnly(&recall.secrets));
            run.note(recall.learn(&lesson).into_iter().chain([Note::Closed(id.to_owned())]));
            run.end_hosted_call(match reading {
                Reading::Failure(_) => AttemptOutcome::Failed {
                    error: "it failed".to_owned(),
                    left: true,
                    retry_after: None,
                    result: None,
                },
                _ => AttemptOutcome::Done(Output::default()),
            })?;
            run.commit_call(false)
        })
    }
}
