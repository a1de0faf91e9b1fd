//! The addon in a real, headless Godot, which `GODOT` names. The scenarios are GDScript, in `../project`.

mod editor;
mod godot;
mod manual;
mod rust_peers;

use godot::Project;

macro_rules! scenarios {
    ($($module:ident in $project:expr, $script:literal: [$($name:ident,)*])*) => {$(
        mod $module {
            use super::*;

            $(#[test]
            fn $name() {
                $project.play($script, stringify!($name));
            })*
        }
    )*};
}

scenarios! {
    sessions in Project::tests(), "sessions": [
        players_join_are_refused_and_are_kicked,
        a_server_with_a_key_admits_only_by_token,
        nodes_come_and_go_with_range_and_a_client_hears_what_was_refused,
        a_handler_can_leave_and_host_again_on_the_same_port,
        a_paused_owner_stays_connected_and_is_seen_to_stop,
        each_mistaken_call_says_what_is_wrong_and_changes_nothing,
        a_scene_that_cannot_work_has_a_warning_and_is_refused,
    ]
    state in Project::tests(), "state": [
        variables_reach_their_audiences_and_late_joiners,
        a_hosts_last_write_as_an_owner_goes_with_the_node,
        a_node_without_motion_carries_every_type,
        messages_and_cues_arrive_once_with_their_nodes,
    ]
    cues in Project::tests(), "cues": [
        a_servers_last_cue_reaches_every_peer_once,
        a_hosts_last_cue_reaches_every_peer_once,
        an_owners_last_cue_reaches_every_peer_once,
        a_node_that_lives_for_less_than_a_frame_plays_its_cue_everywhere,
        a_cue_raised_in_ready_follows_spawned,
        a_cue_raised_with_a_handover_comes_once,
    ]
    vehicles in Project::tests(), "vehicles": [
        a_turning_car_changes_hands_with_no_jump,
        a_remote_car_collides_where_it_is_drawn,
        the_server_takes_a_moving_body_back_and_resets_it_in_one_tick,
        a_2d_node_moves_turns_and_is_held_to_its_speed,
    ]
    vehicles_on_jolt in Project::tests().with_jolt(), "vehicles": [
        a_turning_car_changes_hands_with_no_jump,
        a_remote_car_collides_where_it_is_drawn,
    ]
    prediction in Project::tests(), "prediction": [
        a_character_answers_at_once_and_replays_exactly_over_a_bad_link,
        a_jump_that_the_server_did_not_make_is_cancelled,
        a_step_that_reads_an_unlisted_input_is_warned_of_once,
        the_server_changes_a_predicted_character_by_setting_its_variables,
        a_host_sends_a_predicted_characters_authority_properties_whoever_controls_it,
        the_server_steers_a_character_that_nobody_controls,
        a_client_spawns_and_predicts_a_2d_character,
    ]
    prediction_on_jolt in Project::tests().with_jolt(), "prediction": [
        a_character_answers_at_once_and_replays_exactly_over_a_bad_link,
    ]
    with_rust in Project::tests(), "rust_peers": [
        a_godot_client_and_a_rust_client_share_a_rust_server,
        a_server_with_no_game_adopts_the_godot_clients_schema,
        a_godot_client_and_a_rust_client_share_a_godot_server,
    ]
    demo in Project::demo(), "demo": [
        a_guest_collects_a_coin_and_drives_a_kart,
    ]
}

/// `LINK` is the round trip and the jitter in milliseconds, and the loss in percent.
#[test]
#[ignore = "a measurement in real time: see docs/godot.md"]
fn measure() {
    assert!(std::env::var("LINK").is_ok(), "set LINK, such as LINK='100 10 2'");
    Project::tests().play("measure", "beside_the_synchronizer");
}
