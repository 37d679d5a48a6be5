//! An index of the rules that a set of files defines, by their paths under `data`.

use std::collections::{BTreeMap, BTreeSet};

use regorus::Value;
use regorus::unstable::{self as ast, Expr, Rule, RuleHead, Span};

use crate::{Error, Module, parse::parse};

/// The names that lead from `data` to a package or a rule.
pub(crate) type Path = Vec<String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RuleKind {
    Single,
    Set,
    Object,
    Function { arity: usize },
}

/// One definition of a rule; a rule may have many.
pub(crate) struct Definition {
    pub(crate) rule: ast::Ref<Rule>,
    /// The package's path, followed by the names in the rule's head up to its first computed key.
    pub(crate) path: Path,
    pub(crate) shape: RuleKind,
}

pub(crate) struct File {
    pub(crate) package: Path,
    /// Maps each imported name to its full path, which starts with `data` or `input`.
    pub(crate) imports: BTreeMap<String, Path>,
    pub(crate) definitions: Vec<Definition>,
}

pub(crate) struct RuleIndex {
    pub(crate) files: Vec<File>,
    shapes: BTreeMap<Path, RuleKind>,
    /// For each package, the first name in the head of each of its rules.
    roots: BTreeMap<Path, BTreeSet<String>>,
}

impl RuleIndex {
    pub(crate) fn read(modules: &[Module]) -> Result<Self, Error> {
        let mut catalog = Self { files: Vec::new(), shapes: BTreeMap::new(), roots: BTreeMap::new() };
        let mut defaults = BTreeSet::new();
        for module in modules {
            let file = File::new(&parse(module)?);
            for definition in &file.definitions {
                if definition.is_default() && !defaults.insert(definition.path.clone()) {
                    return Err(definition.error("has more than one default"));
                }
                if *catalog.shapes.entry(definition.path.clone()).or_insert(definition.shape)
                    != definition.shape
                {
                    return Err(definition.error("conflicts with another definition of a different kind"));
                }
                let root = definition.path.get(file.package.len()).cloned();
                catalog.roots.entry(file.package.clone()).or_default().extend(root);
            }
            catalog.files.push(file);
        }
        Ok(catalog)
    }

    pub(crate) fn has_rule(&self, package: &[String], name: &str) -> bool {
        self.roots.get(package).is_some_and(|names| names.contains(name))
    }

    pub(crate) fn arity(&self, function: &[String]) -> Option<usize> {
        match self.shapes.get(function) {
            Some(RuleKind::Function { arity }) => Some(*arity),
            _ => None,
        }
    }
}

impl File {
    fn new(module: &ast::Module) -> Self {
        let package = leading_names(&module.package.refr).0;
        let imports = module.imports.iter().filter_map(|import| {
            let path = leading_names(&import.refr).0;
            let name = import.r#as.as_ref().map(Span::text).or(path.last().map(String::as_str))?.to_owned();
            matches!(path.first()?.as_str(), "data" | "input").then_some((name, path))
        });
        let definitions = module.policy.iter().map(|rule| Definition::new(&package, rule)).collect();
        Self { imports: imports.collect(), definitions, package }
    }
}

impl Definition {
    fn new(package: &[String], rule: &ast::Ref<Rule>) -> Self {
        let (head, shape) = match rule.as_ref() {
            Rule::Default { refr, args, .. } | Rule::Spec { head: RuleHead::Func { refr, args, .. }, .. } => {
                (
                    refr,
                    if args.is_empty() { RuleKind::Single } else { RuleKind::Function { arity: args.len() } },
                )
            }
            Rule::Spec { head: RuleHead::Compr { refr, .. }, .. } => (refr, RuleKind::Single),
            Rule::Spec { head: RuleHead::Set { refr, .. }, .. } => (refr, RuleKind::Set),
        };
        let (names, whole) = leading_names(head);
        let path = [package, &names].concat();
        Self { rule: rule.clone(), path, shape: if whole { shape } else { RuleKind::Object } }
    }

    pub(crate) fn is_default(&self) -> bool {
        matches!(self.rule.as_ref(), Rule::Default { .. })
    }

    pub(crate) fn error(&self, fault: &str) -> Error {
        Error::at(self.rule.span(), format!("rule `{}` {fault}", self.path.join(".")))
    }
}

/// One key of a reference: a literal name, as in `.b` or `["b"]`, or any other expression in brackets.
#[derive(Clone, Copy)]
pub(crate) enum RefKey<'a> {
    Name(&'a str),
    Computed(&'a Expr),
}

impl RefKey<'_> {
    pub(crate) fn name(&self) -> Option<String> {
        if let Self::Name(name) = self { Some((*name).to_owned()) } else { None }
    }
}

/// Splits `a.b[c]` into `a` and its keys.
pub(crate) fn split_reference(mut expr: &Expr) -> (&Expr, Vec<RefKey<'_>>) {
    let mut keys = Vec::new();
    while let Expr::RefDot { refr, .. } | Expr::RefBrack { refr, .. } = expr {
        keys.extend(match expr {
            Expr::RefDot { field, .. } => Some(RefKey::Name(field.0.text())),
            Expr::RefBrack { index, .. } => Some(match index.as_ref() {
                Expr::String { value: Value::String(name), .. }
                | Expr::RawString { value: Value::String(name), .. } => RefKey::Name(name),
                computed => RefKey::Computed(computed),
            }),
            _ => None,
        });
        expr = refr;
    }
    keys.reverse();
    (expr, keys)
}

/// Returns the names in a reference up to its first computed key, and whether they make up the whole reference.
pub(crate) fn leading_names(expr: &Expr) -> (Path, bool) {
    let (Expr::Var { span, .. }, keys) = split_reference(expr) else { return (Path::new(), false) };
    let path: Path =
        [span.text().to_owned()].into_iter().chain(keys.iter().map_while(RefKey::name)).collect();
    let whole = path.len() > keys.len();
    (path, whole)
}
