// A predicted soldier with a rifle: the ready-made character, extended by a model in C++, on the game's own collision.
// `soldier` serves a range with a walking target, and prints an address. `soldier ADDRESS` runs about and fires a magazine.

#include <inphase.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace {

constexpr int MAGAZINE = 10, TICKS_BETWEEN_SHOTS = 12;
constexpr double RANGE_M = 200, DAMAGE = 10, ANGLE_STEP_RAD = 3.141592653589793 / 32768;

// Any bytes may come from a client, and all of these are a legal aim.
struct Trigger {
    int16_t yaw, pitch, pulled;
};

struct Rifle {
    uint8_t fired, cooling_ticks;
};

const InphaseProperty HEALTH = [] {
    InphaseProperty health{};
    health.name = "health";
    health.type = INPHASE_TYPE_F64;
    return health;
}();

InphaseStatus check(InphaseStatus status) {
    if (status >= 0) return status;
    std::fprintf(stderr, "error: %s\n", inphase_last_error());
    std::exit(1);
}

template <class T>
using Handle = std::unique_ptr<T, void (*)(T *)>;

// Runs on the player's client at once, and on the server with the last word. Both cast against what the player saw.
void step_rifle(void *, void *state, const void *input, const InphaseStep *step) {
    auto &rifle = *static_cast<Rifle *>(state);
    auto &trigger = *static_cast<const Trigger *>(input);
    if (rifle.cooling_ticks > 0) rifle.cooling_ticks--;
    if (!trigger.pulled || rifle.cooling_ticks > 0 || rifle.fired >= MAGAZINE) return;
    rifle.fired++;
    rifle.cooling_ticks = TICKS_BETWEEN_SHOTS;

    InphaseVec3 eye, way;
    check(inphase_step_aim(step, trigger.yaw * ANGLE_STEP_RAD, trigger.pitch * ANGLE_STEP_RAD, &eye, &way));
    InphaseVec3 reach{way.x * RANGE_M, way.y * RANGE_M, way.z * RANGE_M};
    InphaseImpact impact;
    if (check(inphase_step_cast(step, &eye, &reach, 0, &impact)) == INPHASE_OK && impact.entity != INPHASE_NO_ENTITY) {
        check(inphase_step_hit(step, &impact, DAMAGE, nullptr));
        check(inphase_step_raise_cue(step, &impact.entity, sizeof impact.entity));  // The hit marker.
    }
}

Handle<InphaseSchema> make_schema() {
    InphaseCharacterSettings character;
    check(inphase_character_settings_init(&character, sizeof character));
    character.walk_speed_mps = 3;

    InphaseModel rifle;
    check(inphase_model_init(&rifle, sizeof rifle));
    rifle.input_size = sizeof(Trigger);
    rifle.state_size = sizeof(Rifle);
    rifle.step = step_rifle;

    InphaseKindConfig soldier;
    check(inphase_kind_config_init(&soldier, sizeof soldier));
    soldier.character = &character;
    soldier.model = &rifle;
    soldier.properties = &HEALTH;
    soldier.property_count = 1;

    InphaseSchema *schema;
    check(inphase_schema_create("range", &schema));
    check(inphase_schema_add_kind(schema, "soldier", &soldier));
    return {schema, inphase_schema_destroy};
}

// An engine would ask its physics scene here. This one's world is a floor at y = 0.
Handle<InphaseLevel> make_level() {
    InphaseCollision engine;
    check(inphase_collision_init(&engine, sizeof engine));
    engine.sweep = [](void *, const InphaseCapsule *capsule, const InphaseVec3 *move, InphaseContact *contact) {
        InphaseVec3 low = capsule->bottom.y < capsule->top.y ? capsule->bottom : capsule->top;
        double gap = std::max(0.0, low.y - capsule->radius_m);
        if (move->y >= 0 || gap > -move->y) return false;
        double fraction = gap / -move->y;
        *contact = {fraction, {low.x + move->x * fraction, 0, low.z + move->z * fraction}, {0, 1, 0}};
        return true;
    };
    engine.overlap = [](void *, const InphaseCapsule *capsule, InphaseOverlap *overlap) {
        *overlap = {{0, 1, 0}, capsule->radius_m - std::min(capsule->bottom.y, capsule->top.y)};
        return overlap->depth_m > 0;
    };
    InphaseShapes *shapes;
    InphaseLevel *level;
    check(inphase_shapes_create(&engine, &shapes));
    check(inphase_level_create(shapes, &level));
    inphase_shapes_destroy(shapes);
    return {level, inphase_level_destroy};
}

