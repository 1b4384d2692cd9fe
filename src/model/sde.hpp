#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace archcast::model {

enum class SdeKind : std::uint8_t { ve, vp };
inline constexpr std::array<std::string_view, 2> sde_names{"ve", "vp"};

/// The process that noises data (Song et al., 2021): at time t in (0, 1], x = scale(t) (data + noise(t) z).
/// The templates take numbers or tensors.
struct Sde {
  static constexpr double first_time = 1e-3;

  SdeKind kind = SdeKind::ve;
  double sigma_min = 0.25;  ///< Of the variance-exploding process.
  double sigma_max = 6;
  double beta_min = 0.1;  ///< Of the variance-preserving one.
  double beta_max = 20;

  template <typename T>
  T noise(const T& t) const {
    using std::exp, std::expm1, std::sqrt;
    if (kind == SdeKind::ve) return sigma_min * exp(t * std::log(sigma_max / sigma_min));
    return sqrt(expm1(t * (beta_min + (t * (0.5 * (beta_max - beta_min))))));
  }

  template <typename T>
  T scale(const T& t) const {
    using std::exp;
    return exp(t * (beta_min + (t * (0.5 * (beta_max - beta_min)))) * (kind == SdeKind::ve ? 0 : -0.5));
  }

  /// In dx = drift x dt + sqrt(diffusion) dw.
  double drift(double t) const { return kind == SdeKind::ve ? 0 : -0.5 * diffusion(t); }
  double diffusion(double t) const {
    if (kind == SdeKind::ve) return 2 * noise(t) * noise(t) * std::log(sigma_max / sigma_min);
    return beta_min + (t * (beta_max - beta_min));
  }
};

}  // namespace archcast::model
