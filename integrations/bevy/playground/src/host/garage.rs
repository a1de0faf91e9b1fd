//! Gives each car to whoever sits in its driver's seat, and fetches it back from the sea.

use inphase::{EntityId, Error, Motion, Server};
use inphase_bevy::ToInphase;
use inphase_movement::{Car, Control, SeatControls, SeatId};

use crate::world::{CAR, layout};

#[derive(Default)]
pub struct Garage {
    controls: SeatControls,
    /// Each with its parking place.
    cars: Vec<(EntityId, Motion)>,
}

impl Garage {
    pub fn set_up(server: &mut Server) -> Result<Self, Error> {
        let mut garage = Self::default();
        for place in layout::CAR_PARK {
            let parked = Car::default().parked(place.to_inphase(), 0.0);
            let car = server.spawn(CAR, parked, &[])?;
            garage.controls.bind(SeatId::new(car, Car::DRIVER), car, Control::Predicted);
            garage.cars.push((car, parked));
        }
        Ok(garage)
    }

    pub fn tend(&mut self, server: &mut Server) -> Result<(), Error> {
        for &(car, parked) in &self.cars {
            if super::is_in_the_sea(server, car) {
                server.teleport(car, parked)?;
            }
        }
        self.controls.update(server)
    }
}
