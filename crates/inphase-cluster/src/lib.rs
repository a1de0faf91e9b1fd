//! Joins several inphase servers into one world, over [NATS](https://nats.io) with JetStream.
//!
//! The core decides what the servers say to each other. This crate carries it, on a thread of its own, and keeps in a
//! key-value bucket the two things that they must agree on: whose clock the world follows, and which ids are whose.
//!
//! ```no_run
//! use inphase::{Server, ServerConfig};
//! use inphase_cluster::{Cluster, ClusterOptions};
//! use inphase_quic::QuicServer;
//!
//! let mut core = Server::adopting_schema(ServerConfig::default())?;
//! let options = ClusterOptions::new("nats://127.0.0.1:4222", "earth", "frankfurt");
//! let mut cluster = Cluster::join(&mut core, options, inphase_quic::now)?;
//! let mut server = QuicServer::bind("127.0.0.1:4433", core)?;
//! loop {
//!     server.run_for(Cluster::EXCHANGE_INTERVAL)?;
//!     cluster.exchange(&mut server);
//!     while let Some(event) = server.poll_event() {
//!         println!("{event:?}");
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod announcement;
mod bucket;
mod carrier;
mod cluster;
mod error;
mod fault;
mod lease;
mod options;
mod presence;
mod registry;

pub use cluster::{Cluster, ClusterStats};
pub use error::Error;
pub use fault::Fault;
pub use options::ClusterOptions;
