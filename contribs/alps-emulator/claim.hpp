// SPDX-License-Identifier: GPL-2.0-or-later
// What aprun asks of the daemon and what it gets, with their form on the wire.
#pragma once

#include "alps-emulator/wire.hpp"
#include "layout/placement.hpp"

namespace cairn::emulator {

/// One program of an application, or one ReserveParam of a reservation.
struct Command {
    std::string name;
    aprun::Shape shape;
};

struct Claim {
    std::vector<Command> commands;
    /// Take the sizes from the reservation, as `aprun -B` does.
    bool reserved_sizes = false;
    /// Place the PEs, but hold nothing.
    bool dry_run = false;
    /// Chooses among several reservations of the caller's session; 0 for the newest.
    std::uint32_t preferred = 0;
};

struct Grant {
    std::uint64_t apid = 0;
    std::vector<aprun::Run> runs;
};

/// A whole request, and a whole reply.
Message encode(const Claim& claim);
Message encode(const Grant& grant);

/// From the fields that follow the first.
Claim decode_claim(Fields& fields);
Grant decode_grant(Fields& fields);

}  // namespace cairn::emulator
