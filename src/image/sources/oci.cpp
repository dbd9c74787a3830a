// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/sources/oci.hpp"

#include <fmt/core.h>
#include <json-c/json.h>
#include <sys/utsname.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/json_reading.hpp"
#include "common/text.hpp"

namespace cairn::image {
namespace {

constexpr std::size_t largest_document = std::size_t{4} << 20;
constexpr std::size_t most_indexes = 8;
constexpr std::size_t most_descriptors = 10'000;
constexpr std::size_t most_layers = 1000;

JsonDocument parse(const Input& input, const std::string& name) {
    const std::string bytes = read_text(input, largest_document, name);
    json_tokener_error failure = json_tokener_success;
    JsonDocument document{json_tokener_parse_verbose(bytes.c_str(), &failure), json_object_put};
    if (json_object_is_type(document.get(), json_type_object) == 0) {
        throw Error{fmt::format("{} is not a JSON object: {}", name,
                                failure == json_tokener_success
                                    ? "it is another kind of value"
                                    : json_tokener_error_desc(failure))};
    }
    return document;
}

std::vector<json_object*> list(const JsonDocument& document, const char* key,
                               const std::string& name) {
    json_object* const array = json_member(document.get(), key);
    if (json_object_get_int(json_member(document.get(), "schemaVersion")) != 2 ||
        json_object_is_type(array, json_type_array) == 0) {
        throw Error{fmt::format("{} is not of schemaVersion 2 with a list of {}", name, key)};
    }
    return json_items(document.get(), key);
}

std::string platform_of(json_object* description) {
    const std::string architecture = json_string(description, "architecture");
    const std::string variant = json_string(description, "variant");
    return architecture.empty() ? ""
                                : fmt::format("{}/{}{}{}", json_string(description, "os"),
                                              architecture, variant.empty() ? "" : "/", variant);
}

std::string own_platform() {
    utsname system{};
    ::uname(&system);
    const std::string machine = system.machine;
    return "linux/" + (machine == "x86_64" ? "amd64" : machine == "aarch64" ? "arm64" : machine);
}

struct Descriptor {
    std::string digest;
    std::int64_t size = -1;

    explicit Descriptor(json_object* object) : digest{json_string(object, "digest")} {
        if (json_object_is_type(json_member(object, "size"), json_type_int) != 0) {
            size = json_object_get_int64(json_member(object, "size"));
        }
    }
};

struct Image {
    Descriptor manifest;
    /// Its own and those of the indexes above it, digests included.
    std::vector<std::string> names;
    std::string label;
    std::string platform;
};

class Layout {
  public:
    Layout(const LayoutFiles& files, const std::string& name) : files_{files}, name_{name} {}

    std::vector<Image> images() {
        const Slice mark = file("/oci-layout");
        const std::string version =
            json_string(parse(mark.input(), mark.name).get(), "imageLayoutVersion");
        if (!version.starts_with("1.")) {
            throw Error{
                fmt::format("{}: cannot read layout version {}", mark.name, quote(version))};
        }
        const Slice index = file("/index.json");
        std::vector<Image> found;
        collect(parse(index.input(), index.name), index.name, nullptr, 1, found);
        return found;
    }

    /// The index need not say it; the image's configuration does.
    [[nodiscard]] std::string platform(const Image& image) const {
        if (!image.platform.empty()) {
            return image.platform;
        }
        return platform_of(
            load(Descriptor{json_member(load(image.manifest).get(), "config")}).get());
    }

    [[nodiscard]] std::vector<OciLayer> layers(const Image& image) const {
        const JsonDocument manifest = load(image.manifest);
        load(Descriptor{json_member(manifest.get(), "config")});
        std::vector<OciLayer> layers;
        for (json_object* layer : list(manifest, "layers", blob(image.manifest).blob.name)) {
            const std::string type = json_string(layer, "mediaType");
            if (!type.ends_with(".tar") && !type.ends_with("gzip") && !type.ends_with("zstd")) {
                throw Error{
                    fmt::format("{}: cannot unpack a layer of type {}", name_, quote(type))};
            }
            if (layers.size() == most_layers) {
                throw Error{
                    fmt::format("{}: the image has more than {} layers", name_, most_layers)};
            }
            layers.push_back(blob(Descriptor{layer}));
        }
        return layers;
    }

  private:
    [[nodiscard]] Slice file(const std::string& path) const {
        auto found = files_(path);
        if (!found) {
            throw Error{
                fmt::format("{} is not a whole OCI layout: it has no {}", name_, path.substr(1))};
        }
        return *found;
    }

