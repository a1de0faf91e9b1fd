//! Everything that can be done to a model, at random, and then peace.

use std::time::Duration;

use inphase::model::Stepping;
use inphase::{Authority, EntityId, Motion, Vec3, View, WhenOwnerLeaves};
use inphase_lab::{Frames, Link, Peer, PeerId};

use crate::game::{Game, lab_of};
use crate::walker::{Keys, WALKER, Walker, restless, still};

fn play(game: &mut Game, seconds: f64, keys: fn(f64) -> Keys) {
    game.run(seconds, |lab, peer| {
        let keys = keys(lab.now_s());
        let client = lab.client_mut(peer);
        for entity in client.controlled().collect::<Vec<_>>() {
            client.set_input::<Walker>(entity, keys).unwrap();
        }
    });
}

/// A call may be refused, since the entity may be in other hands by now.
fn meddle(game: &mut Game, entity: EntityId, random: &mut fastrand::Rng) {
    let peer = if random.bool() { game.player } else { game.viewer };
    let (lab, amount) = (&mut game.lab, random.f64());
    let client = lab.client_id(peer);
    let authorities = [Authority::Server, Authority::Owner(client), Authority::Predicted(client)];
    let views = [View::Simulated, View::Simulated, View::Buffered, View::Present];
    match random.u8(..13) {
        0..3 => lab.server_mut().set_authority(entity, random.choice(authorities).unwrap()).unwrap(),
        3 => _ = lab.client_mut(peer).release_authority(entity),
        4 => _ = lab.client_mut(peer).set_view(entity, random.choice(views).unwrap()),
        5 => _ = lab.server_mut().edit::<Walker>(entity, |walk, _| walk.position.y += amount),
        6 => {
            _ = lab
                .client_mut(peer)
                .edit::<Walker>(entity, move |_, gear| gear.luggage = vec![0; (amount * 2000.0) as usize])
        }
        7 => lab.server_mut().teleport(entity, Motion::at(Vec3::Z * (100.0 * amount))).unwrap(),
        8 => lab.server_mut().set_time_scale(random.choice([0.0, amount, 1.0, 1.0]).unwrap()).unwrap(),
        9 => lab.client_mut(peer).set_input_delay(Duration::from_secs_f64(0.2 * amount)),
        10 => lab.freeze(random.choice([peer, PeerId::SERVER]).unwrap(), 2.0 * amount),
        _ => {
            *lab.link_mut(peer) = Link::from_rtt_ms(500.0 * amount)
                .with_jitter_ms(40.0 * amount)
                .with_loss_percent(20.0 * random.f64())
        }
    }
}

#[test]
fn after_any_mix_of_handovers_views_edits_pauses_and_freezes_everyone_agrees() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let stepping = random
            .choice([Stepping::Fixed, Stepping::Variable { max_step: Duration::from_millis(9) }])
            .unwrap();
        let kind = Walker { stepping, ..Walker::PLAIN }.kind().simulated_by_viewers();
        let peer = Peer::on(Link::from_rtt_ms(80.0)).with_frames(Frames::UnevenMs(8.0, 30.0));
        let mut game = Game::start(
            lab_of([kind.when_owner_leaves(WhenOwnerLeaves::ServerCarriesOn)]),
            peer,
            |lab, _| lab.server_mut().spawn(WALKER, Motion::at(Vec3::ZERO), &[]).unwrap(),
        );
        let Game { player, viewer, entity, .. } = game;
        for _ in 0..60 {
            meddle(&mut game, entity, &mut random);
            play(&mut game, 0.4 * random.f64(), |t_s| Keys {
                taps: (t_s.fract() < 0.05).into(),
                ..restless(t_s)
            });
        }
        game.lab.server_mut().set_time_scale(1.0).unwrap();
        [player, viewer].into_iter().for_each(|peer| *game.lab.link_mut(peer) = Link::from_rtt_ms(80.0));
        play(&mut game, 10.0, still);

        let server = game.lab.server().entity(entity).unwrap();
        let truth = server.estimate(server.last_known()).position;
        for peer in [player, viewer] {
            let error_m = game.lab.shown(peer, entity).unwrap().position.distance(truth);
            assert!(error_m < 0.01, "seed {seed}, {peer:?}: {error_m} m");
            assert_eq!(game.count_gone(peer, entity), 0, "seed {seed}");
            assert_eq!(
                game.lab.traffic_up(peer).refused + game.lab.traffic_down(peer).refused,
                0,
                "seed {seed}"
            );
        }
    }
}
