#include "neural/supernet/image_files.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "neural/kernels/work_sharing.hpp"

namespace archcast::neural {
namespace {

std::string_view bytes_of(const Tensor& contiguous) {
  return {static_cast<const char*>(contiguous.const_data_ptr()), contiguous.nbytes()};
}

/// It changes the calling thread's settings too, so that must be a thread of its own.
void decode_each(std::size_t count, int workers, const std::function<void(std::size_t)>& decode) {
  parallel_for(count, workers, [&](std::size_t index) {
    keep_operators_on_this_thread();
    decode(index);
  });
}

}  // namespace

ImageFiles::ImageFiles(const std::vector<io::ImageClass>& classes, Crop crop, int workers, const Ranks& ranks,
                       const Runner& runner)
    : crop_(crop), workers_(workers) {
  constexpr std::size_t chunk = 256;  // The other ranks hear from the first after each, however long the whole takes.
  std::vector<std::int64_t> counts;
  for (const io::ImageClass& images : classes) counts.push_back(std::ssize(images.files));
  const Tensor totals = torch::tensor(
      {std::ssize(counts), static_cast<std::int64_t>(archcast::fingerprint(bytes_of(to_tensor(counts))))});
  if (ranks.any(!ranks.broadcast(totals.clone()).equal(totals)))
    fail("the ranks find different images; give every machine the same folder");

  Progress progress(runner, "checking images", std::reduce(counts.begin(), counts.end()));
  for (std::int64_t label = 0; label < classes.size(); ++label) {
    const Paths& all = classes[label].files;
    const std::size_t before = files_.size();
    for (std::size_t first = 0; first < all.size(); first += chunk) {
      const auto files = std::span(all).subspan(first, std::min(chunk, all.size() - first));
      const auto readable = to_vector<std::uint8_t>(
          ranks.broadcast(ranks.is_first() ? check(files, runner) : torch::empty({std::ssize(files)}, torch::kUInt8)));
      for (std::size_t at = 0; at < files.size(); ++at) {
        progress.advance();
        if (readable[at] == 0) continue;
        files_.push_back(files[at].string());
        labels_.push_back(label);
      }
    }
    if (files_.size() == before && !all.empty())
      fail("{}: none of this class's images can be read", all.front().parent_path().string());
  }
  fingerprint_ = archcast::fingerprint(bytes_of(to_tensor(labels_)), fingerprint_);
}

Tensor ImageFiles::check(std::span<const Path> files, const Runner& runner) {
  std::vector<Tensor> squares(files.size());
  Strings faults(files.size());
  const auto decode = [&](std::size_t at) {
    try {
      squares[at] = read_square(files[at], crop_).contiguous();
    } catch (const UserError& error) {
      faults[at] = error.what();
    }
  };
  std::async(std::launch::async, decode_each, files.size(), workers_, decode).get();

  std::vector<std::uint8_t> readable;
  for (std::size_t at = 0; at < files.size(); ++at) {
    readable.push_back(squares[at].defined() ? 1 : 0);
    if (squares[at].defined()) {
      fingerprint_ = archcast::fingerprint(bytes_of(squares[at]), fingerprint_);
    } else {
      runner.warn("skipped {}", faults[at]);
    }
  }
  return to_tensor(readable);
}

std::future<ImageSet> ImageFiles::read(const Tensor& positions) const {
  return std::async(std::launch::async, [this, chosen = to_vector<std::int64_t>(positions)] {
    std::vector<std::int64_t> labels(chosen.size());
    const Tensor squares = torch::empty({std::ssize(chosen), 3, crop_.side, crop_.side}, torch::kUInt8);
    decode_each(chosen.size(), workers_, [&](std::size_t at) {
      squares.narrow(0, static_cast<std::int64_t>(at), 1).copy_(read_square(files_[chosen[at]], crop_));
      labels[at] = labels_[chosen[at]];
    });
    return ImageSet{squares, to_tensor(labels)};
  });
}

void ImageFiles::for_each(const std::vector<Tensor>& batches, const std::function<void(const ImageSet&)>& use) const {
  if (batches.empty()) return;
  std::future<ImageSet> next = read(batches.front());
  for (std::size_t at = 1; at <= batches.size(); ++at) {
    const ImageSet images = next.get();
    if (at < batches.size()) next = read(batches[at]);
    use(images);
  }
}

}  // namespace archcast::neural
