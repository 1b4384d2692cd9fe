#pragma once

#include <optional>
#include <vector>

#include "data/profile.hpp"
#include "nn/predictor.hpp"

namespace archcast {

/// Asks a predictor's layer model about rows of layers, blocks and networks.
class LayerInference {
 public:
  /// `hardware`, unless blank, replaces that of every row. Throws a UserError if the predictor has no layer model.
  LayerInference(Predictor& predictor, const Path& run, std::string hardware);

  /// The labels that some hardware has.
  Strings labels() const;
  bool knows(const Measurement& row) const { return position(contexts_, context_of(row)).has_value(); }
  /// The output for the row's hardware, or none if that lacks the label. Throws a UserError for unknown hardware.
  std::optional<int> output(const std::string& label, const Measurement& row) const;

  /// An estimate for each row: of a layer's label, of the sum of a block's layers, or of a whole network.
  std::vector<Estimate> predict(const std::string& label, const std::vector<Measurement>& rows) const;

 private:
  std::string context_of(const Measurement& row) const;

  Predictor& predictor_;
  std::string hardware_;
  Strings contexts_;
};

/// Warns if any estimate rests on a layer outside what was measured. `place` names a row.
void warn_of_outside(const std::vector<Estimate>& estimates, const std::function<std::string(std::size_t)>& place);

}  // namespace archcast
