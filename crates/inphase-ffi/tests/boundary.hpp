// What a program's mistakes come to, and the layout that compiled programs rely on.

#include <type_traits>

#include "support.hpp"

// These never change. The structs that may grow are never smaller than they were at first.
#if SIZE_MAX == UINT64_MAX
static_assert(sizeof(InphaseMotion) == 224 && sizeof(InphaseShown) == 160 && sizeof(InphaseSignal) == 72);
static_assert(sizeof(InphaseTransmit) == 16 && sizeof(InphaseTraffic) == 136);
static_assert(offsetof(InphaseViewSettings, time_offset_s) == 112 && offsetof(InphaseViewStats, snapped) == 72);
static_assert(offsetof(InphaseKindConfig, bounds_max) == 144 && offsetof(InphaseModel, max_step_s) == 176);
static_assert(offsetof(InphaseEntity, kind) == 185 && offsetof(InphaseEvent, text) == 296);
static_assert(offsetof(InphaseClientConfig, control_interval_s) == 56 && offsetof(InphaseStep, context) == 56);
static_assert(offsetof(InphaseServerConfig, max_client_message_bytes_per_s) == 136);
static_assert(offsetof(InphaseClientStats, snaps) == 216 && offsetof(InphaseConnectionStats, traffic) == 24);
static_assert(sizeof(InphaseProperty) == 64 && sizeof(InphaseMessage) == 48);
// Each field that came later starts past the size that its struct had, padding and all.
static_assert(offsetof(InphaseViewSettings, predictability) == 120 && offsetof(InphaseKindConfig, properties) == 168);
static_assert(offsetof(InphaseEntity, audience) == 256 && offsetof(InphaseEvent, cause) == 808);
static_assert(offsetof(InphaseClientConfig, max_bytes_per_s) == 64);
static_assert(offsetof(InphaseServerConfig, max_relayed_bytes_per_s) == 144);
static_assert(offsetof(InphaseEntity, kind_id) == 272 && offsetof(InphaseEvent, movement) == 904);
static_assert(offsetof(InphaseKindConfig, character) == 192);
static_assert(sizeof(InphaseCharacterInput) == 48 && sizeof(InphaseAircraftInput) == 88 && sizeof(InphaseCarInput) == 48);
static_assert(sizeof(InphaseCharacterAux) == 64 && sizeof(InphaseAircraftAux) == 168 && sizeof(InphaseCarAux) == 48);
static_assert(sizeof(InphaseSeat) == 104 && sizeof(InphaseBody) == 104 && sizeof(InphaseMovementCue) == 24);
static_assert(sizeof(InphaseHitShape) == 136 && sizeof(InphaseHit) == 88 && sizeof(InphaseImpact) == 72);
static_assert(offsetof(InphaseModel, take_hit) == 184 && offsetof(InphaseServerConfig, max_rewind_s) == 168);
#endif

struct Handles {
    InphaseTrack *track;
    InphaseSchema *schema;
    InphaseClient *client;
    InphaseServer *server;
    InphaseShapes *shapes = nullptr;
    InphaseLevel *level = nullptr;

    // A handle where one is wanted, and zero for anything else.
    template <class T>
    T argument() const {
        if constexpr (std::is_convertible_v<InphaseTrack *, T> && !std::is_convertible_v<int *, T>) return track;
        if constexpr (std::is_convertible_v<InphaseSchema *, T> && !std::is_convertible_v<int *, T>) return schema;
        if constexpr (std::is_convertible_v<InphaseClient *, T> && !std::is_convertible_v<int *, T>) return client;
        if constexpr (std::is_convertible_v<InphaseServer *, T> && !std::is_convertible_v<int *, T>) return server;
        if constexpr (std::is_convertible_v<InphaseShapes *, T> && !std::is_convertible_v<int *, T>) return shapes;
        if constexpr (std::is_convertible_v<InphaseLevel *, T> && !std::is_convertible_v<int *, T>) return level;
        return T{};
    }
};

template <class Result, class... Arguments>
void call_with_nulls(const char *name, Result (*function)(Arguments...), const Handles &handles) {
    if constexpr (std::is_same_v<Result, InphaseStatus>) {
        expect(function(Arguments{}...) == INPHASE_ERROR_NULL && said("NULL"), name, __FILE__, __LINE__);
        expect(function(handles.argument<Arguments>()...) != INPHASE_ERROR_INTERNAL, name, __FILE__, __LINE__);
    } else {
        function(Arguments{}...);
    }
}

