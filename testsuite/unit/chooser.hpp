// SPDX-License-Identifier: GPL-2.0-or-later
// Seeded choices for property tests, where RapidCheck would cost more to compile than it gives.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace cairn::testing {

class Chooser {
  public:
    explicit Chooser(unsigned seed) : engine_{seed} {}
    std::size_t below(std::size_t count) { return engine_() % count; }
    std::string one_of(const std::vector<std::string>& choices) {
        return choices[below(choices.size())];
    }
    std::string text_of(const std::vector<std::string>& pieces, std::size_t most) {
        std::string text;
        for (std::size_t count = below(most + 1); count > 0; --count) {
            text += one_of(pieces);
        }
        return text;
    }

  private:
    std::mt19937 engine_;
};

}  // namespace cairn::testing
