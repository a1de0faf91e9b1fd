// Handles for kinds, and a whole frame in one call.
#pragma once

#include "support.hpp"

inline const InphaseSignal LEVERS[] = {{"gear", INPHASE_SIGNAL_INTEGER, false, false, 0, 0, 0, {}},
                                       {"door", INPHASE_SIGNAL_INTEGER, false, false, 0, 0, 0, {}}};

inline InphaseKindConfig kind_with_levers() {
    InphaseKindConfig kind = default_kind();
    kind.signals = LEVERS;
    kind.signal_count = 2;
    return kind;
}

TEST(a_frame_of_a_thousand_entities_is_published_in_one_call_and_read_in_one) {
    constexpr size_t COUNT = 1000, COLUMNS = 3;
    InphaseProperty health{};
    health.name = "health";
    health.type = INPHASE_TYPE_U16;
    InphaseKindConfig truck = kind_with_levers();
    truck.properties = &health;
    truck.property_count = 1;
    Schema schema;
    OK(inphase_schema_add_kind(schema.handle, "truck", &truck));
    InphaseKindId truck_id;
    size_t door, count;
    OK(inphase_schema_kind_id(schema.handle, "truck", &truck_id));
    OK(inphase_schema_signal_column(schema.handle, truck_id, "door", &door));
    EXPECT(truck_id == 1 && door == 1);
    FAILS(inphase_schema_kind_id(schema.handle, "lorry", &truck_id), INPHASE_ERROR_NOT_FOUND, "lorry");
    FAILS(inphase_schema_signal_column(schema.handle, 0, "door", &door), INPHASE_ERROR_NOT_FOUND, "door");

    Rig rig(schema);
    rig.join();
    std::vector<InphaseEntityId> ids(COUNT);
    std::vector<InphaseMotion> motions(COUNT);
    std::vector<double> signals(COUNT * COLUMNS, NAN);
    for (size_t n = 0; n < COUNT; n++) {
        InphaseMotion origin = at(0);
        OK(inphase_server_spawn(rig.server, n % 2 ? "truck" : "thing", &origin, nullptr, 0, &ids[n]));
        motions[n] = at(double(n));
        motions[n].given = INPHASE_GIVEN_VELOCITY;
        signals[n * COLUMNS + door] = double(n);
    }
    uint16_t full = 100;
    OK(inphase_server_set_property(rig.server, ids[3], &health, &full, sizeof full));
    rig.run(0.05, [&] { OK(inphase_server_publish_each(rig.server, ids.data(), motions.data(), signals.data(), COLUMNS, COUNT)); });
    rig.run(1.2);

    std::vector<InphaseEntity> seen(COUNT);
    for (bool on_server : {false, true}) {
        std::vector<double> read(COUNT * COLUMNS, -1);
        OK(on_server ? inphase_server_frame(rig.server, seen.data(), sizeof seen[0], read.data(), COLUMNS, COUNT, &count)
                     : inphase_client_frame(rig.clients[0], seen.data(), sizeof seen[0], read.data(), COLUMNS, COUNT, &count));
        EXPECT(count == COUNT);
        for (size_t n = 0; n < COUNT; n++) {
            const double *row = &read[n * COLUMNS];
            EXPECT(seen[n].id == ids[n] && seen[n].kind_id == n % 2 && std::isnan(row[2]));
            EXPECT(!on_server || near(seen[n].shown.position.x, double(n), 0.01));
            EXPECT(n % 2 ? row[0] == 0 && row[door] == double(n) : std::isnan(row[door]));
        }
    }
    double one_row[COLUMNS];
    FAILS(inphase_client_frame(rig.clients[0], seen.data(), sizeof seen[0], one_row, COLUMNS, 1, &count),
          INPHASE_ERROR_BUFFER_TOO_SMALL, "1000");

    InphaseEntityId asked[] = {ids[1], ids[3], INPHASE_NO_ENTITY};
    uint16_t values[] = {7, 7, 7};
    bool found[3];
    OK(inphase_client_property_of_each(rig.clients[1], asked, 3, &health, values, sizeof *values, found));
    EXPECT(values[0] == 7 && values[1] == 100 && values[2] == 7 && !found[0] && found[1] && !found[2]);
}

TEST(one_bad_entity_in_a_bulk_publish_is_reported_and_the_rest_go) {
    Rig rig(kind_with_levers());
    InphaseEntityId ids[] = {INPHASE_NO_ENTITY, 0};
    InphaseMotion motions[] = {at(1), at(2)};
    double signals[] = {1, 1, 4, 5}, door;
    OK(inphase_client_spawn(rig.clients[0], "thing", &motions[1], nullptr, 0, &ids[1]));
    EXPECT(inphase_client_publish_each(rig.clients[0], ids, motions, signals, 2, 2) == INPHASE_ERROR_NOT_FOUND);
    rig.run(1, [&] { OK(inphase_client_publish(rig.clients[0], ids[1], &motions[1])); });
    OK(inphase_client_signal(rig.clients[1], ids[1], "door", &door));
    EXPECT(door == 5);
}
