// SPDX-License-Identifier: GPL-2.0-or-later
#include "sandbox/options.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "common/error.hpp"
#include "common/installation.hpp"
#include "common/text.hpp"

namespace cairn::sandbox {
namespace {

namespace fs = std::filesystem;

void require_one_line(std::string_view option, const std::string& value) {
    if (value.find_first_of("\r\n") != std::string::npos) {
        throw UsageError{fmt::format("{}: {} holds a line break", option, quote(value))};
    }
}

std::string existing(std::string_view option, const std::string& path, bool folder) {
    std::error_code error;
    const fs::path full = fs::canonical(path, error);
    if (error) {
        throw UsageError{fmt::format("{}: {}: {}", option, quote(path), error.message())};
    }
    if (fs::is_directory(full) != folder) {
        throw UsageError{
            fmt::format("{}: {} is {} a folder", option, quote(path), folder ? "not" : "in fact")};
    }
    require_one_line(option, full);
    return full;
}

std::string validated_environment(const std::string& pair) {
    const auto equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || pair.find_first_of(":#% \t\r\n") < equals) {
        throw UsageError{fmt::format("--chos: {} is not of the form NAME=DIR", quote(pair))};
    }
    const std::string source = pair.substr(equals + 1);
    if (source.starts_with("image:")) {
        require_one_line("--chos", source);
        return pair;
    }
    std::error_code ignored;
    return pair.substr(0, equals + 1) +
           existing("--chos", source, !fs::is_regular_file(source, ignored));
}

}  // namespace

Options validated(Options options) {
    options.cray = options.cray || !options.inventory.empty() || !options.protocol.empty();
    if (options.cray && ::access((installation().plugins + "/select_cray.so").c_str(), F_OK) != 0) {
        throw UsageError{"--cray needs select/cray: configure Cairn with --with-slurm-source=DIR"};
    }
    if (options.front_ends && (options.gpus || !options.check_config.empty())) {
        throw UsageError{
            "--front-ends cannot go with --gpus or --check-config, which need a slurmd on each "
            "node"};
    }
    if (!options.inventory.empty()) {
        if (options.gpus) {
            throw UsageError{"--gpus cannot go with --inventory, which describes the nodes itself"};
        }
        options.inventory = existing("--inventory", options.inventory, false);
    }
    if (!options.check_config.empty()) {
        options.check_config = existing("--check-config", options.check_config, false);
    }
    std::set<std::string> names;
    for (auto& pair : options.chos) {
        pair = validated_environment(pair);
        if (const std::string name = pair.substr(0, pair.find('=')); !names.insert(name).second) {
            throw UsageError{fmt::format("--chos: {} is given twice", quote(name))};
        }
    }
    for (const auto& line : options.slurm_conf) {
        require_one_line("--slurm-conf", line);
    }
    for (const auto& setting : options.cairn_conf) {
        require_one_line("--cairn-conf", setting);
        const auto equals = setting.find('=');
        if (equals == std::string::npos || setting.find('.') > equals) {
            throw UsageError{fmt::format("--cairn-conf: {} is not of the form SECTION.KEY=VALUE",
                                         quote(setting))};
        }
    }
    return options;
}

}  // namespace cairn::sandbox
