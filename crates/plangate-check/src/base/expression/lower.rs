//! Rewrites an expression to use the strict operators, and records which parts of its inputs it reads.

use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, Filter, UnaryOpKind};
use minijinja::machinery::parse_expr;

use super::library::{JINJA, OF_NUMBERS, OF_TEXT, OWN, PLAIN, TESTS};
use super::{Expression, Input, InputRead, SyntaxError, ValueKind};
use crate::base::reference::{STEP_PARTS, is_key, is_name};
use crate::base::text::nearest;

/// The variable that holds the values of the inputs.
pub(super) const INPUTS: &str = "inputs";
const DEEPEST: usize = 32;
const STATUSES: [&str; 3] = ["completed", "failed", "skipped"];
const SYNTAX_HELP: &str =
    "Write one Jinja expression, such as `item.amount > 0 and item.paid` or `found.result.rows | length`";

type Result<T> = std::result::Result<T, SyntaxError>;

#[derive(Default)]
struct Lowering<'a> {
    written: &'a str,
    inputs: Vec<Input>,
    reads: Vec<InputRead>,
    fields: Vec<String>,
    has_fallback: bool,
    depth: usize,
}

/// A rewritten subexpression.
#[derive(Default)]
struct Term {
    code: String,
    /// The part of an input that it passes through unchanged. It is added to `reads` once an operation uses it.
    source: Option<InputRead>,
    is_list: bool,
    /// If it can be undefined, the argument for `_need`.
    if_missing: Option<String>,
}

pub(super) fn lower(written: &str) -> Result<Expression> {
    let parsed = with_plain_names(written);
    let tree = parse_expr(&parsed).map_err(|error| unparsed(written, &error))?;
    let mut lowering = Lowering { written, ..Lowering::default() };
    let Term { code, source, .. } = lowering.defined(&tree)?;
    let program = JINJA.compile_expression_owned(code).map_err(|_| too_deep())?;
    let Lowering { inputs, reads, fields, has_fallback, .. } = lowering;
    Ok(Expression { program, inputs, reads, fields, source, gives: kind_of(&tree), has_fallback })
}

