// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules/tcl/interpreter.hpp"

#define USE_TCL_STUBS
#include <tcl.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "common/shared_library.hpp"
#include "modules/files.hpp"
#include "modules/tcl/commands.hpp"

// These two are called before there is a table of stubs.
#undef Tcl_CreateInterp
#undef Tcl_FindExecutable

namespace cairn::modules {
namespace {

/// Takes note of a new interpreter's state. `wipe` goes back to it, or returns 0 if it cannot.
constexpr const char* set_up = R"(
namespace eval ::cairn {
    proc traits {} { list [namespace children ::] [package names] [chan names] [catch { set ::auto_path } path] $path }
    proc wipe {} {
        variable variables; variable procedures; variable traits
        foreach name [info globals] { if {![dict exists $variables $name]} { unset -nocomplain ::$name } }
        foreach name [namespace inscope :: {info procs}] { if {![dict exists $procedures $name]} { rename ::$name {} } }
        expr {[traits] eq $traits}
    }
    variable name
    variable variables {}
    variable procedures {}
    variable traits [traits]
    foreach name [info globals] { dict set variables $name 1 }
    foreach name [namespace inscope :: {info procs}] { dict set procedures $name 1 }
    foreach name [info commands ::*] { trace add command $name {rename delete} ::cairn::spoil }
    foreach name {exec open} { trace add execution ::$name enter ::cairn::program }
    foreach name {file glob source clock cd pwd pid load socket package tcl::info::hostname} {
        catch { trace add execution ::$name enter ::cairn::outside }
    }
    foreach name {append lappend incr unset upvar} { trace add execution ::$name enter ::cairn::touch }
    trace add variable ::tcl_platform {read array} ::cairn::outside
})";

/// Ctrl-Z, as for Tcl's `source`.
constexpr char end_of_script = '\x1a';

constexpr int environment_events =
    TCL_GLOBAL_ONLY | TCL_TRACE_READS | TCL_TRACE_WRITES | TCL_TRACE_UNSETS | TCL_TRACE_ARRAY;

// Each byte is one character for Tcl, as under Lmod, so that any value passes through unchanged.
Tcl_Obj* to_tcl(std::string_view bytes) {
    std::string text;
    text.reserve(bytes.size());
    for (const unsigned char byte : bytes) {
        if (byte >= 0x80) {
            text += static_cast<char>(0xc0 | byte >> 6);
        }
        text += static_cast<char>(byte >= 0x80 ? 0x80 | (byte & 0x3f) : byte);
    }
    return Tcl_NewStringObj(text.data(), static_cast<int>(text.size()));
}

std::string from_tcl(Tcl_Obj* object) {
    std::string bytes;
    for (const char* at = object == nullptr ? "" : Tcl_GetString(object); *at != '\0'; ++at) {
        const auto byte = static_cast<unsigned char>(*at);
        const bool is_one_byte = (byte & 0xfc) == 0xc0 && at[1] != '\0';
        bytes += is_one_byte ? static_cast<char>(byte << 6 | (*++at & 0x3f)) : *at;
    }
    return bytes;
}

Tcl_Interp* create_interpreter() {
    static const auto create = [] {
        const SharedLibrary library{"libtcl" TCL_VERSION ".so"};
        library.function<void(const char*)>("Tcl_FindExecutable")(nullptr);
        return library.function<Tcl_Interp*()>("Tcl_CreateInterp");
    }();
    Tcl_Interp* const interpreter = create();
    if (Tcl_InitStubs(interpreter, TCL_VERSION, 0) == nullptr) {
        throw Error{"the library of Tcl is not of version " TCL_VERSION};
    }
    Tcl_SetSystemEncoding(nullptr, "iso8859-1");
    return interpreter;
}

}  // namespace

class Tcl::Interpreter {
  public:
    explicit Interpreter(Session& session);

    void run(const std::string& text, const std::string& file,
             const std::function<void(const Values&)>* apply_rule);
    /// Whether it is as good as new.
    bool wipe();

