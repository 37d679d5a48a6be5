//! Sessions: an agent's calls, each checked against a memory of the earlier ones. Each call is a run of one step.

mod answer;
mod ask;
mod backlog;
mod hosted;
mod memory;
mod record;
mod resends;
mod rollback;
mod ticket;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use plangate_check::PlannedCall;
use serde_json::Value;

pub use answer::{Answer, Reply};
pub use ask::{Hold, Turn};
pub(crate) use hosted::{HostedVerdict, OnWarning};
pub(crate) use memory::learn_recorded;
pub use record::{SessionCall, SessionLog};
pub use rollback::{RolledCall, SessionRollback};
pub use ticket::Ticket;

use self::backlog::Backlog;
use self::memory::Recall;
use crate::digest::{hex, random};
use crate::store::RunLock;
use crate::{Context, Error, Gate, InputError, Plan, Result, Store, Tool};

/// The prefix of the name generated for an unnamed session.
const UNNAMED: &str = "unnamed-";
const LONGEST_NAME: usize = 200;

/// A named sequence of one agent's calls. Clones share the session, and so do processes that use the same name.
///
/// The methods are blocking, but wait only for the store unless documented otherwise.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

/// The options for joining a session.
#[derive(Clone, Debug, Default)]
pub struct Joining {
    /// The session's name. `None` starts a new, unnamed session.
    pub name: Option<String>,
    /// The agent that makes the calls. A call that this agent resends counts as the same call, in any session. Defaults
    /// to `session:` followed by the session's name, or to `unnamed` for all unnamed sessions.
    pub agent: Option<String>,
    /// The caller's context, for `max_transaction_amount`, for Rego and for the policy's undo calls.
    pub context: Context,
    /// Whether to only record each verdict, without refusing or holding any call.
    pub observe: bool,
}

struct Shared {
    gate: Mutex<Gate>,
    store: Store,
    name: String,
    agent: String,
    context: Context,
    observes: bool,
    /// The session's memory, loaded from the store on first use.
    recall: Mutex<Option<Recall>>,
    backlog: Backlog,
    /// A lock taken when a call first has to wait, so that other processes can tell that an unnamed session is alive.
    presence: OnceLock<Option<RunLock>>,
}

impl Gate {
    /// Joins the session `name` as the agent `session:NAME`. Requires a store.
    pub fn session(&self, name: &str) -> Result<Session> {
        self.join(Joining { name: Some(name.to_owned()), ..Joining::default() })
    }

    /// Like [`Self::session`], with options.
    pub fn join(&self, joining: Joining) -> Result<Session> {
        let Joining { name, agent, context, observe } = joining;
        let agent = agent
            .or(name.as_ref().map(|name| format!("session:{name}")))
            .unwrap_or_else(|| "unnamed".to_owned());
        let name = name.map_or_else(|| random::<6>().map(|id| format!("{UNNAMED}{}", hex(&id))), Ok)?;
        if name.trim().is_empty() || name.len() > LONGEST_NAME || name == "last" {
            return Err(InputError::new("a session's name has 1 to 200 bytes, and is not `last`").into());
        }
        let store = self.store()?.clone();
        Ok(Session(Arc::new(Shared {
            gate: Mutex::new(self.clone()),
            backlog: Backlog::new(store.clone()),
            store,
            name,
            agent,
            context,
            observes: observe,
            recall: Mutex::default(),
            presence: OnceLock::new(),
        })))
    }
}

impl Session {
    /// The session's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Returns the session's gate, including any tools declared since joining.
    pub fn gate(&self) -> Gate {
        lock(&self.0.gate).clone()
    }

    /// Adds function tools, which the caller executes itself.
    pub fn declare(&self, tools: impl IntoIterator<Item = Tool>) -> Result<()> {
        let mut gate = lock(&self.0.gate);
        let extended = gate.declaring(tools);
        extended.live()?;
        *gate = extended;
        Ok(())
    }

    /// Checks a call and executes it if allowed. A held call waits up to `wait` for a person's decision.
    ///
    /// The answer counts as delivered once this method returns.
    pub fn call(&self, tool: &str, arguments: Value, wait: Duration) -> Result<Answer> {
        self.connect_for(tool)?;
        let (mut turn, started) = (self.ask(tool, arguments)?, Instant::now());
        let answer = loop {
            turn = match turn {
                Turn::Answer(answer) => break answer,
                Turn::Make(ticket) => {
                    let call = ticket.call().clone();
                    break ticket.finish(self.gate().wait_for(async move { call.perform().await })?)?;
                }
                Turn::Wait(hold) if started.elapsed() >= wait => break hold.give_up(),
                Turn::Wait(hold) => {
                    std::thread::sleep(Hold::POLL);
                    hold.look()?
                }
            };
        };
        answer.set_delivered(true).map(|()| answer)
    }

    /// Starts the MCP server that provides `tool`, if any, and waits for it. [`Self::ask`] never starts a server.
    #[doc(hidden)]
    pub fn connect_for(&self, tool: &str) -> Result<()> {
        let call = PlannedCall { tool: tool.to_owned(), ..PlannedCall::default() };
        self.gate().live_for(&Plan::of_call(call)).map(drop)
    }

    /// Opens the store and loads the session's memory in advance, so that the first call does not wait for them.
    pub fn open(&self) -> Result<()> {
        self.with_recall(|_| Ok(()))
    }

    /// Returns the session's full log.
    pub fn log(&self) -> Result<SessionLog> {
        self.flush()?;
        match self.gate().session_log(self.name()) {
            Err(Error::NoSuchSession(session)) => Ok(SessionLog { version: 1, session, calls: Vec::new() }),
            found => found,
        }
    }

    /// Stores any read calls that are still queued in memory. Dropping the last clone does this too.
    pub fn flush(&self) -> Result<()> {
        self.0.backlog.flush()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.presence.get().into_iter().flatten().for_each(RunLock::hand_over);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
