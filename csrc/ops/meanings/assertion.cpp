#include "ops/meanings/sections.h"

namespace tk {
namespace {

void assert_async(Formula& f) {
  const int64_t count = f.tensor(0).numel();
  f.check(count == 1, "Boolean value of Tensor with ",
          count == 0 ? "no values" : "more than one value", " is ambiguous");
  if (c10::isComplexType(f.dtype(0))) f.refuse("it is complex");
  auto text = f.option<std::string_view>("assert_msg",
                                         "Expected Tensor with single nonzero value, but got zero");
  if (text.empty()) text = "Assertion is failed";
  f.walk({});
  const Value holds = f.read(f.view(0).as_strided({}, {}), at::kBool);
  f.write(f.temporary(at::kBool, {}), f.checked(holds, holds, {.text = std::string(text)}));
}

}  // namespace

Rows assertion_rows() {
  return {{"_assert_async", "default msg", assert_async, kOnVulkan, kMixes}};
}

}  // namespace tk
