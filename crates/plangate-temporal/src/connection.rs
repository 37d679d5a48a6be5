//! Reaching a cluster, with the settings that the Temporal CLI would use.

use std::time::Duration;

use temporalio_client::{Client, ClientOptions, ConnectionOptions, GrpcCompression};
use temporalio_common::envconfig::load_client_config_profile;
use tokio::runtime::Runtime;

use crate::ClusterError;
use crate::error::root_cause;

const CONNECT_WITHIN: Duration = Duration::from_secs(5);

/// Connects to `address`. Namespace, TLS and API key come from `TEMPORAL_*` and `temporal.toml`.
pub(crate) async fn connect(address: &str, identity: &str) -> Result<Client, ClusterError> {
    let settings = |error| ClusterError::Settings(root_cause(&error));
    let mut profile = load_client_config_profile(Default::default(), None).map_err(settings)?;
    profile.address = Some(address.to_owned());
    let namespace = profile.namespace.clone().unwrap_or_else(|| "default".to_owned());
    let mut options = ConnectionOptions::try_from(profile).map_err(settings)?;
    options.identity = identity.to_owned();
    // Most messages are a few hundred bytes, which cost more to compress than to send.
    options.grpc_compression = GrpcCompression::None;
    let connecting = Client::connect(options, ClientOptions::new(namespace).build());
    let reason = match tokio::time::timeout(CONNECT_WITHIN, connecting).await {
        Ok(Ok(client)) => return Ok(client),
        Ok(Err(error)) => root_cause(&error),
        Err(_) => format!("no answer within {CONNECT_WITHIN:?}"),
    };
    Err(ClusterError::Unreachable { address: address.to_owned(), reason })
}

pub(crate) fn runtime(builder: &mut tokio::runtime::Builder) -> plangate::Result<Runtime> {
    let built = builder.enable_all().build();
    built.map_err(|reason| plangate::Error::System { action: "start threads".to_owned(), reason })
}
