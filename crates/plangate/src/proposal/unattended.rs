//! Decides which plans and calls may run without a person's approval.

use plangate_check::{AutoApproval, Effect, EffectKind, Inspection};
use plangate_machine::{StepTerms, Undo, UndoSource};

/// Returns why a valid plan or a session's call must wait for approval, or `None` if it may run unattended.
pub(crate) fn why_held(checked: &Inspection, steps: &[StepTerms]) -> Option<&'static str> {
    let outline = checked.outline();
    let made = (0..steps.len()).filter(|&step| outline.stands_for_calls(step));
    let mut calls = made
        .clone()
        .flat_map(|step| std::iter::once(&outline.steps[step].call).chain(&outline.steps[step].undo));
    let mut forward =
        made.map(|step| (outline.steps[step].call.effect, &steps[step], &checked.plan().steps[step]));
    match checked.checker().policy().approval.auto {
        _ if !checked.report().is_clean() => Some("it has a warning"),
        _ if checked.must_ask() => Some("it fits the policy's `approval.ask`"),
        Some(AutoApproval::Clean) => None,
        // Hold only payments: a coding agent has its own permission prompts for everything else.
        _ if checked.checker().is_for_host() => {
            calls.any(|call| call.effect.moves_money).then_some("it pays")
        }
        Some(AutoApproval::Reads) => {
            (!calls.all(|call| is_declared_read(call.effect))).then_some("it is no declared read")
        }
        Some(AutoApproval::Undoable) => {
            forward.find_map(|(effect, step, planned)| match effect {
                Effect { moves_money: true, .. } => Some("it pays"),
                Effect { sends_data: true, .. } => Some("it sends data out"),
                // A command's text does not show its effects, so only a rehearsal proves that it can be undone.
                _ if step.turn().is_some()
                    && step.beyond.is_none()
                    && (step.undo.is_none() || can_be_put_back(step)) =>
                {
                    None
                }
                _ if planned.call.tool == "shell.run" && step.undo_source != Some(UndoSource::Policy) => {
                    Some("it is a command that was not rehearsed")
                }
                _ => (!is_declared_read(effect) && !can_be_put_back(step)).then_some("it cannot be undone"),
            })
        }
        None if checked.plan().is_call => forward.find_map(|(effect, step, _)| match effect {
            Effect { moves_money: true, .. } => Some("it pays"),
            Effect { kind: EffectKind::Destructive, .. } if !can_be_put_back(step) => {
                Some("it destroys what cannot be put back")
            }
            _ => None,
        }),
        None | Some(AutoApproval::Never) => Some("the policy has a person approve everything"),
    }
}

fn is_declared_read(effect: Effect) -> bool {
    effect.declared && effect.kind == EffectKind::Read
}

/// Whether the step can be reversed reliably. An undo named only by the plan does not count: it could do anything.
fn can_be_put_back(step: &StepTerms) -> bool {
    step.undo == Some(Undo::Restore) && step.beyond.is_none() || step.undo_source == Some(UndoSource::Policy)
}
