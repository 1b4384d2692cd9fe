#include "model/score_model.hpp"

#include "data/serial.hpp"

namespace archcast::model {

NLOHMANN_JSON_SERIALIZE_ENUM(SdeKind, {{SdeKind::ve, "ve"}, {SdeKind::vp, "vp"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Sde, kind, sigma_min, sigma_max, beta_min, beta_max)

std::vector<int> ScoreInfo::resolutions() const {
  std::vector<int> result;
  for (const space::Numbers& numbers : combinations) result.push_back(space->resolution(numbers));
  return result;
}

Json ScoreInfo::to_json() const {
  return {
      {"space", space->spec()},
      {"sde", sde},
      {"combinations", combinations},
      {"resolutions", resolutions()},
      {"rows", rows},
      {"frequencies",
       {{"operations", frequencies.operations}, {"depths", frequencies.depths}, {"resolutions", frequencies.numbers}}},
      {"model", options}};
}

ScoreInfo ScoreInfo::from_json(const Json& json, space::SpacePtr space) {
  const Json& shares = json.at("frequencies");
  return {std::move(space),
          json.at("sde"),
          json.at("combinations"),
          json.at("rows"),
          {shares.at("operations"), shares.at("depths"), shares.at("resolutions")},
          json.at("model")};
}

}  // namespace archcast::model