impl Lowering<'_> {
    /// Lowers a value that must be defined, and records that all of it is read.
    fn value(&mut self, tree: &Expr<'_>) -> Result<String> {
        let term = self.defined(tree)?;
        self.reads.extend(term.source);
        Ok(term.code)
    }

    /// Like `value`, but records that only its length is read.
    fn counted(&mut self, tree: &Expr<'_>) -> Result<String> {
        let term = self.defined(tree)?;
        self.reads.extend(term.source.map(|read| InputRead { is_counted: true, ..read }));
        Ok(term.code)
    }

    fn values(&mut self, trees: &[Expr<'_>]) -> Result<Vec<String>> {
        trees.iter().map(|tree| self.value(tree)).collect()
    }

    fn defined(&mut self, tree: &Expr<'_>) -> Result<Term> {
        let mut term = self.term(tree)?;
        if let Some(what) = term.if_missing.take() {
            term.code = format!("{}|_need({what})", term.code);
        }
        Ok(term)
    }

    fn term(&mut self, tree: &Expr<'_>) -> Result<Term> {
        if let Some((root, path)) = self.reference(tree) {
            return Ok(self.input(root, &path));
        }
        self.depth += 1;
        let term = if self.depth > DEEPEST { Err(too_deep()) } else { self.compound(tree) };
        self.depth -= 1;
        term
    }

    fn compound(&mut self, tree: &Expr<'_>) -> Result<Term> {
        let code = match tree {
            Expr::Filter(filter) => return self.filter(filter),
            Expr::GetAttr(get) => return self.field(&get.expr, &quoted(get.name), Some(get.name)),
            Expr::GetItem(get) => {
                let key = self.value(&get.subscript_expr)?;
                return self.field(&get.expr, &key, text_of(&get.subscript_expr));
            }
            Expr::Slice(slice) => {
                let mut bound = |tree: &Option<Expr<'_>>| {
                    tree.as_ref().map_or(Ok(String::new()), |tree| self.value(tree))
                };
                let bounds = [bound(&slice.start)?, bound(&slice.stop)?, bound(&slice.step)?].join(":");
                let whole = self.defined(&slice.expr)?;
                return Ok(Term {
                    code: format!("({})[{}]", whole.code, bounds.strip_suffix(':').unwrap_or(&bounds)),
                    ..whole
                });
            }
            Expr::Const(constant) => super::values::to_json(&constant.value)
                .map(|value| if value.is_null() { "none".to_owned() } else { value.to_string() })
                .map_err(|_| SyntaxError::new("a number in it is too large", "Write it in quotes"))?,
            Expr::UnaryOp(unary) => match (&unary.op, self.value(&unary.expr)?) {
                (UnaryOpKind::Not, operand) => format!("(not {operand})"),
                (UnaryOpKind::Neg, operand) => format!("0|_operate('-', {operand})"),
            },
            Expr::BinOp(binary) => self.binary(&binary.left, symbol(&binary.op), &binary.right)?,
            Expr::Compare(chain) => {
                let lefts = std::iter::once(&chain.expr).chain(chain.ops.iter().map(|link| &link.expr));
                let mut links = Vec::new();
                for (left, link) in lefts.zip(&chain.ops) {
                    // Middle operands are emitted twice, so nested chains grow exponentially. Limit their nesting.
                    self.depth += DEEPEST / 4;
                    links.push(self.binary(left, comparison(&link.op), &link.expr)?);
                    self.depth -= DEEPEST / 4;
                }
                format!("({})", links.join(" and "))
            }
            Expr::IfExpr(choice) => {
                let otherwise = choice.false_expr.as_ref().ok_or_else(|| {
                    SyntaxError::new(
                        "its `if` has no `else`",
                        "Write `A if CONDITION else B`, or give the step a `when`",
                    )
                })?;
                let (then, test) = (self.value(&choice.true_expr)?, self.value(&choice.test_expr)?);
                format!("({then} if {test} else {})", self.value(otherwise)?)
            }
            Expr::Test(test) => {
                let (name, arguments) = (known(test.name, "test", TESTS)?, self.arguments(&test.args)?);
                let is_fallback = name.ends_with("defined");
                self.has_fallback |= is_fallback;
                let subject = if is_fallback { self.term(&test.expr)? } else { self.defined(&test.expr)? };
                self.reads.extend(subject.source.map(|read| InputRead { is_counted: is_fallback, ..read }));
                format!("({} is {name}({}))", subject.code, arguments.join(", "))
            }
            Expr::List(list) => format!("[{}]", self.values(&list.items)?.join(", ")),
            Expr::Tuple(tuple) => format!("[{}]", self.values(&tuple.items)?.join(", ")),
            Expr::Map(map) => {
                let entries = self.values(&map.keys)?.into_iter().zip(self.values(&map.values)?);
                format!(
                    "{{{}}}",
                    Vec::from_iter(entries.map(|(key, value)| format!("{key}: {value}"))).join(", ")
                )
            }
            Expr::Call(_) | Expr::Var(_) => {
                return Err(SyntaxError::new(
                    "there are no functions or methods",
                    "Use a filter or a test: `x | length`, `x | trim`, `x | split(',')`, `x is startingwith('a')`. For literal braces, write `{{ '{{' }}`",
                ));
            }
        };
        Ok(Term { code, ..Term::default() })
    }

    /// Returns the root and path, if `tree` is a name followed only by constant keys.
    fn reference(&self, mut tree: &Expr<'_>) -> Option<(String, String)> {
        let mut keys = Vec::new();
        loop {
            let (inner, key) = match tree {
                Expr::Var(name) => {
                    let span = name.span();
                    let root = self.written.get(span.start_offset as usize..span.end_offset as usize)?;
                    return Some((root.to_owned(), keys.into_iter().rev().collect()));
                }
                Expr::GetAttr(get) => (&get.expr, format!(".{}", get.name)),
                Expr::GetItem(get) => match (&get.subscript_expr, text_of(&get.subscript_expr)) {
                    (_, Some(key)) if is_key(key) => (&get.expr, format!(".{key}")),
                    (Expr::Const(index), None) => (&get.expr, format!("[{}]", index.value.as_usize()?)),
                    _ => return None,
                },
                _ => return None,
            };
            keys.push(key);
            tree = inner;
        }
    }

    fn input(&mut self, root: String, path: &str) -> Term {
        let (root_length, text) = (root.len(), root + path);
        let input = self.inputs.iter().position(|input| input.text == text).unwrap_or_else(|| {
            self.inputs.push(Input { text, root_length });
            self.inputs.len() - 1
        });
        Term {
            code: format!("{INPUTS}[{input}]"),
            source: Some(InputRead { input, path: String::new(), is_counted: false }),
            is_list: false,
            if_missing: Some(input.to_string()),
        }
    }

    /// Lowers `whole[key]`. `key` is the subscript's code, and `name` is its value if it is a constant string.
    fn field(&mut self, whole: &Expr<'_>, key: &str, name: Option<&str>) -> Result<Term> {
        let whole = self.defined(whole)?;
        let missing =
            name.map_or("an index or key finds nothing".to_owned(), |name| format!("there is no `{name}`"));
        Ok(Term {
            code: format!("({})[{key}]", whole.code),
            source: self.below(whole.source, name),
            is_list: false,
            if_missing: Some(quoted(&missing)),
        })
    }

    /// Narrows `source` to a dotted `attribute`. If that is not a plain path, records all of `source` as read.
    fn below(&mut self, source: Option<InputRead>, attribute: Option<&str>) -> Option<InputRead> {
        let is_a_name = |key: &str| is_key(key) && !key.starts_with(|first: char| first.is_ascii_digit());
        self.fields.extend(attribute.filter(|_| source.is_none()).map(str::to_owned));
        match attribute.filter(|path| path.split('.').all(is_a_name)) {
            Some(path) => source.map(|read| InputRead { path: format!("{}.{path}", read.path), ..read }),
            None => {
                self.reads.extend(source);
                None
            }
        }
    }

    fn binary(&mut self, left: &Expr<'_>, operator: &str, right: &Expr<'_>) -> Result<String> {
        self.refuse_unknown_status(left, right)?;
        self.refuse_unknown_status(right, left)?;
        let left = match right {
            Expr::List(list) if list.items.is_empty() && matches!(operator, "eq" | "ne") => {
                self.counted(left)?
            }
            _ => self.value(left)?,
        };
        let right = self.value(right)?;
        Ok(match operator {
            "and" | "or" => format!("({left} {operator} {right})"),
            "**" => return Err(SyntaxError::new("there is no `**`", "Multiply instead")),
            test if test.starts_with(char::is_alphabetic) => format!("({left} is {test}({right}))"),
            _ => format!("{left}|_operate('{operator}', {right})"),
        })
    }

    /// Rejects comparing a step's status with a word such as `'success'`, which would silently always be false.
    fn refuse_unknown_status(&self, subject: &Expr<'_>, other: &Expr<'_>) -> Result<()> {
        let is_a_status =
            |(root, path): (String, String)| path == ".status" && root != "item" && root != "context";
        let words = match other {
            Expr::List(list) => &list.items[..],
            Expr::Tuple(tuple) => &tuple.items[..],
            _ => std::slice::from_ref(other),
        };
        let wrong = words.iter().filter_map(text_of).find(|word| word.len() > 1 && !STATUSES.contains(word));
        match wrong.filter(|word| {
            word.chars().all(char::is_alphabetic) && self.reference(subject).is_some_and(is_a_status)
        }) {
            Some(word) => Err(SyntaxError::new(
                format!("a step's status is never `{word}`"),
                "It is `completed`, `failed` or `skipped`. A status that the tool returns is `ID.result.status`",
            )),
            None => Ok(()),
        }
    }

    fn filter(&mut self, filter: &Filter<'_>) -> Result<Term> {
        let name = known(if filter.name == "d" { "default" } else { filter.name }, "filter", &filters())?;
        let subject = filter.expr.as_ref().ok_or_else(too_deep)?;
        let mut subject = if name == "default" { self.term(subject)? } else { self.defined(subject)? };
        let mut arguments = self.arguments(&filter.args)?;
        let is_by_attribute = matches!(name, "selectattr" | "rejectattr");
        let (attribute, test) = match name {
            _ if is_by_attribute => (positional(filter, 0), positional(filter, 1)),
            "select" | "reject" => (None, positional(filter, 0)),
            _ => (keyword(filter, "attribute"), None),
        };
        let (attribute, test) = (attribute.map(quoted_name).transpose()?, test.map(quoted_name).transpose()?);
        test.map(|test| known(test, "test", TESTS)).transpose()?;
        if let Some(inner) = positional(filter, 0).filter(|_| name == "map") {
            let on_one = [OF_TEXT, OF_NUMBERS, OWN, &["length", "first", "last", "default"]].concat();
            arguments[0] = quoted(&strict(known(quoted_name(inner)?, "filter for `map`", &on_one)?));
        }
        let selects = is_by_attribute || matches!(name, "select" | "reject");
        if selects || name == "map" {
            let may_lack =
                test.is_some_and(|test| test.ends_with("defined")) || keyword(filter, "default").is_some();
            subject.code +=
                &format!("|_each_has({})", attribute.filter(|_| !may_lack).map(quoted).unwrap_or_default());
        }
        self.has_fallback |= name == "default";
        let (source, is_list) = match name {
            _ if selects || matches!(name, "sort" | "unique" | "min" | "max") => {
                let compared = self.below(subject.source.clone(), attribute);
                self.reads.extend(compared);
                (subject.source, !name.starts_with('m'))
            }
            "map" => (self.below(subject.source, attribute), true),
            "default" | "reverse" => (subject.source, subject.is_list),
            "list" if subject.is_list => (subject.source, true),
            "first" | "last" => (subject.source, false),
            _ => {
                let read = self.below(
                    subject
                        .source
                        .map(|read| InputRead { is_counted: matches!(name, "length" | "count"), ..read }),
                    attribute,
                );
                self.reads.extend(read);
                (None, false)
            }
        };
        Ok(Term {
            code: format!("{}|{}({})", subject.code, strict(name), arguments.join(", ")),
            source,
            is_list,
            if_missing: matches!(name, "first" | "last" | "min" | "max")
                .then(|| quoted(&format!("`{name}` is given an empty list"))),
        })
    }

    fn arguments(&mut self, arguments: &[CallArg<'_>]) -> Result<Vec<String>> {
        let lower = |argument: &CallArg<'_>| match argument {
            CallArg::Pos(value) => self.value(value),
            CallArg::Kwarg(name, value) => Ok(format!("{name}={}", self.value(value)?)),
            _ => Err(SyntaxError::new("arguments cannot be spread with `*`", "Write each of them out")),
        };
        arguments.iter().map(lower).collect()
    }
}

