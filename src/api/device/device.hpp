#pragma once

#include "api/networks/runtimes.hpp"
#include "api/run/run.hpp"
#include "report/text_layout.hpp"

namespace archcast::api {

struct DeviceRequest {
  std::string hardware;  ///< Blank for a name made of the processor, the runtime and its threads.
  Path out;              ///< The run folder. One that holds the same device is taken up again. Empty for none.
  RuntimeChoice runtime;
  double seconds = 180;
  /// A model of other devices to start from. "none" for none, and empty for the one that came with archcast.
  Path start;
  std::uint64_t seed = 0;
  Runner runner;  ///< Its threads are those of the runtime. Fitting uses every core.
};

struct LearnedDevice {
  Run run;
  std::string hardware;
  std::size_t probes = 0;
  double left_out_mape = 0;  ///< Of probes that were left out in turn, in percent.
  report::Findings findings;
};

/// Times probes of its own, and learns the latency of any ONNX model from them, and its memory if the runtime tells
/// that.
LearnedDevice measure_device(const DeviceRequest& request);

}  // namespace archcast::api
