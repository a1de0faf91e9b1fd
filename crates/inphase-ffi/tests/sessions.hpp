// Tracks, owned entities, handover and messages.

#include "support.hpp"

inline InphaseSignal signal_named(const char *name, InphaseSignalType type) {
    InphaseSignal signal{};
    signal.name = name;
    signal.type = type;
    return signal;
}

TEST(a_track_alone_shows_late_states_at_the_present_with_their_signals) {
    InphaseSignal gear = signal_named("gear", INPHASE_SIGNAL_BOOLEAN);
    InphaseTrack *track;
    InphaseShown shown;
    OK(inphase_track_create(INPHASE_VIEW_PRESENT, nullptr, &gear, 1, &track));
    EXPECT(inphase_track_sample(track, 0, &shown) == INPHASE_EMPTY);
    double down = 1, value;
    for (int64_t ms = 100; ms <= 2000; ms += 20) {
        InphaseMotion motion = at(0.05 * static_cast<double>(ms - 80));
        OK(inphase_track_push_with(track, (ms - 80) * MS, &motion, &down, 1, 0, ms * MS));
        OK(inphase_track_sample(track, ms * MS, &shown));
    }
    EXPECT(near(shown.position.x, 100, 0.01) && near(shown.velocity.x, 50, 0.01) && shown.rotation.w == 1);
    OK(inphase_track_estimate(track, 1500 * MS, &shown));
    EXPECT(near(shown.position.x, 75, 0.01));
    OK(inphase_track_signal(track, "gear", &value));
    InphaseViewStats stats;
    OK(inphase_track_stats(track, &stats, sizeof stats));
    EXPECT(value == 1 && stats.view == INPHASE_VIEW_PRESENT && stats.extrapolating);
    inphase_track_destroy(track);
}

TEST(the_auto_view_shows_a_slow_entity_in_the_present_only_if_it_is_declared_predictable) {
    for (bool is_declared : {false, true}) {
        InphaseViewSettings settings;
        OK(inphase_view_settings_init(&settings, sizeof settings));
        if (is_declared) settings.predictability = INPHASE_PREDICTABILITY_PREDICTABLE;
        InphaseKindConfig kind = default_kind();
        kind.view_settings = &settings;
        Rig rig(kind);
        InphaseEntityId id;
        InphaseMotion motion = at(rig.seconds(), 1);
        OK(inphase_client_set_viewpoint(rig.clients[0], &motion.position));
        OK(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, &id));
        rig.run(4, [&] {
            motion.position.x = rig.seconds();
            OK(inphase_server_publish(rig.server, id, &motion));
        });
        InphaseViewStats stats;
        OK(inphase_client_view_stats(rig.clients[0], id, &stats, sizeof stats));
        EXPECT(stats.view == (is_declared ? INPHASE_VIEW_PRESENT : INPHASE_VIEW_BUFFERED));
    }
}

