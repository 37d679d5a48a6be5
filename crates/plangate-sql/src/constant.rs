//! Evaluates constant expressions.

use std::cmp::Ordering;

use sqlparser::ast::{self, BinaryOperator as Op, Expr, UnaryOperator};

/// Truth values are the numbers 0 and 1, as in MySQL and SQLite.
#[derive(Clone, PartialEq)]
enum Value {
    Null,
    Number(f64),
    Text(String),
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Number(f64::from(truth))
    }
}

impl Value {
    fn number(&self) -> Option<f64> {
        match self {
            Self::Null => None,
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.trim().parse().ok(),
        }
    }

    fn text(self) -> Option<String> {
        match self {
            Self::Null => None,
            Self::Number(number) => Some(number.to_string()),
            Self::Text(text) => Some(text),
        }
    }
}

/// Returns the constant truth value of `expr`, or `None` if it depends on the row or cannot be evaluated.
pub(crate) fn truth(expr: &Expr) -> Option<bool> {
    match value(expr)? {
        Value::Text(text) if ["t", "true"].iter().any(|it| text.eq_ignore_ascii_case(it)) => Some(true),
        value => value.number().map(|number| number != 0.0),
    }
}

fn value(expr: &Expr) -> Option<Value> {
    Some(match expr {
        Expr::Value(literal) => match &literal.value {
            ast::Value::Null => Value::Null,
            ast::Value::Boolean(truth) => (*truth).into(),
            ast::Value::Number(digits, _) => Value::Number(digits.parse().ok()?),
            ast::Value::SingleQuotedString(text) => Value::Text(text.clone()),
            _ => return None,
        },
        Expr::Nested(inner) | Expr::Cast { expr: inner, .. } => value(inner)?,
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => Value::Number(-value(expr)?.number()?),
        Expr::UnaryOp { op: UnaryOperator::Not, expr } | Expr::IsFalse(expr) | Expr::IsNotTrue(expr) => {
            (!truth(expr)?).into()
        }
        Expr::IsTrue(expr) | Expr::IsNotFalse(expr) => truth(expr)?.into(),
        Expr::IsNull(expr) => (value(expr)? == Value::Null).into(),
        Expr::IsNotNull(expr) => (value(expr)? != Value::Null).into(),
        Expr::BinaryOp { left, op, right } => binary(value(left)?, op, value(right)?)?,
        Expr::Between { expr, negated, low, high } => {
            let middle = value(expr)?;
            let inside = order(&value(low)?, &middle)?.is_le() && order(&middle, &value(high)?)?.is_le();
            (inside != *negated).into()
        }
        Expr::In { expr, target: ast::InTarget::List(list), negated, .. } => {
            let wanted = value(expr)?;
            let orders: Option<Vec<_>> = list.iter().map(|item| order(&wanted, &value(item)?)).collect();
            (orders?.contains(&Ordering::Equal) != *negated).into()
        }
        Expr::Like { negated, expr, pattern, .. } | Expr::ILike { negated, expr, pattern, .. } => {
            (like(&value(expr)?.text()?, &value(pattern)?.text()?)? != *negated).into()
        }
        Expr::Subquery(query) => value(lone_item(query)?)?,
        Expr::Exists { subquery, negated } => lone_item(subquery).map(|_| !negated)?.into(),
        Expr::Function(call) => function(call)?,
        _ => return None,
    })
}

fn binary(left: Value, op: &Op, right: Value) -> Option<Value> {
    Some(match op {
        Op::Eq | Op::Spaceship => order(&left, &right)?.is_eq().into(),
        Op::NotEq => order(&left, &right)?.is_ne().into(),
        Op::Lt => order(&left, &right)?.is_lt().into(),
        Op::LtEq => order(&left, &right)?.is_le().into(),
        Op::Gt => order(&left, &right)?.is_gt().into(),
        Op::GtEq => order(&left, &right)?.is_ge().into(),
        Op::Plus => Value::Number(left.number()? + right.number()?),
        Op::Minus => Value::Number(left.number()? - right.number()?),
        Op::Multiply => Value::Number(left.number()? * right.number()?),
        Op::Divide => Value::Number(left.number()? / right.number()?),
        Op::Modulo => Value::Number(left.number()? % right.number()?),
        Op::StringConcat => Value::Text(left.text()? + &right.text()?),
        _ => return None,
    })
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
        _ => left.number()?.partial_cmp(&right.number()?),
    }
}

/// Evaluates `LIKE`. Returns `None` unless the pattern's only wildcards are `%` at its ends.
fn like(text: &str, pattern: &str) -> Option<bool> {
    let core = pattern.trim_matches('%');
    (!core.contains(['%', '_'])).then(|| match (pattern.starts_with('%'), pattern.ends_with('%')) {
        (true, true) => text.contains(core),
        (true, false) => text.ends_with(core),
        (false, true) => text.starts_with(core),
        (false, false) => text == core,
    })
}

/// The `x` of a bare `SELECT x`.
fn lone_item(query: &ast::Query) -> Option<&Expr> {
    let select =
        query.body.as_select().filter(|select| select.from.is_empty() && select.selection.is_none())?;
    match &select.projection[..] {
        [ast::SelectItem::UnnamedExpr(item)] => Some(item),
        _ => None,
    }
}

fn function(call: &ast::Function) -> Option<Value> {
    let ast::FunctionArguments::List(list) = &call.args else { return None };
    let [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(argument))] = &list.args[..] else {
        return None;
    };
    let argument = value(argument)?;
    Some(match call.name.to_string().to_ascii_lowercase().as_str() {
        "abs" => Value::Number(argument.number()?.abs()),
        "ascii" => Value::Number(argument.text()?.bytes().next()?.into()),
        "len" | "length" => Value::Number(argument.text()?.chars().count() as f64),
        "lower" => Value::Text(argument.text()?.to_lowercase()),
        "upper" => Value::Text(argument.text()?.to_uppercase()),
        _ => return None,
    })
}
