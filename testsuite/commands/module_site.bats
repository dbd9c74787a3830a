#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2016,SC2154
# A site's own files: SitePackage.lua, lmod_config.lua, lmodrc.lua, admin.list and shell scripts.
load ../lib/common
load ../lib/module

setup() {
    module_setup
    mkdir "$LMOD_CONFIG_DIR"
    lua_module Core/app/1 'depends_on("lib")'
    versions Core/lib 1 2
}

# site_package LINE...
site_package() {
    printf '%s\n' 'require("strict")' 'local hook = require("Hook")' "$@" \
        >"$LMOD_CONFIG_DIR/SitePackage.lua"
}

@test "a site logs loads as Lmod's manual shows, and learns which the user asked for" {
    site_package 'local FrameStk = require("FrameStk")' 'local seen = {}' \
        'local function note(what) return function(t)
            seen[#seen + 1] = ("%s %s %s"):format(what, t.modFullName, FrameStk:singleton():atTop())
        end end' \
        'hook.register("load", note("load")) hook.register("unload", note("unload"))' \
        "ExitHookA.register(function()
            if #seen > 0 then os.execute('echo ' .. table.concat(seen, ',') .. ' >>$PWD/log') end
        end)"
    module load app
    module unload app
    prints $'load lib/2 false,load app/1 true\nunload lib/2 false,unload app/1 true' cat log
}

@test "hooks label folders, hide and forbid modules, and add to messages" {
    site_package 'hook.register("avail", function(t) for k in pairs(t) do t[k] = "Our tools" end end)' \
        'hook.register("isVisibleHook", function(t) t.isVisible = t.fullName ~= "lib/2" end)' \
        'hook.register("isForbiddenHook", function(t)
            if t.sn == "app" then t.forbiddenState, t.message = "forbid", "ask first" end
        end)' \
        'hook.register("msgHook", function(kind, a) a[#a + 1] = "End of " .. kind .. "\n" return a end)' \
        'hook.register("errWarnMsgHook", function(kind, key, text) return text .. " [" .. key .. "]" end)'
    LMOD_AVAIL_STYLE='<grouped>:system' says module avail
    has "- Our tools -"
    has "End of avail"
    lacks lib/2
    picks lib lib/1
    refused module load app
    has "app/1 is forbidden: ask first [e_Forbidden]"
}

@test "a site adds functions, a name, and work at the start and the end" {
    export LMOD_PACKAGE_PATH=$PWD/package
    mkdir package
    echo 'return { root = "/sw" }' >package/places.lua
    site_package 'sandbox_registration { home_of = function(name) return require("places").root .. "/" .. name end }' \
        'hook.register("SiteName", function() return "TACC" end)' \
        'hook.register("startup", function(command) setenv("FIRST", command) end)' \
        'hook.register("finalize", function() setenv("LAST", os.getenv("CC_DIR")) end)'
    mv "$LMOD_CONFIG_DIR/SitePackage.lua" package
    lua_module Core/cc/1 'setenv("CC_DIR", home_of(myModuleName()))' 'family("compiler")'
    module load cc
    is TACC_FAMILY_COMPILER cc
    is FIRST load
    is LAST /sw/cc
}

@test "a broken SitePackage.lua is named with its line, and an unknown hook by its name" {
    site_package 'hook.register("lode", print)'
    says module load lib
    has "there is no hook named lode"
    site_package 'hook.register("load", function(t) return t.absent.key end)'
    refused module load app
    has "SitePackage.lua:3:"
    site_package 'if then'
    refused module list
    has "SitePackage.lua:3:"
    says module --version
}

@test "lmod_config.lua sets options, lmodrc.lua properties, and admin.list notices" {
    printf '%s\n' 'local cosmic = require("Cosmic"):singleton()' \
        'cosmic:assign("LMOD_DISABLE_NAME_AUTOSWAP", "yes")' >"$LMOD_CONFIG_DIR/lmod_config.lua"
    echo 'propT = { tier = { validT = { gold = 1 }, displayT = { gold = { short = "(G)", doc = "Supported" } } } }' \
        >"$LMOD_CONFIG_DIR/lmodrc.lua"
    printf '\xef\xbb\xbf# old ones\r\nlib/1: It goes\r\nin May.\r\n' >"$LMOD_CONFIG_DIR/admin.list"
    lua_module Core/best/1 'add_property("tier", "gold")'
    says module load lib/1 best
    has $'lib/1:\nIt goes\nin May.'
    refused module load lib/2
    has "module swap lib/1 lib/2"
    says module list
    has "best/1 (G)"
    has "Supported"
}

@test "source_sh applies a script once, and unload takes it back though the script is gone" {
    printf '%s\n' 'export PATH=/sdk/bin:$PATH SDK="$1 it'\''s"' 'sdk() { echo "in $SDK"; }' >sdk.sh
    lua_module Core/sdk/1 "source_sh('bash', '$PWD/sdk.sh here')"
    before=$(exported)
    module load sdk
    [[ $PATH == /sdk/bin:* ]]
    prints "in here it's" sdk
    echo false >sdk.sh
    module unload sdk
    diff <(echo "$before") <(exported)
    run -1 declare -F sdk
    refused module load sdk
    has "sdk/1.lua:1: source_sh"
}

@test "hooks read the command line, the table's fields, and the packages that come with Lmod" {
    site_package 'assert(require("posix.syslog").LOG_INFO and require("posix.unistd").getuid)' \
        'hook.register("startup", function() setenv("WORDS", table.concat(masterTbl().pargs, " ")) end)' \
        'hook.register("avail", function(t) for k in pairs(t) do t[k] = optionTbl().availStyle end end)' \
        'hook.register("load", function(t)
            local entry = require("FrameStk"):singleton():mt().mT[t.mname:sn()]
            setenv("TAGS", require("json").encode { entry.propT, 1.5, require("base64").encode64("a") })
        end)'
    lua_module Core/m/1 'add_property("lmod", "sticky")' 'load(unpack {})' \
        'setenv("WHO", posix.getpasswd(0, "name") .. posix.getgroup(0).gid)' \
        'prepend_path{"LIST", "/first", priority = 100000}'
    module load m
    is WORDS "load m"
    is TAGS '[{"lmod":{"sticky":1}},1.5,"YQ=="]'
    is WHO root0
    is __LMOD_Priority_LIST /first:-100000
    LMOD_AVAIL_STYLE='system:<grouped>' says module avail
    has "- grouped -"
}
