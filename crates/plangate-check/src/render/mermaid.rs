//! A plan's steps as a Mermaid flowchart.

use std::collections::BTreeMap;

use super::with_levels;
use crate::base::text::visible;
use crate::{Inspection, Level};

/// The steps with their effects. A solid arrow carries data, a dotted one only orders, and a thick one is a
/// flow that a rule found.
pub fn mermaid(inspection: &Inspection) -> String {
    let (plan, outline, masker) = (inspection.plan(), inspection.outline(), crate::Masker::default());
    let mut lines = vec!["flowchart TD".to_owned()];
    let written =
        outline.steps.iter().take_while(|step| step.in_loop.is_none_or(|place| place.item.is_none())).count();
    for (index, (step, own)) in plan.steps.iter().zip(&outline.steps[..written]).enumerate() {
        let effect = own.call.effect;
        let bound = own
            .for_each
            .as_ref()
            .map(|own| format!("for each of up to {}", own.max_items))
            .unwrap_or_default();
        let marks = [
            (!step.is_group(), effect.kind.as_str()),
            (effect.moves_money, "pays"),
            (effect.sends_data, "sends"),
            (own.for_each.is_some(), &bound),
            (step.when().is_some(), "conditional"),
        ];
        let marks: Vec<_> = marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect();
        let [id, tool] = [&step.id, &step.call.tool].map(|text| label(&masker.message(text)));
        lines.push(format!("s{index}[\"<b>{id}</b><br>{tool}<br><i>{}</i>\"]", marks.join(", ")));
    }
    for (index, own) in outline.steps[..written].iter().enumerate() {
        let uses = |other| {
            own.call.results.binary_search(other).or(own.call.parameters.binary_search(other)).is_ok()
        };
        let ordered = own
            .waits_for
            .iter()
            .filter(|other| **other < written && !uses(other))
            .map(|other| (other, "-.->"));
        let used = own.call.results.iter().chain(&own.call.parameters).map(|other| (other, "-->"));
        let arrows: BTreeMap<_, _> = ordered.chain(used).collect();
        lines.extend(arrows.into_iter().map(|(other, arrow)| format!("s{other} {arrow} s{index}")));
    }
    let mut classes = BTreeMap::new();
    for (finding, level) in with_levels(inspection.report()) {
        let Some(step) = finding.step_index() else { continue };
        classes.entry(step).or_insert(level);
        if let Some(source) = finding.source_index() {
            lines.push(format!("s{source} ==>|\"{}\"| s{step}", label(&finding.rule)));
        }
    }
    for (level, colour) in [(Level::Violation, "#d1242f"), (Level::Warning, "#bf8700")] {
        let steps: Vec<_> =
            classes.iter().filter(|(_, own)| **own == level).map(|(step, _)| format!("s{step}")).collect();
        if !steps.is_empty() {
            lines.push(format!("classDef {} stroke:{colour},stroke-width:3px", level.as_str()));
            lines.push(format!("class {} {}", steps.join(","), level.as_str()));
        }
    }
    lines.join("\n  ") + "\n"
}

/// Escapes `text` for a label, writing all punctuation that Mermaid or HTML could interpret as entity codes.
fn label(text: &str) -> String {
    let spell = |mark: char| match mark.is_alphanumeric() || " ._-".contains(mark) {
        true => mark.to_string(),
        false => format!("#{};", u32::from(mark)),
    };
    visible(text).chars().map(spell).collect()
}
