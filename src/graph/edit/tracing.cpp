#include "graph/edit/tracing.hpp"

#include <algorithm>
#include <climits>
#include <deque>
#include <numeric>

#include "graph/edit/axes.hpp"

namespace archcast::graph::edit {
namespace {

/// The units along one axis of a tensor.
struct Marks {
  int axis = 0;
  Units units;
};

std::int64_t stride_of(const Shape& shape, int axis) {
  return static_cast<std::int64_t>(count_elements({shape.begin() + axis + 1, shape.end()}));
}

/// The same marks in another shape of the same elements. Nothing unless they follow a single axis of that.
std::optional<Marks> reshaped(const Marks& marks, const Shape& from, const Shape& to) {
  const std::int64_t stride = stride_of(from, marks.axis);
  if (count_elements(from) == 0 || count_elements(from) != count_elements(to)) return std::nullopt;
  const auto unit_at = [&](std::int64_t element) { return marks.units[(element / stride) % marks.units.size()]; };
  for (int axis = 0; axis < to.size(); ++axis) {
    const std::int64_t other_stride = stride_of(to, axis);
    Marks result{axis};
    for (std::int64_t at = 0; at < to[axis]; ++at) result.units.push_back(unit_at(at * other_stride));
    // Both patterns are constant within a step, and repeat after the period.
    const std::int64_t step = std::gcd(stride, other_stride);
    const std::int64_t period = std::lcm(stride * from[marks.axis], other_stride * to[axis]);
    std::int64_t element = 0;
    while (element < period && unit_at(element) == result.units[(element / other_stride) % to[axis]]) element += step;
    if (element >= period) return result;
  }
  return std::nullopt;
}

/// The units of `count` channels in the same groups. Nothing if a group has several units.
std::optional<Units> regrouped(const Units& units, int groups, std::int64_t count) {
  Units result;
  const std::size_t size = units.size() / groups;
  for (std::size_t at = 0; at < units.size(); ++at) {
    if (units[at] != units[at - (at % size)]) return std::nullopt;
    if (at % size == 0) result.insert(result.end(), count / groups, units[at]);
  }
  return result;
}

/// Spreads marks from tensor to tensor until nothing changes, and notes what each node would need.
class Tracer {
 public:
  enum class Outcome : std::uint8_t { traced, needs_larger_units, blocked };

  Tracer(const Observed& observed, const std::set<int>& barriers) : observed_(observed), barriers_(barriers) {}

  Outcome run(int layer, int channels_per_unit) {
    const Linear& seed = observed_.layers[layer].value();
    const std::string& input = observed_.model.nodes[layer].inputs.front();
    Marks marks{from_front(seed.channel_axis(), observed_.shape(input).size())};
    for (int channel = 0; channel < seed.inputs(); ++channel) marks.units.push_back(channel / channels_per_unit);
    current_ = layer;
    mark(input, marks);
    while (!waiting_.empty() && outcome_ == Outcome::traced) {
      trace.nodes.insert(current_ = waiting_.front());
      waiting_.pop_front();
      visit(observed_.model.nodes[current_]);
    }
    if (outcome_ != Outcome::traced) {
      trace.obstacle = current_;
      return outcome_;
    }
    const int units = static_cast<int>(seed.inputs()) / channels_per_unit;
    trace.group = {.units = units, .heads_per_unit = heads_ / units, .channels_per_unit = channels_per_unit};
    for (auto& entry : cuts_) trace.group.cuts.push_back(std::move(entry.second));
    return outcome_;
  }

  Trace trace;

 private:
  std::optional<Marks> marks_of(const std::string& tensor) const {
    return marks_.contains(tensor) ? std::optional(marks_.at(tensor)) : std::nullopt;
  }

  void stop(Outcome outcome = Outcome::blocked) { outcome_ = outcome; }

  void note(Cut::Kind kind, int position, const Marks& marks, Shape extent = {}) {
    cuts_[{current_, kind, position}] = {kind, current_, position, marks.axis, marks.units, std::move(extent)};
  }

  /// A fused projection gets its marks piece by piece, so they are merged with those that it has.
  void mark(const std::string& tensor, const Marks& marks) {
    if (tensor.empty() || std::ranges::count(marks.units, nobody) == marks.units.size()) return;
    const Shape& shape = observed_.shape(tensor);
    const int producer = observed_.wiring.producer(tensor);
    if (producer == nobody || marks.axis < 0 || marks.axis >= shape.size() || shape[marks.axis] != marks.units.size())
      return stop();
    Marks& own = marks_.try_emplace(tensor, marks.axis, Units(marks.units.size(), nobody)).first->second;
    if (own.axis != marks.axis) return stop();
    const Units before = own.units;
    for (std::size_t at = 0; at < marks.units.size(); ++at) {
      if (own.units[at] == nobody) own.units[at] = marks.units[at];
      if (marks.units[at] != nobody && marks.units[at] != own.units[at]) return stop(Outcome::needs_larger_units);
    }
    if (own.units == before) return;
    waiting_.push_back(producer);
    std::ranges::copy(observed_.wiring.readers(tensor), std::back_inserter(waiting_));
  }

