//! The machines that a command names without writing a URL.

use std::net::Ipv6Addr;

use super::Walker;
use super::call::MatchedForm;
use crate::options::Arguments;
use crate::pattern::{fits, listed};
use crate::tables::words::{DNS_WORDS, LOOPBACK, SOCAT_NETWORKS, SOCAT_PROXIES};
use crate::tables::{Address, HostSettings, Venue};
use crate::value::Value;

impl Walker<'_> {
    pub(super) fn note_hosts_in_options(&mut self, arguments: &Arguments<'_>) {
        for &(options, address) in arguments.program.hosts {
            arguments.values(options).for_each(|value| self.note_address(value.text, address));
        }
    }

    /// Records the hosts in the first `count` operands. Skips numbers, which are ports or the values of options
    /// that the tables do not list.
    pub(super) fn note_hosts_in_operands(&mut self, form: MatchedForm<'_>, count: usize, address: Address) {
        let operands = form.operands.iter().filter(|operand| !is_small_number(operand.text));
        operands.take(count).for_each(|operand| self.note_address(operand.text, address));
    }

    /// Notes the host in `key=value` or `key value`, if the key is one of `settings`.
    pub(super) fn note_setting(&mut self, text: &str, settings: HostSettings) {
        let Some((key, value)) = text.trim_start().split_once(['=', ' ', '\t']) else { return };
        let key = key.to_ascii_lowercase();
        let is_among = |keys: &str| keys.split(' ').any(|wanted| fits(wanted, '*', &key));
        if let Some(&(_, address)) = settings.iter().find(|(keys, _)| is_among(keys)) {
            self.note_address(value.trim_start_matches(['=', ' ']).trim_matches(['"', '\'']), address);
        }
    }

    pub(super) fn note_address(&mut self, text: &str, address: Address) {
        match address {
            Address::Elsewhere
                if !text.contains('.') || text.starts_with("0.0.0.0") || listed(LOOPBACK, text, true) => {}
            Address::Inventory if !text.contains(',') => {}
            Address::HostAndPath if text.contains("://") => self.note_host(text),
            Address::Host | Address::Elsewhere | Address::Inventory => {
                text.split([',', ' ']).for_each(|host| self.note_host(host))
            }
            Address::HostAndPath => remote_side(text).into_iter().for_each(|host| self.note_host(host)),
            Address::Login => {
                let login = text.rsplit_once('@').filter(|(user, _)| !user.is_empty());
                login.into_iter().for_each(|(_, host)| self.note_host(host));
            }
            Address::Lookup if text.starts_with('+') || listed(DNS_WORDS, text, true) => {}
            Address::Lookup => self.note_host(text),
            Address::Image => {
                let registry = text.split_once('/').map(|(first, _)| first);
                let registry = registry.filter(|name| name.contains(['.', ':']) && !name.starts_with('.'));
                registry.into_iter().for_each(|host| self.note_host(host));
            }
            Address::Override => {
                fields(text).into_iter().skip(2).for_each(|hosts| self.note_address(hosts, Address::Host));
            }
            Address::Tunnel => {
                // A tunnel to `localhost` ends on one of the two machines that are already connected.
                let target = fields(&text.replace(' ', ":")).into_iter().nth_back(1).map(str::to_owned);
                target
                    .filter(|host| !listed(LOOPBACK, host, true))
                    .iter()
                    .for_each(|host| self.note_host(host));
            }
            Address::Socat => text.split("!!").for_each(|one| self.note_socat_address(one)),
            Address::Setting(settings) => self.note_setting(text, settings),
            Address::Connection(settings) => {
                if text.contains("://") {
                    self.note_host(text);
                }
                let joined = text.replace(" =", "=").replace("= ", "=");
                joined.split([' ', '?', '&']).for_each(|pair| self.note_setting(pair, settings));
            }
            Address::OpenCommands => {
                let opens = text.split([';', '\n', '&']).filter_map(|line| line.trim().strip_prefix("open "));
                opens.filter_map(|words| words.rsplit(' ').next()).for_each(|host| self.note_host(host));
            }
            Address::Repository => {
                let place = text.strip_prefix("sftp:").or(text.contains("://").then_some(text));
                place.into_iter().for_each(|place| self.note_address(place, Address::HostAndPath));
            }
            Address::Line => self.note_hosts_in_line(text),
        }
    }

    /// Records the host of an unambiguous `user@example.com:path` argument, for any program.
    pub(super) fn note_if_remote_path(&mut self, text: &str) {
        let Some((user, rest)) = text.split_once('@') else { return };
        let host = rest.split_once(':').map_or("", |(host, _)| host);
        let domain = host.rsplit_once('.').map_or("", |(_, domain)| domain);
        let is_name =
            |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c));
        if is_name(user) && is_name(host) && domain.starts_with(char::is_alphabetic) {
            self.note_host(host);
        }
    }

    fn note_socat_address(&mut self, text: &str) {
        let Some((kind, rest)) = text.split_once(':') else { return };
        let (kind, rest) = (kind.to_ascii_lowercase(), rest.split(',').next().unwrap_or_default());
        let (protocol, mode) = kind.split_once('-').unwrap_or((&kind, ""));
        let protocol = protocol.trim_end_matches(['4', '5', '6']);
        let hosts = match protocol {
            "exec" | "system" | "shell" => return self.note_hosts_in_line(rest.trim_matches(['"', '\''])),
            _ if mode.starts_with(['l', 'r']) || mode.ends_with("server") => 0,
            _ if listed(SOCAT_PROXIES, protocol, false) => 3,
            _ => usize::from(listed(SOCAT_NETWORKS, protocol, false)),
        };
        let names = fields(rest).into_iter().take(hosts);
        names.for_each(|host| self.note_host(host));
    }

    /// Walks a shell line, such as the `ssh` command passed to `rsync -e`, and keeps only the hosts found.
    fn note_hosts_in_line(&mut self, line: &str) {
        let outer = std::mem::take(&mut self.found);
        self.run_line("", &Value::new(line), Venue::Here, None);
        let inner = std::mem::replace(&mut self.found, outer);
        self.found.hosts.extend(inner.hosts);
        inner.urls.iter().for_each(|url| self.note_host(url));
    }

    fn note_host(&mut self, text: &str) {
        // On another machine, `localhost` is that machine.
        let host = host_in(text).filter(|host| !(self.scope.remote && listed(LOOPBACK, host, true)));
        self.found.hosts.extend(host);
    }
}

