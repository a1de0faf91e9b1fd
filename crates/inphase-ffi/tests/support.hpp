// A minimal test runner, and a server with two clients that are joined by their bytes in virtual time.
#pragma once

#include <inphase.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

inline std::vector<std::pair<const char *, void (*)()>> tests;

#define TEST(name)                                                   \
    static void name();                                              \
    static const auto name##_entry = tests.emplace_back(#name, name); \
    static void name()

#define EXPECT(condition) expect((condition), #condition, __FILE__, __LINE__)
#define OK(call) EXPECT((call) == INPHASE_OK)
#define FAILS(call, status, words) EXPECT((call) == (status) && said(words))

inline void expect(bool holds, const char *what, const char *file, int line) {
    if (holds) return;
    std::fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, what, inphase_last_error());
    std::exit(1);
}

inline bool said(const char *words) { return std::string(inphase_last_error()).find(words) != std::string::npos; }

inline bool near(double a, double b, double within) { return std::abs(a - b) <= within; }

constexpr int64_t MS = 1000000;

inline InphaseMotion at(double x, double speed = 0) {
    InphaseMotion motion{};
    motion.position.x = x;
    motion.velocity.x = speed;
    return motion;
}

// A file in the folder that .ci/c clears away.
inline std::string scratch(const char *name) { return std::string(std::getenv("SCRATCH")) + "/" + name; }

inline InphaseKindConfig default_kind() {
    InphaseKindConfig kind;
    OK(inphase_kind_config_init(&kind, sizeof kind));
    return kind;
}

inline InphaseServerConfig default_server() {
    InphaseServerConfig config;
    OK(inphase_server_config_init(&config, sizeof config));
    return config;
}

inline InphaseClientConfig default_client() {
    InphaseClientConfig config;
    OK(inphase_client_config_init(&config, sizeof config));
    return config;
}

// With one kind, "thing".
struct Schema {
    InphaseSchema *handle;

    explicit Schema(const InphaseKindConfig &kind = default_kind(), const char *name = "tests") {
        OK(inphase_schema_create(name, &handle));
        OK(inphase_schema_add_kind(handle, "thing", &kind));
    }
    ~Schema() { inphase_schema_destroy(handle); }
};

struct Heard : InphaseEvent {
    std::string data;
};

// Every event that a peer has had.
struct Log : std::vector<Heard> {
    template <class Peer, class Poll, class Data>
    void read(Peer *peer, Poll poll, Data copy_data) {
        for (InphaseEvent event; poll(peer, &event, sizeof event) == INPHASE_OK;) {
            Heard heard{event, std::string(event.data_length, '\0')};
            size_t length;
            OK(copy_data(peer, heard.data.data(), heard.data.size(), &length));
            push_back(heard);
        }
    }

    // The data of each event of a type, run together.
    std::string all(InphaseEventType type) const {
        std::string data;
        for (const Heard &heard : *this) {
            if (heard.type == type) data += heard.data;
        }
        return data;
    }

    // There must be exactly one.
    Heard only(InphaseEventType type) const {
        std::vector<Heard> found;
        for (const Heard &heard : *this) {
            if (heard.type == type) found.push_back(heard);
        }
        if (found.size() != 1) std::fprintf(stderr, "%zu events of type %d\n", found.size(), type);
        EXPECT(found.size() == 1);
        return found[0];
    }
};

// Frames are 10 ms, and each direction takes 50 ms.
class Rig {
  public:
    InphaseServer *server;
    InphaseClient *clients[2] = {};
    InphaseClientId ids[2] = {};
    Log server_log, logs[2];
    InphaseLocalTime now = 0;
    bool loses_upstream_datagrams = false, is_silent[2] = {};

    // With both clients joined.
    explicit Rig(const InphaseKindConfig &kind, const InphaseServerConfig *config = nullptr) {
        Schema schema(kind);
        OK(inphase_server_create(schema_ = schema.handle, config, &server));
        join();
        schema_ = nullptr;
    }

