// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/server/service.hpp"

#include <fmt/core.h>

#include "common/lock.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "provision/server/served_tree.hpp"
#include "provision/status/metrics.hpp"
#include "provision/status/page.hpp"

namespace cairn::provision {
namespace {

constexpr std::string_view files_route = "/files/";
constexpr std::string_view node_route = "/nodes/";
constexpr const char* html = "text/html; charset=utf-8";

bool is_status(const std::string& path) {
    return path == "/" || path == "/metrics" || path.starts_with(node_route);
}

UniqueFd lock_folder(const inventory::Settings& settings) {
    make_folders(settings.folder, 0755);
    return lock_file(settings / "serve.lock", std::chrono::seconds{2});
}

}  // namespace

Service::Service(ServeSettings settings, FoldNames fold, Log log)
    : settings_{std::move(settings)},
      fold_{std::move(fold)},
      log_{std::move(log)},
      lock_{lock_folder(settings_.cluster)},
      nodes_{settings_, log_},
      inventory_{settings_.cluster, inventory::Access::read} {}

Response Service::status(const std::string& path) {
    if (expiry_.passed()) {
        snapshot_ = take_snapshot(&inventory_);
        pages_.clear();
        expiry_ = Deadline{std::chrono::seconds{snapshot_.slurm_fault.empty() ? 1 : 5}};
    }
    if (path.starts_with(node_route)) {
        const NodeView* const view = snapshot_.find(path.substr(node_route.size()));
        return view == nullptr
                   ? Response{404, "There is no such node.\n"}
                   : Response{200, node_page(*view, events_of(inventory_.database(), view->node)),
                              html};
    }
    std::string& page = pages_[path];
    if (page.empty()) {
        page = path == "/" ? cluster_page(snapshot_, fold_) : cluster_metrics(snapshot_);
    }
    if (path == "/") {
        return {200, page, html};
    }
    const std::scoped_lock counting{count_mutex_};
    return {200, page + answer_metrics(answers_), "text/plain; version=0.0.4; charset=utf-8"};
}

Response Service::route(const Request& request) {
    if (auto response = nodes_.answer(request)) {
        return std::move(*response);
    }
    const std::string& path = request.path;
    if (request.method != "GET" && request.method != "HEAD") {
        return {405, "This takes GET.\n"};
    }
    if (is_status(path)) {
        return status(path);
    }
    UniqueFd file = path.starts_with(files_route)
                        ? open_served(settings_.files, path.substr(files_route.size()))
                        : UniqueFd{};
    return file ? Response{.file = std::move(file)} : Response{404, "Nothing is served there.\n"};
}

Lane* Service::lane_for(const Request& request) {
    return request.path.starts_with(files_route) ? nullptr
           : is_status(request.path)             ? &status_lane_
           : request.path == "/kickstart"        ? &kickstart_lane_
                                                 : &node_lane_;
}

void Service::close() {
    for (Lane* const lane : {&status_lane_, &kickstart_lane_, &node_lane_}) {
        lane->close();
    }
}

Response Service::answer(const Request& request) noexcept {
    Response response{500, "That failed, as the log of cairn serve tells.\n"};
    try {
        response = route(request);
    } catch (const std::exception& error) {
        log_(fmt::format("{} from {}: {}", quote(request.path), request.peer.text(), error.what()));
    }
    const std::scoped_lock lock{count_mutex_};
    ++answers_[response.status];
    return response;
}

}  // namespace cairn::provision
