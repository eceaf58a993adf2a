// The per-element maths of layer norm, the loss and the optimisers.
#ifndef GODALI_COMMON_TRAINING_H_
#define GODALI_COMMON_TRAINING_H_

#include "../ops_optimiser.h"
#include "scalar.h"

namespace godali {

// The gradient of layer norm by one input. `normal` is that input normalised, `g` is dy times the gain, and
// the two means are over the row.
GD_INLINE float norm_gradient(float g, float normal, float mean_g, float mean_g_normal, float inverse_sd) {
  return (g - mean_g - normal * mean_g_normal) * inverse_sd;
}

GD_INLINE float smoothed_loss(float lse, float label_logit, float mean_logit, float smoothing) {
  return lse - (1 - smoothing) * label_logit - smoothing * mean_logit;
}

// The gradient of smoothed_loss by a logit of probability p; `share` is smoothing / vocabulary.
GD_INLINE float smoothed_loss_gradient(float p, bool is_label, float smoothing, float share) {
  return p - share - (is_label ? 1 - smoothing : 0.f);
}

GD_INLINE void begin_step(gd_step_state& state, float norm, float max_norm, int32_t max_skipped) {
  const bool skip = !(norm < INFINITY) || state.skipped >= static_cast<float>(max_skipped);
  state.norm = norm;
  state.factor = skip ? 0.f : norm > max_norm ? max_norm / norm : 1.f;
  state.steps += skip ? 0.f : 1.f;
  state.skipped = skip ? state.skipped + 1 : 0.f;
}

// Moves a weight against an update, as gd_update defines.
class Descent {
 public:
  GD_INLINE explicit Descent(const gd_update& u) {
    const float rate = *reinterpret_cast<const float*>(u.rate.data);
    keep_ = 1 - rate * u.decay;
    step_ = rate * u.scale;
  }
  GD_INLINE float operator()(float weight, float update) const { return weight * keep_ - step_ * update; }

 private:
  float keep_, step_;
};

// Advances the moments of one weight and gives its update, as gd_adam_args defines.
class Adam {
 public:
  GD_INLINE Adam(const gd_adam_args& a, const gd_step_state& state)
      : factor_(state.factor),
        rate1_(1 - a.beta1),
        rate2_(1 - a.beta2),
        unbias1_(1 / (1 - powf(a.beta1, state.steps))),
        unbias2_(1 / (1 - powf(a.beta2, state.steps))),
        epsilon_(a.epsilon),
        l2_(a.l2) {}

  GD_INLINE float operator()(float gradient, float weight, float& mean, float& square) const {
    const float g = gradient * factor_ + l2_ * weight;
    mean += rate1_ * (g - mean);
    square += rate2_ * (g * g - square);
    return mean * unbias1_ / (root(square * unbias2_) + epsilon_);
  }

 private:
  float factor_, rate1_, rate2_, unbias1_, unbias2_, epsilon_, l2_;
};

// The look-ahead of Nesterov momentum, from the clipped gradient and the velocity that already includes it.
GD_INLINE float look_ahead(float g, float velocity, float beta) { return g + beta * velocity; }

}  // namespace godali
#endif  // GODALI_COMMON_TRAINING_H_
