#include <cuda_runtime.h>
#include <thrust/device_vector.h>
#include <cub/block/block_reduce.cuh>

#include <stdexcept>
#include <string>

#include "analysis/formula/evaluator.hpp"

namespace archcast::analysis::formula {
namespace {

constexpr int threads = 64;

/// A block for each program, so that a warp never diverges on the instruction. Its threads share the rows, and go over
/// them twice: for the least-squares weights, and for the loss. Only the Fit leaves the block.
__global__ void fit_kernel(const Program* programs, Rows rows, Fit* fits) {
  using Reduce = cub::BlockReduce<double, threads>;
  __shared__ Reduce::TempStorage storage;
  __shared__ double weights[most_weights];
  __shared__ int count;
  __shared__ bool solved;
  const Program& program = programs[blockIdx.x];
  const bool leader = threadIdx.x == 0;

  Moments moments{};
  const int own_count = add_moments(program, rows, threadIdx.x, threads, moments);
  if (leader) count = own_count;  // the others may have had no row
  __syncthreads();
  for (int i = 0; i <= count; ++i) {
    for (int j = 0; j <= i; ++j) {
      moments.sums[i][j] = Reduce(storage).Sum(moments.sums[i][j]);  // the leader gets the sum
      __syncthreads();
    }
  }
  if (leader) solved = solve(moments, count, weights);
  __syncthreads();

  const double loss = Reduce(storage).Sum(solved ? sum_losses(program, rows, threadIdx.x, threads, weights) : 0.0);
  if (!leader) return;
  Fit fit;
  if (solved) fit.error = loss / rows.count;
  for (int i = 0; solved && i < count; ++i) fit.weights[i] = weights[i];
  fits[blockIdx.x] = fit;
}

__global__ void values_kernel(Program program, Rows rows, float* values) {
  const std::int64_t row = (static_cast<std::int64_t>(blockIdx.x) * threads) + threadIdx.x;
  if (row >= rows.count) return;
  float stack[longest_program + 1];
  values[row] = stack[run(program.instructions, program.size, rows.variables + row, rows.stride, stack) - 1];
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

template <typename T>
std::vector<T> download(const thrust::device_vector<T>& values, std::size_t count) {
  check(cudaGetLastError());
  std::vector<T> result(count);
  check(cudaMemcpy(result.data(), values.data().get(), count * sizeof(T), cudaMemcpyDeviceToHost));
  return result;
}

class CudaEvaluator final : public Evaluator {
 public:
  explicit CudaEvaluator(const PackedRows& rows) : rows_(rows), data_(rows.values().begin(), rows.values().end()) {}

  std::vector<Fit> fit(std::span<const Program> programs, std::int64_t first, std::int64_t count) override {
    if (programs.empty()) return {};
    if (programs_.size() < programs.size()) {
      programs_.resize(programs.size());
      fits_.resize(programs.size());
    }
    check(cudaMemcpy(programs_.data().get(), programs.data(), programs.size_bytes(), cudaMemcpyHostToDevice));
    fit_kernel<<<programs.size(), threads>>>(programs_.data().get(), rows_.view(first, count, data_.data().get()),
                                             fits_.data().get());
    return download(fits_, programs.size());
  }

  std::vector<float> values(const Program& program) override {
    thrust::device_vector<float> result(rows_.count());
    values_kernel<<<(rows_.count() + threads - 1) / threads, threads>>>(
        program, rows_.view(0, rows_.count(), data_.data().get()), result.data().get());
    return download(result, result.size());
  }

 private:
  const PackedRows& rows_;
  thrust::device_vector<float> data_;
  thrust::device_vector<Program> programs_;
  thrust::device_vector<Fit> fits_;
};

}  // namespace

std::unique_ptr<Evaluator> cuda_evaluator(const PackedRows& rows, int device) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess || device >= count) return nullptr;
  check(cudaSetDevice(device));
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, fit_kernel) != cudaSuccess) {
    static_cast<void>(cudaGetLastError());  // The kernel was not built for this card.
    return nullptr;
  }
  return std::make_unique<CudaEvaluator>(rows);
}

}  // namespace archcast::analysis::formula
