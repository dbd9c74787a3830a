-- SPDX-License-Identifier: GPL-2.0-or-later
-- The functions of modulefiles that few of them use. prelude.lua lists their names.
local exports, native, api = ...
local G = {}
exports.globals = G

function G.between(name, lowest, highest)
   return { action = "between", userName = name, is = lowest, ie = highest }
end
function G.atleast(name, lowest) return G.between(name, lowest, nil) end
function G.atmost(name, highest) return G.between(name, nil, highest) end
function G.latest(name) return { action = "latest", userName = name } end

function G.is_spider() return mode() == "spider" end
function G.myModuleUsrAndAliasName() return myModuleUsrName(), myModuleUsrName() end
function G.isDefined(name) return rawget(_G, name) ~= nil end
function G.isNotDefined(name) return not G.isDefined(name) end
function G.color_banner(colour) LmodMsgRaw(colorize(colour or "red", ("="):rep(native.system().width - 1)), "\n") end

function G.requireFullName()
   if myModuleUsrName() ~= myModuleFullName() then
      LmodError(("name the version too, as in \"module load %s\""):format(myModuleFullName()))
   end
end

function G.protected_getenv(call)
   local stand_in
   for _, name in ipairs(call.modeA or { "show", "checkSyntax" }) do
      if name == mode() then stand_in = call[2] or "$" .. call[1] end
   end
   return os.getenv(call[1]) or stand_in
end

function G.myConfig(key)
   local account = native.account()
   return ({ username = account.name, usergroups = account.groups, shelltype = myShellName() })[key]
end

function G.userInGroups(...)
   for _, own in ipairs(native.account().groups) do
      for _, wanted in ipairs { ... } do
         if own == wanted then return true end
      end
   end
   local system = native.system()
   return system.euid == 0 and not system.testing
end
G.userInGroup = G.userInGroups

function G.moduleStackTraceBack(heading)
   local lines = {}
   for _, module in ipairs(native.frames()) do
      table.insert(lines, 1, ("    %s  %s\n"):format(module.fullName, module.fn))
   end
   return #lines == 0 and "" or (heading or "While evaluating:\n") .. table.concat(lines)
end

-- The names of the levels above this module, nearest first, each as long as `name` is.
function G.hierarchyA(name, levels)
   name = path_regularize((name:gsub("%.lua$", "")))
   local folder = myFileName():gsub("%.lua$", ""):gsub(name:escape() .. "$", "")
   local _, slashes = name:gsub("/", "")
   local pattern = "^(.-)/?(" .. ("[^/]+/"):rep(slashes) .. "[^/]+)/?$"
   local found = {}
   for level = 1, levels do
      folder, found[level] = (folder or ""):match(pattern)
   end
   return found
end

-- Paths and programs

function G.splitFileName(path)
   if path == nil then return nil end
   local folder, file = path:match("^(.*/)(.*)$")
   return folder or "./", file or path
end
function G.dirname(path) return (G.splitFileName(path)) end
function G.barefilename(path) return (select(2, G.splitFileName(path))) end
function G.extname(path) return path and (path:match("%.[^./]*$") or "") end
function G.removeExt(path) return path and (path:gsub("%.[^./]*$", "")) end
function G.realpath(path) return path and native.path("realpath", path) or nil end
G.abspath = G.realpath

local kinds = { [1] = "fifo", [2] = "character device", [4] = "directory", [6] = "block device",
   [8] = "regular", [10] = "link", [12] = "socket" }
local function stat(path, follow)
   local status = native.stat(path, follow)
   if status then
      local bit = 512
      status.type = kinds[status.mode >> 12]
      status.mode = ("rwxrwxrwx"):gsub(".", function()
         bit = bit >> 1
         return status.mode & bit == 0 and "-"
      end)
   end
   return status
end
function G.isDir(path) return (stat(path, true) or {}).type == "directory" end
function G.isFile(path)
   local status = stat(path, true)
   return status ~= nil and status.type ~= "directory"
end

function G.mkdir_recursive(path)
   for slash in (path .. "/"):gmatch("()/") do native.path("mkdir", path:sub(1, slash)) end
end

function G.capture(command, variables)
   local settings = ""
   for name, value in pairs(variables or {}) do
      settings = ("%sexport '%s'; "):format(settings, (name .. "=" .. value):gsub("'", "'\\''"))
   end
   local program = assert(io.popen(settings .. command))
   return program:read("a"), program:close() or nil
