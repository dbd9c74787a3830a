// SPDX-License-Identifier: GPL-2.0-or-later
// Lets one of a node's tasks read the modulefiles for all of them.
#pragma once

#include <chrono>
#include <functional>

#include "modules/job/loader.hpp"

namespace cairn::modules {

/// Make it before the tasks are forked. Their parent never reads what they write.
class SharedLoad {
  public:
    SharedLoad();
    SharedLoad(const SharedLoad&) = delete;
    SharedLoad& operator=(const SharedLoad&) = delete;
    ~SharedLoad();

    /// The first process to come runs `load`. All get its result, or an Error with its message.
    LoadResult get(const std::function<LoadResult()>& load, std::chrono::milliseconds patience);

  private:
    struct Memory;
    Memory* memory_;
};

}  // namespace cairn::modules
