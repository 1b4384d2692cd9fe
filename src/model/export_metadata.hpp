#pragma once

// What exports say of themselves to other programs. docs/exports.md describes it, and it only ever gains entries.

#include <string>

#include "core/json.hpp"
#include "model/model_file.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

inline constexpr const char* predictor_format = "archcast-predictor";
inline constexpr const char* score_format = "archcast-score-model";

/// An export holds one model: the predictor if it has outputs, and otherwise its score model. These give each alone.
Predictor without_score_model(Predictor predictor);
Predictor only_score_model(const Predictor& predictor);

/// In the space `onnx` only latency has one, since TorchScript cannot compute the features of other labels.
bool has_torchscript_form(const Predictor& predictor);

/// The attribute `metadata` of a TorchScript export. `content` is store_model() of the predictor.
Json export_metadata(const Predictor& predictor, const ModelContent& content);

/// The bytes of a safetensors export: a model file whose metadata also tells other programs how to use its tensors.
/// `config` is the run's, or blank.
std::string safetensors_export(const Predictor& predictor, const std::string& config);

}  // namespace archcast::model
