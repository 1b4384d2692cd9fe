#include "measure/probes/probes.hpp"

#include <fmt/format.h>
#include "graph/onnx_files.hpp"
#include "measure/probes/families.hpp"

namespace archcast::measure {

namespace {

struct ProbeFamily {
  std::string_view name;
  void (*write)(ProbeNetwork&);
  /// How many of 200 probes are of this family, in each ProbePrecision.
  std::array<std::size_t, probe_precision_names.size()> counts;
};

template <TransformerUse use, bool fused>
void write_transformer_for(ProbeNetwork& net) {
  write_transformer(net, use, fused);
}

constexpr std::array<ProbeFamily, 8> probe_families{{
    {"convolutions", write_convolutional, {86, 2, 2, 10, 0}},
    {"vision transformer", write_transformer_for<TransformerUse::vision, false>, {12, 0, 2, 0, 0}},
    {"text transformer", write_transformer_for<TransformerUse::text, false>, {22, 2, 18, 3, 2}},
    {"decode step", write_transformer_for<TransformerUse::decode_step, false>, {13, 1, 5, 0, 2}},
    {"fused attention", write_transformer_for<TransformerUse::text, true>, {2, 0, 1, 0, 0}},
    {"fused decode step", write_transformer_for<TransformerUse::decode_step, true>, {2, 0, 0, 0, 1}},
    {"signals", write_signal, {6, 0, 0, 0, 0}},
    {"plain operators", write_plain_operators, {6, 0, 0, 0, 0}},
}};

}  // namespace

Probe make_probe(std::uint64_t number) {
  std::vector<std::pair<const ProbeFamily*, std::size_t>> kinds;
  for (const ProbeFamily& family : probe_families) {
    for (std::size_t precision = 0; precision < family.counts.size(); ++precision)
      kinds.insert(kinds.end(), family.counts[precision], {&family, precision});
  }
  const auto [family, precision] = Rng(number).pick(kinds);
  ProbeNetwork net(static_cast<ProbePrecision>(precision), mix_seed(number, 1));
  family->write(net);
  return {fmt::format("{} in {}", family->name, probe_precision_names[precision]), graph::onnx_from_text(net.text())};
}

}  // namespace archcast::measure
