// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/image_context.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>

#include "cli/time_option.hpp"
#include "common/account.hpp"
#include "common/deadline.hpp"
#include "common/surroundings.hpp"
#include "common/text.hpp"

namespace cairn::cli {
namespace {

/// One line on a terminal, redrawn at most ten times a second.
class ProgressLine {
  public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { clear(); }

    void show(std::string_view phase, std::uint64_t done, std::uint64_t total) {
        if (total != 0 && done >= total) {
            clear();
        } else if (on_terminal_ && next_.passed()) {
            fmt::print(stderr, "\r{}: {}{}\033[K", phase, done,
                       total == 0 ? "" : fmt::format(" of {} ({}%)", total, done * 100 / total));
            shown_ = true;
            next_ = Deadline{std::chrono::milliseconds{100}};
        }
    }

    void clear() {
        if (std::exchange(shown_, false)) {
            std::fputs("\r\033[K", stderr);
        }
    }

  private:
    bool on_terminal_ = ::isatty(STDERR_FILENO) != 0;
    bool shown_ = false;
    Deadline next_{std::chrono::milliseconds{0}};
};

std::string calling_user() {
    return environment_value("SUDO_USER",
                             name_of_user(::getuid()).value_or(std::to_string(::getuid())));
}

}  // namespace

std::string format_bytes(std::uint64_t bytes) {
    constexpr std::array units{"kB", "MB", "GB", "TB"};
    if (bytes < 1000) {
        return fmt::format("{} B", bytes);
    }
    double amount = static_cast<double>(bytes) / 1000;
    std::size_t unit = 0;
    for (; amount >= 1000 && unit + 1 < units.size(); ++unit) {
        amount /= 1000;
    }
    return fmt::format("{:.1f} {}", amount, units.at(unit));
}

Json to_json(const image::Revision& revision) {
    Json json = Json::object();
    json.set("image", revision.image)
        .set("revision", revision.number)
        .set("id", revision.id.hex())
        .set("time", revision.time)
        .set("author", revision.author)
        .set("message", revision.message)
        .set("entries", revision.entries)
        .set("bytes", revision.bytes);
    return json;
}

void ImageContext::declare_store_options(Command& command) {
    command.option("--store", store_, "DIR", "The image store (the one in cairn.conf)")
        .option("--config", config_, "FILE", "Read this cairn.conf")
        .option("--wait", wait_, "TIME", "Wait this long for a busy store (5m)");
}

Command ImageContext::add(Command& parent, Effect effect, const About& about,
                          Command::Action action) {
    Command command = parent.subcommand(about);
    declare_store_options(command);
    command.flag("--json", json, "Print JSON");
    if (effect == Effect::changes) {
        command.flag("--dry-run", dry_run, "Say what would be done, and change nothing");
    }
    command.action(std::move(action));
    return command;
}

void ImageContext::declare_note_options(Command& command) {
    command.option("-m,--message", note_.message, "TEXT", "Why this revision was made")
        .option("--author", note_.author, "NAME", "Who made it (you)");
}

image::Store ImageContext::open(image::Access access) const {
    image::StoreOptions options{.access = access, .dry_run = dry_run, .observer = observer()};
    options.wait = time_option("--wait", wait_, options.wait);
    return image::Store{store_path(), options};
}

std::string ImageContext::store_path() const {
    if (!config_.empty() && ::access(config_.c_str(), F_OK) != 0) {
        throw UsageError{"--config: there is no file " + quote(config_)};
    }
    if (!store_.empty()) {
        return store_;
    }
    const Config config = Config::load(config_.empty() ? Config::default_path() : config_);
    return image::configured_store(config);
}

image::Note ImageContext::note() const {
    return {note_.author.empty() ? calling_user() : note_.author, note_.message};
}

image::Observer ImageContext::observer() {
    const auto line = std::make_shared<ProgressLine>();
    image::Observer observer;
    observer.progress = [line](std::string_view phase, std::uint64_t done, std::uint64_t total) {
        line->show(phase, done, total);
    };
    observer.warn = [line](const std::string& text) {
        line->clear();
        fmt::print(stderr, "cairn image: warning: {}\n", text);
    };
    return observer;
}

void ImageContext::print_result(Json result, std::string_view text) const {
    if (json) {
        fmt::print("{}\n", result.set("dry_run", dry_run).text());
    } else {
        fmt::print("{}{}\n", text, dry_run ? " (dry run: nothing was changed)" : "");
    }
}

void ImageContext::print_recorded(const image::Recorded& recorded) const {
    const image::Revision& revision = recorded.revision;
    Json result = to_json(revision);
    result.set("new_objects", recorded.new_objects).set("new_bytes", recorded.new_bytes);
    print_result(std::move(result),
                 fmt::format("{} {:.12}: {} entries, {}; {} new in the store", revision.name(),
                             revision.id.hex(), revision.entries, format_bytes(revision.bytes),
                             format_bytes(recorded.new_bytes)));
}

}  // namespace cairn::cli
