// The ready-made character, aircraft and car, on the library's shapes and on an engine's.
#pragma once

#include <algorithm>

#include "support.hpp"

// An engine whose whole world is the floor at y = 0.
inline InphaseCollision engine_floor() {
    InphaseCollision collision;
    OK(inphase_collision_init(&collision, sizeof collision));
    collision.sweep = [](void *, const InphaseCapsule *capsule, const InphaseVec3 *move, InphaseContact *contact) {
        InphaseVec3 low = capsule->bottom.y < capsule->top.y ? capsule->bottom : capsule->top;
        double gap = std::max(0.0, low.y - capsule->radius_m);
        if (move->y >= 0 || gap > -move->y) return false;
        double fraction = gap / -move->y;
        *contact = {fraction, {low.x + move->x * fraction, 0, low.z + move->z * fraction}, {0, 1, 0}};
        return true;
    };
    collision.overlap = [](void *, const InphaseCapsule *capsule, InphaseOverlap *overlap) {
        *overlap = {{0, 1, 0}, capsule->radius_m - std::min(capsule->bottom.y, capsule->top.y)};
        return overlap->depth_m > 0;
    };
    return collision;
}

// A floor at y = 0: the engine's, or else a box.
struct Level {
    InphaseLevel *handle;

    explicit Level(const InphaseCollision *collision = nullptr, const std::function<void(InphaseShapes *)> &add = [](auto) {}) {
        InphaseShapes *shapes;
        InphaseVec3 centre{0, -0.5, 0}, size{2000, 1, 2000};
        OK(inphase_shapes_create(collision, &shapes));
        if (!collision) OK(inphase_shapes_add_box(shapes, &centre, nullptr, &size));
        add(shapes);
        OK(inphase_level_create(shapes, &handle));
        inphase_shapes_destroy(shapes);
    }
    ~Level() { inphase_level_destroy(handle); }

    void give_to(Rig &rig) const {
        OK(inphase_server_set_level(rig.server, handle));
        for (InphaseClient *client : rig.clients) OK(inphase_client_set_level(client, handle));
    }
};

inline InphaseKindConfig character_kind() {
    static InphaseCharacterSettings settings;
    OK(inphase_character_settings_init(&settings, sizeof settings));
    InphaseKindConfig kind = default_kind();
    kind.character = &settings;
    return kind;
}

inline long count_cues(const Log &log, InphaseMovementCueType type) {
    return std::count_if(log.begin(), log.end(), [&](auto &heard) { return heard.type == INPHASE_EVENT_CUE && heard.movement.type == type; });
}

TEST(a_character_is_predicted_exactly_on_the_librarys_shapes_and_on_an_engines) {
    InphaseCollision engine = engine_floor();
    for (const InphaseCollision *collision : {&engine, static_cast<InphaseCollision *>(nullptr)}) {
        Rig rig(character_kind());
        Level(collision).give_to(rig);
        InphaseClient *player = rig.clients[0];
        InphaseEntityId id;
        InphaseMotion start = at(0);
        OK(inphase_client_spawn_predicted(player, "thing", &start, nullptr, 0, &id));
        auto hold = [&](double forward, bool jump, double length_s) {
            InphaseCharacterInput input{};
            input.forward = forward;
            input.jump = jump;
            OK(inphase_client_set_character_input(player, id, &input, nullptr, 0));
            rig.run(length_s);
        };
        hold(1, false, 1);
        hold(1, true, 1);
        hold(0, false, 1);

        InphaseCharacterState predicted, truth;
        InphaseClientStats stats;
        OK(inphase_client_character_state(player, id, &predicted, sizeof predicted));
        OK(inphase_server_character_state(rig.server, id, &truth, sizeof truth));
        OK(inphase_client_stats(player, &stats, sizeof stats));
        EXPECT(predicted.position.z == truth.position.z && near(truth.position.z, -9, 0.6) && stats.corrections == 0);
        EXPECT(truth.grounded && near(truth.position.y, 0, 0.05) && truth.seat == -1 && truth.base == INPHASE_NO_ENTITY);
        for (const Log &log : {rig.logs[0], rig.logs[1], rig.server_log}) EXPECT(count_cues(log, INPHASE_MOVEMENT_JUMPED) == 1);

        truth.aux.speed_factor = 0;
        InphaseVec3 shove{6, 3, 0};
        OK(inphase_server_set_character_aux(rig.server, id, &truth.aux));
        OK(inphase_server_push(rig.server, id, &shove));
        hold(1, false, 2);
        InphaseVec3 seen = rig.seen_by(1, id).shown.position;
        EXPECT(seen.x > 1 && near(seen.z, truth.position.z, 0.5));
        InphaseCarInput wrong{};
        EXPECT(inphase_client_set_car_input(player, id, &wrong, nullptr, 0) == INPHASE_ERROR_WRONG_STATE);
    }
}

