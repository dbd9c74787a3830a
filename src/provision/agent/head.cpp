// SPDX-License-Identifier: GPL-2.0-or-later
#include "provision/agent/head.hpp"

#include <curl/curl.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "common/deadline.hpp"
#include "common/encoding.hpp"
#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/text.hpp"
#include "image/location.hpp"

namespace cairn::provision {
namespace {

constexpr long first_privileged_port = 665;
constexpr long privileged_ports = 1024 - first_privileged_port;

struct Answer {
    CURL* curl;
    /// Takes the body of a good answer, if it is not negative.
    int file;
    std::string text;

    [[nodiscard]] long status() const {
        long code = 0;
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
        return code;
    }
};

std::size_t take(char* data, std::size_t /*one*/, std::size_t size, void* context) noexcept {
    Answer& answer = *static_cast<Answer*>(context);
    try {
        if (answer.file >= 0 && answer.status() == 200) {
            write_all(answer.file, {data, size}, "");
        } else {
            answer.text.append(data, size);
        }
        return answer.text.size() > default_read_limit ? 0 : size;
    } catch (const std::exception&) {
        return 0;
    }
}

}  // namespace

Head::Head(std::string url, std::chrono::milliseconds patience)
    : url_{without_trailing_slashes(std::move(url))},
      patience_{patience},
      curl_{curl_easy_init(), curl_easy_cleanup} {
    if (!url_.starts_with("http://")) {
        throw UsageError{quote(url_) + " is not an address such as http://10.1.0.1:8470"};
    }
    if (!curl_) {
        throw Error{"cannot set up libcurl"};
    }
    curl_easy_setopt(curl_.get(), CURLOPT_PROXY, "");
    curl_easy_setopt(curl_.get(), CURLOPT_CONNECTTIMEOUT, 10L);
    curl_easy_setopt(curl_.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl_.get(), CURLOPT_LOW_SPEED_TIME, 60L);
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEFUNCTION, take);
    if (::geteuid() == 0) {
        curl_easy_setopt(curl_.get(), CURLOPT_LOCALPORT, first_privileged_port);
        curl_easy_setopt(curl_.get(), CURLOPT_LOCALPORTRANGE, privileged_ports);
    }
}

std::string Head::call(const std::string& path, const std::string_view* body, int file) {
    Answer answer{curl_.get(), file};
    curl_easy_setopt(curl_.get(), CURLOPT_URL, (url_ + path).c_str());
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &answer);
    if (body == nullptr) {
        curl_easy_setopt(curl_.get(), CURLOPT_HTTPGET, 1L);
    } else {
        curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDSIZE, static_cast<long>(body->size()));
        curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDS, body->empty() ? "" : body->data());
    }
    const Deadline deadline{patience_};
    CURLcode code = curl_easy_perform(curl_.get());
    while (!deadline.passed() && answer.status() == 0 &&
           (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
            code == CURLE_OPERATION_TIMEDOUT)) {
        std::this_thread::sleep_for(std::chrono::seconds{1});
        code = curl_easy_perform(curl_.get());
    }
    if (code != CURLE_OK || answer.status() != 200) {
        throw Error{fmt::format("{}{}: {}", url_, path,
                                code != CURLE_OK ? curl_easy_strerror(code)
                                                 : one_line(trim(answer.text).substr(0, 300)))};
    }
    return answer.text;
}

NodeIdentity Head::identity() {
    return parse_identity(call("/node", nullptr, -1), url_);
}

NodeIdentity parse_identity(std::string_view text, const std::string& url) {
    inventory::Attributes values;
    NodeIdentity node;
    for (const std::string_view line : split(text, '\n')) {
        if (const auto words = split_words(line); words.size() == 2) {
            values[std::string{words[0]}] = words[1];
            if (words[0] == "addon" && image::is_valid_name(words[1])) {
                node.addons.emplace_back(words[1]);
            }
        }
    }
    if (values["cairn-node"] != "1" || !inventory::is_label(values["name"])) {
        throw Error{url + " does not answer as this version of cairn serve would"};
    }
    node.name = values["name"];
    node.domain = values["domain"];
    node.types = values["types"];
    node.is_in_window = values["window"] == "open";
    return node;
}

void Head::download(const std::string& path, const std::string& file) {
    UniqueFd copy = open_file(file, O_WRONLY | O_CREAT | O_EXCL, 0600);
    call(path, nullptr, copy.get());
    close_written(std::move(copy), file);
}

std::string Head::post(const std::string& path, std::string_view body) {
    return call(path, &body, -1);
}

}  // namespace cairn::provision