  private:
    using Handler = std::function<int(int, Tcl_Obj* const*)>;
    struct Binding {
        Interpreter* owner;
        Handler handler;
    };

    void bind(const char* name, Handler handler);
    int output(int count, Tcl_Obj* const* words);
    void follow_environment(const char* name, int event);
    void limit_time();
    void gather_help();
    Tcl_Interp* tcl() { return tcl_.get(); }

    Session& session_;
    std::deque<Binding> bindings_;
    Tcl_CmdInfo real_puts_{};
    const std::function<void(const Values&)>* apply_rule_ = nullptr;
    std::optional<std::string> help_;
    /// A failure that no `catch` can undo.
    std::exception_ptr pending_;
    bool spoiled_ = false;
    bool mirroring_ = false;
    std::unique_ptr<Tcl_Interp, void (*)(Tcl_Interp*)> tcl_{
        create_interpreter(), [](Tcl_Interp* each) { Tcl_DeleteInterp(each); }};
};

Tcl::Interpreter::Interpreter(Session& session) : session_{session} {
    // Without its scripts Tcl lacks only a few commands, such as `clock format`.
    Tcl_UnsetVar(tcl(), "env", TCL_GLOBAL_ONLY);
    // Left to itself, it would search for them below the working folder too. The library is the
    // host's, and an OS environment shows the host's root at /local.
    Tcl_Eval(tcl(), R"(set tcl_library [::tcl::pkgconfig get scriptdir,runtime]
        if {[file isdirectory /.chos] && [file isdirectory /local$tcl_library]} {
            set tcl_library /local$tcl_library
        })");
    Tcl_Init(tcl());
    Tcl_Eval(tcl(), R"(if {[string match /local/* $tcl_library]} {
            apply {{} {foreach path [::tcl::tm::path list] {catch {::tcl::tm::path add /local$path}}}}
        })");
    Tcl_UnsetVar(tcl(), "env", TCL_GLOBAL_ONLY);
    Tcl_Eval(tcl(), "array set ::env {}");
    Tcl_TraceVar2(
        tcl(), "env", nullptr, environment_events,
        [](void* self, Tcl_Interp*, const char*, const char* name, int event) -> char* {
            static_cast<Interpreter*>(self)->follow_environment(name, event);
            return nullptr;
        },
        this);
    Tcl_LimitAddHandler(
        tcl(), TCL_LIMIT_TIME,
        [](void* self, Tcl_Interp*) {
            auto& interpreter = *static_cast<Interpreter*>(self);
            try {
                interpreter.session_.check_time();
                interpreter.limit_time();
            } catch (const Failure&) {
                interpreter.pending_ = std::current_exception();
                interpreter.spoiled_ = true;
            }
        },
        this, nullptr);
    Tcl_GetCommandInfo(tcl(), "puts", &real_puts_);
    bind("puts", [this](int count, Tcl_Obj* const* words) { return output(count, words); });
    for (const TclCommand& command : tcl_commands()) {
        bind(command.name, [this, &command](int count, Tcl_Obj* const* words) {
            TclCall call{session_, apply_rule_, command.name};
            std::transform(words + 1, words + count, std::back_inserter(call.words), from_tcl);
            Tcl_SetObjResult(tcl(), to_tcl(command.function(call)));
            return TCL_OK;
        });
    }
    const auto notice = [this](const char* name, const std::function<void()>& action) {
        bind(name, [action](int, Tcl_Obj* const*) { return action(), TCL_OK; });
    };
    // These commands get at an element of `env` without reading it, so it has to be there.
    bind("::cairn::touch", [this](int count, Tcl_Obj* const* words) {
        if (count > 1 && std::strstr(Tcl_GetString(words[1]), "env(") != nullptr) {
            follow_environment(nullptr, TCL_TRACE_ARRAY);
        }
        return TCL_OK;
    });
    notice("::cairn::spoil", [this] { spoiled_ = true; });
    notice("::cairn::program", [this] { session_.prepare_for_program(); });
    notice("::cairn::outside", [this] { session_.note_unknown_input(); });
    Inputs* const inputs = std::exchange(session_.frame().inputs, nullptr);
    const int status = Tcl_Eval(tcl(), set_up);
    session_.frame().inputs = inputs;
    if (status != TCL_OK) {
        throw Error{"cannot start Tcl: " + from_tcl(Tcl_GetObjResult(tcl()))};
    }
}

