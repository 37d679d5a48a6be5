//! Fetches a server's list of tools. A bad entry or faulty paging does not lose the other tools.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::connection::Connection;
use super::trouble::{METHOD_NOT_FOUND, Trouble};

/// A list that exceeds one of these three limits is assumed to be endless, and is truncated.
const MAX_PAGES: usize = 1000;
const MAX_PAGES_WITHOUT_NEWS: usize = 20;
const MAX_BYTES: usize = 64 << 20;

/// The parts of a tool's definition that a plan is checked against, and that an approval covers.
const CHECKED_FIELDS: [&str; 3] = ["inputSchema", "outputSchema", "annotations"];

/// The annotations that MCP defines. A server's own must not reach an approval's digest.
const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

#[derive(Default, PartialEq)]
pub(crate) struct ToolList {
    /// The parts of each definition that plangate reads.
    pub by_name: BTreeMap<String, Value>,
    /// Each tool's index in the server's list and its full definition, for a proxy to pass on.
    pub as_listed: BTreeMap<String, (usize, Value)>,
}

#[derive(Deserialize)]
struct Page<'a> {
    #[serde(borrow)]
    tools: Option<Vec<&'a RawValue>>,
    #[serde(rename = "nextCursor")]
    next_cursor: Option<Value>,
}

pub(super) async fn list(connection: &Connection) -> Result<ToolList, Trouble> {
    let (ToolList { by_name: mut tools, mut as_listed }, mut ambiguous) =
        (ToolList::default(), BTreeSet::new());
    let (mut cursors, mut bytes, mut pages_without_news) = (Vec::<Value>::new(), 0, 0);
    while cursors.len() < MAX_PAGES && bytes < MAX_BYTES && pages_without_news < MAX_PAGES_WITHOUT_NEWS {
        let parameters = cursors.last().map_or_else(|| json!({}), |cursor| json!({"cursor": cursor}));
        let text = match connection.request("tools/list", parameters).await {
            // An empty cursor may be valid, but many servers use it to mean that there are no more pages.
            Err(trouble) if trouble.is_refusal() && cursors.last().is_some_and(|cursor| cursor == "") => {
                break;
            }
            Err(trouble) if trouble.error().is_some_and(|error| error.code == METHOD_NOT_FOUND) => break,
            answer => answer?,
        };
        let page: Page = serde_json::from_str(&text).map_err(|error| Trouble::unreadable(&error))?;
        let known = tools.len();
        for (name, definition, whole) in page.tools.into_iter().flatten().filter_map(read_tool) {
            as_listed.entry(name.clone()).or_insert((tools.len(), whole));
            if !is_same(tools.entry(name.clone()).or_insert_with(|| definition.clone()), &definition) {
                ambiguous.insert(name);
            }
        }
        bytes += text.len();
        pages_without_news = if tools.len() > known { 0 } else { pages_without_news + 1 };
        match page.next_cursor {
            Some(cursor) if !cursors.contains(&cursor) => cursors.push(cursor),
            _ => break,
        }
    }
    // Drop a tool with conflicting definitions, since a call could reach either.
    tools.retain(|name, _| !ambiguous.contains(name));
    Ok(ToolList { by_name: tools, as_listed })
}

/// Whether a plan that was checked against one definition holds for the other.
pub(super) fn is_same(one: &Value, other: &Value) -> bool {
    CHECKED_FIELDS.iter().all(|field| one[field] == other[field])
}

fn read_tool(entry: &RawValue) -> Option<(String, Value, Value)> {
    let mut definition: Map<String, Value> = serde_json::from_str(entry.get()).ok()?;
    let name = definition.get("name")?.as_str().filter(|name| !name.is_empty())?.to_owned();
    let whole = definition.clone().into();
    definition.retain(|key, value| match (key.as_str(), value) {
        (_, Value::Null) => false,
        ("annotations", Value::Object(annotations)) => {
            annotations.retain(|key, value| {
                HINTS.contains(&key.as_str()) && value.is_boolean() || key == "title" && value.is_string()
            });
            true
        }
        (key, _) => ["name", "description", "inputSchema", "outputSchema"].contains(&key),
    });
    Some((name, definition.into(), whole))
}
