//! Compiles policies, and queries their `deny`, `violations`, `warn` and `allow` rules about a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use regorus::Value;
use regorus::unstable::{Expr, Rule, RuleAssign, RuleHead};

use crate::catalog::{Definition, Path, RuleIndex, RuleKind};
use crate::lower::data_path;
use crate::program::Program;
use crate::{AnswerKind, Error, Input, Module, PolicyAnswer, answer};

const ROOT_PACKAGES: [&str; 2] = ["planlint", "plangate"];
const QUESTIONS: [&str; 4] = ["deny", "violations", "warn", "allow"];

/// Compiled policies. Cloning is cheap, and several threads can evaluate them concurrently.
#[derive(Clone)]
pub struct Policies(Arc<Compiled>);

struct Compiled {
    program: Program,
    packages: Vec<Package>,
}

/// A package that defines at least one of the rules in `QUESTIONS`.
#[derive(Debug, Default)]
struct Package {
    name: String,
    questions: BTreeSet<&'static str>,
    /// Whether some `allow` rule can be other than `false`. If so, an undefined `allow` refuses the plan.
    must_allow: bool,
}

impl Policies {
    /// Parses and checks the files, which may refer to each other.
    pub fn compile(modules: &[Module]) -> Result<Self, Error> {
        let catalog = RuleIndex::read(modules)?;
        let packages = asked_packages(&catalog);
        let replies = packages.iter().map(|(path, package)| {
            let path = data_path(&catalog, path);
            let replies =
                package.questions.iter().map(|name| format!("\"{name}\": [x | x := {path}.{name}]"));
            format!("{{{}}}", replies.collect::<Vec<_>>().join(", "))
        });
        let replies = format!("replies := [{}]\n", replies.collect::<Vec<_>>().join(", "));
        let program = Program::compile(&catalog, &replies, false)?;
        if packages.is_empty() {
            let message = "these Rego files can never report anything: no package under `planlint` or \
                           `plangate` has a rule named `deny`, `violations`, `warn` or `allow`";
            return Err(Error {
                file: modules.first().map(|module| module.name.clone()),
                ..Error::new(message)
            });
        }
        Ok(Self(Arc::new(Compiled { program, packages: packages.into_values().collect() })))
    }

    /// Whether any policy may read the part of the input at `path`. A `None` key stands for an array's items.
    pub fn may_read<'a>(&self, path: impl IntoIterator<Item = Option<&'a str>>) -> bool {
        path.into_iter().try_fold(&self.0.program.reads, |reads, key| reads.of(key)).is_some()
    }

    /// Evaluates the policies on `input`. Returns each package's answers, then one for each failed built-in call.
    ///
    /// An error means that there is no verdict: rules gave conflicting values, or evaluation exceeded a limit.
    pub fn evaluate(&self, input: &Input<'_>) -> Result<Vec<PolicyAnswer>, Error> {
        let program = &self.0.program;
        let (replies, unchecked) = program.evaluate("replies", program.reads.convert(input, 0)?)?;
        let mut answers = Vec::new();
        for (index, package) in self.0.packages.iter().enumerate() {
            answers.extend(package.answers(&replies[index])?);
        }
        answers.extend(unchecked);
        Ok(answers)
    }
}

impl fmt::Debug for Policies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Policies").field(&self.0.packages).finish()
    }
}

impl Package {
    /// Converts this package's rule values to answers. `replies` maps each rule's name to `[value]`, or to `[]` if the
    /// rule is undefined.
    fn answers(&self, replies: &Value) -> Result<Vec<PolicyAnswer>, Error> {
        if *replies == Value::Undefined || crate::memory::is_vast(replies) {
            return Err(Error::new(format!("the answers of `{}` are past the memory limit", self.name)));
        }
        let reply = |question: &str| &replies[question][0];
        let mut answers =
            answer::read(AnswerKind::Violation, &self.name, &[reply("deny"), reply("violations")]);
        let refused = match reply("allow") {
            Value::Undefined => self.must_allow,
            allow => *allow != Value::Bool(true),
        };
        if refused && answers.is_empty() {
            let message = format!("The policy `{}` does not allow this plan", self.name);
            answers.push(PolicyAnswer::new(AnswerKind::Violation, &self.name, message));
        }
        answers.extend(answer::read(AnswerKind::Warning, &self.name, &[reply("warn")]));
        Ok(answers)
    }
}

fn asked_packages(catalog: &RuleIndex) -> BTreeMap<&Path, Package> {
    let mut packages: BTreeMap<&Path, Package> = BTreeMap::new();
    for file in catalog.files.iter().filter(|file| ROOT_PACKAGES.contains(&file.package[0].as_str())) {
        for definition in
            file.definitions.iter().filter(|rule| !matches!(rule.shape, RuleKind::Function { .. }))
        {
            let name = &definition.path[file.package.len()];
            let Some(question) = QUESTIONS.into_iter().find(|question| question == name) else { continue };
            let package = packages.entry(&file.package).or_default();
            package.name = file.package.join(".");
            package.questions.insert(question);
            package.must_allow |= question == "allow" && !only_gives_false(definition);
        }
    }
    packages
}

fn only_gives_false(definition: &Definition) -> bool {
    let is_false = |assign: &Option<RuleAssign>| {
        assign
            .as_ref()
            .is_some_and(|assign| matches!(*assign.value, Expr::Bool { value: Value::Bool(false), .. }))
    };
    match definition.rule.as_ref() {
        Rule::Spec { head: RuleHead::Compr { assign, .. }, bodies, .. } => {
            is_false(assign) && bodies.iter().all(|body| !body.is_else || is_false(&body.assign))
        }
        _ => false,
    }
}
