// The steps of the fused optimizers and of GradScaler: a kernel for each parameter.

#include <ATen/MemoryOverlap.h>

#include "ops/meanings/expression.h"
#include "ops/meanings/sections.h"

namespace tk {
namespace {

// A tensor of one element, as the same value at every index of the walk.
View single(Formula& f, const View& view, std::string_view name) {
  f.check(view.numel() == 1, name, " must have one element, but has ", view.numel());
  return view.as_strided({}, {});
}

// One of GradScaler's, which have one dtype each.
View single(Formula& f, std::string_view name, ScalarType dtype = at::kFloat) {
  const View view = f.view(f.position(name).value());
  f.check(view.dtype == dtype, name, " must be a ", dtype, " tensor, but is a ", view.dtype,
          " one");
  return single(f, view, name);
}

// The walk over one item of each list.
class Item {
 public:
  Item(Formula& f, size_t index) : f_(f), index_(index), first_(f.view(0, index)) {
    f.walk(first_.sizes);
  }

  [[nodiscard]] ScalarType dtype() const { return wide(first_.dtype); }
  [[nodiscard]] Expression read(const View& view) const { return {f_, f_.read(view, dtype())}; }

  [[nodiscard]] View in(std::string_view list) const {
    const int argument = f_.position(list).value();
    f_.check(f_.items(argument).size() == f_.items(0).size(), "expected ", f_.items(0).size(),
             " tensors in ", list, ", but got ", f_.items(argument).size());
    at::assert_no_internal_overlap(f_.items(argument)[index_].toTensor());
    return f_.view(argument, index_);
  }

  /// Of a list that has an element for each of the first list's.
  [[nodiscard]] View elements(std::string_view list) const {
    const View view = in(list);
    f_.require(view.dtype, kReals);
    f_.check(view.sizes == first_.sizes, "expected shape ", c10::IntArrayRef(first_.sizes), " in ",
             list, ", but got ", c10::IntArrayRef(view.sizes));
    return view;
  }

 private:
  Formula& f_;
  size_t index_;
  View first_;
};

// What every optimizer does to one parameter.
class Update {
 public:
  Update(Formula& f, size_t index) : f_(f), item_(f, index) {
    if (f.has(f.position("found_inf").value()))
      goes_on_ = item_.read(single(f, "found_inf")).is("ne", 1);
  }

  [[nodiscard]] double option(std::string_view name) const { return f_.option(name)->toDouble(); }
  [[nodiscard]] bool is(std::string_view name) const { return f_.option(name)->toBool(); }
  [[nodiscard]] Expression read(std::string_view list) const {
    return item_.read(item_.elements(list));
  }
  [[nodiscard]] Expression steps() const {
    return item_.read(single(f_, item_.in("state_steps"), "a step"));
  }

  [[nodiscard]] Expression rate() const {
    const int lr = f_.position("lr").value();
    if (f_.is_number(lr)) return {f_, f_.scalar(lr, item_.dtype())};
    return item_.read(single(f_, f_.view(lr), "lr"));
  }

  /// Unscaled, which it also stores, and pointing uphill.
  [[nodiscard]] Expression gradient() const {
    Expression gradient = read("grads");
    if (f_.has(f_.position("grad_scale").value()))
      gradient = write("grads", gradient, gradient / item_.read(single(f_, "grad_scale")));
    return is("maximize") ? -gradient : gradient;
  }

  [[nodiscard]] Expression decayed_gradient(const Expression& weight) const {
    const double decay = option("weight_decay");
    return decay != 0 ? gradient() + weight * decay : gradient();
  }

  /// Writes `fresh` over `old`, unless an infinity was found, and returns it.
  // NOLINTNEXTLINE(modernize-use-nodiscard): only some callers go on with the value
  Expression write(std::string_view list, const Expression& old, const Expression& fresh) const {
    f_.write(item_.elements(list), goes_on_ ? fresh.where(*goes_on_, old) : fresh);
    return fresh;
  }

