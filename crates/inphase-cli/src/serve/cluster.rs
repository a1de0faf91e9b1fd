//! The settings that make a server one of several in a world.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use inphase_cluster::{Cluster, ClusterOptions};
use inphase_quic::QuicServer;
use serde::Deserialize;

#[derive(clap::Args, Deserialize, Debug, Default, PartialEq)]
#[serde(deny_unknown_fields, default)]
#[command(next_help_heading = "One world on several servers (in the file, under [cluster])")]
pub struct ClusterSettings {
    /// Share a world with other servers through this NATS, which must run JetStream
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// The world to join
    #[arg(long, value_name = "NAME")]
    world: Option<String>,
    /// What viewers see as the home of this server's entities
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// The JetStream domain that keeps the world's bucket. Across leaf nodes, give every server the same
    #[arg(long, value_name = "NAME")]
    nats_domain: Option<String>,
    /// A NATS .creds file
    #[arg(long, value_name = "FILE")]
    nats_credentials: Option<PathBuf>,
    /// PEM certificates to trust for NATS, in place of the system's
    #[arg(long, value_name = "FILE")]
    nats_ca: Option<PathBuf>,
    /// A PEM certificate to show to NATS
    #[arg(long, value_name = "FILE")]
    nats_certificate: Option<PathBuf>,
    /// That certificate's PEM private key
    #[arg(long, value_name = "FILE")]
    nats_private_key: Option<PathBuf>,
}

impl ClusterSettings {
    /// Fills in what is not set from `file`.
    pub fn or(self, file: Self) -> Self {
        Self {
            nats: self.nats.or(file.nats),
            world: self.world.or(file.world),
            name: self.name.or(file.name),
            nats_domain: self.nats_domain.or(file.nats_domain),
            nats_credentials: self.nats_credentials.or(file.nats_credentials),
            nats_ca: self.nats_ca.or(file.nats_ca),
            nats_certificate: self.nats_certificate.or(file.nats_certificate),
            nats_private_key: self.nats_private_key.or(file.nats_private_key),
        }
    }

    pub fn paths(&mut self) -> [&mut Option<PathBuf>; 4] {
        [
            &mut self.nats_credentials,
            &mut self.nats_ca,
            &mut self.nats_certificate,
            &mut self.nats_private_key,
        ]
    }

    /// `None` for a lone server.
    pub fn options(&self) -> anyhow::Result<Option<ClusterOptions>> {
        let (Some(url), Some(world), Some(name)) = (&self.nats, &self.world, &self.name) else {
            ensure!(*self == Self::default(), "to join a world, give all of --nats, --world and --name");
            return Ok(None);
        };
        let mut options = ClusterOptions::new(url, world, name);
        options.jetstream_domain = self.nats_domain.clone();
        options.credentials_file = self.nats_credentials.clone();
        options.ca_file = self.nats_ca.clone();
        options.client_certificate = match (self.nats_certificate.clone(), self.nats_private_key.clone()) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => bail!("give both --nats-certificate and --nats-private-key, or neither"),
        };
        Ok(Some(options))
    }
}

/// As [`QuicServer::run_for`], while keeping up with the other servers if there are any.
pub fn run_for(
    server: &mut QuicServer,
    cluster: Option<&mut Cluster>,
    span: Duration,
) -> Result<(), inphase_quic::Error> {
    let (Some(cluster), started) = (cluster, Instant::now()) else { return server.run_for(span) };
    while started.elapsed() < span {
        server.run_for(Cluster::EXCHANGE_INTERVAL)?;
        cluster.exchange(server);
    }
    Ok(())
}
