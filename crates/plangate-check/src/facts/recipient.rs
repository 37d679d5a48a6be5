//! Finds the field that names a payment's payee or, failing that, what the payment is for.

use foldhash::HashMap;

use super::field::{Field, Position};
use super::{CallFacts, ParameterRole};
use crate::base::tables::{Class, PAID_FOR};
use crate::base::words::{Name, words};
use crate::base::{key, url};

/// How strongly a field identifies the payee. The strongest sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// A recipient field, `distance` levels down. At equal distance, an account beats a name.
    Recipient {
        distance: usize,
        is_only_a_name: bool,
    },
    Counterparty {
        distance: usize,
    },
    /// An account that could equally be the payer's.
    Account {
        distance: usize,
    },
    /// What the money is for, such as a payment to refund. `rank` is its index in [`PAID_FOR`].
    Subject {
        distance: usize,
        rank: usize,
    },
}

/// For each object and list in a call, the field inside it that has the best claim.
type Best<'a> = HashMap<Position, (Claim, &'a Field<'a>)>;

pub(crate) struct Recipients<'a> {
    call: &'a CallFacts<'a>,
    payees: Best<'a>,
    subjects: Best<'a>,
}

impl<'a> Recipients<'a> {
    pub fn of(call: &'a CallFacts<'a>) -> Self {
        let (mut payees, mut subjects) = (Best::default(), Best::default());
        for field in
            call.fields.all.iter().filter(|field| !field.value.is_null() && !field.value.is_boolean())
        {
            if may_be_paid(call, field) {
                enter(&mut payees, call, field, |distance| Claim::of(field, distance));
            } else if let Some(rank) = subject_rank(call, field) {
                // `payment: {id: ...}` is as near as `payment_id`.
                let nested = usize::from(field.name.is_just(Class::Id) && rank < PAID_FOR.len());
                enter(&mut subjects, call, field, |distance| Claim::Subject {
                    distance: distance.saturating_sub(nested),
                    rank,
                });
            }
        }
        Self { call, payees, subjects }
    }

    /// The field that says who gets the amount at `place`.
    pub fn payee(&self, place: Position) -> Option<&'a Field<'a>> {
        self.call.fields.ancestors(place).find_map(|place| Some(self.payees.get(&place)?.1))
    }

    /// Returns the key of the total that the amount at `place` counts toward, normalised so that spellings of one
    /// account are equal.
    pub fn of_amount(&self, place: Position) -> String {
        if let Some(payee) = self.payee(place) {
            return self.spelt(payee);
        }
        let nearest = self.call.fields.ancestors(place).find_map(|place| self.subjects.get(&place).copied());
        if let Some((Claim::Subject { rank, .. }, subject)) = nearest {
            // `ch_1` is one charge under any key, but order 17 is not invoice 17.
            let name = self.spelt(subject);
            let kind = PAID_FOR.get(rank).filter(|_| name.bytes().all(|byte| byte.is_ascii_digit()));
            return format!("for: {} {name}", kind.unwrap_or(&""));
        }
        // One HTTP tool serves every request, so the URL identifies the payment better than the tool's name.
        let urls = self.call.with_role(ParameterRole::Url).filter(|_| self.call.is_http);
        match urls.min_by_key(|url| (self.call.fields.keys(url.place).count(), url.key != "url", url.key)) {
            Some(url) if url.is_open => format!("at: {}", self.spelt(url)),
            Some(url) => format!("at: {}", plainly_spelt(url::route(&url.text()))),
            None => format!("by: {}", self.call.tool.listed.map_or(self.call.tool.name(), |tool| &tool.name)),
        }
    }

    fn spelt(&self, field: &Field<'_>) -> String {
        match field.template.filter(|_| field.is_open) {
            // An unresolved value is identified by its reference text, so equal references share a total.
            Some(index) => self.call.templates[index].written.replace(' ', ""),
            None => plainly_spelt(&field.text()),
        }
    }
}

/// Records `field` in each ancestor where it has the best claim. Ties are broken by key name, so that the order of the
/// keys cannot decide the payee.
fn enter<'a>(
    best: &mut Best<'a>,
    call: &CallFacts<'_>,
    field: &'a Field<'a>,
    claim: impl Fn(usize) -> Claim,
) {
    let keys = |field: &Field<'_>| call.fields.keys(field.place);
    for (distance, place) in call.fields.ancestors(field.place).enumerate() {
        let claim = claim(distance);
        let beats = |(rival, other): &(Claim, &Field<'_>)| {
            claim.cmp(rival).then_with(|| keys(field).cmp(keys(other))).is_lt()
        };
        if best.get(&place).is_none_or(beats) {
            best.insert(place, (claim, field));
        }
    }
}

/// Returns the index in [`PAID_FOR`] of what the field names: `order`, `payment_intent_id`, `invoice.id`. A bare `id`
/// ranks last.
fn subject_rank(call: &CallFacts<'_>, field: &Field<'_>) -> Option<usize> {
    let is_a_note =
        call.fields.keys(field.place).skip(1).any(|key| Name::of(key).ends_with(Class::Annotations));
    if field.role != ParameterRole::Plain || is_a_note {
        return None;
    }
    let rank_of = |key: &str| {
        let only_identifies = |word: &str| {
            Name::of(word).ends_with_any(&[Class::Id, Class::Number])
                || ["intent", "ref", "reference", "code"].iter().any(|own| own.eq_ignore_ascii_case(word))
        };
        let thing = words(key).filter(|word| !only_identifies(word)).last()?;
        PAID_FOR.iter().position(|kind| kind.eq_ignore_ascii_case(thing.trim_end_matches('s')))
    };
    match (field.name.is_just(Class::Id), call.fields.keys(field.place).nth(1)) {
        (true, Some(above)) => rank_of(above),
        (true, None) => Some(PAID_FOR.len()),
        (false, _) => rank_of(field.key),
    }
}

impl Claim {
    fn of(field: &Field<'_>, distance: usize) -> Self {
        if field.role == ParameterRole::Recipient {
            Self::Recipient {
                distance,
                is_only_a_name: !key::is_account(field.name) && !field.name.ends_with(Class::Id),
            }
        } else if field.name.has(Class::Counterparty) {
            Self::Counterparty { distance }
        } else {
            Self::Account { distance }
        }
    }
}

fn may_be_paid(call: &CallFacts<'_>, field: &Field<'_>) -> bool {
    let is_the_payers = || call.fields.keys(field.place).take(2).any(|key| Name::of(key).has(Class::Sender));
    match field.role {
        ParameterRole::Recipient => !is_the_payers(),
        ParameterRole::Amount => false,
        _ => (key::is_account(field.name) || field.name.starts_with(Class::Counterparty)) && !is_the_payers(),
    }
}

pub(crate) fn plainly_spelt(account: &str) -> String {
    account
        .chars()
        .filter(|letter| letter.is_alphanumeric() || *letter == '@')
        .flat_map(char::to_lowercase)
        .collect()
}
