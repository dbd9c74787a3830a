// SPDX-License-Identifier: GPL-2.0-or-later
// The entry for libFuzzer. $CAIRN_FUZZ_TARGET names the parser; without it, the program writes each
// target's seed to TARGET/seed and prints its name.
#include <fmt/core.h>

#include <cstdlib>

#include "common/error.hpp"
#include "common/file.hpp"
#include "common/paths.hpp"
#include "targets.hpp"

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
    if (std::getenv("CAIRN_FUZZ_TARGET") == nullptr) {
        for (const auto& [name, target] : cairn::testing::fuzz_targets()) {
            cairn::make_folders(name);
            cairn::write_file_atomically(name + "/seed", target.seed);
            fmt::print("{}\n", name);
        }
        std::exit(0);
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const char* const name = std::getenv("CAIRN_FUZZ_TARGET");
    static const auto read = cairn::testing::fuzz_targets().at(name == nullptr ? "" : name).read;
    try {
        read({data, size});
    } catch (const cairn::Error&) {
        // That is how bad input is meant to end.
    }
    return 0;
}
