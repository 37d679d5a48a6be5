//! How a reference can change the code or the URL that it is spliced into.

use super::TracedCall;
use crate::base::expression::ValueKind;
use crate::base::reference::PathKeys;
use crate::facts::resolve::Splice;
use crate::read::graph::Referent;

impl TracedCall<'_> {
    /// Describes how a reference could inject code into the SQL or shell template at `index`, if one could.
    pub fn injection(&self, index: usize, same_shape: fn(&str, &str) -> bool) -> Option<String> {
        let template = &self.templates[index];
        let mut splices = template.splices.iter().zip(&self.labels[index]);
        if let Some((splice, _)) =
            splices.find(|(splice, labels)| labels.from_result && !self.is_number(splice))
        {
            return Some(format!(
                "`{}` is spliced into the text, so what a tool returns would be run as code",
                splice.text
            ));
        }
        // The operator's secrets are trusted, and a reference that is the whole string has no text around it to alter.
        let is_judged = |splice: &Splice<'_>| splice.target != Referent::Secret;
        let splice = template.splices.iter().find(|splice| is_judged(splice) && splice.value.is_ok())?;
        (template.whole().is_none() && !same_shape(&template.render(|_| false), &template.render(is_judged)))
            .then(|| format!("The value of `{}` changes the shape of the text around it", splice.text))
    }

    /// Renders the template at `index` with `UNKNOWN` for untrusted values, and a dummy host for other unresolved ones.
    pub fn without_outsiders(&self, index: usize) -> String {
        let mut labels = self.labels[index].iter();
        self.templates[index].render_with(|splice| match labels.next().and_then(|labels| labels.untrusted) {
            Some(_) => "\u{FFFC}".into(),
            None => splice.as_text().unwrap_or("trusted.invalid".into()),
        })
    }

    /// Returns the resolved values of sensitive references, for masking.
    pub fn sensitive_texts(&self) -> Vec<String> {
        let splices =
            self.templates.iter().flat_map(|template| &template.splices).zip(self.labels.iter().flatten());
        splices
            .filter(|(_, labels)| labels.sensitive.is_some())
            .filter_map(|(splice, _)| Some(splice.as_text()?.into_owned()))
            .collect()
    }

    fn is_number(&self, splice: &Splice<'_>) -> bool {
        if let Some(computed) = &splice.computed {
            return computed.0.gives == ValueKind::Number;
        }
        let schema = self
            .tracer()
            .result_field(splice)
            .and_then(|(step, path)| self.of.result_schema(step, PathKeys::of(&path)).ok()?);
        schema.is_some_and(|schema| matches!(schema["type"].as_str(), Some("number" | "integer")))
            && splice.value.as_ref().map_or(true, |value| crate::numbers::approximated(value).is_number())
    }
}
