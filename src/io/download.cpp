#include "io/download.hpp"

#include <curl/curl.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <memory>
#include <stdexcept>

namespace archcast::io {
namespace {

struct Body {
  std::string bytes;
  std::size_t most;
};

std::size_t receive(char* data, std::size_t /*one*/, std::size_t count, void* to) {
  auto& [bytes, most] = *static_cast<Body*>(to);
  bytes.append(data, count);
  return bytes.size() > most ? 0 : count;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string download(const std::string& url, std::size_t size, const std::string& hash) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(), curl_easy_cleanup);
  Body body{"", size};
  std::array<char, CURL_ERROR_SIZE> reason{};
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_FOLLOWLOCATION, 1L);
  // The certificates that libcurl was built with are not on every machine that it runs on.
  if (const char* certificates = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, certificates);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_CONNECTTIMEOUT, 20L);
  set(CURLOPT_LOW_SPEED_LIMIT, 100L);
  set(CURLOPT_LOW_SPEED_TIME, 30L);
  set(CURLOPT_ERRORBUFFER, reason.data());
  set(CURLOPT_WRITEFUNCTION, receive);
  set(CURLOPT_WRITEDATA, &body);

  CURLcode status = CURLE_PARTIAL_FILE;
  for (int tries = 0;
       tries < 3 && (status == CURLE_PARTIAL_FILE || status == CURLE_RECV_ERROR || status == CURLE_GOT_NOTHING);
       ++tries) {
    body.bytes.clear();
    status = curl_easy_perform(handle.get());
  }
  if (body.bytes.size() > size)
    throw std::runtime_error(fmt::format("{}: it is larger than the catalogue's {} bytes", url, size));
  if (status != CURLE_OK) throw std::runtime_error(fmt::format("{}: cannot download: {}", url, reason.data()));
  if (sha256(body.bytes) != hash)
    throw std::runtime_error(
        fmt::format("{}: its SHA-256 is {}, and the catalogue's {}", url, sha256(body.bytes), hash));
  return std::move(body.bytes);
}

}  // namespace archcast::io
