//! Formation flight for FlightGear as it is installed, with no patch and no setting.
//!
//! On default settings FlightGear shows other aircraft about 170 ms plus the network's delay in the past. This crate
//! sends it aircraft that are predicted to its present and stamped on its clock, and holds its display there.
//!
//! - [`Bridge`] runs beside one FlightGear and joins it to an inphase server. It is the more accurate.
//! - [`Relay`] is a server that FlightGear joins directly.
//! - [`Message`], [`Position`] and [`Properties`] read and write the protocol.
//!
//! None of them does I/O or reads a clock. `inphase flightgear bridge` and `inphase flightgear serve` add the sockets.
//!
//! ```
//! use inphase::{Geodetic, LocalTime};
//! use inphase_flightgear::{Message, Position, Relay, RelayConfig};
//!
//! let mut relay = Relay::new(RelayConfig::default())?;
//! for (callsign, address) in [("LEAD", "127.0.0.1:5001"), ("WING", "127.0.0.1:5002")] {
//!     let mut position = Position::new(callsign.parse()?, "Aircraft/ufo/Models/ufo.xml".parse()?);
//!     position.position = Geodetic::new(45.0, -30.0, 1500.0).to_ecef();
//!     for datagram in relay.handle_datagram(address.parse()?, &position.encode(), LocalTime::ZERO)? {
//!         let Message::Position(shown) = Message::decode(&datagram.bytes)? else { unreachable!() };
//!         assert_eq!((datagram.to.port(), shown.callsign.as_bytes()), (5001, &b"WING"[..]));
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bridge;
mod clock;
mod error;
mod feed;
mod protocol;
mod relay;
mod simulator;
mod steering;
#[cfg(test)]
mod tests;

pub use bridge::{Bridge, BridgeConfig};
pub use error::Error;
pub use feed::Datagram;
pub use protocol::{Callsign, Encoding, MAX_DATAGRAM_BYTES, Message, ModelPath, Position, Properties, Value};
pub use relay::{Relay, RelayConfig};
