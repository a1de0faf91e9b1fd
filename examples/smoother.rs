//! Smooths an entity for netcode that you already have, with a `Track` and nothing else of inphase.
//! The server stamps its packets in milliseconds, on a clock whose offset from ours is unknown.

use inphase::{InvalidMotion, Motion, SharedTime, Track, Vec3, View};
use inphase_lab::{Channel, Link, percentile};

const SERVER_CLOCK_AHEAD_S: f64 = 86_400.0;
const SPEED_MPS: f64 = 6.0;

struct Packet {
    server_ms: u32,
    position: [f32; 3],
}

/// With `Track::sample` once a frame, this is the whole integration.
fn receive(track: &mut Track, packet: &Packet, arrived_s: f64) -> Result<(), InvalidMotion> {
    // `Buffered` learns the offset between the clocks, so each time stays on its own.
    let sent = SharedTime::from_millis(packet.server_ms.into());
    track.push(sent, Motion::at(Vec3::from_f32(packet.position)), SharedTime::from_secs_f64(arrived_s))
}

fn true_position(t_s: f64) -> Vec3 {
    let angle = t_s * SPEED_MPS / 10.0;
    Vec3::new(angle.cos(), angle.sin(), 0.0) * 10.0
}

/// Stands in for your netcode: a minute of packets at 20 Hz, with their times of arrival, in that order.
fn arrivals(mut link: Link) -> Vec<(f64, Packet)> {
    let (mut channel, mut arrivals) = (Channel::new(1), Vec::new());
    for sent_s in (0..1200).map(|tick| f64::from(tick) / 20.0) {
        let server_ms = ((sent_s + SERVER_CLOCK_AHEAD_S) * 1000.0).round() as u32;
        let position = true_position(sent_s).to_f32();
        let copies = channel.send(&mut link.down, sent_s, size_of::<Packet>());
        arrivals.extend(copies.map(|arrived_s| (arrived_s, Packet { server_ms, position })));
    }
    arrivals.sort_by(|a, b| a.0.total_cmp(&b.0));
    arrivals
}

/// The 99th percentile of how far the speed from frame to frame is from the true one.
fn stutter_mps(path: &[Vec3]) -> f64 {
    let errors = path.windows(2).map(|pair| (pair[0].distance(pair[1]) * 60.0 - SPEED_MPS).abs());
    percentile(errors, 99.0).unwrap_or(f64::NAN)
}

fn main() -> Result<(), InvalidMotion> {
    println!("jitter  loss  mean delay  worst error  stutter   unsmoothed");
    for (jitter_ms, loss_percent) in [(0.0, 0.0), (20.0, 5.0), (60.0, 20.0)] {
        let link = Link::from_rtt_ms(150.0).with_jitter_ms(jitter_ms).with_loss_percent(loss_percent);
        let mut packets = arrivals(link).into_iter().peekable();
        let mut track = Track::new(View::Buffered);
        let (mut smoothed, mut raw, mut latest) = (Vec::new(), Vec::new(), Vec3::ZERO);
        let (mut total_delay_s, mut worst_error_m) = (0.0, 0.0_f64);

        for now_s in (0..3600).map(|frame| f64::from(frame) / 60.0) {
            while let Some((arrived_s, packet)) = packets.next_if(|(arrived_s, _)| *arrived_s <= now_s) {
                receive(&mut track, &packet, arrived_s)?;
                latest = Vec3::from_f32(packet.position);
            }
            let Some(shown) = track.sample(SharedTime::from_secs_f64(now_s)) else { continue };

            // `shown.time` is on the server's clock. Only this scoring knows the offset.
            let shown_s = shown.time.as_secs_f64() - SERVER_CLOCK_AHEAD_S;
            total_delay_s += now_s - shown_s;
            worst_error_m = worst_error_m.max(shown.position.distance(true_position(shown_s)));
            smoothed.push(shown.position);
            raw.push(latest);
        }
        println!(
            "{jitter_ms:3} ms  {loss_percent:3}%  {:7.0} ms  {:8.1} cm  {:.2} m/s  {:6.1} m/s",
            total_delay_s / smoothed.len() as f64 * 1000.0,
            worst_error_m * 100.0,
            stutter_mps(&smoothed),
            stutter_mps(&raw),
        );
    }
    Ok(())
}
