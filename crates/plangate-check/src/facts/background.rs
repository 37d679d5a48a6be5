//! Context for analysing a shell command: the policy's `commands`, and the scripts that earlier steps write.

use plangate_shell::{Background, Declared, Match, ResolvedPath, ShellCommand};

use super::resolve::{Filler, Quoted};
use super::{PlanFacts, UNKNOWN};
use crate::base::tables::Class;
use crate::base::words::Name;
use crate::read::graph::WrittenTexts;
use crate::{CallId, EffectKind};

/// Any step may run any script, so each script's length is limited to this divided by the number of steps.
const SCRIPT_BYTES_IN_ALL: usize = 64 << 20;

/// The `Background` for the step at this index.
pub(super) struct AtStep<'a>(pub PlanFacts<'a>, pub usize);

impl Background for AtStep<'_> {
    /// The matching entry with the most words wins. A `Match::Maybe` counts only for a destructive entry, so an
    /// uncertain match can only make the verdict stricter.
    fn declared(&self, command: &ShellCommand) -> Option<Declared> {
        let fits = |(entry, kind): &(&String, &EffectKind)| match command.matches(entry) {
            Match::Maybe => **kind == EffectKind::Destructive,
            found => found == Match::Yes,
        };
        let entries = self.0.policy().commands.iter().filter(fits);
        Some(match entries.max_by_key(|(entry, kind)| (entry.split_whitespace().count(), **kind))?.1 {
            EffectKind::Read => Declared::Reads,
            EffectKind::Write => Declared::Writes,
            EffectKind::Destructive => Declared::Destroys,
        })
    }

    fn script(&self, path: &ResolvedPath) -> Option<Result<&str, &'static str>> {
        let Self(facts, step) = *self;
        let steps = Some(facts.plan.steps.len()).filter(|steps| *steps > 1)?;
        let writes = facts.graph.written_texts.get_or_init(|| written_texts(facts)).get(path.as_str())?;
        let step = facts.graph.rank(step);
        let earlier = writes[..writes.partition_point(|(writer, _)| *writer < step)].last();
        let (_, text) =
            earlier.or(writes.last().filter(|(writer, _)| facts.graph.has_branches && *writer != step))?;
        Some(if text.len() * steps > SCRIPT_BYTES_IN_ALL {
            Err("it runs a script that is too long to follow")
        } else {
            Ok(text)
        })
    }
}

fn written_texts(facts: PlanFacts<'_>) -> WrittenTexts {
    let (mut texts, mut quoted, world) = (WrittenTexts::default(), Quoted::default(), facts.checker.world());
    for index in (0..facts.graph.written_steps()).flat_map(|step| facts.graph.calls_of(step)) {
        let step = &facts.plan.steps[index];
        let resolved = facts.resolver(Filler::Mark).resolve(
            CallId { step: index, undo: false },
            &step.call.parameters,
            &mut quoted,
        );
        let named = |class| {
            let mut entries = resolved.value.as_object().into_iter().flatten();
            entries.find_map(|(key, value)| value.as_str().filter(|_| Name::of(key).ends_with(class)))
        };
        let written = match (named(Class::Command), named(Class::Path).zip(named(Class::Content))) {
            (Some(line), _) if line.contains('>') || line.contains("tee") => {
                plangate_shell::analyse_line(line, world).written
            }
            (None, Some((path, text))) if !text.starts_with(UNKNOWN) => {
                vec![(world.resolve(path), text.to_owned())]
            }
            _ => Vec::new(),
        };
        written.into_iter().for_each(|(path, text)| {
            texts.entry(path.as_str().into()).or_default().push((facts.graph.rank(index), text))
        });
    }
    texts
}
