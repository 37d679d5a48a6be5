//! `plangate explain`

use anyhow::anyhow;
use plangate_check::rules::{self, Rule};

use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct ExplainArgs {
    /// The rule's name; without it, every rule is listed
    rule: Option<String>,
}

impl ExplainArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let text = match self.rule.map(|name| name.to_lowercase().replace('-', "_")) {
            None => rules::ALL.iter().map(line).collect(),
            Some(name) => rules::find(&name).map(Rule::page).ok_or_else(|| match rules::suggest(&name) {
                Some(meant) => anyhow!("unknown rule `{name}`; did you mean `{meant}`?"),
                None => anyhow!("unknown rule `{name}`; `plangate explain` lists the rules"),
            })?,
        };
        output::print(&text)?;
        Ok(Exit::Done)
    }
}

fn line(rule: &Rule) -> String {
    format!("{:<29} {:<9}  {}\n", rule.name, rule.level.as_str(), rule.summary)
}
