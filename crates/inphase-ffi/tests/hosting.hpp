// What a server's game does beyond moving things: its own player, checks on clients, recording and listening.
#pragma once

#include <fstream>

#include "models.hpp"

TEST(a_host_plays_in_its_own_world_and_either_handle_may_go_first) {
    for (bool server_goes_first : {false, true}) {
        InphaseModel model = cart_model();
        Rig rig(kind_with(model));
        InphaseClient *host, *second;
        InphaseClientId host_id;
        InphaseEntityId cart;
        InphaseMotion start = at(0);
        Keys keys{4, 0};
        OK(inphase_server_attach_local_player(rig.server, nullptr, &host));
        FAILS(inphase_server_attach_local_player(rig.server, nullptr, &second), INPHASE_ERROR_LIMIT, "local players");
        OK(inphase_client_id(host, &host_id));
        OK(inphase_client_spawn_predicted(host, "thing", &start, nullptr, 0, &cart));
        rig.run(2, [&] {
            OK(inphase_client_set_input(host, cart, &keys, sizeof keys));
            OK(inphase_client_update(host, rig.now));
            OK(inphase_client_flush(host));
        });
        InphaseEntity own, remote = rig.seen_by(0, cart);
        OK(inphase_client_entity(host, cart, &own, sizeof own));
        EXPECT(near(own.shown.position.x, 8, 0.5) && remote.controller == host_id && remote.shown.position.x > 6);
        FAILS(inphase_client_wait_for_frame(host, 60), INPHASE_ERROR_WRONG_STATE, "host's player");

        if (server_goes_first) {
            inphase_server_destroy(rig.server);
            rig.server = nullptr;
            FAILS(inphase_client_update(host, rig.now), INPHASE_ERROR_DISCONNECTED, "destroyed");
            inphase_client_destroy(host);
        } else {
            inphase_client_destroy(host);
            rig.run(1);
            EXPECT(rig.server_log.only(INPHASE_EVENT_DISCONNECTED).client == host_id);
        }
    }
}

TEST(an_owner_check_refuses_a_spawn_and_stops_an_owner_at_a_wall) {
    Rig rig(default_kind());
    static InphaseOwnerReport last;
    double wall_x = 10;
    auto check = [](void *wall, const InphaseOwnerReport *report) {
        last = *report;
        return report->body.position.x < *static_cast<double *>(wall);
    };
    OK(inphase_server_set_owner_check(rig.server, check, &wall_x));
    InphaseEntityId beyond, runner;
    InphaseMotion motion = at(11);
    OK(inphase_client_spawn(rig.clients[0], "thing", &motion, nullptr, 0, &beyond));
    rig.run(0.5);
    EXPECT(rig.logs[0].only(INPHASE_EVENT_SPAWN_REFUSED).entity == beyond && last.is_spawn);

    motion = at(5, 10);
    OK(inphase_client_spawn(rig.clients[1], "thing", &motion, nullptr, 0, &runner));
    rig.run(0.58, [&] {
        motion.position.x += 0.1;
        OK(inphase_client_publish(rig.clients[1], runner, &motion));
    });
    EXPECT(last.entity == runner && last.owner == rig.ids[1] && last.kind_id == 0 && !last.is_spawn);
    EXPECT(near(last.body.position.x - last.previous.position.x, 10 * last.elapsed_s, 0.01));
    rig.run(0.1);
    EXPECT(near(rig.logs[1].only(INPHASE_EVENT_OWNER_CORRECTED).motion.position.x, 9.75, 0.25));
}

