// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/kickstart/xml.hpp"

#include <fmt/core.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "common/encoding.hpp"
#include "common/text.hpp"

namespace cairn::provision {
namespace {

// Unicode keeps these two for a program's own use. Between them stands "NAME:LINE".
constexpr std::string_view mark_start = "\xEF\xB7\x90";
constexpr std::string_view mark_end = "\xEF\xB7\x91";

struct Reading {
    Location start;
    std::optional<ConfigError> fault;

    void fail(int line, std::string_view cause) {
        if (!fault) {
            fault.emplace(Location{start.file, start.line + line}, cause);
        }
    }
};

const char* characters(const xmlChar* text) {
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

const xmlChar* xml_text(const std::string& text) {
    return reinterpret_cast<const xmlChar*>(text.c_str());
}

xmlParserCtxt& parser_of(void* context) {
    return *static_cast<xmlParserCtxt*>(context);
}

Reading& reading_of(void* context) {
    return *static_cast<Reading*>(parser_of(context)._private);
}

/// An entity that names a file is never declared. To withhold it later would not do: libxml2 then
/// looks it up by itself, and opens the file.
void declare_entity(void* context, const xmlChar* name, int type, const xmlChar* public_id,
                    const xmlChar* system_id, xmlChar* content) noexcept {
    if (type == XML_INTERNAL_GENERAL_ENTITY || type == XML_INTERNAL_PARAMETER_ENTITY) {
        xmlSAX2EntityDecl(context, name, type, public_id, system_id, content);
    } else {
        reading_of(context).fail(
            xmlSAX2GetLineNumber(context),
            fmt::format("the entity {} names another file; use <include>", characters(name)));
    }
}

xmlEntity* general_entity(void* context, const xmlChar* name) noexcept {
    xmlDoc* const document = parser_of(context).myDoc;
    if (xmlEntity* const declared = xmlGetDocEntity(document, name);
        declared != nullptr || document == nullptr) {
        return declared;
    }
    if (document->intSubset == nullptr) {
        xmlCreateIntSubset(document, xml_text("kickstart"), nullptr, nullptr);
    }
    const std::string place = fmt::format(
        "{}:{}", characters(name), reading_of(context).start.line + xmlSAX2GetLineNumber(context));
    xmlEntity* const known = xmlGetDocEntity(document, xml_text(place));
    return known != nullptr
               ? known
               : xmlAddDocEntity(document, xml_text(place), XML_INTERNAL_GENERAL_ENTITY, nullptr,
                                 nullptr,
                                 xml_text(fmt::format("{}{}{}", mark_start, place, mark_end)));
}

/// The parameter became const in libxml2 2.12.
template <typename Fault>
void note_fault(void* context, Fault* error) noexcept {
    if (error->level == XML_ERR_FATAL) {
        reading_of(context).fail(
            error->line,
            fmt::format("bad XML: {}",
                        split(error->message == nullptr ? "" : error->message, '\n').front()));
    }
}

/// libxml2 refuses nesting past 256 levels, which bounds the recursion.
Element convert(const xmlNode& node, const Location& start) {
    Element element{.name = to_lower(characters(node.name)),
                    .where = {start.file, start.line + static_cast<int>(xmlGetLineNo(&node))}};
    for (const xmlAttr* one = node.properties; one != nullptr; one = one->next) {
        std::string& value = element.attributes[to_lower(characters(one->name))];
        for (const xmlNode* piece = one->children; piece != nullptr; piece = piece->next) {
            value += characters(piece->content);
        }
    }
    for (const xmlNode* child = node.children; child != nullptr; child = child->next) {
        if (child->type == XML_ELEMENT_NODE) {
            element.children.push_back(convert(*child, start));
        } else if (child->type == XML_TEXT_NODE || child->type == XML_CDATA_SECTION_NODE) {
            element.children.push_back({.text = characters(child->content)});
        }
    }
    return element;
}

}  // namespace

std::string Element::attribute(const std::string& key) const {
    const auto found = attributes.find(key);
    return found == attributes.end() ? "" : std::string{trim(found->second)};
}

void Element::refuse(std::string_view cause) const {
    throw ConfigError{where, fmt::format("<{}>: {}", name, cause)};
}

void Element::allow_only(std::string_view known) const {
    for (const auto& entry : attributes) {
        const std::string& key = entry.first;
        const auto is_whole_word = [&](std::size_t at) {
            return (at == 0 || known[at - 1] == ' ') &&
                   (at + key.size() == known.size() || known[at + key.size()] == ' ');
        };
        auto at = known.find(key);
        while (at != std::string_view::npos && !is_whole_word(at)) {
            at = known.find(key, at + 1);
        }
        if (at == std::string_view::npos) {
            const auto words = split_words(known);
            refuse("unknown attribute " + quote(key) +
                   did_you_mean(key, {words.begin(), words.end()}));
        }
    }
}

Element parse_document(std::string_view bytes, const std::string& file) {
    static std::once_flag started;
    std::call_once(started, xmlInitParser);
    // Editors leave empty lines above the declaration, which XML forbids.
    bytes.remove_prefix(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    const std::string_view blank = bytes.substr(0, bytes.find_first_not_of(" \t\r\n"));
    Reading reading{{file, static_cast<int>(std::count(blank.begin(), blank.end(), '\n'))}};
    bytes.remove_prefix(blank.size());
    const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");

    const std::unique_ptr<xmlParserCtxt, decltype(&xmlFreeParserCtxt)> parser{xmlNewParserCtxt(),
                                                                              xmlFreeParserCtxt};
    if (!parser) {
        throw std::bad_alloc{};
    }
    parser->_private = &reading;
    parser->sax->getEntity = general_entity;
    parser->sax->entityDecl = declare_entity;
    parser->sax->externalSubset = nullptr;
    parser->sax->serror = note_fault;
    const std::unique_ptr<xmlDoc, decltype(&xmlFreeDoc)> document{
        xmlCtxtReadMemory(
            parser.get(), bytes.data(), static_cast<int>(bytes.size()), nullptr,
            is_utf16 || is_utf8(bytes) ? nullptr : "ISO-8859-1",
            XML_PARSE_NONET | XML_PARSE_NOENT | XML_PARSE_BIG_LINES | XML_PARSE_IGNORE_ENC),
        xmlFreeDoc};
    const xmlNode* const root = document ? xmlDocGetRootElement(document.get()) : nullptr;
    if (reading.fault || root == nullptr) {
        throw reading.fault.value_or(ConfigError{{file}, "it holds no XML"});
    }
    return convert(*root, reading.start);
}

Element parse_fragment(std::string_view bytes, const std::string& file) {
    bytes.remove_prefix(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    return parse_document(fmt::format("<fragment>{}</fragment>", bytes), file);
}

std::string fill_entities(std::string_view text,
                          const std::function<std::string(const std::string&, int)>& value_of) {
    std::string filled;
    filled.reserve(text.size());
    for (auto start = text.find(mark_start); start != std::string_view::npos;
         start = text.find(mark_start)) {
        const auto end = text.find(mark_end, start);
        if (end == std::string_view::npos) {
            break;
        }
        const std::string_view place = text.substr(start, end - start).substr(mark_start.size());
        const auto colon = place.rfind(':');
        filled += text.substr(0, start);
        filled += value_of(std::string{place.substr(0, colon)},
                           parse_integer<int>(place.substr(colon + 1)).value_or(0));
        text.remove_prefix(end + mark_end.size());
    }
    return filled.append(text);
}

}  // namespace cairn::provision
