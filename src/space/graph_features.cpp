#include "space/graph_features.hpp"

#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/reverse_graph.hpp>
#include <boost/range/iterator_range.hpp>
#include <cmath>
#include <numeric>

#include "graph/operators.hpp"

namespace archcast::space {
namespace {

/// The kinds that are counted. The products come first. A product also counts as `any_product`, and as `wide_window` if
/// its kernel is over 3.
enum Role : std::uint8_t {
  full_conv,
  pointwise_conv,
  depthwise_conv,
  dense_product,
  other_product,
  any_product,
  wide_window,
  normalisation,
  nonlinearity,
  max_pooling,
  mean_pooling,
  addition,
  multiplication,
  concatenation,
  roles
};
constexpr int product_roles = any_product;
constexpr int graph_stages = 5;
static_assert(GraphOutline::columns == roles + 2);

using ByRole = std::array<float, roles>;

std::optional<Role> role_of(graph::Kind kind) {
  using graph::Kind;
  switch (kind) {
    case Kind::conv:
    case Kind::grouped_conv:
    case Kind::transposed_conv:
      return full_conv;
    case Kind::pointwise_conv:
      return pointwise_conv;
    case Kind::depthwise_conv:
      return depthwise_conv;
    case Kind::dense:
      return dense_product;
    case Kind::matmul:
    case Kind::einsum:
    case Kind::recurrent:
      return other_product;
    case Kind::batch_norm:
    case Kind::layer_norm:
    case Kind::instance_norm:
    case Kind::local_norm:
      return normalisation;
    case Kind::relu:
    case Kind::hard_activation:
    case Kind::sigmoid:
    case Kind::erf:
    case Kind::gelu:
    case Kind::transcendental:
      return nonlinearity;
    case Kind::max_pool:
      return max_pooling;
    case Kind::average_pool:
      return mean_pooling;
    case Kind::add:
      return addition;
    case Kind::multiply:
      return multiplication;
    case Kind::concat:
      return concatenation;
    default:
      return std::nullopt;
  }
}

/// A graph's operators, between a vertex for all its inputs and one for all its outputs.
class SignalFlow {
 public:
  explicit SignalFlow(const graph::Graph& network)
      : source(static_cast<int>(network.operators.size())), sink(source + 1), flow_(flow_of(network)) {
    const std::vector<char> fed = reached_from(flow_, source);
    const std::vector<char> feeds = reached_from(boost::make_reverse_graph(flow_), sink);
    for (int vertex = 0; vertex <= sink; ++vertex) {
      is_live_.push_back(fed[vertex] != 0 && feeds[vertex] != 0);
      if (is_live_.back() && vertex < source) live.push_back(vertex);
    }
  }

  template <typename Use>
  void for_each_live_source(int vertex, const Use& use) const {
    for (const auto& arc : boost::make_iterator_range(boost::in_edges(vertex, flow_))) {
      if (const int from = boost::source(arc, flow_); is_live_[from]) use(from);
    }
  }

  const int source, sink;
  std::vector<int> live;  ///< The live operators, each after those that it reads.

 private:
  using Flow = boost::compressed_sparse_row_graph<boost::bidirectionalS, boost::no_property, boost::no_property,
                                                  boost::no_property, int, int>;

  Flow flow_of(const graph::Graph& network) const {
    Arcs arcs;
    const auto connect = [&](const std::vector<int>& tensors, int to) {
      const std::size_t first = arcs.size();
      for (const int id : tensors) {
        if (id == graph::Tensor::none || network.tensors[id].constant) continue;
        const int producer = network.tensors[id].producer;
        const std::pair arc(producer == graph::Tensor::none ? source : producer, to);
        if (std::ranges::count(std::span(arcs).subspan(first), arc) == 0) arcs.push_back(arc);
      }
    };
    for (int at = 0; at < source; ++at) {
      if (!network.operators[at].multiplies_by_zero) connect(network.operators[at].inputs, at);
    }
    connect(network.outputs, sink);
    return {boost::edges_are_unsorted_multi_pass, arcs.begin(), arcs.end(), sink + 1};
  }

