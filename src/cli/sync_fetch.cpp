// SPDX-License-Identifier: GPL-2.0-or-later
// sync-fetch COPY CHECKSUM PLACE...: copies the first of the files or URLs that exists, and prints
// its checksum. COPY and CHECKSUM may be empty. The status is 3 if none exists. It is a program of
// its own so that a source that hangs can be left behind.
#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <sys/stat.h>

#include <array>
#include <memory>

#include "cli/report.hpp"
#include "common/error.hpp"
#include "common/paths.hpp"

namespace {

using namespace cairn;
using Sink = std::function<void(std::string_view)>;

constexpr int not_there = 3;

bool read_local(const std::string& path, const Sink& sink) {
    const UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!file && (errno == ENOENT || errno == ENOTDIR)) {
        return false;
    }
    check_system(file.get(), "cannot open", path);
    std::string buffer(std::size_t{1} << 20, '\0');
    while (const int count = check_system(::read(file.get(), buffer.data(), buffer.size()),
                                          "cannot read", path)) {
        sink({buffer.data(), static_cast<std::size_t>(count)});
    }
    return true;
}

struct Download {
    const Sink& sink;
    std::exception_ptr failure;
};

std::size_t take_data(char* data, std::size_t /*one*/, std::size_t size, void* context) noexcept {
    auto& download = *static_cast<Download*>(context);
    try {
        download.sink({data, size});
        return size;
    } catch (...) {
        download.failure = std::current_exception();
        return 0;
    }
}

bool read_web(const std::string& url, const Sink& sink) {
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl{curl_easy_init(),
                                                                   curl_easy_cleanup};
    if (!curl) {
        throw Error{"cannot set up libcurl"};
    }
    Download download{sink};
    curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
    curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 5L);
    curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, take_data);
    curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &download);
    const CURLcode code = curl_easy_perform(curl.get());
    long status = 0;
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
    if (download.failure) {
        std::rethrow_exception(download.failure);
    }
    if (code != CURLE_OK && status != 404) {
        throw Error{code == CURLE_HTTP_RETURNED_ERROR ? fmt::format("HTTP status {}", status)
                                                      : curl_easy_strerror(code)};
    }
    return code == CURLE_OK;
}

int fetch(const std::string& copy, const std::string& expected,
          const std::vector<std::string>& places) {
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> sum{EVP_MD_CTX_new(),
                                                                      EVP_MD_CTX_free};
    constexpr std::size_t md5_digits = 32;
    if (EVP_DigestInit(sum.get(), expected.size() == md5_digits ? EVP_md5() : EVP_sha256()) != 1) {
        throw Error{"this machine's OpenSSL refuses that kind of checksum"};
    }
    UniqueFd output =
        open_file(copy.empty() ? "/dev/null" : copy, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const Sink sink = [&](std::string_view data) {
        EVP_DigestUpdate(sum.get(), data.data(), data.size());
        write_all(output.get(), data, copy);
    };
    const auto source = std::ranges::find_if(places, [&](const std::string& place) {
        return place.starts_with('/') ? read_local(place, sink) : read_web(place, sink);
    });
    if (source == places.end()) {
        return not_there;
    }
    if (expected.empty() && !copy.empty() && source->starts_with('/')) {
        for (const std::string& path :
             {*source, parent_folder(*source), parent_folder(places.back())}) {
            if (struct stat status{};
                ::stat(path.c_str(), &status) != 0 || (status.st_mode & S_IWOTH) != 0) {
                throw Error{"any user may write " + path + ", and the list has no checksum"};
            }
        }
    }
    close_written(std::move(output), copy);
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    EVP_DigestFinal(sum.get(), bytes.data(), &size);
    std::string found;
    for (const unsigned char byte : std::span{bytes}.first(size)) {
        found += fmt::format("{:02x}", byte);
    }
    if (!expected.empty() && found != expected) {
        throw Error{fmt::format("its checksum is {}, not {}", found, expected)};
    }
    fmt::print("{}\n", found);
    return 0;
}

}  // namespace

int main(int argc, char** argv) {
    return cli::report_errors("sync-fetch", [&] {
        if (argc < 4) {
            throw UsageError{"this program is a part of cairn sync"};
        }
        return fetch(argv[1], argv[2], {argv + 3, argv + argc});
    });
}
