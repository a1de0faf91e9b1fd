//! A game that uses every kind of message within two seconds. A step may fail once a peer has been lied to.

use std::time::Duration;

use inphase::model::{CuePolicy, Model, Step, Stepping};
use inphase::*;

/// A model with every buffer in use.
struct Walker(Stepping);

impl Model for Walker {
    type Input = (i8, bool);
    type State = [f64; 2];
    type Aux = u8;
    type Cue = u8;
    type Debug = f32;
    type World = ();

    fn start(&self, motion: &Motion) -> [f64; 2] {
        [motion.position.x, 0.0]
    }

    fn step(&self, [x, speed]: &mut [f64; 2], &(push, shout): &(i8, bool), step: &mut Step<'_, Self>) {
        *speed += f64::from(push) * step.seconds();
        *x += *speed * step.seconds();
        if shout {
            *step.aux_mut() = step.aux().wrapping_add(1);
            step.raise(*step.aux());
            step.debug(|| *x as f32);
            if let Some(impact) = step.cast_ball(Vec3::ZERO, Vec3::X * 100.0, 1.0) {
                step.hit(&impact, 1.0, Vec3::X);
            }
            step.launch("bolt", Motion::at(Vec3::ZERO).with_velocity(Vec3::X * 30.0));
        }
    }

    fn motion(&self, &[x, speed]: &[f64; 2]) -> Motion {
        Motion::at([x, 0.0, 0.0]).with_velocity([speed, 0.0, 0.0])
    }

    fn hit_shapes(&self) -> Vec<HitShape> {
        vec![HitShape::ball(Vec3::ZERO, 0.5)]
    }

    fn stepping(&self) -> Stepping {
        self.0
    }
}

pub fn schema() -> Schema {
    let signals = [
        Signal::float("rpm"),
        Signal::unit("flaps").control(),
        Signal::angle_deg("prop"),
        Signal::integer("gear"),
    ];
    let mut limits = OwnerLimits::default();
    (limits.max_speed_mps, limits.max_acceleration_mps2) = (Some(500.0), Some(300.0));
    let plane = Kind::new("plane").claimable().when_owner_leaves(WhenOwnerLeaves::CoastToRest);
    let variable = Stepping::Variable { max_step: Duration::from_millis(20) };
    let kinds = [
        signals.into_iter().fold(plane.with_view(View::Present), Kind::with_signal),
        Kind::new("cart").with_send_rate_hz(10.0).with_tolerance(0.01, 0.5).with_owner_limits(limits),
        Kind::new("walker").with_model(Walker(Stepping::Fixed)).simulated_by_viewers(),
        Kind::new("bolt").with_model(Walker(Stepping::Fixed)).projectile(),
        Kind::new("runner").with_model(Walker(variable)),
    ];
    kinds.into_iter().fold(Schema::new("fuzz").with_tick_rate_hz(30.0), Schema::with_kind)
}

fn circling(frame: u32) -> Motion {
    let turn = Quat::from_scaled_axis(Vec3::Z * (f64::from(frame) / 40.0));
    Motion::new(turn * Vec3::X * 50.0, turn)
}

/// What the server's game has spawned.
#[derive(Default)]
pub struct Host(Vec<EntityId>);

impl Host {
    pub fn play(&mut self, server: &mut Server, frame: u32) -> Result<(), Error> {
        while server.poll_event().is_some() {}
        for entity in server.entities() {
            let body = entity.estimate(server.now());
            assert!(body.position.is_finite() && body.rotation.is_finite(), "{entity:?} is at {body:?}");
        }
        let (Some(client), &[plane, cart, walker]) = (server.clients().last(), &self.0[..]) else {
            for kind in ["plane", "cart", "walker"].into_iter().skip(self.0.len()) {
                self.0.push(server.spawn(kind, circling(frame), b"host")?);
            }
            return Ok(());
        };
        let predicted = server.entities().find(|entity| entity.authority() == Authority::Predicted(client));
        match (frame, predicted.map(|entity| entity.id())) {
            (12, _) => server.broadcast_message(b"hello")?,
            (16, Some(predicted)) => server.edit::<Walker>(predicted, |[x, _], _| *x += 1.0)?,
            (20, _) => server.set_time_scale(0.5)?,
            (22, _) => server.raise_cue(cart, b"horn", CuePolicy::EVERYONE)?,
            (24, _) => server.teleport(plane, circling(0))?,
            (28, _) => server.set_authority(plane, Authority::Server)?,
            (32, _) => server.set_authority(walker, Authority::Predicted(client))?,
            (38, _) => server.despawn(plane)?,
            _ => {}
        }
        server.publish_on(cart, plane, circling(frame))
    }
}

pub fn play(client: &mut Client, frame: u32) -> Result<(), Error> {
    while client.poll_event().is_some() {}
    for entity in client.entities() {
        let shown = entity.shown();
        assert!(shown.position.is_finite() && shown.rotation.is_finite(), "{} is at {shown:?}", entity.id());
    }
    let controlled: Vec<_> = client.controlled().collect();
    for &id in &controlled {
        let _ = match client.entity(id).map(|entity| entity.kind()) {
            Some("plane") => client
                .set_signal(id, "flaps", f64::from(frame % 5) / 5.0)
                .and_then(|()| client.publish(id, circling(frame))),
            Some("cart") => client.publish_on(id, controlled[0], circling(frame)),
            _ => client.set_input::<Walker>(id, (frame as i8, frame.is_multiple_of(9))),
        };
    }
    let find = |kind: &str, owned: bool| {
        let found = client.entities().find(|entity| entity.kind() == kind && entity.is_owned() == owned);
        found.map(|entity| entity.id()).ok_or_else(|| Error::NoModel(kind.to_owned()))
    };
    match frame {
        4 => client.spawn("plane", circling(frame), b"mine").map(drop),
        5 => client.spawn("cart", circling(frame), &[]).map(drop),
        6 => client.spawn_predicted("walker", circling(frame), &[]).map(drop),
        7 => client.spawn_predicted("runner", circling(frame), &[]).map(drop),
        10 => client.set_viewpoint(Some(Vec3::X)),
        11 => client.send_message(b"hello"),
        13 => client.set_view(find("walker", false)?, View::Simulated),
        14 => client.request_authority(find("plane", false)?),
        18 => client.raise_cue(find("plane", true)?, b"bang", CuePolicy::EVERYONE),
        19 => client.set_echo(find("cart", true)?, Some(View::Buffered)),
        21 => client.set_hidden_state(find("plane", true)?, b"fuel"),
        30 => client.request_authority(find("plane", false)?),
        34 => client.despawn(find("cart", true)?),
        36 => client.release_authority(find("plane", true)?),
        _ => Ok(()),
    }
}
