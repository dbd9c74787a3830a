// SPDX-License-Identifier: GPL-2.0-or-later
// A queue of work with threads of its own, so that one slow kind of request holds up no other.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace cairn::provision {

class Lane {
  public:
    explicit Lane(unsigned threads) {
        while (threads_.size() < threads) {
            threads_.emplace_back([this] { work(); });
        }
    }
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;
    ~Lane() { close(); }

    /// Returns when `body`, which must not throw, has had its turn, or the lane was closed first.
    void run(std::function<void()> body) {
        std::unique_lock lock{mutex_};
        if (is_closed_) {
            return;
        }
        const auto done = jobs_.emplace_back(Job{std::move(body)}).done.get_future();
        lock.unlock();
        arrival_.notify_one();
        done.wait();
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
    struct Job {
        std::function<void()> body;
        std::promise<void> done;
    };

    void work() {
        for (std::unique_lock lock{mutex_};; lock.lock()) {
            arrival_.wait(lock, [&] { return is_closed_ || !jobs_.empty(); });
            if (jobs_.empty()) {
                return;
            }
            Job job = std::move(jobs_.front());
            jobs_.pop_front();
            const bool is_cancelled = is_closed_;
            lock.unlock();
            if (!is_cancelled) {
                job.body();
            }
            job.done.set_value();
        }
    }

    std::mutex mutex_;
    std::condition_variable arrival_;
    std::deque<Job> jobs_;
    bool is_closed_ = false;
    std::vector<std::jthread> threads_;
};

}  // namespace cairn::provision
