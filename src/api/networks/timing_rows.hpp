#pragma once

// Timings as the rows of a table.

#include <map>

#include "api/networks/runtimes.hpp"
#include "api/networks/selection.hpp"
#include "io/read_options.hpp"
#include "measure/timing.hpp"

namespace archcast::api {

struct TimingRequest : Selection {
  std::string hardware;  ///< The name to record. Blank for one made of the processor, threads and batch.
  int batch = 1;
  bool fastest = false;  ///< A row gets its fastest pass, and not the median.
  int repeats = 0;       ///< 0 for the runtime's usual number.
  std::uint64_t seed = 0;

  // These are for networks only.
  io::ModelInputs inputs;
  bool without_memory = false;
  RuntimeChoice runtime;

  measure::TimingOptions timing() const {
    return {repeats > 0 ? repeats : (runtime.command.empty() ? measure::TimingOptions().repeats : 1), seed,
            !without_memory};
  }
};

/// The columns that say what was measured, and then those of a timing. Layers have two more.
Strings with_timing_headers(Strings headers, bool layers);

/// Drops the columns of inputs and of memory that no row has.
void drop_blank_columns(data::Frame& rows);

/// The request's name for the hardware, or else one made of the machine and the batch.
std::string hardware_name(const TimingRequest& request, const measure::Machine& machine);

/// The cells that say how a row was timed, by their columns. What a runtime does not know or have is blank.
std::map<std::string, std::string> machine_cells(const measure::Machine& machine, bool fastest);

/// `subject` has the cells that say what was measured.
void add_timing(data::Frame& rows, Cells subject, const measure::Timing& timing, bool fastest);

/// Adds the columns that say what the rows were timed on.
void add_machine(data::Frame& rows, const TimingRequest& request, const measure::Machine& machine);

}  // namespace archcast::api
