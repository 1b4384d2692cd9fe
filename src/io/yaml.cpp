#include "io/yaml.hpp"

#include <yaml-cpp/eventhandler.h>

#include <sstream>

namespace archcast::io {
namespace {

/// Refuses any document that holds something.
class Emptiness final : public YAML::EventHandler {
 public:
  bool required = false;

  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t, const std::string&) override { meet(mark); }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {
    meet(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {
    meet(mark);
  }
  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}

 private:
  void meet(const YAML::Mark& mark) const {
    if (required) throw YAML::Exception(mark, "it holds several YAML documents; keep one");
  }
};

}  // namespace

// YAML::LoadAll finds empty documents without end at a stray comma.
YAML::Node parse_yaml(const std::string& text) {
  constexpr int most_documents = 10;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  Emptiness emptiness;
  for (int documents = 0; parser.HandleNextDocument(emptiness); ++documents) {
    if (documents == most_documents)
      throw YAML::Exception(YAML::Mark::null_mark(), "a stray comma or --- stands in it");
    emptiness.required = true;
  }
  return YAML::Load(text);
}

}  // namespace archcast::io
