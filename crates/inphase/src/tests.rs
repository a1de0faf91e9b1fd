//! Properties of the two sides of prediction, joined by any link.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::model::Stepping;
use crate::model::counter::{Counter, any_stepping};
use crate::*;

struct Pair {
    client: Client,
    server: Server,
    id: ClientId,
    entity: EntityId,
}

/// One frame's datagrams, up and down.
type Datagrams = [Vec<Vec<u8>>; 2];

fn at(frame: u64) -> LocalTime {
    LocalTime::from_secs_f64(frame as f64 / 60.0)
}

impl Pair {
    /// The client has just spawned an entity to predict. Its clock is exact, so only prediction is on trial.
    fn new(stepping: Stepping) -> Self {
        let schema = Schema::new("test").with_kind(Kind::new("counter").with_model(Counter(stepping)));
        let config = ClientConfig {
            time_source: TimeSource::External { offset: SharedTime::ZERO },
            ..ClientConfig::default()
        };
        let mut server = Server::new(schema.clone(), ServerConfig::default()).unwrap();
        let id = server.accept(at(0)).unwrap();
        let mut pair =
            Self { client: Client::new(schema, config).unwrap(), server, id, entity: EntityId::from_bits(0) };
        pair.frame(0);
        pair.entity = pair.client.spawn_predicted("counter", Motion::at(Vec3::ZERO), &[]).unwrap();
        pair.frame(0);
        pair
    }

    /// Messages arrive at once.
    fn frame(&mut self, frame: u64) -> Datagrams {
        let (now, [mut up, mut down]) = (at(frame), Datagrams::default());
        self.client.update(now);
        while let Some(transmit) = self.client.poll_transmit(now) {
            match transmit {
                Transmit::Datagram(bytes) => up.push(bytes.to_vec()),
                Transmit::Message(bytes) => self.server.handle_message(self.id, bytes, now).unwrap(),
                Transmit::Close(reason) => panic!("{reason}"),
            }
        }
        self.server.update(now);
        while let Some((_, transmit)) = self.server.poll_transmit(now) {
            match transmit {
                Transmit::Datagram(bytes) => down.push(bytes.to_vec()),
                Transmit::Message(bytes) => self.client.handle_message(bytes, now).unwrap(),
                Transmit::Close(reason) => panic!("{reason}"),
            }
        }
        [up, down]
    }

    fn deliver(&mut self, [up, down]: Datagrams, frame: u64) {
        up.iter().for_each(|bytes| self.server.handle_datagram(self.id, bytes, at(frame)).unwrap());
        down.iter().for_each(|bytes| self.client.handle_datagram(bytes, at(frame)).unwrap());
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn damaged_datagrams_leave_the_server_in_step_with_time(
        stepping in any_stepping(),
        damage in vec((any::<prop::sample::Index>(), any::<u8>()), 120),
    ) {
        let mut pair = Pair::new(stepping);
        for (frame, (place, byte)) in (1..).zip(damage) {
            pair.client.set_input::<Counter>(pair.entity, byte).unwrap();
            pair.server.edit::<Counter>(pair.entity, |_, _| {}).unwrap();
            let mut datagrams = pair.frame(frame);
            for datagram in datagrams.iter_mut().flatten() {
                *place.get_mut(datagram) = byte;
            }
            pair.deliver(datagrams, frame);
        }
        prop_assert!((1.7..2.3).contains(&pair.server.state::<Counter>(pair.entity).unwrap().seconds));
    }

    #[test]
    fn through_any_loss_and_reordering_each_tap_acts_once_and_the_sides_agree(
        stepping in any_stepping(),
        frames in vec((any::<bool>(), prop::option::weighted(0.7, 1..8u64)), 400),
    ) {
        let mut pair = Pair::new(stepping);
        let taps = frames.iter().filter(|(tap, _)| *tap).count() as u32;
        let mut flying: Vec<(u64, Datagrams)> = Vec::new();
        // A frame's datagrams take its number of frames to arrive, or are lost. Then the link clears.
        for (frame, (tap, delay)) in (1..).zip(frames.into_iter().chain([(false, Some(1)); 200])) {
            for (_, datagrams) in flying.extract_if(.., |(arrival, _)| *arrival == frame) {
                pair.deliver(datagrams, frame);
            }
            pair.client.set_input::<Counter>(pair.entity, tap.into()).unwrap();
            let datagrams = pair.frame(frame);
            flying.extend(delay.map(|delay| (frame + delay, datagrams)));
        }
        prop_assert_eq!(pair.server.state::<Counter>(pair.entity).unwrap().taps, taps);
        prop_assert_eq!(pair.client.state::<Counter>(pair.entity).unwrap().taps, taps);
    }
}
