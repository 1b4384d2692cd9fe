#include <gtest/gtest.h>

#include "api/shrinking/ranking.hpp"

namespace archcast {
namespace {

api::Subnet timed_subnet(double speedup, double distortion) {
  return {.is_timed = true,
          .values = {{api::speedup_label, {speedup, 0.94 * speedup, 1.06 * speedup}},
                     {measure::distortion_label, {distortion}}}};
}

TEST(Shrinking, ACertainTimingIsWorthOnlyALittleQuality) {
  api::ShrinkRequest request;
  request.speedup = 8;
  const api::ShrinkGoal goal(request);
  const auto certain = [&](const api::Subnets& subnets) { return api::first_certain(subnets, subnets, goal); };
  EXPECT_EQ(certain({timed_subnet(8.1, 0.05), timed_subnet(8.8, 0.055)}), 1);
  EXPECT_EQ(certain({timed_subnet(8.1, 0.05), timed_subnet(10.4, 0.2)}), std::nullopt);
  EXPECT_EQ(certain({timed_subnet(7.9, 0.05), timed_subnet(10.4, 0.2)}), 1);
}

}  // namespace
}  // namespace archcast
