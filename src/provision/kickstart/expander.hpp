// SPDX-License-Identifier: GPL-2.0-or-later
// The first pass over a node file: entities, <var>, <include> and <eval> give way to what they
// stand for, and what fails its conditions is passed over.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "provision/kickstart/rolls.hpp"

namespace cairn::provision {

/// What becomes of <eval>, and of the tags that read any file of the head.
enum class Evals { refuse, skip, run };

struct ExpandOptions {
    Attributes attributes;
    Evals evals = Evals::refuse;
    std::chrono::milliseconds eval_timeout = std::chrono::seconds{30};
};

class Expander {
  public:
    using OnText = std::function<void(std::string_view)>;
    using OnElement = std::function<void(const Element&)>;
    /// How an attribute's value is written.
    enum class Quoting { none, here_document, double_quotes };

    Expander(Rolls& rolls, const ExpandOptions& options) : rolls_{rolls}, options_{options} {}

    void visit(const Element& parent, const OnText& on_text, const OnElement& on_element,
               Quoting quoting = Quoting::none);
    /// Of an element that may hold no other.
    std::string text_of(const Element& element, Quoting quoting = Quoting::none);
    std::string attribute(const Element& element, const std::string& key,
                          Quoting quoting = Quoting::none);

    /// Whether the element may do something on the head. If not, that is noted.
    bool may_run(const Element& element);
    /// The text of include/NAME.
    std::optional<std::string> included(const Element& element, const std::string& name);
    /// Counts one more level of inclusion while `body` runs.
    void nested(const Element& element, const std::function<void()>& body);

    void warn(const Location& where, std::string_view text);
    /// Throws a UsageError that names all unknown attributes and refused evals.
    void finish() const;

    Words warnings;
    /// How many evals were left out so far.
    std::size_t skipped = 0;

  private:
    std::string fill(std::string_view text, const Location& where, Quoting quoting);
    std::string variable(const Element& element);
    std::string evaluate(const Element& element);
    void count(const Location& where, std::size_t bytes);

    Rolls& rolls_;
    const ExpandOptions& options_;
    Attributes variables_;
    std::set<std::string> unknown_;
    Words faults_;
    int depth_ = 0;
    std::size_t inclusions_ = 0;
    std::size_t bytes_ = 0;
};

}  // namespace cairn::provision
