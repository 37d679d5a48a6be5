//! The tools that a plan may call, with their schemas.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{InputError, Schema, Source, json};

/// Where tool lists keep the schema of the parameters: MCP, Anthropic, OpenAI and Gemini.
const INPUT_SCHEMA_KEYS: &[&str] = &["inputSchema", "input_schema", "parameters", "parametersJsonSchema"];

static BUILT_IN: LazyLock<Catalog> = LazyLock::new(|| {
    Catalog::read(&Source::new("built_in.json", include_str!("built_in.json")))
        .expect("the built-in catalog is valid")
});

/// A set of tools, found by name or alias.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    by_name: IndexMap<String, Arc<Tool>, foldhash::fast::RandomState>,
}

/// What a catalog says about one tool.
#[derive(Clone, Debug)]
pub struct Tool {
    /// The tool's full name.
    pub name: String,
    /// Other names that call the same tool. A policy that names one of them covers them all.
    pub aliases: Vec<String>,
    /// Whether its annotations are trusted even if they claim it is safer than its name suggests.
    pub trusted: bool,
    /// The MCP server or program that provides the tool. `None` for a standalone tool.
    pub server: Option<String>,
    /// What the tool does.
    pub description: Option<String>,
    pub(crate) input: Option<Schema>,
    pub(crate) output: Option<Value>,
    pub(crate) annotations: Value,
}

impl Catalog {
    /// Reads a JSON or YAML tool list.
    pub fn read(source: &Source) -> Result<Self, InputError> {
        Self::from_value(source.parse()?).map_err(|error| source.place(error))
    }

    /// Reads the answer to MCP's `tools/list`, or an OpenAI, Anthropic or Gemini tool list.
    pub fn from_value(value: Value) -> Result<Self, InputError> {
        let mut catalog = Self::default();
        catalog.collect(value)?;
        Ok(catalog)
    }

    /// The tools that plangate itself provides.
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    /// Adds a tool, in place of any other with its name or one of its aliases.
    pub fn insert(&mut self, tool: Tool) {
        let tool = Arc::new(tool);
        for name in tool.names() {
            self.by_name.insert(name.to_owned(), Arc::clone(&tool));
        }
    }

    /// Adds the tools of `other`, replacing any with the same name.
    pub fn extend(&mut self, other: Self) {
        self.by_name.extend(other.by_name);
    }

    /// The tool with this name or alias.
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.by_name.get(name).map(Arc::as_ref)
    }

    /// Every tool, once.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.by_name.iter().filter(|(name, tool)| **name == tool.name).map(|(_, tool)| tool.as_ref())
    }

    fn collect(&mut self, mut value: Value) -> Result<(), InputError> {
        if let Value::Array(items) = value {
            let mut items = items.into_iter().enumerate();
            return items.try_for_each(|(index, item)| self.collect(item).map_err(|error| error.at(index)));
        }
        let holders = ["result", "tools", "function", "functionDeclarations", "function_declarations"];
        if let Some(key) = holders.into_iter().find(|key| value.get(key).is_some()) {
            if value.get("nextCursor").is_some_and(Value::is_string) {
                let error =
                    InputError::new("this is one page of a longer tool list").help("join all its pages");
                return Err(error.at("nextCursor"));
            }
            return self.collect(value[key].take()).map_err(|error| error.at(key));
        }
        // A provider's own tool, such as web search, is never called by a plan.
        if value.get("name").is_none() && value["type"].as_str().is_some_and(|kind| kind != "function") {
            return Ok(());
        }
        let tool = Tool::from_definition(value)?;
        if self.get(&tool.name).is_some_and(|earlier| earlier.definition() != tool.definition()) {
            return Err(InputError::new(format!("the tool `{}` is defined twice", tool.name)).at("name"));
        }
        self.insert(tool);
        Ok(())
    }
}

impl Tool {
    /// A trusted tool from one entry of a tool list.
    pub fn from_definition(definition: Value) -> Result<Self, InputError> {
        let Value::Object(mut entry) = definition else {
            return Err(InputError::new(format!(
                "a tool must be an object, not {}",
                json::kind(&definition)
            )));
        };
        let mut take = |key: &str| entry.swap_remove(key).filter(|value| !value.is_null());
        let Some(Value::String(name)) = take("name") else {
            return Err(
                InputError::new("this tool has no `name`").help("write `{\"tools\": [{\"name\": ...}]}`")
            );
        };
        Ok(Self {
            name,
            aliases: Vec::new(),
            trusted: true,
            server: None,
            description: take("description").map(|text| json::as_text(&text).into_owned()),
            input: INPUT_SCHEMA_KEYS.iter().find_map(|key| take(key)).map(Schema::new),
            output: take("outputSchema").or_else(|| take("output_schema")),
            annotations: take("annotations").unwrap_or_default(),
        })
    }

    /// The tool as MCP's `tools/list` would give it.
    pub fn definition(&self) -> Value {
        let mut definition = json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": self.input.as_ref().map_or(&json!({"type": "object"}), Schema::as_value),
            "outputSchema": self.output,
            "annotations": self.annotations,
        });
        if let Some(entries) = definition.as_object_mut() {
            entries.retain(|_, value| !value.is_null());
        }
        definition
    }

    /// The name, then the aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    pub(crate) fn hint(&self, name: &str) -> Option<bool> {
        self.annotations[name].as_bool()
    }
}
