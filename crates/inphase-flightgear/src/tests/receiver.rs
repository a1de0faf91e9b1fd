//! A model of how FlightGear shows one remote aircraft, and its check against a recording of the real one.

use inphase::{Geodetic, Quat, Vec3};

use super::{FOOT_M, decode, numbers, rows};
use crate::Position;
use crate::steering::creep_rate;

const HOUR_S: f64 = 3600.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// The default.
    Classic,
    /// Lag correction, for close aircraft.
    RealTime,
    /// FlightGear's own spectator mode, with its slider at this many seconds.
    Spectator(f64),
    /// Simple time, of versions after 2020.3. The recording does not cover it.
    SimpleTime,
}

#[derive(Clone, Debug, Default)]
pub struct Receiver {
    /// In order of their stamps.
    pub samples: Vec<Position>,
    pub offset_s: Option<f64>,
    /// The mean of stamp minus clock, as each mode takes it, and the stamp that last went into it.
    mean_lead_s: f64,
    last_stamp_s: f64,
}

impl Receiver {
    pub fn read(&mut self, position: Position) {
        match self.samples.last().map(|newest| newest.time_s - position.time_s) {
            Some(age_s) if age_s > 10.0 => self.samples.clear(),
            Some(age_s) if age_s > 0.0 => return,
            Some(0.0) => drop(self.samples.pop()),
            _ => {}
        }
        self.samples.push(position);
    }

    /// The pose shown in a frame at `now_s` whose simulation step is `step_s`.
    pub fn frame(&mut self, mode: Mode, now_s: f64, step_s: f64) -> (Vec3, Quat) {
        let offset_s = self.advance_offset(mode, now_s, step_s);
        self.offset_s = Some(offset_s);
        self.pose_at(now_s + offset_s)
    }

    fn advance_offset(&mut self, mode: Mode, now_s: f64, step_s: f64) -> f64 {
        let &Position { time_s, lag_s, .. } = self.samples.last().unwrap();
        let lead_s = time_s - now_s;
        let hours_s = HOUR_S * (lead_s / HOUR_S).round();
        let counted_s = if mode == Mode::SimpleTime { lead_s } else { lead_s - hours_s };
        let is_new = std::mem::replace(&mut self.last_stamp_s, time_s) != time_s;
        let Some(offset_s) = self.offset_s else {
            self.mean_lead_s = counted_s;
            return if mode == Mode::SimpleTime { 0.0 } else { lead_s - lag_s };
        };
        if is_new {
            self.mean_lead_s += 0.01 * (counted_s - self.mean_lead_s);
        }
        let goal_s = match mode {
            Mode::SimpleTime => {
                return if (-2.0..=1.0).contains(&self.mean_lead_s) { 0.0 } else { self.mean_lead_s };
            }
            Mode::RealTime if self.mean_lead_s.abs() < 0.3 => return hours_s,
            Mode::RealTime => lead_s + 0.48 * lag_s,
            Mode::Classic => lead_s - lag_s,
            Mode::Spectator(delay_s) => lead_s - lag_s - delay_s,
        };
        let error_s = goal_s - offset_s;
        let move_s = creep_rate(error_s) * step_s;
        if error_s > 10.0 || move_s.abs() > error_s.abs() { goal_s } else { offset_s + move_s }
    }

    fn pose_at(&mut self, time_s: f64) -> (Vec3, Quat) {
        let next = self.samples.partition_point(|sample| sample.time_s <= time_s);
        if next == 0 {
            return (self.samples[0].position, self.samples[0].body().rotation);
        }
        let (from, ahead_s) = (self.samples[next - 1].body(), time_s - self.samples[next - 1].time_s);
        if let Some(to) = self.samples.get(next) {
            let (fraction, to) = (ahead_s / (to.time_s - time_s + ahead_s), to.body());
            self.samples.drain(..next - 1);
            return (from.position.lerp(to.position, fraction), from.rotation.slerp(to.rotation, fraction));
        }
        let (ahead_s, moving) = (ahead_s.min(3.0), from.velocity.length() > 1.0);
        let acceleration = from.rotation * Vec3::from(self.samples[next - 1].acceleration.map(f64::from));
        let curve = if moving { acceleration * (ahead_s * ahead_s / 2.0) } else { Vec3::ZERO };
        let turning = moving || from.spin.length() > 0.05;
        let Vec3 { x, y, z } = if turning { from.body_spin() * (ahead_s / 2.0) } else { Vec3::ZERO };
        let rotation = from.rotation * Quat::from_xyzw(x, y, z, 1.0).normalize();
        (from.position + from.velocity * ahead_s + curve, rotation)
    }
}

#[test]
fn the_model_shows_what_the_real_flightgear_showed() {
    let blank = Position::new("ECHO".parse().unwrap(), "ufo".parse().unwrap()).encode();
    let (mut receiver, mut mode, mut track, mut checked) = (Receiver::default(), Mode::Classic, "", 0);
    for words in rows(include_str!("../../fixtures/echo.txt")) {
        match words[..] {
            ["track", name] => (receiver, track) = (Receiver::default(), name),
            ["mode", number] => mode = if number == "1" { Mode::Classic } else { Mode::RealTime },
            ["read", motion] => {
                receiver.read(decode(&[&blank[..128], &hex::decode(motion).unwrap(), &blank[216..]].concat()))
            }
            _ => {
                let [now_s, step_s] = numbers(&words[1..]);
                let (position, rotation) = receiver.frame(mode, now_s, step_s);
                if words.len() > 3 {
                    let [latitude, longitude, feet, angles @ ..] = numbers::<6>(&words[3..]);
                    let [heading, pitch, roll] = angles.map(f64::to_radians);
                    let place = Geodetic::new(latitude, longitude, feet * FOOT_M);
                    let attitude =
                        place.north_east_down() * Quat::from_heading_pitch_roll(heading, pitch, roll);
                    let (metres, degrees) =
                        (position.distance(place.to_ecef()), rotation.angle_between(attitude).to_degrees());
                    assert!(
                        metres < 0.001 && degrees < 0.01,
                        "{track} at {now_s}: {metres} m, {degrees} degrees"
                    );
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 40);
}
