//! `plangate token`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use plangate_check::json::to_line;
use plangate_server::{Role, Tokens};
use serde_json::json;

use super::GateOptions;
use crate::runs::options::OutputFormat;
use crate::{Exit, output};

#[derive(clap::Args)]
pub(crate) struct TokenArgs {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    gate: GateOptions,
    /// The form of the output
    #[arg(long, value_enum, default_value_t, ignore_case = true, global = true)]
    format: OutputFormat,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print it. Only its hash is kept
    Create {
        /// Who it is for; the journal records this name
        name: String,
        /// An agent submits plans and sees its own runs; an approver sees all runs and decides; an auditor only sees them
        #[arg(long, value_parser = PossibleValuesParser::new(["agent", "approver", "auditor"]).try_map(|role| role.parse::<Role>()))]
        role: Role,
    },
    /// End a token at once, in running servers too
    Revoke {
        /// Its name
        name: String,
    },
    /// List the names and roles of the tokens
    List,
}

impl TokenArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let tokens = Tokens::open(self.gate.enter()?.store()?)?;
        let (text, value) = match self.action {
            Action::Create { name, role } => {
                let token = tokens.create(&name, role)?;
                (format!("{token}\n"), json!({"version": 1, "name": name, "role": role, "token": token}))
            }
            Action::Revoke { name } => {
                tokens.revoke(&name)?;
                (format!("Revoked the token of {name}.\n"), json!({"version": 1, "revoked": name}))
            }
            Action::List => {
                let holders = tokens.list()?;
                let lines =
                    holders.iter().map(|holder| format!("{:<9} {}\n", holder.role.as_str(), holder.name));
                (lines.collect(), json!({"version": 1, "tokens": holders}))
            }
        };
        output::print(&if self.format == OutputFormat::Json { to_line(&value) + "\n" } else { text })?;
        Ok(Exit::Done)
    }
}
