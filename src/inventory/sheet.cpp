// SPDX-License-Identifier: GPL-2.0-or-later
#include "inventory/sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "common/text.hpp"
#include "inventory/csv.hpp"

namespace cairn::inventory {
namespace {

constexpr std::size_t most_faults = 20;
/// Titles and notes may stand above the headings.
constexpr std::size_t most_title_rows = 20;

/// The field that a heading stands for; empty for none.
std::string field_of(const std::string& heading) {
    std::string key = to_lower(heading);
    if (key.starts_with("attr.")) {
        return "attr." + heading.substr(5);
    }
    if (key.starts_with("ip.")) {
        return key == "ip.bmc" ? "bmc" : key;
    }
    std::erase_if(key, [](char letter) {
        return std::string_view{" _-#"}.find(letter) != std::string_view::npos;
    });
    static const Attributes aliases{
        {"node", "name"},    {"nodename", "name"},  {"host", "name"},      {"hostname", "name"},
        {"cabinet", "rack"}, {"macaddress", "mac"}, {"ipaddress", "ip"},   {"address", "ip"},
        {"ipmi", "bmc"},     {"bmcip", "bmc"},      {"bmcaddress", "bmc"}, {"ipmiaddress", "bmc"}};
    key = attribute_or(aliases, key, key);
    return std::find(field_names().begin(), field_names().end(), key) == field_names().end() ? ""
                                                                                             : key;
}

/// The rows from the headings on. Of the separators, it takes the one under which a row has a
/// column of names and the most known headings.
std::vector<CsvRow> table_in(const std::string& text, const std::string& file) {
    std::vector<CsvRow> best;
    std::ptrdiff_t best_known = 0;
    std::optional<ConfigError> fault;
    for (const char separator : {',', ';', '\t', '|'}) {
        if (separator != ',' && text.find(separator) == std::string::npos) {
            continue;
        }
        std::vector<CsvRow> rows;
        try {
            rows = parse_csv(text, separator, file);
        } catch (const ConfigError& error) {
            fault = fault.value_or(error);
        }
        std::size_t start = rows.size();
        for (std::size_t at = 0; at < std::min(rows.size(), most_title_rows + 1); ++at) {
            Words keys;
            std::transform(rows[at].cells.begin(), rows[at].cells.end(), std::back_inserter(keys),
                           field_of);
            const auto known = std::ssize(keys) - std::count(keys.begin(), keys.end(), "");
            if (known > best_known && std::count(keys.begin(), keys.end(), "name") > 0) {
                best_known = known;
                start = at;
            }
        }
        if (start < rows.size()) {
            rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(start));
            best = std::move(rows);
        }
    }
    if (best.empty()) {
        throw fault.value_or(
            ConfigError{{file, 1}, "there is no row of headings, such as name,mac,ip,rack,rank"});
    }
    return best;
}

/// For each column its field, "-" if it is to be passed over, or nothing if it has no heading.
Words columns_of(const CsvRow& headings, const std::string& file, const Words& ignored) {
    Words keys;
    for (const std::string& heading : headings.cells) {
        const bool is_ignored = std::any_of(ignored.begin(), ignored.end(), [&](const auto& name) {
            return equal_ignoring_case(name, heading);
        });
        const std::string key = is_ignored ? "-" : field_of(heading);
        if (key.empty() && !heading.empty()) {
            throw ConfigError{
                {file, headings.line},
                fmt::format("unknown column {} (name it attr.NAME to keep it, or give --ignore){}",
                            quote(heading), did_you_mean(to_lower(heading), field_names()))};
        }
        if (key.size() > 1 && std::find(keys.begin(), keys.end(), key) != keys.end()) {
            throw ConfigError{{file, headings.line}, "there are two columns for " + key};
        }
        keys.push_back(key);
    }
    return keys;
}

/// An empty cell says nothing.
Fields fields_in(const CsvRow& row, const Words& keys) {
    Fields fields;
    for (std::size_t at = 0; at < row.cells.size(); ++at) {
        std::string cell = row.cells[at];
        // This is how text is kept from becoming a number.
        if (cell.size() >= 3 && cell.starts_with("=\"") && cell.ends_with('"')) {
            cell = cell.substr(2, cell.size() - 3);
        }
        if (!cell.empty() && (at >= keys.size() || keys[at].empty())) {
            throw UsageError{fmt::format("column {} has {}, but no heading", at + 1, quote(cell))};
        }
        if (!cell.empty() && keys[at] != "-") {
            fields[keys[at]] = cell;
        }
    }
    if (!fields.contains("name")) {
        throw UsageError{"the row has no name"};
    }
    if (const std::string name = to_lower(fields["name"]); name == "total" || name == "sum") {
        throw UsageError{"this looks like a row of sums; remove it"};
    }
    return fields;
}

}  // namespace

Imported import_sheet(Inventory& inventory, std::string_view bytes, const std::string& file,
                      const ImportOptions& options) {
    std::vector<CsvRow> rows = table_in(decode_csv(bytes, file), file);
    const Words keys = columns_of(rows.front(), file, options.ignored);
    std::erase_if(
        rows, [headings = rows.front().cells](const CsvRow& row) { return row.cells == headings; });
    for (const CsvRow& row : rows) {
        for (const std::string& cell : row.cells) {
            if (parse_ip(cell)) {
                inventory.hold_address(cell);
            }
        }
    }
    Imported imported;
    Words faults;
    std::map<std::string, int> lines;
    for (const CsvRow& row : rows) {
        try {
            const Fields fields = fields_in(row, keys);
            const std::string& name = fields.at("name");
            if (const auto [first, is_new] = lines.emplace(to_lower(name), row.line); !is_new) {
                throw UsageError{
                    fmt::format("the name {} is also in line {}", quote(name), first->second)};
            }
            if (const auto known = inventory.find(name); !known) {
                imported.added.push_back(inventory.add(fields).name);
            } else if (!options.update) {
                throw UsageError{
                    fmt::format("the name {} is taken; --update changes that node", name)};
            } else if (known->boot != "install" &&
                       to_lower(attribute_or(fields, "boot")) == "install") {
                throw UsageError{fmt::format(
                    "an import never sets {} to install again; give --ignore boot", name)};
            } else if (fields_of(inventory.change(name, fields)) != fields_of(*known)) {
                imported.changed.push_back(name);
            }
        } catch (const UsageError& error) {
            faults.emplace_back(ConfigError{{file, row.line}, error.what()}.what());
        }
        if (faults.size() == most_faults) {
            break;
        }
    }
    if (!faults.empty()) {
        throw UsageError{join(faults, "\n") + "\nNothing was imported."};
    }
    return imported;
}

std::string format_sheet(const std::vector<Node>& nodes) {
    std::vector<Fields> rows;
    std::set<std::string> more;
    for (const Node& node : nodes) {
        for (const auto& field : rows.emplace_back(fields_of(node))) {
            if (field.first.find('.') != std::string::npos) {
                more.insert(field.first);
            }
        }
    }
    Words keys = field_names();
    keys.insert(keys.end(), more.begin(), more.end());
    std::string text = format_csv_row(keys);
    for (const Fields& fields : rows) {
        Words cells;
        for (const std::string& key : keys) {
            cells.push_back(attribute_or(fields, key));
        }
        text += format_csv_row(cells);
    }
    return text;
}

}  // namespace cairn::inventory
