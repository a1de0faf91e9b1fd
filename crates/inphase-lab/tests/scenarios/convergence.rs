//! Whatever happens, every viewer ends with exactly those of the server's values that it may see.

use std::collections::BTreeMap;

use inphase::{
    Authority, ClientConfig, ClientEvent, EntityId, Property, PropertyId, RawProperty, ReconnectKey, Server,
    ServerConfig, Vec3,
};
use inphase_lab::{Frames, Link, Peer, PeerId};
use proptest::prelude::*;

use crate::arena::*;

const PLAYERS: usize = 3;

struct Match {
    arena: Arena,
    peers: Vec<PeerId>,
    tanks: Vec<EntityId>,
    /// What each client's game knows from events alone.
    told: BTreeMap<(PeerId, EntityId, PropertyId), Option<RawProperty>>,
}

fn ids() -> [PropertyId; 6] {
    [HEALTH.id(), ALARM.id(), CARGO.id(), ORDERS.id(), CALLSIGN.id(), SWITCHES.id()]
}

impl Match {
    fn new() -> Self {
        let mut config = ServerConfig::default();
        (config.interest_range_m, config.reconnect_grace_s) = (Some(100.0), 60.0);
        let (mut arena, []) = Arena::with_server(Server::new(schema(), config).unwrap(), bad_link());
        let tanks = (0..3).map(|_| arena.spawn("tank")).collect();
        let mut game = Self { arena, peers: Vec::new(), tanks, told: BTreeMap::new() };
        game.peers = (0..PLAYERS).map(|player| game.connect(player)).collect();
        game.play(2.0);
        game
    }

    fn connect(&mut self, player: usize) -> PeerId {
        let mut config = ClientConfig::default();
        config.reconnect_key = Some(ReconnectKey([player as u8; 16]));
        let peer = self.arena.lab.connect(Peer::on(bad_link()).with_config(config)).unwrap();
        self.arena.client(peer).set_viewpoint(Some(Vec3::ZERO)).unwrap();
        peer
    }

    fn play(&mut self, seconds: f64) {
        self.arena.watch(seconds, |peer, client, event| {
            let (entity, properties) = match *event {
                ClientEvent::Appeared(entity) => (entity, ids().to_vec()),
                ClientEvent::PropertyChanged { entity, property, .. } => (entity, vec![property]),
                _ => return,
            };
            for id in properties {
                self.told.insert(
                    (peer, entity, id),
                    client.entity(entity).and_then(|each| each.property(Property::raw(id))),
                );
            }
        });
    }

    /// Many of these are out of turn, and are refused.
    fn act(&mut self, action: u8, player: usize, tank: usize, number: u8) {
        let (peer, tank) = (self.peers[player], self.tanks[tank]);
        let (id, other) =
            (self.arena.lab.client_id(peer), self.arena.lab.client_id(self.peers[(player + 1) % PLAYERS]));
        let (is_even, group) =
            (number.is_multiple_of(2), [None, Some(RED), Some(BLUE)][usize::from(number % 3)]);
        let arena = &mut self.arena;
        let _ = match action {
            0 => arena.server().set_property(tank, HEALTH, u16::from(number)),
            1 => arena.server().set_property(tank, ALARM, is_even),
            2 => arena.server().set_property(
                tank,
                CARGO,
                (number..number + number % 4).map(|item| item.to_string()).collect::<Vec<_>>(),
            ),
            3 => arena.server().set_property(tank, ORDERS, number.to_string()),
            4 => arena.server().set_entry(tank, SWITCHES, &(number % 4), Some(&is_even)),
            5..9 => {
                for &peer in &self.peers {
                    let _ = arena.client(peer).set_property(tank, CALLSIGN, number.to_string());
                    let _ = arena.client(peer).set_entry(
                        tank,
                        SWITCHES,
                        &(number % 4),
                        Some(&true).filter(|_| action > 5),
                    );
                    // A game is not told of its own writes.
                    if let Some(entity) =
                        arena.lab.client(peer).entity(tank).filter(|entity| entity.is_owned())
                    {
                        for id in [CALLSIGN.id(), SWITCHES.id()] {
                            self.told.insert((peer, tank, id), entity.property(Property::raw(id)));
                        }
                    }
                }
                Ok(())
            }
            9 | 10 => arena.server().set_authority(tank, Authority::Owner(id)),
            11 => arena.server().set_authority(tank, Authority::Server),
            12 => arena.client(peer).hand_over(tank, other),
            13 => arena.server().set_audience(tank, group),
            14 => arena.server().set_property_audience(tank, ORDERS, group),
            15 => arena.server().join_group(id, group.unwrap_or(RED)),
            16 => arena.server().leave_group(id, group.unwrap_or(RED)),
            17 => arena.client(peer).set_viewpoint(Some(Vec3::X * if is_even { 0.0 } else { 1000.0 })),
            18 => {
                let link = arena.lab.link_mut(peer);
                (link.up.blocked, link.down.blocked) = (is_even, number.is_multiple_of(3));
                Ok(())
            }
            _ => {
                if is_even {
                    arena.lab.disconnect(peer, "cable pulled");
                }
                arena.lab.set_frames(peer, Frames::None);
                self.peers[player] = self.connect(player);
                // So that the old connection's greeting cannot arrive after the new one's.
                self.play(1.5);
                Ok(())
            }
        };
    }

    fn settle(&mut self) {
        for &peer in &self.peers {
            *self.arena.lab.link_mut(peer) = Link::from_rtt_ms(100.0);
            self.arena.client(peer).set_viewpoint(Some(Vec3::ZERO)).unwrap();
        }
        self.play(8.0);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn every_viewer_converges_through_loss_handover_reconnection_and_leaving_sight(
        steps in prop::collection::vec((0..20u8, 0..PLAYERS, 0..3usize, 0..200u8, prop_oneof![Just(0.0), 0.0..0.3, 0.0..4.0]), 1..60),
    ) {
        let (mut game, mut orders_for) = (Match::new(), BTreeMap::new());
        for (action, player, tank, number, wait_s) in steps {
            if action == 14 {
                orders_for.insert(game.tanks[tank], [None, Some(RED), Some(BLUE)][usize::from(number % 3)]);
            }
            game.act(action, player, tank, number);
            game.play(wait_s);
        }
        game.settle();
        let (lab, server) = (&game.arena.lab, game.arena.lab.server());
        for (&peer, &tank) in game.peers.iter().flat_map(|peer| game.tanks.iter().map(move |tank| (peer, tank))) {
            let (id, truth) = (lab.client_id(peer), server.entity(tank).unwrap());
            prop_assume!(lab.client(peer).is_joined());
            let is_in = |group| server.groups(id).any(|own| own == group);
            let is_controller = truth.authority().client() == Some(id);
            let seen = lab.client(peer).entity(tank);
            prop_assert_eq!(seen.is_some(), is_controller || truth.audience().is_none_or(is_in));
            let Some(seen) = seen else { continue };
            for property in ids() {
                let expected = match property {
                    _ if property == CARGO && !is_controller => Some(RawProperty::List(Vec::new())),
                    _ if property == ORDERS && !orders_for.get(&tank).copied().flatten().is_some_and(is_in) => None,
                    _ => truth.property(Property::raw(property)),
                };
                prop_assert_eq!(&seen.property(Property::raw(property)), &expected);
                prop_assert_eq!(&game.told[&(peer, tank, property)], &expected);
            }
        }
    }
}
