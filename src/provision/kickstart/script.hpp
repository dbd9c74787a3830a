// SPDX-License-Identifier: GPL-2.0-or-later
// The shell that <file>, <copy> and <ansible> become, and scripts as sections of a kickstart.
#pragma once

#include <string>
#include <string_view>

#include "provision/kickstart/expander.hpp"

namespace cairn::provision {

/// The text of a <pre>, <post> or the like.
std::string script_text(Expander& expander, const Element& element);

/// Shell that writes the playbook of an <ansible> and runs it.
std::string playbook_script(Expander& expander, const Element& element);

/// `<<'EOF'`, the body and its end, under a delimiter that the body does not hold.
std::string here_document(std::string_view body, bool is_expanded = false);

/// From "%KIND" to "%end". No line of the body can end the section or start another.
std::string script_section(std::string_view kind, const std::string& interpreter,
                           const Words& options, std::string_view body);

}  // namespace cairn::provision
