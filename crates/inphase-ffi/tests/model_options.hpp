// What a model may have beyond its step: blending, guesses, cue policies, aux and edits.

#include "models.hpp"

// The first client predicts a cart.
struct Driver : Rig {
    InphaseClient *player = clients[0];
    InphaseEntityId id;

    explicit Driver(const InphaseModel &model) : Rig(kind_with(model)) {
        InphaseMotion motion = at(0);
        OK(inphase_client_spawn_predicted(player, "thing", &motion, nullptr, 0, &id));
    }

    void press(Keys keys) { OK(inphase_client_set_input(player, id, &keys, sizeof keys)); }

    Cart predicted() const {
        Cart cart;
        OK(inphase_client_state(player, id, &cart, sizeof cart));
        return cart;
    }

    Cart truth() const {
        Cart cart;
        OK(inphase_server_state(server, id, &cart, sizeof cart));
        return cart;
    }

    uint64_t corrections() const {
        InphaseClientStats stats;
        OK(inphase_client_stats(player, &stats, sizeof stats));
        return stats.corrections;
    }
};

TEST(the_shown_state_is_blended_to_the_instant_of_the_shown_pose) {
    InphaseModel model = cart_model();
    model.interpolate = [](void *, const void *from, void *to, double fraction) {
        double start = static_cast<const Cart *>(from)->x, &x = static_cast<Cart *>(to)->x;
        x = start + (x - start) * fraction;
    };
    Driver rig(model);
    rig.press({60, 0});
    rig.run(1);
    int between_ticks = 0;
    rig.run(0.5, [&] {
        Cart shown;
        OK(inphase_client_shown_state(rig.player, rig.id, &shown, sizeof shown));
        EXPECT(near(shown.x, rig.seen_by(0, rig.id).shown.position.x, 0.01));
        between_ticks += !near(shown.x, std::round(shown.x), 0.01);
    });
    EXPECT(between_ticks > 30);
}

TEST(a_missing_input_is_held_for_half_a_second_unless_the_model_guesses) {
    for (bool guesses : {false, true}) {
        InphaseModel model = cart_model();
        if (guesses) {
            model.guess_input = [](void *, void *input, double age_s) {
                if (age_s > 0.2) static_cast<Keys *>(input)->speed = 0;
            };
        }
        Driver rig(model);
        rig.press({10, 0});
        rig.run(6);
        double before = rig.truth().x;
        rig.loses_upstream_datagrams = true;
        rig.run(1.5);
        EXPECT(near(rig.truth().x - before, guesses ? 2.2 : 5.2, 0.4));
    }
}

TEST(each_cue_goes_where_its_policy_says) {
    InphaseModel model = cart_model();
    model.step = [](void *, void *, const void *input, const InphaseStep *step) {
        if (!static_cast<const Keys *>(input)->tap) return;
        for (const char *cue : {"p", "v", "u"}) OK(inphase_step_raise_cue(step, cue, 1));
    };
    model.cue_policy = [](void *, const void *cue, size_t length) -> InphaseCuePolicy {
        std::string name(static_cast<const char *>(cue), length);
        if (name == "p") return INPHASE_CUE_WITHOUT_VIEWERS | INPHASE_CUE_WITHOUT_SERVER;
        return name == "v" ? INPHASE_CUE_WITHOUT_CONTROLLER : INPHASE_CUE_UNPREDICTED;
    };
    Driver rig(model);
    rig.run(1);
    rig.press({0, 1});
    rig.run(0.05);
    EXPECT(rig.logs[0].all(INPHASE_EVENT_CUE) == "p");
    rig.run(1);
    EXPECT(rig.logs[0].all(INPHASE_EVENT_CUE) == "pu" && rig.logs[1].all(INPHASE_EVENT_CUE) == "vu");
    EXPECT(rig.server_log.all(INPHASE_EVENT_CUE) == "vu");
}

