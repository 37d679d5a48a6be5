//! Simulates a file tool's call on a `View`, without changing the disk.

use std::io;
use std::path::Path;

use plangate_changes::{Node, NodeKind, PathChange, View};
use plangate_check::FileCall;
use serde_json::{Value, json};

use super::change::FileOperation;
use super::{FileTools, cannot, file_call, read, receipt};
use crate::MAX_RESULT_BYTES;

impl FileTools {
    /// Applies the call to `view`, and returns its result and changes, or why they cannot be predicted.
    pub(crate) fn foresee(
        &self,
        tool: &str,
        parameters: &Value,
        view: &mut View<'_>,
    ) -> Result<(Value, Vec<PathChange>), String> {
        let call = file_call(tool, parameters).ok_or("it is no call of a file tool")?;
        self.try_out(call, view).map_err(|error| format!("{}: {error}", cannot(call)))
    }

    fn try_out(&self, call: FileCall<'_>, view: &mut View<'_>) -> io::Result<(Value, Vec<PathChange>)> {
        let mut named = [call.path()].into_iter().chain(if let FileCall::Move { to, .. } = call {
            Some(to)
        } else {
            None
        });
        if named.any(|path| view.redirects(&self.bounds.as_written(path))) {
            return Err(io::Error::other("an earlier step changes a link on its way"));
        }
        let Some(change) = self.change(call)? else {
            let path = self.bounds.target(call.path())?.real;
            return Ok((
                if matches!(call, FileCall::List { .. }) {
                    list(view, &path)
                } else {
                    contents(view, &path)
                }?,
                Vec::new(),
            ));
        };
        let (place, found) = (change.place(), view.node(&change.place().real)?);
        let is_folder = |node: Option<Node>| node.is_some_and(|node| node.is_folder());
        let changes = match &change {
            FileOperation::Write(..)
                if place.is_named_as_folder || found.is_some_and(|found| found.kind != NodeKind::File) =>
            {
                Err(io::Error::other("it is not a file that can be saved"))
            }
            FileOperation::Write(_, content) => view.write(&place.real, content.clone().into_bytes()),
            FileOperation::Delete(_) => view.remove(&place.real),
            FileOperation::Move { from, .. }
                if place.real.starts_with(&from.real)
                    || is_folder(found)
                    || place.is_named_as_folder && !is_folder(view.node(&from.real)?) =>
            {
                Err(io::Error::other("the destination is a folder, or lies in the source"))
            }
            FileOperation::Move { from, .. } => view.rename(&from.real, &place.real),
        };
        Ok((receipt(call), changes?))
    }
}

fn contents(view: &View<'_>, path: &Path) -> io::Result<Value> {
    let is_readable = |node: &Node| node.kind == NodeKind::File && node.size <= MAX_RESULT_BYTES as u64;
    let node = view
        .node(path)?
        .filter(is_readable)
        .ok_or_else(|| io::Error::other("it is no file that can be read"))?;
    read::result_of(view.read(path, &node)?)
}

fn list(view: &View<'_>, folder: &Path) -> io::Result<Value> {
    view.node(folder)?.filter(Node::is_folder).ok_or_else(|| io::Error::other("it is no folder"))?;
    let entry = |name: std::ffi::OsString| {
        let (kind, size) = match view.node(&folder.join(&name))?.map(|node| (node.kind, node.size)) {
            Some((NodeKind::Folder, _)) => ("directory", 0),
            Some((NodeKind::Link, _)) => ("symlink", 0),
            Some((NodeKind::Unkept(_), 0)) | None => ("other", 0),
            Some((_, size)) => ("file", size),
        };
        Ok(
            json!({"name": name.to_str().ok_or_else(|| io::Error::other("a name in it is not UTF-8"))?, "kind": kind, "size": size}),
        )
    };
    Ok(json!({"entries": view.names(folder)?.into_iter().map(entry).collect::<io::Result<Value>>()?}))
}
