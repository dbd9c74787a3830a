// SPDX-License-Identifier: GPL-2.0-or-later
// A queue of work with threads of its own, so that one slow kind of request holds up no other.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cairn::provision {

class Lane {
  public:
    /// It must not throw, and is told whether it is only to clean up.
    using Job = std::function<void(bool is_cancelled)>;

    explicit Lane(unsigned threads) {
        while (threads_.size() < threads) {
            threads_.emplace_back([this] { work(); });
        }
    }
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;
    ~Lane() { close(); }

    /// Calls `before` and queues the job, as one step. Once the lane is closed, it does neither.
    bool add(const std::function<void()>& before, Job job) {
        const std::scoped_lock lock{mutex_};
        if (!is_closed_) {
            jobs_.push_back(std::move(job));
            before();
            arrival_.notify_one();
        }
        return !is_closed_;
    }

    /// Cancels the jobs that wait, and waits for those that run.
    void close() {
        std::unique_lock lock{mutex_};
        is_closed_ = true;
        lock.unlock();
        arrival_.notify_all();
        threads_.clear();
    }

  private:
    void work() {
        for (std::unique_lock lock{mutex_};; lock.lock()) {
            arrival_.wait(lock, [&] { return is_closed_ || !jobs_.empty(); });
            if (jobs_.empty()) {
                return;
            }
            const Job job = std::move(jobs_.front());
            jobs_.pop_front();
            const bool is_cancelled = is_closed_;
            lock.unlock();
            job(is_cancelled);
        }
    }

    std::mutex mutex_;
    std::condition_variable arrival_;
    std::deque<Job> jobs_;
    bool is_closed_ = false;
    std::vector<std::jthread> threads_;
};

}  // namespace cairn::provision
