//! Access tokens and their roles. The store holds only the hashes of tokens.

use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use plangate::Store;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::problem::{Problem, Result};

/// Revoking a token clears its hash but keeps its row, so the server still picks up runs recorded under its name.
const TABLE: &str = "CREATE TABLE IF NOT EXISTS tokens (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    hash BLOB UNIQUE
) STRICT";
const PREFIX: &str = "plangate_";
const LONGEST_NAME: usize = 64;

/// What a token may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Checks and submits plans, and sees and cancels its own runs.
    Agent,
    /// Also sees every run, and approves or rejects runs that others submitted.
    Approver,
    /// Sees everything that an approver sees, but cannot change anything.
    Auditor,
}

/// The holder of a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Caller {
    /// The name that the journal records.
    pub name: String,
    /// What they may do.
    pub role: Role,
}

/// The tokens of one store. Nothing is cached, so a revocation by any process takes effect immediately.
pub struct Tokens(Mutex<Connection>);

impl Tokens {
    /// Opens the store's token table, creating the store and the table if needed.
    pub fn open(store: &Store) -> Result<Self> {
        let connection = store.connection()?;
        connection.execute_batch(TABLE)?;
        Ok(Self(Mutex::new(connection)))
    }

    /// Creates a token and returns its secret text. The name of a revoked token can be reused, and keeps its runs.
    pub fn create(&self, name: &str, role: Role) -> Result<String> {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "._@-".contains(letter));
        if !is_plain || !(1..=LONGEST_NAME).contains(&name.len()) {
            let rule =
                format!("a token's name is 1 to {LONGEST_NAME} letters, digits, `.`, `_`, `@` and `-`");
            return Err(Problem::bad_request(rule));
        }
        let token = format!("{PREFIX}{}", random_text()?);
        let insert = "INSERT INTO tokens VALUES (?1, ?2, ?3) \
                      ON CONFLICT (name) DO UPDATE SET role = ?2, hash = ?3 WHERE hash IS NULL";
        match self.connection().execute(insert, params![name, role.as_str(), hash(&token)])? {
            0 => Err(Problem::bad_request(format!(
                "`{name}` has a token: revoke it first, or take another name"
            ))),
            _ => Ok(token),
        }
    }

    /// Revokes the token with this name.
    pub fn revoke(&self, name: &str) -> Result<()> {
        match self
            .connection()
            .execute("UPDATE tokens SET hash = NULL WHERE name = ? AND hash NOT NULL", [name])?
        {
            0 => Err(Problem::not_found(format!("`{name}` has no token"))),
            _ => Ok(()),
        }
    }

    /// Lists the holders of unrevoked tokens, sorted by name.
    pub fn list(&self) -> Result<Vec<Caller>> {
        let connection = self.connection();
        let mut query =
            connection.prepare("SELECT name, role FROM tokens WHERE hash NOT NULL ORDER BY name")?;
        Ok(query.query_map([], caller)?.collect::<Result<_, _>>()?)
    }

    pub(crate) fn holder(&self, token: &str) -> Result<Option<Caller>> {
        let connection = self.connection();
        let mut query = connection.prepare_cached("SELECT name, role FROM tokens WHERE hash = ?")?;
        Ok(query.query_row([hash(token)], caller).optional()?)
    }

    pub(crate) fn ever_named(&self, name: &str) -> Result<bool> {
        Ok(self.connection().prepare_cached("SELECT 1 FROM tokens WHERE name = ?")?.exists([name])?)
    }

    pub(crate) fn ever_had_approver(&self) -> Result<bool> {
        Ok(self.connection().prepare("SELECT 1 FROM tokens WHERE role = 'approver'")?.exists([])?)
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Role {
    /// Returns the role's name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Approver => "approver",
            Self::Auditor => "auditor",
        }
    }
}

impl FromStr for Role {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let named =
            [Self::Agent, Self::Approver, Self::Auditor].into_iter().find(|role| role.as_str() == name);
        named.ok_or("a role is `agent`, `approver` or `auditor`")
    }
}

fn caller(row: &Row<'_>) -> rusqlite::Result<Caller> {
    Ok(Caller { name: row.get(0)?, role: row.get_ref(1)?.as_str()?.parse().unwrap_or(Role::Agent) })
}

/// Hashes a token. Tokens are 256 random bits, so a fast unsalted hash is enough.
fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

/// Returns 256 random bits as hex.
pub(crate) fn random_text() -> Result<String> {
    let mut random = [0_u8; 32];
    getrandom::fill(&mut random).map_err(Problem::internal)?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}
