//! Stands in for a keyboard and a mouse, for the server's bots and the scripted players alike.

use inphase::model::Poses;
use inphase::{Body, SharedTime, Vec3};
use inphase_movement::{Aircraft, AircraftInput, AircraftState, Autopilot, CarInput, CharacterInput, Level};

use crate::weapons::Hands;

const EYE: Vec3 = Vec3::new(0.0, 1.6, 0.0);

/// Weaves towards `goal`, and fires at the nearest enemy in sight. `frame` is the soldier's base.
pub fn fight(
    (me, frame): (Vec3, Body),
    goal: Vec3,
    enemies: impl Iterator<Item = Vec3>,
    (level, poses, now): (&Level, &dyn Poses, SharedTime),
) -> (CharacterInput, Hands) {
    let (t_s, yaw_rad) = (now.as_secs_f64(), |way: Vec3| (-way.x).atan2(-way.z));
    let weave = (2.0 * t_s + 0.3 * me.x).sin();
    let keys = CharacterInput::default().with_yaw_rad(yaw_rad(goal - me)).with_stick(0.6 * weave, 1.0);
    let ways = enemies.map(|enemy| enemy + Vec3::Y - me - EYE);
    let in_sight = ways.filter(|&way| way.length() < 45.0 && level.ray(me + EYE, way, poses).is_none());
    let Some(way) = in_sight.min_by(|one, other| one.length().total_cmp(&other.length())) else {
        return (keys, Hands::default());
    };
    let aim = frame.rotation.inverse() * way.normalize_or_zero();
    let launcher = way.length() > 8.0 && weave > 0.95;
    (
        keys,
        Hands {
            yaw_rad: (yaw_rad(aim) + 0.03 * weave) as f32,
            pitch_rad: aim.y.asin() as f32,
            rifle: true,
            launcher,
        },
    )
}

/// Laps the point, outside the crates.
pub fn drive(car: Body) -> CarInput {
    let ahead = (car.position + Vec3::Y.cross(car.position) * 0.5).normalize_or_zero() * 26.0;
    let way = car.rotation.inverse() * (ahead - car.position);
    CarInput::default()
        .with_steering(2.0 * way.x.atan2(-way.z))
        .with_throttle(1.0 - car.velocity.length() / 12.0)
}

/// Circles the point.
pub fn fly(state: &AircraftState) -> AircraftInput {
    let gear_up = AircraftInput::default().with_gear_up(true);
    Autopilot::new(50.0, 80.0, 0.7).fly(&Aircraft::default(), state, &Default::default(), gear_up)
}
