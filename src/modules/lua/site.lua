-- SPDX-License-Identifier: GPL-2.0-or-later
-- What a site's SitePackage.lua and lmod_config.lua expect of Lmod: hooks, and the views of its
-- inner objects that hooks read. doc/modules-site.md lists them.
local exports, native, api, registered, part = ...
local G, packages = {}, {}
exports.globals, exports.packages = G, packages
local function nothing() end

local function singleton(object)
   function object.singleton() return object end
   return object
end

local function module_name(module)
   local name = {}
   for key in ("sn version userName fullName fn wV stackDepth ref_count"):gmatch("%S+") do
      name[key] = function() return module[key] end
   end
   function name.valid() return module.fn end
   function name.isloaded() return module.sn ~= nil and isloaded(module.fullName) end
   function name.isVisible() return (module.moduleKindT or { kind = "normal" }).kind == "normal" end
   function name.defaultKind()
      local mark = (module.wV or ""):gsub("^.*/", ""):sub(1, 1)
      return ({ ["^"] = "marked", s = "system", u = "user" })[mark] or "none"
   end
   return name
end
G.MName = { new = function(_, kind, text)
   return module_name((kind == "mt" and native.entry or native.resolve)(text) or { userName = text })
end }

local mt = singleton {}
G.MT = mt
for key in ("userName fullName fn version status stackDepth wV"):gmatch("%S+") do
   mt[key] = function(_, name) return (native.entry(name) or {})[key] end
end
function mt:exists(name) return native.entry(name) ~= nil end
function mt:have(name, status) return self:exists(name) and (status == "any" or self:status(name) == status) end
function mt:lookup_w_userName(text) return (native.entry(text) or {}).sn or false end
function mt:modulePathA() return native.module_path() end
function mt:getfamily(family) return native.family_member(family) end
function mt:haveProperty(name, kind, wanted)
   for _, tag in ipairs(self:exists(name) and native.entry(name).tags[kind] or {}) do
      if tag == wanted then return 1 end
   end
