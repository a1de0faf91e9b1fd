//! QUIC's settings for real-time traffic. Its defaults suit downloads: they queue data and slow down on loss.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::congestion::{Controller, ControllerFactory};
use quinn_proto::{AckFrequencyConfig, EndpointConfig, HashedConnectionIdGenerator, TransportConfig};
use ring::hmac;

use crate::{Error, Identity};

/// Never the limit on a working link, nor through an outage: QUIC sends nothing at all once it is full, and then
/// takes about as long as the outage lasted to notice that the link is back.
const WINDOW_BYTES: u64 = 512 << 10;
/// Unacknowledged message bytes: 640 kB/s at a 100 ms round trip, without crowding out the datagrams for long.
const MESSAGE_WINDOW_BYTES: u32 = 64 << 10;
/// QUIC paces a tick's datagrams out, at a window each round trip. More than that would be stale, and the oldest is dropped.
const DATAGRAM_QUEUE_BYTES: usize = WINDOW_BYTES as usize;
/// Keeps address translators open and finds a restarted server soon.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(1);
/// A typical game's round trip. QUIC's 333 ms would wait a second to repeat a lost handshake packet.
const INITIAL_ROUND_TRIP: Duration = Duration::from_millis(100);
/// Nothing here waits on acknowledgements, so they can wait for a packet that is going anyway.
const PACKETS_PER_ACKNOWLEDGEMENT: u32 = 10;
/// A restarted server tells a thousand of its former clients each second.
const MIN_RESET_INTERVAL: Duration = Duration::from_millis(1);
/// The page's stream, HTTP/3's three, and room for those that browsers open to see that unknown ones are tolerated.
const BROWSER_STREAMS: u32 = 8;

pub(super) fn transport(idle_timeout: Duration) -> Result<Arc<TransportConfig>, Error> {
    native_transport(idle_timeout).map(Arc::new)
}

/// A server must give its limits before it knows what kind of client it has. A native one gains nothing by the further
/// streams: what it sends on them stays unread, and fills its own window.
pub(super) fn transport_with_browsers(idle_timeout: Duration) -> Result<Arc<TransportConfig>, Error> {
    let mut config = native_transport(idle_timeout)?;
    config.max_concurrent_bidi_streams(1u32.into()).max_concurrent_uni_streams(BROWSER_STREAMS.into());
    Ok(Arc::new(config))
}

fn native_transport(idle_timeout: Duration) -> Result<TransportConfig, Error> {
    let mut acknowledgements = AckFrequencyConfig::default();
    acknowledgements.ack_eliciting_threshold(PACKETS_PER_ACKNOWLEDGEMENT.into());
    let mut config = TransportConfig::default();
    config
        .congestion_controller_factory(Arc::new(FixedWindow))
        .datagram_send_buffer_size(DATAGRAM_QUEUE_BYTES)
        .max_concurrent_bidi_streams(0u32.into())
        .max_concurrent_uni_streams(1u32.into())
        .send_window(MESSAGE_WINDOW_BYTES.into())
        .stream_receive_window((2 * MESSAGE_WINDOW_BYTES).into())
        .receive_window((2 * MESSAGE_WINDOW_BYTES).into())
        .max_idle_timeout(Some(idle_timeout.try_into().map_err(Error::setup)?))
        .keep_alive_interval(Some(KEEP_ALIVE_INTERVAL))
        .initial_rtt(INITIAL_ROUND_TRIP)
        .ack_frequency_config(Some(acknowledgements))
        // Every datagram fits QUIC's smallest packet size.
        .mtu_discovery_config(None);
    Ok(config)
}

/// Derives the keys for connection ids and stateless resets, so that a server restarted with the same identity
/// tells its former clients at once. Its location keeps neighbours that share a certificate from resetting each other.
pub(super) fn server_endpoint(identity: &Identity, location: &str) -> Result<EndpointConfig, Error> {
    let derive = |purpose: &[u8]| {
        let context = [purpose, location.as_bytes()];
        identity.restart_secret.expand(&context, hmac::HMAC_SHA256).map(hmac::Key::from).map_err(Error::setup)
    };
    let id_tag = hmac::sign(&derive(b"connection ids")?, &[]);
    let id_key = bytes::Buf::get_u64(&mut id_tag.as_ref());
    let mut config = EndpointConfig::new(Arc::new(derive(b"resets")?));
    config
        .cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(id_key)))
        .min_reset_interval(MIN_RESET_INTERVAL);
    Ok(config)
}

/// Leaves congestion to the core, which lowers its byte budget when delay rises. Loss alone is no reason to slow down.
#[derive(Clone, Copy)]
struct FixedWindow;

impl Controller for FixedWindow {
    fn on_congestion_event(&mut self, _now: Instant, _sent: Instant, _persistent: bool, _lost_bytes: u64) {}

    fn on_mtu_update(&mut self, _mtu: u16) {}

    fn window(&self) -> u64 {
        WINDOW_BYTES
    }

    fn initial_window(&self) -> u64 {
        WINDOW_BYTES
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(*self)
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for FixedWindow {
    fn build(self: Arc<Self>, _now: Instant, _mtu: u16) -> Box<dyn Controller> {
        Box::new(*self)
    }
}