TEST(a_cue_that_a_replay_changes_plays_once_if_the_model_says_that_it_is_the_same) {
    for (bool is_same : {false, true}) {
        InphaseModel model = cart_model();
        model.step = [](void *, void *state, const void *input, const InphaseStep *step) {
            const char *cue = static_cast<Cart *>(state)->x > 0 ? "b" : "a";
            if (static_cast<const Keys *>(input)->tap) OK(inphase_step_raise_cue(step, cue, 1));
        };
        if (is_same) {
            model.is_same_cue = [](void *, const void *, size_t played, const void *, size_t raised) {
                return played == 1 && raised == 1;
            };
        }
        Driver rig(model);
        rig.run(1);
        Cart shoved{1, 0};
        OK(inphase_server_set_state(rig.server, rig.id, &shoved, sizeof shoved));
        rig.press({0, 1});
        rig.run(2);
        EXPECT(rig.logs[0].all(INPHASE_EVENT_CUE) == (is_same ? "a" : "ab"));
    }
}

struct Buff {
    double speed, taps;
};

inline void knock_and_buff(void *state, void *aux, const void *amount) {
    static_cast<Cart *>(state)->x += *static_cast<const double *>(amount);
    static_cast<Buff *>(aux)->speed += *static_cast<const double *>(amount);
}

TEST(aux_is_changed_by_steps_and_edits_and_a_predicted_edit_costs_no_replay) {
    InphaseModel model = cart_model();
    model.aux_size = sizeof(Buff);
    model.step = [](void *, void *state, const void *input, const InphaseStep *step) {
        auto buff = static_cast<Buff *>(step->aux);
        static_cast<Cart *>(state)->x += buff->speed * step->seconds;
        buff->taps += static_cast<const Keys *>(input)->tap;
    };
    model.signal_values = [](void *, const void *, const void *aux, double *values) {
        values[0] = static_cast<const Buff *>(aux)->taps;
    };
    Driver rig(model);
    auto both_have = [&](double speed, double taps) {
        Buff ours{9, 9}, theirs{9, 9};
        OK(inphase_client_aux(rig.player, rig.id, &ours, sizeof ours));
        OK(inphase_server_aux(rig.server, rig.id, &theirs, sizeof theirs));
        return ours.speed == speed && theirs.speed == speed && ours.taps == taps && theirs.taps == taps;
    };
    rig.run(1);
    EXPECT(both_have(0, 0));
    rig.press({0, 1});
    rig.run(1);

    double amount = 2, taps;
    int64_t tick;
    OK(inphase_client_edit(rig.player, rig.id, knock_and_buff, &amount, sizeof amount, &tick));
    OK(inphase_server_edit_at(rig.server, rig.id, tick, knock_and_buff, &amount, sizeof amount));
    amount = -2;  // The server's edit is still waiting, with its own copy.
    EXPECT(rig.predicted().x == 2 && rig.truth().x == 0);
    rig.run(1);
    OK(inphase_client_signal(rig.clients[1], rig.id, "taps", &taps));
    EXPECT(both_have(2, 1) && taps == 1 && near(rig.truth().x, 4, 0.3) && rig.corrections() == 0);

    OK(inphase_server_edit(rig.server, rig.id, knock_and_buff, &amount, sizeof amount));
    rig.run(1);
    EXPECT(both_have(0, 1) && rig.predicted().x == rig.truth().x && rig.corrections() == 1);
    FAILS(inphase_client_aux(rig.player, rig.id, &taps, sizeof taps), INPHASE_ERROR_INVALID, "16 bytes of aux");
    FAILS(inphase_server_edit(rig.server, rig.id, nullptr, nullptr, 0), INPHASE_ERROR_NULL, "edit");
    FAILS(inphase_server_edit(rig.server, rig.id, knock_and_buff, &amount, 5000), INPHASE_ERROR_LIMIT, "4088");
    // A tick comes from a client, so it may be any number.
    for (int64_t any : {INT64_MIN, INT64_MAX}) {
        OK(inphase_server_edit_at(rig.server, rig.id, any, knock_and_buff, nullptr, 0));
    }
}
