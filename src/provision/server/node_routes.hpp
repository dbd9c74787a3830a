// SPDX-License-Identifier: GPL-2.0-or-later
// The routes that only nodes may use. A node is known by the address that it calls from, and no
// request can name another. doc/boot.md lists the routes.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "common/deadline.hpp"
#include "provision/kickstart/forms.hpp"
#include "provision/server/boot_script.hpp"
#include "provision/server/keeper.hpp"

namespace cairn::provision {

class NodeRoutes {
  public:
    NodeRoutes(const ServeSettings& settings, const Log& log);

    /// Nothing if the path is not one of these routes.
    std::optional<Response> answer(const Request& request);

  private:
    /// Each gets the rest of the path behind its route.
    Response boot(const Booter& booter, const Request& request, const std::string& firmware);
    Response kickstart(const Booter& booter, const Request& request, const std::string& rest);
    Response image(const Booter& booter, const Request& request, const std::string& path);
    Response identity(const Booter& booter, const Request& request, const std::string& rest);
    Response addon(const Booter& booter, const Request& request, const std::string& name);
    Response progress(const Booter& booter, const Request& request, const std::string& step);
    Response report(const Booter& booter, const Request& request, const std::string& rest);

    std::optional<Booter> caller(const Request& request);
    std::shared_ptr<KickstartForms> forms();
    Response refuse(const Booter& booter, const Request& request, const std::string& cause);

    const ServeSettings& settings_;
    Log log_;
    /// For the inventory and the forms.
    std::mutex mutex_;
    inventory::Inventory inventory_;
    std::shared_ptr<KickstartForms> forms_;
    Deadline forms_expiry_{{}};
    BootImages images_;
    Keeper keeper_;
};

}  // namespace cairn::provision
