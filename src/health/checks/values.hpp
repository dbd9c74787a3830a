// SPDX-License-Identifier: GPL-2.0-or-later
// The values that NHC's checks take as arguments.
#pragma once

#include <cstdint>
#include <optional>

#include "health/check.hpp"
#include "health/mask.hpp"

namespace cairn::health::checks {

/// Each reader below throws a UsageError that shows the right form. None gives more than this, so
/// sums cannot overflow.
constexpr std::uint64_t largest_value = std::uint64_t{1} << 60;

/// In kB: "512", "1.5G", "32gb". The steps are of 1024.
std::uint64_t read_size(std::string_view text);
/// "100", "10k", "2M". The steps are of 1000.
std::uint64_t read_count(std::string_view text);
/// In seconds: "90", "90s", "2m", "1m30s".
std::uint64_t read_time(std::string_view text);
std::uint64_t read_whole_number(std::string_view text);
/// As bash reads it: 0x starts a hexadecimal number, 0 an octal one.
std::uint64_t read_shell_number(std::string_view text);
/// "2" or "2.5".
double read_decimal(std::string_view text);

using AmountReader = std::uint64_t (*)(std::string_view);

/// An amount, or a percentage such as "5%".
struct Limit {
    Limit(const std::string& given, AmountReader read);

    std::string text;
    std::optional<double> percent;
    std::uint64_t amount = 0;
};

/// "512 kB", "31.2 GB".
std::string format_size(std::uint64_t kilobytes);

/// For a check without options: its arguments, made up to `most` with empty ones.
Words positional(const Words& words, std::size_t least, std::size_t most, std::string_view usage);

/// Refuses a relative path: the prolog's working directory is not the administrator's.
std::string absolute_path(const std::string& path);

/// Nothing for an empty text, which NHC takes as no condition.
std::optional<Mask> optional_mask(const std::string& text);

/// Splits at white space, as bash splits an unquoted variable.
Words words_of(std::string_view text);

/// `fault` follows `finding` in the message unless `good`.
Verdict judge(bool good, const std::string& finding, std::string_view fault);

}  // namespace cairn::health::checks
