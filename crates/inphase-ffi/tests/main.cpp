// Tests of the C ABI through its header, which .ci/c compiles as one unit and runs.

#include "boundary.hpp"
#include "joining.hpp"
#include "model_options.hpp"
#include "models.hpp"
#include "sessions.hpp"
#include "state.hpp"

int main() {
    for (auto [name, test] : tests) {
        std::printf("test %s\n", name);
        test();
    }
}
