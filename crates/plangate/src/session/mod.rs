//! One agent's calls, made one at a time and judged with memory. Each call is a run of one step.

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

/// Starts the name of a session that was given none.
const UNNAMED: &str = "unnamed-";
const LONGEST_NAME: usize = 200;

/// A named sequence of one agent's calls. Clones share it, and so may processes that give the same name.
///
/// Its methods block, on the store alone unless they say otherwise.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

/// Who joins which session.
#[derive(Clone, Debug, Default)]
pub struct Joining {
    /// The session. With none, it is a new one.
    pub name: Option<String>,
    /// Who asks for the calls. The same call of the same agent is one, in whichever session it is sent again.
    /// By default it is `session:` and the session's name, or `unnamed` for every session that has none.
    pub agent: Option<String>,
    /// The caller's context, for `max_transaction_amount`, for Rego and for the policy's undo calls.
    pub context: Context,
    /// Records each verdict, and stops nothing.
    pub observe: bool,
}

struct Shared {
    gate: Mutex<Gate>,
    store: Store,
    name: String,
    agent: String,
    context: Context,
    observes: bool,
    /// Read from the store when it is first needed.
    recall: Mutex<Option<Recall>>,
    backlog: Backlog,
    /// Held from the first call that waits, so that others can tell that an unnamed session is still there.
    presence: OnceLock<Option<RunLock>>,
}

impl Gate {
    /// The session of this name, as an agent of the same name. It needs a store.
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
    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its gate, with the tools that were declared since.
    pub fn gate(&self) -> Gate {
        lock(&self.0.gate).clone()
    }

    /// Adds function tools, whose calls the caller makes.
    pub fn declare(&self, tools: impl IntoIterator<Item = Tool>) -> Result<()> {
        let mut gate = lock(&self.0.gate);
        let extended = gate.declaring(tools);
        extended.live()?;
        *gate = extended;
        Ok(())
    }

    /// Judges a call and, if it may be made, makes it. One that is held waits up to `wait` for a person.
    ///
    /// The answer counts as delivered once this returns.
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

    /// Starts the MCP server that has this tool, if one does, and waits for it. [`Self::ask`] starts none.
    #[doc(hidden)]
    pub fn connect_for(&self, tool: &str) -> Result<()> {
        let call = PlannedCall { tool: tool.to_owned(), ..PlannedCall::default() };
        self.gate().live_for(&Plan::of_call(call)).map(drop)
    }

    /// Opens the store and reads the session's memory now, so that the first call need not wait for that.
    pub fn open(&self) -> Result<()> {
        self.with_recall(|_| Ok(()))
    }

    /// All that is on record of it.
    pub fn log(&self) -> Result<SessionLog> {
        self.flush()?;
        match self.gate().session_log(self.name()) {
            Err(Error::NoSuchSession(session)) => Ok(SessionLog { version: 1, session, calls: Vec::new() }),
            found => found,
        }
    }

    /// Stores the reads that are not on record yet. Dropping the last clone does so too.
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
