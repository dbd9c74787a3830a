// SPDX-License-Identifier: GPL-2.0-or-later
// `cairn basil`: talks to ALPS by hand.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <limits>

#include "cli/basil_report.hpp"
#include "cli/command_line.hpp"
#include "common/account.hpp"
#include "common/text.hpp"
#include "libasil/client.hpp"
#include "libasil/request.hpp"
#include "libasil/sdb.hpp"

namespace {

using namespace cairn;
using namespace cairn::basil;

constexpr long largest_32 = std::numeric_limits<std::uint32_t>::max();

/// The options of all subcommands; each declares those that it takes.
struct Arguments {
    std::string config, apbasil, protocol, timeout, file;
    bool json = false, dry_run = false, nodes = false, reservations = false;

    std::optional<long> width, depth, nppn, memory, npps, nspn, gpu_memory;
    std::string nids, segments, mode, gpu_family, user, batch_id, account;
    std::vector<std::string> labels;
    bool gpu = false;

    std::optional<long> id;
    std::string pagg;
    bool wait = false, kill = false;
};

Config load_config(const Arguments& arguments) {
    if (arguments.config.empty()) {
        return Config::load(Config::default_path());
    }
    if (::access(arguments.config.c_str(), F_OK) != 0) {
        throw UsageError{"--config: there is no file " + quote(arguments.config)};
    }
    return Config::load(arguments.config);
}

Client make_client(const Arguments& arguments) {
    ClientOptions options = client_options(load_config(arguments)).value_or(ClientOptions{});
    options.apbasil = arguments.apbasil.empty() ? options.apbasil : arguments.apbasil;
    if (!arguments.protocol.empty()) {
        options.dialect = parse_dialect(arguments.protocol);
        if (!options.dialect && arguments.protocol != "auto") {
            throw UsageError{fmt::format("--protocol: {} is not auto, 1.0, 1.1, 3.1 or 1.2",
                                         quote(arguments.protocol))};
        }
    }
    if (!arguments.timeout.empty()) {
        const auto timeout = parse_duration(arguments.timeout);
        if (!timeout || timeout->count() == 0) {
            throw UsageError{fmt::format("--timeout: {} is not a time such as 500ms, 30s or 2m",
                                         quote(arguments.timeout))};
        }
        options.timeout = *timeout;
    }
    return Client{options};
}

void refuse_together(bool both, std::string_view options) {
    if (both) {
        throw UsageError{fmt::format("{} exclude each other", options)};
    }
}

void engine(const Arguments& arguments) {
    const Client client = make_client(arguments);
    const Engine answer = client.engine();
    cli::print_engine(answer, client.dialect(), arguments.json);
}

void inventory(const Arguments& arguments) {
    refuse_together(arguments.json + arguments.nodes + arguments.reservations > 1,
                    "--json, --nodes and --reservations");
    const bool saved = !arguments.file.empty();
    refuse_together(
        saved && !(arguments.config + arguments.apbasil + arguments.protocol + arguments.timeout)
                      .empty(),
        "--file and the options for asking apbasil");
    const Inventory answer =
        saved ? read_inventory(arguments.file) : make_client(arguments).inventory();
    for (const std::string& warning : answer.warnings) {
        fmt::print(stderr, "cairn basil: warning: {}\n", warning);
    }
    (arguments.json           ? cli::print_json
     : arguments.nodes        ? cli::print_nodes
     : arguments.reservations ? cli::print_reservations
                              : cli::print_summary)(answer);
}

Label parse_label(std::string_view text) {
    const auto parts = split(text, ':');
    Label label{.name = std::string{parts.front()}};
    for (std::size_t i = 1; i < parts.size(); ++i) {
        const auto type = from_string<LabelType>(parts[i]);
        const auto disposition = from_string<LabelDisposition>(parts[i]);
        if (type != LabelType::unknown) {
            label.type = type;
        } else if (disposition != LabelDisposition::unknown) {
            label.disposition = disposition;
        } else {
            throw UsageError{
                fmt::format("--label: {} is not hard, soft, attract or repel", quote(parts[i]))};
        }
    }
    return label;
}

ReserveParam reserve_param(const Arguments& arguments) {
    const auto number = [](std::optional<long> value) {
        return static_cast<std::uint32_t>(value.value_or(0));
    };
    ReserveParam param{.width = number(arguments.width),
                       .depth = number(arguments.depth),
                       .nppn = number(arguments.nppn),
                       .memory_mb = number(arguments.memory),
                       .npps = number(arguments.npps),
                       .nspn = number(arguments.nspn),
                       .segments = arguments.segments,
                       .mode = from_string<ReservationMode>(arguments.mode)};
    if (!arguments.mode.empty() && param.mode == ReservationMode::unknown) {
        throw UsageError{
            fmt::format("--mode: {} is not exclusive or shared", quote(arguments.mode))};
    }
    if (!arguments.nids.empty()) {
        param.nids = parse_nid_list(arguments.nids);
    } else if (param.width == 0) {
        throw UsageError{"say what to reserve with --width, --nids or both"};
    }
    if (arguments.gpu || arguments.gpu_memory || !arguments.gpu_family.empty()) {
        param.accelerator = AcceleratorParam{number(arguments.gpu_memory), arguments.gpu_family};
    }
    for (const std::string& label : arguments.labels) {
        param.labels.push_back(parse_label(label));
    }
    return param;
}

std::string own_name() {
    const auto name = name_of_user(::getuid());
    if (!name) {
        throw UsageError{fmt::format("uid {} has no name; give one with --user", ::getuid())};
    }
    return *name;
}

void reserve(const Arguments& arguments) {
    ReserveRequest request{.user_name = arguments.user.empty() ? own_name() : arguments.user,
                           .batch_id = arguments.batch_id,
                           .account_name = arguments.account,
                           .params = {reserve_param(arguments)}};
    const Client client = make_client(arguments);
    if (!arguments.width) {
        fill_nodes(request.params.front(), client.inventory());
    }
    if (arguments.dry_run) {
        fmt::print("{}", reserve_request(client.dialect(), request));
    } else {
        cli::print_reserved(client.reserve(request), arguments.json);
    }
}

void confirm(const Arguments& arguments) {
    const auto id = static_cast<ReservationId>(arguments.id.value());
    const auto pagg = arguments.pagg.empty() ? std::optional<PaggId>{::getsid(0)}
                                             : parse_integer<PaggId>(arguments.pagg);
    if (!pagg) {
        throw UsageError{fmt::format("--pagg: {} is not a whole number of at most 64 bits",
                                     quote(arguments.pagg))};
    }
    const Client client = make_client(arguments);
    if (arguments.dry_run) {
        fmt::print("{}", confirm_request(client.dialect(), id, *pagg, arguments.batch_id));
    } else {
        client.confirm(id, *pagg, arguments.batch_id);
    }
}

void release(const Arguments& arguments) {
    const auto id = static_cast<ReservationId>(arguments.id.value());
    const Client client = make_client(arguments);
    if (arguments.dry_run) {
        fmt::print("{}", release_request(client.dialect(), id));
    } else if (arguments.wait || arguments.kill) {
        client.release_and_wait(id, arguments.kill ? SIGKILL : 0);
        cli::print_released(id, {.gone = true}, arguments.json);
    } else {
        cli::print_released(id, client.release(id), arguments.json);
    }
}

void coordinates(const Arguments& arguments) {
    refuse_together(!arguments.file.empty() && !arguments.config.empty(), "--file and --config");
    SdbOptions options{.file = arguments.file};
    if (options.file.empty()) {
        const Config config = load_config(arguments);
        const auto configured = sdb_options(config);
        if (!configured) {
            throw ConfigError{{config.file()},
                              "there is no [sdb] section; add one, or name a file with --file"};
        }
        options = *configured;
    }
    cli::print_topology(load_topology(options), arguments.json);
}

cli::Command add_subcommand(cli::Command& parent, Arguments& arguments,
                            void (*action)(const Arguments&), const cli::About& about) {
    cli::Command command = parent.subcommand(about);
    command.option("--config", arguments.config, "FILE", "Read this cairn.conf");
    if (action != coordinates) {
        command.option("--apbasil", arguments.apbasil, "PROGRAM", "Run this apbasil")
            .option("--protocol", arguments.protocol, "V", "auto, 1.0, 1.1, 3.1 or 1.2")
            .option("--timeout", arguments.timeout, "TIME", "Give up after this long (60s)");
    }
    if (action != confirm) {
        command.flag("--json", arguments.json, "Print JSON");
    }
    if (action == reserve || action == confirm || action == release) {
        command.flag("--dry-run", arguments.dry_run, "Print the request instead of sending it");
    }
    command.action([&arguments, action] {
        refuse_together(arguments.json && arguments.dry_run, "--json and --dry-run");
        try {
            action(arguments);
        } catch (const BasilError& error) {
            if (error.kind() == ErrorKind::invalid_request) {
                throw UsageError{error.what()};
            }
            throw;
        }
        return 0;
    });
    return command;
}

void declare(cli::Command& basil, Arguments& arguments) {
    const auto add = [&](void (*action)(const Arguments&), const cli::About& about) {
        return add_subcommand(basil, arguments, action, about);
    };
    add(engine, {"engine", "Shows ALPS's version and the dialect in use.", "cairn basil engine"});
    add(inventory, {"inventory", "Shows ALPS's nodes and reservations.",
                    "cairn basil inventory --file rosa.xml.gz --json"})
        .option("--file", arguments.file, "XML", "Read a saved reply, plain or gzip; - is stdin")
        .flag("--nodes", arguments.nodes, "List the nodes, in ALPS's order")
        .flag("--reservations", arguments.reservations, "List the reservations");
    add(reserve, {"reserve", "Reserves nodes, and prints the reservation's id.",
                  "cairn basil reserve --batch-id 4711 --width 96 --nppn 24"})
        .option("--batch-id", arguments.batch_id, "ID", "The job that it is for")
        .required()
        .option("--user", arguments.user, "NAME", "Its owner (you)")
        .option("--account", arguments.account, "NAME", "The account to charge")
        .number("-n,--width", arguments.width, 1, largest_32, "PEs in all")
        .number("-d,--depth", arguments.depth, 1, largest_32, "Cores for each PE")
        .number("-N,--nppn", arguments.nppn, 1, largest_32, "PEs on each node")
        .number("-m,--memory", arguments.memory, 1, largest_32, "MB for each PE")
        .option("-L,--nids", arguments.nids, "LIST",
                "Choose among these, as in 12-14,20; without --width, take them all")
        .number("--npps", arguments.npps, 1, largest_32, "PEs on each segment")
        .number("--nspn", arguments.nspn, 1, largest_32, "Segments on each node")
        .option("--segments", arguments.segments, "LIST", "Use only these segments")
        .option("--mode", arguments.mode, "MODE", "exclusive or shared")
        .option("--label", arguments.labels, "NAME[:soft][:repel]", "Want or avoid a label")
        .flag("--gpu", arguments.gpu, "A GPU on each node")
        .number("--gpu-memory", arguments.gpu_memory, 1, largest_32, "A GPU with this many MB")
        .option("--gpu-family", arguments.gpu_family, "NAME", "A GPU of this family");
    add(confirm, {"confirm", "Binds a reservation to a job's processes.", "cairn basil confirm 7"})
        .number("id", arguments.id, 1, largest_32, "The reservation")
        .required()
        .option("--pagg", arguments.pagg, "ID", "The job container or session (this session)")
        .option("--batch-id", arguments.batch_id, "ID", "The job, which BASIL 1.0 records here");
    add(release, {"release", "Gives a reservation back.", "cairn basil release 7 --wait"})
        .number("id", arguments.id, 1, largest_32, "The reservation")
        .required()
        .flag("--wait", arguments.wait, "Repeat until ALPS has let go of the nodes")
        .flag("--kill", arguments.kill, "Kill its applications too, and wait");
    add(coordinates, {"coordinates", "Shows where the nodes are in the torus.",
                      "cairn basil coordinates >torus.tsv"})
        .option("--file", arguments.file, "TSV", "Read a file, not the SDB; - is stdin");
}

}  // namespace

int main(int argc, char** argv) {
    Arguments arguments;
    return cli::run(argc, argv,
                    {"cairn basil", "Talks to Cray's ALPS through BASIL.",
                     "cairn basil inventory\ncairn basil reserve --batch-id 4711 --nids 12-15"},
                    [&](cli::Command& basil) { declare(basil, arguments); });
}
