// SPDX-License-Identifier: GPL-2.0-or-later
// What the hardware checks share: sysfs, times in arguments, and one verdict for many devices.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "health/arguments.hpp"
#include "health/node.hpp"

namespace cairn::health::hardware {

/// The trimmed text. Nothing if the file is absent, or if its driver refuses to answer.
std::optional<std::string> read_attribute(const std::string& path);

/// The number that an attribute starts with, as in "2.5 GT/s PCIe", if it is from 0 to 10^15.
std::optional<double> read_figure(const std::string& path);

/// An attribute that is one whole number.
std::optional<std::uint64_t> read_counter(const std::string& path);

std::chrono::seconds uptime(const Node& node);

/// "500ms", "2s", "24h". Throws a UsageError, for 0 too.
std::chrono::milliseconds read_duration(const Option& option);

class Findings {
  public:
    void add(Status status, std::string finding);

    /// The findings of the gravest kind, or else a pass with the message `good`.
    [[nodiscard]] Verdict verdict(std::string good) const;

  private:
    std::map<Status, Words> findings_;
};

}  // namespace cairn::health::hardware
