//! What two FlightGears in formation send.

use inphase::Geodetic;
use inphase_flightgear::{Encoding, Position, Properties, Value};

use crate::script;

/// A script in which a packet's `is_message` marks the wingman's.
pub fn formation(encoding: Encoding) -> Vec<u8> {
    let mut script = script::Writer::default();
    let values =
        [(100, Value::Float(0.5)), (1500, Value::Int(7000)), (10002, Value::Text(b"hello".to_vec()))];
    for frame in 0..10 {
        let is_wing = frame % 2 == 1;
        let callsign = if is_wing { "WING" } else { "LEAD" }.parse().unwrap();
        let mut position = Position::new(callsign, "Aircraft/ufo/Models/ufo.xml".parse().unwrap());
        position.position = Geodetic::new(45.0, -30.0, 1500.0 + f64::from(frame)).to_ecef();
        (position.time_s, position.velocity) = (f64::from(frame) / 10.0, [0.0, 0.0, 10.0]);
        position.properties = Properties::encode(encoding, &values).unwrap();
        script.add(frame, is_wing, &position.encode());
    }
    script.script
}
