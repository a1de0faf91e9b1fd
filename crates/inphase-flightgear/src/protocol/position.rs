//! The position message.

use bytes::{Buf, BufMut};
use inphase::{Body, Quat, Vec3};

use super::{Callsign, HEADER_BYTES, ModelPath, POSITION_ID, Properties, require, start_datagram};
use crate::Error;

/// From the model path to the angular acceleration. The word after that belongs with the properties.
const MOTION_BYTES: usize = 196;
pub(super) const PROPERTIES_OFFSET: usize = HEADER_BYTES + MOTION_BYTES;

/// Fifty times today's Unix time, and small enough that an `f64` still resolves 20 µs.
const MAX_TIME_S: f64 = 1e11;
/// Beyond the Moon, and within what the core accepts.
const MAX_DISTANCE_M: f64 = 9e8;
/// Far past orbital speed under time acceleration, and within what the core accepts.
const MAX_RATE: f64 = 9e5;
const MAX_RANGE_NM: u16 = 2000;
const DEFAULT_RANGE_NM: u16 = 100;

/// One aircraft at one instant, field by field as it travels. [`body`](Self::body) gives it in the world frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Position {
    /// Who it is.
    pub callsign: Callsign,
    /// How far its pilot wants to see, in nautical miles.
    pub range_nm: u16,
    /// What to draw. FlightGear reads it only when the callsign first appears.
    pub model_path: ModelPath,
    /// The instant, on the sender's clock.
    pub time_s: f64,
    /// FlightGear sends its send period here. A receiver on default settings shows the aircraft this much later.
    pub lag_s: f64,
    /// Earth-centred and Earth-fixed, in metres.
    pub position: Vec3,
    /// The rotation from body axes (forward, right, down) to Earth-centred ones, as axis times radians.
    pub orientation: [f32; 3],
    /// Over the ground, in body axes.
    pub velocity: [f32; 3],
    /// In body axes.
    pub spin: [f32; 3],
    /// In body axes, without gravity. FlightGear sends zero, and uses what it receives.
    pub acceleration: [f32; 3],
    /// FlightGear sends zero, and ignores what it receives.
    pub angular_acceleration: [f32; 3],
    /// Control surfaces, engines, livery, chat and the like.
    pub properties: Properties,
}

impl Position {
    /// An aircraft at rest at the Earth's centre at time zero, with no properties.
    pub fn new(callsign: Callsign, model_path: ModelPath) -> Self {
        Self {
            callsign,
            range_nm: DEFAULT_RANGE_NM,
            model_path,
            time_s: 0.0,
            lag_s: 0.0,
            position: Vec3::ZERO,
            orientation: [0.0; 3],
            velocity: [0.0; 3],
            spin: [0.0; 3],
            acceleration: [0.0; 3],
            angular_acceleration: [0.0; 3],
            properties: Properties::default(),
        }
    }

    /// The pose and its rates, in the Earth-centred frame.
    pub fn body(&self) -> Body {
        let rotation = Quat::from_scaled_axis(widen(self.orientation));
        let [velocity, spin] = [self.velocity, self.spin].map(|rate| rotation * widen(rate));
        Body { position: self.position, rotation, velocity, spin }
    }

    /// Sets the pose, its rates and the acceleration from the Earth-centred frame.
    pub fn set_motion(&mut self, body: Body, acceleration: Vec3) {
        self.position = body.position;
        self.orientation = narrow(body.rotation.to_scaled_axis());
        self.velocity = narrow(body.body_velocity());
        self.spin = narrow(body.body_spin());
        self.acceleration = narrow(body.rotation.inverse() * acceleration);
    }

    /// The datagram.
    pub fn encode(&self) -> Vec<u8> {
        let properties = self.properties.as_bytes();
        let length = PROPERTIES_OFFSET + properties.len();
        let mut datagram = start_datagram(POSITION_ID, length, self.range_nm, self.callsign);
        self.model_path.write(&mut datagram);
        let Vec3 { x, y, z } = self.position;
        [self.time_s, self.lag_s, x, y, z].into_iter().for_each(|number| datagram.put_f64(number));
        self.vectors().as_flattened().iter().for_each(|number| datagram.put_f32(*number));
        datagram.extend_from_slice(properties);
        datagram
    }

    /// How far the pilot sees, by fgms's rule for a range that is absent or absurd.
    pub(crate) fn range_m(&self) -> f64 {
        let plausible = (1..=MAX_RANGE_NM).contains(&self.range_nm);
        f64::from(if plausible { self.range_nm } else { DEFAULT_RANGE_NM }) * 1852.0
    }

    /// Reads what follows the header.
    pub(super) fn read(callsign: Callsign, range_nm: u16, bytes: &[u8]) -> Result<Self, Error> {
        let (mut motion, properties) = bytes.split_at(MOTION_BYTES.min(bytes.len()));
        let properties = Properties::from_bytes(properties).ok_or(Error::Malformed("it is cut short"))?;
        require(!callsign.as_bytes().is_empty(), "it has no callsign")?;
        let model_path = ModelPath::read(&mut motion);
        let [time_s, lag_s, x, y, z] = [(); 5].map(|()| motion.get_f64());
        let vectors = [(); 5].map(|()| [(); 3].map(|()| motion.get_f32()));
        let [orientation, velocity, spin, acceleration, angular_acceleration] = vectors;
        let position = Self {
            range_nm,
            time_s,
            lag_s,
            position: Vec3::new(x, y, z),
            orientation,
            velocity,
            spin,
            acceleration,
            angular_acceleration,
            properties,
            ..Self::new(callsign, model_path)
        };
        position.check_ranges().map(|()| position)
    }

    /// Comparisons are written so that NaN fails them.
    pub(crate) fn check_ranges(&self) -> Result<(), Error> {
        require(
            self.time_s.abs() <= MAX_TIME_S && self.lag_s.abs() <= MAX_TIME_S,
            "its time is out of range",
        )?;
        require(self.position.length() <= MAX_DISTANCE_M, "its position is out of range")?;
        require(
            self.vectors().iter().all(|vector| widen(*vector).length() <= MAX_RATE),
            "its motion is out of range",
        )
    }

    fn vectors(&self) -> [[f32; 3]; 5] {
        [self.orientation, self.velocity, self.spin, self.acceleration, self.angular_acceleration]
    }
}

fn widen(vector: [f32; 3]) -> Vec3 {
    vector.map(f64::from).into()
}

fn narrow(vector: Vec3) -> [f32; 3] {
    vector.to_array().map(|part| part as f32)
}
