#pragma once

#include "core/json.hpp"
#include "data/label_spec.hpp"
#include "data/tasks.hpp"
#include "space/space.hpp"

/// How the metadata of stores, runs and exports is written as JSON. These names are part of those formats.
namespace archcast::data {

NLOHMANN_JSON_SERIALIZE_ENUM(Per, {{Per::none, "none"}, {Per::task, "task"}, {Per::hardware, "hardware"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Better, {{Better::higher, "higher"}, {Better::lower, "lower"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Transform, {{Transform::automatic, "auto"},
                                         {Transform::linear, "linear"},
                                         {Transform::log, "log"},
                                         {Transform::rank, "rank"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LabelSpec, name, per, transform, better)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Extractor, name, preprocessing, width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TaskCatalog, classes, tasks)

}  // namespace archcast::data
