// SPDX-License-Identifier: GPL-2.0-or-later
#include "image/object.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zstd.h>

#include <array>
#include <system_error>

#include "common/paths.hpp"

namespace cairn::image {
namespace {

using Buffer = std::array<char, 256 << 10>;

/// Setting up a context costs more than packing a small file, so each thread keeps one.
template <typename T>
std::unique_ptr<T>& spare() {
    thread_local std::unique_ptr<T> kept;
    return kept;
}

template <typename T>
std::unique_ptr<T> take_spare() {
    std::unique_ptr<T> taken = spare<T>() ? std::move(spare<T>()) : std::make_unique<T>();
    if (!taken->context) {
        throw std::bad_alloc{};
    }
    return taken;
}

struct Decoder {
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
    Buffer packed;
    Buffer plain;
};

}  // namespace

struct ObjectWriter::Codec {
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
    Buffer packed;
};

std::string object_path(std::string_view objects, const Digest& digest) {
    return fmt::format("{}/{}", objects, digest.hex().insert(2, "/"));
}

std::vector<Digest> list_objects(const std::string& objects) {
    std::vector<Digest> digests;
    for (const std::string& prefix : list_folder(objects)) {
        if (prefix.size() != 2) {
            continue;
        }
        for (const std::string& rest : list_folder(path_in(objects, prefix))) {
            if (const auto digest = Digest::parse(prefix + rest)) {
                digests.push_back(*digest);
            }
        }
    }
    return digests;
}

void read_object(std::string_view objects, const Digest& digest, std::uint64_t limit,
                 const std::function<void(std::string_view)>& out) {
    const std::string path = object_path(objects, digest);
    const auto damaged = [&](std::string_view cause) {
        return DamagedObject{fmt::format("the object {} is damaged: {}", path, cause)};
    };
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC)};
    if (!file && errno == ENOENT) {
        throw DamagedObject{fmt::format("the object {} is missing", path)};
    }
    // A bad sector, or something else in the file's place. Other failures are not the object's.
    const auto checked = [&](long result) {
        if (const int code = errno;
            result < 0 && (code == EIO || code == EBADMSG || code == EUCLEAN || code == EISDIR ||
                           code == ELOOP)) {
            throw damaged(std::generic_category().message(code));
        }
        return check_system(result, "cannot read", path);
    };
    checked(file.get());

    auto decoder = take_spare<Decoder>();
    auto& [context, packed, plain] = *decoder;
    Hasher hasher;
    std::size_t wanted = 1;
    while (const int count =
               checked(TEMP_FAILURE_RETRY(::read(file.get(), packed.data(), packed.size())))) {
        // Zstandard takes a frame's last byte only when it has given all of the output.
        for (ZSTD_inBuffer input{packed.data(), static_cast<std::size_t>(count), 0};
             input.pos < input.size;) {
            ZSTD_outBuffer output{plain.data(), plain.size(), 0};
            wanted = ZSTD_decompressStream(context.get(), &output, &input);
            if (ZSTD_isError(wanted) != 0) {
                throw damaged(ZSTD_getErrorName(wanted));
            }
            if (output.pos > limit) {
                throw damaged("it is too long");
            }
            limit -= output.pos;
            hasher.add({plain.data(), output.pos});
            out({plain.data(), output.pos});
        }
    }
    if (wanted != 0) {
        throw damaged("it is cut short");
    }
    if (hasher.finish() != digest) {
        throw damaged("its digest is wrong");
    }
    spare<Decoder>() = std::move(decoder);
}

ObjectWriter::ObjectWriter(UniqueFd file, std::string name)
    : file_{std::move(file)}, name_{std::move(name)}, codec_{take_spare<Codec>()} {}

ObjectWriter::~ObjectWriter() = default;

void ObjectWriter::write(std::string_view data) {
    compress(data, false);
}

std::uint64_t ObjectWriter::finish(std::string_view data) {
    compress(data, true);
    spare<Codec>() = std::move(codec_);
    if (file_) {
        close_written(std::move(file_), name_);
    }
    return size_;
}

void ObjectWriter::compress(std::string_view data, bool last) {
    ZSTD_inBuffer input{data.data(), data.size(), 0};
    std::size_t pending = 0;
    do {
        ZSTD_outBuffer output{codec_->packed.data(), codec_->packed.size(), 0};
        pending = ZSTD_compressStream2(codec_->context.get(), &output, &input,
                                       last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(pending) != 0) {
            throw Error{fmt::format("cannot compress {}: {}", name_, ZSTD_getErrorName(pending))};
        }
        if (file_) {
            write_all(file_.get(), {codec_->packed.data(), output.pos}, name_);
        }
        size_ += output.pos;
    } while (last ? pending != 0 : input.pos < input.size);
}

}  // namespace cairn::image