TEST(an_engines_unsound_answers_count_as_misses) {
    InphaseCollision broken = engine_floor();
    broken.sweep = [](void *, const InphaseCapsule *, const InphaseVec3 *, InphaseContact *contact) {
        *contact = {NAN, {}, {0, 1, 0}};
        return true;
    };
    broken.overlap = [](void *, const InphaseCapsule *, InphaseOverlap *) { return true; };
    Rig rig(character_kind());
    Level(&broken).give_to(rig);
    InphaseEntityId id;
    InphaseMotion start = at(0);
    OK(inphase_server_spawn(rig.server, "thing", &start, nullptr, 0, &id));
    rig.run(1);
    InphaseCharacterState state;
    OK(inphase_server_character_state(rig.server, id, &state, sizeof state));
    EXPECT(near(state.position.y, -10, 0.5));

    InphaseShapes *shapes;
    broken.overlap = nullptr;
    FAILS(inphase_shapes_create(&broken, &shapes), INPHASE_ERROR_NULL, "overlap");
}

TEST(a_character_stands_on_a_mesh_and_on_terrain) {
    Rig rig(character_kind());
    InphaseEntityId on_mesh, on_terrain;
    Level level(nullptr, [](InphaseShapes *shapes) {
        InphaseVec3 corners[] = {{-5, 1, 5}, {5, 1, 5}, {0, 1, -5}}, centre{50, 0, 0};
        uint32_t triangle[] = {0, 1, 2}, beyond[] = {0, 1, 3};
        double heights[] = {2, 2, 2, 2};
        OK(inphase_shapes_add_mesh(shapes, corners, 3, triangle, 1));
        FAILS(inphase_shapes_add_mesh(shapes, corners, 3, beyond, 1), INPHASE_ERROR_INVALID, "indices");
        OK(inphase_shapes_add_height_field(shapes, &centre, nullptr, 10, heights, 2, 2));
    });
    InphaseMotion start = at(0);
    start.position.y = 3;
    OK(inphase_server_spawn(rig.server, "thing", &start, nullptr, 0, &on_mesh));
    start.position.x = 50;
    OK(inphase_server_spawn(rig.server, "thing", &start, nullptr, 0, &on_terrain));
    level.give_to(rig);
    rig.run(1.5);
    EXPECT(near(rig.seen_by(0, on_mesh).shown.position.y, 1, 0.05) && near(rig.seen_by(0, on_terrain).shown.position.y, 2, 0.05));
}

