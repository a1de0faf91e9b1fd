//! Predicted models: input, state and cues.

use bevy_app::App;
use bevy_ecs::message::Messages;
use inphase::Authority;
use inphase_bevy::*;

use crate::owning::x_of;
use crate::party::{FRAME_S, Inspect, Party, Walker, server};

fn party_with_a_walker() -> Party {
    let mut party = Party::around(server());
    party.clients[0].world_mut().spawn((Replicate::predicted("walker"), ModelInput::<Walker>::default()));
    party.run_s(1.0);
    party
}

fn walk(app: &mut App, speed_mps: f64) {
    app.only().insert(ModelInput::<Walker>(speed_mps));
}

fn cues(app: &App, status: CueStatus) -> Vec<i32> {
    app.heard::<ModelCue<Walker>>().iter().filter(|cue| cue.status == status).map(|cue| cue.cue).collect()
}

#[test]
fn an_input_shows_before_the_server_has_it_and_every_peer_ends_up_agreeing() {
    let mut party = party_with_a_walker();
    walk(&mut party.clients[0], 3.5);
    party.run_s(2.0 * FRAME_S);
    assert!(x_of(&mut party.clients[0]) > 0.01 && x_of(&mut party.server) == 0.0);

    party.run_s(1.0);
    walk(&mut party.clients[0], 0.0);
    party.run_s(2.0);
    let state = |app: &mut App| app.only().get::<ModelState<Walker>>().map(|model| model.state);
    let truth = state(&mut party.server).unwrap();
    assert_eq!(party.clients.each_mut().map(state), [Some(truth), None]);
    assert!(truth > 3.0 && (f64::from(x_of(&mut party.clients[1])) - truth).abs() < 0.01);
}

#[test]
fn a_predicted_entity_is_placed_although_it_has_publish() {
    let mut party = party_with_a_walker();
    party.clients[0].only().insert(Publish::default());
    walk(&mut party.clients[0], 3.5);
    party.run_s(1.0);
    assert!(
        (x_of(&mut party.clients[0]) - 3.5).abs() < 0.2 && party.clients[0].heard::<Refused>().is_empty()
    );
}

#[test]
fn each_cue_plays_once_on_every_peer_and_is_confirmed_to_its_predictor() {
    let mut party = party_with_a_walker();
    walk(&mut party.clients[0], 3.5);
    party.run_s(1.0);
    walk(&mut party.clients[0], 0.0);
    party.run_s(1.0);
    for app in party.clients.iter().chain([&party.server]) {
        assert_eq!(cues(app, CueStatus::Play), [1, 2, 3]);
    }
    assert_eq!(cues(&party.clients[0], CueStatus::Confirmed), [1, 2, 3]);
}

#[test]
fn a_cue_that_the_server_never_raises_is_cancelled() {
    let mut party = party_with_a_walker();
    let id = party.server.only().get::<Networked>().unwrap().id();
    party.server.session().server_mut().unwrap().edit::<Walker>(id, |x, ()| *x = 100.0).unwrap();
    // Two frames hold two or three ticks, which at this speed pass one metre mark either way.
    walk(&mut party.clients[0], 35.0);
    party.run_s(2.0 * FRAME_S);
    walk(&mut party.clients[0], 0.0);
    party.run_s(2.0);
    assert_eq!(cues(&party.clients[0], CueStatus::Cancelled), [1]);
}

#[test]
fn the_servers_input_moves_a_bot_until_a_client_is_given_it() {
    let mut party = Party::around(server());
    party.server.world_mut().spawn((Replicate::by_server("walker"), ModelInput::<Walker>(2.0)));
    party.run_s(2.0);
    assert!(x_of(&mut party.clients[0]) > 3.0);

    walk(&mut party.clients[0], -5.0);
    let (id, player) = (
        party.server.only().get::<Networked>().unwrap().id(),
        party.clients[0].session().client().unwrap().id(),
    );
    party
        .server
        .session()
        .server_mut()
        .unwrap()
        .set_authority(id, Authority::Predicted(player.unwrap()))
        .unwrap();
    party.run_s(2.0);
    assert!(
        party.clients[0].only().contains::<Controlled>() && !party.server.only().contains::<Controlled>()
    );
    assert!(x_of(&mut party.server) < -2.0 && party.server.heard::<Refused>().is_empty());
}

#[test]
fn an_input_without_its_plugin_is_reported() {
    let mut app = App::new();
    app.add_plugins(InphasePlugin::default()).world_mut().spawn(ModelInput::<Walker>::default());
    let refusal = app.world_mut().resource_mut::<Messages<Refused>>().drain().next().unwrap();
    assert!(refusal.error.to_string().ends_with("Walker>"), "{}", refusal.error);
}
