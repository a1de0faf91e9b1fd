//! Whatever players, their links and the game do, each player goes through its states in order and keeps what is its own.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use inphase::{Authority, ClientId, DisconnectCause, EntityId, JoinPolicy, Scene, ServerEvent};
use inphase_lab::{Frames, Lab, Peer, PeerId};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::lobby::*;
use crate::walker::WALKER;

const PLAYERS: usize = 4;
const PLACES: usize = 3;
const FRAME_S: f64 = 0.05;

#[derive(Clone, Copy, Debug)]
enum Action {
    Connect,
    Crash,
    Reset,
    Freeze,
    Leave,
    Kick,
    /// Asks for every entity in sight.
    Grab,
    /// The game takes the player's drone and gives it straight back.
    Regrant,
    ChangeScene {
        wait_s: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Present { is_quiet: bool },
    Away { since_s: f64 },
}

/// The server's game, which checks each event against the last.
#[derive(Default)]
struct Game {
    player_of: BTreeMap<ClientId, usize>,
    stages: BTreeMap<ClientId, Stage>,
    /// Those that the game has heard the last of.
    ended: BTreeSet<ClientId>,
    kicked: BTreeSet<ClientId>,
    /// Each player's walker and drone.
    entities: BTreeMap<usize, [EntityId; 2]>,
    events_read: usize,
}

impl Game {
    fn tick(&mut self, lobby: &mut Lobby) {
        let events = lobby.server_events[self.events_read..].to_vec();
        self.events_read = lobby.server_events.len();
        events.iter().for_each(|(t_s, event)| self.follow(*t_s, event));
        self.check(lobby);
        for (_, event) in events {
            if let ServerEvent::JoinRequested { client, .. } = event {
                lobby.server().admit(client).unwrap();
            }
        }
        for &client in self.stages.keys() {
            let is_there =
                lobby.lab.server().clients().chain(lobby.lab.server().away_clients()).any(|id| id == client);
            if is_there && !self.entities.contains_key(&self.player_of[&client]) {
                let entities = [WALKER, "drone"].map(|kind| lobby.give(kind, moving(0.0, 1.0), client));
                self.entities.insert(self.player_of[&client], entities);
            }
        }
    }

    fn follow(&mut self, t_s: f64, event: &ServerEvent) {
        let present = |is_quiet| Some(Stage::Present { is_quiet });
        match *event {
            ServerEvent::Joined(client) => self.enter(client),
            ServerEvent::Rejoined { client, previous, .. } => {
                assert!(matches!(self.stages.remove(&previous), Some(Stage::Away { .. })));
                assert!(
                    self.player_of[&client] == self.player_of[&previous] && !self.kicked.contains(&previous)
                );
                assert!(self.ended.insert(previous));
                self.enter(client);
            }
            ServerEvent::Quiet(client) | ServerEvent::Heard(client) => {
                let is_quiet = matches!(event, ServerEvent::Quiet(_));
                assert_eq!(self.stages.insert(client, Stage::Present { is_quiet }), present(!is_quiet));
            }
            ServerEvent::Away { client, cause, .. } => {
                assert!(cause.is_link_failure() || cause == DisconnectCause::Replaced);
                assert!(matches!(
                    self.stages.insert(client, Stage::Away { since_s: t_s }),
                    Some(Stage::Present { .. })
                ));
            }
            ServerEvent::Left { client, cause, ref subject, .. } => {
                match (self.stages.remove(&client).unwrap(), cause) {
                    (_, DisconnectCause::Kicked) => assert!(self.kicked.contains(&client)),
                    (Stage::Away { since_s }, _) => assert!(t_s - since_s > GRACE_S - 2.0 * FRAME_S),
                    (Stage::Present { .. }, _) => assert_eq!(cause, DisconnectCause::Left),
                }
                assert_eq!(*subject, subject_of(self.player_of[&client]));
                assert!(self.ended.insert(client));
                self.entities.remove(&self.player_of[&client]);
            }
            ServerEvent::Refused { client, .. } => {
                assert!(!self.stages.contains_key(&client) && self.ended.insert(client))
            }
            _ => {}
        }
    }

    fn enter(&mut self, client: ClientId) {
        assert!(!self.ended.contains(&client) && self.stages.len() < PLACES);
        assert!(self.stages.keys().all(|other| self.player_of[other] != self.player_of[&client]));
        self.stages.insert(client, Stage::Present { is_quiet: false });
    }

    fn check(&self, lobby: &Lobby) {
        let server = lobby.lab.server();
        let (mut present, mut away) = (Vec::new(), Vec::new());
        for (&client, stage) in &self.stages {
            match *stage {
                Stage::Present { .. } => present.push(client),
                Stage::Away { since_s } => {
                    assert!(lobby.lab.now_s() - since_s < GRACE_S + 2.0 * FRAME_S);
                    away.push(client);
                }
            }
            for &id in self.entities.get(&self.player_of[&client]).into_iter().flatten() {
                let entity = server.entity(id).unwrap();
                assert_eq!(entity.authority().client().or(entity.reserved_for()), Some(client));
            }
        }
        assert_eq!((server.clients().collect(), server.away_clients().collect()), (present, away));
        assert_eq!(server.entities().count(), 2 * self.entities.len());
    }

