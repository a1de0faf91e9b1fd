//! Real QUIC, with real cryptography, over simulated links in virtual time.

mod admission;
mod browser;
mod closing;
mod network;
mod sessions;
mod traffic;
mod webtransport;