fn filters() -> Vec<&'static str> {
    [OF_TEXT, OF_NUMBERS, OWN, PLAIN].concat()
}

fn strict(filter: &str) -> String {
    if PLAIN.contains(&filter) { filter.to_owned() } else { format!("_{filter}") }
}

fn known(name: &str, what: &str, names: &[&'static str]) -> Result<&'static str> {
    names.iter().copied().find(|known| *known == name).ok_or_else(|| {
        let help = match nearest(name, names.iter().copied()) {
            Some(meant) => format!("Did you mean `{meant}`?"),
            None => format!("Use one of: {}", names.join(", ")),
        };
        SyntaxError::new(format!("there is no {what} `{name}`"), help)
    })
}

fn positional<'t>(filter: &'t Filter<'t>, index: usize) -> Option<&'t Expr<'t>> {
    if let Some(CallArg::Pos(value)) = filter.args.get(index) { Some(value) } else { None }
}

fn keyword<'t>(filter: &'t Filter<'t>, wanted: &str) -> Option<&'t Expr<'t>> {
    filter.args.iter().find_map(|argument| match argument {
        CallArg::Kwarg(name, value) if *name == wanted => Some(value),
        _ => None,
    })
}

fn text_of<'t>(tree: &'t Expr<'_>) -> Option<&'t str> {
    if let Expr::Const(constant) = tree { constant.value.as_str() } else { None }
}

