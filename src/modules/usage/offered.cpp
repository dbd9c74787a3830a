// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/usage/offered.hpp"

#include <fmt/core.h>
#include <json-c/json.h>

#include <cstdlib>
#include <memory>

#include "common/error.hpp"
#include "common/process.hpp"

namespace cairn::modules {
namespace {

json_object* member(json_object* object, const char* key, json_type type) {
    json_object* const value = json_object_object_get(object, key);
    if (json_object_is_type(value, type) == 0) {
        throw Error{fmt::format("the answer of module spider lacks \"{}\"", key)};
    }
    return value;
}

}  // namespace

std::vector<Use> offered_modules(const std::string& lmod) {
    if (const char* const path = std::getenv("MODULEPATH"); path == nullptr || *path == '\0') {
        throw UsageError{"MODULEPATH is empty; set it to the top of the site's modulefiles"};
    }
    const ProcessResult spider =
        run_process({.argv = {lmod, "bare", "--show_hidden", "--json", "spider"},
                     .timeout = std::chrono::minutes{10},
                     .output_limit = std::size_t{1} << 30});
    if (!spider.succeeded()) {
        throw Error{"module spider " + spider.describe()};
    }
    const std::unique_ptr<json_object, decltype(&json_object_put)> answer{
        json_tokener_parse(spider.output.c_str()), json_object_put};
    json_object* const list = member(answer.get(), "modules", json_type_array);
    std::vector<Use> modules(json_object_array_length(list));
    for (std::size_t at = 0; Use & module : modules) {
        json_object* const item = json_object_array_get_idx(list, at++);
        module.full_name = json_object_get_string(member(item, "full_name", json_type_string));
        module.file = json_object_get_string(member(item, "file", json_type_string));
    }
    return modules;
}

}  // namespace cairn::modules