end
function mt:list(kind, status)
   local found = {}
   for _, each in ipairs(status == "any" and { "active", "inactive" } or { status }) do
      for _, module in ipairs(loaded_modules(each)) do
         module.name = module[kind]
         found[#found + 1] = module.name and kind ~= "sn" and module or module.sn
      end
   end
   return found
end

-- The table's own fields, such as mT, as they would be stored now.
setmetatable(mt, { __index = function(_, key)
   local stored = {}
   load(native.table(), "=table", "t", stored)()
   for _, module in ipairs(native.frames()) do
      local entry = stored._ModuleTable_.mT[module.sn] == nil and native.entry(module.sn)
      if entry then entry.propT, stored._ModuleTable_.mT[module.sn] = {}, entry end
   end
   return stored._ModuleTable_[key] or error("the module table has no " .. tostring(key), 2)
end })

local frames = singleton { sn = myModuleName, fullName = myModuleFullName, fn = myFileName,
   userName = myModuleUsrName, version = myModuleVersion }
G.FrameStk = frames
function frames.mt() return mt end
function frames.stackDepth() return #native.frames() end
function frames.count() return frames.stackDepth() + 1 end
function frames.empty() return frames.stackDepth() == 0 end
function frames.atTop() return frames.stackDepth() == 1 end
function frames.traceBack()
   local innermost_first = {}
   for _, module in ipairs(native.frames()) do table.insert(innermost_first, 1, module_name(module)) end
   return innermost_first
end
function frames.mname() return frames.traceBack()[1] or false end

G.cosmic = singleton { set_key = nothing }
function G.cosmic:value(name) return native.setting(name) end
function G.cosmic:get(name, otherwise) return native.setting(name) or otherwise end
function G.cosmic:assign(name, value) native.assign(name, value) end
function G.cosmic:init(t) native.assign(t.name, t.assignV or os.getenv(t.name) or t.yn or t.default) end

-- Hooks

local hooks = {}
for name in ([[load unload startup finalize restore avail category listHook isVisibleHook
      isForbiddenHook msgHook errWarnMsgHook SiteName load_spider spider_decoration decorate_module
      colorize_fullName exit parse_updateFn writeCache groupName packagebasename
      reverseMapPathFilter]]):gmatch("%S+") do
   hooks[name] = {}
end
hooks.SiteName[1] = function() return native.setting("LMOD_SITE_NAME") or "LMOD" end

local hook = {}
G.hook = hook
function hook.exists(name) return #hooks[name] > 0 end
function hook.register(name, f, place)
   place = tostring(place or "replace"):lower()
   if not hooks[name] then return LmodWarning("there is no hook named " .. tostring(name)) end
   if place == "replace" then
      hooks[name] = { f }
   elseif place == "append" or place == "prepend" or place == "true" then
      table.insert(hooks[name], place == "prepend" and 1 or #hooks[name] + 1, f)
   else
      return LmodWarning(("a hook can append, prepend or replace, but not %q"):format(place))
   end
   native.hook_added(name)
end
function hook.apply(name, ...)
   local result
   for _, f in ipairs(hooks[name]) do result = f(...) end
   return result
end
G.ExitHookA = { register = function(f) hook.register("exit", f, "append") end }

local site_messages
local function site_message(key, fields)
   local file = native.setting("LMOD_SITE_MSG_FILE")
   site_messages = site_messages or (isFile(file) and dofile(file) or {}).site or {}
   return site_messages[key] and (site_messages[key]:gsub("%%{([%w_]+)}", fields or {}))
end
function G.i18n(key, fields) return site_message(key, fields) or key end

-- Returns the result, and the first argument as the hooks have left it.
function exports.call_hook(name, first, ...)
   if name == "errWarnMsgHook" then
      local key, text, fields = ...
      text = site_message(key, fields) or text
      return hook.apply(name, first, key, text, fields) or text
   elseif name == "load" or name == "unload" then
      first.mname = module_name(native.entry(myModuleName()) or table.remove(native.frames()))
   elseif name == "isVisibleHook" or name == "isForbiddenHook" then
      first.mname, first.mt = module_name(first), mt
   end
   return hook.apply(name, first, ...), first
end

function G.sandbox_run(text)
   local chunk, problem = load(text, nil, "t", setmetatable({}, { __index = api }))
   if not chunk then return nil, problem end
   return pcall(chunk)
end

function G.sandbox_registration(functions)
   for name, value in pairs(functions) do api[name], registered[name] = nil, value end
end

-- Tools

function G.declare(name, value) rawset(_G, name, value or false) end
function G.TermWidth() return native.system().width end
function G.epoch() return native.system().time end
G.optionTbl = native.options
G.arg = { [0] = os.getenv("LMOD_CMD"), myShellName(), table.unpack(native.options().pargs or {}) }
function G.expert() return native.setting("LMOD_EXPERT") end
function G.quiet() return native.setting("LMOD_QUIET") or G.expert() end
function G.build_fullName(name, version) return version and name .. "/" .. version or name end
function G.extractVersion(full_name, name) return #full_name > #name and full_name:sub(#name + 2) end
G.masterTbl, G.parseVersion, G.lmod_system_execute = G.optionTbl, convertToCanonical, os.execute
G.Shell = { name = myShellName, type = myShellType }
G.Version = { tag = LmodVersion, name = LmodVersion }

function G.serializeTbl(call)
   return (call.name and call.name .. " = " or "") .. native.source(call.value, call.indent)
end

function G.pairsByKeys(t, less)
   local keys, place = {}, 0
   for key in pairs(t) do keys[#keys + 1] = key end
   table.sort(keys, less)
   return function()
      place = place + 1
      return keys[place], t[keys[place]]
   end
end

function G.deepcopy(value)
   if type(value) ~= "table" then return value end
   local copy = {}
   for key, member in pairs(value) do copy[key] = G.deepcopy(member) end
   return setmetatable(copy, getmetatable(value))
end

function G.inheritsFrom(base)
   local class = setmetatable({}, { __index = base })
   function class.create() return setmetatable({}, { __index = class }) end
   return class
end

for name in ([[strict declare myGlobals utils fileOps string_utils sandbox cmdfuncs modfuncs capture
      colorize parseVersion serializeTbl pairsByKeys deepcopy inherits TermWidth
      lmod_system_execute StandardPackage SitePackage]]):gmatch("%S+") do
   packages[name] = true
end
packages.Hook, packages.Cosmic, packages.FrameStk, packages.MT = hook, G.cosmic, frames, mt
packages.MName, packages.i18n, packages.Version = G.MName, G.i18n, G.Version
packages.ReadLmodRC = singleton { propT = function() return native.properties() end }
packages.json = { encode = native.json }
packages.base64 = {
   encode64 = function(text) return native.base64(text) end,
   decode64 = function(text) return native.base64(text, true) end,
}
packages.Dbg = { dbg = function() return dbg end }
packages.PkgBase = setmetatable({
   build = function(name) return (name == "Pkg" and Pkg or require(name)):create() end,
}, { __index = function(_, key)
   if key == "create" then return function(class) return class end end
   return part("library").globals.Pkg[key]
end })
G.PkgBase = packages.PkgBase