TEST(every_function_survives_null_for_its_handle_and_for_everything_else) {
    Rig rig(default_kind());
    Schema schema;
    Handles handles{nullptr, schema.handle, rig.clients[0], rig.server};
    OK(inphase_track_create(INPHASE_VIEW_AUTO, nullptr, nullptr, 0, &handles.track));
    OK(inphase_shapes_create(nullptr, &handles.shapes));
    OK(inphase_level_create(nullptr, &handles.level));
#define FUNCTION(name) call_with_nulls(#name, name, handles);
#include "functions.inc"  // Listed from the header by .ci/c.
    inphase_track_destroy(handles.track);
    inphase_shapes_destroy(handles.shapes);
    inphase_level_destroy(handles.level);
}

TEST(a_mistake_in_a_configuration_is_named_and_leaves_no_handle) {
    Schema schema;
    InphaseKindConfig kind{};
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "inphase_kind_config_init");
    FAILS(inphase_kind_config_init(&kind, sizeof &kind), INPHASE_ERROR_INVALID, "sizeof");
    FAILS(inphase_schema_add_kind(schema.handle, "caf\xe9", nullptr), INPHASE_ERROR_INVALID, "not UTF-8");
    kind = default_kind();
    kind.view = static_cast<InphaseView>(99);
    FAILS(inphase_schema_add_kind(schema.handle, "a", &kind), INPHASE_ERROR_INVALID, "view cannot be 99");

    kind = default_kind();
    kind.send_rate_hz = NAN;
    InphaseClient *client = reinterpret_cast<InphaseClient *>(&kind);
    FAILS(inphase_client_create(Schema(kind).handle, nullptr, &client), INPHASE_ERROR_INVALID, "send rate");
    EXPECT(client == nullptr);
    FAILS(inphase_client_connect(schema.handle, "127.0.0.1:1", nullptr, &client), INPHASE_ERROR_INVALID, "address");
}

TEST(a_call_that_cannot_give_its_result_does_nothing) {
    Rig rig(default_kind());
    InphaseMotion motion = at(0);
    FAILS(inphase_server_spawn(rig.server, "thing", &motion, nullptr, 0, nullptr), INPHASE_ERROR_NULL, "id");
    size_t count;
    OK(inphase_server_entities(rig.server, nullptr, 0, 0, &count));
    EXPECT(count == 0);

    OK(inphase_client_send_message(rig.clients[0], "kept", 4));
    char small[16];
    InphaseTransmit transmit;
    FAILS(inphase_client_poll_transmit(rig.clients[0], rig.now, &transmit, small, sizeof small),
          INPHASE_ERROR_BUFFER_TOO_SMALL, "65536");
    rig.run(0.2);
    EXPECT(rig.server_log.only(INPHASE_EVENT_MESSAGE).data == "kept");
}

TEST(a_small_buffer_is_never_overrun_and_learns_the_size_needed) {
    Rig rig(default_kind());
    InphaseMotion motion = at(0);
    InphaseEntityId ids[3];
    for (auto &id : ids) OK(inphase_server_spawn(rig.server, "thing", &motion, "N123AB", 6, &id));

    // As a program would that was built when an entity ended at its pose.
    struct Older {
        InphaseEntityId id;
        InphaseShown shown;
    };
    std::vector<Older> older(2);
    size_t needed;
    EXPECT(inphase_server_entities(rig.server, reinterpret_cast<InphaseEntity *>(older.data()), sizeof(Older), 2,
                                   &needed) == INPHASE_ERROR_BUFFER_TOO_SMALL);
    EXPECT(needed == 3 && older[1].id == ids[1]);
    std::vector<char> payload(5);
    EXPECT(inphase_server_payload(rig.server, ids[0], payload.data(), 5, &needed) == INPHASE_ERROR_BUFFER_TOO_SMALL);
    EXPECT(needed == 6);
}

