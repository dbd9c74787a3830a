-- SPDX-License-Identifier: GPL-2.0-or-later
-- What the macros of macros.cairn do. It runs in rpm's own Lua, while a spec is read.
-- rpm may read a spec twice, so all that one macro tells another is kept in macros.

local cairn = {}
local macros = {}

local function fail(format, ...) error({ message = format:format(...) }) end

local function get(name)
    local value = rpm.expand("%{?" .. name .. "}"):match("^%s*(.-)%s*$")
    return value ~= "" and value or nil
end

local function set(name, value)
    if value then rpm.define(name .. " " .. value) end
end

local function words(text)
    local list = {}
    for word in (text or ""):gmatch("[^%s,]+") do list[#list + 1] = word end
    return list
end

local function shell_quote(text) return "'" .. text:gsub("'", "'\\''") .. "'" end

-- rpm reads what Lua prints as lines of the spec, and expands no macro in them.
local function emit(lines) print(table.concat(lines, "\n")) end

local site_table
local function site()
    if not site_table then
        local program = shell_quote(get("cairn_libexecdir") .. "/cairn-rpm")
        local pipe = assert(io.popen("timeout 60 " .. program .. " table --lua 2>&1"))
        local text = pipe:read("*a")
        pipe:close()
        local chunk = text:find("^return {") and load(text, "table", "t", {})
        if not chunk then
            fail("%s", text:match("^cairn rpm: (.-)%s*$") or "cannot read the table: " .. text)
        end
        site_table = chunk()
    end
    return site_table
end

-- The choice of a compiler and an MPI

local kinds = {
    compiler = { noun = "compiler", prefix = "comp_", limit = "cairn_compilers" },
    mpi = { noun = "MPI", prefix = "mpi_", limit = "cairn_mpis" },
}

local function module_of(row) return row.family .. "/" .. row.version end

local function find_row(kind, flag)
    for _, row in ipairs(site()[kind]) do
        if row.flag == flag then return row end
    end
end

local function flag_list(rows, before, between)
    local flags = {}
    for i, row in ipairs(rows) do flags[i] = before .. row.flag end
    return table.concat(flags, between)
end

-- The row that an include has chosen, or nil.
local function chosen(kind) return find_row(kind, get(kinds[kind].prefix .. "flag")) end

local function flagged_rows(kind)
    local rows = {}
    for _, row in ipairs(site()[kind]) do
        local value = get("is_" .. row.flag) or "0"
        if value == "1" then
            rows[#rows + 1] = row
        elseif value ~= "0" then
            fail("is_%s is %q; it must be 1 or 0", row.flag, value)
        end
    end
    return rows
end

-- Why the spec cannot be built with a row, or nil.
local function objection(kind, row)
    local limit = kinds[kind].limit
    local listed = not get(limit)
    for _, flag in ipairs(words(get(limit))) do
        if not find_row(kind, flag) then
            fail("%s names %s, which is no %s in %s", limit, flag, kinds[kind].noun, site().file)
        end
        listed = listed or flag == row.flag
    end
    if not listed then
        return ("this spec is not for %s: its %s are %s"):format(row.flag, limit, get(limit))
    elseif kind == "mpi" and not row.compilers[get("comp_flag")] then
        return ("%s has no %s for %s"):format(site().file, row.flag, get("comp_flag"))
    end
end

local function choose(kind)
    local noun, rows = kinds[kind].noun, flagged_rows(kind)
    if #rows > 1 then
        fail("%s are set together; choose one %s", flag_list(rows, "is_", " and "), noun)
    elseif #rows == 1 then
        local reason = objection(kind, rows[1])
        if reason then fail("%s", reason) end
        return rows[1]
    end
    for _, row in ipairs(site()[kind]) do
        if not objection(kind, row) then rows[#rows + 1] = row end
    end
    if get("cairn_ask") then -- `cairn rpm matrix` reads this line.
        io.stdout:write("\ncairn-choices ", kind, " ", flag_list(rows, "", " "), "\n")
        io.stdout:flush()
    end
    if #rows == 0 then fail("%s has no %s that this spec can use", site().file, noun) end
    fail("no %s is chosen: add -D 'is_%s 1' (%s offers %s)", noun, rows[1].flag, site().file,
        flag_list(rows, "is_", ", "))
end

local function define_site()
    set("APPS", site().root)
    set("MODULES", "modulefiles")
    set("cairn_site", site().site)
    -- Both would lie outside the prefix, where two builds with like files collide.
    set("debug_package", "%{nil}")
    set("_build_id_links", "none")
end

local function define_toolchain(kind)
    define_site()
    local row = choose(kind)
    for name, value in pairs({
        flag = row.flag, fam = row.family, fam_ver = row.tag, fam_name = row.title,
        version = row.version, module = module_of(row),
        cc = row.cc, cxx = row.cxx, fc = row.fc, exec = row.mpiexec,
    }) do
        set(kinds[kind].prefix .. name, value)
    end
    -- is_gcc for any gcc, unless that is the flag of one row.
    local family = row.family:lower():gsub("%W", "_")
    if not find_row("compiler", family) and not find_row("mpi", family) then
        set("is_" .. family, "1")
    end
end

function macros.compiler_defines() define_toolchain("compiler") end

function macros.mpi_defines()
    define_toolchain("compiler")
    define_toolchain("mpi")
end

-- The package's place

-- The compiler and the MPI that the package lies below, and the row, if any, that it installs.
local function place()
    local compiler, mpi = chosen("compiler"), chosen("mpi")
    local own = mpi or compiler
    if not own or own.family ~= get("name") then return compiler, mpi end
    if own.version ~= get("version") then
        fail("the spec has %s %s, but is_%s stands for %s in %s", own.family, get("version"),
            own.flag, module_of(own), site().file)
    end
    return mpi and compiler, nil, own
end

-- The folders from the root down to a level: {}, {"gcc12_2"} or {"gcc12_2", "mpich4_0"}.
local function tags_of(compiler, mpi) return { compiler and compiler.tag, mpi and mpi.tag } end

local function joined(separator, ...)
    local all = {}
    for _, list in ipairs({ ... }) do
        for _, piece in ipairs(list) do all[#all + 1] = piece end
    end
    return table.concat(all, separator)
end

local function folder(tags, ...) return joined("/", { site().root }, tags, { ... }) end

local function capability(tags, module)
    return "cairn-module(" .. joined("/", tags, { module }) .. ")"
end

local function package_of(row, compiler)
    return row.package and (row.package:gsub("{compiler}", compiler and compiler.tag or ""))
end

local function dependencies()
    local modules = words(get("cairn_depends"))
    for _, module in ipairs(modules) do
        if not module:find("^%w[%w._+-]*/%w[%w._+~^-]*$") then
            fail("cairn_depends: %q is not NAME/VERSION", module)
        end
    end
    return modules
end

local function requirements()
    local compiler, mpi = place()
    local lines = {}
    for _, row in ipairs({ compiler, mpi }) do
        local package = package_of(row, compiler)
        lines[#lines + 1] = package and "Requires: " .. package
    end
    for _, module in ipairs(dependencies()) do
        -- It may lie at this level or any above.
        local tags, choices = tags_of(compiler, mpi), {}
        repeat
            choices[#choices + 1] = capability(tags, module)
        until not table.remove(tags)
        local any = table.concat(choices, " or ")
        lines[#lines + 1] = "Requires: " .. (#choices > 1 and "(" .. any .. ")" or any)
    end
    return lines
end

function macros.requires() emit(requirements()) end

-- As written: expanding the macro would treat what Summary: had escaped as macros again.
local function summary() return rpm.expand("%{macrobody:summary}") end

local function check_identity(name, version)
    if not (name and version and get("release") and rpm.expand("%{?summary:1}") == "1") then
        fail("%%cairn_package must follow Name:, Version:, Release: and Summary:")
    elseif not name:find("^%w[%w._+-]*$") or not version:find("^%w[%w._+~^]*$") then
        fail("%s/%s cannot be the name of a module", name, version)
    end
    local taken = name == "modulefiles"
    for kind, about in pairs(kinds) do
        for _, row in ipairs(site()[kind]) do taken = taken or row.tag == name end
        if not chosen(kind) and #flagged_rows(kind) > 0 then
            rpm.expand(("%%{warn:%s has no effect: %s depends on no %s}"):format(
                flag_list(flagged_rows(kind), "is_", ", "), name, about.noun))
        end
    end
    if taken then fail("the hierarchy keeps the folder name %s for itself", name) end
end

function macros.package()
    define_site()
    local name, version = get("name"), get("version")
    check_identity(name, version)
    local compiler, mpi, own = place()
    local tags = tags_of(compiler, mpi)
    local full_name = joined("-", { name, (version:gsub("[~^]", "_")) }, tags)
    set("cairn_name", full_name)
    set("INSTALL_DIR", folder(tags, name, version))
    set("MODULE_DIR", folder(tags, "modulefiles", name))
    set("MODULE_FILE", folder(tags, "modulefiles", name, version .. ".lua"))
    set("MODULE_VAR", site().site .. "_" .. name:upper():gsub("%W", "_"))

    local lines = {
        "%package -n " .. full_name,
        "Summary: " .. summary(),
        -- A library here must not pass for the system's, nor be looked for there.
        "AutoReqProv: no",
        "Provides: " .. capability(tags, name .. "/" .. version),
    }
    if compiler then
        lines[#lines + 1] = ("Provides: %s = %s-%s"):format(
            joined("-", { name }, tags), version, get("release"))
    end
    if own and own.package then lines[#lines + 1] = "Provides: " .. package_of(own, compiler) end
    emit({ joined("\n", lines, requirements()) })
end

local function package_name(macro)
    return get("cairn_name") or fail("%%%s needs %%cairn_package before it", macro)
end

function macros.description()
    local name = package_name("cairn_description")
    emit({ "%description", "The source of " .. name .. ".", "%description -n " .. name })
end

function macros.files()
    local lines = { "%files -n " .. package_name("cairn_files"), "%defattr(-,root,root,-)" }
    local owned = {}
    for _, path in ipairs({ get("INSTALL_DIR"), get("MODULE_FILE") }) do
        lines[#lines + 1] = path
        -- With the folders on the way, so that the last package to leave takes them along.
        local parent = path:match("^(.*)/")
        while #parent > #site().root and not owned[parent] do
            owned[parent] = true
            lines[#lines + 1] = "%dir " .. parent
            parent = parent:match("^(.*)/")
        end
    end
    emit(lines)
end

-- The build scripts, which call the functions of build.sh

local function call(...)
    local quoted = {}
    for i, word in ipairs({ ... }) do quoted[i] = i == 1 and word or shell_quote(word) end
    return table.concat(quoted, " ")
end

local function source_functions() return call(".", get("cairn_datadir") .. "/rpm/build.sh") end

-- The variables by which the wrappers of Open MPI, MPICH and its kin, and Intel MPI take their
-- compiler, as a list of {name, value}.
local function wrapper_settings(compiler)
    local settings = {}
    for _, language in ipairs({ "cc", "cxx", "fc" }) do
        for _, mpi in ipairs(compiler[language] and { "OMPI_", "MPICH_", "I_MPI_" } or {}) do
            settings[#settings + 1] = { mpi .. language:upper(), compiler[language] }
        end
    end
    return settings
end

local function emit_load(compiler, mpi)
    local init = site().module_init or get("cairn_datadir") .. "/init/sh"
    local lines = { source_functions(), call("cairn_start", init, folder({}, "modulefiles")) }
    for _, row in ipairs({ compiler, mpi }) do
        lines[#lines + 1] = call("cairn_load", module_of(row))
    end
    local _, needed_mpi = place()
    if mpi == needed_mpi then -- Only now can all of them be found.
        for _, module in ipairs(dependencies()) do
            lines[#lines + 1] = call("cairn_load", module)
        end
    end
    if compiler then
        local function program(language)
            return compiler[language] and (mpi or compiler)[language] or ""
        end
        lines[#lines + 1] = call("cairn_compilers", program("cc"), program("cxx"), program("fc"))
    end
    if mpi then
        lines[#lines + 1] = 'export MPICC="${CC-}" MPICXX="${CXX-}" MPIFC="${FC-}"'
        for _, setting in ipairs(wrapper_settings(compiler)) do
            lines[#lines + 1] = call("export", setting[1] .. "=" .. setting[2])
        end
    end
    emit(lines)
end

local function needed(kind)
    return chosen(kind) or fail("include %s-defines.inc in the preamble", kind)
end

function macros.core_load() emit_load() end

function macros.compiler_load() emit_load(needed("compiler")) end

function macros.mpi_load() emit_load(needed("compiler"), needed("mpi")) end

function macros.modulefile()
    package_name("cairn_modulefile")
    local compiler, mpi, own = place()
    local name, variable = get("name"), get("MODULE_VAR")
    local lines = {}
    local function add(format, ...) lines[#lines + 1] = format:format(...) end

    local help = {
        summary(),
        "",
        ("Its folder is $%s_DIR, with libraries in $%s_LIB"):format(variable, variable),
        ("and headers in $%s_INC."):format(variable),
    }
    for _, row in ipairs({ compiler, mpi }) do
        help[#help + 1] = "Built with " .. module_of(row) .. "."
    end
    add("help(%s)", (("%q"):format(table.concat(help, "\n")):gsub("\\\n", "\\n")))
    add("whatis(%q)", "Name: " .. name)
    add("whatis(%q)", "Version: " .. get("version"))
    add("whatis(%q)", "Description: " .. summary())
    if get("url") then add("whatis(%q)", "URL: " .. get("url")) end
    for _, module in ipairs(dependencies()) do add("depends_on(%q)", module) end
    if own then
        add("family(%q)", compiler and "MPI" or "compiler")
        local below = compiler and tags_of(compiler, own) or tags_of(own)
        add('prepend_path("MODULEPATH", %q)', folder(below, "modulefiles"))
        for _, setting in ipairs(compiler and wrapper_settings(compiler) or {}) do
            add("setenv(%q, %q)", setting[1], setting[2])
        end
        for _, language in ipairs(compiler and {} or { "cc", "cxx", "fc" }) do
            if own[language] then add("pushenv(%q, %q)", language:upper(), own[language]) end
        end
    end
    emit({
        source_functions(),
        call("cairn_modulefile", get("INSTALL_DIR"), get("MODULE_FILE"), variable)
            .. " <<'CAIRN_END'",
        table.concat(lines, "\n"),
        "CAIRN_END",
    })
end

function cairn.run(name)
    local done, fault = pcall(macros[name])
    if not done then
        cairn.fault = type(fault) == "table" and fault.message or fault
        set("cairn_failed", "1")
    end
end

return cairn
