// SPDX-License-Identifier: GPL-2.0-or-later
// The Tcl in which modulefiles and rc files run. Tcl's library is loaded when this is first made.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "modules/session.hpp"

namespace cairn::modules {

class Tcl {
  public:
    explicit Tcl(Session& session);
    ~Tcl();

    /// Each command takes effect as it is reached. Throws a Failure that names the file and the
    /// line.
    void run(const std::string& text, const std::string& file);
    void run_rules(const std::string& text, const std::string& file,
                   const std::function<void(const Values&)>& apply);

  private:
    class Interpreter;

    void with_interpreter(const std::function<void(Interpreter&)>& body);

    Session& session_;
    /// Starting one takes as long as twenty modulefiles, so each is wiped and used again.
    std::vector<std::unique_ptr<Interpreter>> idle_;
};

}  // namespace cairn::modules
