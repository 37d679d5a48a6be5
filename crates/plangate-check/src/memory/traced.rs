//! A call together with what memory knows of the data that reaches it.

use std::ops::Deref;

use plangate_shell::{ResolvedPath, Transfer};

use super::file_use::FileUse;
use super::files::{self, FileMemory, Written};
use super::flow::Flow;
use super::labels::{Labels, Sensitive, Tracer};
use super::session::{Target, TargetKind};
use super::{Memory, Past};
use crate::facts::CallFacts;
use crate::facts::charge::SESSION_LIMIT;
use crate::facts::field::Position;
use crate::facts::resolve::Template;
use crate::{Amount, CallId, Charge, Finding, Payment, short_id};

/// The facts of a call, and where the data in it comes from.
pub(crate) struct TracedCall<'a> {
    facts: CallFacts<'a>,
    pub(super) memory: &'a Memory,
    pub past: Past<'a>,
    /// For each template, the labels of each of its references.
    pub labels: Vec<Vec<Labels>>,
    /// The call's budget charges, each with the amount already used of its total.
    pub charges: Vec<(Charge, Result<Amount, String>)>,
    files: Option<FileUse>,
}

/// The summary of a sent call that memory keeps.
pub(crate) struct Footprint {
    pub(super) id: CallId,
    pub flow: Flow,
    pub(super) payments: Vec<Payment>,
    pub(super) charges: Vec<Charge>,
    pub(super) files: Option<FileUse>,
}

impl Memory {
    pub(crate) fn trace<'a>(&'a self, facts: CallFacts<'a>, past: Past<'a>) -> TracedCall<'a> {
        let tracer = Tracer { memory: self, facts: facts.of, past, step: facts.id.step };
        let labels_of = |template: &Template<'_>| {
            template.splices.iter().map(|splice| tracer.labels_of(splice)).collect()
        };
        let labels = facts.templates.iter().map(labels_of).collect();
        let mut call = TracedCall { facts, memory: self, past, labels, charges: Vec::new(), files: None };
        call.charges = call.weighed_charges();
        call.files = FileUse::of(&call);
        call
    }
}