TEST(a_viewer_sees_an_owners_entity_with_its_payload_signals_and_cues_in_either_view) {
    InphaseSignal flaps = signal_named("flaps", INPHASE_SIGNAL_UNIT);
    InphaseKindConfig kind = default_kind();
    kind.signals = &flaps;
    kind.signal_count = 1;
    kind.view = INPHASE_VIEW_BUFFERED;
    Rig rig(kind);
    auto [owner, viewer] = rig.clients;
    InphaseEntityId id;
    InphaseMotion motion = at(30 * rig.seconds(), 30);
    OK(inphase_client_spawn(owner, "thing", &motion, "N123AB", 6, &id));
    OK(inphase_client_set_signal(owner, id, "flaps", 0.5));
    FAILS(inphase_client_set_signal(owner, id, "flaps", 2), INPHASE_ERROR_INVALID, "from 0 to 1");
    FAILS(inphase_client_set_signal(owner, id, "slats", 0), INPHASE_ERROR_NOT_FOUND, "slats");
    auto fly = [&, owner = owner] {
        motion = at(30 * rig.seconds(), 30);
        OK(inphase_client_publish(owner, id, &motion));
    };
    rig.run(2, fly);
    OK(inphase_client_raise_cue(owner, id, "bang", 4, INPHASE_CUE_EVERYONE));
    OK(inphase_client_raise_cue(owner, id, "hush", 4, INPHASE_CUE_WITHOUT_VIEWERS));
    OK(inphase_server_raise_cue(rig.server, id, "hush", 4, INPHASE_CUE_WITHOUT_VIEWERS));
    FAILS(inphase_client_raise_cue(owner, id, "what", 4, 32), INPHASE_ERROR_INVALID, "unknown flag");
    rig.run(1, fly);

    InphaseEntity seen = rig.seen_by(1, id);
    EXPECT(seen.kind == std::string("thing") && !seen.owned && seen.base == INPHASE_NO_ENTITY);
    EXPECT(seen.authority == INPHASE_AUTHORITY_OWNER && seen.controller == rig.ids[0]);
    EXPECT(near(seen.shown.position.x, 30e-9 * static_cast<double>(seen.shown.time), 0.01));
    EXPECT(seen.shown.time < rig.now - 100 * MS && rig.logs[1].only(INPHASE_EVENT_CUE).data == "bang");
    char payload[8];
    size_t length;
    double value;
    OK(inphase_client_payload(viewer, id, payload, sizeof payload, &length));
    OK(inphase_client_signal(viewer, id, "flaps", &value));
    EXPECT(std::string(payload, length) == "N123AB" && near(value, 0.5, 0.001));
    EXPECT(inphase_client_publish(viewer, id, &motion) == INPHASE_ERROR_NOT_AUTHORITY);

    OK(inphase_client_set_view(viewer, id, INPHASE_VIEW_PRESENT));
    rig.run(8, fly);
    EXPECT(near(rig.seen_by(1, id).shown.position.x, motion.position.x, 0.2));
    InphaseSharedTime instant = rig.now - 300 * MS;
    OK(inphase_client_show_next_at(viewer, instant));
    rig.run(0.01, fly);
    EXPECT(rig.seen_by(1, id).shown.time == instant);

    InphaseClientStats stats;
    InphaseConnectionStats peer;
    OK(inphase_client_stats(viewer, &stats, sizeof stats));
    OK(inphase_server_connection_stats(rig.server, rig.ids[1], &peer, sizeof peer));
    EXPECT(near(stats.round_trip_s, 0.1, 0.005) && stats.traffic.states_received > 100 && peer.entities_seen == 1);
}

TEST(authority_goes_from_the_server_to_a_client_and_back_with_hidden_state) {
    InphaseServerConfig config;
    OK(inphase_server_config_init(&config, sizeof config));
    config.game_decides_authority = true;
    Rig rig(default_kind(), &config);
    InphaseEntityId id;
    InphaseMotion motion = at(7);
    OK(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, &id));
    OK(inphase_server_set_hidden_state(rig.server, id, "full", 4));
    rig.run(1);
    OK(inphase_client_request_authority(rig.clients[0], id));
    rig.run(0.2);
    EXPECT(rig.server_log.only(INPHASE_EVENT_AUTHORITY_REQUESTED).client == rig.ids[0]);
    OK(inphase_server_refuse_authority(rig.server, id, rig.ids[0], "no licence"));
    OK(inphase_server_set_authority(rig.server, id, INPHASE_AUTHORITY_OWNER, rig.ids[1]));
    rig.run(0.5);
    EXPECT(rig.logs[0].only(INPHASE_EVENT_AUTHORITY_REFUSED).text == std::string("no licence"));
    EXPECT(rig.logs[0].only(INPHASE_EVENT_AUTHORITY_REFUSED).cause == INPHASE_CAUSE_BY_GAME);
    Heard gained = rig.logs[1].only(INPHASE_EVENT_AUTHORITY_GAINED);
    EXPECT(gained.entity == id && gained.data == "full" && near(gained.motion.position.x, 7, 0.01));

    motion = at(90);
    OK(inphase_server_teleport(rig.server, id, &motion));
    rig.run(0.5);
    EXPECT(near(rig.logs[1].only(INPHASE_EVENT_OWNER_CORRECTED).motion.position.x, 90, 0.01));
    rig.server_log.clear();
    OK(inphase_client_set_hidden_state(rig.clients[1], id, "empty", 5));
    OK(inphase_client_release_authority(rig.clients[1], id));
    rig.run(0.5);
    Heard taken = rig.server_log.only(INPHASE_EVENT_AUTHORITY_CHANGED);
    EXPECT(taken.authority == INPHASE_AUTHORITY_SERVER && taken.data == "empty");
    EXPECT(near(taken.motion.position.x, 90, 0.01) && rig.logs[1].only(INPHASE_EVENT_AUTHORITY_LOST).entity == id);
    EXPECT(rig.logs[1].only(INPHASE_EVENT_AUTHORITY_LOST).cause == INPHASE_CAUSE_RELEASED);
}