/// Requires a string literal, because a computed name could not be validated or tracked for taint.
fn quoted_name<'t>(tree: &'t Expr<'_>) -> Result<&'t str> {
    text_of(tree).ok_or_else(|| {
        SyntaxError::new(
            "an attribute, a test or a filter is not named in quotes",
            "Write `selectattr('amount', 'gt', 0)` or `map(attribute='email')`",
        )
    })
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn symbol(operator: &BinOpKind) -> &'static str {
    match operator {
        BinOpKind::Eq => "eq",
        BinOpKind::Ne => "ne",
        BinOpKind::Lt => "lt",
        BinOpKind::Lte => "le",
        BinOpKind::Gt => "gt",
        BinOpKind::Gte => "ge",
        BinOpKind::In => "in",
        BinOpKind::ScAnd => "and",
        BinOpKind::ScOr => "or",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
        BinOpKind::Concat => "~",
    }
}

fn comparison(operator: &CompareOpKind) -> &'static str {
    match operator {
        CompareOpKind::Eq => "eq",
        CompareOpKind::Ne => "ne",
        CompareOpKind::Lt => "lt",
        CompareOpKind::Lte => "le",
        CompareOpKind::Gt => "gt",
        CompareOpKind::Gte => "ge",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}

fn kind_of(tree: &Expr<'_>) -> ValueKind {
    match tree {
        Expr::Filter(filter) => match filter.name {
            "length" | "count" | "sum" | "round" | "abs" | "int" | "float" => ValueKind::Number,
            "lines" | "split" | "map" | "select" | "reject" | "selectattr" | "rejectattr" | "sort"
            | "unique" | "list" | "items" => ValueKind::List,
            name if OF_TEXT.contains(&name) || matches!(name, "join" | "string" | "tojson") => {
                ValueKind::Text
            }
            _ => ValueKind::Unknown,
        },
        Expr::BinOp(binary) => match symbol(&binary.op) {
            "+" if [&binary.left, &binary.right]
                .into_iter()
                .any(|side| kind_of(side) == ValueKind::Number) =>
            {
                ValueKind::Number
            }
            "-" | "*" | "/" | "//" | "%" => ValueKind::Number,
            "~" => ValueKind::Text,
            _ => ValueKind::Unknown,
        },
        Expr::Const(constant) if constant.value.is_number() => ValueKind::Number,
        _ => ValueKind::Unknown,
    }
}

