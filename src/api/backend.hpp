#pragma once

#include <string_view>

#include "core/runner.hpp"
#include "neural/backend.hpp"

namespace archcast::api {

/// Loads the part of archcast that needs LibTorch, the first time that it is called. Null in the light build, which has
/// none.
const neural::Backend* find_backend();

/// Throws a UserError in the light build, which says that the `purpose` needs the full one.
const neural::Backend& require_backend(std::string_view purpose);

/// Whether this is the full build. It does not load LibTorch.
bool has_backend();

/// Throws a UserError if the runner names a device that there is not.
void check_device(const Runner& runner);

}  // namespace archcast::api
