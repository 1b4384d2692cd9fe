#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace archcast::inline core {

/// A mistake in the user's input. Its message says where, what, and what would work. The exit status is 2.
class UserError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown by work that its caller has cancelled, once it has saved what it can.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// How a message refers to one of the caller's options. The command line rewrites this as its flag.
inline std::string option_name(std::string_view name) { return fmt::format("the option `{}`", name); }

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw UserError(fmt::format(message, std::forward<Args>(args)...));
}

/// Runs `work`, and puts `place()` in front of any UserError that it throws.
template <typename Place, typename Work>
auto with_place(const Place& place, const Work& work) {
  try {
    return work();
  } catch (const UserError& error) {
    fail("{}: {}", place(), error.what());
  }
}

/// Refuses a stored file whose format version this build cannot read.
inline void check_version(std::string_view file, std::string_view format, long found, long newest) {
  if (found >= 1 && found <= newest) return;
  fail("{}: {} version {} is not supported (the newest here is {}); it was probably written by a newer archcast", file,
       format, found, newest);
}

}  // namespace archcast::inline core
