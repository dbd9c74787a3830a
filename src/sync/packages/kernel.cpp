// SPDX-License-Identifier: GPL-2.0-or-later
#include "sync/packages/kernel.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "common/paths.hpp"
#include "common/text.hpp"
#include "sync/packages/grub.hpp"

namespace cairn::sync {
namespace {

std::string running_kernel() {
    utsname system{};
    ::uname(&system);
    return system.release;
}

std::string boot_id() {
    return std::string{trim(read_file_if_present("/proc/sys/kernel/random/boot_id").value_or(""))};
}

bool names_kernel(const PackageWish& wish) {
    return is_kernel_package(wish.package.name) ? !wish.package.name.ends_with("-devel")
                                                : wish.package.name.starts_with("linux-image-");
}

/// Whether the wish may be what brought vmlinuz-RELEASE.
bool brings(const PackageWish& wish, const std::string& release) {
    const Package& package = wish.package;
    if (is_kernel_package(package.name)) {
        return package.version.empty() ||
               (release + ".").starts_with(fmt::format("{}.", without_epoch(package.version)));
    }
    // linux-image-amd64 stands for the newest of its flavour.
    const std::string rest = package.name.substr(std::string_view{"linux-image"}.size());
    return ("-" + release).ends_with(rest) || rest == "-" + release + "-unsigned";
}

std::string wanted_release(Tree& tree, const PackageWishes& wishes) {
    std::vector<PackageWish> listed;
    std::copy_if(wishes.wanted.begin(), wishes.wanted.end(), std::back_inserter(listed),
                 names_kernel);
    if (!wishes.kernel.empty() || (listed.empty() && !wishes.updates)) {
        return wishes.kernel;
    }
    constexpr std::string_view prefix = "vmlinuz-";
    std::string newest;
    for (const std::string& name : tree.list("/boot")) {
        if (!name.starts_with(prefix) || name.find("rescue") != std::string::npos ||
            name.ends_with("+debug")) {
            continue;
        }
        const std::string release = name.substr(prefix.size());
        const bool is_wanted =
            listed.empty() || std::any_of(listed.begin(), listed.end(),
                                          [&](const auto& wish) { return brings(wish, release); });
        if (is_wanted && is_newer_release(release, newest)) {
            newest = release;
        }
    }
    return newest;
}

std::string entry_for_release(Tree& tree, const std::string& grub, const std::string& release) {
    const auto menu = tree.read(grub + "/grub.cfg");
    if (menu && !heeds_saved_entry(*menu)) {
        throw Error{
            grub + "/grub.cfg does not boot the saved entry; make it anew with GRUB_DEFAULT=saved"};
    }
    if (!menu || menu->find("blscfg") != std::string::npos) {
        for (const std::string& name : tree.list("/boot/loader/entries")) {
            if (name.ends_with(".conf") &&
                boots_release(tree.read("/boot/loader/entries/" + name).value_or(""), release)) {
                return name.substr(0, name.rfind('.'));
            }
        }
    }
    if (const auto entry = menu_entry_for(menu.value_or(""), release)) {
        return *entry;
    }
    throw Error{fmt::format("neither {}/grub.cfg nor /boot/loader/entries has the kernel {}", grub,
                            release)};
}

/// False if that failed.
bool set_default(Target& target, const std::string& grub, const std::string& release) {
    Tree& tree = target.tree;
    const std::string path = tree.folders().follow(grub + "/grubenv").value_or(grub + "/grubenv");
    const std::string entry = entry_for_release(tree, grub, release);
    const Item before = tree.look(path, Tree::Depth::content);
    if (before.exists() && before.type != Item::Type::file) {
        throw Error{path + " does not lead to a plain file"};
    }
    Item after = before.exists() ? before : Item{Item::Type::file, 0644, ::geteuid(), ::getegid()};
    try {
        after.content = with_saved_entry(before.content, entry);
    } catch (const Error& error) {
        throw Error{fmt::format("{}: {}", path, error.what())};
    }
    return after.is_like(before) ||
           target.apply({{{"kernel", release, "GRUB's default, in " + path}, path, before, after}})
               .empty();
}

}  // namespace

void sync_kernel(Target& target, const PackageWishes& wishes) {
    Tree& tree = target.tree;
    target.report.step("looking at", "/boot");
    const std::string release = wanted_release(tree, wishes);
    if (release.empty()) {
        return;
    }
    if (!tree.status("/boot/vmlinuz-" + release)) {
        throw Error{fmt::format("[Packages] kernel: there is no /boot/vmlinuz-{}", release)};
    }
    for (const std::string grub : {"/boot/grub2", "/boot/grub"}) {
        if (tree.status(grub + "/grubenv") || tree.status(grub + "/grub.cfg")) {
            if (set_default(target, grub, release)) {
                note_default_kernel(target, release);
            }
            return;
        }
    }
    if (tree.is_live() && release != running_kernel()) {
        target.report.warning(
            fmt::format("the kernel {} cannot be made the default: /boot has no GRUB", release));
    }
}

void note_default_kernel(Target& target, const std::string& release) {
    State& state = target.state;
    if (state.kernel != release) {
        state.kernel = release;
        state.boot = boot_id();
        state.reboot_asked = false;
    }
}

std::string awaited_kernel(Target& target) {
    const State& state = target.state;
    if (state.kernel.empty() || state.kernel == running_kernel()) {
        return "";
    }
    if (state.boot == boot_id()) {
        return state.kernel;
    }
    // Another reboot would end the same way.
    if (target.tree.is_live()) {
        target.report.warning(
            fmt::format("the node has rebooted, but into {} and not its default, {}",
                        running_kernel(), state.kernel));
    }
    return "";
}

}  // namespace cairn::sync
