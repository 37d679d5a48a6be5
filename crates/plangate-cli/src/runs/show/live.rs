//! Live progress of a run: a progress bar on a terminal, replaced by the final table, and a line for each retry.

use std::collections::BTreeMap;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use plangate::{Change, History, Progress, StepStatus};
use plangate_check::visible;

use crate::output;

const TEMPLATE: &str = "{spinner:.cyan} {bar:20.cyan/dim} {pos}/{len} {elapsed:.dim}  {wide_msg}";

#[derive(Clone)]
pub(in crate::runs) struct Live {
    bar: ProgressBar,
    under_way: BTreeMap<usize, String>,
    /// Loops that were already unrolled when the bar was created, so their items are already in its total.
    unrolled: Vec<usize>,
}

impl Live {
    /// Creates the bar. It counts steps that are completed and not undone, so it runs backward in a rollback.
    pub fn new(run: &History) -> Self {
        let calls = (0..run.state().steps.len()).filter(|&step| run.state().terms.outline.is_call(step));
        let style =
            ProgressStyle::with_template(TEMPLATE).expect("the template is valid").progress_chars("━╸─");
        let completed =
            calls.clone().filter(|&step| run.state().step_status(step) == StepStatus::Completed).count();
        let bar = ProgressBar::new(calls.count() as u64).with_style(style).with_position(completed as u64);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(80));
        }
        let unrolled = run.state().terms.outline.unrolled().into_iter().map(|(step, _)| step).collect();
        Self { bar, under_way: BTreeMap::new(), unrolled }
    }

    pub fn show(&mut self, progress: &Progress) {
        let name = format!("{}{}", if progress.undo { "undoing " } else { "" }, visible(&progress.step_id));
        match progress.change {
            Change::Started => _ = self.under_way.insert(progress.step, name),
            Change::Retrying => self
                .note(&format!("{name} will be retried: {}", progress.error.as_deref().unwrap_or_default())),
            _ => _ = self.under_way.remove(&progress.step),
        }
        if self.bar.is_hidden() {
            return;
        }
        self.bar.inc_length(
            progress.item_steps.filter(|_| !self.unrolled.contains(&progress.step)).unwrap_or_default()
                as u64,
        );
        if progress.change == Change::Completed {
            let position = self.bar.position();
            self.bar.set_position(if progress.undo { position.saturating_sub(1) } else { position + 1 });
        }
        self.bar.set_message(self.under_way.values().map(String::as_str).collect::<Vec<_>>().join(", "));
    }

    pub fn note(&self, text: &str) {
        self.bar.suspend(|| output::note(text));
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }
}
