#include "neural/supernet/supernet_file.hpp"

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/version.hpp"
#include "io/weights.hpp"
#include "neural/stored_tensors.hpp"
#include "neural/supernet/supernet_training.hpp"
#include "space/registry.hpp"

namespace archcast::neural {
namespace {

/// OFA's releases differ in what they call a block, and in how deeply its layers are wrapped.
std::string plain_name(std::string name) {
  for (const auto& [from, to] : {std::pair{".mobile_inverted_conv.", ".conv."},
                                 {".bn.bn.", ".bn."},
                                 {".conv.conv.weight", ".conv.weight"},
                                 {".linear.linear.", ".linear."}})
    name = replace_all(name, from, to);
  return name;
}

void read_description(const io::Metadata& metadata, const Path& file, SupernetFile& supernet, space::SpaceSpec& space) {
  if (!metadata.contains("archcast_supernet")) return;
  try {
    const Json about = parse_json(metadata.at("archcast_supernet"));
    check_version(file.string(), "supernet", about.at("version").get<long>(), supernet_version);
    // A space that a config has narrowed is still that of the file.
    if (const space::SpaceSpec own{about.at("space").get<std::string>()}; !space.is_kind_of(own)) space = own;
    supernet.classes = about.at("classes").get<Strings>();
    supernet.resolutions = about.at("resolutions").get<std::vector<int>>();
    supernet.crop_share = std::clamp(about.at("crop_share").get<double>(), 0.1, 1.0);
  } catch (const Json::exception&) {
    fail("{}: its metadata is damaged", file.string());
  }
}

}  // namespace

SupernetFile SupernetFile::read(const Path& path, const space::SpaceSpec& space) {
  const Path file = std::filesystem::is_directory(path) ? path / supernet_file_name : path;
  SupernetFile result;
  space::SpaceSpec spec = space;
  read_description(io::read_metadata(file), file, result, spec);
  io::NamedArrays arrays;
  for (auto& [name, array] : io::read_weights(file)) arrays[plain_name(name)] = std::move(array);

  const auto bias = arrays.find("classifier.linear.bias");
  result.outputs = static_cast<int>(!result.classes.empty() ? result.classes.size()
                                    : bias != arrays.end()  ? std::max<std::size_t>(bias->second.values.size(), 1)
                                                            : 1000);
  result.network = std::make_shared<Supernet>(space::make_space(spec), result.outputs);
  const torch::NoGradGuard no_grad;
  for (const auto& [name, tensor] : result.network->state()) {
    const auto array = arrays.find(plain_name(name));
    if (array == arrays.end())
      fail("{}: it has no tensor {}, so it is no supernet of {}", file.string(), name, spec.name);
    if (tensor.sizes() != array->second.shape) {
      fail("{}: the tensor {} has the shape {}, and {} needs {}; name the checkpoint's own space", file.string(), name,
           c10::str(torch::IntArrayRef(array->second.shape)), spec.name, c10::str(tensor.sizes()));
    }
    tensor.copy_(to_tensor(array->second.values, tensor.sizes()));
    if (!tensor.isfinite().all().item<bool>()) fail("{}: the tensor {} holds NaN or infinity", file.string(), name);
    for (const double value : array->second.values)
      result.fingerprint = mix_seed(result.fingerprint, std::bit_cast<std::uint64_t>(value));
  }
  return result;
}

void SupernetFile::write(const Path& path) const {
  io::TensorMap tensors;
  for (const auto& [name, tensor] : network->state()) tensors[name] = to_stored(tensor);
  const Json about{{"version", supernet_version},
                   {"space", network->space().name()},
                   {"classes", classes},
                   {"resolutions", resolutions},
                   {"crop_share", crop_share}};
  write_file(path, io::Safetensors{{{"format", "pt"}, {"archcast_supernet", dump(about, -1)}}, tensors}.serialise());
}

}  // namespace archcast::neural