  template <typename Graph>
  std::vector<char> reached_from(const Graph& graph, int start) const {
    std::vector<boost::default_color_type> colours(sink + 1, boost::white_color);
    boost::breadth_first_visit(graph, start, boost::color_map(colours.data()));
    std::vector<char> reached;
    for (const auto colour : colours) reached.push_back(colour == boost::white_color ? 0 : 1);
    return reached;
  }

  Flow flow_;
  std::vector<bool> is_live_;
};

/// 1 for each role that the operator has.
ByRole roles_of(const graph::Graph& network, const graph::Operator& op) {
  ByRole counts{};
  const std::optional<Role> role = role_of(graph::kind_of(network, op));
  if (!role) return counts;
  counts[*role] = 1;
  if (*role < product_roles) counts[any_product] = 1;
  if (*role < product_roles && !op.kernel.empty() && op.kernel.front() > 3) counts[wide_window] = 1;
  return counts;
}

/// The paths from the inputs to one vertex, and how often each role lies on them.
struct PathCounts {
  double log_paths = -INFINITY;
  ByRole least{}, mean{}, most{};

  void merge(const PathCounts& other) {
    if (std::isinf(log_paths)) {
      *this = other;
      return;
    }
    const double larger = std::max(log_paths, other.log_paths);
    log_paths = larger + std::log(std::exp(log_paths - larger) + std::exp(other.log_paths - larger));
    const auto share = static_cast<float>(std::exp(other.log_paths - log_paths));
    for (int role = 0; role < roles; ++role) {
      least[role] = std::min(least[role], other.least[role]);
      mean[role] += share * (other.mean[role] - mean[role]);
      most[role] = std::max(most[role], other.most[role]);
    }
  }

  void pass(const ByRole& own) {
    for (ByRole* counts : {&least, &mean, &most}) std::ranges::transform(*counts, own, counts->begin(), std::plus());
  }
};

/// A convolution's stage is how often the image has been halved. Any other product's is how deep it lies, if the
/// network has few convolutions, and otherwise the last.
int stage_of(const graph::Graph& network, const graph::Operator& op, const graph::Shape& image, double depth,
             bool convolutional) {
  if (!convolutional) return std::min(static_cast<int>(depth * graph_stages), graph_stages - 1);
  const graph::Shape& map = network.tensors[op.outputs.front()].shape;
  if (op.kernel.empty() || image.empty() || map.empty() || map.back() == 0) return graph_stages - 1;
  const double halvings = std::log2(std::max(1.0, static_cast<double>(image.back()) / static_cast<double>(map.back())));
  // Large images are halved at once, and small ones are not.
  return std::clamp(static_cast<int>(std::lround(halvings)) - (image.back() > 64 ? 1 : 0), 0, graph_stages - 1);
}

struct LiveCosts {
  double macs = 0, parameters = 0, traffic = 0;
  std::array<double, product_roles> macs_by_role{};
  std::array<double, graph_stages> macs_by_stage{}, parameters_by_stage{};

