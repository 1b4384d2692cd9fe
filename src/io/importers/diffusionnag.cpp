#include "io/importers/diffusionnag.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "data/label_spec.hpp"
#include "io/torch_file.hpp"
#include "space/ofa/ofa.hpp"

namespace archcast::io {
namespace {

using Kind = PyValue::Kind;

/// Each row's class ids, from a list of lists or tensors, or from one matrix.
Strings class_lists(const TorchFile& file, const PyValue& lists, int shift) {
  Strings result;
  const auto add = [&](std::span<const double> ids) {
    Strings names;
    for (const double id : ids) names.push_back(format_number(id + shift));
    result.push_back(join(names, " "));
  };
  if (lists.kind == Kind::list) {
    for (const PyValue* ids : lists.items) add(file.array(*ids).values);
    return result;
  }
  const Array matrix = file.array(lists);
  if (matrix.shape.size() != 2 || matrix.values.empty()) fail("a list of class ids for each row was expected");
  for (std::int64_t row = 0; row < matrix.shape[0]; ++row) {
    add(std::span(matrix.values).subspan(row * matrix.shape[1], matrix.shape[1]));
  }
  return result;
}

/// A 20×9 node matrix as the dict of its used slots.
std::string from_node_matrix(std::span<const double> matrix) {
  Json dict{{"ks", Json::array()}, {"e", Json::array()}, {"d", std::vector<int>(space::ofa::stages)}};
  for (int slot = 0; slot < space::ofa::slots; ++slot) {
    const auto row = matrix.subspan(slot * 9, 9);
    const auto op = static_cast<int>(std::ranges::max_element(row) - row.begin());
    if (row[op] < 0.5) continue;
    dict["ks"].push_back(space::ofa::kernel_of(op));
    dict["e"].push_back(space::ofa::expansion_of(op));
    dict["d"][slot / space::ofa::stage_slots] = (slot % space::ofa::stage_slots) + 1;
  }
  return dump(dict, -1);
}

class Reader {
 public:
  explicit Reader(const Path& path) : path_(path), file_(path), table_({"arch"}, path.string(), "entry") {}

  std::optional<data::Database> read() {
    const PyValue& root = file_.root();
    if (root.find("str") != nullptr) {
      read_nb201_meta();
    } else if (root.find("net") != nullptr) {
      add_architectures("net");
      add_numbers("acc", "accuracy");
      add_column("class", "classes", class_lists(file_, root.at("class"), 1));
    } else if (root.find("net_setting") != nullptr || root.find("arch") != nullptr) {
      add_architectures(root.find("arch") != nullptr ? "arch" : "net_setting");
    } else if (root.find("x_none2zero") != nullptr) {
      read_node_matrices();
    } else if (path_.stem().string().ends_with("bylabel")) {
      return data::Database{.features = read_features()};
    } else if (root.kind == Kind::list && !root.items.empty() && root.item(0).find("top1") != nullptr) {
      read_raw_database();
    } else if (root.kind != Kind::dict) {
      return std::nullopt;
    } else {
      fail(
          "this is no data of DiffusionNAG or HELP: the dict has none of the keys str, net, net_setting or "
          "x_none2zero");
    }
    return data::Database{.labels = std::move(table_)};
  }

 private:
  void add_architectures(const char* key) {
    for (const PyValue* value : file_.root().at(key).items) {
      table_.add_row({value->kind == Kind::text ? value->text : dump(file_.json(*value), -1)});
    }
  }

  void add_column(const char* key, const char* header, const Strings& cells) {
    if (cells.size() != table_.rows())
      fail("\"{}\" has {} entries for {} architectures", key, cells.size(), table_.rows());
    table_.set_column(header, cells);
  }

  void add_numbers(const char* key, const char* header) {
    Strings cells;
    for (const double value : file_.array(file_.root().at(key)).values) cells.push_back(fmt::format("{}", value));
    add_column(key, header, cells);
  }

  /// A list with a dict for each subnet, as DiffusionNAG writes it before it merges such files.
  void read_raw_database() {
    table_ = data::Frame({"arch", data::accuracy_label, "classes"}, path_.string(), "entry");
    for (const PyValue* entry : file_.root().items) {
      const PyValue classes{.kind = Kind::list, .items = {&entry->at("class")}};
      table_.add_row({dump(file_.json(entry->at("net")), -1), format_number(file_.number(entry->at("top1"))),
                      class_lists(file_, classes, 1).front()});
    }
  }

  void read_nb201_meta() {
    add_architectures("str");
    add_numbers("acc", "accuracy");
    add_numbers("task", "task");
    const Path list = path_.parent_path() / "meta_train_task_lst.pt";
    if (!std::filesystem::exists(list)) fail("its tasks' classes are in {}, which is missing", list.string());
    const TorchFile tasks(list);
    const Strings lists =
        with_place([&] { return list.string(); }, [&] { return class_lists(tasks, tasks.root(), 0); });
    Strings classes;
    for (const auto& task : table_.texts(table_.require("task"))) {
      const long index = parse_integer(task).value_or(-1);
      if (index < 0 || index >= lists.size())
        fail("task {} is not among the {} of {}", task, lists.size(), list.string());
      classes.push_back(lists[index]);
    }
    table_.set_column("classes", classes);
  }

  void read_node_matrices() {
    const Array matrices = file_.array(file_.root().at("x_none2zero"));
    if (matrices.shape.size() != 3 || matrices.shape[1] != space::ofa::slots || matrices.shape[2] != 9) {
      fail("\"x_none2zero\" must hold 20×9 matrices");
    }
    constexpr std::size_t size = space::ofa::slots * 9;
    for (std::size_t at = 0; at < matrices.values.size(); at += size) {
      table_.add_row({from_node_matrix(std::span(matrices.values).subspan(at, size))});
    }
  }

  /// A list, or a dict keyed by the zero-based id, whose entries start with the class's [images, width] tensor.
  data::ClassFeatures read_features() const {
    data::ClassFeatures features{.extractor = {"DiffusionNAG's bylabel ResNet-18", "as published"}};
    const PyValue& root = file_.root();
    const std::size_t step = root.kind == Kind::dict ? 2 : 1;
    for (std::size_t at = 0; at < root.items.size(); at += step) {
      const std::string name = format_number((step == 2 ? file_.number(root.item(at)) : static_cast<double>(at)) + 1);
      const PyValue& entry = root.item(at + step - 1);
      const Array images = file_.array(entry.kind == Kind::list && !entry.items.empty() ? entry.item(0) : entry);
      if (images.shape.size() != 2 && !images.values.empty()) fail("the class {} is not a matrix of features", name);
      features.add_class(name, std::vector<float>(images.values.begin(), images.values.end()),
                         static_cast<int>(images.shape.back()));
    }
    if (features.size() == 0) fail("it holds no classes");
    return features;
  }

  Path path_;
  TorchFile file_;
  data::Frame table_;
};

}  // namespace

std::optional<data::Database> read_diffusionnag(const Path& path) {
  Reader reader(path);
  return with_place([&] { return path.string(); }, [&] { return reader.read(); });
}

}  // namespace archcast::io
