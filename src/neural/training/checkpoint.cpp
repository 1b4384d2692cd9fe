#include "neural/training/checkpoint.hpp"

#include "core/error.hpp"
#include "core/version.hpp"
#include "io/torch_file.hpp"

namespace archcast::neural {
namespace {

constexpr std::array<std::pair<const char*, Tensor Checkpoint::*>, 6> tensors{
    {{"weights", &Checkpoint::weights},
     {"first_moment", &Checkpoint::first_moment},
     {"second_moment", &Checkpoint::second_moment},
     {"average", &Checkpoint::average},
     {"best", &Checkpoint::best},
     {"loss_sum", &Checkpoint::loss_sum}}};

constexpr std::int64_t log_columns = 4;

Tensor log_table(const std::vector<model::LogEntry>& log) {
  std::vector<double> rows;
  for (const model::LogEntry& entry : log)
    rows.insert(rows.end(), {1.0 * entry.step, entry.learning_rate, entry.train_loss, entry.valid_loss});
  return to_tensor(rows, {std::ssize(log), log_columns});
}

template <typename Values>
std::vector<model::LogEntry> log_entries(const Values& rows) {
  std::vector<model::LogEntry> log;
  for (std::size_t at = 0; at + log_columns <= rows.size(); at += log_columns)
    log.push_back({static_cast<int>(rows[at]), rows[at + 1], rows[at + 2], rows[at + 3]});
  return log;
}

}  // namespace

Checkpoint Checkpoint::start(const Tensor& weights, const Tensor& in_use) {
  return {weights,
          torch::zeros_like(weights),
          torch::zeros_like(weights),
          weights.clone(),
          weights.clone(),
          weights.new_zeros({}),
          in_use};
}

void Checkpoint::save(const Path& path) const {
  c10::Dict<std::string, Tensor> dict;
  dict.insert("version", torch::tensor(checkpoint_version));
  dict.insert("step", torch::tensor(step));
  for (const auto& [name, member] : tensors) {
    const Tensor values = (this->*member).cpu();
    dict.insert(name, values.dim() == 0 || in_use.all().item<bool>() ? values : values.masked_select(in_use));
  }
  dict.insert("log", log_table(log));
  const auto bytes = torch::jit::pickle_save(dict);
  write_file(path, {bytes.data(), bytes.size()});
}

void Checkpoint::load(const Path& path) {
  const io::TorchFile file(path);
  const auto array = [&](const char* name) {
    return with_place(
        [&] { return path.string(); },
        [&] {
          // LibTorch wraps a typed dict in a call that restores the type.
          const io::PyValue& root = file.root();
          return file.array((root.kind == io::PyValue::Kind::object ? root.item(0) : root).at(name)).values;
        });
  };
  check_version(path.string(), "checkpoint", static_cast<long>(array("version").at(0)), checkpoint_version);
  step = static_cast<int>(array("step").at(0));
  for (const auto& [name, member] : tensors) {
    const auto values = array(name);
    const Tensor& target = this->*member;
    const Tensor places = target.dim() == 0 ? torch::ones({}, torch::kBool) : in_use;
    if (const auto needed = places.count_nonzero().item<std::int64_t>(); values.size() != needed)
      fail("{}: its {} has {} numbers, and this model needs {}", path.string(), name, values.size(), needed);
    const Tensor stored = to_tensor(values);
    target.copy_(stored.new_zeros(target.sizes()).masked_scatter_(places, stored));
  }
  log = log_entries(array("log"));
}

void Checkpoint::broadcast(const Ranks& ranks) {
  if (ranks.count() == 1) return;
  for (const auto& [name, member] : tensors) (this->*member).copy_(ranks.broadcast((this->*member).cpu()));
  step = ranks.broadcast(torch::tensor({step})).item<int>();
  const auto entries = ranks.broadcast(torch::tensor({std::ssize(log)})).item<std::int64_t>();
  log.resize(entries);
  if (entries > 0) log = log_entries(to_vector(ranks.broadcast(log_table(log))));
}

}  // namespace archcast::neural
