#include "io/guessing/names.hpp"

#include <algorithm>
#include <set>
#include "data/conditions.hpp"

namespace archcast::io {
namespace {

using Vocabulary = std::set<std::string, std::less<>>;

Vocabulary vocabulary_of(std::string_view text) {
  const Strings all = words(text);
  return {all.begin(), all.end()};
}

/// A word may have a number after it, as in beta1 and top5.
bool is_in(const Vocabulary& vocabulary, std::string_view word) {
  return vocabulary.contains(word) || vocabulary.contains(word.substr(0, word.find_last_not_of("0123456789") + 1));
}

bool has_word_of(const std::string& key, const Vocabulary& vocabulary) {
  return std::ranges::any_of(split(key, '_'), [&](std::string_view word) { return is_in(vocabulary, word); });
}

/// Positive for a setting, and negative for a result.
int leaning_of(const std::string& key) {
  static const Vocabulary settings = vocabulary_of(
      "alpha batch beta blocks channels clip coef decay depth dim drop dropout embed epochs eps epsilon estimators "
      "expansion factor filters fraction gamma heads hidden kernel l1 l2 lambda layers learning leaves limit lr margin "
      "momentum n neighbors neurons num patience penalty prob reg resolution scale smoothing steps stride subsample "
      "temperature threads threshold trees units warmup wd weight width workers");
  static const Vocabulary results = vocabulary_of(
      "acc accuracy ap auc auroc avg best bleu cer correct dice duration elapsed energy epoch err error errors f1 fid "
      "final flops fps iou latency loss macs mae map mape mean median memory metric miou mse ndcg nll objective "
      "parameters params perplexity power ppl psnr r2 recall result reward rmse rouge score seconds ssim step "
      "throughput time top ttft value wer bytes gb kb mb mj ms ns us");
  // The last word is the noun: loss_weight is a weight, and step_time a time.
  const std::string_view last = split(key, '_').back();
  if (is_in(results, last)) return -1;
  if (is_in(settings, last)) return 1;
  return (has_word_of(key, settings) ? 1 : 0) - (has_word_of(key, results) ? 1 : 0);
}

}  // namespace

bool names_bookkeeping(const std::string& key) {
  static const Vocabulary keys = vocabulary_of(
      "comment commit created description end_time fold github gpu_count gpu_type group hostname idx index job_type "
      "name note notes number rank repeat run run_name runtime start_time sweep tags trial updated user");
  static const Vocabulary parts = vocabulary_of("date datetime hash id seed timestamp uid url uuid wandb");
  return key.starts_with(data::ignored_prefix) || keys.contains(key) ||
         std::ranges::any_of(split(key, '_'), [&](std::string_view word) { return parts.contains(word); });
}

bool names_setting(const std::string& key) { return leaning_of(key) > 0; }

bool names_result(const std::string& key) { return leaning_of(key) < 0; }

bool names_spread(const std::string& key) {
  static const Vocabulary spreads = vocabulary_of("sem std stddev stderr stdev");
  return has_word_of(key, spreads);
}

std::string stem_of(const std::string& key) {
  std::string stem;
  for (const char letter : key) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if (!is_digit || !stem.ends_with('#')) stem += is_digit ? '#' : letter;
  }
  return stem;
}

}  // namespace archcast::io