TEST(a_rider_keeps_its_place_on_the_servers_deck_and_a_push_reaches_its_owner) {
    Rig rig(default_kind());
    InphaseEntityId deck, rider;
    InphaseMotion sailing = at(100 * rig.seconds(), 100), aboard = at(3);
    OK(inphase_server_spawn(rig.server, "thing", &sailing, nullptr, 0, &deck));
    auto sail = [&] {
        sailing = at(100 * rig.seconds(), 100);
        OK(inphase_server_publish(rig.server, deck, &sailing));
    };
    rig.run(1, sail);
    InphaseMotion boarding = at(sailing.position.x + 3, 100);
    OK(inphase_client_spawn(rig.clients[0], "thing", &boarding, nullptr, 0, &rider));
    rig.run(3, [&] {
        sail();
        OK(inphase_client_publish_on(rig.clients[0], rider, deck, &aboard));
    });
    InphaseEntity seen = rig.seen_by(1, rider);
    EXPECT(seen.base == deck && near(seen.shown.position.x - rig.seen_by(1, deck).shown.position.x, 3, 0.01));

    InphaseVec3 upwards{0, 5, 0};
    OK(inphase_server_push(rig.server, rider, &upwards));
    rig.run(0.2, sail);
    Heard pushed = rig.logs[0].only(INPHASE_EVENT_OWNER_CORRECTED);
    EXPECT(pushed.base == deck && near(pushed.motion.velocity.y, 5, 0.01));

    OK(inphase_server_despawn(rig.server, deck));
    rig.run(0.1);
    Heard adrift = rig.server_log.only(INPHASE_EVENT_BASE_DESPAWNED);
    EXPECT(adrift.entity == rider && adrift.base == deck);
}

TEST(a_clients_viewpoint_decides_what_is_in_its_range) {
    InphaseServerConfig config;
    OK(inphase_server_config_init(&config, sizeof config));
    config.interest_range_m = 100;
    Rig rig(default_kind(), &config);
    InphaseEntityId id;
    InphaseMotion motion = at(5000);
    InphaseVec3 viewpoints[] = {{0, 0, 0}, {4950, 0, 0}};
    for (int n : {0, 1}) OK(inphase_client_set_viewpoint(rig.clients[n], &viewpoints[n]));
    rig.run(1);
    OK(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, &id));
    rig.run(1);
    InphaseEntity entity;
    EXPECT(inphase_client_entity(rig.clients[0], id, &entity, sizeof entity) == INPHASE_ERROR_NOT_FOUND);
    EXPECT(rig.logs[1].only(INPHASE_EVENT_APPEARED).entity == id);
}

