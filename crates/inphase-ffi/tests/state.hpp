// Properties, groups and typed messages.

#include "models.hpp"
#include "support.hpp"

inline InphaseProperty property_named(const char *name, InphaseValueType type, InphaseShape shape = {}) {
    InphaseProperty property{};
    property.name = name;
    property.type = type;
    property.shape = shape;
    return property;
}

inline InphaseMessage message_named(const char *name, InphaseValueType type) {
    InphaseMessage message{};
    message.name = name;
    message.type = type;
    return message;
}

template <size_t N>
InphaseKindConfig kind_having(const InphaseProperty (&properties)[N]) {
    InphaseKindConfig kind = default_kind();
    kind.properties = properties;
    kind.property_count = N;
    return kind;
}

inline InphaseEntityId spawn_on_server(Rig &rig) {
    InphaseEntityId id;
    InphaseMotion motion = at(0);
    OK(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, &id));
    return id;
}

// Or -1 if the client has no value.
inline int32_t number_seen(InphaseClient *client, InphaseEntityId id, const InphaseProperty &property) {
    int32_t value = -1;
    EXPECT(inphase_client_property(client, id, &property, &value, sizeof value, nullptr) >= 0);
    return value;
}

TEST(each_property_is_set_by_its_writer_and_a_change_is_an_event) {
    InphaseProperty properties[] = {property_named("health", INPHASE_TYPE_I32),
                                    property_named("name", INPHASE_TYPE_TEXT)};
    auto &[health, name] = properties;
    name.writer = INPHASE_WRITTEN_BY_AUTHORITY;
    Rig rig(kind_having(properties));
    auto [owner, viewer] = rig.clients;
    InphaseEntityId id;
    InphaseMotion motion = at(0);
    int32_t value = 70000;
    OK(inphase_client_spawn(owner, "thing", &motion, nullptr, 0, &id));
    OK(inphase_client_set_property(owner, id, &name, "Ann", 4));
    FAILS(inphase_client_set_property(owner, id, &health, &value, 4), INPHASE_ERROR_NOT_AUTHORITY, "server writes");
    rig.run(1);
    char text[8];
    size_t length;
    OK(inphase_client_property(viewer, id, &name, text, sizeof text, &length));
    EXPECT(text == std::string("Ann") && length == 4 && number_seen(viewer, id, health) == -1);

    rig.server_log.clear();
    OK(inphase_server_set_property(rig.server, id, &health, &value, sizeof value));
    OK(inphase_client_set_property(owner, id, &name, "Annabella", 10));
    EXPECT(inphase_server_set_property(rig.server, id, &name, "", 1) == INPHASE_ERROR_NOT_AUTHORITY);
    rig.run(1);
    Heard change = rig.logs[0].only(INPHASE_EVENT_PROPERTY_CHANGED);
    EXPECT(change.entity == id && change.name == std::string("health") && number_seen(viewer, id, health) == value);
    EXPECT(rig.server_log.only(INPHASE_EVENT_PROPERTY_CHANGED).name == std::string("name"));
    EXPECT(inphase_server_property(rig.server, id, &name, text, 8, &length) == INPHASE_ERROR_BUFFER_TOO_SMALL);
    EXPECT(length == 10);
}

TEST(a_property_shown_at_once_is_ahead_of_a_delayed_view) {
    InphaseProperty properties[] = {property_named("late", INPHASE_TYPE_I32), property_named("soon", INPHASE_TYPE_I32)};
    properties[1].timing = INPHASE_TIMING_AT_ONCE;
    InphaseKindConfig kind = kind_having(properties);
    kind.view = INPHASE_VIEW_SPECTATOR;
    Rig rig(kind);
    InphaseEntityId id = spawn_on_server(rig);
    rig.run(2);
    int32_t one = 1;
    for (auto &each : properties) OK(inphase_server_set_property(rig.server, id, &each, &one, sizeof one));
    rig.run(0.12);
    EXPECT(rig.logs[0].only(INPHASE_EVENT_PROPERTY_CHANGED).name == std::string("soon"));
    rig.run(2);
    EXPECT(number_seen(rig.clients[0], id, properties[0]) == 1);
}

