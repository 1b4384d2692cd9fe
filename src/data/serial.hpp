#pragma once

#include <cmath>

#include "core/json.hpp"
#include "data/label_spec.hpp"
#include "data/tasks.hpp"
#include "space/space.hpp"

/// How the metadata of stores, runs and exports is written as JSON. These names are part of those formats.
namespace archcast::data {

NLOHMANN_JSON_SERIALIZE_ENUM(Per, {{Per::none, "none"}, {Per::task, "task"}, {Per::hardware, "hardware"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Direction, {{Direction::maximize, "higher"}, {Direction::minimize, "lower"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Transform, {{Transform::automatic, "auto"},
                                         {Transform::linear, "linear"},
                                         {Transform::log, "log"},
                                         {Transform::rank, "rank"}})

/// JSON has no infinity, so a bound is written only if there is one.
inline void to_json(Json& json, const LabelSpec& label) {
  json = {{"name", label.name}, {"per", label.per}, {"transform", label.transform}, {"better", nullptr}};
  if (label.direction) json.update({{"better", *label.direction}, {"declared", true}});
  if (std::isfinite(label.least)) json["low"] = label.least;
  if (std::isfinite(label.most)) json["high"] = label.most;
}
inline void from_json(const Json& json, LabelSpec& label) {
  const LabelSpec usual = default_label(json.at("name"));
  label = {usual.name,      json.value("per", usual.per),   json.value("transform", usual.transform),
           usual.direction, json.value("low", usual.least), json.value("high", usual.most)};
  if (json.value("better", Json()).is_null()) return;
  // Files before model version 3 do not say whether `better` was declared. It was if it differs from their guess.
  const auto stored = json["better"].get<Direction>();
  if (json.contains("declared") || stored != usual.likely_direction().value_or(Direction::maximize))
    label.direction = stored;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Extractor, name, preprocessing, width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TaskCatalog, classes, tasks)

}  // namespace archcast::data