TEST(a_player_gets_into_a_car_drives_it_and_is_put_out) {
    InphaseCarSettings settings;
    OK(inphase_car_settings_init(&settings, sizeof settings));
    InphaseKindConfig car_kind = default_kind();
    car_kind.car = &settings;
    Schema schema(character_kind());
    OK(inphase_schema_add_kind(schema.handle, "car", &car_kind));
    Rig rig(schema);
    rig.join();
    InphaseClient *player = rig.clients[0];

    InphaseCollision engine = engine_floor();
    Level level(&engine);
    InphaseVec3 origin{};
    InphaseMotion parked, beside = at(-2);
    InphaseEntityId car, driver;
    InphaseSeat seats[2];
    size_t seat_count;
    OK(inphase_car_parked(&settings, &origin, 0, &parked));
    OK(inphase_server_spawn(rig.server, "car", &parked, nullptr, 0, &car));
    OK(inphase_car_seats(&settings, seats, 2, &seat_count));
    OK(inphase_level_set_seats(level.handle, car, seats, seat_count));
    OK(inphase_server_bind_seat(rig.server, car, 0, car, INPHASE_AUTHORITY_PREDICTED));
    level.give_to(rig);
    OK(inphase_client_spawn_predicted(player, "thing", &beside, nullptr, 0, &driver));
    rig.run(1);

    InphaseCharacterInput get_in{};
    get_in.seat_request = INPHASE_SEAT_REQUEST_NEAREST;
    OK(inphase_client_set_character_input(player, driver, &get_in, nullptr, 0));
    rig.run(1);
    EXPECT(rig.seen_by(1, car).controller == rig.ids[0] && count_cues(rig.logs[1], INPHASE_MOVEMENT_SAT_DOWN) == 1);
    InphaseCarInput pedals{};
    pedals.throttle = 1;
    OK(inphase_client_set_car_input(player, car, &pedals, nullptr, 0));
    rig.run(2);
    InphaseCarState state;
    OK(inphase_client_car_state(player, car, &state, sizeof state));
    EXPECT(state.speed_mps > 10 && state.on_ground && state.controls.throttle == 1 && state.aux.grip_factor == 1);
    EXPECT(rig.seen_by(1, driver).base == car && rig.seen_by(1, driver).shown.position.z < -8);

    OK(inphase_server_seat_character(rig.server, driver, INPHASE_NO_ENTITY, 0));
    rig.run(1);
    EXPECT(rig.seen_by(1, car).authority == INPHASE_AUTHORITY_SERVER);
}

TEST(an_aircraft_follows_its_autopilot_and_its_crash_is_heard_although_it_is_despawned_at_once) {
    InphaseAircraftSettings settings;
    OK(inphase_aircraft_settings_init(&settings, sizeof settings));
    InphaseKindConfig kind = default_kind();
    kind.aircraft = &settings;
    Rig rig(kind);
    Level().give_to(rig);
    InphaseVec3 aloft{0, 30, 0};
    InphaseMotion start;
    InphaseEntityId id;
    InphaseAircraftState state;
    OK(inphase_aircraft_in_flight(&settings, &aloft, 0, 50, 0, &start));
    OK(inphase_server_spawn(rig.server, "thing", &start, nullptr, 0, &id));
    InphaseAircraftAux aux{};
    aux.autopilot_on = true;
    aux.autopilot_speed_mps = 50;
    aux.autopilot_height_m = 30;
    OK(inphase_server_set_aircraft_aux(rig.server, id, &aux));
    rig.run(3);
    OK(inphase_server_aircraft_state(rig.server, id, &state, sizeof state));
    EXPECT(near(state.body.position.y, 30, 2) && near(state.body.position.z, -150, 5) && state.aux.autopilot_on);

    InphaseAircraftInput dive = state.controls;
    dive.pitch = -1;
    aux.autopilot_on = false;
    OK(inphase_server_set_aircraft_aux(rig.server, id, &aux));
    OK(inphase_server_set_aircraft_input(rig.server, id, &dive, nullptr, 0));
    rig.run(4, [&] {
        if (count_cues(rig.server_log, INPHASE_MOVEMENT_CRASHED) > 0) inphase_server_despawn(rig.server, id);
    });
    EXPECT(count_cues(rig.logs[0], INPHASE_MOVEMENT_CRASHED) == 1 && rig.logs[0].only(INPHASE_EVENT_GONE).despawned);

    Schema schema;
    settings.wheel_count = 17;
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "17 wheels");
    OK(inphase_aircraft_settings_init_glider(&settings, sizeof settings));
    EXPECT(settings.power_w == 0);
    settings.mass_kg = -1;
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "mass_kg");
    kind.character = character_kind().character;
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "only one");
}