    [[nodiscard]] OciLayer blob(const Descriptor& descriptor) const {
        constexpr std::string_view algorithm = "sha256:";
        const auto digest = descriptor.digest.starts_with(algorithm)
                                ? Digest::parse(descriptor.digest.substr(algorithm.size()))
                                : std::nullopt;
        if (!digest) {
            throw Error{
                fmt::format("{}: {} is not a sha256 digest", name_, quote(descriptor.digest))};
        }
        const Slice found = file("/blobs/sha256/" + digest->hex());
        if (found.size != static_cast<std::uint64_t>(descriptor.size)) {
            throw Error{fmt::format("{} is damaged: it has {} bytes, not {}", found.name,
                                    found.size, descriptor.size)};
        }
        return {found, *digest};
    }

    JsonDocument load(const Descriptor& descriptor) const {
        const auto [slice, digest] = blob(descriptor);
        return parse(verified(slice.input(), digest, slice.name), slice.name);
    }

    void collect(const JsonDocument& index, const std::string& index_name, const Image* above,
                 std::size_t depth, std::vector<Image>& found) {
        for (json_object* item : list(index, "manifests", index_name)) {
            if (depth > most_indexes || ++descriptors_ > most_descriptors) {
                throw Error{
                    fmt::format("{}: indexes nest more than {} deep, or have more than {} entries",
                                name_, most_indexes, most_descriptors)};
            }
            Image image{Descriptor{item}};
            image.platform = platform_of(json_member(item, "platform"));
            if (above != nullptr) {
                image.names = above->names;
                image.label = above->label;
            }
            image.names.push_back(image.manifest.digest);
            for (const char* key :
                 {"io.containerd.image.name", "org.opencontainers.image.ref.name"}) {
                if (std::string given = json_string(json_member(item, "annotations"), key);
                    !given.empty()) {
                    image.label = depth == 1 ? given : image.label;
                    image.names.push_back(std::move(given));
                }
            }
            const std::string type = json_string(item, "mediaType");
            // Signatures and attestations stand among the images.
            const bool is_artifact =
                image.platform == "unknown/unknown" || json_member(item, "artifactType") != nullptr;
            if (type == "application/vnd.oci.image.index.v1+json" ||
                type == "application/vnd.docker.distribution.manifest.list.v2+json") {
                collect(load(image.manifest), blob(image.manifest).blob.name, &image, depth + 1,
                        found);
            } else if (!is_artifact &&
                       (type == "application/vnd.oci.image.manifest.v1+json" ||
                        type == "application/vnd.docker.distribution.manifest.v2+json")) {
                found.push_back(std::move(image));
            }
        }
    }

    const LayoutFiles& files_;
    const std::string& name_;
    std::size_t descriptors_ = 0;
};

bool is_one_image(const std::vector<Image>& images) {
    return !images.empty() && std::all_of(images.begin(), images.end(), [&](const Image& image) {
        return image.manifest.digest == images.front().manifest.digest;
    });
}

std::string describe(const std::vector<Image>& images) {
    constexpr std::size_t most_shown = 20;
    std::string lines;
    for (std::size_t i = 0; i < std::min(images.size(), most_shown); ++i) {
        const Image& image = images[i];
        lines += fmt::format("\n  {} {}",
                             quote(image.label.empty() ? image.manifest.digest : image.label),
                             image.platform.empty() ? "" : "for " + quote(image.platform));
    }
    return std::string{lines.substr(0, lines.find_last_not_of(' ') + 1)} +
           (images.size() > most_shown ? "\n  ..." : "");
}

}  // namespace

std::vector<OciLayer> find_layers(const LayoutFiles& files, const std::string& name,
                                  const OciChoice& choice) {
    Layout layout{files, name};
    const std::vector<Image> all = layout.images();
    if (all.empty()) {
        throw Error{name + " holds no image"};
    }
    std::vector<Image> chosen = all;
    if (!choice.reference.empty()) {
        std::erase_if(chosen, [&](const Image& image) {
            return std::count(image.names.begin(), image.names.end(), choice.reference) == 0;
        });
    }
    if (!choice.platform.empty() || !is_one_image(chosen)) {
        const std::string wanted =
            choice.platform.empty() ? own_platform() : to_lower(choice.platform);
        const auto is_exact = [&](const Image& image) { return layout.platform(image) == wanted; };
        const bool exact = std::any_of(chosen.begin(), chosen.end(), is_exact);
        std::erase_if(chosen, [&](const Image& image) {
            return exact ? !is_exact(image) : !layout.platform(image).starts_with(wanted + "/");
        });
    }
    if (!is_one_image(chosen)) {
        throw UsageError{fmt::format("{} holds {}; choose with --ref and --platform among:{}", name,
                                     chosen.empty() ? "no such image" : "several images",
                                     describe(chosen.empty() ? all : chosen))};
    }
    return layout.layers(chosen.front());
}

}  // namespace cairn::image
