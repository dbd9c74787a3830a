// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/job/shared_load.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <array>
#include <atomic>

#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

enum class Stage { untouched, loading, loaded, failed };

/// More than Linux lets a program's variables have. Only the pages that are used take memory.
constexpr std::size_t capacity = std::size_t{8} << 20;

}  // namespace

/// All zero at first.
struct SharedLoad::Memory {
    Stage stage;
    std::size_t messages_size;
    std::size_t size;
    /// The messages, and then the encoded changes.
    std::array<char, capacity> text;

    void publish(Stage outcome, const std::string& messages, const std::string& changes) {
        const std::string whole = messages + changes;
        if (whole.size() > capacity) {
            throw Error{fmt::format("the modules set more than {} bytes of variables", capacity)};
        }
        messages_size = messages.size();
        size = whole.copy(text.data(), capacity);
        std::atomic_ref{stage}.store(outcome);
    }
};

SharedLoad::SharedLoad()
    : memory_{static_cast<Memory*>(::mmap(nullptr, sizeof(Memory), PROT_READ | PROT_WRITE,
                                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))} {
    check_system(memory_ == MAP_FAILED ? -1 : 0, "cannot get shared memory");
}

SharedLoad::~SharedLoad() {
    ::munmap(memory_, sizeof(Memory));
}

LoadResult SharedLoad::get(const std::function<LoadResult()>& load,
                           std::chrono::milliseconds patience) {
    const std::atomic_ref stage{memory_->stage};
    if (Stage expected = Stage::untouched;
        stage.compare_exchange_strong(expected, Stage::loading)) {
        try {
            const LoadResult loaded = load();
            memory_->publish(Stage::loaded, loaded.messages, encode_changes(loaded.changes));
        } catch (const std::exception& error) {
            memory_->publish(Stage::failed, error.what(), "");
        }
    }
    if (!wait_until(Deadline{patience}, [&] { return stage.load() != Stage::loading; })) {
        throw Error{"the task that loads the modules gave no answer within " +
                    format_duration(patience)};
    }
    const std::string_view text{memory_->text.data(), memory_->size};
    const std::string messages{text.substr(0, memory_->messages_size)};
    if (stage.load() == Stage::failed) {
        throw Error{messages};
    }
    return {decode_changes(text.substr(messages.size())), messages};
}

}  // namespace cairn::modules
