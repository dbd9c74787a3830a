// SPDX-License-Identifier: GPL-2.0-or-later
// The parsers, for libFuzzer and for a quick unit test.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cairn::testing {

struct FuzzTarget {
    /// It may throw a cairn::Error, and nothing else.
    void (*read)(std::string_view input);
    /// An input that it takes, for the fuzzer to start from.
    std::string seed;
};

const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace cairn::testing
