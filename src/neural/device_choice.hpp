#pragma once

#include <optional>
#include <string>

#include "core/runner.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// The message without the stack trace and the advice that LibTorch adds to it.
std::string first_line(const std::exception& error);

/// Runs a kernel on the device. Gives the reason if that fails, as it does on a GPU that is full, busy or too old for
/// this build.
std::optional<std::string> why_unusable(torch::Device device);

/// Throws a UserError if there is no such device, or it cannot be used. For `auto` it warns and takes the CPU instead.
torch::Device choose_device(const Runner& runner);

std::string library_version();

}  // namespace archcast::neural
