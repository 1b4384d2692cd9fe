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

}  // namespace

Checkpoint Checkpoint::start(const Tensor& weights) {
  return {weights,         torch::zeros_like(weights), torch::zeros_like(weights), weights.clone(),
          weights.clone(), weights.new_zeros({})};
}

void Checkpoint::save(const Path& path) const {
  c10::Dict<std::string, Tensor> dict;
  dict.insert("version", torch::tensor(checkpoint_version));
  dict.insert("step", torch::tensor(step));
  for (const auto& [name, member] : tensors) dict.insert(name, (this->*member).cpu());
  std::vector<double> rows;
  for (const model::LogEntry& entry : log)
    rows.insert(rows.end(), {1.0 * entry.step, entry.learning_rate, entry.train_loss, entry.valid_loss});
  dict.insert("log", to_tensor(rows, {std::ssize(log), 4}));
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
    if (values.size() != target.numel()) {
      fail("{}: its {} has {} numbers, and this model needs {}", path.string(), name, values.size(), target.numel());
    }
    target.copy_(to_tensor(values, target.sizes()));
  }
  const auto rows = array("log");
  log.clear();
  for (std::size_t at = 0; at + 3 < rows.size(); at += 4)
    log.push_back({static_cast<int>(rows[at]), rows[at + 1], rows[at + 2], rows[at + 3]});
}

}  // namespace archcast::neural
