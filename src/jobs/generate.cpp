#include "jobs/generate.hpp"

#include <set>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/csv.hpp"
#include "jobs/predict.hpp"
#include "search/generator.hpp"
#include "train/run_folder.hpp"

namespace archcast {
namespace {

/// Validity is valid / drawn, uniqueness unique / valid and novelty unseen / unique, as DiffusionNAG has them.
Outcome judge(const Generator& generator, std::span<const Architecture> valid, int drawn) {
  std::set<Ops> unique;
  for (const Architecture& architecture : valid) unique.insert(architecture.ops);
  const auto unseen = std::ranges::count_if(unique, [&](const Ops& ops) { return !generator.has_seen(ops); });
  Outcome outcome{.json = {{"drawn", drawn}}};
  for (const auto& [name, part, whole] : {std::tuple<const char*, double, double>{"validity", valid.size(), drawn},
                                          {"uniqueness", unique.size(), valid.size()},
                                          {"novelty", unseen, unique.size()}}) {
    outcome.json[name] = part / whole;
    outcome.text += fmt::format("{:<11}{:6.1f}%  ({} of {})\n", name, 100 * part / whole, part, whole);
  }
  const Frequencies found = count_choices(generator.space(), valid, generator.info().resolutions);
  Strings distances;
  for (const auto& [name, member] : {std::pair{"operations", &Frequencies::operations},
                                     {"depths", &Frequencies::depths},
                                     {"resolutions", &Frequencies::resolutions}}) {
    if ((found.*member).empty() || (found.*member).front().size() < 2) continue;
    const double value = distance(found.*member, generator.info().frequencies.*member);
    outcome.json["distance"][name] = value;
    distances.push_back(fmt::format("{} {:.3f}", name, value));
  }
  outcome.text +=
      fmt::format("Distance from the training set's frequencies (total variation): {}\n", join(distances, ", "));
  return outcome;
}

}  // namespace

Outcome generate(const GenerateOptions& options) {
  check_not_input(options.out, options.run);
  Generator generator(RunFolder::find_export(options.run, "score"), options.compute);
  const Stopwatch clock;
  std::vector<Architecture> valid;
  std::size_t valid_at_first = 0;
  {
    constexpr int batch = 250;  // on a CPU, this many stay in the cache
    Progress progress("sampling", options.count);
    for (long drawn = 0; valid.size() < options.count && drawn < (10L * options.count) + batch;) {
      const bool first = drawn < options.count;
      const auto count = static_cast<int>(
          std::min<long>(generator.on_cpu() ? batch : 64 * batch,
                         first ? options.count - drawn : 16 + (2 * (options.count - std::ssize(valid)))));
      for (const auto& sample : generator.sample(count, options.sampler, mix_seed(options.seed, drawn))) {
        if (sample && valid.size() < options.count) valid.push_back(*sample);
      }
      if (first) valid_at_first = valid.size();
      drawn += count;
      progress.update(valid.size());
    }
  }
  const double seconds = clock.seconds();
  if (valid.empty())
    fail("{}: none of its samples is a valid architecture; train it for more steps", options.run.string());
  if (valid.size() < options.count)
    warn("only {} samples are valid; train the score model for more steps", valid.size());

  const Space& space = generator.space();
  Table table(space.has_resolution() ? Strings{"arch", "resolution"} : Strings{"arch"});
  for (const auto& [ops, resolution] : valid) table.add_row({space.format(ops), std::to_string(resolution)});
  write_csv(options.out, table);
  Outcome outcome = judge(generator, std::span(valid).first(valid_at_first), options.count);
  outcome.text += fmt::format("Wrote {} to {}, sampled in {:.1f} s\n", count_of(valid.size(), "valid architecture"),
                              options.out.string(), seconds);
  outcome.json.update({{"out", options.out.string()}, {"rows", valid.size()}, {"seconds", seconds}});
  return outcome;
}

}  // namespace archcast
