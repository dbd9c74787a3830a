// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/forms.hpp"

#include "common/text.hpp"
#include "provision/kickstart/blanks.hpp"

namespace cairn::provision {
namespace {

constexpr std::array<const char*, 5> varying{"hostname", "hostaddr", "hostmac", "rack", "rank"};

/// Needs no quoting anywhere, is no option, and cannot end a here-document.
bool is_inert(std::string_view value) {
    return !value.empty() && value.front() != '-' && value != "yes" &&
           value.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.:_-") ==
               std::string_view::npos;
}

std::string filled(std::string_view form, const Attributes& attributes) {
    std::string text;
    text.reserve(form.size() + form.size() / 8);
    for (auto at = form.find(blank_mark); at != std::string_view::npos;
         at = form.find(blank_mark)) {
        text.append(form.substr(0, at))
            .append(attributes.at(varying.at(form.at(at + blank_mark.size()) - '0')));
        form.remove_prefix(at + blank_mark.size() + 1);
    }
    return text.append(form);
}

}  // namespace

std::optional<std::string> KickstartForms::make_form(KickstartRequest request,
                                                     const Attributes& blanked) {
    request.expand = {blanked, Evals::refuse};
    try {
        std::string form = make_kickstart(rolls_, request).text;
        // A name could complete a keyword such as %end.
        for (const std::string_view line : split(form, '\n')) {
            require_no_blank(trim(line).starts_with('%') ? line : "");
        }
        return form;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::string KickstartForms::text_for(const KickstartRequest& request) {
    Attributes blanked = request.expand.attributes;
    for (char digit = '0'; const char* const name : varying) {
        if (const auto found = blanked.find(name);
            found != blanked.end() && is_inert(found->second)) {
            found->second = std::string{blank_mark} + digit;
        }
        ++digit;
    }
    std::unique_lock lock{mutex_};
    auto form = forms_.find(blanked);
    if (form == forms_.end()) {
        form = forms_.emplace(blanked, make_form(request, blanked)).first;
    }
    lock.unlock();
    return form->second ? filled(*form->second, request.expand.attributes)
                        : make_kickstart(rolls_, request).text;
}

}  // namespace cairn::provision