/// Replaces step ids with underscores of the same length, as ids like `fetch-user`, `2` or `é` are not Jinja names.
fn with_plain_names(written: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(written.len()), written);
    while let Some(first) = rest.chars().next() {
        let name = rest.find(|next| !is_name(next)).unwrap_or(rest.len());
        let is_a_part = |after: &str| {
            STEP_PARTS.contains(
                &after.split(|next: char| !next.is_alphanumeric() && next != '_').next().unwrap_or_default(),
            )
        };
        // Otherwise `10-item.n` and `item-1.5` would be names too.
        let is_a_word = first.is_alphabetic() && !rest.starts_with("item-");
        let names_a_step = first != '-'
            && !plain.ends_with('.')
            && rest[name..].strip_prefix('.').is_some_and(|after| is_a_word || is_a_part(after));
        let length = match first {
            '\'' | '"' => string_length(rest),
            _ if names_a_step && name > 0 => name,
            _ if first.is_alphanumeric() || first == '_' => rest[..name].find('-').unwrap_or(name),
            _ => first.len_utf8(),
        };
        match names_a_step && name > 0 {
            true => plain.extend(std::iter::repeat_n('_', length)),
            false => plain.push_str(&rest[..length]),
        }
        rest = &rest[length..];
    }
    plain
}

/// The length of the quoted text at the start of `text`, or all of it if the quote is not closed.
pub(in crate::base) fn string_length(text: &str) -> usize {
    let (bytes, mut at) = (text.as_bytes(), 1);
    while let Some(&byte) = bytes.get(at) {
        if byte == bytes[0] {
            return at + 1;
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    text.len()
}

fn unparsed(written: &str, error: &minijinja::Error) -> SyntaxError {
    let help = match () {
        _ if written.contains("&&") || written.contains("||") => "Write `and` and `or`",
        _ if written.contains("===") || written.contains(" = ") => "Compare with `==`",
        _ if written.contains(" for ") => {
            "There are no comprehensions: use `map` and `selectattr`, or a `for_each` step"
        }
        _ if written.contains('?') => "Write `A if CONDITION else B`",
        _ if written.trim_start().starts_with('!') => "Write `not`",
        _ if written.contains("[*]") => "Write `list | map(attribute='name')`",
        _ => SYNTAX_HELP,
    };
    let place = error
        .range()
        .and_then(|range| written.get(..range.start))
        .map(str::trim)
        .filter(|before| !before.is_empty());
    let place = place.map(|before| format!(" after `{before}`")).unwrap_or_default();
    SyntaxError::new(format!("{}{place}", error.detail().unwrap_or("it cannot be read")), help)
}

fn too_deep() -> SyntaxError {
    SyntaxError::new("it is nested too deeply", "Compute a part of it in a step")
}