void Tcl::Interpreter::bind(const char* name, Handler handler) {
    const auto enter = [](void* data, Tcl_Interp*, int count, Tcl_Obj* const* words) {
        const auto& [owner, body] = *static_cast<Binding*>(data);
        try {
            return owner->pending_ ? TCL_ERROR : body(count, words);
        } catch (const std::exception& error) {
            // A plain Error is a refusal that has changed nothing. Files catch those to learn what
            // there is.
            if (typeid(error) == typeid(Error)) {
                Tcl_SetObjResult(owner->tcl(), to_tcl(error.what()));
            } else {
                owner->pending_ = std::current_exception();
            }
            return TCL_ERROR;
        }
    };
    Tcl_CreateObjCommand(tcl(), name, enter,
                         &bindings_.emplace_back(Binding{this, std::move(handler)}), nullptr);
}

int Tcl::Interpreter::output(int count, Tcl_Obj* const* words) {
    std::vector<std::string> texts;
    std::transform(words + 1, words + count, std::back_inserter(texts), from_tcl);
    const auto option =
        texts.empty() ? texts.end() : std::find(texts.begin(), texts.end() - 1, "-nonewline");
    const bool ends_line = texts.empty() || option == texts.end() - 1;
    if (!ends_line) {
        texts.erase(option);
    }
    const std::string channel = texts.size() == 1 ? "stdout" : texts.size() == 2 ? texts[0] : "";
    if (channel != "stdout" && channel != "stderr" && channel != "prestdout") {
        return real_puts_.objProc(real_puts_.objClientData, tcl(), count, words);
    }
    if (help_) {
        *help_ += texts.back() + (ends_line ? "\n" : "");
    } else {
        tcl_output(session_, channel, texts.back(), ends_line);
    }
    return TCL_OK;
}

/// Makes the array `env` a view of the session's environment.
void Tcl::Interpreter::follow_environment(const char* name, int event) {
    if (mirroring_ || (event & TCL_INTERP_DESTROYED) != 0) {
        return;
    }
    const auto mirror = [&](const std::string& variable) {
        if (const Setting& value = session_.read_variable(variable)) {
            Tcl_SetVar2Ex(tcl(), "env", variable.c_str(), to_tcl(*value), TCL_GLOBAL_ONLY);
        } else {
            Tcl_UnsetVar2(tcl(), "env", variable.c_str(), TCL_GLOBAL_ONLY);
        }
    };
    mirroring_ = true;
    if ((event & TCL_TRACE_ARRAY) != 0) {
        session_.note_unknown_input();
        // The array now holds copies that a later file must not see.
        spoiled_ = true;
        for (const std::string& variable : session_.environment.names()) {
            mirror(variable);
        }
    } else if (name == nullptr) {
        spoiled_ = true;
    } else if ((event & TCL_TRACE_READS) != 0) {
        mirror(name);
    } else {
        session_.note_unknown_input();
        Tcl_Obj* const value = (event & TCL_TRACE_WRITES) != 0
                                   ? Tcl_GetVar2Ex(tcl(), "env", name, TCL_GLOBAL_ONLY)
                                   : nullptr;
        session_.environment.pretend(name, value == nullptr ? Setting{} : from_tcl(value));
    }
    mirroring_ = false;
}

void Tcl::Interpreter::limit_time() {
    Tcl_Time next{};
    Tcl_GetTime(&next);
    next.sec += 1;
    Tcl_LimitSetTime(tcl(), &next);
    Tcl_LimitTypeSet(tcl(), TCL_LIMIT_TIME);
}

void Tcl::Interpreter::gather_help() {
    Tcl_CmdInfo procedure{};
    if (Tcl_GetCommandInfo(tcl(), "ModulesHelp", &procedure) != 0) {
        help_.emplace();
        // Help that ends in an error is still help.
        Tcl_Eval(tcl(), "ModulesHelp");
        pending_ = nullptr;
        session_.perform(Verb::help, {*std::exchange(help_, std::nullopt)});
    }
}