TEST(a_map_and_a_list_are_set_whole_or_by_entry_on_an_entity_without_motion) {
    InphaseProperty properties[] = {property_named("scores", INPHASE_TYPE_I32, INPHASE_SHAPE_MAP),
                                    property_named("laps", INPHASE_TYPE_F32, INPHASE_SHAPE_LIST)};
    auto &[scores, laps] = properties;
    scores.key_type = INPHASE_TYPE_TEXT;
    scores.writer = laps.writer = INPHASE_WRITTEN_BY_AUTHORITY;
    InphaseKindConfig kind = kind_having(properties);
    kind.without_motion = true;
    Rig rig(kind);
    auto [owner, viewer] = rig.clients;
    InphaseEntityId id;
    OK(inphase_client_spawn_without_motion(owner, "thing", &id));
    char names[2][8] = {"ann", "bob"};
    int32_t points[2] = {-5, 9};
    float times[3] = {61, 62, 63}, best = 59;
    size_t places[] = {0, 1, 3, 4}, count;
    OK(inphase_client_set_entries(owner, id, &scores, names, sizeof *names, points, sizeof *points, 2));
    OK(inphase_client_set_entries(owner, id, &laps, nullptr, 0, times, sizeof *times, 3));
    rig.run(1);
    OK(inphase_client_set_entry(owner, id, &scores, "cy", 3, &points[0], 4));
    OK(inphase_client_remove_entry(owner, id, &scores, "ann", 4));
    FAILS(inphase_client_set_entry(owner, id, &laps, &places[3], sizeof(size_t), &best, 4), INPHASE_ERROR_NOT_FOUND,
          "its length is 3");
    for (int n : {2, 1}) OK(inphase_client_set_entry(owner, id, &laps, &places[n], sizeof(size_t), &best, 4));
    OK(inphase_client_remove_entry(owner, id, &laps, &places[0], sizeof(size_t)));
    rig.run(1);

    OK(inphase_client_entries(viewer, id, &laps, nullptr, 0, times, sizeof *times, 3, &count));
    EXPECT(count == 3 && times[0] == 59 && times[1] == 63 && times[2] == 59);
    OK(inphase_server_entries(rig.server, id, &scores, names, sizeof *names, points, sizeof *points, 2, &count));
    std::map<std::string, int32_t> read{{names[0], points[0]}, {names[1], points[1]}}, wanted{{"bob", 9}, {"cy", -5}};
    EXPECT(count == 2 && read == wanted);
    EXPECT(inphase_client_entry(viewer, id, &scores, "ann", 4, points, 4, nullptr) == INPHASE_EMPTY);
    OK(inphase_server_entry(rig.server, id, &laps, &places[1], sizeof(size_t), &best, 4, nullptr));
    InphaseEntity on_server;
    OK(inphase_server_entity(rig.server, id, &on_server, sizeof on_server));
    EXPECT(best == 63 && !rig.seen_by(1, id).has_motion && !on_server.has_motion);

    // On the heap, where valgrind sees an overrun.
    std::vector<char> small(4);
    EXPECT(inphase_client_entries(viewer, id, &laps, nullptr, 0, small.data(), 4, 1, &count) ==
           INPHASE_ERROR_BUFFER_TOO_SMALL);
    EXPECT(count == 3);
    FAILS(inphase_client_entries(viewer, id, &scores, small.data(), 2, nullptr, 0, 2, &count), INPHASE_ERROR_LIMIT,
          "at most 2");
    InphaseMotion motion = at(1);
    FAILS(inphase_client_publish(owner, id, &motion), INPHASE_ERROR_WRONG_STATE, "no motion");
}

TEST(a_mistake_with_a_value_is_named_and_changes_nothing) {
    InphaseProperty properties[] = {property_named("health", INPHASE_TYPE_U16), property_named("name", INPHASE_TYPE_TEXT),
                                    property_named("bag", INPHASE_TYPE_BYTES, INPHASE_SHAPE_LIST),
                                    property_named("cart", INPHASE_TYPE_BYTES)};
    auto &[health, name, bag, cart] = properties;
    Rig rig(kind_having(properties));
    InphaseServer *server = rig.server;
    InphaseEntityId id = spawn_on_server(rig);
    InphaseProperty stranger = property_named("mana", INPHASE_TYPE_I32);
    int wide = 1;
    const InphaseStatus INVALID = INPHASE_ERROR_INVALID;
    FAILS(inphase_server_set_property(server, id, &health, &wide, 4), INVALID, "size of 2, not 4");
    FAILS(inphase_server_property(server, id, &health, &wide, 4, nullptr), INVALID, "size of 2, not 4");
    FAILS(inphase_server_set_property(server, id, &name, "Ann", 3), INVALID, "strlen + 1");
    FAILS(inphase_server_set_property(server, id, &name, "\xe9", 2), INVALID, "not UTF-8");
    FAILS(inphase_server_set_property(server, id, &bag, "x", 1), INVALID, "a map or a list");
    FAILS(inphase_server_remove_entry(server, id, &name, "x", 1), INVALID, "no entries");
    FAILS(inphase_server_set_entry(server, id, &bag, "x", 1, "x", 1), INVALID, "size_t");
    FAILS(inphase_server_set_entries(server, id, &bag, nullptr, 0, nullptr, 0, SIZE_MAX), INPHASE_ERROR_LIMIT, "24000");
    FAILS(inphase_server_set_property(server, id, &stranger, &wide, 4), INPHASE_ERROR_NOT_FOUND, "\"mana\"");
    FAILS(inphase_server_set_property_audience(server, id, &name, 1), INVALID, "not for a group");
    size_t length;
    EXPECT(inphase_server_property(server, id, &name, nullptr, 0, &length) == INPHASE_EMPTY);

    Cart whole;
    OK(inphase_server_set_property(server, id, &cart, "half", 4));
    EXPECT(inphase_server_property(server, id, &cart, &whole, sizeof whole, nullptr) == INPHASE_EMPTY);
    OK(inphase_server_property(server, id, &cart, &whole, sizeof whole, &length));
    EXPECT(length == 4);

    name.key_type = INPHASE_TYPE_U8;
    InphaseKindConfig kind = kind_having(properties);
    FAILS(inphase_schema_add_kind(Schema().handle, "a", &kind), INVALID, "key_type has no effect");
}

