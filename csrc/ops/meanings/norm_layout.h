#pragma once

// Layer, RMS, group and batch norm are one formula. They differ in which dims make up a row, and
// which ones a weight runs along:
//
//                walked as            rows          weight
//   layer, RMS   [..., normalized]    normalized    normalized
//   group        [N, G, C/G, ...]     C/G, ...      G, C/G
//   batch        [N, C, ...]          N, ...        C

#include "ops/meanings/rows.h"

namespace tk {

/// How a norm's tensors lie along its walk. It finds them by their names in the schema.
class NormLayout {
 public:
  /// These check the input's shape against the options.
  static NormLayout of_layers(Formula& f);
  static NormLayout of_groups(Formula& f);
  static NormLayout of_batches(Formula& f);

  [[nodiscard]] const at::Tensor& input() const { return f_->tensor(input_); }
  [[nodiscard]] ScalarType dtype() const { return input().scalar_type(); }
  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] bool has_short_rows() const;

  /// Begins a program whose rows are the norm's, or else those that share an element of the weight.
  void walk_rows() const;
  void walk_weights() const;

  // Each reads the argument of that name, widened to compute with.
  [[nodiscard]] Expression elements(std::string_view name) const;
  [[nodiscard]] Expression per_row(std::string_view name) const;
  [[nodiscard]] Expression per_weight(std::string_view name) const;

  // Each declares a result, and writes it.
  void give_elements(int number, Value value) const;
  void give_per_row(int number, Value value, ScalarType dtype) const;
  void give_per_weight(int number, Value value) const;

  /// Writes an argument that is shaped as the weight is.
  void update(std::string_view name, Value value) const;

 private:
  explicit NormLayout(Formula& f);

  [[nodiscard]] View argument(std::string_view name, c10::IntArrayRef sizes) const;
  [[nodiscard]] Expression read(const View& view) const;
  [[nodiscard]] View over_elements(const View& view) const;
  [[nodiscard]] View over_rows(const View& view) const;
  [[nodiscard]] View over_weights(const View& view) const;

  Formula* f_;
  int input_;
  DimVector walked_;
  DimMask rows_;
  DimMask sharing_weights_;
  DimVector statistic_sizes_;
  DimVector weight_sizes_;
  DimVector groups_;   // the two sizes that the channels are split into, if they are
  DimVector strides_;  // of the result
};

}  // namespace tk
