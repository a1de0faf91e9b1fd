//! Records a client that watches a hundred circling entities over a bad link, in virtual time: a large file to
//! measure `inphase inspect` on.
//!
//! `cargo run --release -p inphase-record --example long_session -- FILE [SECONDS]`

use std::error::Error;

use inphase::{Kind, Motion, Quat, Schema, Signal, Vec3};
use inphase_lab::{Frames, Lab, Link, PeerId};
use inphase_record::Recorder;

const ENTITIES: u32 = 100;
const DEFAULT_SECONDS: f64 = 3600.0;

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let file = args.next().ok_or("usage: long_session FILE [SECONDS]")?;
    let seconds = args.next().map_or(Ok(DEFAULT_SECONDS), |text| text.parse())?;

    let kind = Kind::new("aircraft").with_signal(Signal::unit("throttle")).always_relevant();
    let mut lab = Lab::new(Schema::new("long-session").with_kind(kind), 1)?;
    lab.set_frames(PeerId::SERVER, Frames::PerSecond(60.0));
    let viewer = lab.connect(Link::from_rtt_ms(100.0).with_jitter_ms(10.0).with_burst_loss(0.05, 12.0))?;
    lab.run_until_joined()?;
    let recorder = Recorder::create(file)?.waiting_for_disk();
    recorder.record_client(lab.client_mut(viewer), "viewer");

    let start_s = lab.now_s();
    let spawn = |index| lab.server_mut().spawn("aircraft", flight(index, start_s), &[]);
    let entities = (0..ENTITIES).map(spawn).collect::<Result<Vec<_>, _>>()?;
    while let Some(peer) = lab.next_frame(start_s + seconds) {
        lab.update(peer);
        let (t_s, server) = (lab.now_s(), lab.server_mut());
        for (index, &entity) in (0..).zip(&entities).filter(|_| peer == PeerId::SERVER) {
            server.set_signal(entity, "throttle", 0.5 + 0.5 * (0.1 * t_s).sin())?;
            server.publish(entity, flight(index, t_s))?;
        }
        while server.poll_event().is_some() {}
        while lab.client_mut(viewer).poll_event().is_some() {}
    }
    Ok(recorder.finish()?)
}

/// A circle of 400 m at 40 to 80 m/s, rising and falling.
fn flight(index: u32, t_s: f64) -> Motion {
    let angle = (0.1 + 0.001 * f64::from(index)) * t_s + f64::from(index);
    let turn = Quat::from_scaled_axis(Vec3::Z * angle);
    Motion::new(turn * Vec3::new(400.0, 0.0, 20.0 * (7.0 * angle).sin()), turn)
}
