// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/lua/natives.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/encoding.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "modules/lua/data.hpp"
#include "modules/report/layout.hpp"
#include "modules/state/table_format.hpp"

namespace cairn::modules {
namespace {

constexpr std::string_view library =
#include "modules/lua/library.lua.inc"
    ;
constexpr std::string_view site =
#include "modules/lua/site.lua.inc"
    ;

using Arguments = const Values&;

Value number(auto value) {
    Value result{std::to_string(value)};
    result.kind = Value::Kind::number;
    return result;
}

Value text_or_nil(const Setting& text) {
    return text ? Value{*text} : Value{};
}

Request request_in(Arguments arguments) {
    if (!arguments[0].is_text() && !is_request(arguments[0])) {
        throw Error{"a module's name must be a string, not " + arguments[0].source()};
    }
    return to_request(arguments[0]);
}

Value describe(const Modulefile& module) {
    return Value::table()
        .with("sn", module.name)
        .with("version", Value::text_or_false(module.version))
        .with("fullName", module.full_name())
        .with("userName", module.user_name)
        .with("fn", module.file);
}

Value describe(const Loaded& entry) {
    Value properties = Value::table();
    for (const auto& [name, tags] : entry.properties) {
        properties.with(name, Value::list({tags.begin(), tags.end()}));
    }
    return describe(entry.module)
        .with("name", entry.module.full_name())
        .with("displayName", entry.module.full_name())
        .with("status", entry.active()                            ? "active"
                        : entry.status == Loaded::Status::pending ? "pending"
                                                                  : "inactive")
        .with("stackDepth", entry.depth)
        .with("wV", entry.weight)
        .with("tags", std::move(properties))
        .with("ref_count", entry.users ? Value{*entry.users} : Value{})
        .with("origUserName", Value::text_or_false(entry.alias))
        .with("moduleKindT", Value::table().with("kind", name_of(entry.standing.hiding)));
}

Value list_modules(Session& session, Arguments arguments) {
    session.note_unknown_input();
    Value list = Value::table();
    for (const Loaded* entry :
         arguments[0].text == "inactive" ? session.table.inactive() : session.table.active()) {
        list.add(describe(*entry).with("loadOrder", static_cast<int>(list.items.size()) + 1));
    }
    return list;
}

Value join_path(Session& session, Arguments arguments) {
    std::string path;
    for (const Value& part : arguments) {
        if (part.truth() && !part.is_text()) {
            throw Error{"pathJoin: each argument must be a string, not " + part.source()};
        }
        if (const std::string_view text = trim(part.is_text() ? part.text : std::string_view{});
            !text.empty()) {
            (path += path.empty() ? "" : "/") += text;
        }
    }
    path.erase(
        std::unique(path.begin(), path.end(), [](char a, char b) { return a == '/' && b == '/'; }),
        path.end());
    return tidy_path(path,
                     path.starts_with('~') ? session.read_variable("HOME").value_or("~") : "");
}

Value stat_file(Session& session, Arguments arguments) {
    session.note_unknown_input();
    struct stat status {};
    if (!arguments[0].is_text() ||
        (arguments[1].truth() ? ::stat : ::lstat)(arguments[0].text.c_str(), &status) != 0) {
        return {};
    }
    return Value::table()
        .with("mode", number(status.st_mode))
        .with("size", number(status.st_size))
        .with("uid", number(status.st_uid))
        .with("gid", number(status.st_gid))
        .with("ino", number(status.st_ino))
        .with("dev", number(status.st_dev))
        .with("nlink", number(status.st_nlink))
        .with("mtime", number(status.st_mtime))
        .with("atime", number(status.st_atime))
        .with("ctime", number(status.st_ctime));
}

Value system_facts(Session& session, Arguments) {
    session.note_unknown_input();
    utsname names{};
    ::uname(&names);
    return Value::table()
        .with("s", names.sysname)
        .with("n", names.nodename)
        .with("r", names.release)
        .with("v", names.version)
        .with("m", names.machine)
        .with("pid", ::getpid())
        .with("ppid", ::getppid())
        .with("uid", number(::getuid()))
        .with("euid", number(::geteuid()))
        .with("gid", number(::getgid()))
        .with("egid", number(::getegid()))
        .with("width", session.width)
        .with("testing", session.testing)
        .with("time", number(std::chrono::duration<double>{
                          std::chrono::system_clock::now().time_since_epoch()}
                                 .count()));
}

/// A user, or with a second argument a group, by name or number; else the caller's own.
Value describe_person(Session& session, Arguments arguments) {
    session.note_unknown_input();
    const Value& key = arguments[0];
    if (arguments[1].truth()) {
        const group* const found = key.is_text()
                                       ? ::getgrnam(key.text.c_str())
                                       : ::getgrgid(key.is_nil() ? ::getegid() : key.number_or(-1));
        Value result =
            found == nullptr
                ? Value{}
                : Value::table().with("name", found->gr_name).with("gid", number(found->gr_gid));
        for (char* const* member = found == nullptr ? nullptr : found->gr_mem;
             member != nullptr && *member != nullptr; ++member) {
            result.add(*member);
        }
        return result;
    }
    const passwd* const found = key.is_text()
                                    ? ::getpwnam(key.text.c_str())
                                    : ::getpwuid(key.is_nil() ? ::geteuid() : key.number_or(-1));
    return found == nullptr ? Value{}
                            : Value::table()
                                  .with("name", found->pw_name)
                                  .with("uid", number(found->pw_uid))
                                  .with("gid", number(found->pw_gid))
                                  .with("dir", found->pw_dir)
                                  .with("shell", found->pw_shell)
                                  .with("gecos", found->pw_gecos);
}

Json to_json(const Value& value) {
    if (!value.is_table()) {
        const auto whole = parse_integer<std::int64_t>(value.text);
        return value.is_nil()                       ? Json{}
               : value.is_text()                    ? Json{value.text}
               : value.kind == Value::Kind::boolean ? Json{value.truth()}
               : whole                              ? Json{*whole}
                       : Json{std::strtod(value.text.c_str(), nullptr)};
    }
    Json json = value.fields.empty() ? Json::array() : Json::object();
    for (std::size_t place = 0; place < value.items.size(); ++place) {
        value.fields.empty()
            ? json.append(to_json(value.items[place]))
            : json.set(std::to_string(place + 1).c_str(), to_json(value.items[place]));
    }
    for (const auto& [key, member] : value.fields) {
        json.set(key.c_str(), to_json(member));
    }
    return json;
}

/// Calls that take a path, by the name in the first argument.
Value use_path(Session& session, Arguments arguments) {
    session.note_unknown_input();
    const std::string& action = arguments[0].text;
    const char* const path = arguments[1].text.c_str();
    if (action == "list") {
        return Value::list(names_in_folder(path));
    }
    if (action == "realpath") {
        return Value::text_or_false(real_path(path));
    }
    if (action == "readlink") {
        std::array<char, 4096> target{};
        return ::readlink(path, target.data(), target.size() - 1) > 0 ? Value{target.data()}
                                                                      : Value{false};
    }
    return 0 == (action == "access"  ? ::access(path, arguments[2].number_or(0))
                 : action == "mkdir" ? ::mkdir(path, 0777)
                 : action == "rmdir" ? ::rmdir(path)
                                     : ::chdir(path));
}

Value write_system_log(Session&, Arguments arguments) {
    const Value& log = arguments[2];
    ::openlog(log["name"].text.c_str(), log["options"].number_or(0),
              log["facility"].number_or(LOG_USER));
    ::syslog(arguments[0].number_or(LOG_INFO), "%s", arguments[1].text.c_str());
    ::closelog();
    return true;
}

/// A function without a result.
template <auto action>
Value doing(Session& session, Arguments arguments) {
    action(session, arguments);
    return {};
}

const Native table[] = {
    {"mode", [](Session& s, Arguments) -> Value { return name_of(s.frame().mode); }},
    {"myModuleName",
     [](Session& s, Arguments) { return Value::text_or_false(s.frame().module.name); }},
    {"myModuleFullName",
     [](Session& s, Arguments) { return Value::text_or_false(s.frame().module.full_name()); }},
    {"myModuleUsrName",
     [](Session& s, Arguments) { return Value::text_or_false(s.frame().module.user_name); }},
    {"myFileName",
     [](Session& s, Arguments) { return Value::text_or_false(s.frame().module.file); }},
    {"myModuleVersion",
     [](Session& s, Arguments) {
         const std::string& version = s.frame().module.version;
         return s.frame().mode == Mode::spider ? Value{version} : Value::text_or_false(version);
     }},
    {"myShellName",
     [](Session& s, Arguments) -> Value {
         return s.frame().inputs != nullptr ? "bash" : s.shell.name();
     }},
    {"myShellType",
     [](Session& s, Arguments) -> Value {
         return s.frame().inputs != nullptr ? "sh" : s.shell.type();
     }},
    {"LmodVersion", [](Session&, Arguments) -> Value { return lmod_version; }},
    {"isloaded", [](Session& s, Arguments a) -> Value { return s.is_loaded(request_in(a)); }},
    {"isAvail", [](Session& s, Arguments a) -> Value { return s.is_available(request_in(a)); }},
    {"isPending",
     [](Session& s, Arguments a) -> Value {
         return s.is_loaded(request_in(a)) && !s.table.match(request_in(a).name)->active();
     }},
    {"loaded_modules", list_modules},
    {"convertToCanonical",
     [](Session&, Arguments a) -> Value { return version_order(a[0].words()); }},
    {"pathJoin", join_path},
    {"path_regularize",
     [](Session& s, Arguments a) {
         return a[0].is_text() ? tidy_path(a[0].text, s.home()) : Value{};
     }},
    {"colorize",
     [](Session& s, Arguments a) -> Value {
         return painted(a[1].text, a[0].text, s.colour && s.frame().inputs == nullptr);
     }},
    {"getenv",
     [](Session& s, Arguments a) {
         return a[0].is_text() ? text_or_nil(s.read_variable(a[0].text))
                               : throw Error{"os.getenv: the name must be a string"};
     }},
    {"variables", [](Session& s, Arguments) { return Value::list(s.environment.names()); }},
    {"pretend", doing<[](Session& s, Arguments a) {
         s.note_unknown_input();
         s.environment.pretend(a[0].text, a[1].truth() ? Setting{a[1].text} : Setting{});
     }>},
    {"unknown_input", doing<[](Session& s, Arguments) { s.note_unknown_input(); }>},
    {"prepare_for_program", doing<[](Session& s, Arguments) { s.prepare_for_program(); }>},
    {"setting",
     [](Session& s, Arguments a) { return Value::text_or_false(s.settings.text(a[0].text)); }},
    {"assign", doing<[](Session& s, Arguments a) {
         s.settings.assign(a[0].text, a[1].is_table() ? a[1].source()
                                      : a[1].truth()  ? a[1].text
                                                      : "");
     }>},
    {"hook_added", doing<[](Session& s, Arguments a) { s.hooks.insert(a[0].text); }>},
    {"site_name", [](Session& s, Arguments) -> Value { return s.site_name(); }},
    {"frames",
     [](Session& s, Arguments) {
         Value list = Value::table();
         for (const Frame* frame : s.frames()) {
             list.add(describe(frame->module));
         }
         return list;
     }},
    {"entry",
     [](Session& s, Arguments a) {
         const Loaded* entry = s.table.match(a[0].text);
         return entry == nullptr ? Value{} : describe(*entry);
     }},
    {"resolve",
     [](Session& s, Arguments a) {
         const auto found = s.catalog.find(request_in(a));
         return found ? describe(found->module).with("wV", found->weight) : Value{};
     }},
    {"family_member",
     [](Session& s, Arguments a) {
         return s.table.families.contains(a[0].text) ? Value{s.table.families[a[0].text]} : Value{};
     }},
    {"options", [](Session& s, Arguments) { return s.options; }},
    {"table",
     [](Session& s, Arguments) {
         s.note_unknown_input();
         return Value{table_source(s.table, false)};
     }},
    {"properties", [](Session& s, Arguments) { return s.property_kinds(); }},
    {"base64",
     [](Session&, Arguments a) {
         return a[1].truth() ? text_or_nil(from_base64(a[0].text)) : Value{to_base64(a[0].text)};
     }},
    {"json", [](Session&, Arguments a) -> Value { return to_json(a[0]).text(); }},
    {"person", describe_person},
    {"hostid",
     [](Session& s, Arguments) {
         s.note_unknown_input();
         return number(::gethostid());
     }},
    {"module_path", [](Session& s, Arguments) { return Value::list(s.table.path); }},
    {"account",
     [](Session& s, Arguments) {
         s.note_unknown_input();
         return Value::table()
             .with("name", s.account().name)
             .with("groups", Value::list(s.account().groups));
     }},
    {"source", [](Session&, Arguments a) -> Value { return a[0].source(a[1].truth()); }},
    {"stat", stat_file},
    {"system", system_facts},
    {"path", use_path},
    {"syslog", write_system_log},
    {"script", [](Session&, Arguments a) -> Value { return a[0].text == "site" ? site : library; }},
};

}  // namespace

std::span<const Native> natives() {
    return table;
}

}  // namespace cairn::modules
