-- SPDX-License-Identifier: GPL-2.0-or-later
-- Evaluates a scenario's description, and prints whether it is active, its name and its script.
-- Usage: lua describe.lua FILE.tdesc, with the checkout's tools/ on Lua's path

require("fileOps") -- Descriptions expect its findInPath from their test runner.
dofile(arg[1])
local active = testdescript.active
print((active and active ~= 0) and "active" or "inactive")
print(testdescript.testName)
io.write(testdescript.runScript)
