//! Guesses a tool's effect from its name, for when nothing is declared.

use crate::base::effect::{CredentialShare, EffectKind};
use crate::base::key::{self, Sensitivity};
use crate::base::tables::Class::*;
use crate::base::words::{Classes, Name, classes};

/// A tool's name, parsed into word classes and a verb.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guess {
    pub name: Name,
    /// The part of the name after its server or namespace.
    action: Name,
    /// The word that says what the tool does.
    pub verb: Classes,
}

impl Guess {
    pub fn of(tool: &str) -> Self {
        let (namespace, action) = split(tool);
        let mut words: Vec<Classes> = classes(namespace).collect();
        let action_start = words.len();
        words.extend(classes(action));
        let (name, action) = (Name::of_words(words.iter().copied()), &words[action_start..]);
        let logs_a_line = name.ends_with_pair(Logger, &[LogLevel]);
        let verb = plain_verb(action)
            .or(logs_a_line.then(Classes::default))
            .or_else(|| stand_in_verb(action))
            .or_else(|| plain_verb(&words))
            .or_else(|| stand_in_verb(&words));
        Self { name, action: Name::of_words(action.iter().copied()), verb: verb.unwrap_or_default() }
    }

    pub fn kind(&self) -> EffectKind {
        if self.formats_a_disk() {
            EffectKind::Destructive
        } else if self.says_read_only() || self.only_reads() {
            EffectKind::Read
        } else if self.action.has(Destroys) && !self.action.has(Drags) {
            EffectKind::Destructive
        } else {
            EffectKind::Write
        }
    }

    pub fn formats_a_disk(&self) -> bool {
        let name = self.name;
        name.has(Formats) && name.ends_with(Disk) || name.starts_with(Disk) && name.ends_with(Formats)
    }

    /// Whether the name promises that nothing is written: `query_ro`, `read_query`.
    pub fn promises_to_read(&self) -> bool {
        self.says_read_only() || self.verb.is(Reads) && self.only_reads()
    }

    /// True for `run_read_only_query`, and false for `create_read_only_user`.
    fn says_read_only(&self) -> bool {
        self.name.has(ReadOnly) && (self.verb.is(Runs) || !self.verb.is_any(&[Writes, Destroys]))
    }

    fn only_reads(&self) -> bool {
        let is_a_history = self.verb.is(Logger) && self.name.has(Vcs);
        let reads = self.verb.is_any(&[Reads, Computes, MayRead, Readable]) || is_a_history;
        let does_more = self.action.has(Conjunction) && self.action.has_any(&[Writes, Destroys, Sends, Pays]);
        let opens_a_case = self.verb.is(Opens) && self.action.ends_with(Case);
        let runs_code = self.action.has(Evaluates) && self.name.has_any(&[Web, NotShell, Script, Posting]);
        reads && !does_more && !opens_a_case && !runs_code
    }

    pub fn moves_money(&self) -> bool {
        let pays_through_a_service = self.name.has_any(&[Money, MoneyService]) && self.verb.is(MayPay);
        self.could_pay() && (self.action.has_any(&[Pays, Money]) || pays_through_a_service)
    }

    /// Whether the tool moves money when a call includes an amount.
    pub fn may_move_money(&self) -> bool {
        self.could_pay() && self.name.has_any(&[MayPay, Money, MoneyService])
    }

    fn could_pay(&self) -> bool {
        let action = self.action;
        let only_keeps_books = self.verb.is(Edits) || action.starts_with(KeepsBooks);
        let pays_outright = self.verb.is(Pays) || action.starts_with(PaysFor) || action.ends_with(Money);
        self.kind() == EffectKind::Write && !only_keeps_books && (pays_outright || !action.has(NotMoney))
    }

    pub fn sends_data(&self) -> bool {
        let writes_outside = self.kind() == EffectKind::Write && !self.signs_in() && self.names_an_outlet();
        writes_outside || self.uses_the_web() && !self.name.has(Vault)
    }