    fn client_of(&self, player: usize) -> Option<ClientId> {
        self.stages.keys().copied().find(|client| self.player_of[client] == player)
    }

    fn play(&mut self, lobby: &mut Lobby, seconds: f64) {
        self.events_read = 0;
        lobby.run(seconds, |lobby, peer| {
            if peer == SERVER {
                self.tick(lobby);
            }
        });
    }

    fn connect(&mut self, lobby: &mut Lobby, player: usize, last: Option<PeerId>) -> Option<PeerId> {
        let peer = Peer::on(bad_link()).with_frames(Frames::PerSecond(1.0 / FRAME_S));
        let peer = subject_of(player).map_or(peer.clone(), |subject| peer.with_subject(subject));
        let peer = match last {
            Some(last) => lobby.lab.reconnect(last),
            None => lobby.lab.connect(peer),
        };
        let peer = peer.ok()?;
        self.player_of.insert(lobby.id(peer), player);
        lobby.loading_s.insert(peer, player as f64);
        Some(peer)
    }

    fn act(&mut self, lobby: &mut Lobby, action: Action, player: usize, peer: &mut Option<PeerId>) {
        match (action, *peer, self.client_of(player)) {
            (Action::Connect, last, _) => *peer = self.connect(lobby, player, last).or(last),
            (Action::Crash, Some(peer), _) => lobby.lab.crash(peer),
            (Action::Reset, Some(peer), _) => lobby.lab.disconnect(peer, "reset"),
            (Action::Freeze, Some(peer), _) => lobby.lab.freeze(peer, 4.0),
            (Action::Leave, Some(peer), _) => lobby.client(peer).leave(),
            (Action::Kick, _, Some(client)) => {
                // One that has come back since the last tick has a new id, which the game has yet to hear of.
                if lobby.lab.server().greeting(client).is_some() {
                    self.kicked.insert(client);
                }
                lobby.server().disconnect(client, "kicked");
            }
            (Action::Grab, Some(peer), _) => {
                for entity in lobby.seen(peer) {
                    lobby.client(peer).request_authority(entity).unwrap();
                }
            }
            (Action::Regrant, _, Some(client)) if lobby.lab.server().greeting(client).is_some() => {
                if let Some(&[_, drone]) = self.entities.get(&player) {
                    lobby.server().set_authority(drone, Authority::Server).unwrap();
                    lobby.server().set_authority(drone, Authority::Owner(client)).unwrap();
                }
            }
            (Action::ChangeScene { wait_s }, ..) => {
                lobby.server().change_scene(Scene::new("next"), Duration::from_secs(wait_s)).unwrap();
                self.entities.clear();
            }
            _ => {}
        }
    }
}

/// The others are known by their keys.
fn subject_of(player: usize) -> Option<String> {
    player.is_multiple_of(2).then(|| format!("player {player}"))
}

fn steps() -> impl Strategy<Value = Vec<(Action, usize, f64)>> {
    use Action::*;
    let action = prop_oneof![
        6 => Just(Connect),
        7 => prop::sample::select(vec![Crash, Reset, Freeze, Leave, Kick, Grab, Regrant]),
        1 => (0..3_u64).prop_map(|wait_s| ChangeScene { wait_s }),
    ];
    let pause_s = prop_oneof![3 => Just(0.0), 4 => 0.0..0.4, 3 => 0.4..5.0, 1 => 15.0..35.0];
    prop::collection::vec((action, 0..PLAYERS, pause_s), 1..40)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_player_passes_through_its_states_in_order_and_ends_with_its_own_entities(
        steps in steps(),
        seed: u64,
        is_checked: bool,
        is_asked: bool,
    ) {
        let mut config = with_grace();
        config.max_clients = PLACES;
        config.join_policy = if is_asked { JoinPolicy::Game } else { JoinPolicy::Open };
        let (mut lobby, mut game, mut peers) = (Lobby::new(config, seed), Game::default(), [None; PLAYERS]);
        lobby.lab.set_frames(SERVER, Frames::PerSecond(1.0 / FRAME_S));
        if is_checked {
            lobby.server().set_owner_check(|_| true);
        }
        for (action, player, pause_s) in steps {
            game.act(&mut lobby, action, player, &mut peers[player]);
            game.play(&mut lobby, pause_s);
        }
        game.play(&mut lobby, Lab::IDLE_TIMEOUT_S + GRACE_S + 5.0);

        let live: Vec<_> = lobby.lab.peers().filter(|&peer| lobby.lab.is_connected(peer)).collect();
        prop_assert_eq!(live.len(), game.stages.len());
        prop_assert_eq!(game.ended.len() + live.len(), game.player_of.len());
        for peer in live {
            let id = lobby.id(peer);
            prop_assert_eq!(game.stages[&id], Stage::Present { is_quiet: false });
            prop_assert_eq!(lobby.controlled(peer), game.entities[&game.player_of[&id]]);
            prop_assert_eq!(lobby.seen(peer).len(), 2 * game.stages.len());
            prop_assert!(lobby.client(peer).entities().all(|entity| !entity.is_controller_quiet()));
        }
    }
}
