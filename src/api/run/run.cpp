#include "api/run/run.hpp"

#include "api/run/folder.hpp"
#include "core/error.hpp"

namespace archcast::api {

Run Run::load(const Path& path, const Runner& runner) {
  return {load_predictor(path, runner), path, identity_of_run(path)};
}

void Run::require_outputs() const {
  if (predictor.outputs.empty())
    fail("{}: it has only a score model, since its config's `models` does not list predictor", name.string());
}

Json identity_of_run(const Path& path) {
  return RunFolder::is_run(path) ? RunFolder::open(path).identity() : Json::object();
}

}  // namespace archcast::api