TEST(groups_decide_who_sees_an_entity_and_each_of_its_properties) {
    InphaseProperty properties[] = {property_named("orders", INPHASE_TYPE_I32), property_named("ammo", INPHASE_TYPE_I32)};
    auto &[orders, ammo] = properties;
    orders.audience = INPHASE_FOR_GROUP;
    ammo.audience = INPHASE_FOR_CONTROLLER;
    InphaseKindConfig kind = kind_having(properties);
    kind.for_group = true;
    Rig rig(kind);
    const InphaseGroup ROOM = 0, TEAM = 7;
    InphaseEntityId id = spawn_on_server(rig);
    int32_t five = 5;
    for (auto &each : properties) OK(inphase_server_set_property(rig.server, id, &each, &five, sizeof five));
    for (int n : {0, 1}) OK(inphase_server_join_group(rig.server, rig.ids[n], ROOM));
    OK(inphase_server_join_group(rig.server, rig.ids[0], TEAM));
    rig.run(1);
    InphaseEntity entity;
    EXPECT(inphase_client_entity(rig.clients[0], id, &entity, sizeof entity) == INPHASE_ERROR_NOT_FOUND);

    OK(inphase_server_set_audience(rig.server, id, ROOM));
    OK(inphase_server_set_property_audience(rig.server, id, &orders, TEAM));
    OK(inphase_server_set_authority(rig.server, id, INPHASE_AUTHORITY_OWNER, rig.ids[1]));
    rig.run(1);
    EXPECT(number_seen(rig.clients[0], id, orders) == 5 && number_seen(rig.clients[1], id, orders) == -1);
    EXPECT(number_seen(rig.clients[0], id, ammo) == -1 && number_seen(rig.clients[1], id, ammo) == 5);

    OK(inphase_server_leave_group(rig.server, rig.ids[0], TEAM));
    rig.run(1);
    InphaseGroup groups[2];
    size_t count;
    OK(inphase_server_client_groups(rig.server, rig.ids[0], groups, 2, &count));
    OK(inphase_server_entity(rig.server, id, &entity, sizeof entity));
    EXPECT(count == 1 && groups[0] == ROOM && entity.audience == ROOM && entity.has_motion);
    EXPECT(number_seen(rig.clients[0], id, orders) == -1);
}

TEST(a_message_reaches_whom_it_is_for_or_its_sender_is_told) {
    InphaseMessage chat = message_named("chat", INPHASE_TYPE_TEXT), order = message_named("order", INPHASE_TYPE_U8);
    chat.between_players = true;
    Schema schema;
    for (auto *each : {&chat, &order}) OK(inphase_schema_add_message(schema.handle, each));
    Rig rig(schema);
    rig.join();
    auto [sender, hearer] = rig.clients;
    OK(inphase_client_send(sender, &chat, INPHASE_TO_CLIENT, rig.ids[1], "hello", 6, nullptr, 0));
    OK(inphase_client_send(sender, &chat, INPHASE_TO_GROUP, 3, "psst", 5, nullptr, 0));
    FAILS(inphase_client_send(sender, &order, INPHASE_TO_EVERYONE, 0, "x", 1, nullptr, 0), INPHASE_ERROR_INVALID,
          "between_players");
    FAILS(inphase_client_send(sender, &chat, INPHASE_TO_EVERYONE, 3, "", 1, nullptr, 0), INPHASE_ERROR_INVALID,
          "recipient has no effect");
    InphaseMessage stranger = message_named("gossip", INPHASE_TYPE_BYTES);
    FAILS(inphase_client_send(sender, &stranger, INPHASE_TO_SERVER, 0, "", 0, nullptr, 0), INPHASE_ERROR_NOT_FOUND,
          "\"gossip\"");
    rig.run(1);

    Heard heard = rig.logs[1].only(INPHASE_EVENT_RECEIVED), refusal = rig.logs[0].only(INPHASE_EVENT_UNDELIVERED);
    char text[8];
    EXPECT(inphase_client_event_value(hearer, &order, text, 1, nullptr) == INPHASE_EMPTY);
    OK(inphase_client_event_value(hearer, &chat, text, sizeof text, nullptr));
    EXPECT(text == std::string("hello") && heard.name == std::string("chat") && heard.client == rig.ids[0]);
    EXPECT(heard.to == INPHASE_TO_CLIENT && heard.recipient == rig.ids[1]);
    EXPECT(refusal.cause == INPHASE_CAUSE_NOT_ALLOWED && refusal.to == INPHASE_TO_GROUP && refusal.recipient == 3);
}