TEST(a_shot_is_rewound_to_what_was_seen_unless_that_is_false_or_stale) {
    InphaseKindConfig kind = default_kind();
    kind.view = INPHASE_VIEW_BUFFERED;
    Rig rig(kind);
    InphaseEntityId target;
    InphaseMotion motion = at(10 * rig.seconds(), 10);
    OK(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, &target));
    auto move = [&] {
        motion = at(10 * rig.seconds(), 10);
        OK(inphase_server_publish(rig.server, target, &motion));
    };
    rig.run(2, move);
    InphaseShown seen = rig.seen_by(0, target).shown, false_claim = seen;
    false_claim.position.x += 3;
    rig.run(0.05, move);

    InphaseRewound rewound;
    OK(inphase_server_rewind(rig.server, target, &seen, nullptr, &rewound, sizeof rewound));
    EXPECT(rewound.is_as_seen && rewound.body.position.x == seen.position.x && motion.position.x > seen.position.x + 1);
    OK(inphase_server_rewind(rig.server, target, &false_claim, nullptr, &rewound, sizeof rewound));
    EXPECT(!rewound.is_as_seen && near(rewound.body.position.x, seen.position.x, 0.01));
    InphaseRewindLimits limits;
    OK(inphase_rewind_limits_init(&limits, sizeof limits));
    limits.max_age_s = 0.05;
    EXPECT(inphase_server_rewind(rig.server, target, &seen, &limits, &rewound, sizeof rewound) == INPHASE_ERROR_LIMIT);
    for (InphaseSharedTime time : {INT64_MIN, INT64_MAX}) {
        seen.time = time;
        EXPECT(inphase_server_rewind(rig.server, target, &seen, nullptr, &rewound, sizeof rewound) == INPHASE_ERROR_LIMIT);
    }
}

// .ci/c then exports the file with the `inphase` command.
TEST(a_server_and_a_client_are_recorded_to_one_file) {
    Rig rig(default_kind());
    InphaseRecorder *recorder, *second;
    std::string file = scratch("run.mcap");
    OK(inphase_recorder_create(file.c_str(), true, &recorder));
    FAILS(inphase_recorder_create(file.c_str(), true, &second), INPHASE_ERROR_IO, "another recorder");
    OK(inphase_server_record(rig.server, recorder));
    OK(inphase_client_record(rig.clients[0], recorder, "viewer"));
    InphaseEntityId id;
    InphaseMotion motion = at(42);
    OK(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, &id));
    std::ofstream(scratch("recorded-entity")) << (id >> 32) << '.' << (id & 0xffffffff);
    rig.run(1, [&] { OK(inphase_server_publish(rig.server, id, &motion)); });
    OK(inphase_recorder_status(recorder));
    OK(inphase_recorder_finish(recorder));
    inphase_recorder_destroy(recorder);
}

TEST(a_server_that_refuses_to_listen_leaves_no_identity_file) {
    Schema schema;
    InphaseServer *first, *server;
    char taken[128];
    OK(inphase_server_listen(schema.handle, "127.0.0.1:0", nullptr, &first));
    OK(inphase_server_address(first, taken, sizeof taken));
    std::string file = scratch("identity.pem");
    InphaseServerConfig config = default_server();
    config.identity_file = file.c_str();
    for (const char *address : {"0.0.0.0:0", "127.0.0.1", static_cast<const char *>(taken + 65)}) {
        EXPECT(inphase_server_listen(schema.handle, address, &config, &server) < 0 && !std::ifstream(file));
    }
    config.idle_timeout_s = 0;
    EXPECT(inphase_server_listen(schema.handle, "127.0.0.1:0", &config, &server) < 0 && !std::ifstream(file));
    inphase_server_destroy(first);

    config.idle_timeout_s = 30;
    OK(inphase_server_listen(schema.handle, "127.0.0.1:0", &config, &server));
    EXPECT(std::ifstream(file).good());
    inphase_server_destroy(server);
}

TEST(a_draining_server_keeps_its_players_and_refuses_others) {
    Schema schema;
    Rig rig(schema);
    rig.join();
    OK(inphase_server_refuse_newcomers(rig.server, "closing time"));
    rig.connect(1);
    rig.run(1);
    InphaseClientId id;
    OK(inphase_client_id(rig.clients[0], &id));
    EXPECT(rig.logs[1].only(INPHASE_EVENT_DISCONNECTED).cause == INPHASE_CAUSE_SHUTTING_DOWN);
}
