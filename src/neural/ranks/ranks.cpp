#include "neural/ranks/ranks.hpp"

#include <c10/util/ScopeExit.h>
#include <sched.h>
#include <unistd.h>

#include <iostream>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "measure/launch.hpp"
#include "neural/compute.hpp"
#include "neural/ranks/gloo_declarations.hpp"

// These must follow the declarations of Gloo.
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#ifdef USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#endif

namespace archcast::neural {
namespace {

using StorePtr = c10::intrusive_ptr<c10d::Store>;
using GroupPtr = c10::intrusive_ptr<c10d::Backend>;

constexpr std::chrono::minutes time_to_meet{2};
/// A rank that ends is noticed at once. This is for one that hangs, or whose machine is gone.
constexpr std::chrono::minutes longest_silence{10};

StorePtr open_store(const measure::MeetingPlace& place, const measure::Shard& shard) {
  const c10d::TCPStoreOptions options{.port = place.port,
                                      .isServer = shard.index == 0 && !place.launcher_listens,
                                      .waitWorkers = false,
                                      .timeout = time_to_meet,
                                      .useLibUV = false};
  return c10::make_intrusive<c10d::PrefixStore>("archcast" + place.attempt,
                                                c10::make_intrusive<c10d::TCPStore>(place.host, options));
}

/// Tells the others this rank's `value` for the `topic`, and returns every rank's.
Strings exchange(c10d::Store& store, const measure::Shard& shard, std::string_view topic, const std::string& value) {
  store.set(fmt::format("{}/{}", topic, shard.index), value);
  Strings values;
  for (std::size_t rank = 0; rank < shard.count; ++rank)
    values.push_back(store.get_to_str(fmt::format("{}/{}", topic, rank)));
  return values;
}

bool all_same(const Strings& values) { return std::ranges::count(values, values.front()) == values.size(); }

/// The same for processes that may use the same cores of one machine.
std::string affinity_key() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return fmt::format("{}/{}", host.data(), fingerprint({reinterpret_cast<const char*>(&cores), sizeof cores}));
}

GroupPtr connect_hosts(const StorePtr& store, const measure::Shard& shard) {
  // Gloo announces its connections on standard output, where they would spoil a command's JSON.
  std::cout.setstate(std::ios::failbit);
  const auto unmute = c10::make_scope_exit([] { std::cout.clear(); });
  return c10::make_intrusive<c10d::ProcessGroupGloo>(c10::make_intrusive<c10d::PrefixStore>("gloo", store), shard.index,
                                                     shard.count,
                                                     c10d::ProcessGroupGloo::Options::create_default(longest_silence));
}

/// Null unless every rank has a GPU to itself, which NCCL needs.
GroupPtr connect_gpus([[maybe_unused]] const StorePtr& store, [[maybe_unused]] const measure::Shard& shard,
                      [[maybe_unused]] torch::Device device) {
#ifdef USE_C10D_NCCL
  if (!device.is_cuda()) return {};
  const cudaUUID_t id = at::cuda::getDeviceProperties(device.index())->uuid;
  const Strings gpus = exchange(*store, shard, "gpu", {std::begin(id.bytes), std::end(id.bytes)});
  if (std::set(gpus.begin(), gpus.end()).size() < gpus.size()) return {};
  const auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = longest_silence;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(c10::make_intrusive<c10d::PrefixStore>("nccl", store), shard.index,
                                                     shard.count, options);
#else
  return {};
#endif
}

void report_failed_setup(const std::function<void()>& connect) {
  try {
    connect();
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("the ranks met, but could not connect to each other. GLOO_SOCKET_IFNAME and NCCL_SOCKET_IFNAME "
                    "choose the network interface. The cause: {}",
                    first_line(error)));
  }
}

void report_lost_rank(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::exception& error) {
    throw std::runtime_error(
        fmt::format("another rank was lost. The last checkpoint is whole, and {} goes on from it with any number of "
                    "ranks. The cause: {}",
                    option_name("resume"), first_line(error)));
  }
}

}  // namespace

struct Ranks::Connections {
  StorePtr store;
  GroupPtr hosts, gpus;
};

Ranks Ranks::join(const std::string& job, torch::Device device, const Runner& runner) {
  const measure::Shard shard = measure::launched_shard();
  if (shard.count == 1) return {};
  const measure::MeetingPlace place = measure::meeting_place();
  if (shard.index == 0) runner.note("waiting for {} ranks at {}:{}", shard.count, place.host, place.port);

  // A rank that stays alone keeps the connection too, since the first may be serving those that have yet to ask.
  Ranks ranks;
  ranks.connections_ = std::make_shared<Connections>();
  StorePtr& store = ranks.connections_->store;
  try {
    store = open_store(place, shard);
    if (!all_same(exchange(*store, shard, "job", job))) {
      runner.note("the ranks differ in their config or {}, so each trains alone", option_name("out"));
      return ranks;
    }
  } catch (const c10::Error& error) {
    throw std::runtime_error(
        fmt::format("the {} ranks did not meet at {}:{}. Set MASTER_ADDR to the first one's machine, and MASTER_PORT "
                    "to a free port there. The cause: {}",
                    shard.count, place.host, place.port, first_line(error)));
  }

  Strings devices;
  report_failed_setup([&] {
    devices = exchange(*store, shard, "device", c10::DeviceTypeName(device.type(), true));
    const Strings cores = exchange(*store, shard, "cores", affinity_key());
    ranks.ranks_sharing_cores_ = static_cast<int>(std::ranges::count(cores, cores[shard.index]));
    ranks.connections_->hosts = connect_hosts(store, shard);
  });
  if (!all_same(devices))
    fail("the ranks' devices are {}; give all the same {}", listing(devices, "and"), option_name("device"));
  report_failed_setup([&] { ranks.connections_->gpus = connect_gpus(store, shard, device); });
  ranks.shard_ = shard;
  if (ranks.is_first())
    runner.note("{} ranks train together, by {}", shard.count, ranks.connections_->gpus ? "NCCL" : "Gloo");
  return ranks;
}

void Ranks::leave() const {
  if (count() == 1) return;
  report_lost_rank([&] {
    if (connections_->gpus) connections_->gpus->shutdown();
    exchange(*connections_->store, shard_, "done", "yes");
  });
}

Tensor Ranks::all_reduce_sum(const Tensor& own) const {
  if (count() == 1) return own;
  const bool on_gpus = own.is_cuda() && connections_->gpus;
  std::vector<Tensor> tensors{on_gpus ? own : own.cpu()};
  report_lost_rank([&] { (on_gpus ? connections_->gpus : connections_->hosts)->allreduce(tensors)->wait(); });
  return tensors.front().to(own.device());
}

Tensor Ranks::broadcast(const Tensor& own) const {
  std::vector<Tensor> tensors{own};
  if (count() > 1) report_lost_rank([&] { connections_->hosts->broadcast(tensors)->wait(); });
  return own;
}

bool Ranks::any(bool own) const {
  return count() == 1 ? own : all_reduce_sum(torch::tensor({own ? 1 : 0})).item<int>() > 0;
}

}  // namespace archcast::neural
