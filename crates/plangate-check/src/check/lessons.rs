//! Derives a session's `Lesson`s from an inspected call.

use std::sync::Arc;

use serde_json::json;

use crate::facts::CallFacts;
use crate::facts::resolve::{Filler, Quoted};
use crate::facts::tool::ToolFacts;
use crate::memory::TracedCall;
use crate::{
    CallId, Checker, EarlierCall, InputError, Inspection, Known, Lesson, Memory, Past, Plan, PlannedCall,
    Reading, SessionMemory,
};

/// Prefixed to a resource's URI to form a tool name, so that the URI's words are classified like a tool name's.
const READ: &str = "read ";

impl Checker {
    /// Inspects a resource read as if it were a call, so that a session can learn from it. The policy's `tools` can
    /// name its URI.
    pub fn inspect_resource(self: &Arc<Self>, uri: &str) -> Result<Inspection, InputError> {
        let parameters = if uri.starts_with("file:") { json!({"uri": uri}) } else { json!({}) };
        self.inspect(Plan::of_call(PlannedCall { tool: format!("{READ}{uri}"), parameters }), None)
    }
}

impl Inspection {
    /// Returns the lesson for `session` when this call is sent as `run`. With `is_approved`, the call's destinations
    /// are recorded as approved.
    pub fn lesson_of_sending(&self, session: &SessionMemory, run: &str, is_approved: bool) -> Lesson {
        self.with_call(session, run, |call, source| session.lesson_of_sending(call, source, is_approved))
    }

    /// Returns the lesson for `session` when its agent reads this call's answer, and the credentials in that answer.
    pub fn lesson_of_reading(
        &self,
        session: &SessionMemory,
        run: &str,
        reading: Reading<'_>,
        known: &dyn Known,
    ) -> (Lesson, Vec<String>) {
        self.with_call(session, run, |call, source| session.lesson_of_reading(call, source, reading, known))
    }

    fn with_call<T>(
        &self,
        session: &SessionMemory,
        run: &str,
        work: impl FnOnce(&TracedCall<'_>, EarlierCall) -> T,
    ) -> T {
        let (facts, id, written) = (self.facts(), CallId { step: 0, undo: false }, &self.plan.steps[0].call);
        let uri = written.tool.strip_prefix(READ);
        let tool = ToolFacts::of(facts.checker, &written.tool, uri);
        let resolved = facts.resolver(Filler::Mark).resolve(id, &written.parameters, &mut Quoted::default());
        let call = CallFacts::of(facts, id, &tool, (&written.parameters, &resolved))
            .expect("its check got these facts");
        let source = EarlierCall {
            run: run.to_owned(),
            tool: uri.unwrap_or(&written.tool).to_owned(),
            server: call.server().to_owned(),
            file: None,
        };
        work(&Memory::default().trace(call, Past { session: Some(session), spending: None }), source)
    }
}
