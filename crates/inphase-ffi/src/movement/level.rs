//! The world that the ready-made models step in.

use std::ffi::c_char;
use std::sync::Mutex;

use inphase::EntityId;
use inphase_movement::{Level, Seat};

use super::shapes::{InphaseShapes, Shapes};
use crate::args::{array, check_reserved, give, text};
use crate::basics::InphaseEntityId;
use crate::client::{self, InphaseClient};
use crate::handle::{apply, borrow, create, destroy, handle, with};
use crate::motion::{InphaseQuat, InphaseVec3};
use crate::server::{self, InphaseServer};
use crate::status::{InphaseStatus, Outcome};

/// Everything solid, and the seats of vehicles. The server and every client need the same. Each starts with empty sky.
pub struct InphaseLevel(Mutex<Level>);
handle!(InphaseLevel, Level, "level");

/// A place to sit, in its vehicle's frame. Start from all zeros.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct InphaseSeat {
    /// Where the sitter's feet are.
    pub position: InphaseVec3,
    /// The sitter's attitude.
    pub rotation: InphaseQuat,
    /// Where a character stands to get in, and is put when it gets out.
    pub door: InphaseVec3,
    /// How far from the door a character may be to get in. Zero is read as 2.
    pub reach_m: f64,
    /// Zero. Room for later versions.
    pub reserved: [u64; 2],
}

/// Makes a level with these fixed shapes, in the world's frame. With NULL it is empty sky.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_level_create(
    fixed: *const InphaseShapes,
    level: *mut *mut InphaseLevel,
) -> InphaseStatus {
    unsafe {
        create(level, || {
            if fixed.is_null() {
                return Ok(Level::default());
            }
            Ok(match copy_of(fixed)? {
                Shapes::Kept(geometry) => Level::new(geometry),
                Shapes::Engine(queries) => Level::new(queries),
            })
        })
    }
}

/// Frees a level. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_level_destroy(level: *mut InphaseLevel) {
    unsafe { destroy(level) }
}

/// Makes an entity solid, with shapes in its own frame: a lift, a deck. Characters that stand on it ride it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_level_set_base(
    level: *mut InphaseLevel,
    id: InphaseEntityId,
    shapes: *const InphaseShapes,
) -> InphaseStatus {
    let id = EntityId::from_bits(id);
    unsafe {
        with(level, |level| {
            match copy_of(shapes)? {
                Shapes::Kept(geometry) => level.set_base(id, geometry),
                Shapes::Engine(queries) => level.set_base(id, queries),
            }
            Ok(())
        })
    }
}

/// Gives an entity at most 253 seats, in place of any that it had. They are numbered from zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_level_set_seats(
    level: *mut InphaseLevel,
    vehicle: InphaseEntityId,
    seats: *const InphaseSeat,
    count: usize,
) -> InphaseStatus {
    unsafe {
        with(level, |level| Ok(level.set_seats(EntityId::from_bits(vehicle), read_seats(seats, count)?)?))
    }
}

/// As `inphase_level_set_base`, for every entity of a kind, so that nothing has to be done as one appears.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_level_set_kind_shapes(
    level: *mut InphaseLevel,
    kind: *const c_char,
    shapes: *const InphaseShapes,
) -> InphaseStatus {
    unsafe {
        with(level, |level| {
            match (text(kind, "kind")?, copy_of(shapes)?) {
                (kind, Shapes::Kept(geometry)) => level.set_kind_shapes(kind, geometry),
                (kind, Shapes::Engine(queries)) => level.set_kind_shapes(kind, queries),
            }
            Ok(())
        })
    }
}

/// As `inphase_level_set_seats`, for every entity of a kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_level_set_kind_seats(
    level: *mut InphaseLevel,
    kind: *const c_char,
    seats: *const InphaseSeat,
    count: usize,
) -> InphaseStatus {
    unsafe { with(level, |level| Ok(level.set_kind_seats(text(kind, "kind")?, read_seats(seats, count)?)?)) }
}

/// Forgets an entity's shapes and seats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_level_remove_base(
    level: *mut InphaseLevel,
    id: InphaseEntityId,
) -> InphaseStatus {
    unsafe { apply(level, |level| _ = level.remove_base(EntityId::from_bits(id))) }
}

/// A hash of the fixed shapes, to use as a scene's version.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_level_digest(level: *const InphaseLevel, digest: *mut u64) -> InphaseStatus {
    unsafe { with(level, |level| give(digest, "digest", || Ok(level.digest()))) }
}

/// Gives a client the level as it is now. Call it again after a change: that copies no shapes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_client_set_level(
    client: *mut InphaseClient,
    level: *const InphaseLevel,
) -> InphaseStatus {
    unsafe {
        client::with_core(client, |core| {
            borrow(level, |level| Ok(level.clone())).map(|level| core.set_world(level))
        })
    }
}

/// As `inphase_client_set_level`. A host's player has its server's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn inphase_server_set_level(
    server: *mut InphaseServer,
    level: *const InphaseLevel,
) -> InphaseStatus {
    unsafe {
        server::with_core(server, |core| {
            borrow(level, |level| Ok(level.clone())).map(|level| core.set_world(level))
        })
    }
}

unsafe fn read_seats(seats: *const InphaseSeat, count: usize) -> Outcome<Vec<Seat>> {
    unsafe { array(seats, count, "seats") }?.iter().map(InphaseSeat::read).collect()
}

unsafe fn copy_of(shapes: *const InphaseShapes) -> Outcome<Shapes> {
    unsafe { borrow(shapes, |shapes| Ok(shapes.clone())) }
}

impl InphaseSeat {
    fn read(&self) -> Outcome<Seat> {
        check_reserved(&self.reserved, "a seat")?;
        let seat = Seat::new(self.position, self.door).with_rotation(self.rotation);
        Ok(if self.reach_m == 0.0 { seat } else { seat.with_reach_m(self.reach_m) })
    }
}

impl From<Seat> for InphaseSeat {
    fn from(Seat { position, rotation, door, reach_m, .. }: Seat) -> Self {
        Self {
            position: position.into(),
            rotation: rotation.into(),
            door: door.into(),
            reach_m,
            reserved: [0; 2],
        }
    }
}
