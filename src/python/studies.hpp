#pragma once

#include <nanobind/nanobind.h>

namespace archcast::python {

/// The optimiser, and what other tuners need of it.
void bind_studies(nanobind::module_& module);

}  // namespace archcast::python
