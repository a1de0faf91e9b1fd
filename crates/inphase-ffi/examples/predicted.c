// A predicted player, and the server that runs the same model. In one terminal `predicted` serves and prints an
// address; in others, `predicted ADDRESS` plays for three seconds.

#include <inphase.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int8_t x, z;
} Stick;

typedef struct {
    double x, z;
} Walker;

static void start(void *user, void *state, const InphaseMotion *motion) {
    (void)user;
    *(Walker *)state = (Walker){motion->position.x, motion->position.z};
}

static void step(void *user, void *state, const void *input, const InphaseStep *step) {
    (void)user;
    Walker *walker = state;
    const Stick *stick = input;
    // A client can send any stick, and none may be faster than 5 m/s.
    double scale = 5 / fmax(127, sqrt(stick->x * stick->x + stick->z * stick->z));
    walker->x += stick->x * scale * step->seconds;
    walker->z += stick->z * scale * step->seconds;
}

static void motion(void *user, const void *state, InphaseMotion *motion) {
    (void)user;
    const Walker *walker = state;
    motion->position = (InphaseVec3){walker->x, 0, walker->z};
}

static void check(InphaseStatus status) {
    if (status < 0) {
        fprintf(stderr, "error: %s\n", inphase_last_error());
        exit(1);
    }
}

static InphaseSchema *make_schema(void) {
    InphaseModel model;
    check(inphase_model_init(&model, sizeof model));
    model.input_size = sizeof(Stick);
    model.state_size = sizeof(Walker);
    model.start = start;
    model.step = step;
    model.motion = motion;

    InphaseKindConfig kind;
    check(inphase_kind_config_init(&kind, sizeof kind));
    kind.model = &model;
    kind.predicted_only = true;

    InphaseSchema *schema;
    check(inphase_schema_create("walkers", &schema));
    check(inphase_schema_add_kind(schema, "player", &kind));
    return schema;
}

// Until the last player has left.
static void serve(const InphaseSchema *schema) {
    InphaseServer *server;
    char address[128];
    check(inphase_server_listen(schema, "127.0.0.1:0", NULL, &server));
    check(inphase_server_address(server, address, sizeof address));
    puts(address);
    fflush(stdout);
    for (int joined = 0, left = 0; joined == 0 || left < joined;) {
        check(inphase_server_wait_for_tick(server, 60));
        check(inphase_server_update(server, inphase_now()));
        InphaseEvent event;
        while (inphase_server_poll_event(server, &event, sizeof event) == INPHASE_OK) {
            joined += event.type == INPHASE_EVENT_JOINED;
            left += event.type == INPHASE_EVENT_DISCONNECTED;
        }
    }
    inphase_server_destroy(server);
}

static void play(const InphaseSchema *schema, const char *address) {
    InphaseClient *client;
    InphaseEntityId me;
    check(inphase_client_connect(schema, address, NULL, &client));
    check(inphase_client_spawn_predicted(client, "player", &(InphaseMotion){0}, NULL, 0, &me));
    for (int frame = 1; frame <= 180; frame++) {
        Stick stick = frame <= 90 ? (Stick){127, 0} : (Stick){0, 127};
        check(inphase_client_set_input(client, me, &stick, sizeof stick));
        check(inphase_client_update(client, inphase_now()));
        InphaseEntity player;
        if (frame % 30 == 0 && inphase_client_entity(client, me, &player, sizeof player) == INPHASE_OK) {
            printf("player at %.2f %.2f\n", player.shown.position.x, player.shown.position.z);
        }
        check(inphase_client_wait_for_frame(client, 60));
    }
    inphase_client_destroy(client);
}

int main(int argc, char **argv) {
    InphaseSchema *schema = make_schema();
    if (argc > 1) {
        play(schema, argv[1]);
    } else {
        serve(schema);
    }
    inphase_schema_destroy(schema);
    return 0;
}