impl TracedCall<'_> {
    pub fn tracer(&self) -> Tracer<'_> {
        Tracer { memory: self.memory, facts: self.of, past: self.past, step: self.id.step }
    }

    /// Returns the combined labels of the references in the template at `index`.
    pub fn labels_of(&self, index: usize) -> Labels {
        let mut all = Labels::default();
        self.labels[index].iter().for_each(|labels| all.add(labels));
        all
    }

    /// What other steps, or the session's earlier calls, have paid `recipient` or may have.
    pub fn paid(&self, recipient: &str) -> Amount {
        match self.session_limit(recipient) {
            Some((charge, used)) => used.clone().unwrap_or(charge.limit),
            None => self.memory.ledger.paid_by_others(self.id.step, recipient),
        }
    }

    /// The session's latest run that paid `recipient`.
    pub fn last_paid_by(&self, recipient: &str) -> Option<String> {
        self.past.spending?.latest_run(&self.session_limit(recipient)?.0)
    }

    fn session_limit(&self, recipient: &str) -> Option<&(Charge, Result<Amount, String>)> {
        self.charges
            .iter()
            .find(|(charge, _)| charge.budget == SESSION_LIMIT && charge.recipient == recipient)
    }

    fn weighed_charges(&self) -> Vec<(Charge, Result<Amount, String>)> {
        if self.of.policy().budgets.is_empty() && !self.of.plan.is_call {
            return Vec::new();
        }
        let mut own = foldhash::HashMap::<_, Vec<(String, Amount)>>::default();
        let weigh = |mut charge: Charge| {
            let stored = self.past.spending.filter(|_| charge.is_lasting());
            // In a run, the store has the earlier steps too.
            let is_all_stored = stored.is_some() && self.of.run.is_some();
            let unstored =
                if is_all_stored { self.memory.unreserved.as_ref() } else { Some(&self.memory.totals) };
            let planned = unstored.map(|totals| totals.of(&charge, self.id.step)).unwrap_or_default();
            let own = own.entry((charge.budget.clone(), charge.recipient.clone())).or_default();
            let used = stored.map_or(Ok(Vec::new()), |spending| spending.totals(&charge, self.id.step)).map(
                |stored| {
                    let totals = stored.iter().chain(&planned).chain(&*own);
                    charge.used(totals.map(|(currency, amount)| (currency.as_str(), *amount)))
                },
            );
            charge.fits = used.as_ref().is_ok_and(|used| !used.plus(charge.amount).exceeds(charge.limit));
            match own.iter_mut().find(|(currency, _)| *currency == charge.currency) {
                Some((_, total)) => *total = total.plus(charge.amount),
                None => own.push((charge.currency.clone(), charge.amount)),
            }
            (charge, used)
        };
        self.facts.charges().into_iter().map(weigh).collect()
    }

    /// Names the step, or the session's earlier call, that a label comes from, for use in a finding.
    pub fn source_name(&self, source: usize) -> String {
        match (self.of.plan.steps.get(source), self.past.session.and_then(|session| session.call(source))) {
            (Some(step), _) => format!("step '{}'", step.id),
            (_, Some(call)) if call.run.is_empty() => format!("`{}`", call.tool),
            (_, Some(call)) => format!("`{}` (run {})", call.tool, short_id(&call.run)),
            (None, None) => "an earlier call".to_owned(),
        }
    }

    /// Adds a label's source step or call to a finding's metadata.
    pub fn note_source(&self, source: usize, finding: &mut Finding) {
        if let Some(step) = self.of.plan.steps.get(source) {
            finding
                .with("source_step", step.id.as_str())
                .with("source_path", format!("/steps/{source}/tool"));
        } else if let Some(call) = self.past.session.and_then(|session| session.call(source)) {
            finding.with("source_run", call.run.as_str()).with("source_tool", call.tool.as_str());
        }
    }

    /// Whether the policy lists this host or recipient.
    pub fn is_listed(&self, target: &Target) -> bool {
        match target.kind {
            TargetKind::Host => self.of.policy().names_host(&target.name),
            TargetKind::Addressee => self.of.policy().knows_recipient(&target.name),
            TargetKind::Tool => false,
        }
    }

    pub(super) fn files_before(&self) -> &FileMemory {
        self.past.session.map_or(&self.memory.files, |session| &session.files)
    }

    /// The paths that the call writes to.
    pub fn files_written(&self) -> Vec<String> {
        let transfers = self.files.iter().flat_map(|files| &files.transfers);
        let paths = transfers.map(|(transfer, _)| match transfer {
            Transfer::Write(write) => &write.to,
            Transfer::Copy { to, .. } => to,
        });
        paths.map(|path| files::key(path).into_owned()).collect()
    }

    /// The labels that the call puts on the files it writes.
    pub(super) fn written(&self) -> Vec<Written> {
        self.files
            .as_ref()
            .map(|files| self.files_before().after(self.id, files).written())
            .unwrap_or_default()
    }

    /// The labelled paths whose contents it replaces.
    pub(super) fn replaced(&self) -> Vec<String> {
        let paths =
            self.files.iter().flat_map(|files| &files.replaced).map(|path| files::key(path).into_owned());
        paths.filter(|path| self.files_before().has_labels(path)).collect()
    }

    pub(super) fn only_file_read(&self) -> Option<String> {
        Some(files::key(self.files.as_ref()?.only_source()?).into_owned())
    }

    /// Returns the call's `Flow`, including the labels of the files that it reads.
    pub(super) fn flow(&self) -> Flow {
        let mut flow = Flow::of(self);
        if let Some(files) = self.files.as_ref().filter(|files| !files.printed.is_empty()) {
            flow.take_in(&self.files_before().after(self.id, files).printed(files));
        }
        flow
    }

    /// The sensitive files that the call sends, with their labels. The label is `None` if only the name is sensitive.
    pub fn sensitive_files_sent(&self) -> Vec<(Position, &ResolvedPath, Option<Sensitive>)> {
        let sending = self.files.as_ref().filter(|files| !files.sent.is_empty());
        sending.map(|files| self.files_before().after(self.id, files).sent(files)).unwrap_or_default()
    }

    /// Finds a file that the call writes sensitive data to while another step is sending it. Returns the parameter's
    /// position, the path and that step.
    pub fn sensitive_file_raced(&self) -> Option<(Position, String, usize)> {
        let files = self.files.as_ref().filter(|files| !files.transfers.is_empty())?;
        let outcome = self.memory.files.after(self.id, files);
        let (path, sender) = outcome.raced()?;
        Some((files.place?, path.to_owned(), sender.step))
    }

    /// Whether the call's verdict may depend on what is written to files during the run.
    pub fn depends_on_files(&self) -> bool {
        let (sends, writes) = self.files.as_ref().map_or((!self.commands.is_empty(), false), |files| {
            (!files.sent.is_empty(), !files.transfers.is_empty())
        });
        let is_alone = self.of.plan.steps.len() == 1 && !self.id.undo;
        !is_alone && (sends && self.effect.sends_data || writes && self.of.graph.has_branches)
    }

    pub fn into_footprint(self) -> Footprint {
        let (flow, payments) = (self.flow(), self.payments());
        let charges = self.charges.into_iter().map(|(charge, _)| charge).collect();
        Footprint { id: self.facts.id, flow, payments, charges, files: self.files }
    }
}

impl<'a> Deref for TracedCall<'a> {
    type Target = CallFacts<'a>;

    fn deref(&self) -> &CallFacts<'a> {
        &self.facts
    }
}
