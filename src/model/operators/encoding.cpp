#include "model/operators/encoding.hpp"

#include "model/regressors/operator_regressor.hpp"

namespace archcast::model {

io::TensorMap encode_network(const graph::Graph& network, bool edges) {
  std::map<std::string, std::vector<double>> reals;
  std::map<std::string, std::vector<std::int64_t>> integers{{"edges", {edges ? 1 : 0}}};
  const auto add = [&](const gp::RateTerm& term, std::size_t seen_class, double size, bool unknown) {
    for (const auto& [key, value] : term.features) {
      integers["terms"].push_back(std::ssize(reals["log_amounts"]));
      integers["keys"].push_back(key);
      reals["values"].push_back(value);
    }
    reals["log_amounts"].push_back(term.log_amount);
    reals["sizes"].push_back(size);
    integers["classes"].push_back(static_cast<std::int64_t>(seen_class));
    integers["unknown"].push_back(unknown ? 1 : 0);
  };
  add(call_term(), 0, 0, false);
  for (const OperatorTraits& traits : describe_operators(network)) {
    for (const gp::RateTerm& term : terms_of(traits, TimedAs::network, edges))
      add(term, SeenOperators::class_of(traits), SeenOperators::size_of(traits), traits.kind == graph::Kind::unknown);
  }
  io::TensorMap tensors;
  for (const auto& [name, values] : reals) tensors[name] = io::StoredTensor::of(values);
  for (const auto& [name, values] : integers) tensors[name] = io::StoredTensor::of(values);
  return tensors;
}

}  // namespace archcast::model
