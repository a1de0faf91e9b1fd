//! The server's own players. Each gives its model the same inputs that a person would.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use inphase::{Body, EntityId, Error, Motion, Server, Vec3};
use inphase_movement::{
    Aircraft, AircraftInput, Autopilot, Buttons, Car, CarInput, Character, CharacterInput,
};

use crate::island::{CAROUSEL_CENTRE, circuit, circuit_heading_rad};
use crate::schema::{Mode, NAME, TANKER};

const GRAVITY_MPS2: f64 = 9.81;
const ORBIT_RADIUS_M: f64 = 600.0;
const ORBIT_HEIGHT_M: f64 = 170.0;
const ORBIT_SPEED_MPS: f64 = 46.0;
// Each loop is about a third as quick as the one inside it, the innermost being the autopilot's.
const POSITION_GAIN_PER_S: f64 = 0.13;
const COURSE_GAIN_PER_S: f64 = 0.45;
/// How far round the circuit a driver looks.
const LOOK_AHEAD_RAD: f64 = 0.14;
/// A driver that has been knocked into a wall, or boxed in, is put back on the road after this long.
const STUCK_S: f64 = 6.0;
const NAMES: [&str; 10] =
    ["Heron", "Swift", "Hare", "Lynx", "Stoat", "Otter", "Vole", "Newt", "Wren", "Mole"];

pub struct Bots {
    pub tanker: EntityId,
    bots: Vec<(EntityId, Role)>,
}

enum Role {
    /// At this place in the tanker's axes.
    Wingman(Vec3),
    Driver {
        speed_mps: f64,
        lane_m: f64,
        last_moved_s: f64,
    },
    Walker {
        radius_m: f64,
        pace: f64,
    },
    Rider,
}

impl Bots {
    pub fn spawn(server: &mut Server) -> Result<Self, Error> {
        let start = orbit_near(Vec3::Z);
        let flying = Aircraft::default().in_flight(start.position, FRAC_PI_2, ORBIT_SPEED_MPS, -0.35);
        let tanker = server.spawn(TANKER, flying, &[0])?;
        server.set_property(tanker, NAME, "Tanker".to_owned())?;

        let (leader, now_s) = (body(server, tanker)?, server.now().as_secs_f64());
        let wingman = |x| {
            let place = Vec3::new(x, -1.0, 2.0);
            (Mode::Fly, leader.at_offset(place).into(), Role::Wingman(place))
        };
        let driver = |angle_rad, speed_mps, lane_m| {
            (Mode::Drive, on_circuit(angle_rad), Role::Driver { speed_mps, lane_m, last_moved_s: now_s })
        };
        let walker = |radius_m, pace| {
            (Mode::Walk, Motion::at([radius_m - 5.0, 0.1, 6.0]), Role::Walker { radius_m, pace })
        };
        let cast = [
            wingman(-27.0),
            wingman(27.0),
            driver(0.1, 17.0, -3.5),
            driver(1.6, 18.0, 3.5),
            driver(3.1, 17.0, -3.5),
            driver(4.7, 18.0, 3.5),
            walker(4.0, 0.5),
            walker(7.0, -0.7),
            walker(9.5, 1.0),
            (Mode::Walk, Motion::at(CAROUSEL_CENTRE + Vec3::new(3.0, 0.3, 0.0)), Role::Rider),
        ];
        let mut bots = Vec::new();
        for (((mode, motion, role), name), colour) in cast.into_iter().zip(NAMES).zip(1..) {
            let id = server.spawn(mode.kind(), motion, &[colour])?;
            server.set_property(id, NAME, name.to_owned())?;
            bots.push((id, role));
        }
        Ok(Self { tanker, bots })
    }

