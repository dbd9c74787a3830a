-- SPDX-License-Identifier: GPL-2.0-or-later
-- What a Lua modulefile sees. It is compiled by every command that runs one, so what few files use
-- lies in library.lua, and what only a site's package uses in site.lua.
local actions, native = ...
local compile, unknown_input = load, native.unknown_input
local api, registered, parts = {}, {}, {}

local function part(name)
   if not parts[name] then
      parts[name] = {}
      assert(compile(native.script(name), "=" .. name))(parts[name], native, api, registered, part)
   end
   return parts[name]
end

-- The index must know of all that a file looks at.
local function after(notice, f)
   return function(...)
      notice()
      return f(...)
   end
end
os.getenv, os.exit = native.getenv, actions["os.exit"]
os.execute = after(native.prepare_for_program, os.execute)
io.popen = after(native.prepare_for_program, io.popen)
for holder, names in pairs { [os] = "time date clock", [io] = "open lines", [_G] = "loadfile dofile require" } do
   for name in names:gmatch("%S+") do holder[name] = after(unknown_input, holder[name]) end
end

function string.trim(text) return text:match("^%s*(.*%S)") or "" end
function string.escape(text) return (text:gsub("[][%%().+*?^$-]", "%%%0")) end
function string.split(text, pattern)
   local start = 1
   return function()
      if not start then return nil end
      local first, last = text:find(pattern or "%s+", start)
      if first and last < first then first = nil end
      local piece = text:sub(start, first and first - 1)
      start = first and last + 1
      return piece
   end
end
unpack, loadstring = table.unpack, compile

for name, f in pairs(actions) do api[name] = f end
for name in ([[mode myModuleName myModuleFullName myModuleUsrName myFileName myModuleVersion
      myShellName myShellType LmodVersion isloaded isAvail isPending loaded_modules
      convertToCanonical pathJoin path_regularize colorize]]):gmatch("%S+") do
   api[name] = native[name]
end
api.try_add, api.always_unload, api.LmodSystemError = api.try_load, api.unload, api.LmodError
for name, f in pairs(api) do _G[name] = f end
load, load_module = compile, api.load
for name in ([[assert error ipairs next pairs pcall xpcall select tonumber tostring type print
      unpack loadstring loadfile dofile require setmetatable getmetatable string table math os io
      package utf8 _VERSION]]):gmatch("%S+") do
   api[name] = _G[name]
end

local in_library = {}
for name in ([[atleast atmost between latest isFile isDir dirname extname removeExt barefilename
      splitFileName realpath abspath mkdir_recursive capture subprocess hierarchyA userInGroup
      userInGroups requireFullName is_spider myConfig myModuleUsrAndAliasName protected_getenv
      moduleStackTraceBack color_banner UUIDString isDefined isNotDefined dbg lfs posix
      Pkg]]):gmatch("%S+") do
   in_library[name] = true
end
setmetatable(api, { __index = function(_, name)
   if registered[name] ~= nil then
      unknown_input()
      return registered[name]
   end
   if in_library[name] then return part("library").globals[name] end
end })
setmetatable(_G, { __index = function(_, name)
   if in_library[name] then return part("library").globals[name] end
   return part("site").globals[name]
end })
table.insert(package.searchers, 1, function(name)
   local offered = name == "lfs" and name or (name .. "."):match("^(posix)%.")
   local found = name == "posix.syslog" and part("library").globals.posix.syslog
      or offered and part("library").globals[offered] or part("site").packages[name]
   return found and function() return found end
end)

local searched = {}
local function search_site_folders()
   local list = (native.setting("LMOD_PACKAGE_PATH") or "") .. ":" .. native.setting("LMOD_CONFIG_DIR")
   local scripts, libraries = "", ""
   for folder in list:gmatch("[^:]+") do
      if not searched[folder] then
         searched[folder] = true
         scripts = scripts .. folder .. "/?.lua;" .. folder .. "/?/init.lua;"
         libraries = libraries .. folder .. "/../lib/?.so;"
      end
   end
   package.path, package.cpath = scripts .. package.path, libraries .. package.cpath
end
search_site_folders()

local sandbox = { __index = api }
local shared = setmetatable({}, sandbox)
local function rule_globals()
   local globals = setmetatable({}, sandbox)
   for name in ([[module_version module_alias module_virtual hide_version hide_modulefile hide
         hideRegex forbid forbidRegex]]):gmatch("%S+") do
      globals[name] = function(...) native.rule(name, ...) end
   end
   return globals
end

local exports = {}
function exports.run(text, file, kind)
   if kind == "site" then search_site_folders() end
   local globals = kind == "shared" and shared or kind == "site" and _G
      or kind == "rules" and rule_globals() or setmetatable({}, sandbox)
   local chunk, problem = compile(text, "@" .. file, "t", globals)
   if not chunk then error(file .. (problem:match("^.-(:%d+: .*)") or ": " .. problem), 0) end
   chunk()
end
function exports.matches(text, pattern)
   local valid, found = pcall(string.find, text, pattern)
   if not valid then error(("%q is not a Lua pattern: %s"):format(pattern, found), 0) end
   return found ~= nil
end
function exports.hook(...) return part("site").call_hook(...) end
function exports.properties(files) return part("library").properties(files) end
return exports
