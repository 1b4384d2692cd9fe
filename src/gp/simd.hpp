#pragma once

// The two loops in which a Gaussian process spends its time. Eigen is compiled for the oldest processors, so these go
// through Highway, which picks the instruction set at run time.

#include <cstdint>

namespace archcast::gp {

/// Which parts of a product can be skipped.
struct Triangles {
  bool left_is_upper = false;  ///< The left factor is zero below its diagonal.
  bool right_is_upper = false;
  bool lower_half_only = false;  ///< What lies above the result's diagonal is not needed.
};

/// A column-major matrix whose columns are `stride` elements apart.
template <typename T>
struct Columns {
  T* data;
  std::int64_t stride;
};

/// result [rows, columns] += left [rows, inner] × right [inner, columns]
template <typename T>
struct ProductTerms {
  Columns<const T> left, right;
  Columns<T> result;
  std::int64_t inner, columns;
  Triangles triangles;
};

/// Computes the rows from `first` up to `end`. A row's result does not depend on how the rows are divided.
void multiply_rows(const ProductTerms<double>& terms, std::int64_t first, std::int64_t end);
void multiply_rows(const ProductTerms<float>& terms, std::int64_t first, std::int64_t end);

/// Turns the dot products of `count` points with one other into the Matérn 3/2 kernel (1 + d) exp(-d), where d is √3
/// times their distance. The norms are squared. `decays`, unless null, gets exp(-d).
void products_to_matern(double* products, const double* norms, double other_norm, std::int64_t count, double* decays);

}  // namespace archcast::gp
