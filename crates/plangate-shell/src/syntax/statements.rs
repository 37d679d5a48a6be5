//! Converts tree-sitter's nodes to pipeline stages.

use std::mem::take;
use std::ops::Range;

use tree_sitter::Node;

use super::{Body, Connector, Part, PipelineStage, Reader, Redirect, RedirectKind, Script, Word};

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

impl<'a> Reader<'a> {
    /// The statements directly inside `parent`.
    ///
    /// Lists and pipelines are flattened in source order. That avoids recursion, and attaches a redirection to
    /// the command before it, whereas the grammar attaches it to the whole list.
    pub(super) fn script(&mut self, parent: Node<'a>) -> Script {
        let mut script = Script::default();
        let mut link = Connector::Sequence;
        let mut pending = children(parent);
        pending.reverse();
        while let Some(node) = pending.pop() {
            match node.kind() {
                "|" | "|&" if parent.kind() != "case_item" => link = Connector::Pipe,
                "&&" => link = Connector::And,
                "||" => link = Connector::Or,
                "redirected_statement" if node.child_by_field_name("body").is_none() => {
                    script.push(take(&mut link), Body::Simple(Vec::new()));
                    pending.extend(children(node).into_iter().rev());
                }
                "list"
                | "pipeline"
                | "redirected_statement"
                | "negated_command"
                | "do_group"
                | "elif_clause"
                | "else_clause" => pending.extend(children(node).into_iter().rev()),
                "file_redirect" | "herestring_redirect" | "heredoc_redirect" => {
                    if script.stages.is_empty() {
                        script.push(Connector::Sequence, Body::Simple(vec![vec![Part::Bare("cat".into())]]));
                    }
                    if let Some(stage) = script.stages.last_mut() {
                        pending.extend(self.redirect(node, stage).into_iter().rev());
                    }
                }
                "&" => script.stages.last_mut().into_iter().for_each(|last| last.in_background = true),
                "comment" => {}
                _ if node.is_named() => script.stages.push(self.stage(node, take(&mut link))),
                _ => {}
            }
        }
        script
    }

    fn stage(&mut self, node: Node<'a>, link: Connector) -> PipelineStage {
        let opening = || node.child(0).map_or("", |first| first.kind());
        let body = match node.kind() {
            "command" => return self.command(node, link),
            "variable_assignment" | "variable_assignments" | "declaration_command" | "unset_command" => {
                Body::Simple(self.words(node.byte_range()))
            }
            "test_command" if opening() == "[" => Body::Simple(self.words(node.byte_range())),
            "subshell" => Body::Subshell(self.inner(node)),
            "compound_statement" if opening() == "{" => Body::Block(self.inner(node)),
            "if_statement" | "while_statement" | "c_style_for_statement" | "case_statement" | "case_item" => {
                Body::Branches(self.inner(node))
            }
            "for_statement" => self.for_loop(node),
            "function_definition" => {
                Body::Function { name: self.field(node, "name"), body: self.inner(node) }
            }
            _ => Body::Expansions(self.operands(node.byte_range())),
        };
        PipelineStage::new(link, body)
    }

    pub(super) fn inner(&mut self, node: Node<'a>) -> Script {
        self.nested(|reader| reader.script(node))
    }

    fn field(&self, node: Node<'a>, name: &str) -> String {
        node.child_by_field_name(name).map_or("", |field| self.slice(field.byte_range())).to_owned()
    }

    fn for_loop(&mut self, node: Node<'a>) -> Body {
        let values: Vec<_> = node.children_by_field_name("value", &mut node.walk()).collect();
        Body::For {
            variable: self.field(node, "variable"),
            values: self.words(span(&values)),
            body: node.child_by_field_name("body").map(|body| self.inner(body)).unwrap_or_default(),
        }
    }

    fn command(&mut self, node: Node<'a>, link: Connector) -> PipelineStage {
        let mut stage = PipelineStage::new(link, Body::Simple(Vec::new()));
        if !self.slice(node.byte_range()).contains(['<', '>', '(']) {
            stage.body = Body::Simple(self.words(node.byte_range()));
            return stage;
        }
        let mut start = node.start_byte();
        for child in children(node) {
            if !matches!(child.kind(), "file_redirect" | "herestring_redirect" | "subshell") {
                continue;
            }
            stage.add_words(self.words(start..child.start_byte()));
            start = child.end_byte();
            if child.kind() == "subshell" && self.field(node, "name") == "time" {
                stage.body = Body::Subshell(self.inner(child));
            } else if child.kind() == "subshell" {
                // PowerShell's way to pass a command's output.
                stage.add_words([vec![Part::Output { script: self.inner(child), quoted: true }]]);
            } else {
                self.redirect(child, &mut stage);
            }
        }
        stage.add_words(self.words(start..node.end_byte()));
        stage
    }

