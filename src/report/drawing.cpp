#include "report/drawing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/markup.hpp"
#include "report/svg.hpp"

namespace archcast::report {
namespace {

using Box = space::Sketch::Box;

constexpr double box_height = 24;
constexpr double box_gap = 10;
constexpr std::size_t most_box_letters = 18;

double width_of_box(std::string_view text) {
  return 12 + (svg::letter_width * std::min(count_characters(text), most_box_letters));
}

/// `x` is its centre, and `y` its top.
std::string draw_box(const Box& box, double x, double y, double width) {
  return fmt::format(
             R"(<rect x="{0:.1f}" y="{1}" width="{2}" height="{3}" rx="4" fill="{4}" fill-opacity="0.22" stroke="{4}"/>)",
             x - (width / 2), y, width, box_height, svg::colour(box.kind)) +
         svg::short_text(x, y + 16, box.text, most_box_letters, svg::centred);
}

/// A column of blocks for each stage.
std::string draw_stages(const std::vector<space::Sketch::Stage>& stages) {
  constexpr double heading_height = 22;
  constexpr double pitch = box_height + 4;
  double width = 0;
  std::size_t most_blocks = 0;
  for (const auto& [name, blocks] : stages) {
    width = std::max(width, width_of_box(name));
    most_blocks = std::max(most_blocks, blocks.size());
    for (const Box& block : blocks) width = std::max(width, width_of_box(block.text));
  }

  std::string body;
  for (std::size_t column = 0; column < stages.size(); ++column) {
    const double x = (column + 0.5) * (width + box_gap);
    body += svg::text(x, 14, stages[column].name);
    for (std::size_t block = 0; block < stages[column].blocks.size(); ++block)
      body += draw_box(stages[column].blocks[block], x, heading_height + (block * pitch), width);
  }
  return svg::document("Stages of blocks", stages.size() * (width + box_gap), heading_height + (most_blocks * pitch),
                       body);
}

/// A graph in layers from top to bottom. An arc that passes a layer gets a narrow place of its own there, so that it
/// crosses no box.
class LayeredGraph {
 public:
  explicit LayeredGraph(const space::Sketch& sketch) : sketch_(sketch), places_(sketch.nodes.size()) {
    space::Arcs arcs = sketch.arcs;
    std::ranges::sort(arcs);
    for (const auto& [from, to] : arcs) places_[to].layer = std::max(places_[to].layer, places_[from].layer + 1);
    // The output is alone at the bottom, even if nothing leads to it.
    for (std::size_t node = 0; node + 1 < sketch.nodes.size(); ++node)
      places_.back().layer = std::max(places_.back().layer, places_[node].layer + 1);
    layers_ = places_.back().layer + 1;
    for (std::size_t node = 0; node < sketch.nodes.size(); ++node)
      places_[node].width = width_of_box(sketch.nodes[node].text);

    for (const auto& [from, to] : arcs) {
      std::size_t above = from;
      for (int layer = places_[from].layer + 1; layer < places_[to].layer; ++layer) {
        places_.push_back({.layer = layer, .width = 4, .sources = {above}});
        above = places_.size() - 1;
      }
      places_[to].sources.push_back(above);
    }
    for (int layer = 0; layer < layers_; ++layer) arrange(layer);
  }

  std::string render() const {
    std::string body;
    for (std::size_t at = 0; at < places_.size(); ++at) {
      const Place& place = places_[at];
      const double y = 1 + (place.layer * pitch);
      for (const std::size_t source : place.sources)
        body += svg::line(places_[source].x, y - pitch + box_height, place.x, y, 0.7);
      body += at < sketch_.nodes.size() ? draw_box(sketch_.nodes[at], place.x, y, place.width)
                                        : svg::line(place.x, y, place.x, y + box_height, 0.7);
    }
    return svg::document("A cell, from its input at the top to its output", width_,
                         2 + ((layers_ - 1) * pitch) + box_height,
                         fmt::format(R"svg(<g transform="translate({:.1f})">{}</g>)svg", width_ / 2, body));
  }

 private:
  static constexpr double pitch = 2 * box_height;

  struct Place {
    int layer = 0;
    double width = 0;
    std::vector<std::size_t> sources;  ///< The places in the layer above that lead here.
    double x = 0;                      ///< Of its centre, from the middle of the drawing.
  };

  /// Orders the layer's places by the mean position of their sources, which keeps crossings few.
  void arrange(int layer) {
    std::vector<Place*> members;
    double width = 0;
    for (Place& place : places_) {
      if (place.layer != layer) continue;
      for (const std::size_t source : place.sources) place.x += places_[source].x / place.sources.size();
      members.push_back(&place);
      width += place.width + box_gap;
    }
    std::ranges::stable_sort(members, {}, &Place::x);
    double start = -width / 2;
    for (Place* place : members) {
      place->x = start + ((place->width + box_gap) / 2);
      start += place->width + box_gap;
    }
    width_ = std::max(width_, width);
  }

  const space::Sketch& sketch_;
  std::vector<Place> places_;  ///< Those of the nodes, and then those of passing arcs.
  int layers_ = 0;
  double width_ = 0;
};

}  // namespace

std::string render_svg(const space::Sketch& sketch) {
  if (!sketch.stages.empty()) return draw_stages(sketch.stages);
  return sketch.nodes.empty() ? "" : LayeredGraph(sketch).render();
}

}  // namespace archcast::report
