//! Where a call sends money or data.

use super::field::{Field, Position};
use super::{CallFacts, ParameterRole};
use crate::base::key;
use crate::base::tables::Class;
use crate::base::url::{Destination, destinations};

impl<'a> CallFacts<'a> {
    /// Every host that a URL, a command or a `Host` header names.
    pub fn hosts(&self) -> impl Iterator<Item = (Position, Destination)> {
        let named = self.commands.iter().flat_map(|(place, command)| {
            let found = command.hosts.iter().flat_map(|host| destinations(&format!("tcp://{host}")));
            found.map(|destination| (*place, destination))
        });
        // One address can serve many sites, and the `Host` header chooses among them.
        let in_headers = self.fields.all.iter().filter(|field| {
            let is_header = || self.fields.keys(field.place).skip(1).eq(["headers"]);
            self.is_http && field.key.eq_ignore_ascii_case("host") && is_header()
        });
        let in_headers = in_headers.flat_map(|field| {
            destinations(&format!("http://{}", field.text())).into_iter().map(|found| (field.place, found))
        });
        let all = self.urls.iter().cloned().chain(named).chain(in_headers);
        all.filter(|(_, destination)| !matches!(destination, Destination::File(_)))
    }

    /// Like [`Self::hosts`], but also includes parameters such as `host: db.example.com`.
    pub fn hosts_reached(&self) -> impl Iterator<Item = (Position, Destination)> {
        let plain = self.with_role(ParameterRole::Plain).filter(|field| field.name.ends_with(Class::Host));
        let plain = plain.filter(|field| !field.within.content && field.value.is_string());
        self.hosts().chain(plain.flat_map(|field| {
            destinations(&format!("tcp://{}", field.text())).into_iter().map(|found| (field.place, found))
        }))
    }

    /// The people, accounts and channels that the call is addressed to. One field may list several.
    pub fn addressees(&self) -> Vec<(&Field<'a>, String)> {
        let is_an_account = |field: &Field<'_>| {
            field.role == ParameterRole::Plain
                && key::is_account(field.name)
                && !field.within.content
                && !field.name.ends_with(Class::Host)
        };
        let fields = self.fields.all.iter().filter(|field| {
            (field.value.is_string() || field.value.is_number())
                && (field.role == ParameterRole::Recipient || is_an_account(field))
                && !field.name.has(Class::Sender)
        });
        fields.flat_map(|field| addresses(&field.text()).into_iter().map(move |name| (field, name))).collect()
    }
}

/// Extracts the mail addresses from `Ada <ada@example.com>, bo@example.com`. With none, splits on `,` and `;`.
fn addresses(text: &str) -> Vec<String> {
    let words = text.split(|mark: char| mark.is_whitespace() || ",;<>\"".contains(mark));
    let mut found: Vec<_> = words.filter(|word| word.contains('@')).map(str::to_owned).collect();
    if found.is_empty() {
        found
            .extend(text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned));
    }
    found
}