end
function G.subprocess(command) return (G.capture(command)) end

function G.UUIDString(time)
   local source <close> = assert(io.open("/proc/sys/kernel/random/uuid"))
   return os.date("%Y_%m_%d_%H_%M_%S-", math.floor(time or os.time())) .. source:read("l")
end

-- The parts of LuaFileSystem and luaposix that sites use. Others come from the real libraries, if
-- they are installed for this Lua.

local function backed_by(name, own)
   local real
   return setmetatable(own, { __index = function(_, key)
      for i = 2, real and 0 or #package.searchers do
         local loader, origin = package.searchers[i](name)
         if not real and type(loader) == "function" then real = loader(name, origin) end
      end
      real = real or {}
      native.unknown_input()
      return real[key]
   end })
end

local function pick(path, status, key)
   if not status then return nil, tostring(path) .. ": No such file or directory" end
   if key then return status[key] end
   return status
end

local function attributes(follow)
   return function(path, key)
      local s = stat(path, follow)
      if s then
         s.permissions, s.mode = s.mode, s.type == "regular" and "file" or s.type
         s.modification, s.access, s.change = s.mtime, s.atime, s.ctime
      end
      return pick(path, s, key)
   end
end

local function on_path(action)
   return function(path) return native.path(action, path) or nil end
end

local function folder_entries(path)
   assert(G.isDir(path), "cannot open " .. tostring(path))
   return { ".", "..", table.unpack(native.path("list", path)) }
end

G.lfs = backed_by("lfs", {
   attributes = attributes(true), symlinkattributes = attributes(false),
   mkdir = on_path("mkdir"), rmdir = on_path("rmdir"), chdir = on_path("chdir"),
   currentdir = function() return G.realpath(".") end,
   dir = function(path)
      local names, place = folder_entries(path), 0
      return function()
         place = place + 1
         return names[place]
      end
   end,
})

local log = { name = "lmod" }
local posix = {
   LOG_EMERG = 0, LOG_ALERT = 1, LOG_CRIT = 2, LOG_ERR = 3, LOG_WARNING = 4, LOG_NOTICE = 5,
   LOG_INFO = 6, LOG_DEBUG = 7, LOG_PID = 1, LOG_USER = 8, LOG_DAEMON = 24,
   realpath = G.realpath, readlink = on_path("readlink"), getcwd = G.lfs.currentdir,
   dir = folder_entries, mkdir = G.lfs.mkdir, basename = G.barefilename,
   stat = function(path, key) return pick(path, stat(path, false), key) end,
   access = function(path, wanted)
      local bits = 0
      for letter in (wanted or ""):gmatch("[rwx]") do bits = bits | ({ r = 4, w = 2, x = 1 })[letter] end
      return native.path("access", path, bits) and 0 or nil
   end,
   setenv = function(name, value, overwrite)
      if overwrite ~= false or not os.getenv(name) then native.pretend(name, value) end
      return 0
   end,
   getenv = function(name)
      if name then return os.getenv(name) end
      native.unknown_input()
      local all = {}
      for _, each in ipairs(native.variables()) do all[each] = os.getenv(each) end
      return all
   end,
   uname = function(form) return ((form or "%s %n %r %v %m"):gsub("%%(%a)", native.system())) end,
   hostid = native.hostid,
   getpasswd = function(who, key) return pick(who, native.person(who), key) end,
   getgroup = function(which, key) return pick(which, native.person(which, true), key) end,
   getpid = function(key) return pick("", native.system(), key) end,
   gettimeofday = function()
      local now = native.system().time
      return { sec = math.floor(now), usec = math.floor(now % 1 * 1e6) }
   end,
   openlog = function(name, options, facility)
      log = { name = name, options = tonumber(options), facility = facility }
   end,
   closelog = function() log = { name = "lmod" } end,
}
for number = 0, 7 do posix["LOG_LOCAL" .. number] = 128 + 8 * number end
for _, id in ipairs { "uid", "euid", "gid", "egid" } do
   posix["get" .. id] = function() return native.system()[id] end
end
-- Old luaposix has a function of this name, and newer ones a table.
local function syslog(priority, text) native.syslog(priority, text, log) end
posix.syslog = setmetatable({ syslog = syslog }, {
   __index = posix, __call = function(_, ...) syslog(...) end,
})
G.posix = backed_by("posix", posix)