 private:
  Formula& f_;
  Item item_;
  std::optional<Value> goes_on_;
};

void adam(const Update& update, bool decays_weight) {
  // A running mean, and the share of it that is not its start at 0.
  const auto average = [&](std::string_view list, const Expression& term, double beta) {
    const Expression old = update.read(list);
    return std::pair(update.write(list, old, old * beta + term * (1 - beta)),
                     -(update.steps() * std::log(beta)).apply("expm1"));
  };
  const Expression weight = update.read("self");
  const Expression rate = update.rate();
  const Expression gradient = decays_weight ? update.gradient() : update.decayed_gradient(weight);
  const auto [mean, mean_share] = average("exp_avgs", gradient, update.option("beta1"));
  auto [square, square_share] = average("exp_avg_sqs", gradient * gradient, update.option("beta2"));
  if (update.is("amsgrad")) {
    const Expression old = update.read("max_exp_avg_sqs");
    square = update.write("max_exp_avg_sqs", old, old.apply("maximum", square));
  }
  const double decay = decays_weight ? update.option("weight_decay") : 0;
  const Expression spread =
      square.apply("sqrt") / square_share.apply("sqrt") + update.option("eps");
  update.write(
      "self", weight,
      (decay != 0 ? weight - weight * (rate * decay) : weight) - rate / mean_share * mean / spread);
}

void coupled_adam(const Update& update) { adam(update, /*decays_weight=*/false); }
void decoupled_adam(const Update& update) { adam(update, /*decays_weight=*/true); }

void sgd(const Update& update) {
  const Expression weight = update.read("self");
  Expression gradient = update.decayed_gradient(weight);
  if (const double momentum = update.option("momentum"); momentum != 0) {
    const Expression old = update.read("momentum_buffer_list");
    const Expression velocity = update.write(
        "momentum_buffer_list", old,
        update.is("is_first_step") ? gradient
                                   : old * momentum + gradient * (1 - update.option("dampening")));
    gradient = update.is("nesterov") ? gradient + velocity * momentum : velocity;
  }
  update.write("self", weight, weight - update.rate() * gradient);
}

void adagrad(const Update& update) {
  const Expression weight = update.read("self");
  const Expression gradient = update.decayed_gradient(weight);
  const Expression old = update.read("state_sums");
  const Expression sum = update.write("state_sums", old, old + gradient * gradient);
  const Expression rate = update.rate() / ((update.steps() - 1) * update.option("lr_decay") + 1);
  update.write("self", weight,
               weight - rate * gradient / (sum.apply("sqrt") + update.option("eps")));
}

template <void (*kStep)(const Update&)>
void for_each_parameter(Formula& f) {
  if (f.items(0).empty()) f.walk({0});
  for (size_t index = 0; index < f.items(0).size(); ++index) kStep(Update(f, index));
}

Expression is_finite(const Expression& x) { return x.apply("abs").is("lt", double{INFINITY}); }

void check_and_unscale(Formula& f) {
  const View found = single(f, "found_inf");
  if (f.items(0).empty()) f.walk({0});
  for (size_t index = 0; index < f.items(0).size(); ++index) {
    const Item item(f, index);
    const Expression gradient = item.read(item.elements("self"));
    f.store(found, found, f.constant(0, at::kInt), f.constant(1, at::kFloat),
            is_finite(gradient).is("eq", false));
    f.write(item.elements("self"), gradient * item.read(single(f, "inv_scale")));
  }
}

void update_scale(Formula& f) {
  const auto read = [&](const View& view) { return Expression(f, f.read(view, view.dtype)); };
  f.walk({});
  const View tracker = single(f, "growth_tracker", at::kInt);
  const Expression scale = read(single(f, "self"));
  const Expression overflowed = read(single(f, "found_inf")).is("ne", 0);
  const Expression streak = read(tracker) + 1;
  const Expression is_due = streak.is("eq", f.option("growth_interval")->toInt());
  const Expression grown = scale * f.option("scale_growth_factor")->toDouble();
  const Expression shrunk = scale * f.option("scale_backoff_factor")->toDouble();
  f.write(tracker, streak.like(0).where(overflowed, streak.like(0).where(is_due, streak)));
  f.write(f.result(0, at::kFloat, f.tensor(0).sizes()).as_strided({}, {}),
          shrunk.where(overflowed, grown.where(is_finite(grown), scale).where(is_due, scale)));
}

}  // namespace

// The overloads whose rate is a plain number lead here through composites/optimizers.cpp.
Rows optimizer_rows() {
  return {
      {"_fused_adam_", "tensor_lr", for_each_parameter<coupled_adam>, kOnVulkan, kMixes},
      {"_fused_adamw_", "tensor_lr", for_each_parameter<decoupled_adam>, kOnVulkan, kMixes},
      {"_fused_sgd_", "tensor_lr", for_each_parameter<sgd>, kOnVulkan, kMixes},
      {"_fused_adagrad_", "tensor_lr", for_each_parameter<adagrad>, kOnVulkan, kMixes},
      {"_amp_foreach_non_finite_check_and_unscale_", "default", check_and_unscale, kOnVulkan,
       kMixes},
      {"_amp_update_scale_", "default", update_scale, kOnVulkan, kMixes},
  };
}

}  // namespace tk
