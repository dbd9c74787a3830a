// SPDX-License-Identifier: GPL-2.0-or-later
// A node's calls to `cairn serve`.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "inventory/values.hpp"

namespace cairn::provision {

/// What the head takes this node for.
struct NodeIdentity {
    std::string name;
    std::string domain;
    /// With commas between them.
    std::string types;
    /// Empty outside its window.
    inventory::Words addons;
    bool is_in_window = false;
};

/// From the answer of the head at `url`. Throws an Error.
NodeIdentity parse_identity(std::string_view text, const std::string& url);

/// Each call throws an Error if it fails. Root calls from a privileged port.
class Head {
  public:
    /// While the head cannot be reached, each call tries again for up to `patience`.
    Head(std::string url, std::chrono::milliseconds patience);

    NodeIdentity identity();
    void download(const std::string& path, const std::string& file);
    /// Returns the answer.
    std::string post(const std::string& path, std::string_view body);

  private:
    std::string call(const std::string& path, const std::string_view* body, int file);

    std::string url_;
    std::chrono::milliseconds patience_;
    std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace cairn::provision