TEST(a_message_comes_after_the_entity_that_it_is_or_lists) {
    for (InphaseValueType type : {INPHASE_TYPE_ENTITY, INPHASE_TYPE_BYTES}) {
        InphaseMessage target = message_named("target", type);
        InphaseKindConfig kind = default_kind();
        kind.view = INPHASE_VIEW_SPECTATOR;
        Schema schema(kind);
        OK(inphase_schema_add_message(schema.handle, &target));
        Rig rig(schema);
        rig.join();
        InphaseEntityId id = spawn_on_server(rig), named;
        size_t listed = type == INPHASE_TYPE_BYTES;
        OK(inphase_server_send(rig.server, &target, INPHASE_TO_EVERYONE, 0, &id, sizeof id, &id, listed));
        rig.logs[0].clear();
        rig.run(2);
        EXPECT(rig.logs[0].size() == 2 && rig.logs[0][0].type == INPHASE_EVENT_APPEARED);
        OK(inphase_client_event_value(rig.clients[0], &target, &named, sizeof named, nullptr));
        EXPECT(named == id && rig.logs[0][1].client == INPHASE_NO_CLIENT);
    }
}

TEST(an_unreliable_message_is_lost_with_its_datagram) {
    InphaseMessage ping = message_named("ping", INPHASE_TYPE_BOOL);
    ping.unreliable = true;
    Schema schema;
    OK(inphase_schema_add_message(schema.handle, &ping));
    Rig rig(schema);
    rig.join();
    for (bool is_lost : {true, false}) {
        rig.loses_upstream_datagrams = is_lost;
        OK(inphase_client_send(rig.clients[0], &ping, INPHASE_TO_SERVER, 0, &is_lost, 1, nullptr, 0));
        rig.run(0.5);
    }
    bool value = true;
    OK(inphase_server_event_value(rig.server, &ping, &value, 1, nullptr));
    EXPECT(!value && rig.server_log.only(INPHASE_EVENT_RECEIVED).client == rig.ids[0]);
}

TEST(a_step_reads_properties_on_the_server_and_on_the_client_that_predicts) {
    static InphaseProperty properties[] = {property_named("speed", INPHASE_TYPE_F64),
                                           property_named("boosts", INPHASE_TYPE_F64, INPHASE_SHAPE_LIST)};
    InphaseModel model = cart_model();
    model.step = [](void *, void *state, const void *, const InphaseStep *step) {
        double speed = 0, boost = 0;
        size_t count;
        inphase_step_property(step, step->entity, &properties[0], &speed, sizeof speed, nullptr);
        OK(inphase_step_entries(step, step->entity, &properties[1], nullptr, 0, nullptr, 0, 0, &count));
        size_t last = count - 1;
        inphase_step_entry(step, step->entity, &properties[1], &last, sizeof last, &boost, sizeof boost, nullptr);
        static_cast<Cart *>(state)->taps = speed + boost;
    };
    InphaseKindConfig kind = kind_having(properties);
    kind.model = &model;
    Rig rig(kind);
    InphaseEntityId id = spawn_on_server(rig);
    double speed = 3, boosts[] = {10, 20};
    OK(inphase_server_set_property(rig.server, id, &properties[0], &speed, sizeof speed));
    OK(inphase_server_set_entries(rig.server, id, &properties[1], nullptr, 0, boosts, sizeof *boosts, 2));
    OK(inphase_server_set_authority(rig.server, id, INPHASE_AUTHORITY_PREDICTED, rig.ids[0]));
    rig.run(1);
    Cart predicted, truth;
    OK(inphase_client_state(rig.clients[0], id, &predicted, sizeof predicted));
    OK(inphase_server_state(rig.server, id, &truth, sizeof truth));
    EXPECT(truth.taps == 23 && predicted.taps == 23 && rig.logs[0].only(INPHASE_EVENT_CONTROL_GAINED).entity == id);
    OK(inphase_server_set_authority(rig.server, id, INPHASE_AUTHORITY_SERVER, INPHASE_NO_CLIENT));
    rig.run(1);
    EXPECT(rig.logs[0].only(INPHASE_EVENT_CONTROL_LOST).entity == id);
}
