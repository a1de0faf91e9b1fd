// Flies a circle and prints where the others are. Start `inphase serve`, then in two more terminals:
//     pilot FINGERPRINT@127.0.0.1:4433 [FRAMES]

#include <inphase.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check(InphaseStatus status) {
    if (status < 0) {
        fprintf(stderr, "error: %s\n", inphase_last_error());
        exit(1);
    }
}

static InphaseMotion circle(InphaseLocalTime time) {
    double angle = (double)time * 1e-9 / 10;
    return (InphaseMotion){.position = {500 * cos(angle), 1000, 500 * sin(angle)}};
}

static void draw_others(InphaseClient *client) {
    InphaseEntity planes[512];
    size_t count;
    check(inphase_client_entities(client, planes, sizeof *planes, 512, &count));
    for (InphaseEntity *plane = planes; plane < planes + count; plane++) {
        if (plane->owned) continue;
        double throttle;
        check(inphase_client_signal(client, plane->id, "throttle", &throttle));
        InphaseVec3 at = plane->shown.position;
        printf("%s at %.1f %.1f %.1f, throttle %.1f\n", plane->kind, at.x, at.y, at.z, throttle);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: pilot ADDRESS [FRAMES], with the address that `inphase serve` printed\n");
        return 2;
    }
    long frames = argc > 2 ? atol(argv[2]) : 60 * 3600;

    InphaseSignal throttle = {.name = "throttle", .type = INPHASE_SIGNAL_UNIT};
    InphaseKindConfig kind;
    check(inphase_kind_config_init(&kind, sizeof kind));
    kind.signals = &throttle;
    kind.signal_count = 1;

    InphaseSchema *schema;
    InphaseClient *client;
    check(inphase_schema_create("circles", &schema));
    check(inphase_schema_add_kind(schema, "plane", &kind));
    check(inphase_client_connect(schema, argv[1], NULL, &client));
    inphase_schema_destroy(schema);

    InphaseEntityId plane;
    InphaseMotion motion = circle(inphase_now());
    check(inphase_client_spawn(client, "plane", &motion, NULL, 0, &plane));

    for (long frame = 0; frame < frames; frame++) {
        InphaseLocalTime now = inphase_now();
        check(inphase_client_update(client, now));
        InphaseEvent event;
        while (inphase_client_poll_event(client, &event, sizeof event) == INPHASE_OK) {
            if (event.type == INPHASE_EVENT_SPAWN_REFUSED) fprintf(stderr, "refused: %s\n", event.text);
        }
        motion = circle(now);
        check(inphase_client_set_signal(client, plane, "throttle", 0.8));
        check(inphase_client_publish(client, plane, &motion));
        if (frame % 30 == 0) draw_others(client);
        check(inphase_client_wait_for_frame(client, 60));
    }
    inphase_client_destroy(client);
    return 0;
}
