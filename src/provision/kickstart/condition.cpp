// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/condition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <variant>

#include "common/text.hpp"
#include "inventory/node.hpp"
#include "provision/kickstart/blanks.hpp"

namespace cairn::provision {
namespace {

/// In Python 2's order: None, then numbers and truth values, then strings.
using Value = std::variant<std::monostate, double, std::string>;

constexpr int deepest = 100;

Value truth_value(bool truth) {
    return truth ? 1.0 : 0.0;
}

bool is_true(const Value& value) {
    return value != Value{} && value != Value{0.0} && value != Value{std::string{}};
}

std::optional<double> number_in(std::string_view text) {
    double number = 0;
    const auto [stop, status] = std::from_chars(text.begin(), text.end(), number);
    return status == std::errc{} && stop == text.end() &&
                   text.find_first_of("iInN") == std::string_view::npos
               ? std::optional{number}
               : std::nullopt;
}

Value value_of_attribute(const std::string& text) {
    require_no_blank(text);
    static const std::map<std::string, bool> truths{{"on", true},  {"true", true}, {"yes", true},
                                                    {"y", true},   {"off", false}, {"false", false},
                                                    {"no", false}, {"n", false}};
    if (const auto truth = truths.find(to_lower(text)); truth != truths.end()) {
        return truth_value(truth->second);
    }
    const auto number = number_in(trim(text));
    return number ? Value{*number} : Value{text};
}

bool is_listed(std::string_view value, std::string_view list) {
    return !value.empty() && std::ranges::any_of(split(list, ','), [&](std::string_view item) {
        return equal_ignoring_case(trim(item), value);
    });
}

bool is_word_letter(unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
}

/// Nothing has an effect, so it evaluates while it reads.
class Reader {
  public:
    Reader(std::string_view text, const Attributes& attributes)
        : rest_{trim(text)}, token_{scan()}, attributes_{attributes} {}

    bool whole() {
        const Value value = either();
        if (!rest_.empty()) {
            fail();
        }
        return is_true(value);
    }

  private:
    [[noreturn]] void fail() const {
        throw UsageError{rest_.empty() ? "it ends too soon"
                                       : "cannot read it from " + quote(rest_)};
    }

    /// A word, a string with its quotes, or an operator.
    [[nodiscard]] std::string_view scan() const {
        if (rest_.starts_with('\'') || rest_.starts_with('"')) {
            const auto end = rest_.find(rest_.front(), 1);
            if (end == std::string_view::npos || rest_.find('\\') < end) {
                fail();
            }
            return rest_.substr(0, end + 1);
        }
        if (rest_.size() > 1 && (rest_[1] == '=' || rest_.starts_with("<>")) &&
            std::string_view{"=!<>"}.find(rest_[0]) != std::string_view::npos) {
            return rest_.substr(0, 2);
        }
        const auto length =
            std::find_if_not(rest_.begin(), rest_.end(), is_word_letter) - rest_.begin();
        return rest_.substr(0, std::max<std::size_t>(length, 1));
    }

    bool take(std::string_view token) {
        if (token_ != token) {
            return false;
        }
        rest_ = trim(rest_.substr(token.size()));
        token_ = scan();
        return true;
    }

    void expect(std::string_view token) {
        if (!take(token)) {
            fail();
        }
    }

    Value either() {
        Value left = both();
        while (take("or")) {
            const Value right = both();
            left = is_true(left) ? left : right;
        }
        return left;
    }

    Value both() {
        Value left = negation();
        while (take("and")) {
            const Value right = negation();
            left = is_true(left) ? right : left;
        }
        return left;
    }

    Value negation() {
        if (++depth_ > deepest) {
            throw UsageError{fmt::format("it is nested more than {} deep", deepest)};
        }
        Value value = take("not") ? truth_value(!is_true(negation())) : comparison();
        --depth_;
        return value;
    }