    fn names_an_outlet(&self) -> bool {
        let makes_one = self.name.has_any(&[Outlet, Logger]) && !self.verb.is(Edits);
        let sends = self.action.has(Sends) || self.verb.is(MaySend) && !self.action.starts_with(KeepsBooks);
        sends || makes_one || self.name.has_any(&[Posting, Relay, Http])
    }

    pub fn returns_untrusted(&self) -> bool {
        self.uses_the_web() || self.name.has(Inbox) && self.takes_in() && !self.looks_up_a_detail()
    }

    fn uses_the_web(&self) -> bool {
        self.name.has(Web) && (!self.verb.is(Computes) || self.verb.is(Evaluates))
    }

    fn takes_in(&self) -> bool {
        let receives = self.action.has(Receives) && !self.verb.is_any(&[Writes, Destroys, Sends]);
        receives || self.kind() == EffectKind::Read && !self.verb.is(Computes)
    }

    /// Whether the tool returns only a detail, with no free text, as `get_ticket_count` and `get_customer_email` do.
    fn looks_up_a_detail(&self) -> bool {
        let action = self.action;
        let is_an_address =
            action.ends_with_pair(Person, &[Account]) || action.ends_with_pair(Account, &[Account]);
        is_an_address || action.ends_with(Descriptor) && !action.ends_with(Text)
    }

    pub fn credentials(&self) -> CredentialShare {
        let action = self.action;
        let names_one = key::is_credential(action) && !action.ends_with(Login);
        let hands_it_out = !self.verb.is_any(&[Edits, Destroys, Sends, Withholds]);
        if hands_it_out && (names_one || action.ends_with(ConnectionString) || self.opens_a_vault()) {
            CredentialShare::All
        } else if self.signs_in() {
            CredentialShare::Named
        } else {
            CredentialShare::None
        }
    }

    fn opens_a_vault(&self) -> bool {
        self.name.has(Vault)
            && self.verb.is_any(&[Reads, MayRead])
            && !self.action.ends_with_any(&[Harmless, Readable])
    }

    fn signs_in(&self) -> bool {
        let has_no_other_verb = self.action.starts_with(Login) && self.verb == Classes::default();
        has_no_other_verb || self.action.has(Login) && self.action.ends_with_any(&[Login, Person])
    }

    /// The card or identity number that the tool looks up: `get_ssn`, `get_credit_card_details`.
    pub fn looks_up(&self) -> Option<Sensitivity> {
        let is_a_cards_record = self.action.ends_with_pair(CardNumber, &[Readable]);
        let kind = key::sensitivity(self.action).or(is_a_cards_record.then_some(Sensitivity::Card));
        kind.filter(|kind| *kind != Sensitivity::Credential && self.verb.is(Reads))
    }
}

/// Splits a tool name into its server or namespace prefix and the rest.
fn split(tool: &str) -> (&str, &str) {
    let ends_namespace = |pair: &[u8]| matches!(pair, [_, b'.' | b'/' | b':'] | [b'_', b'_']);
    tool.split_at(tool.as_bytes().windows(2).rposition(ends_namespace).map_or(0, |at| at + 2))
}

fn plain_verb(name: &[Classes]) -> Option<Classes> {
    let mut words = name.iter().copied();
    let first = words.find(|word| word.is_any(&[Reads, Computes, Writes, Destroys, Sends, Pays]))?;
    let last = if first.is(AlsoNoun) { words.next_back() } else { None };
    Some(last.filter(|word| word.is(FinalVerb)).unwrap_or(first))
}

/// Returns the word to treat as the verb in a name that has no real verb.
fn stand_in_verb(name: &[Classes]) -> Option<Classes> {
    let words = name.iter().copied();
    (words.clone().next().filter(|word| word.is(MaySend)))
        .or_else(|| words.clone().next_back().filter(|word| word.is(Readable)))
        .or_else(|| words.clone().find(|word| word.is(MayRead)))
        .or_else(|| words.clone().find(|word| word.is_any(&[Outlet, Posting, Logger, Money, MayPay])))
}
