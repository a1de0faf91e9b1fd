// A session's life: joining, coming back and changing scene.

#include "support.hpp"

TEST(the_game_admits_or_refuses_by_greeting_and_knows_a_subject_to_the_end) {
    InphaseServerConfig config = default_server();
    config.game_decides_joining = true;
    Schema schema;
    Rig rig(schema, &config);
    InphaseClientConfig joining = default_client();
    joining.greeting = "open sesame";
    joining.greeting_length = 11;
    rig.connect(0, &joining, "ann");
    rig.connect(1);
    rig.run(0.5);
    EXPECT(rig.server_log.size() == 2 && rig.server_log.all(INPHASE_EVENT_JOIN_REQUESTED) == "open sesame");
    char text[16];
    EXPECT(inphase_server_client_subject(rig.server, rig.ids[1], text, sizeof text) == INPHASE_EMPTY);
    OK(inphase_server_admit(rig.server, rig.ids[0]));
    OK(inphase_server_refuse(rig.server, rig.ids[1], "no password"));
    rig.run(0.5);
    Heard refusal = rig.logs[1].only(INPHASE_EVENT_DISCONNECTED);
    EXPECT(refusal.cause == INPHASE_CAUSE_REFUSED && refusal.text == std::string("no password"));
    EXPECT(rig.server_log.only(INPHASE_EVENT_JOIN_REFUSED).cause == INPHASE_CAUSE_REFUSED);
    size_t length;
    OK(inphase_server_client_greeting(rig.server, rig.ids[0], text, sizeof text, &length));
    EXPECT(std::string(text, length) == "open sesame");

    OK(inphase_client_leave(rig.clients[0]));
    rig.run(0.5);
    OK(inphase_server_client_subject(rig.server, rig.ids[0], text, sizeof text));
    EXPECT(text == std::string("ann") && rig.server_log.only(INPHASE_EVENT_DISCONNECTED).cause == INPHASE_CAUSE_LEFT);
    EXPECT(inphase_server_client_subject(rig.server, rig.ids[1], text, sizeof text) == INPHASE_ERROR_NOT_FOUND);
}

TEST(a_client_of_a_full_server_knows_the_cause) {
    InphaseServerConfig config = default_server();
    config.max_clients = 1;
    Schema schema;
    Rig rig(schema, &config);
    rig.connect(0);
    InphaseClientId id;
    rig.is_silent[1] = true;
    OK(inphase_client_create(schema.handle, nullptr, &rig.clients[1]));
    EXPECT(inphase_server_accept(rig.server, 0, &id) == INPHASE_ERROR_LIMIT);
    OK(inphase_client_handle_disconnect(rig.clients[1], inphase_last_error()));
    rig.run(0.1);
    EXPECT(rig.logs[1].only(INPHASE_EVENT_DISCONNECTED).cause == INPHASE_CAUSE_FULL);
}

TEST(a_player_goes_quiet_then_away_and_comes_back_by_its_key_to_its_entity) {
    InphaseServerConfig config = default_server();
    config.reconnect_grace_s = 30;
    Schema schema;
    Rig rig(schema, &config);
    uint8_t key[INPHASE_RECONNECT_KEY_BYTES] = {9, 8, 7}, stored[INPHASE_RECONNECT_KEY_BYTES];
    InphaseClientConfig joining = default_client();
    joining.reconnect_key = key;
    rig.connect(0, &joining);
    rig.connect(1);
    rig.run(1);
    size_t length;
    OK(inphase_client_reconnect_key(rig.clients[0], stored, sizeof stored, &length));
    InphaseEntityId id;
    InphaseMotion motion = at(4);
    OK(inphase_client_spawn(rig.clients[0], "thing", &motion, nullptr, 0, &id));
    rig.run(1);

    InphaseClientId previous = rig.ids[0];
    rig.is_silent[0] = true;
    rig.run(3);
    EXPECT(rig.server_log.only(INPHASE_EVENT_QUIET).client == previous && rig.seen_by(1, id).controller_quiet);
    rig.is_silent[0] = false;
    rig.run(1);
    EXPECT(rig.server_log.only(INPHASE_EVENT_HEARD).client == previous && !rig.seen_by(1, id).controller_quiet);

    OK(inphase_server_handle_disconnect(rig.server, previous, "the cable"));
    rig.run(1);
    InphaseEntity kept;
    OK(inphase_server_entity(rig.server, id, &kept, sizeof kept));
    EXPECT(rig.server_log.only(INPHASE_EVENT_AWAY).cause == INPHASE_CAUSE_CONNECTION_LOST);
    EXPECT(kept.reserved_for == previous);
    joining.reconnect_key = stored;
    rig.connect(0, &joining);
    rig.run(1);
    Heard back = rig.server_log.only(INPHASE_EVENT_REJOINED);
    EXPECT(back.previous == previous && back.client == rig.ids[0]);
    EXPECT(rig.logs[0].only(INPHASE_EVENT_AUTHORITY_GAINED).entity == id);
}

TEST(play_starts_once_the_scene_is_loaded_and_another_version_is_named) {
    Rig rig(default_kind());
    OK(inphase_server_change_scene(rig.server, "harbour", 12, 60));
    rig.run(0.5);
    Heard load = rig.logs[0].only(INPHASE_EVENT_LOAD_SCENE);
    EXPECT(load.text == std::string("harbour") && load.scene_version == 12);
    FAILS(inphase_client_finish_loading(rig.clients[0], "desert", 12), INPHASE_ERROR_WRONG_STATE, "harbour");
    OK(inphase_client_finish_loading(rig.clients[0], "harbour", 12));
    rig.run(0.5);
    EXPECT(rig.server_log.back().type == INPHASE_EVENT_SCENE_LOADED && rig.server_log.back().client == rig.ids[0]);
    OK(inphase_client_finish_loading(rig.clients[1], "harbour", 11));
    rig.run(0.5);
    EXPECT(rig.logs[1].only(INPHASE_EVENT_DISCONNECTED).cause == INPHASE_CAUSE_WRONG_SCENE);
    for (const Log *log : {&rig.server_log, &rig.logs[0]}) EXPECT(log->back().type == INPHASE_EVENT_SCENE_STARTED);
}