    // With no clients yet.
    explicit Rig(const Schema &schema, const InphaseServerConfig *config = nullptr) : schema_(schema.handle) {
        OK(inphase_server_create(schema_, config, &server));
    }

    ~Rig() {
        for (InphaseClient *client : clients) inphase_client_destroy(client);
        inphase_server_destroy(server);
    }

    // In place of any earlier client `n`.
    void connect(int n, const InphaseClientConfig *config = nullptr, const char *subject = nullptr) {
        inphase_client_destroy(clients[n]);
        OK(inphase_client_create(schema_, config, &clients[n]));
        OK(subject ? inphase_server_accept_as(server, now, subject, &ids[n]) : inphase_server_accept(server, now, &ids[n]));
    }

    void join() {
        for (int n : {0, 1}) connect(n);
        run(2);
    }

    double seconds() const { return static_cast<double>(now) * 1e-9; }

    InphaseEntity seen_by(int n, InphaseEntityId id) const {
        InphaseEntity entity;
        OK(inphase_client_entity(clients[n], id, &entity, sizeof entity));
        return entity;
    }

    void run(double length_s, const std::function<void()> &frame = [] {}) {
        for (long left = std::lround(length_s * 100); left > 0; left--) {
            now += 10 * MS;
            for (; !in_flight_.empty() && in_flight_.front().due <= now; in_flight_.pop_front()) {
                deliver(in_flight_.front());
            }
            OK(inphase_server_update(server, now));
            server_log.read(server, inphase_server_poll_event, inphase_server_event_data);
            for (int n : {0, 1}) {
                OK(inphase_client_update(clients[n], now));
                logs[n].read(clients[n], inphase_client_poll_event, inphase_client_event_data);
            }
            frame();
            send(server, inphase_server_poll_transmit, INPHASE_NO_CLIENT);
            for (int n : {0, 1}) {
                if (!is_silent[n]) send(clients[n], inphase_client_poll_transmit, ids[n]);
            }
        }
    }

  private:
    struct Parcel {
        InphaseLocalTime due;
        InphaseClientId from;
        InphaseTransmit transmit;
        std::string bytes;
    };
    std::deque<Parcel> in_flight_;
    const InphaseSchema *schema_;

    template <class Peer, class Poll>
    void send(Peer *peer, Poll poll, InphaseClientId from) {
        static char buffer[INPHASE_MAX_MESSAGE_BYTES];
        for (InphaseTransmit transmit; poll(peer, now, &transmit, buffer, sizeof buffer) == INPHASE_OK;) {
            in_flight_.push_back({now + 50 * MS, from, transmit, std::string(buffer, transmit.length)});
        }
    }

    void deliver(const Parcel &parcel) {
        const char *bytes = parcel.bytes.c_str();
        size_t length = parcel.bytes.size();
        InphaseTransmitType type = parcel.transmit.type;
        if (parcel.from == INPHASE_NO_CLIENT) {
            InphaseClient *client = clients[parcel.transmit.client == ids[1]];
            if (type == INPHASE_TRANSMIT_DATAGRAM) OK(inphase_client_handle_datagram(client, bytes, length, now));
            if (type == INPHASE_TRANSMIT_MESSAGE) OK(inphase_client_handle_message(client, bytes, length, now));
            if (type == INPHASE_TRANSMIT_CLOSE) OK(inphase_client_handle_disconnect(client, bytes));
        } else {
            if (loses_upstream_datagrams && type == INPHASE_TRANSMIT_DATAGRAM) return;
            InphaseClientId id = parcel.from;
            if (type == INPHASE_TRANSMIT_DATAGRAM) OK(inphase_server_handle_datagram(server, id, bytes, length, now));
            if (type == INPHASE_TRANSMIT_MESSAGE) OK(inphase_server_handle_message(server, id, bytes, length, now));
            if (type == INPHASE_TRANSMIT_CLOSE) OK(inphase_server_handle_disconnect(server, id, bytes));
        }
    }
};