TEST(a_server_names_the_file_that_it_cannot_use) {
    InphaseServerConfig config;
    InphaseServer *server;
    OK(inphase_server_config_init(&config, sizeof config));
    config.token_key_file = "no-such.key";
    FAILS(inphase_server_listen(Schema().handle, "127.0.0.1:0", &config, &server), INPHASE_ERROR_IO, "no-such.key");
    config.open = true;
    FAILS(inphase_server_listen(Schema().handle, "127.0.0.1:0", &config, &server), INPHASE_ERROR_INVALID, "not both");
}

TEST(the_two_transports_refuse_each_others_calls) {
    Rig rig(default_kind());
    FAILS(inphase_client_flush(rig.clients[0]), INPHASE_ERROR_WRONG_STATE, "without the built-in transport");
    OK(inphase_client_handle_datagram(rig.clients[0], "?", 1, rig.now));

    InphaseServer *server;
    InphaseClientId id;
    OK(inphase_server_listen(Schema().handle, "127.0.0.1:0", nullptr, &server));
    FAILS(inphase_server_accept(server, 0, &id), INPHASE_ERROR_WRONG_STATE, "built-in transport carries");
    FAILS(inphase_server_update(server, 1800000000000 * MS), INPHASE_ERROR_INVALID, "inphase_now");
    inphase_server_destroy(server);
}

TEST(reserved_words_are_written_as_zero_and_refused_otherwise) {
    Rig rig(default_kind());
    InphaseMotion motion = at(0);
    InphaseEntityId id;
    OK(inphase_client_spawn(rig.clients[0], "thing", &motion, nullptr, 0, &id));
    rig.run(0.1);
    InphaseShown shown;
    shown.reserved[3] = 1;
    OK(inphase_client_estimate(rig.clients[0], id, rig.now, &shown));
    EXPECT(shown.reserved[3] == 0);
    motion.reserved[3] = 1;
    FAILS(inphase_client_publish(rig.clients[0], id, &motion), INPHASE_ERROR_INVALID, "`reserved` of the motion");

    InphaseSignal signal{};
    signal.name = "gear";
    signal.reserved[0] = 1;
    InphaseTrack *track;
    FAILS(inphase_track_create(INPHASE_VIEW_AUTO, nullptr, &signal, 1, &track), INPHASE_ERROR_INVALID, "`reserved`");
}

// Sets one field of the defaults, and expects `call` to refuse that `config` by the field's name.
#define UNUSED(defaults, field, value, call)                           \
    {                                                                  \
        auto config = defaults;                                        \
        config.field = value;                                          \
        FAILS(call, INPHASE_ERROR_INVALID, #field " has no effect");   \
    }

TEST(a_setting_that_would_do_nothing_is_refused) {
    Schema schema;
    UNUSED(default_kind(), bounds_max, (InphaseVec3{1, 1, 1}), inphase_schema_add_kind(schema.handle, "a", &config));

    InphaseServerConfig serving;
    InphaseServer *server;
    OK(inphase_server_config_init(&serving, sizeof serving));
    auto create_server = [&](auto &config) { return inphase_server_create(schema.handle, &config, &server); };
    auto listen = [&](auto &config) { return inphase_server_listen(schema.handle, "127.0.0.1:0", &config, &server); };
    UNUSED(serving, identity_file, "id.pem", create_server(config));
    UNUSED(serving, certificate_file, "chain.pem", create_server(config));
    UNUSED(serving, private_key_file, "key.pem", create_server(config));
    UNUSED(serving, token_key_file, "key", create_server(config));
    UNUSED(serving, audience, "europe", create_server(config));
    UNUSED(serving, open, true, create_server(config));
    UNUSED(serving, idle_timeout_s, 5, create_server(config));
    UNUSED(serving, private_key_file, "key.pem", listen(config));
    UNUSED(serving, audience, "europe", listen(config));

    InphaseClientConfig joining;
    InphaseClient *client;
    OK(inphase_client_config_init(&joining, sizeof joining));
    auto create_client = [&](auto &config) { return inphase_client_create(schema.handle, &config, &client); };
    UNUSED(joining, token, "token", create_client(config));
    UNUSED(joining, ca_file, "ca.pem", create_client(config));
    UNUSED(joining, server_name, "name", create_client(config));
    UNUSED(joining, connect_timeout_s, 5, create_client(config));
    UNUSED(joining, external_clock_offset, 1, create_client(config));
    UNUSED(joining, server_name, "name", inphase_client_connect(schema.handle, "no address", &config, &client));
}
