//! `fs.read`, `fs.list`, `fs.write`, `fs.move` and `fs.delete`.

mod bounds;
mod disk;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
mod read;
mod saved;
mod tree;
mod undo;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::request::required_text;
use crate::text::text_of;
use crate::{Failure, Outcome, Request};
use bounds::{Bounds, Place};
use disk::Fault;

pub use saved::Saved;
pub use tree::MAX_SAVED_BYTES;

#[derive(Clone, Copy)]
pub(crate) enum Tool {
    Read,
    List,
    Write,
    Move,
    Delete,
}

/// The file tools of one working directory.
pub(crate) struct Files {
    bounds: Bounds,
}

/// A call whose paths are within bounds, and that can be made as the disk now stands.
enum Operation {
    Read(Place),
    List(Place),
    Write(Place, String),
    Move { from: Place, to: Place },
    Delete(Place),
}

impl Files {
    pub(crate) fn new(cwd: &Path, allowed: &[PathBuf], protected: &[PathBuf]) -> Self {
        Self { bounds: Bounds::new(cwd, allowed, protected) }
    }

    pub(crate) async fn call(self: Arc<Self>, tool: Tool, request: Request<'_>) -> Outcome {
        let (parameters, key) = (request.parameters.clone(), request.idempotency_key.to_owned());
        let work = tokio::task::spawn_blocking(move || self.call_blocking(tool, &parameters, &key));
        match tokio::time::timeout(request.timeout, work).await {
            Ok(Ok(outcome)) => outcome.unwrap_or_else(Outcome::Failed),
            Ok(Err(error)) => Outcome::unknown(format!("the call was interrupted: {error}")),
            Err(_) => Outcome::unknown(format!("the call timed out after {:?}", request.timeout)),
        }
    }

    fn call_blocking(&self, tool: Tool, parameters: &Value, key: &str) -> Result<Outcome, Failure> {
        let arguments = Arguments::read(tool, parameters)?;
        let operation = self.prepare(tool, &arguments).map_err(Fault::from);
        let result = operation.and_then(|operation| perform(operation, &arguments, key));
        Ok(conclude(result, &format!("cannot {} `{}`", tool.verb(), arguments.path)))
    }

    pub(crate) fn save(&self, tool: Tool, parameters: &Value) -> Result<Option<Saved>, Failure> {
        if matches!(tool, Tool::Read | Tool::List) {
            return Ok(None);
        }
        let arguments = Arguments::read(tool, parameters)?;
        self.prepare(tool, &arguments)
            .and_then(|operation| undo::save(&self.bounds, &operation))
            .map_err(|error| Failure::unsent(format!("cannot {} `{}`: {error}", tool.verb(), arguments.path)))
    }

    pub(crate) fn restore(&self, saved: &Saved) -> Outcome {
        let path = saved.path().display().to_string();
        let result = undo::restore(&self.bounds, saved).map(|()| json!({"path": path}));
        conclude(result, &format!("cannot restore `{path}`"))
    }

    fn prepare(&self, tool: Tool, arguments: &Arguments) -> io::Result<Operation> {
        let Arguments { path, to, content } = *arguments;
        Ok(match tool {
            Tool::Read => Operation::Read(self.bounds.target(path)?),
            Tool::List => Operation::List(self.bounds.target(path)?),
            Tool::Write => {
                let place = self.bounds.target(path)?;
                if place.metadata()?.is_some_and(|found| !found.is_file()) {
                    return Err(io::Error::other("it is not a file"));
                }
                Operation::Write(place, text_of(content).into_owned())
            }
            Tool::Move => {
                let from = existing(self.bounds.entry(path)?)?;
                let to = self
                    .destination(&from, to)
                    .map_err(|error| io::Error::other(format!("the destination is `{to}`, and {error}")))?;
                Operation::Move { from, to }
            }
            Tool::Delete => Operation::Delete(existing(self.bounds.entry(path)?)?),
        })
    }

    fn destination(&self, from: &Place, to: &str) -> io::Result<Place> {
        let to = self.bounds.entry(to)?;
        if to.real.starts_with(&from.real) {
            return Err(io::Error::other("that is the source or inside it"));
        }
        match from.metadata()?.zip(to.metadata()?) {
            Some((_, found)) if found.is_dir() => {
                Err(io::Error::other("that is a folder: give the whole new path"))
            }
            // Renaming a hard link onto its twin would succeed and do nothing.
            Some((source, found)) if os::is_same_file(&source, &found) => {
                Err(io::Error::other("that is the same file"))
            }
            _ => Ok(to),
        }
    }
}

impl Tool {
    fn verb(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::List => "list",
            Self::Write => "write",
            Self::Move => "move",
            Self::Delete => "delete",
        }
    }
}

/// The parameters of a call. Those that its tool does not take are empty.
#[derive(Clone, Copy)]
struct Arguments<'a> {
    path: &'a str,
    to: &'a str,
    content: &'a Value,
}

impl<'a> Arguments<'a> {
    fn read(tool: Tool, parameters: &'a Value) -> Result<Self, Failure> {
        let mut arguments = Self { path: required_text(parameters, "path")?, to: "", content: &Value::Null };
        match tool {
            Tool::Move => arguments.to = required_text(parameters, "to")?,
            Tool::Write => {
                let content = parameters.get("content");
                arguments.content =
                    content.ok_or_else(|| Failure::unsent("the parameter `content` is missing"))?;
            }
            Tool::Read | Tool::List | Tool::Delete => {}
        }
        Ok(arguments)
    }
}

fn existing(place: Place) -> io::Result<Place> {
    place.metadata()?.map(|_| place).ok_or_else(|| io::Error::other("it does not exist"))
}

fn perform(operation: Operation, arguments: &Arguments, key: &str) -> Result<Value, Fault> {
    let path = arguments.path;
    match operation {
        Operation::Read(place) => Ok(read::file(&place)?),
        Operation::List(place) => Ok(read::folder(&place)?),
        Operation::Write(place, content) => {
            disk::write(&place, content.as_bytes(), key)?;
            Ok(json!({"path": path, "bytes": content.len()}))
        }
        Operation::Move { from, to } => {
            disk::rename(&from, &to).map(|()| json!({"path": path, "to": arguments.to}))
        }
        Operation::Delete(place) => disk::remove(&place, key).map(|()| json!({"path": path})),
    }
}

fn conclude(result: Result<Value, Fault>, context: &str) -> Outcome {
    match result {
        Ok(value) => Outcome::Done(value),
        Err(Fault::Untouched(error)) => Failure::reported(format!("{context}: {error}")).into(),
        Err(Fault::Halfway(error)) => Outcome::unknown(format!("{context} for certain: {error}")),
    }
}
