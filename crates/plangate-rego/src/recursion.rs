//! Refuses recursive rules at load time. regorus would notice only on an input that reaches the recursion.

use std::collections::BTreeMap;

use crate::Error;
use crate::catalog::{Definition, Path};

/// The keys of a reference under `data`. `None` is a computed key, which may match any name.
pub(crate) type DataRef = Vec<Option<String>>;

/// Fails if a rule depends on itself. `uses` pairs each definition with the references that it contains.
pub(crate) fn refuse_cycles(uses: &[(&Definition, Vec<DataRef>)]) -> Result<(), Error> {
    let mut rules: BTreeMap<&Path, (&Definition, Vec<&DataRef>)> = BTreeMap::new();
    for (definition, references) in uses {
        rules.entry(&definition.path).or_insert((definition, Vec::new())).1.extend(references);
    }
    let (definitions, references): (Vec<_>, Vec<_>) = rules.into_values().unzip();
    let needs = references.iter().map(|references| {
        let needed = |&rule: &usize| references.iter().any(|to| reaches(to, &definitions[rule].path));
        (0..definitions.len()).filter(needed).collect()
    });
    let Some(cycle) = find_cycle(needs.collect()) else { return Ok(()) };
    let names: Vec<_> =
        cycle.iter().chain(&cycle[..1]).map(|&rule| definitions[rule].path.join(".")).collect();
    Err(definitions[cycle[0]].error(&format!("is recursive: {}", names.join(" -> "))))
}

fn reaches(reference: &DataRef, rule: &Path) -> bool {
    reference.iter().zip(rule).all(|(key, name)| key.as_ref().is_none_or(|key| key == name))
}

/// Finds a cycle by depth-first search. Each edge is removed when followed, so none is followed twice.
fn find_cycle(mut edges: Vec<Vec<usize>>) -> Option<Vec<usize>> {
    for start in 0..edges.len() {
        let mut trail = vec![start];
        while let Some(&node) = trail.last() {
            match edges[node].pop() {
                Some(next) => match trail.iter().position(|&seen| seen == next) {
                    Some(first) => return Some(trail.split_off(first)),
                    None => trail.push(next),
                },
                None => drop(trail.pop()),
            }
        }
    }
    None
}