TEST(the_longest_message_arrives_whole_and_a_client_hears_why_it_was_sent_away) {
    Rig rig(default_kind());
    std::string longest(INPHASE_MAX_GAME_MESSAGE_BYTES, 'x');
    OK(inphase_server_broadcast_message(rig.server, longest.data(), longest.size()));
    EXPECT(inphase_client_send_message(rig.clients[0], longest.c_str(), longest.size() + 1) == INPHASE_ERROR_LIMIT);
    OK(inphase_server_disconnect(rig.server, rig.ids[1], "go home"));
    rig.run(0.2);
    EXPECT(rig.logs[0].only(INPHASE_EVENT_MESSAGE).data == longest);
    EXPECT(rig.logs[1].only(INPHASE_EVENT_DISCONNECTED).text == std::string("go home"));
    EXPECT(rig.logs[1].only(INPHASE_EVENT_DISCONNECTED).cause == INPHASE_CAUSE_KICKED);
    InphaseClientId ids[2];
    size_t count;
    OK(inphase_server_clients(rig.server, ids, 2, &count));
    EXPECT(count == 1 && ids[0] == rig.ids[0]);
    EXPECT(inphase_client_id(rig.clients[1], ids) == INPHASE_ERROR_DISCONNECTED);
}

TEST(a_client_that_does_not_wait_hears_of_a_different_schema_over_the_built_in_transport) {
    InphaseServer *server;
    InphaseClient *client;
    InphaseClientConfig config;
    char address[128];
    OK(inphase_server_listen(Schema().handle, "127.0.0.1:0", nullptr, &server));
    OK(inphase_server_address(server, address, sizeof address));
    OK(inphase_client_config_init(&config, sizeof config));
    config.wait_for_join = false;
    // Valgrind translates code as it is first run, so on a busy machine the first handshakes may time out.
    for (int attempt = 0; attempt < 5 && !said("another game"); attempt++) {
        OK(inphase_client_connect(Schema(default_kind(), "another game").handle, address, &config, &client));
        InphaseStatus status;
        while ((status = inphase_client_update(client, inphase_now())) == INPHASE_OK) {
            OK(inphase_server_update(server, inphase_now()));
            OK(inphase_server_wait_for_tick(server, 100));
        }
        EXPECT(status == INPHASE_ERROR_DISCONNECTED);
        inphase_client_destroy(client);
    }
    EXPECT(said("another game") && inphase_last_cause() == INPHASE_CAUSE_WRONG_SCHEMA);
    inphase_server_destroy(server);
}

TEST(an_echo_is_what_a_viewer_sees_and_an_offset_moves_one_entity) {
    InphaseKindConfig kind = default_kind();
    kind.view = INPHASE_VIEW_BUFFERED;
    Rig rig(kind);
    InphaseClient *owner = rig.clients[0];
    InphaseEntityId near_id, far_id;
    InphaseMotion motion = at(10 * rig.seconds(), 10), far = motion;
    far.position.y = 5000;
    OK(inphase_client_spawn(owner, "thing", &motion, nullptr, 0, &near_id));
    OK(inphase_client_spawn(owner, "thing", &far, nullptr, 0, &far_id));
    auto fly = [&] {
        motion.position.x = far.position.x = 10 * rig.seconds();
        OK(inphase_client_publish(owner, near_id, &motion));
        OK(inphase_client_publish(owner, far_id, &far));
    };
    rig.run(1, fly);
    InphaseShown echo;
    EXPECT(inphase_client_echo(owner, near_id, &echo) == INPHASE_EMPTY);
    OK(inphase_client_set_echo(owner, near_id, INPHASE_VIEW_BUFFERED));
    OK(inphase_client_set_entity_time_offset(rig.clients[1], far_id, -0.2));
    rig.run(6, fly);

    double seen_x = rig.seen_by(1, near_id).shown.position.x;
    OK(inphase_client_echo(owner, near_id, &echo));
    EXPECT(near(echo.position.x, seen_x, 0.3) && echo.position.x < motion.position.x - 1);
    EXPECT(near(rig.seen_by(1, far_id).shown.position.x, seen_x - 2, 0.2));
    OK(inphase_client_clear_echo(owner, near_id));
    EXPECT(inphase_client_echo(owner, near_id, &echo) == INPHASE_EMPTY);
    FAILS(inphase_client_set_entity_time_offset(rig.clients[1], far_id, 11), INPHASE_ERROR_INVALID, "10 s");
}

