// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/job/request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

/// `module` would take a leading hyphen for an option, or for a wish to unload.
void require_plain(std::string_view item, std::string_view name) {
    const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
    if (name.empty() || name.starts_with('-') ||
        std::any_of(name.begin(), name.end(), is_control)) {
        throw UsageError{fmt::format("{} is no name of a module or a collection", quote(item))};
    }
}

}  // namespace

JobRequest JobRequest::parse(std::string_view text) {
    if (text.size() > longest_request) {
        throw UsageError{
            fmt::format("the list is longer than {} bytes; save a collection, and give @NAME",
                        longest_request)};
    }
    JobRequest request;
    for (const std::string_view piece : split(text, ',')) {
        for (const std::string_view item : split_words(piece)) {
            const bool is_collection = item.starts_with('@');
            require_plain(item, item.substr(is_collection ? 1 : 0));
            if (!is_collection) {
                request.names.emplace_back(item);
            } else if (request == JobRequest{}) {
                request.collection = item.substr(1);
            } else {
                throw UsageError{
                    fmt::format("{} must come first, as a collection replaces all that is loaded",
                                quote(item))};
            }
        }
    }
    if (request == JobRequest{}) {
        throw UsageError{"--modules needs names, as in gcc/12,openmpi, or @COLLECTION"};
    }
    return request;
}

std::string JobRequest::text() const {
    std::vector<std::string> items = names;
    if (!collection.empty()) {
        items.insert(items.begin(), "@" + collection);
    }
    return join(items, ",");
}

std::vector<std::vector<std::string>> JobRequest::commands() const {
    std::vector<std::vector<std::string>> all;
    if (collection == "system") {
        all.push_back({"reset"});
    } else if (!collection.empty()) {
        // Unlike restore, this fails for a missing collection called default too.
        all.push_back({"getdefault", collection});
    }
    if (!names.empty()) {
        all.push_back({"load"});
        all.back().insert(all.back().end(), names.begin(), names.end());
    }
    return all;
}

}  // namespace cairn::modules
