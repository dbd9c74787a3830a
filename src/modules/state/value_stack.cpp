// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/state/value_stack.hpp"

#include "common/encoding.hpp"
#include "common/text.hpp"

namespace cairn::modules {
namespace {

constexpr std::string_view was_unset = "false";

std::string stack_name(std::string_view name) {
    return "__LMOD_STACK_" + std::string{name};
}

std::string encode(const Setting& value) {
    return value ? to_base64(*value) : std::string{was_unset};
}

/// The earlier values, newest first, whichever tool wrote them.
std::vector<std::string> read_stack(const Environment& environment, std::string_view name) {
    const Setting& text = environment.get(stack_name(name));
    if (!text) {
        return {};
    }
    const auto pieces = split(*text, ':');
    std::vector<std::string> stack{pieces.begin(), pieces.end()};
    if (stack.size() > 1 && stack.back() == stack[stack.size() - 2] && stack.back() != was_unset) {
        stack.pop_back();
    } else if (stack.front() == encode(environment.get(name)) && stack.back() != was_unset) {
        // Lmod 8 keeps the present value on top.
        stack.erase(stack.begin());
    }
    return stack;
}

void write_stack(Environment& environment, std::string_view name, std::vector<std::string> stack) {
    // Lmod 8 drops the top and takes the next value; Lmod 9 takes the top. With the oldest value
    // written twice, both end at it.
    if (!stack.empty() && stack.back() != was_unset) {
        stack.push_back(stack.back());
    }
    environment.set(stack_name(name), stack.empty() ? Setting{} : join(stack, ":"));
}

}  // namespace

void push_value(Environment& environment, std::string_view name, Setting value) {
    auto stack = read_stack(environment, name);
    stack.insert(stack.begin(), encode(environment.get(name)));
    write_stack(environment, name, std::move(stack));
    environment.set(name, std::move(value));
}

void pop_value(Environment& environment, std::string_view name) {
    auto stack = read_stack(environment, name);
    Setting earlier;
    if (!stack.empty()) {
        earlier = stack.front() == was_unset ? Setting{} : from_base64(stack.front());
        stack.erase(stack.begin());
    }
    write_stack(environment, name, std::move(stack));
    environment.set(name, std::move(earlier));
}

}  // namespace cairn::modules
