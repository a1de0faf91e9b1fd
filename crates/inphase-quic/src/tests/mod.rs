//! Real QUIC, with real cryptography, over simulated links in virtual time.

mod admission;
mod closing;
mod network;
mod sessions;
mod traffic;
