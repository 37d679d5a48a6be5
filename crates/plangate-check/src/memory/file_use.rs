//! The files that one call reads, writes and sends, and the labels that it adds to them.

use plangate_shell::{FileSource, FileWrite, ResolvedPath, Transfer};

use super::TracedCall;
use super::labels::{Labels, SensitiveSource};
use crate::ParameterRole;
use crate::base::key::Sensitivity;
use crate::base::tables::Class;
use crate::facts::field::Position;
use crate::facts::{UNKNOWN, path};

#[derive(Clone, Default)]
pub(crate) struct FileUse {
    /// Each transfer, with the labels of any data that the call itself adds.
    pub(super) transfers: Vec<(Transfer, Labels)>,
    pub(super) printed: Vec<FileSource>,
    pub(super) sent: Vec<(Position, FileSource)>,
    pub(super) replaced: Vec<ResolvedPath>,
    /// Whether the call only reads, so that its result reveals the files' contents.
    is_plain_read: bool,
    /// The position of the first command or path in the parameters.
    pub(super) place: Option<Position>,
    /// The value of `FileMemory::clock` when the call was sent.
    pub(super) sent_at: u64,
    /// The files that the call labelled when it was sent.
    pub(super) written: Vec<String>,
}

impl FileUse {
    /// Returns `None` if the call uses no files, or if its use of them cannot move a label.
    pub(super) fn of(call: &TracedCall<'_>) -> Option<Self> {
        if !call.may_move_labels() {
            return None;
        }
        let is_one_command = call.commands.iter().all(|(_, line)| line.commands.len() == 1);
        let is_plain_read = call.is_read() && is_one_command && !call.effect.sends_data;
        let mut all = Self { is_plain_read, ..Self::default() };
        for (place, trace) in call.file_traces() {
            all.place.get_or_insert(place);
            all.printed.extend(trace.printed);
            all.sent.extend(trace.sent.into_iter().map(|source| (place, source)));
            all.replaced.extend(trace.replaced);
            for transfer in trace.transfers {
                let brought = match &transfer {
                    Transfer::Write(write) => call.brought_to(write),
                    Transfer::Copy { .. } => Labels::default(),
                };
                all.transfers.push((transfer, brought));
            }
        }
        // Unresolved paths are left to the second check.
        if call.has_gaps() {
            all.printed.retain(|source| source.path.is_known());
            all.sent.retain(|(_, source)| source.path.is_known());
            all.transfers.retain_mut(|(transfer, _)| match transfer {
                Transfer::Copy { from, to } => from.is_known() && to.is_known(),
                Transfer::Write(write) => {
                    write.from.retain(|source| source.path.is_known());
                    write.to.is_known()
                }
            });
        }
        all.place.map(|_| all)
    }

    /// Returns the file that the whole result comes from, if the call is a plain read of one file.
    pub(super) fn only_source(&self) -> Option<&ResolvedPath> {
        let [source] = &self.printed[..] else { return None };
        self.is_plain_read.then_some(&source.path)
    }
}

impl TracedCall<'_> {
    /// Whether the call could move a label to or from a file. Tracing a command costs a second walk, which this lets
    /// most calls skip.
    fn may_move_labels(&self) -> bool {
        if self.commands.is_empty() {
            return !self.paths.is_empty() || self.attachments().next().is_some();
        }
        let is_labelled = |labels: &Labels| labels.sensitive.is_some() || labels.untrusted.is_some();
        let writes = self.commands.iter().any(|(_, command)| !command.only_reads);
        self.of.graph.has_branches
            || !self.files_before().is_empty()
            || self.past.session.is_some()
            || self.effect.returns_credentials
            || self.effect.returns_untrusted && writes
            || self.labels.iter().flatten().any(is_labelled)
            || self.paths.iter().any(|found| path::holds_credentials(&found.path))
    }

    /// Returns the labels that the call's own references and output add to `write`.
    fn brought_to(&self, write: &FileWrite) -> Labels {
        let is_credential = write.is_credential && self.effect.returns_credentials;
        let mut brought = Labels::default()
            .with(is_credential.then_some(Sensitivity::Credential), || SensitiveSource::Result(self.id.step));
        brought.untrusted = (write.is_foreign && self.effect.returns_untrusted).then_some(self.id.step);
        let is_spelt_out = write.text.contains(|letter: char| letter != UNKNOWN && !letter.is_whitespace());
        for (index, slot) in
            self.fields.slots.iter().enumerate().filter(|(_, slot)| slot.role != ParameterRole::Path)
        {
            let is_content = is_spelt_out || slot.within.content || slot.name.ends_with(Class::Content);
            let (template, is_used_up) = (&self.templates[index], !is_content && self.uses_up_secrets(index));
            for (splice, labels) in template.splices.iter().zip(&self.labels[index]) {
                let is_in_text =
                    |value: &str| write.text.contains(value.split_whitespace().next().unwrap_or_default());
                if write.text.contains(UNKNOWN)
                    || splice.as_text().map_or(self.of.run.is_some(), |value| is_in_text(&value))
                {
                    let is_kept = !is_used_up || is_echoed(&template.written[..splice.reference.range.start]);
                    brought
                        .add(&Labels { sensitive: labels.sensitive.clone().filter(|_| is_kept), ..*labels });
                }
            }
        }
        let pasted = self
            .past
            .session
            .filter(|_| !write.text.is_empty())
            .and_then(|session| session.values.find(self.parameters));
        brought.add(&Labels { sensitive: pasted, ..Labels::default() });
        brought
    }
}

/// Whether the text after `before` in a shell line is printed. `echo TOKEN=...` only looks like authentication.
fn is_echoed(before: &str) -> bool {
    let command = before.rsplit([';', '&', '|', '(', '\n']).next().unwrap_or_default();
    matches!(command.split_whitespace().next(), Some("echo" | "printf"))
}