// Until the player has left.
void serve() {
    InphaseServer *server;
    check(inphase_server_listen(make_schema().get(), "127.0.0.1:0", nullptr, &server));
    Handle<InphaseServer> owner(server, inphase_server_destroy);
    check(inphase_server_set_level(server, make_level().get()));
    char address[128];
    check(inphase_server_address(server, address, sizeof address));
    std::puts(address);
    std::fflush(stdout);

    InphaseEntityId target;
    InphaseMotion start{};
    start.position.z = -20;
    double health = MAGAZINE * DAMAGE;
    check(inphase_server_spawn(server, "soldier", &start, nullptr, 0, &target));
    check(inphase_server_set_property(server, target, &HEALTH, &health, sizeof health));
    for (long tick = 0;; tick++) {
        InphaseCharacterInput pacing{};
        pacing.right = tick / 120 % 2 ? 1 : -1;
        check(inphase_server_set_character_input(server, target, &pacing, nullptr, 0));
        check(inphase_server_wait_for_tick(server, 60));
        check(inphase_server_update(server, inphase_now()));
        for (InphaseEvent event; inphase_server_poll_event(server, &event, sizeof event) == INPHASE_OK;) {
            if (event.type == INPHASE_EVENT_DISCONNECTED) return;
            if (event.type == INPHASE_EVENT_HIT && event.entity == target) {
                health -= event.hit.damage;
                check(inphase_server_set_property(server, target, &HEALTH, &health, sizeof health));
            }
        }
    }
}

void play(const char *address) {
    InphaseClient *client;
    check(inphase_client_connect(make_schema().get(), address, nullptr, &client));
    Handle<InphaseClient> owner(client, inphase_client_destroy);
    check(inphase_client_set_level(client, make_level().get()));
    InphaseEntityId me;
    InphaseMotion start{};
    check(inphase_client_spawn_predicted(client, "soldier", &start, nullptr, 0, &me));

    Rifle rifle{};
    int markers = 0;
    double health = NAN;
    // A second to settle, the magazine, and a second for the server's word.
    for (int frame = 0, frames_since_empty = 0; frames_since_empty < 60; frame++) {
        check(inphase_client_update(client, inphase_now()));
        for (InphaseEvent event; inphase_client_poll_event(client, &event, sizeof event) == INPHASE_OK;) {
            bool is_marker = event.entity == me && event.movement.type == INPHASE_MOVEMENT_NONE;
            if (is_marker && event.type == INPHASE_EVENT_CUE) markers++;
            if (is_marker && event.type == INPHASE_EVENT_CUE_CANCELLED) markers--;
        }

        // What would be drawn. The player aims at the chest of whoever else is there.
        InphaseEntity drawn[2];
        size_t count;
        check(inphase_client_entities(client, drawn, sizeof *drawn, 2, &count));
        Trigger trigger{};
        if (count == 2) {
            const InphaseEntity &own = drawn[drawn[1].id == me], &target = drawn[drawn[0].id == me];
            double x = target.shown.position.x - own.shown.position.x, z = target.shown.position.z - own.shown.position.z;
            trigger.yaw = static_cast<int16_t>(std::lround(std::atan2(-x, -z) / ANGLE_STEP_RAD));
            trigger.pitch = static_cast<int16_t>(std::lround(std::atan2(-0.5, std::hypot(x, z)) / ANGLE_STEP_RAD));
            trigger.pulled = frame > 60;
            check(inphase_client_property(client, target.id, &HEALTH, &health, sizeof health, nullptr));
        }
        InphaseCharacterInput keys{};
        keys.right = frame / 45 % 2 ? 1 : -1;
        keys.yaw_rad = trigger.yaw * ANGLE_STEP_RAD;
        check(inphase_client_set_character_input(client, me, &keys, &trigger, sizeof trigger));

        check(inphase_client_state(client, me, &rifle, sizeof rifle));
        frames_since_empty += rifle.fired == MAGAZINE;
        check(inphase_client_wait_for_frame(client, 60));
    }
    std::printf("fired %d, hit %d, and the target has %.0f health\n", rifle.fired, markers, health);
}

}  // namespace

int main(int argc, char **argv) {
    if (argc > 1) {
        play(argv[1]);
    } else {
        serve();
    }
}
