//! Parses a Rego file in either v0 or v1 syntax.

use std::num::NonZeroU32;

use regorus::unstable::{self as ast, Parser, Source};

use crate::{Error, Module};

/// The future keywords enabled for v0 even without an import, so that a file that mixes the two syntaxes loads.
const V0: &[&str] = &["in", "if", "every", "contains"];
/// Older policies often define a function of their own named `contains`.
const V0_WITHOUT_CONTAINS: &[&str] = &["in", "if", "every"];

/// Parses as v1, then as v0. If every attempt fails, returns the error furthest into the file, which comes from the
/// syntax that the file is written in.
pub(crate) fn parse(module: &Module) -> Result<ast::Module, Error> {
    let named = |error| Error { file: Some(module.name.clone()), ..error };
    let mut text = module.text.trim_start_matches('\u{feff}').to_owned();
    if text.contains("\nimport future.keywords") {
        // regorus refuses both imports together. Dropping `rego.v1` is safe, because v1 is always tried first.
        text = text.replacen("\nimport rego.v1", "\n#", 1);
    }
    let source = Source::from_contents(module.name.clone(), text)
        .map_err(|error| named(Error::from_regorus(&error)))?;
    let mut furthest = Error::new("not a Rego file");
    for v0_keywords in [None, Some(V0), Some(V0_WITHOUT_CONTAINS)] {
        let error = match parse_as(&source, v0_keywords) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => Error::from_regorus(&error),
        };
        if furthest.line.is_none() || (error.line, error.column) > (furthest.line, furthest.column) {
            furthest = error;
        }
    }
    Err(named(furthest))
}

fn parse_as(source: &Source, v0_keywords: Option<&[&str]>) -> anyhow::Result<ast::Module> {
    let mut parser = Parser::new(source)?;
    parser.set_max_col(NonZeroU32::MAX);
    match v0_keywords {
        None => parser.enable_rego_v1()?,
        Some(keywords) => keywords.iter().try_for_each(|word| parser.set_future_keyword(word, &None))?,
    }
    parser.parse()
}