  LiveCosts(const graph::Graph& network, const std::vector<int>& live, const std::vector<ByRole>& counts,
            const ByRole& total) {
    const bool convolutional = total[full_conv] + total[pointwise_conv] + total[depthwise_conv] > total[dense_product];
    double products = 0;
    graph::Shape image;  // As the first convolution reads it, which is channels first whatever the file's input is.
    for (const int at : live) {
      const graph::Operator& op = network.operators[at];
      const graph::Traffic moved = graph::traffic_of(network, op);
      traffic += moved.read + moved.written + moved.weights;
      if (counts[at][any_product] == 0) continue;
      const graph::Tensor* weights = network.input_of(op, 1);
      const double own = weights != nullptr && weights->constant ? weights->elements() : 0;
      if (image.empty() && !op.kernel.empty() && network.input_of(op, 0) != nullptr)
        image = network.input_of(op, 0)->shape;
      const int stage = stage_of(network, op, image, products++ / total[any_product], convolutional);
      macs += op.macs;
      parameters += own;
      macs_by_role[std::ranges::find(counts[at], 1.0F) - counts[at].begin()] += op.macs;
      macs_by_stage[stage] += op.macs;
      parameters_by_stage[stage] += own;
    }
  }
};

}  // namespace

const std::vector<FeatureGroup>& any_graph_groups() {
  static const std::vector<FeatureGroup> groups{{"live costs", graph_cost_names.size(), false, true},
                                                {"live MACs by kind", product_roles},
                                                {"live MACs by stage", graph_stages},
                                                {"live parameters by stage", graph_stages},
                                                {"connected", 1},
                                                {"number of paths", 1},
                                                {"live operators", roles},
                                                {"fewest along a path", roles},
                                                {"mean along a path", roles},
                                                {"most along a path", roles}};
  return groups;
}

std::vector<float> any_graph_features(const graph::Graph& graph) {
  const SignalFlow flow(graph);
  std::vector<ByRole> counts(flow.source);
  ByRole total{};
  std::vector<PathCounts> paths(flow.sink + 1);
  paths[flow.source].log_paths = 0;
  for (const int at : flow.live) {
    counts[at] = roles_of(graph, graph.operators[at]);
    std::ranges::transform(total, counts[at], total.begin(), std::plus());
    flow.for_each_live_source(at, [&](int from) { paths[at].merge(paths[from]); });
    paths[at].pass(counts[at]);
  }
  PathCounts& whole = paths[flow.sink];
  flow.for_each_live_source(flow.sink, [&](int from) { whole.merge(paths[from]); });
  const LiveCosts costs(graph, flow.live, counts, total);

  std::vector<float> features;
  // A floor in proportion to the whole keeps a part that is absent from lying far off.
  const auto add_logs = [&](const auto& parts, double all) {
    constexpr double floor = 0.02;
    for (const double part : parts) features.push_back(static_cast<float>(std::log1p(part + (floor * all))));
  };
  const double all_macs = graph.macs();
  add_logs(std::array{costs.macs}, all_macs);
  add_logs(std::array{costs.parameters}, graph.parameters);
  add_logs(std::array{costs.traffic}, graph.weight_bytes);
  add_logs(costs.macs_by_role, all_macs);
  add_logs(costs.macs_by_stage, all_macs);
  add_logs(costs.parameters_by_stage, graph.parameters);
  features.push_back(flow.live.empty() ? 0 : 1);
  features.push_back(static_cast<float>(std::max(whole.log_paths, 0.0)));
  for (const ByRole& by_role : {total, whole.least, whole.mean, whole.most})
    features.insert(features.end(), by_role.begin(), by_role.end());
  return features;
}

std::vector<float> GraphOutline::of(const graph::Graph& graph) {
  const SignalFlow flow(graph);
  std::vector<ByRole> counts;
  float products = 0;
  for (const int at : flow.live) products += counts.emplace_back(roles_of(graph, graph.operators[at]))[any_product];

  std::vector<float> outline(size);
  const std::span adjacency = std::span(outline).subspan(static_cast<std::size_t>(nodes) * columns);
  std::vector<int> node_of(flow.sink + 1);
  const double all_macs = std::max(1.0, graph.macs());
  float passed = 0;
  for (std::size_t step = 0; step < flow.live.size(); ++step) {
    const int at = flow.live[step];
    passed += counts[step][any_product];
    const int node = node_of[at] =
        static_cast<int>(std::max(passed - 1, 0.0F) * nodes / std::max<float>(products, nodes));
    const std::span row = std::span(outline).subspan(static_cast<std::size_t>(node) * columns, columns);
    std::ranges::transform(counts[step], row, row.begin(), std::plus());
    row[roles] += static_cast<float>(nodes * graph.operators[at].macs / all_macs);
    row[roles + 1] = 1;
    flow.for_each_live_source(at, [&](int from) {
      if (node_of[from] != node) adjacency[(node_of[from] * nodes) + node] = 1;
    });
  }
  for (float& amount : std::span(outline).first(static_cast<std::size_t>(nodes) * columns))
    amount = std::log2(1 + amount);
  return outline;
}

}  // namespace archcast::space
