// SPDX-License-Identifier: GPL-2.0-or-later
// Runs code that may never return in a child process. A thread would not do: one that is stuck in
// the kernel, on a dead mount, keeps its whole process from ending.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "common/channel.hpp"

namespace cairn {

/// A child in a process group of its own. The caller must have one thread. The child has no
/// descriptor of the caller's, so one that cannot be killed holds up nobody who reads the caller's
/// output.
class Worker {
  public:
    explicit Worker(const std::function<void(Channel&)>& body);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() { finish(); }

    Channel& channel() { return channel_; }

    /// Kills the whole group.
    void kill() const;

    /// Closes the channel and gives the child a moment to end, then kills it. One that is stuck in
    /// the kernel is left behind. Returns how it ended: "killed by signal 11".
    std::string finish();
    static constexpr const char* unknown_end = "its process ended early";

  private:
    pid_t pid_ = 0;
    Channel channel_;
};

/// Hands a record, which holds no NUL byte, to the parent at once.
using Send = std::function<void(std::string_view)>;

struct Transcript {
    /// All that the child sent before it ended, in whatever way.
    Records records;
    bool timed_out = false;
    /// Why the child did not reach its end: its exception, its signal or the deadline.
    std::optional<std::string> fault;
    /// What the body of an IsolatedRun returned.
    UniqueFd descriptor;
};

/// What a child is busy with, for the message if it never answers. It lies in shared memory, so
/// unlike a record it costs no system call and wakes nobody. Make it before the child.
class SharedNote {
  public:
    SharedNote();
    SharedNote(const SharedNote&) = delete;
    SharedNote& operator=(const SharedNote&) = delete;
    ~SharedNote();

    /// Cuts a text that is longer than a path.
    void write(std::string_view text);
    [[nodiscard]] std::string read() const;

  private:
    static constexpr std::size_t size = 4096;
    char* text_;
};

/// Runs `body` in a Worker, while the caller goes on.
class IsolatedRun {
  public:
    explicit IsolatedRun(const std::function<UniqueFd(const Send&)>& body);

    /// Once only. Kills the child if the time runs out.
    Transcript wait(std::chrono::milliseconds timeout);

  private:
    Worker worker_;
};

/// Runs `body` in a Worker, and waits for it.
Transcript run_isolated(std::chrono::milliseconds timeout,
                        const std::function<void(const Send&)>& body);

/// What `body` returns in a child. Throws an Error, "cannot TASK: cause", if it does not return.
Records call_isolated(std::string_view task, std::chrono::milliseconds timeout,
                      const std::function<Records()>& body);

/// Whether the path, be it there or not, stays on the root file system. Nothing would run without
/// that one, so such a file can be read without a child. This never waits for another.
bool lies_on_root(const std::string& path);

}  // namespace cairn
