// SPDX-License-Identifier: GPL-2.0-or-later
// `cairn image addon`.
#include <fmt/core.h>

#include <filesystem>

#include "cli/image_report.hpp"
#include "cli/image_sources.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/sources/addon_pack.hpp"

namespace cairn::cli {
namespace {

using namespace image;
using Effect = ImageContext::Effect;

struct AddonArguments {
    std::string folder, source, types, root;

    [[nodiscard]] std::string place(const ImageContext& context) const {
        return folder.empty() ? path_in(context.store_path(), "addons") : folder;
    }
};

Json to_json(const AddonManifest& manifest) {
    Json json = Json::object();
    json.set("name", manifest.name)
        .set("version", manifest.version)
        .set("description", manifest.description)
        .set("types", json_array(manifest.types))
        .set("order", manifest.order);
    return json;
}

Json to_json(const Addon& addon) {
    Json json = to_json(addon.manifest());
    json.set("id", addon.id().hex())
        .set("path", addon.file().name)
        .set("bytes", addon.file().size)
        .set("scripts", json_array(addon.scripts()));
    return json;
}

std::string title(const AddonManifest& manifest) {
    return manifest.version.empty() ? manifest.name : manifest.name + " " + manifest.version;
}

int pack_addon(const ImageContext& context, const AddonArguments& given) {
    const AddonSource source{without_trailing_slashes(given.source)};
    const std::string folder = given.place(context);
    const std::string path = path_in(folder, source.manifest().name + std::string{addon_suffix});
    if (given.folder.empty()) {
        static_cast<void>(context.open(Access::create));
    }
    Json result = to_json(source.manifest());
    if (!context.dry_run) {
        make_folders(folder, 0755);
        source.pack(path, ImageContext::observer());
        result = to_json(Addon{path});
    }
    result.set("path", path).set("file_count", source.file_count());
    context.print_result(std::move(result),
                         fmt::format("{} is in {}, with {}", title(source.manifest()), path,
                                     count_of(source.file_count(), "file")));
    return 0;
}

std::vector<Addon> addons_for(const std::vector<std::string>& types, const std::string& folder) {
    std::vector<Addon> addons = find_addons(folder);
    std::erase_if(addons, [&](const Addon& addon) {
        return !types.empty() && !addon.manifest().is_for(types);
    });
    return addons;
}

int list_addons(const ImageContext& context, const AddonArguments& given) {
    const auto types =
        given.types.empty() ? std::vector<std::string>{} : parse_node_types(given.types, "--type");
    Json list = Json::array();
    std::vector<Row> rows{{"ORDER", "NAME", "VERSION", "TYPES", "DESCRIPTION"}};
    for (const Addon& addon : addons_for(types, given.place(context))) {
        const AddonManifest& manifest = addon.manifest();
        list.append(to_json(addon));
        rows.push_back({std::to_string(manifest.order), manifest.name,
                        manifest.version.empty() ? "-" : manifest.version,
                        join(manifest.types, ","), manifest.description});
    }
    print_list(context, "addons", std::move(list), rows);
    return 0;
}

int apply_addons(const ImageContext& context, const AddonArguments& given) {
    const auto types = given.types.empty() ? node_types_of_kernel(read_file("/proc/cmdline"))
                                           : parse_node_types(given.types, "--type");
    if (types.empty()) {
        throw UsageError{"this node has no type; give --type, or boot it with cairn.type=TYPE"};
    }
    if (!given.root.empty() && !std::filesystem::is_directory(given.root)) {
        throw UsageError{fmt::format("--root: {} is not a folder", quote(given.root))};
    }
    const std::string root =
        given.root.empty() ? "/" : std::filesystem::canonical(given.root).string();
    std::vector<Addon> addons = addons_for(types, given.place(context));
    for (Addon& addon : addons) {
        addon.verify(ImageContext::observer());
    }
    Json applied = Json::array();
    run_interruptibly([&](Watcher watcher) {
        watcher.output = show_output;
        for (Addon& addon : addons) {
            watcher.check();
            if (!context.dry_run) {
                addon.apply(root, types, watcher);
            }
            const auto paths = addon.paths();
            applied.append(std::move(to_json(addon).set("files", json_array(paths))));
            if (!context.json) {
                auto parts = addon.scripts();
                parts.insert(parts.begin(), count_of(paths.size(), "file"));
                fmt::print("{}: {}\n", title(addon.manifest()), join(parts, ", "));
                std::fflush(stdout);
            }
        }
    });
    context.print_result(
        std::move(Json::object()
                      .set("types", json_array(types))
                      .set("root", root)
                      .set("addons", std::move(applied))),
        fmt::format("{} for {}", count_of(addons.size(), "add-on"), join(types, ",")));
    return 0;
}

}  // namespace

void declare_addon_commands(Command& image, ImageContext& context) {
    const auto given = std::make_shared<AddonArguments>();
    Command parent = image.subcommand(
        {"addon", "Packs add-ons, and applies them by node type.",
         "cairn image addon pack gpu-driver/\ncairn image addon apply --type gpu"});
    context.declare_store_options(parent);
    const auto add = [&](auto* action, Effect effect, const About& about) {
        return context
            .add(parent, effect, about,
                 [action, given, &context] { return action(context, *given); })
            .option("--addons", given->folder, "DIR", "The packed add-ons (addons in the store)");
    };
    add(pack_addon, Effect::changes,
        {"pack", "Packs a MANIFEST, files and scripts into one file.",
         "cairn image addon pack gpu-driver/"})
        .option("source", given->source, "DIR", "The folder with the MANIFEST")
        .required();
    add(list_addons, Effect::reports,
        {"list", "Lists the add-ons in the order in which they apply.",
         "cairn image addon list --type gpu"})
        .option("--type", given->types, "TYPES", "Only those for such a node");
    add(apply_addons, Effect::changes,
        {"apply", "Applies the add-ons for this node's type.",
         "cairn image addon apply\ncairn image addon apply --type gpu,login --root /sysroot"})
        .option("--type", given->types, "TYPES", "The node's types (the kernel's cairn.type)")
        .option("--root", given->root, "DIR", "Change this tree, and run scripts inside it");
}

}  // namespace cairn::cli