G.dbg = setmetatable({ active = function() return false end }, {
   __index = function() return function() end end,
})

-- Pkg derives a package's folder and variables from its module's name.

local Pkg = {}
G.Pkg = Pkg
Pkg.__index = Pkg
function Pkg:pkgName() return self._pkgName end
function Pkg:pkgVersion() return self._pkgVersion end
function Pkg:pkgDisplayName() return self.display_name or self._pkgName end
function Pkg:pkgBase() return self._pkgBase end

local function levels_above(pkg)
   local outermost_first = {}
   for _, name in ipairs(G.hierarchyA(pkg._pkgNameVer, pkg.level or 0)) do
      table.insert(outermost_first, 1, name)
   end
   return outermost_first
end

function Pkg:_build_pkgBase()
   local folder = self._pkgRoot
   for _, name in ipairs(levels_above(self)) do
      folder = pathJoin(folder, (name:gsub("[/.]", { ["/"] = "-", ["."] = "_" })))
   end
   return pathJoin(folder, self._pkgNameVer)
end

function Pkg:moduleDir()
   local digits = self._pkgVersion:match(("%d+%."):rep((self.digit_rule or 2) - 1) .. "%d+")
   return pathJoin(os.getenv("MODULEPATH_ROOT"), ({ "Compiler", "MPI" })[(self.level or 0) + 1],
      table.concat(levels_above(self), "/"), self._pkgName, digits)
end

function Pkg:setPkgInfo()
   whatis("Name: " .. self:pkgDisplayName())
   whatis("Version: " .. self:pkgVersion())
   for key in ("Category Description URL Keywords License"):gmatch("%S+") do
      if type(self[key]) == "string" then whatis(key .. ": " .. self[key]) end
   end
   if self.help then help(self.help, "\nVersion " .. self:pkgVersion() .. "\n") end
end

function Pkg:new(fields)
   self.__index = self
   local pkg = setmetatable(fields, self)
   pkg._pkgName, pkg._pkgVersion, pkg._pkgNameVer = myModuleName(), myModuleVersion(), myModuleFullName()
   pkg._pkgRoot = pkg.pkgRoot or os.getenv("SITE_PACKAGE_ROOT") or "/opt/apps"
   pkg._pkgBase = pkg:_build_pkgBase(pkg.level or 0)
   pkg:setPkgInfo()
   return pkg
end

function Pkg:setStandardPaths(...)
   native.unknown_input()
   local folders = { DIR = "", BIN = "bin", LIB = "lib", INC = "include", DOC = "doc", MAN = "man" }
   for _, key in ipairs { ... } do
      key = key:upper()
      local path = pathJoin(self:pkgBase(), (assert(folders[key], "setStandardPaths has no " .. key)))
      api.setenv(table.concat({ native.site_name(), self:pkgDisplayName(), key }, "_"):upper(), path)
      local list = ({ BIN = "PATH", MAN = "MANPATH" })[key]
      if list then api.prepend_path(list, path) end
   end
end

-- The kinds of property: the standard ones, and those of the lmodrc.lua files.
function exports.properties(files)
   local function kind(rows)
      local entry = { validT = {}, displayT = {} }
      for tags, mark, doc in rows:gmatch("(%S+) (%S+) ([^;]+);") do
         entry.displayT[tags] = { short = mark, doc = doc }
         for tag in tags:gmatch("[^:]+") do entry.validT[tag] = 1 end
      end
      return entry
   end
   local all = {
      lmod = kind("sticky S sticky: only --force unloads it;"),
      state = kind("experimental E experimental; testing T being tested; obsolete O obsolete;"),
      arch = kind("gpu g for GPUs; mic m for Xeon Phi; offload o offloads to Xeon Phi;"
         .. "mic:offload * runs on and offloads to Xeon Phi; gpu:mic gm for GPUs and Xeon Phi;"
         .. "gpu:mic:offload @ for GPUs, and runs on and offloads to Xeon Phi;"),
      status = kind("active L loaded;"),
   }
   for _, file in ipairs(files) do
      local globals = setmetatable({}, { __index = _G })
      assert(loadfile(file, "t", globals))()
      for name, entry in pairs(rawget(globals, "propT") or {}) do all[name] = entry end
   end
   return all
end
