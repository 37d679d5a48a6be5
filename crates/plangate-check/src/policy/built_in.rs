//! Typed calls to the built-in tools. The checker and the executor share these types.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::{EffectKind, ParameterRole, json, numbers};

/// Many servers take the method from one of these headers, in place of the request's own.
const METHOD_HEADERS: [&str; 3] = ["x-http-method", "x-http-method-override", "x-method-override"];
/// Others take it from this field of the query or the body.
const METHOD_FIELD: &str = "_method";

/// A call to one of plangate's own tools.
#[derive(Clone, Debug, PartialEq)]
pub enum BuiltIn<'a> {
    /// `fs.read`, `fs.list`, `fs.write`, `fs.move` or `fs.delete`.
    File(FileCall<'a>),
    /// `shell.run`.
    Shell(ShellCall<'a>),
    /// `http.request`.
    Http(HttpCall<'a>),
}

/// A call to one of the `fs.*` tools. Paths are as the plan gives them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum FileCall<'a> {
    Read { path: &'a str },
    List { path: &'a str },
    Write { path: &'a str, content: &'a Value },
    Move { path: &'a str, to: &'a str },
    Delete { path: &'a str },
}

/// A call to `shell.run`.
#[derive(Clone, Debug, PartialEq)]
pub enum ShellCall<'a> {
    /// A line for the shell.
    Line(&'a str),
    /// A program and its arguments, with no shell in between.
    Argv(Vec<Cow<'a, str>>),
}

/// A call to `http.request`.
#[derive(Clone, Debug, PartialEq)]
pub struct HttpCall<'a> {
    /// The method in capitals. It is `GET` if the call gives none.
    pub method: String,
    /// The URL, not yet parsed.
    pub url: &'a str,
    /// The headers, with their values as text.
    pub headers: Vec<(&'a str, Cow<'a, str>)>,
    /// The body, if there is one.
    pub body: Option<HttpBody<'a>>,
    states_method: bool,
}

/// What an HTTP request carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HttpBody<'a> {
    /// A value to send as JSON.
    Json(&'a Value),
    /// Text to send as it is.
    Text(&'a str),
}

impl<'a> BuiltIn<'a> {
    /// The names of plangate's own tools.
    pub const NAMES: [&'static str; 7] =
        ["fs.read", "fs.list", "fs.write", "fs.move", "fs.delete", "shell.run", "http.request"];

    /// Returns the role of a built-in tool's parameter. `None` for one that is only passed along, such as a body.
    pub(crate) fn role_of(parameter: &str) -> Option<ParameterRole> {
        match parameter {
            "path" | "to" => Some(ParameterRole::Path),
            "command" => Some(ParameterRole::Shell),
            "url" => Some(ParameterRole::Url),
            "method" => Some(ParameterRole::Plain),
            _ => None,
        }
    }

    /// Parses `parameters` into a typed call, or an error message. Returns `None` if `tool` is not built in.
    pub fn read(tool: &str, parameters: &'a Value) -> Option<Result<Self, String>> {
        let path = || required_text(parameters, "path");
        let file = |call: Result<_, _>| call.map(Self::File);
        Some(match tool {
            "fs.read" => file(path().map(|path| FileCall::Read { path })),
            "fs.list" => file(path().map(|path| FileCall::List { path })),
            "fs.delete" => file(path().map(|path| FileCall::Delete { path })),
            "fs.write" => file(path().and_then(|path| {
                let content = parameters.get("content").ok_or("the parameter `content` is missing")?;
                Ok(FileCall::Write { path, content })
            })),
            "fs.move" => file(
                path().and_then(|path| Ok(FileCall::Move { path, to: required_text(parameters, "to")? })),
            ),
            "shell.run" => ShellCall::read(parameters).map(Self::Shell),
            "http.request" => HttpCall::read(parameters).map(Self::Http),
            _ => return None,
        })
    }
}

impl<'a> FileCall<'a> {
    /// The file or folder that the call works on. For a move, that is its source.
    pub fn path(self) -> &'a str {
        let (Self::Read { path }
        | Self::List { path }
        | Self::Write { path, .. }
        | Self::Move { path, .. }
        | Self::Delete { path }) = self;
        path
    }
}

impl<'a> ShellCall<'a> {
    fn read(parameters: &'a Value) -> Result<Self, String> {
        match &parameters["command"] {
            command @ Value::String(line) if numbers::spelling(command).is_none() => Ok(Self::Line(line)),
            Value::Array(words) => Ok(Self::Argv(words.iter().map(json::as_text).collect())),
            _ => Err("the parameter `command` must be text or a list of words".to_owned()),
        }
    }
}

impl<'a> HttpCall<'a> {
    fn read(parameters: &'a Value) -> Result<Self, String> {
        let url = required_text(parameters, "url")?;
        let headers = match optional(parameters, "headers") {
            None => None,
            Some(headers) => Some(headers.as_object().ok_or("the parameter `headers` must be an object")?),
        };
        let headers = headers
            .into_iter()
            .flat_map(Map::iter)
            .map(|(name, value)| (name.as_str(), json::as_text(value)));
        let body = match (optional(parameters, "json"), optional(parameters, "body")) {
            (Some(_), Some(_)) => return Err("give `json` or `body`, not both".to_owned()),
            (None, Some(body)) => Some(numbers::as_str(body).map_or(HttpBody::Json(body), HttpBody::Text)),
            (json, None) => json.map(HttpBody::Json),
        };
        let states_method = optional(parameters, "method").is_some();
        let method = if states_method { required_text(parameters, "method")? } else { "GET" };
        Ok(Self { method: method.to_ascii_uppercase(), url, headers: headers.collect(), body, states_method })
    }

    /// Returns the strongest effect of the request's method and any method overrides.
    pub fn kind(&self) -> EffectKind {
        // A body with no method was meant as a write, and some servers treat it as one.
        let least =
            if self.body.is_some() && !self.states_method { EffectKind::Write } else { EffectKind::Read };
        self.overrides()
            .iter()
            .map(|method| kind_of_method(method))
            .fold(least, Ord::max)
            .max(kind_of_method(&self.method))
    }

    /// The name of a header that asks the server to use another method.
    pub fn method_header(&self) -> Option<&'a str> {
        self.headers.iter().map(|(name, _)| *name).find(|name| overrides_method(name))
    }

    fn overrides(&self) -> Vec<Cow<'_, str>> {
        let in_headers = self.headers.iter().filter(|(name, _)| overrides_method(name));
        let mut methods: Vec<_> = in_headers.map(|(_, value)| Cow::Borrowed(value.as_ref())).collect();
        methods.extend(methods_in_url(self.url));
        match self.body {
            Some(HttpBody::Json(value)) => methods.extend(value.get(METHOD_FIELD).map(json::as_text)),
            Some(HttpBody::Text(text)) if text.contains("method") => {
                // Other fields stay unparsed, so that no value in them can hide this one.
                let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
                let method = fields.get(METHOD_FIELD).map(|method| method.get());
                methods.extend(
                    method.map(|raw| serde_json::from_str::<String>(raw).map_or(raw.into(), Cow::Owned)),
                );
                methods.extend(methods_in_form(text));
                let part =
                    text.split_once("name=\"_method\"").and_then(|(_, part)| part.split_whitespace().next());
                methods.extend(part.map(Cow::Borrowed));
            }
            _ => {}
        }
        methods
    }
}

/// Returns the effect of an HTTP method. An unrecognized or unresolved method counts as a write.
pub(crate) fn kind_of_method(method: &str) -> EffectKind {
    let is = |name: &str| method.trim().eq_ignore_ascii_case(name);
    if is("GET") || is("HEAD") || is("OPTIONS") {
        EffectKind::Read
    } else if is("DELETE") {
        EffectKind::Destructive
    } else {
        EffectKind::Write
    }
}

/// Whether a header or a field with this name asks the server to use another method.
pub(crate) fn overrides_method(name: &str) -> bool {
    // Servers that pass headers on as CGI variables cannot tell `_` from `-`.
    let spelt = || name.bytes().map(|byte| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() });
    name.eq_ignore_ascii_case(METHOD_FIELD) || METHOD_HEADERS.iter().any(|header| header.bytes().eq(spelt()))
}

/// Returns the method overrides in the query of `url`.
pub(crate) fn methods_in_url(url: &str) -> Vec<Cow<'static, str>> {
    // URL parsers strip tabs and line breaks anywhere in a URL.
    let query =
        url.split_once('?').map(|(_, query)| query.replace(['\t', '\n', '\r'], "")).unwrap_or_default();
    methods_in_form(query.split('#').next().unwrap_or_default())
        .map(|method| method.into_owned().into())
        .collect()
}

fn methods_in_form(form: &str) -> impl Iterator<Item = Cow<'_, str>> {
    url::form_urlencoded::parse(form.as_bytes())
        .filter(|(name, _)| overrides_method(name))
        .map(|(_, value)| value)
}

fn optional<'a>(parameters: &'a Value, name: &str) -> Option<&'a Value> {
    parameters.get(name).filter(|value| !value.is_null())
}

fn required_text<'a>(parameters: &'a Value, name: &str) -> Result<&'a str, String> {
    let text = numbers::as_str(&parameters[name]).filter(|text| !text.is_empty());
    text.ok_or_else(|| format!("the parameter `{name}` must be text, and not empty"))
}