TEST(the_server_keeps_only_so_many_abandoned_entities) {
    InphaseServerConfig config;
    OK(inphase_server_config_init(&config, sizeof config));
    config.max_abandoned_entities = 1;
    InphaseKindConfig kind = default_kind();
    kind.when_owner_leaves = INPHASE_WHEN_OWNER_LEAVES_COAST_TO_REST;
    Rig rig(kind, &config);
    InphaseMotion motion = at(0);
    InphaseEntityId ids[3];
    for (auto &id : ids) OK(inphase_client_spawn(rig.clients[0], "thing", &motion, nullptr, 0, &id));
    rig.run(0.5);
    OK(inphase_client_leave(rig.clients[0]));
    rig.run(2);
    size_t count;
    OK(inphase_server_entities(rig.server, nullptr, 0, 0, &count));
    EXPECT(count == 1);
}

TEST(a_server_with_an_audience_admits_only_tokens_that_name_it) {
    InphaseServerConfig config;
    OK(inphase_server_config_init(&config, sizeof config));
    config.token_key_file = std::getenv("TOKEN_KEY_FILE");  // This and the token, for "europe", are from .ci/c.
    InphaseClientConfig joining;
    OK(inphase_client_config_init(&joining, sizeof joining));
    joining.token = std::getenv("TOKEN");
    joining.wait_for_join = false;
    for (std::string audience : {"europe", "asia"}) {
        Schema schema;
        InphaseServer *server;
        InphaseClient *client;
        InphaseClientId id;
        char address[128];
        config.audience = audience.c_str();
        OK(inphase_server_listen(schema.handle, "127.0.0.1:0", &config, &server));
        OK(inphase_server_address(server, address, sizeof address));
        OK(inphase_client_connect(schema.handle, address, &joining, &client));
        while (inphase_client_id(client, &id) != INPHASE_OK && inphase_client_update(client, inphase_now()) == INPHASE_OK) {
            OK(inphase_server_update(server, inphase_now()));
            OK(inphase_server_wait_for_tick(server, 100));
        }
        if (audience == "asia") {
            EXPECT(said("another audience") && inphase_last_cause() == INPHASE_CAUSE_UNAUTHORISED);
        } else {
            char subject[257];
            OK(inphase_client_id(client, &id));
            OK(inphase_server_client_subject(server, id, subject, sizeof subject));
            EXPECT(subject == std::string("tester"));
        }
        inphase_client_destroy(client);
        inphase_server_destroy(server);
    }
}

TEST(a_new_client_takes_an_old_ones_place_by_the_key_that_the_built_in_transport_made) {
    InphaseServerConfig config = default_server();
    config.reconnect_grace_s = 60;
    InphaseClientConfig joining = default_client();
    joining.wait_for_join = false;
    Schema schema;
    InphaseServer *server;
    InphaseClient *clients[2];
    InphaseClientId ids[2];
    char address[128];
    uint8_t key[INPHASE_RECONNECT_KEY_BYTES];
    size_t length;
    OK(inphase_server_listen(schema.handle, "127.0.0.1:0", &config, &server));
    OK(inphase_server_address(server, address, sizeof address));
    for (int n : {0, 1}) {
        OK(inphase_client_connect(schema.handle, address, &joining, &clients[n]));
        while (inphase_client_id(clients[n], &ids[n]) != INPHASE_OK) {
            OK(inphase_client_update(clients[n], inphase_now()));
            OK(inphase_server_update(server, inphase_now()));
            OK(inphase_server_wait_for_tick(server, 100));
        }
        OK(inphase_client_reconnect_key(clients[n], key, sizeof key, &length));
        joining.reconnect_key = key;
    }
    inphase_client_destroy(clients[0]);
    OK(inphase_server_update(server, inphase_now()));
    Log log;
    log.read(server, inphase_server_poll_event, inphase_server_event_data);
    InphaseClientId playing;
    OK(inphase_server_clients(server, &playing, 1, &length));
    EXPECT(log.only(INPHASE_EVENT_REJOINED).previous == ids[0] && length == 1 && playing == ids[1]);
    inphase_client_destroy(clients[1]);
    inphase_server_destroy(server);
}
