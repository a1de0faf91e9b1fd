//! Flies a circle and prints where the others are. Start `inphase serve`, then in two more terminals:
//! `cargo run --example pilot -- FINGERPRINT@127.0.0.1:4433 [TOKEN]`

use inphase::{Client, ClientConfig, Kind, Motion, Schema, Signal};
use inphase_quic::{QuicClient, ServerAddress};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let server: ServerAddress =
        args.next().ok_or("give the address that `inphase serve` printed")?.parse()?;
    let server = server.with_token(&args.next().unwrap_or_default());

    let schema = Schema::new("circles").with_kind(Kind::new("plane").with_signal(Signal::unit("throttle")));
    let mut client = QuicClient::connect(&server, Client::new(schema, ClientConfig::default())?)?;
    let circle = |t: f64| Motion::at([500.0 * (t / 10.0).cos(), 1000.0, 500.0 * (t / 10.0).sin()]);
    let plane = client.spawn("plane", circle(inphase_quic::now().as_secs_f64()), &[])?;

    for frame in 0.. {
        let now = client.update()?;
        client.publish(plane, circle(now.as_secs_f64()))?;
        client.set_signal(plane, "throttle", 0.8)?;
        for other in client.entities().filter(|entity| entity.id() != plane && frame % 30 == 0) {
            println!(
                "{} at {:.2?}, throttle {:.1?}",
                other.id(),
                other.shown().position,
                other.signal("throttle")
            );
        }
        client.wait_for_frame(60.0)?;
    }
    Ok(())
}
