//! The Earth: WGS84 latitude, longitude and height to and from the Earth-centred frame that flight simulators share.

use serde::{Deserialize, Serialize};

use super::{Quat, Vec3};

const EQUATORIAL_RADIUS_M: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
const ECCENTRICITY_SQUARED: f64 = FLATTENING * (2.0 - FLATTENING);
/// Each round gains a factor of 150 or more, so this many reach the limit of an `f64` from the sea floor outwards.
const LATITUDE_ROUNDS: usize = 7;

/// A place on or above the WGS84 ellipsoid.
///
/// ```
/// use inphase::{Geodetic, Motion, Quat, Vec3};
///
/// let place = Geodetic::new(47.45, -122.31, 3000.0);
/// let attitude = place.north_east_down() * Quat::from_heading_pitch_roll(1.2, 0.05, 0.3);
/// let motion = Motion::new(place.to_ecef(), attitude)
///     .with_body_velocity([120.0, 0.0, 4.0]) // u, v, w
///     .with_body_spin([0.0, 0.01, 0.02]); // p, q, r
/// assert!((Geodetic::from_ecef(motion.position).height_m - 3000.0).abs() < 1e-6);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Geodetic {
    /// Geodetic latitude, as on a chart; north is positive.
    pub latitude_deg: f64,
    /// East is positive.
    pub longitude_deg: f64,
    /// Above the ellipsoid, which is not sea level.
    pub height_m: f64,
}

impl Geodetic {
    /// A place from its coordinates.
    pub const fn new(latitude_deg: f64, longitude_deg: f64, height_m: f64) -> Self {
        Self { latitude_deg, longitude_deg, height_m }
    }

    /// The place at an Earth-centred, Earth-fixed position.
    pub fn from_ecef(position: impl Into<Vec3>) -> Self {
        let Vec3 { x, y, z } = position.into();
        let from_axis_m = libm::hypot(x, y);
        let mut latitude = libm::atan2(z, from_axis_m * (1.0 - ECCENTRICITY_SQUARED));
        for _ in 0..LATITUDE_ROUNDS {
            let sin = libm::sin(latitude);
            latitude = libm::atan2(z + ECCENTRICITY_SQUARED * normal_radius_m(sin) * sin, from_axis_m);
        }
        // Projecting on the normal has no singularity at the poles or the equator.
        let (sin, cos) = libm::sincos(latitude);
        let height_m =
            from_axis_m * cos + z * sin - EQUATORIAL_RADIUS_M * EQUATORIAL_RADIUS_M / normal_radius_m(sin);
        Self::new(latitude.to_degrees(), libm::atan2(y, x).to_degrees(), height_m)
    }

    /// The Earth-centred, Earth-fixed position.
    pub fn to_ecef(self) -> Vec3 {
        let up = self.up();
        let radius_m = normal_radius_m(up.z);
        up * (radius_m + self.height_m) - Vec3::Z * (ECCENTRICITY_SQUARED * radius_m * up.z)
    }

    /// The rotation from local north, east and down axes to Earth-centred ones.
    pub fn north_east_down(self) -> Quat {
        let (sin, cos) = libm::sincos(self.longitude_deg.to_radians());
        let (east, up) = (Vec3::new(-sin, cos, 0.0), self.up());
        Quat::from_axes(up.cross(east), east, -up)
    }

    fn up(self) -> Vec3 {
        let (sin_latitude, cos_latitude) = libm::sincos(self.latitude_deg.to_radians());
        let (sin_longitude, cos_longitude) = libm::sincos(self.longitude_deg.to_radians());
        Vec3::new(cos_latitude * cos_longitude, cos_latitude * sin_longitude, sin_latitude)
    }
}

/// The distance along the normal from the ellipsoid to the polar axis.
fn normal_radius_m(sin_latitude: f64) -> f64 {
    EQUATORIAL_RADIUS_M / (1.0 - ECCENTRICITY_SQUARED * sin_latitude * sin_latitude).sqrt()
}

impl Quat {
    /// An aircraft's attitude from its Euler angles in radians: body axes forward, right and down, to north, east
    /// and down.
    pub fn from_heading_pitch_roll(heading: f64, pitch: f64, roll: f64) -> Self {
        let about = |axis: Vec3, angle: f64| Self::from_scaled_axis(axis * angle);
        about(Vec3::Z, heading) * about(Vec3::Y, pitch) * about(Vec3::X, roll)
    }

    /// The inverse of [`from_heading_pitch_roll`](Self::from_heading_pitch_roll), with heading and roll within ±π.
    pub fn to_heading_pitch_roll(self) -> [f64; 3] {
        self.glam().to_euler(glam::EulerRot::ZYX).into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_equator_and_the_pole_are_at_the_published_radii() {
        assert!(Geodetic::new(0.0, 90.0, 100.0).to_ecef().distance(Vec3::Y * 6_378_237.0) < 1e-6);
        assert!(Geodetic::new(90.0, 0.0, 0.0).to_ecef().distance(Vec3::Z * 6_356_752.314_2) < 1e-3);
        assert!(Geodetic::from_ecef(Vec3::Z * -6_356_752.314_2).height_m.abs() < 1e-3);
    }

    #[test]
    fn heading_east_and_pitching_up_points_the_nose_east_and_up() {
        let nose = Quat::from_heading_pitch_roll(90f64.to_radians(), 30f64.to_radians(), 1.0) * Vec3::X;
        assert!(nose.distance(Vec3::new(0.0, 0.75f64.sqrt(), -0.5)) < 1e-12);
    }

    proptest! {
        #[test]
        fn a_place_survives_the_round_trip(latitude in -90.0..=90.0, longitude in -180.0..180.0, height in -1e4..4e7) {
            let position = Geodetic::new(latitude, longitude, height).to_ecef();
            let place = Geodetic::from_ecef(position);
            prop_assert!((place.height_m - height).abs() < 1e-6 && place.to_ecef().distance(position) < 1e-6);
        }

        #[test]
        fn local_axes_point_the_way_that_the_coordinates_grow(latitude in -89.0..89.0, longitude in -180.0..180.0) {
            let place = Geodetic::new(latitude, longitude, 0.0);
            let towards = |other: Geodetic| (other.to_ecef() - place.to_ecef()).normalize_or_zero();
            let axes = place.north_east_down();
            prop_assert!(towards(Geodetic::new(latitude + 1e-4, longitude, 0.0)).distance(axes * Vec3::X) < 1e-5);
            prop_assert!(towards(Geodetic::new(latitude, longitude, -10.0)).distance(axes * Vec3::Z) < 1e-5);
        }

        #[test]
        fn euler_angles_survive_the_round_trip(heading in -3.0..3.0, pitch in -1.5..1.5, roll in -3.0..3.0) {
            let angles = Quat::from_heading_pitch_roll(heading, pitch, roll).to_heading_pitch_roll();
            prop_assert!(Vec3::from(angles).distance(Vec3::new(heading, pitch, roll)) < 1e-9);
        }
    }
}
