-- SPDX-License-Identifier: GPL-2.0-or-later
-- Evaluates module tables. Reads a line with a length, then that much Lua; prints a line of JSON,
-- which is a string if the text is no module table. Arrays become objects with keys "1", "2", ...
local function quote(text)
  return '"' .. text:gsub('[%c"\\]', function(c) return ("\\u%04x"):format(c:byte()) end) .. '"'
end

local function json(value)
  if type(value) == "string" then return quote(value) end
  if type(value) ~= "table" then return tostring(value) end
  local members = {}
  for key, member in pairs(value) do
    members[#members + 1] = quote(tostring(key)) .. ":" .. json(member)
  end
  return "{" .. table.concat(members, ",") .. "}"
end

local function evaluate(text)
  local globals = {}
  assert(load(text, "=table", "t", globals))()
  assert(type(globals._ModuleTable_) == "table", "_ModuleTable_ is not set to a table")
  return json(globals._ModuleTable_)
end

for length in io.lines() do
  local ok, result = pcall(evaluate, io.read(tonumber(length)))
  io.write(ok and result or quote(tostring(result)), "\n")
  io.flush()
end
