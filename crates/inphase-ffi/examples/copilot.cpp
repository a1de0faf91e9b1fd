// Two pilots pass one aircraft back and forth in flight, and its fuel goes with it. Start `inphase serve`, then:
//     copilot FINGERPRINT@127.0.0.1:4433

#include <inphase.h>

#include <cstdio>
#include <memory>
#include <optional>
#include <stdexcept>

// Throws on an error, and returns false for INPHASE_EMPTY.
static bool check(InphaseStatus status) {
    if (status < 0) throw std::runtime_error(inphase_last_error());
    return status == INPHASE_OK;
}

using Schema = std::unique_ptr<InphaseSchema, decltype(&inphase_schema_destroy)>;
using Client = std::unique_ptr<InphaseClient, decltype(&inphase_client_destroy)>;

static Schema make_schema() {
    InphaseKindConfig kind;
    check(inphase_kind_config_init(&kind, sizeof kind));
    kind.claimable = true;
    kind.view = INPHASE_VIEW_PRESENT;

    InphaseSchema *made;
    check(inphase_schema_create("two seats", &made));
    Schema schema(made, inphase_schema_destroy);
    check(inphase_schema_add_kind(made, "trainer", &kind));
    return schema;
}

// Stands in for a flight model.
struct Physics {
    InphaseMotion motion{};
    double fuel_kg = 100;

    void step(double seconds) {
        motion.position.x += motion.velocity.x * seconds;
        fuel_kg -= 0.1 * seconds;
    }
};

class Pilot {
  public:
    int times_given_control = 0;

    Pilot(const char *name, const Schema &schema, const char *address) : name_(name) {
        InphaseClient *made;
        check(inphase_client_connect(schema.get(), address, nullptr, &made));
        client_.reset(made);
    }

    void take_off() {
        update();
        physics_.emplace().motion.velocity.x = 60;
        check(inphase_client_spawn(client_.get(), "trainer", &physics_->motion, nullptr, 0, &aircraft_));
    }

    void ask_for_control() {
        if (!physics_ && aircraft_ != INPHASE_NO_ENTITY) {
            check(inphase_client_request_authority(client_.get(), aircraft_));
        }
    }

    void frame() {
        double step_s = update();
        InphaseEvent event;
        while (check(inphase_client_poll_event(client_.get(), &event, sizeof event))) handle(event, step_s);
        if (physics_) fly(step_s);
        check(inphase_client_flush(client_.get()));
    }

    void wait_for_frame() { check(inphase_client_wait_for_frame(client_.get(), 60)); }

  private:
    const char *name_;
    Client client_{nullptr, inphase_client_destroy};
    InphaseLocalTime frame_time_ = inphase_now();
    InphaseEntityId aircraft_ = INPHASE_NO_ENTITY;
    std::optional<Physics> physics_;  // Only while this pilot has control.
    InphaseClientId relief_ = INPHASE_NO_CLIENT;

    // Returns the length of the frame.
    double update() {
        InphaseLocalTime previous = frame_time_;
        check(inphase_client_update(client_.get(), frame_time_ = inphase_now()));
        return static_cast<double>(frame_time_ - previous) * 1e-9;
    }

    void handle(const InphaseEvent &event, double step_s) {
        if (event.type == INPHASE_EVENT_APPEARED) aircraft_ = event.entity;
        if (event.type == INPHASE_EVENT_AUTHORITY_REQUESTED && physics_) relief_ = event.client;
        if (event.type == INPHASE_EVENT_AUTHORITY_LOST) physics_.reset();
        if (event.type == INPHASE_EVENT_AUTHORITY_GAINED) take_control(step_s);
    }

    // This frame's step is still to come, so the physics starts one step before the frame's instant.
    void take_control(double step_s) {
        Physics &physics = physics_.emplace();
        size_t length;
        check(inphase_client_event_motion_before(client_.get(), step_s, &physics.motion));
        check(inphase_client_event_data(client_.get(), &physics.fuel_kg, sizeof physics.fuel_kg, &length));
        std::printf("%s has control at %.1f m, at %.0f m/s with %.2f kg of fuel\n", name_,
                    physics.motion.position.x, physics.motion.velocity.x, physics.fuel_kg);
        times_given_control++;
    }

    void fly(double step_s) {
        physics_->step(step_s);
        check(inphase_client_publish(client_.get(), aircraft_, &physics_->motion));
        check(inphase_client_set_hidden_state(client_.get(), aircraft_, &physics_->fuel_kg, sizeof(double)));
        if (relief_ != INPHASE_NO_CLIENT) {
            check(inphase_client_hand_over(client_.get(), aircraft_, relief_));
            relief_ = INPHASE_NO_CLIENT;
        }
    }
};

int main(int argc, char **argv) try {
    if (argc != 2) throw std::runtime_error("give the address that `inphase serve` printed");
    Schema schema = make_schema();
    Pilot captain("The captain", schema, argv[1]), copilot("The co-pilot", schema, argv[1]);
    captain.take_off();
    for (int frame = 1; captain.times_given_control < 2; frame++) {
        for (Pilot *pilot : {&captain, &copilot}) {
            pilot->frame();
            if (frame % 30 == 0) pilot->ask_for_control();
        }
        captain.wait_for_frame();
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
}
