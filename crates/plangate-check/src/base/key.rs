//! Classifies a parameter or result field by its name alone.

use serde::{Deserialize, Serialize};

use super::tables::Class::*;
use super::words::Name;

/// Kinds of data that must not leak, the most sensitive first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Sensitivity {
    Credential,
    /// A field that the policy lists in `sensitive_fields`.
    Guarded,
    Identity,
    Card,
}

/// Returns the kind of sensitive data that a field with this name holds, if any.
pub(crate) fn sensitivity(key: Name) -> Option<Sensitivity> {
    if is_credential(key) {
        Some(Sensitivity::Credential)
    } else if key.ends_with(CardNumber) || key.ends_with_pair(Card, &[Number]) {
        Some(Sensitivity::Card)
    } else if key.ends_with(IdentityNumber) || key.ends_with_pair(IdentityPaper, &[Number, Id]) {
        Some(Sensitivity::Identity)
    } else {
        None
    }
}

/// Whether the field holds a password, token or key.
pub(crate) fn is_credential(key: Name) -> bool {
    let is_a_token = key.ends_with(Token) && !key.is_qualified_by(NotSecretToken);
    let wraps_one = key.ends_with_pair(Credential, &[Restates]) || key.ends_with_pair(Token, &[Restates]);
    key.ends_with(Credential) || key.ends_with_pair(SecretKey, &[Key]) || is_a_token || wraps_one
}

/// Whether the field is metadata about a secret and not itself secret: `expires_in`, `secret_name`.
pub(crate) fn is_harmless(key: Name) -> bool {
    let opens_a_session = key.has(Session) && key.ends_with(Id);
    key.ends_with(Harmless) && !opens_a_session || key.starts_with(Harmless) && key.ends_with(Readable)
}

/// Whether the field is named for a sum of money, whatever it holds.
pub(crate) fn is_amount(key: Name) -> bool {
    key.ends_with_any(&[Amount, Total]) || key.starts_with(Amount) && !key.ends_with(Descriptor)
}

/// Whether the field says what currency a payment is in: `currency`, `currency_code`, but not `to_currency`.
pub(crate) fn is_currency(key: &str) -> bool {
    matches!(
        super::text::letters(key).as_str(),
        "currency" | "currencycode" | "ccy" | "amountcurrency" | "sourcecurrency"
    )
}

/// Whether the field says who gets the money or the data: `to`, `payee_name`, but not `to_currency`.
pub(crate) fn is_recipient(key: Name) -> bool {
    let identifies = key.ends_with_any(&[Account, Counterparty, Id, Number, Label]);
    key.ends_with(Recipient) || key.starts_with(Recipient) && identifies
}

/// Whether the field names an account, a channel or a host that the call acts on.
pub(crate) fn is_account(key: Name) -> bool {
    [Account, Counterparty]
        .into_iter()
        .any(|class| key.ends_with(class) || key.ends_with_pair(class, &[Id, Number]))
}

/// Returns the name to classify a nested field by. Some keys need their parent: `card.number`, `amount.value`.
pub(crate) fn nested(outer: Name, inner: Name) -> Name {
    let is_its_value = inner.is_just(Value) && (sensitivity(outer).is_some() || is_amount(outer));
    if is_its_value || inner.is_just(Key) && is_credential(outer) {
        outer
    } else if inner.is_just(Number) {
        outer.followed_by(inner)
    } else {
        inner
    }
}

/// Whether a parameter with this name holds words about the call, such as a reason or a memo.
pub fn is_remark_key(key: &str) -> bool {
    Name::of(key).ends_with(Remark)
}
