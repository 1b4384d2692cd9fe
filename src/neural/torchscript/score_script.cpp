#include "neural/torchscript/score_script.hpp"

#include <cstdint>
#include <vector>

#include "neural/diffusion/score.hpp"
#include "neural/torchscript/encode_script.hpp"
#include "neural/torchscript/script.hpp"

namespace archcast::neural {
namespace {

constexpr const char* score_source = R"(
def scores(self, nodes: Tensor, adjacency: Tensor, t: Tensor, resolution: Optional[Tensor] = None) -> Tuple[Tensor, Tensor]:
    if nodes.dim() != 3 or nodes.size(1) != self.node_count or nodes.size(2) != len(self.operations):
        raise AssertionError("nodes must be [batch, nodes, operations], centred and noised")
    batch = nodes.size(0)
    nodes = nodes.to(self.adjacency.dtype)
    sides = nodes.new_zeros([batch, len(self.resolutions)])
    if resolution is not None:
        sides = resolution.to(nodes).reshape([batch, len(self.resolutions)])
    t = t.to(nodes).reshape([-1]).expand([batch])
    scale = self.scale(t).unsqueeze(1)
    noise = self.noise(t)
    noisy = torch.cat([nodes.flatten(1), sides], 1) / scale
    expected = self.denoise(noisy, adjacency.to(nodes).reshape([-1, self.node_count, self.node_count]), noise)
    score = (expected - noisy) / (scale * noise.square().unsqueeze(1))
    return score[:, :-len(self.resolutions)].reshape(nodes.shape), score[:, -len(self.resolutions):]

def forward(self, nodes: Tensor, adjacency: Tensor, t: Tensor, resolution: Optional[Tensor] = None) -> Tensor:
    return self.scores(nodes, adjacency, t, resolution)[0]
)";

}  // namespace

std::string script_score_model(const model::Predictor& predictor) {
  const model::ScoreInfo& info = predictor.score_model->info;
  ScoreNetwork network = load_score_network(*predictor.score_model);
  torch::jit::Module module = script_module("ScoreModel", *network);
  define_score_encode(module, info);
  const std::vector<int> resolutions = info.resolutions();
  module.register_attribute("resolutions", c10::ListType::ofInts(),
                            c10::List<std::int64_t>(std::vector<std::int64_t>(resolutions.begin(), resolutions.end())));

  trace_method(module, "denoise",
               {torch::zeros({2, StateLayout(info).width()}), score_adjacency(info), torch::ones({2})},
               [&](const Tensors& arguments) {
                 return ScoreNetworkImpl::expected_state(network(arguments[0], arguments[1], arguments[2]));
               });
  trace_method(module, "noise", {torch::ones({2})}, [&](const Tensors& time) { return info.sde.noise(time.front()); });
  trace_method(module, "scale", {torch::ones({2})}, [&](const Tensors& time) { return info.sde.scale(time.front()); });
  module.define(score_source);
  return finish_export(module, predictor);
}

}  // namespace archcast::neural
