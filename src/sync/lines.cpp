// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/lines.hpp"

#include <endian.h>
#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "common/error.hpp"
#include "common/text.hpp"

namespace cairn::sync {

std::string encode_line(const Records& fields) {
    using namespace std::string_view_literals;
    Records encoded;
    for (const std::string& field : fields) {
        encoded.push_back(percent_encode(field, "\t\n\r\0"sv));
    }
    return join(encoded, "\t");
}

Records decode_line(std::string_view line) {
    Records fields;
    for (const std::string_view field : split(line, '\t')) {
        fields.push_back(percent_decode(field));
    }
    return fields;
}

std::string format_line(std::string_view format) {
    return fmt::format("{}\t1\n", format);
}

std::vector<std::string_view> stored_lines(std::string_view text, std::string_view format,
                                           const std::string& file) {
    std::vector<std::string_view> lines = split(text, '\n');
    lines.pop_back();
    if (lines.empty()) {
        return lines;
    }
    if (!text.starts_with(format_line(format))) {
        throw Error{
            fmt::format("{}:1: this Cairn reads {} 1, not {}", file, format, quote(lines.front()))};
    }
    lines.erase(lines.begin());
    return lines;
}

std::uint64_t fingerprint(std::string_view data) {
    std::uint64_t sum = data.size();
    const auto add = [&sum](const char* bytes, std::size_t count) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes, count);
        sum = (std::rotl(sum, 29) ^ le64toh(word)) * 0x9e3779b97f4a7c15;
    };
    for (; data.size() > sizeof sum; data.remove_prefix(sizeof sum)) {
        add(data.data(), sizeof sum);
    }
    if (!data.empty()) {
        add(data.data(), data.size());
    }
    return sum;
}

std::vector<std::string_view> lines_with_ends(std::string_view text) {
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
        text.remove_prefix(lines.back().size());
    }
    return lines;
}

}  // namespace cairn::sync
