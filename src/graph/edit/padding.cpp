#include "graph/edit/padding.hpp"

#include <algorithm>
#include <set>

#include "core/statistics.hpp"
#include "graph/edit/linear.hpp"

namespace archcast::graph::edit {
namespace {

bool reaches_softmax(const Model& model, const Wiring& wiring, const std::string& input) {
  std::set<std::string> reached{input};
  for (const Node& node : model.nodes) {
    const bool reads_it =
        std::ranges::any_of(node.inputs, [&](const std::string& name) { return reached.contains(name); });
    if (!reads_it || reads_only_sizes(node) || node.type == "MatMul" || Linear::of(model, wiring, node)) continue;
    if (node.type == "Softmax" || node.type.ends_with("Attention")) return true;
    reached.insert(node.outputs.begin(), node.outputs.end());
  }
  return false;
}

/// For each position, whether it is kept. A mask either marks those with 1, or is added and leaves them at 0. Empty for
/// values that are neither.
std::vector<bool> kept_by(const Array& mask) {
  const std::vector<double> values = mask.numbers();
  const bool is_added = std::ranges::any_of(values, [](double value) { return value < 0; });
  std::vector<bool> kept;
  for (const double value : values) {
    if (!is_added && value != 0 && value != 1) return {};
    kept.push_back(is_added ? value == 0 : value == 1);
  }
  return kept;
}

/// PyTorch's key_padding_mask marks the padding, and not the data. Padding shows itself by repeating one value, so a
/// mask is taken that way round if an input varies where it is not marked, and only there.
bool marks_padding(const std::vector<bool>& marked, const Arrays& call) {
  const auto is_like_padding = [&](const auto& entry) {
    const Array& array = entry.second;
    if (array.shape.size() < 2 || array.shape[0] * array.shape[1] != marked.size()) return false;
    const std::size_t size = array.bytes.size() / marked.size();
    std::set<std::string_view> inside;
    std::set<std::string_view> outside;
    for (std::size_t at = 0; at < marked.size(); ++at)
      (marked[at] ? inside : outside).insert(std::string_view(array.bytes).substr(at * size, size));
    return inside.size() <= 1 && outside.size() > 1;
  };
  return std::ranges::count(marked, true) == 0 || std::ranges::any_of(call, is_like_padding);
}

}  // namespace

Padding::Padding(const Model& model) {
  const Wiring wiring(model);
  std::ranges::copy_if(model.inputs, std::back_inserter(masks_),
                       [&](const std::string& input) { return reaches_softmax(model, wiring, input); });
}

std::vector<std::size_t> Padding::real_rows(const Shape& shape, const Arrays& call) const {
  const auto rows = static_cast<std::int64_t>(count_elements({shape.begin(), shape.end() - (shape.empty() ? 0 : 1)}));
  Indices real = first_indices(rows);
  for (const std::string& name : masks_) {
    const Array& mask = call.at(name);
    if (mask.shape.size() < 2 || mask.bytes.empty()) continue;
    const std::int64_t batch = mask.shape.front();
    const std::int64_t length = mask.shape.back();
    const std::int64_t tokens = rows / batch;
    // With a cache, the mask is longer than the call's tokens, and ends with them.
    const bool has_tokens =
        rows % batch == 0 && tokens <= length && std::ranges::any_of(call, [&](const auto& entry) {
          return entry.second.shape.size() > 1 && entry.second.shape[0] == batch && entry.second.shape[1] == tokens;
        });
    std::vector<bool> kept = has_tokens ? kept_by(mask) : std::vector<bool>();
    if (kept.size() != batch * length) continue;
    if (marks_padding(kept, call)) kept.flip();
    const bool is_time_major = shape.size() == 3 && shape[0] != batch;
    std::erase_if(real, [&](std::int64_t row) {
      const std::int64_t sequence = is_time_major ? row % batch : row / tokens;
      return !kept[((sequence + 1) * length) - tokens + (is_time_major ? row / batch : row % tokens)];
    });
    break;
  }
  return real;
}

}  // namespace archcast::graph::edit