    /// `a < b < c` is `a < b and b < c`.
    Value comparison() {
        Value left = operand();
        if (const bool is_negated = take("not"); is_negated || token_ == "in") {
            expect("in");
            return truth_value(is_among(left) != is_negated);
        }
        std::optional<bool> holds;
        static const std::set<std::string_view> operators{"==", "!=", "<>", "<",
                                                          "<=", ">",  ">=", "is"};
        for (std::string_view sign = token_; operators.contains(sign); sign = token_) {
            take(sign);
            sign = sign != "is" ? sign : take("not") ? "!=" : "==";
            const Value right = operand();
            const bool step = left == right ? sign.ends_with('=') && sign != "!="
                                            : sign == "!=" || sign.find(left < right ? '<' : '>') !=
                                                                  std::string_view::npos;
            holds = holds.value_or(true) && step;
            left = right;
        }
        return holds ? truth_value(*holds) : left;
    }

    bool is_among(const Value& wanted) {
        const std::string_view closing = take("[") ? "]" : take("(") ? ")" : "";
        if (closing.empty()) {
            const Value whole = operand();
            const auto* const text = std::get_if<std::string>(&whole);
            const auto* const part = std::get_if<std::string>(&wanted);
            return text != nullptr && part != nullptr && text->find(*part) != std::string::npos;
        }
        bool is_found = false;
        while (!take(closing)) {
            is_found = either() == wanted || is_found;
            if (token_ != closing) {
                expect(",");
            }
        }
        return is_found;
    }

    /// An unset name is simply false, so this slip would pass unseen.
    void refuse_other_case(std::string_view name) const {
        for (const auto& known : attributes_) {
            if (known.first.size() == name.size() && equal_ignoring_case(known.first, name)) {
                throw UsageError{fmt::format("{} is not set, but {} is; letter case matters", name,
                                             known.first)};
            }
        }
    }

    Value operand() {
        if (take("(")) {
            Value value = either();
            expect(")");
            return value;
        }
        const double sign = take("-") ? -1 : 1;
        const std::string_view token = token_;
        static const std::set<std::string_view> keywords{"and", "or", "not", "is", "in"};
        Value value;
        if (const auto number = number_in(token)) {
            value = sign * *number;
        } else if (sign < 0 || token.empty() || keywords.contains(token) ||
                   (std::isalpha(static_cast<unsigned char>(token[0])) == 0 &&
                    std::string_view{"_'\""}.find(token[0]) == std::string_view::npos)) {
            fail();
        } else if (!is_word_letter(token.front())) {
            value = std::string{token.substr(1, token.size() - 2)};
        } else if (token == "True" || token == "False") {
            value = truth_value(token == "True");
        } else if (const auto found = attributes_.find(std::string{token});
                   found != attributes_.end()) {
            value = value_of_attribute(found->second);
        } else if (token != "None") {
            refuse_other_case(token);
        }
        take(token);
        return value;
    }

    std::string_view rest_;
    /// The start of the rest.
    std::string_view token_;
    const Attributes& attributes_;
    int depth_ = 0;
};

}  // namespace

bool evaluate_condition(std::string_view expression, const Attributes& attributes) {
    return Reader{expression, attributes}.whole();
}

bool passes(const Element& element, const Attributes& attributes) {
    return std::ranges::all_of(element.attributes, [&](const auto& entry) {
        const std::string_view key = entry.first;
        if (key != "cond" && key != "os" && key != "arch" && key != "release") {
            return true;
        }
        const std::string written =
            fill_entities(trim(entry.second), [&](const std::string& name, int) {
                return inventory::attribute_or(attributes, name);
            });
        require_no_blank(written);
        try {
            return written.empty() ||
                   (key == "cond"
                        ? evaluate_condition(written, attributes)
                        : is_listed(inventory::attribute_or(attributes, entry.first), written));
        } catch (const UsageError& error) {
            element.refuse(fmt::format("cond={}: {}", quote(written), error.what()));
        }
    });
}

std::string conditions_of(const Element& element) {
    Words parts;
    for (const std::string key : {"arch", "os", "release", "cond"}) {
        if (const std::string value = element.attribute(key); !value.empty()) {
            parts.push_back(key == "cond" ? value : fmt::format("{}={}", key, value));
        }
    }
    return join(parts, "; ");
}

}  // namespace cairn::provision
