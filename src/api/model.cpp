#include <archcast/archcast.hpp>
#include <cmath>

#include "core/error.hpp"
#include "jobs/inference.hpp"
#include "train/run_folder.hpp"

namespace archcast {

struct Model::Loaded : Predictor {
  using Predictor::Predictor;
};

Model::Model(const Path& run, const std::string& device)
    : loaded_(std::make_unique<Loaded>(RunFolder::find_export(find_shipped(run)), ComputeOptions{device})) {}
Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

Strings Model::labels() const {
  Strings names;
  for (const LabelSpec& label : loaded_->info().labels) names.push_back(label.name);
  return names;
}

Encoding Model::encode(const std::string& arch) const {
  const Space& space = loaded_->space();
  const Ops ops = space.parse(trim(arch)).ops;
  Encoding encoding{space.format(ops), space.nodes(), space.operations(),
                    std::vector<float>(space.nodes() * space.operations()), space.adjacency()};
  space.encode(ops, encoding.node_matrix.data());
  return encoding;
}

std::vector<Prediction> Model::predict(const Strings& archs, const Query& query) {
  if (archs.empty()) return {};
  Table table({"arch", "resolution"}, "the architectures", "number");
  for (const std::string& arch : archs)
    table.add_row({std::string(trim(arch)), query.resolution == 0 ? "" : std::to_string(query.resolution)});
  auto subjects = parse_subjects(table, loaded_->space());
  fill_resolutions(subjects, loaded_->info().resolution);
  const auto estimates = Inference(*loaded_, table, subjects, {query.task, query.hardware}).predict_all();

  const Strings names = labels();
  std::vector<Prediction> predictions(archs.size());
  for (std::size_t label = 0; label < names.size(); ++label) {
    for (std::size_t row = 0; row < archs.size(); ++row) {
      const Estimate& estimate = estimates[label][row];
      if (!std::isnan(estimate.value)) predictions[row][names[label]] = {estimate.value, estimate.low, estimate.high};
    }
  }
  return predictions;
}

}  // namespace archcast
