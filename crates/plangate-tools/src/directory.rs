//! A snapshot of the MCP servers' tools, indexed by the names that call them.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::mcp::Offer;

/// A tool that an MCP server offers.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedTool {
    /// The server's name.
    pub server: String,
    /// The tool's name on that server.
    pub name: String,
    /// The tool's entry in `tools/list`.
    pub definition: Value,
    /// The tool's index in `tools/list`, and its unfiltered entry.
    pub as_listed: (usize, Value),
    answers_to_bare_name: bool,
}

#[derive(Default)]
pub(crate) struct Directory {
    pub offers: BTreeMap<String, Offer>,
    pub listed: Vec<ListedTool>,
    /// The `SERVER.TOOL` names shared by more than one tool. They resolve to no MCP tool.
    pub clashes: HashSet<String>,
    /// Maps each name of a tool to its index in `listed`.
    places: HashMap<String, usize>,
}

impl ListedTool {
    /// The names that call it: `SERVER.TOOL`, then `TOOL` if no other tool has that name.
    pub fn names(&self) -> Vec<String> {
        let bare = self.answers_to_bare_name.then(|| self.name.clone());
        std::iter::once(self.full_name()).chain(bare).collect()
    }

    fn full_name(&self) -> String {
        format!("{}.{}", self.server, self.name)
    }
}

impl Directory {
    /// `is_taken` returns whether a name belongs to a non-MCP tool.
    pub fn new(offers: BTreeMap<String, Offer>, is_taken: impl Fn(&str) -> bool) -> Self {
        let mut listed = Vec::new();
        for (server, offer) in &offers {
            let Offer::Tools(tools) = offer else { continue };
            listed.extend(tools.by_name.iter().map(|(name, definition)| ListedTool {
                as_listed: tools.as_listed[name].clone(),
                server: server.clone(),
                name: name.clone(),
                definition: definition.clone(),
                answers_to_bare_name: false,
            }));
        }
        let (full, bare) = (
            counts(listed.iter().map(ListedTool::full_name)),
            counts(listed.iter().map(|tool| tool.name.clone())),
        );
        let clashes: HashSet<_> = full
            .iter()
            .filter(|(name, count)| **count > 1 || is_taken(name))
            .map(|(name, _)| name.clone())
            .collect();
        listed.retain(|tool| !clashes.contains(&tool.full_name()));
        let mut places = HashMap::new();
        for (place, tool) in listed.iter_mut().enumerate() {
            tool.answers_to_bare_name =
                bare[&tool.name] == 1 && !full.contains_key(&tool.name) && !is_taken(&tool.name);
            places.extend(tool.names().into_iter().map(|name| (name, place)));
        }
        Self { offers, listed, clashes, places }
    }

    pub fn get(&self, name: &str) -> Option<&ListedTool> {
        Some(&self.listed[*self.places.get(name)?])
    }

    /// Whether `name` is some tool's `SERVER.TOOL`, which no other server's tools can change.
    pub fn has_full_name(&self, name: &str) -> bool {
        self.get(name).is_some_and(|tool| tool.name != name)
    }
}

fn counts(names: impl Iterator<Item = String>) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}