fn is_small_number(text: &str) -> bool {
    let is_number = |part: &str| part.parse::<u16>().is_ok();
    text.split_once(['.', '-']).map_or(is_number(text), |(left, right)| {
        is_number(left) && is_number(right) && !text.starts_with("127.")
    })
}

/// The host in a URL, `user@host:port` or `//host/share`. The path of a socket has none.
fn host_in(text: &str) -> Option<String> {
    let authority = match text.rsplit_once("://") {
        Some(("unix" | "file" | "npipe" | "fd", _)) => return None,
        Some((_, rest)) => rest.split(['/', '?', '#']).next()?,
        None => text.strip_prefix("tcp:").unwrap_or(text),
    };
    let rest = authority.rsplit('@').next()?;
    let rest = ["//", r"\\"].iter().find_map(|share| rest.strip_prefix(share)).unwrap_or(rest);
    let host = match rest.find(']') {
        Some(end) => &rest[..=end],
        None if rest.split('%').next()?.parse::<Ipv6Addr>().is_ok() => return Some(format!("[{rest}]")),
        None => rest.split([':', '/', '\\']).next()?,
    };
    // In ssh's settings, `%h` stands for a host that is named elsewhere.
    let names_none = matches!(host, "" | "." | ".." | "-" | "none" | "%h" | "%n") || is_small_number(host);
    (!names_none).then(|| host.to_owned())
}

/// Returns the `user@host` of `user@host:path`, or `None` if a slash or a drive letter makes it a local path.
fn remote_side(text: &str) -> Option<&str> {
    let [host, _, ..] = fields(text)[..] else { return None };
    let is_drive = matches!(host.as_bytes(), [b'A'..=b'Z']) || text.get(1..3) == Some(":\\");
    (!host.contains('/') && !is_drive).then_some(host)
}

/// The parts between colons, keeping an IPv6 address in brackets whole.
fn fields(text: &str) -> Vec<&str> {
    let mut in_brackets = false;
    let is_separator = |character| {
        in_brackets = character == '[' || in_brackets && character != ']';
        character == ':' && !in_brackets
    };
    text.split(is_separator).collect()
}
