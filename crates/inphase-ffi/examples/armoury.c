// Game state: a password to join, a purse that only its player sees, a list that all see, and an order to buy. In one
// terminal `armoury` serves and prints an address; in another, `armoury ADDRESS` spends its money.

#include <inphase.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const InphaseProperty GOLD = {.name = "gold", .type = INPHASE_TYPE_U16, .audience = INPHASE_FOR_CONTROLLER};
static const InphaseProperty GEAR = {.name = "gear", .type = INPHASE_TYPE_TEXT, .shape = INPHASE_SHAPE_LIST};
static const InphaseMessage BUY = {.name = "buy", .type = INPHASE_TYPE_TEXT};
static const char PASSWORD[] = "swordfish";
enum { PURSE = 100, PRICE = 40, MAX_GEAR = PURSE / PRICE, ITEM_BYTES = 16 };

static void check(InphaseStatus status) {
    if (status < 0) {
        fprintf(stderr, "error: %s\n", inphase_last_error());
        exit(1);
    }
}

static InphaseSchema *make_schema(void) {
    InphaseKindConfig kind;
    check(inphase_kind_config_init(&kind, sizeof kind));
    kind.properties = (InphaseProperty[]){GOLD, GEAR};
    kind.property_count = 2;
    kind.without_motion = kind.server_only = true;

    InphaseSchema *schema;
    check(inphase_schema_create("armoury", &schema));
    check(inphase_schema_add_kind(schema, "player", &kind));
    check(inphase_schema_add_message(schema, &BUY));
    return schema;
}

static bool has_password(InphaseServer *server) {
    char greeting[INPHASE_MAX_GREETING_BYTES];
    size_t length;
    check(inphase_server_event_data(server, greeting, sizeof greeting, &length));
    return length == sizeof PASSWORD && memcmp(greeting, PASSWORD, length) == 0;
}

static void sell(InphaseServer *server, InphaseEntityId player, const char *item) {
    uint16_t gold = 0;
    size_t count;
    check(inphase_server_property(server, player, &GOLD, &gold, sizeof gold, NULL));
    if (gold < PRICE) return;
    gold -= PRICE;
    check(inphase_server_set_property(server, player, &GOLD, &gold, sizeof gold));
    check(inphase_server_entries(server, player, &GEAR, NULL, 0, NULL, 0, 0, &count));
    check(inphase_server_set_entry(server, player, &GEAR, &count, sizeof count, item, strlen(item) + 1));
}

// For one player, until it leaves.
static void serve(const InphaseSchema *schema) {
    InphaseServerConfig config;
    check(inphase_server_config_init(&config, sizeof config));
    config.game_decides_joining = true;
    config.max_clients = 1;
    InphaseServer *server;
    char address[128], item[ITEM_BYTES];
    check(inphase_server_listen(schema, "127.0.0.1:0", &config, &server));
    check(inphase_server_address(server, address, sizeof address));
    puts(address);
    fflush(stdout);

    InphaseEntityId player;
    check(inphase_server_spawn_without_motion(server, "player", &player));
    check(inphase_server_set_property(server, player, &GOLD, &(uint16_t){PURSE}, sizeof(uint16_t)));
    for (bool has_left = false; !has_left;) {
        check(inphase_server_wait_for_tick(server, 60));
        check(inphase_server_update(server, inphase_now()));
        // A client may have left since its event, so a call that names it can fail without ending the server.
        for (InphaseEvent event; inphase_server_poll_event(server, &event, sizeof event) == INPHASE_OK;) {
            if (event.type == INPHASE_EVENT_JOIN_REQUESTED && has_password(server)) {
                inphase_server_admit(server, event.client);
            } else if (event.type == INPHASE_EVENT_JOIN_REQUESTED) {
                inphase_server_refuse(server, event.client, "wrong password");
            } else if (event.type == INPHASE_EVENT_JOINED) {
                inphase_server_set_authority(server, player, INPHASE_AUTHORITY_OWNER, event.client);
            } else if (inphase_server_event_value(server, &BUY, item, sizeof item, NULL) == INPHASE_OK) {
                sell(server, player, item);
            }
            has_left |= event.type == INPHASE_EVENT_DISCONNECTED;
        }
    }
    inphase_server_destroy(server);
}

static void play(const InphaseSchema *schema, const char *address) {
    InphaseClientConfig config;
    check(inphase_client_config_init(&config, sizeof config));
    config.greeting = PASSWORD;
    config.greeting_length = sizeof PASSWORD;
    InphaseClient *client;
    check(inphase_client_connect(schema, address, &config, &client));
    check(inphase_client_send(client, &BUY, INPHASE_TO_SERVER, 0, "sword", sizeof "sword", NULL, 0));
    check(inphase_client_send(client, &BUY, INPHASE_TO_SERVER, 0, "shield", sizeof "shield", NULL, 0));

    InphaseEntityId me = INPHASE_NO_ENTITY;
    uint16_t gold = PURSE;
    while (gold >= PRICE) {
        check(inphase_client_wait_for_frame(client, 60));
        check(inphase_client_update(client, inphase_now()));
        for (InphaseEvent event; inphase_client_poll_event(client, &event, sizeof event) == INPHASE_OK;) {
            if (event.type == INPHASE_EVENT_APPEARED) me = event.entity;
        }
        if (me != INPHASE_NO_ENTITY) check(inphase_client_property(client, me, &GOLD, &gold, sizeof gold, NULL));
    }
    char gear[MAX_GEAR][ITEM_BYTES];
    size_t count;
    check(inphase_client_entries(client, me, &GEAR, NULL, 0, gear, sizeof *gear, MAX_GEAR, &count));
    for (size_t n = 0; n < count; n++) printf("%s, ", gear[n]);
    printf("%d gold\n", gold);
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
