// SPDX-License-Identifier: GPL-2.0-or-later
// Revisions of the store as a kernel and an initrd. Each is packed once, aside, and then renamed
// into a folder that its content names, so no node gets half a file or an ill-matched pair.
#pragma once

#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "provision/server/settings.hpp"

namespace cairn::provision {

struct BootImage {
    /// The folder below folder(). It holds `initrd`, and `kernel` if the image has one.
    std::string id;
    bool has_kernel = false;
};

class BootImages {
  public:
    explicit BootImages(const ServeSettings& settings);
    ~BootImages() { stop_.request_stop(); }

    [[nodiscard]] const std::string& folder() const { return folder_; }
    /// Nothing while it is being packed, which this starts. Throws an Error if that failed.
    std::optional<BootImage> find(const std::string& reference);

  private:
    void pack(const std::string& revision, const std::string& id) const;
    void forget_unused() const;

    const ServeSettings& settings_;
    std::string folder_;
    std::stop_source stop_;
    std::mutex mutex_;
    std::map<std::string, std::future<void>> packing_;
};

}  // namespace cairn::provision