void Tcl::Interpreter::run(const std::string& text, const std::string& file,
                           const std::function<void(const Values&)>* apply_rule) {
    apply_rule_ = apply_rule;
    for (const auto& [name, value] :
         std::initializer_list<std::pair<const char*, std::string_view>>{
             {"ModulesCurrentModulefile", file},
             {"ModuleTool", "Lmod"},
             {"ModuleToolVersion", lmod_version}}) {
        Tcl_SetVar2Ex(tcl(), name, nullptr, to_tcl(value), TCL_GLOBAL_ONLY);
    }
    limit_time();
    const std::array script{Tcl_NewStringObj("::tcl::info::script", -1), to_tcl(file)};
    Tcl_EvalObjEx(tcl(), Tcl_NewListObj(script.size(), script.data()), TCL_EVAL_GLOBAL);
    Tcl_AllowExceptions(tcl());
    const int status =
        Tcl_EvalObjEx(tcl(), to_tcl(std::string_view{text}.substr(0, text.find(end_of_script))),
                      TCL_EVAL_GLOBAL | TCL_EVAL_DIRECT);
    const std::string message = from_tcl(Tcl_GetObjResult(tcl()));
    const Location where{file, Tcl_GetErrorLine(tcl())};
    if (pending_) {
        rethrow_at(std::exchange(pending_, nullptr), where);
    }
    const auto left_by = [&](int code, const std::string& command) {
        return status == code ||
               (status == TCL_ERROR && message == "invoked \"" + command + "\" outside of a loop");
    };
    if (left_by(TCL_BREAK, "break")) {
        session_.perform(Verb::stop, {});
    } else if (status == TCL_ERROR && !left_by(TCL_CONTINUE, "continue")) {
        rethrow_at(std::make_exception_ptr(Error{message}), where);
    }
    const Mode mode = session_.frame().mode;
    if (apply_rule == nullptr && mode >= Mode::show && mode != Mode::whatis) {
        gather_help();
    }
    for (const char* name : {"ModuleVersion", "ModulesVersion"}) {
        if (Tcl_Obj* version = apply_rule == nullptr
                                   ? nullptr
                                   : Tcl_GetVar2Ex(tcl(), name, nullptr, TCL_GLOBAL_ONLY)) {
            (*apply_rule)({"ModulesVersion", from_tcl(version)});
        }
    }
}

bool Tcl::Interpreter::wipe() {
    Inputs* const inputs = std::exchange(session_.frame().inputs, nullptr);
    const bool clean = !spoiled_ && Tcl_Eval(tcl(), "::cairn::wipe") == TCL_OK &&
                       from_tcl(Tcl_GetObjResult(tcl())) == "1";
    session_.frame().inputs = inputs;
    return clean && !spoiled_;
}

Tcl::Tcl(Session& session) : session_{session} {}

Tcl::~Tcl() = default;

void Tcl::with_interpreter(const std::function<void(Interpreter&)>& body) {
    std::unique_ptr<Interpreter> interpreter;
    for (; !interpreter && !idle_.empty(); idle_.pop_back()) {
        interpreter = idle_.back()->wipe() ? std::move(idle_.back()) : nullptr;
    }
    if (!interpreter) {
        interpreter = std::make_unique<Interpreter>(session_);
    }
    try {
        body(*interpreter);
    } catch (...) {
        idle_.push_back(std::move(interpreter));
        throw;
    }
    idle_.push_back(std::move(interpreter));
}

void Tcl::run(const std::string& text, const std::string& file) {
    with_interpreter([&](Interpreter& interpreter) { interpreter.run(text, file, nullptr); });
}

void Tcl::run_rules(const std::string& text, const std::string& file,
                    const std::function<void(const Values&)>& apply) {
    with_interpreter([&](Interpreter& interpreter) { interpreter.run(text, file, &apply); });
}

}  // namespace cairn::modules