  /// What no layer computes, such as a mask, may serve other blocks too. So only this node gets it cut.
  void mark_input(const Node& node, int position, const Marks& marks) {
    if (observed_.is_learned(node.inputs[position])) return mark(node.inputs[position], marks);
    note(Cut::Kind::operand, position, marks);
  }

  void visit(const Node& node) {
    if (barriers_.contains(current_) || !node.captured.empty()) return stop();
    if (node.type == "Shape") return visit_shape(node);
    if (observed_.is_layer(current_)) {
      visit_layer(node, observed_.layers[current_].value());
    } else if (node.is_any_of({"Reshape", "Flatten", "Squeeze", "Unsqueeze"})) {
      visit_reshape(node);
    } else if (const auto axis = marked_axis(node); axis && divides(node, *axis)) {
      node.type == "Concat" ? visit_concat(node, *axis) : visit_pieces(node, *axis);
    } else {
      visit_aligned(node);
    }
    for (int at = 0; at < node.outputs.size(); ++at) {
      const auto marks = marks_of(node.outputs[at]);
      if (!marks || !position(observed_.model.outputs, node.outputs[at])) continue;
      if (!is_cache(observed_.model, observed_.wiring, node.outputs[at])) return stop();
      note(Cut::Kind::output, at, *marks);
    }
  }

  void visit_shape(const Node& node) {
    const auto marks = marks_of(node.input(0));
    if (!marks) return stop();
    const std::int64_t length = observed_.shape(node.outputs.front()).at(0);
    const int entry = marks->axis - from_front(node.integer("start", 0), observed_.shape(node.input(0)).size());
    const auto passes_over_entry = [&](int reader) {
      const Node& pick = observed_.model.nodes[reader];
      const Shape picked = pick.type == "Gather" ? observed_.integers(pick, "", 1) : Shape();
      return picked.size() == 1 && from_front(picked.front(), length) != entry;
    };
    if (entry >= 0 && entry < length &&
        !std::ranges::all_of(observed_.wiring.readers(node.outputs.front()), passes_over_entry))
      note(Cut::Kind::shape, 0, {entry, marks->units}, {length});
  }

  void visit_layer(const Node& node, const Linear& layer) {
    const auto input = marks_of(node.input(0));
    const auto output = marks_of(node.outputs.front());
    const int axis = from_front(layer.channel_axis(), observed_.shape(node.outputs.front()).size());
    if ((input && input->axis != axis) || (output && output->axis != axis)) return stop();
    if (layer.groups == 1) {
      if (input) note(Cut::Kind::layer_inputs, 0, *input);
      if (output) note(Cut::Kind::layer_outputs, 0, *output);
      return;
    }
    const auto outputs = regrouped(input ? input->units : output.value().units, layer.groups, layer.outputs());
    const auto inputs = regrouped(output ? output->units : input.value().units, layer.groups, layer.inputs());
    if (!inputs || !outputs) return stop(Outcome::needs_larger_units);
    mark(node.input(0), {axis, *inputs});
    mark(node.outputs.front(), {axis, *outputs});
    note(Cut::Kind::layer_outputs, 0, {axis, *outputs});
  }

  void visit_reshape(const Node& node) {
    for (const auto& [from, to] :
         {std::pair(node.input(0), node.outputs.front()), {node.outputs.front(), node.input(0)}}) {
      const auto marks = marks_of(from);
      if (!marks) continue;
      const auto moved = reshaped(*marks, observed_.shape(from), observed_.shape(to));
      if (!moved) return stop(Outcome::needs_larger_units);
      mark(to, *moved);
    }
    if (node.type == "Reshape") note_size(node, 1);
  }

  /// The node's input at that position states the shape of its output.
  void note_size(const Node& node, int position) {
    const auto marks = marks_of(node.outputs.front());
    const Shape stated = observed_.integers(node, "", position);
    if (!marks || node.input(position).empty()) return;
    if (stated.empty()) return stop();
    const int entry =
        marks->axis + static_cast<int>(stated.size()) - static_cast<int>(observed_.shape(node.outputs.front()).size());
    // -1, 0 and 1 all leave the size to the input.
    if (entry >= 0 && stated[entry] > 1) note(Cut::Kind::size, position, {entry, marks->units}, {std::ssize(stated)});
  }