    /// Adds a redirection to `stage`. Returns the rest of the line's nodes, if the grammar nested them inside it.
    fn redirect(&mut self, node: Node<'a>, stage: &mut PipelineStage) -> Vec<Node<'a>> {
        let parts = children(node);
        let Some(operator) = parts.iter().find(|part| !part.is_named()) else { return Vec::new() };
        if node.kind() == "heredoc_redirect" {
            return self.heredoc(node, &parts, stage);
        }
        let mut words = self.words(operator.end_byte()..node.end_byte()).into_iter();
        if !operator.kind().ends_with('-')
            && let Some(target) = words.next()
        {
            let descriptor = self.slice(node.start_byte()..operator.start_byte()).trim();
            stage.redirects.extend(Redirect::new(descriptor, operator.kind(), target));
        }
        stage.add_words(words);
        Vec::new()
    }

    fn heredoc(&mut self, node: Node<'a>, parts: &[Node<'a>], stage: &mut PipelineStage) -> Vec<Node<'a>> {
        let find = |kind| parts.iter().find(|part| part.kind() == kind).map(Node::byte_range);
        let (Some(start), Some(body), Some(end)) =
            (find("heredoc_start"), find("heredoc_body"), find("heredoc_end"))
        else {
            self.flawed = true;
            return Vec::new();
        };
        let arguments: Vec<_> = node.children_by_field_name("argument", &mut node.walk()).collect();
        let arguments = span(&arguments);
        let mut rest = parts.to_vec();
        rest.retain(|part| {
            (start.end..body.start).contains(&part.start_byte()) && !arguments.contains(&part.start_byte())
        });
        // The grammar's body can leave out the start of its first line.
        let line_end = rest.iter().map(Node::end_byte).fold(start.end.max(arguments.end), usize::max);
        let first = self.slice(line_end..end.start).find('\n').map_or(end.start, |at| line_end + at + 1);
        let written = self.slice(start);
        self.flawed |= !self.ends_where_a_shell_would(written, first, end.clone());
        let target = if written.contains(['\'', '"', '\\']) {
            vec![Part::Quoted(self.slice(first..end.start).to_owned())]
        } else {
            self.document(first..end.start)
        };
        stage.redirects.push(Redirect { kind: RedirectKind::Text, truncates: false, target });
        stage.add_words(self.words(arguments));
        rest
    }

    /// Whether a shell would end the here-document where the grammar did. The grammar also stops at a line that
    /// merely starts with the delimiter, and treats quotes and operators inside a delimiter as part of it.
    fn ends_where_a_shell_would(&self, written: &str, first: usize, end: Range<usize>) -> bool {
        let delimiter = written.replace(['\'', '"', '\\'], "");
        let body = self.slice(first..end.start).trim_end_matches('\t');
        let after = self.slice(end.end..self.source.len());
        !written.contains([';', '&', '|', '<', '>', ')'])
            && self.slice(end) == delimiter
            && (body.is_empty() || body.ends_with('\n'))
            && (after.is_empty() || after.starts_with(['\n', '\r', ')']))
            && body.lines().all(|line| line != delimiter)
    }
}

fn span(nodes: &[Node<'_>]) -> Range<usize> {
    nodes.first().zip(nodes.last()).map_or(0..0, |(first, last)| first.start_byte()..last.end_byte())
}

impl Redirect {
    /// Builds the redirection for `operator`. Returns `None` if it only duplicates or closes a descriptor.
    pub(super) fn new(descriptor: &str, operator: &str, target: Word) -> Option<Self> {
        let is_descriptor = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        let kind = match operator {
            "<&" | ">&" if super::bare(&target).is_some_and(is_descriptor) => return None,
            "<<" | "<<<" => RedirectKind::Text,
            "<" | "<&" => RedirectKind::Read,
            _ if matches!(descriptor, "" | "1") => RedirectKind::Write,
            _ => RedirectKind::WriteOther,
        };
        Some(Self { kind, truncates: matches!(operator, ">" | ">|" | "&>" | ">&"), target })
    }
}
