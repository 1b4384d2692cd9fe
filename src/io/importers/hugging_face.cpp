#include "io/importers/hugging_face.hpp"

#include "core/error.hpp"
#include "core/limits.hpp"
#include "data/label_table.hpp"
#include "space/registry.hpp"

namespace archcast::io {
namespace {

/// A key that a file leaves out has the default of its class in `transformers`.
class ModelConfig {
 public:
  explicit ModelConfig(Json json) : json_(std::move(json)) {}

  Json space_settings() const {
    const std::string type = json_.at("model_type");
    refuse_unless("add_cross_attention", false);
    if (!json_.value("pruned_heads", Json()).empty())
      fail("its pruned_heads cannot be stated in the space transformer");
    if (type == "gpt2") return gpt2();
    if (type == "llama") return llama();
    if (type == "bert") return bert();
    if (type == "vit") return vit();
    fail("its model_type is {}, and only bert, gpt2, llama and vit are read; export any other model as ONNX",
         excerpt(type));
  }

 private:
  template <typename Type>
  Type value(const char* key, Type usual) const {
    return json_.contains(key) && !json_[key].is_null() ? json_[key].get<Type>() : std::move(usual);
  }

  double size(const char* key, double usual) const {
    const double given = value(key, usual);
    if (given < 1 || given > 1e7 || given != std::floor(given))
      fail("its {} must be a whole number above 0, not {}", key, given);
    return given;
  }

  void refuse_unless(const char* key, const Json& only) const {
    if (value(key, only) != only)
      fail("its {} is {}, and the space transformer has only {}", key, dump(json_[key], -1), dump(only, -1));
  }

  /// `ends` has the head for each ending of a class's name. The first is for a file that names no class.
  Json body(double width, double layers, double heads, double mlp_width,
            const std::vector<std::pair<const char*, const char*>>& ends) const {
    const Strings classes = value("architectures", Strings());
    const auto head = std::ranges::find_if(
        ends, [&](const auto& end) { return classes.empty() || classes.front().ends_with(end.first); });
    if (head == ends.end()) fail("the space transformer has no head like that of {}", excerpt(classes.front()));
    const Json labels = value("id2label", Json::object());
    return {{"embed_dim", width},
            {"layers", layers},
            {"heads", heads},
            {"head_size", size("head_dim", std::floor(width / heads))},
            {"mlp_ratio", mlp_width / width},
            {"head", head->second},
            {"classes", labels.empty() ? size("num_labels", 2) : static_cast<double>(labels.size())}};
  }

  Json gpt2() const {
    const double width = size("n_embd", 768);
    Json settings = body(width, size("n_layer", 12), size("n_head", 12), size("n_inner", 4 * width),
                         {{"LMHeadModel", "tokens"}, {"ForSequenceClassification", "classes"}, {"GPT2Model", "none"}});
    settings.update({{"vocabulary", size("vocab_size", 50'257)},
                     {"context", size("n_positions", 1024)},
                     {"tied", value("tie_word_embeddings", true)}});
    return settings;
  }

  Json llama() const {
    const double heads = size("num_attention_heads", 32);
    Json settings =
        body(size("hidden_size", 4096), size("num_hidden_layers", 32), heads, size("intermediate_size", 11'008),
             {{"ForCausalLM", "tokens"}, {"ForSequenceClassification", "classes"}, {"LlamaModel", "none"}});
    if (value("attention_bias", false) != value("mlp_bias", false))
      fail("its attention_bias and mlp_bias differ, and the space transformer has one `bias` for both");
    settings.update({{"kv_heads", size("num_key_value_heads", heads)},
                     {"gated", true},
                     {"bias", value("mlp_bias", false)},
                     {"norm", "rms"},
                     {"positions", "rotary"},
                     {"vocabulary", size("vocab_size", 32'000)},
                     {"context", size("max_position_embeddings", 2048)},
                     {"tied", value("tie_word_embeddings", false)}});
    return settings;
  }

  Json bert() const {
    refuse_unless("position_embedding_type", "absolute");
    Json settings =
        body(size("hidden_size", 768), size("num_hidden_layers", 12), size("num_attention_heads", 12),
             size("intermediate_size", 3072),
             {{"BertModel", "pooler"}, {"ForMaskedLM", "tokens"}, {"ForSequenceClassification", "classes"}});
    settings.update({{"family", "encoder"},
                     {"vocabulary", size("vocab_size", 30'522)},
                     {"context", size("max_position_embeddings", 512)},
                     {"token_types", size("type_vocab_size", 2)},
                     {"tied", value("tie_word_embeddings", true)}});
    return settings;
  }

  Json vit() const {
    refuse_unless("qkv_bias", true);
    refuse_unless("num_channels", 3);
    Json settings =
        body(size("hidden_size", 768), size("num_hidden_layers", 12), size("num_attention_heads", 12),
             size("intermediate_size", 3072), {{"ViTModel", "pooler"}, {"ForImageClassification", "classes"}});
    settings.update(
        {{"family", "vision"}, {"image_size", size("image_size", 224)}, {"patch_size", size("patch_size", 16)}});
    return settings;
  }

  Json json_;
};

}  // namespace

bool is_hugging_face_config(const Path& path) {
  std::error_code error;
  if (extension(path) != ".json" || !std::filesystem::is_regular_file(path, error)) return false;
  try {
    const std::string text = read_text(path, limits::record_bytes);
    return text.find("\"model_type\"") != std::string::npos && parse_json(text).contains("model_type");
  } catch (const UserError&) {
    return false;
  }
}

data::Database read_hugging_face_config(const Path& path) {
  const space::SpacePtr space =
      with_place([&] { return path.string(); },
                 [&] {
                   try {
                     return space::make_space({.name = "transformer",
                                               .settings = ModelConfig(parse_json(read_text(path))).space_settings()});
                   } catch (const Json::exception& error) {
                     fail("one of its values has the wrong type ({})", error.what());
                   }
                 });
  // The sizes of the input are left to the space, or to the user.
  Rng rng(0);
  const Cells cells = space->cells(space->sample(rng));
  const auto own = std::ranges::count(space->columns(), false, &space::ColumnVariable::is_size);
  const Strings headers = space->headers();
  data::Frame table(Strings(headers.begin(), headers.begin() + own), path.string(), "model");
  table.add_row(Cells(cells.begin(), cells.begin() + own));
  return {.space = space->spec(), .labels = std::move(table)};
}

}  // namespace archcast::io
