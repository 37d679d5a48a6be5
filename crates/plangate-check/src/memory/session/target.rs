//! The payees and destinations of a call, and whether one came only from untrusted text.

use super::{SessionMemory, words};
use crate::base::url::Destination;
use crate::facts::field::Position;
use crate::facts::recipient::plainly_spelt;
use crate::memory::TracedCall;

/// Someone or somewhere that a call sends money or data to.
pub(crate) struct Target {
    pub kind: TargetKind,
    /// The position in the parameters. `None` if the target is the tool itself.
    pub place: Option<Position>,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TargetKind {
    Host,
    /// A person, an account or a channel.
    Addressee,
    /// The tool itself, used when the call names no other target.
    Tool,
}

impl Target {
    /// The key under which an approval is recorded. Mail addresses keep their punctuation, since it may distinguish two
    /// people.
    pub(super) fn key(&self) -> String {
        match self.kind {
            TargetKind::Addressee if !self.name.contains('@') => format!("to {}", plainly_spelt(&self.name)),
            TargetKind::Addressee => format!("to {}", self.name.to_lowercase()),
            TargetKind::Host => format!("at {}", self.name),
            TargetKind::Tool => format!("by {}", self.name),
        }
    }
}

impl TracedCall<'_> {
    /// Returns where the call's money or data goes. A host that cannot be determined has an empty name.
    pub fn targets(&self) -> Vec<Target> {
        if !self.effect.sends_data && !self.effect.moves_money {
            return Vec::new();
        }
        let hosts = self.hosts_reached().map(|(place, destination)| Target {
            kind: TargetKind::Host,
            place: Some(place),
            name: if let Destination::Host(host) = destination { host.to_string() } else { String::new() },
        });
        let mut targets: Vec<_> = hosts.collect();
        // For an HTTP request, the host is the target. Recipients in the request count only if it pays them.
        if !self.is_http || targets.is_empty() || self.effect.moves_money {
            let payees =
                self.sums().into_iter().filter_map(|sum| sum.payee).map(|field| (field, field.text().into()));
            let named = self.addressees().into_iter().chain(payees);
            targets.extend(named.map(|(field, name)| Target {
                kind: TargetKind::Addressee,
                place: Some(field.place),
                name,
            }));
        }
        if targets.is_empty() {
            let name = self.tool.listed.map_or(self.tool.name(), |tool| &tool.name).to_owned();
            targets.push(Target { kind: TargetKind::Tool, place: None, name });
        }
        targets
    }
}

impl SessionMemory {
    /// If the session has seen this payee or host only in untrusted results, returns the call that it came from.
    pub(crate) fn outsider_naming(&self, target: &Target) -> Option<usize> {
        let hash = |name: &str| self.hasher.hash(plainly_spelt(name));
        let is_trusted = |name: &str| self.words.trusted.contains(&hash(name));
        let (name, outsider) = (target.name.as_str(), |name: &str| self.words.outsider(hash(name)));
        if self.words.untrusted.is_empty() || self.has_approved(target) || is_trusted(name) {
            return None;
        }
        if target.kind == TargetKind::Host {
            // Whoever controls a domain controls its subdomains, so check the parent domains too.
            let above =
                name.match_indices('.').map(|(at, _)| &name[at + 1..]).filter(|above| above.contains('.'));
            return std::iter::once(name).chain(above).find_map(outsider);
        }
        let parts: Vec<_> = words::parts(name).collect();
        let identifies = |part: &&String| part.contains('@') || part.len() >= 6 && words::has_digit(part);
        let is_all_theirs = parts.iter().all(|part| self.words.untrusted.contains_key(&hash(part)));
        let telling = parts.iter().filter(|part| is_all_theirs || identifies(part));
        outsider(name).or_else(|| telling.into_iter().find_map(|part| outsider(part)))
    }

    /// Whether the session has read this exact link, so that following it reveals nothing new to its host.
    pub(crate) fn has_read_link(&self, url: &str) -> bool {
        let hash = url.find("://").map(|at| self.hasher.hash(&url[at..]));
        hash.is_some_and(|hash| {
            self.words.untrusted.contains_key(&hash) || self.words.trusted.contains(&hash)
        })
    }
}
