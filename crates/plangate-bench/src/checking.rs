//! Checking a `.jsonl` of plans, and only parsing what is in them.

use std::fs::read_to_string;
use std::hint::black_box;

use anyhow::Result;
use plangate::Gate;
use plangate_check::{Document, Source, json};
use plangate_rego::{Input, Module, Policies};
use rayon::prelude::*;
use serde_json::Value;
use sqlparser::dialect::GenericDialect;

use crate::median_seconds;

/// From each line's text to the text of its report.
pub fn check(file: &str, threads: usize) -> Result<f64> {
    let (text, gate) = (read_to_string(file)?, Gate::builder().build()?);
    let lines: Vec<&str> = text.lines().collect();
    let report = |line: &&str| -> Result<()> {
        let document = Document::read_line(Source::new(file, *line), 1)?;
        let report = gate.checker().check_document(&document, None)?;
        black_box(json::to_line(&report));
        Ok(())
    };
    if threads == 1 {
        return median_seconds(|| lines.iter().try_for_each(report));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    median_seconds(|| pool.install(|| lines.par_iter().try_for_each(report)))
}

pub fn parse_json(file: &str) -> Result<f64> {
    let text = read_to_string(file)?;
    let lines: Vec<&str> = text.lines().collect();
    median_seconds(|| {
        Ok(lines.iter().filter(|line| black_box(serde_json::from_str::<Value>(line)).is_ok()).count())
    })
}

pub fn parse_sql(file: &str) -> Result<f64> {
    let queries = first_parameters(file)?;
    let parses =
        |query: &&String| black_box(sqlparser::parser::Parser::parse_sql(&GenericDialect, query)).is_ok();
    median_seconds(|| Ok(queries.iter().filter(parses).count()))
}

pub fn parse_shell(file: &str) -> Result<f64> {
    let (commands, mut parser) = (first_parameters(file)?, tree_sitter::Parser::new());
    parser.set_language(&tree_sitter_bash::LANGUAGE.into())?;
    median_seconds(|| Ok(commands.iter().filter_map(|command| parser.parse(command, None)).count()))
}

/// One evaluation of a compiled policy.
pub fn rego(policy: &str, input: &str) -> Result<f64> {
    let policies = Policies::compile(&[Module { name: policy.to_owned(), text: read_to_string(policy)? }])?;
    let input = json::parse(&read_to_string(input)?)?;
    median_seconds(|| Ok(policies.evaluate(&Input::Json(&input))?))
}

/// The first parameter of every step, which in these files is the SQL or the command.
fn first_parameters(file: &str) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for line in read_to_string(file)?.lines() {
        let steps = Document::read_line(Source::new(file, line), 1)?.plan.steps;
        let first =
            steps.iter().filter_map(|step| step.call.parameters.as_object()?.values().next()?.as_str());
        texts.extend(first.map(str::to_owned));
    }
    Ok(texts)
}
