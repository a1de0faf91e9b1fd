//! Ids and poses as numbers, in the layouts of `motion.ts`.

use inphase::{Body, EntityId, Motion, Vec3};

const POSE_LENGTH: usize = 13;

pub(crate) fn id(spawner: u32, serial: u32) -> EntityId {
    EntityId::from_bits(u64::from(spawner) << 32 | u64::from(serial))
}

pub(crate) fn id_parts(id: EntityId) -> [u32; 2] {
    [(id.to_bits() >> 32) as u32, id.to_bits() as u32]
}

pub(crate) fn pose(Body { position: p, rotation: q, velocity: v, spin: s }: Body) -> [f64; POSE_LENGTH] {
    [p.x, p.y, p.z, q.x, q.y, q.z, q.w, v.x, v.y, v.z, s.x, s.y, s.z]
}

/// Each rate follows a number that says whether it is there.
pub(crate) fn motion(row: &[f64]) -> Motion {
    let vector = |at: usize| Vec3::new(row[at], row[at + 1], row[at + 2]);
    let rate = |at: usize| (row[at] != 0.0).then(|| vector(at + 1));
    let mut motion = Motion::new(vector(0), [row[3], row[4], row[5], row[6]]);
    motion.time_scale = row[7];
    motion.centre_of_gravity = vector(8);
    motion.velocity = rate(11);
    motion.spin = rate(15);
    motion.acceleration = rate(19);
    motion.angular_acceleration = rate(23);
    motion
}