    pub fn act(&mut self, server: &mut Server) -> Result<(), Error> {
        let (tanker, now_s) = (body(server, self.tanker)?, server.now().as_secs_f64());
        // It rises and sinks, or there would be nothing to predict.
        let mut target = orbit_near(tanker.position);
        target.position.y += 10.0 * (now_s / 9.0).sin();
        fly(server, self.tanker, target)?;
        for (id, role) in &mut self.bots {
            let own = body(server, *id)?;
            match role {
                Role::Wingman(place) => fly(server, *id, tanker.at_offset(*place))?,
                Role::Driver { speed_mps, lane_m, last_moved_s } => {
                    server.set_input::<Car>(*id, drive(own, *speed_mps, *lane_m))?;
                    if own.velocity.length() > 3.0 {
                        *last_moved_s = now_s;
                    } else if now_s - *last_moved_s > STUCK_S {
                        *last_moved_s = now_s;
                        server.teleport(*id, on_circuit(own.position.z.atan2(own.position.x) + 0.1))?;
                    }
                }
                Role::Walker { radius_m, pace } => {
                    server.set_input::<Character>(*id, walk(own, *radius_m, *pace, now_s))?
                }
                Role::Rider => {}
            }
        }
        Ok(())
    }
}

pub fn body(server: &Server, id: EntityId) -> Result<Body, Error> {
    Ok(server.entity(id).ok_or(Error::UnknownEntity(id))?.estimate(server.now()))
}

pub fn on_circuit(angle_rad: f64) -> Motion {
    Car::default().parked(circuit(angle_rad), circuit_heading_rad(angle_rad))
}

fn level(vector: Vec3) -> Vec3 {
    Vec3::new(vector.x, 0.0, vector.z)
}

fn orbit_near(position: Vec3) -> Body {
    let spin = Vec3::Y * (ORBIT_SPEED_MPS / ORBIT_RADIUS_M);
    let position = level(position).normalize_or_zero() * ORBIT_RADIUS_M + Vec3::Y * ORBIT_HEIGHT_M;
    Body { position, velocity: spin.cross(position), spin, ..Body::default() }
}

/// Chooses a speed, a height and a bank that close on `target`.
pub fn towards(own: Body, target: Body) -> Autopilot {
    let wanted = level(target.velocity + (target.position - own.position) * POSITION_GAIN_PER_S);
    let speed_mps = wanted.dot(own.velocity.normalize_or_zero()).clamp(36.0, 70.0);
    let to_the_left_rad = own.velocity.cross(wanted).y.atan2(own.velocity.dot(wanted));
    let turn_rad_per_s = target.spin.y + COURSE_GAIN_PER_S * to_the_left_rad;
    let bank_rad = -(own.velocity.length() * turn_rad_per_s / GRAVITY_MPS2).atan();
    Autopilot::new(speed_mps, target.position.y, bank_rad.clamp(-0.7, 0.7))
}

fn fly(server: &mut Server, id: EntityId, target: Body) -> Result<(), Error> {
    let input = towards(body(server, id)?, target).fly(
        &Aircraft::default(),
        server.state::<Aircraft>(id)?,
        server.aux::<Aircraft>(id)?,
        AircraftInput::default().with_gear_up(true),
    );
    server.set_input::<Aircraft>(id, input)
}

fn drive(own: Body, speed_mps: f64, lane_m: f64) -> CarInput {
    let ahead = circuit(own.position.z.atan2(own.position.x) + LOOK_AHEAD_RAD);
    let way = own.rotation.inverse() * (ahead + ahead.normalize_or_zero() * lane_m - own.position);
    CarInput::default()
        .with_steering(3.5 * way.x.atan2(-way.z))
        .with_throttle(0.4 * (speed_mps - own.velocity.length()))
}

/// Round the middle of the square, one way or the other by the sign of `pace`, with a hop now and then.
fn walk(own: Body, radius_m: f64, pace: f64, now_s: f64) -> CharacterInput {
    let from_middle = own.position - Vec3::new(-5.0, 0.0, 6.0);
    let angle_rad = from_middle.z.atan2(from_middle.x) + (PI / 8.0).copysign(pace);
    let way = Vec3::new(angle_rad.cos(), 0.0, angle_rad.sin()) * radius_m - from_middle;
    CharacterInput::default()
        .with_stick(0.0, pace.abs())
        .with_yaw_rad(f64::atan2(-way.x, -way.z))
        .with_buttons(Buttons::JUMP, (now_s + radius_m) % TAU < 0.1)
}
