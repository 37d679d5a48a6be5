//! A call together with what memory knows of the data that reaches it.

use std::ops::Deref;

use plangate_shell::ResolvedPath;

use super::Memory;
use super::file_use::FileUse;
use super::flow::Flow;
use super::labels::{Labels, Sensitive};
use crate::facts::CallFacts;
use crate::facts::field::Place;
use crate::facts::resolve::Template;
use crate::{Amount, CallId, Payment};

/// The facts of a call, and where the data in it comes from.
pub(crate) struct TracedCall<'a> {
    facts: CallFacts<'a>,
    pub(super) memory: &'a Memory,
    /// For each template, the labels of each of its references.
    pub labels: Vec<Vec<Labels>>,
    files: Option<FileUse>,
}

/// All that memory keeps of a call once it is sent.
pub(crate) struct Footprint {
    pub(super) id: CallId,
    pub flow: Flow,
    pub(super) payments: Vec<Payment>,
    pub(super) files: Option<FileUse>,
}

impl Memory {
    pub(crate) fn trace<'a>(&'a self, facts: CallFacts<'a>) -> TracedCall<'a> {
        let labels_of = |template: &Template<'_>| {
            template.splices.iter().map(|splice| self.labels_of(splice, facts.of.run)).collect()
        };
        let labels = facts.templates.iter().map(labels_of).collect();
        let mut call = TracedCall { facts, memory: self, labels, files: None };
        call.files = FileUse::of(&call);
        call
    }
}

impl TracedCall<'_> {
    /// All that the references in the template at `index` bring.
    pub fn labels_of(&self, index: usize) -> Labels {
        let mut all = Labels::default();
        self.labels[index].iter().for_each(|labels| all.add(labels));
        all
    }

    /// What other steps have paid `recipient`, or may have.
    pub fn paid(&self, recipient: &str) -> Amount {
        self.memory.ledger.paid_by_others(self.id.step, recipient)
    }

    /// The sensitive files that the call sends, each with its label. One that is sensitive by its name has none.
    pub fn sensitive_files_sent(&self) -> Vec<(Place, &ResolvedPath, Option<Sensitive>)> {
        let sending = self.files.as_ref().filter(|files| !files.sent.is_empty());
        sending.map(|files| self.memory.files.after(self.id, files).sent(files)).unwrap_or_default()
    }

    /// A file that the call puts sensitive data in while another step is sending it, and that step.
    pub fn sensitive_file_raced(&self) -> Option<(Place, String, usize)> {
        let files = self.files.as_ref().filter(|files| !files.transfers.is_empty())?;
        let outcome = self.memory.files.after(self.id, files);
        let (path, sender) = outcome.raced()?;
        Some((files.place?, path.to_owned(), sender.step))
    }

    /// Whether the verdict on the call may depend on what files come to hold in the run.
    pub fn depends_on_files(&self) -> bool {
        let (sends, writes) = self.files.as_ref().map_or((!self.commands.is_empty(), false), |files| {
            (!files.sent.is_empty(), !files.transfers.is_empty())
        });
        let is_alone = self.of.plan.steps.len() == 1 && !self.id.undo;
        !is_alone && (sends && self.effect.sends_data || writes && self.of.graph.has_branches)
    }

    pub fn into_footprint(self) -> Footprint {
        let mut flow = Flow::of(&self);
        if let Some(files) = self.files.as_ref().filter(|files| !files.printed.is_empty()) {
            flow.take_in(&self.memory.files.after(self.id, files).printed(files));
        }
        Footprint { id: self.id, flow, payments: self.payments(), files: self.files }
    }
}

impl<'a> Deref for TracedCall<'a> {
    type Target = CallFacts<'a>;

    fn deref(&self) -> &CallFacts<'a> {
        &self.facts
    }
}
