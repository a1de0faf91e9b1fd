// A predicted model given as callbacks.
#pragma once

#include "support.hpp"

struct Keys {
    int8_t speed;
    uint8_t tap;
};

struct Cart {
    double x, taps;
};

inline InphaseModel cart_model() {
    static const InphaseSignal taps{"taps", INPHASE_SIGNAL_INTEGER, false, false, 0, 0, 0, {}};
    InphaseModel model;
    OK(inphase_model_init(&model, sizeof model));
    model.input_size = sizeof(Keys);
    model.state_size = sizeof(Cart);
    model.start = [](void *, void *state, const InphaseMotion *motion) {
        static_cast<Cart *>(state)->x = motion->position.x;
    };
    model.step = [](void *user, void *state, const void *input, const InphaseStep *step) {
        auto cart = static_cast<Cart *>(state);
        auto keys = static_cast<const Keys *>(input);
        cart->x += keys->speed * step->seconds;
        cart->taps += keys->tap;
        if (keys->tap) OK(inphase_step_raise_cue(step, "click", 5));
        if (user) (*static_cast<std::function<void(const InphaseStep *)> *>(user))(step);
    };
    model.motion = [](void *, const void *state, InphaseMotion *motion) {
        motion->position.x = static_cast<const Cart *>(state)->x;
    };
    model.signals = &taps;
    model.signal_count = 1;
    model.signal_values = [](void *, const void *state, const void *, double *values) {
        values[0] = static_cast<const Cart *>(state)->taps;
    };
    model.merge_inputs = [](void *, const void *earlier, void *later) {
        static_cast<Keys *>(later)->tap |= static_cast<const Keys *>(earlier)->tap;
    };
    model.hold_input = [](void *, void *input) { static_cast<Keys *>(input)->tap = 0; };
    return model;
}

inline InphaseKindConfig kind_with(const InphaseModel &model) {
    InphaseKindConfig kind = default_kind();
    kind.model = &model;
    return kind;
}

TEST(a_model_is_predicted_exactly_in_ticks_or_frames_and_replayed_once_after_a_shove) {
    for (double max_step_s : {0.0, 0.02}) {
        InphaseModel model = cart_model();
        model.max_step_s = max_step_s;
        Rig rig(kind_with(model));
        InphaseClient *player = rig.clients[0];
        InphaseEntityId id;
        InphaseMotion motion = at(1);
        OK(inphase_client_spawn_predicted(player, "thing", &motion, nullptr, 0, &id));
        auto press = [&](Keys keys) { OK(inphase_client_set_input(player, id, &keys, sizeof keys)); };
        press({4, 0});
        rig.run(1);
        press({4, 1});
        press({0, 0});
        rig.run(1);

        Cart predicted, truth;
        InphaseClientStats stats;
        double taps;
        OK(inphase_client_state(player, id, &predicted, sizeof predicted));
        OK(inphase_server_state(rig.server, id, &truth, sizeof truth));
        OK(inphase_client_stats(player, &stats, sizeof stats));
        OK(inphase_client_signal(rig.clients[1], id, "taps", &taps));
        EXPECT(predicted.x == truth.x && near(truth.x, 5, 0.3) && taps == 1 && stats.corrections == 0);
        Heard cue = rig.logs[0].only(INPHASE_EVENT_CUE);
        EXPECT(cue.predicted && cue.prediction == rig.logs[0].only(INPHASE_EVENT_CUE_CONFIRMED).prediction);
        EXPECT(cue.data == "click" && rig.logs[1].only(INPHASE_EVENT_CUE).data == "click");

        truth.x += 2;
        OK(inphase_server_set_state(rig.server, id, &truth, sizeof truth));
        rig.run(2);
        EXPECT(near(rig.logs[0].only(INPHASE_EVENT_PREDICTION_CORRECTED).error_m, 2, 0.01));
        for (int n : {0, 1}) EXPECT(near(rig.seen_by(n, id).shown.position.x, truth.x, 0.01));
        FAILS(inphase_client_set_input(player, id, &truth, sizeof truth), INPHASE_ERROR_INVALID, "2 bytes of input");
        FAILS(inphase_client_state(player, id, &taps, sizeof taps), INPHASE_ERROR_INVALID, "16 bytes of state");
    }
}

TEST(the_server_drives_a_bot_past_another_entity_until_it_is_finished) {
    std::function<void(const InphaseStep *)> in_step = [](auto) {};
    InphaseModel model = cart_model();
    model.user = &in_step;
    model.is_finished = [](void *, const void *state) { return static_cast<const Cart *>(state)->x > 10; };
    Rig rig(kind_with(model));
    InphaseEntityId bot, post;
    InphaseMotion motion = at(3), found{};
    Keys keys{20, 0};
    OK(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, &bot));
    OK(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, &post));
    OK(inphase_server_set_input(rig.server, bot, &keys, sizeof keys));
    in_step = [&](const InphaseStep *step) {
        if (step->entity == bot) OK(inphase_step_motion_of(step, post, &found));
        FAILS(inphase_server_despawn(rig.server, post), INPHASE_ERROR_BUSY, "callback");
        inphase_server_destroy(rig.server);
    };
    rig.run(1);
    EXPECT(found.position.x == 3 && rig.server_log.only(INPHASE_EVENT_GONE).entity == bot);
}

TEST(the_largest_model_fits_and_an_incomplete_one_is_refused) {
    InphaseModel model = cart_model();
    model.input_size = INPHASE_MAX_INPUT_BYTES;
    model.state_size = model.aux_size = INPHASE_MAX_STATE_BYTES;
    InphaseKindConfig kind = kind_with(model);
    Schema schema(kind);
    InphaseServer *server;
    OK(inphase_server_create(schema.handle, nullptr, &server));
    inphase_server_destroy(server);
    model.aux_size++;
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "aux_size");
    model.state_size++;
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "state_size");
    model.step = nullptr;
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_NULL, "the model's step");
}
