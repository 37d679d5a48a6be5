//! Forwards requests other than tool calls to the servers: resources, prompts, completions and logging.

use plangate::interface::Relay;
use plangate_check::numbers;
use serde_json::{Value, json};

use super::message::{METHOD_NOT_FOUND, error, result};
use super::{Proxy, blocking, lock};
use crate::problem::{Problem, Result};

/// The only methods that are forwarded. An unknown method could have side effects.
pub(super) const METHODS: [&str; 9] = [
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "resources/subscribe",
    "resources/unsubscribe",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "logging/setLevel",
];
/// The most pages to fetch from one server, in case its list never ends.
const MOST_PAGES: usize = 1000;

impl Proxy {
    /// Forwards a request, and returns a JSON object with a `result` or an `error`.
    pub(super) async fn pass_on(&self, method: &str, mut parameters: Value, relay: &Relay) -> Result<String> {
        let capability =
            method.split('/').next().map(|name| if name == "completion" { "completions" } else { name });
        let servers = self.servers().await?;
        let is_able = |about: &Value| {
            servers.len() == 1 || about["capabilities"].get(capability.unwrap_or_default()).is_some()
        };
        let mut able: Vec<_> =
            servers.iter().filter(|(_, about)| is_able(about)).map(|(name, _)| *name).collect();
        if !relay.meta.is_empty() {
            parameters["_meta"] = relay.meta.clone().into();
        }
        if able.len() > 1 && method.ends_with("/list") {
            return self.masked(result(self.list(method, &able, relay).await?));
        }
        let asked = ["/uri", "/name", "/ref/uri", "/ref/name"]
            .into_iter()
            .find(|at| parameters.pointer(at).is_some());
        let subject = asked.and_then(|at| parameters.pointer(at)?.as_str()).unwrap_or_default().to_owned();
        if let Some((at, (server, own))) = asked.zip(lock(&self.owners).get(&subject)) {
            able.retain(|name| name == server);
            parameters.pointer_mut(at).into_iter().for_each(|name| *name = own.as_str().into());
        }
        let mut answer = match self.missing() {
            Some(missing) if able.is_empty() => return Err(Problem::internal(missing)),
            _ => error(METHOD_NOT_FOUND, "Method not found"),
        };
        // A URI built from a template has no known owner, so try each server until one succeeds.
        for server in able {
            answer = self.forward(server, method, parameters.clone(), relay).await?;
            if answer.starts_with(r#"{"result""#) && method != "logging/setLevel" {
                break;
            }
        }
        match method {
            "resources/read" | "prompts/get" => Ok(blocking(|| self.session.read(&subject, answer))?),
            _ => self.masked(answer),
        }
    }

    /// Merges every page of every server's list. Prompts that share a name are prefixed with their server's name.
    async fn list(&self, method: &str, servers: &[&str], relay: &Relay) -> Result<Value> {
        let (key, id) = match method {
            "prompts/list" => ("prompts", "name"),
            "resources/list" => ("resources", "uri"),
            _ => ("resourceTemplates", "uriTemplate"),
        };
        let mut all: Vec<(&str, Value)> = Vec::new();
        for server in servers {
            let mut parameters = json!({});
            for _ in 0..MOST_PAGES {
                let mut page =
                    numbers::parse(&self.forward(server, method, parameters, relay).await?)?["result"].take();
                all.extend(page[key].as_array_mut().into_iter().flatten().map(|item| (*server, item.take())));
                let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else {
                    break;
                };
                parameters = json!({"cursor": cursor});
            }
        }
        let mut counts = std::collections::HashMap::<Value, usize>::new();
        all.iter().for_each(|(_, item)| *counts.entry(item[id].clone()).or_default() += 1);
        let mut owners = lock(&self.owners);
        for (server, item) in all.iter_mut().filter(|(_, item)| item[id].is_string()) {
            let own = item[id].as_str().unwrap_or_default().to_owned();
            let name = if key == "prompts" && counts[&item[id]] > 1 {
                format!("{server}_{own}")
            } else {
                own.clone()
            };
            item[id] = name.as_str().into();
            owners.insert(name, ((*server).to_owned(), own));
        }
        Ok(json!({key: Vec::from_iter(all.into_iter().map(|(_, item)| item))}))
    }

    async fn forward(&self, server: &str, method: &str, parameters: Value, relay: &Relay) -> Result<String> {
        let answer = self.gate.toolbox()?.forward(server, method, parameters, relay).await;
        answer.map_err(|error| Problem::internal(self.gate.secrets().conceal_text(error.to_string())))
    }

    fn masked(&self, answer: String) -> Result<String> {
        let mut answer = numbers::parse(&answer)?;
        blocking(|| self.session.mask(&mut answer))?;
        Ok(numbers::to_json(&answer))
    }
}
