// Casts, hits and projectiles inside a step, from a model that extends the ready-made character.
#pragma once

#include "movement.hpp"

struct Order {
    float yaw;
    uint32_t weapon;  // 1 is the rifle, and 2 the rocket.
};

struct Arms {
    uint32_t fired, wounds;
};

inline InphaseModel arms_model() {
    InphaseModel model;
    OK(inphase_model_init(&model, sizeof model));
    model.input_size = sizeof(Order);
    model.state_size = sizeof(Arms);
    model.step = [](void *, void *state, const void *input, const InphaseStep *step) {
        auto order = static_cast<const Order *>(input);
        if (!order->weapon) return;
        static_cast<Arms *>(state)->fired++;
        InphaseMotion rocket{};
        InphaseVec3 eye, way, muzzle;
        InphaseImpact impact;
        OK(inphase_step_aim(step, order->yaw, -0.02, &eye, &way));
        OK(inphase_step_muzzle(step, &eye, &muzzle));
        rocket.position = eye;
        rocket.velocity = {way.x * 40, way.y * 40, way.z * 40};
        if (order->weapon == 2) {
            OK(inphase_step_launch(step, "rocket", &rocket, nullptr));
        } else if (inphase_step_cast(step, &eye, &rocket.velocity, 0, &impact) == INPHASE_OK) {
            OK(inphase_step_hit(step, &impact, 10, nullptr));
            OK(inphase_step_raise_cue(step, "bang", 4));
        }
    };
    model.hold_input = [](void *, void *input) { static_cast<Order *>(input)->weapon = 0; };
    model.merge_inputs = [](void *, const void *earlier, void *later) {
        if (static_cast<const Order *>(earlier)->weapon) *static_cast<Order *>(later) = *static_cast<const Order *>(earlier);
    };
    model.take_hit = [](void *, void *state, const InphaseHit *) { static_cast<Arms *>(state)->wounds++; };
    return model;
}

struct Rocket {
    InphaseVec3 position, velocity;
    uint64_t has_burst;
};

inline InphaseModel rocket_model() {
    InphaseModel model;
    OK(inphase_model_init(&model, sizeof model));
    model.state_size = sizeof(Rocket);
    model.start = [](void *, void *state, const InphaseMotion *motion) {
        *static_cast<Rocket *>(state) = {motion->position, motion->velocity, 0};
    };
    model.step = [](void *, void *state, const void *, const InphaseStep *step) {
        auto &[position, velocity, has_burst] = *static_cast<Rocket *>(state);
        InphaseVec3 here{}, lift{0, 5, 0};
        InphaseVec3 move{velocity.x * step->seconds, velocity.y * step->seconds, velocity.z * step->seconds};
        InphaseImpact impact, reached[4];
        size_t count;
        EXPECT(step->launcher != INPHASE_NO_ENTITY);
        FAILS(inphase_step_aim(step, 0, 0, &here, &here), INPHASE_ERROR_WRONG_STATE, "extend");
        if (has_burst) return;
        if (inphase_step_cast(step, &here, &move, 0.1, &impact) == INPHASE_OK) {
            has_burst = 1;
            OK(inphase_step_blast(step, &position, 3, reached, 4, &count));
            for (size_t n = 0; n < count; n++) OK(inphase_step_hit(step, &reached[n], 50, &lift));
        }
        position = {position.x + move.x, position.y + move.y, position.z + move.z};
    };
    model.motion = [](void *, const void *state, InphaseMotion *motion) {
        motion->position = static_cast<const Rocket *>(state)->position;
        motion->velocity = static_cast<const Rocket *>(state)->velocity;
    };
    model.is_finished = [](void *, const void *state) { return static_cast<const Rocket *>(state)->has_burst != 0; };
    return model;
}

// Client 0 has a soldier at the origin, and client 1 one 20 m ahead of it.
struct Range {
    InphaseModel arms = arms_model(), rocket = rocket_model();
    Schema schema{[&] {
        InphaseKindConfig kind = character_kind();
        kind.model = &arms;
        return kind;
    }()};
    Rig rig{add_kinds()};
    InphaseEntityId soldiers[2];

    Range() {
        rig.join();
        InphaseCollision engine = engine_floor();
        Level(&engine).give_to(rig);
        for (int n : {0, 1}) {
            InphaseMotion start{};
            start.position.z = -20 * n;
            OK(inphase_client_spawn_predicted(rig.clients[n], "thing", &start, nullptr, 0, &soldiers[n]));
        }
        rig.run(1.5);
    }

    // Client 0 fires once, at where it draws the entity.
    void fire(uint32_t weapon, InphaseEntityId target) {
        InphaseVec3 drawn = rig.seen_by(0, target).shown.position;
        InphaseCharacterInput still{};
        Order order{float(std::atan2(-drawn.x, -drawn.z)), weapon};
        OK(inphase_client_set_character_input(rig.clients[0], soldiers[0], &still, &order, sizeof order));
    }

