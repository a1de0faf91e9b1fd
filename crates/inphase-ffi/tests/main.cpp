// Tests of the C ABI through its header, which .ci/c compiles as one unit and runs.

#include "boundary.hpp"
#include "frames.hpp"
#include "hosting.hpp"
#include "joining.hpp"
#include "model_options.hpp"
#include "models.hpp"
#include "movement.hpp"
#include "sessions.hpp"
#include "shots.hpp"
#include "state.hpp"

// An argument picks the tests whose names hold it.
int main(int argc, char **argv) {
    for (auto [name, test] : tests) {
        if (argc > 1 && std::string(name).find(argv[1]) == std::string::npos) continue;
        std::printf("test %s\n", name);
        test();
    }
}
