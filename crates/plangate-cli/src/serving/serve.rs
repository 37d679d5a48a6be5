//! `plangate serve`

use std::net::IpAddr;
use std::num::{NonZeroU32, NonZeroUsize};

use plangate_server::{Limits, Server, Settings};

use super::{GateOptions, WaitOption};
use crate::options::ContextOption;
use crate::{Exit, output};

const FIRST_APPROVER: &str = "reviewer";

#[derive(clap::Args)]
pub(crate) struct ServeArgs {
    #[command(flatten)]
    gate: GateOptions,
    #[command(flatten)]
    context: ContextOption,
    /// The address to listen on. Beyond loopback, put a proxy with TLS in front
    #[arg(long, value_name = "ADDRESS", default_value_t = Settings::default().address.ip())]
    host: IpAddr,
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = Settings::default().address.port())]
    port: u16,
    /// A name that requests may call the server by, besides localhost; may be repeated
    #[arg(long = "allow-host", value_name = "NAME")]
    hosts: Vec<String>,
    /// The address at which people reach the page, for the links in notifications [default: the one that it listens on]
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The largest body of a request
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().body_bytes)]
    max_body: usize,
    /// How many of one token's runs may wait to start [default: 1000]
    #[arg(long, value_name = "N")]
    max_waiting: Option<NonZeroU32>,
    /// How many runs may be under way at once [default: 64]
    #[arg(long, value_name = "N")]
    max_running: Option<NonZeroUsize>,
    #[command(flatten)]
    wait: WaitOption,
}

impl ServeArgs {
    pub fn run(self) -> anyhow::Result<Exit> {
        let (gate, usual) = (self.gate.enter()?, Limits::default());
        let settings = Settings {
            address: (self.host, self.port).into(),
            hosts: self.hosts,
            public_url: self.public_url,
            wait: self.wait.duration(),
            context: self.context.read()?.unwrap_or_default(),
            limits: Limits {
                body_bytes: self.max_body,
                waiting: self.max_waiting.map_or(usual.waiting, NonZeroU32::get),
                running: self.max_running.map_or(usual.running, NonZeroUsize::get),
                ..usual
            },
        };
        let server = Server::bind(gate, settings)?;
        server.stop_on_signals()?;
        let sign_in = match server.first_link(FIRST_APPROVER)? {
            Some(link) => {
                format!("Sign in as `{FIRST_APPROVER}` with this link, which is shown only once:\n{link}")
            }
            None => "For a new sign-in: plangate token create NAME --role approver".to_owned(),
        };
        output::print(&format!("Listening on {}\n{sign_in}\n", server.url()))?;
        server.run()?;
        Ok(Exit::Done)
    }
}