    std::vector<InphaseHit> hits() const {
        std::vector<InphaseHit> found;
        for (const Heard &heard : rig.server_log) {
            if (heard.type == INPHASE_EVENT_HIT) found.push_back(heard.hit);
        }
        return found;
    }

  private:
    const Schema &add_kinds() {
        InphaseHitShape shapes[2] = {};
        shapes[0].radius_m = 0.2;
        shapes[1].solid = INPHASE_SOLID_BOX;
        shapes[1].centre.y = 1;
        shapes[1].half_size = {0.5, 0.7, 0.5};
        InphaseKindConfig projectile = default_kind(), crate = default_kind();
        projectile.model = &rocket;
        projectile.projectile = true;
        crate.hit_shapes = shapes;
        crate.hit_shape_count = 2;
        OK(inphase_schema_add_kind(schema.handle, "rocket", &projectile));
        OK(inphase_schema_add_kind(schema.handle, "crate", &crate));
        return schema;
    }
};

TEST(shots_at_where_a_runner_is_drawn_all_land_and_the_shooter_is_never_corrected) {
    Range range;
    Rig &rig = range.rig;
    auto [shooter, runner] = range.soldiers;
    InphaseCharacterInput run{};
    run.right = 1;
    OK(inphase_client_set_character_input(rig.clients[1], runner, &run, nullptr, 0));
    rig.run(0.6);
    for (int shot = 0; shot < 5; shot++) {
        // Further than a soldier is wide, so a cast against the present would miss.
        EXPECT(rig.seen_by(1, runner).shown.position.x - rig.seen_by(0, runner).shown.position.x > 0.7);
        range.fire(1, runner);
        rig.run(0.2);
    }
    rig.run(0.6);
    EXPECT(range.hits().size() == 5 && rig.logs[1].all(INPHASE_EVENT_CUE) == "bangbangbangbangbang");
    for (InphaseHit hit : range.hits()) EXPECT(hit.by == shooter && hit.target == runner && hit.damage == 10);

    Arms own, victims;
    InphaseClientStats stats;
    OK(inphase_client_state(rig.clients[0], shooter, &own, sizeof own));
    OK(inphase_client_state(rig.clients[1], runner, &victims, sizeof victims));
    OK(inphase_client_stats(rig.clients[0], &stats, sizeof stats));
    EXPECT(own.fired == 5 && victims.wounds == 5 && stats.corrections == 0);
    EXPECT(std::any_of(rig.logs[1].begin(), rig.logs[1].end(), [](auto &heard) { return heard.type == INPHASE_EVENT_STRUCK; }));

    Arms reloaded{};
    OK(inphase_server_set_state(rig.server, shooter, &reloaded, sizeof reloaded));
    rig.run(0.5);
    OK(inphase_client_state(rig.clients[0], shooter, &own, sizeof own));
    EXPECT(own.fired == 0);
    FAILS(inphase_client_set_character_input(rig.clients[0], shooter, &run, &own, 3), INPHASE_ERROR_INVALID, "8 bytes of input");
}

TEST(a_rocket_is_seen_at_once_and_its_blast_reaches_a_soldier_and_a_crate_with_shapes_of_its_own) {
    Range range;
    Rig &rig = range.rig;
    InphaseEntityId crate;
    InphaseMotion beside = at(2);
    beside.position.z = -20;
    OK(inphase_server_spawn(rig.server, "crate", &beside, nullptr, 0, &crate));
    rig.run(0.5);
    range.fire(2, range.soldiers[1]);
    rig.run(0.05);
    InphaseEntity drawn[4];
    size_t count;
    OK(inphase_client_entities(rig.clients[0], drawn, sizeof *drawn, 4, &count));
    EXPECT(std::count_if(drawn, drawn + count, [&](auto &entity) { return entity.launcher == range.soldiers[0]; }) == 1);

    double highest = 0;
    rig.run(1.5, [&] { highest = std::max(highest, rig.seen_by(1, range.soldiers[1]).shown.position.y); });
    std::vector<InphaseHit> hits = range.hits();
    EXPECT(hits.size() == 2 && hits[0].target == range.soldiers[1] && hits[0].projectile != INPHASE_NO_ENTITY);
    EXPECT(hits[1].target == crate && hits[1].shape == 1 && hits[1].by == range.soldiers[0] && highest > 0.3);
}

TEST(an_extension_cannot_have_what_the_ready_made_model_decides) {
    InphaseModel model = rocket_model();
    InphaseKindConfig kind = character_kind();
    kind.model = &model;
    Schema schema;
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "start has no effect");
    model = arms_model();
    model.input_size = 105;
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "at most 104");
}