  std::optional<int> marked_axis(const Node& node) const {
    for (const Strings* tensors : {&node.outputs, &node.inputs}) {
      for (const std::string& tensor : *tensors) {
        if (marks_.contains(tensor)) return marks_.at(tensor).axis;
      }
    }
    return std::nullopt;
  }

  /// Whether the node joins or parts tensors along that axis.
  bool divides(const Node& node, int axis) const {
    const Shape& input = observed_.shape(node.input(0));
    if (node.is_any_of({"Concat", "Split"})) return from_front(node.integer("axis", 0), input.size()) == axis;
    return node.type == "Slice" && input.at(axis) != observed_.shape(node.outputs.front()).at(axis);
  }

  /// Passes marks both ways between a tensor and its piece that begins at `start`.
  void match(const std::string& whole, const std::string& piece, int axis, std::int64_t start) {
    if (const auto marks = marks_of(piece)) {
      Marks placed{marks->axis, Units(observed_.shape(whole).at(axis), nobody)};
      if (marks->axis != axis) return stop();
      std::ranges::copy(marks->units, placed.units.begin() + start);
      mark(whole, placed);
    }
    if (const auto marks = marks_of(whole)) {
      if (marks->axis != axis) return stop();
      const auto first = marks->units.begin() + start;
      mark(piece, {axis, {first, first + observed_.shape(piece).at(axis)}});
    }
  }

  void visit_concat(const Node& node, int axis) {
    std::int64_t start = 0;
    for (const std::string& piece : node.inputs) {
      match(node.outputs.front(), piece, axis, start);
      start += observed_.shape(piece).at(axis);
    }
  }

  void visit_pieces(const Node& node, int axis) {
    Shape ends{0};
    if (node.type == "Slice") {
      const Shape starts = observed_.integers(node, "", 1);
      const Shape steps = observed_.integers(node, "", 4);
      if (starts.size() != 1 || (!steps.empty() && steps.front() != 1)) return stop();
      ends = {std::max(
          0, from_front(std::max<std::int64_t>(starts.front(), INT_MIN / 2), observed_.shape(node.input(0)).at(axis)))};
    }
    for (const std::string& piece : node.outputs) {
      match(node.input(0), piece, axis, ends.back());
      ends.push_back(ends.back() + observed_.shape(piece).at(axis));
    }
    if (const auto marks = marks_of(node.input(0))) note(Cut::Kind::pieces, 0, *marks, ends);
  }

  void visit_aligned(const Node& node) {
    const std::optional<AxisMap> map = map_axes(observed_, node);
    if (!map) return stop();
    for (std::size_t at = 0; at < map->size(); ++at) {
      const auto marks = marks_of(node.inputs[at]);
      if (!marks) continue;
      const std::vector<int>& axes = (*map)[at];
      const auto found = std::ranges::find(axes, marks->axis);
      if (found == axes.end()) return stop();
      mark(node.outputs.front(), {static_cast<int>(found - axes.begin()), marks->units});
    }
    const auto marked =
        std::ranges::find_if(node.outputs, [&](const std::string& name) { return marks_.contains(name); });
    if (marked == node.outputs.end()) return stop();
    const Marks marks = marks_.at(*marked);
    for (const std::string& output : node.outputs) mark(output, marks);
    for (int at = 0; at < map->size(); ++at) {
      const int axis = (*map)[at].empty() ? nobody : (*map)[at][marks.axis];
      if (axis == mixed_axis) return stop();
      if (axis != nobody) mark_input(node, at, {axis, marks.units});
    }
    if (node.type == "Expand" || node.type == "Resize") note_size(node, node.type == "Expand" ? 1 : 3);
    if (node.type == "MatMul" && marks.axis + 2 < observed_.shape(*marked).size())
      heads_ = std::max(heads_, static_cast<int>(marks.units.size()));
  }

  const Observed& observed_;
  const std::set<int>& barriers_;
  std::map<std::string, Marks> marks_;
  std::map<std::tuple<int, Cut::Kind, int>, Cut> cuts_;
  std::deque<int> waiting_;
  int current_ = nobody;
  int heads_ = 0;
  Outcome outcome_ = Outcome::traced;
};

}  // namespace

Trace trace_inputs(const Observed& observed, int layer, const std::set<int>& barriers) {
  const auto channels = static_cast<int>(observed.layers[layer].value().inputs());
  Trace last;
  for (int per_unit = 1; 2 * per_unit <= channels; ++per_unit) {
    if (channels % per_unit != 0) continue;
    Tracer tracer(observed, barriers);
    const Tracer::Outcome outcome = tracer.run(layer, per_unit);
    last = std::move(tracer.trace);
    if (outcome != Tracer::Outcome::needs_larger_units) break;
  }
  return last;
}

}  // namespace archcast::graph::edit
