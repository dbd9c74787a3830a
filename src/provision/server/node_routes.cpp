// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/server/node_routes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <unistd.h>

#include "common/credential.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/sources/addon.hpp"
#include "inventory/life.hpp"
#include "provision/install_log.hpp"
#include "provision/roll_shelf.hpp"
#include "provision/server/served_tree.hpp"

namespace cairn::provision {
namespace {

using inventory::Node;

/// Only root can use such a port. An installer has no other proof, since it has no key yet.
bool is_from_root(const Request& request) {
    return request.peer.port < IPPORT_RESERVED;
}

bool is_in_window(const Node& node) {
    return node.state.window > inventory::now();
}

std::vector<image::Addon> addons_of(const ServeSettings& settings, const Booter& booter) {
    std::vector<image::Addon> addons;
    if (exists(settings.addons)) {
        addons = image::find_addons(settings.addons);
    }
    std::erase_if(addons, [types = booter.types()](const image::Addon& addon) {
        return !addon.manifest().is_for(types);
    });
    return addons;
}

}  // namespace

NodeRoutes::NodeRoutes(const ServeSettings& settings, const Log& log)
    : settings_{settings},
      log_{log},
      inventory_{settings.cluster, inventory::Access::write},
      images_{settings},
      keeper_{settings.cluster, log} {}

std::optional<Booter> NodeRoutes::caller(const Request& request) {
    std::unique_lock lock{mutex_};
    auto node = inventory_.find_by_ip(inventory::format_ip(request.peer.address));
    const inventory::Inheritance shared = inventory_.inheritance();
    lock.unlock();
    return node ? std::optional{Booter{settings_.cluster, shared, std::move(*node)}} : std::nullopt;
}

std::shared_ptr<KickstartForms> NodeRoutes::forms() {
    const std::scoped_lock lock{mutex_};
    if (!forms_ || forms_expiry_.passed()) {
        forms_ = std::make_shared<KickstartForms>(enabled_roll_folders(inventory_), own_snippets());
        forms_expiry_ = Deadline{std::chrono::seconds{1}};
    }
    return forms_;
}

Response NodeRoutes::refuse(const Booter& booter, const Request& request,
                            const std::string& cause) {
    log_(fmt::format("{}: refused {}: {}", booter.node.name, quote(request.path), cause));
    return {403, cause + '\n'};
}

Response NodeRoutes::boot(const Booter& booter, const Request& request,
                          const std::string& firmware) {
    const Node& node = booter.node;
    if (firmware != "bios" && firmware != "uefi") {
        return {404, "The firmware is bios or uefi.\n"};
    }
    if (node.boot == "disk") {
        return {200, disk_script()};
    }
    const std::string url = settings_.cluster.server_url() + request.path;
    std::string script;
    try {
        const auto packed = node.boot == "image" ? images_.find(booter.image()) : std::nullopt;
        if (node.boot == "image" && !packed) {
            return {200, retry_script(url, "the image is being packed", 3)};
        }
        script =
            packed ? image_script(settings_, booter, *packed) : install_script(settings_, booter);
    } catch (const Error& error) {
        log_(fmt::format("{}: cannot boot: {}", node.name, error.what()));
        return {200, retry_script(url, "this node cannot boot yet, as the log of cairn serve tells",
                                  30)};
    }
    log_(fmt::format("{}: boots {}", node.name,
                     node.boot == "image" ? booter.image() : "the installer"));
    const std::scoped_lock lock{mutex_};
    record_network_boot(inventory_.database(), node, firmware, settings_.window);
    return {200, script};
}

Response NodeRoutes::kickstart(const Booter& booter, const Request& request,
                               const std::string& /*rest*/) {
    if (booter.node.boot != "install" || !is_in_window(booter.node)) {
        return refuse(booter, request, "This node is not installing.");
    }
    try {
        return {200, forms()->text_for(installation_request(
                         booter.attributes, settings_.allows_eval ? Evals::run : Evals::refuse))};
    } catch (const Error& error) {
        const std::scoped_lock lock{mutex_};
        append_to_log(inventory_, booter.node,
                      fmt::format("cairn serve: no kickstart: {}\n", error.what()));
        record_installation_end(inventory_.database(), booter.node, false);
        throw;
    }
}

Response NodeRoutes::image(const Booter& /*booter*/, const Request& /*request*/,
                           const std::string& path) {
    UniqueFd file = open_served(images_.folder(), path);
    return file ? Response{.file = std::move(file)} : Response{404, "There is no such image.\n"};
}

Response NodeRoutes::identity(const Booter& booter, const Request& /*request*/,
                              const std::string& /*rest*/) {
    std::string text = fmt::format("cairn-node 1\nname {}\ndomain {}\ntypes {}\n", booter.node.name,
                                   settings_.cluster.domain, join(booter.types(), ","));
    for (const image::Addon& one :
         is_in_window(booter.node) ? addons_of(settings_, booter) : std::vector<image::Addon>{}) {
        text += fmt::format("addon {}\n", one.manifest().name);
    }
    return {200, text + (is_in_window(booter.node) ? "window open\n" : "window closed\n")};
}

Response NodeRoutes::addon(const Booter& booter, const Request& request, const std::string& name) {
    for (const image::Addon& one : addons_of(settings_, booter)) {
        if (one.manifest().name != name) {
            continue;
        }
        UniqueFd file{
            check_system(::fcntl(one.file().file->get(), F_DUPFD_CLOEXEC, 0), "cannot open", name)};
        const std::scoped_lock lock{mutex_};
        if (!is_from_root(request) || !take_once(inventory_.database(), booter.node, name)) {
            return refuse(booter, request,
                          "An add-on goes only to root, and once in each install window.");
        }
        log_(fmt::format("{}: got the add-on {}", booter.node.name, name));
        return {.file = std::move(file)};
    }
    return {404, "This node has no such add-on.\n"};
}

Response NodeRoutes::progress(const Booter& booter, const Request& request,
                              const std::string& step) {
    const Node& node = booter.node;
    if (!is_from_root(request) || (!is_in_window(node) && node.state.phase != "installing")) {
        return refuse(booter, request, "This is for root on a node that is installing.");
    }
    const std::scoped_lock lock{mutex_};
    if (step == "log") {
        append_to_log(inventory_, node, request.body);
        return {200, "ok\n"};
    }
    if (step == "done" && node.state.phase != "installing") {
        return refuse(booter, request, "No installation has begun.");
    }
    if (step == "done" || step == "failed") {
        record_installation_end(inventory_.database(), node, step == "done");
    } else if (step != "begin") {
        return {404, "The steps are begin, log, done and failed.\n"};
    } else if (!record_installation_start(inventory_.database(), node)) {
        return refuse(booter, request, "This node is not to be installed.");
    }
    log_(fmt::format("{}: installation: {}", node.name, step));
    return {200, "ok\n"};
}

Response NodeRoutes::report(const Booter& booter, const Request& request,
                            const std::string& /*rest*/) {
    inventory::Report report;
    try {
        const Credential credential = verify_credential(request.body, settings_.munge_socket);
        if (credential.uid != 0 && credential.uid != ::geteuid()) {
            throw Error{"A report must come from root."};
        }
        report = inventory::Report::parse(credential.payload);
        if (report.node != booter.node.name) {
            throw Error{"The report is another node's."};
        }
        // A machine that was removed keeps its address, which may now be a new node's.
        if (booter.node.state.phase != "up" && !report.macs.empty() &&
            report.macs.find(booter.node.mac) == std::string::npos) {
            throw Error{fmt::format("This machine is not {}, which has the MAC {}.", report.node,
                                    booter.node.mac)};
        }
    } catch (const Error& error) {
        return refuse(booter, request, error.what());
    }
    const std::scoped_lock lock{mutex_};
    if (record_report(inventory_.database(), booter.node, report)) {
        log_(fmt::format("{}: joins with {}", report.node, report.hardware.slurm_keys()));
        keeper_.note_change();
    }
    return {200, keeper_.is_behind() ? "pending\n" : "ok\n"};
}

std::optional<Response> NodeRoutes::answer(const Request& request) {
    struct Route {
        std::string_view method;
        std::string_view path;
        Response (NodeRoutes::*handler)(const Booter&, const Request&, const std::string&);
    };
    static constexpr std::array routes{Route{"GET", "/boot/", &NodeRoutes::boot},
                                       Route{"GET", "/kickstart", &NodeRoutes::kickstart},
                                       Route{"GET", "/images/", &NodeRoutes::image},
                                       Route{"GET", "/node", &NodeRoutes::identity},
                                       Route{"GET", "/addons/", &NodeRoutes::addon},
                                       Route{"POST", "/install/", &NodeRoutes::progress},
                                       Route{"POST", "/report", &NodeRoutes::report}};
    for (const Route& route : routes) {
        if (route.path.ends_with('/') ? !request.path.starts_with(route.path)
                                      : request.path != route.path) {
            continue;
        }
        if (request.method != route.method) {
            return Response{405, fmt::format("This takes {}.\n", route.method)};
        }
        const auto booter = caller(request);
        if (!booter) {
            return Response{403, fmt::format("No node has the address {}.\n",
                                             inventory::format_ip(request.peer.address))};
        }
        return (this->*route.handler)(*booter, request, request.path.substr(route.path.size()));
    }
    return std::nullopt;
}

}  // namespace cairn::provision
