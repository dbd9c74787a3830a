// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/report.hpp"

#include <fmt/core.h>
#include <poll.h>

#include "common/deadline.hpp"
#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::sync {

void Outcome::add(const Records& message) {
    const auto is = [&](std::string_view what, std::size_t fields) {
        return message.size() == fields + 1 && message[0] == what;
    };
    if (is("fact", 2)) {
        facts[message[1]] = message[2];
    } else if (is("change", 5) || is("deferred", 5)) {
        (message[0] == "change" ? changes : deferred)
            .push_back({message[1], message[2], message[3], !message[4].empty(), message[5]});
    } else if (is("problem", 1) || is("fault", 1)) {
        problems.push_back(message[1]);
        status = std::max(status, message[0] == "fault" ? 2 : 1);
    } else if (is("warning", 1)) {
        warnings.push_back(message[1]);
    } else if (is("text", 1)) {
        text += message[1];
    } else {
        throw Error{"a malformed message came from cairn sync"};
    }
}

std::string Outcome::fact(const std::string& name) const {
    const auto found = facts.find(name);
    return found == facts.end() ? "" : found->second;
}

void Reporter::send(const char* what, const Change& change) {
    sink_({what, change.kind, change.target, change.detail, change.local_edit ? "edit" : "",
           change.saved});
}

void Reporter::problem(const std::string& text) {
    ++problems_;
    sink_({"problem", text});
}

void Reporter::step(std::string_view doing, std::string_view subject, milliseconds extra) {
    if (note_ != nullptr) {
        step_ = std::to_string(extra.count());
        step_.append(" ").append(doing).append(" ").append(subject);
        note_->write(step_);
    }
}

bool Reporter::attempt(const std::function<void()>& body) {
    try {
        body();
        return true;
    } catch (const Error& error) {
        problem(error.what());
        return false;
    }
}

void run_watched(milliseconds timeout, const std::function<void(Reporter&)>& body,
                 const Reporter::Sink& sink) {
    SharedNote note;
    Worker worker{[&](Channel& channel) {
        Reporter report{[&](const Records& message) { channel.send(message); }, &note};
        try {
            body(report);
        } catch (const UsageError& error) {
            channel.send({"fault", error.what()});
        } catch (const std::exception& error) {
            report.problem(error.what());
        }
        channel.send({"end"});
    }};
    std::string step;
    for (Deadline deadline{timeout};;) {
        constexpr int tick_ms = 100;
        pollfd wait{worker.channel().fd(), POLLIN, 0};
        if (::poll(&wait, 1, tick_ms) > 0 && !worker.channel().fill()) {
            sink({"problem", "the run broke off: " + worker.finish()});
            return;
        }
        while (const auto message = worker.channel().take()) {
            if (message->front() == "end") {
                return;
            }
            sink(*message);
        }
        if (std::string now = note.read(); now != step) {
            step = std::move(now);
            const auto extra = parse_integer<long>(split(step, ' ').front());
            deadline = Deadline{timeout + milliseconds{extra.value_or(0)}};
        } else if (deadline.passed()) {
            worker.kill();
            sink({"problem", fmt::format("no answer within {} while {}", format_duration(timeout),
                                         step.substr(step.find(' ') + 1))});
            return;
        }
    }
}

}  // namespace cairn::sync
